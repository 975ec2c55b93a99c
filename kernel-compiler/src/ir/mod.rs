//! The intermediate representation: what one thread of one kernel does, with every call inlined.
//!
//! It is in SSA form, and holds only scalars: the front end splits aggregates into their fields. Control flow is
//! structured, and made of three things: an [`If`](StmtKind::If) whose body always leaves, a
//! [`Block`](StmtKind::Block) that is left by a jump to its label, and a [`Loop`](Exit::Loop) that a jump to its label
//! repeats. So a condition, once tested, holds to the end of the body that tested it.
//!
//! A value may be used later in the body that defines it, nested bodies included, and nowhere else. To leave a block
//! it has to be an argument of the jump.

mod assembly;
mod builder;
mod condition;
mod effect;
pub mod interpret;
mod launch;
mod memory;
mod options;
mod pointer_flow;
mod query;
mod text;
mod verify;
mod walk;

use std::{
    hash::{Hash, Hasher},
    sync::Arc,
};

pub use kernel_abi::{
    Approx, Arithmetic, AtomicOp, Axis, Binary, Builtin, Compare, Const, Declaration, Expectation, MemoryOrder,
    OperandType, Outline, Output, Overflow, Scalar, Shuffle, Unary,
};
use la_arena::{Arena, Idx};
use rustc_hash::FxHashMap;

pub(crate) use self::pointer_flow::PointerFlow;
pub use self::{
    assembly::*, builder::*, condition::*, effect::*, launch::*, memory::*, options::*, text::*, verify::*,
};
use crate::source::Loc;

/// One instance of a kernel.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// The kernel's name, as the user would write it: `saxpy`, `power::<f32, 2>`.
    pub name: String,
    pub at: Loc,
    pub options: Options,
    /// The parameters, in the order in which the host passes them. See [`Kernel::param_layout`].
    pub params: Arena<Param>,
    /// The parameters that give the length and the stride of each axis of a tensor.
    pub axes: Vec<TensorAxis>,
    /// The `#[shared]` parameters, in the order in which they lie in [`Space::DynamicShared`].
    pub shared_slices: Vec<SharedSlice>,
    /// The buffers that the runtime adds after the user's parameters. Each is followed by its length.
    pub scratch: Vec<(Scratch, ParamId)>,
    /// The parameters that the host computes at each launch, after the scratch. Only the partial variant and tuned ones
    /// have any.
    pub prepared: Vec<(Prepared, ParamId)>,
    pub merging: Option<Merging>,
    pub memories: Arena<Memory>,
    /// What the buffers and the shared memories hold.
    pub contents: Vec<Contents>,
    pub panics: Arena<PanicSite>,
    pub prints: Vec<PrintSite>,
    pub assemblies: Arena<Assembly>,
    pub values: Arena<ValueData>,
    pub labels: Arena<LabelData>,
    pub body: Body,
    /// Interns the ambient values, which no statement defines, so that each exists once.
    ambient: FxHashMap<ValueData, Value>,
    /// The id that the next statement gets.
    next_stmt: StmtId,
}

/// A kernel's hash is the cache's key, so it must leave out nothing that affects the output.
impl Hash for Kernel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Self {
            name,
            at,
            options,
            params,
            axes,
            shared_slices,
            scratch,
            prepared,
            merging,
            memories,
            contents,
            panics,
            prints,
            assemblies,
            values,
            labels,
            body,
            ambient: _,
            next_stmt: _,
        } = self;
        (name, at, options, params, axes, shared_slices, scratch, memories, contents).hash(state);
        (prepared, merging, panics, prints, assemblies, values, labels, body).hash(state);
    }
}

pub type Value = Idx<ValueData>;

pub type Op<V = Value> = kernel_abi::Op<V>;
pub type Atomic<V = Value> = kernel_abi::Atomic<V>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ValueData {
    pub ty: Scalar,
    pub def: Def,
}

/// Where a value comes from. The first four are ambient: no statement defines them, and they may be used anywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Def {
    Const(Const),
    Param(ParamId),
    Builtin(Builtin),
    /// The address of a memory's first byte.
    Base(MemoryId),
    /// The result of a pure operation, which a [`StmtKind::Let`] computes.
    Op(Op),
    /// The result of a [`StmtKind::Effect`].
    Effect,
    /// One of a label's parameters.
    Label(Label),
}

impl Def {
    pub fn is_ambient(self) -> bool {
        matches!(self, Def::Const(_) | Def::Param(_) | Def::Builtin(_) | Def::Base(_))
    }
}

pub type Label = Idx<LabelData>;

/// A place to jump to: the end of a block, or the start of a loop.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct LabelData {
    /// The values that each jump sets. A block's are in scope after it, and a loop's inside it.
    pub params: Vec<Value>,
    /// Whether a warp should come together at the end of this block. Its first parameter is then hidden from optimisers,
    /// which would send each jump straight to the arm that it selects. That never changes what the kernel does.
    pub is_meeting: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct Body {
    pub stmts: Vec<Stmt>,
    pub exit: Exit,
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Stmt {
    pub id: StmtId,
    pub kind: StmtKind,
    /// The statement's position in the user's code. What the library does counts as happening at its call.
    pub at: Loc,
}

/// Names one statement of a kernel, for a table of facts about statements. A copy of a statement gets a new id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StmtId(u32);

/// Names one body of a kernel by what holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BodyId {
    Kernel,
    /// The body belongs to this `If` or `Block`.
    Stmt(StmtId),
    Loop(Label),
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub enum StmtKind {
    /// Computes a value whose definition is a [`Def::Op`].
    Let(Value),
    Effect {
        effect: Effect,
        result: Option<Value>,
    },
    /// Runs `body` if `cond` is true. Like every body it ends in an exit, so what follows runs only if it is false.
    If {
        cond: Value,
        body: Body,
    },
    /// Runs `body`. What follows is reached only by a jump to `label`.
    Block {
        label: Label,
        body: Body,
    },
}

/// How a body ends.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub enum Exit {
    /// Jumps to the end of an enclosing block, or the start of an enclosing loop.
    Jump { label: Label, args: Vec<Value> },
    /// Enters a loop, which only a jump to an outer label, a return or a panic leaves.
    Loop(Box<Loop>),
    /// Ends this thread.
    Return,
    /// Reports a panic with these values, if it is the launch's first, and ends this thread.
    Panic { site: PanicId, values: Vec<Value> },
    /// No execution gets here.
    #[default]
    Unreachable,
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Loop {
    pub label: Label,
    /// The label's parameters on the first iteration.
    pub init: Vec<Value>,
    pub unroll: Unroll,
    pub body: Body,
    pub at: Loc,
}

/// A request that the back end unroll a loop. It never changes what the loop does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Unroll {
    #[default]
    Auto,
    Full,
    By(u32),
}

pub type PanicId = Idx<PanicSite>;

/// One reason for one place to panic.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PanicSite {
    pub at: Loc,
    pub kind: PanicKind,
    /// A Rust format string whose arguments are all numbered: `the len is {0} but the index is {1}`.
    pub format: Arc<str>,
    /// The arguments' types. There are at most [`PanicSite::MAX_VALUES`], and none is a pointer.
    pub values: Vec<Scalar>,
}

impl PanicSite {
    pub const MAX_VALUES: usize = kernel_abi::PanicRecord::MAX_VALUES;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum PanicKind {
    /// An index or range that is out of bounds: what `checks_left` counts.
    Bounds,
    /// A panic for any other reason: a division by zero, `assert!`, `panic!`, `unwrap`.
    Other,
}

/// One `println!` or the like. Its format string is like a [`PanicSite`]'s, but takes any number of values.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PrintSite {
    pub output: Output,
    pub format: Arc<str>,
    pub values: Vec<Scalar>,
}

impl Kernel {
    pub fn new(name: String, at: Loc, options: Options) -> Self {
        Self {
            name,
            at,
            options,
            params: Arena::new(),
            axes: Vec::new(),
            shared_slices: Vec::new(),
            scratch: Vec::new(),
            prepared: Vec::new(),
            merging: None,
            prints: Vec::new(),
            assemblies: Arena::new(),
            memories: Arena::new(),
            contents: Vec::new(),
            panics: Arena::new(),
            values: Arena::new(),
            labels: Arena::new(),
            body: Body::default(),
            ambient: FxHashMap::default(),
            next_stmt: StmtId(0),
        }
    }

    pub fn ty(&self, value: Value) -> Scalar {
        self.values[value].ty
    }

    pub fn def(&self, value: Value) -> Def {
        self.values[value].def
    }

    pub fn as_const(&self, value: Value) -> Option<Const> {
        match self.def(value) {
            Def::Const(constant) => Some(constant),
            _ => None,
        }
    }

    pub fn constant(&mut self, constant: Const) -> Value {
        self.intern(constant.ty(), Def::Const(constant))
    }

    pub fn param(&mut self, param: ParamId) -> Value {
        self.intern(self.params[param].ty(), Def::Param(param))
    }

    /// Gives a built-in's value, which is a constant if the options fix it.
    pub fn builtin(&mut self, builtin: Builtin) -> Value {
        match (builtin, self.options.block) {
            (Builtin::BlockDim(axis), Some(block)) => self.constant(Const::u32(block[axis as usize])),
            (Builtin::ThreadIdx(axis), Some(block)) if block[axis as usize] == 1 => self.constant(Const::u32(0)),
            _ => self.intern(Scalar::U32, Def::Builtin(builtin)),
        }
    }

    pub fn base(&mut self, memory: MemoryId) -> Value {
        self.intern(Scalar::Ptr, Def::Base(memory))
    }

    /// Makes the value that `op` computes. The caller places its [`StmtKind::Let`].
    pub fn new_op(&mut self, op: Op) -> Value {
        let ty = op.result_type(|operand| self.ty(operand));
        self.values.alloc(ValueData { ty, def: Def::Op(op) })
    }

    /// Makes a statement with an id of its own, which the caller places.
    pub fn new_stmt(&mut self, kind: StmtKind, at: Loc) -> Stmt {
        let id = self.next_stmt;
        self.next_stmt.0 += 1;
        Stmt { id, kind, at }
    }

    pub fn new_label(&mut self) -> Label {
        self.labels.alloc(LabelData::default())
    }

    /// Adds a parameter to a label. The caller adds an argument to every jump.
    pub fn add_label_param(&mut self, label: Label, ty: Scalar) -> Value {
        let value = self.values.alloc(ValueData { ty, def: Def::Label(label) });
        self.labels[label].params.push(value);
        value
    }

    fn intern(&mut self, ty: Scalar, def: Def) -> Value {
        let data = ValueData { ty, def };
        *self.ambient.entry(data).or_insert_with(|| self.values.alloc(data))
    }
}
