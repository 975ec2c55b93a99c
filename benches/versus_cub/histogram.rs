//! Histograms of 256 bins, against CUB's.

use kernel_algorithms::{histogram, histogram_bytes};
use kernel_runtime::Buffer;

use super::{Bench, Case, Family, Library, Result, SIZES, Times, baseline::Memory};

const BINS: usize = 256;

pub(crate) const FAMILY: Family = Family {
    source: include_str!("histogram.cu"),
    flags: &[],
    cases: &[
        Case { name: "histogram bytes", sizes: SIZES, run: bytes },
        Case { name: "histogram f32", sizes: SIZES, run: floats },
    ],
};

fn bytes(bench: &Bench, cub: &Library, len: usize) -> Result<Times> {
    let bytes = bench.words.ours.cast()?.slice(..len);
    race(bench, cub, "of_bytes", bench.words.theirs.address(), len, |counts| {
        histogram_bytes(bench.device, &bytes, counts)
    })
}

fn floats(bench: &Bench, cub: &Library, len: usize) -> Result<Times> {
    let floats = bench.floats.ours.slice(..len);
    race(bench, cub, "of_floats", bench.floats.theirs.address(), len, |counts| {
        histogram(bench.device, &floats, 0.0..1.0, counts)
    })
}

fn race(
    bench: &Bench,
    cub: &Library,
    rival: &str,
    samples: u64,
    len: usize,
    count: impl Fn(&mut Buffer<u64>) -> kernel_algorithms::Result<()>,
) -> Result<Times> {
    let (mut ours, theirs, mut expected) = (bench.device.zeros(BINS)?, Memory::<u32>::zeros(BINS)?, [0; BINS]);
    let times = bench.race(|| count(&mut ours), cub.launcher(rival, [samples, theirs.address(), len as u64])?)?;
    theirs.read(0, &mut expected)?;
    if ours.to_vec()? == expected.map(u64::from) { Ok(times) } else { Err("the counts differ".into()) }
}
