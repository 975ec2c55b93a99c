//! Block-wide collectives: each warp combines its own values, and then every thread combines the warps' totals.

pub fn count(vote: bool) -> usize { intrinsics::count(vote) as usize }
pub fn any(vote: bool) -> bool { intrinsics::count(vote) != 0 }
pub fn all(vote: bool) -> bool { intrinsics::count(!vote) == 0 }
pub fn sum<T: Add<Output = T>>(value: T) -> T { block::reduce(value, |a, b| a + b) }

pub fn reduce<T>(value: T, op: impl Fn(T, T) -> T) -> T {
    across_warps(warp::reduce(value, &op), warp::ballot(true), &op, false).total
}

pub fn scan<T>(value: T, op: impl Fn(T, T) -> T) -> T {
    let lanes = warp::ballot(true);
    let scanned = warp::scan_among(value, lanes, &op);
    match across_warps(scanned, lanes, &op, true).before {
        Some(before) => op(before, scanned),
        None => scanned,
    }
}

pub fn exclusive_scan<T>(value: T, identity: T, op: impl Fn(T, T) -> T) -> (T, T) {
    let lanes = warp::ballot(true);
    let scanned = warp::scan_among(value, lanes, &op);
    let Totals { before, total } = across_warps(scanned, lanes, &op, true);
    let prefix = match (before, warp::from_previous(scanned, lanes)) {
        (Some(before), Some(in_warp)) => op(before, in_warp),
        (Some(only), None) | (None, Some(only)) => only,
        (None, None) => identity,
    };
    (prefix, total)
}

struct Totals<T> {
    /// The combined totals of the warps before this thread's, or `None` in the first warp.
    before: Option<T>,
    total: T,
}

fn thread_count() -> u32 { intrinsics::block_dim_x() * intrinsics::block_dim_y() * intrinsics::block_dim_z() }

fn warp_number() -> u32 {
    let row = intrinsics::thread_idx_y() + intrinsics::block_dim_y() * intrinsics::thread_idx_z();
    intrinsics::unchecked_div(intrinsics::thread_idx_x() + intrinsics::block_dim_x() * row, intrinsics::warp_size())
}

/// Combines the totals of a block's warps. In each warp, the highest of the live `lanes` passes the total as `value`.
fn across_warps<T>(value: T, lanes: u64, op: &impl Fn(T, T) -> T, wants_before: bool) -> Totals<T> {
    let slots: &[T] = intrinsics::block_scratch::<[T; 32]>();
    let (own, lane, size) = (warp_number(), intrinsics::lane(), intrinsics::warp_size());
    let warps = intrinsics::unchecked_div(thread_count() + size - 1, size);
    if intrinsics::is_in_loop() {
        // Another warp may still be reading the previous iteration's totals.
        intrinsics::barrier();
    }
    if lanes >> lane == 1 {
        *intrinsics::element(slots, own as usize) = value;
    }
    let count = intrinsics::count(true);
    // Reading a few totals is faster than shuffling them, if the loop over them unrolls.
    let is_few = intrinsics::has_fixed_block() & (thread_count() <= 256);
    if is_few && count == thread_count() {
        let first = *intrinsics::element(slots, 0);
        let (mut before, mut total) = (first, first);
        for next in 1..warps {
            let value = *intrinsics::element(slots, next as usize);
            if wants_before & (next < own) {
                before = op(before, value);
            }
            total = op(total, value);
        }
        return Totals { before: if own > 0 { Some(before) } else { None }, total };
    }
    if !is_few && count == warps * size {
        let scanned = warp::scan_first(*intrinsics::element(slots, lane.min(warps - 1) as usize), warps, op);
        let before = if wants_before { intrinsics::shuffle(scanned, own.max(1) - 1) } else { scanned };
        return Totals { before: if own > 0 { Some(before) } else { None }, total: intrinsics::shuffle(scanned, warps - 1) };
    }
    let mut rest = live_warps();
    let first = rest.trailing_zeros() % 32;
    let mut totals = Totals { before: None, total: *intrinsics::element(slots, first as usize) };
    #[unroll(1)]
    loop {
        rest &= rest - 1;
        if rest == 0 {
            return totals;
        }
        if rest.trailing_zeros() == own {
            totals.before = Some(totals.total);
        }
        totals.total = op(totals.total, *intrinsics::element(slots, rest.trailing_zeros() as usize));
    }
}

/// Returns a mask of the warps with a thread that has not returned. A barrier must separate consecutive calls.
fn live_warps() -> u32 {
    let warps = intrinsics::block_scratch::<Atomic<u32>>();
    warps.store(0, Relaxed);
    intrinsics::barrier();
    warps.fetch_or(1 << warp_number(), Relaxed);
    intrinsics::barrier();
    warps.load(Relaxed)
}

/// Waits at a barrier, and returns whether this thread is the block's first that has not returned.
fn sync_and_elect() -> bool {
    let first_warp = if intrinsics::count(true) == thread_count() { 0 } else { live_warps().trailing_zeros() };
    (warp::ballot(true) & warp::lanes_below() == 0) & (warp_number() == first_warp)
}
