//! One function with its generic arguments, to be compiled.

use super::{
    Linked, Outcome,
    ast::KernelOptions,
    error::{self, Expected, Refusal},
    lower::{Lowered, lower_function, lower_kernel},
    print,
    program::{ItemId, Program},
    ty::{Args, Head, Ty},
};
use crate::{ir, source::Loc};

pub struct Instance<'a> {
    program: &'a Program,
    id: ItemId,
    args: Args,
    /// `None` for a `#[device]` function.
    options: Option<&'a KernelOptions>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Kernel,
    /// It is compiled on its own only to be looked at.
    Function,
}

impl Linked {
    /// One of the `instances` that [`Source::parse`](super::Source::parse) was given.
    pub fn instance(&self, number: usize) -> Outcome<Instance<'_>> {
        let (program, id) = (&self.program, ItemId { unit: self.unit, index: self.package.unit.instances[number] });
        let find = || {
            let (body, at) = (program.body(id)?, program.item(id).at);
            let Some(Ty::App(Head::Fn(id), args)) = body.exprs.values().next().map(|expr| &expr.ty) else {
                return Err(Expected::Function.at(at));
            };
            let args = args.iter().map(|ty| program.concrete(ty.clone(), at)).collect::<error::Result<_>>()?;
            let (id, args) = program.instance(*id, args, at)?;
            let options = program.unit(id).unit.kernel.as_ref().filter(|it| it.item == id.index);
            Ok(Instance { program, id, args, options })
        };
        find().map_err(|error| vec![*error])
    }

    /// The same, if it must be a kernel.
    pub fn kernel(&self, number: usize) -> Outcome<Instance<'_>> {
        let instance = self.instance(number)?;
        if instance.role() == Role::Kernel {
            return Ok(instance);
        }
        let at = self.package.unit.items[self.package.unit.instances[number].0 as usize].at;
        Err(vec![*Refusal::NotKernel(self.program.item(instance.id).name.to_string()).at(at)])
    }
}

impl Instance<'_> {
    pub fn role(&self) -> Role {
        if self.options.is_some() { Role::Kernel } else { Role::Function }
    }

    pub fn lower(&self) -> Outcome<ir::Kernel> {
        self.lowered().map(|lowered| lowered.kernel).map_err(|error| vec![*error])
    }

    fn lowered(&self) -> error::Result<Lowered> {
        match self.options {
            Some(options) => lower_kernel(self.program, self.id, self.args.clone(), options),
            None => lower_function(self.program, self.id, self.args.clone()),
        }
    }

    /// With its generic arguments filled in. It must have been lowered without an error.
    pub fn signature(&self) -> String {
        print::signature(self.program, self.id, &self.args)
    }

    /// It and each of the user's functions that it calls, with their types. It must have been lowered without an error.
    pub fn typed(&self) -> String {
        let called = self.lowered().map(|lowered| lowered.called).unwrap_or_default();
        called.iter().map(|(id, args)| print::function(self.program, *id, args)).collect::<Vec<_>>().join("\n")
    }

    /// The size and alignment of the element of each slice or tensor that it takes.
    pub fn element_layouts(&self) -> Vec<(u64, u32)> {
        let (program, at) = (self.program, Loc::default());
        let layouts = program.signature(self.id).and_then(|signature| {
            let elements = signature.inputs.iter().filter_map(|ty| ty.pointee()?.args().first());
            elements
                .map(|ty| program.layout(&program.concrete(ty.substitute(&self.args), at)?, at))
                .collect::<error::Result<Vec<_>>>()
        });
        layouts.into_iter().flatten().map(|layout| (layout.size, layout.align)).collect()
    }
}
