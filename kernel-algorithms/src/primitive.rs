//! The built-in numbers as their bits, so that one kernel serves all types of a size.

use kernel_runtime::prelude::*;

pub(crate) use self::word::Word;

/// A built-in integer or float of up to 64 bits.
pub trait Primitive: Element + sealed::Sealed {}

pub(crate) mod sealed {
    pub trait Sealed {
        type Bits: super::Word + kernel_runtime::Element;

        /// The bits to flip so that values order as unsigned numbers do: if the top bit is clear, and if it is set.
        const FLIPS: [u64; 2];
    }
}

#[device]
pub(crate) mod word {
    /// An unsigned integer that holds the bits of a [`Primitive`](super::Primitive).
    pub trait Word: Copy {
        const BYTES: usize;

        fn widen(self) -> u64;
        fn truncate(wide: u64) -> Self;
    }

    impl Word for u8 {
        const BYTES: usize = 1;

        fn widen(self) -> u64 {
            self as u64
        }
        fn truncate(wide: u64) -> Self {
            wide as u8
        }
    }

    impl Word for u16 {
        const BYTES: usize = 2;

        fn widen(self) -> u64 {
            self as u64
        }
        fn truncate(wide: u64) -> Self {
            wide as u16
        }
    }

    impl Word for u32 {
        const BYTES: usize = 4;

        fn widen(self) -> u64 {
            self as u64
        }
        fn truncate(wide: u64) -> Self {
            wide as u32
        }
    }

    impl Word for u64 {
        const BYTES: usize = 8;

        fn widen(self) -> u64 {
            self
        }
        fn truncate(wide: u64) -> Self {
            wide
        }
    }
}

macro_rules! primitives {
    ($($bits:ty: $($unsigned:ty),*; $($signed:ty),*; $($float:ty),*;)*) => {$(
        $(primitives!($unsigned, $bits, [0; 2]);)*
        $(primitives!($signed, $bits, [1 << (<$bits>::BITS - 1); 2]);)*
        $(primitives!($float, $bits, [1 << (<$bits>::BITS - 1), u64::MAX]);)*
    )*};
    ($ty:ty, $bits:ty, $flips:expr) => {
        impl Primitive for $ty {}

        impl sealed::Sealed for $ty {
            type Bits = $bits;

            const FLIPS: [u64; 2] = $flips;
        }
    };
}

primitives! {
    u8: u8; i8; ;
    u16: u16; i16; f16, bf16;
    u32: u32; i32; f32;
    u64: u64, usize; i64, isize; f64;
}
