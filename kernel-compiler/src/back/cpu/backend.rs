//! The CPU as a [`Backend`]. Its artifacts refer to functions that rustc compiles beside the manifest.

use kernel_abi::artifact::{Artifact, Code};

use crate::{
    back::{
        Backend,
        backend::{FinishContext, Generator, Job, Module, Pending},
    },
    diagnostic::Diagnostic,
    ir::{Architecture, Kernel},
    passes::target,
    profile::{Profile, Purpose},
};

pub(in crate::back) struct Cpu;

impl Backend for Cpu {
    fn generators(&self, _: &Kernel) -> Vec<Box<dyn Generator>> {
        vec![Box::new(Cpu)]
    }

    /// Embeds as few functions as the build needs, since rustc spends most of a rebuild on them.
    fn finish(&mut self, modules: &mut [Vec<Module>], context: FinishContext<'_>) -> Result<(), Diagnostic> {
        let mut embed = |module: &mut Module| {
            if let (Code::Cpu(Ok(code)), Pending::Rust(function)) = (&mut module.artifact.code, &module.pending) {
                code.function = context.embedding.add_cpu_function(function.clone());
            }
        };
        match Profile::of_this_build().purpose {
            Purpose::Check => modules.iter_mut().for_each(Vec::clear),
            // All variants give the same results, so the checked one stands for the others.
            Purpose::Draft => {
                let mut modules = modules.iter_mut().flatten();
                let checked = modules.next_back().expect("every kernel has a checked variant");
                embed(checked);
                modules.for_each(|module| module.artifact = checked.artifact.clone());
            }
            Purpose::Full => modules.iter_mut().flatten().for_each(embed),
        }
        Ok(())
    }
}

impl Generator for Cpu {
    fn architecture(&self) -> Option<Architecture> {
        None
    }

    fn runs_tuned_variants(&self) -> bool {
        false
    }

    fn compile(&self, job: Job<'_>) -> Result<Module, Diagnostic> {
        let (code, pending) = match super::code(&*target::specialise(job.kernel, None)?) {
            Ok((code, function)) => (Ok(code), Pending::Rust(function)),
            Err(at) => (Err(at), Pending::Nothing),
        };
        Ok(Module { artifact: Artifact::from(Code::Cpu(code)), pending })
    }
}
