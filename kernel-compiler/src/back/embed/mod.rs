//! Puts everything that a launch needs into the user's program, as one static.
//!
//! The manifest goes in as one byte string, which costs rustc almost nothing. Beside it go the things that only rustc
//! can make: functions, and the contents of files.

pub(super) mod lines;

use std::{borrow::Cow, path::PathBuf};

use kernel_abi::{BlobId, Manifest, artifact::CpuFunctionId};
use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, quote};

use super::{Places, messages::Formatters};
use crate::source::SourceMap;

/// Everything that goes into the user's program for one kernel.
pub(crate) struct Embedding {
    pub(crate) manifest: Manifest,
    formatters: Formatters,
    cpu_functions: Vec<String>,
    blobs: Vec<Blob>,
    /// The environment variables whose change must make cargo rebuild the kernel.
    pub(crate) tracked_variables: Vec<&'static str>,
    /// The files whose change must make cargo rebuild the kernel.
    pub(crate) tracked_files: Vec<PathBuf>,
}

/// The contents of a file that the runtime needs.
pub(super) struct Blob {
    pub(super) bytes: Vec<u8>,
    /// A file with these very bytes, which rustc can include faster than it can read a literal.
    pub(super) path: Option<PathBuf>,
}

impl Embedding {
    pub(super) fn new(manifest: Manifest, formatters: Formatters) -> Self {
        let (cpu_functions, blobs, tracked_variables, tracked_files) = Default::default();
        Self { manifest, formatters, cpu_functions, blobs, tracked_variables, tracked_files }
    }

    /// Adds an expression for a function that runs one block on the CPU.
    pub(super) fn add_cpu_function(&mut self, source: String) -> CpuFunctionId {
        self.cpu_functions.push(source);
        CpuFunctionId(self.cpu_functions.len() - 1)
    }

    pub(super) fn add_blob(&mut self, blob: Blob) -> BlobId {
        self.blobs.push(blob);
        BlobId(self.blobs.len() - 1)
    }

    pub(super) fn blob(&self, BlobId(index): BlobId) -> Cow<'static, [u8]> {
        self.blobs[index].bytes.clone().into()
    }

    /// Writes an expression of type `&'static EmbeddedKernel`. `runtime` is a path to the runtime crate.
    pub(crate) fn to_tokens(&self, places: &Places, sources: &SourceMap, runtime: &TokenStream) -> TokenStream {
        let manifest = Literal::byte_string(&self.manifest.encode());
        let [formatters, cpu_functions] = [self.formatters.closures(), &self.cpu_functions]
            .map(|expressions| lines::tokens(&expressions.join(","), places, sources));
        let blobs = self.blobs.iter().map(Blob::expression);
        let variables = &self.tracked_variables;
        let files = self.tracked_files.iter().map(|path| path.to_string_lossy());
        // In a module of their own, the items see none of the user's names and generic parameters.
        quote!({
            mod embedded {
                use #runtime::for_macros::embedded::*;
                #(const _: Option<&str> = self::option_env!(#variables);)*
                #(const _: &[u8] = self::include_bytes!(#files);)*
                pub(super) static KERNEL: EmbeddedKernel = EmbeddedKernel::new(
                    #manifest,
                    Tables { formatters: &[#formatters], cpu_functions: &[#cpu_functions], blobs: &[#(#blobs),*] },
                );
            }
            &embedded::KERNEL
        })
    }
}

impl Blob {
    fn expression(&self) -> TokenStream {
        match self.path.as_ref().map(|path| path.to_string_lossy()) {
            Some(path) => quote!(self::include_bytes!(#path)),
            None => Literal::byte_string(&self.bytes).into_token_stream(),
        }
    }
}
