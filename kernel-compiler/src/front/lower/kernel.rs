//! A kernel's entry: its options, and its parameters as the host passes them.

use std::rc::Rc;

use super::{Flow, Leaves, Lowerer, constant::evaluate_integer_with, place::Place};
use crate::{
    front::{
        ast::KernelOptions,
        error::{Refusal, Result},
        layout::{Layout, Shape},
        library::Lang,
        program::{ItemId, Program},
        ty::{Args, Head, Mutability, Ty},
        typed::PatKind,
    },
    ir::{self, Access, Param, ParamId, ParamKind, ParamLayout, Scalar, Scratch, Value},
};

/// CUDA's limits on a block, along each axis and in all.
const MAX_BLOCK: [i128; 3] = [1024, 1024, 64];
const MAX_THREADS: i128 = 1024;

pub(crate) fn lower_kernel(program: &Program, id: ItemId, args: Args, options: &KernelOptions) -> Result<ir::Kernel> {
    let (item, signature, body) = (program.item(id), program.signature(id)?, program.body(id)?);
    if signature.output != Ty::unit() {
        return Err(Refusal::KernelOutput.at(item.at));
    }
    let shown: Vec<_> = args.iter().map(|ty| program.show(ty, None)).collect();
    let name = if shown.is_empty() { item.name.to_string() } else { format!("{}::<{}>", item.name, shown.join(", ")) };
    let options = ir::Options {
        block: block(program, id, &args, options)?,
        math: options.math,
        architectures: options.architectures.clone(),
    };
    Lowerer::new(program, ir::Kernel::new(name, item.at, options)).finish(|this| {
        let mut values = Vec::new();
        for (position, (ty, &pat)) in signature.inputs.iter().zip(&body.params).enumerate() {
            let name = match body.pats[pat].kind {
                PatKind::Bind { local, .. } => body.locals[local.0 as usize].0.name.to_string(),
                _ => format!("argument{position}"),
            };
            this.builder.at = body.pats[pat].at;
            values.push(this.parameter(&name, &program.concrete(ty.substitute(&args), this.builder.at)?)?);
            if this.builder.kernel.param_layout().size > ParamLayout::MAX_SIZE {
                return Err(Refusal::ParamSize(ParamLayout::MAX_SIZE).at(this.builder.at).into());
            }
        }
        this.builder.at = item.at;
        this.call(id, args, values)?;
        if this.builder.kernel.param_layout().size > ParamLayout::MAX_SIZE {
            return Err(Refusal::ParamSize(ParamLayout::MAX_SIZE).at(item.at).into());
        }
        if this.builder.kernel.scratch_param(Scratch::Grid).is_some() {
            this.call(program.library.lang(Lang::LeaveGrid), Args::default(), Vec::new())?;
        }
        Ok(())
    })
}

fn block(program: &Program, id: ItemId, args: &Args, options: &KernelOptions) -> Result<Option<[u32; 3]>> {
    let Some(&first) = options.block.first() else { return Ok(None) };
    let mut block = [1; 3];
    for (size, &index) in block.iter_mut().zip(&options.block) {
        *size = evaluate_integer_with(program, id.sibling(index), args.clone(), Ty::USIZE)?;
    }
    let fits = block.iter().zip(MAX_BLOCK).all(|(size, max)| (1..=max).contains(size));
    if !fits || block.iter().product::<i128>() > MAX_THREADS {
        return Err(Refusal::BlockSize(block).at(program.item(id.sibling(first)).at));
    }
    Ok(Some(block.map(|size| size as u32)))
}

impl Lowerer<'_> {
    fn parameter(&mut self, name: &str, ty: &Ty) -> Flow<Leaves> {
        let (layout, at) = (self.layout(ty)?, self.builder.at);
        let refuse = |this: &Self| Err(Refusal::ParamType(this.program.show(ty, None)).at(at).into());
        let Some((mutability, Ty::App(Head::Slice, element))) = ty.as_ref() else {
            if layout.leaves > ParamLayout::MAX_SIZE {
                return Err(Refusal::ParamSize(ParamLayout::MAX_SIZE).at(at).into());
            }
            return if layout.holds.pointer || layout.holds.atomic {
                refuse(self)
            } else {
                self.by_value(name, &layout)
            };
        };
        let element = self.layout(&element[0])?;
        if element.holds.pointer || element.holds.choice {
            return refuse(self);
        }
        if element.holds.rust_layout {
            return Err(Refusal::UnknownLayout(self.program.show(&element.ty, None)).at(at).into());
        }
        let is_written = mutability == Mutability::Mutable || element.holds.atomic;
        let access = if is_written { Access::Write } else { Access::Read };
        let buffer = self.declare(name.to_owned(), ParamKind::Buffer { access, align: element.align });
        Ok(vec![buffer, self.declare(format!("{name}.len()"), ParamKind::Scalar(Scalar::U64))])
    }

    /// Its address and its length in slots. The parameters are added at its first use.
    pub(super) fn scratch(&mut self, kind: Scratch) -> [Value; 2] {
        let kernel = &mut self.builder.kernel;
        let buffer = kernel.scratch_param(kind).unwrap_or_else(|| {
            let (name, align) = (format!("{kind:?}").to_lowercase(), Scratch::SLOT as u32);
            let len = Param { name: format!("{name}.len()"), kind: ParamKind::Scalar(Scalar::U64) };
            let buffer = kernel.params.alloc(Param { name, kind: ParamKind::Buffer { access: Access::Write, align } });
            kernel.params.alloc(len);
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
                    Some(Head::Adt(id)) if !layout.is_enum() => &self.program.adt(id).variants[0].fields[..],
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
