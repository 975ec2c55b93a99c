//! Fills a local array such as `[0.0; 160]` only as far as it is used.
//!
//! Each field of the elements has a *watermark*. Below it, memory holds the field's values, and from it on, every
//! element has the initial one. A load chooses between the two. A store fills any gap below its element, and raises
//! the mark. That is right for every pattern of access, and stacks and upward sweeps leave no gap.

mod array;

use rustc_hash::FxHashMap;

use self::array::{Array, Element, Field};
use super::{
    copy::Emitter,
    fault::{Fault, planted},
};
use crate::{
    analysis::loops::{LoopControl, Step},
    ir::*,
    passes::transform::{cleanup::clean_up, edit::Substitution},
};

/// Gives the kernel with its arrays filled lazily, if one of them suits that.
pub(super) fn run(kernel: &Kernel) -> Option<Kernel> {
    let arrays = Array::all_in(kernel);
    let mut kernel = (!arrays.is_empty()).then(|| kernel.clone())?;
    let (mut root, mut loads) = (std::mem::take(&mut kernel.body), Substitution::default());
    for array in &arrays {
        let marks = Vec::from_iter(array.fields.iter().map(|_| {
            let like = &kernel.memories[array.memory];
            let mark = kernel.memories.alloc(Memory { size: 4, align: 4, ..like.clone() });
            kernel.base(mark)
        }));
        let mut rewriter = Rewriter { array, marks, sweeps: Vec::new(), loads: FxHashMap::default() };
        rewriter.body(&mut kernel, &mut root);
        rewriter.loads.iter().for_each(|(&old, &new)| loads.insert(old, new));
        let at = kernel.at;
        let mut start = Emitter::new(&mut kernel, at);
        rewriter.clear_marks(&mut start);
        root.stmts.splice(..0, start.stmts);
    }
    kernel.body = root;
    loads.apply(&mut kernel);
    clean_up(&mut kernel);
    Some(kernel)
}

struct Rewriter<'a> {
    array: &'a Array,
    /// The address of each field's watermark, which cleaning up turns into a value.
    marks: Vec<Value>,
    /// The stores that cannot find a gap.
    sweeps: Vec<StmtId>,
    /// The results of the array's loads, and the values that replace them.
    loads: FxHashMap<Value, Value>,
}

impl Rewriter<'_> {
    fn body(&mut self, kernel: &mut Kernel, body: &mut Body) {
        let at = kernel.at;
        let mut code = Emitter::new(kernel, at);
        for mut stmt in std::mem::take(&mut body.stmts) {
            code.at = stmt.at;
            if self.array.fill.contains(&stmt.id) {
                if stmt.id == self.array.fill[0] && !planted(Fault::StaleMark) {
                    self.clear_marks(&mut code);
                }
                continue;
            }
            stmt.body_mut().into_iter().for_each(|inside| self.body(code.kernel, inside));
            match (self.array.accesses.get(&stmt.id), &stmt.kind) {
                (Some(element), &StmtKind::Effect { effect, result: Some(result) }) => {
                    self.load(&mut code, element, effect, result);
                }
                (Some(element), _) => {
                    let index = element.index(&mut code, |term| term);
                    if !self.sweeps.contains(&stmt.id) {
                        self.fill_below(&mut code, element.field, index);
                    }
                    let end = code.with_number(Binary::Add(Overflow::Wraps), index, 1);
                    self.raise_mark(&mut code, element.field, end);
                    code.stmts.push(stmt);
                }
                (None, _) => code.stmts.push(stmt),
            }
        }
        if let Exit::Loop(inner) = &mut body.exit {
            code.at = inner.at;
            self.prepare_sweeps(&mut code, inner);
            self.body(code.kernel, &mut inner.body);
        }
        body.stmts = code.stmts;
    }

    fn load(&mut self, code: &mut Emitter<'_>, element: &Element, effect: Effect, result: Value) {
        let Field { initial, .. } = self.array.fields[element.field];
        let (then, otherwise) = (code.effect_with_result(effect, initial.ty()), code.kernel.constant(initial));
        let (index, mark) = (element.index(code, |term| term), self.mark(code, element.field));
        let cond = code.op(Op::Compare(Compare::Lt, index, mark));
        self.loads.insert(result, code.op(Op::Select { cond, then, otherwise }));
    }

    /// Finds the stores that every iteration of a loop makes, each to the element after its last, and fills the gap
    /// below the first before the loop. The loop then has none inside it, and can be unrolled.
    fn prepare_sweeps(&mut self, code: &mut Emitter<'_>, inner: &Loop) {
        let mut starts_afresh = false;
        inner.body.for_each_stmt(&mut |stmt| starts_afresh |= stmt.id == self.array.fill[0]);
        if starts_afresh {
            return;
        }
        let may_be_skipped = |stmt: &Stmt| stmt.body().is_some_and(|body| body.jumps_to(inner.label));
        let control = LoopControl::of(inner);
        for stmt in inner.body.stmts.iter().take_while(|stmt| !may_be_skipped(stmt) || planted(Fault::SweepSkips)) {
            if let StmtKind::Effect { effect: Effect::Store { .. }, .. } = stmt.kind
                && let Some(element) = self.array.accesses.get(&stmt.id)
                && let [(term, 1)] = element.terms[..]
                && let Some(counter) = control.counter(code.kernel, term)
                && let Step::Constant(1) = counter.step
            {
                // The loop may end before its first store, whose index may then be anything.
                let first = element.index(code, |_| counter.start);
                let first = code.with_number(Binary::Min, first, self.array.len);
                self.fill_below(code, element.field, first);
                self.raise_mark(code, element.field, first);
                self.sweeps.push(stmt.id);
            }
        }
    }

    /// Writes a field's initial value from its mark up to, but not including, the element `end`.
    fn fill_below(&self, code: &mut Emitter<'_>, field: usize, end: Value) {
        let Field { offset, align, initial } = self.array.fields[field];
        let (start, done, label) = (self.mark(code, field), code.kernel.new_label(), code.kernel.new_label());
        let index = code.kernel.add_label_param(label, Scalar::U32);
        let mut step = Emitter::new(code.kernel, code.at);
        let is_done = step.op(Op::Compare(Compare::Ge, index, end));
        step.leave_if_any(vec![is_done], Exit::Jump { label: done, args: Vec::new() });
        let (base, bytes) = (step.kernel.base(self.array.memory), step.kernel.constant(Const::u64(offset)));
        let base = step.op(Op::Offset { base, index, stride: self.array.stride });
        let (address, value) = (step.op(Op::Offset { base, index: bytes, stride: 1 }), step.kernel.constant(initial));
        step.push(StmtKind::Effect { effect: Effect::Store { address, value, align }, result: None });
        let next = step.with_number(Binary::Add(Overflow::Never), index, 1);
        let body = Body { stmts: step.stmts, exit: Exit::Jump { label, args: vec![next] } };
        let fill = Loop { label, init: vec![start], unroll: Unroll::By(1), body, at: code.at };
        code.push(StmtKind::Block { label: done, body: Body { stmts: Vec::new(), exit: Exit::Loop(Box::new(fill)) } });
    }

    fn mark(&self, code: &mut Emitter<'_>, field: usize) -> Value {
        code.effect_with_result(Effect::Load { address: self.marks[field], align: 4 }, Scalar::U32)
    }

    fn raise_mark(&self, code: &mut Emitter<'_>, field: usize, least: Value) {
        let mark = self.mark(code, field);
        let value = code.op(Op::Binary(Binary::Max, mark, least));
        code.push(StmtKind::Effect {
            effect: Effect::Store { address: self.marks[field], value, align: 4 },
            result: None,
        });
    }

    fn clear_marks(&self, code: &mut Emitter<'_>) {
        let value = code.kernel.constant(Const::u32(0));
        for &address in &self.marks {
            code.push(StmtKind::Effect { effect: Effect::Store { address, value, align: 4 }, result: None });
        }
    }
}
