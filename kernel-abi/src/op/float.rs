//! Float functions that std lacks. The operations' meanings call them, and so does a kernel's CPU code.

use half::{bf16, f16};

/// Defines minimum and maximum functions that, unlike std's, fix the result for two zeros, as a GPU does.
macro_rules! min_max {
    ($($name:ident: $ty:ty, $wins:tt, $merge:tt;)*) => {$(
        /// Picks one operand. A NaN loses to a number, and -0.0 is less than 0.0.
        #[inline]
        pub fn $name(a: $ty, b: $ty) -> $ty {
            if a == b {
                <$ty>::from_bits(a.to_bits() $merge b.to_bits())
            } else if b $wins a || a.is_nan() {
                b
            } else {
                a
            }
        }
    )*};
}

min_max! {
    min_f32: f32, <, |;
    min_f64: f64, <, |;
    max_f32: f32, >, &;
    max_f64: f64, >, &;
}

/// `a * b + c`, rounded once.
#[inline]
pub fn fma_f16(a: f16, b: f16, c: f16) -> f16 {
    f16::from_f32(fma_to_odd(a.into(), b.into(), c.into()))
}

/// `a * b + c`, rounded once.
#[inline]
pub fn fma_bf16(a: bf16, b: bf16, c: bf16) -> bf16 {
    bf16::from_f32(fma_to_odd(a.into(), b.into(), c.into()))
}

/// Computes `a * b + c` for widened halves. It rounds to odd, so a second rounding to a half does no harm.
fn fma_to_odd(a: f64, b: f64, c: f64) -> f32 {
    let product = a * b;
    let sum = product + c;
    let lost = if product.abs() >= c.abs() { (product - sum) + c } else { (c - sum) + product };
    let nearest = sum as f32;
    match (sum - f64::from(nearest)) + lost {
        _ if nearest.to_bits() % 2 == 1 || !nearest.is_finite() => nearest,
        rest if rest > 0.0 => nearest.next_up(),
        rest if rest < 0.0 => nearest.next_down(),
        _ => nearest,
    }
}

/// Flushes a subnormal to a zero of the same sign.
#[inline]
pub fn flush(x: f32) -> f32 {
    if x.abs() < f32::MIN_POSITIVE { 0f32.copysign(x) } else { x }
}

/// Clears the low 32 bits, which a GPU's `f64` reciprocal seeds do not have.
#[inline]
pub fn high_word(x: f64) -> f64 {
    f64::from_bits(x.to_bits() >> 32 << 32)
}

/// `1 / sqrt(x)`.
#[inline]
pub fn rsqrt_f32(x: f32) -> f32 {
    f64::from(x).sqrt().recip() as f32
}

/// `1 / sqrt(x)`.
#[inline]
pub fn rsqrt_f64(x: f64) -> f64 {
    x.sqrt().recip()
}

#[test]
fn a_fused_operation_on_halves_rounds_once() {
    // The product is halfway between two values, and only the tiny term decides.
    let [a, b, tiny] = [1.5, 1.0078125, -1e-30].map(bf16::from_f32);
    assert_eq!([tiny, -tiny].map(|c| fma_bf16(a, b, c).to_f32()), [1.5078125, 1.515625]);
}
