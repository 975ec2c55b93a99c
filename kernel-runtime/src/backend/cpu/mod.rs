//! The CPU as a device. It runs the Rust that the compiler wrote for a kernel, and a launch has ended when it returns.

mod block;
mod interleave;
pub(crate) mod ops;
mod rows;
mod workers;

use std::{
    alloc::{self, Layout},
    fmt, ptr, slice,
    sync::{Mutex, OnceLock},
    time::{Duration, Instant},
};

use kernel_abi::artifact::{Artifact, CpuCode};
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

#[cfg(unix)]
pub(crate) use self::workers::PoolLock;
pub(crate) use self::workers::{Scratch, position, worker_count};
pub use self::{
    block::{Block, Thread},
    interleave::task,
    rows::{same_order, up_to},
};
use crate::{
    Error, MemoryUse, Resources, Result,
    backend::*,
    code::{KernelCode, VariantId},
    error::{Cause, Refusal},
    hardware::{Address, DeviceProperties, MAX_THREADS},
    util::lock,
};

/// A function that runs all threads of one block. It is sound under the terms of a launch.
pub(crate) type CpuFunction = unsafe fn(&Block<'_>);

/// A kernel's functions, which each variant's [`CpuCode`] chooses from.
#[derive(Default)]
struct Functions(OnceLock<&'static [CpuFunction]>);

/// Gives a kernel that has just been decoded the functions that were embedded with it.
pub(crate) fn set_functions(code: &KernelCode, functions: &'static [CpuFunction]) {
    code.state::<Functions>().0.get_or_init(|| functions);
}

fn function(code: &KernelCode, cpu: &CpuCode) -> CpuFunction {
    code.state::<Functions>().0.get().expect("a kernel with CPU code was embedded")[cpu.function.0]
}

const WARP_SIZE: usize = 32;

/// The properties of the host as a device. The limits are a large GPU's, so that a program meets the same ones on both.
const PROPERTIES: DeviceProperties = DeviceProperties {
    alignment: 1,
    warp_size: WARP_SIZE as u32,
    architecture: None,
    // Each block of a cooperative launch takes one of the host's threads.
    multiprocessors: 1024,
    threads_per_multiprocessor: 1,
    shared_per_block: 227 << 10,
    is_synchronous: true,
};

/// The host as a device. The sanitizer is this same device, with another way of running a launch.
pub(crate) struct Cpu {
    name: &'static str,
    properties: DeviceProperties,
    run_launch: RunLaunch,
}

/// A function that runs a launch to its end with warps of this many lanes, and gives its fault. Its safety conditions
/// are those of [`Backend::run`].
pub(crate) type RunLaunch = unsafe fn(&Job, usize) -> Result<Option<Error>>;

impl Cpu {
    /// Makes the device that runs the Rust which the compiler wrote.
    pub(crate) fn native() -> Self {
        // SAFETY: a `RunLaunch` has the same safety conditions.
        Self::new("CPU", WARP_SIZE, |job, _| unsafe { workers::run(job) })
    }

    pub(crate) fn new(name: &'static str, warp_size: usize, run_launch: RunLaunch) -> Self {
        Self { name, properties: DeviceProperties { warp_size: warp_size as u32, ..PROPERTIES }, run_launch }
    }
}

/// The time at which an event was recorded. A [`RawEvent`] of the CPU is the address of a `Moment`.
type Moment = Mutex<Instant>;

impl Backend for Cpu {
    fn properties(&self) -> &DeviceProperties {
        &self.properties
    }

    fn memory_use(&self) -> Result<MemoryUse> {
        let system =
            System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()));
        Ok(MemoryUse { free: system.available_memory() as usize, total: system.total_memory() as usize })
    }

    fn default_stream(&self) -> RawStream {
        RawStream(0)
    }

    fn new_stream(&self) -> Result<RawStream> {
        Ok(RawStream(0))
    }

    fn is_idle(&self, _: RawStream) -> Result<bool> {
        Ok(true)
    }

    fn synchronize(&self, _: RawStream) -> Result<()> {
        Ok(())
    }

    fn new_event(&self, _: EventPurpose) -> Result<RawEvent> {
        Ok(RawEvent(Box::into_raw(Box::new(Moment::new(Instant::now()))).expose_provenance()))
    }

    fn drop_event(&self, event: RawEvent) {
        // SAFETY: `new_event` made it, and this is its last use.
        drop(unsafe { Box::from_raw(pointer(event.0 as Address).cast::<Moment>()) });
    }

    fn record(&self, event: RawEvent, _: RawStream) -> Result<()> {
        *lock(moment(&event)) = Instant::now();
        Ok(())
    }

    fn stream_wait(&self, _: RawStream, _: RawEvent) -> Result<()> {
        Ok(())
    }

    fn has_passed(&self, _: RawEvent) -> Result<bool> {
        Ok(true)
    }

    fn wait_for(&self, _: RawEvent) -> Result<()> {
        Ok(())
    }

    fn elapsed(&self, start: RawEvent, end: RawEvent) -> Result<Duration> {
        let [start, end] = [start, end].map(|event| *lock(moment(&event)));
        Ok(end.saturating_duration_since(start))
    }

    fn allocate(&self, size: usize, _: MemoryKind, contents: Contents, _: RawStream) -> Result<Address> {
        allocate(size, contents)
    }

    unsafe fn free(&self, address: Address, size: usize, _: MemoryKind, _: RawStream) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { free(address, size) };
        Ok(())
    }

    fn load(&self, code: &'static KernelCode, variant_id: VariantId) -> Result<Resources> {
        let CpuCode { shared, local, .. } = cpu_code(code, variant_id)?;
        Ok(Resources { registers: 0, shared_memory: shared.size, local_memory: local.size, max_threads: MAX_THREADS })
    }

    fn max_resident_blocks(&self, _: &'static KernelCode, _: VariantId, _: u32, _: usize) -> Result<u32> {
        Ok(1)
    }

    unsafe fn run(&self, command: &mut Command, _: RawStream) -> Result<Option<Error>> {
        // SAFETY: the caller's promise. The copy is untyped, so padding is moved but not read.
        unsafe {
            match *command {
                Command::Launch(ref job) => return (self.run_launch)(job, self.properties.warp_size as usize),
                Command::Copy { to, from, size } => ptr::copy_nonoverlapping(pointer(from), pointer(to), size),
                Command::Set { to, word: Word::U8(word), count } => set(to, word, count),
                Command::Set { to, word: Word::U16(word), count } => set(to, word, count),
                Command::Set { to, word: Word::U32(word), count } => set(to, word, count),
            }
        }
        Ok(None)
    }

    unsafe fn new_graph(&self, _: &mut [Command]) -> Result<RawGraph> {
        unreachable!("the CPU is synchronous")
    }

    unsafe fn replay(&self, _: RawGraph, _: RawStream) -> Result<()> {
        unreachable!("it has no graphs")
    }

    fn drop_graph(&self, _: RawGraph) {}
}

impl fmt::Display for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

fn cpu_code(code: &'static KernelCode, variant_id: VariantId) -> Result<&'static CpuCode> {
    let refuse = |&at| Cause::Refused { kernel: code.name, why: Refusal::NeedsNvidia { at: code.place(at) } }.into();
    let artifact = code.variant(variant_id).artifact_for(None);
    artifact.and_then(Artifact::cpu).expect("it is not a tuned one").as_ref().map_err(refuse)
}

fn moment(event: &RawEvent) -> &Moment {
    // SAFETY: `new_event` made it, and it has not been dropped.
    unsafe { &*pointer(event.0 as Address).cast() }
}

/// Allocates host memory with no alignment. `size` must not be zero.
fn allocate(size: usize, contents: Contents) -> Result<Address> {
    // With no alignment to meet, the allocator can hand out zeroed pages without touching them.
    let pointer = match (Layout::array::<u8>(size), contents) {
        // SAFETY: the size is not zero.
        (Ok(layout), Contents::Zeros) => unsafe { alloc::alloc_zeroed(layout) },
        // SAFETY: as above.
        (Ok(layout), Contents::Unspecified) => unsafe { alloc::alloc(layout) },
        (Err(_), _) => ptr::null_mut(),
    };
    if pointer.is_null() {
        return Err(Cause::OutOfMemory { bytes: size, device: "CPU".to_owned() }.into());
    }
    Ok(pointer.expose_provenance() as Address)
}

/// # Safety
/// `address` and `size` describe an allocation that nothing uses.
unsafe fn free(address: Address, size: usize) {
    // SAFETY: the caller's promise, and this is the layout that `allocate` used.
    unsafe { alloc::dealloc(pointer(address), Layout::from_size_align_unchecked(size, 1)) };
}

/// # Safety
/// The memory is the caller's to write, and is aligned.
unsafe fn set<T: Copy>(to: Address, word: T, count: usize) {
    // SAFETY: the caller's promise.
    unsafe { slice::from_raw_parts_mut(pointer(to).cast(), count) }.fill(std::mem::MaybeUninit::new(word));
}

pub(crate) fn pointer(address: Address) -> *mut u8 {
    ptr::with_exposed_provenance_mut(address as usize)
}
