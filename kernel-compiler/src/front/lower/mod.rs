//! Lowers typed bodies to the IR. Every call is inlined with concrete types, and every value is split into scalars.
//!
//! The result is plain rather than good: variables that change live in memory, and the passes take them out of it.

mod assembly;
mod call;
mod closure;
mod constant;
mod control;
mod expr;
mod format;
mod intrinsic;
mod kernel;
mod libdevice;
mod operator;
mod panic;
mod param;
mod pat;
mod path;
mod place;
mod print;
mod threads;
mod variant;

use std::rc::Rc;

use la_arena::ArenaMap;
use rustc_hash::FxHashMap;

use self::place::Place;
pub(crate) use self::{
    constant::evaluate_integer,
    kernel::{lower_function, lower_kernel},
};
use super::{
    error::Result,
    resolve::program::{ItemId, Program},
    syntax::ast::Name,
    types::{
        layout::Layout,
        ty::{Args, Ty},
        typed::{self, ExprId, LabelId, LocalId},
    },
};
use crate::{
    diagnostic::Diagnostic,
    ir::{self, Builder, Const, Exit, Label, StmtKind, Value, interpret::Image},
};

/// A value's scalars in order. For a large type it is one pointer instead, to a temporary that nothing else uses.
type Leaves = Vec<Value>;

/// Why lowering cannot go on to the next statement.
enum Stop {
    /// Control leaves the body that is being built, through this exit.
    Exit(Exit),
    Error(Box<Diagnostic>),
}

impl From<Box<Diagnostic>> for Stop {
    fn from(error: Box<Diagnostic>) -> Self {
        Stop::Error(error)
    }
}

type Flow<T> = std::result::Result<T, Stop>;

struct Lowerer<'p> {
    program: &'p Program,
    builder: Builder,
    /// The stack of inlined calls, with the innermost last.
    frames: Vec<Frame>,
    jumps: ArenaMap<Label, u32>,
    /// The nesting depth of the expression that is being lowered, across inlined calls.
    depth: usize,
    loop_depth: usize,
    /// Whether the kernel that is being built evaluates a constant.
    is_constant: bool,
    /// The text of each `&str`, whose value is its position here.
    strings: Vec<Name>,
    constants: FxHashMap<(ItemId, Args), Place>,
    /// The constants that have been evaluated with all the memory that they point to. `None` is one in progress.
    images: FxHashMap<(ItemId, Args, ExprId), Option<Rc<Image>>>,
    /// How many writes to memory have been lowered.
    writes: usize,
    /// The user's functions that have been inlined, each with its rank in the order of first calls.
    called: FxHashMap<(ItemId, Args), usize>,
}

pub(crate) struct Lowered {
    pub(crate) kernel: ir::Kernel,
    /// The user's functions that were inlined into the kernel, in the order of their first calls.
    pub(crate) called: Vec<(ItemId, Args)>,
}

/// The state of one inlined call.
struct Frame {
    item: ItemId,
    closure: Option<u32>,
    args: Args,
    body: Rc<typed::Body>,
    locals: FxHashMap<LocalId, Place>,
    /// The variables of the pattern at hand that its guard sees in place, each with memory for that place's address.
    aliases: Vec<(LocalId, Place)>,
    labels: FxHashMap<LabelId, Targets>,
    /// The alternatives that are being tried for a guard.
    alternatives: Vec<typed::PatId>,
    returns: Label,
}

#[derive(Clone, Copy)]
struct Targets {
    end: Label,
    start: Option<Label>,
}

impl<'p> Lowerer<'p> {
    fn new(program: &'p Program, kernel: ir::Kernel) -> Self {
        let (frames, jumps, strings, constants, images, called) = Default::default();
        Self {
            program,
            builder: Builder::new(kernel),
            frames,
            jumps,
            depth: 0,
            loop_depth: 0,
            is_constant: false,
            strings,
            constants,
            images,
            writes: 0,
            called,
        }
    }

    /// Makes a kernel of what `lower` writes.
    fn finish(mut self, lower: impl FnOnce(&mut Self) -> Flow<()>) -> Result<Lowered> {
        let exit = match lower(&mut self) {
            Ok(()) => Exit::Return,
            Err(Stop::Exit(exit)) => exit,
            Err(Stop::Error(error)) => return Err(error),
        };
        let mut called = Vec::from_iter(self.called);
        called.sort_by_key(|&(_, order)| order);
        Ok(Lowered { kernel: self.builder.finish(exit), called: called.into_iter().map(|it| it.0).collect() })
    }

    fn frame(&self) -> &Frame {
        self.frames.last().expect("expressions are lowered inside a call")
    }

    fn frame_mut(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("expressions are lowered inside a call")
    }

    fn body(&self) -> Rc<typed::Body> {
        self.frame().body.clone()
    }

    fn concrete(&self, ty: &Ty) -> Result<Ty> {
        self.program.concrete(ty.substitute(&self.frame().args), self.builder.at)
    }

    fn type_of(&self, expr: ExprId) -> Result<Ty> {
        self.concrete(&self.frame().body.exprs[expr].ty)
    }

    fn layout(&self, ty: &Ty) -> Result<Rc<Layout>> {
        self.program.layout(ty, self.builder.at)
    }

    fn layout_of(&self, expr: ExprId) -> Result<Rc<Layout>> {
        self.layout(&self.type_of(expr)?)
    }

    fn u64(&mut self, value: u64) -> Value {
        self.builder.constant(Const::u64(value))
    }

    /// Makes an exit that jumps to `label`. The caller must use the exit, since jumps are counted.
    fn jump(&mut self, label: Label, args: Leaves) -> Exit {
        let count = self.jumps.entry(label).or_insert(0);
        *count += 1;
        if *count == 1 {
            for &arg in &args {
                self.builder.kernel.add_label_param(label, self.builder.kernel.ty(arg));
            }
        }
        Exit::Jump { label, args }
    }

    fn nested_body(&mut self, lower: impl FnOnce(&mut Self) -> Flow<Exit>) -> Result<ir::Body> {
        self.builder.open();
        match lower(self) {
            Ok(exit) | Err(Stop::Exit(exit)) => Ok(self.builder.close(exit)),
            Err(Stop::Error(error)) => Err(error),
        }
    }

    /// Lowers a block, and gives the values that jumps to its label bring. No block is emitted if control can only run
    /// straight through.
    fn block(&mut self, lower: impl FnOnce(&mut Self, Label) -> Flow<Exit>) -> Flow<Leaves> {
        let label = self.builder.kernel.new_label();
        let body = self.nested_body(|this| lower(this, label))?;
        match (self.jumps.get(label), body) {
            (None, ir::Body { stmts, exit }) => {
                self.builder.append(stmts);
                Err(Stop::Exit(exit))
            }
            (Some(1), ir::Body { stmts, exit: Exit::Jump { label: target, args } }) if target == label => {
                self.builder.append(stmts);
                Ok(args)
            }
            (Some(_), body) => {
                self.builder.push(StmtKind::Block { label, body });
                Ok(self.builder.kernel.labels[label].params.clone())
            }
        }
    }

    /// Lowers a block whose own value also goes to its label.
    fn value_block(&mut self, lower: impl FnOnce(&mut Self, Label) -> Flow<Leaves>) -> Flow<Leaves> {
        self.block(|this, label| lower(this, label).map(|value| this.jump(label, value)))
    }

    /// Leaves the open body if `cond` is true. Nothing is written for a case that a constant rules out.
    fn exit_if(&mut self, cond: Value, exit: impl FnOnce(&mut Self) -> Exit) -> Flow<()> {
        match self.builder.kernel.as_const(cond) {
            Some(constant) if constant.is_true() => return Err(Stop::Exit(exit(self))),
            Some(_) => {}
            None => {
                let exit = exit(self);
                self.builder.exit_if(cond, exit);
            }
        }
        Ok(())
    }

    fn jump_if(&mut self, cond: Value, label: Label) -> Flow<()> {
        self.exit_if(cond, |this| this.jump(label, Vec::new()))
    }
}
