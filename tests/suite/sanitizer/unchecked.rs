//! Mistakes in `unsafe` code.

use kernel_runtime::prelude::*;

pairs! { |x, out, data, flags|
    one_too_many(x, out) [5, 64] "`<=` guards a `get_unchecked_mut`",
        "out of bounds `get_unchecked`: the len is 256 but the index is 256" => 0..256;
    past_the_slice(&x.slice(..64), out) [1, 64] "`get_unchecked` reads past a slice, inside its buffer",
        "out of bounds `get_unchecked`: the len is 64 but the index is 64" => 1..64;
    past_the_row(out) [1, 64] "`get_unchecked` runs into a tile's next row",
        "out of bounds `get_unchecked`: the len is 8 but the index is 8" => (0..64).map(|t| t / 8);
    before_the_start(x, out) [1, 64] "a pointer reads the element before the first",
        "`x` has 256 elements, but this reaches element -1" => [0].into_iter().chain(0..63);
    past_the_tile(x, out) [1, 64] "a pointer writes past a shared array",
        "`tile` has 48 elements, but this reaches element 48" => 0..48;
    misaligned(x, out) [1, 1] "a pointer is cast to a wider type at an odd element",
        "misaligned access to `x[1]` in global memory, which is not at a multiple of 8 bytes" => [2];
    write_to_input(x, out) [1, 64] "a `*const` is cast to `*mut` and written",
        "write to `x[0]` in global memory, which is read-only" => [1; 64];
}

#[kernel(MENDED = [false, true])]
fn one_too_many<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let i = global_idx().x;
    if i < out.len() || !MENDED && i == out.len() {
        // SAFETY: in the twin, the index is less than the length.
        unsafe { *out.get_unchecked_mut(i) = x[i % 256] }; // 1
    }
}

#[kernel(MENDED = [false, true])]
fn past_the_slice<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let i = global_idx().x;
    if i + usize::from(MENDED) < x.len() {
        // SAFETY: in the twin, there is a next element.
        out[i] = unsafe { *x.get_unchecked(i + 1) }; // 1
    }
}

#[kernel(MENDED = [false, true])]
fn past_the_row<const MENDED: bool>(out: &mut [u32]) {
    let (tile, t) = (shared::<[[u32; 8]; 8]>(), thread_idx().x);
    tile[t / 8][t % 8] = t as u32 / 8;
    sync_threads();
    let next = if MENDED { (t + 1) % 8 } else { t % 8 + 1 };
    // SAFETY: in the twin, the column wraps round.
    out[t] = unsafe { *tile[t / 8].get_unchecked(next) }; // 1
}

#[kernel(MENDED = [false, true])]
fn before_the_start<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let i = global_idx().x;
    if !MENDED || i > 0 {
        // SAFETY: in the twin, there is an element before.
        out[i] = unsafe { *x.as_ptr().add(i).sub(1) }; // 1
    }
}

#[kernel(MENDED = [false, true])]
fn past_the_tile<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let (tile, t) = (shared::<[u32; 48]>(), thread_idx().x);
    if !MENDED || t < 48 {
        // SAFETY: in the twin, the tile has this element.
        unsafe { *tile.as_mut_ptr().add(t) = x[t] }; // 1
    }
    sync_threads();
    if t < 48 {
        out[t] = tile[t];
    }
}

#[kernel(MENDED = [false, true])]
fn misaligned<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let start = global_idx().x + if MENDED { 2 } else { 1 };
    // SAFETY: in the twin, the two elements start at a multiple of 8 bytes.
    let both = unsafe { *x.as_ptr().add(start).cast::<u64>() }; // 1
    out[0] = (both >> 32) as u32 * both as u32 / 3;
}

#[kernel(MENDED = [false, true])]
fn write_to_input<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    // The compiler would refuse a write that it could follow to the input.
    let target = [x.as_ptr() as *mut u32, out.as_mut_ptr()][usize::from(MENDED) + block_idx().x];
    // SAFETY: in the twin, it is this thread's element of a writable buffer.
    unsafe { *target.add(global_idx().x) = 1 }; // 1
}
