//! The methods and constants of integers and floats, and conversions between them.

use std::num::Wrapping;

use super::{agrees, pairs};

/// Small numbers, those around the limits, a square root and a power of ten, their negations, and random ones.
fn integers(bits: u32) -> Vec<[u128; 2]> {
    let (max, mut rng) = (u128::MAX >> (128 - bits), fastrand::Rng::with_seed(1));
    let (root, signed_root) = (max.isqrt(), (max / 2).isqrt());
    let edges = [0, 2, 3, 10, bits.into(), root, signed_root, root * root, max / 2, 10u128.pow(max.ilog10())];
    let values: Vec<_> = edges.into_iter().flat_map(|n| [n, n + 1, n.wrapping_neg(), !n]).collect();
    let mut random = || rng.u128(..) >> rng.u32(128 - bits..128);
    pairs(&values).into_iter().chain((0..500).map(|_| [random(), random()])).collect()
}

macro_rules! integer_test {
    ($test:ident, $ty:ident, $other:ident, |$a:ident, $b:ident, $c:ident| $($case:expr,)*) => {
        agrees!($test, integers($ty::BITS).iter().map(|it| it.map(|n| n as $ty)).collect::<Vec<_>>(), |[$a, $b]: [$ty; 2]|
        with { let (n, small, $c) = ($b as u32, $b as u32 % 130, $b as $other); } [
            ($ty::MIN, $ty::MAX, $ty::BITS, $ty::default()),
            ($a.wrapping_add($b), $a.wrapping_sub($b), $a.wrapping_mul($b), $a.wrapping_neg()),
            ($a.checked_add($b), $a.checked_sub($b), $a.checked_mul($b), $a.checked_neg()),
            ($a.overflowing_add($b), $a.overflowing_sub($b), $a.overflowing_mul($b), $a.overflowing_neg()),
            ($a.saturating_add($b), $a.saturating_sub($b), $a.saturating_mul($b)),
            ($a.strict_add($b), $a.strict_sub($b), $a.strict_mul($b)),
            ($a.checked_div($b), $a.checked_rem($b), $a.checked_div_euclid($b), $a.checked_rem_euclid($b)),
            ($a.wrapping_div($b), $a.wrapping_div_euclid($b), $a.overflowing_div($b), $a.saturating_div($b)),
            ($a.wrapping_rem($b), $a.wrapping_rem_euclid($b), $a.overflowing_rem_euclid($b)),
            $a.div_euclid($b),
            $a.rem_euclid($b),
            ($a.wrapping_shl(n), $a.wrapping_shr(n), $a.rotate_left(n), $a.rotate_right(n)),
            ($a.checked_shl(n), $a.checked_shr(n), $a.overflowing_shl(n), $a.unbounded_shl(n), $a.unbounded_shr(n)),
            ($a.count_ones(), $a.count_zeros(), $a.leading_zeros(), $a.leading_ones(), $a.trailing_zeros()),
            ($a.trailing_ones(), $a.reverse_bits(), $a.swap_bytes(), $a.to_be(), $ty::from_le($a)),
            ($a.to_le_bytes(), $a.to_be_bytes(), $ty::from_be_bytes($a.to_ne_bytes()), $ty::from_le_bytes($a.to_be_bytes())),
            $a.pow(small),
            ($a.wrapping_pow(n), $a.checked_pow(small), $a.overflowing_pow(n), $a.saturating_pow(small)),
            $a.isqrt(),
            ($a.ilog2(), $a.ilog10()),
            $a.ilog($b),
            ($a.checked_ilog2(), $a.checked_ilog10(), $a.checked_ilog($b)),
            ($a.abs_diff($b), $a.midpoint($b), $a.cmp(&$b), $a.min($b), std::cmp::max($a, $b)),
            $a.clamp($b, 100),
            (u8::try_from($a).ok(), u16::try_from($a).ok(), u32::try_from($a).ok(), u64::try_from($a).ok()),
            (i8::try_from($a).ok(), i16::try_from($a).ok(), i32::try_from($a).ok(), i64::try_from($a).ok()),
            (u128::try_from($a).ok(), i128::try_from($a).ok(), usize::try_from($a).ok(), isize::try_from($a).ok()),
            { let narrow: i8 = $a.try_into().unwrap(); narrow },
            (&$a & $b, $a | &$b, &$a ^ &$b, !&$a, &$a >> 1, &$a < &$b),
            $($case,)*
        ]);
    };
}

macro_rules! unsigned_tests {
    ($($test:ident: $ty:ident $signed:ident),*) => {$(
        integer_test!($test, $ty, $signed, |a, b, c|
            a.div_ceil(b),
            a.next_multiple_of(b),
            a.next_power_of_two(),
            (a.is_multiple_of(b), a.checked_next_multiple_of(b), a.is_power_of_two(), a.checked_next_power_of_two()),
            (a.wrapping_add_signed(c), a.checked_add_signed(c), a.saturating_add_signed(c), a.cast_signed()),
            (a.wrapping_sub_signed(c), a.overflowing_sub_signed(c), a.saturating_sub_signed(c)),
            (a.carrying_add(b, a & 1 == 1), a.borrowing_sub(b, a & 1 == 1), a.carrying_mul(b, a), a.carrying_mul_add(b, b, a)),
        );
    )*};
}

macro_rules! signed_tests {
    ($($test:ident: $ty:ident $unsigned:ident),*) => {$(
        integer_test!($test, $ty, $unsigned, |a, b, c|
            a.abs(),
            (a.wrapping_abs(), a.checked_abs(), a.overflowing_abs(), a.saturating_abs(), a.unsigned_abs()),
            (a.signum(), a.is_positive(), a.is_negative(), a.saturating_neg(), a.cast_unsigned(), a.checked_isqrt()),
            (a.checked_add_unsigned(c), a.overflowing_add_unsigned(c), a.saturating_add_unsigned(c)),
            (a.checked_sub_unsigned(c), a.overflowing_sub_unsigned(c), a.saturating_sub_unsigned(c)),
        );
    )*};
}

// All widths share their source, and these reach each of its cases.
unsigned_tests!(on_u8: u8 i8, on_u32: u32 i32, on_usize: usize isize, on_u128: u128 i128);
signed_tests!(on_i16: i16 u16, on_i64: i64 u64, on_i128: i128 u128);

macro_rules! wrapping_tests {
    ($($test:ident: $ty:ident),*) => {$(
        agrees!($test, integers($ty::BITS).iter().map(|it| it.map(|n| n as $ty)).collect::<Vec<_>>(), |[x, y]: [$ty; 2]|
        with { let (mut a, b, n) = (Wrapping(x), Wrapping(y), y as usize); } [
            [a + b, a - b, a * b, a & b, a | &b, a ^ b, -a, !a, a << n, a >> n, a * Wrapping(3)].map(|it| it.0),
            (a / b).0,
            (a % b).0,
            { a += b; a *= 3; a -= &b; a ^= a >> 3; a <<= n; a |= 1; a &= !b; a >>= 1; a /= 3; a %= Wrapping(100); a.0 },
            ([a, b].iter().sum::<Wrapping<$ty>>().0, [a, b].into_iter().product::<Wrapping<_>>().0),
            (a == b, a < b, a.max(b).0, Wrapping::<$ty>::default().0),
        ]);
    )*};
}

wrapping_tests!(wrapping_i8: i8, wrapping_u64: u64);

macro_rules! float_tests {
    ($($test:ident: $ty:ident),*) => {$(
        agrees!($test, {
            let whole = 1.0 / $ty::EPSILON;
            let edges = [0.0, 0.5, 1.0, 2.5, 3.0, 0.1, 77.7, whole / 2.0, whole, $ty::MIN_POSITIVE, $ty::MAX, $ty::NAN];
            let near = edges.into_iter().flat_map(|x| [x.next_down(), x, x.next_up()]);
            pairs(&near.flat_map(|x| [x, -x]).collect::<Vec<_>>())
        }, |[a, b]: [$ty; 2]| [
            ($ty::MIN, $ty::MAX, $ty::EPSILON, $ty::MIN_POSITIVE, $ty::NAN.to_bits(), $ty::NEG_INFINITY),
            ($ty::RADIX, $ty::DIGITS, $ty::MIN_EXP, $ty::MAX_EXP, $ty::MIN_10_EXP, $ty::MAX_10_EXP),
            {
                use std::$ty::consts;
                [
                    consts::PI, consts::TAU, consts::FRAC_PI_2, consts::FRAC_PI_3, consts::FRAC_PI_4, consts::FRAC_PI_6,
                    consts::FRAC_PI_8, consts::FRAC_1_PI, consts::FRAC_2_PI, consts::FRAC_2_SQRT_PI, consts::SQRT_2,
                    consts::FRAC_1_SQRT_2, consts::E, consts::LOG2_E, consts::LOG2_10, consts::LOG10_E, consts::LOG10_2,
                    consts::LN_2, consts::LN_10, consts::GOLDEN_RATIO, consts::EULER_GAMMA,
                ]
            },
            a.round(),
            (a.fract(), a.recip(), a.signum(), a.copysign(b), a.abs()),
            (a.to_degrees(), a.to_radians()),
            a.powi(b as i32),
            (a % b, a.rem_euclid(b), a.div_euclid(b)),
            a.midpoint(b),
            a.clamp(b, 3.0),
            (a.is_nan(), a.is_infinite(), a.is_finite(), a.is_normal(), a.is_subnormal(), a.classify() as u8),
            (a.is_sign_positive(), a.is_sign_negative(), a.total_cmp(&b), a.partial_cmp(&b)),
            (a.next_up(), a.next_down()),
            (a.to_le_bytes(), a.to_be_bytes(), $ty::from_be_bytes(a.to_le_bytes()), $ty::from_ne_bytes(b.to_ne_bytes())),
            (&a + b, a - &b, &a * &b, -&a, f64::from(a), $ty::from(a < b)),
        ]);
    )*};
}

float_tests!(on_f32: f32, on_f64: f64);
