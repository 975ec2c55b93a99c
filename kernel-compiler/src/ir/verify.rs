//! Checks the rules of the IR that its types cannot: scopes, operand types, jump arguments and read-only memory.

mod read_only;

use std::{fmt, ops::Deref};

use super::*;

/// A kernel that keeps the IR's rules. Back ends take nothing else.
#[derive(Clone, Debug)]
pub struct Verified(Kernel);

impl Verified {
    pub fn new(kernel: Kernel) -> Result<Self, VerifyError> {
        kernel.verify()?;
        read_only::check(&kernel)?;
        Ok(Self(kernel))
    }

    pub fn into_inner(self) -> Kernel {
        self.0
    }
}

impl Deref for Verified {
    type Target = Kernel;

    fn deref(&self) -> &Kernel {
        &self.0
    }
}

/// A fault in the compiler. Only [`BrokenRule::ReadOnly`] can be one in the user's `unsafe` code instead.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerifyError {
    pub at: Loc,
    pub rule: BrokenRule,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BrokenRule {
    OutOfScope(ValueData),
    DefinedTwice(ValueData),
    /// The statement or label that defines the value is not what its [`Def`] says.
    WrongDefinition(ValueData),
    LabelOutOfScope,
    LabelPlacedTwice,
    StmtPlacedTwice,
    Operation(Op<Scalar>),
    Effect(Effect),
    Condition(Scalar),
    Arguments {
        expected: Vec<Scalar>,
        found: Vec<Scalar>,
    },
    PanicValues(Vec<Scalar>),
    /// A store or an atomic write may reach the read-only parameter or the constant of this name.
    ReadOnly(String),
}

impl fmt::Display for VerifyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.rule {
            BrokenRule::OutOfScope(value) => write!(f, "a value is used outside its scope: {value:?}"),
            BrokenRule::DefinedTwice(value) => write!(f, "a value is defined twice: {value:?}"),
            BrokenRule::WrongDefinition(value) => write!(f, "a value disagrees with its definition: {value:?}"),
            BrokenRule::LabelOutOfScope => write!(f, "a jump is outside its label's body"),
            BrokenRule::LabelPlacedTwice => write!(f, "two bodies have one label"),
            BrokenRule::StmtPlacedTwice => write!(f, "two statements have one id"),
            BrokenRule::Operation(op) => write!(f, "an operation has the wrong types: {op:?}"),
            BrokenRule::Effect(effect) => write!(f, "an effect has the wrong types or alignment: {effect:?}"),
            BrokenRule::Condition(ty) => write!(f, "a condition has the type {ty}"),
            BrokenRule::Arguments { expected, found } => write!(f, "{found:?} is passed where {expected:?} is needed"),
            BrokenRule::PanicValues(types) => write!(f, "a panic cannot report {types:?}"),
            BrokenRule::ReadOnly(name) => write!(f, "a store may reach `{name}`, which is read-only"),
        }
    }
}

impl std::error::Error for VerifyError {}

impl Kernel {
    /// Checks every rule but that on read-only memory, which is precise only once variables are out of memory.
    pub fn verify(&self) -> Result<(), VerifyError> {
        let mut verifier = Verifier {
            kernel: self,
            values: vec![Scope::Ahead; self.values.len()],
            labels: vec![Scope::Ahead; self.labels.len()],
            defined: Vec::new(),
            placed: vec![false; self.next_stmt.0 as usize],
            at: self.at,
        };
        verifier.body(&self.body).map_err(|rule| VerifyError { at: verifier.at, rule })
    }
}

/// Where the walk is, relative to a value's or a label's scope.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    Ahead,
    Inside,
    Past,
}

struct Verifier<'a> {
    kernel: &'a Kernel,
    values: Vec<Scope>,
    labels: Vec<Scope>,
    /// The values in scope, innermost last.
    defined: Vec<Value>,
    /// Whether the walk has met the statement with each id.
    placed: Vec<bool>,
    at: Loc,
}

type Checked<T = ()> = Result<T, BrokenRule>;

fn slot<T>(id: Idx<T>) -> usize {
    id.into_raw().into_u32() as usize
}

impl Verifier<'_> {
    fn body(&mut self, body: &Body) -> Checked {
        let outer = self.defined.len();
        for stmt in &body.stmts {
            self.at = stmt.at;
            self.stmt(stmt)?;
            if std::mem::replace(&mut self.placed[stmt.id.0 as usize], true) {
                return Err(BrokenRule::StmtPlacedTwice);
            }
        }
        self.exit(&body.exit)?;
        for value in self.defined.drain(outer..) {
            self.values[slot(value)] = Scope::Past;
        }
        Ok(())
    }

    fn stmt(&mut self, stmt: &Stmt) -> Checked {
        let kernel = self.kernel;
        let mut operands = Ok(());
        kernel.for_each_operand(stmt, |operand| {
            if let Err(rule) = self.read(operand) {
                operands = Err(rule);
            }
        });
        operands?;
        match stmt.kind {
            StmtKind::Let(value) => {
                let Def::Op(op) = kernel.def(value) else {
                    return Err(BrokenRule::WrongDefinition(kernel.values[value]));
                };
                let types = op.map(|operand| kernel.ty(operand));
                if !types.is_well_typed() || types.result_type(|ty| ty) != kernel.ty(value) {
                    return Err(BrokenRule::Operation(types));
                }
                self.define(value, Def::Op(op))
            }
            StmtKind::Effect { effect, result } => {
                if !effect_is_typed(kernel, effect, result.map(|value| kernel.ty(value))) {
                    return Err(BrokenRule::Effect(effect));
                }
                result.map_or(Ok(()), |value| self.define(value, Def::Effect))
            }
            StmtKind::If { cond, ref body } => match kernel.ty(cond) {
                Scalar::Bool => self.body(body),
                ty => Err(BrokenRule::Condition(ty)),
            },
            StmtKind::Block { label, ref body } => {
                self.labelled(label, body)?;
                self.define_params(label)
            }
        }
    }

    fn exit(&mut self, exit: &Exit) -> Checked {
        let found = exit.operands().iter().map(|&operand| self.read(operand)).collect::<Checked<Vec<_>>>()?;
        let position = if self.kernel.merging.is_some() { Merging::POSITION } else { 0 };
        match exit {
            Exit::Jump { label, .. } if self.labels[slot(*label)] != Scope::Inside => Err(BrokenRule::LabelOutOfScope),
            Exit::Jump { label, .. } => arguments(self.param_types(*label), found),
            Exit::Loop(inner) => {
                self.at = inner.at;
                arguments(self.param_types(inner.label), found)?;
                self.define_params(inner.label)?;
                self.labelled(inner.label, &inner.body)
            }
            Exit::Panic { .. } if found.len() > PanicSite::MAX_VALUES + position || found.contains(&Scalar::Ptr) => {
                Err(BrokenRule::PanicValues(found))
            }
            Exit::Panic { site, .. } => {
                arguments([self.kernel.panics[*site].values.clone(), vec![Scalar::U32; position]].concat(), found)
            }
            Exit::Return | Exit::Unreachable => Ok(()),
        }
    }

    fn labelled(&mut self, label: Label, body: &Body) -> Checked {
        if std::mem::replace(&mut self.labels[slot(label)], Scope::Inside) != Scope::Ahead {
            return Err(BrokenRule::LabelPlacedTwice);
        }
        self.body(body)?;
        self.labels[slot(label)] = Scope::Past;
        Ok(())
    }

    fn param_types(&self, label: Label) -> Vec<Scalar> {
        self.kernel.labels[label].params.iter().map(|&param| self.kernel.ty(param)).collect()
    }

    fn define_params(&mut self, label: Label) -> Checked {
        self.kernel.labels[label].params.iter().try_for_each(|&param| self.define(param, Def::Label(label)))
    }

    fn define(&mut self, value: Value, def: Def) -> Checked {
        let data = self.kernel.values[value];
        if data.def != def {
            return Err(BrokenRule::WrongDefinition(data));
        }
        if std::mem::replace(&mut self.values[slot(value)], Scope::Inside) != Scope::Ahead {
            return Err(BrokenRule::DefinedTwice(data));
        }
        self.defined.push(value);
        Ok(())
    }

    fn read(&self, value: Value) -> Checked<Scalar> {
        let data = &self.kernel.values[value];
        if self.values[slot(value)] == Scope::Inside || data.def.is_ambient() {
            Ok(data.ty)
        } else {
            Err(BrokenRule::OutOfScope(*data))
        }
    }
}

fn arguments(expected: Vec<Scalar>, found: Vec<Scalar>) -> Checked {
    if expected == found { Ok(()) } else { Err(BrokenRule::Arguments { expected, found }) }
}

fn is_number(ty: Scalar) -> bool {
    ty.is_int() || ty.is_float()
}

fn effect_is_typed(kernel: &Kernel, effect: Effect, result: Option<Scalar>) -> bool {
    let is_pointer = |address| kernel.ty(address) == Scalar::Ptr;
    let suits = |align: u32, ty: Scalar| align.is_power_of_two() && u64::from(align) >= ty.size();
    match effect {
        Effect::Load { address, align } => is_pointer(address) && result.is_some_and(|ty| suits(align, ty)),
        Effect::Store { address, value, align } => {
            is_pointer(address) && suits(align, kernel.ty(value)) && result.is_none()
        }
        Effect::Atomic { access, address, order } => {
            let Some(ty) = access.written().map(|value| kernel.ty(value)).or(result) else { return false };
            let is_allowed = match access {
                Atomic::Load => !matches!(order, MemoryOrder::Release | MemoryOrder::AcqRel),
                Atomic::Store(_) => !matches!(order, MemoryOrder::Acquire | MemoryOrder::AcqRel),
                Atomic::Update(op, _) => op.takes(ty),
                Atomic::CompareExchange { expected, .. } => ty.is_int() && kernel.ty(expected) == ty,
            };
            let old = (!matches!(access, Atomic::Store(_))).then_some(ty);
            is_allowed && is_pointer(address) && is_number(ty) && ty.bits() <= 64 && result == old
        }
        Effect::Fence(order) => order != MemoryOrder::Relaxed && result.is_none(),
        Effect::Expect(Expectation::NoOverflow(_, a, b)) => {
            kernel.ty(a).is_int() && kernel.ty(b).is_int() && result.is_none()
        }
        Effect::Expect(Expectation::InBounds { holds, .. } | Expectation::True(holds)) => {
            kernel.ty(holds) == Scalar::Bool && result.is_none()
        }
        Effect::Barrier | Effect::WarpBarrier => result.is_none(),
        Effect::Count(vote) => kernel.ty(vote) == Scalar::Bool && result == Some(Scalar::U32),
        Effect::Ballot(vote) => kernel.ty(vote) == Scalar::Bool && result == Some(Scalar::U64),
        Effect::Assembly { frame, .. } => is_pointer(frame) && result.is_none(),
        Effect::Shuffle { value, lane, .. } => {
            !is_pointer(value) && kernel.ty(lane) == Scalar::U32 && result == Some(kernel.ty(value))
        }
    }
}
