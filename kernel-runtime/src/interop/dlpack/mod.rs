//! Exchanges tensors with PyTorch, NumPy, CuPy, JAX and others through [DLPack](https://dmlc.github.io/dlpack/), with
//! no copy.
//!
//! [`Managed`] owns one of DLPack's C structures. [`Managed::import`] makes it fit for kernels, and [`View::to_dlpack`]
//! and [`ViewMut::to_dlpack`] make one.
//!
//! ```
//! use kernel_runtime::{Device, dlpack::Abi};
//!
//! let dev = Device::best()?;
//! let table = dev.upload(&[1, 2, 3, 4, 5, 6])?;
//! let managed = table.view([2, 3])?.t().to_dlpack(&dev, Abi::Versioned)?;
//! // SAFETY: it was handed over on this queue, and nothing writes `table`.
//! let columns = unsafe { managed.import::<i32>(&dev)? };
//! assert_eq!(columns.view::<2>()?.strides(), [1, 3]);
//! # Ok::<(), kernel_runtime::Error>(())
//! ```
//!
//! [`View::to_dlpack`]: crate::View::to_dlpack
//! [`ViewMut::to_dlpack`]: crate::ViewMut::to_dlpack

mod export;
mod import;
mod kinds;
mod refusal;

use std::{ffi::c_void, fmt, mem::ManuallyDrop, ptr::NonNull};

use dlpark::{
    DlpackFlags,
    ffi::{DLManagedTensor, DLManagedTensorVersioned, DLTensor},
};

pub(crate) use self::refusal::Refusal;
pub use self::{import::Imported, kinds::Number};
use crate::{Device, Result};

/// The kind of DLPack structure that a pointer is to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Abi {
    /// The structure `DLManagedTensorVersioned`, of version 1. Python's capsules call it `dltensor_versioned`.
    Versioned,
    /// The structure `DLManagedTensor`, which cannot be read-only. Python's capsules call it `dltensor`.
    Legacy,
}

/// A tensor on its way between two libraries. Dropping it calls its deleter.
pub struct Managed {
    pointer: NonNull<c_void>,
    abi: Abi,
}

// SAFETY: the structure is only read, and DLPack lets any thread call a deleter.
unsafe impl Send for Managed {}
// SAFETY: as above.
unsafe impl Sync for Managed {}

impl Managed {
    /// Takes over a structure.
    ///
    /// # Errors
    /// If its major version is not 1. Its deleter has then been called.
    ///
    /// # Safety
    /// `pointer` is to a valid structure of that kind, whose deleter nothing else will call.
    pub unsafe fn from_raw(pointer: NonNull<c_void>, abi: Abi) -> Result<Self> {
        let managed = Self { pointer, abi };
        // SAFETY: every version starts with its number.
        match (abi == Abi::Versioned).then(|| unsafe { pointer.cast::<u32>().read() }) {
            None | Some(1) => Ok(managed),
            Some(major) => Err(Refusal::Version { major }.into()),
        }
    }

    /// Gives up the structure. Whoever takes it must call its deleter.
    pub fn into_raw(self) -> NonNull<c_void> {
        ManuallyDrop::new(self).pointer
    }

    /// The kind of structure that holds this tensor.
    pub fn abi(&self) -> Abi {
        self.abi
    }

    /// Opens the device that this tensor is on.
    ///
    /// # Errors
    /// As for [`Device::from_dlpack`].
    pub fn device(&self) -> Result<Device> {
        let place = self.tensor().device;
        kinds::open((place.device_type.0, place.device_id))
    }

    /// Whether this tensor's elements are `T`s.
    pub fn holds<T: Number>(&self) -> bool {
        self.tensor().dtype == kinds::data_type::<T>()
    }

    fn tensor(&self) -> &DLTensor {
        // SAFETY: it is a valid structure of that kind.
        unsafe {
            match self.abi {
                Abi::Versioned => &self.pointer.cast::<DLManagedTensorVersioned>().as_ref().dl_tensor,
                Abi::Legacy => &self.pointer.cast::<DLManagedTensor>().as_ref().dl_tensor,
            }
        }
    }

    fn is_read_only(&self) -> bool {
        // SAFETY: as above.
        let flags = || unsafe { self.pointer.cast::<DLManagedTensorVersioned>().as_ref().flags };
        self.abi == Abi::Versioned && flags().contains(DlpackFlags::READ_ONLY)
    }
}

impl Drop for Managed {
    fn drop(&mut self) {
        let (versioned, legacy) =
            (self.pointer.cast::<DLManagedTensorVersioned>().as_ptr(), self.pointer.cast::<DLManagedTensor>().as_ptr());
        // SAFETY: this owns it, and every version has its deleter in the same place.
        unsafe {
            match self.abi {
                Abi::Versioned => (*versioned).deleter.map(|delete| delete(versioned)),
                Abi::Legacy => (*legacy).deleter.map(|delete| delete(legacy)),
            };
        }
    }
}

impl fmt::Debug for Managed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let DLTensor { dtype, device, ndim, .. } = *self.tensor();
        write!(f, "Managed({ndim} axes of {} on {})", kinds::type_name(dtype), kinds::device_name(device))
    }
}

impl Device {
    /// Opens the device with DLPack's type and number, as Python's `__dlpack_device__` gives them.
    ///
    /// # Errors
    /// Unless it is the CPU, or a GPU that can be opened.
    pub fn from_dlpack(kind_and_number: (u32, i32)) -> Result<Self> {
        kinds::open(kind_and_number)
    }

    /// Gives this device's type and number in DLPack. The sanitizer counts as the CPU.
    pub fn to_dlpack(&self) -> (u32, i32) {
        let place = kinds::place_of(self);
        (place.device_type.0, place.device_id)
    }
}
