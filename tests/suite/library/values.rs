//! `Option`, `Result`, conversions, comparisons and `mem`.

use std::{
    cmp::{self, Ordering, Reverse},
    mem,
};

use kernel_runtime::prelude::*;

use self::types::{Grid2, Meters, Percent, halve, halve_twice, sum_of_halves};
use super::{agrees, pairs};

#[device]
mod types {
    use std::ops::{Index, IndexMut};

    #[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
    #[repr(C)]
    pub struct Meters(pub f32, pub u8);

    impl From<i32> for Meters {
        fn from(value: i32) -> Self {
            Meters(value as f32, 1)
        }
    }

    impl From<Meters> for f64 {
        fn from(value: Meters) -> f64 {
            value.0.into()
        }
    }

    pub struct Percent(pub u8);

    impl TryFrom<i32> for Percent {
        type Error = i32;

        fn try_from(value: i32) -> Result<Self, i32> {
            u8::try_from(value).ok().filter(|it| *it <= 100).map(Percent).ok_or(value)
        }
    }

    pub struct Grid2(pub [i32; 4]);

    impl Index<(usize, usize)> for Grid2 {
        type Output = i32;

        fn index(&self, (row, column): (usize, usize)) -> &i32 {
            &self.0[row * 2 + column]
        }
    }

    impl IndexMut<(usize, usize)> for Grid2 {
        fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut i32 {
            &mut self.0[row * 2 + column]
        }
    }

    pub fn halve(n: i32) -> Result<i32, i8> {
        if n % 2 == 0 { Ok(n / 2) } else { Err(n as i8) }
    }

    pub fn halve_twice(n: i32) -> Result<i32, i64> {
        Ok(halve(halve(n)?)?)
    }

    pub fn sum_of_halves(a: i32, b: i32) -> Option<i32> {
        halve(a).ok()?.checked_add(halve(b).ok()?)
    }
}

fn inputs() -> Vec<[i32; 2]> {
    pairs(&[-3, -2, 0, 1, 2, 4, 7, 100, 101, 1000])
}

agrees!(options, inputs(), |[a, b]: [i32; 2]| with {
    let (mut x, y, mut calls) = ((a > 0).then_some(a), (b > 0).then(|| b * 2), 0);
} [
    x.unwrap(),
    x.expect("a must be {positive}"),
    (x.is_some(), x.is_none(), x.unwrap_or(9), x.unwrap_or_default(), x.unwrap_or_else(|| { calls += 1; b }), calls),
    (x.is_some_and(|it| it > b), x.is_none_or(|it| it > b), x.filter(|&it| it > b), x.map(i64::from)),
    (x.map_or(1.5, |it| it as f32), x.map_or_else(|| b, |it| -it), x.inspect(|it| calls += it), calls),
    (x.and(y), x.or(y), x.xor(y), x.and_then(|it| it.checked_div(b)), x.or_else(|| { calls += 1; y }), calls),
    (x.zip(y), x.zip(y).unzip(), x.map(|_| y).flatten(), x.ok_or(b), x.ok_or_else(|| b as u8), x.map(halve).transpose()),
    (x.as_ref().copied(), x.as_mut().cloned(), x.as_mut().map(|it| { *it += 1; *it }), x),
    (x.take(), x, x.replace(b), x),
    (x.take_if(|it| *it > b), x, *x.get_or_insert(5), *x.get_or_insert_with(|| 6), *x.insert(b), x),
    (x == y, x < y, x.cmp(&y), x.max(y), Option::<i32>::from(a), Option::<u8>::default()),
    (sum_of_halves(a, b), matches!(x, Some(1..=4 | 100) if b > 0)),
]);

agrees!(results, inputs(), |[a, b]: [i32; 2]| with { let (mut x, y, mut seen) = (halve(a), halve(b), 0); } [
    x.unwrap(),
    x.expect("even"),
    x.unwrap_err(),
    (x.is_ok(), x.is_err(), x.ok(), x.err(), x.is_ok_and(|it| it > b), x.is_err_and(|it| it < 0)),
    (x.unwrap_or(1), x.unwrap_or_else(i32::from), x.unwrap_or_default(), x.map_or(0, i32::abs)),
    (x.map(|it| it + b), x.map_err(f32::from), x.map_or_else(|_| 1u8, |_| 2), x.and(y), x.or(y)),
    (x.and_then(halve), x.or_else(|_| y), x.map(halve).flatten(), x.map(|_| y.ok()).transpose()),
    (x.inspect(|it| seen += it), x.inspect_err(|_| seen -= 1), seen, x.as_ref().copied().ok(), x.as_mut().is_ok()),
    (halve_twice(a), x == y, x.cmp(&y)),
]);

agrees!(conversions_and_comparisons, inputs(), |[a, b]: [i32; 2]| with { let (mut x, mut y) = (a, b); } [
    (i64::from(a), f64::from(a), u32::from(a < b), usize::from(a as u16), char::from(a as u8), u8::from(1)),
    { let (wide, meters): (i128, Meters) = (a.into(), b.into()); (wide, meters.0, f64::from(meters)) },
    (Percent::try_from(a).map(|it| it.0), { let it: Result<Percent, _> = b.try_into(); it.is_ok() }),
    (Meters::from(a) < Meters::from(b), Meters::default() == a.into()),
    { let order = a.cmp(&b); (order.is_lt(), order.is_le(), order.is_eq(), order.is_ne(), order.is_gt(), order.is_ge()) },
    (a.cmp(&b).reverse(), a.cmp(&2).then(b.cmp(&2)), a.cmp(&2).then_with(|| b.cmp(&a)), a.cmp(&b) > Ordering::Less),
    (Reverse(a) < Reverse(b), Reverse(a).max(Reverse(b)).0, (a < 2).cmp(&(b < 2)), (&a).max(&b), &mut x == &b),
    (cmp::min((a, 1), (b, 0)), (a, b).max((b, a)), (a, b, 1) < (a, 2, 1), (a,) != (b,), (a, b).clamp((0, 0), (4, 4))),
    ((a, f32::NAN).partial_cmp(&(b, 1.0)), (a, f32::NAN) <= (b, 1.0), (a, [b; 2].len()).clone(), <(u8, f32)>::default()),
    (cmp::min_by_key(a, b, |it| it.abs()), cmp::max_by_key(a, b, |it| it.abs())),
    (cmp::min_by(a, b, |p, q| (p / 4).cmp(q)), cmp::max_by(a, b, |p, q| (p / 4).cmp(q))),
    { mem::swap(&mut x, &mut y); (x, y, mem::replace(&mut x, 3), mem::take(&mut y), x, y) },
    (size_of::<[u16; 3]>(), align_of::<u128>(), mem::size_of::<Meters>(), mem::align_of::<Meters>()),
    { let mut grid = Grid2([1, 2, 3, 4]); grid[(1, a as usize % 4)] += b; (grid[(1, 0)], grid.0) },
    // SAFETY: the sizes agree, and every type here takes any bits.
    unsafe { (mem::transmute::<[i32; 2], [u16; 4]>([a, b]), mem::transmute::<[i32; 2], u64>([a, b])) },
]);
