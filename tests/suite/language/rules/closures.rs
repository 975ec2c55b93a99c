//! Closures capture the places that Rust's rules name, in the modes that they name.

agree!(closures_take_what_they_move: made_in_a_loop, moved_then_assigned, moved_and_written, returned, nested, update, from_a_macro);
agree!(closures_capture_precise_places: by_pattern, one_variant, unused, pointer_is_copied, reborrowed, outliving);
agree!(closures_follow_references_when_they_are_made: redirected, cursor, written_through, dead, destructured, in_a_closure, held);
agree!(closures_have_rusts_traits: once_and_copy, once_by_a_supertrait, cloned, copy_by_captures, called_through_deref, moved_copy);
agree!(a_reborrow_takes_deref_mut: by_a_pattern_or_a_slice, in_an_array, in_a_comparison, not_by_ref, called);
agree!(closures_copy_and_clone_as_in_rust: copied_iterator, cloned_in_order, lent_to_generic_code);

macro_rules! take_one_field {
    () => {
        #[kernel_runtime::device]
        fn take_one_field(x: u32) -> u32 {
            struct Token;
            let mut pair = (Token, x);
            let take = || {
                pair.1 += 1;
                pair.0
            };
            take();
            pair.1
        }
    };
}
take_one_field!();

#[kernel_runtime::device]
#[allow(unused, clippy::all, clippy::pedantic)]
mod cases {
    use std::ops::{Deref, DerefMut};

    pub struct Large([u32; 100]);

    pub struct Small(u32);

    pub fn redirected(x: u32) -> u32 {
        let mut current = &x;
        let outer = &current;
        let read = || **outer;
        current = &500;
        read() + current
    }

    struct Cursor<'a> {
        rest: &'a [u32],
        reads: u32,
    }

    pub fn cursor(x: u32) -> u32 {
        let data = [x, 2, 500, 600];
        let it = &mut Cursor { rest: &data, reads: 0 };
        let items = (0..2).map(|i| {
            it.reads += 1;
            it.rest[i]
        });
        it.rest = &it.rest[2..];
        items.sum::<u32>() * 10 + it.reads
    }

    pub fn written_through(mut x: u32) -> u32 {
        let (mut other, mut target) = (500, &mut x);
        let outer = &mut &mut target;
        let mut bump = || ***outer += 1;
        **outer = &mut other;
        bump();
        x * 1000 + other
    }

    pub fn dead(x: u32) -> u32 {
        let mut slot = Some(&x);
        let Some(outer) = &mut slot else { return 0 };
        let read = || **outer;
        slot = None;
        read()
    }

    pub fn destructured(x: u32) -> u32 {
        let outer = &mut (&x, 1);
        let read = || {
            let (&first, _) = *outer;
            first
        };
        outer.0 = &500;
        read()
    }

    pub fn in_a_closure(x: u32) -> u32 {
        let outer = &mut &x;
        let read = || (|| **outer)();
        *outer = &500;
        read()
    }

    pub fn held(x: u32) -> u32 {
        let data = [x, 20, 300];
        let it = &mut Cursor { rest: &data, reads: 0 };
        let mut next = || {
            let first = it.rest[0];
            it.rest = &it.rest[1..];
            first + (|| it.rest[0])()
        };
        next() + next()
    }

    pub fn from_a_macro(x: u32) -> u32 {
        super::take_one_field(x)
    }

    fn first(it: Large) -> u32 {
        it.0[0]
    }

    fn open(it: Small) -> u32 {
        it.0
    }

    pub fn made_in_a_loop(x: u32) -> u32 {
        let [a, b] = [x, 7].map(|n| {
            let large = Large([n; 100]);
            || first(large)
        });
        a() * 10 + b()
    }

    pub fn moved_then_assigned(x: u32) -> u32 {
        let mut slot = Some(Large([x; 100]));
        let take = || if let Some(large) = slot { first(large) } else { 0 };
        slot = Some(Large([9; 100]));
        take() * 10 + slot.map_or(0, first)
    }

    pub fn moved_and_written(x: u32) -> u32 {
        let mut small = Small(x);
        let bump = || {
            small.0 += 1;
            open(small)
        };
        small = Small(8);
        bump() * 10 + small.0
    }

    fn deferred<T>(mut value: T, change: impl Fn(&mut T)) -> impl FnOnce() -> T {
        move || {
            let inner = || {
                change(&mut value);
                value
            };
            inner()
        }
    }

    fn doubling(mut small: Small) -> impl FnOnce() -> u32 {
        || {
            small.0 *= 2;
            open(small)
        }
    }

    pub fn returned(x: u32) -> u32 {
        let [a, b] = [x, 4].map(|n| doubling(Small(n)));
        let [c, d] = [x, 5].map(|n| deferred(n, |it| *it += 1));
        a() * 1000 + b() * 100 + c() * 10 + d()
    }

    pub fn nested(x: u32) -> u32 {
        let (mut large, mut count, mut copied) = (Large([x; 100]), 0, x);
        let outer = || {
            let mut own = move || {
                copied += 1;
                copied
            };
            let inner = || {
                count += own() + own();
                first(large)
            };
            inner()
        };
        large = Large([1; 100]);
        outer() * 1000 + count * 10 + copied
    }

    pub struct Parts {
        large: Large,
        count: u32,
    }

    pub fn update(x: u32) -> u32 {
        let mut parts = Parts { large: Large([x; 100]), count: 1 };
        let rebuild = || {
            parts.count += 1;
            Parts { count: 0, ..parts }
        };
        parts.large = Large([9; 100]);
        first(rebuild().large) * 10 + parts.count
    }

    pub fn by_pattern(x: u32) -> u32 {
        let mut pair = (Large([x; 100]), 1);
        let split = || {
            let (large, ref mut count) = pair;
            *count += 1;
            first(large)
        };
        pair.0 = Large([9; 100]);
        split() * 10 + pair.1
    }

    pub enum Only {
        Pair(Large, u32),
    }

    pub fn one_variant(x: u32) -> u32 {
        let mut only = Only::Pair(Large([x; 100]), 1);
        let split = || match only {
            Only::Pair(_, 0) => 0,
            Only::Pair(large, ref mut count) => {
                *count += 1;
                first(large)
            }
        };
        let found = split();
        let Only::Pair(_, count) = only;
        found * 10 + count
    }

    pub fn unused(x: u32) -> u32 {
        let (mut pair, reference) = ((Small(x), 1), &x);
        let mut bump = || {
            let _ = pair;
            let _ = *reference;
            let (_, _) = pair;
            match x {
                _ => pair.1 += 1,
            }
        };
        bump();
        pair.0.0 * 10 + pair.1
    }

    pub fn pointer_is_copied(x: u32) -> u32 {
        let (mut a, mut b) = (x, 5);
        let mut both = (&mut a, [1; 100]);
        let mut bump = || {
            let (&mut ref mut target, ref steps) = both;
            *target += steps[7];
        };
        both.0 = &mut b;
        bump();
        a * 10 + b
    }

    fn increment(it: &mut u32) {
        *it += 1;
    }

    impl Small {
        fn grow(&mut self) {
            self.0 += 1;
        }
    }

    pub fn reborrowed(x: u32) -> u32 {
        let (mut a, mut b, mut c, mut d) = (x, 5, Small(1), Small(7));
        let (mut number, mut small, others) = (&mut a, &mut c, (&mut b, &mut d));
        let switch = || {
            increment(number);
            small.grow();
            (number, small) = others;
        };
        switch();
        *number += 2;
        small.grow();
        a * 1000 + b * 100 + c.0 * 10 + d.0
    }

    pub fn outliving(x: u32) -> u32 {
        let mut slot = Some(|| &x);
        let reference = slot.as_ref().map(|get| get());
        slot = None;
        reference.map_or(0, |it| *it) + u32::from(slot.is_some())
    }

    fn once<F: FnOnce() -> u32>(f: F) -> F {
        f
    }

    trait Task: FnOnce() -> u32 {}

    impl<F: FnOnce() -> u32> Task for F {}

    fn task<F: Task>(f: F) -> F {
        f
    }

    pub fn once_by_a_supertrait(mut x: u32) -> u32 {
        let next = task(move || {
            x += 1;
            x
        });
        next() * 10 + next()
    }

    pub fn once_and_copy(mut x: u32) -> u32 {
        let next = once(move || {
            x += 1;
            x
        });
        next() * 10 + next()
    }

    impl Clone for Small {
        fn clone(&self) -> Self {
            Small(self.0 + 1)
        }
    }

    pub fn cloned(x: u32) -> u32 {
        let (owned, borrowed) = (Small(x), Small(x));
        let (a, b) = (|| open(owned), || borrowed.0);
        a.clone()() * 100 + b.clone()() * 10 + open.clone()(Small(1))
    }

    pub fn copy_by_captures(mut x: u32) -> u32 {
        let mut next = move || {
            x += 1;
            x
        };
        let mut outer = || {
            let mut copy = next;
            copy() + next()
        };
        outer() * 10 + next()
    }

    pub struct Either<F>(F, F);

    impl<F> Deref for Either<F> {
        type Target = F;

        fn deref(&self) -> &F {
            &self.0
        }
    }

    impl<F> DerefMut for Either<F> {
        fn deref_mut(&mut self) -> &mut F {
            &mut self.1
        }
    }

    pub fn called_through_deref(x: u32) -> u32 {
        let [a, b] = [x, 7].map(|n| move || n);
        let [c, d] = [x, 7].map(|mut n| {
            move || {
                n += 1;
                n
            }
        });
        let (mut e, mut f) = (1, 2);
        let (reading, mut writing, mut references) = (Either(a, b), Either(c, d), Either(&mut e, &mut f));
        increment(*references);
        reading() * 1000 + writing() * 100 + e * 10 + f
    }

    pub fn in_an_array(x: u32) -> u32 {
        let (mut a, mut b, mut first) = (x, 5, 8);
        let mut either = Either(&mut a, &mut b);
        *[&mut first, *either, &7][1]
    }

    pub fn in_a_comparison(x: u32) -> u32 {
        let (mut a, mut b, mut left) = (x, 5, 4);
        let (mut references, mut numbers) = (Either(&mut a, &mut b), Either(x, 5));
        u32::from(&mut left < *references) * 10 + u32::from(&4 < if x == 0 { &mut left } else { &mut numbers })
    }

    pub fn called(x: u32) -> u32 {
        let [mut a, mut b] = [x, 7].map(|n| move || n);
        let mut either = Either(&mut a, &mut b);
        either()
    }

    pub fn not_by_ref(x: u32) -> u32 {
        let (mut a, mut b) = (x, 5);
        let mut either = Either(&mut a, &mut b);
        let ref chosen: &mut u32 = *either;
        **chosen
    }

    pub fn by_a_pattern_or_a_slice(x: u32) -> u32 {
        let (mut a, mut b) = ([x], [5]);
        let mut either = Either(&mut a, &mut b);
        let &mut [ref mut element] = *either;
        *element += 1;
        let slice: &mut [u32] = *either;
        slice[0] += 1;
        a[0] * 10 + b[0]
    }

    pub fn moved_copy(x: u32) -> u32 {
        let mut pair = (x, [x; 3]);
        let mut own = move || {
            pair.1[0] += pair.0;
            pair.1[0]
        };
        pair = (9, [9; 3]);
        own() * 100 + own() * 10 + pair.1[0]
    }

    pub fn copied_iterator(mut x: u32) -> u32 {
        let mut counts = std::iter::repeat_with(move || {
            x += 1;
            x
        });
        let mut step = || {
            let mut copy = counts;
            (copy.next(), counts.next())
        };
        step();
        counts.next().unwrap()
    }

    pub struct Stamped(*mut u32, usize);

    impl Clone for Stamped {
        fn clone(&self) -> Self {
            // SAFETY: the record outlives the value, and only this pointer reaches it.
            unsafe { *self.0 = *self.0 * 10 + self.1 as u32 };
            Stamped(self.0, self.1)
        }
    }

    fn position(it: &Stamped) -> usize {
        it.1
    }

    pub fn cloned_in_order(mut x: u32) -> u32 {
        let record = &raw mut x;
        let (row, index) = ([Stamped(record, 1)], Stamped(record, 0));
        _ = (move || row[position(&index)].1).clone();
        x
    }

    fn unwrap<F: FnOnce() -> u32>(f: Option<F>) -> F {
        f.unwrap()
    }

    fn twice(mut f: impl FnMut() -> u32) -> u32 {
        f() * 10 + f()
    }

    pub fn lent_to_generic_code(mut x: u32) -> u32 {
        twice(unwrap(Some(move || {
            x += 1;
            x
        })))
    }
}
