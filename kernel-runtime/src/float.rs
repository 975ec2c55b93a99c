//! What generic code can do with any float.

use std::{
    fmt::{Debug, Display},
    ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, RemAssign, Sub, SubAssign},
};

use crate::{Element, params::Value};

/// Declares the trait, with methods that are std's own, and implements it.
macro_rules! float {
    ($($(#[$doc:meta])* fn $name:ident(self $(, $arg:ident)*);)*) => {
        /// `f32` or `f64`, in generic code. It also has the functions that std lacks.
        pub trait Float:
            sealed::Sealed
            + Element
            + Value
            + Debug
            + Display
            + Default
            + PartialOrd
            + Add<Output = Self>
            + Sub<Output = Self>
            + Mul<Output = Self>
            + Div<Output = Self>
            + Rem<Output = Self>
            + Neg<Output = Self>
            + AddAssign
            + SubAssign
            + MulAssign
            + DivAssign
            + RemAssign
        {
            /// 0.
            const ZERO: Self;
            /// 1.
            const ONE: Self;
            /// ∞.
            const INFINITY: Self;
            /// −∞.
            const NEG_INFINITY: Self;

            /// The nearest value.
            fn from_f32(value: f32) -> Self;
            /// The nearest value.
            fn from_f64(value: f64) -> Self;
            /// The nearest `f32`.
            fn to_f32(self) -> f32;
            /// The same value.
            fn to_f64(self) -> f64;

            /// `1 / sqrt(self)`, within 2 ULP.
            #[must_use]
            fn rsqrt(self) -> Self {
                Self::ONE / self.sqrt()
            }

            $($(#[$doc])* #[must_use] fn $name(self $(, $arg: Self)*) -> Self;)*
        }

        float!(@impl f32 $($name($($arg)*))*);
        float!(@impl f64 $($name($($arg)*))*);
    };
    (@impl $ty:ident $($name:ident($($arg:ident)*))*) => {
        impl sealed::Sealed for $ty {}

        impl Float for $ty {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const INFINITY: Self = $ty::INFINITY;
            const NEG_INFINITY: Self = $ty::NEG_INFINITY;

            fn from_f32(value: f32) -> Self {
                value as Self
            }

            fn from_f64(value: f64) -> Self {
                value as Self
            }

            fn to_f32(self) -> f32 {
                self as f32
            }

            fn to_f64(self) -> f64 {
                self as f64
            }

            $(fn $name(self $(, $arg: Self)*) -> Self {
                $ty::$name(self $(, $arg)*)
            })*
        }
    };
}

float! {
    /// As [`f32::abs`].
    fn abs(self);
    /// As [`f32::min`].
    fn min(self, other);
    /// As [`f32::max`].
    fn max(self, other);
    /// As [`f32::clamp`].
    fn clamp(self, min, max);
    /// As [`f32::sqrt`].
    fn sqrt(self);
    /// As [`f32::exp`].
    fn exp(self);
    /// As [`f32::mul_add`].
    fn mul_add(self, a, b);
}

mod sealed {
    pub trait Sealed {}
}
