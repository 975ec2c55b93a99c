//! How a block's threads are numbered and grouped into warps.

/// Lanes that differ within a warp of this size do so on every device.
pub(crate) const NARROWEST_WARP: u32 = 32;

/// A block whose size is a multiple of this has no partial warp on any device.
pub(crate) const WIDEST_WARP: u32 = 64;

/// Gives the index along each axis of the thread with this number. Numbers run along x first.
pub(crate) fn thread_idx([width, height, _]: [u32; 3], number: u32) -> [u32; 3] {
    [number % width, number / width % height, number / (width * height)]
}
