//! Does the proven variant's 64-bit index arithmetic in 32 bits, where the launch's conditions show that it fits.
//!
//! The low half of a sum, a product or a loop's counter depends only on low halves, so it can be computed with no
//! proof. A proof is needed only where the low half then stands for the whole value.

mod conversions;

use la_arena::ArenaMap;
use rustc_hash::{FxHashMap, FxHashSet};

use self::conversions::Comparison;
use super::{
    cleanup::remove_dead_code,
    edit::arguments_mut,
    prove::{Fit, Width},
    recompute::{converted_float, half},
};
use crate::{analysis::dependence::backward_slice, ir::*, source::Loc};

/// Narrows a kernel, and tells whether that gained enough for a variant of its own. `kernel` must still have the values
/// and the scopes that `fit` was made for. What is left of the wide arithmetic is for a clean-up to remove.
pub(super) fn run(kernel: &mut Kernel, fit: &mut Fit) -> bool {
    let mut planner = Planner::new(kernel, fit);
    planner.body(&kernel.body, false);
    planner.follow_demands();
    planner.narrow_terms();
    let Planner { plan, gains, .. } = planner;

    let mut body = std::mem::take(&mut kernel.body);
    let (low, narrow, entry) = Default::default();
    let mut rewriter = Rewriter { at: kernel.at, kernel, plan, low, narrow, entry };
    rewriter.body(&mut body, Vec::new());
    let Rewriter { plan, narrow, entry, .. } = rewriter;
    body.stmts.splice(0..0, entry);
    kernel.body = body;
    conversions::replace(kernel, &plan.comparisons, &narrow);
    conversions::skip_round_trips(kernel);
    if !narrow.is_empty() {
        // A clean-up would first merge the panics' own conversions with the originals.
        remove_dead_code(kernel);
    }
    gains
}

#[derive(Default)]
struct Plan {
    /// The values whose low halves are wanted, and how each is found.
    halves: ArenaMap<Value, Half>,
    /// The addresses and comparisons that take their operands' low halves.
    users: FxHashSet<Value>,
    /// The operands that are extended from their low halves, each after its user. That makes a whole product one
    /// instruction, and shows that a limit fits.
    extended: FxHashSet<(Value, Value)>,
    /// The comparisons that take a float's 32-bit conversion in place of its 64-bit one.
    comparisons: FxHashMap<Value, Comparison>,
    /// The floats' conversions, minimums and maximums that a clamp which fits is made of, and that need not fit
    /// themselves. Each is redone in 32 bits, which saturates it, and a minimum or a maximum commutes with that.
    saturating: FxHashSet<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Half {
    /// The low half is truncated from the whole value.
    Truncated,
    /// The low half is computed from other low halves, and the whole value is computed as before.
    Duplicated,
    /// The low half is computed from other low halves, and the whole value is extended from it, since it fits. Such an
    /// operation does not overflow.
    Replacing,
}

struct Planner<'a, 'p> {
    kernel: &'a Kernel,
    fit: &'a mut Fit<'p>,
    live: FxHashSet<Value>,
    /// The conditions that lead to a panic.
    checks: FxHashSet<Value>,
    args: ArenaMap<Value, Vec<Value>>,
    demands: Vec<Value>,
    /// The operands of the comparisons that stay wide, which are computed whole in any case.
    compared_whole: Vec<Value>,
    /// The amounts of the left shifts that have been narrowed.
    small_amounts: FxHashSet<Value>,
    plan: Plan,
    gains: bool,
}

impl<'a, 'p> Planner<'a, 'p> {
    fn new(kernel: &'a Kernel, fit: &'a mut Fit<'p>) -> Self {
        let args = kernel.label_arguments();
        let mut checks = FxHashSet::default();
        kernel.body.for_each_stmt(&mut |stmt| match &stmt.kind {
            StmtKind::If { cond, body } if matches!(body.exit, Exit::Panic { .. }) => _ = checks.insert(*cond),
            _ => {}
        });
        let (live, demands, plan) = (live_values(kernel), Vec::new(), Plan::default());
        Self {
            kernel,
            fit,
            live,
            checks,
            args,
            demands,
            compared_whole: Vec::new(),
            small_amounts: FxHashSet::default(),
            plan,
            gains: false,
        }
    }

    fn body(&mut self, body: &Body, in_loop: bool) {
        for stmt in &body.stmts {
            match &stmt.kind {
                StmtKind::Let(value) if self.live.contains(value) => self.consider(*value, in_loop),
                StmtKind::If { body, .. } | StmtKind::Block { body, .. } => self.body(body, in_loop),
                StmtKind::Let(_) | StmtKind::Effect { .. } => {}
            }
        }
        if let Exit::Loop(inner) = &body.exit {
            self.body(&inner.body, true);
        }
    }

    fn consider(&mut self, value: Value, in_loop: bool) {
        let (wide, is_division) = match self.kernel.op_of(value) {
            Op::Offset { index, .. } if self.kernel.as_const(index).is_none() => (vec![index], false),
            Op::Compare(_, a, b) => (vec![a, b], false),
            Op::Binary(Binary::Div | Binary::Rem, a, b) => (vec![value, a, b], true),
            _ => return,
        };
        let is_compare = matches!(self.kernel.op_of(value), Op::Compare(..));
        // Extending the sign keeps the unsigned order too. So `i as usize < len` is one comparison for a signed `i`.
        let is_unsigned_compare = is_compare && self.kernel.ty(wide[0]) == Scalar::U64;
        if self.fits(&wide, value) || is_unsigned_compare && self.fit.require(&wide, value, Width::I32) {
            if !is_division {
                self.plan.users.insert(value);
            }
            self.demands.extend(wide);
            self.gains |= in_loop || is_division;
        } else if let Some(comparison) = self.compare_saturated(value) {
            self.plan.comparisons.insert(value, comparison);
            self.demands.push(comparison.limit);
            self.gains = true;
        } else if is_compare && half(self.kernel.ty(wide[0])).is_some() {
            if let Op::Compare(Compare::Ge, _, limit) = self.kernel.op_of(value)
                && matches!(self.kernel.def(limit), Def::Param(param) if self.kernel.is_length(param))
                && self.checks.contains(&value)
            {
                self.extend(value, limit);
            }
            self.compared_whole.extend(wide);
        }
    }

    /// Plans to extend an operand from its low half, if it fits.
    fn extend(&mut self, user: Value, operand: Value) {
        if self.fits(&[operand], user) {
            self.plan.extended.insert((user, operand));
            self.demands.push(operand);
        }
    }

    /// Requires the limit that a float's conversion is compared with to be where saturating cannot pass it.
    fn compare_saturated(&mut self, user: Value) -> Option<Comparison> {
        let kernel = self.kernel;
        let (less, greater, outcome) = match kernel.op_of(user) {
            Op::Compare(op @ (Compare::Lt | Compare::Ge), a, b) => (a, b, op == Compare::Lt),
            Op::Compare(op @ (Compare::Gt | Compare::Le), a, b) => (b, a, op == Compare::Gt),
            _ => return None,
        };
        let (is_signed, is_conversion) = (kernel.ty(less).is_signed(), |it| converted_float(kernel, it).is_some());
        let below = Comparison { wide: less, limit: greater, if_below: outcome, is_cast: false };
        let (comparison, width) = match kernel.def(less) {
            _ if is_conversion(less) => (below, if is_signed { Width::I32WithoutMin } else { Width::U32 }),
            Def::Op(Op::Convert(Scalar::U64, wide)) if is_conversion(wide) && kernel.ty(wide).is_signed() => {
                (Comparison { wide, is_cast: true, ..below }, Width::U31)
            }
            _ if is_conversion(greater) => (
                Comparison { wide: greater, limit: less, if_below: !outcome, is_cast: false },
                if is_signed { Width::I32WithoutMax } else { Width::U32WithoutMax },
            ),
            _ => return None,
        };
        self.fit.require(&[comparison.limit], user, width).then_some(comparison)
    }

    /// Whether all the values fit where `user` is defined. If they can, that becomes a condition.
    fn fits(&mut self, values: &[Value], user: Value) -> bool {
        let width = match (self.kernel.ty(values[0]), self.kernel.def(user)) {
            (Scalar::U64, _) => Width::U32,
            (Scalar::I64, Def::Op(Op::Binary(Binary::Div | Binary::Rem, ..))) => Width::I32WithoutMin,
            (Scalar::I64, _) => Width::I32,
            _ => return false,
        };
        self.fit.require(values, user, width)
    }

    /// Narrows the parts that fit of the sums that are compared whole, such as the factors of `row * width` for a row from
    /// memory.
    fn narrow_terms(&mut self) {
        let kernel = self.kernel;
        let terms = backward_slice(self.compared_whole.clone(), |value, pending| {
            if let Def::Op(Op::Binary(Binary::Add(_) | Binary::Sub(_) | Binary::Mul(_), a, b)) = kernel.def(value) {
                pending.extend([a, b]);
            }
        });
        for value in terms {
            if let Def::Op(Op::Binary(op @ (Binary::Add(_) | Binary::Mul(_)), a, b)) = kernel.def(value)
                && self.plan.halves.get(value) != Some(&Half::Replacing)
            {
                if self.fits(&[value, a, b], value) {
                    self.demands.push(value);
                } else if matches!(op, Binary::Mul(_)) {
                    [a, b].into_iter().for_each(|factor| self.extend(value, factor));
                }
            }
        }
        self.follow_demands();
    }

    fn follow_demands(&mut self) {
        while let Some(value) = self.demands.pop() {
            if !self.plan.halves.contains_idx(value) {
                let (how, operands) = self.choose(value);
                // An index times a stride takes several instructions in 64 bits, and one in 32.
                if let Def::Op(Op::Binary(Binary::Mul(_), a, b)) = self.kernel.def(value) {
                    let is_index = |factor| !matches!(self.kernel.def(factor), Def::Param(_) | Def::Const(_));
                    let is_param = |factor| matches!(self.kernel.def(factor), Def::Param(_));
                    self.gains |= is_index(a) && is_param(b) || is_param(a) && is_index(b);
                }
                self.plan.halves.insert(value, how);
                self.demands.extend(operands);
            }
        }
    }

    /// Plans to clamp a float's conversion in 32 bits, if `clamp` does that and fits. It lists the clamp's bounds.
    fn saturate(&mut self, clamp: Value) -> Option<Vec<Value>> {
        let kernel = self.kernel;
        let (mut inner, mut chain, mut bounds) = (clamp, Vec::new(), Vec::new());
        while let Def::Op(Op::Binary(Binary::Min | Binary::Max, a, b)) = kernel.def(inner) {
            let is_clamped = |operand| match kernel.def(operand) {
                Def::Op(Op::Convert(_, from)) => kernel.ty(from).is_float(),
                def => matches!(def, Def::Op(Op::Binary(Binary::Min | Binary::Max, ..))),
            };
            let (next, bound) = [(a, b), (b, a)].into_iter().find(|&(next, _)| is_clamped(next))?;
            bounds.push((bound, inner));
            chain.push(next);
            inner = next;
        }
        let fits = self.fits(&[clamp], clamp) && bounds.iter().all(|&(bound, user)| self.fits(&[bound], user));
        self.plan.saturating.extend(chain.into_iter().filter(|_| fits));
        fits.then(|| bounds.into_iter().map(|(bound, _)| bound).collect())
    }

    /// Chooses how to find a value's low half, and lists the values whose low halves that takes.
    fn choose(&mut self, value: Value) -> (Half, Vec<Value>) {
        use Binary::*;
        let is_small = |amount| self.kernel.as_const(amount).is_some_and(|amount| amount.bits() < 32);
        if let Def::Op(Op::Binary(Min | Max, ..)) = self.kernel.def(value)
            && let Some(bounds) = self.saturate(value)
        {
            return (Half::Replacing, bounds);
        }
        let (operands, otherwise) = match self.kernel.def(value) {
            Def::Label(label) => {
                let args = self.args.get(value).cloned().unwrap_or_default();
                // Duplicating a hash that a loop has computed whole would repeat all of that loop's arithmetic.
                let is_result = || self.kernel.body.loops().iter().all(|inner| inner.label != label);
                let is_known_whole = self.compared_whole.contains(&value) && is_result();
                return match self.fits(&[value], value) {
                    true => (Half::Replacing, args),
                    false if is_known_whole => (Half::Truncated, Vec::new()),
                    false => (Half::Duplicated, args),
                };
            }
            Def::Op(Op::Binary(Add(_) | Sub(_) | Mul(_) | And | Or | Xor, a, b)) => (vec![a, b], Half::Duplicated),
            Def::Op(Op::Binary(Div | Rem | Min | Max, a, b)) => (vec![a, b], Half::Truncated),
            Def::Op(Op::Binary(Shl, a, amount)) if is_small(amount) => (vec![a], Half::Duplicated),
            Def::Op(Op::Binary(Shr, a, amount)) if is_small(amount) => (vec![a], Half::Truncated),
            Def::Op(Op::Binary(Shl, a, amount)) if self.fits(&[value, a, amount], value) => {
                self.small_amounts.insert(amount);
                return (Half::Replacing, vec![a]);
            }
            // A valid launch may shift a small number right by 40, unless it also shifts an index left by as much.
            Def::Op(Op::Binary(Shr, a, amount))
                if self.small_amounts.contains(&amount) && self.fits(&[value, a, amount], value) =>
            {
                return (Half::Replacing, vec![a]);
            }
            Def::Op(Op::Select { then, otherwise, .. }) => (vec![then, otherwise], Half::Duplicated),
            Def::Op(Op::Convert(_, a) | Op::Bitcast(_, a)) if half(self.kernel.ty(a)).is_some() => {
                return (Half::Duplicated, vec![a]);
            }
            _ => return (Half::Truncated, Vec::new()),
        };
        match otherwise {
            _ if self.fits(&[&[value], &operands[..]].concat(), value) => (Half::Replacing, operands),
            _ if self.compared_whole.contains(&value) => (Half::Truncated, Vec::new()),
            Half::Truncated => (Half::Truncated, Vec::new()),
            Half::Duplicated | Half::Replacing => (Half::Duplicated, operands),
        }
    }
}

/// Finds the live values, without the operands of checks that have been removed, since narrowing those would only add
/// conditions.
fn live_values(kernel: &Kernel) -> FxHashSet<Value> {
    let mut roots = Vec::new();
    kernel.body.walk(&mut |body| {
        roots.extend(body.exit.operands());
        for stmt in &body.stmts {
            let is_removed =
                |body: &Body| body.exit == Exit::Unreachable && body.stmts.iter().all(|s| s.body().is_none());
            if !matches!(stmt.kind, StmtKind::Let(_)) && !stmt.body().is_some_and(is_removed) {
                kernel.for_each_operand(stmt, |operand| roots.push(operand));
            }
        }
    });
    FxHashSet::from_iter(backward_slice(roots, |value, pending| {
        if let Def::Op(op) = kernel.def(value) {
            op.for_each_operand(|operand| pending.push_back(operand));
        }
    }))
}

struct Rewriter<'a> {
    kernel: &'a mut Kernel,
    plan: Plan,
    low: ArenaMap<Value, Value>,
    /// The 32-bit conversion that stands beside each 64-bit one in the plan's comparisons.
    narrow: FxHashMap<Value, Value>,
    /// The statements that truncate the kernel's parameters, which go at its start.
    entry: Vec<Stmt>,
    at: Loc,
}

impl Rewriter<'_> {
    /// Rewrites a body, and puts `stmts` at its start.
    fn body(&mut self, body: &mut Body, mut stmts: Vec<Stmt>) {
        for mut stmt in std::mem::take(&mut body.stmts) {
            self.at = stmt.at;
            let mut after = Vec::new();
            match &mut stmt.kind {
                &mut StmtKind::Let(value) => self.operation(value, &mut stmts, &mut after),
                &mut StmtKind::Effect { result: Some(value), .. } if self.plan.halves.contains_idx(value) => {
                    self.truncate(value, value, &mut after);
                }
                StmtKind::Effect { .. } => {}
                StmtKind::If { body, .. } => self.body(body, Vec::new()),
                StmtKind::Block { label, body } => {
                    after = self.label(*label, |this, _| this.body(body, Vec::new()));
                }
            }
            stmts.push(stmt);
            stmts.append(&mut after);
        }
        body.stmts = stmts;
        if let Some((label, args)) = arguments_mut(&mut body.exit) {
            for (index, param) in self.kernel.labels[label].params.clone().into_iter().enumerate() {
                match self.plan.halves.get(param) {
                    Some(Half::Replacing) => args[index] = self.low(args[index]),
                    Some(Half::Duplicated) => args.push(self.low(args[index])),
                    Some(Half::Truncated) | None => {}
                }
            }
        }
        if let Exit::Loop(inner) = &mut body.exit {
            self.at = inner.at;
            self.label(inner.label, |this, widenings| this.body(&mut inner.body, widenings.to_vec()));
        }
    }

    /// Gives a label its narrow parameters, once `inside` has rewritten the jumps to it. Both `inside` and the caller
    /// get the statements that make the whole values from them, and the low halves of the others.
    fn label(&mut self, label: Label, inside: impl FnOnce(&mut Self, &[Stmt])) -> Vec<Stmt> {
        let (mut params, mut widenings) = (self.kernel.labels[label].params.clone(), Vec::new());
        for index in 0..params.len() {
            let (whole, ty) = (params[index], self.kernel.ty(params[index]));
            let Some((&how, narrow)) = self.plan.halves.get(whole).zip(half(ty)) else { continue };
            if how == Half::Truncated {
                self.truncate(whole, whole, &mut widenings);
                continue;
            }
            let low = self.kernel.values.alloc(ValueData { ty: narrow, def: Def::Label(label) });
            self.low.insert(whole, low);
            if how == Half::Replacing {
                params[index] = low;
                self.kernel.values[whole].def = Def::Op(Op::Convert(ty, low));
                widenings.push(self.kernel.new_stmt(StmtKind::Let(whole), self.at));
            } else {
                params.push(low);
            }
        }
        inside(self, &widenings);
        self.kernel.labels[label].params = params;
        widenings
    }

    fn operation(&mut self, value: Value, before: &mut Vec<Stmt>, after: &mut Vec<Stmt>) {
        let (op, ty) = (self.kernel.op_of(value), self.kernel.ty(value));
        if self.plan.users.contains(&value) {
            self.kernel.values[value].def = Def::Op(self.on_low_halves(op));
        }
        if let Some(float) = converted_float(self.kernel, value)
            && self.plan.comparisons.values().any(|comparison| comparison.wide == value)
        {
            let narrow = self.define(Op::Convert(half(ty).expect("it is a 64-bit integer"), float), before);
            self.narrow.insert(value, narrow);
        }
        if let Some(&Comparison { wide, limit, .. }) = self.plan.comparisons.get(&value) {
            let low = self.low(limit);
            let narrow = self.define(Op::Convert(self.kernel.ty(low), self.narrow[&wide]), before);
            self.kernel.values[value].def = Def::Op(op.map(|operand| if operand == limit { low } else { narrow }));
        }
        let mut is_extended = false;
        let extended = op.map(|operand| {
            if !self.plan.extended.contains(&(value, operand)) {
                return operand;
            }
            is_extended = true;
            let low = self.low(operand);
            self.define(Op::Convert(self.kernel.ty(operand), low), before)
        });
        if is_extended {
            self.kernel.values[value].def = Def::Op(extended);
        }
        let Some((&how, narrow)) = self.plan.halves.get(value).zip(half(ty)) else { return };
        let overflow = if how == Half::Replacing { Overflow::Never } else { Overflow::Wraps };
        let op = match op {
            Op::Convert(_, a) if how == Half::Truncated && self.kernel.ty(a).is_int() => {
                return self.truncate(value, a, after);
            }
            _ if how == Half::Truncated => return self.truncate(value, value, after),
            Op::Convert(_, a) | Op::Bitcast(_, a) => Op::Convert(narrow, a),
            Op::Binary(Binary::Add(_), a, b) => Op::Binary(Binary::Add(overflow), a, b),
            Op::Binary(Binary::Sub(_), a, b) => Op::Binary(Binary::Sub(overflow), a, b),
            Op::Binary(Binary::Mul(_), a, b) => Op::Binary(Binary::Mul(overflow), a, b),
            _ => op,
        };
        let op = match op {
            Op::Binary(Binary::Min | Binary::Max, ..) => op.map(|operand| self.saturated(operand, before)),
            _ => self.on_low_halves(op),
        };
        let low = self.define(op, before);
        self.low.insert(value, low);
        if how == Half::Replacing {
            self.kernel.values[value].def = Def::Op(Op::Convert(ty, low));
        }
    }

    /// Gives the 32-bit number that is nearest to an operand of a minimum or a maximum.
    fn saturated(&mut self, value: Value, stmts: &mut Vec<Stmt>) -> Value {
        if !self.plan.saturating.contains(&value) || self.plan.halves.get(value) == Some(&Half::Replacing) {
            return self.low(value);
        }
        let op = match self.kernel.op_of(value) {
            Op::Convert(ty, float) => Op::Convert(half(ty).expect("it is a 64-bit integer"), float),
            extreme => extreme.map(|operand| self.saturated(operand, stmts)),
        };
        self.define(op, stmts)
    }

    fn on_low_halves(&mut self, op: Op) -> Op {
        op.map(|operand| if half(self.kernel.ty(operand)).is_some() { self.low(operand) } else { operand })
    }

    fn low(&mut self, value: Value) -> Value {
        if !self.low.contains_idx(value) {
            assert!(self.kernel.def(value).is_ambient(), "a low half is used before its definition");
            let mut entry = std::mem::take(&mut self.entry);
            self.truncate(value, value, &mut entry);
            self.entry = entry;
        }
        self.low[value]
    }

    /// Makes the low half of `value` from `source`, which has the same low bits once it is extended.
    fn truncate(&mut self, value: Value, source: Value, stmts: &mut Vec<Stmt>) {
        let narrow = half(self.kernel.ty(value)).expect("only a 64-bit integer has a low half");
        let low =
            if self.kernel.ty(source) == narrow { source } else { self.define(Op::Convert(narrow, source), stmts) };
        self.low.insert(value, low);
    }

    fn define(&mut self, op: Op, stmts: &mut Vec<Stmt>) -> Value {
        if let Some(constant) = self.kernel.fold(op) {
            return self.kernel.constant(constant);
        }
        let value = self.kernel.new_op(op);
        stmts.push(self.kernel.new_stmt(StmtKind::Let(value), self.at));
        value
    }
}
