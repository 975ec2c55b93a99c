//! The loops behind `Iterator`'s methods. They are apart from the trait, which every `for` has to parse.

fn fold<I: Iterator, B>(items: I, mut state: B, mut f: impl FnMut(B, I::Item) -> B) -> B {
    for item in items {
        state = f(state, item);
    }
    state
}

fn try_fold<I: Iterator, B, R: Try<Output = B>>(items: &mut I, mut state: B, mut f: impl FnMut(B, I::Item) -> R) -> R {
    for item in items {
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

fn nth<I: Iterator>(items: &mut I, count: usize) -> Option<I::Item> {
    for _ in 0..count {
        items.next()?;
    }
    items.next()
}

fn best_by_key<I: Iterator, K: Ord>(items: I, mut key: impl FnMut(&I::Item) -> K, stays: impl Fn(cmp::Ordering) -> bool) -> Option<I::Item> {
    items.map(|item| (key(&item), item)).reduce(|a, b| if stays(K::cmp(&a.0, &b.0)) { a } else { b }).map(|best| best.1)
}

fn find_map<I: Iterator, B, F: Transform<I::Item, Output = Option<B>>>(items: &mut I, f: &mut F) -> Option<B> {
    for item in items {
        if let Some(found) = f.apply(item) {
            return Some(found);
        }
    }
    None
}

fn position<I: Iterator>(items: &mut I, mut test: impl FnMut(I::Item) -> bool) -> Option<usize> {
    let mut position = 0;
    for item in items {
        if test(item) {
            return Some(position);
        }
        position += 1;
    }
    None
}

fn rposition<I: ExactSizeIterator + DoubleEndedIterator>(items: &mut I, test: impl FnMut(I::Item) -> bool) -> Option<usize> {
    let len = I::len(items);
    Rev { inner: items }.position(test).map(|from_back| len - 1 - from_back)
}

fn eq<A: Iterator, B: Iterator>(mut a: A, mut b: B) -> bool where A::Item: PartialEq<B::Item> {
    a.all(|x| b.next().is_some_and(|y| x == y)) && b.next().is_none()
}

/// `next`, for an iterator that is written in terms of its attempts.
fn persist<I: Iterator>(items: &mut I) -> Option<I::Item> {
    for item in items {
        return Some(item);
    }
    None
}
