//! Whether a place is reached by `deref` and `index`, or by `deref_mut` and `index_mut`.

use kernel_runtime::prelude::*;

agree!(a_place_is_borrowed_as_rustc_borrows_it:
    explicit, fields, receivers, nested, reborrows, casts, patterns, calls, generic, in_closure, own_index);

#[device]
#[allow(clippy::explicit_auto_deref, clippy::toplevel_ref_arg, reason = "every form is under test")]
mod cases {
    use std::ops::{Deref, DerefMut, Index, IndexMut};

    /// Gives its first field to a shared borrow, and its second to a mutable one.
    struct Two<T>(T, T);

    impl<T> Deref for Two<T> {
        type Target = T;

        fn deref(&self) -> &T {
            &self.0
        }
    }

    impl<T> DerefMut for Two<T> {
        fn deref_mut(&mut self) -> &mut T {
            &mut self.1
        }
    }

    struct Side;

    impl<T> Index<Side> for [T; 2] {
        type Output = T;

        fn index(&self, _: Side) -> &T {
            &self[0]
        }
    }

    impl<T> IndexMut<Side> for [T; 2] {
        fn index_mut(&mut self, _: Side) -> &mut T {
            &mut self[1]
        }
    }

    #[derive(Clone, Copy)]
    struct Counter {
        count: u32,
    }

    impl Counter {
        fn get(&self) -> u32 {
            self.count
        }

        fn bump(&mut self) -> u32 {
            self.count += 1;
            self.count
        }

        fn take(self) -> u32 {
            self.count
        }
    }

    fn counters(x: u32) -> Two<Counter> {
        Two(Counter { count: x }, Counter { count: x + 40 })
    }

    pub fn explicit(x: u32) -> u32 {
        let mut two = Two(x, 20);
        *two += *two;
        let written = &mut *two;
        *written += 1;
        *two * 100 + two.1
    }

    pub fn fields(x: u32) -> u32 {
        let mut two = counters(x);
        two.count += two.count;
        (*two).count *= 2;
        two.count * 100 + two.1.count
    }

    pub fn receivers(x: u32) -> u32 {
        let mut two = counters(x);
        let pointer = &mut two;
        pointer.bump() + pointer.get() * 100 + (*two).bump() * 1000 + two.take()
    }

    pub fn nested(x: u32) -> u32 {
        let mut all = Two([counters(x), counters(5)], [counters(6), counters(7)]);
        all[0].count += all[1].count;
        all[0].bump() + all[0].get() * 100 + all.iter_mut().map(|two| two.bump()).sum::<u32>() * 1000
    }

    pub fn reborrows(x: u32) -> u32 {
        fn read<T: Copy>(value: &mut T) -> T {
            *value
        }
        let (mut first, mut second) = (Counter { count: x }, Counter { count: 50 });
        let mut two = Two(&mut first, &mut second);
        let annotated: &mut Counter = *two;
        annotated.count += 1;
        read(*two).count + (*two).bump() * 100 + (*two).get() * 10_000
    }

    pub fn casts(x: u32) -> u32 {
        let (mut first, mut second) = ([x], [20]);
        let mut two = Two(&mut first, &mut second);
        // SAFETY: the pointer comes from a live reference.
        let through_pointer = unsafe { (*(*two as *const [u32; 1]))[0] };
        through_pointer * 100 + (*two as &mut [u32])[0]
    }

    pub fn patterns(x: u32) -> u32 {
        let mut two = Two((x, 1), (20, 2));
        let (ref mut written, _) = *two;
        *written += 1;
        let (read, _) = *two;
        read * 100 + two.1.0
    }

    pub fn calls(x: u32) -> u32 {
        fn adder(step: u32) -> impl Fn(u32) -> u32 {
            move |x| x + step
        }
        fn both(mut changing: Two<impl FnMut(u32) -> u32>, fixed: Two<impl Fn(u32) -> u32>) -> u32 {
            changing(0) + (*changing)(0) * 10 + fixed(0) * 100
        }
        let mut total = x;
        let mut own = [move || {
            total += 1;
            total
        }; 2];
        own[Side]();
        both(Two(adder(1), adder(2)), Two(adder(3), adder(4))) + own[1]() * 1000
    }

    pub fn generic(x: u32) -> u32 {
        fn bump(mut pointer: impl DerefMut<Target = Counter>) -> u32 {
            pointer.count += 1;
            pointer.bump() * 100 + pointer.get()
        }
        bump(counters(x)) + bump(&mut Counter { count: x }) * 10_000
    }

    pub fn in_closure(x: u32) -> u32 {
        let mut two = counters(x);
        let mut bump = || two.bump() + two.count;
        bump() * 100 + bump()
    }

    pub fn own_index(x: u32) -> u32 {
        let mut pair = [x, 20];
        pair[Side] += pair[Side];
        pair[Side] * 100 + pair[1]
    }
}
