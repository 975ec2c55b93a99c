//! Takes a kernel from the front end's output to the tokens that go in the user's program.

use std::{collections::BTreeSet, env};

use proc_macro2::TokenStream;

use crate::{
    back::{self, Places},
    cache::Cache,
    diagnostic::Diagnostic,
    ir::{Kernel, Sm, UnknownArchitecture},
    passes,
    source::SourceMap,
};

/// An expression of type `&'static KernelCode`. `runtime` is a path to the runtime crate that is valid in any module.
pub fn compile(mut kernel: Kernel, sources: &SourceMap, runtime: &TokenStream) -> Result<TokenStream, Vec<Diagnostic>> {
    if kernel.options.architectures.is_empty() {
        let refuse = |why| vec![Diagnostic::new(kernel.at, format!("{ARCH_VARIABLE} names an {why}"))];
        kernel.options.architectures = default_architectures().map_err(refuse)?;
    }
    let places = Places::take_from(&mut kernel);
    let compile = |kernel| back::items(&passes::prepare(kernel)?).map_err(|error| vec![error]);
    let items = if back::llvm::is_dumping() { compile(kernel) } else { Cache::of_this_build().get(kernel, compile) };
    match items {
        Ok(items) => {
            // This is how cargo learns to rebuild when the variable changes.
            let items = format!("const _: Option<&str> = self::option_env!({ARCH_VARIABLE:?}); {items}");
            Ok(back::embed(&places.fill_in(&items, sources), runtime))
        }
        Err(mut errors) => {
            errors.iter_mut().for_each(|error| places.restore(error));
            Err(errors)
        }
    }
}

const ARCH_VARIABLE: &str = "KERNEL_ARCH";

fn default_architectures() -> Result<Vec<Sm>, UnknownArchitecture> {
    let setting = env::var_os(ARCH_VARIABLE).unwrap_or_default();
    let setting = setting.to_string_lossy();
    let names = setting.split(',').map(str::trim).filter(|name| !name.is_empty());
    names.map(Sm::named).collect::<Result<BTreeSet<_>, _>>().map(Vec::from_iter)
}
