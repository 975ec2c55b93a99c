//! Runs a launch on the host, and checks every step of it. `docs/debugging.md` lists what it finds.
//!
//! It interprets each instruction for all the threads of a block that have reached it. One host thread does that, in a
//! fixed order, so a launch gives the same report on every run.

mod access;
mod barriers;
mod block;
mod clock;
mod compute;
#[cfg(feature = "__delete-barriers")]
mod deletion;
mod fault;
mod lanes;
mod lanewise;
mod memory;
mod progress;
mod registers;
mod report;
mod shadow;
#[cfg(test)]
mod tests;
mod vector_clock;

use std::sync::OnceLock;

use kernel_abi::program::{Action, Program};

use self::{
    block::Block,
    clock::{StampFormat, ThreadAt},
    fault::Fault,
    lanewise::Lanewise,
    memory::Space,
    progress::Progress,
};
use crate::{
    Error, Result,
    backend::{Job, cpu::Cpu},
    code::KernelCode,
    error::{Cause, Refusal},
};

/// Gives a kernel's program, which the sanitizer's first launch of it decodes.
fn program(code: &KernelCode) -> &Program {
    code.state::<OnceLock<Program>>().get_or_init(|| {
        let program = Program::decode(&code.bytecode);
        #[cfg(feature = "__delete-barriers")]
        let program = deletion::without_chosen_barrier(program, code);
        program
    })
}

/// The state that the blocks of a launch share.
struct Launch<'a> {
    job: &'a Job,
    program: &'a Program,
    /// The loop that runs each instruction for many threads at once, where the instruction has one.
    loops: Vec<Option<Lanewise>>,
    format: StampFormat,
    threads: usize,
    warp_size: usize,
    /// The buffers and the constants.
    global: Space,
    progress: Progress,
}

/// Makes the sanitizer's device, with warps of this many lanes.
pub(crate) fn device(name: &'static str, warp_size: usize) -> Cpu {
    Cpu::new(name, warp_size, run)
}

/// Runs a launch, and gives its first fault if it has one.
///
/// # Safety
/// As for [`Backend::run`](crate::backend::Backend::run).
unsafe fn run(job: &Job, warp_size: usize) -> Result<Option<Error>> {
    let program = program(job.code);
    let (blocks, threads) = (job.shape.blocks(), job.shape.threads_per_block() as usize);
    let too_large = |most| Cause::Refused { kernel: job.code.name, why: Refusal::TooLargeForSanitizer { most } };
    let mut launch = Launch {
        job,
        program,
        loops: program.code.iter().map(|it| Lanewise::of(&it.action, program.ftz)).collect(),
        format: StampFormat::new(blocks, threads, program.code.len()).map_err(too_large)?,
        threads,
        warp_size,
        // SAFETY: the caller's promise.
        global: unsafe { Space::global(program, job) },
        progress: Progress::default(),
    };
    // No more blocks run at once than every device promises, so one that waits for a later one is found out.
    let at_once = if job.code.is_cooperative() { blocks } else { 1 };
    let mut resident = (0..at_once).map(|_| Block::new(&launch)).collect::<Result<Vec<_>>>()?;
    let outcome = (0..blocks).step_by(at_once as usize).try_for_each(|first| launch.run_together(&mut resident, first));
    Ok(outcome.err().map(|fault| report::error(&fault, &launch)))
}

impl Launch<'_> {
    fn run_together(&mut self, blocks: &mut [Block], first: u64) -> Result<(), Box<Fault>> {
        blocks.iter_mut().zip(first..).for_each(|(block, number)| block.start(number, self));
        self.progress = Progress::default();
        loop {
            let mut waiting: Option<ThreadAt> = None;
            for block in &mut *blocks {
                waiting = waiting.or(block.run_round(self)?);
            }
            match waiting {
                None => return Ok(()),
                Some(who) if self.progress.end_round_stuck() => return Err(Fault::EndlessWait(who).into()),
                Some(_) => {}
            }
        }
    }

    fn action(&self, who: ThreadAt) -> &Action {
        &self.program.code[who.pc].action
    }
}
