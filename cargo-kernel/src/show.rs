//! `cargo kernel show`, which prints one stage of a kernel's compilation.

use std::io::Write;

use anyhow::{Result, bail};
use kernel_tools::sass::{self, Style};

use crate::{
    catalogue::Catalogue,
    cli::Choice,
    code::{self, Gpu, Stage},
    highlight,
};

pub(crate) fn run(
    catalogue: &Catalogue,
    choice: &Choice,
    stage: Option<Stage>,
    gpu: Option<Gpu>,
    style: Style,
    out: &mut dyn Write,
) -> Result<()> {
    let (arch, gfx) = (gpu.and_then(Gpu::nvidia), gpu.and_then(Gpu::amd));
    let stage = stage.unwrap_or(if gfx.is_some() { Stage::Gcn } else { Stage::Ptx });
    match (stage, gpu) {
        (Stage::Ptx | Stage::Sass | Stage::SassCfg, Some(Gpu::Amd(gfx))) => {
            bail!("that stage is NVIDIA's; {gfx} has `--stage gcn`")
        }
        (Stage::Gcn, Some(Gpu::Nvidia(arch))) => bail!("that stage is AMD's; {arch} has `--stage sass`"),
        _ => {}
    }
    for (index, kernel) in catalogue.find(&choice.name)?.into_iter().enumerate() {
        let variant = kernel.variant(choice.variant.as_deref())?;
        let module = || kernel.module(variant, arch);
        let of_variant = format!("{}, {} variant", kernel.label, variant.name);
        let (title, text) = match stage {
            Stage::Typed => (kernel.label.clone(), kernel.report.typed.clone()),
            Stage::Lowered => (of_variant, variant.lowered.clone()),
            Stage::Nvvm | Stage::Llvm if gfx.is_some() => {
                let module = kernel.amd_module(variant, gfx)?;
                let text = if stage == Stage::Nvvm { &module.nvvm } else { &module.llvm };
                (format!("{of_variant}, {}", module.architecture), text.clone())
            }
            Stage::Gcn => {
                let module = kernel.amd_module(variant, gfx)?;
                (format!("{of_variant}, {}", module.architecture), module.assembly.clone())
            }
            Stage::Nvvm | Stage::Llvm | Stage::Ptx => {
                let module = module()?;
                let text = match stage {
                    Stage::Nvvm => &module.nvvm,
                    Stage::Llvm => &module.llvm,
                    _ => &module.ptx,
                };
                (format!("{of_variant}, {}", module.architecture), text.clone())
            }
            Stage::Sass | Stage::SassCfg => {
                let assembly = code::assemble(module()?, arch)?;
                let text = match stage {
                    Stage::Sass => sass::listing(&assembly.cubin, style)?,
                    _ => sass::control_flow_graph(&assembly.cubin)?,
                };
                (format!("{of_variant}, {}", assembly.arch), text)
            }
        };
        let gap = if index == 0 { "" } else { "\n" };
        let text = format!("{gap}{} {title}\n{}\n", stage.comment(), text.trim_end());
        out.write_all(highlight::highlighted(&text, stage).as_bytes())?;
    }
    Ok(())
}
