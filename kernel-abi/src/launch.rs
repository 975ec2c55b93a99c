//! The facts of one launch, from which the host chooses a variant and works out its further parameters.

use serde::{Deserialize, Serialize};

use crate::{Const, Scalar};

/// A launch as the user made it, before any threads are merged.
#[derive(Clone, Copy)]
pub struct LaunchFacts<'a> {
    /// The bytes that the launch passes, in little-endian words. No scalar spans two words.
    pub params: &'a [u128],
    /// The number of blocks along each axis.
    pub grid: [u32; 3],
    /// The number of threads of a block along each axis.
    pub block: [u32; 3],
    pub warp_size: u32,
}

impl LaunchFacts<'_> {
    /// Reads one scalar parameter.
    #[inline]
    pub fn param(&self, slot: ParamSlot) -> Const {
        Const::new(slot.ty, self.bits_from(slot))
    }

    /// Reads an integer parameter, a `bool` or an address. A `u128` past `i128::MAX` gives `None`.
    #[inline]
    pub(crate) fn integer(&self, slot: ParamSlot) -> Option<i128> {
        match slot.ty {
            // Nearly all are lengths and addresses.
            Scalar::U64 | Scalar::Ptr => Some((self.bits_from(slot) as u64).into()),
            ty if ty.is_signed() => Some(self.param(slot).to_i128()),
            _ => self.param(slot).bits().try_into().ok(),
        }
    }

    #[inline]
    fn bits_from(&self, ParamSlot { offset, .. }: ParamSlot) -> u128 {
        const WORD: usize = size_of::<u128>();
        self.params[offset / WORD] >> (offset % WORD * 8)
    }
}

/// The type of one scalar parameter, and its offset in the bytes that a launch passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ParamSlot {
    pub ty: Scalar,
    pub offset: usize,
}
