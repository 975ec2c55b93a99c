//! Runs a skeleton for one thread, leaping over most of a long loop's iterations.

use std::array;

use super::{AccessKind, BodyId, Exit, Input, Jump, Skeleton, Slot, Step, Test};
use crate::{Architecture, Builtin, Const, LaunchFacts};

/// The distance to a second lane, which follows the first one's path, and whose addresses show the strides.
const SECOND_LANE: u32 = 16;
/// The bytes of a cache line and of a sector, and the lanes of a warp, on NVIDIA's GPUs.
const LINE: f32 = 128.0;
const SECTOR: f32 = 32.0;
const LANES: f32 = 32.0;
/// The stride that stands for an address from data, halfway between a dense access and a scattered one.
const DATA_STRIDE: f32 = 16.0;
/// The stores that an atomic operation counts as, since the second-level cache must read its sector too.
const ATOMIC: f32 = 3.0;
/// The iterations of a loop that only data can end. Its counts serve only to compare a thread's kinds of work.
const GUESSED_TRIPS: f32 = 16.0;
/// The iterations after which a loop is leapt even if a parameter has no constant step. One that doubles has ended by then.
const PATIENCE: u32 = 66;
/// The longest leap, in iterations.
const LONGEST_LEAP: u32 = 1 << 20;
/// The limits on a run, which keep it near a millisecond and within a small stack.
const MOST_STEPS: u32 = 100_000;
const MOST_DEPTH: u32 = 64;

/// The first thread of one warp.
#[derive(Clone, Copy)]
pub struct Sample {
    pub architecture: Option<Architecture>,
    pub block_idx: [u32; 3],
    pub thread_idx: [u32; 3],
}

/// What a thread does.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Work {
    pub instructions: f32,
    /// The loads from buffers, where a vector counts once.
    pub loads: f32,
    /// The times that the thread waits for loads.
    pub round_trips: f32,
    /// The bytes that the thread loads and stores, without those that its whole warp shares.
    pub bytes: f32,
    /// The cache lines that the thread's warp touches, summed over its accesses.
    pub lines: f32,
    /// The sectors that the thread's warp writes, summed over its stores.
    pub stored_sectors: f32,
    /// Whether a loop's length was unknown, so that the counts rest on a guess.
    pub is_guess: bool,
}

impl Work {
    /// Adds other work, this many times over.
    pub fn add(&mut self, other: Self, times: f32) {
        self.instructions += times * other.instructions;
        self.loads += times * other.loads;
        self.round_trips += times * other.round_trips;
        self.bytes += times * other.bytes;
        self.lines += times * other.lines;
        self.stored_sectors += times * other.stored_sectors;
        self.is_guess |= other.is_guess;
    }
}

impl Skeleton {
    /// Counts one thread's work. `launch` is as the GPU sees it, with the variant's own shape and parameters.
    pub fn run(&self, launch: &LaunchFacts<'_>, Sample { architecture, block_idx, thread_idx }: Sample) -> Work {
        let value = |input, lane| match input {
            Input::Number(ty, bits) => Const::new(ty, bits),
            Input::Param(slot) => launch.param(slot),
            Input::Builtin(builtin) => Const::u32(match builtin {
                Builtin::ThreadIdx(axis) => thread_idx[axis as usize] + [lane, 0, 0][axis as usize],
                Builtin::BlockIdx(axis) => block_idx[axis as usize],
                Builtin::BlockDim(axis) => launch.block[axis as usize],
                Builtin::GridDim(axis) => launch.grid[axis as usize],
                Builtin::WarpSize => launch.warp_size,
                Builtin::Lane => lane,
                Builtin::Sm | Builtin::Vendor => builtin.of_target(architecture).expect("the target decides it"),
            }),
        };
        let slots = self.slots.iter().map(|&input| [0, SECOND_LANE].map(|lane| value(input, lane))).collect();
        let mut run = Run { skeleton: self, slots, steps_left: MOST_STEPS, depth: 0, work: Work::default() };
        if let Some(last) = self.bodies.len().checked_sub(1) {
            run.body(BodyId(last as u32));
        }
        run.work
    }
}

/// A value in each of the two lanes.
type Lanes = [Const; 2];

/// The jump that leaves a body, unless the thread ends.
type Outcome<'a> = Option<&'a Jump>;

struct Run<'a> {
    skeleton: &'a Skeleton,
    slots: Vec<Lanes>,
    steps_left: u32,
    depth: u32,
    work: Work,
}

impl<'a> Run<'a> {
    fn get(&self, Slot(index): Slot) -> Lanes {
        self.slots[index as usize]
    }

    fn arguments(&self, jump: &Jump) -> Vec<Lanes> {
        jump.moves.iter().map(|&(_, argument)| self.get(argument)).collect()
    }

    fn enter(&mut self, jump: &Jump, arguments: &[Lanes]) {
        jump.moves.iter().zip(arguments).for_each(|(&(Slot(param), _), &value)| self.slots[param as usize] = value);
    }

    fn body(&mut self, BodyId(index): BodyId) -> Outcome<'a> {
        if self.steps_left == 0 || self.depth == MOST_DEPTH {
            self.work.is_guess = true;
            return None;
        }
        let (body, mut likely) = (&self.skeleton.bodies[index as usize], None);
        self.depth += 1;
        let outcome = self.steps(&body.steps, &mut likely).unwrap_or_else(|| match body.exit {
            Exit::Jump(ref jump) => Some(jump),
            Exit::Loop { ref entry, body, is_counted: true } => self.counted_loop(entry, body),
            Exit::Loop { ref entry, body, is_counted: false } => self.guessed_loop(entry, body),
            Exit::End => None,
        });
        self.steps_left = self.steps_left.saturating_sub(1);
        self.depth -= 1;
        likely.unwrap_or(outcome)
    }

    /// Runs steps until one leaves their body. `likely` gets the outcome of the first likely arm of a branch on data.
    fn steps(&mut self, steps: &[Step], likely: &mut Option<Outcome<'a>>) -> Option<Outcome<'a>> {
        for step in steps {
            self.steps_left = self.steps_left.saturating_sub(1);
            match *step {
                Step::Let(Slot(index), op) => {
                    let evaluate = |lane: usize| {
                        let op = op.map(|operand| self.get(operand)[lane]);
                        op.evaluate().unwrap_or_else(|| Const::zero(op.result_type(Const::ty)))
                    };
                    self.slots[index as usize] = array::from_fn(evaluate);
                }
                Step::Compute { instructions, round_trips } => {
                    self.work.add(Work { instructions, round_trips, ..Work::default() }, 1.0);
                }
                Step::Access { base, kind, size, count } => {
                    self.work.add(self.access(base, kind, size.into()), count as f32);
                }
                Step::If(Test::Slot(test), arm) if self.get(test)[0].is_true() => return Some(self.body(arm)),
                Step::If(Test::Vote { is_likely: true }, arm) => return Some(self.body(arm)),
                Step::If(Test::Slot(_) | Test::Vote { .. }, _) => {}
                Step::If(Test::Data { is_likely }, arm) => {
                    let outcome = self.body(arm);
                    *likely = likely.or(is_likely.then_some(outcome));
                }
                Step::Block(label, inner) => match self.body(inner) {
                    Some(jump) if jump.label == label => self.enter(jump, &self.arguments(jump)),
                    outcome => return Some(outcome),
                },
            }
        }
        None
    }

    fn access(&self, base: Option<Slot>, kind: AccessKind, size: f32) -> Work {
        let distance = |[first, second]: Lanes| first.bits().abs_diff(second.bits()) as f32;
        let stride = base.map_or(DATA_STRIDE.max(size), |base| distance(self.get(base)) / SECOND_LANE as f32);
        let touched = |unit: f32| (stride * LANES / unit).clamp(1.0, LANES);
        let (loads, stored_sectors) = match kind {
            AccessKind::Load => (1.0, 0.0),
            AccessKind::Store => (0.0, touched(SECTOR)),
            AccessKind::Atomic => (0.0, ATOMIC * touched(SECTOR)),
        };
        Work { loads, stored_sectors, bytes: size.min(stride), lines: touched(LINE), ..Work::default() }
    }

    /// Runs one iteration. It gives the next one's arguments, or else the way out of the loop.
    fn iteration(&mut self, entry: &Jump, body: BodyId, arguments: &[Lanes]) -> Result<Vec<Lanes>, Outcome<'a>> {
        self.enter(entry, arguments);
        match self.body(body) {
            Some(jump) if jump.label == entry.label => Ok(self.arguments(jump)),
            outcome => Err(outcome),
        }
    }

    /// Runs one iteration for all. What follows the loop is taken to start at the end of the innermost block.
    fn guessed_loop(&mut self, entry: &Jump, body: BodyId) -> Outcome<'a> {
        let before = std::mem::take(&mut self.work);
        let outcome = self.iteration(entry, body, &self.arguments(entry)).err();
        let once = std::mem::replace(&mut self.work, before);
        self.work.add(Work { is_guess: true, ..once }, GUESSED_TRIPS);
        outcome.unwrap_or_else(|| self.way_out(entry, body))
    }

    /// Finds the first branch of a loop's body that leaves the loop, or else takes the body's end.
    fn way_out(&self, entry: &Jump, BodyId(index): BodyId) -> Outcome<'a> {
        let bodies = &self.skeleton.bodies;
        let arms = bodies[index as usize].steps.iter().filter_map(|step| match *step {
            Step::If(_, BodyId(arm)) => Some(arm),
            _ => None,
        });
        arms.chain([index]).find_map(|body| match &bodies[body as usize].exit {
            Exit::Jump(jump) if jump.label != entry.label => Some(jump),
            _ => None,
        })
    }

    fn counted_loop(&mut self, entry: &Jump, body: BodyId) -> Outcome<'a> {
        let (mut arguments, mut last_steps, mut has_leapt) = (self.arguments(entry), Vec::new(), false);
        for iteration in 0.. {
            let next = match self.iteration(entry, body, &arguments) {
                Ok(next) => next,
                Err(outcome) => return outcome,
            };
            let steps = Vec::from_iter(next.iter().zip(&arguments).map(|(next, now)| step_between(*now, *next)));
            arguments = next;
            if !has_leapt && (iteration > 0 && steps == last_steps || iteration == PATIENCE) {
                let kept = |(step, last): (&[i128; 2], &[i128; 2])| if step == last { *step } else { [0; 2] };
                self.leap(entry, body, &mut arguments, &Vec::from_iter(steps.iter().zip(&last_steps).map(kept)));
                has_leapt = true;
            }
            last_steps = steps;
        }
        unreachable!("a run has few steps")
    }

    /// Moves `arguments` to a loop's last iteration by bisection. Each leap costs as its own last iteration does.
    fn leap(&mut self, entry: &Jump, body: BodyId, arguments: &mut Vec<Lanes>, steps: &[[i128; 2]]) {
        let mut length = if steps.iter().any(|step| step[0] != 0) { LONGEST_LEAP } else { 0 };
        while length > 0 && self.steps_left > 0 {
            let ahead = arguments.iter().zip(steps).map(|(&now, &step)| advance(now, step, length - 1));
            let before = std::mem::take(&mut self.work);
            let next = ahead.collect::<Option<Vec<_>>>().and_then(|ahead| self.iteration(entry, body, &ahead).ok());
            let once = std::mem::replace(&mut self.work, before);
            let is_taken = next.map(|next| *arguments = next).is_some();
            if is_taken {
                self.work.add(once, length as f32);
            }
            // Only the longest leap can be taken twice.
            if !is_taken || length < LONGEST_LEAP {
                length /= 2;
            }
        }
    }
}

fn step_between(from: Lanes, to: Lanes) -> [i128; 2] {
    array::from_fn(|lane| to[lane].to_i128().wrapping_sub(from[lane].to_i128()))
}

/// Takes several steps, unless the first lane's value would then wrap.
fn advance(from: Lanes, step: [i128; 2], times: u32) -> Option<Lanes> {
    let exact = |lane: usize| from[lane].to_i128().wrapping_add(step[lane].wrapping_mul(times.into()));
    let to: Lanes = array::from_fn(|lane| Const::new(from[lane].ty(), exact(lane) as u128));
    (to[0].to_i128() == exact(0)).then_some(to)
}
