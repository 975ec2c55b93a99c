//! What the lanes of a warp do together.

pub fn size() -> usize {
    intrinsics::warp_size() as usize
}

pub fn lane() -> usize {
    intrinsics::lane() as usize
}

pub fn sync() {
    intrinsics::warp_barrier()
}

/// Any distance past the widest warp means the same, and must not wrap back into it.
fn distance(n: usize) -> u32 {
    intrinsics::min(n, 64) as u32
}

pub fn shuffle<T>(value: T, lane: usize) -> T {
    intrinsics::shuffle(value, distance(lane))
}

pub fn shuffle_up<T>(value: T, n: usize) -> T {
    intrinsics::shuffle_up(value, distance(n))
}

pub fn shuffle_down<T>(value: T, n: usize) -> T {
    intrinsics::shuffle_down(value, distance(n))
}

pub fn shuffle_xor<T>(value: T, n: usize) -> T {
    intrinsics::shuffle_xor(value, distance(n))
}
