//! The fragments, tiles and pipeline against plain arithmetic, on every device that is here.

mod clusters;
mod misuse;
mod products;

use kernel_runtime::Device;
use test_support::{Need, has};

/// Returns the device under test if it is a GPU, and skips otherwise.
fn gpu() -> Option<Device> {
    Some(Device::best().unwrap()).filter(|device| has(Need::Gpu, "a GPU", device.is_gpu()))
}

fn devices() -> Vec<Device> {
    [Device::cpu(), Device::sanitizer(), Device::sanitizer64()].into_iter().chain(gpu()).collect()
}
