//! What each closure captures, and how: the Reference's rules, applied once all types are known.
//!
//! Each use of an outer variable in a closure names a place and needs a mode. The closure captures the outermost of
//! those places, each in the strongest mode that a use within it needs.

use std::mem;

use super::Infer;
use crate::{
    front::{
        error::{Refusal, Result},
        library::Lang,
        syntax::ast::Adt,
        types::{
            ty::{Head, Mutability, TraitRef, Ty},
            typed::*,
        },
    },
    source::Loc,
};

impl Infer<'_> {
    /// Fills in each closure's captures and kind, and gives [`Body::not_copy`].
    pub(super) fn infer_captures(&mut self) -> Result<Vec<(Loc, Ty)>> {
        let calls = self.exprs.values().filter_map(|expr| match &expr.kind {
            ExprKind::Call(callee, args) if !matches!(self.exprs[*callee].kind, ExprKind::Function) => {
                Some((*callee, args.clone()))
            }
            _ => None,
        });
        let (indirect, mut reborrowed): (Vec<_>, _) = (calls.collect(), self.reborrowed.clone());
        reborrowed.sort_unstable();
        reborrowed.iter().for_each(|&reference| self.mark_written(reference));

        // A closure comes after those that it contains or can name.
        let (mut not_copy, mut doubts) = (Vec::new(), Vec::new());
        for index in 0..self.closures.len() {
            let Closure { body, at, first_local, .. } = self.closures[index];
            let (reborrowed, doubts) = (&reborrowed[..], &mut doubts);
            let (uses, used_places, order, taken_to_move) = Default::default();
            let mut walker = Walker {
                infer: self,
                reborrowed,
                index,
                first_local,
                at,
                uses,
                used_places,
                order,
                doubts,
                taken_to_move,
            };
            walker.value(body)?;
            not_copy.extend(walker.finish()?.into_iter().map(|ty| (at, ty)));
        }
        for (callee, args) in indirect {
            self.settle_call(callee, &args);
            self.check_closure_kind(callee, &args, false)?;
        }
        Ok(not_copy)
    }
}

/// A place that starts at a variable outside the closure.
#[derive(Clone)]
struct Place {
    /// The variable. With the next two fields, it describes the most precise part that can be captured.
    local: LocalId,
    path: Vec<Projection>,
    ty: Ty,
    depth: Depth,
    /// The path that Rust would capture, which goes on through references.
    full_path: Vec<Projection>,
    /// The type at the end of the full path, while that can grow.
    tip: Option<Ty>,
}

/// Where a place is, relative to the part that is captured for it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Depth {
    Whole,
    /// The place is in an element, or in a variant's field, of the captured part.
    Inside,
    BehindReference,
    BehindRawPointer,
}

impl Place {
    fn new(local: LocalId, path: Vec<Projection>, ty: Ty) -> Self {
        Self { local, full_path: path.clone(), path, tip: Some(ty.clone()), ty, depth: Depth::Whole }
    }

    /// Takes a step of this kind, other than to a field.
    fn at_least(mut self, depth: Depth) -> Self {
        let reference = self.tip.take().filter(|ty| depth == Depth::BehindReference && ty.as_ref().is_some());
        self.tip = reference.as_ref().and_then(Ty::pointee).cloned();
        self.full_path.extend(reference.map(Projection::Deref));
        Self { depth: self.depth.max(depth), ..self }
    }
}

/// Finds the uses of outer variables in one closure. A place of `None` is the closure's own, or a temporary.
struct Walker<'a, 'p> {
    infer: &'a mut Infer<'p>,
    /// The `&mut` references that are reborrowed and not moved, sorted.
    reborrowed: &'a [ExprId],
    /// The closure's number.
    index: usize,
    first_local: LocalId,
    at: Loc,
    uses: Vec<Capture>,
    used_places: Vec<(LocalId, Vec<Projection>)>,
    /// The outer variables, in the order in which rustc meets them.
    order: Vec<LocalId>,
    /// The places that this closure or an earlier one may or may not move, each with the position of that use. It depends
    /// on how much rustc has inferred by then, which nothing can confirm.
    doubts: &'a mut Vec<(Place, Loc)>,
    /// The user's types that count as moved only because we see no `impl Copy`.
    taken_to_move: Vec<Ty>,
}

impl Walker<'_, '_> {
    /// Merges the uses into the closure's captures. Gives the types whose not being `Copy` affects what it does.
    fn finish(mut self) -> Result<Vec<Ty>> {
        if !self.infer.closures[self.index].is_move {
            self.check_doubts()?;
        }
        let closure = &mut self.infer.closures[self.index];
        let needed = match self.uses.iter().map(|it| it.mode).max() {
            None | Some(CaptureMode::Shared) => CallKind::Shared,
            Some(CaptureMode::Unique | CaptureMode::Mutable) => CallKind::Mutable,
            Some(CaptureMode::Value) => CallKind::Once,
        };
        closure.kind.get_or_insert(needed);
        closure.needed_kind = needed;

        // A copy that nothing changes is as good as a reference. But a move may take more along than was moved.
        // And a clone of the closure would call the type's own `clone`.
        let program = self.infer.program;
        let has_clone = |ty: &Ty| matches!(ty.head(), Some(Head::Adt(adt)) if program.has_impl(program.library.lang(Lang::Clone), adt));
        let mut is_observable = self.uses.iter().any(|it| it.is_written) || self.taken_to_move.iter().any(has_clone);
        // A clone of the closure shows this order: variables as they are first used, and the fields of each as declared.
        self.uses
            .sort_by_cached_key(|it| (self.order.iter().position(|local| *local == it.local), field_numbers(&it.path)));
        self.uses.dedup_by(|part, whole| {
            let is_part = part.local == whole.local && part.path.starts_with(&whole.path);
            if is_part {
                is_observable |= part.mode == CaptureMode::Value && part.path != whole.path;
                whole.mode = whole.mode.max(part.mode);
                whole.is_written |= part.is_written;
            }
            is_part
        });
        if closure.is_move {
            self.uses.iter_mut().for_each(|capture| capture.mode = CaptureMode::Value);
            self.used_places = self.uses.iter().map(|it| (it.local, it.path.clone())).collect();
        }
        self.uses.extend(further_references(&self.used_places));
        (closure.captures, closure.used_places) = (self.uses, self.used_places);
        Ok(if is_observable { self.taken_to_move } else { Vec::new() })
    }

    /// Refuses a doubtful move where it would show. If the closure does not move the place, it borrows whatever it
    /// writes there and any larger part that it uses, and so sees what the code outside assigns to them.
    fn check_doubts(&self) -> Result<()> {
        for (place, at) in self.doubts.iter() {
            let shows = |it: &Capture| {
                let is_around = place.path.starts_with(&it.path);
                let is_larger = is_around && (it.path != place.path || place.depth == Depth::Inside);
                let is_pointer = it.ty.pointee().is_some();
                it.is_written && (is_around || it.path.starts_with(&place.path)) || is_larger && !is_pointer
            };
            if self.uses.iter().any(|it| it.local == place.local && shows(it)) {
                return Err(Refusal::UncertainMove.at(*at));
            }
        }
        Ok(())
    }

    /// Notes that it is in doubt whether a use of the place moves it.
    fn doubt(&mut self, place: &Option<Place>, at: Loc) {
        let is_moved_anyway = self.infer.closures[self.index].is_move || self.infer.program.is_library(self.infer.item);
        self.doubts.extend(place.clone().filter(|it| it.depth <= Depth::Inside && !is_moved_anyway).map(|it| (it, at)));
    }

    /// Gives the variable that a place starts at.
    fn root(&self, place: ExprId) -> Option<LocalId> {
        match self.infer.exprs[place].kind {
            ExprKind::Field(base, _) | ExprKind::Index(base, ..) | ExprKind::Deref(base, _) => self.root(base),
            ExprKind::Local(local) => Some(local),
            _ => None,
        }
    }

    /// Notes the variable that a place starts at. rustc meets it before the place's indices.
    fn announce(&mut self, place: ExprId) {
        self.order.extend(self.root(place));
    }

    fn add(&mut self, place: Option<Place>, mode: CaptureMode) {
        self.used_places.extend(place.iter().map(|it| (it.local, it.full_path.clone())));
        self.capture(place, mode);
    }

    /// Captures a place, or the first pointer on the way to it.
    fn capture(&mut self, place: Option<Place>, mode: CaptureMode) {
        let Some(Place { local, path, ty, depth, .. }) = place else { return };
        let mode = match depth {
            Depth::Whole | Depth::Inside => mode,
            Depth::BehindReference => mode.min(CaptureMode::Unique),
            Depth::BehindRawPointer => CaptureMode::Shared,
        };
        self.order.push(local);
        self.uses.push(Capture { local, path, ty, mode, is_written: mode == CaptureMode::Mutable });
    }

    fn borrow(&mut self, expr: ExprId, mutability: Mutability) -> Result<()> {
        self.announce(expr);
        let place = self.place(expr)?;
        self.add(place, mode_of(mutability));
        Ok(())
    }

    /// Copies or moves a value of type `ty` out of the place.
    fn consume(&mut self, place: Option<Place>, ty: &Ty) {
        // The library is not held to `Copy`.
        let may_move = place.as_ref().is_some_and(|it| it.depth <= Depth::Inside)
            && !self.infer.program.is_library(self.infer.item);
        // rustc does not know yet whether a later closure is `Copy`.
        if self.has_later_closure(ty) {
            self.doubt(&place, self.at);
        }
        let is_moved = may_move && !self.is_copy(&self.without_closures(ty));
        self.add(place, if is_moved { CaptureMode::Value } else { CaptureMode::Shared });
    }

    fn has_later_closure(&self, ty: &Ty) -> bool {
        match ty.head() {
            Some(Head::Closure(_, index)) => index as usize >= self.index,
            Some(Head::Ref(_) | Head::Ptr(_)) => false,
            _ => ty.args().iter().any(|arg| self.has_later_closure(arg)),
        }
    }

    /// The type with each of this body's closures as the tuple of its fields, which the solver cannot see yet.
    fn without_closures(&self, ty: &Ty) -> Ty {
        match ty.head() {
            Some(Head::Closure(_, index)) => {
                let captures = &self.infer.closures[index as usize].captures;
                Ty::tuple(captures.iter().map(|capture| self.without_closures(&capture.field_ty())))
            }
            _ => ty.map_args(|arg| self.without_closures(arg)),
        }
    }

    fn is_copy(&mut self, ty: &Ty) -> bool {
        let (program, id) = (self.infer.program, self.infer.program.library.lang(Lang::Copy));
        if self.infer.solver.may_implement(TraitRef { id, args: [ty.clone()].into() }) {
            return true;
        }
        match ty.head() {
            Some(Head::Adt(adt)) if !program.is_library(adt) && !program.has_impl(id, adt) => self.take_to_move(ty),
            Some(Head::Projection(_)) => self.take_to_move(ty),
            Some(Head::Adt(_) | Head::Tuple | Head::Array) => ty.args().iter().for_each(|arg| _ = self.is_copy(arg)),
            _ => {}
        }
        false
    }

    fn take_to_move(&mut self, ty: &Ty) {
        self.taken_to_move.retain(|seen| seen != ty);
        self.taken_to_move.push(ty.clone());
    }

    /// Gives the place of an outer variable. Before edition 2021, a closure captures all of each variable that it names.
    fn variable(&mut self, local: LocalId) -> Option<Place> {
        let (program, item) = (self.infer.program, self.infer.item);
        let place = (local < self.first_local).then(|| Place::new(local, Vec::new(), self.type_of_local(local)));
        let is_whole = program.unit(item).unit.is_before_2021;
        if is_whole { self.look_inside(place) } else { place }
    }

    fn type_of_local(&self, local: LocalId) -> Ty {
        self.infer.solver.table.resolve(&self.infer.locals[local.0 as usize])
    }

    /// The types of the fields of a tuple, a struct, or an enum with one variant.
    fn field_types(&mut self, ty: &Ty) -> Result<Vec<Ty>> {
        let Ty::App(Head::Adt(id), args) = ty else { return Ok(ty.args().to_vec()) };
        let declared = Ty::tuple(self.infer.program.fields(*id, 0, args)?);
        let normal = self.infer.solver.normalize(&declared, self.at)?;
        Ok(self.infer.solver.table.resolve(&normal).args().to_vec())
    }

    fn field(&mut self, mut place: Option<Place>, field: u32) -> Result<Option<Place>> {
        if let Some(place) = &mut place
            && let Some(tip) = place.tip.take()
        {
            let ty = self.field_types(&tip)?.swap_remove(field as usize);
            if place.depth == Depth::Whole {
                place.ty = ty.clone();
                place.path.push(Projection::Field(field));
            }
            place.tip = Some(ty);
            place.full_path.push(Projection::Field(field));
        }
        Ok(place)
    }

    /// Gives the place that an expression names, having walked the expressions that it takes to find that.
    fn place(&mut self, expr: ExprId) -> Result<Option<Place>> {
        let type_of = |this: &Self, expr: ExprId| this.infer.exprs[expr].ty.clone();
        match self.infer.exprs[expr].kind {
            ExprKind::Local(local) => Ok(self.variable(local)),
            ExprKind::Field(base, field) => self.place(base).and_then(|base| self.field(base, field)),
            ExprKind::Index(base, index, mutability) => {
                if type_of(self, base).element().is_none() || type_of(self, index) != Ty::USIZE {
                    return self.borrow(base, mutability).and_then(|()| self.value(index)).map(|()| None);
                }
                let sequence = self.place(base)?;
                self.value(index)?;
                Ok(self.look_inside(sequence))
            }
            ExprKind::Deref(base, mutability) => match type_of(self, base).head() {
                Some(Head::Ref(_)) => Ok(self.place(base)?.map(|it| it.at_least(Depth::BehindReference))),
                Some(Head::Ptr(_)) => Ok(self.place(base)?.map(|it| it.at_least(Depth::BehindRawPointer))),
                _ => self.borrow(base, mutability).map(|()| None),
            },
            _ => self.operands(expr).map(|()| None),
        }
    }

    /// Reads a sequence's length or an enum's variant. The parts of those are never captured on their own.
    fn look_inside(&mut self, place: Option<Place>) -> Option<Place> {
        self.add(place.clone(), CaptureMode::Shared);
        place.map(|it| it.at_least(Depth::Inside))
    }

    fn value(&mut self, expr: ExprId) -> Result<()> {
        let place = self.operand(expr)?;
        let Expr { ref ty, at, .. } = self.infer.exprs[expr];
        // A `&mut` is reborrowed only if the type that it is coerced to is known by then.
        if ty.head() == Some(Head::Ref(Mutability::Mutable)) {
            self.doubt(&place, at);
        }
        Ok(())
    }

    /// Copies, moves or reborrows a value, and gives the place that it came from.
    fn operand(&mut self, expr: ExprId) -> Result<Option<Place>> {
        self.announce(expr);
        let place = self.place(expr)?;
        if self.reborrowed.binary_search(&expr).is_ok() {
            self.add(place.clone().map(|it| it.at_least(Depth::BehindReference)), CaptureMode::Mutable);
        } else {
            self.consume(place.clone(), &self.infer.exprs[expr].ty.clone());
        }
        Ok(place)
    }

    /// Walks a call's arguments. A `&mut` is sure to be reborrowed for a method's receiver, and for an input that the
    /// function declares as a reference.
    fn arguments(&mut self, callee: ExprId, args: &[ExprId]) -> Result<()> {
        let (program, mut is_reference) = (self.infer.program, vec![false; args.len()]);
        if let Some(Head::Fn(id)) = self.infer.exprs[callee].ty.head() {
            is_reference = program.signature(id)?.inputs.iter().map(|ty| ty.as_ref().is_some()).collect();
            if program.function(id).is_some_and(|it| it.has_self) {
                is_reference[0] |= self.reborrowed.binary_search(&args[0]).is_ok();
            }
        }
        (args.iter().zip(is_reference)).try_for_each(|(&arg, is_reference)| {
            if is_reference { self.operand(arg).map(drop) } else { self.value(arg) }
        })
    }

    fn values(&mut self, exprs: impl IntoIterator<Item = ExprId>) -> Result<()> {
        exprs.into_iter().try_for_each(|expr| self.value(expr))
    }

    fn reborrow(&mut self, reference: ExprId, mutability: Mutability) -> Result<()> {
        self.announce(reference);
        let pointee = self.place(reference)?.map(|it| it.at_least(Depth::BehindReference));
        self.add(pointee, mode_of(mutability));
        Ok(())
    }

    /// Walks what an expression that is not a place contains.
    fn operands(&mut self, expr: ExprId) -> Result<()> {
        let Expr { kind, ty, .. } = &self.infer.exprs[expr];
        let (kind, ty) = (kind.clone(), ty.clone());
        let is_mutable = matches!(ty.head(), Some(Head::Ref(Mutability::Mutable) | Head::Ptr(Mutability::Mutable)));
        let mutability = if is_mutable { Mutability::Mutable } else { Mutability::Shared };
        match kind {
            ExprKind::Local(_) | ExprKind::Field(..) | ExprKind::Index(..) | ExprKind::Deref(..) => self.value(expr),
            ExprKind::Literal(_) | ExprKind::Function | ExprKind::Continue(_) => Ok(()),
            ExprKind::Const(..) | ExprKind::ConstParam(_) | ExprKind::ConstBlock(_) => Ok(()),
            ExprKind::Aggregate { fields, rest, .. } => self.aggregate(&ty, &fields, rest),
            ExprKind::Borrow(place) => self.borrow(place, mutability),
            ExprKind::Unsize(inner) | ExprKind::Cast(inner) if self.infer.exprs[inner].ty.as_ref().is_some() => {
                self.reborrow(inner, mutability)
            }
            ExprKind::Unsize(inner) | ExprKind::Cast(inner) | ExprKind::Never(inner) | ExprKind::Copy(inner) => {
                self.value(inner)
            }
            ExprKind::Repeat(inner) | ExprKind::Unary(_, inner) | ExprKind::Loop { body: inner, .. } => {
                self.value(inner)
            }
            ExprKind::Binary(op, left, right) if op.is_comparison() => {
                self.borrow(left, Mutability::Shared)?;
                match self.reborrowed.binary_search(&right) {
                    Ok(_) => self.reborrow(right, Mutability::Mutable),
                    Err(_) => self.borrow(right, Mutability::Shared),
                }
            }
            ExprKind::Binary(_, left, right) | ExprKind::Logical(_, left, right) => self.values([left, right]),
            ExprKind::Assign(place, value) | ExprKind::AssignOp(_, place, value) => {
                self.borrow(place, Mutability::Mutable).and_then(|()| self.value(value))
            }
            ExprKind::Call(callee, args) => {
                if self.root(callee).is_some_and(|local| local < self.first_local) {
                    self.infer.check_closure_kind(callee, &args, true)?;
                }
                match self.infer.settle_call(callee, &args) {
                    CallKind::Shared => self.borrow(callee, Mutability::Shared)?,
                    CallKind::Mutable => self.borrow(callee, Mutability::Mutable)?,
                    CallKind::Once => self.value(callee)?,
                }
                self.arguments(callee, &args)
            }
            ExprKind::Closure(index) => {
                self.inner_closure(index);
                Ok(())
            }
            ExprKind::Block { stmts, tail, .. } => {
                stmts.iter().try_for_each(|stmt| self.stmt(stmt)).and_then(|()| self.values(tail))
            }
            // Unlike a `match`, it borrows the whole place.
            ExprKind::Let(pat, value) => {
                let place = self.place(value)?;
                self.add(place.clone(), CaptureMode::Shared);
                self.pat(pat, place)
            }
            ExprKind::If(cond, then, otherwise) => self.values([cond, then].into_iter().chain(otherwise)),
            ExprKind::Match(value, arms) => {
                let place = self.place(value)?;
                arms.iter().try_for_each(|arm| {
                    self.pat(arm.pat, place.clone())?;
                    self.values(arm.guard.into_iter().chain([arm.body]))
                })
            }
            ExprKind::Break(_, value) | ExprKind::Return(value) => self.values(value),
            ExprKind::Panic(_, _, shown) | ExprKind::Print(_, _, shown) => {
                shown.into_iter().try_for_each(|value| self.borrow(value, Mutability::Shared))
            }
            ExprKind::Ptx(_, inputs) => self.values(inputs),
        }
    }

    fn stmt(&mut self, stmt: &Stmt) -> Result<()> {
        match *stmt {
            Stmt::Expr(expr) => self.value(expr),
            Stmt::Let { init: None, .. } => Ok(()),
            Stmt::Let { pat, init: Some(init), otherwise } => {
                match self.reborrowed.binary_search(&init) {
                    Ok(_) => _ = self.operand(init)?,
                    Err(_) => self.place(init).and_then(|place| self.pat(pat, place))?,
                }
                self.values(otherwise)
            }
        }
    }

    /// Walks a struct literal. Its `..rest` uses only the fields that are not written.
    fn aggregate(&mut self, ty: &Ty, fields: &[(u32, ExprId)], rest: Option<ExprId>) -> Result<()> {
        self.values(fields.iter().map(|field| field.1))?;
        let Some(rest) = rest else { return Ok(()) };
        let rest = self.place(rest)?;
        for (field_ty, field) in self.field_types(ty)?.into_iter().zip(0..) {
            if fields.iter().all(|written| written.0 != field) {
                let place = self.field(rest.clone(), field)?;
                self.consume(place, &field_ty);
            }
        }
        Ok(())
    }

    /// Walks a nested closure, whose creation uses each place that it captures.
    fn inner_closure(&mut self, index: u32) {
        let captures = mem::take(&mut self.infer.closures[index as usize].captures);
        let own = captures.iter().filter(|it| it.path.iter().all(|step| matches!(step, Projection::Field(_))));
        for Capture { local, path, ty, mode, .. } in own.cloned() {
            let place = (local < self.first_local).then(|| Place::new(local, path, ty.clone()));
            match mode {
                CaptureMode::Value => self.consume(place, &ty),
                mode => self.capture(place, mode),
            }
        }
        let used_places = self.infer.closures[index as usize].used_places.iter();
        self.used_places.extend(used_places.filter(|it| it.0 < self.first_local).cloned());
        self.infer.closures[index as usize].captures = captures;
    }

    fn pat(&mut self, pat: PatId, place: Option<Place>) -> Result<()> {
        let Some(Place { ty, depth, tip, .. }) = &place else { return Ok(()) };
        let kind = self.infer.pats[pat].kind.clone();
        let has_variants =
            |ty: &Ty| matches!(ty.head(), Some(Head::Adt(id)) if reads_variant(self.infer.program.adt(id)));
        let is_record = tip.as_ref().is_some_and(|tip| !has_variants(tip));
        let inner = match kind {
            PatKind::Wild | PatKind::Or(_) => place,
            PatKind::Bind { local, by_ref, .. } => {
                let bound = self.type_of_local(local);
                match bound.as_ref().filter(|_| by_ref) {
                    Some((mutability, _)) => self.add(place.clone(), mode_of(mutability)),
                    None => self.consume(place.clone(), &bound),
                }
                place
            }
            PatKind::Deref(_) => place.map(|it| it.at_least(Depth::BehindReference)),
            PatKind::Fields { ref fields, .. } if is_record => {
                // The pattern follows the pointer, even if it binds nothing.
                self.capture(place.clone().filter(|it| it.depth != Depth::Whole), CaptureMode::Shared);
                return fields.iter().try_for_each(|&(field, pat)| {
                    self.field(place.clone(), field).and_then(|place| self.pat(pat, place))
                });
            }
            // An array's length is in its type.
            PatKind::Slice { .. } if *depth == Depth::Whole && ty.head() == Some(Head::Array) => {
                place.map(|it| it.at_least(Depth::Inside))
            }
            PatKind::Fields { .. } | PatKind::Slice { .. } | PatKind::Equals(_) | PatKind::Range { .. } => {
                self.look_inside(place)
            }
        };
        kind.parts().into_iter().try_for_each(|part| self.pat(part, inner.clone()))
    }
}

/// Captures each reference past the first that a use follows, unless another use holds that reference in place.
fn further_references(used_places: &[(LocalId, Vec<Projection>)]) -> Vec<Capture> {
    let mut captures = Vec::<Capture>::new();
    for &(local, ref path) in used_places {
        let references = path.iter().enumerate().filter_map(|(position, step)| match step {
            Projection::Deref(ty) => Some((&path[..position], ty)),
            Projection::Field(_) => None,
        });
        for (path, ty) in references.skip(1) {
            let is_held = used_places.iter().any(|other| other.0 == local && path.starts_with(&other.1));
            if !is_held && !captures.iter().any(|it| it.local == local && it.path == path) {
                let (path, ty) = (path.to_vec(), ty.clone());
                captures.push(Capture { local, path, ty, mode: CaptureMode::Shared, is_written: false });
            }
        }
    }
    captures
}

fn field_numbers(path: &[Projection]) -> Vec<u32> {
    path.iter().filter_map(|step| if let Projection::Field(field) = *step { Some(field) } else { None }).collect()
}

/// Tells whether a pattern for this type reads which variant a value is.
fn reads_variant(adt: &Adt) -> bool {
    adt.variants.len() > 1 || adt.is_enum && adt.is_non_exhaustive
}

fn mode_of(mutability: Mutability) -> CaptureMode {
    match mutability {
        Mutability::Shared => CaptureMode::Shared,
        Mutability::Mutable => CaptureMode::Mutable,
    }
}
