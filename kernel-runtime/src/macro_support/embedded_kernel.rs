//! The static that `#[kernel]` leaves in the user's program, and its decoding on first use.

use std::sync::OnceLock;

use kernel_abi::Manifest;

use crate::{
    backend::cpu::{self, CpuFunction},
    code::{Formatter, KernelCode},
};

/// One instance of a kernel as the compiler embeds it: an encoded [`Manifest`], and the tables that it refers to.
pub struct EmbeddedKernel {
    manifest: &'static [u8],
    tables: Tables,
    decoded: OnceLock<&'static KernelCode>,
}

/// The parts of a kernel that only rustc can make.
pub struct Tables {
    /// The functions that make the text of panics and of `println!`.
    pub formatters: &'static [Formatter],
    /// The functions that run one block of a variant on the CPU.
    pub cpu_functions: &'static [CpuFunction],
    /// The contents of the files that the kernel's code is linked with.
    pub blobs: &'static [&'static [u8]],
}

impl EmbeddedKernel {
    /// Makes the static's value. The manifest must come from this version of the compiler.
    pub const fn new(manifest: &'static [u8], tables: Tables) -> Self {
        Self { manifest, tables, decoded: OnceLock::new() }
    }

    /// Gives the kernel, which only the first call decodes.
    #[inline]
    pub fn code(&self) -> &'static KernelCode {
        match self.decoded.get() {
            Some(code) => code,
            None => self.decode(),
        }
    }

    /// Decodes outside the lock, which a child of `fork` could otherwise inherit. A thread that loses a race wastes a
    /// copy.
    #[cold]
    fn decode(&self) -> &'static KernelCode {
        let Tables { formatters, cpu_functions, blobs } = self.tables;
        let code = KernelCode::new(Manifest::decode(self.manifest), formatters, blobs);
        cpu::set_functions(code, cpu_functions);
        self.decoded.get_or_init(|| code)
    }
}
