//! Finding and opening devices.

pub(crate) mod event;
pub(crate) mod stream;

use std::{env, fmt, ptr, sync::Arc};

use crate::{
    Buffer, Element, Finished, MemoryUse, Pinned, Result, Stream,
    backend::{
        cpu,
        cuda::Cuda,
        gpu::{self, Driver},
        hip::{self, Hip},
    },
    code::Architecture,
    device::stream::Sealed,
    engine::{Allocation, Engine, Lease},
    error::Cause,
};

/// A GPU or the CPU: where buffers live and kernels run. It displays as its name.
///
/// All handles to one device are equal, and share its own stream, its buffers and its panics. It stays open until the
/// process ends.
#[derive(Clone)]
pub struct Device {
    pub(crate) engine: &'static Engine,
    /// What takes the place of its own stream, in a handle that was made from another library's.
    pub(crate) stream: Option<Arc<Lease>>,
}

impl Device {
    pub(crate) fn new(engine: &'static Engine) -> Self {
        Self { engine, stream: None }
    }

    /// The device that `KERNEL_DEVICE` names (`cuda`, `cuda:1`, `hip`, `hip:1`, `cpu`, `sanitizer`, `sanitizer:64`),
    /// in any case, else the first of NVIDIA's GPUs, else the first of AMD's, else the CPU.
    ///
    /// # Errors
    /// If the variable names no device of this machine, or there is a GPU but it fails.
    pub fn best() -> Result<Self> {
        Self::best_for(0)
    }

    /// The same for one of a machine's processes, which take its GPUs in turn.
    pub(crate) fn best_for(process: usize) -> Result<Self> {
        let turn = |count: Option<usize>| process.checked_rem(count.unwrap_or(0)).unwrap_or(0);
        let setting = env::var_os("KERNEL_DEVICE").unwrap_or_default();
        let setting = setting.to_string_lossy();
        match &*Vec::from_iter(setting.split(':').map(str::trim)).join(":").to_lowercase() {
            "" if Cuda::count()?.is_some_and(|count| count > 0) => Self::cuda(turn(Cuda::count()?)),
            "" if hip::has_gpu()? => Self::hip(0),
            "cuda" => Self::cuda(turn(Cuda::count()?)),
            "hip" => Self::hip(0),
            "" | "cpu" => Ok(Self::cpu()),
            "sanitizer" | "sanitizer:32" => Ok(Self::sanitizer()),
            "sanitizer:64" => Ok(Self::sanitizer64()),
            other => match other.split_once(':').map(|(kind, ordinal)| (kind, ordinal.parse())) {
                Some(("cuda", Ok(ordinal))) => Self::cuda(ordinal),
                Some(("hip", Ok(ordinal))) => Self::hip(ordinal),
                _ => Err(Cause::UnknownDevice { setting: setting.into_owned() }.into()),
            },
        }
    }

    /// The NVIDIA GPU with this number, from 0.
    ///
    /// # Errors
    /// If there is no driver or no such GPU, or it fails.
    pub fn cuda(ordinal: usize) -> Result<Self> {
        Ok(Self::new(gpu::open::<Cuda>(ordinal)?))
    }

    /// The AMD GPU with this number, from 0. It runs the kernels that name its `gfx` target, in `arch` or `KERNEL_ARCH`.
    ///
    /// # Errors
    /// If there is no HIP library of ROCm 6 or later, or no such GPU, or it is none of those targets, or it fails.
    pub fn hip(ordinal: usize) -> Result<Self> {
        Ok(Self::new(gpu::open::<Hip>(ordinal)?))
    }

    /// The host's processors, which run the same kernels under the same limits as a GPU.
    pub fn cpu() -> Self {
        Self::new(cpu::open(cpu::Mode::Native))
    }

    /// The host again, checking every step for races, reads of unwritten shared memory, skipped barriers, deadlocks,
    /// overflow and misuse of `unsafe`. What it finds is delivered as a panic is.
    pub fn sanitizer() -> Self {
        Self::new(cpu::open(cpu::Mode::Sanitizer))
    }

    /// The same with warps of 64 lanes, as many of AMD's GPUs have.
    pub fn sanitizer64() -> Self {
        Self::new(cpu::open(cpu::Mode::WideSanitizer))
    }

    /// Whether it is neither the CPU nor a sanitizer.
    pub fn is_gpu(&self) -> bool {
        !self.engine.traits.works_at_once
    }

    /// Of an NVIDIA GPU: 90 for `sm_90`.
    pub fn compute_capability(&self) -> Option<u32> {
        let Architecture::Nvidia(arch) = self.engine.traits.architecture? else { return None };
        Some(arch.number)
    }

    /// A buffer with a copy of `data`.
    ///
    /// # Errors
    /// If the device has no room for it.
    pub fn upload<T: Element>(&self, data: &[T]) -> Result<Buffer<T>> {
        Buffer::upload(self, data)
    }

    /// A buffer of `len` elements whose bytes are all zero.
    ///
    /// # Errors
    /// If the device has no room for it.
    pub fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        Buffer::zeros(self.target(), len)
    }

    /// Zeroed memory of the host's, which copies can use while the host and the device's kernels go on.
    ///
    /// # Errors
    /// If the host cannot lock that much.
    pub fn pinned<T: Element>(&self, len: usize) -> Result<Pinned<T>> {
        Pinned::zeros(self, len)
    }

    /// A new queue, whose work may overlap with other work.
    ///
    /// # Errors
    /// If the device has failed.
    pub fn stream(&self) -> Result<Stream> {
        Stream::new(self)
    }

    /// How much memory it has, and how much is free. A dropped buffer counts as free once its work has been waited for.
    ///
    /// # Errors
    /// If the device has failed.
    pub fn memory(&self) -> Result<MemoryUse> {
        self.engine.backend.memory_use()
    }

    /// Waits for everything that has been queued on this device, on any stream.
    ///
    /// # Errors
    /// If a kernel panicked. Each panic is returned once, and the device stays usable.
    pub fn synchronize(&self) -> Result<()> {
        self.target().refuse_recording("`synchronize`")?;
        self.engine.synchronize(None)
    }

    /// [`synchronize`](Self::synchronize) as a future, for any executor.
    pub fn finished(&self) -> Finished {
        Finished::new(self.target(), None)
    }

    pub(crate) fn check_owns(&self, what: &'static str, owner: &Device) -> Result<()> {
        match self == owner {
            true => Ok(()),
            false => Err(Cause::Foreign { what, owner: owner.clone(), user: self.clone() }.into()),
        }
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.engine, other.engine)
    }
}

impl Eq for Device {}

// A back end's state is behind locks, and is consistent whenever the user's code runs.
impl std::panic::UnwindSafe for Device {}
impl std::panic::RefUnwindSafe for Device {}
impl std::panic::RefUnwindSafe for Lease {}
impl std::panic::RefUnwindSafe for Allocation {}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.engine.backend.to_string())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}
