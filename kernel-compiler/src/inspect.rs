//! Leaves what a kernel has become in files, if an environment variable asks for that.

use std::{env, fs, hash::BuildHasher, io, path::PathBuf};

pub(crate) use kernel_tools::report::FOLDER_VARIABLE as REPORT_VARIABLE;
use kernel_tools::report::{self, Report};
use rustc_hash::FxBuildHasher;

use crate::{
    back::{Compiled, Places},
    front::Instance,
    passes::Variants,
    source::{Loc, SourceMap},
};

/// Names a folder for a copy of each module, for tools such as `ptxas`.
pub(crate) const PTX_VARIABLE: &str = "KERNEL_PTX_DIR";

#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}; unset {variable}, or set it to a writable folder", file.display())]
pub(crate) struct CannotWrite {
    file: PathBuf,
    variable: &'static str,
    cause: io::Error,
}

pub(crate) fn wants_report() -> bool {
    folder(REPORT_VARIABLE).is_some()
}

pub(crate) fn write_ptx(compiled: &Compiled) -> Result<(), CannotWrite> {
    let mut modules = compiled.variants.iter().flat_map(|variant| &variant.modules);
    modules.try_for_each(|module| write(PTX_VARIABLE, &module.ptx.entry, "ptx", &module.ptx.text))
}

/// For `cargo kernel`. The kernel must have been compiled with reflection.
pub(crate) fn write_report(
    instance: &Instance<'_>,
    variants: &Variants,
    compiled: &Compiled,
    places: &Places,
    sources: &SourceMap,
) -> Result<(), CannotWrite> {
    let place = |numbered: Loc| {
        let Loc { file, line, column } = places.get(numbered.line);
        report::Place { file: sources.file_name(file).to_owned(), line, column }
    };
    let listed = variants.iter().zip(&compiled.variants).map(|((name, kernel), compiled)| {
        let modules = compiled.modules.iter().map(|module| {
            let [nvvm, llvm] = module.nvvm_and_llvm.clone().unwrap_or_default();
            let (architecture, ptx) = (module.ptx.architecture.to_string(), module.ptx.text.clone());
            report::Module { architecture, nvvm, llvm, ptx }
        });
        report::Variant {
            name: name.to_owned(),
            checks_left: kernel.bounds_checks().len(),
            lowered: compiled.lowered.clone().unwrap_or_default(),
            modules: modules.collect(),
        }
    });
    let kernel = &variants.checked;
    let report = Report {
        name: kernel.name.clone(),
        signature: instance.signature(),
        place: place(kernel.at),
        block: kernel.options.block,
        typed: instance.typed(),
        variants: listed.collect(),
    };
    write(REPORT_VARIABLE, "kernel", "json", &serde_json::to_string(&report).expect("it is plain data"))
}

fn folder(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

/// Does nothing unless the variable is set.
fn write(variable: &'static str, stem: &str, extension: &str, text: &str) -> Result<(), CannotWrite> {
    let Some(folder) = folder(variable) else { return Ok(()) };
    // The hash keeps apart a kernel's variants, and kernels that share a name.
    let file = folder.join(format!("{stem}-{:016x}.{extension}", FxBuildHasher.hash_one(text)));
    let written = fs::create_dir_all(&folder).and_then(|()| fs::write(&file, text));
    written.map_err(|cause| CannotWrite { file, variable, cause })
}
