//! The iterator adapters that count items. Over indexed iterators, an adapter's `range` holds the positions that it has
//! not yet yielded.

fn exactly(len: usize) -> (usize, Option<usize>) { (len, Some(len)) }

/// Drops items from the back of an iterator that has `count` items, until at most `len` are left.
fn trim<I: DoubleEndedIterator>(items: &mut I, count: usize, len: usize) {
    for _ in len..count {
        I::next_back(items);
    }
}

/// Drops `count` items from the back of an iterator, with one call of `nth_back`.
fn drain_back<I: DoubleEndedIterator>(items: &mut I, count: usize) {
    if count > 0 {
        I::nth_back(items, count - 1);
    }
}

/// Returns the flags of an adapter whose steps from the back leave it in another state than `next_back` does.
fn unless_reversed(traits: u8) -> u8 { if traits & SILENT == 0 { traits & !PLAIN_BACK } else { traits } }

/// Returns the marker traits that `take` and `skip` inherit from `I`. They are `PLAIN` only over an iterator that
/// stays done, since after a `None` their counters reveal whether `next` or `__step` drove them.
fn counted_traits<I: Iterator>(kept: u8) -> u8 { I::__traits() & (kept | SILENT | FUSED | if has::<I>(STAYS_DONE) { ORDERLY } else { 0 }) }

#[derive(Clone, Default)]
pub struct Rev<I> {
    inner: I,
}

impl<I: DoubleEndedIterator> Iterator for Rev<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> { self.inner.next_back() }
    fn __begin_fold(&mut self) { self.inner.__begin_fold() }
    fn __step(&mut self) -> Attempt<I::Item> { self.inner.__step_back() }
    fn __advance(&mut self, count: usize) -> usize { self.inner.__advance_back(count) }
    fn size_hint(&self) -> (usize, Option<usize>) { self.inner.size_hint() }
    fn nth(&mut self, count: usize) -> Option<I::Item> { self.inner.nth_back(count) }
    fn fold<B, F: FnMut(B, I::Item) -> B>(self, init: B, f: F) -> B { self.inner.rfold(init, f) }
    fn find<P: FnMut(&I::Item) -> bool>(&mut self, test: P) -> Option<I::Item> { self.inner.rfind(test) }
    fn __traits() -> u8 { I::__traits() & !(RANDOM_ACCESS | ONE_SHOT | if has::<I>(PLAIN_BACK) { 0 } else { PLAIN }) }
    fn __is_indexed() -> bool { I::__is_pure() }
    fn __is_pure() -> bool { I::__is_pure() }
    fn __len(&self) -> usize { self.inner.__len() }
    fn __at(&mut self, index: usize) -> I::Item { self.inner.__at(intrinsics::exact_sub(intrinsics::exact_sub(self.inner.__len(), 1), index)) }
}

impl<I: DoubleEndedIterator> DoubleEndedIterator for Rev<I> {
    fn next_back(&mut self) -> Option<I::Item> { self.inner.next() }
    fn __step_back(&mut self) -> Attempt<I::Item> { self.inner.__step() }
    fn __advance_back(&mut self, count: usize) -> usize { self.inner.__advance(count) }
    fn nth_back(&mut self, count: usize) -> Option<I::Item> { self.inner.nth(count) }
    fn rfold<B, F: FnMut(B, I::Item) -> B>(self, init: B, f: F) -> B { self.inner.fold(init, f) }
    fn rfind<P: FnMut(&I::Item) -> bool>(&mut self, test: P) -> Option<I::Item> { self.inner.find(test) }
}

impl<I: DoubleEndedIterator + ExactSizeIterator> ExactSizeIterator for Rev<I> {
    fn len(&self) -> usize { self.inner.len() }
}

/// The adapter of `enumerate`. Over an iterator that is not indexed, `range.start` is the count so far, and
/// `range.end` is the last index that a fold from the back has given.
#[derive(Clone)]
pub struct Enumerate<I> {
    inner: I,
    range: Range<usize>,
    /// Whether a fold from the back has taken its first step.
    is_folding: bool,
}

impl<I: Iterator> Enumerate<I> {
    fn __new(inner: I) -> Self { Self { range: 0..if I::__is_indexed() { inner.__len() } else { 0 }, inner, is_folding: false } }
}

impl<I: Default + Iterator> Default for Enumerate<I> {
    fn default() -> Self { Self::__new(I::default()) }
}

/// Pairs an item with `count`, and increments `count`.
fn numbered<T>(count: &mut usize, item: T) -> (usize, T) { (mem::replace(count, *count + 1), item) }

impl<I: Iterator> Iterator for Enumerate<I> {
    type Item = (usize, I::Item);

    fn next(&mut self) -> Option<Self::Item> {
        if !I::__is_indexed() {
            return self.inner.next().map(|item| numbered(&mut self.range.start, item));
        }
        match self.range.next() { None => None, Some(index) => Some((index, self.inner.__at(index))) }
    }

    fn __begin_fold(&mut self) {
        self.is_folding = false;
        self.inner.__begin_fold();
    }

    fn __step(&mut self) -> Attempt<Self::Item> {
        if !I::__is_indexed() {
            return mapped(self.inner.__step(), |item| numbered(&mut self.range.start, item));
        }
        match self.range.next() { None => Done, Some(index) => Yielded((index, self.inner.__at(index))) }
    }

    fn __advance(&mut self, count: usize) -> usize {
        if I::__is_indexed() {
            return if I::__is_pure() { self.range.__advance(count) } else { advance(self, count) };
        }
        let missing = self.inner.__advance(count);
        self.range.start += count - missing;
        missing
    }

    fn nth(&mut self, count: usize) -> Option<Self::Item> {
        if I::__is_indexed() {
            return consume::nth(self, count);
        }
        let item = self.inner.nth(count)?;
        self.range.start += count;
        Some(numbered(&mut self.range.start, item))
    }

    fn fold<B, F: FnMut(B, Self::Item) -> B>(self, init: B, mut f: F) -> B {
        if I::__is_indexed() {
            return consume::fold(self, init, f);
        }
        self.inner.fold((init, self.range.start), |(state, count), item| (f(state, (count, item)), count + 1)).0
    }

    fn count(self) -> usize { if I::__is_indexed() { consume::count(self) } else { self.inner.count() } }
    fn size_hint(&self) -> (usize, Option<usize>) { if I::__is_indexed() { self.range.size_hint() } else { self.inner.size_hint() } }
    fn __traits() -> u8 { I::__traits() & !ONE_SHOT }
    fn __is_indexed() -> bool { I::__is_indexed() }
    fn __is_pure() -> bool { I::__is_pure() }
    fn __at(&mut self, index: usize) -> Self::Item { (self.range.__at(index), self.inner.__at(if I::__is_indexed() { self.range.__at(index) } else { index })) }
}

impl<I: DoubleEndedIterator + ExactSizeIterator> DoubleEndedIterator for Enumerate<I> {
    fn next_back(&mut self) -> Option<Self::Item> {
        if I::__is_indexed() {
            let index = self.range.next_back()?;
            return Some((index, if I::__is_pure() { self.inner.__at(index) } else { self.inner.next_back()? }));
        }
        self.inner.next_back().map(|item| (self.range.start + self.inner.len(), item))
    }

    fn __step_back(&mut self) -> Attempt<Self::Item> {
        if I::__is_indexed() {
            return attempted(self.next_back());
        }
        if has::<I>(PLAIN) || !mem::replace(&mut self.is_folding, true) {
            self.range.end = self.range.start + self.inner.len();
        }
        mapped(self.inner.__step_back(), |item| {
            self.range.end -= 1;
            (self.range.end, item)
        })
    }

    fn __advance_back(&mut self, count: usize) -> usize { if I::__is_indexed() { pass(count, || self.next_back()) } else { self.inner.__advance_back(count) } }

    fn nth_back(&mut self, count: usize) -> Option<Self::Item> {
        if I::__is_indexed() {
            return consume::nth(&mut Rev { inner: self }, count);
        }
        self.inner.nth_back(count).map(|item| (self.range.start + self.inner.len(), item))
    }

    fn rfold<B, F: FnMut(B, Self::Item) -> B>(self, init: B, mut f: F) -> B {
        if I::__is_indexed() {
            return consume::fold(Rev { inner: self }, init, f);
        }
        let end = self.range.start + self.inner.len();
        self.inner.rfold((init, end), |(state, end), item| (f(state, (end - 1, item)), end - 1)).0
    }
}

impl<I: ExactSizeIterator> ExactSizeIterator for Enumerate<I> {
    fn len(&self) -> usize { if I::__is_indexed() { self.range.__len() } else { self.inner.len() } }
}

#[derive(Clone)]
pub struct Zip<A, B> {
    a: A,
    b: B,
    range: Range<usize>,
    /// The next position at which `a` is asked for an item that `b` has no partner for.
    surplus: usize,
}

pub fn zip<A: IntoIterator, B: IntoIterator>(a: A, b: B) -> Zip<A::IntoIter, B::IntoIter> { Zip::__new(a.into_iter(), b.into_iter()) }

impl<A: Iterator, B: Iterator> Zip<A, B> {
    /// Whether this `Zip` iterates by the positions in `range`, and not by calling `next` on both sides.
    fn __is_counted() -> bool { A::__is_indexed() && B::__is_indexed() || has::<Self>(RANDOM_ACCESS) }

    /// Whether a program can observe that std's `Zip` asks `a` for one more item after `b` has ended.
    fn __overruns() -> bool { !A::__is_pure() && !has::<Self>(RANDOM_ACCESS) }

    fn __new(a: A, b: B) -> Self {
        let len = if Self::__is_counted() { intrinsics::min(a.__len(), b.__len()) } else { 0 };
        Self { a, b, range: 0..len, surplus: len }
    }

    fn __pair(&mut self, index: usize) -> (A::Item, B::Item) { (self.a.__at(index), self.b.__at(index)) }
}

impl<A: Iterator, B: Iterator> Iterator for Zip<A, B> {
    type Item = (A::Item, B::Item);

    fn next(&mut self) -> Option<Self::Item> {
        if !Self::__is_counted() {
            return if let Some(a) = self.a.next() && let Some(b) = self.b.next() { Some((a, b)) } else { None };
        }
        match self.range.next() {
            None => {
                if Self::__overruns() && self.surplus < self.a.__len() {
                    self.a.__at(mem::replace(&mut self.surplus, intrinsics::exact_add(self.surplus, 1)));
                }
                None
            }
            Some(index) => Some(self.__pair(index)),
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        if Self::__is_counted() {
            return self.range.size_hint();
        }
        let (a, b) = (self.a.size_hint(), self.b.size_hint());
        (intrinsics::min(a.0, b.0), if let (Some(a), Some(b)) = (a.1, b.1) { Some(intrinsics::min(a, b)) } else { a.1.or(b.1) })
    }

    /// Folds the pairs. As in std, a trusted length ends the loop without a further call of `next`.
    fn fold<S, F: FnMut(S, Self::Item) -> S>(mut self, init: S, mut f: F) -> S {
        if !Self::__is_indexed() && has::<Self>(TRUSTED_LEN) {
            if Self::__is_counted() {
                return consume::fold(self.range, init, |state, index| f(state, self.__pair(index)));
            }
            if !has::<Self>(SILENT) {
                return consume::fold(self.take(self.size_hint().1.unwrap_or(usize::MAX)), init, f);
            }
        }
        consume::fold(self, init, f)
    }

    fn __advance(&mut self, count: usize) -> usize { if Self::__is_pure() { self.range.__advance(count) } else { advance(self, count) } }
    fn __traits() -> u8 {
        let ends_quietly = has::<A>(SILENT) && has::<B>(SILENT) || has::<A>(RANDOM_ACCESS) && has::<B>(RANDOM_ACCESS);
        A::__traits() & B::__traits() & !(ONE_SHOT | if ends_quietly { 0 } else { STAYS_DONE })
    }

    fn __is_indexed() -> bool { Self::__is_pure() || A::__is_indexed() && B::__is_indexed() && has::<Self>(RANDOM_ACCESS) }
    fn __is_pure() -> bool { A::__is_pure() && B::__is_pure() }
    fn __at(&mut self, index: usize) -> Self::Item { self.__pair(self.range.__at(index)) }
}

impl<A: DoubleEndedIterator + ExactSizeIterator, B: DoubleEndedIterator + ExactSizeIterator> DoubleEndedIterator for Zip<A, B> {
    fn next_back(&mut self) -> Option<Self::Item> {
        if Self::__is_pure() {
            return self.range.next_back().map(|index| self.__pair(index));
        }
        let (a_len, b_len) = (self.a.len(), self.b.len());
        let mut len = intrinsics::min(a_len, b_len);
        if has::<Self>(RANDOM_ACCESS) {
            let index = self.range.next_back()?;
            if index + 1 == len {
                trim(&mut self.a, if A::__is_pure() { len } else { a_len }, len);
                trim(&mut self.b, if B::__is_pure() { len } else { b_len }, len);
            }
            return Some(self.__pair(index));
        }
        if Self::__is_counted() {
            len = self.range.end;
            if self.range.next_back().is_none() {
                trim(&mut self.a, a_len, self.surplus);
                trim(&mut self.b, b_len, len);
                return None;
            }
        }
        trim(&mut self.a, a_len, len);
        trim(&mut self.b, b_len, len);
        match (self.a.next_back(), self.b.next_back()) {
            (Some(a), Some(b)) => Some((a, b)),
            (None, None) => None,
            _ => unreachable!(),
        }
    }
}

impl<A: ExactSizeIterator, B: ExactSizeIterator> ExactSizeIterator for Zip<A, B> {}
