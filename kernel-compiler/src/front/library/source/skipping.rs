//! The iterator adapters that leave out items by position. Their `range` fields are as in `counting.rs`.

/// The adapter of `take`. Over an iterator that is not indexed, the length of `range` is how many items may still be
/// taken.
#[derive(Clone)]
pub struct Take<I> {
    inner: I,
    range: Range<usize>,
    /// Whether a fold from the back has taken its first step.
    is_folding: bool,
}

impl<I: Iterator> Take<I> {
    fn __new(inner: I, count: usize) -> Self { Self { range: 0..if I::__is_indexed() { intrinsics::min(count, inner.__len()) } else { count }, inner, is_folding: false } }
}

impl<I: Iterator> Iterator for Take<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        let Some(index) = self.range.next() else { return None };
        if I::__is_indexed() { Some(self.inner.__at(index)) } else { self.inner.next() }
    }

    fn __begin_fold(&mut self) {
        self.is_folding = false;
        self.inner.__begin_fold();
    }

    fn __step(&mut self) -> Attempt<I::Item> {
        let mut rest = self.range;
        let Some(index) = rest.next() else { return Done };
        let attempt = if I::__is_indexed() { Yielded(self.inner.__at(index)) } else { self.inner.__step() };
        if let Yielded(_) = attempt {
            self.range = rest;
        }
        attempt
    }

    fn __advance(&mut self, count: usize) -> usize {
        if I::__is_indexed() {
            return if I::__is_pure() { self.range.__advance(count) } else { advance(self, count) };
        }
        let asked = intrinsics::min(count, self.range.__len());
        let passed = asked - self.inner.__advance(asked);
        self.range.start += passed;
        count - passed
    }

    fn nth(&mut self, count: usize) -> Option<I::Item> {
        if I::__is_indexed() {
            return consume::nth(self, count);
        }
        let last = self.range.__len().checked_sub(1)?;
        let is_within = self.range.nth(count).is_some();
        self.inner.nth(intrinsics::min(count, last)).filter(|_| is_within)
    }

    fn fold<B, F: FnMut(B, I::Item) -> B>(mut self, init: B, mut f: F) -> B {
        if I::__is_indexed() || !has::<I>(RANDOM_ACCESS) {
            return consume::fold(self, init, f);
        }
        consume::fold(0..intrinsics::min(self.range.__len(), self.inner.__len()), init, |state, index| f(state, self.inner.__at(index)))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let count = self.range.__len();
        if I::__is_indexed() || count == 0 {
            return exactly(count);
        }
        let (least, most) = self.inner.size_hint();
        (intrinsics::min(least, count), Some(intrinsics::min(most.unwrap_or(count), count)))
    }


    /// Returns the flags. Even after its end, `nth_back` computes the items that were not taken.
    fn __traits() -> u8 {
        let traits = counted_traits::<I>(TRUSTED_LEN) & if has::<I>(SILENT) { ALL_TRAITS } else { !STAYS_DONE };
        if I::__is_indexed() { traits } else { unless_reversed(traits) }
    }

    fn __is_indexed() -> bool { I::__is_pure() }
    fn __is_pure() -> bool { I::__is_pure() }
    fn __at(&mut self, index: usize) -> I::Item { self.inner.__at(self.range.__at(index)) }
}

impl<I: DoubleEndedIterator + ExactSizeIterator> Take<I> {
    /// Returns how many items `inner` has left. An indexed `inner` is never advanced from the front, so `range`
    /// corrects for that.
    fn __inner_len(&self) -> usize { self.inner.len() - if I::__is_indexed() { self.range.start } else { 0 } }

    /// Returns how many of `inner`'s remaining items lie beyond the taken ones.
    fn __surplus(&self) -> usize { self.__inner_len().saturating_sub(self.range.__len()) }

    /// Drops the items beyond the taken ones, and returns whether any item may be left.
    fn __drop_surplus(&mut self) -> bool { !self.range.is_empty() && self.__surplus().checked_sub(1).is_none_or(|last| self.inner.nth_back(last).is_some()) }
}

impl<I: DoubleEndedIterator + ExactSizeIterator> DoubleEndedIterator for Take<I> {
    fn next_back(&mut self) -> Option<I::Item> {
        if I::__is_pure() {
            return self.range.next_back().map(|index| self.inner.__at(index));
        }
        let taken = self.range.__len();
        self.range.next_back()?;
        let surplus = self.__inner_len().saturating_sub(taken);
        self.inner.nth_back(surplus)
    }

    /// Takes an item from the back. As in std, going past the front also consumes the items that were not taken.
    fn nth_back(&mut self, count: usize) -> Option<I::Item> {
        if I::__is_pure() {
            return self.range.nth_back(count).map(|index| self.inner.__at(index));
        }
        let len = self.__inner_len();
        let surplus = len.saturating_sub(self.range.__len());
        if count < self.range.__len() {
            self.range.end -= count + 1;
            return self.inner.nth_back(surplus + count);
        }
        drain_back(&mut self.inner, len);
        if I::__is_indexed() {
            self.range.end = self.range.start;
        }
        None
    }

    fn __step_back(&mut self) -> Attempt<I::Item> {
        if I::__is_indexed() {
            return attempted(self.next_back());
        }
        let is_trimmed = !has::<I>(PLAIN) && mem::replace(&mut self.is_folding, true);
        if !is_trimmed {
            if !self.__drop_surplus() {
                return Done;
            }
            begun(&mut self.inner);
        }
        self.inner.__step_back()
    }

    fn __advance_back(&mut self, count: usize) -> usize {
        if I::__is_pure() {
            return self.range.__advance_back(count);
        }
        let surplus = self.__surplus();
        let asked = surplus.saturating_add(if I::__is_indexed() { intrinsics::min(count, self.range.__len()) } else { count });
        let passed = asked - self.inner.__advance_back(asked) - surplus;
        self.range.__advance_back(passed);
        count - passed
    }

    fn rfold<B, F: FnMut(B, I::Item) -> B>(mut self, init: B, f: F) -> B {
        if I::__is_indexed() { consume::fold(Rev { inner: self }, init, f) } else if self.__drop_surplus() { self.inner.rfold(init, f) } else { init }
    }
}

impl<I: ExactSizeIterator> ExactSizeIterator for Take<I> {}

impl<T: Clone> DoubleEndedIterator for Take<Repeat<T>> {
    fn next_back(&mut self) -> Option<T> { self.next() }
    fn __advance_back(&mut self, count: usize) -> usize { self.__advance(count) }
    fn nth_back(&mut self, count: usize) -> Option<T> { self.nth(count) }
}

impl<T: Clone> ExactSizeIterator for Take<Repeat<T>> {}
impl<T, F: FnMut() -> T> ExactSizeIterator for Take<RepeatWith<F>> {}

/// The adapter of `skip`. Over an iterator that is not pure, `range.start` is how many items are still to be skipped,
/// and `range.end` is how many a fold from the back may still take.
#[derive(Clone)]
pub struct Skip<I> {
    inner: I,
    range: Range<usize>,
    /// Whether a fold from the back has taken its first step.
    is_folding: bool,
}

impl<I: Iterator> Skip<I> {
    fn __new(inner: I, count: usize) -> Self { Self { range: count..if I::__is_pure() { inner.__len() } else { 0 }, inner, is_folding: false } }

    /// Skips the items that are still to be skipped, and returns whether any item may be left.
    fn __catch_up(&mut self) -> bool {
        self.range.start == 0 || {
            let last = self.inner.nth(mem::replace(&mut self.range.start, 0) - 1);
            begun(&mut self.inner);
            last.is_some()
        }
    }
}

impl<I: Iterator> Iterator for Skip<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        if I::__is_pure() {
            return match self.range.next() { None => None, Some(index) => Some(self.inner.__at(index)) };
        }
        if self.range.start > 0 { self.inner.nth(mem::replace(&mut self.range.start, 0)) } else { self.inner.next() }
    }

    fn __begin_fold(&mut self) {
        self.is_folding = false;
        self.inner.__begin_fold();
    }

    fn __step(&mut self) -> Attempt<I::Item> {
        if I::__is_pure() { attempted(self.next()) } else if self.__catch_up() { self.inner.__step() } else { Done }
    }

    fn __advance(&mut self, count: usize) -> usize {
        if I::__is_pure() {
            return self.range.__advance(count);
        }
        let (skipped, asked) = (self.range.start, self.range.start.saturating_add(count));
        let passed = asked - self.inner.__advance(asked);
        self.range.start = skipped.saturating_sub(passed);
        let rest = count - passed.saturating_sub(skipped);
        if passed == asked && rest > 0 { self.inner.__advance(rest) } else { rest }
    }

    fn nth(&mut self, count: usize) -> Option<I::Item> {
        if I::__is_pure() {
            return consume::nth(self, count);
        }
        if self.range.start.checked_add(count).is_none() && !self.__catch_up() {
            return None;
        }
        self.inner.nth(mem::replace(&mut self.range.start, 0) + count)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        if I::__is_pure() {
            return self.range.size_hint();
        }
        let (least, most) = self.inner.size_hint();
        (least.saturating_sub(self.range.start), most.map(|most| most.saturating_sub(self.range.start)))
    }

    fn __traits() -> u8 { counted_traits::<I>(if has::<I>(RANDOM_ACCESS) { RANDOM_ACCESS | TRUSTED_LEN } else { 0 }) }
    fn __is_indexed() -> bool { I::__is_pure() }
    fn __is_pure() -> bool { I::__is_pure() }

    /// Returns the item at a position. As in std, asking for the first item also computes the skipped ones.
    fn __at(&mut self, index: usize) -> I::Item {
        if !I::__is_pure() && index == 0 {
            for skipped in 0..self.range.start {
                self.inner.__at(skipped);
            }
        }
        self.inner.__at(self.range.__at(index))
    }

    fn count(mut self) -> usize { if I::__is_pure() { consume::count(self) } else if self.__catch_up() { self.inner.count() } else { 0 } }
    fn last(mut self) -> Option<I::Item> { if I::__is_pure() { consume::last(self) } else if self.__catch_up() { self.inner.last() } else { None } }

    fn fold<B, F: FnMut(B, I::Item) -> B>(mut self, init: B, f: F) -> B {
        if I::__is_pure() { consume::fold(self, init, f) } else if self.__catch_up() { self.inner.fold(init, f) } else { init }
    }
}

impl<I: DoubleEndedIterator + ExactSizeIterator> DoubleEndedIterator for Skip<I> {
    fn next_back(&mut self) -> Option<I::Item> {
        if I::__is_pure() {
            return self.range.next_back().map(|index| self.inner.__at(index));
        }
        if Self::len(self) > 0 { self.inner.next_back() } else { None }
    }

    fn __step_back(&mut self) -> Attempt<I::Item> {
        if I::__is_pure() {
            return attempted(self.next_back());
        }
        if has::<I>(PLAIN) || !mem::replace(&mut self.is_folding, true) {
            self.range.end = Self::len(self);
        }
        if self.range.end == 0 {
            return Done;
        }
        mapped(self.inner.__step_back(), |item| {
            self.range.end -= 1;
            item
        })
    }

    fn __advance_back(&mut self, count: usize) -> usize {
        if I::__is_pure() {
            return self.range.__advance_back(count);
        }
        let asked = intrinsics::min(count, Self::len(self));
        assert!(self.inner.__advance_back(asked) == 0, "ExactSizeIterator contract violation");
        count - asked
    }

    fn nth_back(&mut self, count: usize) -> Option<I::Item> {
        if I::__is_pure() {
            return self.range.nth_back(count).map(|index| self.inner.__at(index));
        }
        let last = Self::len(self).checked_sub(1)?;
        self.inner.nth_back(intrinsics::min(count, last)).filter(|_| count <= last)
    }
}

impl<I: ExactSizeIterator> ExactSizeIterator for Skip<I> {}

/// The adapter of `step_by`. Over a strided iterator, `range` counts steps, so that no value can overflow. Over any
/// other, `range.start` is how many items to skip before the next, and `range.end` is 1 once the first has been asked
/// for.
#[derive(Clone)]
pub struct StepBy<I> {
    inner: I,
    size: usize,
    range: Range<usize>,
    /// Whether a fold from the back has taken its first step.
    is_folding: bool,
}

impl<I: Iterator> StepBy<I> {
    fn __new(inner: I, size: usize) -> Self {
        assert!(size != 0, "assertion failed: step != 0");
        Self { range: 0..if I::__is_strided() { inner.__stride_count(size) } else { 0 }, inner, size, is_folding: false }
    }

    fn __first(&mut self) -> Option<I::Item> {
        self.range = self.size - 1..1;
        self.inner.next()
    }
}

impl<I: Iterator> Iterator for StepBy<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        if I::__is_strided() {
            return match self.range.next() { None => None, Some(step) => Some(self.inner.__stride(step, self.size)) };
        }
        self.inner.nth(mem::replace(&mut self.range, self.size - 1..1).start)
    }

    fn __begin_fold(&mut self) { self.is_folding = false }

    fn __step(&mut self) -> Attempt<I::Item> { attempted(if !I::__is_strided() && !has::<Self>(PLAIN) && self.range.end == 0 { self.__first() } else { self.next() }) }
    fn __advance(&mut self, count: usize) -> usize { if I::__is_strided() { self.range.__advance(count) } else { advance(self, count) } }

    fn nth(&mut self, count: usize) -> Option<I::Item> {
        if I::__is_strided() {
            return consume::nth(self, count);
        }
        let (mut steps, mut size) = (count, self.size);
        if self.range.end == 0 {
            let first = self.__first();
            if count == 0 {
                return first;
            }
        } else if count == usize::MAX {
            self.inner.nth(size - 1);
        } else {
            steps += 1;
        }
        // As in std, a distance that overflows is covered in parts, each the longest multiple of either factor.
        while steps.checked_mul(size).is_none() {
            let (columns, rows) = (intrinsics::unchecked_div(usize::MAX, steps), intrinsics::unchecked_div(usize::MAX, size));
            self.inner.nth(intrinsics::max(columns * steps, rows * size) - 1);
            if columns * steps > rows * size { size -= columns } else { steps -= rows }
        }
        self.inner.nth(steps * size - 1)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let steps = |(least, most): (usize, Option<usize>), gap: usize| {
            let count = |len: usize| len.saturating_sub(gap).div_ceil(self.size);
            (count(least), most.map(count))
        };
        if !I::__is_strided() {
            return steps(self.inner.size_hint(), self.range.start);
        }
        if I::__is_pure() || self.inner.size_hint().1.is_some() {
            return self.range.size_hint();
        }
        // `inner` is a range of over `usize::MAX` numbers, for which std's size hint has no upper bound.
        let (mut rest, mut gap) = (self.inner, 0);
        if self.range.start > 0 {
            rest.nth((self.range.start - 1).saturating_mul(self.size));
            gap = self.size - 1;
        }
        steps(rest.size_hint(), gap)
    }

    fn __traits() -> u8 { counted_traits::<I>(0) & !FUSED | if has::<I>(RANDOM_ACCESS) { TRUSTED_LEN } else { 0 } }
    fn __is_indexed() -> bool { I::__is_strided() }
    fn __is_pure() -> bool { I::__is_strided() }
    fn __len(&self) -> usize { self.range.__len() }
    fn __at(&mut self, index: usize) -> I::Item { self.inner.__stride(self.range.__at(index), self.size) }
}

impl<I: DoubleEndedIterator + ExactSizeIterator> DoubleEndedIterator for StepBy<I> {
    fn next_back(&mut self) -> Option<I::Item> {
        if I::__is_strided() { self.range.next_back().map(|step| self.inner.__stride(step, self.size)) } else { self.nth_back(0) }
    }

    fn __step_back(&mut self) -> Attempt<I::Item> {
        let is_aligned = !I::__is_strided() && !has::<Self>(PLAIN) && mem::replace(&mut self.is_folding, true);
        attempted(if is_aligned { self.inner.nth_back(self.size - 1) } else { self.next_back() })
    }

    fn nth_back(&mut self, count: usize) -> Option<I::Item> {
        if I::__is_strided() {
            return self.range.nth_back(count).map(|step| self.inner.__stride(step, self.size));
        }
        let rest = self.inner.len() % self.size;
        let beyond_last = if self.range.end > 0 { rest } else if rest == 0 { self.size - 1 } else { rest - 1 };
        self.inner.nth_back(count.saturating_mul(self.size).saturating_add(beyond_last))
    }
}

impl<I: ExactSizeIterator> ExactSizeIterator for StepBy<I> {}
