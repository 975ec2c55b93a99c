//! Enums' tags and discriminants. A tag is the variant's number, unless a `repr` makes it the discriminant.

use super::{Flow, Lowerer, place::Place};
use crate::{
    front::{
        error::Result,
        resolve::program::ItemId,
        types::{
            layout::{Layout, Shape},
            ty::Head,
        },
    },
    ir::{Const, Op, Scalar, Value},
};

/// The enum that has this layout, and the type of its tag.
fn enum_of(layout: &Layout) -> Option<(ItemId, Scalar)> {
    match (layout.ty.head(), &layout.fields().first()?.layout.shape) {
        (Some(Head::Adt(id)), Shape::Scalar(tag)) if layout.is_enum() => Some((id, *tag)),
        _ => None,
    }
}

impl Lowerer<'_> {
    /// The tag of one variant, or `None` for a type that is not an enum.
    pub(super) fn tag(&mut self, layout: &Layout, variant: u32) -> Result<Option<Value>> {
        let Some((id, ty)) = enum_of(layout) else { return Ok(None) };
        let tag = if layout.is_discriminant() { self.program.discriminant(id, variant)? } else { variant.into() };
        Ok(Some(self.builder.constant(Const::new(ty, tag as u128))))
    }

    /// Rust's number for the variant that the place holds. A struct's is 0.
    pub(super) fn discriminant(&mut self, place: &Place, to: Scalar) -> Flow<Value> {
        let Some((id, _)) = enum_of(&place.layout) else { return Ok(self.builder.constant(Const::zero(to))) };
        let tag = self.read(&place.field(0))?[0];
        if place.layout.is_discriminant() { Ok(self.convert(tag, to)) } else { self.discriminant_of(id, tag, to) }
    }

    /// The tag for a variant's number, in an enum whose tag is its discriminant.
    pub(super) fn tag_for_number(&mut self, layout: &Layout, number: Value) -> Flow<Value> {
        enum_of(layout).map_or(Ok(number), |(id, ty)| self.discriminant_of(id, number, ty))
    }

    fn discriminant_of(&mut self, id: ItemId, number: Value, to: Scalar) -> Flow<Value> {
        // One discriminant may be written in terms of another, so a known variant must not ask for them all.
        if let Some(variant) = self.builder.kernel.as_const(number) {
            let discriminant = self.program.discriminant(id, variant.bits() as u32)?;
            return Ok(self.builder.constant(Const::new(to, discriminant as u128)));
        }
        let mut result = self.convert(number, to);
        for variant in 0..self.program.adt(id).variants.len() as u32 {
            let discriminant = self.program.discriminant(id, variant)?;
            if discriminant != i128::from(variant) {
                let cond = self.equals(number, Const::u32(variant));
                let then = self.builder.constant(Const::new(to, discriminant as u128));
                result = self.builder.op(Op::Select { cond, then, otherwise: result });
            }
        }
        Ok(result)
    }
}
