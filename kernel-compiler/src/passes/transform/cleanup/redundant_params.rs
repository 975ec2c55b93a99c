//! Replaces the label parameters that always hold one value, or the same value as a sibling. The second makes one
//! counter of those that `zip` and `enumerate` keep in step.

use la_arena::ArenaMap;

use crate::{
    ir::*,
    passes::transform::edit::{Substitution, wrapping},
};

/// The most pairs of values that one comparison of two parameters may look at.
const MAX_PAIRS: usize = 32;
/// The most earlier siblings that a parameter is compared with.
const MAX_SIBLINGS: usize = 8;

pub(super) fn run(kernel: &mut Kernel) -> bool {
    let mut params =
        Params { kernel, args: kernel.label_arguments(), order: Order::default(), found: Substitution::default() };
    params.order.body(kernel, &kernel.body);
    let labels = std::mem::take(&mut params.order.labels);
    while labels.iter().filter(|&&(label, start)| params.replace_trivial(label, start)).count() > 0 {}
    for (label, _) in labels {
        params.replace_twins(label);
    }
    params.found.apply(kernel)
}

/// The position in the text of each definition and label.
#[derive(Default)]
struct Order {
    definitions: ArenaMap<Value, u32>,
    /// The labels that have parameters, inner ones first, and where their bodies start.
    labels: Vec<(Label, u32)>,
    next: u32,
}

impl Order {
    fn body(&mut self, kernel: &Kernel, body: &Body) {
        for stmt in &body.stmts {
            match stmt.kind {
                StmtKind::Let(value) | StmtKind::Effect { result: Some(value), .. } => self.define(&[value]),
                StmtKind::Effect { result: None, .. } => {}
                StmtKind::If { ref body, .. } => self.body(kernel, body),
                StmtKind::Block { label, ref body } => {
                    self.labelled(kernel, label, body, self.next);
                    self.define(&kernel.labels[label].params);
                }
            }
        }
        if let Exit::Loop(inner) = &body.exit {
            let start = self.next;
            self.define(&kernel.labels[inner.label].params);
            self.labelled(kernel, inner.label, &inner.body, start);
        }
    }

    fn labelled(&mut self, kernel: &Kernel, label: Label, body: &Body, start: u32) {
        self.body(kernel, body);
        if !kernel.labels[label].params.is_empty() {
            self.labels.push((label, start));
        }
    }

    fn define(&mut self, values: &[Value]) {
        for &value in values {
            self.definitions.insert(value, self.next);
        }
        self.next += 1;
    }
}

struct Params<'a> {
    kernel: &'a Kernel,
    args: ArenaMap<Value, Vec<Value>>,
    order: Order,
    found: Substitution,
}

impl Params<'_> {
    fn args(&self, param: Value) -> &[Value] {
        self.args.get(param).map_or(&[], |args| args)
    }

    fn replace_trivial(&mut self, label: Label, start: u32) -> bool {
        let mut replaced = false;
        for &param in &self.kernel.labels[label].params {
            // One that is defined inside a block is out of scope after it.
            if self.found.resolve(param) == param
                && let Some(only) = self.only_argument(param)
                && self.order.definitions.get(only).is_none_or(|&position| position < start)
            {
                self.found.insert(param, only);
                replaced = true;
            }
        }
        replaced
    }

    fn only_argument(&self, param: Value) -> Option<Value> {
        let mut others = self.args(param).iter().map(|&arg| self.found.resolve(arg)).filter(|&arg| arg != param);
        others.next().filter(|&first| others.all(|arg| arg == first))
    }

    fn replace_twins(&mut self, label: Label) {
        let mut distinct: Vec<Value> = Vec::new();
        for &param in &self.kernel.labels[label].params {
            if self.found.resolve(param) != param || self.kernel.ty(param).is_float() {
                continue;
            }
            let mut siblings = distinct.iter().rev().take(MAX_SIBLINGS);
            match siblings.find(|&&sibling| self.are_equal(sibling, param, &mut Vec::new())) {
                Some(&twin) => self.found.insert(param, twin),
                None => distinct.push(param),
            }
        }
    }

    /// Whether two values are always equal, by induction over the jumps taken: a pair that is already being compared
    /// may be `assumed` equal.
    fn are_equal(&self, a: Value, b: Value, assumed: &mut Vec<(Value, Value)>) -> bool {
        let (a, b) = (self.found.resolve(a), self.found.resolve(b));
        if a == b || assumed.contains(&(a, b)) {
            return true;
        }
        if self.kernel.ty(a) != self.kernel.ty(b) || assumed.len() == MAX_PAIRS {
            return false;
        }
        assumed.push((a, b));
        match (self.kernel.def(a), self.kernel.def(b)) {
            (Def::Label(first), Def::Label(second)) if first == second => {
                self.args(a).iter().zip(self.args(b)).all(|(&a, &b)| self.are_equal(a, b, assumed))
            }
            (Def::Op(first), Def::Op(second)) if wrapping(first).map(drop) == wrapping(second).map(drop) => {
                operands(first).into_iter().zip(operands(second)).all(|(a, b)| self.are_equal(a, b, assumed))
            }
            _ => false,
        }
    }
}

fn operands(op: Op) -> Vec<Value> {
    let mut operands = Vec::new();
    op.for_each_operand(|operand| operands.push(operand));
    operands
}
