//! Place expressions: a variable or a temporary, followed by fields, indices and dereferences.
//!
//! Rust evaluates the indices of such an expression first, and reads the pointers along it only when it uses the place.
//! So `rows[{ rows = other; 0 }]` is an element of `other`.

use std::rc::Rc;

use super::{
    Flow, Lowerer,
    place::{Place, Storage},
};
use crate::{
    front::{
        library::Lang,
        types::{
            layout::Layout,
            ty::{Mutability, Ty},
            typed::*,
        },
    },
    ir::Value,
};

/// A place, with the steps that compute it, so that it can be computed again after a later side effect.
struct Path {
    place: Place,
    /// The first pointer on the way that may yet be overwritten, and the steps from it on.
    from_pointer: Option<(Place, Vec<Step>)>,
}

#[derive(Clone)]
enum Step {
    Field(u32),
    Element(Value),
    Deref(Rc<Layout>),
}

impl From<Place> for Path {
    fn from(place: Place) -> Self {
        Self { place, from_pointer: None }
    }
}

impl Path {
    /// Fixes the place for good, unless its last step is built in. In generic code a step is a call of `index` or `deref`,
    /// even for an instance that needs none.
    fn settled_unless(self, is_built_in: bool) -> Self {
        if is_built_in { self } else { self.place.into() }
    }
}

impl Lowerer<'_> {
    pub(super) fn place(&mut self, id: ExprId) -> Flow<Place> {
        self.path(id).map(|path| path.place)
    }

    /// Gives an expression's place for a raw pointer, which may move on from a field to its neighbours.
    pub(super) fn place_in_whole(&mut self, id: ExprId) -> Flow<Place> {
        let body = self.body();
        match body.exprs[id].kind {
            ExprKind::Deref(base, _) if let ExprKind::Borrow(place) = body.exprs[base].kind => {
                self.place_in_whole(place)
            }
            ExprKind::Field(base, field) => Ok(self.place_in_whole(base)?.field(field as usize)),
            _ => match self.place(id)? {
                place @ Place { storage: Storage::Leaves(_), .. } => self.in_memory(place),
                place => Ok(place),
            },
        }
    }

    pub(super) fn variable(&mut self, local: LocalId) -> Flow<Place> {
        match self.frame().locals.get(&local) {
            Some(place) => Ok(place.clone()),
            // It was declared without a value, or a closure names it without using it.
            None => self.variable_memory(local),
        }
    }

    fn path(&mut self, id: ExprId) -> Flow<Path> {
        let body = self.body();
        if let ExprKind::Local(local) = body.exprs[id].kind {
            return self.variable(local).map(Path::from);
        }
        self.at(&body.exprs[id], |this| match &body.exprs[id].kind {
            ExprKind::Field(base, field) => this.path(*base).and_then(|base| this.extend(base, Step::Field(*field))),
            ExprKind::Index(base, index, mutability) => this.index(*base, *index, *mutability, id),
            ExprKind::Deref(base, mutability) => this.deref(*base, *mutability, id),
            ExprKind::Const(item, args, mutability) => this.const_place(*item, args, *mutability, id).map(Path::from),
            ExprKind::ConstBlock(block) => this.const_block(*block).map(Path::from),
            _ => this.value(id).and_then(|value| this.place_for(value, this.layout_of(id)?)).map(Path::from),
        })
    }

    fn extend(&mut self, Path { place, mut from_pointer }: Path, step: Step) -> Flow<Path> {
        if from_pointer.is_none() && matches!((&step, &place.storage), (Step::Deref(_), Storage::Memory(_))) {
            from_pointer = Some((place.clone(), Vec::new()));
        }
        let place = self.take(&place, &step)?;
        if let Some((_, steps)) = &mut from_pointer {
            steps.push(step);
        }
        Ok(Path { place, from_pointer })
    }

    fn take(&mut self, place: &Place, step: &Step) -> Flow<Place> {
        match step {
            Step::Field(field) => Ok(place.field(*field as usize)),
            Step::Element(index) => self.element(place, *index),
            Step::Deref(pointee) => self.follow(place, pointee.clone()),
        }
    }

    fn index(&mut self, base: ExprId, index: ExprId, mutability: Mutability, id: ExprId) -> Flow<Path> {
        let exprs = &self.frame().body.exprs;
        let is_built_in = exprs[base].ty.element().is_some() && exprs[index].ty == Ty::USIZE;
        let (mut base, index_ty) = (self.path(base)?.settled_unless(is_built_in), self.type_of(index)?);
        if base.place.layout.ty.element().is_none() || index_ty != Ty::USIZE {
            let args = vec![self.borrow(&base.place)?, self.value(index)?];
            let lang = if mutability == Mutability::Mutable { Lang::IndexMut } else { Lang::Index };
            let pointer = self.call_lang(lang, vec![base.place.layout.ty.clone(), index_ty], args)?;
            return Ok(Place::behind(&pointer, self.layout_of(id)?).into());
        }
        let writes = self.writes;
        let index = self.scalar(index)?;
        if let Some((pointer, steps)) = base.from_pointer.as_ref().filter(|_| self.writes != writes) {
            base.place = steps.iter().try_fold(pointer.clone(), |place, step| self.take(&place, step))?;
        }
        let len = self.len(&base.place)?;
        self.check_index(index, len)?;
        Ok(self.extend(base, Step::Element(index))?.settled_unless(is_built_in))
    }

    fn deref(&mut self, base: ExprId, mutability: Mutability, id: ExprId) -> Flow<Path> {
        let is_built_in = self.frame().body.exprs[base].ty.pointee().is_some();
        let (base, pointee) = (self.path(base)?, self.layout_of(id)?);
        let ty = base.place.layout.ty.clone();
        if ty.pointee().is_some() {
            return Ok(self.extend(base, Step::Deref(pointee))?.settled_unless(is_built_in));
        }
        let lang = if mutability == Mutability::Mutable { Lang::DerefMut } else { Lang::Deref };
        let receiver = self.borrow(&base.place)?;
        Ok(Place::behind(&self.call_lang(lang, vec![ty], vec![receiver])?, pointee).into())
    }
}
