//! What rustc's compilation of a program does.

use std::{
    cell::RefCell,
    panic::{self, AssertUnwindSafe},
    sync::Once,
};

use crate::{Inputs, Program};

/// The buffers that a program writes.
#[derive(Clone, Debug, PartialEq)]
pub struct Memory {
    /// The writable cells, of which each thread has a few.
    pub cells: Vec<i32>,
    /// Each thread's hash of all that it observed.
    pub out: Vec<u64>,
}

/// How a thread panicked.
#[derive(Debug)]
pub struct Panic {
    /// The line of the panic, or `None` if it is a line of `core`, where a kernel names the call instead.
    pub line: Option<u32>,
    /// The message as it is printed.
    pub message: String,
}

/// The right outcome of a launch.
pub struct Expected {
    /// The buffers after every thread has returned or panicked.
    pub memory: Memory,
    /// Each thread's panic, if it has one.
    pub panics: Vec<Option<Panic>>,
}

thread_local! {
    /// The file of the program that is running, and its panic.
    static WATCH: RefCell<Option<(&'static str, Option<Panic>)>> = const { RefCell::new(None) };
}

impl Expected {
    pub(crate) fn of(program: &Program, inputs: &Inputs) -> Self {
        install_hook();
        let mut memory = inputs.memory.clone();
        let panics = (0..inputs.threads()).map(|t| {
            let run = || (program.run)(t, inputs, &mut memory);
            WATCH.set(Some((program.file, None)));
            _ = panic::catch_unwind(AssertUnwindSafe(run));
            WATCH.take().and_then(|(_, panic)| panic)
        });
        Self { panics: panics.collect(), memory }
    }

    /// Describes the first element that is wrong.
    pub fn check_memory(&self, found: &Memory) -> Result<(), String> {
        fn compare<T: PartialEq + std::fmt::Display>(name: &str, found: &[T], right: &[T]) -> Result<(), String> {
            match found.iter().zip(right).position(|(found, right)| found != right) {
                Some(i) => Err(format!("{name}[{i}] is {}, but rustc makes it {}", found[i], right[i])),
                None => Ok(()),
            }
        }
        compare("cells", &found.cells, &self.memory.cells).and(compare("out", &found.out, &self.memory.out))
    }

    /// Checks that the thread panics as rustc's does, or that neither panics.
    pub fn check_panic(&self, thread: usize, found: Option<&Panic>) -> Result<(), String> {
        match (found, &self.panics[thread]) {
            (None, None) => Ok(()),
            (Some(found), Some(right))
                if found.message == right.message && (right.line.is_none() || found.line == right.line) =>
            {
                Ok(())
            }
            (found, right) => Err(format!("thread {thread} panics with {found:?}, but under rustc with {right:?}")),
        }
    }
}

/// Records the programs' panics in silence, and leaves all others as they were.
fn install_hook() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            WATCH.with_borrow_mut(|watch| {
                let Some((file, panic)) = watch else { return usual(info) };
                let line = info.location().filter(|at| at.file() == *file).map(|at| at.line());
                *panic = Some(Panic { line, message: info.payload_as_str().unwrap_or_default().to_owned() });
            })
        }));
    });
}
