//! The iterator adapters that join iterators, or that remember an iterator's state, such as `chain` and `fuse`.

#[derive(Default)]
pub struct Fuse<I> {
    inner: I,
    is_over: bool,
}

/// Clones the inner iterator only if it has not ended, since std has dropped it by then.
impl<I: Clone> Clone for Fuse<I> {
    fn clone(&self) -> Self { if self.is_over { *self } else { fused(I::clone(&self.inner)) } }
}

impl<I: Iterator> Fuse<I> {
    /// Makes an attempt, unless an earlier one was `Done`. An indexed iterator needs no test, since asking it again is
    /// unobservable.
    fn __guard<T>(&mut self, attempt: impl FnOnce(&mut I) -> Attempt<T>) -> Attempt<T> {
        if I::__is_indexed() {
            let outcome = attempt(&mut self.inner);
            self.is_over |= matches!(outcome, Done);
            return outcome;
        }
        if !self.is_over {
            match attempt(&mut self.inner) {
                Done => self.is_over = true,
                attempt => return attempt,
            }
        }
        Done
    }

    fn __guard_item(&mut self, take: impl FnOnce(&mut I) -> Option<I::Item>) -> Option<I::Item> { yielded(self.__guard(|inner| attempted(take(inner)))) }
    fn __unless_over<T>(&mut self, otherwise: T, f: impl FnOnce(&mut I) -> T) -> T { if self.is_over { otherwise } else { f(&mut self.inner) } }

    /// Makes an attempt for `fuse` itself, which trusts a `FusedIterator` to stay ended.
    fn __attempt_on(&mut self, attempt: impl FnOnce(&mut I) -> Attempt<I::Item>) -> Attempt<I::Item> {
        if has::<I>(FUSED) { attempt(&mut self.inner) } else { self.__guard(attempt) }
    }

    fn __take(&mut self, take: impl FnOnce(&mut I) -> Option<I::Item>) -> Option<I::Item> { if has::<I>(FUSED) { take(&mut self.inner) } else { self.__guard_item(take) } }
}

impl<I: Iterator> Iterator for Fuse<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> { self.__take(I::next) }
    fn __begin_fold(&mut self) { self.inner.__begin_fold() }
    fn __step(&mut self) -> Attempt<I::Item> { self.__attempt_on(I::__step) }
    fn nth(&mut self, count: usize) -> Option<I::Item> { self.__take(|inner| I::nth(inner, count)) }
    fn find<P: FnMut(&I::Item) -> bool>(&mut self, test: P) -> Option<I::Item> { self.__take(|inner| I::find(inner, test)) }
    fn size_hint(&self) -> (usize, Option<usize>) { if self.is_over { exactly(0) } else { self.inner.size_hint() } }
    fn fold<B, F: FnMut(B, I::Item) -> B>(self, init: B, f: F) -> B { if self.is_over { init } else { self.inner.fold(init, f) } }
    fn count(self) -> usize { if self.is_over { 0 } else { self.inner.count() } }
    fn last(self) -> Option<I::Item> { if self.is_over { None } else { self.inner.last() } }
    fn __traits() -> u8 { I::__traits() & !ONE_SHOT | if has::<I>(FUSED) { 0 } else { FUSED | STAYS_DONE } }
    fn __at(&mut self, index: usize) -> I::Item { self.inner.__at(index) }
}

impl<I: DoubleEndedIterator> DoubleEndedIterator for Fuse<I> {
    fn next_back(&mut self) -> Option<I::Item> { self.__take(I::next_back) }
    fn __step_back(&mut self) -> Attempt<I::Item> { self.__attempt_on(I::__step_back) }
    fn nth_back(&mut self, count: usize) -> Option<I::Item> { self.__take(|inner| I::nth_back(inner, count)) }
    fn rfind<P: FnMut(&I::Item) -> bool>(&mut self, test: P) -> Option<I::Item> { self.__take(|inner| I::rfind(inner, test)) }
    fn rfold<B, F: FnMut(B, I::Item) -> B>(self, init: B, f: F) -> B { if self.is_over { init } else { self.inner.rfold(init, f) } }
}

impl<I: ExactSizeIterator> ExactSizeIterator for Fuse<I> {
    fn len(&self) -> usize { if self.is_over { 0 } else { self.inner.len() } }
}

fn sum_of_hints(a: (usize, Option<usize>), b: (usize, Option<usize>)) -> (usize, Option<usize>) {
    (a.0.saturating_add(b.0), a.1.zip(b.1).and_then(|(a, b)| a.checked_add(b)))
}

/// The adapter of `chain`. As in std, only the half that iteration reaches first is fused, from either end.
#[derive(Clone, Default)]
pub struct Chain<A, B> {
    a: Fuse<A>,
    b: Fuse<B>,
}

fn fused<I>(inner: I) -> Fuse<I> { Fuse { inner, is_over: false } }

pub fn chain<A: IntoIterator, B: IntoIterator<Item = A::Item>>(a: A, b: B) -> Chain<A::IntoIter, B::IntoIter> {
    Chain { a: fused(a.into_iter()), b: fused(b.into_iter()) }
}

/// Skips `count` items of a chain's first half. If that half ends, returns how many items are still to be skipped.
fn missing_in<I: Iterator>(first: &mut Fuse<I>, count: usize, advance: impl FnOnce(&mut I, usize) -> usize) -> Option<usize> {
    if first.is_over {
        return Some(count);
    }
    let missing = advance(&mut first.inner, count);
    first.is_over = missing > 0;
    first.is_over.then_some(missing)
}

impl<A: Iterator, B: Iterator<Item = A::Item>> Iterator for Chain<A, B> {
    type Item = A::Item;

    fn next(&mut self) -> Option<A::Item> { self.a.__guard_item(A::next).or_else(|| self.b.__unless_over(None, B::next)) }
    fn __begin_fold(&mut self) { (self.a.__begin_fold(), self.b.__begin_fold()); }
    fn __step(&mut self) -> Attempt<A::Item> { match self.a.__guard(A::__step) { Done if !self.b.is_over => self.b.inner.__step(), attempt => attempt } }
    fn size_hint(&self) -> (usize, Option<usize>) { sum_of_hints(self.a.size_hint(), self.b.size_hint()) }
    fn fold<S, F: FnMut(S, A::Item) -> S>(self, init: S, mut f: F) -> S { self.b.fold(self.a.fold(init, &mut f), &mut f) }
    fn count(self) -> usize { self.a.count() + self.b.count() }
    fn __traits() -> u8 { A::__traits() & B::__traits() & !(RANDOM_ACCESS | ONE_SHOT) }

    fn last(self) -> Option<A::Item> {
        let earlier = self.a.last();
        self.b.last().or(earlier)
    }

    fn __advance(&mut self, count: usize) -> usize {
        missing_in(&mut self.a, count, A::__advance).map_or(0, |rest| self.b.__unless_over(rest, |b| B::__advance(b, rest)))
    }

    fn nth(&mut self, count: usize) -> Option<A::Item> {
        let rest = missing_in(&mut self.a, count, A::__advance);
        let item = if rest.is_none() { self.a.__guard_item(A::next) } else { None };
        item.or_else(|| self.b.__unless_over(None, |b| B::nth(b, rest.unwrap_or(0))))
    }

    fn find<P: FnMut(&A::Item) -> bool>(&mut self, mut test: P) -> Option<A::Item> {
        self.a.__guard_item(|a| A::find(a, &mut test)).or_else(|| self.b.__unless_over(None, |b| B::find(b, &mut test)))
    }
}

impl<A: DoubleEndedIterator, B: DoubleEndedIterator<Item = A::Item>> DoubleEndedIterator for Chain<A, B> {
    fn next_back(&mut self) -> Option<A::Item> { self.b.__guard_item(B::next_back).or_else(|| self.a.__unless_over(None, A::next_back)) }
    fn rfold<S, F: FnMut(S, A::Item) -> S>(self, init: S, mut f: F) -> S { self.a.rfold(self.b.rfold(init, &mut f), &mut f) }

    fn __step_back(&mut self) -> Attempt<A::Item> {
        match self.b.__guard(B::__step_back) { Done if !self.a.is_over => self.a.inner.__step_back(), attempt => attempt }
    }

    fn __advance_back(&mut self, count: usize) -> usize {
        missing_in(&mut self.b, count, B::__advance_back).map_or(0, |rest| self.a.__unless_over(rest, |a| A::__advance_back(a, rest)))
    }

    fn nth_back(&mut self, count: usize) -> Option<A::Item> {
        let rest = missing_in(&mut self.b, count, B::__advance_back);
        let item = if rest.is_none() { self.b.__guard_item(B::next_back) } else { None };
        item.or_else(|| self.a.__unless_over(None, |a| A::nth_back(a, rest.unwrap_or(0))))
    }

    fn rfind<P: FnMut(&A::Item) -> bool>(&mut self, mut test: P) -> Option<A::Item> {
        self.b.__guard_item(|b| B::rfind(b, &mut test)).or_else(|| self.a.__unless_over(None, |a| A::rfind(a, &mut test)))
    }
}

#[derive(Clone)]
pub struct Cycle<I> {
    original: I,
    inner: I,
    progress: Progress,
}

/// How far a fold over a `Cycle` has come. As in std, it ends only if its first whole pass is empty.
#[derive(Clone, Copy)]
enum Progress {
    Resumed,
    Restarted,
    Endless,
}

impl<I: Iterator + Clone> Cycle<I> {
    fn __restart(&mut self) -> &mut I {
        self.inner = I::clone(&self.original);
        &mut self.inner
    }
}

impl<I: Iterator + Clone> Iterator for Cycle<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> { self.inner.next().or_else(|| I::next(self.__restart())) }
    fn __traits() -> u8 { FUSED | if I::__is_indexed() || has::<I>(SILENT) { I::__traits() & (PLAIN | SILENT | STAYS_DONE) } else { 0 } }

    fn __begin_fold(&mut self) {
        self.progress = Progress::Resumed;
        self.inner.__begin_fold();
    }

    fn __step(&mut self) -> Attempt<I::Item> {
        if has::<Self>(PLAIN) {
            return attempted(self.next());
        }
        match (self.inner.__step(), self.progress) {
            (Done, Progress::Restarted) => Done,
            (Done, progress) => {
                begun(self.__restart());
                self.progress = if let Progress::Resumed = progress { Progress::Restarted } else { progress };
                Skipped
            }
            (Yielded(item), Progress::Restarted) => {
                self.progress = Progress::Endless;
                Yielded(item)
            }
            (attempt, _) => attempt,
        }
    }

    fn fold<B, F: FnMut(B, I::Item) -> B>(mut self, init: B, f: F) -> B { consume::fold(iter::from_fn(|| self.next()), init, f) }

    fn __advance(&mut self, count: usize) -> usize {
        let mut rest = self.inner.__advance(count);
        while rest > 0 {
            let missing = I::__advance(self.__restart(), rest);
            if mem::replace(&mut rest, missing) == missing {
                break;
            }
        }
        rest
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        match self.original.size_hint() { (0, Some(0)) => exactly(0), (0, _) => (0, None), _ => (usize::MAX, None) }
    }
}

pub struct Peekable<I: Iterator> {
    inner: I,
    peeked: Option<Option<I::Item>>,
    /// Whether a fold from the back has taken the peeked item, and so ends without asking `inner` again.
    is_drained: bool,
}

impl<I: Iterator<Item = T> + Clone, T: Clone> Clone for Peekable<I> {
    fn clone(&self) -> Self { Self { inner: I::clone(&self.inner), peeked: Clone::clone(&self.peeked), is_drained: false } }
}

impl<I: Iterator> Peekable<I> {
    fn peek(&mut self) -> Option<&I::Item> { self.peeked.get_or_insert_with(|| self.inner.next()).as_ref() }
    fn peek_mut(&mut self) -> Option<&mut I::Item> { self.peeked.get_or_insert_with(|| self.inner.next()).as_mut() }
    fn next_if(&mut self, test: impl FnOnce(&I::Item) -> bool) -> Option<I::Item> { if self.peek().is_some_and(test) { self.next() } else { None } }
    fn next_if_eq<T>(&mut self, expected: &T) -> Option<I::Item> where I::Item: PartialEq<T> { self.next_if(|item| *item == *expected) }
    fn next_if_map<R>(&mut self, f: impl FnOnce(I::Item) -> Result<R, I::Item>) -> Option<R> { self.next_if_map_mut(|item| f(*item).map_err(|kept| *item = kept).ok()) }
    fn next_if_map_mut<R>(&mut self, f: impl FnOnce(&mut I::Item) -> Option<R>) -> Option<R> { self.peek_mut().and_then(f).inspect(|_| self.peeked = None) }
}

impl<I: Iterator> Iterator for Peekable<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> { self.peeked.take().unwrap_or_else(|| self.inner.next()) }

    fn __begin_fold(&mut self) {
        self.is_drained = false;
        self.inner.__begin_fold();
    }

    fn __step(&mut self) -> Attempt<I::Item> { self.peeked.take().map_or_else(|| self.inner.__step(), attempted) }
    fn count(self) -> usize { if let Some(None) = self.peeked { 0 } else { self.peeked.is_some() as usize + self.inner.count() } }
    fn last(self) -> Option<I::Item> { if let Some(None) = self.peeked { None } else { self.inner.last().or(self.peeked.flatten()) } }
    fn __traits() -> u8 { unless_reversed(I::__traits() & !(RANDOM_ACCESS | ONE_SHOT)) }

    fn nth(&mut self, count: usize) -> Option<I::Item> {
        match self.peeked.take() {
            Some(item) if item.is_none() || count == 0 => item,
            peeked => self.inner.nth(count - peeked.is_some() as usize),
        }
    }

    fn fold<B, F: FnMut(B, I::Item) -> B>(self, init: B, mut f: F) -> B {
        let state = match self.peeked { Some(None) => return init, Some(Some(item)) => f(init, item), None => init };
        self.inner.fold(state, f)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        if let Some(None) = self.peeked { exactly(0) } else { sum_of_hints(exactly(self.peeked.is_some() as usize), self.inner.size_hint()) }
    }
}

impl<I: DoubleEndedIterator> DoubleEndedIterator for Peekable<I> {
    fn next_back(&mut self) -> Option<I::Item> {
        if let Some(None) = self.peeked { None } else { self.inner.next_back().or_else(|| self.peeked.as_mut()?.take()) }
    }

    fn __step_back(&mut self) -> Attempt<I::Item> {
        if let Some(None) = self.peeked {
            self.peeked = None;
            return Done;
        }
        if !has::<I>(PLAIN) && self.is_drained {
            return Done;
        }
        match self.inner.__step_back() {
            Done => {
                self.is_drained = true;
                attempted(self.peeked.take().flatten())
            }
            attempt => attempt,
        }
    }

    fn rfold<B, F: FnMut(B, I::Item) -> B>(self, init: B, mut f: F) -> B {
        if let Some(None) = self.peeked {
            return init;
        }
        let state = self.inner.rfold(init, &mut f);
        match self.peeked.flatten() { Some(item) => f(state, item), None => state }
    }
}

impl<I: ExactSizeIterator> ExactSizeIterator for Peekable<I> {}
