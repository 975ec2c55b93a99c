//! The CPU as a device. It runs the Rust that the compiler wrote for a kernel, and a launch has ended when it returns.

mod block;
mod interleave;
pub(crate) mod ops;
mod workers;

use std::{
    alloc::{self, Layout},
    fmt, ptr,
    sync::{LazyLock, Mutex, MutexGuard},
};

pub use self::{
    block::{Block, Thread},
    interleave::task,
};
use crate::{
    Result,
    backend::{Address, Backend, Contents, Job, lock},
    code::KernelCode,
    error::Cause,
    grid::{BlockFit, MAX_THREADS},
    ledger::Ledger,
};

/// One variant of a kernel, for the CPU.
pub struct CpuCode {
    /// Runs all threads of one block. It is sound under the terms of a launch.
    pub run: unsafe fn(&Block<'_>),
    /// The memory of a block.
    pub shared: Footprint,
    /// The memory of a thread, which is not on the stack because it may be large.
    pub local: Footprint,
    /// Whether a block's threads take turns, so that all of them are alive at once.
    pub interleaved: bool,
    /// Where its barriers and warp operations are, as `file:line:column`.
    pub waits: &'static [&'static str],
}

/// Room for a kernel's variables.
#[derive(Clone, Copy)]
pub struct Footprint {
    /// In bytes, and a multiple of `align`.
    pub size: usize,
    /// In bytes.
    pub align: usize,
}

const WARP_SIZE: usize = 32;

#[derive(Default)]
pub(crate) struct Cpu {
    ledger: Mutex<Ledger>,
}

pub(crate) fn open() -> &'static Cpu {
    static CPU: LazyLock<Cpu> = LazyLock::new(Cpu::default);
    &CPU
}

impl Backend for Cpu {
    fn alignment(&self) -> usize {
        1
    }

    fn warp_size(&self) -> u32 {
        WARP_SIZE as u32
    }

    fn allocate(&self, size: usize, contents: Contents) -> Result<Address> {
        // With no alignment to meet, the allocator can hand out zeroed pages without touching them.
        let pointer = match (Layout::array::<u8>(size), contents) {
            // SAFETY: the size is not zero.
            (Ok(layout), Contents::Zeros) => unsafe { alloc::alloc_zeroed(layout) },
            // SAFETY: as above.
            (Ok(layout), Contents::Unspecified) => unsafe { alloc::alloc(layout) },
            (Err(_), _) => ptr::null_mut(),
        };
        if pointer.is_null() {
            return Err(Cause::OutOfMemory { bytes: size, device: self.to_string() }.into());
        }
        Ok(pointer.expose_provenance() as Address)
    }

    unsafe fn free(&self, address: Address, size: usize) {
        // SAFETY: the caller's promise, and this is the layout that `allocate` used.
        unsafe { alloc::dealloc(pointer(address), Layout::from_size_align_unchecked(size, 1)) };
    }

    unsafe fn write(&self, to: Address, from: *const u8, size: usize) -> Result<()> {
        // SAFETY: the caller's promise. The copy is untyped, so padding is moved but not read.
        unsafe { ptr::copy_nonoverlapping(from, pointer(to), size) };
        Ok(())
    }

    unsafe fn read(&self, to: *mut u8, from: Address, size: usize) -> Result<()> {
        // SAFETY: as for `write`.
        unsafe { ptr::copy_nonoverlapping(pointer(from), to, size) };
        Ok(())
    }

    fn load(&self, _: &'static KernelCode) -> Result<BlockFit> {
        // What a GPU chooses for most kernels, so that a program meets the same blocks on both.
        Ok(BlockFit { best: 256, most: MAX_THREADS as u32 })
    }

    fn resident_blocks(&self, _: &'static KernelCode, _: u32) -> Result<u64> {
        // About what a large GPU holds. Each takes one of the host's threads.
        Ok(1024)
    }

    unsafe fn launch(&self, job: Job<'_>) -> Result<()> {
        // SAFETY: the caller's promise.
        let failure = unsafe { workers::run(&job)? };
        lock(&self.ledger).enter(job.uses, failure);
        Ok(())
    }

    fn settle(&self) -> Result<MutexGuard<'_, Ledger>> {
        Ok(lock(&self.ledger))
    }
}

impl fmt::Display for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("CPU")
    }
}

fn pointer(address: Address) -> *mut u8 {
    ptr::with_exposed_provenance_mut(address as usize)
}
