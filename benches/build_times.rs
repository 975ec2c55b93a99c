//! Times `cargo build` in a crate outside this checkout, which depends on its last commit by git URL.
//!
//! `cargo bench --bench build_times`

use std::{
    fmt::Write,
    fs,
    path::Path,
    process::Command,
    time::{Duration, Instant},
};

/// The device functions form layers, and each calls two of the layer below.
const LAYERS: usize = 5;

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let user = UserCrate::new(folder.path());
    let one = Program { functions: 0, kernels: 1, edits: 0, step: 1 };
    report("clean build of one kernel", user.build(one));
    user.cargo(&["run"]);
    report("the same crate with 20 more kernels", user.build(Program { kernels: 21, ..one }));
    report("one more kernel", user.build(Program { kernels: 22, ..one }));
    report("no new kernel, but a new line", user.build(Program { kernels: 22, edits: 1, ..one }));
    for (functions, kernels) in [(200, 50), (2000, 500)] {
        let program = Program { functions, kernels, ..one };
        report(&format!("{functions} functions and {kernels} kernels"), user.build(program));
        report("    after a new line in the first kernel", user.build(Program { edits: 1, ..program }));
        report("    after an edit within that line", user.build(Program { edits: 1, step: 2, ..program }));
    }
}

fn report(what: &str, time: Duration) {
    println!("{what:<44}{:>7.2} s", time.as_secs_f64());
}

struct UserCrate<'a>(&'a Path);

impl<'a> UserCrate<'a> {
    fn new(folder: &'a Path) -> Self {
        let url = format!("file://{}", env!("CARGO_MANIFEST_DIR"));
        let manifest = "[package]\nname = \"user\"\nedition = \"2024\"\n[dependencies]\n";
        fs::write(folder.join("Cargo.toml"), format!("{manifest}kernel-runtime = {{ git = {url:?} }}\n")).unwrap();
        fs::create_dir(folder.join("src")).unwrap();
        fs::write(folder.join("src/main.rs"), "").unwrap();
        let user = Self(folder);
        user.cargo(&["fetch"]);
        user
    }

    fn build(&self, program: Program) -> Duration {
        fs::write(self.0.join("src/main.rs"), program.source().unwrap()).unwrap();
        let start = Instant::now();
        self.cargo(&["build"]);
        start.elapsed()
    }

    fn cargo(&self, args: &[&str]) {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(args).arg("--quiet").current_dir(self.0).env_remove("CARGO_TARGET_DIR");
        assert!(cargo.status().unwrap().success(), "`cargo {}` failed", args.join(" "));
    }
}

#[derive(Clone, Copy)]
struct Program {
    functions: usize,
    kernels: usize,
    /// The number of edits so far. Each adds a line to the first kernel, and so moves all the others.
    edits: usize,
    /// A number in the lines that the edits add.
    step: usize,
}

impl Program {
    fn source(self) -> Result<String, std::fmt::Error> {
        let Self { functions, kernels, edits, step } = self;
        let mut source = String::from("#![forbid(unsafe_code)]\nuse kernel_runtime::{Result, prelude::*};\n");
        let width = functions / LAYERS;
        for n in 0..kernels {
            let edit = format!("    let a = a + {step}.0;\n").repeat(if n == 0 { edits } else { 0 });
            let value = if width == 0 { "x[i]".to_owned() } else { format!("f{}(x[i], a)", functions - 1 - n % width) };
            writeln!(
                source,
                "#[kernel]\nfn k{n}(a: f32, x: &[f32], y: &mut [f32]) {{\n{edit}    let i = global_idx().x;"
            )?;
            writeln!(
                source,
                "    if i < y.len() {{\n        y[i] += a * {value} + {n}.5 * {functions}.5;\n    }}\n}}"
            )?;
        }
        for n in 0..functions {
            let call = |step| match (n / width).checked_sub(1) {
                Some(layer) => format!("f{}(t, a)", layer * width + (n + step) % width),
                None => format!("t * {step}.25"),
            };
            writeln!(source, "#[device]\nfn f{n}(x: f32, a: f32) -> f32 {{\n    let t = x.mul_add(a, {n}.0);")?;
            writeln!(source, "    if t > a {{ {} }} else {{ {} - x.abs() }}\n}}", call(0), call(1))?;
        }
        source += "fn main() -> Result<()> {\n    let dev = Device::best()?;\n";
        source += "    let (x, mut y) = (dev.upload(&[1.0, 2.0])?, dev.zeros(2)?);\n";
        source += "    for launch in [\n";
        for n in 0..kernels {
            writeln!(source, "        |dev, x, y| k{n}(2.0, x, y).launch(dev, 2),")?;
        }
        source += "    ] as [fn(&Device, &Buffer<f32>, &mut Buffer<f32>) -> Result<()>; _] {\n";
        source += "        launch(&dev, &x, &mut y)?;\n    }\n    assert!(y.to_vec()?[0] > 2.0);\n    Ok(())\n}\n";
        Ok(source)
    }
}
