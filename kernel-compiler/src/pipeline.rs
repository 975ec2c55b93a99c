//! Takes a kernel from the front end's output to the tokens that go in the user's program.

use std::{collections::BTreeSet, env};

use proc_macro2::TokenStream;

use crate::{
    back::{self, Compiled, Places, Reflection},
    cache::Cache,
    diagnostic::Diagnostic,
    front::{Instance, Role},
    inspect,
    ir::{Architecture, UnknownArchitecture},
    passes::{self, Variants},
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
    if kernel.options.architectures.is_empty() {
        kernel.options.architectures =
            default_architectures().map_err(|why| refuse(format!("{ARCH_VARIABLE} names an {why}")))?;
    }
    let places = Places::take_from(&mut kernel);
    let restore = |mut errors: Vec<_>| {
        errors.iter_mut().for_each(|error| places.restore(error));
        errors
    };
    let compile = |(kernel, role, reflection, is_reported): (_, _, _, bool)| {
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
    let input = (kernel, role, if is_reported { Reflection::On } else { reflection }, is_reported);
    let (summary, mut compiled) = Cache::of_this_build().get(input, compile).map_err(restore)?;
    compiled.locate(&places, sources);
    let report = summary.map(|summary| inspect::write_report(instance, summary, &compiled, &places, sources));
    report.unwrap_or(Ok(())).and_then(|()| inspect::write_ptx(&compiled)).map_err(|why| refuse(why.to_string()))?;

    // This is how cargo learns to rebuild when a variable changes.
    let variables = [ARCH_VARIABLE, inspect::PTX_VARIABLE];
    let tracked = variables.map(|name| format!("const _: Option<&str> = self::option_env!({name:?});")).concat();
    Ok(back::embed(&compiled, instance, reflection, &tracked, &places, sources, runtime))
}

const ARCH_VARIABLE: &str = "KERNEL_ARCH";

fn default_architectures() -> Result<Vec<Architecture>, UnknownArchitecture> {
    let setting = env::var_os(ARCH_VARIABLE).unwrap_or_default();
    let setting = setting.to_string_lossy();
    let names = setting.split(',').map(str::trim).filter(|name| !name.is_empty());
    names.map(Architecture::named).collect::<Result<BTreeSet<_>, _>>().map(Vec::from_iter)
}
