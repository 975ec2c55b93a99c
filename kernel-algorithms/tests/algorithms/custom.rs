//! Types, operators and predicates as a user's crate has them.

pub(crate) use self::items::{Affine, Below, Compose};

#[kernel_runtime::device]
mod items {
    use kernel_algorithms::{Operator, Predicate};
    use kernel_runtime::prelude::*;

    /// `x * scale + shift`, with padding.
    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    #[repr(C)]
    pub(crate) struct Affine {
        pub(crate) scale: u8,
        pub(crate) shift: u64,
        pub(crate) is_marked: bool,
    }

    /// The composition of affine maps. It does not commute, so any change of order shows.
    pub(crate) struct Compose;

    impl Operator<Affine> for Compose {
        const IDENTITY: Affine = Affine { scale: 1, shift: 0, is_marked: false };

        fn combine(a: Affine, b: Affine) -> Affine {
            let shift = a.shift.wrapping_mul(b.scale as u64).wrapping_add(b.shift) & 0xff;
            Affine { scale: a.scale.wrapping_mul(b.scale), shift, is_marked: a.is_marked != b.is_marked }
        }
    }

    #[derive(Clone, Copy)]
    pub(crate) struct Below(pub(crate) u8);

    impl Predicate<u8> for Below {
        fn test(&self, value: u8) -> bool {
            value < self.0
        }
    }

    impl Predicate<Affine> for Below {
        fn test(&self, value: Affine) -> bool {
            value.scale < self.0
        }
    }
}

/// Makes random maps. Their scales are odd, so no map hides those before it.
pub(crate) fn maps(len: usize, rng: &mut fastrand::Rng) -> Vec<Affine> {
    (0..len).map(|_| Affine { scale: rng.u8(..) | 1, shift: rng.u64(..256), is_marked: rng.bool() }).collect()
}
