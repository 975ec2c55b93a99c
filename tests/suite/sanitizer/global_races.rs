//! Races in global memory, within a block and between blocks.

use kernel_runtime::prelude::*;

pairs! { |x, out, data, flags|
    plain_histogram(x, out) [1, 64] "`+=` on a histogram's bins",
        "data race on `out[0]` in global memory" => [16; 4];
    block_totals(x, out) [4, 64] "each block adds to the total with `+=`",
        "data race on `out[0]` in global memory" => [32640];
    forgotten_block(x, out) [2, 64] "`thread_idx` in place of `global_idx`",
        "data race on `out[0]` in global memory" => 0..128;
    short_stride(x, out) [2, 32] "a grid-stride loop strides by the block",
        "data race on `out[32]` in global memory" => 0..256;
    shift_in_place(x, out) [1, 64] "elements are shifted in place",
        "data race on `out[1]` in global memory" => 1..65;
    barrier_for_grid(x, out, data) [2, 64] "`sync_threads` in place of `grid::sync`",
        "data race on `data[64]` in global memory" => (0..128).rev();
    found_flag(x, out) [2, 64] "several threads set a flag to the same value",
        "data race on `out[0]` in global memory" => [1];
    symmetric(&mut out.view_mut([16, 16])?) [1, [16, 16]] "both halves of a symmetric tensor write each element",
        "data race on `table[[1, 0]]` in global memory" => (0..256).map(|i| (i / 16) * (i % 16));
    pair_forces(&mut out.cast_mut::<Body>()?) [1, 64] "a force is added to the other body of a pair",
        "data race on `bodies[1].force[2]` in global memory" => (0..256).map(|i| if i % 4 == 3 { 3 } else { 0 });
    packed_bits(x, out) [1, 64] "threads set different bits of one word",
        "data race on `out[0]` in global memory" => [0xaaaa_aaaa; 2];
    peek_at_maximum(x, out) [2, 64] "a plain read guards `fetch_max`",
        "data race on `out[0]` in global memory, between an atomic and a plain access" => [127];
    reset_in_kernel(x, out) [2, 64] "the first thread clears the sum that all blocks add to",
        "data race on `out[0]` in global memory, between an atomic and a plain access" => [8128];
}

#[kernel(MENDED = [false, true])]
fn plain_histogram<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let bin = x[global_idx().x] as usize % 4;
    if MENDED {
        Atomic::from_mut(&mut out[bin]).fetch_add(1, Relaxed);
    } else {
        out[bin] += 1; // 1 2
    }
}

#[kernel(MENDED = [false, true])]
fn block_totals<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let total = block::sum(x[global_idx().x]);
    if thread_idx().x == 0 {
        if MENDED {
            Atomic::from_mut(&mut out[0]).fetch_add(total, Relaxed);
        } else {
            out[0] += total; // 1 2
        }
    }
}

#[kernel(MENDED = [false, true])]
fn forgotten_block<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let i = if MENDED { global_idx().x } else { thread_idx().x };
    out[i] = x[i]; // 1 2
}

#[kernel(MENDED = [false, true])]
fn short_stride<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let stride = if MENDED { global_dim().x } else { block_dim().x };
    for i in (global_idx().x..x.len()).step_by(stride) {
        out[i] = x[i]; // 1 2
    }
}

#[kernel(MENDED = [false, true])]
fn shift_in_place<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let t = thread_idx().x;
    out[t] = x[t];
    sync_threads();
    let next = if t < 63 { out[t + 1] } else { 64 }; // 1
    if MENDED {
        sync_threads();
    }
    out[t] = next; // 2
}

#[kernel(MENDED = [false, true])]
fn barrier_for_grid<const MENDED: bool>(x: &[u32], out: &mut [u32], data: &mut [u32]) {
    let i = global_idx().x;
    data[i] = x[i]; // 2
    if MENDED {
        grid::sync();
    } else {
        sync_threads();
    }
    out[i] = data[127 - i]; // 1
}

#[kernel(MENDED = [false, true])]
fn found_flag<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    if x[global_idx().x] % 64 == 9 {
        if MENDED {
            Atomic::from_mut(&mut out[0]).store(1, Relaxed);
        } else {
            out[0] = 1; // 1 2
        }
    }
}

#[kernel(MENDED = [false, true])]
fn symmetric<const MENDED: bool>(table: &mut Tensor<u32, 2>) {
    let (row, column) = (global_idx().y, global_idx().x);
    if !MENDED || row <= column {
        table[[row, column]] = (row * column) as u32; // 1
        table[[column, row]] = (row * column) as u32; // 2
    }
}

#[device]
#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Body {
    mass: u32,
    force: [u32; 3],
}

#[kernel(MENDED = [false, true])]
fn pair_forces<const MENDED: bool>(bodies: &mut [Body]) {
    let i = global_idx().x;
    bodies[i].force[2] += 1; // 1
    if MENDED {
        sync_threads();
    }
    bodies[(i + 1) % 64].force[2] += 2; // 2
}

#[kernel(MENDED = [false, true])]
fn packed_bits<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let i = global_idx().x;
    let bit = (x[i] % 2) << (i % 32);
    if MENDED {
        Atomic::from_mut(&mut out[i / 32]).fetch_or(bit, Relaxed);
    } else {
        out[i / 32] |= bit; // 1 2
    }
}

#[kernel(MENDED = [false, true])]
fn peek_at_maximum<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let value = x[global_idx().x];
    let so_far = if MENDED { Atomic::from_mut(&mut out[0]).load(Relaxed) } else { out[0] }; // 1
    if value > so_far {
        Atomic::from_mut(&mut out[0]).fetch_max(value, Relaxed); // 2
    }
}

#[kernel(MENDED = [false, true])]
fn reset_in_kernel<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    if global_idx().x == 0 {
        out[0] = 0; // 1
    }
    if MENDED {
        grid::sync();
    } else {
        sync_threads();
    }
    Atomic::from_mut(&mut out[0]).fetch_add(x[global_idx().x], Relaxed); // 2
}
