//! The iterator traits. Two hidden protocols make a chain of adapters compile to the loop that one would write.
//!
//! - An **indexed** iterator knows its length and can give any item. An adapter over indexed iterators never advances
//!   them: it has a counter of its own, so the outermost counter is the loop's only state and its only test.
//! - `for` calls `__attempt`, which may skip an item, so `filter` becomes a `continue` and not a loop within the loop.

pub trait Iterator {
    type Item;

    fn next(&mut self) -> Option<Self::Item>;
    fn size_hint(&self) -> (usize, Option<usize>) { (0, None) }
    fn __attempt(&mut self) -> Attempt<Self::Item> { match self.next() { None => Done, Some(item) => Yielded(item) } }

    // Memory safety rests on these, so only the library's iterators have them.
    fn __is_indexed() -> bool { false }
    fn __len(&self) -> usize { self.size_hint().0 }
    // It counts from the front, advances nothing and checks nothing.
    fn __at(&mut self, _: usize) -> Self::Item { intrinsics::unreachable() }
    // Whether it is indexed, and nobody could tell that an item was never asked for.
    fn __is_pure() -> bool { false }
    // The same for `step_by`, which a range has even if its length does not fit a `usize`.
    fn __is_strided() -> bool { Self::__is_pure() }
    fn __stride_count(&self, size: usize) -> usize { self.__len().div_ceil(size) }
    fn __stride(&mut self, step: usize, size: usize) -> Self::Item { self.__at(intrinsics::exact_mul(step, size)) }

    fn by_ref(&mut self) -> &mut Self { self }
    fn rev(self) -> Rev<Self> { Rev { inner: self } }
    fn map<B, F: FnMut(Self::Item) -> B>(self, f: F) -> Map<Self, F> { Mapping { inner: self, f: Calling(f) } }
    fn copied<T>(self) -> Copied<Self> where Self: Iterator<Item = &T> { Mapping { inner: self, f: Copying } }
    fn cloned<T>(self) -> Cloned<Self> where Self: Iterator<Item = &T> { Mapping { inner: self, f: Cloning } }
    fn inspect<F: FnMut(&Self::Item)>(self, f: F) -> Inspect<Self, F> { Mapping { inner: self, f: Inspecting(f) } }
    fn filter<P: FnMut(&Self::Item) -> bool>(self, test: P) -> Filter<Self, P> { Filtering { inner: self, f: Keeping(test) } }
    fn filter_map<B, F: FnMut(Self::Item) -> Option<B>>(self, f: F) -> FilterMap<Self, F> { Filtering { inner: self, f: Calling(f) } }
    fn map_while<B, F: FnMut(Self::Item) -> Option<B>>(self, f: F) -> MapWhile<Self, F> { MappingWhile { inner: self, f: Calling(f) } }
    fn scan<S, B, F: FnMut(&mut S, Self::Item) -> Option<B>>(self, state: S, f: F) -> Scan<Self, S, F> { MappingWhile { inner: self, f: Scanning(state, f) } }
    fn take_while<P: FnMut(&Self::Item) -> bool>(self, test: P) -> TakeWhile<Self, P> { TakeWhile { inner: self, test, is_over: false } }
    fn skip_while<P: FnMut(&Self::Item) -> bool>(self, test: P) -> SkipWhile<Self, P> { SkipWhile { inner: self, test, is_over: false } }
    fn enumerate(self) -> Enumerate<Self> { Enumerate::__new(self) }
    fn zip<U: IntoIterator>(self, other: U) -> Zip<Self, U::IntoIter> { Zip::__new(self, other.into_iter()) }
    fn take(self, count: usize) -> Take<Self> { Take::__new(self, count) }
    fn skip(self, count: usize) -> Skip<Self> { Skip::__new(self, count) }
    fn step_by(self, size: usize) -> StepBy<Self> { StepBy::__new(self, size) }
    fn chain<U: IntoIterator<Item = Self::Item>>(self, other: U) -> Chain<Self, U::IntoIter> { iter::chain(self, other) }
    fn flatten(self) -> Flatten<Self> where Self::Item: IntoIterator { flattening(self) }
    fn flat_map<U: IntoIterator, F: FnMut(Self::Item) -> U>(self, f: F) -> FlatMap<Self, U, F> { flattening(self.map(f)) }
    fn fuse(self) -> Fuse<Self> { Fuse { inner: self, is_over: false } }
    fn peekable(self) -> Peekable<Self> { Peekable { inner: self, peeked: None } }
    fn cycle(self) -> Cycle<Self> where Self: Clone { Cycle { inner: self.clone(), original: self } }

    fn fold<B, F: FnMut(B, Self::Item) -> B>(self, init: B, f: F) -> B { consume::fold(self, init, f) }
    fn try_fold<B, F: FnMut(B, Self::Item) -> R, R: Try<Output = B>>(&mut self, init: B, f: F) -> R { consume::try_fold(self, init, f) }
    fn for_each<F: FnMut(Self::Item)>(self, mut f: F) { self.fold((), |(), item| f(item)) }
    fn try_for_each<F: FnMut(Self::Item) -> R, R: Try<Output = ()>>(&mut self, mut f: F) -> R { self.try_fold((), |(), item| f(item)) }
    fn reduce<F: FnMut(Self::Item, Self::Item) -> Self::Item>(self, f: F) -> Option<Self::Item> { consume::reduce(self, f) }
    fn sum<S: Sum<Self::Item>>(self) -> S { S::sum(self) }
    fn product<P: Product<Self::Item>>(self) -> P { P::product(self) }
    fn count(self) -> usize { consume::count(self) }
    fn last(self) -> Option<Self::Item> { consume::last(self) }
    fn nth(&mut self, count: usize) -> Option<Self::Item> { consume::nth(self, count) }
    fn min(self) -> Option<Self::Item> where Self::Item: Ord { self.reduce(Ord::min) }
    fn max(self) -> Option<Self::Item> where Self::Item: Ord { self.reduce(Ord::max) }
    fn min_by<F: FnMut(&Self::Item, &Self::Item) -> cmp::Ordering>(self, mut f: F) -> Option<Self::Item> { self.reduce(|a, b| cmp::min_by(a, b, &mut f)) }
    fn max_by<F: FnMut(&Self::Item, &Self::Item) -> cmp::Ordering>(self, mut f: F) -> Option<Self::Item> { self.reduce(|a, b| cmp::max_by(a, b, &mut f)) }
    fn min_by_key<K: Ord, F: FnMut(&Self::Item) -> K>(self, f: F) -> Option<Self::Item> { consume::best_by_key(self, f, cmp::Ordering::is_le) }
    fn max_by_key<K: Ord, F: FnMut(&Self::Item) -> K>(self, f: F) -> Option<Self::Item> { consume::best_by_key(self, f, cmp::Ordering::is_gt) }
    fn any<F: FnMut(Self::Item) -> bool>(&mut self, test: F) -> bool { consume::position(self, test).is_some() }
    fn all<F: FnMut(Self::Item) -> bool>(&mut self, mut test: F) -> bool { !self.any(|item| !test(item)) }
    fn find<P: FnMut(&Self::Item) -> bool>(&mut self, test: P) -> Option<Self::Item> { consume::find_map(self, &mut Keeping(test)) }
    fn find_map<B, F: FnMut(Self::Item) -> Option<B>>(&mut self, f: F) -> Option<B> { consume::find_map(self, &mut Calling(f)) }
    fn position<P: FnMut(Self::Item) -> bool>(&mut self, test: P) -> Option<usize> { consume::position(self, test) }
    fn rposition<P: FnMut(Self::Item) -> bool>(&mut self, test: P) -> Option<usize> where Self: ExactSizeIterator + DoubleEndedIterator { consume::rposition(self, test) }
    fn eq<U: IntoIterator>(self, other: U) -> bool where Self::Item: PartialEq<U::Item> { consume::eq(self, other.into_iter()) }
    fn ne<U: IntoIterator>(self, other: U) -> bool where Self::Item: PartialEq<U::Item> { !consume::eq(self, other.into_iter()) }
}

enum Attempt<T> {
    Done,
    Yielded(T),
    Skipped,
}

pub trait DoubleEndedIterator: Iterator {
    fn next_back(&mut self) -> Option<Self::Item>;
    fn __attempt_back(&mut self) -> Attempt<Self::Item> { match self.next_back() { None => Done, Some(item) => Yielded(item) } }
    fn nth_back(&mut self, count: usize) -> Option<Self::Item> { consume::nth(&mut Rev { inner: self }, count) }
    fn rfold<B, F: FnMut(B, Self::Item) -> B>(self, init: B, f: F) -> B { consume::fold(Rev { inner: self }, init, f) }
    fn rfind<P: FnMut(&Self::Item) -> bool>(&mut self, test: P) -> Option<Self::Item> { Rev { inner: self }.find(test) }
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
}

impl<I: Iterator> IntoIterator for I {
    type Item = I::Item;
    type IntoIter = I;

    fn into_iter(self) -> I { self }
}

/// It is not indexed, since its owner sees how far it has been advanced.
impl<I: Iterator> Iterator for &mut I {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> { I::next(*self) }
    fn __attempt(&mut self) -> Attempt<I::Item> { I::__attempt(*self) }
    fn size_hint(&self) -> (usize, Option<usize>) { I::size_hint(*self) }
    fn nth(&mut self, count: usize) -> Option<I::Item> { I::nth(*self, count) }
}

impl<I: DoubleEndedIterator> DoubleEndedIterator for &mut I {
    fn next_back(&mut self) -> Option<I::Item> { I::next_back(*self) }
    fn __attempt_back(&mut self) -> Attempt<I::Item> { I::__attempt_back(*self) }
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

/// A float's starts at -0.0, which leaves every number as it is.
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
