//! Lowers calls, all of which are inlined.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Flow, Frame, Leaves, Lowerer, place::Place};
use crate::front::{
    error::{Expected, Refusal, Result},
    library::Lang,
    resolve::program::{ItemId, Program},
    types::{
        ty::{Args, Head, Ty},
        typed::{self, ExprId, ExprKind, LocalId},
        unify::Table,
    },
};

/// A function, closure or constant that is to be inlined.
pub(super) struct Callee {
    pub(super) item: ItemId,
    pub(super) args: Args,
    pub(super) body: Rc<typed::Body>,
    pub(super) part: Part,
    /// The outer variables that a closure uses.
    pub(super) captured: FxHashMap<LocalId, Place>,
}

/// Which part of an item's body is inlined.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Whole,
    Closure(u32),
    /// An expression that uses no variable from outside itself.
    Constant(ExprId),
}

impl Callee {
    pub(super) fn new(item: ItemId, args: Args, body: Rc<typed::Body>, part: Part) -> Self {
        Self { item, args, body, part, captured: FxHashMap::default() }
    }
}

impl Lowerer<'_> {
    pub(super) fn call_expr(&mut self, callee: ExprId, args: &[ExprId]) -> Flow<Leaves> {
        let mut place = self.place(callee)?;
        // Generic code calls a closure as its bound says, whatever the closure's own kind.
        if self.frame().body.exprs[callee].ty.is_callable() {
            place = self.take_callee(place)?;
        }
        let args = args.iter().map(|&arg| self.value(arg)).collect::<Flow<_>>()?;
        let (frame, callee) = (self.frame(), &self.frame().body.exprs[callee]);
        if matches!(callee.kind, ExprKind::Function) && !self.program.is_library(frame.item) {
            self.builder.at = callee.at;
        } else if !matches!(callee.kind, ExprKind::Function) {
            self.check_passed_function(&place.layout.ty)?;
        }
        self.call_place(place, args)
    }

    fn call_place(&mut self, callee: Place, values: Vec<Leaves>) -> Flow<Leaves> {
        let Ty::App(head, args) = &callee.layout.ty else { return Err(Expected::Function.at(self.builder.at).into()) };
        match *head {
            Head::Fn(id) => self.call(id, args.clone(), values),
            Head::Constructor(id, variant) => {
                let layout = self.layout(&Ty::App(Head::Adt(id), args.clone()))?;
                self.variant(&layout, variant, (0..).zip(values).collect())
            }
            Head::Closure(item, index) => self.call_closure(item, index, callee, values),
            Head::Ref(_) => {
                let pointee = Place::behind(&self.read(&callee)?, self.layout(&args[0])?);
                self.call_place(pointee, values)
            }
            _ => Err(Expected::Function.at(self.builder.at).into()),
        }
    }

    /// Calls the method of an operator's trait.
    pub(super) fn call_lang(&mut self, lang: Lang, args: Vec<Ty>, values: Vec<Leaves>) -> Flow<Leaves> {
        self.call(self.program.library.method(lang), args.into(), values)
    }

    pub(super) fn call(&mut self, id: ItemId, args: Args, values: Vec<Leaves>) -> Flow<Leaves> {
        let (program, at) = (self.program, self.builder.at);
        if let Some(intrinsic) = program.library.intrinsic(id) {
            return self.intrinsic(intrinsic, &args, values);
        }
        if let Some(symbol) = program.function(id).and_then(|function| function.symbol.as_ref()) {
            return self.foreign_call(id, symbol, values);
        }
        if args.first().is_some_and(Ty::is_callable) && id == program.library.method(Lang::Clone) {
            return self.clone_callable(&Place::behind(&values[0], self.layout(&args[0])?));
        }
        args.iter().try_for_each(|ty| Table::default().check_size(ty, at))?;
        let is_std_member = program.is_library(id);
        let (id, args) = program.instance(id, args, at)?;
        if is_std_member && !program.is_library(id) {
            check_overrides(program, id)?;
        }
        if self.frames.iter().any(|frame| frame.item == id && frame.closure.is_none() && frame.args == args)
            && !program.is_library(id)
        {
            return Err(Refusal::Recursion(program.item(id).name.to_string()).at(at).into());
        }
        if !program.is_library(id) {
            let order = self.called.len();
            self.called.entry((id, args.clone())).or_insert(order);
        }
        let (body, signature) = (program.body(id)?, program.signature(id)?);
        let inline =
            |this: &mut Self, values| this.inline(Callee::new(id, args, body, Part::Whole), &signature.inputs, values);
        match self.libdevice_functions(id, &values) {
            Some(functions) => self.libdevice_or(functions, &values.concat(), |this| inline(this, values)),
            None => inline(self, values),
        }
    }

    /// Lowers one call's body, with its parameters bound to these values.
    pub(super) fn inline(&mut self, callee: Callee, inputs: &[Ty], values: Vec<Leaves>) -> Flow<Leaves> {
        let Callee { item, args, body, part, captured: locals } = callee;
        let (params, value, closure) = match part {
            Part::Whole => (&body.params[..], body.value, None),
            Part::Closure(index) => {
                let closure = &body.closures[index as usize];
                (&closure.params[..], closure.body, Some(index))
            }
            Part::Constant(value) => (&[][..], value, None),
        };
        let depth = self.frames.len();
        let result = self.value_block(|this, returns| {
            let (body, (aliases, labels, alternatives)) = (body.clone(), Default::default());
            this.frames.push(Frame { item, closure, args, body, locals, aliases, labels, alternatives, returns });
            for ((&pat, value), ty) in params.iter().zip(values).zip(inputs) {
                this.bind_value(pat, value, &this.concrete(ty)?)?;
            }
            this.value(value)
        });
        self.frames.truncate(depth);
        result
    }
}

/// Refuses a user's impl of one of std's traits, to which `member` belongs, if it overrides a method that std's iterator
/// adapters call and ours do not. Stable Rust cannot write a useful body for any of them.
fn check_overrides(program: &Program, member: ItemId) -> Result<()> {
    let Some(impl_) = program.parent(member) else { return Ok(()) };
    for name in ["try_fold", "try_for_each", "try_rfold", "map"] {
        if let Some(found) = program.member(impl_, name) {
            return Err(Refusal::IteratorOverride(name).at(program.item(found).at));
        }
    }
    Ok(())
}
