//! The macros of `kernel-runtime`, which re-exports and documents them.
//!
//! Each attribute expands in two steps. The first leaves the item for rustc and starts a `chain` of macro calls that
//! gathers the `#[device]` items it names. The chain ends in [`finish`], which calls the compiler.

mod cfg;
mod chain;
mod confirm;
mod device;
mod element;
mod export;
mod foreign;
mod host;
mod import;
mod instantiate;
mod kernel;
mod reflect;
mod report;
mod resolver;
mod source;
mod value;

use proc_macro::TokenStream;
use quote::quote;

use crate::chain::{Kind, Reply};

/// Compiles a function for the GPU and the CPU, and leaves a host function that returns a `Call` to launch.
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    report::expand(|| kernel::start(options.into(), item.into()))
}

/// Makes a `fn`, `const`, `type`, `struct`, `enum`, `trait` or inline `mod` usable in kernels, as well as on the host.
#[proc_macro_attribute]
pub fn device(options: TokenStream, item: TokenStream) -> TokenStream {
    report::expand(|| device::start(options.into(), item.into()))
}

/// Compiles a generic kernel, from any crate, for these concrete arguments, and gives the same `Call` as its host
/// function: `instantiate!(library::reduce::<MyType, MyOp>(&x, &mut y))`.
#[proc_macro]
pub fn instantiate(call: TokenStream) -> TokenStream {
    report::expand(|| instantiate::start(call.into()))
}

/// Gives the `Kernel` for a kernel or a `#[device]` function, to look at its code: `reflect!(saxpy)`,
/// `reflect!(power::<f32, 2>)`, `reflect!(Vec3::dot)`.
#[proc_macro]
pub fn reflect(path: TokenStream) -> TokenStream {
    report::expand(|| reflect::start(path.into()))
}

/// Lets a `#[repr(C)]` struct of elements be an element of a buffer.
#[proc_macro_derive(Element)]
pub fn derive_element(item: TokenStream) -> TokenStream {
    report::expand(|| element::derive(&syn::parse(item)?))
}

#[doc(hidden)]
#[proc_macro]
pub fn finish(input: TokenStream) -> TokenStream {
    report::expand(|| {
        let reply = Reply::parse(input.into())?;
        match reply.kind {
            Kind::Kernel => kernel::finish(&reply),
            Kind::Device => device::finish(&reply),
            Kind::GenericKernel => kernel::export(&reply),
            Kind::Instance => instantiate::finish(&reply),
            Kind::Reflected => reflect::finish(&reply),
        }
    })
}

#[doc(hidden)]
#[proc_macro]
pub fn confirm_body(input: TokenStream) -> TokenStream {
    report::expand(|| confirm::expand_body(input.into()))
}

#[doc(hidden)]
#[proc_macro]
pub fn never_gathered(input: TokenStream) -> TokenStream {
    report::expand(|| Err(export::never_gathered(input.into())))
}

#[doc(hidden)]
#[proc_macro]
pub fn as_written(input: TokenStream) -> TokenStream {
    report::expand(|| Ok(report::as_written(input.into())))
}

#[doc(hidden)]
#[proc_macro]
pub fn instantiate_call(input: TokenStream) -> TokenStream {
    report::expand(|| instantiate::call(input.into()))
}

/// The crate that generated code refers to.
fn runtime() -> proc_macro2::TokenStream {
    quote!(::kernel_runtime)
}

/// Gives the path of the runtime's hidden module that generated code uses.
fn private() -> proc_macro2::TokenStream {
    let runtime = runtime();
    quote!(#runtime::for_macros)
}

/// Tells whether rust-analyzer runs the macro. It cannot follow the chain, and needs only the items as the user wrote
/// them.
fn is_in_editor() -> bool {
    let program = std::env::current_exe().unwrap_or_default();
    program.file_name().is_some_and(|name| name.to_string_lossy().contains("rust-analyzer"))
}

/// Gives a span at the user's place, with this macro's edition and its exemption from lints.
fn located_at(span: proc_macro2::Span) -> proc_macro2::Span {
    proc_macro2::Span::call_site().located_at(span)
}
