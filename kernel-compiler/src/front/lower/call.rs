//! Calls, which are all inlined, and closures.

use std::rc::Rc;

use super::{Flow, Frame, Leaves, Lowerer, place::Place};
use crate::front::{
    error::{Expected, Refusal},
    library::Lang,
    program::ItemId,
    table::Table,
    ty::{Args, Head, Ty},
    typed::{self, ExprId, ExprKind, LocalId},
};

impl Lowerer<'_> {
    pub(super) fn call_expr(&mut self, callee: ExprId, args: &[ExprId]) -> Flow<Leaves> {
        let place = self.place(callee)?;
        let args = args.iter().map(|&arg| self.value(arg)).collect::<Flow<_>>()?;
        let (frame, callee) = (self.frame(), &self.frame().body.exprs[callee]);
        if matches!(callee.kind, ExprKind::Function) && !self.program.is_library(frame.item) {
            self.builder.at = callee.at;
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
        args.iter().try_for_each(|ty| Table::default().check_size(ty, at))?;
        let (id, args) = program.instance(id, args, at)?;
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
        let inline = |this: &mut Self, values| this.inline(id, None, args, body, &signature.inputs, Vec::new(), values);
        match self.libdevice_functions(id, &values) {
            Some(functions) => self.libdevice_or(functions, &values.concat(), |this| inline(this, values)),
            None => inline(self, values),
        }
    }

    fn call_closure(&mut self, item: ItemId, index: u32, callee: Place, values: Vec<Leaves>) -> Flow<Leaves> {
        let (body, ty) = (self.program.body(item)?, callee.layout.ty.clone());
        let (closure, args) = (&body.closures[index as usize], Args::from(&ty.args()[2..]));
        let changes_itself = closure.is_move && closure.captures.iter().any(typed::Capture::is_written);
        let callee = if changes_itself { self.in_memory(callee)? } else { callee };
        let mut captures = Vec::new();
        for (position, capture) in closure.captures.iter().enumerate() {
            let captured = self.program.concrete(body.exprs[capture.expr].ty.substitute(&args), self.builder.at)?;
            let (layout, mut place) = (self.layout(&captured)?, callee.field(position));
            if closure.borrows(capture, &layout) {
                place = Place::behind(&self.read(&place)?, layout);
            }
            captures.push((capture.local, capture.fields.clone(), place));
        }
        self.inline(item, Some(index), args, body, ty.args()[0].args(), captures, values)
    }

    #[expect(clippy::too_many_arguments, reason = "the parts of a frame")]
    pub(super) fn inline(
        &mut self,
        item: ItemId,
        closure: Option<u32>,
        args: Args,
        body: Rc<typed::Body>,
        inputs: &[Ty],
        captures: Vec<(LocalId, Rc<[u32]>, Place)>,
        values: Vec<Leaves>,
    ) -> Flow<Leaves> {
        let (params, value) = match closure.map(|index| &body.closures[index as usize]) {
            Some(closure) => (&closure.params, closure.body),
            None => (&body.params, body.value),
        };
        let depth = self.frames.len();
        let result = self.value_block(|this, returns| {
            let (body, (locals, labels, alternatives)) = (body.clone(), Default::default());
            this.frames.push(Frame { item, closure, args, body, locals, captures, labels, alternatives, returns });
            for ((&pat, value), ty) in params.iter().zip(values).zip(inputs) {
                this.bind_value(pat, value, &this.concrete(ty)?)?;
            }
            this.value(value)
        });
        self.frames.truncate(depth);
        result
    }

    pub(super) fn closure(&mut self, id: ExprId, index: u32) -> Flow<Leaves> {
        let (body, mut parts) = (self.body(), Vec::new());
        let closure = &body.closures[index as usize];
        for (position, capture) in closure.captures.iter().enumerate() {
            let place = self.variable(capture.local, &capture.fields)?;
            let value = if closure.borrows(capture, &place.layout) { self.borrow(&place)? } else { self.read(&place)? };
            parts.push((position, value));
        }
        self.assemble(&self.layout_of(id)?, parts)
    }
}
