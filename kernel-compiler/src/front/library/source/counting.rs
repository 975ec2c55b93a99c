//! The adapters that count. Over indexed iterators, `range` is the positions in those that are still to be given.

fn exactly(len: usize) -> (usize, Option<usize>) { (len, Some(len)) }

/// Drops items from the back until at most `len` are left.
fn trim<I: DoubleEndedIterator + ExactSizeIterator>(items: &mut I, len: usize) {
    for _ in len..I::len(items) {
        items.next_back();
    }
}

#[derive(Clone)]
pub struct Rev<I> {
    inner: I,
}

impl<I: DoubleEndedIterator> Iterator for Rev<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> { self.inner.next_back() }
    fn __attempt(&mut self) -> Attempt<I::Item> { self.inner.__attempt_back() }
    fn size_hint(&self) -> (usize, Option<usize>) { self.inner.size_hint() }
    fn nth(&mut self, count: usize) -> Option<I::Item> { self.inner.nth_back(count) }
    fn __is_indexed() -> bool { I::__is_pure() }
    fn __is_pure() -> bool { I::__is_pure() }
    fn __at(&mut self, index: usize) -> I::Item { self.inner.__at(intrinsics::exact_sub(intrinsics::exact_sub(self.inner.__len(), 1), index)) }
}

impl<I: DoubleEndedIterator> DoubleEndedIterator for Rev<I> {
    fn next_back(&mut self) -> Option<I::Item> { self.inner.next() }
    fn nth_back(&mut self, count: usize) -> Option<I::Item> { self.inner.nth(count) }
}

impl<I: DoubleEndedIterator + ExactSizeIterator> ExactSizeIterator for Rev<I> {
    fn len(&self) -> usize { self.inner.len() }
}

/// Over any other iterator, `range.start` is the count so far.
#[derive(Clone)]
pub struct Enumerate<I> {
    inner: I,
    range: Range<usize>,
}

impl<I: Iterator> Enumerate<I> {
    fn __new(inner: I) -> Self { Self { range: 0..if I::__is_indexed() { inner.__len() } else { 0 }, inner } }
}

impl<I: Iterator> Iterator for Enumerate<I> {
    type Item = (usize, I::Item);

    fn next(&mut self) -> Option<Self::Item> {
        if !I::__is_indexed() {
            return persist(self);
        }
        match self.range.next() { None => None, Some(index) => Some((index, self.inner.__at(index))) }
    }

    fn __attempt(&mut self) -> Attempt<Self::Item> {
        if I::__is_indexed() {
            return match self.range.next() { None => Done, Some(index) => Yielded((index, self.inner.__at(index))) };
        }
        mapped(self.inner.__attempt(), &mut Calling(|item: I::Item| {
            let count = self.range.start;
            self.range.start = count + 1;
            (count, item)
        }))
    }

    fn size_hint(&self) -> (usize, Option<usize>) { if I::__is_indexed() { self.range.size_hint() } else { self.inner.size_hint() } }
    fn __is_indexed() -> bool { I::__is_indexed() }
    fn __is_pure() -> bool { I::__is_pure() }
    fn __at(&mut self, index: usize) -> Self::Item { (self.range.__at(index), self.inner.__at(self.range.__at(index))) }
}

impl<I: DoubleEndedIterator + ExactSizeIterator> DoubleEndedIterator for Enumerate<I> {
    fn next_back(&mut self) -> Option<Self::Item> {
        if I::__is_indexed() {
            return self.range.next_back().map(|index| (index, self.inner.__at(index)));
        }
        self.inner.next_back().map(|item| (self.range.start + self.inner.len(), item))
    }
}

impl<I: ExactSizeIterator> ExactSizeIterator for Enumerate<I> {}

#[derive(Clone)]
pub struct Zip<A, B> {
    a: A,
    b: B,
    range: Range<usize>,
}

pub fn zip<A: IntoIterator, B: IntoIterator>(a: A, b: B) -> Zip<A::IntoIter, B::IntoIter> { Zip::__new(a.into_iter(), b.into_iter()) }

impl<A: Iterator, B: Iterator> Zip<A, B> {
    fn __new(a: A, b: B) -> Self { Self { range: 0..if Self::__is_indexed() { intrinsics::min(a.__len(), b.__len()) } else { 0 }, a, b } }
    fn __pair(&mut self, index: usize) -> (A::Item, B::Item) { (self.a.__at(index), self.b.__at(index)) }
}

impl<A: Iterator, B: Iterator> Iterator for Zip<A, B> {
    type Item = (A::Item, B::Item);

    fn next(&mut self) -> Option<Self::Item> {
        if Self::__is_indexed() {
            return match self.range.next() { None => None, Some(index) => Some(self.__pair(index)) };
        }
        if let Some(a) = self.a.next() && let Some(b) = self.b.next() { Some((a, b)) } else { None }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        if Self::__is_indexed() {
            return self.range.size_hint();
        }
        let (a, b) = (self.a.size_hint(), self.b.size_hint());
        (intrinsics::min(a.0, b.0), if let (Some(a), Some(b)) = (a.1, b.1) { Some(intrinsics::min(a, b)) } else { a.1.or(b.1) })
    }

    fn __is_indexed() -> bool { A::__is_indexed() && B::__is_indexed() }
    fn __is_pure() -> bool { A::__is_pure() && B::__is_pure() }
    fn __at(&mut self, index: usize) -> Self::Item { self.__pair(self.range.__at(index)) }
}

impl<A: DoubleEndedIterator + ExactSizeIterator, B: DoubleEndedIterator + ExactSizeIterator> DoubleEndedIterator for Zip<A, B> {
    fn next_back(&mut self) -> Option<Self::Item> {
        if Self::__is_pure() {
            return self.range.next_back().map(|index| self.__pair(index));
        }
        let len = if Self::__is_indexed() { self.range.next_back()? + 1 } else { intrinsics::min(self.a.len(), self.b.len()) };
        trim(&mut self.a, len);
        trim(&mut self.b, len);
        self.a.next_back().zip(self.b.next_back())
    }
}

impl<A: ExactSizeIterator, B: ExactSizeIterator> ExactSizeIterator for Zip<A, B> {}

#[derive(Clone)]
pub struct Take<I> {
    inner: I,
    range: Range<usize>,
}

impl<I: Iterator> Take<I> {
    fn __new(inner: I, count: usize) -> Self { Self { range: 0..if I::__is_indexed() { intrinsics::min(count, inner.__len()) } else { count }, inner } }
}

impl<I: Iterator> Iterator for Take<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        let Some(index) = self.range.next() else { return None };
        if I::__is_indexed() { Some(self.inner.__at(index)) } else { self.inner.next() }
    }

    fn __attempt(&mut self) -> Attempt<I::Item> {
        let mut rest = self.range;
        let Some(index) = rest.next() else { return Done };
        let attempt = if I::__is_indexed() { Yielded(self.inner.__at(index)) } else { self.inner.__attempt() };
        if let Skipped = attempt {
            return Skipped;
        }
        self.range = rest;
        attempt
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let count = self.range.__len();
        if I::__is_indexed() {
            return exactly(count);
        }
        let (least, most) = self.inner.size_hint();
        (intrinsics::min(least, count), Some(intrinsics::min(most.unwrap_or(count), count)))
    }

    fn __is_indexed() -> bool { I::__is_indexed() }
    fn __is_pure() -> bool { I::__is_pure() }
    fn __at(&mut self, index: usize) -> I::Item { self.inner.__at(self.range.__at(index)) }
}

impl<I: DoubleEndedIterator + ExactSizeIterator> DoubleEndedIterator for Take<I> {
    fn next_back(&mut self) -> Option<I::Item> {
        let len = if I::__is_indexed() { self.range.end } else { self.range.__len() };
        let index = self.range.next_back()?;
        if I::__is_pure() { Some(self.inner.__at(index)) } else { self.inner.nth_back(self.inner.len().saturating_sub(len)) }
    }

    /// As in std, going past the front runs through what was not taken, too.
    fn nth_back(&mut self, count: usize) -> Option<I::Item> {
        if !I::__is_pure() && count >= self.range.__len() {
            trim(&mut self.inner, if I::__is_indexed() { self.range.start } else { 0 });
            self.range.end = self.range.start;
        }
        consume::nth(&mut Rev { inner: self }, count)
    }
}

impl<I: ExactSizeIterator> ExactSizeIterator for Take<I> {}

/// Over an iterator that is not pure, `range.start` is how many are still to be skipped.
#[derive(Clone)]
pub struct Skip<I> {
    inner: I,
    range: Range<usize>,
}

impl<I: Iterator> Skip<I> {
    fn __new(inner: I, count: usize) -> Self { Self { range: count..if I::__is_pure() { inner.__len() } else { 0 }, inner } }
}

impl<I: Iterator> Iterator for Skip<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        if I::__is_pure() {
            return match self.range.next() { None => None, Some(index) => Some(self.inner.__at(index)) };
        }
        if self.range.start > 0 { self.inner.nth(mem::replace(&mut self.range.start, 0)) } else { self.inner.next() }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        if I::__is_pure() {
            return self.range.size_hint();
        }
        let (least, most) = self.inner.size_hint();
        (least.saturating_sub(self.range.start), most.map(|most| most.saturating_sub(self.range.start)))
    }

    fn __is_indexed() -> bool { I::__is_pure() }
    fn __is_pure() -> bool { I::__is_pure() }
    fn __at(&mut self, index: usize) -> I::Item { self.inner.__at(self.range.__at(index)) }

    fn fold<B, F: FnMut(B, I::Item) -> B>(mut self, init: B, f: F) -> B {
        if I::__is_pure() {
            return consume::fold(self, init, f);
        }
        if self.range.start > 0 && self.inner.nth(self.range.start - 1).is_none() { init } else { self.inner.fold(init, f) }
    }
}

impl<I: DoubleEndedIterator + ExactSizeIterator> DoubleEndedIterator for Skip<I> {
    fn next_back(&mut self) -> Option<I::Item> {
        if I::__is_pure() {
            return self.range.next_back().map(|index| self.inner.__at(index));
        }
        if self.inner.len() > self.range.start { self.inner.next_back() } else { None }
    }
}

impl<I: ExactSizeIterator> ExactSizeIterator for Skip<I> {}

/// Over a strided iterator it counts its steps, so that no value can overflow. Over any other, `range.start` is how
/// many to skip before the next item.
#[derive(Clone)]
pub struct StepBy<I> {
    inner: I,
    size: usize,
    range: Range<usize>,
}

impl<I: Iterator> StepBy<I> {
    fn __new(inner: I, size: usize) -> Self {
        assert!(size != 0, "assertion failed: step != 0");
        Self { range: 0..if I::__is_strided() { inner.__stride_count(size) } else { 0 }, inner, size }
    }
}

impl<I: Iterator> Iterator for StepBy<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        if I::__is_strided() {
            return match self.range.next() { None => None, Some(step) => Some(self.inner.__stride(step, self.size)) };
        }
        self.inner.nth(mem::replace(&mut self.range.start, self.size - 1))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        if I::__is_strided() {
            return self.range.size_hint();
        }
        let ((least, most), steps) = (self.inner.size_hint(), |len: usize| len.saturating_sub(self.range.start).div_ceil(self.size));
        (steps(least), most.map(steps))
    }

    fn __is_indexed() -> bool { I::__is_strided() }
    fn __is_pure() -> bool { I::__is_strided() }
    fn __at(&mut self, index: usize) -> I::Item { self.inner.__stride(self.range.__at(index), self.size) }
}

impl<I: DoubleEndedIterator + ExactSizeIterator> DoubleEndedIterator for StepBy<I> {
    fn next_back(&mut self) -> Option<I::Item> {
        if I::__is_strided() {
            return self.range.next_back().map(|step| self.inner.__stride(step, self.size));
        }
        let rest = self.inner.len() % self.size;
        self.inner.nth_back(if self.range.start > 0 { rest } else if rest == 0 { self.size - 1 } else { rest - 1 })
    }
}

impl<I: ExactSizeIterator> ExactSizeIterator for StepBy<I> {}
