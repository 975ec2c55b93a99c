//! Generated programs, compiled both by rustc and as kernels, and the means to compare the two. `docs/testing.md` says
//! how to run them.

mod inputs;
mod oracle;

use std::fs;

#[cfg(feature = "device")]
use kernel_runtime::{Buffer, Call};

use self::programs::{KERNEL, PROGRAMS};
pub use self::{
    inputs::Inputs,
    oracle::{Expected, Memory, Panic},
};

/// One generated or pinned program.
pub struct Program {
    /// `seed_7`, or a pinned file's name.
    pub name: &'static str,
    /// The path of its source.
    pub file: &'static str,
    /// Runs one thread of rustc's compilation.
    run: fn(usize, &Inputs, &mut Memory),
    /// Makes a call of the program's kernel.
    #[cfg(feature = "device")]
    pub call: for<'a> fn(&Inputs, &'a mut Buffers) -> Call<'a>,
}

/// A launch's slices, on the device.
#[cfg(feature = "device")]
#[allow(missing_docs, reason = "they are the parameters of the programs' entry function")]
pub struct Buffers {
    pub words: Buffer<u64>,
    pub bytes: Buffer<u8>,
    pub floats: Buffer<f32>,
    pub doubles: Buffer<f64>,
    pub cells: Buffer<i32>,
    pub out: Buffer<u64>,
}

impl Program {
    /// Returns the program's items, on the lines that they have in its file, and its kernel.
    pub fn source(&self) -> String {
        let module = fs::read_to_string(self.file).expect("the build wrote it");
        let (start, end) = module.find('\n').zip(module.rfind('}')).expect("it is a module");
        format!("{}{KERNEL}", &module[start..end])
    }
}

#[allow(warnings, clippy::all, arithmetic_overflow, overflowing_literals, unconditional_panic)]
mod programs {
    use crate::{Inputs, Memory, Program};

    macro_rules! program {
        ($name:ident, $file:literal) => {
            Program {
                name: stringify!($name),
                file: $file,
                run: |t, Inputs { n, k, words, bytes, floats, doubles, .. }, Memory { cells, out }| {
                    let param = $name::program::make_param(*k);
                    $name::program::run(t, *n, *k, param, words, bytes, floats, doubles, cells, out)
                },
                #[cfg(feature = "device")]
                call: |Inputs { n, k, .. }, crate::Buffers { words, bytes, floats, doubles, cells, out }| {
                    $name::launch(*n, *k, $name::program::make_param(*k), words, bytes, floats, doubles, cells, out)
                },
            }
        };
    }

    include!(concat!(env!("OUT_DIR"), "/programs.rs"));
}

/// Has `check` compare each program with rustc on its launches, and fails if it finds a difference in any.
pub fn check_all(on: &str, mut check: impl FnMut(&Program, &[(Inputs, Expected)]) -> Result<(), String>) {
    let (mut launches, mut panics, mut differences) = (0, 0, 0);
    for program in PROGRAMS {
        let expect = |inputs| {
            let expected = Expected::of(program, &inputs);
            (inputs, expected)
        };
        let cases: Vec<_> = Inputs::all(program.name).map(expect).collect();
        launches += cases.len();
        panics += cases.iter().filter(|(_, expected)| expected.panics.iter().any(Option::is_some)).count();
        if let Err(difference) = check(program, &cases) {
            println!("{} ({}): {difference}", program.name, program.file);
            differences += 1;
        }
    }
    let programs = PROGRAMS.len();
    println!("{on}: {programs} programs, {launches} launches, of which {panics} panic; {differences} programs differ");
    assert!(differences == 0 && panics < launches, "the compilers must agree, and not only about panics");
}
