//! The trait by which generic code uses any float. These are the host's versions: a kernel gets the compiler's library.

use std::{
    cmp::Ordering,
    f64::consts::PI,
    fmt::{Debug, Display},
    num::FpCategory,
    ops::Neg,
};

use half::{bf16, f16};
use num_traits::NumAssign;

use self::sealed::Sealed;
use crate::{Element, lang::params::Value};

/// Declares the trait and implements it.
/// - `constants` and `own` are what each of the four types has itself.
/// - `widened` are methods of `f32` and `f64`, which a half borrows from `f32`.
/// - `added` are functions of an `f64`.
macro_rules! float {
    (
        constants { $($constant:ident: $constant_ty:ty,)* }
        own { $(fn $own:ident(self $(, $own_arg:ident)*) -> $own_ty:ty;)* }
        widened { $(fn $widened:ident(self $(, $widened_arg:ident)*);)* }
        added { $($(#[$doc:meta])* fn $added:ident = $function:expr;)* }
    ) => {
        /// A float type, `f16`, `bf16`, `f32` or `f64`, in generic code. It also has the functions that std lacks.
        ///
        /// In a kernel, an approximate function is as accurate as CUDA's, and its last bits may differ from the host's.
        pub trait Float:
            Sealed + Element + Value + Debug + Display + Default + PartialOrd + NumAssign + Neg<Output = Self>
        {
            /// The number 0.
            const ZERO: Self;
            /// The number 1.
            const ONE: Self;
            $(#[doc = concat!("As [`f32::", stringify!($constant), "`].")] const $constant: $constant_ty;)*

            /// Rounds an `f32` to the nearest value of this type.
            fn from_f32(value: f32) -> Self;
            /// The nearest value. A half is rounded as the `half` crate does it.
            fn from_f64(value: f64) -> Self;
            /// Rounds to the nearest `f32`.
            fn to_f32(self) -> f32;
            /// Converts to an `f64`, which is exact.
            fn to_f64(self) -> f64;

            $(#[doc = concat!("As [`f32::", stringify!($own), "`].")]
            #[must_use]
            fn $own(self $(, $own_arg: Self)*) -> $own_ty;)*

            $(#[doc = concat!("As [`f32::", stringify!($widened), "`].")]
            #[must_use]
            fn $widened(self $(, $widened_arg: Self)*) -> Self;)*

            /// Shows a kernel's checks that this trait is in scope.
            #[doc(hidden)]
            fn __is_float(self) {}

            /// Raises to an integer power, as [`f32::powi`] does.
            #[must_use]
            fn powi(self, n: i32) -> Self;
            /// Compares in IEEE 754's total order, as [`f32::total_cmp`] does.
            fn total_cmp(&self, other: &Self) -> Ordering;
            /// Gives the least greater value, as [`f32::next_up`] does.
            #[must_use]
            fn next_up(self) -> Self;

            /// Gives the greatest lesser value, as [`f32::next_down`] does.
            #[must_use]
            fn next_down(self) -> Self {
                -(-self).next_up()
            }

            /// Computes `self * a + b` with one rounding, as [`f32::mul_add`] does.
            #[must_use]
            fn mul_add(self, a: Self, b: Self) -> Self {
                self.fused(a, b)
            }

            /// Computes the sine and the cosine, as [`f32::sin_cos`] does.
            fn sin_cos(self) -> (Self, Self) {
                (self.sin(), self.cos())
            }

            /// Tells whether the value is subnormal, as [`f32::is_subnormal`] does.
            fn is_subnormal(self) -> bool {
                self.classify() == FpCategory::Subnormal
            }

            $($(#[$doc])*
            #[must_use]
            fn $added(self) -> Self {
                Self::narrowed($function(self.to_f64()))
            })*
        }

        float!(@each [f32 f32, f64 f64, f16 f32, bf16 f32] {
            $(const $constant: $constant_ty = Self::$constant;)*

            $(fn $own(self $(, $own_arg: Self)*) -> $own_ty {
                Self::$own(self $(, $own_arg)*)
            })*

            $(fn $widened(self $(, $widened_arg: Self)*) -> Self {
                Self::narrowed(Wide::$widened(self.into() $(, $widened_arg.into())*).into())
            })*
        });
    };
    (@each [$($ty:ident $wide:ident),*] $members:tt) => { $(float!(@impl $ty $wide $members);)* };
    (@impl $ty:ident $wide:ident { $($members:tt)* }) => {
        const _: () = {
            type Wide = $wide;

            impl Float for $ty {
                const ZERO: Self = Self::from_bits(0);
                const ONE: Self = Self::from_bits(((Self::MAX_EXP as u64 - 1) << (Self::MANTISSA_DIGITS - 1)) as _);

                $($members)*

                fn from_f32(value: f32) -> Self {
                    Self::narrowed(value.into())
                }

                fn from_f64(value: f64) -> Self {
                    Self::rounded(value)
                }

                fn to_f32(self) -> f32 {
                    f64::from(self) as f32
                }

                fn to_f64(self) -> f64 {
                    self.into()
                }

                fn powi(self, n: i32) -> Self {
                    Self::narrowed(Wide::powi(self.into(), n).into())
                }

                fn total_cmp(&self, other: &Self) -> Ordering {
                    Self::total_cmp(self, other)
                }

                fn next_up(self) -> Self {
                    match self.partial_cmp(&Self::ZERO) {
                        Some(Ordering::Less) => Self::from_bits(self.to_bits() - 1),
                        Some(Ordering::Equal) => Self::from_bits(1),
                        Some(Ordering::Greater) if self.is_finite() => Self::from_bits(self.to_bits() + 1),
                        _ => self,
                    }
                }
            }
        };
    };
}

float! {
    constants {
        INFINITY: Self, NEG_INFINITY: Self, NAN: Self, MAX: Self, MIN: Self, MIN_POSITIVE: Self, EPSILON: Self,
        RADIX: u32, MANTISSA_DIGITS: u32, DIGITS: u32, MIN_EXP: i32, MAX_EXP: i32, MIN_10_EXP: i32, MAX_10_EXP: i32,
    }
    own {
        fn is_nan(self) -> bool;
        fn is_infinite(self) -> bool;
        fn is_finite(self) -> bool;
        fn is_normal(self) -> bool;
        fn is_sign_positive(self) -> bool;
        fn is_sign_negative(self) -> bool;
        fn classify(self) -> FpCategory;
        fn signum(self) -> Self;
        fn copysign(self, sign) -> Self;
        fn min(self, other) -> Self;
        fn max(self, other) -> Self;
        fn clamp(self, min, max) -> Self;
    }
    widened {
        fn abs(self); fn floor(self); fn ceil(self); fn round(self); fn round_ties_even(self); fn trunc(self);
        fn fract(self); fn recip(self); fn div_euclid(self, other); fn rem_euclid(self, other);
        fn midpoint(self, other); fn to_degrees(self); fn to_radians(self);
        fn sqrt(self); fn cbrt(self); fn hypot(self, other); fn powf(self, n);
        fn exp(self); fn exp2(self); fn exp_m1(self);
        fn ln(self); fn log2(self); fn log10(self); fn ln_1p(self); fn log(self, base);
        fn sin(self); fn cos(self); fn tan(self); fn asin(self); fn acos(self); fn atan(self); fn atan2(self, other);
        fn sinh(self); fn cosh(self); fn tanh(self); fn asinh(self); fn acosh(self); fn atanh(self);
    }
    added {
        /// Computes `1 / sqrt(self)`.
        fn rsqrt = |x: f64| x.sqrt().recip();
        /// Computes `10^self`.
        fn exp10 = libm::exp10;
        /// Computes `sin(π * self)`, without the error of that product.
        fn sin_pi = sin_pi;
        /// Computes `cos(π * self)`, without the error of that product.
        fn cos_pi = cos_pi;
        /// The error function.
        fn erf = libm::erf;
        /// Computes `1 - erf(self)`, accurately where that is tiny.
        fn erfc = libm::erfc;
        /// The gamma function.
        fn gamma = libm::tgamma;
        /// The natural logarithm of the gamma function's absolute value.
        fn ln_gamma = libm::lgamma;
    }
}

// In both, adding zero makes a zero positive.
fn sin_pi(x: f64) -> f64 {
    (turned_sin_pi(x.abs(), 0) + 0.0) * x.signum()
}

fn cos_pi(x: f64) -> f64 {
    turned_sin_pi(x.abs(), 1) + 0.0
}

/// The sine of `πx` and some quarter turns, for `x` of at least zero.
fn turned_sin_pi(x: f64, quarters: u8) -> f64 {
    let whole = (x % 2.0 * 2.0).round();
    let angle = (x % 2.0 - whole / 2.0) * PI;
    match (whole as u8 + quarters) % 4 {
        0 => angle.sin(),
        1 => angle.cos(),
        2 => -angle.sin(),
        _ => -angle.cos(),
    }
}

/// Computes `x * a + b` for halves, as an `f32` that rounds to the right half: its last bit is set if it is inexact.
fn fused_for_half(x: f64, a: f64, b: f64) -> f32 {
    let product = x * a;
    let sum = product + b;
    let (larger, smaller) = if product.abs() > b.abs() { (product, b) } else { (b, product) };
    let near = sum as f32;
    match (sum - f64::from(near)) + (larger - sum + smaller) {
        lost if lost > 0.0 && near.to_bits() & 1 == 0 => near.next_up(),
        lost if lost < 0.0 && near.to_bits() & 1 == 0 => near.next_down(),
        _ => near,
    }
}

mod sealed {
    /// The operations that std's floats and the halves do differently.
    pub trait Sealed {
        fn rounded(value: f64) -> Self;
        /// A half is rounded from the nearest `f32`.
        fn narrowed(value: f64) -> Self;
        fn fused(self, a: Self, b: Self) -> Self;
    }
}

macro_rules! seal {
    ($($full:ident),*; $($half:ident),*) => {
        $(impl Sealed for $full {
            fn rounded(value: f64) -> Self {
                value as Self
            }

            fn narrowed(value: f64) -> Self {
                value as Self
            }

            fn fused(self, a: Self, b: Self) -> Self {
                self.mul_add(a, b)
            }
        })*

        $(impl Sealed for $half {
            fn rounded(value: f64) -> Self {
                Self::from_f64(value)
            }

            fn narrowed(value: f64) -> Self {
                Self::from_f32(value as f32)
            }

            fn fused(self, a: Self, b: Self) -> Self {
                Self::from_f32(fused_for_half(self.into(), a.into(), b.into()))
            }
        })*
    };
}

seal!(f32, f64; f16, bf16);
