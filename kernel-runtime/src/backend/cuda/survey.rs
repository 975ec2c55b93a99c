//! Describing the GPUs without opening them, which would take memory on each and fails on one that is busy.

use std::{
    ffi::{CString, c_char, c_int, c_void},
    ptr,
};

use kernel_tools::{Library, function_table};

use super::{
    Cuda, Status,
    api::{API, Attribute},
};
use crate::{
    Result,
    backend::gpu::{self, Status as _, text},
    hardware::Gpu,
};

/// Describes each of NVIDIA's GPUs, and fails if there is none.
pub(crate) fn survey() -> Result<Vec<Gpu>> {
    (0..gpu::count_with::<Cuda>(0)?).map(describe).collect()
}

fn describe(ordinal: usize) -> Result<Gpu> {
    let (mut device, mut major, mut minor, mut memory) = (0, 0, 0, 0);
    let (mut name, mut pci_id) = ([0u8; 256], [0u8; 32]);
    let check = |status: Status| status.check("describe the GPU");
    // SAFETY: the driver has started, and each pointer is to a variable of the size that the call writes.
    unsafe {
        check(API.cuDeviceGet(&mut device, ordinal as c_int))?;
        check(API.cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int, device))?;
        check(API.cuDeviceGetPCIBusId(pci_id.as_mut_ptr().cast(), pci_id.len() as c_int, device))?;
        check(API.cuDeviceGetAttribute(&mut major, Attribute::ComputeCapabilityMajor, device))?;
        check(API.cuDeviceGetAttribute(&mut minor, Attribute::ComputeCapabilityMinor, device))?;
        check(API.cuDeviceTotalMem_v2(&mut memory, device))?;
    }
    Ok(Gpu {
        id: format!("cuda:{ordinal}"),
        name: text(&name),
        arch: format!("sm_{major}{minor}"),
        memory: memory as u64,
        installed_memory: None,
        pci_id: text(&pci_id),
    })
}

function_table! {
    /// The part of `nvml.h` that measures a GPU's memory. `nvmlMemory_t` is the total, the free and the used bytes.
    struct Nvml {
        fn nvmlInit_v2() -> c_int;
        fn nvmlShutdown() -> c_int;
        fn nvmlDeviceGetHandleByPciBusId_v2(id: *const c_char, device: *mut *mut c_void) -> c_int;
        fn nvmlDeviceGetMemoryInfo(device: *mut c_void, memory: *mut [u64; 3]) -> c_int;
    }
}

/// Asks NVML for the bytes of memory that a GPU has installed. A GPU that shares the host's memory has no such number.
pub(crate) fn installed_memory(pci_id: &str) -> Option<u64> {
    let (nvml, pci_id) = (Nvml::load(Library::Nvml.load().ok()?).ok()?, CString::new(pci_id).ok()?);
    let (mut device, mut memory) = (ptr::null_mut(), [0; 3]);
    // SAFETY: each call writes only its result, and NVML counts its users, so another's use of it goes on.
    unsafe {
        (nvml.nvmlInit_v2() == 0).then_some(())?;
        let is_known = nvml.nvmlDeviceGetHandleByPciBusId_v2(pci_id.as_ptr(), &mut device) == 0
            && nvml.nvmlDeviceGetMemoryInfo(device, &mut memory) == 0;
        nvml.nvmlShutdown();
        is_known.then_some(memory[0])
    }
}
