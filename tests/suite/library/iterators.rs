//! Iterators: their items from either end, their lengths, and which of their closures run, in what order.

use std::iter;

use kernel_runtime::prelude::*;

use self::own::{Countdown, Flicker, Point, evens, walk, walk_back, walk_exact};
use super::{agrees, pairs};

#[device]
mod own {
    use std::{iter::Sum, ops::Add};

    use crate::library::digest::impls::{Digest, mix};

    pub fn walk<I: Iterator<Item = T>, T: Digest>(items: I) -> u64 {
        let (least, most) = items.size_hint();
        let mut state = (least, most).digest();
        for item in items {
            state = mix(state, item.digest());
        }
        state
    }

    /// Hashes items from the back, the front, and the back again to the end.
    pub fn walk_back<I: DoubleEndedIterator<Item = T>, T: Digest>(mut items: I) -> u64 {
        (items.next_back(), items.next(), walk(items.rev())).digest()
    }

    pub fn walk_exact<I: DoubleEndedIterator<Item = T> + ExactSizeIterator, T: Digest>(mut items: I) -> u64 {
        (items.len(), items.nth(1), items.nth_back(1), items.len(), walk_back(items)).digest()
    }

    pub fn evens(values: &[u32]) -> impl Iterator<Item = u32> {
        values.iter().copied().filter(|it| it % 2 == 0)
    }

    #[derive(Clone)]
    pub struct Countdown(pub usize);

    impl Iterator for Countdown {
        type Item = usize;

        fn next(&mut self) -> Option<usize> {
            self.0 = self.0.checked_sub(1)?;
            Some(self.0)
        }
    }

    /// An iterator that goes on after a `None`.
    pub struct Flicker(pub usize);

    impl Iterator for Flicker {
        type Item = usize;

        fn next(&mut self) -> Option<usize> {
            self.0 += 1;
            (!self.0.is_multiple_of(3)).then_some(self.0)
        }
    }

    #[derive(Clone, Copy, Default)]
    pub struct Point(pub f32, pub f32);

    impl Add for Point {
        type Output = Self;

        fn add(self, other: Self) -> Self {
            Point(self.0 + other.0, self.1 + other.1)
        }
    }

    impl Sum for Point {
        fn sum<I: Iterator<Item = Self>>(items: I) -> Self {
            items.fold(Self::default(), Add::add)
        }
    }
}

/// A length of up to 8, and two counts.
fn inputs() -> Vec<[usize; 3]> {
    let counts = pairs(&[0, 1, 2, 3, 5, 8, 9]);
    (0..=8).flat_map(|len| counts.iter().map(move |&[i, j]| [len, i, j])).collect()
}

agrees!(indexed, inputs(), |[len, i, j]: [usize; 3]| with {
    let mut whole = [3u32, 1, 4, 1, 5, 9, 2, 6];
    let s = &whole[..len];
} [
    walk_exact(s.iter()),
    walk_exact(s.iter().copied().enumerate().skip(i).take(j)),
    walk_exact(s.iter().rev().cloned().zip(i..j).enumerate()),
    walk(s.iter().step_by(i).zip(s.iter().skip(j).rev())),
    walk_back((i as i8 - 4..=j as i8).step_by(2).zip(s.windows(2))),
    walk_back(s.chunks(i)),
    walk_back(s.windows(i)),
    (walk(s.chunks_exact(i)), s.chunks_exact(i).remainder()),
    { let mut items = s.iter(); items.nth(i); (items.as_slice(), walk(items.clone().enumerate()), items.last()) },
    (s.iter().skip(usize::MAX - i).count(), s.iter().take(usize::MAX).count(), walk(s.iter().step_by(usize::MAX - i))),
    { for (to, from) in whole.iter_mut().skip(i).zip([10, 20, 30]) { *to += from } whole },
    { for (index, chunk) in whole[..len].chunks_mut(i).enumerate() { chunk[0] = (index * chunk.len()) as u32 } whole },
    {
        let mut chunks = whole.chunks_exact_mut(i);
        chunks.by_ref().take(j).for_each(|chunk| chunk.reverse());
        chunks.into_remainder().fill(0);
        whole
    },
]);

agrees!(ranges, inputs(), |[len, i, j]: [usize; 3]| [
    walk_exact(i..j),
    walk_exact(255 - i as u8..=255 - j as u8),
    walk_exact((i32::MIN + i as i32..i32::MAX).step_by(1 << 29)),
    (walk((i..).step_by(j + 1).take(len)), walk((usize::MAX - len..=usize::MAX).step_by(i))),
    (walk((i as u128..u128::MAX).take(len)), (i64::MIN..i64::MAX).nth(usize::MAX - i), (i..=j).nth(len)),
    ((i..j).contains(&len), (i..=j).contains(&len), (i..).contains(&len), (..j).contains(&len), (..=j).contains(&len)),
    ((i..j).is_empty(), (i..=j).is_empty(), (0.0..i as f32).contains(&2.5), *(i..=j).start(), (i..=j).into_inner()),
    {
        let mut range = i..=j;
        range.by_ref().count();
        (range.is_empty(), range.contains(&j), range.next())
    },
    {
        let mut range = i..=j;
        (range.nth(len), range == (j..=j), range.clone().into_inner(), [1u8; 9].get(range))
    },
    {
        let mut range = i..=j;
        (range.nth_back(len), range.next(), range.clone().into_inner(), &[1u8; 9][range])
    },
    {
        let mut all = [0, 1, 2, 3u8];
        all.copy_within(i..j, len);
        all
    },
    (
        (i as u64..=u64::MAX).last(),
        (0..u128::MAX - j as u128).max(),
        (i as u64..=u64::MAX).count(),
        (0..=u64::MAX).step_by(i).size_hint()
    ),
]);

// `log` records each call of a closure.
agrees!(effects, inputs(), |[len, i, j]: [usize; 3]| with {
    let mut log = 0u64;
    let logged = (0..len).map(|it| { log = log.wrapping_mul(11).wrapping_add(it as u64 + 1); it });
} [
    (walk_exact(logged.skip(i)), log),
    (walk_exact(logged.take(i)), log),
    (walk_exact(logged.step_by(i)), log),
    (walk_exact(logged.rev().enumerate()), log),
    (walk(logged.zip(0..i)), log),
    (walk_back(logged.zip(0..i)), log),
    (logged.skip(i).count(), log),
    (logged.enumerate().last(), log),
    (logged.take_while(|&it| it < i).max(), log),
    (logged.filter(|it| it % 2 == 1).take(i).min(), log),
    ({ let mut items = logged.peekable(); (items.peek().copied(), items.next_if(|&it| it < i), items.next()) }, log),
]);

agrees!(sequential, inputs(), |[len, i, j]: [usize; 3]| with { let s = &[3u32, 1, 4, 1, 5, 9, 2, 6][..len]; } [
    walk(evens(s).enumerate().skip(i).take(j).zip(1u8..)),
    walk_back(s.iter().filter_map(|it| it.checked_sub(i as u32))),
    walk(s.iter().skip_while(|&&it| it != i as u32).take_while(|&&it| it != j as u32)),
    walk(s.iter().scan(0, |sum, it| { *sum += it; (*sum < 20).then_some(*sum) }).map_while(|it| it.checked_sub(3))),
    walk_back((0..i).chain(j..len).chain(iter::once(77))),
    walk_back((i..len).flat_map(|it| j..it)),
    (walk(s.chunks(3).flatten()), [Some(i), None, Some(j)].into_iter().flatten().sum::<usize>()),
    (0..i).flat_map(|row| (0..j).map(move |column| row * column)).chain(Countdown(len)).fold(0, |sum, it| sum * 3 % 1001 + it),
    walk(Countdown(len).cycle().step_by(i).take(j)),
    walk(iter::successors(Some(i + 1), |it| it.checked_mul(1 << 20)).zip(iter::repeat(j)).chain(iter::empty())),
    { let mut n = i; walk(iter::zip(iter::from_fn(|| { n += 1; (n < j).then_some(n) }), iter::repeat_with(|| len))) },
    { let mut items = Flicker(i).fuse(); (items.by_ref().count(), items.next(), Flicker(i).skip(j).next()) },
    { let mut items = Flicker(i).chain(Flicker(j)); (items.by_ref().count(), items.next(), items.next()) },
]);

agrees!(consumers, inputs(), |[len, i, j]: [usize; 3]| with { let (s, n) = (&[3u32, 1, 4, 1, 5, 9, 2, 6][..len], i as u32); } [
    (s.iter().sum::<u32>(), s.iter().copied().product::<u32>(), s.iter().map(|&it| it as f32 * -0.1).sum::<f32>()),
    { let sum: Point = s.iter().map(|&it| Point(it as f32, 1.0)).sum(); (sum.0, sum.1) },
    (s.iter().min(), s.iter().max(), s.iter().copied().reduce(|a, b| a * 2 + b), s.iter().rfold(0, |a, b| a * 2 + b)),
    (s.iter().enumerate().min_by_key(|it| it.1 % 4), s.iter().enumerate().max_by_key(|it| it.1 % 4)),
    (s.iter().min_by(|a, b| (*a / 4).cmp(&(*b / 4))), s.iter().map(|&it| it as f32).max_by(f32::total_cmp)),
    (s.iter().any(|&it| it == n), s.iter().all(|&it| it > n), s.iter().position(|&it| it == n), s.iter().rposition(|&it| it == n)),
    { let mut items = s.iter(); (items.find(|&&it| it > n), items.rfind(|&&it| it < n), items.find_map(|it| it.checked_sub(n))) },
    (s.iter().try_fold(n, |rest, &it| rest.checked_sub(it)), s.iter().try_for_each(|&it| if it == n { Err(it) } else { Ok(()) }).err()),
    (evens(s).count(), evens(s).last(), evens(s).nth(i), Countdown(i).eq((0..j).rev()), s.iter().ne(&s[..len / 2])),
    { let mut seen = 0; s.iter().inspect(|&&it| seen += it).skip(i).for_each(drop); seen },
]);
