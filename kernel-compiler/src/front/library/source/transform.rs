//! The iterator adapters that pass each item through a function. Some of std's, such as `copied`, are one of these with
//! a built-in function.

trait Transform<T> {
    type Output;

    fn apply(&mut self, item: T) -> Self::Output;
    fn is_pure() -> bool { false }
    // Whether std forwards `nth`, `count` and `last` to the inner iterator, without applying this transform.
    fn is_passive() -> bool { false }
    fn kept_traits() -> u8 { if Self::is_pure() { ALL_TRAITS } else { ALL_TRAITS & !SILENT } }
}

#[derive(Clone)]
struct Calling<F>(F);

impl<T, B, F: FnMut(T) -> B> Transform<T> for Calling<F> {
    type Output = B;
    fn apply(&mut self, item: T) -> B { (self.0)(item) }
}

#[derive(Clone)]
struct Copying;

impl<T> Transform<&T> for Copying {
    type Output = T;
    fn apply(&mut self, item: &T) -> T { *item }
    fn is_pure() -> bool { true }
    fn is_passive() -> bool { true }
}

#[derive(Clone)]
struct Cloning;

impl<T: Clone> Transform<&T> for Cloning {
    type Output = T;
    fn apply(&mut self, item: &T) -> T { T::clone(item) }
    fn is_pure() -> bool { intrinsics::is_primitive::<T>() }
}

#[derive(Clone)]
struct Inspecting<F>(F);

impl<T, F: FnMut(&T)> Transform<T> for Inspecting<F> {
    type Output = T;

    fn kept_traits() -> u8 { ORDERLY }

    fn apply(&mut self, item: T) -> T {
        (self.0)(&item);
        item
    }
}

#[derive(Clone)]
struct Scanning<S, F>(F, S);

impl<T, S, B, F: FnMut(&mut S, T) -> B> Transform<T> for Scanning<S, F> {
    type Output = B;
    fn apply(&mut self, item: T) -> B { (self.0)(&mut self.1, item) }
}

pub type Map<I, F> = Mapping<I, Calling<F>>;
pub type Copied<I> = Mapping<I, Copying>;
pub type Cloned<I> = Mapping<I, Cloning>;
pub type Inspect<I, F> = Mapping<I, Inspecting<F>>;
pub type MapWhile<I, F> = MappingWhile<I, Calling<F>>;
pub type Scan<I, S, F> = MappingWhile<I, Scanning<S, F>>;

#[derive(Clone)]
struct Mapping<I, F> {
    inner: I,
    f: F,
}

fn mapping<I, F>(inner: I, f: F) -> Mapping<I, F> { Mapping { inner, f } }

impl<I: Default> Default for Mapping<I, Copying> {
    fn default() -> Self { mapping(I::default(), Copying) }
}

impl<I: Default> Default for Mapping<I, Cloning> {
    fn default() -> Self { mapping(I::default(), Cloning) }
}

fn mapped<T, B>(attempt: Attempt<T>, f: impl FnOnce(T) -> B) -> Attempt<B> {
    match attempt { Done => Done, Yielded(item) => Yielded(f(item)), Skipped => Skipped }
}

impl<I: Iterator, F: Transform<I::Item>> Iterator for Mapping<I, F> {
    type Item = F::Output;

    fn next(&mut self) -> Option<F::Output> { match self.inner.next() { None => None, Some(item) => Some(self.f.apply(item)) } }
    fn __begin_fold(&mut self) { self.inner.__begin_fold() }
    fn __step(&mut self) -> Attempt<F::Output> { mapped(self.inner.__step(), |item| self.f.apply(item)) }
    fn size_hint(&self) -> (usize, Option<usize>) { self.inner.size_hint() }
    fn __traits() -> u8 { I::__traits() & F::kept_traits() }
    fn __is_indexed() -> bool { I::__is_indexed() }
    fn __is_pure() -> bool { I::__is_pure() && F::is_pure() }
    fn __len(&self) -> usize { self.inner.__len() }
    fn __at(&mut self, index: usize) -> F::Output { self.f.apply(self.inner.__at(index)) }
    fn __advance(&mut self, count: usize) -> usize { if F::is_passive() { self.inner.__advance(count) } else { advance(self, count) } }
    fn count(self) -> usize { if F::is_passive() { self.inner.count() } else { consume::count(self) } }
    fn last(mut self) -> Option<F::Output> { if F::is_passive() { self.inner.last().map(|item| self.f.apply(item)) } else { consume::last(self) } }

    fn nth(&mut self, count: usize) -> Option<F::Output> {
        if F::is_passive() || F::is_pure() && has::<I>(PLAIN | SILENT) { self.inner.nth(count).map(|item| self.f.apply(item)) } else { consume::nth(self, count) }
    }

    fn fold<B, G: FnMut(B, F::Output) -> B>(self, init: B, mut g: G) -> B {
        let mut f = self.f;
        self.inner.fold(init, |state, item| g(state, f.apply(item)))
    }
}

impl<I: DoubleEndedIterator, F: Transform<I::Item>> DoubleEndedIterator for Mapping<I, F> {
    fn next_back(&mut self) -> Option<F::Output> { self.inner.next_back().map(|item| self.f.apply(item)) }
    fn __step_back(&mut self) -> Attempt<F::Output> { mapped(self.inner.__step_back(), |item| self.f.apply(item)) }
    fn __advance_back(&mut self, count: usize) -> usize { if F::is_passive() { self.inner.__advance_back(count) } else { pass(count, || self.next_back()) } }

    fn rfold<B, G: FnMut(B, F::Output) -> B>(self, init: B, mut g: G) -> B {
        let mut f = self.f;
        self.inner.rfold(init, |state, item| g(state, f.apply(item)))
    }
}

impl<I: ExactSizeIterator, F: Transform<I::Item>> ExactSizeIterator for Mapping<I, F> {
    fn len(&self) -> usize { self.inner.len() }
}

/// Flattens an attempt at an optional item. A yielded `None` becomes `otherwise`.
fn present<T>(attempt: Attempt<Option<T>>, otherwise: Attempt<T>) -> Attempt<T> {
    match attempt { Done => Done, Yielded(Some(item)) => Yielded(item), Yielded(None) => otherwise, Skipped => Skipped }
}

fn kept<T>(attempt: Attempt<T>, test: impl FnOnce(&T) -> bool) -> Attempt<T> {
    present(mapped(attempt, |item| if test(&item) { Some(item) } else { None }), Skipped)
}

#[derive(Clone)]
pub struct Filter<I, P> {
    inner: I,
    test: P,
}

impl<I: Iterator, P: FnMut(&I::Item) -> bool> Iterator for Filter<I, P> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> { self.inner.find(&mut self.test) }
    fn __begin_fold(&mut self) { self.inner.__begin_fold() }
    fn __step(&mut self) -> Attempt<I::Item> { kept(self.inner.__step(), &mut self.test) }
    fn size_hint(&self) -> (usize, Option<usize>) { (0, self.inner.size_hint().1) }
    fn __traits() -> u8 { I::__traits() & (ORDERLY | ONE_SHOT) }

    /// Counts the items. As in std, it first asks for a size hint.
    fn count(self) -> usize {
        if !has::<I>(PLAIN) {
            self.inner.size_hint();
        }
        consume::count(self)
    }

    fn fold<B, G: FnMut(B, I::Item) -> B>(self, init: B, mut g: G) -> B {
        let mut test = self.test;
        self.inner.fold(init, |state, item| if test(&item) { g(state, item) } else { state })
    }
}

impl<I: DoubleEndedIterator, P: FnMut(&I::Item) -> bool> DoubleEndedIterator for Filter<I, P> {
    fn next_back(&mut self) -> Option<I::Item> { self.inner.rfind(&mut self.test) }
    fn __step_back(&mut self) -> Attempt<I::Item> { kept(self.inner.__step_back(), &mut self.test) }

    fn rfold<B, G: FnMut(B, I::Item) -> B>(self, init: B, mut g: G) -> B {
        let mut test = self.test;
        self.inner.rfold(init, |state, item| if test(&item) { g(state, item) } else { state })
    }
}

#[derive(Clone)]
pub struct FilterMap<I, F> {
    inner: I,
    f: F,
}

impl<I: Iterator, T, F: FnMut(I::Item) -> Option<T>> Iterator for FilterMap<I, F> {
    type Item = T;

    fn next(&mut self) -> Option<T> { self.inner.find_map(&mut self.f) }
    fn __begin_fold(&mut self) { self.inner.__begin_fold() }
    fn __step(&mut self) -> Attempt<T> { present(mapped(self.inner.__step(), &mut self.f), Skipped) }
    fn size_hint(&self) -> (usize, Option<usize>) { (0, self.inner.size_hint().1) }
    fn __traits() -> u8 { I::__traits() & (ORDERLY | ONE_SHOT) }

    fn fold<B, G: FnMut(B, T) -> B>(self, init: B, mut g: G) -> B {
        let mut f = self.f;
        self.inner.fold(init, |state, item| match f(item) { Some(item) => g(state, item), None => state })
    }
}

impl<I: DoubleEndedIterator, T, F: FnMut(I::Item) -> Option<T>> DoubleEndedIterator for FilterMap<I, F> {
    fn next_back(&mut self) -> Option<T> { consume::find_map(&mut Rev { inner: &mut self.inner }, &mut self.f) }
    fn __step_back(&mut self) -> Attempt<T> { present(mapped(self.inner.__step_back(), &mut self.f), Skipped) }

    fn rfold<B, G: FnMut(B, T) -> B>(self, init: B, mut g: G) -> B {
        let mut f = self.f;
        self.inner.rfold(init, |state, item| match f(item) { Some(item) => g(state, item), None => state })
    }
}

#[derive(Clone)]
struct MappingWhile<I, F> {
    inner: I,
    f: F,
}

impl<I: Iterator, T, F: Transform<I::Item, Output = Option<T>>> Iterator for MappingWhile<I, F> {
    type Item = T;

    fn next(&mut self) -> Option<T> { self.f.apply(self.inner.next()?) }
    fn __begin_fold(&mut self) { self.inner.__begin_fold() }
    fn __step(&mut self) -> Attempt<T> { present(mapped(self.inner.__step(), |item| self.f.apply(item)), Done) }
    fn size_hint(&self) -> (usize, Option<usize>) { (0, self.inner.size_hint().1) }
    fn __traits() -> u8 { I::__traits() & PLAIN }
}

#[derive(Clone)]
pub struct TakeWhile<I, P> {
    inner: I,
    test: P,
    is_over: bool,
}

impl<I: Iterator, P: FnMut(&I::Item) -> bool> TakeWhile<I, P> {
    fn __pull(&mut self, attempt: impl FnOnce(&mut I) -> Attempt<I::Item>) -> Attempt<I::Item> {
        if self.is_over {
            return Done;
        }
        match attempt(&mut self.inner) {
            Yielded(item) if !(self.test)(&item) => {
                self.is_over = true;
                Done
            }
            attempt => attempt,
        }
    }
}

impl<I: Iterator, P: FnMut(&I::Item) -> bool> Iterator for TakeWhile<I, P> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> { yielded(self.__pull(|inner| attempted(I::next(inner)))) }
    fn __begin_fold(&mut self) { self.inner.__begin_fold() }
    fn __step(&mut self) -> Attempt<I::Item> { self.__pull(I::__step) }
    fn size_hint(&self) -> (usize, Option<usize>) { (0, if self.is_over { Some(0) } else { self.inner.size_hint().1 }) }
    fn __traits() -> u8 { I::__traits() & ORDERLY }
}

#[derive(Clone)]
pub struct SkipWhile<I, P> {
    inner: I,
    test: P,
    is_over: bool,
}

impl<I: Iterator, P: FnMut(&I::Item) -> bool> SkipWhile<I, P> {
    fn __keeps(&mut self, item: &I::Item) -> bool {
        self.is_over = self.is_over || !(self.test)(item);
        self.is_over
    }
}

impl<I: Iterator, P: FnMut(&I::Item) -> bool> Iterator for SkipWhile<I, P> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> { self.inner.find(|item| self.__keeps(item)) }
    fn size_hint(&self) -> (usize, Option<usize>) { (0, self.inner.size_hint().1) }
    fn __traits() -> u8 { I::__traits() & ORDERLY }

    fn __begin_fold(&mut self) { self.inner.__begin_fold() }

    fn __step(&mut self) -> Attempt<I::Item> {
        if has::<I>(PLAIN) || self.is_over {
            return kept(self.inner.__step(), |item| self.__keeps(item));
        }
        let first = self.next();
        self.inner.__begin_fold();
        attempted(first)
    }

    fn fold<B, F: FnMut(B, I::Item) -> B>(mut self, mut state: B, mut f: F) -> B {
        if has::<I>(PLAIN | SILENT) {
            return consume::fold(self, state, f);
        }
        if !self.is_over {
            let Some(first) = self.next() else { return state };
            state = f(state, first);
        }
        self.inner.fold(state, f)
    }
}
