//! Linking, cubins, export and foreign kernels, with NVIDIA's real tools. What needs no GPU is checked without one.

mod cubins;
#[path = "../../examples/cupy.rs"]
mod cupy;
mod export;
mod foreign;
mod libdevice;
mod linking;
#[path = "../../examples/lto.rs"]
mod lto;
mod nvtx;
#[path = "../../../suite/support.rs"]
#[expect(dead_code, reason = "it is the main suite's")]
mod support;

use kernel_runtime::{Device, Kernel, Listing, Stage};
use test_support::{Need, has};

fn sass(kernel: Kernel) -> String {
    kernel.code(Listing::of(Stage::Sass).arch("sm_90")).unwrap()
}

/// Returns the GPU under test if it is of sm_90, the one kind that the cubins here are for, and skips otherwise.
fn hopper() -> Option<Device> {
    support::gpu().filter(|gpu| has(Need::Hopper, "a GPU of sm_90", gpu.compute_capability() == Some(90)))
}
