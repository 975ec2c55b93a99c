//! A GPU's memory, from a pool of our own, so that its settings are not other libraries' too.

use std::{ffi::c_void, ptr};

use super::{Context, Driver, PoolSetting, Status, quarantine::Quarantine};
use crate::{
    MemoryUse, Result,
    backend::{Contents, MemoryKind, RawStream, Word},
    error::Cause,
    hardware::{Address, Handle},
};

#[derive(Default)]
pub(super) struct Allocator {
    /// Our memory pool. Some virtual GPUs have no pools, and on them freeing waits for the stream.
    pool: Option<Handle>,
    /// The place where freed memory waits, if the pool would give it out too early.
    quarantine: Option<Quarantine>,
}

/// The pool keeps up to 1 / `KEPT_SHARE` of the GPU's memory free when the host waits, and gives the rest back.
const KEPT_SHARE: usize = 8;

impl Allocator {
    pub(super) fn new<D: Driver>(context: &Context<D>) -> Result<Self> {
        if !context.driver.has_pools()? {
            return Ok(Self::default());
        }
        let (mut kept, mut no) = ((Self::default().memory_use(context)?.total / KEPT_SHARE) as u64, 0i32);
        let action = "make a memory pool";
        // SAFETY: each setting is given a value of its own type.
        unsafe {
            let pool = context.ask(action, Handle::default(), |driver, pool| driver.new_pool(pool))?;
            let set = |setting, value: *mut c_void| {
                context.call(action, |driver| driver.configure_pool(pool, setting, value))
            };
            set(PoolSetting::ReleaseThreshold, (&raw mut kept).cast())?;
            // Otherwise an upload could wait for an unrelated kernel, to reuse memory that is freed after it.
            set(PoolSetting::InternalDependencies, (&raw mut no).cast())?;
            let quarantine = (!D::POOL_ORDERS_REUSE).then(|| Quarantine::new(context)).transpose()?;
            Ok(Self { pool: Some(pool), quarantine })
        }
    }

    pub(super) fn memory_use<D: Driver>(&self, context: &Context<D>) -> Result<MemoryUse> {
        self.quarantine.iter().try_for_each(|quarantine| quarantine.flush(context))?;
        let (action, unknown) = ("measure the memory", MemoryUse { free: 0, total: 0 });
        // SAFETY: the pool is alive, and only the two numbers are written.
        unsafe {
            self.pool.map(|pool| context.call(action, |driver| driver.trim_pool(pool))).transpose()?;
            context.ask(action, unknown, |driver, it| driver.memory_use(&mut it.free, &mut it.total))
        }
    }

    /// Gives the pool the freed memory whose work has ended.
    pub(super) fn release<D: Driver>(&self, context: &Context<D>) -> Result<()> {
        self.quarantine.iter().try_for_each(|quarantine| quarantine.release(context))
    }

    pub(super) fn allocate<D: Driver>(
        &self,
        context: &Context<D>,
        size: usize,
        place: MemoryKind,
        contents: Contents,
        stream: RawStream,
    ) -> Result<Address> {
        let request = || self.request(context, size, place, stream);
        let address = match self.quarantine.as_ref().filter(|_| place == MemoryKind::Device) {
            Some(quarantine) => match quarantine.reuse(context, size, stream) {
                Some(address) => address,
                None => {
                    quarantine.release(context)?;
                    request().or_else(|_| quarantine.flush(context).and_then(|()| request()))?
                }
            },
            None => request()?,
        };
        if contents == Contents::Zeros {
            // SAFETY: the memory is new. If the fill was not queued, nothing uses it.
            unsafe {
                match place {
                    MemoryKind::Pinned => ptr::with_exposed_provenance_mut::<u8>(address as usize).write_bytes(0, size),
                    MemoryKind::Device => context
                        .call("clear memory", |driver| driver.set(address, Word::U8(0), size, stream))
                        .or_else(|error| self.free(context, address, size, place, stream).and(Err(error)))?,
                }
            }
        }
        Ok(address)
    }

    /// Asks the driver for memory.
    fn request<D: Driver>(
        &self,
        context: &Context<D>,
        size: usize,
        place: MemoryKind,
        stream: RawStream,
    ) -> Result<Address> {
        context.enter()?;
        let mut address: Address = 0;
        // SAFETY: each writes only the address.
        let status = unsafe {
            match (place, self.pool) {
                (MemoryKind::Pinned, _) => context.driver.allocate_pinned(&mut address, size),
                (MemoryKind::Device, Some(pool)) => context.driver.allocate_from(pool, &mut address, size, stream),
                (MemoryKind::Device, None) => context.driver.allocate(&mut address, size),
            }
        };
        // A size that is not zero is invalid only by being past what the driver can address.
        if [D::Status::OUT_OF_MEMORY, D::Status::INVALID_VALUE].contains(&status) {
            let device =
                if place == MemoryKind::Pinned { "the host's pinned memory".to_owned() } else { context.to_string() };
            return Err(Cause::OutOfMemory { bytes: size, device }.into());
        }
        context.check(status, "allocate memory").map(|()| address)
    }

    /// # Safety
    /// As for [`Backend::free`](crate::backend::Backend::free).
    pub(super) unsafe fn free<D: Driver>(
        &self,
        context: &Context<D>,
        address: Address,
        size: usize,
        place: MemoryKind,
        stream: RawStream,
    ) -> Result<()> {
        let action = "free memory";
        // SAFETY: the caller's promise.
        unsafe {
            match (place, self.pool) {
                (MemoryKind::Pinned, _) => context.call(action, |driver| driver.free_pinned(address)),
                (MemoryKind::Device, Some(_)) => match &self.quarantine {
                    Some(quarantine) => quarantine.hold(context, address, size, stream),
                    None => context.call(action, |driver| driver.free_to_pool(address, stream)),
                },
                (MemoryKind::Device, None) => {
                    context.call(action, |driver| driver.synchronize(stream))?;
                    context.call(action, |driver| driver.free(address))
                }
            }
        }
    }
}
