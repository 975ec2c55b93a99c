//! Lowers the intrinsics through which threads communicate: atomics, shuffles and shared memory.

use super::{Flow, Leaves, Lowerer, place::Place};
use crate::{
    front::{
        error::Refusal,
        library::Lang,
        resolve::program::ItemId,
        types::{
            layout::{Layout, Shape},
            ty::{Head, Ty},
        },
    },
    ir::{Atomic, Compare, Effect, MemoryOrder, Op, Shuffle, Space, Value},
};

/// The memory orders, in the order of the variants of the library's `atomic::Ordering`.
const ORDERS: [MemoryOrder; 5] =
    [MemoryOrder::Relaxed, MemoryOrder::Release, MemoryOrder::Acquire, MemoryOrder::AcqRel, MemoryOrder::SeqCst];

impl Lowerer<'_> {
    /// Reads an `Ordering` argument. The strongest order serves for one that is chosen at run time.
    pub(super) fn order(&self, order: Value) -> MemoryOrder {
        self.builder.kernel.as_const(order).map_or(MemoryOrder::SeqCst, |it| ORDERS[it.bits() as usize])
    }

    pub(super) fn atomic(&mut self, access: Atomic, ty: &Ty, address: Value, order: Value) -> Flow<Leaves> {
        let effect = Effect::Atomic { access, address, order: self.order(order) };
        if let Atomic::Store(_) = access {
            self.builder.effect(effect);
            return Ok(Vec::new());
        }
        let (_, ty) = self.layout(ty)?.scalars()[0];
        Ok(vec![self.builder.effect_with_result(effect, ty)])
    }

    /// Emits a compare-and-swap. Gives the old value, and whether it had the expected bits.
    pub(super) fn compare_exchange(&mut self, address: Value, expected: Value, new: Value, order: Value) -> Leaves {
        let ty = self.builder.kernel.ty(new);
        let [expected, new] = [expected, new].map(|value| self.retyped(value, ty.to_unsigned()));
        let access = Atomic::CompareExchange { expected, new };
        let effect = Effect::Atomic { access, address, order: self.order(order) };
        let old = self.builder.effect_with_result(effect, ty.to_unsigned());
        vec![self.retyped(old, ty), self.builder.op(Op::Compare(Compare::Eq, old, expected))]
    }

    pub(super) fn shuffle(&mut self, mode: Shuffle, ty: &Ty, value: &[Value], lane: Value) -> Flow<Leaves> {
        let place = Place::of(value.to_vec(), self.layout(ty)?);
        if place.layout.holds.pointer {
            return Err(Refusal::SentType(self.program.show(ty, None)).at(self.builder.at).into());
        }
        let copy = self.temporary(&place.layout);
        self.shuffle_into(&copy, &place, mode, lane)?;
        self.read(&copy)
    }

    fn shuffle_into(&mut self, to: &Place, from: &Place, mode: Shuffle, lane: Value) -> Flow<()> {
        match &from.layout.shape {
            Shape::Array(_, len) if from.layout.is_large() => self.repeat(*len, |this, index| {
                let (to, from) = (this.element(to, index)?, this.element(from, index)?);
                this.shuffle_into(&to, &from, mode, lane)
            }),
            Shape::Fields { fields, .. } if from.layout.is_large() => (0..fields.len())
                .try_for_each(|position| self.shuffle_into(&to.field(position), &from.field(position), mode, lane)),
            _ => {
                let mut leaves = self.read(from)?;
                for leaf in &mut leaves {
                    let ty = self.builder.kernel.ty(*leaf);
                    *leaf = self.builder.effect_with_result(Effect::Shuffle { mode, value: *leaf, lane }, ty);
                }
                self.write(to, &leaves)
            }
        }
    }

    pub(super) fn shared(&mut self, ty: &Ty) -> Flow<Leaves> {
        let (layout, at) = (self.layout(ty)?, self.builder.at);
        if self.loop_depth > 0 {
            return Err(Refusal::SharedInLoop.at(at).into());
        }
        let mut users = self.frames.iter().map(|frame| frame.item).filter(|&item| !self.program.is_library(item));
        self.check_shared(&layout, &Vec::from_iter(users.next().into_iter().chain(users.next_back())))?;
        self.block_scratch(ty)
    }

    /// Checks a function that is called as a value. If it is `shared`, the code that named it is unknown.
    pub(super) fn check_passed_function(&mut self, ty: &Ty) -> Flow<()> {
        match ty {
            Ty::App(Head::Ref(_), args) => self.check_passed_function(&args[0]),
            &Ty::App(Head::Fn(id), ref args)
                if self.program.is_library(id) && &*self.program.item(id).name == "shared" =>
            {
                let layout = self.layout(&args[0])?;
                self.check_shared(&layout, &[])
            }
            _ => Ok(()),
        }
    }

    /// Refuses a type in shared memory unless any bits are a value of it that one of `users` could have made.
    pub(super) fn check_shared(&self, layout: &Layout, users: &[ItemId]) -> Flow<()> {
        let refusal = match self.private_part(layout, users) {
            _ if !layout.holds.takes_any_bits() => Refusal::SharedType(self.program.show(&layout.ty, None)),
            Some(part) => Refusal::SharedPrivateType(self.program.show(part, None)),
            None => return Ok(()),
        };
        Err(refusal.at(self.builder.at).into())
    }

    /// Finds a struct that may have invariants: it is no `Element`, and has fields that none of `users` can see.
    fn private_part<'l>(&self, layout: &'l Layout, users: &[ItemId]) -> Option<&'l Ty> {
        let program = self.program;
        match (layout.ty.head(), &layout.shape) {
            (Some(Head::Adt(id)), _)
                if !program.is_library(id)
                    && !program.has_impl(program.library.lang(Lang::Element), id)
                    && !users.iter().any(|&user| program.can_construct(id, user)) =>
            {
                Some(&layout.ty)
            }
            (_, Shape::Array(element, _)) => self.private_part(element, users),
            _ => layout.fields().iter().find_map(|field| self.private_part(&field.layout, users)),
        }
    }

    pub(super) fn block_scratch(&mut self, ty: &Ty) -> Flow<Leaves> {
        let place = self.allocate("", Space::Shared, &self.layout(ty)?);
        let start = self.borrow(&place)?;
        self.describe(start[0], &place.layout, Vec::new(), Vec::new());
        Ok(start)
    }
}
