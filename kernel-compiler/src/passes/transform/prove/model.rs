//! Follows a kernel's control flow, to learn what each value is and what has been tested before each panic.

use la_arena::ArenaMap;

use super::{
    assume::Assumes,
    atom::{Atom, Atoms, Carried, Kind},
    fault::{Fault, planted},
    flags::Flag,
    interval::Interval,
    poly::Poly,
    scope::{Guard, Path, Scope, Scopes, take_common_start},
    symbolic::{Int, Symbolic, SymbolicValues},
    tightness::Control,
};
use crate::{
    analysis::loops::LoopControl,
    ir::{
        Binary, Body, BodyId, Def, Effect, Exit, Kernel, Label, Loop, Op, PanicKind, Scalar, Stmt, StmtKind, Term,
        Value,
    },
    source::Loc,
};

/// A kernel in terms of polynomials. Code that is evidently never run is missing from it.
pub(super) struct Model {
    pub(super) atoms: Atoms,
    pub(super) scopes: Scopes,
    /// Every path to a body that ends in a panic.
    pub(super) panics: Vec<Visit>,
    pub(super) wide_uses: Vec<WideUse>,
    /// What the model assumes about the launch. Nothing else in it is true of a launch that breaks one of these.
    pub(super) assumptions: Vec<Assumption>,
    /// The signed sizes that the model assumes not to be negative. Their ranges already say so, so no search may judge
    /// that.
    pub(super) sizes: Vec<(Poly, Loc)>,
    /// The strides of the tensors.
    pub(super) strides: Vec<Atom>,
}

/// One path to a body that ends in a panic.
pub(super) struct Visit {
    pub(super) body: BodyId,
    pub(super) path: PanicPath,
    pub(super) control: Control,
}

/// How a thread comes to a panic.
#[derive(Clone, Copy)]
pub(super) enum PanicPath {
    /// The thread fails the scope's last guard.
    Tested(Scope),
    /// An index is out of bounds in every thread that gets to this scope.
    Certain(Scope),
}

/// The assumption that `need` is at least zero, if any thread gets to `scope`.
pub(super) struct Assumption {
    pub(super) need: Poly,
    pub(super) scope: Scope,
    pub(super) at: Loc,
}

/// A 64-bit `value` as the definition of `user` sees it. A value counts as its own user, and the amount of a
/// 64-bit shift counts as two to that power.
#[derive(Clone)]
pub(super) struct WideUse {
    pub(super) user: Value,
    pub(super) value: Value,
    pub(super) int: Int,
    pub(super) scope: Scope,
    /// The guards of the bounds checks that the thread has passed, which `scope` leaves out.
    pub(super) passed: Scope,
    pub(super) at: Loc,
}

impl Model {
    pub(super) fn of(kernel: &Kernel, assumes: Assumes) -> Self {
        let values = SymbolicValues::new(kernel, assumes);
        let mut reader = Reader {
            kernel,
            control: Control { counters: values.thread_indices(), ..Control::default() },
            values,
            jumps: ArenaMap::new(),
            open: Vec::new(),
            passed: Scope::default(),
            panics: Vec::new(),
            wide_uses: Vec::new(),
            assumptions: Vec::new(),
            statements_read: 0,
        };
        reader.body(BodyId::Kernel, &kernel.body, Scope::default());
        let Reader { values: SymbolicValues { mut atoms, scopes, sizes, .. }, panics, wide_uses, assumptions, .. } =
            reader;
        let strides = kernel.axes.iter().map(|axis| atoms.launch(Term::Param(axis.stride), Interval::of(Scalar::U64)));
        let strides = strides.filter_map(|stride| stride.as_atom()).collect();
        Self { atoms, scopes, panics, wide_uses, assumptions, sizes, strides }
    }
}

/// The most trips that are read one by one, which is enough to halve or double a stride across the largest block.
const MAX_PEELED_TRIPS: usize = 12;
/// The number of statements after which no loop is read more than once.
const PEELING_BUDGET: usize = 4000;
const MAX_CASES: usize = 16;

struct Reader<'a> {
    kernel: &'a Kernel,
    values: SymbolicValues<'a>,
    /// The jumps so far to each label that is open.
    jumps: ArenaMap<Label, Vec<Jump>>,
    /// The labels that are open, each loop's with the number of panics that came before its present reading.
    open: Vec<(Label, Option<usize>)>,
    control: Control,
    /// The guards of the bounds checks that the thread has passed, which its scope leaves out.
    passed: Scope,
    panics: Vec<Visit>,
    wide_uses: Vec<WideUse>,
    assumptions: Vec<Assumption>,
    statements_read: usize,
}

struct Jump {
    scope: Scope,
    args: Vec<Symbolic>,
}

impl Reader<'_> {
    fn body(&mut self, id: BodyId, body: &Body, scope: Scope) {
        let before = (self.control.guards.len(), self.control.has_gaps, self.passed);
        self.statements(id, body, scope);
        self.control.guards.truncate(before.0);
        (self.control.has_gaps, self.passed) = (before.1, before.2);
    }

    fn statements(&mut self, id: BodyId, body: &Body, mut scope: Scope) {
        self.statements_read += body.stmts.len();
        for (index, stmt) in body.stmts.iter().enumerate() {
            let rest = &body.stmts[index + 1..];
            match &stmt.kind {
                &StmtKind::Let(value) => {
                    self.values.compute(value);
                    self.record_shift(value, scope, stmt.at);
                    self.record_assumptions(scope, stmt.at);
                    self.record_use(value, value, scope, stmt.at);
                    self.kernel.for_each_operand(stmt, |operand| self.record_use(value, operand, scope, stmt.at));
                }
                &StmtKind::Effect { effect: Effect::Load { address, .. }, result: Some(value) } => {
                    self.values.set_loaded(value, address);
                }
                StmtKind::Effect { result, .. } => result.iter().for_each(|&value| self.values.set_unknown(value)),
                StmtKind::If { cond, body: taken } => {
                    let [if_false, if_true] = &*self.values.paths(*cond);
                    let otherwise = self.only_panics(&taken.stmts, &taken.exit);
                    if if_true.is_empty() && otherwise == Some(PanicKind::Bounds) {
                        return self.record_panic(BodyId::Stmt(stmt.id), PanicPath::Certain(scope));
                    }
                    let before = (self.control.guards.len(), self.passed);
                    if let Some(scope) = self.branch(scope, if_true, self.only_panics(rest, &body.exit)) {
                        self.body(BodyId::Stmt(stmt.id), taken, scope);
                    }
                    self.control.guards.truncate(before.0);
                    self.passed = before.1;
                    let Some(next) = self.branch(scope, if_false, otherwise) else { return };
                    scope = next;
                }
                StmtKind::Block { label, body: inner } => {
                    let first_inner = self.values.atoms.next();
                    self.open.push((*label, None));
                    self.body(BodyId::Stmt(stmt.id), inner, scope);
                    self.open.pop();
                    let jumps = self.jumps.remove(*label).unwrap_or_default();
                    let before_panic = self.only_panics(rest, &body.exit).is_some();
                    let keep_all = before_panic || jumps.len() == 1 && !jumps[0].args.is_empty();
                    let Some(paths) = self.join(*label, scope, &jumps) else { return };
                    let path =
                        if keep_all { self.values.scopes.either(paths) } else { self.summary(paths, first_inner) };
                    scope = self.values.scopes.enter(scope, &path);
                    if before_panic {
                        self.control.guards.extend(path);
                    } else {
                        self.control.has_gaps = self.control.has_gaps || !inner.is_left_only_by(*label);
                    }
                    self.record_params(*label, scope, stmt.at);
                }
            }
        }
        match &body.exit {
            Exit::Jump { label, args } => {
                let jump = Jump { scope, args: args.iter().map(|&arg| self.values.get(arg)).collect() };
                self.jumps.entry(*label).or_default().push(jump);
                self.leave_loops(Some(*label));
            }
            Exit::Loop(inner) if self.peel(inner, scope) => {}
            Exit::Loop(inner) => self.repeat(inner, scope),
            Exit::Panic { .. } => self.record_panic(id, PanicPath::Tested(scope)),
            Exit::Return => self.leave_loops(None),
            Exit::Unreachable => {}
        }
    }

    /// The scope of one side of an `If`, unless it is never taken. `otherwise` is the other side's panic.
    fn branch(&mut self, scope: Scope, path: &Path, otherwise: Option<PanicKind>) -> Option<Scope> {
        let scopes = &mut self.values.scopes;
        (!scopes.is_dead(path)).then(|| match otherwise {
            // That an index fits one slice says nothing about what a valid launch passes for another.
            Some(PanicKind::Bounds) => {
                self.passed = scopes.enter(self.passed, path);
                scope
            }
            Some(PanicKind::Other) => scopes.assert(scope, path),
            None => {
                self.control.guards.extend(path);
                scopes.enter(scope, path)
            }
        })
    }

    /// Reads a loop's body once.
    fn trip(&mut self, inner: &Loop, head: Scope) {
        self.record_params(inner.label, head, inner.at);
        self.open.push((inner.label, Some(self.panics.len())));
        self.body(BodyId::Loop(inner.label), &inner.body, head);
        self.open.pop();
    }

    /// Notes a jump to `target`, or a return. In each loop that it leaves, it decides whether the checks before it are
    /// made again, and their scopes do not show that.
    fn leave_loops(&mut self, target: Option<Label>) {
        let left = self.open.iter().rev().take_while(|open| Some(open.0) != target);
        if let Some(first) = left.filter_map(|open| open.1).last() {
            self.panics[first..].iter_mut().for_each(|visit| visit.control.has_gaps = true);
        }
    }

    fn record_panic(&mut self, body: BodyId, path: PanicPath) {
        self.panics.push(Visit { body, path, control: self.control.clone() });
    }

    fn only_panics(&self, stmts: &[Stmt], exit: &Exit) -> Option<PanicKind> {
        let &Exit::Panic { site, .. } = exit else { return None };
        stmts.iter().all(|stmt| stmt.body().is_none()).then(|| self.kernel.panics[site].kind)
    }

    fn record_assumptions(&mut self, scope: Scope, at: Loc) {
        self.assumptions.extend(self.values.assumed.drain(..).map(|need| Assumption { need, scope, at }));
    }

    fn entry(&mut self, inner: &Loop, scope: Scope) -> Jump {
        // An unsigned `n - 1` may well wrap before a loop that makes no trip.
        let is_signed = |arg| self.kernel.ty(arg).is_signed();
        let symbolic = |&arg| if is_signed(arg) { self.values.get_assuming(arg) } else { self.values.get(arg) };
        let args = inner.init.iter().map(symbolic).collect();
        self.record_assumptions(scope, inner.at);
        Jump { scope, args }
    }

    /// Sets a label's parameters, and gives each jump's path from `start`, unless there is none.
    fn join(&mut self, label: Label, start: Scope, jumps: &[Jump]) -> Option<Vec<Path>> {
        jumps.first()?;
        let paths: Vec<_> = jumps.iter().map(|jump| self.values.scopes.since(start, jump.scope)).collect();
        let mut distinct = paths.clone();
        take_common_start(&mut distinct);
        for (index, &param) in self.kernel.labels[label].params.iter().enumerate() {
            if jumps.len() > MAX_CASES {
                self.values.set_unknown(param);
            } else {
                let args = jumps.iter().map(|jump| jump.args[index].clone());
                self.values.set_cases(param, distinct.iter().cloned().zip(args).collect());
            }
        }
        Some(paths)
    }

    /// Gives what is worth knowing after a block: guards that all its paths share, on values from before it, and which
    /// launches can get through it.
    fn summary(&mut self, mut paths: Vec<Path>, first_inner: u16) -> Path {
        let SymbolicValues { scopes, atoms, .. } = &mut self.values;
        let mut summary = take_common_start(&mut paths);
        summary.retain(|&guard| scopes.deps(&[guard]).newest < first_inner);
        for path in &mut paths {
            path.retain(|&guard| scopes.deps(&[guard]).is_host());
        }
        if paths.len() <= MAX_CASES && !scopes.are_exhaustive(&paths.iter().map(Vec::as_slice).collect::<Vec<_>>()) {
            summary.extend(scopes.either(paths));
        }
        summary.extend(scopes.path(Guard::Forgotten, atoms));
        summary
    }

    /// Reads a loop once, with an atom for each parameter.
    fn repeat(&mut self, inner: &Loop, head: Scope) {
        let inits = self.entry(inner, head).args;
        let trips = self.values.atoms.fresh(Kind::Trips, Interval::NATURAL, Default::default());
        let (mut carried, mut flags) = (Vec::new(), Vec::new());
        for (index, (&param, init)) in self.kernel.labels[inner.label].params.iter().zip(inits).enumerate() {
            let Symbolic::Int(init) = init else {
                self.values.set_unknown(param);
                flags.push((index, self.values.get(param), init));
                continue;
            };
            let (atoms, ty) = (&mut self.values.atoms, self.kernel.ty(param));
            let init = init.exact(ty, atoms);
            let inherited = atoms.deps(&init).join(atoms[trips].deps);
            let atom = atoms.fresh(Kind::Carried(None), Interval::of(ty), inherited);
            self.values.set(param, Symbolic::Int(Int::Exact(atom.into())));
            carried.push((index, atom, Carried { ty, init, head, updates: Vec::new(), step: None }));
        }
        let outer_counters = self.control.counters.len();
        self.control.counters.extend(carried.iter().map(|carried| carried.1));
        self.trip(inner, head);
        self.control.counters.truncate(outer_counters);

        let jumps = self.jumps.remove(inner.label).unwrap_or_default();
        for (index, flag, init) in flags {
            let nexts = jumps.iter().map(|jump| (self.values.scopes.since(head, jump.scope), &jump.args[index]));
            let given: Vec<_> = [(Path::new(), &init)].into_iter().chain(nexts).collect();
            self.define_flag(&flag, &given, trips);
        }
        for (index, atom, mut carried) in carried {
            let mut steps = Vec::new();
            for jump in &jumps {
                let Symbolic::Int(next) = &jump.args[index] else {
                    unreachable!("an argument has its parameter's type")
                };
                steps.push(next.congruent() - atom);
                let next = next.exact(carried.ty, &mut self.values.atoms);
                self.add_updates(&mut carried.updates, atom, jump.scope, next);
            }
            steps.dedup();
            if let [step] = &steps[..]
                && self.values.atoms.deps(step).newest < trips.0
            {
                carried.step = Some((step.clone(), trips));
            }
            self.values.atoms.complete(atom, carried);
        }
    }

    /// Records how a loop's parameter, if it is a `bool`, comes to be false and true. It is `given` values on paths.
    fn define_flag(&mut self, param: &Symbolic, given: &[(Path, &Symbolic)], trips: Atom) {
        let Symbolic::Bool(tests) = param else { return };
        for (truth, test) in tests.iter().enumerate() {
            let source = |(path, value): &(Path, &Symbolic)| match value {
                Symbolic::Bool(paths) => [&path[..], &paths[truth]].concat(),
                _ => unreachable!("an argument has its parameter's type"),
            };
            if let [test] = test[..]
                && matches!(self.values.scopes.guard(test), Guard::AtLeastZero(_))
            {
                let flag = Flag { sources: given.iter().map(source).collect(), first_inner: trips.0 };
                self.values.scopes.flags.insert(test, flag);
            }
        }
    }

    /// Looks through [`Kind::Cases`], to leave out the paths on which `atom` keeps its value.
    fn add_updates(&mut self, updates: &mut Vec<(Scope, Poly)>, atom: Atom, scope: Scope, next: Poly) {
        let mut pending = vec![(scope, next)];
        for expanded in 0.. {
            let Some((scope, next)) = pending.pop() else { return };
            match next.as_atom().map(|next| &self.values.atoms[next].kind) {
                _ if next.as_atom() == Some(atom) && !next.is_lost() => {}
                Some(Kind::Cases(cases)) if expanded < MAX_CASES => {
                    pending.extend(cases.iter().map(|case| (self.values.scopes.enter(scope, &case.0), case.1.clone())));
                }
                _ => updates.push((scope, next)),
            }
        }
    }

    /// Reads a loop once for each trip, if it has a stride and evidently ends soon. The stride is then a constant in
    /// each reading, which settles tree reductions and scans that no linear invariant describes.
    fn peel(&mut self, inner: &Loop, mut scope: Scope) -> bool {
        let mut jumps = vec![self.entry(inner, scope)];
        if self.statements_read > PEELING_BUDGET || !has_stride(self.kernel, inner, &jumps[0].args) {
            return false;
        }
        let outer_jumps: ArenaMap<_, _> = self.jumps.iter().map(|(label, jumps)| (label, jumps.len())).collect();
        let (panics, wide_uses, assumptions) = (self.panics.len(), self.wide_uses.len(), self.assumptions.len());
        for _ in 0..=MAX_PEELED_TRIPS {
            let Some(mut paths) = self.join(inner.label, scope, &jumps) else { return true };
            if self.statements_read > PEELING_BUDGET {
                break;
            }
            let mut shared = take_common_start(&mut paths);
            shared.retain(|&guard| self.values.scopes.deps(&[guard]).is_host());
            shared.extend(self.values.scopes.path(Guard::Forgotten, &self.values.atoms));
            scope = self.values.scopes.enter(scope, &shared);
            self.trip(inner, scope);
            jumps = self.jumps.remove(inner.label).unwrap_or_default();
        }
        self.panics.truncate(panics);
        self.wide_uses.truncate(wide_uses);
        self.assumptions.truncate(assumptions);
        for (label, jumps) in self.jumps.iter_mut() {
            jumps.truncate(outer_jumps.get(label).copied().unwrap_or(0));
        }
        false
    }

    fn record_params(&mut self, label: Label, scope: Scope, at: Loc) {
        self.kernel.labels[label].params.iter().for_each(|&param| self.record_use(param, param, scope, at));
    }

    fn record_use(&mut self, user: Value, value: Value, scope: Scope, at: Loc) {
        if self.kernel.ty(value).size() == 8
            && let Symbolic::Int(int) = self.values.get(value)
        {
            self.wide_uses.push(WideUse { user, value, int, scope, passed: self.passed, at });
        }
    }

    fn record_shift(&mut self, user: Value, scope: Scope, at: Loc) {
        if let Def::Op(Op::Binary(Binary::Shl | Binary::Shr, _, value)) = self.kernel.def(user)
            && self.kernel.ty(user).size() == 8
            && let Some(amount) = self.values.exact(value)
        {
            let power = if planted(Fault::NarrowAnyShift) { 1.into() } else { self.values.atoms.power(&amount, 64) };
            self.wide_uses.push(WideUse { user, value, int: Int::Exact(power), scope, passed: self.passed, at });
        }
    }
}

/// Whether a loop has checks, and a parameter that starts as a constant and is scaled or makes a power of two.
fn has_stride(kernel: &Kernel, inner: &Loop, inits: &[Symbolic]) -> bool {
    let starts_constant =
        |index: usize| matches!(&inits[index], Symbolic::Int(int) if int.congruent().as_const().is_some());
    let is_scaled = |(index, &next): (usize, &Value)| {
        use Binary::{Div, Mul, Shl, Shr};
        starts_constant(index) && matches!(kernel.def(next), Def::Op(Op::Binary(Mul(_) | Div | Shl | Shr, ..)))
    };
    let scaled = LoopControl::of(inner).back_edges.iter().any(|args| args.iter().enumerate().any(is_scaled));
    let mut shifts = false;
    inner.body.for_each_stmt(&mut |stmt| {
        if let StmtKind::Let(value) = stmt.kind
            && let Def::Op(Op::Binary(Binary::Shl | Binary::Shr, _, amount)) = kernel.def(value)
        {
            shifts |= kernel.as_const(amount).is_none();
        }
    });
    inner.body.can_panic() && (scaled || shifts && (0..inits.len()).any(starts_constant))
}
