//! Checks that a kernel and its baseline agree, then times both in the same way.

use std::{ops::Range, time::Instant};

use cudarc::driver::sys::CUevent_flags;
use fastrand::Rng;
use kernel_runtime::{Buffer, Device, Element, Grid, trace};

use crate::{
    Result,
    baseline::{Args, Baseline, Shape},
    data::{Agreement, Data, Sample},
};

/// Each side is timed this often, and the median counts.
const ROUNDS: usize = 21;

/// Launches of a kernel in one timing.
const BATCH: u32 = 4;

pub struct Contest<'a> {
    pub device: &'a Device,
    pub baseline: &'a Baseline,
    /// The kernel's, on both sides.
    pub name: &'a str,
    pub rng: Rng,
    pub agreement: Agreement,
}

pub struct Outcome {
    pub times: Times,
    pub difference: f64,
    pub checks_left: usize,
    /// Why the launch got the checked variant, if it did.
    pub failed_condition: Option<String>,
}

/// Seconds for one launch.
#[derive(Clone, Copy)]
pub struct Times {
    pub ours: f64,
    pub theirs: f64,
}

impl Times {
    pub fn ratio(self) -> f64 {
        self.ours / self.theirs
    }
}

type Launcher<'a> = &'a mut dyn FnMut() -> Result<()>;

impl Contest<'_> {
    /// Outputs start random too, so that an element that one side does not write shows.
    pub fn random<T: Sample>(&mut self, len: usize) -> Result<Data<T>> {
        let values: Vec<T> = (0..len).map(|_| T::random(&mut self.rng)).collect();
        self.upload(&values)
    }

    pub fn random_in(&mut self, range: Range<f32>, len: usize) -> Result<Data<f32>> {
        let values: Vec<f32> = (0..len).map(|_| range.start + self.rng.f32() * (range.end - range.start)).collect();
        self.upload(&values)
    }

    pub fn upload<T: Element>(&self, values: &[T]) -> Result<Data<T>> {
        Data::upload(self.device, values)
    }

    /// `args` are the baseline's, and `launch` launches the twin. Both write `output`.
    pub fn run<T: Sample>(
        &self,
        shape: Shape,
        args: Args<'_>,
        mut output: Data<T>,
        launch: impl Fn(&mut Buffer<T>, &Device, Grid) -> kernel_runtime::Result<()>,
    ) -> Result<Outcome> {
        let mut theirs = self.baseline.launcher(self.name, shape, args)?;
        theirs()?;
        let (launched, launches) = trace(|| launch(&mut output.ours, self.device, shape.grid()));
        launched?;
        let difference = self.compare(&output)?;

        let mut ours = || Ok(launch(&mut output.ours, self.device, shape.grid())?);
        let times = self.race_on_gpu(&mut ours, &mut theirs)?;
        let (checks_left, failed_condition) = (launches[0].checks_left(), launches[0].failed_condition());
        Ok(Outcome { times, difference, checks_left, failed_condition: failed_condition.map(String::from) })
    }

    /// How far the two copies differ, unless that is too far.
    pub fn compare<T: Sample>(&self, output: &Data<T>) -> Result<f64> {
        let difference = output.difference(self.agreement)?;
        if difference.is_nan() || difference > self.agreement.tolerance() {
            return Err(format!("`{}` differs from its baseline by {difference:.1e}", self.name).into());
        }
        Ok(difference)
    }

    /// By the GPU's clock, which leaves out what the host does.
    pub fn race_on_gpu<'a>(&self, ours: Launcher<'a>, theirs: Launcher<'a>) -> Result<Times> {
        interleave(ours, theirs, |launch| self.time_on_gpu(launch))
    }

    /// By the host's clock, with `batch` calls in one timing.
    pub fn race_on_host<'a>(&self, batch: u32, ours: Launcher<'a>, theirs: Launcher<'a>) -> Result<Times> {
        interleave(ours, theirs, |launch| self.time_on_host(batch, launch))
    }

    fn time_on_gpu(&self, launch: Launcher<'_>) -> Result<f64> {
        let stream = self.baseline.context.default_stream();
        let mark = || stream.record_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
        // While this one runs, the rest are queued, so the GPU never waits for the host between the events.
        launch()?;
        let start = mark()?;
        (0..BATCH).try_for_each(|_| launch())?;
        let end = mark()?;
        self.device.synchronize()?;
        Ok(f64::from(start.elapsed_ms(&end)?) / 1e3 / f64::from(BATCH))
    }

    /// Includes the wait at the end, and with it whatever bookkeeping a launch put off.
    fn time_on_host(&self, batch: u32, launch: Launcher<'_>) -> Result<f64> {
        let start = Instant::now();
        (0..batch).try_for_each(|_| launch())?;
        self.device.synchronize()?;
        Ok(start.elapsed().as_secs_f64() / f64::from(batch))
    }
}

/// The sides take turns, and take turns to go first, so that a change of clock speed hits both alike.
fn interleave<'a>(
    ours: Launcher<'a>,
    theirs: Launcher<'a>,
    time: impl Fn(Launcher<'_>) -> Result<f64>,
) -> Result<Times> {
    let mut sides = [(ours, Vec::new()), (theirs, Vec::new())];
    for round in 0..=ROUNDS {
        for side in [round % 2, 1 - round % 2] {
            let (launch, samples) = &mut sides[side];
            samples.push(time(launch)?);
        }
    }
    let [ours, theirs] = sides.map(|(_, mut samples)| {
        let warm = &mut samples[1..];
        *warm.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1
    });
    Ok(Times { ours, theirs })
}
