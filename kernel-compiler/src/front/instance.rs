//! One function with its generic arguments, to be compiled.

use kernel_abi::Fingerprint;

use super::{
    Linked, Outcome,
    error::{self, Expected, Refusal},
    lower::{Lowered, lower_function, lower_kernel},
    print,
    resolve::program::{ItemId, Program},
    syntax::ast::KernelOptions,
    types::{
        layout::{Layout, Shape},
        ty::{Args, Head, Mutability, Ty},
    },
};
use crate::{ir, source::Loc};

pub struct Instance<'a> {
    program: &'a Program,
    id: ItemId,
    args: Args,
    /// The kernel's options, or `None` for a `#[device]` function.
    options: Option<&'a KernelOptions>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Kernel,
    /// A `#[device]` function, which is compiled on its own only to be inspected.
    Function,
}

impl Linked {
    /// One of the `instances` that [`Source::parse`](super::Source::parse) was given.
    pub fn instance(&self, number: usize) -> Outcome<Instance<'_>> {
        let (program, id) = (&self.program, ItemId { unit: self.unit, index: self.package.unit.instances[number] });
        let find = || {
            // Such an error may be only a lint, which cargo hides in a dependency.
            if self.uses_broken_items {
                return Err(Expected::WorkingItems.at(Loc::default()));
            }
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

    /// Gives an instance as [`instance`](Self::instance) does, and fails unless it is a kernel.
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

    /// Prints the signature with its generic arguments filled in. The instance must have been lowered without an error.
    pub fn signature(&self) -> String {
        print::signature(self.program, self.id, &self.args)
    }

    /// Prints the function and each of the user's functions that it calls, with their types. The instance must have
    /// been lowered without an error.
    pub fn typed(&self) -> String {
        let called = self.lowered().map(|lowered| lowered.called).unwrap_or_default();
        called.iter().map(|(id, args)| print::function(self.program, *id, args)).collect::<Vec<_>>().join("\n")
    }

    /// Gives the layout that the code expects of each argument. The instance must have been lowered without an error.
    pub fn fingerprints(&self) -> Outcome<Vec<u64>> {
        Ok(self.parameters()?.into_iter().map(Fingerprint::bits).collect())
    }

    /// Combines the [`fingerprints`](Self::fingerprints) of all the arguments, in order.
    pub fn fingerprint_of_all(&self) -> Outcome<u64> {
        Ok(self.parameters()?.into_iter().fold(Fingerprint::EMPTY, Fingerprint::then).bits())
    }

    fn parameters(&self) -> Outcome<Vec<Fingerprint>> {
        let signature = self.program.signature(self.id).map_err(|error| vec![*error])?;
        let fingerprints = signature.inputs.iter().enumerate().map(|(position, ty)| {
            let is_shared = self.options.is_some_and(|options| options.shared.contains(&position));
            self.fingerprint(if is_shared { &Ty::USIZE } else { ty })
        });
        fingerprints.collect::<error::Result<_>>().map_err(|error| vec![*error])
    }

    fn fingerprint(&self, parameter: &Ty) -> error::Result<Fingerprint> {
        let (program, at) = (self.program, Loc::default());
        let ty = program.concrete(parameter.substitute(&self.args), at)?;
        let (mutability, element, axes) = match ty.as_ref().map(|(mutability, it)| (mutability, it.args())) {
            Some((mutability, [element])) => (mutability, element, None),
            Some((mutability, [element, Ty::Const(axes)])) => (mutability, element, Some(*axes as u64)),
            _ => return Ok(of_value(&*program.layout(&ty, at)?)),
        };
        let element = program.layout(element, at)?;
        let is_written = mutability == Mutability::Mutable || element.holds.atomic;
        Ok(Fingerprint::buffer(element.size, element.align.into(), axes, is_written))
    }
}

/// The fingerprint of the scalars that a value is passed as.
fn of_value(layout: &Layout) -> Fingerprint {
    match &layout.shape {
        // The host passes the variant's number.
        _ if layout.is_discriminant() => Fingerprint::scalar(ir::Scalar::U32.size()),
        _ if layout.leaves == 0 => Fingerprint::EMPTY,
        Shape::Scalar(scalar) => Fingerprint::scalar(scalar.size()),
        Shape::Fields { fields, .. } => {
            fields.iter().fold(Fingerprint::EMPTY, |all, it| all.then(of_value(&it.layout)))
        }
        Shape::Array(element, len) => of_value(element).repeated(*len),
        Shape::Slice(_) => Fingerprint::EMPTY,
    }
}
