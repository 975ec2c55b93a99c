//! Takes a kernel from the front end's output to the tokens that go in the user's program.

use proc_macro2::TokenStream;

use crate::{
    back::{self, Compiled, Linker, Places, Reflection},
    cache::Cache,
    diagnostic::Diagnostic,
    front::{Instance, Role},
    inspect,
    ir::Kernel,
    passes::{self, Variants},
    profile::{Profile, Purpose},
    settings,
    source::SourceMap,
};

/// What a build wants of a kernel.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Depth {
    Mistakes,
    Code(Reflection),
    /// For `cargo kernel`.
    Report,
}

/// An expression of type `&'static KernelCode`. `runtime` is a path to the runtime crate that is valid in any module.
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
    let mut linker = Linker::new(&mut kernel, role).map_err(|error| vec![error])?;
    let libnvvm = kernel.options.toolchain.needs_libnvvm().then(back::llvm::libnvvm_identity);
    let places = Places::take_from(&mut kernel);
    let restore = |mut errors: Vec<_>| {
        errors.iter_mut().for_each(|error| places.restore(error));
        errors
    };
    let depth = match Profile::of_this_build().purpose {
        _ if role == Role::Kernel && inspect::wants_report() => Depth::Report,
        // Only NVIDIA's tools can find mistakes in the code itself.
        Purpose::Check if !inspect::wants_ptx() && libnvvm.is_none() && !linker.has_work() => Depth::Mistakes,
        _ => Depth::Code(reflection),
    };
    let compile = |(kernel, role, depth, _)| build(kernel, role, depth);
    let (summary, mut compiled) =
        Cache::of_this_build().get((kernel, role, depth, libnvvm), compile).map_err(restore)?;
    compiled.locate(&places, sources);
    linker.finish(&mut compiled).map_err(|error| vec![error])?;
    let report = summary.map(|summary| inspect::write_report(instance, summary, &compiled, &places, sources));
    report.unwrap_or(Ok(())).and_then(|()| inspect::write_ptx(&compiled)).map_err(|why| refuse(why.to_string()))?;

    // This is how cargo learns to rebuild when a variable or a file changes.
    let variables = settings::VARIABLES.iter().chain(&[inspect::PTX_VARIABLE]).chain(linker.variables());
    let variables = variables.map(|name| format!("const _: Option<&str> = self::option_env!({name:?});"));
    let files = linker.files_read().map(|path| format!("const _: &[u8] = self::include_bytes!({path:?});"));
    let tracked: String = variables.chain(files).collect();
    Ok(back::embed(&compiled, instance, reflection, &tracked, &places, sources, runtime))
}

/// The part that is cached.
fn build(kernel: Kernel, role: Role, depth: Depth) -> Result<(Option<inspect::Summary>, Compiled), Vec<Diagnostic>> {
    let reflection = match depth {
        Depth::Mistakes => return Ok((None, Compiled::outline(&passes::check(kernel)?).map_err(|error| vec![error])?)),
        Depth::Code(reflection) => reflection,
        Depth::Report => Reflection::On,
    };
    let mut variants = passes::prepare(kernel)?;
    if role == Role::Function {
        // What a launch could prove says nothing about a call.
        variants = Variants { proven: None, specialised: Vec::new(), ..variants };
    } else {
        variants.tune()?;
    }
    let compiled = Compiled::new(&variants, reflection).map_err(|error| vec![error])?;
    Ok(((depth == Depth::Report).then(|| inspect::Summary::new(&variants, &compiled)), compiled))
}
