//! Making, cloning and calling closures. A closure is a record with a field for each capture.

use super::{
    Flow, Leaves, Lowerer,
    call::{Callee, Part},
    place::{Place, Storage},
};
use crate::front::{
    library::Lang,
    resolve::program::ItemId,
    types::{
        ty::{Head, Ty},
        typed::{CallKind, CaptureMode, ExprId, Projection},
    },
};

impl Lowerer<'_> {
    pub(super) fn closure(&mut self, id: ExprId, index: u32) -> Flow<Leaves> {
        let (body, mut parts) = (self.body(), Vec::new());
        for (position, capture) in body.closures[index as usize].captures.iter().enumerate() {
            let variable = self.variable(capture.local)?;
            let place = capture.path.iter().try_fold(variable, |it, step| self.project(&it, step))?;
            let value = if capture.is_address(&place.layout) { self.borrow(&place)? } else { self.read(&place)? };
            parts.push((position, value));
        }
        self.assemble(&self.layout_of(id)?, parts)
    }

    /// Clones what a closure holds by value. A function holds nothing.
    pub(super) fn clone_callable(&mut self, callable: &Place) -> Flow<Leaves> {
        let Some(Head::Closure(item, index)) = callable.layout.ty.head() else { return Ok(Vec::new()) };
        let (body, mut parts) = (self.program.body(item)?, Vec::new());
        for (position, capture) in body.closures[index as usize].captures.iter().enumerate() {
            let field = callable.field(position);
            let value = if capture.mode == CaptureMode::Value {
                let original = self.borrow(&field)?;
                self.call_lang(Lang::Clone, vec![field.layout.ty.clone()], vec![original])?
            } else {
                self.read(&field)?
            };
            parts.push((position, value));
        }
        self.assemble(&callable.layout, parts)
    }

    /// Gives the place that a call works on. A closure that is only `FnOnce` is first moved or copied out of its own
    /// place.
    pub(super) fn take_callee(&mut self, callee: Place) -> Flow<Place> {
        match callee.layout.ty.head() {
            Some(Head::Closure(item, index))
                if self.program.body(item)?.closures[index as usize].kind == Some(CallKind::Once) =>
            {
                self.read(&callee).and_then(|value| self.place_for(value, callee.layout))
            }
            _ => Ok(callee),
        }
    }

    pub(super) fn call_closure(&mut self, item: ItemId, index: u32, place: Place, values: Vec<Leaves>) -> Flow<Leaves> {
        let (body, ty) = (self.program.body(item)?, place.layout.ty.clone());
        let captures = &body.closures[index as usize].captures;
        let changes_itself = captures.iter().any(|it| it.mode == CaptureMode::Value && it.is_written);
        let place = if changes_itself { self.in_memory(place)? } else { place };
        let mut callee = Callee::new(item, ty.args()[2..].into(), body.clone(), Part::Closure(index));
        let (program, args, at) = (self.program, callee.args.clone(), self.builder.at);
        let layout_of = |ty: &Ty| program.layout(&program.concrete(ty.substitute(&args), at)?, at);
        for (position, capture) in captures.iter().enumerate() {
            let (layout, mut part) = (layout_of(&capture.ty)?, place.field(position));
            if capture.is_address(&layout) {
                part = Place::behind(&self.read(&part)?, layout);
            } else if capture.mode != CaptureMode::Value {
                // It stands for the variable, so a reference to it may outlive the closure.
                part = Place::of(self.read(&part)?, layout);
            }
            let whole = match callee.captured.remove(&capture.local) {
                _ if capture.path.is_empty() => part.clone(),
                Some(whole) => whole,
                // Nothing is read from the fields that are not captured.
                None => self.temporary(&layout_of(&body.locals[capture.local.0 as usize].1)?),
            };
            callee.captured.insert(capture.local, self.with_part(&whole, &capture.path, part)?);
        }
        self.inline(callee, ty.args()[0].args(), values)
    }

    fn project(&mut self, place: &Place, step: &Projection) -> Flow<Place> {
        match *step {
            Projection::Field(field) => Ok(place.field(place.layout.position(0, field))),
            Projection::Deref(_) => self.follow(place, self.layout(&place.layout.ty.args()[0])?),
        }
    }

    /// Gives the place `whole`, with what `path` leads to replaced by `part`.
    fn with_part(&mut self, whole: &Place, path: &[Projection], part: Place) -> Flow<Place> {
        let Some((step, deeper)) = path.split_first() else { return Ok(part) };
        let next = self.project(whole, step)?;
        let next = self.with_part(&next, deeper, part)?;
        let storage = match *step {
            Projection::Field(field) => {
                let mut places: Vec<_> =
                    (0..whole.layout.fields().len()).map(|position| whole.field(position)).collect();
                places[whole.layout.position(0, field)] = next;
                Storage::Fields(places.into())
            }
            Projection::Deref(_) => Storage::Reference { value: self.read(whole)?, pointee: next.into() },
        };
        Ok(Place { layout: whole.layout.clone(), storage })
    }
}
