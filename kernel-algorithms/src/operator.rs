//! The operators with which reductions and scans combine values.

use kernel_runtime::device;

pub use self::items::{ArgMax, ArgMin, Indexed, Lift, Max, Min, Number, Operator, Sum};

/// Writes the whole `#[device]` module, since an `impl` must stand in the module of its trait.
macro_rules! items {
    ($($ty:ident: $zero:expr, $least:expr, $greatest:expr, $add:path, $unordered:expr;)*) => {
        #[device]
        mod items {
            use kernel_runtime::prelude::*;

            /// An associative operation. It need not commute, since operands stay in order.
            pub trait Operator<T> {
                /// The identity element, which changes no value that it is combined with.
                const IDENTITY: T;

                /// Whether operands may change places, which makes a reduction faster.
                const COMMUTES: bool = false;

                /// Applies the operation to two values.
                fn combine(a: T, b: T) -> T;

                /// Applies the operation where `a` is known to come before `b`, even if the operation commutes.
                fn combine_in_order(a: T, b: T) -> T {
                    Self::combine(a, b)
                }
            }

            /// A conversion that a reduction applies to each input `T` before it combines them.
            pub trait Lift<T> {
                /// Converts `value`, which is at position `index` of the input.
                fn lift(index: usize, value: T) -> Self;
            }

            impl<T> Lift<T> for T {
                fn lift(_index: usize, value: T) -> T {
                    value
                }
            }

            /// A value and its position.
            #[derive(Clone, Copy, Debug, PartialEq, Element)]
            #[repr(C)]
            pub struct Indexed<T> {
                /// The value's position, or `usize::MAX` if the input was empty.
                pub index: usize,
                /// The element at that position.
                pub value: T,
            }

            impl<T> Lift<T> for Indexed<T> {
                fn lift(index: usize, value: T) -> Self {
                    Indexed { index, value }
                }
            }

            /// An integer of up to 64 bits, an `f32` or an `f64`.
            pub trait Number: Element + PartialOrd {
                #[doc(hidden)]
                const NOTHING: Self;
                #[doc(hidden)]
                const LEAST: Self;
                #[doc(hidden)]
                const GREATEST: Self;
                #[doc(hidden)]
                const UNORDERED: Option<Self>;
                #[doc(hidden)]
                fn plus(self, other: Self) -> Self;
                #[doc(hidden)]
                fn lesser(self, other: Self) -> Self;
                #[doc(hidden)]
                fn greater(self, other: Self) -> Self;
            }

            $(impl Number for $ty {
                const NOTHING: Self = $zero;
                const LEAST: Self = $least;
                const GREATEST: Self = $greatest;
                const UNORDERED: Option<Self> = $unordered;

                fn plus(self, other: Self) -> Self {
                    $add(self, other)
                }

                fn lesser(self, other: Self) -> Self {
                    self.min(other)
                }

                fn greater(self, other: Self) -> Self {
                    self.max(other)
                }
            })*

            /// The operator that adds. Integers wrap.
            pub struct Sum;

            /// Keeps the least, and passes over NaN.
            pub struct Min;

            /// Keeps the greatest, and passes over NaN.
            pub struct Max;

            /// Keeps the first of the least [`Indexed`] values. A NaN loses to any number.
            pub struct ArgMin;

            /// Keeps the first of the greatest [`Indexed`] values. A NaN loses to any number.
            pub struct ArgMax;

            impl<T: Number> Operator<T> for Sum {
                const IDENTITY: T = T::NOTHING;
                const COMMUTES: bool = true;

                fn combine(a: T, b: T) -> T {
                    a.plus(b)
                }
            }

            impl<T: Number> Operator<T> for Min {
                const IDENTITY: T = T::GREATEST;
                const COMMUTES: bool = true;

                fn combine(a: T, b: T) -> T {
                    a.lesser(b)
                }
            }

            impl<T: Number> Operator<T> for Max {
                const IDENTITY: T = T::LEAST;
                const COMMUTES: bool = true;

                fn combine(a: T, b: T) -> T {
                    a.greater(b)
                }
            }

            impl<T: Number> Operator<Indexed<T>> for ArgMin {
                const IDENTITY: Indexed<T> = loser(T::GREATEST);
                const COMMUTES: bool = true;

                fn combine(a: Indexed<T>, b: Indexed<T>) -> Indexed<T> {
                    in_either_order(a, b, Self::combine_in_order)
                }

                fn combine_in_order(a: Indexed<T>, b: Indexed<T>) -> Indexed<T> {
                    if (b.value < a.value) | (is_nan(a.value) & !is_nan(b.value)) { b } else { a }
                }
            }

            impl<T: Number> Operator<Indexed<T>> for ArgMax {
                const IDENTITY: Indexed<T> = loser(T::LEAST);
                const COMMUTES: bool = true;

                fn combine(a: Indexed<T>, b: Indexed<T>) -> Indexed<T> {
                    in_either_order(a, b, Self::combine_in_order)
                }

                fn combine_in_order(a: Indexed<T>, b: Indexed<T>) -> Indexed<T> {
                    if (b.value > a.value) | (is_nan(a.value) & !is_nan(b.value)) { b } else { a }
                }
            }

            const fn loser<T: Number>(worst: T) -> Indexed<T> {
                let value = match T::UNORDERED {
                    Some(nan) => nan,
                    None => worst,
                };
                Indexed { index: usize::MAX, value }
            }

            fn in_either_order<T: Number>(
                a: Indexed<T>,
                b: Indexed<T>,
                combine: impl Fn(Indexed<T>, Indexed<T>) -> Indexed<T>,
            ) -> Indexed<T> {
                let (first, second) = if a.index < b.index { (a, b) } else { (b, a) };
                combine(first, second)
            }

            #[allow(clippy::eq_op, reason = "integers have no `is_nan`")]
            fn is_nan<T: Number>(value: T) -> bool {
                value != value
            }
        }
    };
}

items! {
    u8: 0, u8::MIN, u8::MAX, u8::wrapping_add, None;
    u16: 0, u16::MIN, u16::MAX, u16::wrapping_add, None;
    u32: 0, u32::MIN, u32::MAX, u32::wrapping_add, None;
    u64: 0, u64::MIN, u64::MAX, u64::wrapping_add, None;
    usize: 0, usize::MIN, usize::MAX, usize::wrapping_add, None;
    i8: 0, i8::MIN, i8::MAX, i8::wrapping_add, None;
    i16: 0, i16::MIN, i16::MAX, i16::wrapping_add, None;
    i32: 0, i32::MIN, i32::MAX, i32::wrapping_add, None;
    i64: 0, i64::MIN, i64::MAX, i64::wrapping_add, None;
    isize: 0, isize::MIN, isize::MAX, isize::wrapping_add, None;
    f32: 0.0, f32::NEG_INFINITY, f32::INFINITY, std::ops::Add::add, Some(f32::NAN);
    f64: 0.0, f64::NEG_INFINITY, f64::INFINITY, std::ops::Add::add, Some(f64::NAN);
}
