//! Constants. One is evaluated by lowering it as a kernel of its own and interpreting that, so it means exactly what
//! the same code means at run time.

use std::{rc::Rc, sync::Arc};

use super::{
    Flow, Leaves, Lowerer,
    place::{Place, decode},
};
use crate::{
    front::{
        ast::{ItemKind, Type},
        error::{Expected, Refusal, Result},
        infer::infer,
        layout::Layout,
        program::{ItemId, Program},
        ty::{Args, Mutability, Ty},
        typed::{self, ExprId},
    },
    ir::{self, Access, Param, ParamKind, Space, interpret},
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
        let mut kernel = ir::Kernel::new(program.item(item).name.to_string(), at, ir::Options::default());
        let kind = ParamKind::Buffer { access: Access::Write, align: layout.align };
        let result = kernel.params.alloc(Param { name: "result".to_owned(), kind });
        let result = Place::behind(&[kernel.param(result)], layout.clone());
        let kernel = Lowerer::new(program, kernel).finish(|this| {
            let value = this.inline_constant(item, args, body)?;
            this.write(&result, &value)
        })?;
        interpret::run_const(&kernel.kernel, layout.size).map(Arc::from).map_err(|stop| match stop {
            interpret::Stop::StepLimit => Refusal::ConstantSteps.at(at),
            _ => Expected::Constant.at(at),
        })
    })
}

impl Lowerer<'_> {
    fn inline_constant(&mut self, item: ItemId, args: Args, body: Rc<typed::Body>) -> Flow<Leaves> {
        self.inline(item, None, args, body, &[], Vec::new(), Vec::new())
    }

    pub(super) fn const_place(&mut self, item: ItemId, args: &[Ty], mutability: Mutability, id: ExprId) -> Flow<Place> {
        let args = args.iter().map(|ty| self.concrete(ty)).collect::<Result<Args>>()?;
        let (key, layout) = (self.program.instance(item, args, self.builder.at)?, self.layout_of(id)?);
        if layout.holds.pointer {
            // Addresses cannot be kept as bytes, so it is computed where it is used, as Rust describes it.
            let body = self.program.body(key.0)?;
            return Ok(Place::of(self.inline_constant(key.0, key.1, body)?, layout));
        }
        let place = match self.constants.get(&key) {
            Some(place) => place.clone(),
            None => {
                let bytes = evaluate(self.program, key.0, key.1.clone(), &layout)?;
                let place = if layout.holds.array || layout.is_large() {
                    self.allocate(&self.program.item(key.0).name, Space::Constant(bytes), &layout)
                } else {
                    let scalars = layout.scalars().into_iter();
                    let leaves =
                        scalars.map(|(offset, ty)| self.builder.constant(decode(&bytes[offset as usize..], ty)));
                    Place::of(leaves.collect(), layout.clone())
                };
                self.constants.insert(key, place.clone());
                place
            }
        };
        match mutability {
            Mutability::Shared => Ok(place),
            Mutability::Mutable => Ok(Place::of(self.read(&place)?, layout)),
        }
    }
}
