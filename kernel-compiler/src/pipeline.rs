//! Takes a kernel from the front end's output to the tokens that go in the user's program.

use proc_macro2::TokenStream;

use crate::{
    back::{self, Backend, Compiled, Places, Reflection},
    cache::Cache,
    diagnostic::Diagnostic,
    front::{Instance, Role},
    inspect::{self, Summary},
    ir::Kernel,
    passes::{self, Variants},
    profile::{Profile, Purpose},
    settings,
    source::SourceMap,
};

/// How much of the compiler's work a build wants for a kernel.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Depth {
    /// The build wants only the errors, as `cargo check` does.
    CheckOnly,
    Code(Reflection),
    /// The build wants the code, its listings and the findings, for `cargo kernel`.
    Report,
}

/// Compiles a kernel to an expression of type `&'static EmbeddedKernel`. `runtime` is a path to the runtime crate that
/// is valid in any module.
pub fn compile(
    instance: &Instance<'_>,
    reflection: Reflection,
    sources: &SourceMap,
    runtime: &TokenStream,
) -> Result<TokenStream, Vec<Diagnostic>> {
    let (mut kernel, role) = (instance.lower()?, instance.role());
    let at = kernel.at;
    let refuse = |why| vec![Diagnostic::new(at, why)];
    settings::apply(&mut kernel.options).map_err(|why| refuse(why.to_string()))?;
    let mut backends = back::backends(&mut kernel, role).map_err(|error| vec![error])?;
    let depth = match Profile::of_this_build().purpose {
        _ if role == Role::Kernel && inspect::REPORT_FOLDER.is_set() => Depth::Report,
        Purpose::Check if !backends.iter().any(|backend| backend.always_needs_code()) => Depth::CheckOnly,
        _ => Depth::Code(reflection),
    };

    let places = Places::take_from(&mut kernel);
    let restore = |mut errors: Vec<_>| {
        errors.iter_mut().for_each(|error| places.restore(error));
        errors
    };
    let key = (kernel, role, depth, Vec::from_iter(backends.iter().map(|backend| backend.tool_identity())));
    let compile = |(kernel, role, depth, _)| build(kernel, role, depth, &backends);
    let (summary, compiled) = Cache::of_this_build().get(key, compile).map_err(restore)?;

    let mut embedding = compiled.finish(&mut backends, &places, sources).map_err(|error| vec![error])?;
    embedding.manifest.signature = instance.signature();
    embedding.tracked_variables.extend(settings::VARIABLES);
    if let Some(summary) = summary {
        let written = inspect::write_report(instance, summary, &embedding, &backends, &places, sources);
        written.map_err(|why| refuse(why.to_string()))?;
    }
    match reflection {
        Reflection::On => embedding.manifest.typed = Some(instance.typed()),
        Reflection::Off => back::strip_listings(&mut embedding.manifest),
    }
    Ok(embedding.to_tokens(&places, sources, runtime))
}

/// Runs the passes and the code generators, which is the part that is cached.
fn build(
    kernel: Kernel,
    role: Role,
    depth: Depth,
    backends: &[Box<dyn Backend>],
) -> Result<(Option<Summary>, Compiled), Vec<Diagnostic>> {
    let reflection = match depth {
        Depth::CheckOnly => {
            return Ok((None, Compiled::check(&passes::check(kernel)?, backends).map_err(|error| vec![error])?));
        }
        Depth::Code(reflection) => reflection,
        Depth::Report => Reflection::On,
    };
    let mut variants = passes::prepare(kernel)?;
    if role == Role::Function {
        // A `#[device]` function is never launched, so it gets no variant that depends on launch conditions.
        variants = Variants { proven: None, partial: None, specialised: Vec::new(), ..variants };
    } else {
        variants.tune()?;
    }
    let compiled = Compiled::new(&variants, backends, reflection).map_err(|error| vec![error])?;
    Ok(((depth == Depth::Report).then(|| Summary::new(&variants, &compiled)), compiled))
}
