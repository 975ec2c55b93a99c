//! Describing the GPUs without opening them, which would take memory on each and fails on one that is busy.

use std::{
    ffi::{CString, c_char, c_int, c_void},
    ptr,
};

use kernel_tools::Library;

use super::{
    Cuda, Status,
    api::{self, Attribute},
};
use crate::{
    Result,
    backend::gpu::{self, Status as _, text},
    hardware::Gpu,
};

/// It is an error if there are none.
pub(crate) fn survey() -> Result<Vec<Gpu>> {
    (0..gpu::count_with::<Cuda>(0)?).map(describe).collect()
}

fn describe(ordinal: usize) -> Result<Gpu> {
    let (mut device, mut major, mut minor, mut memory) = (0, 0, 0, 0);
    let (mut name, mut pci_id) = ([0u8; 256], [0u8; 32]);
    let check = |status: Status| status.check("describe the GPU");
    // SAFETY: the driver has started, and each pointer is to a variable of the size that the call writes.
    unsafe {
        check(api::cuDeviceGet(&mut device, ordinal as c_int))?;
        check(api::cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int, device))?;
        check(api::cuDeviceGetPCIBusId(pci_id.as_mut_ptr().cast(), pci_id.len() as c_int, device))?;
        check(api::cuDeviceGetAttribute(&mut major, Attribute::ComputeCapabilityMajor, device))?;
        check(api::cuDeviceGetAttribute(&mut minor, Attribute::ComputeCapabilityMinor, device))?;
        check(api::cuDeviceTotalMem_v2(&mut memory, device))?;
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

/// Only NVML knows it, and not for GPUs that share the host's memory.
pub(crate) fn installed_memory(pci_id: &str) -> Option<u64> {
    type Plain = unsafe extern "C" fn() -> c_int;
    type Find = unsafe extern "C" fn(*const c_char, *mut *mut c_void) -> c_int;
    // `nvmlMemory_t` is the total, the free and the used bytes.
    type Measure = unsafe extern "C" fn(*mut c_void, *mut [u64; 3]) -> c_int;
    let (nvml, pci_id) = (Library::Nvml.load().ok()?, CString::new(pci_id).ok()?);
    let (mut device, mut memory) = (ptr::null_mut(), [0; 3]);
    // SAFETY: the types are those of `nvml.h`, and NVML counts its users, so another's use of it goes on.
    unsafe {
        let (start, stop) = (nvml.get::<Plain>("nvmlInit_v2").ok()?, nvml.get::<Plain>("nvmlShutdown").ok()?);
        let find = nvml.get::<Find>("nvmlDeviceGetHandleByPciBusId_v2").ok()?;
        let measure = nvml.get::<Measure>("nvmlDeviceGetMemoryInfo").ok()?;
        (start() == 0).then_some(())?;
        let is_known = find(pci_id.as_ptr(), &mut device) == 0 && measure(device, &mut memory) == 0;
        stop();
        is_known.then_some(memory[0])
    }
}
