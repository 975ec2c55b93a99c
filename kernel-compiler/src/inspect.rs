//! Leaves what a kernel has become in files, if an environment variable asks for that.

use std::{env, fs, hash::BuildHasher, io, path::PathBuf};

use kernel_tools::report::{self, FOLDER_VARIABLE as REPORT_VARIABLE, Report};
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use crate::{
    back::{Compiled, Places, llvm::Metadata},
    front::Instance,
    passes::{self, Variants},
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

pub(crate) fn wants_ptx() -> bool {
    folder(PTX_VARIABLE).is_some()
}

pub(crate) fn write_ptx(compiled: &Compiled) -> Result<(), CannotWrite> {
    let mut modules = compiled.variants.iter().flat_map(|variant| &variant.modules);
    modules.try_for_each(|module| write(PTX_VARIABLE, &module.ptx.entry, "ptx", &module.ptx.text))
}

/// What a report tells of a kernel's IR. It is cached with the code, so its places are still numbers.
#[derive(Serialize, Deserialize)]
pub(crate) struct Summary {
    name: String,
    at: Loc,
    block: Option<[u32; 3]>,
    has_shared_slices: bool,
    /// Each one's name, and how many bounds checks it has.
    variants: Vec<(String, usize)>,
    findings: Vec<report::Finding<Loc>>,
}

impl Summary {
    pub(crate) fn new(variants: &Variants, compiled: &Compiled) -> Self {
        let local_bytes =
            compiled.variants[variants.tuned.len()].modules.iter().map(|module| module.ptx.local_bytes()).min();
        let (kernel, findings) = (&variants.checked, passes::report::findings(variants, local_bytes.unwrap_or(0)));
        Self {
            name: kernel.name.clone(),
            at: kernel.at,
            block: kernel.options.block,
            has_shared_slices: !kernel.shared_slices.is_empty(),
            variants: variants.iter().map(|(name, kernel)| (name.to_owned(), kernel.bounds_checks().len())).collect(),
            findings: findings.iter().map(passes::report::Finding::wording).collect(),
        }
    }
}

/// For `cargo kernel`. The kernel must have been compiled with reflection.
pub(crate) fn write_report(
    instance: &Instance<'_>,
    Summary { name, at, block, has_shared_slices, variants, findings }: Summary,
    compiled: &Compiled,
    places: &Places,
    sources: &SourceMap,
) -> Result<(), CannotWrite> {
    let place = |numbered: Loc| {
        let Loc { file, line, column } = places.get(numbered.line);
        report::Place { file: sources.file_name(file).to_owned(), line, column }
    };
    let files = &compiled.files;
    let listed = variants.into_iter().zip(&compiled.variants).map(|((name, checks_left), compiled)| {
        let modules = compiled.modules.iter().map(|module| {
            let inputs = |numbers: &Vec<usize>| numbers.iter().map(|&number| files[number].input.clone()).collect();
            let (entry, files) = (module.ptx.entry.clone(), module.linking.files.as_ref().map(inputs));
            let [nvvm, llvm] = module.nvvm_and_llvm.clone().unwrap_or_default();
            let (architecture, ptx) = (module.ptx.architecture.to_string(), module.ptx.text.clone());
            report::Module { architecture, nvvm, llvm, ptx, entry, files }
        });
        let amd_modules = compiled.amd_modules.iter().map(|module| {
            let [nvvm, llvm] = module.nvvm_and_llvm.clone().unwrap_or_default();
            let Metadata { sgprs, vgprs, spilled_vgprs, lds, scratch, .. } = module.gcn.metadata;
            let (architecture, assembly) = (module.gcn.architecture, module.gcn.assembly.clone());
            report::AmdModule { architecture, nvvm, llvm, assembly, sgprs, vgprs, spilled_vgprs, lds, scratch }
        });
        report::Variant {
            name,
            checks_left,
            lowered: compiled.lowered.clone().unwrap_or_default(),
            modules: modules.collect(),
            amd_modules: amd_modules.collect(),
        }
    });
    let report = Report {
        name,
        signature: instance.signature(),
        place: place(at),
        block,
        has_shared_slices,
        typed: instance.typed(),
        variants: listed.collect(),
        findings: findings.into_iter().map(|finding| finding.map_places(place)).collect(),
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
