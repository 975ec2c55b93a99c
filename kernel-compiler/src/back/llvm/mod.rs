//! Makes GPU code with the LLVM that rustc has loaded, or on request with NVIDIA's libNVVM.
//!
//! `lower` writes a kernel as LLVM assembly, asking a `Target` for whatever differs between GPUs, and `codegen` has
//! LLVM parse, optimise and compile it. LLVM's version follows the user's rustc. Its assembly is more stable than its C
//! interface, which also lacks things that we need, so we write text. We never parse the IR that it prints: only
//! `amdgpu/errata.rs` looks at optimised instructions, through the C interface.

mod amdgpu;
mod codegen;
mod error;
#[cfg(any(test, feature = "jit"))]
pub mod host;
mod lower;
mod nvptx;
mod target;
mod text;

pub(crate) use self::{
    amdgpu::before_gcn,
    nvptx::{libnvvm_identity, module_from_text, nvvm_and_llvm, with_places},
};
pub use self::{
    amdgpu::gcn,
    nvptx::{architectures, atomic_instruction, hangs_after_panic, lto_ir, ptx},
};
