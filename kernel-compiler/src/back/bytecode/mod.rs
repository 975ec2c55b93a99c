//! Writes a kernel as a program for the sanitizer. That is data, so it costs the user's build almost nothing.

mod code;
mod regions;
mod registers;

use kernel_abi::program::{Input, Operand, Program};

use self::code::Writer;
use super::messages::panic_sites;
use crate::{
    analysis::provenance::Origin,
    ir::{Def, Kernel, Scalar, Value},
    passes::{Variants, target},
};

/// Writes the variant that keeps every check and expectation as a program.
pub(super) fn program(variants: &Variants) -> Program {
    let kernel = &*target::specialise(&variants.instrumented, None).expect("only AMD refuses anything");
    let Writer { mut code, .. } = Writer::write(kernel);
    let (params, mut origins, mut inputs) = (kernel.param_layout(), Vec::new(), Vec::new());
    let mut start_of = |origin| {
        origins.push(origin);
        Input::Start(origins.len() - 1)
    };
    for (value, ()) in kernel.used_values().iter() {
        let input = match kernel.def(value) {
            Def::Const(constant) => Input::Const(constant.bits()),
            Def::Param(param) if kernel.ty(value) == Scalar::Ptr => start_of(Origin::Buffer(param)),
            Def::Param(param) => Input::Param(params.offsets[param] as usize),
            Def::Builtin(builtin) => Input::Builtin(builtin),
            Def::Base(memory) => start_of(Origin::Memory(memory)),
            Def::Op(_) | Def::Effect | Def::Label(_) => continue,
        };
        inputs.push((operand(kernel, value), input));
    }
    let sites = |kernel: &Kernel| panic_sites(kernel).into_iter().map(|site| site.into_raw().into_u32()).collect();
    Program {
        register_count: registers::assign(&mut code, &mut inputs),
        code,
        inputs,
        regions: regions::describe(kernel, &origins),
        ftz: kernel.options.math.ftz,
        variants: variants.iter().skip(variants.all_tuned().count()).map(|(_, kernel)| sites(kernel)).collect(),
    }
}

/// Gives a value a virtual register of its own, which [`registers::assign`] later replaces.
fn operand(kernel: &Kernel, value: Value) -> Operand {
    Operand { register: value.into_raw().into_u32(), ty: kernel.ty(value) }
}
