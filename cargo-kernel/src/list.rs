//! `cargo kernel list`, which prints each kernel with its variants and signature.

use std::io::Write;

use annotate_snippets::Level;
use anyhow::Result;
use kernel_tools::report::{Place, Variant};

use crate::{
    catalogue::{Catalogue, Kernel, NO_KERNELS},
    highlight::{BOLD, DIM},
};

pub(crate) fn run(catalogue: &Catalogue, out: &mut dyn Write) -> Result<()> {
    if catalogue.kernels.is_empty() {
        crate::print_message(Level::WARNING, NO_KERNELS);
    }
    for Kernel { label, report } in &catalogue.kernels {
        let Place { file, line, .. } = &report.place;
        let variants: Vec<_> = report.variants.iter().map(with_checks).collect();
        writeln!(out, "{BOLD}{label}{BOLD:#}  {DIM}{file}:{line}{DIM:#}")?;
        writeln!(out, "    {}\n    variants: {}", report.signature, variants.join(", "))?;
    }
    Ok(())
}

pub(crate) fn with_checks(Variant { name, checks_left, .. }: &Variant) -> String {
    match checks_left {
        0 => format!("{name} (no bounds checks)"),
        1 => format!("{name} (1 bounds check)"),
        _ => format!("{name} ({checks_left} bounds checks)"),
    }
}
