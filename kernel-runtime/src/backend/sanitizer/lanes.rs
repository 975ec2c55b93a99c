//! Sets of a block's threads.

use std::ops::Range;

use smallvec::SmallVec;

use crate::hardware::MAX_THREADS;

const WORDS: usize = MAX_THREADS / 64;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Lanes([u64; WORDS]);

/// A set of threads as its ranges of neighbours. Most sets are a single range.
pub(super) type Runs = SmallVec<[Range<usize>; 4]>;

impl Lanes {
    pub(super) fn of(range: Range<usize>) -> Self {
        let mut lanes = Self::default();
        for word in range.start / 64..range.end.div_ceil(64) {
            let (start, end) = (range.start.saturating_sub(word * 64), (range.end - word * 64).min(64));
            lanes.0[word] = u64::MAX >> (64 - end) & u64::MAX << start;
        }
        lanes
    }

    pub(super) fn insert(&mut self, lane: usize) {
        self.0[lane / 64] |= 1 << (lane % 64);
    }

    pub(super) fn contains(&self, lane: usize) -> bool {
        self.0[lane / 64] >> (lane % 64) & 1 == 1
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0 == [0; WORDS]
    }

    pub(super) fn first(&self) -> Option<usize> {
        self.next(0, 0)
    }

    pub(super) fn or(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    pub(super) fn and(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }

    pub(super) fn without(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & !other.0[word]))
    }

    /// A bit for each lane of the warp that starts at `first`.
    pub(super) fn in_warp(&self, first: usize, size: usize) -> u64 {
        self.0[first / 64] >> (first % 64) & u64::MAX >> (64 - size)
    }

    pub(super) fn runs(&self) -> Runs {
        let (mut runs, mut end) = (Runs::new(), 0);
        while let Some(start) = self.next(end, 0) {
            end = self.next(start, u64::MAX).unwrap_or(MAX_THREADS);
            runs.push(start..end);
        }
        runs
    }

    /// The first lane from this one on whose bit differs from those of `skipped`.
    fn next(&self, mut lane: usize, skipped: u64) -> Option<usize> {
        while lane < MAX_THREADS {
            match (self.0[lane / 64] ^ skipped) >> (lane % 64) {
                0 => lane = (lane / 64 + 1) * 64,
                bits => return Some(lane + bits.trailing_zeros() as usize),
            }
        }
        None
    }
}

#[test]
fn a_set_falls_into_its_runs() {
    let lanes = Lanes::of(3..64).or(Lanes::of(64..130)).or(Lanes::of(1000..1024)).without(Lanes::of(70..71));
    assert_eq!(lanes.runs()[..], [3..70, 71..130, 1000..1024]);
    assert_eq!((lanes.first(), lanes.in_warp(128, 32), lanes.in_warp(0, 64)), (Some(3), 3, u64::MAX << 3));
}
