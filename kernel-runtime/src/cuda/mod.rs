//! NVIDIA's GPUs, through the driver that is found at run time. Only this module knows cudarc.
//!
//! Work goes to the default stream of the GPU's primary context, which other CUDA libraries in the process share.

mod driver;
mod module;
mod queue;

use std::{
    fmt,
    sync::{Mutex, MutexGuard},
};

pub(crate) use self::driver::count;
pub use self::module::Modules;
use self::{driver::Context, queue::Queue};
use crate::{
    Result,
    backend::{Address, Backend, Contents, Job, lock},
    code::{KernelCode, Version},
    error::Cause,
    grid::BlockFit,
    ledger::Ledger,
};

pub(crate) struct Gpu {
    context: Context,
    /// Locked before the ledger.
    queue: Mutex<Queue>,
    ledger: Mutex<Ledger>,
}

/// Gives the same `Gpu` every time.
pub(crate) fn open(ordinal: usize) -> Result<&'static Gpu> {
    static OPEN: Mutex<Vec<&Gpu>> = Mutex::new(Vec::new());
    let mut open = lock(&OPEN);
    if let Some(gpu) = open.iter().find(|gpu| gpu.context.ordinal == ordinal) {
        return Ok(gpu);
    }
    let count = count()?.ok_or(Cause::NoDriver)?;
    if ordinal >= count {
        return Err(Cause::NoSuchGpu { ordinal, count }.into());
    }
    let context = Context::retain(ordinal)?;
    let queue = Mutex::new(Queue::new(context.enter()?)?);
    let gpu = Box::leak(Box::new(Gpu { context, queue, ledger: Mutex::default() }));
    open.push(gpu);
    Ok(gpu)
}

impl Backend for Gpu {
    fn alignment(&self) -> usize {
        256
    }

    fn warp_size(&self) -> u32 {
        32
    }

    fn allocate(&self, size: usize, contents: Contents) -> Result<Address> {
        self.context.enter()?.allocate(size, contents)
    }

    unsafe fn free(&self, address: Address, _: usize) {
        // Only a lost context makes this fail. That is reported by the device's next use, and a drop cannot report it.
        // SAFETY: the caller's promise.
        let _ = self.context.enter().and_then(|gpu| unsafe { gpu.free(address) });
    }

    unsafe fn write(&self, to: Address, from: *const u8, size: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.context.enter()?.write(to, from, size) }
    }

    unsafe fn read(&self, to: *mut u8, from: Address, size: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.context.enter()?.read(to, from, size) }
    }

    fn load(&self, code: &'static KernelCode) -> Result<BlockFit> {
        Ok(module::load(code, &self.context)?.fit)
    }

    fn resident_blocks(&self, code: &'static KernelCode, threads: u32) -> Result<u64> {
        let (loaded, gpu) = (module::load(code, &self.context)?, self.context.enter()?);
        let resident = |version| gpu.resident_threads(loaded.function(version), threads);
        let blocks = resident(Version::Checked)?.min(resident(Version::Proven)?) / threads;
        Ok(u64::from(blocks * self.context.multiprocessors))
    }

    unsafe fn launch(&self, job: Job<'_>) -> Result<()> {
        let function = module::load(job.code, &self.context)?.function(job.version);
        let gpu = self.context.enter()?;
        let mut queue = lock(&self.queue);
        if queue.is_full() {
            queue.drain(gpu, &mut lock(&self.ledger))?;
        }
        job.params.set_panic_record(queue.next_record());
        // SAFETY: the caller's promise, and the record is zeroed and this launch's alone while it runs.
        unsafe {
            match job.code.is_cooperative() {
                true => gpu.launch_together(function, job.shape, job.params)?,
                false => gpu.launch(function, job.shape, job.params)?,
            }
        }
        queue.push(&job);
        Ok(())
    }

    fn settle(&self) -> Result<MutexGuard<'_, Ledger>> {
        let gpu = self.context.enter()?;
        // The long wait holds no lock, so that other threads can go on launching.
        gpu.synchronize()?;
        let mut queue = lock(&self.queue);
        let mut ledger = lock(&self.ledger);
        queue.drain(gpu, &mut ledger)?;
        Ok(ledger)
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.context.fmt(f)
    }
}
