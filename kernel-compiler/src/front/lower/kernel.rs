//! The entry of a kernel, or of a function that is compiled on its own.

use super::{Lowered, Lowerer, constant::evaluate_integer_with};
use crate::{
    front::{
        error::{Refusal, Result},
        library::Lang,
        print,
        resolve::program::{ItemId, Program},
        syntax::ast::KernelOptions,
        types::{
            ty::{Args, Ty},
            typed::{Body, PatKind},
        },
    },
    ir::{self, ParamLayout, Scratch},
};

/// CUDA's limits on a block, along each axis and in all.
const MAX_BLOCK: [i128; 3] = [1024, 1024, 64];
const MAX_THREADS: i128 = 1024;

pub(crate) fn lower_kernel(program: &Program, id: ItemId, args: Args, options: &KernelOptions) -> Result<Lowered> {
    let (item, signature, body) = (program.item(id), program.signature(id)?, program.body(id)?);
    if signature.output != Ty::unit() {
        return Err(Refusal::KernelOutput.at(item.at));
    }
    let shared = &options.shared;
    let options = ir::Options {
        max_registers: options.max_registers,
        min_blocks: options.min_blocks,
        block: block(program, id, &args, options)?,
        math: options.math,
        architectures: options.architectures.clone(),
        cluster: options.cluster,
        skips_measuring: options.skips_measuring,
        toolchain: options.toolchain.clone(),
    };
    Lowerer::new(program, ir::Kernel::new(print::name(program, id, &args), item.at, options)).finish(|this| {
        let mut values = Vec::new();
        for (position, (ty, &pat)) in signature.inputs.iter().zip(&body.params).enumerate() {
            let name = parameter_name(&body, position);
            this.builder.at = body.pats[pat].at;
            let ty = program.concrete(ty.substitute(&args), this.builder.at)?;
            let value =
                if shared.contains(&position) { this.shared_slice(id, &name, &ty) } else { this.parameter(&name, &ty) };
            values.push(value?);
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

/// Wraps a function in a kernel that calls it once. The arguments are parameters, and the result is stored through a
/// last one.
pub(crate) fn lower_function(program: &Program, id: ItemId, args: Args) -> Result<Lowered> {
    let (at, signature, body) = (program.item(id).at, program.signature(id)?, program.body(id)?);
    Lowerer::new(program, ir::Kernel::new(print::name(program, id, &args), at, ir::Options::default())).finish(|this| {
        let concrete = |ty: &Ty| program.concrete(ty.substitute(&args), at);
        let mut values = Vec::new();
        for (position, ty) in signature.inputs.iter().enumerate() {
            values.push(this.argument(&parameter_name(&body, position), &concrete(ty)?)?);
        }
        let output = this.layout(&concrete(&signature.output)?)?;
        let result = (output.size > 0).then(|| this.cell("result", output, ir::Access::Write));
        let value = this.call(id, args.clone(), values)?;
        result.map_or(Ok(()), |result| this.write(&result, &value))
    })
}

fn parameter_name(body: &Body, position: usize) -> String {
    match body.pats[body.params[position]].kind {
        PatKind::Bind { local, .. } => body.locals[local.0 as usize].0.name.to_string(),
        _ => format!("argument{position}"),
    }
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
