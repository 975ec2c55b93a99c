//! The library has std's impls and no others, since which exist decides what a method's name means.

use std::{
    iter,
    num::Wrapping,
    ops::{Add, Deref, Neg},
};

use kernel_runtime::prelude::*;

use self::own::{Fallback, Kind};
use super::{agrees, pairs};

#[device]
mod own {
    use std::{iter, option};

    /// Methods that apply only where std's of the same name do not, since they borrow once more.
    pub trait Fallback {
        fn neg(&self) -> u8 {
            1
        }

        fn len(&self) -> usize {
            99
        }
    }

    impl Fallback for u32 {}
    impl Fallback for std::ops::Range<u64> {}

    /// Tells apart types that share their code here.
    pub trait Kind {
        fn kind(&self) -> u8;
    }

    impl<T> Kind for iter::Once<T> {
        fn kind(&self) -> u8 {
            1
        }
    }

    impl<T> Kind for option::IntoIter<T> {
        fn kind(&self) -> u8 {
            2
        }
    }

    impl<I> Kind for iter::Copied<I> {
        fn kind(&self) -> u8 {
            3
        }
    }

    impl<I, F> Kind for iter::Map<I, F> {
        fn kind(&self) -> u8 {
            4
        }
    }
}

agrees!(present_and_absent, pairs(&[0, 1, 2, 5, 300, 0xd800]), |[a, b]: [u32; 2]| with { let s = [a, b, 7]; } [
    (a.neg(), Fallback::neg(&b), (a as i32).neg(), (0..u64::from(a)).len()),
    { let (double, from) = (|it| it * 2, |it| 400_000 - it); (double(u64::from(a)), from(b), u64::add(u64::from(a), 1 << 40)) },
    (iter::once(a).kind(), Some(a).into_iter().kind(), s.iter().copied().kind(), s.iter().map(|it| it).kind()),
    { let items = (a..b).peekable(); let mut ahead = (&items).clone(); ahead.next(); (items.count(), ahead.count()) },
    { let shared = &a; (*Deref::deref(&shared), Some(&b).as_deref().copied()) },
    [&Wrapping(a) * &Wrapping(b), -&Wrapping(a), &Wrapping(a) << &3, Wrapping(a).reverse_bits()].map(|it| it.0),
    (<(u32, u32, u32)>::from(s), <[u32; 2]>::from((a, b)), Option::<&u32>::from(&Some(a)).copied()),
    (s.iter().map(|it| it.checked_sub(1)).sum::<Option<u32>>(), s.iter().map(|&it| u8::try_from(it).map_err(|_| it)).product::<Result<u8, _>>().err()),
    (bool::try_from(a).ok(), char::try_from(a).ok(), char::from_u32(b).map(|it| u8::try_from(it).ok())),
    (<&[u32]>::default(), <[u32; 0]>::default(), <[u8; 32]>::default(), std::slice::Iter::<u8>::default().len(), <*const u8>::default().is_null()),
    (iter::repeat(a).take(b as usize).rev().len(), iter::repeat(a).nth_back(usize::MAX), Ok::<_, u8>(a).iter().next().copied()),
    (('\u{d7fd}'..='\u{e002}').nth(a as usize), ('a'..'z').rev().step_by(b as usize + 1).last(), ('\u{10fffd}'..).nth(a as usize)),
    (if a == 5 { iter::repeat(a).count() } else { 0 }, [[(); usize::MAX / 2]; 3][..a.min(3) as usize].as_flattened().len()),
    (a.checked_sub(b).as_slice().len(), s.into_iter().as_slice()[1], s.iter().as_ref().len(), s.iter().try_rfold(a, |rest, &it| rest.checked_sub(it))),
]);
