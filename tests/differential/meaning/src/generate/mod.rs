//! Writes a program from a seed: a tree of modules, one topic's items among them, and a kernel that probes those.
//!
//! A *probe* is an expression whose value shows which item or rule the compiler chose, since every candidate has a
//! number of its own. The generator does not know the right choice. It only aims at valid Rust, and labels the lines
//! that may miss, for rustc to strike out. A *rival* is an unmarked item that competes with a `#[device]` one.

mod choice;
mod kernel;
mod probe;
mod rival;
mod route;
mod topics;
mod tree;

use self::{kernel::Kernel, topics::TOPICS, tree::Tree};
use crate::program::{LABEL, MAY_BE_REFUSED, MUST_BUILD, Program};

/// Writes the program with this seed. Consecutive seeds take the topics in turn.
pub fn program(seed: u64) -> Program {
    let (topic, write) = TOPICS[(seed % TOPICS.len() as u64) as usize];
    let mut generator = Generator::new(seed);
    write(&mut generator);
    let Generator { tree, kernel, may_be_refused, .. } = generator;
    let head = if may_be_refused { MAY_BE_REFUSED } else { MUST_BUILD };
    Program { name: format!("{topic}_{seed}"), text: format!("{head}\n{tree}{kernel}") }
}

/// Reads a list of seeds such as `7,100..200`.
pub fn parse_seeds(list: &str) -> Option<Vec<u64>> {
    let mut seeds = Vec::new();
    for part in list.split(',') {
        match part.split_once("..") {
            Some((start, end)) => seeds.extend(start.parse::<u64>().ok()?..end.parse().ok()?),
            None => seeds.push(part.parse().ok()?),
        }
    }
    seeds.sort_unstable();
    seeds.dedup();
    Some(seeds)
}

struct Generator {
    rng: fastrand::Rng,
    tree: Tree,
    kernel: Kernel,
    /// The last number that was handed out.
    number: u32,
    /// Whether the topic may write rivals.
    allows_rivals: bool,
    /// Whether the program has a rival, or anything else that the language does not promise to compile.
    may_be_refused: bool,
}

impl Generator {
    fn new(seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (allows_rivals, kernel) = (rng.bool(), Kernel::new(rng.bool()));
        Self { rng, tree: Tree::new(), kernel, number: 10, allows_rivals, may_be_refused: false }
    }

    /// Hands out a number that nothing else in the program has.
    fn number(&mut self) -> u32 {
        self.number += 1;
        self.number
    }

    fn fresh_name(&mut self, prefix: &str) -> String {
        format!("{prefix}{}", self.number())
    }

    /// Labels a line, so that it is deleted if it has an error.
    fn optional(&mut self, line: &str) -> String {
        format!("{line}{LABEL}{}", self.number())
    }
}
