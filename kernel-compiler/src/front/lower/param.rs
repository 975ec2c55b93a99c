//! A kernel's parameters, as the host passes them.

use std::rc::Rc;

use super::{Flow, Leaves, Lowerer, place::Place};
use crate::{
    front::{
        error::Refusal,
        library::Lang,
        resolve::program::ItemId,
        types::{
            layout::{Layout, Shape},
            ty::{Head, Mutability, Prim, Ty},
        },
    },
    ir::*,
};

/// The most axes that the library's `Tensor` has code for.
const MAX_RANK: i128 = 6;

impl Lowerer<'_> {
    pub(super) fn parameter(&mut self, name: &str, ty: &Ty) -> Flow<Leaves> {
        let (layout, at) = (self.layout(ty)?, self.builder.at);
        let refuse = |this: &Self| Err(Refusal::ParamType(this.program.show(ty, None)).at(at).into());
        let tensor = Head::Adt(self.program.library.lang(Lang::Tensor));
        let is_sequence = |(_, ty): &(_, &Ty)| ty.head().is_some_and(|head| head == Head::Slice || head == tensor);
        let Some((mutability, sequence)) = ty.as_ref().filter(is_sequence) else {
            if layout.leaves > ParamLayout::MAX_SIZE {
                return Err(Refusal::ParamSize(ParamLayout::MAX_SIZE).at(at).into());
            }
            return if layout.holds.pointer || layout.holds.atomic {
                refuse(self)
            } else {
                self.by_value(name, &layout)
            };
        };
        let element = self.layout(&sequence.args()[0])?;
        if element.holds.pointer || element.holds.choice {
            return refuse(self);
        }
        if element.holds.rust_layout {
            return Err(Refusal::UnknownLayout(self.program.show(&element.ty, None)).at(at).into());
        }
        let is_written = mutability == Mutability::Mutable || element.holds.atomic;
        let access = if is_written { Access::Write } else { Access::Read };
        let buffer = self.declare(name.to_owned(), ParamKind::Buffer { access, align: element.align });
        if let [_, Ty::Const(rank)] = *sequence.args() {
            return self.tensor(name, buffer, rank, sequence);
        }
        let len = self.size(format!("{name}.len()"));
        self.describe(buffer, &element, vec![len], Vec::new());
        Ok(vec![buffer, self.builder.kernel.param(len)])
    }

    /// Declares a parameter of a function that is compiled on its own, which may take more kinds of type than a kernel.
    pub(super) fn argument(&mut self, name: &str, ty: &Ty) -> Flow<Leaves> {
        let layout = self.layout(ty)?;
        let Some((mutability, pointee)) = ty.as_ref().filter(|(_, pointee)| **pointee != Ty::Prim(Prim::Str)) else {
            if layout.holds.pointer || layout.holds.atomic || layout.is_large() {
                let cell = self.cell(name, layout, Access::Read);
                return self.read(&cell);
            }
            return self.by_value(name, &layout);
        };
        if pointee.head() == Some(Head::Adt(self.program.library.lang(Lang::Tensor))) {
            return self.parameter(name, ty);
        }
        let pointee = self.layout(pointee)?;
        let is_written = mutability == Mutability::Mutable || pointee.holds.atomic;
        let cell = self.cell(name, pointee, if is_written { Access::Write } else { Access::Read });
        self.borrow(&cell)
    }

    /// Declares a buffer parameter that holds one value or a slice, and gives its place.
    pub(super) fn cell(&mut self, name: &str, layout: Rc<Layout>, access: Access) -> Place {
        let buffer = self.declare(name.to_owned(), ParamKind::Buffer { access, align: layout.align });
        let len = self.size(format!("{name}.len()"));
        self.describe(buffer, &layout, vec![len], Vec::new());
        let len = self.builder.kernel.param(len);
        let is_slice = matches!(layout.shape, Shape::Slice(_));
        Place::behind(&[buffer, len][..1 + usize::from(is_slice)], layout)
    }

    fn tensor(&mut self, name: &str, buffer: Value, rank: i128, ty: &Ty) -> Flow<Leaves> {
        if rank > MAX_RANK {
            return Err(Refusal::TensorRank(MAX_RANK).at(self.builder.at).into());
        }
        let [lens, strides] = ["shape", "strides"]
            .map(|part| Vec::from_iter((0..rank).map(|axis| self.size(format!("{name}.{part}()[{axis}]")))));
        self.describe(buffer, &*self.layout(&ty.args()[0])?, lens.clone(), strides.clone());
        let kernel = &mut self.builder.kernel;
        let axes = lens.iter().zip(&strides).zip(1..);
        kernel.axes.extend(axes.map(|((&len, &stride), number)| TensorAxis { len, stride, is_inner: number == rank }));
        let sizes = lens.into_iter().chain(strides).map(|param| kernel.param(param));
        let fields = [buffer].into_iter().chain(sizes).collect();
        self.borrow(&Place::of(fields, self.layout(ty)?))
    }

    /// Declares a `#[shared]` parameter as the next part of the block's dynamic shared memory.
    pub(super) fn shared_slice(&mut self, kernel: ItemId, name: &str, ty: &Ty) -> Flow<Leaves> {
        let at = self.builder.at;
        let Some((_, Ty::App(Head::Slice, element))) = ty.as_ref() else {
            return Err(Refusal::SharedParam.at(at).into());
        };
        let element = self.layout(&element[0])?;
        self.check_shared(&element, &[kernel])?;
        let len = self.size(format!("{name}.len()"));
        let kernel = &mut self.builder.kernel;
        let known = kernel.memories.iter().find(|(_, memory)| memory.space == Space::DynamicShared).map(|it| it.0);
        let memory = Memory { name: name.into(), at, space: Space::DynamicShared, size: 0, align: 1 };
        let memory = known.unwrap_or_else(|| kernel.memories.alloc(memory));
        // At least what the widest access needs.
        let align = element.align.max(16);
        kernel.memories[memory].align = kernel.memories[memory].align.max(align);
        kernel.shared_slices.push(SharedSlice { len, size: element.size, align });

        let (slices, base) = (kernel.shared_slices.clone(), kernel.base(memory));
        self.describe(base, &element, vec![len], Vec::new());
        let len = self.builder.kernel.param(len);
        let mut start = self.builder.constant(Const::u32(0));
        for (before, slice) in slices.iter().zip(&slices[1..]) {
            let len = self.builder.kernel.param(before.len);
            let [size, slack, mask] = [before.size as u32, slice.align - 1, !(slice.align - 1)]
                .map(|it| self.builder.constant(Const::u32(it)));
            let len = self.builder.op(Op::Convert(Scalar::U32, len));
            let bytes = self.builder.op(Op::Binary(Binary::Mul(Overflow::Wraps), len, size));
            let end = [bytes, slack]
                .into_iter()
                .fold(start, |sum, term| self.builder.op(Op::Binary(Binary::Add(Overflow::Wraps), sum, term)));
            start = self.builder.op(Op::Binary(Binary::And, end, mask));
        }
        Ok(vec![self.builder.op(Op::Offset { base, index: start, stride: 1 }), len])
    }

    pub(super) fn describe(&mut self, start: Value, element: &Layout, lens: Vec<ParamId>, strides: Vec<ParamId>) {
        let contents = Contents { start, element_size: element.size, element: self.outline(element), lens, strides };
        self.builder.kernel.contents.push(contents);
    }

    fn outline(&self, layout: &Layout) -> Outline {
        match &layout.shape {
            Shape::Array(element, _) => Outline::Array { stride: element.size, element: self.outline(element).into() },
            Shape::Fields { .. } if layout.ty.head() != Some(Head::Adt(self.program.library.lang(Lang::Atomic))) => {
                let field =
                    |(name, part, offset): (String, Rc<Layout>, _)| (offset, name[1..].to_owned(), self.outline(&part));
                Outline::Fields(self.parts("", layout).into_iter().map(field).collect())
            }
            Shape::Scalar(_) | Shape::Slice(_) | Shape::Fields { .. } => Outline::Whole,
        }
    }

    fn size(&mut self, name: String) -> ParamId {
        self.builder.kernel.params.alloc(Param { name, kind: ParamKind::Scalar(Scalar::U64) })
    }

    /// Gives a scratch buffer's address and its length in slots. Its parameters are added on first use.
    pub(super) fn scratch(&mut self, kind: Scratch) -> [Value; 2] {
        let kernel = &mut self.builder.kernel;
        let buffer = kernel.scratch_param(kind).unwrap_or_else(|| {
            let (name, align) = (format!("{kind:?}").to_lowercase(), Scratch::SLOT as u32);
            let len = Param { name: format!("{name}.len()"), kind: ParamKind::Scalar(Scalar::U64) };
            let buffer = kernel.params.alloc(Param { name, kind: ParamKind::Buffer { access: Access::Write, align } });
            let (lens, start) = (vec![kernel.params.alloc(len)], kernel.param(buffer));
            let (element_size, element) = (Scratch::SLOT, Outline::Whole);
            kernel.contents.push(Contents { start, element_size, element, lens, strides: Vec::new() });
            kernel.scratch.push((kind, buffer));
            buffer
        });
        [buffer, ParamId::from_raw((buffer.into_raw().into_u32() + 1).into())].map(|param| kernel.param(param))
    }

    fn declare(&mut self, name: String, kind: ParamKind) -> Value {
        let param = self.builder.kernel.params.alloc(Param { name, kind });
        self.builder.kernel.param(param)
    }

    fn by_value(&mut self, name: &str, layout: &Rc<Layout>) -> Flow<Leaves> {
        if layout.is_large() {
            let whole = self.temporary(layout);
            self.receive(name, &whole)?;
            return self.borrow(&whole);
        }
        if let Shape::Scalar(scalar) = layout.shape {
            return Ok(vec![self.declare(name.to_owned(), ParamKind::Scalar(scalar))]);
        }
        if layout.is_discriminant() {
            let number = self.declare(format!("{name}.0"), ParamKind::Scalar(Scalar::U32));
            return Ok(vec![self.tag_for_number(layout, number)?]);
        }
        let mut leaves = Vec::new();
        for (name, part, _) in self.parts(name, layout) {
            leaves.extend(self.by_value(&name, &part)?);
        }
        Ok(leaves)
    }

    /// Stores each scalar straight in its place, so that a back end can see that the memory only repeats parameters.
    fn receive(&mut self, name: &str, place: &Place) -> Flow<()> {
        if !place.layout.is_large() {
            return self.by_value(name, &place.layout).and_then(|value| self.write(place, &value));
        }
        let parts = self.parts(name, &place.layout);
        parts.into_iter().try_for_each(|(name, part, offset)| self.receive(&name, &place.part(part, offset, 0)))
    }

    /// The name, the layout and the offset of each element or field.
    fn parts(&self, name: &str, layout: &Layout) -> Vec<(String, Rc<Layout>, u64)> {
        match &layout.shape {
            Shape::Array(element, len) if layout.leaves > 0 => {
                (0..*len).map(|index| (format!("{name}[{index}]"), element.clone(), index * element.size)).collect()
            }
            Shape::Fields { fields, .. } => {
                let declared = match layout.ty.head() {
                    Some(Head::Adt(id)) if !self.program.adt(id).is_enum => {
                        &self.program.adt(id).variants[0].fields[..]
                    }
                    _ => &[],
                };
                let field_name = |position: usize| {
                    declared.get(position).map_or_else(|| position.to_string(), |it| it.0.to_string())
                };
                fields
                    .iter()
                    .enumerate()
                    .map(|(position, it)| (format!("{name}.{}", field_name(position)), it.layout.clone(), it.offset))
                    .collect()
            }
            Shape::Scalar(_) | Shape::Array(..) | Shape::Slice(_) => Vec::new(),
        }
    }
}
