//! Shrinks a program that shows a fault, by deleting lines and modules for as long as it still does.

use std::mem::discriminant;

use crate::{Batch, Fault, Program, Rustc, batch};

/// Gives the least part of a program that still has its last fault, or `None` if it has none.
pub fn reduce(rustc: &Rustc, program: Program) -> Option<(Program, Fault)> {
    let mut verdict = Batch::run(rustc, [program]).verdicts.pop()?;
    let mut fault = verdict.faults.pop()?;
    let mut program = if matches!(fault, Fault::Difference(_)) { verdict.built } else { verdict.valid }.ok()?;
    loop {
        let before = program.text.len();
        // Later lines mostly use earlier ones, so they go first. The kernel's probes are the last of all.
        for index in (0..program.text.lines().count()).rev() {
            let Some(smaller) = without_item(&program, index) else { continue };
            if let Some(found) = same_fault(rustc, &smaller, &fault) {
                (program, fault) = (smaller, found);
            }
        }
        if program.text.len() == before {
            return Some((program, fault));
        }
    }
}

/// Deletes the item or probe that starts on a line. Only the optional lines of the kernel and of `main` may go.
fn without_item(program: &Program, index: usize) -> Option<Program> {
    let lines: Vec<_> = program.text.lines().collect();
    let line = lines.get(index)?;
    let is_item = !lines[..=index].iter().any(|it| it.starts_with("#[kernel") || it.starts_with("pub fn main"));
    let is_fixed = line.starts_with("//") || line.trim() == "}" || line.contains("kernel_runtime::prelude");
    if !program.is_optional(index) && (!is_item || is_fixed) {
        return None;
    }
    let mut depth = 0;
    let closes = |line: &&str| {
        depth += line.matches('{').count().cast_signed() - line.matches('}').count().cast_signed();
        depth == 0
    };
    let last = index + lines[index..].iter().position(closes)?;
    Some(program.without_lines(&Vec::from_iter(index..=last)))
}

fn same_fault(rustc: &Rustc, program: &Program, fault: &Fault) -> Option<Fault> {
    rustc.check_without_macros(program).ok()?;
    let found = match fault {
        Fault::Difference(_) => batch::difference(rustc, program)?,
        Fault::FalseRefusal(_) | Fault::BadError(_) => batch::refusal_fault(program, &rustc.build(program).err()?)?,
    };
    (discriminant(&found) == discriminant(fault) && error(&found) == error(fault)).then_some(found)
}

/// Gives the words of a fault's error without its line, which moves. A difference has none that must stay.
fn error(fault: &Fault) -> Option<&str> {
    match fault {
        Fault::Difference(_) => None,
        Fault::FalseRefusal(message) | Fault::BadError(message) => message.split(" (line ").next(),
    }
}
