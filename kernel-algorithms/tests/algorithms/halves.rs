//! Random tensors of halves in any layout, and the kernels that each device can run on them.

use fastrand::Rng;
use kernel_algorithms::{__private::Method, Half, Result};
use kernel_runtime::{Buffer, Device, View, ViewMut};
use test_support::{Need, has, not_applicable};

use crate::support::gpu;

/// The amount of work that a device can do in a moment.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Effort {
    Least,
    Little,
    Much,
}

pub(crate) fn for_each_method(check: impl Fn(&Device, Effort) -> Result<()>) {
    let mut plans = vec![(Device::cpu(), Effort::Little), (Device::sanitizer(), Effort::Least)];
    plans.extend(gpu().map(|gpu| (gpu, Effort::Much)));
    for (device, effort) in plans {
        for method in [Method::Plain, Method::Portable, Method::Hopper] {
            let can_run = match method {
                Method::Plain => true,
                Method::Portable => !device.is_gpu() || device.compute_capability() >= Some(80),
                Method::Hopper => device.is_gpu() && is_hopper(&device),
            };
            if !can_run {
                not_applicable(format!("{device} cannot run the method {method:?}"));
                continue;
            }
            println!("{method:?} on {device}");
            method.force(|| check(&device, effort)).unwrap();
        }
    }
}

/// Returns whether `gpu` has the architecture sm_90, and skips if not.
pub(crate) fn is_hopper(gpu: &Device) -> bool {
    has(Need::Hopper, "a GPU of sm_90", gpu.compute_capability() == Some(90))
}

/// The layout of a view in its buffer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    /// Whether the view's axes are reversed.
    is_transposed: bool,
    /// The elements before each row of the buffer.
    skip: usize,
    /// The number that the length of the buffer's rows is a multiple of.
    pitch: usize,
}

pub(crate) const DENSE: Layout = Layout { is_transposed: false, skip: 0, pitch: 1 };
pub(crate) const PADDED: Layout = Layout { is_transposed: false, skip: 8, pitch: 8 };
pub(crate) const SHIFTED: Layout = Layout { is_transposed: false, skip: 3, pitch: 8 };
pub(crate) const TRANSPOSED: Layout = Layout { is_transposed: true, skip: 8, pitch: 8 };

/// Numbers between -1 and 1, in a buffer that has NaN wherever the view does not reach.
pub(crate) struct Sample<T: Half, const N: usize> {
    buffer: Buffer<T>,
    values: Vec<T>,
    layout: Layout,
    outer: [usize; N],
    width: usize,
}

impl<T: Half, const N: usize> Sample<T, N> {
    pub(crate) fn new(device: &Device, mut outer: [usize; N], layout: Layout, rng: &mut Rng) -> Result<Self> {
        if layout.is_transposed {
            outer.reverse();
        }
        let width = outer[N - 1];
        outer[N - 1] = (layout.skip + width).next_multiple_of(layout.pitch);
        // Each row is a random piece of this, which is quick even in a debug build.
        let pool = Vec::from_iter((0..width + 4096).map(|_| T::from_f32(rng.f32() * 2.0 - 1.0)));
        let mut values = vec![T::NAN; outer.iter().product()];
        for row in values.chunks_mut(outer[N - 1].max(1)) {
            row[layout.skip..][..width].copy_from_slice(&pool[rng.usize(..4096)..][..width]);
        }
        Ok(Self { buffer: device.upload(&values)?, values, layout, outer, width })
    }

    pub(crate) fn view(&self) -> View<'_, T, N> {
        let view = self.buffer.view(self.outer).unwrap().narrow(N - 1, self.layout.skip..self.layout.skip + self.width);
        if self.layout.is_transposed { view.t() } else { view }
    }

    pub(crate) fn view_mut(&mut self) -> ViewMut<'_, T, N> {
        let view =
            self.buffer.view_mut(self.outer).unwrap().narrow(N - 1, self.layout.skip..self.layout.skip + self.width);
        if self.layout.is_transposed { view.t() } else { view }
    }

    /// Fetches what the device has written, which must all be within the view.
    pub(crate) fn download(&mut self) -> Result<()> {
        self.values = self.buffer.to_vec()?;
        for row in self.values.chunks(self.outer[N - 1].max(1)) {
            let (before, after) = (&row[..self.layout.skip], &row[self.layout.skip + self.width..]);
            assert!(before.iter().chain(after).all(|it| it.is_nan()), "an element outside the view was written");
        }
        Ok(())
    }

    pub(crate) fn at(&self, mut index: [usize; N]) -> f64 {
        if self.layout.is_transposed {
            index.reverse();
        }
        self.values[(0..N).fold(0, |offset, axis| offset * self.outer[axis] + index[axis]) + self.layout.skip].to_f64()
    }
}

/// Returns all indices below `len`, or `most` of them that include both ends.
pub(crate) fn some_of(len: usize, most: usize, rng: &mut Rng) -> Vec<usize> {
    if len <= most { Vec::from_iter(0..len) } else { (2..most).map(|_| rng.usize(..len)).chain([0, len - 1]).collect() }
}
