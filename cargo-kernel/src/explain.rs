//! `cargo kernel explain`: the compiler's findings, then what the assembler adds.

use std::io::Write;

use anyhow::{Context, Result};
use kernel_tools::{
    Arch,
    report::{Finding, Report, Severity},
    sass::{self, Assembly, Occupancy, Resources},
};

use crate::{catalogue::Catalogue, cli::Choice, code, diagnostics, highlight::BOLD, list::with_checks};

/// The sizes that occupancy is given for, if the kernel fixes none.
const USUAL_BLOCKS: [u32; 4] = [128, 256, 512, 1024];

pub(crate) fn run(
    catalogue: &Catalogue,
    choice: &Choice,
    arch: Option<Arch>,
    verbose: bool,
    out: &mut dyn Write,
) -> Result<()> {
    for (index, kernel) in catalogue.find(&choice.name)?.into_iter().enumerate() {
        let (report, variant) = (&kernel.report, kernel.variant(choice.variant.as_deref())?);
        let assembly = code::assemble(kernel.module(variant, arch)?, arch);
        let resources = assembly.as_ref().ok().map(|assembly| assembly.resources);
        // The assembler unrolls too, and can take into registers what LLVM left in memory.
        let holds = |finding: &&Finding| !finding.needs_stack || resources.is_none_or(|it| it.stack > 0);
        let spills = resources.and_then(|resources| spills(report, resources));
        let mut findings: Vec<_> = report.findings.iter().filter(holds).chain(&spills).cloned().collect();
        findings.sort_by_key(|finding| finding.severity == Severity::Note);

        out.write_all(if index == 0 { b"" } else { b"\n" })?;
        for mut finding in findings {
            if verbose {
                finding.labels.append(&mut finding.minor_labels);
            }
            writeln!(out, "{}\n", diagnostics::render(&finding, &catalogue.root))?;
        }
        let assembly = assembly.context("cannot count registers")?;
        writeln!(out, "{BOLD}{}{BOLD:#} on {}, variant {}", kernel.label, assembly.arch, with_checks(variant))?;
        summary(report, &assembly, out)?;
    }
    Ok(())
}

fn spills(report: &Report, Resources { registers, spill_stores, spill_loads, .. }: Resources) -> Option<Finding> {
    let help = "keep fewer values alive at once, unroll less, or allow more registers: \
        a smaller `block`, a lower `min_blocks` or a higher `max_registers` does";
    (spill_stores + spill_loads > 0).then(|| Finding {
        severity: Severity::Warning,
        title: "registers spill to local memory".to_owned(),
        labels: vec![(report.place.clone(), format!("it needs more than the {registers} registers that it has"))],
        minor_labels: Vec::new(),
        notes: vec![format!("its code stores {spill_stores} bytes and loads {spill_loads} to make room")],
        help: Some(help.to_owned()),
        needs_stack: true,
    })
}

fn summary(report: &Report, Assembly { arch, resources, .. }: &Assembly, out: &mut dyn Write) -> Result<()> {
    let Resources { registers, stack, shared_memory, .. } = resources;
    let dynamic =
        if report.has_shared_slices { ", and the `#[shared]` slices, which would lower occupancy" } else { "" };
    writeln!(out, "  registers      {registers} for each thread")?;
    writeln!(out, "  local memory   {stack} bytes for each thread")?;
    writeln!(out, "  shared memory  {shared_memory} bytes for each block{dynamic}")?;
    let sizes = report.block.map_or(USUAL_BLOCKS.to_vec(), |block| vec![block.iter().product()]);
    let row = |threads: u32| Ok((threads.to_string(), occupancy(sass::occupancy(*arch, resources, threads)?)));
    let rows: Vec<_> = sizes.into_iter().map(row).collect::<Result<_>>()?;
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
