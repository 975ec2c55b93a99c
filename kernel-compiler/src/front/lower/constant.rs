//! Constants. One is evaluated by lowering it as a kernel of its own and interpreting that, so it has the bits that
//! rustc gives it, whatever the `math` options of the kernel that uses it.

use std::{mem, rc::Rc, sync::Arc};

use rustc_hash::FxHashMap;

use super::{
    Flow, Frame, Lowerer, Stop,
    call::{Callee, Part},
    place::{Place, decode},
};
use crate::{
    diagnostic::Diagnostic,
    front::{
        error::{Expected, Refusal, Result},
        infer::infer,
        resolve::program::{ItemId, Program},
        syntax::ast::{ItemKind, Type},
        types::{
            layout::Layout,
            ty::{Args, Mutability, Ty},
            typed::{self, ExprId},
        },
    },
    ir::{
        self, Access, Builder, Const, Effect, Exit, Memory, Op, Param, ParamKind, Scalar, Space, Value,
        interpret::{self, Allocation, Image},
    },
    source::Loc,
};

const MAX_SIZE: u64 = 1 << 20;

/// The value of an array's length, a const argument or a discriminant, which has type `ty`.
pub(crate) fn evaluate_integer(program: &Program, item: ItemId, ty: Ty) -> Result<i128> {
    evaluate_integer_with(program, item, program.identity(item), ty)
}

pub(super) fn evaluate_integer_with(program: &Program, item: ItemId, args: Args, ty: Ty) -> Result<i128> {
    let at = program.item(item).at;
    let (Ty::Prim(prim), ItemKind::Const { .. }) = (&ty, program.kind(item)) else {
        return Err(Expected::Value.at(at));
    };
    let bytes = evaluate(program, item, args, &program.layout(&ty, at)?)?;
    Ok(decode(&bytes, prim.scalar()).to_i128())
}

fn evaluate(program: &Program, item: ItemId, args: Args, layout: &Rc<Layout>) -> Result<Arc<[u8]>> {
    let at = program.item(item).at;
    program.constants.get(&(item, args.clone()), at, || {
        if layout.size > MAX_SIZE {
            return Err(Refusal::TypeSize(program.show(&layout.ty, None)).at(at));
        }
        let body = match program.kind(item) {
            // An anonymous constant takes its type from its use.
            ItemKind::Const { ty: Type::Infer, .. } => Rc::new(infer(program, item, &[], &layout.ty)?),
            _ => program.body(item)?,
        };
        let callee = Callee::new(item, args, body, Part::Whole);
        let kernel = Lowerer::new(program, empty_kernel(program, item)).storing(callee, layout)?;
        interpret::run_const(&kernel, layout.size).map(Arc::from).map_err(|stop| failure(&stop, at))
    })
}

fn empty_kernel(program: &Program, item: ItemId) -> ir::Kernel {
    ir::Kernel::new(program.item(item).name.to_string(), program.item(item).at, ir::Options::default())
}

fn failure(stop: &interpret::Stop, at: Loc) -> Box<Diagnostic> {
    match stop {
        interpret::Stop::StepLimit => Refusal::ConstantSteps.at(at),
        _ => Expected::Constant.at(at),
    }
}

impl Lowerer<'_> {
    /// Makes the kernel that stores a constant's value through its only parameter.
    fn storing(&mut self, constant: Callee, layout: &Rc<Layout>) -> Result<ir::Kernel> {
        self.is_constant = true;
        let kernel = &mut self.builder.kernel;
        let kind = ParamKind::Buffer { access: Access::Write, align: layout.align };
        let result = kernel.params.alloc(Param { name: "result".to_owned(), kind });
        let result = Place::behind(&[kernel.param(result)], layout.clone());
        let empty = Builder::new(empty_kernel(self.program, constant.item));
        let exit = match self.inline(constant, &[], Vec::new()).and_then(|value| self.write(&result, &value)) {
            Ok(()) => Exit::Return,
            Err(Stop::Exit(exit)) => exit,
            Err(Stop::Error(error)) => return Err(error),
        };
        Ok(mem::replace(&mut self.builder, empty).finish(exit))
    }

    pub(super) fn const_place(&mut self, item: ItemId, args: &[Ty], mutability: Mutability, id: ExprId) -> Flow<Place> {
        let args = args.iter().map(|ty| self.concrete(ty)).collect::<Result<Args>>()?;
        let (key, layout) = (self.program.instance(item, args, self.builder.at)?, self.layout_of(id)?);
        let name = &self.program.item(key.0).name;
        let place = match self.constants.get(&key) {
            Some(place) => place.clone(),
            None if layout.holds.pointer => {
                let body = self.program.body(key.0)?;
                let image = self.image(key.0, key.1, body.value, body, &layout)?;
                self.load_image(&image, name, &layout)
            }
            None => {
                let image = Image::of_bytes(evaluate(self.program, key.0, key.1.clone(), &layout)?, layout.align);
                let place = self.load_image(&image, name, &layout);
                self.constants.insert(key, place.clone());
                place
            }
        };
        // Each use of a constant is a value of its own.
        if mutability == Mutability::Mutable || layout.holds.atomic {
            return self.read(&place).and_then(|value| self.place_for(value, layout));
        }
        Ok(place)
    }

    pub(super) fn const_block(&mut self, block: ExprId) -> Flow<Place> {
        let (layout, Frame { item, args, body, .. }) = (self.layout_of(block)?, self.frame());
        let image = self.image(*item, args.clone(), block, body.clone(), &layout)?;
        let place = self.load_image(&image, "", &layout);
        self.read(&place).and_then(|value| self.place_for(value, layout))
    }

    /// Evaluates an expression of an item's body, and keeps the memory that its value points to.
    fn image(
        &mut self,
        item: ItemId,
        args: Args,
        value: ExprId,
        body: Rc<typed::Body>,
        layout: &Rc<Layout>,
    ) -> Result<Rc<Image>> {
        let (key, at) = ((item, args.clone(), value), self.builder.at);
        if let Some(known) = self.images.get(&key) {
            return known.clone().ok_or_else(|| Expected::Acyclic.at(at));
        }
        if layout.size > MAX_SIZE {
            return Err(Refusal::TypeSize(self.program.show(&layout.ty, None)).at(at));
        }
        self.images.insert(key.clone(), None);
        // A `&str` is a position among the strings, so both kernels have the same ones.
        let mut inner = Box::new(Lowerer::new(self.program, empty_kernel(self.program, item)));
        (inner.strings, inner.images) = (mem::take(&mut self.strings), mem::take(&mut self.images));
        (inner.depth, inner.builder.at) = (self.depth, at);
        let kernel = inner.storing(Callee::new(item, args, body, Part::Constant(value)), layout);
        (self.strings, self.images) = (inner.strings, inner.images);
        let image = Rc::new(Image::of(&kernel?, layout.size, layout.align).map_err(|stop| failure(&stop, at))?);
        self.images.insert(key, Some(image.clone()));
        Ok(image)
    }

    /// Copies an evaluated constant into this kernel's memories, and gives its place.
    fn load_image(&mut self, image: &Image, name: &str, layout: &Rc<Layout>) -> Place {
        let mut loader = Loader { image, name, bases: FxHashMap::default() };
        if layout.holds.array || layout.is_large() {
            return Place::behind(&[loader.base(&mut self.builder, Image::RESULT)], layout.clone());
        }
        let scalars = layout.scalars().into_iter();
        let leaves = scalars.map(|(offset, ty)| loader.scalar(&mut self.builder, Image::RESULT, offset, ty));
        Place::of(leaves.collect(), layout.clone())
    }
}

/// Puts the parts of an [`Image`] into a kernel.
struct Loader<'a> {
    image: &'a Image,
    name: &'a str,
    /// The address of each allocation that has been loaded.
    bases: FxHashMap<usize, Value>,
}

impl Loader<'_> {
    fn scalar(&mut self, builder: &mut Builder, allocation: usize, offset: u64, ty: Scalar) -> Value {
        let constant = decode(&self.image.allocations[allocation].bytes[offset as usize..], ty);
        match self.image.target(constant) {
            Some((target, offset)) => {
                let base = self.base(builder, target);
                offset_by(builder, base, offset)
            }
            None => builder.constant(constant),
        }
    }

    /// Gives the address of one allocation. Constant memory cannot hold addresses, so an allocation that has any is
    /// written to local memory where it is used.
    fn base(&mut self, builder: &mut Builder, allocation: usize) -> Value {
        if let Some(&base) = self.bases.get(&allocation) {
            return base;
        }
        let Allocation { bytes, align, scalars } = &self.image.allocations[allocation];
        let has_pointers = scalars.iter().any(|&(_, ty)| ty == Scalar::Ptr);
        let space = if has_pointers { Space::Local } else { Space::Constant(bytes.clone()) };
        let memories = &mut builder.kernel.memories;
        let known = memories.iter().find(|(_, it)| !has_pointers && it.space == space && it.align >= *align);
        let memory = known.map(|(memory, _)| memory).unwrap_or_else(|| {
            let (name, size) = (self.name.into(), bytes.len() as u64);
            memories.alloc(Memory { name, at: builder.at, space, size, align: *align })
        });
        let base = builder.kernel.base(memory);
        self.bases.insert(allocation, base);
        for &(offset, ty) in scalars.iter().filter(|_| has_pointers) {
            let (value, address) = (self.scalar(builder, allocation, offset, ty), offset_by(builder, base, offset));
            builder.effect(Effect::Store { address, value, align: ty.size() as u32 });
        }
        base
    }
}

fn offset_by(builder: &mut Builder, base: Value, bytes: u64) -> Value {
    let index = builder.constant(Const::u64(bytes));
    if bytes == 0 { base } else { builder.op(Op::Offset { base, index, stride: 1 }) }
}
