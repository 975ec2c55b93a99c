//! Loads a kernel once for each GPU, and finds the block sizes that suit it there.

use std::sync::{Mutex, OnceLock};

use super::{Block, Driver, Gpu};
use crate::{
    Resources, Result,
    code::{KernelCode, VariantId},
    grid::BlockFit,
    hardware::{GpuId, Handle},
    util::{lock, observe},
};

/// A kernel's loaded code for each GPU. The list only grows, so that a launch finds its GPU's without a lock.
#[derive(Default)]
struct Modules(OnceLock<Box<Entry>>);

struct Entry {
    gpu: GpuId,
    /// The loaded code. It stays empty after a failure, which may be temporary: the GPU can be out of memory.
    loaded: OnceLock<Loaded>,
    loading: Mutex<()>,
    next: Modules,
}

/// All variants of a kernel, loaded on one GPU.
pub(super) struct Loaded {
    /// A function for each variant, in the order of [`KernelCode::variant_ids`].
    functions: Vec<Function>,
    pub(super) fit: BlockFit,
}

/// A variant in a module that is never unloaded.
#[derive(Clone, Copy)]
pub(crate) struct Function {
    pub(crate) handle: Handle,
    pub(crate) resources: Resources,
    /// The linker's output, which is empty unless the variant was linked as it was loaded.
    pub(crate) link_log: &'static str,
}

impl Modules {
    #[inline]
    fn entry(&self, gpu: GpuId) -> &Entry {
        let new = || Entry { gpu, loaded: OnceLock::new(), loading: Mutex::new(()), next: Self::default() };
        let entry = self.0.get_or_init(|| Box::new(new()));
        if entry.gpu == gpu { entry } else { entry.next.entry(gpu) }
    }
}

/// Block sizes in order of preference, where they fill the GPU equally. A small block spends more time being started,
/// and a large one holds its place until its slowest warp has ended.
const BLOCK_SIZES: [u32; 5] = [256, 128, 512, 64, 32];

impl<D: Driver> Gpu<D> {
    #[inline]
    pub(super) fn loaded(&self, code: &'static KernelCode) -> Result<&'static Loaded> {
        let entry = code.state::<Modules>().entry(self.context.id);
        if let Some(loaded) = entry.loaded.get() {
            return Ok(loaded);
        }
        // A child of `fork` is refused here, since it may have inherited the lock.
        self.context.enter()?;
        let _loading = lock(&entry.loading);
        if let Some(loaded) = entry.loaded.get() {
            return Ok(loaded);
        }
        let loaded = observe::load(code.name, self, || self.load_all(code))?;
        Ok(entry.loaded.get_or_init(|| loaded))
    }

    #[inline]
    pub(super) fn function(&self, code: &'static KernelCode, variant_id: VariantId) -> Result<&'static Function> {
        Ok(&self.loaded(code)?.functions[code.position(variant_id)])
    }

    #[cold]
    fn load_all(&self, code: &'static KernelCode) -> Result<Loaded> {
        let load = |variant_id| D::load(&self.context, code, code.variant(variant_id));
        let functions = code.variant_ids().map(load).collect::<Result<Vec<_>>>()?;
        let most_of = |variant_id| functions[code.position(variant_id)].resources.max_threads as u32;
        let held = |variant_id, threads| {
            let (function, block) = (functions[code.position(variant_id)].handle, Block { threads, dynamic_shared: 0 });
            D::max_resident_blocks(&self.context, code.variant(variant_id), function, block)
        };

        // The conditions depend on the block, so it is chosen first: every untuned variant must fit it, and the
        // fastest one's occupancy decides.
        let (most, warp) =
            (code.untuned_variant_ids().map(most_of).min().expect("there is one"), self.properties.warp_size);
        let (mut best, mut most_resident) = (1, 0);
        let sizes = if code.prefers_few_threads { &[warp][..] } else { &BLOCK_SIZES };
        for size in sizes.iter().copied().filter(|size| (warp..=most).contains(size) && code.block.is_none()) {
            let resident = held(code.fastest(), size)? * size;
            if resident > most_resident {
                (best, most_resident) = (size, resident);
            }
        }

        let max_threads_tuned = |index: usize| {
            let variant_id = VariantId::Tuned(index);
            // A block that is alone on its multiprocessor leaves it idle at each barrier, which no wide access makes up
            // for.
            if let Some(size) = code.block.map(|block| block.into_iter().product())
                && code.tuned[index].merging.is_none()
                && size <= most.min(most_of(variant_id))
                && held(variant_id, size)? == 1
                && held(code.fastest(), size)? > 1
            {
                return Ok(0);
            }
            Ok(most_of(variant_id))
        };
        // The list is leaked, since loaded code is never unloaded.
        let max_threads_tuned = (0..code.tuned.len()).map(max_threads_tuned).collect::<Result<Vec<_>>>()?.leak();
        let shared = functions.iter().map(|it| it.resources.shared_memory).max().expect("there is one");
        Ok(Loaded {
            functions,
            fit: BlockFit {
                preferred_threads: best,
                max_threads: most,
                warp,
                max_threads_tuned,
                static_shared_bytes: shared,
            },
        })
    }
}
