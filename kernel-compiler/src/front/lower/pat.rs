//! Matching patterns and binding their variables.

use super::{
    Flow, Leaves, Lowerer,
    place::{Place, Storage},
};
use crate::{
    front::{
        error::Refusal,
        library::Lang,
        types::{
            layout::Shape,
            ty::{Head, Prim, Ty},
            typed::*,
        },
    },
    ir::{Binary, Compare, Const, Def, Label, Op, Overflow, Value},
};

impl Lowerer<'_> {
    /// Lowers `let pat = init;`.
    pub(super) fn bind_expr(&mut self, pat: PatId, init: ExprId) -> Flow<()> {
        match self.frame().body.pats[pat].kind {
            PatKind::Bind { local, by_ref: false, inner: None } => self.value(init).and_then(|it| self.bind(local, it)),
            _ => self.place(init).and_then(|place| self.match_pat(pat, &place, None)),
        }
    }

    /// Binds a parameter's pattern to its argument.
    pub(super) fn bind_value(&mut self, pat: PatId, value: Leaves, ty: &Ty) -> Flow<()> {
        match self.frame().body.pats[pat].kind {
            PatKind::Bind { local, by_ref: false, inner: None } => self.bind(local, value),
            _ => self.place_for(value, self.layout(ty)?).and_then(|place| self.match_pat(pat, &place, None)),
        }
    }

    pub(super) fn bind(&mut self, local: LocalId, value: Leaves) -> Flow<()> {
        let body = self.body();
        let ((declared, ty), is_assigned) = (&body.locals[local.0 as usize], self.is_assigned(local));
        let layout = self.layout(&self.concrete(ty)?)?;
        let kernel = &mut self.builder.kernel;
        let base =
            value.first().and_then(|&it| if let Def::Base(memory) = kernel.def(it) { Some(memory) } else { None });
        // `let tile = shared()` names the memory, and so does a variable that takes over a temporary.
        if let Some(name) = base.map(|memory| &mut kernel.memories[memory].name).filter(|name| name.is_empty()) {
            *name = (*declared.name).into();
        }
        let stays_where_it_is = match layout.is_large() {
            true => base.is_some() && !self.frame().locals.contains_key(&local),
            false => !is_assigned && !layout.holds.array && !layout.holds.atomic,
        };
        if stays_where_it_is {
            self.frame_mut().locals.insert(local, Place::of(value, layout));
            return Ok(());
        }
        let place = self.variable_memory(local)?;
        self.write(&place, &value)
    }

    /// Goes on if the place matches, and jumps to `fail` if not. Without a `fail` it is known to match.
    pub(super) fn match_pat(&mut self, pat: PatId, place: &Place, fail: Option<Label>) -> Flow<()> {
        let body = self.body();
        match &body.pats[pat].kind {
            PatKind::Wild => Ok(()),
            PatKind::Bind { local, by_ref, inner } => {
                inner.iter().try_for_each(|&inner| self.match_pat(inner, place, fail))?;
                if let Some((_, slot)) = self.frame().aliases.iter().find(|it| it.0 == *local).cloned() {
                    return self.borrow(place).and_then(|address| self.write(&slot, &address));
                }
                let value = if *by_ref { self.borrow(place)? } else { self.read(place)? };
                self.bind(*local, value)
            }
            PatKind::Deref(inner) => {
                let pointee = self.follow(place, self.layout(&place.layout.ty.args()[0])?)?;
                self.match_pat(*inner, &pointee, fail)
            }
            PatKind::Equals(value) => self.compare_with(BinaryOp::Eq, place, Some(*value), fail),
            PatKind::Range { start, end, is_inclusive } => {
                self.compare_with(BinaryOp::Ge, place, *start, fail)?;
                self.compare_with(if *is_inclusive { BinaryOp::Le } else { BinaryOp::Lt }, place, *end, fail)
            }
            PatKind::Fields { variant, fields } => {
                if fail.is_some()
                    && place.layout.variant_count() > 1
                    && let Some(wanted) = self.tag(&place.layout, *variant)?
                {
                    let tag = self.read(&place.field(0))?[0];
                    self.fail_if(Compare::Ne, tag, wanted, fail)?;
                }
                fields.iter().try_for_each(|&(field, pat)| {
                    self.match_pat(pat, &place.field(place.layout.position(*variant, field)), fail)
                })
            }
            PatKind::Slice { before, middle, after } => self.match_slice(before, *middle, after, place, fail),
            PatKind::Or(cases) => match cases.iter().find(|case| self.frame().alternatives.contains(case)) {
                Some(&chosen) => self.match_pat(chosen, place, fail),
                None => self.first_of(cases, fail, |this, case, next| this.match_pat(case, place, next)),
            },
        }
    }

    /// Tries each case until one does not jump to the label that it is given.
    pub(super) fn first_of(
        &mut self,
        cases: &[PatId],
        fail: Option<Label>,
        try_case: impl Fn(&mut Self, PatId, Option<Label>) -> Flow<()>,
    ) -> Flow<()> {
        let Some((&last, others)) = cases.split_last() else { return Ok(()) };
        self.value_block(|this, matched| {
            for &case in others {
                this.attempt(matched, |this, next| try_case(this, case, Some(next)).map(|()| Vec::new()))?;
            }
            try_case(this, last, fail).map(|()| Vec::new())
        })
        .map(drop)
    }

    fn fail_if(&mut self, op: Compare, a: Value, b: Value, fail: Option<Label>) -> Flow<()> {
        let Some(fail) = fail else { return Ok(()) };
        let failed = self.builder.op(Op::Compare(op, a, b));
        self.jump_if(failed, fail)
    }

    fn compare_with(&mut self, op: BinaryOp, place: &Place, value: Option<ExprId>, fail: Option<Label>) -> Flow<()> {
        let (Some(value), Some(fail)) = (value, fail) else { return Ok(()) };
        let (ty, other) = (&place.layout.ty, self.place(value)?);
        // rustc takes two constants with different bits for cases that exclude each other.
        if op == BinaryOp::Eq && self.holds_negative_zero(&other)? {
            return Err(Refusal::NegativeZeroPattern.at(self.frame().body.exprs[value].at).into());
        }
        let holds = if matches!(ty, Ty::Prim(_)) {
            let (a, b) = (self.read(place)?[0], self.read(&other)?[0]);
            self.scalar_binary(op, a, b)?
        } else {
            // A constant in a pattern has a derived `PartialEq`, which compares as the pattern would.
            let args = vec![self.borrow(place)?, self.borrow(&other)?];
            self.call_lang(Lang::Binary(op), vec![ty.clone(), ty.clone()], args)?[0]
        };
        self.jump_unless(holds, fail)
    }

    /// Tells whether a constant is `-0.0`, or has that in it or behind a reference.
    fn holds_negative_zero(&mut self, constant: &Place) -> Flow<bool> {
        let layout = constant.layout.clone();
        let parts = match (layout.ty.as_ref(), &layout.shape) {
            (Some((_, Ty::Prim(Prim::Str))), _) => Vec::new(),
            (Some((_, pointee)), _) => vec![Place::behind(&self.read(constant)?, self.layout(pointee)?)],
            (_, Shape::Scalar(scalar)) => {
                let is_it = |it: Const| it == Const::f32(-0.0) || it == Const::f64(-0.0);
                let value = scalar.is_float().then(|| self.read(constant)).transpose()?;
                return Ok(value.and_then(|it| self.builder.kernel.as_const(it[0])).is_some_and(is_it));
            }
            (_, Shape::Fields { fields, .. }) => (0..fields.len()).map(|position| constant.field(position)).collect(),
            (_, Shape::Array(element, _) | Shape::Slice(element)) => {
                let len = self.len(constant)?;
                let len = self.builder.kernel.as_const(len).map_or(0, |it| it.bits() as u64);
                let part = |index| constant.part(element.clone(), index * element.size, index * element.leaves);
                (0..len).map(part).collect()
            }
        };
        parts.iter().try_fold(false, |found, part| Ok(found || self.holds_negative_zero(part)?))
    }

    fn match_slice(
        &mut self,
        before: &[PatId],
        middle: Option<PatId>,
        after: &[PatId],
        place: &Place,
        fail: Option<Label>,
    ) -> Flow<()> {
        let (len, fixed) = (self.len(place)?, (before.len() + after.len()) as u64);
        let count = self.u64(fixed);
        self.fail_if(if middle.is_some() { Compare::Lt } else { Compare::Ne }, len, count, fail)?;
        let short_of_len = |this: &mut Self, by: u64| {
            let by = this.u64(by);
            this.builder.op(Op::Binary(Binary::Sub(Overflow::Never), len, by))
        };
        let mut indices: Vec<_> = (0..before.len() as u64).map(|index| self.u64(index)).collect();
        indices.extend((1..=after.len() as u64).rev().map(|by| short_of_len(self, by)));
        for (&pat, index) in before.iter().chain(after).zip(indices) {
            let element = self.element(place, index)?;
            self.match_pat(pat, &element, fail)?;
        }
        let Some(middle) = middle else { return Ok(()) };
        let skipped = before.len() as u64;
        let rest = match &place.layout.shape {
            Shape::Array(element, len) => {
                let ty = Ty::App(Head::Array, [element.ty.clone(), Ty::Const((len - fixed).into())].into());
                place.part(self.layout(&ty)?, skipped * element.size, skipped * element.leaves)
            }
            Shape::Slice(element) => {
                let mut rest = place.part(place.layout.clone(), skipped * element.size, 0);
                if let Storage::Memory(address) = &mut rest.storage {
                    address.len = Some(short_of_len(self, fixed));
                }
                rest
            }
            Shape::Scalar(_) | Shape::Fields { .. } => return Ok(()),
        };
        self.match_pat(middle, &rest, fail)
    }
}
