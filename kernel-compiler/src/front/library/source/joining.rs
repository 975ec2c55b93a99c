//! The adapters that go from one iterator on to another, and the iterators that are made from a value or a function.

#[derive(Clone)]
pub struct Fuse<I> {
    inner: I,
    is_over: bool,
}

impl<I: Iterator> Fuse<I> {
    /// An indexed iterator is fused already.
    fn __guard(&mut self, attempt: impl FnOnce(&mut I) -> Attempt<I::Item>) -> Attempt<I::Item> {
        if I::__is_indexed() {
            return attempt(&mut self.inner);
        }
        if !self.is_over {
            match attempt(&mut self.inner) {
                Done => self.is_over = true,
                attempt => return attempt,
            }
        }
        Done
    }
}

impl<I: Iterator> Iterator for Fuse<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> { persist(self) }
    fn __attempt(&mut self) -> Attempt<I::Item> { self.__guard(I::__attempt) }
    fn size_hint(&self) -> (usize, Option<usize>) { if self.is_over { exactly(0) } else { self.inner.size_hint() } }
    fn fold<B, F: FnMut(B, I::Item) -> B>(self, init: B, f: F) -> B { if self.is_over { init } else { self.inner.fold(init, f) } }
}

impl<I: DoubleEndedIterator> DoubleEndedIterator for Fuse<I> {
    fn next_back(&mut self) -> Option<I::Item> { persist(&mut Rev { inner: self }) }
    fn __attempt_back(&mut self) -> Attempt<I::Item> { self.__guard(I::__attempt_back) }
}

impl<I: ExactSizeIterator> ExactSizeIterator for Fuse<I> {}

fn sum_of_hints(a: (usize, Option<usize>), b: (usize, Option<usize>)) -> (usize, Option<usize>) {
    (a.0.saturating_add(b.0), a.1.zip(b.1).and_then(|(a, b)| a.checked_add(b)))
}

#[derive(Clone)]
pub struct Chain<A, B> {
    a: Fuse<A>,
    b: Fuse<B>,
}

pub fn chain<A: IntoIterator, B: IntoIterator<Item = A::Item>>(a: A, b: B) -> Chain<A::IntoIter, B::IntoIter> {
    Chain { a: a.into_iter().fuse(), b: b.into_iter().fuse() }
}

impl<A: Iterator, B: Iterator<Item = A::Item>> Iterator for Chain<A, B> {
    type Item = A::Item;

    fn next(&mut self) -> Option<A::Item> { persist(self) }
    fn size_hint(&self) -> (usize, Option<usize>) { sum_of_hints(self.a.size_hint(), self.b.size_hint()) }
    fn fold<S, F: FnMut(S, A::Item) -> S>(self, init: S, mut f: F) -> S { self.b.fold(self.a.fold(init, &mut f), &mut f) }

    /// As in std, only the first is fused from this end.
    fn __attempt(&mut self) -> Attempt<A::Item> {
        match self.a.__attempt() { Done if !self.b.is_over => self.b.inner.__attempt(), attempt => attempt }
    }
}

impl<A: DoubleEndedIterator, B: DoubleEndedIterator<Item = A::Item>> DoubleEndedIterator for Chain<A, B> {
    fn next_back(&mut self) -> Option<A::Item> { persist(&mut Rev { inner: self }) }

    fn __attempt_back(&mut self) -> Attempt<A::Item> {
        match self.b.__attempt_back() { Done if !self.a.is_over => self.a.inner.__attempt_back(), attempt => attempt }
    }
}

struct OfItems;
struct OfResults<U>;

pub type Flatten<I> = Flattening<I, OfItems>;
pub type FlatMap<I, U, F> = Flattening<Map<I, F>, OfResults<U>>;

/// `K` says which of std's types it is.
struct Flattening<I: Iterator, K> {
    inner: Fuse<I>,
    front: Option<<I::Item as IntoIterator>::IntoIter>,
    back: Option<<I::Item as IntoIterator>::IntoIter>,
}

fn flattening<I: Iterator, K>(parts: I) -> Flattening<I, K> where I::Item: IntoIterator { Flattening { inner: parts.fuse(), front: None, back: None } }

impl<I: Iterator<Item = P> + Clone, P: IntoIterator<IntoIter = U>, U: Clone, K> Clone for Flattening<I, K> {
    fn clone(&self) -> Self { Self { inner: self.inner.clone(), front: self.front.clone(), back: self.back.clone() } }
}

/// An attempt on a part that has been started. It is forgotten once it is done.
fn attempt_on<U: Iterator>(part: &mut Option<U>, attempt: impl FnOnce(&mut U) -> Attempt<U::Item>) -> Attempt<U::Item> {
    if let Some(items) = part {
        match attempt(items) {
            Done => *part = None,
            attempt => return attempt,
        }
    }
    Done
}

impl<I: Iterator<Item = P>, P: IntoIterator<IntoIter = U>, U: Iterator, K> Iterator for Flattening<I, K> {
    type Item = U::Item;

    fn next(&mut self) -> Option<U::Item> { persist(self) }

    fn __attempt(&mut self) -> Attempt<U::Item> {
        match attempt_on(&mut self.front, U::__attempt) {
            Done => {}
            attempt => return attempt,
        }
        match self.inner.__attempt() {
            Done => return attempt_on(&mut self.back, U::__attempt),
            Yielded(part) => self.front = Some(part.into_iter()),
            Skipped => {}
        }
        Skipped
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let hint = |part: &Option<U>| part.as_ref().map_or(exactly(0), U::size_hint);
        let (least, most) = sum_of_hints(hint(&self.front), hint(&self.back));
        (least, most.filter(|_| self.inner.size_hint().1 == Some(0)))
    }

    fn fold<B, F: FnMut(B, U::Item) -> B>(self, init: B, mut f: F) -> B {
        let mut add = |state: B, part: Option<U>| match part { Some(items) => items.fold(state, &mut f), None => state };
        let state = self.inner.fold(add(init, self.front), |state, part| add(state, Some(part.into_iter())));
        add(state, self.back)
    }
}

impl<I: DoubleEndedIterator<Item = P>, P: IntoIterator<IntoIter = U>, U: DoubleEndedIterator, K> DoubleEndedIterator for Flattening<I, K> {
    fn next_back(&mut self) -> Option<U::Item> { persist(&mut Rev { inner: self }) }

    fn __attempt_back(&mut self) -> Attempt<U::Item> {
        match attempt_on(&mut self.back, U::__attempt_back) {
            Done => {}
            attempt => return attempt,
        }
        match self.inner.__attempt_back() {
            Done => return attempt_on(&mut self.front, U::__attempt_back),
            Yielded(part) => self.back = Some(part.into_iter()),
            Skipped => {}
        }
        Skipped
    }
}

#[derive(Clone)]
pub struct Cycle<I> {
    inner: I,
    original: I,
}

impl<I: Iterator + Clone> Iterator for Cycle<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        if let Some(item) = self.inner.next() {
            return Some(item);
        }
        self.inner = self.original.clone();
        self.inner.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        match self.original.size_hint() { (0, Some(0)) => exactly(0), (0, _) => (0, None), _ => (usize::MAX, None) }
    }
}

pub struct Peekable<I: Iterator> {
    inner: I,
    peeked: Option<Option<I::Item>>,
}

impl<I: Iterator> Peekable<I> {
    fn peek(&mut self) -> Option<&I::Item> { self.peeked.get_or_insert_with(|| self.inner.next()).as_ref() }
    fn peek_mut(&mut self) -> Option<&mut I::Item> { self.peeked.get_or_insert_with(|| self.inner.next()).as_mut() }
    fn next_if(&mut self, test: impl FnOnce(&I::Item) -> bool) -> Option<I::Item> { if self.peek().is_some_and(test) { self.next() } else { None } }
    fn next_if_eq<T>(&mut self, expected: &T) -> Option<I::Item> where I::Item: PartialEq<T> { self.next_if(|item| *item == *expected) }
}

impl<I: Iterator> Iterator for Peekable<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> { self.peeked.take().unwrap_or_else(|| self.inner.next()) }

    fn size_hint(&self) -> (usize, Option<usize>) {
        if let Some(None) = self.peeked { exactly(0) } else { sum_of_hints(exactly(self.peeked.is_some() as usize), self.inner.size_hint()) }
    }
}

impl<I: ExactSizeIterator> ExactSizeIterator for Peekable<I> {}

/// At most one item. `K` says which of std's types it is.
struct Single<T, K>(Option<T>);

impl<T: Clone, K> Clone for Single<T, K> {
    fn clone(&self) -> Self { Single(self.0.clone()) }
}

impl<T, K> Iterator for Single<T, K> {
    type Item = T;

    fn next(&mut self) -> Option<T> { self.0.take() }
    fn size_hint(&self) -> (usize, Option<usize>) { exactly(self.0.is_some() as usize) }
    fn fold<B, F: FnMut(B, T) -> B>(self, init: B, mut f: F) -> B { match self.0 { Some(item) => f(init, item), None => init } }
}

impl<T, K> DoubleEndedIterator for Single<T, K> {
    fn next_back(&mut self) -> Option<T> { self.0.take() }
}

impl<T, K> ExactSizeIterator for Single<T, K> {}

struct OfValue;

pub type Once<T> = Single<T, OfValue>;
pub fn once<T>(item: T) -> Once<T> { Single(Some(item)) }

pub struct Empty<T>;

pub fn empty<T>() -> Empty<T> { Empty }

impl<T> Clone for Empty<T> {
    fn clone(&self) -> Self { Empty }
}

impl<T> Default for Empty<T> {
    fn default() -> Self { Empty }
}

impl<T> Iterator for Empty<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> { None }
    fn size_hint(&self) -> (usize, Option<usize>) { exactly(0) }
}

impl<T> DoubleEndedIterator for Empty<T> {
    fn next_back(&mut self) -> Option<T> { None }
}

impl<T> ExactSizeIterator for Empty<T> {}

#[derive(Clone)]
pub struct Repeat<T>(T);

pub fn repeat<T: Clone>(item: T) -> Repeat<T> { Repeat(item) }

impl<T: Clone> Iterator for Repeat<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> { Some(T::clone(&self.0)) }
    fn size_hint(&self) -> (usize, Option<usize>) { (usize::MAX, None) }
}

#[derive(Clone)]
pub struct RepeatWith<F>(F);

pub fn repeat_with<T, F: FnMut() -> T>(f: F) -> RepeatWith<F> { RepeatWith(f) }

impl<T, F: FnMut() -> T> Iterator for RepeatWith<F> {
    type Item = T;

    fn next(&mut self) -> Option<T> { Some((self.0)()) }
    fn size_hint(&self) -> (usize, Option<usize>) { (usize::MAX, None) }
}

#[derive(Clone)]
pub struct FromFn<F>(F);

pub fn from_fn<T, F: FnMut() -> Option<T>>(f: F) -> FromFn<F> { FromFn(f) }

impl<T, F: FnMut() -> Option<T>> Iterator for FromFn<F> {
    type Item = T;

    fn next(&mut self) -> Option<T> { (self.0)() }
}

#[derive(Clone)]
pub struct Successors<T, F>(Option<T>, F);

pub fn successors<T, F: FnMut(&T) -> Option<T>>(first: Option<T>, f: F) -> Successors<T, F> { Successors(first, f) }

impl<T, F: FnMut(&T) -> Option<T>> Iterator for Successors<T, F> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        let item = self.0?;
        self.0 = (self.1)(&item);
        Some(item)
    }

    fn size_hint(&self) -> (usize, Option<usize>) { if self.0.is_some() { (1, None) } else { exactly(0) } }
}
