//! Reductions, scans and selections.

use kernel_algorithms::{self as algorithms, Indexed, partition_if, select_if};
use kernel_runtime::{Element, device};

use self::predicate::Below;
use super::{Bench, Case, Family, Result, SIZES, clock::Times, library::Library, pair::Pair};

pub(crate) const REDUCE: Family = Family {
    source: include_str!("reduce.cu"),
    flags: &[],
    cases: &[
        Case { name: "sum f32", sizes: SIZES, run: sum },
        Case { name: "max u32", sizes: SIZES, run: max },
        Case { name: "argmin f32", sizes: SIZES, run: argmin },
        Case { name: "segments of 100 u32", sizes: SIZES, run: segmented_sum::<100> },
        Case { name: "segments of 10000 u32", sizes: SIZES, run: segmented_sum::<10_000> },
    ],
};

pub(crate) const SCAN: Family = Family {
    source: include_str!("scan.cu"),
    flags: &[],
    cases: &[
        Case { name: "exclusive sum u32", sizes: SIZES, run: exclusive_sum },
        Case { name: "inclusive sum f32", sizes: SIZES, run: inclusive_sum },
        Case { name: "inclusive sum u64", sizes: &[1 << 16, 1 << 22, 1 << 27], run: wide_sum },
    ],
};

pub(crate) const SELECT: Family = Family {
    source: include_str!("select.cu"),
    flags: &[],
    cases: &[
        Case { name: "select if u32", sizes: SIZES, run: select_if },
        Case { name: "select flagged u32", sizes: SIZES, run: select },
        Case { name: "partition if u32", sizes: SIZES, run: partition_if },
    ],
};

/// The threshold of selections, which half of the words are below.
const LIMIT: u32 = 1 << 31;

#[device]
mod predicate {
    #[derive(Clone, Copy)]
    pub(super) struct Below(pub(super) u32);

    impl kernel_algorithms::Predicate<u32> for Below {
        fn test(&self, value: u32) -> bool {
            value < self.0
        }
    }
}

fn at<T: Element>(pair: &Pair<T>) -> u64 {
    pair.theirs.address()
}

/// Compares loosely, since CUB's float scan adds thousands of tiles' totals one after another, and rounds at each.
fn is_close(ours: f32, theirs: f32) -> bool {
    (ours - theirs).abs() <= 1e-3 * theirs.abs()
}

fn sum(bench: &Bench, library: &Library, len: usize) -> Result<Times> {
    let (values, mut total) = (bench.floats.ours.slice(..len), Pair::zeros(bench.device, 1)?);
    let theirs = library.launcher("sum", [at(&bench.floats), at(&total), len as u64])?;
    let times = bench.race(|| algorithms::sum(bench.device, &values, &mut total.ours), theirs)?;
    total.compare(1, is_close).map(|()| times)
}

fn max(bench: &Bench, library: &Library, len: usize) -> Result<Times> {
    let (values, mut total) = (bench.words.ours.slice(..len), Pair::zeros(bench.device, 1)?);
    let theirs = library.launcher("maximum", [at(&bench.words), at(&total), len as u64])?;
    let times = bench.race(|| algorithms::max(bench.device, &values, &mut total.ours), theirs)?;
    total.compare(1, |a, b| a == b).map(|()| times)
}

fn argmin(bench: &Bench, library: &Library, len: usize) -> Result<Times> {
    let (values, mut best) = (bench.floats.ours.slice(..len), Pair::<Indexed<f32>>::zeros(bench.device, 1)?);
    let theirs = library.launcher("argmin", [at(&bench.floats), at(&best), len as u64])?;
    let times = bench.race(|| algorithms::argmin(bench.device, &values, &mut best.ours), theirs)?;
    best.compare(1, |a, b| a == b).map(|()| times)
}

fn segmented_sum<const MEAN: usize>(bench: &Bench, library: &Library, len: usize) -> Result<Times> {
    let (mut rng, segments) = (fastrand::Rng::with_seed(2), len / MEAN);
    let offsets = Vec::from_iter((0..segments).map(|it| it * MEAN + rng.usize(..MEAN)).chain([len]));
    let (values, offsets) = (bench.words.ours.slice(..len), Pair::upload(bench.device, &offsets)?);
    let mut totals = Pair::zeros(bench.device, segments)?;
    let theirs = library.launcher("segmented_sum", [at(&bench.words), at(&totals), segments as u64, at(&offsets)])?;
    let ours = || algorithms::segmented_sum(bench.device, &values, &offsets.ours, &mut totals.ours);
    let times = bench.race(ours, theirs)?;
    totals.compare(segments, |a, b| a == b).map(|()| times)
}

fn exclusive_sum(bench: &Bench, library: &Library, len: usize) -> Result<Times> {
    let (values, mut out) = (bench.words.ours.slice(..len), Pair::zeros(bench.device, len)?);
    let theirs = library.launcher("exclusive_sum", [at(&bench.words), at(&out), len as u64])?;
    let times = bench.race(|| algorithms::exclusive_sum(bench.device, &values, &mut out.ours), theirs)?;
    out.compare(len, |a, b| a == b).map(|()| times)
}

fn inclusive_sum(bench: &Bench, library: &Library, len: usize) -> Result<Times> {
    let (values, mut out) = (bench.floats.ours.slice(..len), Pair::zeros(bench.device, len)?);
    let theirs = library.launcher("inclusive_sum", [at(&bench.floats), at(&out), len as u64])?;
    let times = bench.race(|| algorithms::inclusive_sum(bench.device, &values, &mut out.ours), theirs)?;
    out.compare(len, is_close).map(|()| times)
}

fn wide_sum(bench: &Bench, library: &Library, len: usize) -> Result<Times> {
    let (values, mut out) = (bench.words.ours.cast::<u64>()?.slice(..len), Pair::zeros(bench.device, len)?);
    let theirs = library.launcher("wide_sum", [at(&bench.words), at(&out), len as u64])?;
    let times = bench.race(|| algorithms::inclusive_sum(bench.device, &values, &mut out.ours), theirs)?;
    out.compare(len, |a, b| a == b).map(|()| times)
}

fn compare_kept(kept: &Pair<u32>, count: &Pair<usize>) -> Result<()> {
    count.compare(1, |a, b| a == b)?;
    kept.compare(count.ours.to_vec()?[0], |a, b| a == b)
}

fn select_if(bench: &Bench, library: &Library, len: usize) -> Result<Times> {
    let (dev, values) = (bench.device, bench.words.ours.slice(..len));
    let (mut kept, mut count) = (Pair::zeros(dev, len)?, Pair::zeros(dev, 1)?);
    let theirs = library.launcher("select_if", [at(&bench.words), at(&kept), len as u64, at(&count), LIMIT.into()])?;
    let ours = || select_if!(u32, Below, dev, &values, Below(LIMIT), &mut kept.ours, &mut count.ours);
    let times = bench.race(ours, theirs)?;
    compare_kept(&kept, &count).map(|()| times)
}

fn select(bench: &Bench, library: &Library, len: usize) -> Result<Times> {
    let (dev, values, mut rng) = (bench.device, bench.words.ours.slice(..len), fastrand::Rng::with_seed(3));
    let flags = Pair::upload(dev, &Vec::from_iter((0..len).map(|_| rng.bool())))?;
    let (mut kept, mut count) = (Pair::zeros(dev, len)?, Pair::zeros(dev, 1)?);
    let theirs = library.launcher("flagged", [at(&bench.words), at(&kept), len as u64, at(&count), at(&flags)])?;
    let times =
        bench.race(|| algorithms::select(dev, &values, &flags.ours, &mut kept.ours, &mut count.ours), theirs)?;
    compare_kept(&kept, &count).map(|()| times)
}

/// Times a partition. CUB puts the other values at the end of the one output, backwards, so only the tests check ours.
fn partition_if(bench: &Bench, library: &Library, len: usize) -> Result<Times> {
    let (dev, values, mut rest) = (bench.device, bench.words.ours.slice(..len), bench.device.zeros::<u32>(len)?);
    let (mut kept, mut count) = (Pair::zeros(dev, len)?, Pair::zeros(dev, 1)?);
    let theirs =
        library.launcher("partition_if", [at(&bench.words), at(&kept), len as u64, at(&count), LIMIT.into()])?;
    let ours = || partition_if!(u32, Below, dev, &values, Below(LIMIT), &mut kept.ours, &mut rest, &mut count.ours);
    let times = bench.race(ours, theirs)?;
    compare_kept(&kept, &count).map(|()| times)
}
