//! Warp-wide collectives: shuffles, votes, reductions and scans.

pub fn size() -> usize {
    intrinsics::warp_size() as usize
}

pub fn lane() -> usize {
    intrinsics::lane() as usize
}

pub fn sync() {
    intrinsics::warp_barrier()
}

/// Clamps a shuffle's distance to the widest warp, so that a huge distance cannot wrap back into range.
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

pub fn ballot(vote: bool) -> u64 { intrinsics::ballot(vote) }
pub fn any(vote: bool) -> bool { ballot(vote) != 0 }
pub fn all(vote: bool) -> bool { ballot(!vote) == 0 }
pub fn sum<T: Add<Output = T>>(value: T) -> T { reduce(value, |a, b| a + b) }

pub fn reduce<T>(value: T, op: impl Fn(T, T) -> T) -> T {
    let lanes = ballot(true);
    if lanes != every_lane() {
        return intrinsics::shuffle(scan_with_gaps(value, lanes, &op), last_of(lanes));
    }
    let (mut value, mut step) = (value, 1);
    #[unroll]
    while step < intrinsics::warp_size() {
        let other = intrinsics::shuffle_xor(value, step);
        let (low, high) = if intrinsics::lane() & step == 0 { (value, other) } else { (other, value) };
        value = op(low, high);
        step *= 2;
    }
    value
}

pub fn scan<T>(value: T, op: impl Fn(T, T) -> T) -> T {
    scan_among(value, ballot(true), &op)
}

pub fn exclusive_scan<T>(value: T, identity: T, op: impl Fn(T, T) -> T) -> (T, T) {
    let lanes = ballot(true);
    let scanned = scan_among(value, lanes, &op);
    (from_previous(scanned, lanes).unwrap_or(identity), intrinsics::shuffle(scanned, last_of(lanes)))
}

fn every_lane() -> u64 { u64::MAX >> (64 - intrinsics::warp_size()) }
fn lanes_below() -> u64 { (1 << intrinsics::lane()) - 1 }
fn last_of(lanes: u64) -> u32 { 63 - lanes.leading_zeros() }

/// Returns the value of the nearest lower lane in the mask `lanes`, if there is one.
fn from_previous<T>(value: T, lanes: u64) -> Option<T> {
    let below = lanes & lanes_below();
    let previous = intrinsics::shuffle(value, if below == 0 { intrinsics::lane() } else { last_of(below) });
    if below == 0 { None } else { Some(previous) }
}

/// Scans inclusively over the mask `lanes`, which holds the lanes that have not returned.
fn scan_among<T>(value: T, lanes: u64, op: &impl Fn(T, T) -> T) -> T {
    if lanes == every_lane() { scan_first(value, intrinsics::warp_size(), op) } else { scan_with_gaps(value, lanes, op) }
}

/// Scans the first `count` lanes of a warp in which no lane has returned.
fn scan_first<T>(mut value: T, count: u32, op: &impl Fn(T, T) -> T) -> T {
    let mut step = 1;
    #[unroll]
    while step < count {
        let earlier = intrinsics::shuffle_up(value, step);
        if (intrinsics::lane() >= step) & (intrinsics::lane() < count) {
            value = op(earlier, value);
        }
        step *= 2;
    }
    value
}

/// Scans a warp with missing lanes, by pointer jumping. Each lane links to the lane just before those that its value
/// covers, or to itself if there is none. So the operands are grouped as they would be without gaps.
fn scan_with_gaps<T>(mut value: T, lanes: u64, op: &impl Fn(T, T) -> T) -> T {
    let lane = intrinsics::lane();
    let mut link = from_previous(lane, lanes).unwrap_or(lane);
    #[unroll(1)]
    for _ in 0..intrinsics::warp_size().trailing_zeros() {
        let (earlier, further) = intrinsics::shuffle((value, link), link);
        if link != lane {
            value = op(earlier, value);
            link = if further == link { lane } else { further };
        }
    }
    value
}
