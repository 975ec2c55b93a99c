//! Gives each inner loop that has several ways out a single one, where the lanes of a warp wait for each other.
//!
//! NVIDIA's assembler brings a warp together where all the paths from a branch meet. Those out of a search may meet only
//! after the loop around it: "found" goes on with that loop, and "not found" leaves it. The lanes then run its later
//! iterations in as many groups as they left the search in.
//!
//! ```text
//! loop {                         block meeting M(way, x) {
//!   .. jump A(a)                   loop { .. jump M(0, a) .. jump M(1, 0) }
//!   .. jump B()           =>     }
//! }                              if way == 0 { jump A(x) }; jump B()
//! ```

use rustc_hash::FxHashSet;

use super::{
    copy::Emitter,
    fault::{Fault, planted},
};
use crate::{analysis::uniformity::Uniformity, ir::*};

/// Rewrites a kernel, and tells whether it had such a loop.
pub(super) fn run(kernel: &mut Kernel) -> bool {
    // A lane must not wait for one that is waiting for it, at a barrier or for a lock.
    let used = kernel.used_values();
    let outer = Vec::from_iter(kernel.body.loops().into_iter().filter(|it| it.body.has_loop()));
    if outer.is_empty()
        || outer.iter().any(|it| it.body.any_effect(Effect::is_convergent) || it.body.uses_atomic_result(&used))
    {
        return false;
    }
    let uniformity = Uniformity::of(kernel);
    let repeats = outer.into_iter().filter(|it| it.unroll != Unroll::Full);
    let inner = repeats.flat_map(|it| it.body.loops()).filter(|it| it.unroll != Unroll::Full);
    let divergent = FxHashSet::from_iter(inner.filter(|it| uniformity.may_diverge_in(&it.body)).map(|it| it.label));
    let mut root = std::mem::take(&mut kernel.body);
    let changed = visit(kernel, &divergent, &mut root);
    kernel.body = root;
    changed
}

/// Rewrites the innermost loops first, since the jumps after their meetings are among the ways out of the others.
fn visit(kernel: &mut Kernel, divergent: &FxHashSet<Label>, body: &mut Body) -> bool {
    let mut changed = false;
    for nested in body.stmts.iter_mut().filter_map(Stmt::body_mut) {
        changed |= visit(kernel, divergent, nested);
    }
    let Exit::Loop(inner) = &mut body.exit else { return changed };
    changed |= visit(kernel, divergent, &mut inner.body);
    let ways = if divergent.contains(&inner.label) { ways_out(kernel, inner) } else { Vec::new() };
    // There is no null pointer to pass on the ways that have none.
    let has_pointer = ways.iter().flat_map(|way| &way.args).any(|arg| *arg == Argument::Varying(Scalar::Ptr));
    if ways.len() < 2 || has_pointer {
        return changed;
    }
    let (meeting, at) = (Meeting::new(kernel, ways), inner.at);
    inner.body.walk_mut(&mut |body| meeting.redirect(kernel, &mut body.exit));
    let block = Body { stmts: Vec::new(), exit: std::mem::take(&mut body.exit) };
    let mut code = Emitter::new(kernel, at);
    code.push(StmtKind::Block { label: meeting.label, body: block });
    body.exit = meeting.dispatch(&mut code);
    body.stmts.extend(code.stmts);
    true
}

/// The jumps from a loop to one label outside it.
struct Way {
    target: Label,
    args: Vec<Argument>,
}

#[derive(Clone, Copy, PartialEq)]
enum Argument {
    /// Every jump passes this value, which is defined outside the loop.
    Fixed(Value),
    Varying(Scalar),
}

fn ways_out(kernel: &Kernel, inner: &Loop) -> Vec<Way> {
    let mut labels = FxHashSet::from_iter(inner.body.loops().into_iter().chain([inner]).map(|it| it.label));
    let mut values = FxHashSet::default();
    inner.body.for_each_stmt(&mut |stmt| match stmt.kind {
        StmtKind::Let(value) | StmtKind::Effect { result: Some(value), .. } => _ = values.insert(value),
        StmtKind::Block { label, .. } => _ = labels.insert(label),
        StmtKind::Effect { .. } | StmtKind::If { .. } => {}
    });
    values.extend(labels.iter().flat_map(|&label| kernel.labels[label].params.iter().copied()));

    let mut ways = Vec::<Way>::new();
    inner.body.walk(&mut |body| {
        let Exit::Jump { label, args } = &body.exit else { return };
        let varying = |arg| Argument::Varying(kernel.ty(arg));
        if let Some(way) = ways.iter_mut().find(|way| way.target == *label) {
            for (known, &arg) in way.args.iter_mut().zip(args) {
                if *known != Argument::Fixed(arg) && !planted(Fault::FirstJumpOnly) {
                    *known = varying(arg);
                }
            }
        } else if !labels.contains(label) {
            let args = args.iter().map(|&arg| if values.contains(&arg) { varying(arg) } else { Argument::Fixed(arg) });
            ways.push(Way { target: *label, args: args.collect() });
        }
    });
    ways
}

/// The block that a loop is left by. Its first parameter numbers the way out, and the ways share the others.
struct Meeting {
    label: Label,
    /// The jump that continues each way after the block.
    jumps: Vec<(Label, Vec<Value>)>,
}

impl Meeting {
    fn new(kernel: &mut Kernel, ways: Vec<Way>) -> Self {
        let label = kernel.new_label();
        kernel.labels[label].is_meeting = true;
        kernel.add_label_param(label, Scalar::U32);
        let jump = |Way { target, args }| {
            let mut free = kernel.labels[label].params[1..].to_vec();
            let value = |arg| match arg {
                Argument::Fixed(value) => value,
                Argument::Varying(ty) => match free.iter().position(|&param| kernel.ty(param) == ty) {
                    Some(position) => free.remove(position),
                    None => kernel.add_label_param(label, ty),
                },
            };
            (target, args.into_iter().map(value).collect())
        };
        Self { label, jumps: ways.into_iter().map(jump).collect() }
    }

    /// Sends an exit to the meeting, if it is one of the ways out.
    fn redirect(&self, kernel: &mut Kernel, exit: &mut Exit) {
        let Exit::Jump { label, args } = exit else { return };
        let Some(way) = self.jumps.iter().position(|jump| jump.0 == *label) else { return };
        let mut passed = vec![kernel.constant(Const::u32(way as u32))];
        let params = kernel.labels[self.label].params.clone();
        for &param in &params[1..] {
            let given = self.jumps[way].1.iter().position(|&later| later == param).map(|position| args[position]);
            passed.push(given.unwrap_or_else(|| kernel.constant(Const::zero(kernel.ty(param)))));
        }
        *exit = Exit::Jump { label: self.label, args: passed };
    }

    /// Writes the tests that follow the block, and gives the exit for the last way.
    fn dispatch(self, code: &mut Emitter<'_>) -> Exit {
        let way = code.kernel.labels[self.label].params[0];
        let mut exits = Vec::from_iter(self.jumps.into_iter().map(|(label, args)| Exit::Jump { label, args }));
        let last = exits.pop().expect("there are several ways");
        for (number, exit) in (0..).zip(exits) {
            let number = code.kernel.constant(Const::u32(number));
            let is_taken = code.op(Op::Compare(Compare::Eq, way, number));
            code.leave_if_any(vec![is_taken], exit);
        }
        last
    }
}
