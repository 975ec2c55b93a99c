//! Starting the driver, and a GPU's context. Every call of the driver has its result checked here.

use std::{
    ffi::{CStr, c_int},
    fmt, ptr,
    sync::OnceLock,
};

use cudarc::driver::{
    DriverError,
    sys::{self, CUdevice_attribute, CUresult},
};

use crate::{Error, Result, error::Cause};

/// The number of GPUs, or `None` if there is no driver.
pub(crate) fn count() -> Result<Option<usize>> {
    static COUNT: OnceLock<Result<Option<usize>>> = OnceLock::new();
    // SAFETY: loading NVIDIA's library is sound, and no function of it is called unless it is there.
    let start = || unsafe {
        if !sys::is_culib_present() {
            return Ok(None);
        }
        match sys::cuInit(0) {
            // The toolkit's stub is for linking against, on machines without a driver.
            CUresult::CUDA_ERROR_STUB_LIBRARY => return Ok(None),
            CUresult::CUDA_ERROR_NO_DEVICE => return Ok(Some(0)),
            result => check(result, "start")?,
        }
        let mut count = 0;
        check(sys::cuDeviceGetCount(&mut count), "count the GPUs")?;
        Ok(Some(count as usize))
    };
    COUNT.get_or_init(start).clone()
}

/// A GPU's primary context, which is never released. It displays as the GPU's name.
pub(super) struct Context {
    handle: sys::CUcontext,
    device: sys::CUdevice,
    pub(super) ordinal: usize,
    name: String,
    /// The first error that the context does not recover from.
    lost: OnceLock<Error>,
}

// SAFETY: a context may be current on any number of threads at once, and the driver does its own locking.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Context {
    /// `ordinal` is less than [`count`].
    pub(super) fn retain(ordinal: usize) -> Result<Self> {
        let (mut device, mut handle, mut name) = (0, ptr::null_mut(), [0u8; 256]);
        let check = |result| check(result, "open the GPU");
        // SAFETY: the driver has started, and each pointer is to a variable of the size that the call writes.
        unsafe {
            check(sys::cuDeviceGet(&mut device, ordinal as c_int))?;
            check(sys::cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int, device))?;
            check(sys::cuDevicePrimaryCtxRetain(&mut handle, device))?;
        }
        Ok(Self { handle, device, ordinal, name: text(&name), lost: OnceLock::new() })
    }

    pub(super) fn attribute(&self, attribute: CUdevice_attribute) -> Result<u32> {
        let mut value = 0;
        // SAFETY: it writes only `value`.
        check(unsafe { sys::cuDeviceGetAttribute(&mut value, attribute, self.device) }, "describe the GPU")?;
        Ok(value as u32)
    }

    /// Makes one call of the driver with this context current, to do `action`.
    #[inline]
    pub(super) fn call(&self, action: &'static str, call: impl FnOnce() -> CUresult) -> Result<()> {
        self.enter()?;
        self.check(call(), action)
    }

    /// The same, for a call that writes its result through a pointer.
    pub(super) fn ask<T>(
        &self,
        action: &'static str,
        mut result: T,
        call: impl FnOnce(&mut T) -> CUresult,
    ) -> Result<T> {
        self.call(action, || call(&mut result))?;
        Ok(result)
    }

    /// Makes it this thread's current context. The driver is asked each time, since other libraries change that too.
    #[inline]
    pub(super) fn enter(&self) -> Result<()> {
        if let Some(lost) = self.lost.get() {
            return Err(lost.clone());
        }
        let mut current = ptr::null_mut();
        // SAFETY: the context is alive.
        unsafe {
            self.check(sys::cuCtxGetCurrent(&mut current), "select the GPU")?;
            if current != self.handle {
                self.check(sys::cuCtxSetCurrent(self.handle), "select the GPU")?;
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn check(&self, result: CUresult, action: &'static str) -> Result<()> {
        if result == CUresult::CUDA_SUCCESS { Ok(()) } else { Err(self.failure(result, action)) }
    }

    #[cold]
    fn failure(&self, result: CUresult, action: &'static str) -> Error {
        use CUresult::*;
        let reason = describe(result);
        match result {
            // The driver documents each of these as leaving the process unable to go on with CUDA.
            CUDA_ERROR_ILLEGAL_ADDRESS
            | CUDA_ERROR_LAUNCH_TIMEOUT
            | CUDA_ERROR_CONTEXT_IS_DESTROYED
            | CUDA_ERROR_ASSERT
            | CUDA_ERROR_HARDWARE_STACK_ERROR
            | CUDA_ERROR_ILLEGAL_INSTRUCTION
            | CUDA_ERROR_MISALIGNED_ADDRESS
            | CUDA_ERROR_INVALID_ADDRESS_SPACE
            | CUDA_ERROR_INVALID_PC
            | CUDA_ERROR_LAUNCH_FAILED
            | CUDA_ERROR_ECC_UNCORRECTABLE
            | CUDA_ERROR_NVLINK_UNCORRECTABLE => {
                self.lost.get_or_init(|| Cause::Lost { device: self.to_string(), reason }.into()).clone()
            }
            _ => Cause::Driver { action, reason }.into(),
        }
    }
}

impl fmt::Display for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (cuda:{})", self.name, self.ordinal)
    }
}

/// The latest CUDA that the driver supports, major and minor.
pub(super) fn cuda_version() -> Result<(u32, u32)> {
    let mut version = 0;
    // SAFETY: it writes only `version`.
    check(unsafe { sys::cuDriverGetVersion(&mut version) }, "give its version")?;
    Ok((version as u32 / 1000, version as u32 % 1000 / 10))
}

pub(super) fn check(result: CUresult, action: &'static str) -> Result<()> {
    match result {
        CUresult::CUDA_SUCCESS => Ok(()),
        _ => Err(Cause::Driver { action, reason: describe(result) }.into()),
    }
}

/// Asks the driver, which may be newer than our list of its errors.
#[cold]
pub(super) fn describe(result: CUresult) -> String {
    let error = DriverError(result);
    match (error.error_string(), error.error_name()) {
        (Ok(meaning), Ok(name)) => format!("{} ({})", meaning.to_string_lossy(), name.to_string_lossy()),
        _ => format!("error {}", result as u32),
    }
}

pub(super) fn text(bytes: &[u8]) -> String {
    CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy().into_owned()
}
