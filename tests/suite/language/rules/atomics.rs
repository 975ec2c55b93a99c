//! An atomic keeps its updates wherever a thread keeps it.

agree!(a_threads_own_atomics: variable, parts, parameter, temporary, guard, captured, moved, in_a_loop, constant);
agree!(atomics_that_the_library_lends: lent, asked_for_a_hint, compared_in_order);

#[kernel_runtime::device]
#[allow(clippy::all, clippy::pedantic)]
mod cases {
    use kernel_runtime::prelude::*;

    fn bump(count: &Atomic<u32>) -> u32 {
        count.fetch_add(1, Relaxed)
    }

    pub fn variable(x: u32) -> u32 {
        let count = Atomic::new(x);
        bump(&count);
        count.load(Relaxed) * 10 + count.into_inner()
    }

    pub struct Counters {
        pair: (u8, Atomic<u32>),
        maybe: Option<Atomic<u32>>,
    }

    pub fn parts(x: u32) -> u32 {
        let it = Counters { pair: (0, Atomic::new(x)), maybe: Some(Atomic::new(5)) };
        let many = [Atomic::new(1), Atomic::new(2)];
        let both = || bump(&it.pair.1) + it.maybe.as_ref().map_or(0, bump) + bump(&many[x as usize % 2]);
        both() * 100 + both()
    }

    fn twice(count: Atomic<u32>, (other, _): (Atomic<u32>, u8)) -> u32 {
        bump(&count) + bump(&count) + (bump(&other) + bump(&other)) * 10
    }

    pub fn parameter(x: u32) -> u32 {
        twice(Atomic::new(x), (Atomic::new(1), 0))
    }

    pub fn temporary(x: u32) -> u32 {
        let ref whole @ (ref part,) = (Atomic::new(x),);
        bump(part);
        match Atomic::new(x) {
            ref count if bump(count) == 99 => 0,
            ref count => bump(count) * 10 + bump(&whole.0),
        }
    }

    pub fn guard(x: u32) -> u32 {
        let either: Result<_, Atomic<u32>> = Ok(Atomic::new(x));
        match either {
            Ok(count) | Err(count) if bump(&count) == 99 => 0,
            Ok(count) if bump(&count) > 0 => count.into_inner(),
            _ => 1,
        }
    }

    pub fn captured(x: u32) -> u32 {
        let count = Atomic::new(x);
        let read = || count.load(Relaxed);
        bump(&count);
        (0..3).for_each(|_| _ = bump(&count));
        read()
    }

    pub fn moved(x: u32) -> u32 {
        let count = Atomic::new(x);
        let next = move || bump(&count);
        let again = || next();
        next() * 100 + again() * 10 + next()
    }

    pub fn in_a_loop(x: u32) -> u32 {
        let mut total = 0;
        for n in 0..x {
            let count = Atomic::new(n);
            total = total * 10 + bump(&count) + bump(&count);
        }
        total
    }

    pub fn lent(x: u32) -> u32 {
        let touch = |count: &Atomic<u32>| _ = bump(count);
        let option = Some(Atomic::new(x)).filter(|count| bump(count) > 0).inspect(touch);
        let results = [Ok(Atomic::new(1)), Err(Atomic::new(6))].map(|it| it.inspect(touch).inspect_err(touch));
        let digits = results.map(|(Ok(count) | Err(count))| count.into_inner());
        option.map_or(0, Atomic::into_inner) * 100 + digits[0] * 10 + digits[1]
    }

    const START: Atomic<u32> = Atomic::new(1);
    const STARTS: [Atomic<u32>; 2] = [const { Atomic::new(2) }; 2];

    pub fn constant(x: u32) -> u32 {
        let (kept, element) = (&START, &STARTS[x as usize % 2]);
        [bump(&START), bump(&START), bump(kept), bump(kept), bump(element), bump(element), bump(&STARTS[1])]
            .iter()
            .fold(0, |all, digit| all * 10 + digit)
    }

    pub struct Asked(Atomic<u32>);

    impl Iterator for Asked {
        type Item = u32;

        fn next(&mut self) -> Option<u32> {
            Some(self.0.load(Relaxed))
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            (bump(&self.0) as usize, None)
        }
    }

    pub fn asked_for_a_hint(x: u32) -> u32 {
        let mut items = Asked(Atomic::new(x)).step_by(2);
        items.size_hint();
        items.next().unwrap()
    }

    pub fn compared_in_order(mut x: u32) -> u32 {
        [1, 2, 3].map(Atomic::new).into_iter().is_sorted_by(|a, b| {
            x = x * 100 + bump(a) * 10 + bump(b);
            true
        });
        x
    }
}
