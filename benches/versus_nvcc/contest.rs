//! Gives a case its data, checks that our kernel agrees with its rival, and times both.

use std::ops::Range;

use cudarc::driver::{DriverError, sys::CUresult};
use fastrand::Rng;
use kernel_runtime::{Buffer, Device, Element, Launch, Stream, trace};

use super::{
    Result,
    agreement::{Agreement, Differences},
    baseline::{Baseline, Memory},
    clock::{BATCH, Clock, Times},
    data::{Data, Sample},
    params::{self, Param},
    threads::{Shape, Target, Threads},
};

/// The launches that the runtime gets to settle on a variant and a block, before ours is timed.
const SETTLING: u32 = 56;

pub struct Contest<'a> {
    pub device: &'a Device,
    /// The kernel's name, which is the same on both sides.
    name: &'a str,
    rival: Rival<'a>,
    pub rng: Rng,
    pub agreement: Agreement,
}

#[derive(Clone, Copy)]
pub enum Rival<'a> {
    /// The twin, at full size.
    Twin(&'a Baseline),
    /// The case's reference, at a small size and with no timing. The twin's source is there to check its parameters.
    #[cfg_attr(test, allow(dead_code, reason = "only the tests compare with the host"))]
    Host { source: &'a str },
}

/// A case's description of its launch.
pub struct Plan {
    /// The problem's size, as the report shows it.
    pub size: String,
    pub threads: Threads,
    /// The arguments of the CUDA C++ twin.
    pub params: Vec<Param>,
    pub work: Work,
}

/// The work that any kernel with this algorithm must do.
#[derive(Clone, Copy)]
pub struct Work {
    /// The bytes of each input that it needs, read once, and of each output, written once.
    pub bytes: usize,
    /// The `f32` operations. A multiplication and an addition are two, and a math function is one.
    pub flops: usize,
}

pub struct Outcome {
    pub size: String,
    pub work: Work,
    pub difference: f64,
    /// The launch of our kernel.
    pub launch: Launch,
    /// The grid and block with which the twin was fastest.
    pub shape: Shape,
    /// The times of both sides, if the rival is a twin.
    pub timings: Option<Timings>,
}

#[derive(Clone, Copy)]
pub struct Timings {
    /// The times with the variant and block of our very first launch.
    pub first: Times,
    /// The times once the runtime has measured its choices.
    pub settled: Times,
}

impl<'a> Contest<'a> {
    pub fn new(device: &'a Device, name: &'a str, rival: Rival<'a>) -> Self {
        Self { device, name, rival, rng: Rng::with_seed(1), agreement: Agreement::Everywhere }
    }

    /// Chooses the size `full` against a twin, and `small` against the host.
    pub fn size<T>(&self, full: T, small: T) -> T {
        match self.rival {
            Rival::Twin(_) => full,
            Rival::Host { .. } => small,
        }
    }

    pub fn generate<T: Element + Copy + Send + Sync>(
        &mut self,
        len: usize,
        element: impl Fn(usize, &mut Rng) -> T + Sync,
    ) -> Result<Data<T>> {
        let theirs = matches!(self.rival, Rival::Twin(_)).then(|| Memory::zeros(len)).transpose()?;
        Data::generate(self.device, theirs, len, self.rng.u64(..), element)
    }

    /// Makes random data. Outputs start random too, so that an element that one side does not write shows.
    pub fn random<T: Sample>(&mut self, len: usize) -> Result<Data<T>> {
        self.generate(len, |_, rng| T::random(rng))
    }

    pub fn random_in(&mut self, range: Range<f32>, len: usize) -> Result<Data<f32>> {
        self.generate(len, |_, rng| range.start + rng.f32() * (range.end - range.start))
    }

    pub fn upload<T: Element + Copy + Send + Sync>(&mut self, values: &[T]) -> Result<Data<T>> {
        self.generate(values.len(), |index, _| values[index])
    }

    /// `launch` launches our kernel, and `reference` does the same on the host. They and the twin write `output`.
    pub fn run<T: Sample>(
        &self,
        Plan { size, threads, params, work }: Plan,
        mut output: Data<T>,
        launch: impl Fn(&mut Buffer<T>, Target<'_>) -> kernel_runtime::Result<()>,
        reference: impl FnOnce(&mut [T]),
    ) -> Result<Outcome> {
        let shapes = threads.shapes();
        let launch_on = |recording: Option<&Stream>, output: &mut Data<T>, shape| {
            launch(&mut output.ours, Target { device: self.device, recording, threads, shape })
        };
        let ours = |output: &mut Data<T>, shape| launch_on(None, output, shape);
        let traced = |output: &mut Data<T>, shape| {
            let (launched, mut launches) = trace(|| ours(output, shape));
            launched.map(|()| launches.remove(0))
        };
        match self.rival {
            Rival::Twin(baseline) => {
                let clock = Clock { device: self.device, context: &baseline.context };
                let theirs = |shape| baseline.launcher(self.name, shape, &params);
                // A graph keeps the choice of the moment at which it is recorded, and nothing has been measured yet.
                let record = |&shape: &Shape| {
                    let batch = |stream: &_| (0..BATCH).try_for_each(|_| launch_on(Some(stream), &mut output, shape));
                    self.device.stream()?.record(batch)
                };
                let first_launches = shapes.iter().map(record).collect::<kernel_runtime::Result<Vec<_>>>()?;

                // Both sides make as many launches, since a kernel may also write other buffers that it reads.
                let settle = |output: &mut Data<T>, shape| -> Result<()> {
                    for _ in 0..SETTLING / BATCH {
                        (0..BATCH).try_for_each(|_| theirs(shape)?().and_then(|()| Ok(ours(output, shape)?)))?;
                        self.device.synchronize()?;
                    }
                    Ok(())
                };
                // The results that are compared are those of the variant that the runtime has settled on.
                output.restored_after(self.device, |output| settle(output, shapes[0]))?;
                theirs(shapes[0])?()?;
                ours(&mut output, shapes[0])?;
                let difference = self.agreement.judge(output.differences()?)?;

                let mut best = (f64::INFINITY, 0);
                for (index, &shape) in shapes.iter().enumerate() {
                    // A twin may have too many registers for the largest blocks.
                    let too_large = DriverError(CUresult::CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
                    let time = match clock.best(&mut theirs(shape)?) {
                        Err(error) if error.downcast_ref() == Some(&too_large) => continue,
                        time => time?,
                    };
                    if time < best.0 {
                        best = (time, index);
                    }
                }
                let (shape, our_graph) = (shapes[best.1], &first_launches[best.1]);
                let their_graph = baseline.graph(self.name, shape, &params, BATCH as usize)?;
                let first =
                    clock.race_graphs(&mut || Ok(our_graph.launch(self.device)?), &mut || their_graph.replay())?;
                if matches!(threads, Threads::Striding(_)) {
                    settle(&mut output, shape)?;
                }
                let settled = clock.race_on_gpu(&mut || Ok(ours(&mut output, shape)?), &mut theirs(shape)?)?;
                let launch = traced(&mut output, shape)?;
                Ok(Outcome { size, work, difference, launch, shape, timings: Some(Timings { first, settled }) })
            }
            Rival::Host { source } => {
                let given: Vec<String> = params.into_iter().map(|param| param.ty).collect();
                let declared = params::declared(source, self.name).ok_or("it has no twin")?;
                if given != declared {
                    return Err(format!("its twin takes {declared:?}, but is given {given:?}").into());
                }
                let mut expected = output.host();
                reference(&mut expected);
                let launch = traced(&mut output, shapes[0])?;
                let difference = self.agreement.judge(Differences::between(&output.ours.to_vec()?, &expected))?;
                Ok(Outcome { size, work, difference, launch, shape: shapes[0], timings: None })
            }
        }
    }
}
