//! Runs rustc on single programs, against a runtime that cargo has already built.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use crate::Program;

/// The compiler, the `kernel_runtime` library that programs use, and the folder for their files.
pub struct Rustc {
    runtime: PathBuf,
    folder: PathBuf,
}

/// One error of a build that failed.
#[derive(Clone, Debug)]
pub(crate) struct Diagnostic {
    /// The index of the program's line, if the error points at one.
    pub(crate) line: Option<usize>,
    pub(crate) message: String,
    /// All that rustc prints for the error, with its labels and notes.
    pub(crate) text: String,
}

impl Rustc {
    /// Makes a compiler that uses the rlib at `runtime`, and writes into `folder`.
    pub fn new(runtime: &Path, folder: &Path) -> Self {
        fs::create_dir_all(folder).expect("the folder can be made");
        Self { runtime: runtime.to_owned(), folder: folder.to_owned() }
    }

    /// Tells whether there is a rustc to run.
    pub fn is_installed() -> bool {
        command().arg("--version").output().is_ok_and(|output| output.status.success())
    }

    /// Gives the path at which a program's source is written.
    pub fn source_file(&self, program: &Program) -> PathBuf {
        self.folder.join(&program.name).with_extension("rs")
    }

    /// Checks that a program is valid Rust once our macros are removed.
    pub(crate) fn check_without_macros(&self, program: &Program) -> Result<(), Vec<Diagnostic>> {
        let output = self.library_file(program).with_extension("rmeta");
        let result = self.compile(&program.without_macros(), &output, &["--crate-type=lib", "--emit=metadata"]);
        _ = fs::remove_file(output);
        result
    }

    /// Compiles a program as a library, which spares it a link of its own.
    pub(crate) fn build(&self, program: &Program) -> Result<(), Vec<Diagnostic>> {
        self.compile(program, &self.library_file(program), &["--crate-type=lib", "-Ccodegen-units=1"])
    }

    /// Compiles `main` into an executable, which uses up the built `libraries`. An error is rustc's first.
    pub fn link(&self, main: &Program, libraries: &[&Program]) -> Result<PathBuf, String> {
        let executable = self.folder.join(&main.name);
        let externs = libraries.iter().map(|it| format!("--extern={}={}", it.name, self.library_file(it).display()));
        let options: Vec<_> = externs.chain(["-Cstrip=symbols".to_owned()]).collect();
        let result = self.compile(main, &executable, &options);
        for library in libraries {
            _ = fs::remove_file(self.library_file(library));
        }
        result.map(|()| executable).map_err(|errors| errors[0].message.clone())
    }

    fn library_file(&self, program: &Program) -> PathBuf {
        self.folder.join(format!("lib{}.rlib", program.name))
    }

    fn compile(&self, program: &Program, output: &Path, options: &[impl AsRef<str>]) -> Result<(), Vec<Diagnostic>> {
        let source = self.source_file(program);
        fs::write(&source, &program.text).expect("the folder is writable");
        // Cargo keeps an rlib among its dependencies, and may put a copy in the folder above them.
        let beside_runtime = self.runtime.parent().expect("the runtime is a file");
        let result = command()
            .args(["--edition=2024", "--color=never", "-Awarnings", "-Coverflow-checks=off"])
            .args(options.iter().map(AsRef::as_ref))
            .arg(format!("--extern=kernel_runtime={}", self.runtime.display()))
            .arg(format!("-Ldependency={}", beside_runtime.display()))
            .arg(format!("-Ldependency={}", beside_runtime.join("deps").display()))
            .arg("-o")
            .args([output, &source])
            .output()
            .expect("rustc runs");
        if result.status.success() {
            return Ok(());
        }
        let stderr = String::from_utf8_lossy(&result.stderr);
        let errors: Vec<_> = stderr.split("\n\n").filter_map(|text| parse_error(text, &source)).collect();
        // Ordinary errors give the status 1.
        if errors.is_empty() || result.status.code() != Some(1) {
            let message = format!("rustc panicked or was killed: {stderr}");
            return Err(vec![Diagnostic { line: None, text: message.clone(), message }]);
        }
        Err(errors)
    }
}

fn command() -> Command {
    Command::new(env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()))
}

/// Reads one error, whose position is on its first line that starts with an arrow.
fn parse_error(text: &str, source: &Path) -> Option<Diagnostic> {
    let message = text.lines().next().filter(|it| it.starts_with("error") && !it.starts_with("error: aborting"))?;
    let position = text.lines().find_map(|line| line.trim_start().strip_prefix("--> "));
    let line = position.and_then(|it| it.strip_prefix(source.to_str()?)?.split(':').nth(1)?.parse::<usize>().ok());
    Some(Diagnostic { line: line.map(|number| number - 1), message: message.to_owned(), text: text.to_owned() })
}
