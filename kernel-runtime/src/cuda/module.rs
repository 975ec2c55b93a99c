//! Loading a kernel once for each GPU, and launching it.

use std::{
    ffi::{CString, c_int, c_void},
    ptr,
    sync::{Mutex, OnceLock},
};

use cudarc::driver::sys::{self, CUfunction_attribute, CUstream};

use super::{Gpu, link::Jit};
use crate::{
    Resources, Result,
    backend::{Job, lock},
    code::{KernelCode, Variant, Version},
    error::Cause,
    grid::{BlockFit, Shape},
};

/// Where a kernel keeps its loaded code: a list that only grows, so that a launch finds its GPU's without a lock.
#[derive(Default)]
pub struct Modules(OnceLock<Box<Entry>>);

struct Entry {
    ordinal: usize,
    /// Empty after a failure, which may pass: the GPU can be out of memory.
    loaded: OnceLock<Loaded>,
    loading: Mutex<()>,
    next: Modules,
}

pub(super) struct Loaded {
    /// In the order of [`KernelCode::versions`].
    functions: Vec<Function>,
    /// How many of them are tuned.
    tuned: usize,
    pub(super) fit: BlockFit,
}

/// A kernel in a module that is never unloaded.
#[derive(Clone, Copy)]
pub(super) struct Function {
    handle: sys::CUfunction,
    pub(super) resources: Resources,
}

// SAFETY: it belongs to its context, not to a thread.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

impl Modules {
    /// Loaded nowhere.
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    #[inline]
    fn entry(&self, ordinal: usize) -> &Entry {
        let new = || Entry { ordinal, loaded: OnceLock::new(), loading: Mutex::new(()), next: Self::new() };
        let entry = self.0.get_or_init(|| Box::new(new()));
        if entry.ordinal == ordinal { entry } else { entry.next.entry(ordinal) }
    }
}

impl Loaded {
    #[inline]
    pub(super) fn function(&self, version: Version) -> &Function {
        match version {
            Version::Checked => self.functions.last().expect("every kernel has it"),
            Version::Proven(index) => &self.functions[self.tuned + index],
            Version::Tuned(index) => &self.functions[index],
        }
    }
}

/// Block sizes in order of preference, where they fill the GPU equally. A small block spends more time being started,
/// and a large one holds its place until its slowest warp has ended.
const BLOCK_SIZES: [u32; 5] = [256, 128, 512, 64, 32];

impl Gpu {
    #[inline]
    pub(super) fn loaded(&self, code: &'static KernelCode) -> Result<&'static Loaded> {
        let entry = code.modules.entry(self.context.ordinal);
        if let Some(loaded) = entry.loaded.get() {
            return Ok(loaded);
        }
        let _loading = lock(&entry.loading);
        if let Some(loaded) = entry.loaded.get() {
            return Ok(loaded);
        }
        let loaded = self.load_all(code)?;
        Ok(entry.loaded.get_or_init(|| loaded))
    }

    #[cold]
    fn load_all(&self, code: &KernelCode) -> Result<Loaded> {
        let functions =
            code.versions().map(|version| self.compile(code, code.variant(version))).collect::<Result<Vec<_>>>()?;
        // The conditions depend on the block, so it is chosen first: all variants must fit, and the usual one decides.
        let (tuned, plain) = functions.split_at(code.tuned.len());
        let most = plain.iter().map(|it| it.resources.max_threads as u32).min().expect("there is one");
        let mut most_if_tuned = most;
        for (function, _) in tuned.iter().zip(code.tuned).filter(|(_, tuned)| tuned.merging.is_none()) {
            most_if_tuned = most_if_tuned.min(function.resources.max_threads as u32);
            // A block that is alone on its multiprocessor leaves it idle at each barrier, which no wide access makes up for.
            if let Some(size) = code.block.map(|block| block.into_iter().product())
                && size <= most_if_tuned
                && self.blocks_of(function, size, 0)? == 1
                && self.blocks_of(&plain[0], size, 0)? > 1
            {
                most_if_tuned = 0;
            }
        }
        let shared = functions.iter().map(|it| it.resources.shared_memory).max().expect("there is one");
        let (mut best, mut most_resident) = (1, 0);
        let sizes = if code.prefers_few_threads { &[self.traits.warp_size][..] } else { &BLOCK_SIZES };
        for size in sizes.iter().copied().filter(|&size| size <= most && code.block.is_none()) {
            let resident = self.blocks_of(&plain[0], size, 0)? * size;
            if resident > most_resident {
                (best, most_resident) = (size, resident);
            }
        }
        Ok(Loaded { tuned: tuned.len(), functions, fit: BlockFit { best, most, most_if_tuned, shared } })
    }

    /// Has the driver compile a variant for this GPU.
    fn compile(&self, code: &KernelCode, variant: &Variant) -> Result<Function> {
        let (context, kernel) = (&self.context, code.name);
        let wrong = || Cause::WrongArchitecture { kernel, gpu: self.to_string(), has: self.arch, built: variant.ptx };
        let ptx = variant.ptx_for(self.arch).ok_or_else(wrong)?;
        let [source, entry] = [ptx.text, ptx.entry].map(|text| CString::new(text).expect("PTX holds no NUL"));
        let (mut module, mut jit) = (ptr::null_mut(), Jit::new(None));
        let (count, options, values) = (jit.options.len() as u32, jit.options.as_mut_ptr(), jit.values.as_mut_ptr());
        context.enter()?;
        // SAFETY: the source ends in a NUL, and each option has its value.
        let result = unsafe { sys::cuModuleLoadDataEx(&mut module, source.as_ptr().cast(), count, options, values) };
        jit.check(context, result, kernel, ptx)?;
        // SAFETY: the module is loaded, and the name ends in a NUL.
        let get = |function: &mut _| unsafe { sys::cuModuleGetFunction(function, module, entry.as_ptr()) };
        let handle = context.ask("load a kernel", ptr::null_mut(), get)?;
        let resources = self.inspect(handle)?;
        if !code.shared_slices.is_empty() {
            // Without this, a block gets at most 48 KiB in all.
            let room = self.traits.shared_per_block.saturating_sub(resources.shared_memory) as c_int;
            let attribute = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the function is loaded.
            context.call("load a kernel", || unsafe { sys::cuFuncSetAttribute(handle, attribute, room) })?;
        }
        Ok(Function { handle, resources })
    }

    fn inspect(&self, function: sys::CUfunction) -> Result<Resources> {
        use CUfunction_attribute::*;
        let get = |attribute| {
            // SAFETY: it writes only the value.
            let ask = |value: &mut _| unsafe { sys::cuFuncGetAttribute(value, attribute, function) };
            self.context.ask("inspect a kernel", 0, ask).map(|value| value as usize)
        };
        Ok(Resources {
            registers: get(CU_FUNC_ATTRIBUTE_NUM_REGS)?,
            shared_memory: get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?,
            local_memory: get(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)?,
            max_threads: get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
        })
    }

    /// How many such blocks one multiprocessor holds at once.
    pub(super) fn blocks_of(&self, function: &Function, threads: u32, shared: usize) -> Result<u32> {
        // SAFETY: it writes only the number.
        let ask = |blocks: &mut _| unsafe {
            sys::cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function.handle, threads as c_int, shared)
        };
        self.context.ask("inspect a kernel", 0, ask).map(|blocks| blocks as u32)
    }

    /// # Safety
    /// As for [`Backend::run`](crate::backend::Backend::run).
    #[inline]
    pub(super) unsafe fn launch(&self, job: &mut Job, stream: CUstream) -> Result<()> {
        let function = self.loaded(job.code)?.function(job.version).handle;
        // `CU_LAUNCH_PARAM_BUFFER_POINTER`, `_BUFFER_SIZE` and `_END`, which are macros in C.
        let [pointer_tag, size_tag, end] = [1, 2, 0].map(ptr::without_provenance_mut::<c_void>);
        let mut size = job.params.size();
        let mut extra = [pointer_tag, job.params.as_mut_ptr().cast(), size_tag, (&raw mut size).cast(), end];
        let (unpacked, packed, shared) = (ptr::null_mut(), extra.as_mut_ptr(), job.dynamic_shared as u32);
        let Shape { grid: [gx, gy, gz], block: [bx, by, bz] } = job.shape;
        if !job.code.is_cooperative() {
            // SAFETY: the caller's promise. The driver copies the parameters before it returns.
            let launch =
                || unsafe { sys::cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared, stream, unpacked, packed) };
            return self.context.call("launch a kernel", launch);
        }
        let mut attribute = sys::CUlaunchAttribute {
            id: sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
            pad: [0; 4],
            value: sys::CUlaunchAttributeValue { cooperative: 1 },
        };
        let config = sys::CUlaunchConfig {
            gridDimX: gx,
            gridDimY: gy,
            gridDimZ: gz,
            blockDimX: bx,
            blockDimY: by,
            blockDimZ: bz,
            sharedMemBytes: shared,
            hStream: stream,
            attrs: &raw mut attribute,
            numAttrs: 1,
        };
        // SAFETY: as above.
        self.context.call("launch a kernel", || unsafe { sys::cuLaunchKernelEx(&config, function, unpacked, packed) })
    }
}
