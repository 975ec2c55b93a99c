//! cudarc's contexts, streams and slices as ours, and our buffers as its. Only this module knows cudarc.

use std::sync::{Arc, Mutex};

use cudarc::driver::{
    CudaContext, CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DeviceSlice, DriverError,
    SyncOnDrop, sys::CUresult,
};

use crate::{
    Arg, ArgMut, Buffer, Device, Element, Result, Slice, SliceMut, Stream,
    backend::cuda::Cuda,
    engine::{Access, Allocation},
    hardware::{Address, GpuId, Handle, Vendor},
    memory::arg::{Loan, Region, Sealed, SealedMut, Span},
    submit::Sealed as _,
    util::lock,
};

/// The default stream of each context that has been met, which keeps that alive.
static CONTEXTS: Mutex<Vec<(GpuId, &Arc<CudaStream>)>> = Mutex::new(Vec::new());

impl Device {
    /// Opens the device of the stream's context, with that stream as its own.
    ///
    /// For a primary context, which is what `CudaContext::new` gives, it equals [`Device::cuda`] and shares its
    /// buffers. Any other context is a device of its own, and stays alive until the process ends.
    ///
    /// # Errors
    /// If the GPU fails.
    pub fn from_cudarc(stream: &Arc<CudaStream>) -> Result<Self> {
        let (context, id) = (stream.context(), id_of(stream.context()));
        let device = Self::open_gpu(id, || {
            lock(&CONTEXTS).push((id, Box::leak(Box::new(context.default_stream()))));
            Cuda::open_context(id)
        })?;
        // SAFETY: it is a stream of that context, which its `Arc` keeps alive.
        let own = unsafe { Stream::from_raw(&device, stream.cu_stream().expose_provenance(), stream.clone())? };
        Ok(Self { stream: Some(own.lease), ..device })
    }
}

fn id_of(context: &CudaContext) -> GpuId {
    let own = (!context.is_primary()).then(|| Handle(context.cu_ctx().expose_provenance()));
    GpuId { context: own, ..GpuId::primary::<Cuda>(context.ordinal()) }
}

/// A guard that calls a function when it is dropped.
struct Receipt<F: FnMut()>(F);

impl<F: FnMut()> Drop for Receipt<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// Borrows cudarc's memory for one call of ours. `touch` gives the address, and counts as a use of the memory on its
/// own stream. So a call before our work makes that stream follow cudarc's other streams, and one after it makes those
/// follow.
fn borrow<'a>(
    stream: Arc<CudaStream>,
    size: usize,
    mut touch: impl FnMut(&CudaStream) -> Address + Send + Sync + 'a,
) -> Region<'a> {
    let start = touch(&stream);
    let allocation = Device::from_cudarc(&stream).map(|device| {
        // SAFETY: cudarc frees it in that stream's order, and not while it is borrowed. Nothing keeps external memory
        // with no owner.
        unsafe { Allocation::external(&device, start..start + size as Address, device.target().stream.timeline, None) }
    });
    Region::Lent(Loan { allocation, _receipt: Box::new(Receipt(move || _ = touch(&stream))) })
}

macro_rules! arguments {
    ($($ty:ty),*; mut $($mutable:ty),*) => {
        $(
            impl<T: Element> Arg<T> for $ty {}

            impl<T: Element> Sealed for $ty {
                const ELEMENT: &'static str = T::__NAME;
                const IS_ON_DEVICE: bool = true;

                fn region(&self) -> Region<'_> {
                    borrow(self.stream().clone(), self.num_bytes(), |stream| self.device_ptr(stream).0)
                }

                fn sizes(&self) -> impl Iterator<Item = usize> {
                    std::iter::once(self.len())
                }
            }
        )*
        $(
            impl<T: Element> ArgMut<T> for $mutable {}

            impl<T: Element> SealedMut for $mutable {
                fn region_mut(&mut self) -> Region<'_> {
                    borrow(DeviceSlice::stream(self).clone(), self.num_bytes(), |stream| self.device_ptr_mut(stream).0)
                }
            }
        )*
    };
}

arguments!(CudaSlice<T>, CudaView<'_, T>, CudaViewMut<'_, T>; mut CudaSlice<T>, CudaViewMut<'_, T>);

/// Lends a buffer to cudarc for work on its stream. cudarc's traits cannot return an error, so a mistake panics, and a
/// failure is left for the context's next call.
fn lend<'a>(span: Span<'_>, access: Access, stream: &'a CudaStream) -> (Address, SyncOnDrop<'a>) {
    let (allocation, device, user) = (span.allocation, &span.allocation.device, id_of(stream.context()));
    assert!(device.engine.backend.gpu() == Some(user), "this buffer belongs to {device}, so {user} cannot use it");
    device.target().refuse_recording("work that cudarc queues").unwrap_or_else(|error| panic!("{error}"));
    let raw = device.engine.stream_standing_for(stream.cu_stream().expose_provenance());
    let (ordered, after) = match device.engine.retain_raw(raw) {
        Some(lease) => (device.engine.lend(lease.id, allocation, access), SyncOnDrop::Record(None)),
        // Nothing keeps this stream alive for us, so the host must wait for both sides.
        None => (device.engine.lend_and_wait(raw, allocation, access), SyncOnDrop::sync_stream(stream)),
    };
    let outcome = match ordered {
        Err(error) if error.is_capture() => Err(CUresult::CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED),
        Err(_) => Err(CUresult::CUDA_ERROR_UNKNOWN),
        // This error cannot carry the panic's message, which therefore stays unreported.
        Ok(()) if device.engine.has_unreported_panic(allocation) => Err(CUresult::CUDA_ERROR_ASSERT),
        Ok(()) => Ok(()),
    };
    stream.context().record_err(outcome.map_err(DriverError));
    (span.start, after)
}

fn default_stream(device: &Device) -> &'static Arc<CudaStream> {
    let id = device.engine.backend.gpu().filter(|id| id.vendor == Vendor::Nvidia);
    let id = id.unwrap_or_else(|| panic!("this buffer belongs to {device}, so cudarc cannot use it"));
    let mut contexts = lock(&CONTEXTS);
    if let Some((_, stream)) = contexts.iter().find(|it| it.0 == id) {
        return stream;
    }
    let context = CudaContext::new(id.ordinal).expect("its primary context is open already");
    contexts.push_mut((id, Box::leak(Box::new(context.default_stream())))).1
}

macro_rules! pointers {
    ($($ty:ty),*; mut $($mutable:ty),*) => {
        $(
            impl<T: Element> DeviceSlice<T> for $ty {
                fn len(&self) -> usize {
                    self.element_count()
                }

                fn stream(&self) -> &Arc<CudaStream> {
                    default_stream(self.device())
                }
            }

            impl<T: Element> DevicePtr<T> for $ty {
                fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (Address, SyncOnDrop<'a>) {
                    lend(self.slice(..).span, Access::Read, stream)
                }
            }
        )*
        $(
            impl<T: Element> DevicePtrMut<T> for $mutable {
                fn device_ptr_mut<'a>(&'a mut self, stream: &'a CudaStream) -> (Address, SyncOnDrop<'a>) {
                    lend(self.slice(..).span, Access::Write, stream)
                }
            }
        )*
    };
}

pointers!(Buffer<T>, Slice<'_, T>, SliceMut<'_, T>; mut Buffer<T>, SliceMut<'_, T>);
