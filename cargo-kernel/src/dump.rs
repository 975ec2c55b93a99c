//! `cargo kernel dump`, which writes every stage of every kernel to a folder.

use std::{
    collections::HashSet,
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use kernel_tools::{
    Arch,
    sass::{self, Style},
};
use rayon::prelude::*;

use crate::{
    catalogue::{Catalogue, NO_KERNELS},
    code,
};

/// The most characters of a folder's name. A file system allows 255 bytes, and a generic kernel's name can be longer.
const MAX_NAME: usize = 60;

pub(crate) fn run(
    catalogue: &Catalogue,
    root: &Path,
    arch: Option<Arch>,
    style: Style,
    out: &mut dyn Write,
) -> Result<()> {
    ensure!(!catalogue.kernels.is_empty(), NO_KERNELS);
    let (mut taken, mut modules) = (HashSet::new(), Vec::new());
    for kernel in &catalogue.kernels {
        let folder = root.join(folder_name(&kernel.label, &mut taken));
        fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        write(folder.join("typed.rs"), &kernel.report.typed)?;
        for variant in &kernel.report.variants {
            write(folder.join(format!("{}.ir", variant.name)), &variant.lowered)?;
            for module in &variant.amd_modules {
                for (extension, text) in [("nvvm.ll", &module.nvvm), ("ll", &module.llvm), ("s", &module.assembly)] {
                    write(folder.join(format!("{}.{}.{extension}", variant.name, module.architecture)), text)?;
                }
            }
            for module in &variant.modules {
                for (extension, text) in [("nvvm.ll", &module.nvvm), ("ll", &module.llvm), ("ptx", &module.ptx)] {
                    write(folder.join(format!("{}.{}.{extension}", variant.name, module.architecture)), text)?;
                }
                // Of a kernel's own list of architectures, `--arch` concerns only the one that such a GPU would run.
                let is_chosen = kernel.module(variant, arch).is_ok_and(|chosen| std::ptr::eq(chosen, module));
                modules.push((folder.clone(), &variant.name, module, arch.filter(|_| is_chosen)));
            }
        }
    }
    // Last, so that a machine without the tools still gets all the rest.
    modules.into_par_iter().try_for_each(|(folder, variant, module, arch)| {
        let incomplete = || format!("{} has every stage up to PTX, but SASS is missing", root.display());
        let assembly = code::assemble(module, arch).with_context(incomplete)?;
        let file = |extension| folder.join(format!("{variant}.{}.{extension}", assembly.arch));
        write(file("sass"), &sass::listing(&assembly.cubin, style).with_context(incomplete)?)?;
        write(file("dot"), &sass::control_flow_graph(&assembly.cubin).with_context(incomplete)?)
    })?;
    Ok(writeln!(out, "wrote a folder for each kernel, {} in all, to {}", taken.len(), root.display())?)
}

/// Makes a folder's name from the words of `label`, with a number if some file system would take it for an earlier
/// name.
fn folder_name(label: &str, taken: &mut HashSet<String>) -> String {
    let words: Vec<_> = label.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|it| !it.is_empty()).collect();
    let stem: String = words.join("-").chars().take(MAX_NAME).collect();
    let mut names = std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}-{number}")));
    names.find(|name| taken.insert(name.to_lowercase())).expect("the numbers do not end")
}

fn write(path: PathBuf, text: &str) -> Result<()> {
    fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))
}
