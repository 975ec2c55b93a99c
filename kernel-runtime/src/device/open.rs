//! Finding and opening devices. Each gets one engine, which lasts until the process ends.

use std::{
    env,
    sync::{Mutex, OnceLock},
};

use crate::{
    Device, Result,
    backend::{
        cpu::Cpu,
        cuda::Cuda,
        gpu::{self, Context, Driver, Gpu},
        hip::{self, Hip},
        sanitizer,
    },
    engine::Engine,
    error::Cause,
    hardware::GpuId,
    util::lock,
};

impl Device {
    /// The device that `KERNEL_DEVICE` names (`cuda`, `cuda:1`, `hip`, `hip:1`, `cpu`, `sanitizer`, `sanitizer:64`),
    /// in any case, else the first of NVIDIA's GPUs, else the first of AMD's, else the CPU.
    ///
    /// # Errors
    /// If the variable names no device of this machine, or there is a GPU but it fails.
    pub fn best() -> Result<Self> {
        Self::best_for(0)
    }

    /// Opens the best device for one of a machine's processes, which take the machine's GPUs in turn.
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
        Self::open_gpu(GpuId::primary::<Cuda>(ordinal), || Cuda::open(ordinal))
    }

    /// The AMD GPU with this number, from 0. It runs the kernels that name its `gfx` target, in `arch` or
    /// `KERNEL_ARCH`.
    ///
    /// # Errors
    /// If there is no HIP library of ROCm 6 or later, or no such GPU, or it is none of those targets, or it fails.
    pub fn hip(ordinal: usize) -> Result<Self> {
        Self::open_gpu(GpuId::primary::<Hip>(ordinal), || Hip::open(ordinal))
    }

    /// The host's processors, which run the same kernels under the same limits as a GPU.
    pub fn cpu() -> Self {
        static ENGINE: OnceLock<&Engine> = OnceLock::new();
        Self::open_host(&ENGINE, Cpu::native)
    }

    /// The sanitizer: the host, checking every step for races, reads of unwritten shared memory, skipped barriers,
    /// deadlocks, overflow and misuse of `unsafe`. Its findings are delivered as panics are.
    pub fn sanitizer() -> Self {
        static ENGINE: OnceLock<&Engine> = OnceLock::new();
        Self::open_host(&ENGINE, || sanitizer::device("sanitizer", 32))
    }

    /// The [sanitizer](Self::sanitizer) with warps of 64 lanes, as many of AMD's GPUs have.
    pub fn sanitizer64() -> Self {
        static ENGINE: OnceLock<&Engine> = OnceLock::new();
        Self::open_host(&ENGINE, || sanitizer::device("sanitizer:64", 64))
    }

    /// Gives the GPU with this id. Only the first call for it calls `start`, for the driver's context.
    pub(crate) fn open_gpu<D: Driver>(id: GpuId, start: impl FnOnce() -> Result<Context<D>>) -> Result<Self> {
        static OPEN: Mutex<Vec<(GpuId, &Engine)>> = Mutex::new(Vec::new());
        let mut open = lock(&OPEN);
        if let Some((_, engine)) = open.iter().find(|it| it.0 == id) {
            return Ok(Self::new(engine));
        }
        gpu::count_with::<D>(id.ordinal)?;
        let engine = Engine::start(Gpu::new(start()?)?)?;
        open.push((id, engine));
        Ok(Self::new(engine))
    }

    fn open_host(engine: &OnceLock<&'static Engine>, backend: impl FnOnce() -> Cpu) -> Self {
        Self::new(engine.get_or_init(|| Engine::start(backend()).expect("the host has room for the engine")))
    }
}
