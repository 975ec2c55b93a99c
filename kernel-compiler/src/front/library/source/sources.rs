//! The iterators that are made from a value or a function.

/// An iterator of at most one item. The marker `K` keeps apart the std types that share this struct.
struct Single<T, K>(Option<T>);

impl<T: Clone, K> Clone for Single<T, K> {
    fn clone(&self) -> Self { Single(self.0.clone()) }
}

impl<T, K> Iterator for Single<T, K> {
    type Item = T;

    fn next(&mut self) -> Option<T> { self.0.take() }
    fn size_hint(&self) -> (usize, Option<usize>) { exactly(self.0.is_some() as usize) }
    fn __traits() -> u8 { ALL_TRAITS & !RANDOM_ACCESS }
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
    fn __traits() -> u8 { ALL_TRAITS & !RANDOM_ACCESS }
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
    fn __advance(&mut self, _: usize) -> usize { 0 }
    fn __traits() -> u8 { ORDERLY | TRUSTED_LEN | if intrinsics::is_primitive::<T>() { SILENT } else { 0 } }
    fn count(self) -> usize { panic!("iterator is infinite") }
    fn last(self) -> Option<T> { panic!("iterator is infinite") }
}

impl<T: Clone> DoubleEndedIterator for Repeat<T> {
    fn next_back(&mut self) -> Option<T> { self.next() }
    fn __advance_back(&mut self, _: usize) -> usize { 0 }
}

#[derive(Clone, Copy)]
pub struct RepeatWith<F>(F);

pub fn repeat_with<T, F: FnMut() -> T>(f: F) -> RepeatWith<F> { RepeatWith(f) }

impl<T, F: FnMut() -> T> Iterator for RepeatWith<F> {
    type Item = T;

    fn next(&mut self) -> Option<T> { Some((self.0)()) }
    fn __traits() -> u8 { ORDERLY | TRUSTED_LEN }
    fn size_hint(&self) -> (usize, Option<usize>) { (usize::MAX, None) }
}

#[derive(Clone)]
pub struct FromFn<F>(F);

pub fn from_fn<T, F: FnMut() -> Option<T>>(f: F) -> FromFn<F> { FromFn(f) }

impl<T, F: FnMut() -> Option<T>> Iterator for FromFn<F> {
    type Item = T;

    fn next(&mut self) -> Option<T> { (self.0)() }
    fn __traits() -> u8 { PLAIN }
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
    fn __traits() -> u8 { ORDERLY }
}
