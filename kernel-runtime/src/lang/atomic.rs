//! Numbers that many threads update at once. The CPU device's kernels use this very code.

use std::{
    cell::UnsafeCell,
    fmt,
    sync::atomic::{
        AtomicU8, AtomicU16, AtomicU32, AtomicU64,
        Ordering::{self, AcqRel, Acquire, Relaxed, Release},
    },
};

use self::sealed::{Integer, Number, Unsigned};
use crate::Float;

/// A number that threads update atomically, with the methods of std's atomics.
///
/// A kernel takes `&[Atomic<T>]`, for which the host passes a buffer of `T`. Its scope is the device, or the block in
/// shared memory. Integers wrap, and floats are compared by their bits in an exchange.
#[derive(Default)]
#[repr(transparent)]
pub struct Atomic<T>(UnsafeCell<T>);

// SAFETY: every access through a shared reference is atomic.
unsafe impl<T: AtomicNumber> Sync for Atomic<T> {}

/// The integers of up to 64 bits, and the floats.
#[diagnostic::on_unimplemented(message = "there is no `Atomic<{Self}>`; use an integer of up to 64 bits, or a float")]
pub trait AtomicNumber: Number {}

/// Evaluates `$body` with `$cell` as std's atomic of the same size, and `$bits` and `$number` to convert for it.
macro_rules! as_std {
    ($atomic:expr, |$cell:ident, $bits:pat_param, $number:pat_param| $body:expr) => {
        as_std!($atomic, |$cell, $bits, $number| $body; u8 AtomicU8 u16 AtomicU16 u32 AtomicU32 u64 AtomicU64)
    };
    ($atomic:expr, |$cell:ident, $bits:pat_param, $number:pat_param| $body:expr; $($int:ident $std:ident)*) => {
        $(if size_of::<T>() == size_of::<$int>() {
            // SAFETY: on a 64-bit target a number is aligned to its size, and all shared accesses are atomic.
            let $cell = unsafe { $std::from_ptr($atomic.0.get().cast()) };
            let ($bits, $number) = (same_bits::<T, $int>, same_bits::<$int, T>);
            $body
        } else)* {
            unreachable!("an atomic has from 8 to 64 bits")
        }
    };
}

#[inline]
fn same_bits<A: Number, B: Number>(number: A) -> B {
    // SAFETY: any bits are a number, and this panics if `A` has too few.
    unsafe { std::mem::transmute_copy(&number) }
}

impl<T: AtomicNumber> Atomic<T> {
    /// Makes an atomic with this value.
    pub const fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    /// Makes any place atomic, such as a field of a buffer's element.
    pub fn from_mut(place: &mut T) -> &mut Self {
        // SAFETY: the layout is the same, and the place stays borrowed.
        unsafe { &mut *std::ptr::from_mut(place).cast() }
    }

    /// The number, for plain accesses.
    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }

    /// Gives back the number that the atomic holds.
    pub fn into_inner(self) -> T {
        self.0.into_inner()
    }

    /// Reads the number. The orderings `Release` and `AcqRel` panic.
    #[inline]
    pub fn load(&self, order: Ordering) -> T {
        as_std!(self, |cell, _, number| number(cell.load(order)))
    }

    /// Writes the number. The orderings `Acquire` and `AcqRel` panic.
    #[inline]
    pub fn store(&self, value: T, order: Ordering) {
        as_std!(self, |cell, bits, _| cell.store(bits(value), order))
    }

    /// Writes the number, and returns the old value, as every `fetch_` method does.
    #[inline]
    pub fn swap(&self, value: T, order: Ordering) -> T {
        as_std!(self, |cell, bits, number| number(cell.swap(bits(value), order)))
    }

    /// Writes `new` if the number has the bits of `current`.
    ///
    /// # Errors
    /// If it has not. Either way, the result holds the old value.
    #[inline]
    pub fn compare_exchange(&self, current: T, new: T, success: Ordering, failure: Ordering) -> Result<T, T> {
        as_std!(self, |cell, bits, number| {
            cell.compare_exchange(bits(current), bits(new), success, failure).map(number).map_err(number)
        })
    }

    /// Does exactly what [`compare_exchange`](Self::compare_exchange) does, since a GPU's exchange never fails
    /// spuriously.
    pub fn compare_exchange_weak(&self, current: T, new: T, success: Ordering, failure: Ordering) -> Result<T, T> {
        self.compare_exchange(current, new, success, failure)
    }

    #[doc(hidden)]
    #[inline]
    pub fn __exchange_if(&self, current: T, new: T, order: Ordering) -> T {
        let failure = match order {
            Release => Relaxed,
            AcqRel => Acquire,
            order => order,
        };
        self.compare_exchange(current, new, order, failure).unwrap_or_else(|old| old)
    }

    /// Writes what `f` makes of the number. `f` runs again whenever another thread has written in between.
    ///
    /// # Errors
    /// If `f` gives `None`. Either way, the result holds the old value.
    #[inline]
    pub fn fetch_update<F: FnMut(T) -> Option<T>>(&self, set: Ordering, fetch: Ordering, mut f: F) -> Result<T, T> {
        as_std!(self, |cell, bits, number| {
            cell.try_update(set, fetch, |old| f(number(old)).map(bits)).map(number).map_err(number)
        })
    }

    /// Does what [`fetch_update`](Self::fetch_update) does, under std's newer name.
    pub fn try_update(&self, set: Ordering, fetch: Ordering, f: impl FnMut(T) -> Option<T>) -> Result<T, T> {
        self.fetch_update(set, fetch, f)
    }

    /// Writes what `f` makes of the number, as [`fetch_update`](Self::fetch_update) does, for an `f` that always gives
    /// a value.
    #[inline]
    pub fn update(&self, set: Ordering, fetch: Ordering, mut f: impl FnMut(T) -> T) -> T {
        self.fetch_update(set, fetch, |old| Some(f(old))).unwrap_or_else(|old| old)
    }

    /// Adds `value` to the number.
    #[inline]
    pub fn fetch_add(&self, value: T, order: Ordering) -> T {
        match T::FLOAT_SUM {
            Some(sum) => self.update(order, Relaxed, |old| sum(old, value)),
            None => as_std!(self, |cell, bits, number| number(cell.fetch_add(bits(value), order))),
        }
    }

    /// Subtracts `value` from the number.
    pub fn fetch_sub(&self, value: T, order: Ordering) -> T {
        self.fetch_add(value.__negated(), order)
    }

    /// Keeps the lesser. It changes nothing if either is NaN, and -0.0 is less than 0.0.
    #[inline]
    pub fn fetch_min(&self, value: T, order: Ordering) -> T {
        self.update(order, Relaxed, |old| if value.__is_below(old) { value } else { old })
    }

    /// Keeps the greater, in the same way.
    #[inline]
    pub fn fetch_max(&self, value: T, order: Ordering) -> T {
        self.update(order, Relaxed, |old| if old.__is_below(value) { value } else { old })
    }
}

impl<T: AtomicNumber + Integer> Atomic<T> {
    /// Stores `old & value`.
    #[inline]
    pub fn fetch_and(&self, value: T, order: Ordering) -> T {
        as_std!(self, |cell, bits, number| number(cell.fetch_and(bits(value), order)))
    }

    /// Stores `!(old & value)`.
    pub fn fetch_nand(&self, value: T, order: Ordering) -> T {
        as_std!(self, |cell, bits, number| number(cell.fetch_nand(bits(value), order)))
    }

    /// Stores `old | value`.
    #[inline]
    pub fn fetch_or(&self, value: T, order: Ordering) -> T {
        as_std!(self, |cell, bits, number| number(cell.fetch_or(bits(value), order)))
    }

    /// Stores `old ^ value`.
    #[inline]
    pub fn fetch_xor(&self, value: T, order: Ordering) -> T {
        as_std!(self, |cell, bits, number| number(cell.fetch_xor(bits(value), order)))
    }
}

impl<T: AtomicNumber + Unsigned> Atomic<T> {
    /// Stores `if old >= limit { 0 } else { old + 1 }`.
    pub fn fetch_inc(&self, limit: T, order: Ordering) -> T {
        self.update(order, Relaxed, |old| if old >= limit { T::from(0) } else { old + T::from(1) })
    }

    /// Stores `if old == 0 || old > limit { limit } else { old - 1 }`.
    pub fn fetch_dec(&self, limit: T, order: Ordering) -> T {
        self.update(order, Relaxed, |old| if old == T::from(0) || old > limit { limit } else { old - T::from(1) })
    }
}

impl<T: Float> Atomic<T> {
    /// Stores the lesser value, as [`fetch_min`](Self::fetch_min) does, but a number replaces a NaN.
    pub fn fetch_nanmin(&self, value: T, order: Ordering) -> T {
        self.update(order, Relaxed, |old| if value.__is_below(old) || replaces_nan(value, old) { value } else { old })
    }

    /// Stores the greater value, as [`fetch_max`](Self::fetch_max) does, but a number replaces a NaN.
    pub fn fetch_nanmax(&self, value: T, order: Ordering) -> T {
        self.update(order, Relaxed, |old| if old.__is_below(value) || replaces_nan(value, old) { value } else { old })
    }
}

fn replaces_nan<T: Float>(value: T, old: T) -> bool {
    old.to_f64().is_nan() && !value.to_f64().is_nan()
}

impl<T: AtomicNumber + fmt::Debug> fmt::Debug for Atomic<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.load(Relaxed).fmt(f)
    }
}

mod sealed {
    use std::ops::{Add, Sub};

    /// A number type of which every bit pattern is a value.
    pub trait Number: Copy {
        const FLOAT_SUM: Option<fn(Self, Self) -> Self>;
        fn __negated(self) -> Self;
        /// Compares with `<`, except that -0.0 is below 0.0. A NaN gives false.
        fn __is_below(self, other: Self) -> bool;
    }

    #[diagnostic::on_unimplemented(message = "only atomic integers have this method, and `{Self}` is none")]
    pub trait Integer {}

    #[diagnostic::on_unimplemented(message = "only unsigned atomics have this method, and `{Self}` is none")]
    pub trait Unsigned: Ord + From<u8> + Add<Output = Self> + Sub<Output = Self> {}
}

macro_rules! integers {
    ($($unsigned:ident $signed:ident)*) => {$(
        impl Unsigned for $unsigned {}
        integers!(@one $unsigned);
        integers!(@one $signed);
    )*};
    (@one $ty:ident) => {
        impl AtomicNumber for $ty {}
        impl Integer for $ty {}

        impl Number for $ty {
            const FLOAT_SUM: Option<fn(Self, Self) -> Self> = None;

            fn __negated(self) -> Self {
                self.wrapping_neg()
            }

            fn __is_below(self, other: Self) -> bool {
                self < other
            }
        }
    };
}

integers!(u8 i8 u16 i16 u32 i32 u64 i64 usize isize);

impl<T: Float> AtomicNumber for T {}

impl<T: Float> Number for T {
    const FLOAT_SUM: Option<fn(Self, Self) -> Self> = Some(T::add);

    fn __negated(self) -> Self {
        -self
    }

    fn __is_below(self, other: Self) -> bool {
        self <= other && self.to_f64().total_cmp(&other.to_f64()).is_lt()
    }
}
