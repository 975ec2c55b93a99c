//! The CUDA C++ side: the `.cu` files, compiled by nvcc for this GPU and launched through cudarc's thinnest layer.

use std::{
    any::Any,
    env,
    ffi::{CString, c_void},
    fs,
    marker::PhantomData,
    process::{self, Command},
    ptr,
    sync::Arc,
};

use cudarc::driver::{CudaContext, result, sys};
use kernel_runtime::{Element, Grid};

use crate::Result;

/// A kernel's arguments: an [address](Memory::address) for a pointer, a `usize` for a `u32`, or a `#[repr(C)]` value.
pub type Args<'a> = &'a [&'a dyn Any];

/// It shares the GPU's primary context, and that context's default stream, with the runtime.
pub struct Baseline {
    pub context: Arc<CudaContext>,
    module: sys::CUmodule,
}

impl Baseline {
    pub fn compile(ordinal: usize, source: &str) -> Result<Self> {
        let context = CudaContext::new(ordinal)?;
        let (major, minor) = context.compute_capability()?;
        let folder = env::temp_dir().join(format!("versus-nvcc-{}", process::id()));
        fs::create_dir(&folder)?;
        fs::write(folder.join("baseline.cu"), source)?;
        let arch = format!("-arch=sm_{major}{minor}");
        let status = Command::new("nvcc").args(["-O3", &arch, "-cubin", "baseline.cu"]).current_dir(&folder).status();
        let cubin = fs::read(folder.join("baseline.cubin"));
        fs::remove_dir_all(&folder)?;
        if !status.map_err(|error| format!("cannot run nvcc, which must be on PATH: {error}"))?.success() {
            return Err("nvcc could not compile the baseline".into());
        }
        // SAFETY: it is a whole cubin, and the context is current.
        let module = unsafe { result::module::load_data(cubin?.as_ptr().cast())? };
        Ok(Self { context, module })
    }

    /// The arguments must be what the kernel expects, for this shape.
    pub fn launcher<'a>(
        &self,
        name: &str,
        shape: Shape,
        args: Args<'a>,
    ) -> Result<impl FnMut() -> Result<()> + use<'a>> {
        // SAFETY: the module is never unloaded.
        let function = unsafe { result::module::get_function(self.module, CString::new(name)?)? };
        let mut params: Vec<*mut c_void> = args.iter().map(|&arg| ptr::from_ref(arg).cast_mut().cast()).collect();
        let [grid, block] = [shape.blocks, shape.threads].map(|[x, y]| (x as u32, y as u32, 1));
        // SAFETY: each case passes what its kernel expects. The driver reads a `u32` from the low half of its argument.
        Ok(move || unsafe {
            result::launch_kernel(function, grid, block, 0, ptr::null_mut(), &mut params).map_err(Into::into)
        })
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
