//! Ranges. Their loops have the form that the prover handles best: a counter that is tested against its limit.

#[derive(Clone, Default, PartialEq)]
pub struct Range<T> {
    pub start: T,
    pub end: T,
}

/// An inclusive range. As in std, yielding the last item leaves `start` and `end` equal. A loop needs a plain counter,
/// so it uses `low` and `high`, which equal `start` and `end` until that item makes them cross.
pub struct RangeInclusive<T> {
    start: T,
    end: T,
    is_exhausted: bool,
    low: T,
    high: T,
}

impl<T: Clone> Clone for RangeInclusive<T> {
    fn clone(&self) -> Self { Self { is_exhausted: self.is_exhausted, ..Self::new(T::clone(&self.start), T::clone(&self.end)) } }
}

impl<T: PartialEq> PartialEq for RangeInclusive<T> {
    fn eq(&self, other: &Self) -> bool { self.is_exhausted == other.is_exhausted && self.start == other.start && self.end == other.end }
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

#[derive(Clone, Copy, Default, PartialEq)]
pub struct RangeFull;

/// A type that a range can iterate over.
/// - `after` and `before` require that the next or previous value exists. If it does not, their `wrapping_` forms
///   return an unspecified value.
/// - An overflow in `plus` counts as an overflow in the user's code.
/// - `is_word` says whether std has random access to the type's ranges.
/// - `distance_to` returns a size hint, and `steps_to` the number of steps of `size` that fit. Both require
///   `self <= end`.
/// - `stepped` is `self + steps * size`, which must fit the type.
trait Step: PartialOrd {
    fn after(self) -> Self { intrinsics::exact_add(self, intrinsics::cast(1u8)) }
    fn before(self) -> Self { intrinsics::exact_sub(self, intrinsics::cast(1u8)) }
    fn wrapping_after(self) -> Self { intrinsics::wrapping_add(self, intrinsics::cast(1u8)) }
    fn wrapping_before(self, count: usize) -> Self { intrinsics::wrapping_sub(self, intrinsics::cast(count)) }
    fn plus(self, count: usize) -> Self { intrinsics::add(self, intrinsics::cast::<usize, Self>(count)) }
    fn is_word() -> bool { intrinsics::size_of::<Self>() <= 8 }
    fn distance_to(self, end: Self) -> (usize, Option<usize>);
    fn steps_to(self, end: Self, size: usize) -> usize;
    fn stepped(self, steps: usize, size: usize) -> Self;
}

#[each(T = UNSIGNED, Wide = [u64, u64, u64, u64, u128, u64])]
impl Step for T {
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
    fn distance_to(self, end: T) -> (usize, Option<usize>) { U::distance_to(0, end.wrapping_sub(self) as U) }

    fn steps_to(self, end: T, size: usize) -> usize {
        steps_in(end.wrapping_sub(self) as U as Wide, size as Wide)
    }

    fn stepped(self, steps: usize, size: usize) -> T {
        self.wrapping_add(intrinsics::exact_mul(steps as Wide, size as Wide) as T)
    }
}

/// Returns a `char`'s position among all `char`s, which leave a gap for the surrogates.
fn rank_of(value: char) -> u32 { value as u32 - if value < '\u{e000}' { 0 } else { 0x800 } }
fn of_rank(rank: u32) -> char { intrinsics::cast(if rank < 0xd800 { rank } else { rank.wrapping_add(0x800) }) }

fn char_after(value: char, count: usize) -> char {
    assert!(count <= value.distance_to(char::MAX).0, "overflow in `Step::forward`");
    value.stepped(count, 1)
}

impl Step for char {
    fn is_word() -> bool { false }
    fn after(self) -> char { self.stepped(1, 1) }
    fn before(self) -> char { self.wrapping_before(1) }
    fn wrapping_after(self) -> char { self.stepped(1, 1) }
    fn wrapping_before(self, count: usize) -> char { of_rank(rank_of(self).wrapping_sub(count as u32)) }
    fn distance_to(self, end: char) -> (usize, Option<usize>) { rank_of(self).distance_to(rank_of(end)) }
    fn steps_to(self, end: char, size: usize) -> usize { rank_of(self).steps_to(rank_of(end), size) }
    fn stepped(self, steps: usize, size: usize) -> char { of_rank(rank_of(self).stepped(steps, size)) }
    fn plus(self, count: usize) -> char { char_after(self, count) }
}

fn steps_in<Wide>(distance: Wide, size: Wide) -> usize {
    let steps = intrinsics::unchecked_div(distance, size);
    // Saturate, since no loop finishes that many steps, but a truncated count could end one early.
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
        self.start = value.after();
        Some(value)
    }

    fn __attempt(&mut self) -> Attempt<T> { match self.next() { None => Done, Some(value) => Yielded(value) } }
    fn __traits() -> u8 { RANGE_TRAITS | if T::is_word() { RANDOM_ACCESS } else { 0 } }
    fn __advance(&mut self, count: usize) -> usize { advance_in(self, count) }
    fn count(self) -> usize { counted_len(self) }
    fn last(mut self) -> Option<T> { self.next_back() }
    fn min(mut self) -> Option<T> { self.next() }
    fn max(mut self) -> Option<T> { self.next_back() }
    fn is_sorted(self) -> bool { true }
    fn size_hint(&self) -> (usize, Option<usize>) { self.start.distance_to(intrinsics::max(self.start, self.end)) }
    fn __is_indexed() -> bool { intrinsics::size_of::<T>() <= 8 }
    fn __is_pure() -> bool { Self::__is_indexed() }
    fn __at(&mut self, index: usize) -> T { self.start.stepped(index, 1) }
    fn __is_strided() -> bool { true }
    fn __stride(&mut self, step: usize, size: usize) -> T { self.start.stepped(step, size) }
    fn __stride_count(&self, size: usize) -> usize { stride_count(*self, size) }
    fn nth(&mut self, count: usize) -> Option<T> { nth_in(self, count) }
}

fn stride_count<T: Step>(range: Range<T>, size: usize) -> usize {
    if range.start < range.end { intrinsics::exact_add(range.start.steps_to(range.end.before(), size), 1) } else { 0 }
}

fn nth_in<T: Step>(range: &mut Range<T>, count: usize) -> Option<T> {
    range.start = if is_longer(Range::size_hint(range), count) { range.start.stepped(count, 1) } else { range.end };
    Range::next(range)
}

fn advance_in<T: Step>(range: &mut Range<T>, count: usize) -> usize {
    advance_range(Range::size_hint(range), count, |len| range.start = range.start.stepped(len, 1))
}

fn counted_len<I: Iterator>(range: I) -> usize { range.size_hint().1.expect("count overflowed usize") }

impl<T: Step> DoubleEndedIterator for Range<T> {
    fn next_back(&mut self) -> Option<T> {
        if self.start >= self.end {
            return None;
        }
        self.end = self.end.before();
        Some(self.end)
    }

    fn __advance_back(&mut self, count: usize) -> usize { advance_range(Self::size_hint(self), count, |len| self.end = self.end.wrapping_before(len)) }

    fn nth_back(&mut self, count: usize) -> Option<T> {
        self.end = if is_longer(Self::size_hint(self), count) { self.end.wrapping_before(count) } else { self.start };
        self.next_back()
    }
}

const RANGE_TRAITS: u8 = ORDERLY | SILENT | TRUSTED_LEN;

/// Calls `pass_over` with the number of items to skip, at most `count`, and returns how many the range was short.
fn advance_range((len, _): (usize, Option<usize>), count: usize, pass_over: impl FnOnce(usize)) -> usize {
    let passed = intrinsics::min(len, count);
    pass_over(passed);
    intrinsics::exact_sub(count, passed)
}

fn is_longer((least, most): (usize, Option<usize>), count: usize) -> bool { least > count || most.is_none() }

impl<T> RangeInclusive<T> {
    fn new(start: T, end: T) -> Self {
        Self { start, end, is_exhausted: false, low: start, high: end }
    }

    fn start(&self) -> &T { &self.start }
    fn end(&self) -> &T { &self.end }
    fn into_inner(self) -> (T, T) { (self.start, self.end) }
}

impl<T: Step> Iterator for RangeInclusive<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        let value = self.low;
        if self.is_exhausted || value > self.high {
            return None;
        }
        self.low = value.wrapping_after();
        self.is_exhausted = value == self.high;
        self.start = if self.is_exhausted { value } else { self.low };
        Some(value)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        if self.is_empty() { exactly(0) } else { sum_of_hints(self.start.distance_to(self.end), exactly(1)) }
    }

    fn __attempt(&mut self) -> Attempt<T> { match self.next() { None => Done, Some(value) => Yielded(value) } }
    fn __traits() -> u8 { RANGE_TRAITS }
    fn __advance(&mut self, count: usize) -> usize { advance_range(Self::size_hint(self), count, |len| _ = len.checked_sub(1).map(|last| self.nth(last))) }
    fn count(self) -> usize { counted_len(self) }
    fn last(mut self) -> Option<T> { self.next_back() }
    fn min(mut self) -> Option<T> { self.next() }
    fn max(mut self) -> Option<T> { self.next_back() }
    fn is_sorted(self) -> bool { true }
    fn __is_indexed() -> bool { intrinsics::size_of::<T>() < 8 }
    fn __is_pure() -> bool { Self::__is_indexed() }
    fn __at(&mut self, index: usize) -> T { self.start.stepped(index, 1) }
    fn __is_strided() -> bool { true }
    fn __stride(&mut self, step: usize, size: usize) -> T { self.start.stepped(step, size) }

    fn __stride_count(&self, size: usize) -> usize {
        if self.is_empty() { 0 } else { intrinsics::exact_add(intrinsics::min(self.start.steps_to(self.end, size), usize::MAX - 1), 1) }
    }

    fn nth(&mut self, count: usize) -> Option<T> {
        if is_longer(Self::size_hint(self), count) {
            self.low = self.low.stepped(count, 1);
        } else if !self.is_empty() {
            (self.is_exhausted, self.start) = (true, self.end);
        }
        self.next()
    }
}

impl<T: Step> DoubleEndedIterator for RangeInclusive<T> {
    fn next_back(&mut self) -> Option<T> {
        let value = self.high;
        if self.is_exhausted || self.low > value {
            return None;
        }
        self.high = value.wrapping_before(1);
        self.is_exhausted = value == self.low;
        self.end = if self.is_exhausted { value } else { self.high };
        Some(value)
    }

    fn __advance_back(&mut self, count: usize) -> usize { advance_range(Self::size_hint(self), count, |len| _ = len.checked_sub(1).map(|last| self.nth_back(last))) }

    fn nth_back(&mut self, count: usize) -> Option<T> {
        if is_longer(Self::size_hint(self), count) {
            self.high = self.high.wrapping_before(count);
        } else if !self.is_empty() {
            (self.is_exhausted, self.end) = (true, self.start);
        }
        self.next_back()
    }
}

impl<T: Step> Iterator for RangeFrom<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        let value = self.start;
        self.start = value.plus(1);
        Some(value)
    }

    fn size_hint(&self) -> (usize, Option<usize>) { (usize::MAX, None) }
    fn __traits() -> u8 { RANGE_TRAITS }

    fn nth(&mut self, count: usize) -> Option<T> {
        self.start = self.start.plus(count);
        self.next()
    }
}

#[each(T = [u8, u16, u32, usize, i8, i16, i32, isize])]
impl ExactSizeIterator for Range<T> {}

#[each(T = [u8, u16, i8, i16])]
impl ExactSizeIterator for RangeInclusive<T> {}

impl<T: PartialOrd> Range<T> {
    fn contains<U: PartialOrd<T>>(&self, item: &U) -> bool where T: PartialOrd<U> { self.start <= *item && *item < self.end }
    fn is_empty(&self) -> bool { !(self.start < self.end) }
}

impl<T: PartialOrd> RangeInclusive<T> {
    fn contains<U: PartialOrd<T>>(&self, item: &U) -> bool where T: PartialOrd<U> { !self.is_exhausted && self.start <= *item && *item <= self.end }
    fn is_empty(&self) -> bool { self.is_exhausted || !(self.start <= self.end) }
}

impl<T: PartialOrd> RangeFrom<T> {
    fn contains<U: PartialOrd<T>>(&self, item: &U) -> bool where T: PartialOrd<U> { self.start <= *item }
}

impl<T: PartialOrd> RangeTo<T> {
    fn contains<U: PartialOrd<T>>(&self, item: &U) -> bool where T: PartialOrd<U> { *item < self.end }
}

impl<T: PartialOrd> RangeToInclusive<T> {
    fn contains<U: PartialOrd<T>>(&self, item: &U) -> bool where T: PartialOrd<U> { *item <= self.end }
}
