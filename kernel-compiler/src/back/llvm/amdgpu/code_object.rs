//! Links a code object, and reads what it says of its kernel.

use std::{fs, io, process::Command};

use elf::{ElfBytes, endian::LittleEndian, note::Note};
use kernel_abi::artifact::GcnMetadata;
use kernel_tools::Gfx;
use serde::Deserialize;

use crate::{
    back::llvm::error::Error,
    ir::{Kernel, Scalar},
};

/// The path of the Rust toolchain's own `lld`, which `build.rs` finds.
const LINKER: &str = env!("KERNEL_LLD");

/// Links a relocatable object into a shared one, which is all that HIP loads.
pub(super) fn link(relocatable: &[u8]) -> Result<Vec<u8>, Error> {
    let run = || {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("kernel.o"), relocatable)?;
        let mut linker = Command::new(LINKER);
        linker.args(["-flavor", "gnu", "-shared", "--no-undefined", "--threads=1", "kernel.o", "-o", "kernel.hsaco"]);
        let output = linker.current_dir(&folder).output()?;
        if !output.status.success() {
            return Err(io::Error::other(String::from_utf8_lossy(&output.stderr)));
        }
        fs::read(folder.path().join("kernel.hsaco"))
    };
    run().map_err(|cause| Error::Linker { linker: LINKER, cause })
}

/// A kernel's entry in the object's note.
#[derive(Debug, Deserialize)]
struct KernelNote {
    #[serde(rename = ".sgpr_count")]
    sgprs: u32,
    /// The number of vector registers, with the accumulation registers.
    #[serde(rename = ".vgpr_count")]
    vgprs: u32,
    #[serde(rename = ".vgpr_spill_count")]
    spilled_vgprs: u32,
    #[serde(rename = ".group_segment_fixed_size")]
    lds: u32,
    #[serde(rename = ".private_segment_fixed_size")]
    scratch: u32,
    #[serde(rename = ".max_flat_workgroup_size")]
    max_threads: u32,
    #[serde(rename = ".wavefront_size")]
    warp_size: u32,
    #[serde(rename = ".args")]
    arguments: Vec<Argument>,
}

#[derive(Debug, Deserialize)]
struct Argument {
    #[serde(rename = ".offset")]
    offset: u64,
    #[serde(rename = ".size")]
    size: u64,
    #[serde(rename = ".value_kind")]
    kind: String,
}

#[derive(Deserialize)]
struct Kernels {
    #[serde(rename = "amdhsa.kernels")]
    only: [KernelNote; 1],
}

/// Reads the metadata of the object's kernel. It must agree with the bytes that a launch passes, and with the warp size.
pub(super) fn read_metadata(object: &[u8], kernel: &Kernel, architecture: Gfx) -> Result<GcnMetadata, Error> {
    let note = note(object).ok_or_else(|| Error::Llvm("its code object has no metadata".to_owned()))?;
    let Kernels { only: [note] } = rmp_serde::from_slice::<Kernels>(note).map_err(Error::llvm)?;
    let explicit = note.arguments.iter().filter(|it| !it.kind.starts_with("hidden_"));
    let layout = kernel.param_layout();
    let params = kernel.params.iter().map(|(id, param)| (layout.offsets[id], param.ty().size()));
    let passed = [(0, Scalar::Ptr.size())].into_iter().chain(params);
    if !passed.eq(explicit.clone().map(|it| (it.offset, it.size))) || note.warp_size != architecture.warp_size() {
        return Err(Error::Llvm(format!("its code object expects another launch: {note:?}")));
    }
    let KernelNote { sgprs, vgprs, spilled_vgprs, lds, scratch, max_threads, .. } = note;
    let argument_offsets = explicit.map(|it| it.offset as u32).collect();
    Ok(GcnMetadata { sgprs, vgprs, spilled_vgprs, lds, scratch, max_threads, argument_offsets })
}

fn note(object: &[u8]) -> Option<&[u8]> {
    let file = ElfBytes::<LittleEndian>::minimal_parse(object).ok()?;
    let section = file.section_header_by_name(".note").ok()??;
    file.section_data_as_notes(&section).ok()?.find_map(|note| match note {
        Note::Unknown(note) => Some(note.desc),
        _ => None,
    })
}
