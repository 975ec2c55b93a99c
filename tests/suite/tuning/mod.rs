//! Ordinary kernels at sizes for which a GPU picks a tuned variant. Every device must give the host's bits.

use std::{fmt::Debug, ops::Range, panic::Location, thread};

use kernel_runtime::{Call, Element, LaunchSize, Result, prelude::*, trace};

use crate::support::*;

mod arrays;
mod kernels;
mod measuring;

use self::kernels::*;

/// The kind of variant that a launch is to get on a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Expect {
    Merged,
    /// An array of structs has both, and the cost model chooses by the size.
    MergedOrCoalesced,
    Batched,
    Unmerged,
    Named(&'static str),
    /// The heuristics are free to choose.
    Any,
}

use Expect::*;

impl Expect {
    fn allows(self, name: &str) -> bool {
        match self {
            Merged => name.starts_with("merged"),
            MergedOrCoalesced => Merged.allows(name) || name == "coalesced",
            Batched => name.starts_with("batched"),
            Unmerged => !name.starts_with("merged"),
            Named(wanted) => name == wanted,
            Any => true,
        }
    }

    fn merged_if(is_aligned: bool) -> Self {
        if is_aligned { Merged } else { Any }
    }
}

/// A test's launches. One that got the wrong variant fails the test only at its end, so as to hide no wrong result.
#[derive(Default)]
struct Launcher {
    misses: Vec<String>,
}

impl Launcher {
    #[track_caller]
    fn launch(&mut self, call: Call<'_>, size: impl LaunchSize, expected: Expect) {
        let (dev, kernel) = (device(), call.kernel());
        let (result, launches) = trace(|| call.launch(&dev, size));
        result.unwrap();
        let variants = if dev.is_gpu() { vec![launches[0].variant()] } else { kernel.variants() };
        let names: Vec<_> = variants.iter().map(|variant| variant.name()).collect();
        let is_pinned = std::env::var_os("KERNEL_TEST_VARIANT").is_some();
        if !is_pinned && !names.iter().any(|name| expected.allows(name)) {
            self.misses.push(format!("{}: {} is {names:?}, not {expected:?}", Location::caller(), kernel.name()));
        }
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        assert!(self.misses.is_empty() || thread::panicking(), "{:#?}", self.misses);
    }
}

/// Chooses a size: enough to fill a GPU when threads are merged, and little elsewhere.
fn scaled<T>(on_gpu: T, elsewhere: T) -> T {
    if device().is_gpu() { on_gpu } else { elsewhere }
}

/// Lists lengths, each with the number of elements that go before the slice.
fn lines() -> [(usize, usize); 4] {
    let n = scaled(1 << 20, 256);
    [(n, 0), (n + 37, 0), (n - 1, 16), (n + 2, 1)]
}

/// Lists widths and heights, each with the number of elements that go before the slice.
fn planes() -> [(usize, usize, usize); 4] {
    let (width, height) = scaled((1408, 1024), (20, 8));
    [(width, height, 0), (width + 4, height + 3, 0), (width + 1, height - 1, 0), (width, height, 3)]
}

fn noise(len: usize, seed: u32) -> impl Iterator<Item = u32> {
    (0..len as u32)
        .map(move |i| (i ^ seed << 24).wrapping_mul(0x9e37_79b9).rotate_left(15).wrapping_mul(0x85eb_ca6b) >> 8)
}

/// Makes floats of which none is zero or NaN, so that equal values have equal bits.
fn floats(len: usize, seed: u32) -> Vec<f32> {
    noise(len, seed).map(|bits| 0.5 + bits as f32 / 3e6).collect()
}

/// Data in the middle of a buffer, between elements that must not change.
struct Fenced<T: Element> {
    buffer: Buffer<T>,
    before: Vec<T>,
    range: Range<usize>,
}

impl<T: Element + PartialEq + Debug> Fenced<T> {
    fn new(data: &[T], skip: usize) -> Self {
        let fence = || data.iter().cycle().skip(1);
        let before: Vec<T> = fence().take(skip).chain(data).chain(fence().take(64)).copied().collect();
        Self { buffer: device().upload(&before).unwrap(), before, range: skip..skip + data.len() }
    }

    fn get(&self) -> kernel_runtime::Slice<'_, T> {
        self.buffer.slice(self.range.clone())
    }

    fn get_mut(&mut self) -> kernel_runtime::SliceMut<'_, T> {
        self.buffer.slice_mut(self.range.clone())
    }

    #[track_caller]
    fn assert_is(&self, expected: impl Fn(usize) -> T) {
        let Self { buffer, before, range } = self;
        for (at, found) in buffer.to_vec().unwrap().into_iter().enumerate() {
            let wanted = if range.contains(&at) { expected(at - range.start) } else { before[at] };
            assert_eq!(found, wanted, "at {at}, with the data at {range:?}");
        }
    }
}

#[test]
fn elements_of_every_width() {
    let mut launcher = Launcher::default();
    for (n, skip) in lines() {
        let (x, y, expected) = (floats(n, 1), floats(n, 2), Expect::merged_if(skip % 16 == 0));
        let mut out = Fenced::new(&y, skip);
        launcher.launch(saxpy(1.7, &Fenced::new(&x, skip).get(), &mut out.get_mut()), n, expected);
        out.assert_is(|i| 1.7f32.mul_add(x[i], y[i]));

        let bytes: Vec<u8> = noise(n, 3).map(|it| it as u8).collect();
        let mut out = Fenced::new(&bytes, skip);
        launcher.launch(brighten(&mut out.get_mut(), 90), n, expected);
        out.assert_is(|i| bytes[i].saturating_add(90));

        let (halves, wide): (Vec<_>, Vec<_>) = x.iter().map(|&it| (f16::from_f32(it), f64::from(it))).unzip();
        let mut out = Fenced::new(&wide, skip);
        launcher.launch(widen(n as i32, &Fenced::new(&halves, 0).get(), &mut out.get_mut()), n, expected);
        out.assert_is(|i| wide[i] / f64::from(halves[i].to_f32()));

        let points: Vec<_> = (0..n).map(|i| Point { x: x[i], y: y[i], hits: i as u32 }).collect();
        let mut out = Fenced::new(&points, skip);
        launcher.launch(turn(&mut out.get_mut()), n, if expected == Merged { MergedOrCoalesced } else { Any });
        out.assert_is(|i| Point { x: y[i], y: x[i] + y[i], hits: i as u32 + 1 });
    }
}

#[test]
fn the_threads_of_a_short_launch_are_those_that_it_counts() -> Result<()> {
    let mut launcher = Launcher::default();
    for (n, skip) in lines() {
        let (mut marks, mut count) = (Fenced::new(&vec![7; n + 5000], skip), device().zeros(1)?);
        launcher.launch(count_threads(&mut marks.get_mut(), &mut count), n, Any);
        let count = count.to_vec()?[0];
        assert!((n..n + 1024).contains(&(count as usize)), "{count} for {n}");
        marks.assert_is(|i| if i < count as usize { 7 + count } else { 7 });
    }
    Ok(())
}

#[test]
fn a_kernel_that_knows_its_block_is_not_merged() {
    let mut launcher = Launcher::default();
    let n = lines()[0].0;
    let mut out = Fenced::new(&vec![1; n], 0);
    launcher.launch(add_lane(&mut out.get_mut()), n, Unmerged);
    out.assert_is(|i| 1 + i as u32 % 32);

    let (x, mut out) = (floats(n, 1), Fenced::new(&vec![1.0; n], 0));
    launcher.launch(saxpy(1.0, &x, &mut out.get_mut()), Grid::new(n / 64, 64), Unmerged);
    out.assert_is(|i| x[i] + 1.0);
}

#[test]
fn a_loop_over_the_grid_updates_each_element_once() {
    let mut launcher = Launcher::default();
    for ((n, skip), share) in lines().into_iter().zip([1, 3, 13, 40]) {
        let x = floats(n, 4);
        let mut out = Fenced::new(&x, skip);
        launcher.launch(grow(&mut out.get_mut()), n / share, Any);
        out.assert_is(|i| x[i] * 1.5 + 1.0);
    }
}

#[test]
fn stencils_keep_their_borders() -> Result<()> {
    let mut launcher = Launcher::default();
    for (width, height, skip) in planes() {
        let (image, expected) = (floats(width * height, 5), Expect::merged_if(skip == 0 && width % 4 == 0));
        let (from, mut out) = (Fenced::new(&image, skip), Fenced::new(&image, skip));
        launcher.launch(blur(width as i32, height as i32, &from.get(), &mut out.get_mut()), [width, height], expected);
        out.assert_is(|i| {
            let (x, y) = (i % width, i / width);
            let (xs, ys) = ([x.max(1) - 1, x, (x + 1).min(width - 1)], [y.max(1) - 1, y, (y + 1).min(height - 1)]);
            ys.iter().fold(0.0, |sum, y| xs.iter().fold(sum, |sum, x| sum + image[y * width + x]))
        });

        // The views are narrower than their rows.
        let (mut out, columns) = (Fenced::new(&image, skip), width - 4);
        let (whole, mut whole_out) = (from.get(), out.get_mut());
        let view = whole.view([height, width])?.narrow(1, 0..columns);
        let mut view_out = whole_out.view_mut([height, width])?.narrow(1, 0..columns);
        launcher.launch(slope(&view, &mut view_out), [columns, height], expected);
        out.assert_is(|i| match (i % width, i / width) {
            (x, y) if x + 1 < columns && y > 0 => image[i + 1] + image[i - width] * 0.25,
            _ => image[i],
        });
    }
    Ok(())
}

#[test]
fn a_stencil_in_three_dimensions() {
    let mut launcher = Launcher::default();
    for [nx, ny, nz] in scaled([[128, 128, 96], [131, 125, 97]], [[8, 6, 4], [7, 5, 3]]) {
        let u = floats(nx * ny * nz, 6);
        let mut out = Fenced::new(&u, 0);
        launcher.launch(relax(nx, ny, nz, &u, &mut out.get_mut()), [nx, ny, nz], Expect::merged_if(nx % 4 == 0));
        out.assert_is(|i| {
            let is_inner =
                [(i % nx, nx), (i / nx % ny, ny), (i / nx / ny, nz)].iter().all(|&(at, n)| at > 0 && at + 1 < n);
            if is_inner { u[i - 1] + u[i + 1] + u[i - nx] + u[i + nx] + u[i - nx * ny] + u[i + nx * ny] } else { u[i] }
        });
    }
}

#[test]
fn a_product_of_matrices_sums_in_order() {
    let mut launcher = Launcher::default();
    for ((n, m, skip), depth) in planes().into_iter().zip([12, 13, 9, 3]) {
        let (a, b) = (floats(m * depth, 7), floats(depth * n, 8));
        let (mut c, expected) = (Fenced::new(&floats(m * n, 9), skip), Expect::merged_if(skip == 0 && depth % 4 == 0));
        launcher.launch(matmul(m, n, depth, &a, &b, &mut c.get_mut()), [n, m], expected);
        c.assert_is(|i| (0..depth).fold(0.0, |sum, k| a[i / n * depth + k].mul_add(b[k * n + i % n], sum)));
    }
}

/// Asserts that the panic is of the thread with this global index, whichever block the runtime chose.
#[track_caller]
fn assert_panics_at<T>(result: Result<T>, message: &str, [x, y]: [usize; 2]) {
    let error = error_of(result);
    let mut blocks = (0..=10).flat_map(|width| (0..=10 - width).map(move |height| (1 << width, 1 << height)));
    let names = |(w, h): (usize, usize)| {
        error.ends_with(&format!("{message} (block ({}, {}, 0), thread ({}, {}, 0))", x / w, y / h, x % w, y % h))
    };
    assert!(blocks.any(names), "{error:?} is not of thread {x}, {y}");
}

#[test]
fn a_gather_names_the_thread_with_the_bad_index() {
    let mut launcher = Launcher::default();
    for (n, skip) in lines() {
        let (table, mut indices) = (floats(1000, 1), noise(n, 2).map(|it| it % 1000).collect::<Vec<_>>());
        let (mut out, expected) = (Fenced::new(&floats(n, 3), skip), Expect::merged_if(skip % 16 == 0));
        launcher.launch(gather(&table, &indices, &mut out.get_mut()), n, expected);
        out.assert_is(|i| table[indices[i] as usize]);

        for bad in [n / 3 + 1, n - 1] {
            let good = std::mem::replace(&mut indices[bad], 1234);
            let mut out = device().zeros(n).unwrap();
            launcher.launch(gather(&table, &indices, &mut out), n, Merged);
            assert_panics_at(out.to_vec(), "the len is 1000 but the index is 1234", [bad, 0]);
            indices[bad] = good;
        }
    }
}

#[test]
fn a_division_by_zero_names_its_thread_in_two_dimensions() -> Result<()> {
    let mut launcher = Launcher::default();
    let (width, height, _) = planes()[1];
    let (x, y) = (width / 2 + 1, height - 4);
    let mut divisors = vec![3; width * height];
    divisors[y * width + x] = 0;
    let mut out = device().upload(&divisors)?;
    launcher.launch(invert(width, height, &mut out), [width, height], Merged);
    assert_panics_at(out.to_vec(), "attempt to divide by zero", [x, y]);
    Ok(())
}

#[test]
fn sparse_rows_of_every_length() {
    let mut launcher = Launcher::default();
    let rows = scaled(100_003, 61);
    let starts: Vec<u32> = (0..=rows as u32).map(|row| row / 20 * 190 + (0..row % 20).sum::<u32>()).collect();
    let len = starts[rows] as usize;
    let (values, x, mut columns) =
        (floats(len, 1), floats(500, 2), noise(len, 3).map(|it| it % 500).collect::<Vec<_>>());
    let mut out = Fenced::new(&floats(rows, 4), 1);
    launcher.launch(spmv(&starts, &columns, &values, &x, &mut out.get_mut()), rows, Batched);
    out.assert_is(|row| {
        (starts[row] as usize..starts[row + 1] as usize)
            .fold(0.0, |sum, k| values[k].mul_add(x[columns[k] as usize], sum))
    });

    // Of two in one batch, the first is reported.
    let (row, mut out) = (rows / 40 * 20 + 17, device().zeros(rows).unwrap());
    columns[starts[row] as usize + 5..][..2].copy_from_slice(&[777, 888]);
    launcher.launch(spmv(&starts, &columns, &values, &x, &mut out), rows, Batched);
    assert_panics_at(out.to_vec(), "the len is 500 but the index is 777", [row, 0]);
}
