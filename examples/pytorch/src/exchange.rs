//! Python's side of DLPack: `__dlpack__`, and the capsules that it gives.

use std::{ffi::CStr, ptr::NonNull};

use kernel_runtime::{
    Buffer, Device, Error, Queue, Result, Stream,
    dlpack::{Abi, Managed, Number},
};
use pyo3::{
    exceptions::{PyBufferError, PyTypeError, PyValueError},
    ffi,
    prelude::*,
    types::PyDict,
};

/// A capsule's name while it owns its tensor, and once a consumer has taken that.
const NAMES: [(Abi, &CStr, &CStr); 2] =
    [(Abi::Versioned, c"dltensor_versioned", c"used_dltensor_versioned"), (Abi::Legacy, c"dltensor", c"used_dltensor")];

pub(crate) fn raise(error: Error) -> PyErr {
    PyValueError::new_err(error.to_string())
}

/// Takes a tensor as [`take`] does, on that stream of its device.
///
/// # Safety
/// `stream` is a stream of that device, and is never destroyed.
pub(crate) unsafe fn take_first(tensor: &Bound<'_, PyAny>, stream: usize) -> PyResult<(Managed, Stream)> {
    // SAFETY: the caller's promise.
    let adopt =
        |device: Result<Device>| device.and_then(|it| unsafe { Stream::from_raw(&it, stream, ()) }).map_err(raise);
    if let Some(managed) = from_capsule(tensor)? {
        return adopt(managed.device()).map(|on| (managed, on));
    }
    let on = adopt(Device::from_dlpack(tensor.call_method0("__dlpack_device__")?.extract()?))?;
    Ok((take(tensor, &on)?, on))
}

/// Has the tensor's library hand it over on that queue. A capsule must have been handed over there already.
pub(crate) fn take(tensor: &Bound<'_, PyAny>, on: &Stream) -> PyResult<Managed> {
    if let Some(managed) = from_capsule(tensor)? {
        return Ok(managed);
    }
    let (py, is_there) = (tensor.py(), on.device().to_dlpack() == tensor.call_method0("__dlpack_device__")?.extract()?);
    let options = PyDict::new(py);
    if on.device().is_gpu() && is_there {
        // CUDA's default stream is 1 here, and HIP's is 0.
        options.set_item("stream", on.raw_stream().max(on.device().compute_capability().is_some().into()))?;
    }
    let latest = options.copy()?;
    latest.set_item("max_version", (1, 0))?;
    let capsule = match tensor.call_method("__dlpack__", (), Some(&latest)) {
        // The protocol's way to tell a producer that is older than version 1.
        Err(error) if error.is_instance_of::<PyTypeError>(py) => {
            tensor.call_method("__dlpack__", (), Some(&options))?
        }
        capsule => capsule?,
    };
    from_capsule(&capsule)?.ok_or_else(|| PyTypeError::new_err("`__dlpack__` gave no unused capsule"))
}

fn from_capsule(object: &Bound<'_, PyAny>) -> PyResult<Option<Managed>> {
    // SAFETY: it is a live object.
    unsafe { unwrap(object.as_ptr()) }.transpose().map_err(raise)
}

/// Takes the tensor out of a capsule, if it is one that still has that.
///
/// # Safety
/// `capsule` is a Python object, and this thread is attached to Python.
unsafe fn unwrap(capsule: *mut ffi::PyObject) -> Option<Result<Managed>> {
    // SAFETY: a capsule of that name holds such a structure, and with the new name it no longer deletes it.
    unsafe {
        let (abi, name, used) = NAMES.into_iter().find(|it| ffi::PyCapsule_IsValid(capsule, it.1.as_ptr()) == 1)?;
        let pointer = NonNull::new(ffi::PyCapsule_GetPointer(capsule, name.as_ptr()))?;
        ffi::PyCapsule_SetName(capsule, used.as_ptr());
        Some(Managed::from_raw(pointer, abi))
    }
}

fn wrap(py: Python<'_>, tensor: Managed) -> PyResult<Bound<'_, PyAny>> {
    unsafe extern "C" fn delete_if_unused(capsule: *mut ffi::PyObject) {
        // SAFETY: Python calls it with the capsule.
        drop(unsafe { unwrap(capsule) });
    }

    let (_, name, _) = NAMES.into_iter().find(|it| it.0 == tensor.abi()).expect("we asked for one of them");
    // SAFETY: the name is static, and the result is a new reference or null.
    unsafe {
        Bound::from_owned_ptr_or_err(
            py,
            ffi::PyCapsule_New(tensor.into_raw().as_ptr(), name.as_ptr(), Some(delete_if_unused)),
        )
    }
}

type Export = dyn FnMut(&Stream, Abi) -> Result<Managed> + Send + Sync;

/// A result in our memory, for `torch.from_dlpack` and its like.
#[pyclass]
pub(crate) struct Output {
    device: Device,
    export: Box<Export>,
}

impl Output {
    pub(crate) fn new<T: Number, const N: usize>(mut buffer: Buffer<T>, shape: [usize; N]) -> Self {
        Self {
            device: buffer.device().clone(),
            export: Box::new(move |on, abi| buffer.view_mut(shape)?.to_dlpack(on, abi)),
        }
    }
}

#[pymethods]
impl Output {
    fn __dlpack_device__(&self) -> (u32, i32) {
        self.device.to_dlpack()
    }

    /// `stream` is never destroyed. -1 asks for no ordering, which the default stream's does no harm to.
    #[pyo3(signature = (*, stream = None, max_version = None, dl_device = None, copy = None))]
    fn __dlpack__<'py>(
        &mut self,
        py: Python<'py>,
        stream: Option<isize>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(u32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if copy == Some(true) || dl_device.is_some_and(|wanted| wanted != self.device.to_dlpack()) {
            return Err(PyBufferError::new_err("it can only be shared where it is; copy it afterwards"));
        }
        // SAFETY: Python's caller has promised that.
        let on = unsafe { Stream::from_raw(&self.device, stream.unwrap_or(0).max(0) as usize, ()) }.map_err(raise)?;
        let abi = if max_version.is_some_and(|(major, _)| major >= 1) { Abi::Versioned } else { Abi::Legacy };
        wrap(py, (self.export)(&on, abi).map_err(raise)?)
    }
}
