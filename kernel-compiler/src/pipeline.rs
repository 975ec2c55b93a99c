//! Takes a kernel from the front end's output to the tokens that go in the user's program.

use proc_macro2::TokenStream;

use crate::{
    back::{self, Compiled, Linker, Places, Reflection},
    cache::Cache,
    diagnostic::Diagnostic,
    front::{Instance, Role},
    inspect,
    passes::{self, Variants},
    settings,
    source::SourceMap,
};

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
    let compile = |(kernel, role, reflection, is_reported, _): (_, _, _, bool, _)| {
        let mut variants = passes::prepare(kernel)?;
        if role == Role::Function {
            // What a launch could prove says nothing about a call.
            variants = Variants { proven: None, specialised: Vec::new(), ..variants };
        } else {
            variants.tune()?;
        }
        let compiled = Compiled::new(&variants, reflection).map_err(|error| vec![error])?;
        Ok((is_reported.then(|| inspect::Summary::new(&variants, &compiled)), compiled))
    };

    let is_reported = role == Role::Kernel && inspect::wants_report();
    let input = (kernel, role, if is_reported { Reflection::On } else { reflection }, is_reported, libnvvm);
    let (summary, mut compiled) = Cache::of_this_build().get(input, compile).map_err(restore)?;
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
