//! The CUDA C++ side: the `.cu` files, compiled by nvcc for this GPU and launched through cudarc's thinnest layer.

use std::{
    ffi::{CString, c_void},
    fs,
    marker::PhantomData,
    ptr,
    sync::Arc,
};

use cudarc::driver::{CudaContext, result, sys};
use kernel_runtime::Element;
use kernel_tools::Program;

use super::{Result, params::Param, threads::Shape};

pub type Args<'a> = &'a [Param];

const DEFAULT_STREAM: sys::CUstream = ptr::null_mut();

/// A loaded module of CUDA C++ twins. It shares the GPU's primary context, and that context's default stream, with the
/// runtime.
pub struct Baseline {
    pub context: Arc<CudaContext>,
    module: sys::CUmodule,
}

impl Baseline {
    /// Runs nvcc for a compute capability, and gives the cubin. It does not use the GPU, so any thread may call it.
    pub fn compile(source: &str, (major, minor): (i32, i32)) -> Result<Vec<u8>> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("baseline.cu"), source)?;
        let args = ["-O3", &format!("-arch=sm_{major}{minor}"), "-cubin", "baseline.cu"];
        if !Program::Nvcc.command()?.args(args).current_dir(&folder).status()?.success() {
            return Err("nvcc could not compile the baseline".into());
        }
        Ok(fs::read(folder.path().join("baseline.cubin"))?)
    }

    /// Loads a `cubin` that [`Self::compile`] made.
    pub fn load(context: &Arc<CudaContext>, cubin: &[u8]) -> Result<Self> {
        context.bind_to_thread()?;
        // SAFETY: it is a whole cubin, and the context is current.
        let module = unsafe { result::module::load_data(cubin.as_ptr().cast())? };
        Ok(Self { context: context.clone(), module })
    }

    /// Returns a closure that launches a twin. The arguments must be what the kernel expects, for this shape.
    pub fn launcher<'a>(
        &self,
        name: &str,
        shape: Shape,
        args: Args<'a>,
    ) -> Result<impl FnMut() -> Result<()> + use<'a>> {
        self.launcher_on(DEFAULT_STREAM, name, shape, args)
    }

    /// Captures so many launches of a kernel, one after another. The arguments are as for a launcher.
    pub fn graph(&self, name: &str, shape: Shape, args: Args<'_>, launches: usize) -> Result<Graph> {
        // The default stream cannot be captured.
        let stream = result::stream::create(result::stream::StreamKind::NonBlocking)?;
        let mut launch = self.launcher_on(stream, name, shape, args)?;
        let mut ready = ptr::null_mut();
        // SAFETY: each handle is used between its making and its destruction.
        unsafe {
            result::stream::begin_capture(stream, sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL)?;
            (0..launches).try_for_each(|_| launch())?;
            let captured = result::stream::end_capture(stream)?;
            sys::cuGraphInstantiateWithFlags(&mut ready, captured, 0).result()?;
            result::graph::destroy(captured)?;
            result::stream::destroy(stream)?;
        }
        Ok(Graph(ready))
    }

    fn launcher_on<'a>(
        &self,
        stream: sys::CUstream,
        name: &str,
        shape: Shape,
        args: Args<'a>,
    ) -> Result<impl FnMut() -> Result<()> + use<'a>> {
        // SAFETY: the module is never unloaded.
        let function = unsafe { result::module::get_function(self.module, CString::new(name)?)? };
        let mut params: Vec<*mut c_void> = args.iter().map(Param::place).collect();
        let [grid, block] = [shape.blocks, shape.threads].map(|[x, y, z]| (x as u32, y as u32, z as u32));
        // SAFETY: each case passes what its kernel expects.
        Ok(move || unsafe { result::launch_kernel(function, grid, block, 0, stream, &mut params).map_err(Into::into) })
    }
}

pub struct Graph(sys::CUgraphExec);

impl Graph {
    pub fn replay(&self) -> Result<()> {
        // SAFETY: it is alive, and each case keeps the memory that it gave to the launches.
        unsafe { result::graph::launch(self.0, DEFAULT_STREAM)? };
        Ok(())
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: it is destroyed once, and the driver lets queued replays end.
        let _ = unsafe { result::graph::exec_destroy(self.0) };
    }
}

/// The baseline's own allocation, since a `Buffer` does not tell its address.
pub struct Memory<T> {
    address: sys::CUdeviceptr,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Element> Memory<T> {
    pub fn zeros(len: usize) -> Result<Self> {
        // SAFETY: it is filled before anything reads it, and zero is a valid element.
        unsafe {
            let memory = Self { address: result::malloc_sync(len * size_of::<T>())?, len, element: PhantomData };
            result::memset_d8_sync(memory.address, 0, len * size_of::<T>())?;
            Ok(memory)
        }
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn write(&mut self, start: usize, values: &[T]) -> Result<()> {
        // SAFETY: the allocation has room for the values there.
        unsafe { result::memcpy_htod_sync(self.address_of(start, values.len()), values)? };
        Ok(())
    }

    pub fn read(&self, start: usize, values: &mut [T]) -> Result<()> {
        let address = self.address_of(start, values.len());
        // SAFETY: the allocation has so many elements there, and the copy waits for the kernels.
        unsafe { result::memcpy_dtoh_sync(values, address)? };
        Ok(())
    }

    /// Queues a copy, and does not wait for it.
    pub fn copy_to(&self, to: &Self) -> Result<()> {
        let (to, bytes) = (to.address_of(0, self.len), self.len * size_of::<T>());
        // SAFETY: both hold that many bytes, and dropping either waits for the copy.
        unsafe { result::memcpy_dtod_async(to, self.address, bytes, DEFAULT_STREAM)? };
        Ok(())
    }

    fn address_of(&self, start: usize, len: usize) -> sys::CUdeviceptr {
        assert!(start + len <= self.len);
        self.address + (start * size_of::<T>()) as u64
    }
}

impl<T> Drop for Memory<T> {
    fn drop(&mut self) {
        // SAFETY: it is freed once, and freeing waits for queued work. Only a lost context fails, which was reported.
        let _ = unsafe { result::free_sync(self.address) };
    }
}

/// Page-locked memory, whose copies are only queued.
pub struct HostMemory<T> {
    start: *mut T,
    len: usize,
}

impl<T: Element + Copy> HostMemory<T> {
    pub fn new(values: &[T]) -> Result<Self> {
        // SAFETY: the allocation is aligned to a page, and has room for the values.
        unsafe {
            let start = result::malloc_host(size_of_val(values), 0)?.cast::<T>();
            start.copy_from_nonoverlapping(values.as_ptr(), values.len());
            Ok(Self { start, len: values.len() })
        }
    }

    pub fn copy_to(&self, to: &Memory<T>) -> Result<()> {
        // SAFETY: both hold that many bytes, and dropping either waits for the copy.
        unsafe { sys::cuMemcpyAsync(to.address, self.start as _, self.size_like(to), DEFAULT_STREAM).result()? };
        Ok(())
    }

    pub fn copy_from(&mut self, from: &Memory<T>) -> Result<()> {
        // SAFETY: as above.
        unsafe { sys::cuMemcpyAsync(self.start as _, from.address, self.size_like(from), DEFAULT_STREAM).result()? };
        Ok(())
    }

    pub fn to_vec(&self) -> Result<Vec<T>> {
        result::ctx::synchronize()?;
        // SAFETY: its elements are initialised, and no copy is writing them.
        Ok(unsafe { std::slice::from_raw_parts(self.start, self.len) }.to_vec())
    }

    fn size_like(&self, other: &Memory<T>) -> usize {
        assert_eq!(self.len, other.len);
        self.len * size_of::<T>()
    }
}

impl<T> Drop for HostMemory<T> {
    fn drop(&mut self) {
        // SAFETY: it is freed once, after the copies that use it.
        let _ = result::ctx::synchronize().and_then(|()| unsafe { result::free_host(self.start.cast()) });
    }
}
