//! A kernel's resource usage and occupancy on a device.

use crate::{Device, Kernel, Resources, Result};

/// The amount of a kernel that runs at once, with one size of block.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Occupancy {
    /// The blocks that one multiprocessor holds, of the variant that [`Resources`] describes. The number is zero if the
    /// block does not fit.
    pub blocks_per_multiprocessor: usize,
    /// The share of a multiprocessor's threads that those blocks use, from 0 to 1.
    pub fraction: f64,
    /// The blocks that the whole device holds, whichever variant runs: the most that `grid::sync()` allows.
    pub resident_blocks: usize,
}

impl Kernel {
    /// Loads the kernel, and tells whether it has code that this device and its driver can run. This is for a caller
    /// with another kernel to fall back on.
    ///
    /// # Errors
    /// If loading fails for any other reason.
    pub fn runs_on(&self, device: &Device) -> Result<bool> {
        // A launch is likeliest to want this one too.
        let variant_id = if device.is_gpu() { self.0.variant_ids().next() } else { None };
        match device.engine.backend.load(self.0, variant_id.unwrap_or(self.0.fastest())) {
            Err(error) if error.is_unsupported() => Ok(false),
            loaded => loaded.map(|_| true),
        }
    }

    /// Gives the registers and the memory that the kernel needs on this device.
    ///
    /// # Errors
    /// If the device cannot load it.
    pub fn resources(&self, device: &Device) -> Result<Resources> {
        let backend = &device.engine.backend;
        Ok(Resources { max_threads: backend.max_threads(self.0)? as usize, ..backend.load(self.0, self.0.fastest())? })
    }

    /// Works out the kernel's occupancy for blocks of `threads`, with `dynamic_shared` bytes for its `#[shared]`
    /// parameters.
    ///
    /// # Errors
    /// If the device cannot load it.
    pub fn occupancy(&self, device: &Device, threads: usize, dynamic_shared: usize) -> Result<Occupancy> {
        let (backend, properties) = (&device.engine.backend, device.engine.properties);
        let fits = properties.fits(self.resources(device)?, threads, dynamic_shared) && threads > 0;
        let held = |variant_id| {
            if fits { backend.max_resident_blocks(self.0, variant_id, threads as u32, dynamic_shared) } else { Ok(0) }
        };
        let blocks = held(self.0.fastest())? as usize;
        let least = self
            .0
            .untuned_variant_ids()
            .try_fold(u32::MAX, |least, variant_id| held(variant_id).map(|held| held.min(least)))?;
        Ok(Occupancy {
            blocks_per_multiprocessor: blocks,
            fraction: ((blocks * threads) as f64 / f64::from(properties.threads_per_multiprocessor)).min(1.0),
            resident_blocks: least as usize * properties.multiprocessors as usize,
        })
    }
}
