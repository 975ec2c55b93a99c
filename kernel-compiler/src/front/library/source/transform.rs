//! The adapters that pass each item through a function. Each of std's is one of these with a function of its own type.

trait Transform<T> {
    type Output;

    fn apply(&mut self, item: T) -> Self::Output;
    fn is_pure() -> bool { false }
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

    fn apply(&mut self, item: T) -> T {
        (self.0)(&item);
        item
    }
}

#[derive(Clone)]
struct Keeping<P>(P);

impl<T, P: FnMut(&T) -> bool> Transform<T> for Keeping<P> {
    type Output = Option<T>;
    fn apply(&mut self, item: T) -> Option<T> { if (self.0)(&item) { Some(item) } else { None } }
}

#[derive(Clone)]
struct Scanning<S, F>(S, F);

impl<T, S, B, F: FnMut(&mut S, T) -> B> Transform<T> for Scanning<S, F> {
    type Output = B;
    fn apply(&mut self, item: T) -> B { (self.1)(&mut self.0, item) }
}

pub type Map<I, F> = Mapping<I, Calling<F>>;
pub type Copied<I> = Mapping<I, Copying>;
pub type Cloned<I> = Mapping<I, Cloning>;
pub type Inspect<I, F> = Mapping<I, Inspecting<F>>;
pub type Filter<I, P> = Filtering<I, Keeping<P>>;
pub type FilterMap<I, F> = Filtering<I, Calling<F>>;
pub type MapWhile<I, F> = MappingWhile<I, Calling<F>>;
pub type Scan<I, S, F> = MappingWhile<I, Scanning<S, F>>;

#[derive(Clone)]
struct Mapping<I, F> {
    inner: I,
    f: F,
}

fn mapped<T, F: Transform<T>>(attempt: Attempt<T>, f: &mut F) -> Attempt<F::Output> {
    match attempt { Done => Done, Yielded(item) => Yielded(f.apply(item)), Skipped => Skipped }
}

impl<I: Iterator, F: Transform<I::Item>> Iterator for Mapping<I, F> {
    type Item = F::Output;

    fn next(&mut self) -> Option<F::Output> { match self.inner.next() { None => None, Some(item) => Some(self.f.apply(item)) } }
    fn __attempt(&mut self) -> Attempt<F::Output> { mapped(self.inner.__attempt(), &mut self.f) }
    fn size_hint(&self) -> (usize, Option<usize>) { self.inner.size_hint() }
    fn __is_indexed() -> bool { I::__is_indexed() }
    fn __is_pure() -> bool { I::__is_pure() && F::is_pure() }
    fn __at(&mut self, index: usize) -> F::Output { self.f.apply(self.inner.__at(index)) }

    fn nth(&mut self, count: usize) -> Option<F::Output> {
        if F::is_pure() { self.inner.nth(count).map(|item| self.f.apply(item)) } else { consume::nth(self, count) }
    }

    fn fold<B, G: FnMut(B, F::Output) -> B>(self, init: B, mut g: G) -> B {
        let mut f = self.f;
        self.inner.fold(init, |state, item| g(state, f.apply(item)))
    }
}

impl<I: DoubleEndedIterator, F: Transform<I::Item>> DoubleEndedIterator for Mapping<I, F> {
    fn next_back(&mut self) -> Option<F::Output> { self.inner.next_back().map(|item| self.f.apply(item)) }
    fn __attempt_back(&mut self) -> Attempt<F::Output> { mapped(self.inner.__attempt_back(), &mut self.f) }
}

impl<I: ExactSizeIterator, F: Transform<I::Item>> ExactSizeIterator for Mapping<I, F> {
    fn len(&self) -> usize { self.inner.len() }
}

#[derive(Clone)]
struct Filtering<I, F> {
    inner: I,
    f: F,
}

/// What a `None` that was yielded stands for is `otherwise`.
fn present<T>(attempt: Attempt<Option<T>>, otherwise: Attempt<T>) -> Attempt<T> {
    match attempt { Done => Done, Yielded(Some(item)) => Yielded(item), Yielded(None) => otherwise, Skipped => Skipped }
}

impl<I: Iterator, T, F: Transform<I::Item, Output = Option<T>>> Iterator for Filtering<I, F> {
    type Item = T;

    fn next(&mut self) -> Option<T> { consume::find_map(&mut self.inner, &mut self.f) }
    fn __attempt(&mut self) -> Attempt<T> { present(mapped(self.inner.__attempt(), &mut self.f), Skipped) }
    fn size_hint(&self) -> (usize, Option<usize>) { (0, self.inner.size_hint().1) }

    fn fold<B, G: FnMut(B, T) -> B>(self, init: B, mut g: G) -> B {
        let mut f = self.f;
        self.inner.fold(init, |state, item| match f.apply(item) { Some(item) => g(state, item), None => state })
    }
}

impl<I: DoubleEndedIterator, T, F: Transform<I::Item, Output = Option<T>>> DoubleEndedIterator for Filtering<I, F> {
    fn next_back(&mut self) -> Option<T> { consume::find_map(&mut Rev { inner: &mut self.inner }, &mut self.f) }
    fn __attempt_back(&mut self) -> Attempt<T> { present(mapped(self.inner.__attempt_back(), &mut self.f), Skipped) }
}

#[derive(Clone)]
struct MappingWhile<I, F> {
    inner: I,
    f: F,
}

impl<I: Iterator, T, F: Transform<I::Item, Output = Option<T>>> Iterator for MappingWhile<I, F> {
    type Item = T;

    fn next(&mut self) -> Option<T> { self.f.apply(self.inner.next()?) }
    fn __attempt(&mut self) -> Attempt<T> { present(mapped(self.inner.__attempt(), &mut self.f), Done) }
    fn size_hint(&self) -> (usize, Option<usize>) { (0, self.inner.size_hint().1) }
}

#[derive(Clone)]
pub struct TakeWhile<I, P> {
    inner: I,
    test: P,
    is_over: bool,
}

impl<I: Iterator, P: FnMut(&I::Item) -> bool> Iterator for TakeWhile<I, P> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> { persist(self) }
    fn size_hint(&self) -> (usize, Option<usize>) { (0, if self.is_over { Some(0) } else { self.inner.size_hint().1 }) }

    fn __attempt(&mut self) -> Attempt<I::Item> {
        if self.is_over {
            return Done;
        }
        match self.inner.__attempt() {
            Yielded(item) if !(self.test)(&item) => {
                self.is_over = true;
                Done
            }
            attempt => attempt,
        }
    }
}

#[derive(Clone)]
pub struct SkipWhile<I, P> {
    inner: I,
    test: P,
    is_over: bool,
}

impl<I: Iterator, P: FnMut(&I::Item) -> bool> Iterator for SkipWhile<I, P> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> { persist(self) }
    fn size_hint(&self) -> (usize, Option<usize>) { (0, self.inner.size_hint().1) }

    fn __attempt(&mut self) -> Attempt<I::Item> {
        match self.inner.__attempt() {
            Yielded(item) => {
                self.is_over = self.is_over || !(self.test)(&item);
                if self.is_over { Yielded(item) } else { Skipped }
            }
            attempt => attempt,
        }
    }
}
