//! Kernels that are described by hand, so that the fake driver knows their parameters and their panic site.

use std::ffi::CStr;

use kernel_abi::{
    FormatterId, Manifest, PanicMessage, Place, Variant,
    artifact::{Artifact, Code, Gcn, GcnMetadata, Ptx},
};
use kernel_runtime::for_macros::KernelCode;
use kernel_tools::Gfx;

/// Makes the kernel `copy`, with this code for GPUs.
pub(crate) fn code(artifacts: impl IntoIterator<Item = Artifact>) -> &'static KernelCode {
    code_from(manifest(artifacts), &[])
}

/// Makes a kernel from a changed [`manifest`], and the contents of the files that it is linked with.
pub(crate) fn code_from(manifest: Manifest, blobs: &'static [&'static [u8]]) -> &'static KernelCode {
    KernelCode::new(manifest, &[|values| format!("got {}", values[0])], blobs)
}

/// Describes the kernel `copy`, with this code for GPUs. The CPU refuses it.
pub(crate) fn manifest(artifacts: impl IntoIterator<Item = Artifact>) -> Manifest {
    let artifacts = artifacts.into_iter().chain([Code::Cpu(Err(Place(1))).into()]).collect();
    Manifest {
        name: "copy".into(),
        signature: "fn copy(from: &[u8], to: &mut [u8])".into(),
        params_size: 40,
        panics: vec![PanicMessage { site: 5, at: Place(0), formatter: FormatterId(0) }],
        checked: Variant {
            name: "checked".into(),
            lowered: None,
            artifacts,
            checks_left: 1,
            can_panic: true,
            loads_in_flight: 1.0,
        },
        places: ["a.rs:1:2", "a.rs:3:4", "a.rs:5:6", "a.rs:7:8"].map(String::from).into(),
        ..Manifest::default()
    }
}

/// Makes an artifact for each vendor's default fake GPU, with the same text.
pub(crate) fn for_each_vendor(text: &CStr) -> [Artifact; 2] {
    [ptx(text.to_str().unwrap(), "sm_70"), gcn(text, Gfx::Gfx942)]
}

pub(crate) fn ptx(text: &str, architecture: &str) -> Artifact {
    Code::Ptx(ptx_module(text, architecture)).into()
}

pub(crate) fn ptx_module(text: &str, architecture: &str) -> Ptx {
    Ptx { version: (8, 7), ..Ptx::new(text.into(), "copy".into(), architecture.parse().unwrap()) }
}

pub(crate) fn gcn(object: &CStr, architecture: Gfx) -> Artifact {
    Code::Gcn(code_object(object, architecture)).into()
}

/// Makes a code object, which the fake driver reads as text.
pub(crate) fn code_object(object: &CStr, architecture: Gfx) -> Gcn {
    let argument_offsets = vec![0, 8, 16, 24, 32, 40, 48];
    Gcn {
        object: object.to_bytes_with_nul().into(),
        assembly: architecture.to_string(),
        entry: "copy".into(),
        architecture,
        metadata: GcnMetadata { sgprs: 16, vgprs: 8, max_threads: 384, argument_offsets, ..GcnMetadata::default() },
    }
}
