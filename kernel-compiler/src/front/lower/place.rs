//! Places: where values are, and how they are read, written and borrowed.

use std::rc::Rc;

use super::{Flow, Leaves, Lowerer};
use crate::{
    front::{
        error::{Expected, Result},
        types::layout::{Layout, Shape},
    },
    ir::{Binary, Compare, Const, Def, Effect, Exit, Loop, Memory, Op, Overflow, Scalar, Space, Unroll, Value},
};

#[derive(Clone)]
pub(super) struct Place {
    pub(super) layout: Rc<Layout>,
    pub(super) storage: Storage,
}

#[derive(Clone)]
pub(super) enum Storage {
    /// The value is held in SSA values. It never changes, so a borrow may make a copy in memory.
    Leaves(Leaves),
    Memory(Address),
    /// Each field has a place of its own, as in a variable of which a closure has captured parts.
    Fields(Rc<[Place]>),
    /// The place holds a reference, and a closure has captured parts of what that leads to.
    Reference {
        value: Leaves,
        pointee: Rc<Place>,
    },
}

#[derive(Clone, Copy)]
pub(super) struct Address {
    pub(super) base: Value,
    /// The alignment of `base`.
    pub(super) align: u32,
    pub(super) offset: u64,
    /// The length, if the place is a slice.
    pub(super) len: Option<Value>,
}

impl Address {
    pub(super) fn new(base: Value, align: u32) -> Self {
        Self { base, align, offset: 0, len: None }
    }

    fn plus(self, bytes: u64) -> Self {
        Self { offset: self.offset + bytes, len: None, ..self }
    }

    /// The alignment that is left at any multiple of `stride` further on.
    fn align_at_stride(self, stride: u64) -> u32 {
        1 << (u64::from(self.align) | self.offset | stride).trailing_zeros()
    }
}

impl Place {
    /// The place that holds a value.
    pub(super) fn of(value: Leaves, layout: Rc<Layout>) -> Self {
        let storage = if layout.is_large() {
            Storage::Memory(Address::new(value[0], layout.align))
        } else {
            Storage::Leaves(value)
        };
        Self { layout, storage }
    }

    /// Gives the place that a reference or a pointer points to.
    pub(super) fn behind(pointer: &[Value], layout: Rc<Layout>) -> Self {
        Self {
            storage: Storage::Memory(Address {
                len: pointer.get(1).copied(),
                ..Address::new(pointer[0], layout.align)
            }),
            layout,
        }
    }

    /// Gives a field's place. `position` is an index into all of [`Layout::fields`].
    pub(super) fn field(&self, position: usize) -> Self {
        if let Storage::Fields(fields) = &self.storage {
            return fields[position].clone();
        }
        let field = &self.layout.fields()[position];
        self.part(field.layout.clone(), field.offset, field.first_leaf)
    }

    pub(super) fn part(&self, layout: Rc<Layout>, offset: u64, first_leaf: u64) -> Self {
        let storage = match &self.storage {
            Storage::Leaves(leaves) => {
                Storage::Leaves(leaves[first_leaf as usize..][..layout.leaves as usize].to_vec())
            }
            Storage::Memory(address) => Storage::Memory(address.plus(offset)),
            Storage::Fields(_) => unreachable!("a sequence is captured whole"),
            Storage::Reference { .. } => unreachable!("a reference has no parts"),
        };
        Self { layout, storage }
    }
}

impl Lowerer<'_> {
    pub(super) fn allocate(&mut self, name: &str, space: Space, layout: &Rc<Layout>) -> Place {
        let (kernel, at) = (&mut self.builder.kernel, self.builder.at);
        let memory =
            kernel.memories.alloc(Memory { name: name.into(), at, space, size: layout.size, align: layout.align });
        Place::behind(&[kernel.base(memory)], layout.clone())
    }

    pub(super) fn temporary(&mut self, layout: &Rc<Layout>) -> Place {
        self.allocate("", Space::Local, layout)
    }

    /// The place for a value that has no variable. An atomic needs an address, so that all its borrows share it.
    pub(super) fn place_for(&mut self, value: Leaves, layout: Rc<Layout>) -> Flow<Place> {
        let place = Place::of(value, layout);
        if place.layout.holds.atomic { self.in_memory(place) } else { Ok(place) }
    }

    /// Gives the place itself if it is in memory, and otherwise a writable copy.
    pub(super) fn in_memory(&mut self, place: Place) -> Flow<Place> {
        Ok(Place { storage: Storage::Memory(self.address(&place)?), layout: place.layout })
    }

    fn address(&mut self, place: &Place) -> Flow<Address> {
        match &place.storage {
            Storage::Memory(address) => Ok(*address),
            Storage::Leaves(_) | Storage::Fields(_) | Storage::Reference { .. } => {
                let copy = self.temporary(&place.layout);
                self.copy(&copy, place)?;
                self.address(&copy)
            }
        }
    }

    fn pointer(&mut self, address: Address) -> Value {
        if address.offset == 0 {
            return address.base;
        }
        let index = self.u64(address.offset);
        self.builder.op(Op::Offset { base: address.base, index, stride: 1 })
    }

    /// Gives the place that the pointer in a place leads to, which has this layout.
    pub(super) fn follow(&mut self, pointer: &Place, layout: Rc<Layout>) -> Flow<Place> {
        match &pointer.storage {
            Storage::Reference { pointee, .. } => Ok(Place::clone(pointee)),
            _ => Ok(Place::behind(&self.read(pointer)?, layout)),
        }
    }

    /// Gives a reference to the place.
    pub(super) fn borrow(&mut self, place: &Place) -> Flow<Leaves> {
        let address = self.address(place)?;
        Ok([self.pointer(address)].into_iter().chain(address.len).collect())
    }

    pub(super) fn read(&mut self, place: &Place) -> Flow<Leaves> {
        match &place.storage {
            Storage::Leaves(leaves) | Storage::Reference { value: leaves, .. } => Ok(leaves.clone()),
            Storage::Fields(fields) => {
                let fields = fields.iter().enumerate().map(|(position, field)| Ok((position, self.read(field)?)));
                fields.collect::<Flow<_>>().and_then(|fields| self.assemble(&place.layout, fields))
            }
            Storage::Memory(_) if place.layout.is_large() => {
                let copy = self.temporary(&place.layout);
                self.copy(&copy, place)?;
                self.borrow(&copy)
            }
            Storage::Memory(address) => {
                Ok(place.layout.scalars().into_iter().map(|(offset, ty)| self.load(address.plus(offset), ty)).collect())
            }
        }
    }

    fn load(&mut self, address: Address, ty: Scalar) -> Value {
        let kernel = &self.builder.kernel;
        if let Def::Base(memory) = kernel.def(address.base)
            && let Space::Constant(bytes) = &kernel.memories[memory].space
        {
            let constant = decode(&bytes[address.offset as usize..], ty);
            return self.builder.constant(constant);
        }
        let effect = Effect::Load { address: self.pointer(address), align: address.align_at_stride(0) };
        self.builder.effect_with_result(effect, ty)
    }

    pub(super) fn write(&mut self, place: &Place, value: &[Value]) -> Flow<()> {
        if place.layout.is_large() {
            return self.copy(place, &Place::of(value.to_vec(), place.layout.clone()));
        }
        // Writing to a temporary that has no address changes nothing that anyone could read.
        let Storage::Memory(address) = place.storage else { return Ok(()) };
        self.writes += 1;
        for ((offset, _), &value) in place.layout.scalars().into_iter().zip(value) {
            let address = address.plus(offset);
            let effect = Effect::Store { address: self.pointer(address), value, align: address.align_at_stride(0) };
            self.builder.effect(effect);
        }
        Ok(())
    }

    pub(super) fn copy(&mut self, to: &Place, from: &Place) -> Flow<()> {
        match &to.layout.shape {
            Shape::Array(_, len) if to.layout.is_large() => self.repeat(*len, |this, index| {
                let (to, from) = (this.element(to, index)?, this.element(from, index)?);
                this.copy(&to, &from)
            }),
            Shape::Fields { fields, .. } if to.layout.is_large() => {
                (0..fields.len()).try_for_each(|position| self.copy(&to.field(position), &from.field(position)))
            }
            _ => self.read(from).and_then(|value| self.write(to, &value)),
        }
    }

    /// Emits a loop from 0 up to `count`.
    pub(super) fn repeat(&mut self, count: u64, step: impl FnOnce(&mut Self, Value) -> Flow<()>) -> Flow<()> {
        let (zero, one, count, at) = (self.u64(0), self.u64(1), self.u64(count), self.builder.at);
        let label = self.builder.kernel.new_label();
        let index = self.builder.kernel.add_label_param(label, Scalar::U64);
        self.block(|this, end| {
            let body = this.nested_body(|this| {
                let is_done = this.builder.op(Op::Compare(Compare::Ge, index, count));
                this.jump_if(is_done, end)?;
                step(this, index)?;
                let next = this.builder.op(Op::Binary(Binary::Add(Overflow::Never), index, one));
                Ok(Exit::Jump { label, args: vec![next] })
            })?;
            Ok(Exit::Loop(Box::new(Loop { label, init: vec![zero], unroll: Unroll::Auto, body, at })))
        })
        .map(drop)
    }

    /// Gives the length of an array or a slice.
    pub(super) fn len(&mut self, place: &Place) -> Result<Value> {
        match (&place.layout.shape, &place.storage) {
            (Shape::Array(_, len), _) => Ok(self.u64(*len)),
            (Shape::Slice(_), Storage::Memory(Address { len: Some(len), .. })) => Ok(*len),
            _ => Err(Expected::Sequence.at(self.builder.at)),
        }
    }

    /// Gives an element's place, with no bounds check.
    pub(super) fn element(&mut self, place: &Place, index: Value) -> Flow<Place> {
        let (element, len) = match &place.layout.shape {
            Shape::Array(element, len) => (element.clone(), *len),
            Shape::Slice(element) => (element.clone(), 0),
            _ => return Err(Expected::Sequence.at(self.builder.at).into()),
        };
        if let Some(index) = self.builder.kernel.as_const(index).map(|it| it.bits() as u64).filter(|&it| it < len) {
            return Ok(place.part(element.clone(), index * element.size, index * element.leaves));
        }
        let (address, stride) = (self.address(place)?, element.size);
        let base = self.pointer(address);
        let base = self.builder.op(Op::Offset { base, index, stride });
        Ok(Place { layout: element, storage: Storage::Memory(Address::new(base, address.align_at_stride(stride))) })
    }

    /// A value made of these parts, each at its position among the fields or the elements. The others are zero.
    pub(super) fn assemble(&mut self, layout: &Rc<Layout>, parts: Vec<(usize, Leaves)>) -> Flow<Leaves> {
        let locate = |position: usize| match &layout.shape {
            Shape::Array(element, _) => (element, position as u64 * element.size, position as u64 * element.leaves),
            _ => {
                let field = &layout.fields()[position];
                (&field.layout, field.offset, field.first_leaf)
            }
        };
        if layout.is_large() {
            let whole = self.temporary(layout);
            for (position, value) in parts {
                let (part, offset, first_leaf) = locate(position);
                self.write(&whole.part(part.clone(), offset, first_leaf), &value)?;
            }
            return self.borrow(&whole);
        }
        let mut leaves: Leaves =
            layout.scalars().into_iter().map(|(_, ty)| self.builder.constant(Const::zero(ty))).collect();
        for (position, value) in parts {
            leaves[locate(position).2 as usize..][..value.len()].copy_from_slice(&value);
        }
        Ok(leaves)
    }

    /// A struct, or one variant of an enum, from its own fields.
    pub(super) fn variant(&mut self, layout: &Rc<Layout>, variant: u32, fields: Vec<(u32, Leaves)>) -> Flow<Leaves> {
        let tag = self.tag(layout, variant)?.map(|tag| (0, vec![tag]));
        let fields = fields.into_iter().map(|(field, value)| (layout.position(variant, field), value));
        self.assemble(layout, tag.into_iter().chain(fields).collect())
    }
}

/// The scalar at the start of these bytes.
pub(super) fn decode(bytes: &[u8], ty: Scalar) -> Const {
    Const::new(ty, bytes[..ty.size() as usize].iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte)))
}
