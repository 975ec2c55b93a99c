//! Prints, runs or reduces generated programs against any build of the runtime, such as an older release's.

use std::{env, fs, path::Path, process::ExitCode};

use differential_meaning::{Batch, Program, Rustc, parse_seeds, program, reduce};

const USAGE: &str = "\
usage: meaning run RUNTIME FOLDER SEEDS    builds the programs in FOLDER, and runs them
       meaning print SEED                  prints a program
       meaning reduce RUNTIME FILE         prints the least part of a program that shows its fault
RUNTIME is the path of a libkernel_runtime.rlib, and SEEDS is a list such as 7,100..200.";

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let result = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["print", seed] => seed.parse().map(|seed| print!("{}", program(seed).text)).map_err(|_| USAGE.to_owned()),
        ["run" | "reduce", runtime, ..] if !Path::new(runtime).is_file() => {
            Err(format!("there is no runtime at {runtime}\n{USAGE}"))
        }
        ["run", runtime, folder, seeds] => run(Path::new(runtime), Path::new(folder), seeds),
        ["reduce", runtime, file] => print_reduced(Path::new(runtime), Path::new(file)),
        _ => Err(USAGE.to_owned()),
    };
    result.inspect_err(|message| eprintln!("{message}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run(runtime: &Path, folder: &Path, seeds: &str) -> Result<(), String> {
    let seeds = parse_seeds(seeds).ok_or(USAGE)?;
    fs::create_dir_all(folder).map_err(|error| format!("cannot make {}: {error}", folder.display()))?;
    let rustc = Rustc::new(runtime, folder);
    let tally = Batch::run(&rustc, seeds.into_iter().map(program)).report(&rustc);
    if tally.faulty == 0 { Ok(()) } else { Err("`meaning reduce` shrinks a program that shows a fault".to_owned()) }
}

fn print_reduced(runtime: &Path, file: &Path) -> Result<(), String> {
    let program = Program::read(file).map_err(|error| format!("cannot read {}: {error}", file.display()))?;
    let folder = tempfile::tempdir().map_err(|error| format!("cannot make a temporary folder: {error}"))?;
    let (program, fault) = reduce(&Rustc::new(runtime, folder.path()), program).ok_or("the program shows no fault")?;
    print!("{}", program.text);
    eprintln!("it {fault}");
    Ok(())
}
