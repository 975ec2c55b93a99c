//! Radix sorts, against CUB's. Both sides leave their input unsorted.

use std::fmt::Debug;

use kernel_algorithms::{Primitive, sort_into, sort_pairs_into};

use super::{Bench, Case, Family, Library, Pair, Result, SIZES, Times};

pub(crate) const FAMILY: Family = Family {
    source: include_str!("sort.cu"),
    flags: &[],
    cases: &[
        Case { name: "sort u32", sizes: SIZES, run: |bench, cub, len| keys(bench, cub, "sort_u32", &bench.words, len) },
        Case {
            name: "sort f32",
            sizes: SIZES,
            run: |bench, cub, len| keys(bench, cub, "sort_f32", &bench.floats, len),
        },
        Case { name: "sort pairs", sizes: SIZES, run: pairs },
    ],
};

fn keys<K: Primitive + PartialEq + Debug>(
    bench: &Bench,
    cub: &Library,
    rival: &str,
    keys: &Pair<K>,
    len: usize,
) -> Result<Times> {
    let mut sorted = Pair::zeros(bench.device, len)?;
    let theirs = cub.launcher(rival, [keys.theirs.address(), sorted.theirs.address(), len as u64])?;
    let times = bench.race(|| sort_into(bench.device, &keys.ours.slice(..len), &mut sorted.ours), theirs)?;
    sorted.compare(len, |a, b| a == b).map(|()| times)
}

fn pairs(bench: &Bench, cub: &Library, len: usize) -> Result<Times> {
    let Bench { device, words, floats, .. } = bench;
    let (mut sorted, mut moved) = (Pair::zeros(device, len)?, Pair::zeros(device, len)?);
    let args =
        [words.theirs.address(), sorted.theirs.address(), len as u64, floats.theirs.address(), moved.theirs.address()];
    let (keys, values) = (words.ours.slice(..len), floats.ours.slice(..len));
    let ours = || sort_pairs_into(*device, &keys, &values, &mut sorted.ours, &mut moved.ours);
    let times = bench.race(ours, cub.launcher("sort_pairs", args)?)?;
    sorted.compare(len, |a, b| a == b)?;
    moved.compare(len, |a, b| a == b).map(|()| times)
}
