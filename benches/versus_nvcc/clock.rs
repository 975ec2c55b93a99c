//! Times two launchers in the same way.

use std::{sync::Arc, time::Instant};

use cudarc::driver::{CudaContext, sys::CUevent_flags};
use kernel_runtime::Device;

use super::Result;

/// Each side is timed this often, and the median counts.
pub const ROUNDS: usize = 21;

/// Each side of a long graph is timed this often.
const FEW_ROUNDS: usize = 3;

/// The launches of a kernel in one timing.
pub const BATCH: u32 = 4;

/// The seconds from which a kernel is timed alone, and not in a batch.
const LONG: f64 = 2e-3;

/// The seconds that one launch takes on each side.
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

#[derive(Clone, Copy)]
pub struct Clock<'a> {
    pub device: &'a Device,
    pub context: &'a Arc<CudaContext>,
}

impl Clock<'_> {
    /// Times both sides by the GPU's clock, which leaves out what the host does.
    pub fn race_on_gpu<'a>(self, ours: Launcher<'a>, theirs: Launcher<'a>) -> Result<Times> {
        let batch = if self.time_on_gpu(1, theirs)? < LONG { BATCH } else { 1 };
        interleave(ROUNDS, ours, theirs, |launch| self.time_on_gpu(batch, launch))
    }

    /// Times graphs of [`BATCH`] launches by the GPU's clock, and gives the times of one launch.
    #[allow(dead_code, reason = "other benchmarks share this file")]
    pub fn race_graphs<'a>(self, ours: Launcher<'a>, theirs: Launcher<'a>) -> Result<Times> {
        let rounds = if self.time_on_gpu(1, theirs)? < LONG { ROUNDS } else { FEW_ROUNDS };
        interleave(rounds, ours, theirs, |replay| Ok(self.time_on_gpu(1, replay)? / f64::from(BATCH)))
    }

    /// Times both sides by the host's clock, with `batch` calls in one timing.
    pub fn race_on_host<'a>(self, batch: u32, ours: Launcher<'a>, theirs: Launcher<'a>) -> Result<Times> {
        interleave(ROUNDS, ours, theirs, |launch| self.time_on_host(batch, launch))
    }

    /// The least of a few timings on the GPU.
    pub fn best(self, launch: Launcher<'_>) -> Result<f64> {
        (0..3).try_fold(f64::INFINITY, |least, _| Ok(self.time_on_gpu(2, launch)?.min(least)))
    }

    fn time_on_gpu(self, batch: u32, launch: Launcher<'_>) -> Result<f64> {
        let stream = self.context.default_stream();
        let mark = || stream.record_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
        // While this one runs, the rest are queued, so the GPU never waits for the host between the events.
        launch()?;
        let start = mark()?;
        (0..batch).try_for_each(|_| launch())?;
        let end = mark()?;
        self.device.synchronize()?;
        Ok(f64::from(start.elapsed_ms(&end)?) / 1e3 / f64::from(batch))
    }

    /// Times a batch, including the wait at its end, and with it whatever bookkeeping a launch put off.
    fn time_on_host(self, batch: u32, launch: Launcher<'_>) -> Result<f64> {
        let start = Instant::now();
        (0..batch).try_for_each(|_| launch())?;
        self.device.synchronize()?;
        Ok(start.elapsed().as_secs_f64() / f64::from(batch))
    }
}

/// Times the sides in turn. They also take turns to go first, so that a change of clock speed hits both alike.
fn interleave<'a>(
    rounds: usize,
    ours: Launcher<'a>,
    theirs: Launcher<'a>,
    time: impl Fn(Launcher<'_>) -> Result<f64>,
) -> Result<Times> {
    let mut sides = [(ours, Vec::new()), (theirs, Vec::new())];
    for round in 0..=rounds {
        for side in [round % 2, 1 - round % 2] {
            let (launch, samples) = &mut sides[side];
            samples.push(time(launch)?);
        }
    }
    let [ours, theirs] = sides.map(|(_, mut samples)| {
        let warm = &mut samples[1..];
        *warm.select_nth_unstable_by(rounds / 2, f64::total_cmp).1
    });
    Ok(Times { ours, theirs })
}
