//! The types and the operators of a reduction.

use std::{
    ffi::c_int,
    ops::{Add, Mul},
};

use crate::{Element, bf16, f16};

/// The operator with which [`all_reduce`](super::Communicator::all_reduce) combines the ranks' values. Integers wrap.
/// Floats are combined in an unspecified order, which gives every rank the same result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reduce {
    /// Adds the values.
    Sum,
    /// Multiplies the values.
    Product,
    /// Takes the greatest value.
    Max,
    /// Takes the least value.
    Min,
}

/// An element that NCCL can reduce: the floats, and the integers of 8, 32 and 64 bits.
#[diagnostic::on_unimplemented(message = "NCCL cannot reduce `{Self}`")]
pub trait Number: Element + sealed::Sealed {}

mod sealed {
    pub trait Sealed {
        /// The type's `ncclDataType_t`.
        const CODE: i32;

        /// Combines the elements in `total` with those in `part`.
        fn fold(op: super::Reduce, total: &mut [u8], part: &[u8]);
    }
}

macro_rules! numbers {
    ($($add:ident $multiply:ident: $($ty:ty = $code:literal),*;)*) => {$($(
        impl Number for $ty {}

        impl sealed::Sealed for $ty {
            const CODE: i32 = $code;

            fn fold(op: Reduce, total: &mut [u8], part: &[u8]) {
                for (total, part) in total.as_chunks_mut().0.iter_mut().zip(part.as_chunks().0) {
                    let (a, b) = (Self::from_le_bytes(*total), Self::from_le_bytes(*part));
                    let result = match op {
                        Reduce::Sum => a.$add(b),
                        Reduce::Product => a.$multiply(b),
                        Reduce::Max => a.max(b),
                        Reduce::Min => a.min(b),
                    };
                    *total = result.to_le_bytes();
                }
            }
        }
    )*)*};
}

numbers! {
    wrapping_add wrapping_mul: i8 = 0, u8 = 1, i32 = 2, u32 = 3, i64 = 4, isize = 4, u64 = 5, usize = 5;
    add mul: f16 = 6, f32 = 7, f64 = 8, bf16 = 9;
}

/// An operator on one type.
#[derive(Clone, Copy)]
pub(super) struct Reduction {
    op: Reduce,
    pub(super) type_code: c_int,
    /// The size of an element, in bytes.
    pub(super) element: usize,
    fold: fn(Reduce, &mut [u8], &[u8]),
}

impl Reduction {
    pub(super) fn of<T: Number>(op: Reduce) -> Self {
        Self { op, type_code: T::CODE, element: size_of::<T>(), fold: T::fold }
    }

    /// Gives the operator's `ncclRedOp_t`.
    pub(super) fn op_code(self) -> c_int {
        match self.op {
            Reduce::Sum => 0,
            Reduce::Product => 1,
            Reduce::Max => 2,
            Reduce::Min => 3,
        }
    }

    pub(super) fn fold(self, total: &mut [u8], part: &[u8]) {
        (self.fold)(self.op, total, part);
    }
}
