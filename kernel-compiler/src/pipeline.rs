//! Takes a kernel from the front end's output to the tokens that go in the user's program.

use proc_macro2::TokenStream;

use crate::{
    back::{self, Places},
    cache::Cache,
    diagnostic::Diagnostic,
    ir::Kernel,
    passes,
    source::SourceMap,
};

/// An expression of type `&'static KernelCode`. `runtime` is a path to the runtime crate that is valid in any module.
pub fn compile(mut kernel: Kernel, sources: &SourceMap, runtime: &TokenStream) -> Result<TokenStream, Vec<Diagnostic>> {
    let places = Places::take_from(&mut kernel);
    let compile = |kernel| back::items(&passes::prepare(kernel)?).map_err(|error| vec![error]);
    let items = if back::llvm::is_dumping() { compile(kernel) } else { Cache::of_this_build().get(kernel, compile) };
    match items {
        Ok(items) => Ok(back::embed(&places.fill_in(&items, sources), runtime)),
        Err(mut errors) => {
            errors.iter_mut().for_each(|error| places.restore(error));
            Err(errors)
        }
    }
}
