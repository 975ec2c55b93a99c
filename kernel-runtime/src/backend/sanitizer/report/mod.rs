//! Turns each fault into the text of a report.

mod naming;
mod render;

use kernel_abi::{
    Arithmetic, Atomic, Const, Expectation,
    program::{Action, Collective},
};

use self::render::Report;
use super::{
    Launch,
    clock::ThreadAt,
    fault::{Fault, Misplaced},
    memory::Pointer,
    registers::Taint,
};
use crate::{Error, ErrorKind, backend::cpu::position, code::VariantId};

/// The words of a report, without its kernel and its source positions.
struct Wording {
    headline: String,
    /// The threads involved, each with what it does at its instruction.
    steps: Vec<(ThreadAt, String)>,
    help: &'static str,
}

pub(super) fn error(fault: &Fault, launch: &Launch<'_>) -> Error {
    let (code, shape) = (launch.job.code, launch.job.shape);
    let positions = |who: ThreadAt| (position(who.block, shape.grid), position(who.thread as u64, shape.block));
    let Wording { headline, steps, help } = match *fault {
        Fault::Race { earlier, later, pointer } => race(launch, earlier, later, pointer),
        Fault::Unwritten { who, pointer } => Wording {
            headline: format!("read of uninitialized shared memory: nothing has written {}", launch.name(pointer)),
            steps: vec![(who, format!("{} it", verb(launch.action(who))))],
            help: "shared memory starts with unspecified contents; write this element first, and then call `sync_threads()`",
        },
        Fault::MaybeUnwritten { store, reader, pointer } => Wording {
            headline: format!("read of uninitialized shared memory: {} may not be written yet", launch.name(pointer)),
            steps: vec![
                (store, "is the first to write it".to_owned()),
                (reader, format!("{} it, and nothing orders the two", verb(launch.action(reader)))),
            ],
            help: "put `sync_threads()` between the two accesses",
        },
        Fault::Misplaced { who, pointer, why } => misplaced(launch, who, pointer, why),
        Fault::Skipped { waiter, other } => skipped(launch, waiter, other),
        Fault::AbsentLane { who, taint } => absent_lane(launch, who, taint),
        Fault::EndlessWait(who) => Wording {
            headline: "deadlock: a loop waits for a change that no running thread will make".to_owned(),
            steps: vec![(who, "waits".to_owned())],
            help: "a block may wait only for blocks that have started, so for earlier ones; \
                   to wait for the whole grid, use `grid::sync()` or a second launch",
        },
        Fault::Unexpected { who, values } => unexpected(who, values),
        Fault::Panic { who, site, ref values } => {
            let variant = if let VariantId::Proven(index) = launch.job.variant_id { index } else { code.proven.len() };
            if launch.program.variants[variant].contains(&site) {
                let (block, thread) = positions(who);
                return code.panic(site, values, block, thread);
            }
            Wording {
                headline: format!(
                    "a check failed although the proof of the variant `{}` held",
                    code.variant(launch.job.variant_id).name
                ),
                steps: vec![(who, "fails it".to_owned())],
                help: "other devices would have skipped this check, which is a bug in #[kernel]; please report it",
            }
        }
    };
    let place = |who: ThreadAt| code.place(launch.program.code[who.pc].place);
    let steps = steps.into_iter().map(|(who, does)| {
        let ([bx, by, bz], [x, y, z]) = positions(who);
        (place(who), format!("thread ({x}, {y}, {z}) of block ({bx}, {by}, {bz}) {does}"))
    });
    Error::new(ErrorKind::Sanitizer, Report::new(code.name, headline, steps, help).to_string())
}

fn race(launch: &Launch<'_>, earlier: ThreadAt, later: ThreadAt, pointer: Pointer) -> Wording {
    let actions = [earlier, later].map(|who| launch.action(who));
    let is_mixed = actions.iter().any(|action| matches!(action, Action::Atomic { .. }));
    let are_writes = actions.iter().all(|action| matches!(action, Action::Store { .. }));
    let has_atomics = launch.program.code.iter().any(|it| matches!(it.action, Action::Atomic { .. }));
    let help = match earlier.block == later.block {
        true if is_mixed => "make both accesses atomic, or put `sync_threads()` between them",
        false if is_mixed => "make both accesses atomic, or make the plain one in another launch",
        _ if are_writes && earlier.pc == later.pc => {
            "give each thread an element of its own, let only one thread write, or use an `Atomic`"
        }
        false if has_atomics => {
            "barriers do not order different blocks; if an atomic hands this over, write that with `Release` and read it \
             with `Acquire`"
        }
        false => {
            "barriers do not order different blocks; write to another buffer, use an `Atomic`, or split the work into \
             two launches"
        }
        true => {
            "put `sync_threads()` between the two accesses, or use an `Atomic` if several threads update this element"
        }
    };
    let how = if is_mixed { ", between an atomic and a plain access" } else { "" };
    Wording {
        headline: format!("data race on {}{how}", launch.name(pointer)),
        steps: vec![
            (earlier, format!("{} it", verb(actions[0]))),
            (later, format!("{} it, and nothing orders the two", verb(actions[1]))),
        ],
        help,
    }
}

fn misplaced(launch: &Launch<'_>, who: ThreadAt, pointer: Pointer, why: Misplaced) -> Wording {
    let (headline, help) = match why {
        Misplaced::Nowhere => {
            ("access through a null or dangling pointer".to_owned(), "check the pointer before it is used")
        }
        Misplaced::Outside { size } => (
            format!("out of bounds access through a raw pointer: {}", launch.outside(pointer, size)),
            "a pointer must stay inside the buffer or array that it came from; check its offset against the length",
        ),
        Misplaced::Misaligned { align } => (
            format!("misaligned access to {}, which is not at a multiple of {align} bytes", launch.name(pointer)),
            "a GPU stops at such an access; cast only pointers that are aligned for the new type",
        ),
        Misplaced::ReadOnly => (
            format!("write to {}, which is read-only", launch.name(pointer)),
            "take the parameter as `&mut`, and do not cast a `*const` to a `*mut`",
        ),
    };
    Wording { headline, steps: vec![(who, format!("{} it", verb(launch.action(who))))], help }
}

fn skipped(launch: &Launch<'_>, waiter: ThreadAt, other: ThreadAt) -> Wording {
    let collective =
        |who| if let Action::Collective { collective, .. } = *launch.action(who) { Some(collective) } else { None };
    let (is_barrier, elsewhere) = (collective(waiter).is_some_and(Collective::is_for_block), collective(other));
    let headline = match (is_barrier, elsewhere) {
        (true, Some(other)) if other.is_for_block() => "deadlock: the threads of a block wait at different barriers",
        (true, _) => "a barrier is skipped by a thread that has not returned",
        (false, Some(_)) => "deadlock: a warp operation is skipped by a lane that has not returned",
        (false, None) => "a warp operation is skipped by a lane that has not returned",
    };
    let instead = if elsewhere.is_some() { "waits here instead" } else { "has gone on without it, and writes here" };
    Wording {
        headline: headline.to_owned(),
        steps: vec![(waiter, "waits here".to_owned()), (other, instead.to_owned())],
        help: "all threads that have not returned must reach the same barrier or warp operation; \
               move it out of the condition, and let the others pass a neutral value",
    }
}

fn absent_lane(launch: &Launch<'_>, who: ThreadAt, Taint { pc, reader, source }: Taint) -> Wording {
    let (lane, exists) = (usize::from(source) % launch.warp_size, usize::from(source) < launch.threads);
    let why = if exists { "has returned" } else { "does not exist in this block" };
    Wording {
        headline: format!("use of a value that was shuffled from a lane that {why}"),
        steps: vec![
            (ThreadAt { thread: reader.into(), pc, ..who }, format!("reads lane {lane}")),
            (who, "uses the result".to_owned()),
        ],
        help: "let every lane reach the shuffle with a neutral value, or use `warp::reduce` or `warp::scan`, \
               which leave out missing lanes",
    }
}

fn unexpected(who: ThreadAt, values: Expectation<Const>) -> Wording {
    let (headline, does, help) = match values {
        Expectation::NoOverflow(op, a, b) => {
            let (verb, symbol) = match op {
                Arithmetic::Add => ("add", "+"),
                Arithmetic::Sub => ("subtract", "-"),
                Arithmetic::Mul => ("multiply", "*"),
                Arithmetic::Shl => ("shift left", "<<"),
                Arithmetic::Shr => ("shift right", ">>"),
            };
            let help =
                "other devices wrap; if that is meant, use a `wrapping_` method, and otherwise a wider type or a check";
            (format!("integer overflow: attempt to {verb} with overflow"), format!("computes `{a} {symbol} {b}`"), help)
        }
        Expectation::InBounds { start, len, .. } => (
            format!("out of bounds `get_unchecked`: the len is {} but the index is {}", len.bits(), start.bits()),
            "takes that element, or a range from it".to_owned(),
            "index with `[]`, whose check usually costs nothing",
        ),
        Expectation::True(_) => (
            "an unchecked assumption is false".to_owned(),
            "breaks it".to_owned(),
            "use `assert!` or `unreachable!`, which are checked",
        ),
    };
    Wording { headline, steps: vec![(who, does)], help }
}

fn verb(action: &Action) -> &'static str {
    match action {
        Action::Store { .. } => "writes",
        Action::Atomic { access: Atomic::Load, .. } => "atomically reads",
        Action::Atomic { access: Atomic::Store(_), .. } => "atomically writes",
        Action::Atomic { .. } => "atomically updates",
        _ => "reads",
    }
}
