//! Ranges. Their loops are written in the shapes that the prover reads best: a counter tested against its limit.

#[derive(Clone, PartialEq)]
pub struct Range<T> {
    pub start: T,
    pub end: T,
}

#[derive(Clone, PartialEq)]
pub struct RangeInclusive<T> {
    start: T,
    end: T,
    is_exhausted: bool,
}

#[derive(Clone, PartialEq)]
pub struct RangeFrom<T> {
    pub start: T,
}

#[derive(Clone, PartialEq)]
pub struct RangeTo<T> {
    pub end: T,
}

#[derive(Clone, PartialEq)]
pub struct RangeToInclusive<T> {
    pub end: T,
}

#[derive(Clone, PartialEq)]
pub struct RangeFull;

/// An integer that a range can count with.
trait Step: PartialOrd {
    const UNIT: Self;
    /// How many steps of this size fit from `self` to `end`, which is not less.
    fn steps_to(self, end: Self, size: usize) -> usize;
    /// `self + steps * size`, which must fit the type.
    fn stepped(self, steps: usize, size: usize) -> Self;
}

#[each(T = UNSIGNED, Wide = [u64, u64, u64, u64, u128, u64])]
impl Step for T {
    const UNIT: T = 1;

    fn steps_to(self, end: T, size: usize) -> usize {
        steps_in(intrinsics::exact_sub(end, self) as Wide, size as Wide)
    }

    fn stepped(self, steps: usize, size: usize) -> T {
        intrinsics::exact_add(self, intrinsics::exact_mul(steps as Wide, size as Wide) as T)
    }
}

#[each(T = SIGNED, U = UNSIGNED, Wide = [u64, u64, u64, u64, u128, u64])]
impl Step for T {
    const UNIT: T = 1;

    fn steps_to(self, end: T, size: usize) -> usize {
        steps_in(end.wrapping_sub(self) as U as Wide, size as Wide)
    }

    fn stepped(self, steps: usize, size: usize) -> T {
        self.wrapping_add(intrinsics::exact_mul(steps as Wide, size as Wide) as T)
    }
}

fn steps_in<Wide>(distance: Wide, size: Wide) -> usize {
    let steps = intrinsics::unchecked_div(distance, size);
    // No loop gets to the end of that many, but one must not stop early.
    let is_wider = intrinsics::size_of::<Wide>() > 8;
    intrinsics::cast(if is_wider { intrinsics::min(steps, intrinsics::cast(usize::MAX - 1)) } else { steps })
}

impl<T: Step> Iterator for Range<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        let value = self.start;
        if value >= self.end {
            return None;
        }
        self.start = intrinsics::exact_add(value, T::UNIT);
        Some(value)
    }
}

impl<T: Step> DoubleEndedIterator for Range<T> {
    fn next_back(&mut self) -> Option<T> {
        if self.start >= self.end {
            return None;
        }
        self.end = intrinsics::exact_sub(self.end, T::UNIT);
        Some(self.end)
    }
}

impl<T> RangeInclusive<T> {
    fn new(start: T, end: T) -> Self {
        Self { start, end, is_exhausted: false }
    }
}

impl<T: Step> Iterator for RangeInclusive<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        let value = self.start;
        if self.is_exhausted || value > self.end {
            return None;
        }
        self.start = intrinsics::wrapping_add(value, T::UNIT);
        self.is_exhausted = value == self.end;
        Some(value)
    }
}

impl<T: Step> DoubleEndedIterator for RangeInclusive<T> {
    fn next_back(&mut self) -> Option<T> {
        let value = self.end;
        if self.is_exhausted || self.start > value {
            return None;
        }
        self.end = intrinsics::wrapping_sub(value, T::UNIT);
        self.is_exhausted = value == self.start;
        Some(value)
    }
}

impl<T: Step> Iterator for RangeFrom<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        let value = self.start;
        self.start = intrinsics::add(value, T::UNIT);
        Some(value)
    }
}

/// What `step_by` makes of a range: it counts its steps, so that no value can overflow.
#[derive(Clone)]
struct Steps<T> {
    first: T,
    size: usize,
    steps: Range<usize>,
}

fn check_step(size: usize) {
    assert!(size != 0, "assertion failed: step != 0");
}

impl<T: Step> Range<T> {
    fn step_by(self, size: usize) -> Steps<T> {
        check_step(size);
        let count = if self.start < self.end {
            intrinsics::exact_add(self.start.steps_to(intrinsics::exact_sub(self.end, T::UNIT), size), 1)
        } else {
            0
        };
        Steps { first: self.start, size, steps: 0..count }
    }
}

impl<T: Step> RangeInclusive<T> {
    fn step_by(self, size: usize) -> Steps<T> {
        check_step(size);
        let count = if self.is_exhausted || self.start > self.end {
            0
        } else {
            intrinsics::exact_add(intrinsics::min(self.start.steps_to(self.end, size), usize::MAX - 1), 1)
        };
        Steps { first: self.start, size, steps: 0..count }
    }
}

impl<T: Step> Iterator for Steps<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        let step = self.steps.next()?;
        Some(self.first.stepped(step, self.size))
    }
}

impl<T: Step> DoubleEndedIterator for Steps<T> {
    fn next_back(&mut self) -> Option<T> {
        let step = self.steps.next_back()?;
        Some(self.first.stepped(step, self.size))
    }
}
