//! The loops behind `Iterator`'s consuming methods. They are outside the trait, because every `for` loop has that
//! parsed.

fn attempted<T>(item: Option<T>) -> Attempt<T> { match item { None => Done, Some(item) => Yielded(item) } }

/// Converts an attempt that cannot be `Skipped` to an `Option`.
fn yielded<T>(attempt: Attempt<T>) -> Option<T> { if let Yielded(item) = attempt { Some(item) } else { None } }

/// Readies an iterator for a run of steps, which stands for one call of std's `try_fold`.
fn begun<I: Iterator>(mut items: I) -> I {
    if !has::<I>(PLAIN) {
        items.__begin_fold();
    }
    items
}

/// Repeats `__step` until the iterator yields an item or ends.
fn persist<I: Iterator>(items: &mut I) -> Option<I::Item> {
    loop {
        match items.__step() { Done => return None, Yielded(item) => return Some(item), Skipped => {} }
    }
}

/// A wrapper that makes a `for` loop drive an iterator with `__step`.
struct Steps<I>(I);

impl<I: Iterator> Iterator for Steps<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> { persist(&mut self.0) }
    fn __attempt(&mut self) -> Attempt<I::Item> { self.0.__step() }
}

fn fold<I: Iterator, B>(items: I, mut state: B, mut f: impl FnMut(B, I::Item) -> B) -> B {
    for item in Steps(begun(items)) {
        state = f(state, item);
    }
    state
}

fn try_fold<I: Iterator, B, R: Try<Output = B>>(items: &mut I, mut state: B, mut f: impl FnMut(B, I::Item) -> R) -> R {
    for item in Steps(begun(items)) {
        state = f(state, item)?;
    }
    R::from_output(state)
}

fn reduce<I: Iterator>(mut items: I, f: impl FnMut(I::Item, I::Item) -> I::Item) -> Option<I::Item> {
    match items.next() { Some(first) => Some(items.fold(first, f)), None => None }
}

fn count<I: Iterator>(items: I) -> usize {
    if I::__is_pure() { items.__len() } else { items.fold(0, |count, _| count + 1) }
}

fn last<I: Iterator>(mut items: I) -> Option<I::Item> {
    if I::__is_pure() { items.__len().checked_sub(1).map(|last| items.__at(last)) } else { items.fold(None, |_, item| Some(item)) }
}

/// Calls `take` up to `count` times, and returns how many items short of `count` it ran out.
fn pass<T>(count: usize, mut take: impl FnMut() -> Option<T>) -> usize {
    for passed in 0..count {
        if take().is_none() {
            return intrinsics::exact_sub(count, passed);
        }
    }
    0
}

fn advance<I: Iterator>(items: &mut I, count: usize) -> usize {
    let items = begun(items);
    pass(count, || if has::<I>(PLAIN) { I::next(items) } else { persist(items) })
}

fn nth<I: Iterator>(items: &mut I, count: usize) -> Option<I::Item> { if I::__advance(items, count) > 0 { None } else { I::next(items) } }

fn extreme<I: Iterator>(items: I, is_max: bool) -> Option<I::Item> where I::Item: Ord {
    match (is_max, has::<I>(PLAIN) && intrinsics::is_primitive::<I::Item>()) {
        // For a primitive, `max` and `min` are indistinguishable from `cmp`, and each is one instruction.
        (true, true) => items.reduce(Ord::max),
        (false, true) => items.reduce(Ord::min),
        (true, false) => items.max_by(Ord::cmp),
        (false, false) => items.min_by(Ord::cmp),
    }
}

fn least_by<I: Iterator>(items: I, mut order: impl FnMut(&I::Item, &I::Item) -> cmp::Ordering) -> Option<I::Item> { items.reduce(|a, b| cmp::min_by(a, b, &mut order)) }
fn greatest_by<I: Iterator>(items: I, mut order: impl FnMut(&I::Item, &I::Item) -> cmp::Ordering) -> Option<I::Item> { items.reduce(|a, b| cmp::max_by(a, b, &mut order)) }

fn best_by_key<I: Iterator, K: Ord>(items: I, mut key: impl FnMut(&I::Item) -> K, stays: impl Fn(cmp::Ordering) -> bool) -> Option<I::Item> {
    items.map(|item| (key(&item), item)).reduce(|a, b| if stays(K::cmp(&a.0, &b.0)) { a } else { b }).map(|best| best.1)
}

fn find_map<I: Iterator, B>(items: &mut I, mut f: impl FnMut(I::Item) -> Option<B>) -> Option<B> {
    for item in Steps(begun(items)) {
        if let Some(found) = f(item) {
            return Some(found);
        }
    }
    None
}

fn find<I: Iterator>(items: &mut I, mut test: impl FnMut(&I::Item) -> bool) -> Option<I::Item> {
    consume::find_map(items, |item| if test(&item) { Some(item) } else { None })
}

fn position<I: Iterator>(items: &mut I, mut test: impl FnMut(I::Item) -> bool) -> Option<usize> {
    let mut position = 0;
    for item in Steps(begun(items)) {
        if test(item) {
            return Some(position);
        }
        position += 1;
    }
    None
}

fn rposition<I: ExactSizeIterator + DoubleEndedIterator>(items: &mut I, test: impl FnMut(I::Item) -> bool) -> Option<usize> {
    let len = I::len(items);
    consume::position(&mut Rev { inner: items }, test).map(|from_back| len - 1 - from_back)
}

/// Compares two iterators lexicographically: by the first pair of unequal items, or else by length.
fn compare<A: Iterator, B: Iterator>(a: A, mut b: B, mut order: impl FnMut(A::Item, B::Item) -> Option<cmp::Ordering>) -> Option<cmp::Ordering> {
    for x in Steps(begun(a)) {
        let Some(y) = b.next() else { return Some(Greater) };
        match order(x, y) { Some(Equal) => {} order => return order }
    }
    Some(if b.next().is_some() { Less } else { Equal })
}

fn total_order<A: Iterator, B: IntoIterator<Item = A::Item>>(a: A, b: B) -> cmp::Ordering where A::Item: Ord {
    compare(a, b.into_iter(), |x, y| Some(Ord::cmp(&x, &y))).unwrap_or(Equal)
}

fn partial_order<A: Iterator, B: IntoIterator>(a: A, b: B) -> Option<cmp::Ordering> where A::Item: PartialOrd<B::Item> {
    compare(a, b.into_iter(), |x, y| PartialOrd::partial_cmp(&x, &y))
}

fn eq<A: Iterator, B: Iterator>(mut a: A, mut b: B) -> bool where A::Item: PartialEq<B::Item> {
    if has::<A>(TRUSTED_LEN) && has::<B>(TRUSTED_LEN) && a.size_hint().1 != b.size_hint().1 {
        return false;
    }
    consume::position(&mut a, |x| !b.next().is_some_and(|y| x == y)).is_none() && b.next().is_none()
}

fn is_sorted_by<I: Iterator>(mut items: I, mut are_in_order: impl FnMut(&I::Item, &I::Item) -> bool) -> bool {
    let Some(mut before) = items.next() else { return true };
    items.all(|item| {
        let holds = are_in_order(&before, &item);
        before = item;
        holds
    })
}

/// An iterator over the values before the first `None` or `Err`. It stores that failure in its second field.
struct UntilFailure<I, R>(I, &mut Option<R>);

impl<I: Iterator<Item = P>, P: Try<Residual = R>, R> Iterator for UntilFailure<I, R> {
    type Item = P::Output;

    fn next(&mut self) -> Option<P::Output> { persist(begun(self)) }
    fn __begin_fold(&mut self) { self.0.__begin_fold() }
    fn __step(&mut self) -> Attempt<P::Output> { present(mapped(self.0.__step(), |item| item.branch().map_err(|failure| *self.1 = Some(failure)).ok()), Done) }
    fn size_hint(&self) -> (usize, Option<usize>) { (0, if self.1.is_some() { Some(0) } else { self.0.size_hint().1 }) }
}

fn try_total<I: Iterator, R, P: Try<Residual = R>>(items: I, total: impl FnOnce(UntilFailure<I, R>) -> P::Output) -> P {
    let mut failure = None;
    let total = total(UntilFailure(items, &mut failure));
    match failure { Some(failure) => P::from_residual(failure), None => P::from_output(total) }
}
