//! A GPU's memory, from a pool of our own, so that its settings are not other libraries' too.

use std::{ffi::c_void, mem, ptr};

use cudarc::driver::sys::{self, CUdevice_attribute, CUmemPool_attribute, CUresult, CUstream};

use super::context::Context;
use crate::{
    MemoryUse, Result,
    backend::{Address, Contents, Place},
    error::Cause,
};

/// Some virtual GPUs have no pools. There, freeing waits for the stream.
pub(super) struct Allocator(Option<sys::CUmemoryPool>);

// SAFETY: a pool belongs to its device, not to a thread.
unsafe impl Send for Allocator {}
// SAFETY: as above.
unsafe impl Sync for Allocator {}

/// At a wait, the pool keeps free memory up to the GPU's divided by this, and gives the rest back.
const KEPT_SHARE: usize = 8;

impl Allocator {
    pub(super) fn new(context: &Context) -> Result<Self> {
        if context.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? == 0 {
            return Ok(Self(None));
        }
        let (mut kept, mut no) = ((Self(None).memory_use(context)?.total / KEPT_SHARE) as u64, 0i32);
        let action = "make a memory pool";
        // SAFETY: zero is a value of each field. Each attribute is given a value of its own type.
        unsafe {
            let mut properties: sys::CUmemPoolProps = mem::zeroed();
            properties.allocType = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
            // Its fields' names differ between versions of CUDA, and the user's crate may choose any.
            let location = [sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE as i32, context.ordinal as i32];
            properties.location = mem::transmute::<[i32; 2], sys::CUmemLocation>(location);
            let pool = context.ask(action, ptr::null_mut(), |pool| sys::cuMemPoolCreate(pool, &properties))?;
            let set = |attribute, value: *mut c_void| {
                context.call(action, || sys::cuMemPoolSetAttribute(pool, attribute, value))
            };
            set(CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, (&raw mut kept).cast())?;
            // Otherwise an upload could wait for an unrelated kernel, to reuse memory that is freed after it.
            set(CUmemPool_attribute::CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES, (&raw mut no).cast())?;
            Ok(Self(Some(pool)))
        }
    }

    pub(super) fn memory_use(&self, context: &Context) -> Result<MemoryUse> {
        let action = "measure the memory";
        // SAFETY: the pool is alive, and only the two numbers are written.
        unsafe {
            self.0.map(|pool| context.call(action, || sys::cuMemPoolTrimTo(pool, 0))).transpose()?;
            context.ask(action, MemoryUse { free: 0, total: 0 }, |it| sys::cuMemGetInfo_v2(&mut it.free, &mut it.total))
        }
    }

    pub(super) fn allocate(
        &self,
        context: &Context,
        size: usize,
        place: Place,
        contents: Contents,
        stream: CUstream,
    ) -> Result<Address> {
        context.enter()?;
        let mut address: Address = 0;
        // SAFETY: each writes only the address. With unified addressing, the host's is the GPU's too.
        let result = unsafe {
            match (place, self.0) {
                (Place::Pinned, _) => {
                    sys::cuMemHostAlloc((&raw mut address).cast(), size, sys::CU_MEMHOSTALLOC_DEVICEMAP)
                }
                (Place::Device, Some(pool)) => sys::cuMemAllocFromPoolAsync(&mut address, size, pool, stream),
                (Place::Device, None) => sys::cuMemAlloc_v2(&mut address, size),
            }
        };
        // A size that is not zero is invalid only by being past what the driver can address.
        if let CUresult::CUDA_ERROR_OUT_OF_MEMORY | CUresult::CUDA_ERROR_INVALID_VALUE = result {
            let device =
                if place == Place::Pinned { "the host's pinned memory".to_owned() } else { context.to_string() };
            return Err(Cause::OutOfMemory { bytes: size, device }.into());
        }
        context.check(result, "allocate memory")?;
        if contents == Contents::Zeros {
            // SAFETY: the memory is new. If the fill was not queued, nothing uses it.
            unsafe {
                match place {
                    Place::Pinned => ptr::with_exposed_provenance_mut::<u8>(address as usize).write_bytes(0, size),
                    Place::Device => context
                        .call("clear memory", || sys::cuMemsetD8Async(address, 0, size, stream))
                        .or_else(|error| self.free(context, address, place, stream).and(Err(error)))?,
                }
            }
        }
        Ok(address)
    }

    /// # Safety
    /// As for [`Backend::free`](crate::backend::Backend::free).
    pub(super) unsafe fn free(
        &self,
        context: &Context,
        address: Address,
        place: Place,
        stream: CUstream,
    ) -> Result<()> {
        let action = "free memory";
        // SAFETY: the caller's promise.
        unsafe {
            match (place, self.0) {
                (Place::Pinned, _) => {
                    context.call(action, || sys::cuMemFreeHost(ptr::with_exposed_provenance_mut(address as usize)))
                }
                (Place::Device, Some(_)) => context.call(action, || sys::cuMemFreeAsync(address, stream)),
                (Place::Device, None) => {
                    context.call(action, || sys::cuStreamSynchronize(stream))?;
                    context.call(action, || sys::cuMemFree_v2(address))
                }
            }
        }
    }
}
