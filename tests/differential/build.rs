//! Writes the programs that `SEEDS` names, and the table of them and of the pinned ones.

use std::{env, fmt::Write, fs, ops::Range, path::PathBuf, process::Command};

use differential_generator::{CELLS_PER_THREAD, ENTRY};

/// The seeds that CI can afford.
const QUICK_SEEDS: Range<u64> = 2..26;

fn main() {
    println!("cargo::rerun-if-env-changed=SEEDS");
    println!("cargo::rerun-if-changed=pinned");
    let programs: Vec<_> = match env::var("SEEDS").as_deref() {
        Ok("pinned") => pinned(),
        Ok(seeds) => seeds.split(',').flat_map(parse_seeds).map(generated).collect(),
        Err(_) => QUICK_SEEDS.map(generated).chain(pinned()).collect(),
    };
    write_programs(&programs);

    // The JIT's test has to find rustc's LLVM.
    let sysroot = Command::new(env::var_os("RUSTC").expect("cargo sets it")).arg("--print=sysroot").output();
    let sysroot = String::from_utf8(sysroot.expect("rustc runs").stdout).expect("the path is UTF-8");
    println!("cargo::rustc-link-arg-tests=-Wl,-rpath,{}/lib", sysroot.trim());
}

/// Parses a seed such as `7`, or a range such as `100..200`.
fn parse_seeds(text: &str) -> Range<u64> {
    let number = |text: &str| text.parse().expect("SEEDS is `pinned`, or a list such as `7,100..200`");
    text.split_once("..").map_or_else(|| number(text)..number(text) + 1, |(start, end)| number(start)..number(end))
}

fn generated(seed: u64) -> (String, String) {
    (format!("seed_{seed}"), differential_generator::program(seed))
}

fn pinned() -> Vec<(String, String)> {
    let files = fs::read_dir("pinned").expect("the folder exists").map(|entry| entry.expect("it is readable").path());
    let read = |file: PathBuf| Some((file.file_stem()?.to_str()?.to_owned(), fs::read_to_string(&file).ok()?));
    files.map(|file| read(file).expect("a pinned program is text")).collect()
}

fn write_programs(programs: &[(String, String)]) {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    let (head, signature) = ("#[kernel(math = \"strict\")]", ENTRY.replace("fn run(t: usize, ", "fn launch("));
    let body = |param| format!("{{ run(global_idx().x, n, k, {param}, words, bytes, floats, doubles, cells, out) }}");
    let kernel = format!("{head} {signature} {}", body("param"));
    // No host code lays out the parameter for the JIT.
    let jit_kernel = format!("{head} {} {}", signature.replace("param: Param, ", ""), body("make_param(k)"));
    let has_device = env::var_os("CARGO_FEATURE_DEVICE").is_some();
    let (mut code, mut rows) = (String::new(), String::new());
    for (name, items) in programs {
        // The items stay ordinary Rust in a `#[device] mod`, and that is the oracle.
        let (file, attribute) =
            (out.join(format!("{name}.rs")), if has_device { "#[kernel_runtime::device] " } else { "" });
        fs::write(&file, format!("{attribute}pub mod program {{\n{items}}}\n")).expect("OUT_DIR is writable");
        let imports = "use {kernel_runtime::prelude::*, program::{Param, run}};";
        let launch = if has_device { format!("{imports} {kernel}") } else { String::new() };
        writeln!(code, "mod {name} {{ include!({file:?}); {launch} }}").unwrap();
        writeln!(rows, "program!({name}, {file:?}),").unwrap();
    }
    writeln!(code, "pub(crate) const KERNEL: &str = {jit_kernel:?};").unwrap();
    writeln!(code, "pub(crate) const CELLS_PER_THREAD: usize = {CELLS_PER_THREAD};").unwrap();
    writeln!(code, "pub(crate) static PROGRAMS: &[Program] = &[{rows}];").unwrap();
    fs::write(out.join("programs.rs"), code).expect("OUT_DIR is writable");
}
