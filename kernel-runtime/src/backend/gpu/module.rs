//! Loads each variant of a kernel when a GPU first wants it, and finds the block size that suits the kernel there.

use std::sync::{Mutex, OnceLock};

use super::{Driver, Gpu};
use crate::{
    Resources, Result,
    backend::Backend,
    code::{KernelCode, VariantId},
    grid::DEFAULT_THREADS,
    hardware::{GpuId, Handle},
    util::{OnceMap, lock, observe},
};

/// A kernel's code on one GPU.
struct Modules {
    /// A function for each variant, in the order of [`KernelCode::variant_ids`]. One stays empty after a failure, which
    /// may be temporary: the GPU can be out of memory.
    functions: Box<[OnceLock<Function>]>,
    loading: Mutex<()>,
    preferred_threads: OnceLock<u32>,
}

/// A variant in a module that is never unloaded.
#[derive(Clone, Copy)]
pub(crate) struct Function {
    pub(crate) handle: Handle,
    pub(crate) resources: Resources,
    /// The linker's output, which is empty unless the variant was linked as it was loaded.
    pub(crate) link_log: &'static str,
}

/// Block sizes in order of preference, where they fill the GPU equally. A small block spends more time being started,
/// and a large one holds its place until its slowest warp has ended.
const BLOCK_SIZES: [u32; 5] = [DEFAULT_THREADS, 128, 512, 64, 32];

impl<D: Driver> Gpu<D> {
    #[inline]
    fn modules(&self, code: &'static KernelCode) -> &'static Modules {
        code.state::<OnceMap<GpuId, Modules>>().get_or_insert_with(self.context.id, || Modules {
            functions: code.variant_ids().map(|_| OnceLock::new()).collect(),
            loading: Mutex::new(()),
            preferred_threads: OnceLock::new(),
        })
    }

    #[inline]
    pub(super) fn function(&self, code: &'static KernelCode, variant_id: VariantId) -> Result<&'static Function> {
        match self.modules(code).functions[code.position(variant_id)].get() {
            Some(function) => Ok(function),
            None => self.load_function(code, variant_id),
        }
    }

    #[cold]
    fn load_function(&self, code: &'static KernelCode, variant_id: VariantId) -> Result<&'static Function> {
        // A child of `fork` is refused here, since it may have inherited the lock.
        self.context.enter()?;
        let (modules, variant) = (self.modules(code), code.variant(variant_id));
        let (_loading, function) = (lock(&modules.loading), &modules.functions[code.position(variant_id)]);
        if let Some(function) = function.get() {
            return Ok(function);
        }
        let load = || self.context.beside_captures(|| D::load(&self.context, code, variant));
        let loaded = observe::load(code.name, &variant.name, self, load)?;
        Ok(function.get_or_init(|| loaded))
    }

    /// Finds the block size with the best occupancy. The conditions depend on the block, so it is chosen before the
    /// variant, and the fastest untuned variant decides.
    #[inline]
    pub(super) fn best_block_size(&self, code: &'static KernelCode) -> Result<u32> {
        let known = &self.modules(code).preferred_threads;
        if let Some(&threads) = known.get() {
            return Ok(threads);
        }
        let (most, warp) = (self.load(code, code.fastest())?.max_threads as u32, self.properties.warp_size);
        let (mut best, mut most_resident) = (1, 0);
        for size in BLOCK_SIZES.into_iter().filter(|size| (warp..=most).contains(size)) {
            let resident = self.max_resident_blocks(code, code.fastest(), size, 0)? * size;
            // Every variant has the registers for the default, so the others are loaded only to go past it.
            if resident > most_resident && (size <= DEFAULT_THREADS || size <= self.max_threads(code)?) {
                (best, most_resident) = (size, resident);
            }
        }
        Ok(*known.get_or_init(|| best))
    }
}
