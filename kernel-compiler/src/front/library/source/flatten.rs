//! `flatten` and `flat_map`.

struct OfItems;
struct OfResults<U>;

pub type Flatten<I> = Flattening<I, OfItems>;
pub type FlatMap<I, U, F> = Flattening<Map<I, F>, OfResults<U>>;

/// The adapter behind both `Flatten` and `FlatMap`. The marker `K` keeps those two types distinct.
struct Flattening<I: Iterator, K> {
    inner: Fuse<I>,
    front: Option<<I::Item as IntoIterator>::IntoIter>,
    back: Option<<I::Item as IntoIterator>::IntoIter>,
}

fn flattening<I: Iterator, K>(parts: I) -> Flattening<I, K> where I::Item: IntoIterator { Flattening { inner: parts.fuse(), front: None, back: None } }

impl<I: Iterator<Item = P> + Clone, P: IntoIterator<IntoIter = U>, U: Clone> Clone for Flattening<I, OfItems> {
    fn clone(&self) -> Self { Self { inner: self.inner.clone(), front: self.front.clone(), back: self.back.clone() } }
}

impl<I: Iterator<Item = P> + Clone, P: IntoIterator<IntoIter = U> + Clone, U: Clone> Clone for Flattening<I, OfResults<P>> {
    fn clone(&self) -> Self { Self { inner: self.inner.clone(), front: self.front.clone(), back: self.back.clone() } }
}

impl<I: Iterator<Item = P> + Default, P: IntoIterator> Default for Flattening<I, OfItems> {
    fn default() -> Self { flattening(I::default()) }
}

/// Makes an attempt on an inner iterator that has been started, and clears `part` once that iterator is done.
fn attempt_on<U: Iterator>(part: &mut Option<U>, attempt: impl FnOnce(&mut U) -> Attempt<U::Item>) -> Attempt<U::Item> {
    if let Some(items) = part {
        match attempt(items) {
            Done => *part = None,
            attempt => return attempt,
        }
    }
    Done
}

/// Makes one attempt from either end: on the `near` inner iterator, else on a newly started one, else on the `far` one.
fn attempt_across<P: IntoIterator<IntoIter = U>, U: Iterator>(near: &mut Option<U>, start: impl FnOnce() -> Attempt<P>, far: &mut Option<U>, attempt: impl Fn(&mut U) -> Attempt<U::Item>) -> Attempt<U::Item> {
    // As in std, an iterator of at most one item is asked once, from the front, and never kept.
    if has::<U>(ONE_SHOT) {
        return present(mapped(start(), |part| part.into_iter().next()), Skipped);
    }
    match attempt_on(near, attempt) {
        Done => {}
        attempt => return attempt,
    }
    match start() {
        Done => return attempt_on(far, attempt),
        Yielded(part) => *near = Some(begun(part.into_iter())),
        Skipped => {}
    }
    Skipped
}

fn take_across<P: IntoIterator<IntoIter = U>, U: Iterator>(near: &mut Option<U>, start: impl Fn() -> Option<P>, far: &mut Option<U>, take: impl Fn(&mut U) -> Option<U::Item>) -> Option<U::Item> {
    loop {
        match attempt_across(near, || attempted(start()), far, |part| attempted(take(part))) { Done => return None, Yielded(item) => return Some(item), Skipped => {} }
    }
}

fn advance_across<P: IntoIterator<IntoIter = U>, U: Iterator>(near: &mut Option<U>, start: impl Fn() -> Option<P>, far: &mut Option<U>, mut rest: usize, advance: impl Fn(&mut U, usize) -> usize) -> usize {
    let mut suffices = |part: &mut Option<U>| {
        let Some(items) = part else { return false };
        rest = advance(items, rest);
        if rest > 0 {
            *part = None;
        }
        rest == 0
    };
    while !suffices(near) {
        let Some(part) = start() else {
            suffices(far);
            break;
        };
        *near = Some(part.into_iter());
    }
    rest
}

impl<I: Iterator<Item = P>, P: IntoIterator<IntoIter = U>, U: Iterator, K> Flattening<I, K> {
    fn __fold_parts<B>(self, init: B, mut f: impl FnMut(B, U) -> B) -> B {
        let mut add = |state: B, part: Option<U>| match part { Some(items) => f(state, items), None => state };
        let state = self.inner.fold(add(init, self.front), |state, part| add(state, Some(part.into_iter())));
        add(state, self.back)
    }
}

impl<I: Iterator<Item = P>, P: IntoIterator<IntoIter = U>, U: Iterator, K> Iterator for Flattening<I, K> {
    type Item = U::Item;

    fn next(&mut self) -> Option<U::Item> { take_across(&mut self.front, || self.inner.next(), &mut self.back, U::next) }
    fn __begin_fold(&mut self) {
        self.inner.__begin_fold();
        (self.front.as_mut().map(U::__begin_fold), self.back.as_mut().map(U::__begin_fold));
    }
    fn __step(&mut self) -> Attempt<U::Item> { attempt_across(&mut self.front, || self.inner.__step(), &mut self.back, U::__step) }
    fn fold<B, F: FnMut(B, U::Item) -> B>(self, init: B, mut f: F) -> B { self.__fold_parts(init, |state, part| part.fold(state, &mut f)) }
    fn count(self) -> usize { self.__fold_parts(0, |count: usize, part| count + part.count()) }
    fn last(self) -> Option<U::Item> { self.__fold_parts(None, |last, part| part.last().or(last)) }

    fn __traits() -> u8 {
        I::__traits() & (U::__traits() & (PLAIN | PLAIN_BACK | SILENT) | if P::__array_len().is_some() { TRUSTED_LEN } else { 0 } | FUSED | STAYS_DONE)
    }

    fn __advance(&mut self, count: usize) -> usize {
        self.inner.__begin_fold();
        if has::<U>(ONE_SHOT) { advance(self, count) } else { advance_across(&mut self.front, || persist(&mut self.inner), &mut self.back, count, U::__advance) }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let hint = |part: &Option<U>| part.as_ref().map_or(exactly(0), U::size_hint);
        let (started, (least, most)) = (sum_of_hints(hint(&self.front), hint(&self.back)), self.inner.size_hint());
        match P::__array_len() {
            Some(0) if has::<U>(ONE_SHOT) => exactly(0),
            Some(len) => sum_of_hints(started, (least.saturating_mul(len), most.and_then(|most| most.checked_mul(len)))),
            None if has::<U>(ONE_SHOT) => (0, most),
            None => (started.0, started.1.filter(|_| least == 0 && most == Some(0))),
        }
    }
}

impl<I: DoubleEndedIterator<Item = P>, P: IntoIterator<IntoIter = U>, U: DoubleEndedIterator, K> DoubleEndedIterator for Flattening<I, K> {
    fn next_back(&mut self) -> Option<U::Item> { take_across(&mut self.back, || self.inner.next_back(), &mut self.front, U::next_back) }
    fn __step_back(&mut self) -> Attempt<U::Item> { attempt_across(&mut self.back, || self.inner.__step_back(), &mut self.front, U::__step_back) }

    fn __advance_back(&mut self, count: usize) -> usize {
        if has::<U>(ONE_SHOT) {
            return advance(&mut Rev { inner: self }, count);
        }
        self.inner.__begin_fold();
        advance_across(&mut self.back, || persist(&mut Rev { inner: &mut self.inner }), &mut self.front, count, U::__advance_back)
    }

    fn rfold<B, F: FnMut(B, U::Item) -> B>(self, init: B, mut f: F) -> B {
        let mut add = |state: B, part: Option<U>| match part { Some(items) => items.rfold(state, &mut f), None => state };
        let state = self.inner.rfold(add(init, self.back), |state, part| add(state, Some(part.into_iter())));
        add(state, self.front)
    }
}
