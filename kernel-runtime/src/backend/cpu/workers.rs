//! Sharing a launch's blocks among the host's threads.

use std::{
    sync::{
        Mutex, MutexGuard,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    thread,
};

use kernel_abi::artifact::{CpuCode, Footprint};

use super::{Block, CpuFunction, allocate, cpu_code, free, function, pointer};
use crate::{
    Error, Result,
    backend::{Contents, Job},
    error::Cause,
    hardware::Address,
    util::lock,
};

/// The workers' thread pool, which starts at its first use. Rayon's global pool will not do, since its threads may all
/// be waiting for this device.
static POOL: Mutex<Option<&rayon::ThreadPool>> = Mutex::new(None);

/// Holds the lock of the workers' pool.
pub(crate) struct PoolLock(MutexGuard<'static, Option<&'static rayon::ThreadPool>>);

impl PoolLock {
    pub(crate) fn new() -> Self {
        Self(lock(&POOL))
    }

    fn pool(mut self) -> &'static rayon::ThreadPool {
        let start = || rayon::ThreadPoolBuilder::new().build().expect("the host can start threads");
        self.0.get_or_insert_with(|| Box::leak(Box::new(start())))
    }

    /// Has the next launch start a new pool, in a process that `fork` has left without the threads of this one.
    #[cfg(unix)]
    pub(crate) fn forget_threads(mut self) {
        *self.0 = None;
    }
}

pub(crate) fn worker_count() -> usize {
    PoolLock::new().pool().current_num_threads()
}

/// A launch that is running.
pub(super) struct Run<'a> {
    pub(super) job: &'a Job,
    pub(super) code: &'static CpuCode,
    function: CpuFunction,
    blocks: u64,
    /// The number of the next block that no worker has claimed. Blocks start in ascending order and run to their end,
    /// so one may wait for an earlier one.
    next_block: AtomicU64,
    /// The number of blocks that a worker claims at once.
    claim: u64,
    failed: AtomicBool,
    /// The failure of the lowest block that has one, so that the report does not depend on the workers' timing.
    failure: Mutex<Option<(u64, Error)>>,
}

/// Runs a launch, and gives its panic or deadlock if it has one.
///
/// # Safety
/// As for [`Backend::run`](crate::backend::Backend::run).
pub(super) unsafe fn run(job: &Job) -> Result<Option<Error>> {
    let code = cpu_code(job.code, job.variant_id)?;
    let run = Run {
        job,
        code,
        function: function(job.code, code),
        claim: claim(job, code),
        blocks: job.shape.blocks(),
        next_block: AtomicU64::new(0),
        failed: AtomicBool::new(false),
        failure: Mutex::new(None),
    };
    // All memory is found before anything runs, so that a launch that is refused has written nothing.
    let own = Workspace::new(&run)?;
    if run.blocks == 1 {
        // SAFETY: the caller's promise.
        unsafe { run.work(&own) };
    } else {
        let workers = if job.code.is_cooperative() { run.blocks } else { worker_count() as u64 };
        let others = (1..workers.min(run.blocks)).map(|_| Workspace::new(&run)).collect::<Result<Vec<_>>>()?;
        // SAFETY: the caller's promise, and each worker gets a workspace of its own.
        let work = &|workspace| unsafe { run.work(workspace) };
        if job.code.is_cooperative() {
            thread::scope(|scope| {
                let spawn = |workspace| thread::Builder::new().spawn_scoped(scope, move || work(workspace)).map(drop);
                match others.iter().try_for_each(spawn) {
                    Ok(()) => work(&own),
                    Err(cause) => run.fail(0, Cause::NoThread { cause }.into()),
                }
            });
        } else {
            let share = || {
                PoolLock::new().pool().in_place_scope(|scope| {
                    others.iter().for_each(|workspace| scope.spawn(move |_| work(workspace)));
                    work(&own);
                });
            };
            // One of rayon's threads takes other jobs while it waits, and those could want the device that it has
            // locked.
            match rayon::current_thread_index() {
                Some(_) => thread::scope(|scope| _ = scope.spawn(share)),
                None => share(),
            }
        }
    }
    Ok(lock(&run.failure).take().map(|(_, error)| error))
}

/// Chooses how many blocks a worker claims at once: one if a block can wait for another, and otherwise enough for long
/// loops, but few enough to share uneven work.
fn claim(job: &Job, code: &CpuCode) -> u64 {
    const CLAIMS_PER_WORKER: u64 = 8;
    const MOST_THREADS: u64 = 1 << 16;
    let (blocks, row) = (job.shape.blocks(), u64::from(job.shape.grid[0]));
    if code.interleaved || job.code.is_cooperative() || blocks == 1 {
        return 1;
    }
    let share = blocks.div_ceil(worker_count() as u64 * CLAIMS_PER_WORKER);
    let claim = share.min(MOST_THREADS / u64::from(job.shape.threads_per_block()));
    if claim > row { claim - claim % row } else { claim }
}

impl Run<'_> {
    /// # Safety
    /// As for [`Backend::run`](crate::backend::Backend::run), and no other worker has this workspace.
    unsafe fn work(&self, workspace: &Workspace) {
        let mut block =
            Block::new(self, workspace.shared.start(), workspace.dynamic_shared.start(), workspace.locals.start());
        let grid = self.job.shape.grid;
        while !self.has_failed() {
            let mut number = self.next_block.fetch_add(self.claim, Relaxed);
            if number >= self.blocks {
                break;
            }
            // Another worker's failure does not end a claim, which may hold a lower one.
            let end = self.blocks.min(number + self.claim);
            while number < end {
                block.index = position(number, grid);
                if self.code.spans_blocks {
                    block.span = (grid[0] - block.index[0]).min((end - number) as u32);
                }
                // SAFETY: the caller's promise, and the workspace has the room that the code asked for.
                unsafe { (self.function)(&block) };
                if let Some((_, error)) = block.failure.take() {
                    return self.fail(number, error);
                }
                number += u64::from(block.span);
            }
        }
    }

    fn fail(&self, block: u64, error: Error) {
        self.failed.store(true, Relaxed);
        let mut failure = lock(&self.failure);
        if failure.as_ref().is_none_or(|(earlier, _)| block < *earlier) {
            *failure = Some((block, error));
        }
    }

    #[inline]
    pub(super) fn has_failed(&self) -> bool {
        self.failed.load(Relaxed)
    }

    pub(super) fn threads_per_block(&self) -> usize {
        self.job.shape.threads_per_block() as usize
    }
}

/// The position of the item with this number, counting along x first.
pub(crate) fn position(number: u64, size: [u32; 3]) -> [u32; 3] {
    let (width, height) = (u64::from(size[0]), u64::from(size[1]));
    [(number % width) as u32, (number / width % height) as u32, (number / width / height) as u32]
}

/// The memory that one worker lends to each of its blocks in turn.
struct Workspace {
    shared: Scratch,
    dynamic_shared: Scratch,
    locals: Scratch,
}

impl Workspace {
    fn new(run: &Run<'_>) -> Result<Self> {
        let alive = if run.code.interleaved { run.threads_per_block() } else { 1 };
        let align = run.job.code.shared_slices.iter().map(|slice| slice.align as usize).max().unwrap_or(1);
        let dynamic_shared = Scratch::new(Footprint { size: run.job.dynamic_shared, align }, 1)?;
        Ok(Self {
            dynamic_shared,
            shared: Scratch::new(run.code.shared, 1)?,
            locals: Scratch::new(run.code.local, alive)?,
        })
    }
}

/// Host memory for a kernel's variables. It is zeroed, because a kernel may read what it has not written and Rust may
/// not.
pub(crate) struct Scratch {
    base: Address,
    size: usize,
    align: usize,
}

impl Scratch {
    pub(crate) fn new(Footprint { size, align }: Footprint, copies: usize) -> Result<Self> {
        let size = if size == 0 { 0 } else { size.saturating_mul(copies).saturating_add(align - 1) };
        let base = if size == 0 { 1 } else { allocate(size, Contents::Zeros)? };
        Ok(Self { base, size, align })
    }

    pub(crate) fn start(&self) -> *mut u8 {
        pointer(self.base.next_multiple_of(self.align as Address))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if self.size > 0 {
            // SAFETY: it was allocated in `new`, and the blocks that used it have ended.
            unsafe { free(self.base, self.size) };
        }
    }
}
