//! Runs the back ends on every variant.

use kernel_abi::Manifest;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    Backend, Embedding, Places,
    backend::{FinishContext, Generator, Job, Module},
    manifest,
    messages::Formatters,
};
use crate::{
    diagnostic::Diagnostic,
    passes::{Variants, target},
    source::SourceMap,
    stack::on_threads,
};

/// Whether the stages before a device's own code are wanted as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reflection {
    Off,
    On,
}

/// A compiled kernel as the cache keeps it, with numbers for its source positions.
#[derive(Serialize, Deserialize)]
pub(crate) struct Compiled {
    /// The manifest, still without its artifacts and its table of places.
    manifest: Manifest,
    formatters: Formatters,
    /// The modules of each back end, for each variant in the order of [`Variants::iter`].
    modules: Vec<Vec<Vec<Module>>>,
}

impl Compiled {
    /// Compiles each variant for each architecture. Each is a job for one core, since LLVM takes most of a build's time.
    pub(crate) fn new(
        variants: &Variants,
        backends: &[Box<dyn Backend>],
        reflection: Reflection,
    ) -> Result<Self, Diagnostic> {
        let mut compiled = Self::without_code(variants, backends, reflection);
        let generators = generators(variants, backends);
        let (checked, mut jobs) = (variants.iter().count() - 1, Vec::new());
        for (variant, (_, kernel)) in variants.iter().enumerate() {
            let job = Job { kernel, is_checked: variant == checked, wants_listings: reflection == Reflection::On };
            for (backend, generator) in &generators {
                if variant >= variants.all_tuned().count() || generator.runs_tuned_variants() {
                    jobs.push((*backend, variant, &**generator, job));
                }
            }
        }

        let compile_all = || jobs.par_iter().map(|&(_, _, generator, job)| generator.compile(job)).collect::<Vec<_>>();
        let modules =
            on_threads(jobs.len(), compile_all).map_err(|error| Diagnostic::new(variants.checked.at, error))?;
        // Of several errors this gives the first in order, so that a build always says the same.
        for (&(backend, variant, ..), module) in jobs.iter().zip(modules) {
            compiled.modules[backend][variant].push(module?);
        }
        Ok(compiled)
    }

    /// Makes no code, for a build that makes nothing to run. It refuses what a GPU lacks, as [`new`](Self::new) does.
    pub(crate) fn check(variants: &Variants, backends: &[Box<dyn Backend>]) -> Result<Self, Diagnostic> {
        for gpu in generators(variants, backends).iter().filter_map(|(_, generator)| generator.architecture()) {
            target::specialise(&variants.checked, Some(gpu))?;
        }
        Ok(Self::without_code(variants, backends, Reflection::Off))
    }

    fn without_code(variants: &Variants, backends: &[Box<dyn Backend>], reflection: Reflection) -> Self {
        let mut formatters = Formatters::default();
        let manifest = manifest::describe(variants, reflection, &mut formatters);
        let modules = backends.iter().map(|_| variants.iter().map(|_| Vec::new()).collect()).collect();
        Self { manifest, formatters, modules }
    }

    /// Lists one variant's modules, by its position in [`Variants::iter`].
    pub(crate) fn modules(&self, variant: usize) -> impl Iterator<Item = &Module> {
        self.modules.iter().flat_map(move |of_backend| &of_backend[variant])
    }

    /// Puts the source positions back, and has each back end finish its modules.
    pub(crate) fn finish(
        self,
        backends: &mut [Box<dyn Backend>],
        places: &Places,
        sources: &SourceMap,
    ) -> Result<Embedding, Diagnostic> {
        let mut embedding = Embedding::new(self.manifest, self.formatters);
        embedding.manifest.places = places.table(sources);
        for (backend, mut modules) in backends.iter_mut().zip(self.modules) {
            backend.finish(&mut modules, FinishContext { embedding: &mut embedding, places, sources })?;
            for (variant, modules) in embedding.manifest.variants_mut().zip(modules) {
                variant.artifacts.extend(modules.into_iter().map(|module| module.artifact));
            }
        }
        Ok(embedding)
    }
}

/// Lists the generators of all back ends, each with its back end's index.
fn generators(variants: &Variants, backends: &[Box<dyn Backend>]) -> Vec<(usize, Box<dyn Generator>)> {
    let mut all = Vec::new();
    for (index, backend) in backends.iter().enumerate() {
        all.extend(backend.generators(&variants.checked).into_iter().map(|generator| (index, generator)));
    }
    all
}
