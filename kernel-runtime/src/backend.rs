//! The seam between what every device shares and what each kind of device does its own way.

use std::{
    fmt,
    sync::{Mutex, MutexGuard, PoisonError},
};

use crate::{
    Result,
    code::{KernelCode, Version},
    grid::{BlockFit, Shape},
    ledger::{Ledger, Use},
    params::Params,
};

/// One device, with one queue: its work runs in the order in which it was given. It displays as the device's name.
pub(crate) trait Backend: fmt::Display + Send + Sync {
    /// What the address of every allocation is a multiple of.
    fn alignment(&self) -> usize;

    fn warp_size(&self) -> u32;

    /// `size` is from 1 to `isize::MAX`.
    fn allocate(&self, size: usize, contents: Contents) -> Result<Address>;

    /// # Safety
    /// These are an allocation's address and size, and no work uses it, now or later.
    unsafe fn free(&self, address: Address, size: usize);

    /// Copies from the host, which may reuse its memory on return. The bytes may include uninitialised padding.
    ///
    /// # Safety
    /// Both ranges are valid, and nothing else uses the one that is written.
    unsafe fn write(&self, to: Address, from: *const u8, size: usize) -> Result<()>;

    /// Copies to the host, and returns when that is done.
    ///
    /// # Safety
    /// As for [`write`](Self::write).
    unsafe fn read(&self, to: *mut u8, from: Address, size: usize) -> Result<()>;

    /// Loads the kernel if this is its first use here, and says which blocks suit both of its variants.
    fn load(&self, code: &'static KernelCode) -> Result<BlockFit>;

    /// How many blocks of this many threads can run at once, in either variant.
    fn resident_blocks(&self, code: &'static KernelCode, threads: u32) -> Result<u64>;

    /// Queues a kernel. If it panics, that goes in the ledger.
    ///
    /// # Safety
    /// The parameters are those that the kernel expects, and its buffers are this device's. The shape is within the
    /// kernel's limits. If the version is the proven one, its conditions hold.
    unsafe fn launch(&self, job: Job<'_>) -> Result<()>;

    /// Waits for all work that was queued before the call, and gives the ledger with that work entered.
    fn settle(&self) -> Result<MutexGuard<'_, Ledger>>;
}

/// A place in a device's memory.
pub(crate) type Address = u64;

/// What new memory holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Contents {
    Zeros,
    Unspecified,
}

/// A launch that has passed every check.
pub(crate) struct Job<'a> {
    pub(crate) code: &'static KernelCode,
    pub(crate) version: Version,
    pub(crate) shape: Shape,
    pub(crate) params: &'a mut Params,
    pub(crate) uses: &'a [Use],
}

/// Ignores poisoning: devices live as long as the process, so one thread's panic must not disable them for the rest.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
