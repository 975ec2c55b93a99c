//! Ranges. Their loops are written in the shapes that the prover reads best: a counter tested against its limit.

#[derive(Clone, Default, PartialEq)]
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

#[derive(Clone, Copy, PartialEq)]
pub struct RangeTo<T> {
    pub end: T,
}

#[derive(Clone, Copy, PartialEq)]
pub struct RangeToInclusive<T> {
    pub end: T,
}

#[derive(Clone, Copy, PartialEq)]
pub struct RangeFull;

/// An integer that a range can count with.
trait Step: PartialOrd {
    const UNIT: Self;
    /// As a size hint. `end` is not less.
    fn distance_to(self, end: Self) -> (usize, Option<usize>);
    /// How many steps of this size fit from `self` to `end`, which is not less.
    fn steps_to(self, end: Self, size: usize) -> usize;
    /// `self + steps * size`, which must fit the type.
    fn stepped(self, steps: usize, size: usize) -> Self;
}

#[each(T = UNSIGNED, Wide = [u64, u64, u64, u64, u128, u64])]
impl Step for T {
    const UNIT: T = 1;

    fn distance_to(self, end: T) -> (usize, Option<usize>) {
        let distance = intrinsics::exact_sub(end, self) as Wide;
        if Wide::BITS > 64 && distance > usize::MAX as Wide { (usize::MAX, None) } else { exactly(distance as usize) }
    }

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

    fn distance_to(self, end: T) -> (usize, Option<usize>) { U::distance_to(0, end.wrapping_sub(self) as U) }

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

    fn size_hint(&self) -> (usize, Option<usize>) { self.start.distance_to(intrinsics::max(self.start, self.end)) }
    fn __is_indexed() -> bool { intrinsics::size_of::<T>() <= 8 }
    fn __is_pure() -> bool { Self::__is_indexed() }
    fn __at(&mut self, index: usize) -> T { self.start.stepped(index, 1) }
    fn __is_strided() -> bool { true }
    fn __stride(&mut self, step: usize, size: usize) -> T { self.start.stepped(step, size) }

    fn __stride_count(&self, size: usize) -> usize {
        if self.start < self.end { intrinsics::exact_add(self.start.steps_to(intrinsics::exact_sub(self.end, T::UNIT), size), 1) } else { 0 }
    }

    fn nth(&mut self, count: usize) -> Option<T> {
        self.start = if is_longer(Self::size_hint(self), count) { self.start.stepped(count, 1) } else { self.end };
        self.next()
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

    fn nth_back(&mut self, count: usize) -> Option<T> {
        self.end = if is_longer(Self::size_hint(self), count) { intrinsics::wrapping_sub(self.end, intrinsics::cast(count)) } else { self.start };
        self.next_back()
    }
}

fn is_longer((least, most): (usize, Option<usize>), count: usize) -> bool { least > count || most.is_none() }

impl<T> RangeInclusive<T> {
    fn new(start: T, end: T) -> Self {
        Self { start, end, is_exhausted: false }
    }

    fn start(&self) -> &T { &self.start }
    fn end(&self) -> &T { &self.end }
    fn into_inner(self) -> (T, T) { (self.start, self.end) }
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

    fn size_hint(&self) -> (usize, Option<usize>) {
        if self.is_empty() { exactly(0) } else { sum_of_hints(self.start.distance_to(self.end), exactly(1)) }
    }

    fn __is_indexed() -> bool { intrinsics::size_of::<T>() < 8 }
    fn __is_pure() -> bool { Self::__is_indexed() }
    fn __at(&mut self, index: usize) -> T { self.start.stepped(index, 1) }
    fn __is_strided() -> bool { true }
    fn __stride(&mut self, step: usize, size: usize) -> T { self.start.stepped(step, size) }

    fn __stride_count(&self, size: usize) -> usize {
        if self.is_empty() { 0 } else { intrinsics::exact_add(intrinsics::min(self.start.steps_to(self.end, size), usize::MAX - 1), 1) }
    }

    fn nth(&mut self, count: usize) -> Option<T> {
        if is_longer(Self::size_hint(self), count) { self.start = self.start.stepped(count, 1) } else { self.is_exhausted = true }
        self.next()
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

    fn size_hint(&self) -> (usize, Option<usize>) { (usize::MAX, None) }

    fn nth(&mut self, count: usize) -> Option<T> {
        self.start = intrinsics::add(self.start, intrinsics::cast::<usize, T>(count));
        self.next()
    }
}

impl<T: Step> ExactSizeIterator for Range<T> {}
impl<T: Step> ExactSizeIterator for RangeInclusive<T> {}

impl<T: PartialOrd> Range<T> {
    fn contains(&self, item: &T) -> bool { self.start <= *item && *item < self.end }
    fn is_empty(&self) -> bool { !(self.start < self.end) }
}

impl<T: PartialOrd> RangeInclusive<T> {
    fn contains(&self, item: &T) -> bool { !self.is_exhausted && self.start <= *item && *item <= self.end }
    fn is_empty(&self) -> bool { self.is_exhausted || !(self.start <= self.end) }
}

impl<T: PartialOrd> RangeFrom<T> {
    fn contains(&self, item: &T) -> bool { self.start <= *item }
}

impl<T: PartialOrd> RangeTo<T> {
    fn contains(&self, item: &T) -> bool { *item < self.end }
}

impl<T: PartialOrd> RangeToInclusive<T> {
    fn contains(&self, item: &T) -> bool { *item <= self.end }
}
