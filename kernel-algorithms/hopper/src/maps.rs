//! Tensor maps on the device. Copying them there would delay a kernel by microseconds, so the latest are kept.

use std::cell::RefCell;

use kernel_matrix::hopper::TensorMap;
use kernel_runtime::{Buffer, Queue, Result};

const MOST_KEPT: usize = 256;

struct Kept {
    maps: Vec<TensorMap>,
    copy: Buffer<TensorMap>,
}

thread_local! {
    /// The latest last.
    static KEPT: RefCell<Vec<Kept>> = const { RefCell::new(Vec::new()) };
}

/// Lends `launch` a buffer that holds `maps`.
pub(crate) fn with_maps<R>(
    on: &impl Queue,
    maps: &[TensorMap],
    launch: impl FnOnce(&Buffer<TensorMap>) -> Result<R>,
) -> Result<R> {
    let found = KEPT.with_borrow_mut(|kept| {
        let position = kept.iter().rposition(|it| it.maps == maps && it.copy.device() == on.device())?;
        Some(kept.remove(position))
    });
    // Through the device, since a copy that is only recorded would leave the buffer empty for a later launch.
    let upload = || on.device().upload(maps).map(|copy| Kept { maps: maps.to_vec(), copy });
    let used = found.map_or_else(upload, Ok)?;
    let result = launch(&used.copy);
    KEPT.with_borrow_mut(|kept| {
        kept.drain(..kept.len().saturating_sub(MOST_KEPT - 1));
        kept.push(used);
    });
    result
}
