//! Which of the user's methods and closures the library calls, on what, and in which order.

#![allow(useless_ptr_null_checks, reason = "a kernel's pointers are under test")]

use std::{array, cmp::Reverse, iter};

use kernel_runtime::prelude::*;

use self::own::{Log, Spy, Traced};
use super::{agrees, pairs};

#[device]
mod own {
    use std::{cmp::Ordering, ops::Range};

    use crate::library::digest::impls::{Digest, mix};

    /// A record of calls that several closures can write to.
    #[derive(Clone, Copy)]
    pub struct Log(pub *mut u64);

    impl Log {
        pub fn note<T: Digest + Copy>(self, call: u64, value: T) -> T {
            // SAFETY: a test's record outlives its expression, and only this pointer reaches it.
            unsafe { *self.0 = mix(mix(*self.0, call), value.digest()) };
            value
        }

        /// A result, with the calls that led to it.
        pub fn with(self, result: impl Digest) -> u64 {
            self.note(0, result.digest());
            // SAFETY: as above.
            unsafe { *self.0 }
        }

        pub fn walk<T: Digest + Copy>(self, items: impl Iterator<Item = T>) -> u64 {
            for item in items {
                self.note(1, item);
            }
            self.with(0u8)
        }

        pub fn fold<T: Digest + Copy>(self, items: impl Iterator<Item = T>) -> u64 {
            self.with(items.fold(0, |state, item| mix(state, self.note(1, item).digest())))
        }
    }

    /// A range that overrides provided methods, and notes which is called.
    #[derive(Clone)]
    pub struct Spy(pub Log, pub Range<usize>);

    impl Spy {
        fn called(&mut self, call: u64, argument: usize) -> &mut Range<usize> {
            self.0.note(call, argument);
            &mut self.1
        }
    }

    impl Iterator for Spy {
        type Item = usize;

        fn next(&mut self) -> Option<usize> {
            self.called(10, 0).next()
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            self.0.note(9, self.1.size_hint())
        }

        fn nth(&mut self, count: usize) -> Option<usize> {
            self.called(11, count).nth(count)
        }

        fn count(mut self) -> usize {
            self.called(12, 0).count()
        }

        fn last(mut self) -> Option<usize> {
            self.called(13, 0).next_back()
        }

        fn fold<B, F: FnMut(B, usize) -> B>(mut self, init: B, f: F) -> B {
            self.called(14, 0).fold(init, f)
        }

        fn find<P: FnMut(&usize) -> bool>(&mut self, test: P) -> Option<usize> {
            self.called(15, 0).find(test)
        }

        fn any<P: FnMut(usize) -> bool>(&mut self, test: P) -> bool {
            self.called(16, 0).any(test)
        }

        fn max_by<F: FnMut(&usize, &usize) -> Ordering>(mut self, order: F) -> Option<usize> {
            self.called(17, 0).max_by(order)
        }
    }

    impl DoubleEndedIterator for Spy {
        fn next_back(&mut self) -> Option<usize> {
            self.called(20, 0).next_back()
        }

        fn nth_back(&mut self, count: usize) -> Option<usize> {
            self.called(21, count).nth_back(count)
        }

        fn rfold<B, F: FnMut(B, usize) -> B>(mut self, init: B, f: F) -> B {
            self.called(22, 0).rfold(init, f)
        }

        fn rfind<P: FnMut(&usize) -> bool>(&mut self, test: P) -> Option<usize> {
            self.called(23, 0).rfind(test)
        }
    }

    impl ExactSizeIterator for Spy {}

    /// A number that notes how it is compared and cloned.
    pub struct Traced(pub Log, pub usize);

    impl Traced {
        fn against(&self, call: u64, other: &Self) -> Ordering {
            self.0.note(call, (self.1, other.1));
            self.1.cmp(&other.1)
        }
    }

    impl Digest for Traced {
        fn digest(self) -> u64 {
            self.1 as u64
        }
    }

    impl Clone for Traced {
        fn clone(&self) -> Self {
            Traced(self.0, self.0.note(30, self.1) + 10)
        }

        fn clone_from(&mut self, source: &Self) {
            self.1 = self.0.note(31, source.1);
        }
    }

    #[allow(clippy::partialeq_ne_impl, reason = "it is under test")]
    impl PartialEq for Traced {
        fn eq(&self, other: &Self) -> bool {
            self.against(32, other).is_eq()
        }

        fn ne(&self, other: &Self) -> bool {
            self.against(33, other).is_ne()
        }
    }

    impl Eq for Traced {}

    #[allow(clippy::non_canonical_partial_ord_impl, reason = "it is under test")]
    impl PartialOrd for Traced {
        fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
            Some(self.against(34, other))
        }

        fn lt(&self, other: &Self) -> bool {
            self.against(35, other).is_lt()
        }

        fn le(&self, other: &Self) -> bool {
            self.against(36, other).is_le()
        }

        fn gt(&self, other: &Self) -> bool {
            self.against(37, other).is_gt()
        }

        fn ge(&self, other: &Self) -> bool {
            self.against(38, other).is_ge()
        }
    }

    impl Ord for Traced {
        fn cmp(&self, other: &Self) -> Ordering {
            self.against(39, other)
        }
    }
}

/// A length of up to 5, and two counts.
fn inputs() -> Vec<[usize; 3]> {
    let counts = pairs(&[0, 1, 2, 3, 6]);
    (0..=5).flat_map(|len| counts.iter().map(move |&[i, j]| [len, i, j])).collect()
}

agrees!(overrides, inputs(), |[len, i, j]: [usize; 3]| with {
    let mut record = 0;
    let log = Log(&raw mut record);
    let mut spy = Spy(log, 0..len);
} [
    log.with((spy.all(|it| it < i), spy.max())),
    log.walk(spy.filter(|it| it % 2 == 0).skip(i)),
    log.fold(spy.enumerate().skip(i).rev()),
    log.fold(spy.step_by(i + 1).take(j)),
    log.with({ let mut items = spy.enumerate(); (items.nth(i), items.nth_back(j), items.count()) }),
    log.with({ let mut items = spy.take(i); (items.nth(j), items.next_back(), items.rfold(0, |a, b| a * 2 + b)) }),
    log.with({ let mut items = spy.skip(i); (items.any(|it| it == j), items.nth_back(1), items.last()) }),
    log.with({ let mut items = spy.clone().chain(spy); (items.nth(i), items.find(|&it| it == j), items.nth_back(j), items.count()) }),
    log.with({ let mut items = spy.peekable(); (items.peek().copied(), items.nth(i), items.next_back(), items.last()) }),
    log.with({ let mut items = spy.fuse().rev(); (items.nth(i), items.find(|&it| it == j), items.count()) }),
    log.with((0..i).flat_map(|_| spy.clone()).count()),
    log.fold(spy.skip_while(|&it| it < i)),
]);

agrees!(lengths, inputs(), |[len, i, j]: [usize; 3]| with {
    let mut record = 0;
    let log = Log(&raw mut record);
    let mut spy = Spy(log, 0..len);
} [
    log.fold(spy.step_by(i + 1).take(j).rev()),
    log.fold(spy.zip(0..j).enumerate().skip(i).rev()),
    log.walk(spy.zip(0..j).enumerate().rev().filter(|it| it.0 != i)),
    log.with({ let mut items = spy.enumerate().take(i); (items.rfind(|it| it.0 < j), items.rposition(|it| it.1 == 0), items.next_back()) }),
    log.with({ let mut items = spy.skip(i).map(|it| it + 1).rev(); (items.position(|it| it < j), items.next(), items.any(|it| it == 1)) }),
    log.with({ let mut items = spy.clone().step_by(i + 1).chain(spy.skip(j)).rev(); (items.all(|it| it > 2), items.any(|it| it == 0)) }),
    log.with((0..i).flat_map(|_| spy.clone().take(j)).rev().position(|it| it == 9)),
]);

agrees!(restarts, inputs(), |[len, i, j]: [usize; 3]| with {
    let mut record = 0;
    let log = Log(&raw mut record);
    let mut spy = Spy(log, 0..len);
    let mut logged = (0..len).map(move |it| log.note(2, it));
    let is_lucky = move |it: &usize| log.with(*it) >> 40 & 1 == 0;
} [
    log.with(spy.filter(|&it| it > i).count()),
    log.with(spy.enumerate().rev().skip_while(|it| it.0 > i).position(|it| it.0 == j)),
    log.with(spy.enumerate().rev().map(|it| it.0).skip(i).position(|it| it == j)),
    log.with(spy.filter(|_| false).cycle().count()),
    log.with({ let mut items = spy.step_by(usize::MAX / 3 + i); (items.nth(j), items.nth(j + 4)) }),
    log.with({ let mut items = spy.peekable(); items.peek(); (items.rfind(|&it| it == i), items.next()) }),
    log.fold((0..len).filter(is_lucky).cycle().take(i + j)),
    log.with({ let mut items = logged.clone().take(i).chain(0..1); (items.nth(j), items.next(), items.nth_back(3)) }),
    log.with({ let mut items = logged.skip(i).take(j); (log.walk(items.by_ref().rev()), items.next()) }),
    log.with({ let mut items = logged.filter(is_lucky).zip(0..i).take(j); (log.walk(&mut items), items.next(), items.next()) }),
    log.with({ let mut items = logged.take(i).enumerate(); (items.nth(j), items.nth_back(1)) }),
    log.with({ let mut items = (0..i).rev().zip(logged).enumerate(); (items.nth(j), items.next_back()) }),
    log.with({ let mut items = logged.take(i).take(j); (log.walk(&mut items), items.next_back()) }),
    log.with({ let mut items = (0..i).rev().zip(logged).take(j); (log.walk(&mut items), items.rfold(0, |a, b| a + b.1)) }),
    log.with({ let mut items = logged.take(i).rev().take(j); (items.next_back(), log.walk(&mut items), items.nth(1), items.rfold(0, |a, b| a + b)) }),
    log.with((0..usize::MAX).zip(logged).next_back()),
    log.with(iter::repeat(i).take(len).map(|it| Some(log.note(3, it))).flatten().rev().nth(j)),
]);

agrees!(closures, inputs(), |[len, i, j]: [usize; 3]| with {
    let mut record = 0;
    let log = Log(&raw mut record);
    let mut logged = (0..len).map(move |it| log.note(2, it));
} [
    log.walk(logged.zip((0..i).rev()).enumerate()),
    log.fold(logged.zip((0..i).rev())),
    log.fold(logged.chain(0..j).zip(0..i)),
    log.walk(logged.skip(j).zip(0..i).rev()),
    log.walk((0..len).inspect(|&it| _ = log.note(3, it)).zip(0..i)),
    log.walk(logged.take(i).enumerate().rev()),
    log.fold(logged.skip(i).take(j)),
    log.with(logged.eq(0..i)),
    log.with((logged.clone().flat_map(|it| [it; 2]).size_hint(), logged.flat_map(|it| it.checked_sub(i)).size_hint())),
]);

agrees!(comparisons, inputs(), |[len, i, j]: [usize; 3]| with {
    let mut record = 0;
    let log = Log(&raw mut record);
    let t = |value| Traced(log, value);
    let (mut a, b) = ([t(2), t(i), t(len)], [t(2), t(j), t(3)]);
} [
    log.with((a.into_iter().max(), b.into_iter().min())),
    log.with((t(i).max(t(j)), std::cmp::min(t(i), t(j)), t(len).clamp(t(1), t(3)))),
    log.with((a == b, a[..] != b[..], a < b, a[..2] >= b[..], a.cmp(&b))),
    log.with(((t(i), t(len)) < (t(j), t(3)), (t(i), (t(len),)) >= (t(j), (t(3),)), (t(i), t(1)) != (t(j), t(1)), () <= ())),
    log.with((Reverse(t(i)) < Reverse(t(j)), Reverse(t(i)) >= Reverse(t(j)), Some(t(i)) > Some(t(j)), Some(t(i)) != Some(t(j)))),
    log.with((a.contains(&t(j)), a.starts_with(&b[..2]), a.is_sorted(), b.binary_search(&t(i)), (t(i)..t(j)).contains(&t(len)))),
    log.with({ a.sort(); a.iter().is_sorted() }),
    log.with((a.iter().cmp(&b), a.iter().le(&b[..2]), a.iter().partial_cmp(&b), a.iter().ne(&b))),
    log.with({ a.clone_from(&b); a.fill(t(i)); a[0].1 + a[2].1 }),
    log.with({ let mut all = (Some(t(i)), Ok::<_, u8>(t(j)), Reverse(t(1))); all.0.clone_from(&Some(t(3))); all.1.clone_from(&Ok(t(4))); all.2.clone_from(&Reverse(t(5))); (all.0, all.1) }),
    log.with({ let mut items = a.into_iter(); items.nth(i); items.clone().next() }),
    log.with({ let held = t(1); (0..1).scan(t(2), move |_, it| Some(held.clone().1 + it)).clone().next() }),
    log.with({ let mut items = [t(1)].into_iter().take(0).chain([t(2)]); (items.nth(i), items.clone().count()) }),
    log.with({ let mut rows = [(Some(i), [j]); 2]; rows.clone_from_slice(&[(None, [len]); 6][..i]); rows[0].1[0] }),
    log.with((<&[u64]>::default().as_ptr().is_null(), None::<u8>.as_slice().as_ptr().is_null(), (0..u64::MAX).is_sorted(), b"".len())),
    log.with((iter::repeat(t(i)).nth(j), iter::once(t(i)).cycle().nth(j), array::repeat::<_, 3>(t(i)).map(|it| it.1))),
]);
