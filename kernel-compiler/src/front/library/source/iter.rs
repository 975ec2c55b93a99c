//! The iterator traits. Their hidden methods make a chain of adapters compile to a plain indexed loop, while it still
//! calls the user's code exactly as std would, in the same order.
//!
//! - An **indexed** iterator knows its length and can yield the item at any position. An adapter over indexed iterators
//!   never advances them, but keeps its own counter. So the outermost counter is the loop's only state and its only
//!   test. Once it has no item left, asking it for one from either end is unobservable.
//! - `__step` is one iteration of std's `try_fold`, and `__advance` is std's `advance_by`; a user can override
//!   neither. A step returns an `Attempt`, which may skip an item, so `filter` becomes a `continue` and not a nested
//!   loop.
//! - std's `try_rfold` asks for a length once, when it starts. So a run of steps starts with `__begin_fold`, and an
//!   adapter keeps what its first step learns. A `PLAIN` iterator needs none of that.
//! - A `for` loop calls `__attempt`, which uses `__step` wherever that is indistinguishable from `next`.
//! - `__traits` returns flags for the marker traits on which std specialises, since a closure can observe which
//!   specialisation ran.

/// The flag of an iterator whose `__step` is indistinguishable from `next`. A user's own `nth` or `find` rules it out.
const PLAIN: u8 = 1;
/// The flag of an iterator that runs none of the user's code to yield an item.
const SILENT: u8 = 2;
const FUSED: u8 = 4;
const TRUSTED_LEN: u8 = 8;
/// The flag of an iterator that has `__len` and `__at`, even if it is not indexed.
const RANDOM_ACCESS: u8 = 16;
/// The flag of an iterator whose type guarantees at most one item.
const ONE_SHOT: u8 = 32;
/// The flag of an iterator whose `__step_back` is indistinguishable from `next_back`, if it is also `PLAIN`.
const PLAIN_BACK: u8 = 64;
/// The flag of an iterator that runs none of the user's code when it is asked again after its end, from either side.
const STAYS_DONE: u8 = 128;
/// The flags that every source has which ends for good and has no methods of the user's.
const ORDERLY: u8 = PLAIN | PLAIN_BACK | FUSED | STAYS_DONE;
const ALL_TRAITS: u8 = 255;

fn has<I: Iterator>(traits: u8) -> bool { I::__traits() & traits == traits }

/// std's `Iterator`, with hidden methods. Memory safety rests on those, so only the library's iterators override them.
/// - `__advance` skips `count` items, and returns how many items short of `count` the iterator ended.
/// - `__at` returns the item at a position from the front, without advancing and without a bounds check.
/// - `__is_pure` says that the iterator is indexed, and that skipping an item without computing it is unobservable.
/// - `__is_strided` says that `step_by` may compute its items directly. Every pure iterator is strided, and so is a
///   range whose length does not fit a `usize`.
pub trait Iterator {
    type Item;

    fn next(&mut self) -> Option<Self::Item>;
    fn size_hint(&self) -> (usize, Option<usize>) { (0, None) }
    fn __attempt(&mut self) -> Attempt<Self::Item> { if has::<Self>(PLAIN) { self.__step() } else { attempted(self.next()) } }
    fn __begin_fold(&mut self) {}
    fn __step(&mut self) -> Attempt<Self::Item> { attempted(self.next()) }
    fn __advance(&mut self, count: usize) -> usize { advance(self, count) }

    fn __traits() -> u8 { 0 }
    fn __is_indexed() -> bool { false }
    fn __len(&self) -> usize { self.size_hint().0 }
    fn __at(&mut self, _: usize) -> Self::Item { intrinsics::unreachable() }
    fn __is_pure() -> bool { false }
    fn __is_strided() -> bool { Self::__is_pure() }
    fn __stride_count(&self, size: usize) -> usize { self.__len().div_ceil(size) }
    fn __stride(&mut self, step: usize, size: usize) -> Self::Item { self.__at(intrinsics::exact_mul(step, size)) }

    fn by_ref(&mut self) -> &mut Self { self }
    fn rev(self) -> Rev<Self> where Self: DoubleEndedIterator { Rev { inner: self } }
    fn map<B, F: FnMut(Self::Item) -> B>(self, f: F) -> Map<Self, F> { mapping(self, Calling(f)) }
    fn copied<T>(self) -> Copied<Self> where Self: Iterator<Item = &T> { mapping(self, Copying) }
    fn cloned<T>(self) -> Cloned<Self> where Self: Iterator<Item = &T> { mapping(self, Cloning) }
    fn inspect<F: FnMut(&Self::Item)>(self, f: F) -> Inspect<Self, F> { mapping(self, Inspecting(f)) }
    fn filter<P: FnMut(&Self::Item) -> bool>(self, test: P) -> Filter<Self, P> { Filter { inner: self, test } }
    fn filter_map<B, F: FnMut(Self::Item) -> Option<B>>(self, f: F) -> FilterMap<Self, F> { FilterMap { inner: self, f } }
    fn map_while<B, F: FnMut(Self::Item) -> Option<B>>(self, f: F) -> MapWhile<Self, F> { MappingWhile { inner: self, f: Calling(f) } }
    fn scan<S, B, F: FnMut(&mut S, Self::Item) -> Option<B>>(self, state: S, f: F) -> Scan<Self, S, F> { MappingWhile { inner: self, f: Scanning(f, state) } }
    fn take_while<P: FnMut(&Self::Item) -> bool>(self, test: P) -> TakeWhile<Self, P> { TakeWhile { inner: self, test, is_over: false } }
    fn skip_while<P: FnMut(&Self::Item) -> bool>(self, test: P) -> SkipWhile<Self, P> { SkipWhile { inner: self, test, is_over: false } }
    fn enumerate(self) -> Enumerate<Self> { Enumerate::__new(self) }
    fn zip<U: IntoIterator>(self, other: U) -> Zip<Self, U::IntoIter> { Zip::__new(self, other.into_iter()) }
    fn take(self, count: usize) -> Take<Self> { Take::__new(self, count) }
    fn skip(self, count: usize) -> Skip<Self> { Skip::__new(self, count) }
    fn step_by(self, size: usize) -> StepBy<Self> { StepBy::__new(self, size) }
    fn chain<U: IntoIterator<Item = Self::Item>>(self, other: U) -> Chain<Self, U::IntoIter> { iter::chain(self, other) }
    fn flatten(self) -> Flatten<Self> where Self::Item: IntoIterator { flattening(self) }
    fn flat_map<U: IntoIterator, F: FnMut(Self::Item) -> U>(self, f: F) -> FlatMap<Self, U, F> { flattening(mapping(self, Calling(f))) }
    fn fuse(self) -> Fuse<Self> { fused(self) }
    fn peekable(self) -> Peekable<Self> { Peekable { inner: self, peeked: None, is_drained: false } }
    fn cycle(self) -> Cycle<Self> where Self: Clone { Cycle { original: Self::clone(&self), inner: self, progress: Progress::Resumed } }

    fn fold<B, F: FnMut(B, Self::Item) -> B>(self, init: B, f: F) -> B { fold(self, init, f) }
    fn try_fold<B, F: FnMut(B, Self::Item) -> R, R: Try<Output = B>>(&mut self, init: B, f: F) -> R { try_fold(self, init, f) }
    fn for_each<F: FnMut(Self::Item)>(self, mut f: F) { self.fold((), |(), item| f(item)) }
    fn try_for_each<F: FnMut(Self::Item) -> R, R: Try<Output = ()>>(&mut self, mut f: F) -> R { self.try_fold((), |(), item| f(item)) }
    fn reduce<F: FnMut(Self::Item, Self::Item) -> Self::Item>(self, f: F) -> Option<Self::Item> { consume::reduce(self, f) }
    fn sum<S: Sum<Self::Item>>(self) -> S { S::sum(self) }
    fn product<P: Product<Self::Item>>(self) -> P { P::product(self) }
    fn count(self) -> usize { consume::count(self) }
    fn last(self) -> Option<Self::Item> { last(self) }
    fn nth(&mut self, count: usize) -> Option<Self::Item> { nth(self, count) }
    fn min(self) -> Option<Self::Item> where Self::Item: Ord { extreme(self, false) }
    fn max(self) -> Option<Self::Item> where Self::Item: Ord { extreme(self, true) }
    fn min_by<F: FnMut(&Self::Item, &Self::Item) -> cmp::Ordering>(self, f: F) -> Option<Self::Item> { least_by(self, f) }
    fn max_by<F: FnMut(&Self::Item, &Self::Item) -> cmp::Ordering>(self, f: F) -> Option<Self::Item> { greatest_by(self, f) }
    fn min_by_key<K: Ord, F: FnMut(&Self::Item) -> K>(self, f: F) -> Option<Self::Item> { best_by_key(self, f, cmp::Ordering::is_le) }
    fn max_by_key<K: Ord, F: FnMut(&Self::Item) -> K>(self, f: F) -> Option<Self::Item> { best_by_key(self, f, cmp::Ordering::is_gt) }
    fn any<F: FnMut(Self::Item) -> bool>(&mut self, test: F) -> bool { position(self, test).is_some() }
    fn all<F: FnMut(Self::Item) -> bool>(&mut self, mut test: F) -> bool { position(self, |item| !test(item)).is_none() }
    fn find<P: FnMut(&Self::Item) -> bool>(&mut self, test: P) -> Option<Self::Item> { find(self, test) }
    fn find_map<B, F: FnMut(Self::Item) -> Option<B>>(&mut self, f: F) -> Option<B> { find_map(self, f) }
    fn position<P: FnMut(Self::Item) -> bool>(&mut self, test: P) -> Option<usize> { position(self, test) }
    fn rposition<P: FnMut(Self::Item) -> bool>(&mut self, test: P) -> Option<usize> where Self: ExactSizeIterator + DoubleEndedIterator { rposition(self, test) }
    fn eq<U: IntoIterator>(self, other: U) -> bool where Self::Item: PartialEq<U::Item> { consume::eq(self, other.into_iter()) }
    fn ne<U: IntoIterator>(self, other: U) -> bool where Self::Item: PartialEq<U::Item> { !self.eq(other) }
    fn cmp<U: IntoIterator<Item = Self::Item>>(self, other: U) -> cmp::Ordering where Self::Item: Ord { total_order(self, other) }
    fn partial_cmp<U: IntoIterator>(self, other: U) -> Option<cmp::Ordering> where Self::Item: PartialOrd<U::Item> { partial_order(self, other) }
    fn lt<U: IntoIterator>(self, other: U) -> bool where Self::Item: PartialOrd<U::Item> { self.partial_cmp(other) == Some(Less) }
    fn le<U: IntoIterator>(self, other: U) -> bool where Self::Item: PartialOrd<U::Item> { self.partial_cmp(other).is_some_and(|it| it.is_le()) }
    fn gt<U: IntoIterator>(self, other: U) -> bool where Self::Item: PartialOrd<U::Item> { self.partial_cmp(other) == Some(Greater) }
    fn ge<U: IntoIterator>(self, other: U) -> bool where Self::Item: PartialOrd<U::Item> { self.partial_cmp(other).is_some_and(|it| it.is_ge()) }
    fn is_sorted(self) -> bool where Self::Item: PartialOrd { self.is_sorted_by(|a, b| *a <= *b) }
    fn is_sorted_by<F: FnMut(&Self::Item, &Self::Item) -> bool>(self, test: F) -> bool { is_sorted_by(self, test) }
    fn is_sorted_by_key<F: FnMut(Self::Item) -> K, K: PartialOrd>(self, f: F) -> bool { self.map(f).is_sorted() }
}

enum Attempt<T> {
    Done,
    Yielded(T),
    Skipped,
}

pub trait DoubleEndedIterator: Iterator {
    fn next_back(&mut self) -> Option<Self::Item>;
    fn __step_back(&mut self) -> Attempt<Self::Item> { attempted(self.next_back()) }
    fn __advance_back(&mut self, count: usize) -> usize { pass(count, || self.next_back()) }
    fn nth_back(&mut self, count: usize) -> Option<Self::Item> { consume::nth(&mut Rev { inner: self }, count) }
    fn rfold<B, F: FnMut(B, Self::Item) -> B>(self, init: B, f: F) -> B { consume::fold(Rev { inner: self }, init, f) }
    fn rfind<P: FnMut(&Self::Item) -> bool>(&mut self, test: P) -> Option<Self::Item> { consume::find(&mut Rev { inner: self }, test) }
    fn try_rfold<B, F: FnMut(B, Self::Item) -> R, R: Try<Output = B>>(&mut self, init: B, f: F) -> R { consume::try_fold(&mut Rev { inner: self }, init, f) }
}

pub trait ExactSizeIterator: Iterator {
    fn len(&self) -> usize {
        let (least, most) = self.size_hint();
        if !Self::__is_indexed() {
            assert_eq!(most, Some(least));
        }
        least
    }
}

#[marker]
pub trait FusedIterator: Iterator {}

pub trait IntoIterator {
    type Item;
    type IntoIter: Iterator<Item = Self::Item>;

    fn into_iter(self) -> Self::IntoIter;
    fn __array_len() -> Option<usize> { None }
}

impl<I: Iterator> IntoIterator for I {
    type Item = I::Item;
    type IntoIter = I;

    fn into_iter(self) -> I { self }
}

/// A borrowed iterator is never indexed, since its owner can observe how far it has been advanced.
impl<I: Iterator> Iterator for &mut I {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> { I::next(*self) }
    fn __attempt(&mut self) -> Attempt<I::Item> { I::__attempt(*self) }
    fn __begin_fold(&mut self) { I::__begin_fold(*self) }
    fn __step(&mut self) -> Attempt<I::Item> { I::__step(*self) }
    fn __advance(&mut self, count: usize) -> usize { I::__advance(*self, count) }
    fn __traits() -> u8 { I::__traits() & !(RANDOM_ACCESS | SILENT) }
    fn size_hint(&self) -> (usize, Option<usize>) { I::size_hint(*self) }
    fn nth(&mut self, count: usize) -> Option<I::Item> { I::nth(*self, count) }
}

impl<I: DoubleEndedIterator> DoubleEndedIterator for &mut I {
    fn next_back(&mut self) -> Option<I::Item> { I::next_back(*self) }
    fn __step_back(&mut self) -> Attempt<I::Item> { I::__step_back(*self) }
    fn __advance_back(&mut self, count: usize) -> usize { I::__advance_back(*self, count) }
    fn nth_back(&mut self, count: usize) -> Option<I::Item> { I::nth_back(*self, count) }
}

impl<I: ExactSizeIterator> ExactSizeIterator for &mut I {
    fn len(&self) -> usize { I::len(*self) }
}

pub trait Sum<A = Self> {
    fn sum<I: Iterator<Item = A>>(items: I) -> Self;
}

pub trait Product<A = Self> {
    fn product<I: Iterator<Item = A>>(items: I) -> Self;
}

/// Sums numbers. A float sum starts at -0.0, the identity of float addition.
#[each(T = [INTS, FLOATS])]
impl Sum<T> for T {
    fn sum<I: Iterator<Item = T>>(items: I) -> T { items.fold(-0.0 as T, |sum, item| intrinsics::add(sum, item)) }
}

#[each(T = [INTS, FLOATS])]
impl Sum<&T> for T {
    fn sum<I: Iterator<Item = &T>>(items: I) -> T { items.fold(-0.0 as T, |sum, item| intrinsics::add(sum, *item)) }
}

#[each(T = [INTS, FLOATS])]
impl Product<T> for T {
    fn product<I: Iterator<Item = T>>(items: I) -> T { items.fold(1 as T, |product, item| intrinsics::mul(product, item)) }
}

#[each(T = [INTS, FLOATS])]
impl Product<&T> for T {
    fn product<I: Iterator<Item = &T>>(items: I) -> T { items.fold(1 as T, |product, item| intrinsics::mul(product, *item)) }
}

impl<T: Sum<U>, U> Sum<Option<U>> for Option<T> {
    fn sum<I: Iterator<Item = Option<U>>>(items: I) -> Self { try_total::<I, Nothing, Self>(items, |values| T::sum(values)) }
}

impl<T: Sum<U>, U, E> Sum<Result<U, E>> for Result<T, E> {
    fn sum<I: Iterator<Item = Result<U, E>>>(items: I) -> Self { try_total::<I, Failure<E>, Self>(items, |values| T::sum(values)) }
}

impl<T: Product<U>, U> Product<Option<U>> for Option<T> {
    fn product<I: Iterator<Item = Option<U>>>(items: I) -> Self { try_total::<I, Nothing, Self>(items, |values| T::product(values)) }
}

impl<T: Product<U>, U, E> Product<Result<U, E>> for Result<T, E> {
    fn product<I: Iterator<Item = Result<U, E>>>(items: I) -> Self { try_total::<I, Failure<E>, Self>(items, |values| T::product(values)) }
}
