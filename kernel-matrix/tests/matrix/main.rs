//! The fragments, tiles and pipeline against plain arithmetic, on every device that is here.

mod clusters;
mod misuse;
mod products;

use kernel_runtime::Device;

fn devices() -> Vec<Device> {
    let mut devices = vec![Device::cpu(), Device::sanitizer(), Device::sanitizer64()];
    match Device::best().unwrap() {
        gpu if gpu.is_gpu() => devices.push(gpu),
        _ => eprintln!("skipped the GPU: there is none"),
    }
    devices
}
