//! Writes what a kernel has become to files, if an environment variable asks for that.

use std::{env, fs, hash::BuildHasher, io, path::PathBuf};

use kernel_abi::{Variant, artifact::Ptx};
use kernel_tools::report::{self, Report};
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use crate::{
    back::{Backend, Compiled, Embedding, Places},
    front::Instance,
    passes::{self, Variants},
    source::{Loc, SourceMap},
};

/// The folder for the reports that `cargo kernel` reads.
pub(crate) const REPORT_FOLDER: OutputFolder = OutputFolder { variable: report::FOLDER_VARIABLE };

/// A folder that an environment variable may name.
#[derive(Clone, Copy)]
pub(crate) struct OutputFolder {
    pub(crate) variable: &'static str,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}; unset {variable}, or set it to a writable folder", file.display())]
pub(crate) struct CannotWrite {
    file: PathBuf,
    variable: &'static str,
    cause: io::Error,
}

impl OutputFolder {
    pub(crate) fn is_set(self) -> bool {
        self.path().is_some()
    }

    /// Writes a file in the folder, or does nothing if the variable is not set.
    pub(crate) fn write(self, stem: &str, extension: &str, text: &str) -> Result<(), CannotWrite> {
        let Some(folder) = self.path() else { return Ok(()) };
        // The hash keeps apart a kernel's variants, and kernels that share a name.
        let file = folder.join(format!("{stem}-{:016x}.{extension}", FxBuildHasher.hash_one(text)));
        let written = fs::create_dir_all(&folder).and_then(|()| fs::write(&file, text));
        written.map_err(|cause| CannotWrite { file, variable: self.variable, cause })
    }

    fn path(self) -> Option<PathBuf> {
        env::var_os(self.variable).filter(|folder| !folder.is_empty()).map(PathBuf::from)
    }
}

/// The part of a report that comes from the IR. It is cached with the code, so its places are still numbers.
#[derive(Serialize, Deserialize)]
pub(crate) struct Summary {
    at: Loc,
    findings: Vec<report::Finding<Loc>>,
}

impl Summary {
    pub(crate) fn new(variants: &Variants, compiled: &Compiled) -> Self {
        // The findings describe NVIDIA's GPUs, and only the PTX tells which arrays stayed out of registers.
        let fastest = compiled.modules(variants.all_tuned().count()).filter_map(|module| module.artifact.ptx());
        let findings = passes::report::findings(variants, fastest.map(Ptx::local_bytes).min().unwrap_or(0));
        Self { at: variants.checked.at, findings: findings.iter().map(passes::report::Finding::wording).collect() }
    }
}

/// Writes a kernel's report for `cargo kernel`. The kernel must have been compiled with reflection.
pub(crate) fn write_report(
    instance: &Instance<'_>,
    Summary { at, findings }: Summary,
    embedding: &Embedding,
    backends: &[Box<dyn Backend>],
    places: &Places,
    sources: &SourceMap,
) -> Result<(), CannotWrite> {
    let place = |numbered: Loc| {
        let Loc { file, line, column } = places.get(numbered.line);
        report::Place { file: sources.file_name(file).to_owned(), line, column }
    };
    let describe = |variant: &Variant| {
        let (name, lowered) = (variant.name.clone(), variant.lowered.clone().unwrap_or_default());
        let mut report = report::Variant { name, checks_left: variant.checks_left, lowered, ..Default::default() };
        for artifact in &variant.artifacts {
            backends.iter().for_each(|backend| backend.report(artifact, embedding, &mut report));
        }
        report
    };
    let manifest = &embedding.manifest;
    let report = Report {
        name: manifest.name.clone(),
        signature: manifest.signature.clone(),
        place: place(at),
        block: manifest.block,
        has_shared_slices: !manifest.shared_slices.is_empty(),
        typed: instance.typed(),
        variants: manifest.variants().map(describe).collect(),
        findings: findings.into_iter().map(|finding| finding.map_places(place)).collect(),
    };
    REPORT_FOLDER.write("kernel", "json", &serde_json::to_string(&report).expect("it is plain data"))
}
