//! Loading a kernel once for each GPU.

use std::sync::{Mutex, OnceLock};

use super::driver::{Context, Current, Function};
use crate::{
    Result,
    backend::lock,
    code::{KernelCode, Version},
    grid::BlockFit,
};

/// Where a kernel keeps its loaded code: a list that only grows, so that a launch finds its GPU's without a lock.
#[derive(Default)]
pub struct Modules(OnceLock<Box<Entry>>);

struct Entry {
    ordinal: usize,
    /// Empty after a failure, which may pass: the GPU can be out of memory.
    loaded: OnceLock<Loaded>,
    loading: Mutex<()>,
    next: Modules,
}

pub(super) struct Loaded {
    checked: Function,
    /// The checked one, if the kernel has no other.
    proven: Function,
    pub(super) fit: BlockFit,
}

impl Modules {
    /// Loaded nowhere.
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    fn entry(&self, ordinal: usize) -> &Entry {
        let new = || Entry { ordinal, loaded: OnceLock::new(), loading: Mutex::new(()), next: Self::new() };
        let entry = self.0.get_or_init(|| Box::new(new()));
        if entry.ordinal == ordinal { entry } else { entry.next.entry(ordinal) }
    }
}

pub(super) fn load(code: &'static KernelCode, context: &Context) -> Result<&'static Loaded> {
    let entry = code.modules.entry(context.ordinal);
    if let Some(loaded) = entry.loaded.get() {
        return Ok(loaded);
    }
    let _loading = lock(&entry.loading);
    if let Some(loaded) = entry.loaded.get() {
        return Ok(loaded);
    }
    let loaded = Loaded::new(code, context.enter()?)?;
    Ok(entry.loaded.get_or_init(|| loaded))
}

/// Block sizes in order of preference, where they fill the GPU equally. A small block spends more time being started,
/// and a large one holds its place until its slowest warp has ended.
const BLOCK_SIZES: [u32; 5] = [256, 128, 512, 64, 32];

impl Loaded {
    #[cold]
    fn new(code: &KernelCode, gpu: Current<'_>) -> Result<Self> {
        let checked = gpu.compile(code.name, &code.checked)?;
        let proven = code.proven.as_ref().map_or(Ok(checked), |proven| gpu.compile(code.name, &proven.variant))?;
        // The conditions depend on the block, so it is chosen first: both variants must fit, and the usual one decides.
        let most = gpu.most_threads(checked)?.min(gpu.most_threads(proven)?);
        let (mut best, mut most_resident) = (1, 0);
        for size in BLOCK_SIZES.into_iter().filter(|&size| size <= most && code.block.is_none()) {
            let resident = gpu.resident_threads(proven, size)?;
            if resident > most_resident {
                (best, most_resident) = (size, resident);
            }
        }
        Ok(Self { checked, proven, fit: BlockFit { best, most } })
    }

    pub(super) fn function(&self, version: Version) -> Function {
        match version {
            Version::Checked => self.checked,
            Version::Proven => self.proven,
        }
    }
}
