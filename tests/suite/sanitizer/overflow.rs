//! Integer overflow, which other devices wrap.

use kernel_runtime::prelude::*;

pairs! { |x, out, data, flags|
    average_bytes(x, out) [1, 256] "two bytes are added before they are halved",
        "integer overflow: attempt to add with overflow" => (0..256).map(|i| (i + 200) / 2);
    left_neighbour(x, out) [1, 64] "`i - 1` in the first thread",
        "integer overflow: attempt to subtract with overflow" => [0].into_iter().chain(0..63);
    hash(x, out) [1, 64] "a hash multiplies with `*`",
        "integer overflow: attempt to multiply with overflow" => (0..64).map(|i| 0x9e37_79b9u32.wrapping_mul(i));
    low_bits(x, out) [1, 33] "`(1 << n) - 1` for all 32 bits",
        "integer overflow: attempt to shift left with overflow" => (0..33).map(|n| ((1u64 << n) - 1) as u32);
    rotate(x, out) [1, 32] "a rotation by zero shifts by 32",
        "integer overflow: attempt to shift right with overflow" => (0..32).map(|n| 0xf00fu32.rotate_left(n));
    magnitude(x, out) [1, 256] "the least `i8` is negated",
        "integer overflow: attempt to subtract with overflow" => (0..256).map(|i| i.min(256 - i));
}

#[kernel(MENDED = [false, true])]
fn average_bytes<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let i = global_idx().x;
    let (a, b) = (x[i] as u8, x[200] as u8);
    out[i] = if MENDED { (u32::from(a) + u32::from(b)) / 2 } else { u32::from((a + b) / 2) }; // 1
}

#[kernel(MENDED = [false, true])]
fn left_neighbour<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let i = global_idx().x;
    let left = if MENDED { i.wrapping_sub(1) } else { i - 1 }; // 1
    if left < x.len() {
        out[i] = x[left];
    }
}

#[kernel(MENDED = [false, true])]
fn hash<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let i = global_idx().x;
    out[i] = if MENDED { x[i].wrapping_mul(0x9e37_79b9) } else { x[i] * 0x9e37_79b9 }; // 1
}

#[kernel(MENDED = [false, true])]
fn low_bits<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let i = global_idx().x;
    out[i] = if MENDED { ((1u64 << x[i]) - 1) as u32 } else { (1 << x[i]) - 1 }; // 1
}

#[kernel(MENDED = [false, true])]
fn rotate<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let (i, bits) = (global_idx().x, 0xf00fu32);
    let rest = 32 - x[i];
    out[i] = if MENDED { bits.rotate_left(x[i]) } else { bits << x[i] | bits >> rest }; // 1
}

#[kernel(MENDED = [false, true])]
fn magnitude<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let i = global_idx().x;
    let value = x[i] as i8;
    let negated = if MENDED { -i32::from(value) } else { i32::from(-value) }; // 1
    out[i] = negated.unsigned_abs();
}
