//! Our views, as another library's tensors.

use std::{
    ptr::{self, NonNull},
    sync::Arc,
};

use dlpark::{
    DlpackFlags,
    ffi::{DLManagedTensor, DLManagedTensorVersioned, DLPackVersion, DLTensor},
};

use super::{Abi, Managed, Number, Refusal, kinds};
use crate::{
    Queue, Result, View, ViewMut,
    engine::{Access, Allocation, Lease},
};

impl<T: Number, const N: usize> View<'_, T, N> {
    /// Shares the view with another library, to read on the queue `consumer`. The memory lasts until that library calls
    /// the deleter.
    ///
    /// That queue follows the work on the buffer so far. Our next work that writes the buffer follows what the queue
    /// has been given by then, and so does freeing it.
    ///
    /// # Errors
    /// For [`Abi::Legacy`], which cannot be read-only. Also if the queue is another device's, a graph is being
    /// recorded, or the buffer holds the results of a launch that has panicked by now.
    pub fn to_dlpack(&self, consumer: &(impl Queue + ?Sized), abi: Abi) -> Result<Managed> {
        match abi {
            Abi::Versioned => export(*self, Access::Read, consumer, abi),
            Abi::Legacy => Err(Refusal::LegacyIsWritable.into()),
        }
    }
}

impl<T: Number, const N: usize> ViewMut<'_, T, N> {
    /// Shares the view with another library, to read and write on the queue `consumer`. Our next work on the buffer, of
    /// any kind, follows the consumer's.
    ///
    /// # Errors
    /// If the queue is another device's, a graph is being recorded, or the buffer holds the results of a launch that
    /// has panicked by now.
    pub fn to_dlpack(&mut self, consumer: &(impl Queue + ?Sized), abi: Abi) -> Result<Managed> {
        export(self.0, Access::Write, consumer, abi)
    }
}

/// The memory and the sizes that an exported structure points to.
struct Context {
    allocation: Arc<Allocation>,
    consumer: Lease,
    /// The shape, and then the strides.
    _sizes: Vec<i64>,
}

impl Drop for Context {
    fn drop(&mut self) {
        // The consumer may have queued more since we last followed it. Only a lost device fails, which keeps the
        // memory.
        let _ = self.allocation.device.engine.lend(self.consumer.id, &self.allocation, Access::Read);
    }
}

fn export<T: Number, const N: usize>(
    view: View<'_, T, N>,
    access: Access,
    consumer: &(impl Queue + ?Sized),
    abi: Abi,
) -> Result<Managed> {
    let (on, allocation) = (consumer.target(), view.span.allocation);
    on.device.check_owns("buffer", &allocation.device)?;
    on.refuse_recording("an export to DLPack")?;
    allocation.check_keepable("DLPack")?;
    on.device.engine.report_before_lending(on.stream, allocation)?;
    on.device.engine.lend(on.stream, allocation, access)?;

    let mut sizes = Vec::from_iter(view.shape().into_iter().chain(view.strides()).map(|size| size as i64));
    let (shape, is_empty) = (sizes.as_mut_ptr(), view.shape().contains(&0));
    let dl_tensor = DLTensor {
        data: ptr::with_exposed_provenance_mut(if is_empty { 0 } else { view.span.start as usize }),
        device: kinds::place_of(on.device),
        ndim: N as i32,
        dtype: kinds::data_type::<T>(),
        shape,
        strides: shape.wrapping_add(N),
        byte_offset: 0,
    };
    let context = Context {
        allocation: allocation.clone(),
        consumer: on.device.engine.retain(on.stream.timeline),
        _sizes: sizes,
    };
    let (manager_ctx, version) = (ptr::null_mut(), DLPackVersion { major: 1, minor: 0 });
    let flags = if access == Access::Read { DlpackFlags::READ_ONLY } else { DlpackFlags::empty() };
    let pointer = match abi {
        Abi::Versioned => Exported::leak(
            DLManagedTensorVersioned { version, manager_ctx, deleter: Some(delete), flags, dl_tensor },
            context,
        ),
        Abi::Legacy => Exported::leak(DLManagedTensor { dl_tensor, manager_ctx, deleter: Some(delete) }, context),
    };
    Ok(Managed { pointer, abi })
}

#[repr(C)]
struct Exported<S>(S, Context);

impl<S> Exported<S> {
    fn leak(structure: S, context: Context) -> NonNull<std::ffi::c_void> {
        NonNull::from(Box::leak(Box::new(Self(structure, context)))).cast()
    }
}

/// # Safety
/// `structure` came from [`Exported::leak`], and is not used again.
unsafe extern "C" fn delete<S>(structure: *mut S) {
    // SAFETY: the caller's promise.
    drop(unsafe { Box::from_raw(structure.cast::<Exported<S>>()) });
}
