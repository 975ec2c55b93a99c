//! The CUDA C++ side: the `.cu` files, compiled by nvcc for this GPU and launched through cudarc's thinnest layer.

use std::{
    any::Any,
    ffi::{CString, c_void},
    fs,
    marker::PhantomData,
    ptr,
    sync::Arc,
};

use cudarc::driver::{CudaContext, result, sys};
use kernel_runtime::{Element, Grid};
use kernel_tools::Program;

use crate::Result;

/// A kernel's arguments: an [address](Memory::address) for a pointer, a `usize` for a `u32`, or a `#[repr(C)]` value.
pub type Args<'a> = &'a [&'a dyn Any];

const DEFAULT_STREAM: sys::CUstream = ptr::null_mut();

/// It shares the GPU's primary context, and that context's default stream, with the runtime.
pub struct Baseline {
    pub context: Arc<CudaContext>,
    module: sys::CUmodule,
}

impl Baseline {
    pub fn compile(ordinal: usize, source: &str) -> Result<Self> {
        let context = CudaContext::new(ordinal)?;
        let (major, minor) = context.compute_capability()?;
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("baseline.cu"), source)?;
        let args = ["-O3", &format!("-arch=sm_{major}{minor}"), "-cubin", "baseline.cu"];
        if !Program::Nvcc.command()?.args(args).current_dir(&folder).status()?.success() {
            return Err("nvcc could not compile the baseline".into());
        }
        let cubin = fs::read(folder.path().join("baseline.cubin"))?;
        // SAFETY: it is a whole cubin, and the context is current.
        let module = unsafe { result::module::load_data(cubin.as_ptr().cast())? };
        Ok(Self { context, module })
    }

    /// The arguments must be what the kernel expects, for this shape.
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
        let mut params: Vec<*mut c_void> = args.iter().map(|&arg| ptr::from_ref(arg).cast_mut().cast()).collect();
        let [grid, block] = [shape.blocks, shape.threads].map(|[x, y]| (x as u32, y as u32, 1));
        // SAFETY: each case passes what its kernel expects. The driver reads a `u32` from the low half of its argument.
        Ok(move || unsafe { result::launch_kernel(function, grid, block, 0, stream, &mut params).map_err(Into::into) })
    }
}

pub struct Graph(sys::CUgraphExec);

impl Graph {
    pub fn replay(&self) -> Result<()> {
        // SAFETY: it is alive, and each case keeps the memory that it gave to the launches.
        Ok(unsafe { result::graph::launch(self.0, DEFAULT_STREAM)? })
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: it is destroyed once, and the driver lets queued replays end.
        let _ = unsafe { result::graph::exec_destroy(self.0) };
    }
}

/// The launch that both sides use.
#[derive(Clone, Copy)]
pub struct Shape {
    blocks: [usize; 2],
    threads: [usize; 2],
}

impl Shape {
    pub fn new(blocks: [usize; 2], threads: [usize; 2]) -> Self {
        Self { blocks, threads }
    }

    pub fn grid(self) -> Grid {
        Grid::new(self.blocks, self.threads)
    }
}

/// The baseline's own allocation, since a `Buffer` does not tell its address.
pub struct Memory<T> {
    address: sys::CUdeviceptr,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Element> Memory<T> {
    pub fn upload(values: &[T]) -> Result<Self> {
        // SAFETY: the allocation has room for the values, and is filled before anything reads it.
        unsafe {
            let address = result::malloc_sync(size_of_val(values))?;
            let memory = Self { address, len: values.len(), element: PhantomData };
            result::memcpy_htod_sync(address, values)?;
            Ok(memory)
        }
    }

    pub fn address(&self) -> usize {
        self.address as usize
    }

    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut values = Vec::with_capacity(self.len);
        // SAFETY: the copy waits for the kernels, and initialises `len` elements.
        unsafe {
            result::memcpy_dtoh_sync(&mut values.spare_capacity_mut()[..self.len], self.address)?;
            values.set_len(self.len);
        }
        Ok(values)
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
        Ok(unsafe { sys::cuMemcpyAsync(to.address, self.start as _, self.size_like(to), DEFAULT_STREAM).result()? })
    }

    pub fn copy_from(&mut self, from: &Memory<T>) -> Result<()> {
        // SAFETY: as above.
        Ok(unsafe { sys::cuMemcpyAsync(self.start as _, from.address, self.size_like(from), DEFAULT_STREAM).result()? })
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
