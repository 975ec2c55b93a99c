//! The bytes that a launch passes to a kernel.

use half::{bf16, f16};
use kernel_abi::{Fingerprint, ParamSlot};
use smallvec::SmallVec;

use crate::{hardware::Address, lang::scalar::Scalar};

/// The bytes that a launch passes: the address of its panic record, then each scalar at the next multiple of its size.
#[derive(Clone)]
pub struct Params {
    /// Words as wide as the widest scalar, so that all are aligned. Only kernels with large arguments allocate.
    words: SmallVec<[u128; 32]>,
    size: usize,
}

impl Params {
    #[inline]
    pub(crate) fn new() -> Self {
        let mut params = Self { words: SmallVec::new(), size: 0 };
        // Parameter 0 is the panic record's address, which `Engine::submit` fills in.
        params.push::<Address>(0);
        params
    }

    #[inline]
    pub(crate) fn push<T: Scalar>(&mut self, scalar: T) {
        let offset = self.size.next_multiple_of(size_of::<T>());
        self.size = offset + size_of::<T>();
        if offset.is_multiple_of(WORD) {
            self.words.push(0);
        }
        self.words[offset / WORD] |= scalar.widen() << (offset % WORD * 8);
    }

    #[inline]
    pub(crate) fn get<T: Scalar>(&self, offset: usize) -> T {
        T::narrow(self.bits_from(offset))
    }

    /// Gives a word whose low bits are the scalar at this offset.
    #[inline]
    pub(crate) fn bits_from(&self, offset: usize) -> u128 {
        self.words[offset / WORD] >> (offset % WORD * 8)
    }

    /// Gives the index of the word that holds a parameter, and the parameter's bits in it.
    pub(crate) fn locate(ParamSlot { ty, offset }: ParamSlot) -> (usize, u128) {
        (offset / WORD, u128::MAX >> (128 - 8 * ty.size()) << (offset % WORD * 8))
    }

    /// Replaces the address at this offset.
    #[inline]
    pub(crate) fn set_word(&mut self, offset: usize, address: Address) {
        let change = self.get::<Address>(offset) ^ address;
        self.words[offset / WORD] ^= u128::from(change) << (offset % WORD * 8);
    }

    #[inline]
    pub(crate) fn size(&self) -> usize {
        self.size
    }

    #[inline]
    pub(crate) fn words(&self) -> &[u128] {
        &self.words
    }

    pub(crate) fn as_mut_ptr(&mut self) -> *mut u8 {
        self.words.as_mut_ptr().cast()
    }
}

const WORD: usize = size_of::<u128>();

/// A type that a kernel can take by value.
///
/// # Safety
/// Both functions append the scalars that the compiler splits this type into, in its order, and the fingerprint is
/// that of those scalars.
#[diagnostic::on_unimplemented(message = "a kernel cannot take `{Self}` by value")]
pub unsafe trait Value {
    /// A summary of the sizes of this type's scalars.
    const FINGERPRINT: Fingerprint;

    /// Appends this value's scalars.
    fn push(&self, params: &mut Params);

    /// Appends as many zeros, for an enum's other variants.
    fn push_zeroed(params: &mut Params);

    /// Gives an arbitrary value, for a call that is never launched.
    fn example() -> Self;
}

macro_rules! scalars {
    ($($ty:ty $(as $sized:ty)?),*) => {$(
        // SAFETY: it is one scalar.
        unsafe impl Value for $ty {
            const FINGERPRINT: Fingerprint = Fingerprint::scalar(size_of::<Self>() as u64);

            #[inline]
            fn push(&self, params: &mut Params) {
                params.push(*self $(as $sized)?);
            }

            #[inline]
            fn push_zeroed(params: &mut Params) {
                Self::default().push(params);
            }

            fn example() -> Self {
                Self::default()
            }
        }
    )*};
}

scalars!(bool, u8, u16, u32, u64, u128, usize as u64, i8, i16, i32, i64, i128, isize as i64, char as u32);
scalars!(f16, bf16, f32, f64);

// SAFETY: an array is split into its elements, in order.
unsafe impl<T: Value, const N: usize> Value for [T; N] {
    const FINGERPRINT: Fingerprint = T::FINGERPRINT.repeated(N as u64);

    fn push(&self, params: &mut Params) {
        self.iter().for_each(|element| element.push(params));
    }

    fn push_zeroed(params: &mut Params) {
        (0..N).for_each(|_| T::push_zeroed(params));
    }

    fn example() -> Self {
        std::array::from_fn(|_| T::example())
    }
}

// SAFETY: an enum is split into its variant's number, then the fields of every variant.
unsafe impl<T: Value> Value for Option<T> {
    const FINGERPRINT: Fingerprint = <(u32, T)>::FINGERPRINT;

    fn push(&self, params: &mut Params) {
        u32::from(self.is_some()).push(params);
        push_or_zero(self.as_ref(), params);
    }

    fn push_zeroed(params: &mut Params) {
        <(u32, T)>::push_zeroed(params);
    }

    fn example() -> Self {
        None
    }
}

// SAFETY: as for `Option`.
unsafe impl<T: Value, E: Value> Value for Result<T, E> {
    const FINGERPRINT: Fingerprint = <(u32, T, E)>::FINGERPRINT;

    fn push(&self, params: &mut Params) {
        u32::from(self.is_err()).push(params);
        push_or_zero(self.as_ref().ok(), params);
        push_or_zero(self.as_ref().err(), params);
    }

    fn push_zeroed(params: &mut Params) {
        <(u32, T, E)>::push_zeroed(params);
    }

    fn example() -> Self {
        Ok(T::example())
    }
}

fn push_or_zero<T: Value>(value: Option<&T>, params: &mut Params) {
    match value {
        Some(value) => value.push(params),
        None => T::push_zeroed(params),
    }
}

/// Implements `Value` for a type that is split into the same scalars as another.
macro_rules! split_like {
    ($([$($generics:tt)*] $ty:ty, $parts:ty, |$value:pat_param| $split:expr, $example:expr;)*) => {$(
        // SAFETY: the parts are its fields in order, or its variant's number.
        unsafe impl<$($generics)*> Value for $ty {
            const FINGERPRINT: Fingerprint = <$parts>::FINGERPRINT;

            fn push(&self, params: &mut Params) {
                let $value = self;
                <$parts>::push(&$split, params);
            }

            fn push_zeroed(params: &mut Params) {
                <$parts>::push_zeroed(params);
            }

            fn example() -> Self {
                $example
            }
        }
    )*};
}

split_like! {
    [] std::cmp::Ordering, u32, |order| (*order as i32 + 1) as u32, Self::Equal;
    [] crate::Dim3, [usize; 3], |dim| [dim.x, dim.y, dim.z], Self { x: 0, y: 0, z: 0 };
    [T: Value + Copy] std::cmp::Reverse<T>, T, |reverse| reverse.0, Self(T::example());
    [T: Value + Copy] std::num::Wrapping<T>, T, |wrapping| wrapping.0, Self(T::example());
    [T] std::marker::PhantomData<T>, (), |_| (), Self;
    [T: Value + Copy] std::ops::Range<T>, [T; 2], |range| [range.start, range.end], T::example()..T::example();
}

/// Implements `Value` for the tuple of these types, and for each shorter one.
macro_rules! tuples {
    () => {
        // SAFETY: it has no scalars.
        unsafe impl Value for () {
            const FINGERPRINT: Fingerprint = Fingerprint::EMPTY;

            fn push(&self, _: &mut Params) {}
            fn push_zeroed(_: &mut Params) {}
            fn example() {}
        }
    };
    ($first:ident $($rest:ident)*) => {
        // SAFETY: a tuple is split into its fields, in order.
        unsafe impl<$first: Value, $($rest: Value),*> Value for ($first, $($rest),*) {
            const FINGERPRINT: Fingerprint = $first::FINGERPRINT$(.then($rest::FINGERPRINT))*;

            #[expect(non_snake_case, reason = "each field is named after its type")]
            fn push(&self, params: &mut Params) {
                let ($first, $($rest),*) = self;
                $first.push(params);
                $($rest.push(params);)*
            }

            fn push_zeroed(params: &mut Params) {
                $first::push_zeroed(params);
                $($rest::push_zeroed(params);)*
            }

            fn example() -> Self {
                ($first::example(), $($rest::example()),*)
            }
        }
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_scalar_is_at_the_next_multiple_of_its_size() {
        let mut params = Params::new();
        (-1i8, [-2i16, 3], -4i128, true, 0.5f64).push(&mut params);
        <(u8, [f32; 2])>::push_zeroed(&mut params);
        params.set_word(0, u64::MAX);
        params.set_word(0, 77);
        assert_eq!(params.size(), 60);
        assert_eq!((params.get(0), params.get(8), params.get(9)), (77u64, -1i8, 0u8));
        assert_eq!((params.get(10), params.get(12), params.get(16)), (-2i16, 3i16, -4i128));
        assert_eq!((params.get(32), params.get(33), params.get(40), params.get(56)), (true, false, 0.5f64, 0f32));
    }
}
