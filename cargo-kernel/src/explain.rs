//! `cargo kernel explain`: the compiler's findings, and then the assembler's register use and occupancy.

use std::io::Write;

use anyhow::{Context, Result};
use kernel_tools::{
    Gfx, Occupancy, gcn,
    report::{Finding, Report, Severity, Variant},
    sass::{self, Assembly},
};

use crate::{
    catalogue::{Catalogue, Kernel},
    cli::Choice,
    code::{self, Gpu},
    diagnostics,
    highlight::BOLD,
    list::with_checks,
};

/// The block sizes that occupancy is given for, if the kernel fixes none.
const USUAL_BLOCKS: [u32; 4] = [128, 256, 512, 1024];

pub(crate) fn run(
    catalogue: &Catalogue,
    choice: &Choice,
    gpu: Option<Gpu>,
    verbose: bool,
    out: &mut dyn Write,
) -> Result<()> {
    for (index, kernel) in catalogue.find(&choice.name)?.into_iter().enumerate() {
        let (report, variant) = (&kernel.report, kernel.variant(choice.variant.as_deref())?);
        let usage = match gpu.and_then(Gpu::amd) {
            Some(gfx) => Ok(Usage::on_amd(kernel, variant, gfx)?),
            None => {
                let arch = gpu.and_then(Gpu::nvidia);
                code::assemble(kernel.module(variant, arch)?, arch).and_then(|it| Usage::on_nvidia(report, &it))
            }
        };
        // The assembler unrolls too, and can take into registers what LLVM left in memory.
        let holds = |finding: &&Finding| !finding.needs_stack || usage.as_ref().ok().is_none_or(|it| it.local > 0);
        let spills = usage.as_ref().ok().and_then(|usage| spills(report, usage));
        let mut findings: Vec<_> = report.findings.iter().filter(holds).chain(&spills).cloned().collect();
        findings.sort_by_key(|finding| finding.severity == Severity::Note);

        out.write_all(if index == 0 { b"" } else { b"\n" })?;
        for mut finding in findings {
            if verbose {
                finding.labels.append(&mut finding.minor_labels);
            }
            writeln!(out, "{}\n", diagnostics::render(&finding, &catalogue.root))?;
        }
        let usage = usage.context("cannot count registers")?;
        writeln!(out, "{BOLD}{}{BOLD:#} on {}, variant {}", kernel.label, usage.gpu, with_checks(variant))?;
        summary(report, &usage, out)?;
    }
    Ok(())
}

/// The resources that a variant uses on one kind of GPU.
struct Usage {
    gpu: Gpu,
    /// The registers of each thread.
    registers: u32,
    /// The scalar registers of each warp, on AMD's GPUs.
    scalar_registers: Option<u32>,
    local: u32,
    shared: u32,
    /// A sentence on how much the variant spills, if it does.
    spills: Option<String>,
    /// The occupancy at each of a few block sizes.
    occupancy: Vec<(u32, Occupancy)>,
}

impl Usage {
    fn on_nvidia(report: &Report, Assembly { arch, resources, .. }: &Assembly) -> Result<Self> {
        let sass::Resources { registers, spill_stores, spill_loads, stack, shared_memory } = *resources;
        let occupancy = blocks(report).map(|threads| Ok((threads, sass::occupancy(*arch, resources, threads)?)));
        Ok(Self {
            gpu: Gpu::Nvidia(*arch),
            registers,
            scalar_registers: None,
            local: stack,
            shared: shared_memory,
            spills: (spill_stores + spill_loads > 0)
                .then(|| format!("its code stores {spill_stores} bytes and loads {spill_loads} to make room")),
            occupancy: occupancy.collect::<Result<_>>()?,
        })
    }

    fn on_amd(kernel: &Kernel, variant: &Variant, gfx: Gfx) -> Result<Self> {
        let module = kernel.amd_module(variant, Some(gfx))?;
        let resources = gcn::Resources { sgprs: module.sgprs, vgprs: module.vgprs, lds: module.lds };
        Ok(Self {
            gpu: Gpu::Amd(gfx),
            registers: module.vgprs,
            scalar_registers: Some(module.sgprs),
            local: module.scratch,
            shared: module.lds,
            spills: (module.spilled_vgprs > 0).then(|| format!("it spills {} registers", module.spilled_vgprs)),
            occupancy: blocks(&kernel.report)
                .map(|threads| (threads, gcn::occupancy(gfx, &resources, threads)))
                .collect(),
        })
    }
}

fn blocks(report: &Report) -> impl Iterator<Item = u32> {
    report.block.map_or(USUAL_BLOCKS.to_vec(), |block| vec![block.iter().product()]).into_iter()
}

fn spills(report: &Report, Usage { registers, spills, .. }: &Usage) -> Option<Finding> {
    let help = "keep fewer values alive at once, unroll less, or allow more registers: \
        a smaller `block`, a lower `min_blocks` or a higher `max_registers` does";
    spills.as_ref().map(|note| Finding {
        severity: Severity::Warning,
        title: "registers spill to local memory".to_owned(),
        labels: vec![(report.place.clone(), format!("it needs more than the {registers} registers that it has"))],
        minor_labels: Vec::new(),
        notes: vec![note.clone()],
        help: Some(help.to_owned()),
        needs_stack: true,
    })
}

fn summary(report: &Report, usage: &Usage, out: &mut dyn Write) -> Result<()> {
    let Usage { registers, local, shared, .. } = usage;
    let scalar = usage.scalar_registers.map(|it| format!(", and {it} scalar ones for each warp")).unwrap_or_default();
    let dynamic =
        if report.has_shared_slices { ", and the `#[shared]` slices, which would lower occupancy" } else { "" };
    writeln!(out, "  registers      {registers} for each thread{scalar}")?;
    writeln!(out, "  local memory   {local} bytes for each thread")?;
    writeln!(out, "  shared memory  {shared} bytes for each block{dynamic}")?;
    let rows: Vec<_> = usage.occupancy.iter().map(|&(threads, it)| (threads.to_string(), occupancy(it))).collect();
    for (index, alike) in rows.chunk_by(|a, b| a.1 == b.1).enumerate() {
        let heading = if index == 0 { "occupancy" } else { "" };
        let sizes: Vec<_> = alike.iter().map(|(threads, _)| threads.as_str()).collect();
        writeln!(out, "  {heading:13}  blocks of {}: {}", sizes.join(", "), alike[0].1)?;
    }
    Ok(())
}

fn occupancy(occupancy: Occupancy) -> String {
    let Occupancy { warps, max_warps, limit, .. } = occupancy;
    match warps {
        0 => format!("cannot be launched, for lack of {limit}"),
        _ if warps == max_warps => format!("100% ({warps} warps)"),
        _ => format!("{:.0}% ({warps} of {max_warps} warps), limited by {limit}", 100.0 * occupancy.fraction()),
    }
}
