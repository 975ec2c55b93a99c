//! Choosing the fastest of several launches that do the same work.

mod cache;

use std::{
    fmt,
    hash::{DefaultHasher, Hash, Hasher},
    ptr,
    time::Duration,
};

use crate::{
    Call, Device, LaunchSize, Queue, Result, code::KernelCode, engine::Trial, error::Cause, grid::Request,
    submit::Target,
};

/// The most trials of one candidate. The first trial warms the device up.
const MOST_TRIALS: usize = 8;
/// A candidate that has taken this long gets no third trial.
const ENOUGH: Duration = Duration::from_millis(50);

/// Launches the fastest of the `candidates` once, and gives it.
///
/// `launch` turns a candidate into a call and a size, and hands them to its [`Tuner`]. It is called several times, and
/// should do nothing else. Trials run on copies of what the kernel writes, and print nothing. The choice is kept in
/// memory and on disk for these candidates, kernels, sizes and device.
///
/// # Errors
/// If there is no candidate, a graph is being recorded, or `launch` fails by itself. If no candidate can launch, it
/// gives the first one's error. One that panics in its trial is the one launched, so its panic arrives as usual.
pub fn autotune<C: Clone + Hash>(
    on: &(impl Queue + ?Sized),
    candidates: impl IntoIterator<Item = C>,
    mut launch: impl FnMut(C, Tuner<'_>) -> Result<()>,
) -> Result<C> {
    let (on, mut candidates) = (on.target(), Vec::from_iter(candidates));
    on.refuse_recording("`autotune`")?;
    if candidates.is_empty() {
        return Err(Cause::NoCandidates.into());
    }
    let mut problem = Problem::default();
    for candidate in &candidates {
        candidate.hash(&mut problem.sizes);
        launch(candidate.clone(), Tuner { on, step: Step::Describe(&mut problem) })?;
    }
    let index = match cache::find(&problem, on.device, candidates.len()) {
        Some(index) => index,
        None => choose(on, &problem, &candidates, &mut launch)?,
    };
    let chosen = candidates.swap_remove(index);
    launch(chosen.clone(), Tuner { on, step: Step::Launch })?;
    Ok(chosen)
}

/// Runs the trials, and gives the position of the candidate to launch.
fn choose<C: Clone>(
    on: Target<'_>,
    problem: &Problem,
    candidates: &[C],
    mut launch: impl FnMut(C, Tuner<'_>) -> Result<()>,
) -> Result<usize> {
    let mut times = Vec::new();
    for (index, candidate) in candidates.iter().enumerate() {
        let mut trial = None;
        launch(candidate.clone(), Tuner { on, step: Step::Try(&mut trial) })?;
        match trial {
            Some(Trial::Panicked) => return Ok(index),
            Some(Trial::Took(time)) => times.push((time, index)),
            None => {}
        }
    }
    let best = times.into_iter().min().map(|(_, index)| index);
    Ok(best.inspect(|&index| cache::keep(problem, on.device, index)).unwrap_or(0))
}

/// The receiver of one candidate's launch, for [`autotune`].
#[must_use = "a candidate is passed over unless `.launch(call, size)` is called"]
pub struct Tuner<'a> {
    on: Target<'a>,
    step: Step<'a>,
}

enum Step<'a> {
    Describe(&'a mut Problem),
    /// Time the launch. The result stays `None` if the candidate cannot launch.
    Try(&'a mut Option<Trial>),
    Launch,
}

/// Everything that a choice depends on, apart from the device.
#[derive(Default)]
struct Problem {
    kernels: Vec<&'static KernelCode>,
    /// A hash of the candidates, and of the sizes of their launches and arguments.
    sizes: DefaultHasher,
}

impl Problem {
    /// Makes a key that is valid only in this process, and so need not read the kernels' code.
    fn quick_key(&self, device: &Device) -> u64 {
        let mut hasher = self.sizes.clone();
        self.kernels.iter().for_each(|&code| ptr::hash(code, &mut hasher));
        ptr::hash(device.engine, &mut hasher);
        hasher.finish()
    }

    fn lasting_key(&self, device: &Device) -> u64 {
        let mut hasher = self.sizes.clone();
        // The CPU's code comes from the same IR as the GPUs'.
        self.kernels.iter().for_each(|code| code.hash_images(&mut hasher));
        let host = (!device.is_gpu()).then(|| (cfg!(debug_assertions), crate::backend::cpu::worker_count()));
        (device.to_string(), host).hash(&mut hasher);
        hasher.finish()
    }
}

impl Tuner<'_> {
    /// Hands over the candidate's launch, which runs on the device or stream that [`autotune`] was given.
    ///
    /// # Errors
    /// As for [`Call::launch`], and only when this is the chosen candidate's real launch.
    pub fn launch(self, mut call: Call<'_>, size: impl LaunchSize) -> Result<()> {
        let request = size.request();
        match self.step {
            Step::Describe(problem) => {
                problem.kernels.push(call.kernel().0);
                (request, call.sizes().collect::<Vec<_>>()).hash(&mut problem.sizes);
            }
            Step::Try(trial) => *trial = best_of_trials(&call, self.on, request).ok(),
            Step::Launch => return call.submit(self.on, request),
        }
        Ok(())
    }
}

fn best_of_trials(call: &Call<'_>, on: Target<'_>, request: Request) -> Result<Trial> {
    let (mut least, mut total) = (Duration::MAX, Duration::ZERO);
    for trial in 0..MOST_TRIALS {
        let Trial::Took(time) = call.launch_trial(on, request)? else { return Ok(Trial::Panicked) };
        (least, total) = (least.min(time), total + time);
        if trial > 0 && total >= ENOUGH {
            break;
        }
    }
    Ok(Trial::Took(least))
}

impl fmt::Debug for Tuner<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tuner({})", self.on.device)
    }
}
