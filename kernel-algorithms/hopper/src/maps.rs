//! A cache of tensor maps on the device. Copying them there for each launch would delay it by microseconds.

use std::cell::RefCell;

use kernel_matrix::hopper::TensorMap;
use kernel_runtime::{Buffer, Queue, Result};

const MAX_ENTRIES: usize = 256;

struct Entry {
    maps: Vec<TensorMap>,
    copy: Buffer<TensorMap>,
}

thread_local! {
    /// The cached maps, with the most recently used last.
    static CACHE: RefCell<Vec<Entry>> = const { RefCell::new(Vec::new()) };
}

/// Lends `launch` a buffer that holds `maps`.
pub(crate) fn with_maps<R>(
    on: &impl Queue,
    maps: &[TensorMap],
    launch: impl FnOnce(&Buffer<TensorMap>) -> Result<R>,
) -> Result<R> {
    let found = CACHE.with_borrow_mut(|cache| {
        let position = cache.iter().rposition(|it| it.maps == maps && it.copy.device() == on.device())?;
        Some(cache.remove(position))
    });
    // Through the device, since a copy that is only recorded would leave the buffer empty for a later launch.
    let upload = || on.device().upload(maps).map(|copy| Entry { maps: maps.to_vec(), copy });
    let used = found.map_or_else(upload, Ok)?;
    let result = launch(&used.copy);
    CACHE.with_borrow_mut(|cache| {
        cache.drain(..cache.len().saturating_sub(MAX_ENTRIES - 1));
        cache.push(used);
    });
    result
}
