//! `cargo kernel`: shows what a crate's kernels were compiled to, and what the machine has.
//!
//! `cargo.rs` has the crate checked, which makes the macro write a report on each kernel. The commands only read those.

mod cargo;
mod catalogue;
mod cli;
mod code;
mod diagnostics;
mod dump;
mod explain;
mod highlight;
mod list;
mod show;
mod wrapper;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use annotate_snippets::{Group, Level, Renderer};
use anyhow::Result;
use clap::Parser;

use crate::{
    catalogue::Catalogue,
    cli::{Cargo, Command},
};

fn main() -> ExitCode {
    let outcome = match wrapper::is_called() {
        true => wrapper::run(),
        false => {
            let Cargo::Kernel(command) = Cargo::parse();
            run(command, &mut anstream::stdout().lock()).map(|()| ExitCode::SUCCESS)
        }
    };
    outcome.unwrap_or_else(|error| {
        // The reader has seen enough, as `head` does.
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        print_message(Level::ERROR, &format!("{error:#}"));
        ExitCode::FAILURE
    })
}

fn run(command: Command, out: &mut dyn Write) -> Result<()> {
    match command {
        Command::List { build } => list::run(&Catalogue::of(&build)?, out),
        Command::Show { choice, stage, raw, build } => {
            show::run(&Catalogue::of(&build)?, &choice, stage, build.arch, cli::style(raw), out)
        }
        Command::Dump { folder, raw, build } => {
            dump::run(&Catalogue::of(&build)?, &folder, build.arch.and_then(code::Gpu::nvidia), cli::style(raw), out)
        }
        Command::Explain { choice, verbose, build } => {
            explain::run(&Catalogue::of(&build)?, &choice, build.arch, verbose, out)
        }
        Command::Doctor { json } => doctor(json, out),
    }?;
    Ok(out.flush()?)
}

fn doctor(json: bool, out: &mut dyn Write) -> Result<()> {
    let report = kernel_runtime::doctor();
    let text = if json { serde_json::to_string_pretty(&report)? } else { report.to_string() };
    Ok(writeln!(out, "{}", text.trim_end())?)
}

/// Writes to the standard error. If that is closed, nobody is left to tell.
fn print_message(level: Level, message: &str) {
    let text = Renderer::styled().render(&[Group::with_title(level.primary_title(message))]);
    let _ = writeln!(anstream::stderr(), "{text}");
}
