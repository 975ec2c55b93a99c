//! Describing the GPUs without opening them, even those that kernels cannot be compiled for.

use std::ffi::c_int;

use super::{
    Hip,
    api::{self, Api, Properties},
};
use crate::{
    Result,
    backend::gpu::{self, Status, text},
    hardware::{Gpu, GpuId},
};

const ACTION: &str = "describe the GPU";

/// Describes each of AMD's GPUs, and fails if there is none.
pub(crate) fn survey() -> Result<Vec<Gpu>> {
    let (count, api) = (gpu::count_with::<Hip>(0)?, api::bind(Api::load)?);
    (0..count).map(|ordinal| describe(&api, ordinal)).collect()
}

fn describe(api: &Api, ordinal: usize) -> Result<Gpu> {
    let (name, arch) = name_and_arch(api, ordinal)?;
    let (device, mut memory, mut pci_id) = (ordinal as c_int, 0, [0u8; 32]);
    // SAFETY: each pointer is to a variable of the size that the call writes.
    unsafe {
        api.hipDeviceTotalMem(&mut memory, device).check(ACTION)?;
        api.hipDeviceGetPCIBusId(pci_id.as_mut_ptr().cast(), pci_id.len() as c_int, device).check(ACTION)?;
    }
    let id = GpuId::primary::<Hip>(ordinal).to_string();
    Ok(Gpu { id, name, arch, memory: memory as u64, installed_memory: None, pci_id: text(&pci_id) })
}

/// The architecture is without the settings of XNACK and SRAM ECC, since our code runs with any.
pub(super) fn name_and_arch(api: &Api, ordinal: usize) -> Result<(String, String)> {
    let mut properties = Properties::ZERO;
    // SAFETY: it writes only the properties.
    unsafe { api.hipGetDevicePropertiesR0600(&mut properties, ordinal as c_int) }.check(ACTION)?;
    let arch = text(&properties.gcn_arch_name).chars().take_while(|&it| it != ':').collect();
    Ok((text(&properties.name), arch))
}
