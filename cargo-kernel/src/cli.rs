//! The command line. The comments on its items are the help.

use std::{ffi::OsString, path::PathBuf};

use clap::{Args, Parser, Subcommand};
use kernel_tools::sass::Style;

use crate::code::{Gpu, Stage};

#[derive(Parser)]
#[command(name = "cargo", bin_name = "cargo", propagate_version = true, version)]
pub(crate) enum Cargo {
    /// Show what a crate's GPU kernels were compiled to, and what this machine has
    #[command(subcommand)]
    Kernel(Command),
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the kernels, with their variants and signatures
    List {
        #[command(flatten)]
        build: Build,
    },
    /// Print one stage of a kernel's compilation
    Show {
        #[command(flatten)]
        choice: Choice,
        /// The stage to print [default: ptx, or gcn for an AMD GPU]
        #[arg(long, short, value_enum)]
        stage: Option<Stage>,
        /// Keep the addresses and encodings in SASS
        #[arg(long)]
        raw: bool,
        #[command(flatten)]
        build: Build,
    },
    /// Write every stage of every kernel to a folder
    Dump {
        /// The folder to write to, which is made if it does not exist
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// Keep the addresses and encodings in SASS
        #[arg(long)]
        raw: bool,
        #[command(flatten)]
        build: Build,
    },
    /// Point out what slows a kernel down, and give its registers and occupancy
    Explain {
        #[command(flatten)]
        choice: Choice,
        /// Include the conditions that only keep indices within 32 bits
        #[arg(long, short)]
        verbose: bool,
        #[command(flatten)]
        build: Build,
    },
    /// Report on the toolchain, the GPU libraries and the devices
    Doctor {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

pub(crate) fn style(raw: bool) -> Style {
    if raw { Style::Raw } else { Style::Clean }
}

#[derive(Args)]
pub(crate) struct Choice {
    /// The kernel as `list` names it: `saxpy`, `power::<f32, 2>`, `scale@blur.rs`. A generic kernel's bare name means
    /// every instance
    pub(crate) name: String,
    /// A variant that `list` gives, such as `proven` or `checked` [default: the fastest]
    #[arg(long)]
    pub(crate) variant: Option<String>,
}

/// The options that choose what to build. All but `arch` and `target_dir` mean what they do to cargo.
#[derive(Args)]
pub(crate) struct Build {
    /// The GPU to compile for, such as sm_90 or gfx942 [default: as `cargo build` does, and the oldest that fits for SASS]
    #[arg(long)]
    pub(crate) arch: Option<Gpu>,
    /// Do not print cargo's progress
    #[arg(long, short)]
    quiet: bool,

    /// A package to look in
    #[arg(long, short, value_name = "SPEC", help_heading = PACKAGES)]
    pub(crate) package: Vec<String>,
    /// Look in every package of the workspace
    #[arg(long, help_heading = PACKAGES)]
    pub(crate) workspace: bool,
    /// A package to leave out
    #[arg(long, value_name = "SPEC", requires = "workspace", help_heading = PACKAGES)]
    pub(crate) exclude: Vec<String>,

    /// Look in the library
    #[arg(long, help_heading = TARGETS)]
    lib: bool,
    /// Look in this binary
    #[arg(long, value_name = "NAME", help_heading = TARGETS)]
    bin: Vec<String>,
    /// Look in every binary
    #[arg(long, help_heading = TARGETS)]
    bins: bool,
    /// Look in this example
    #[arg(long, value_name = "NAME", help_heading = TARGETS)]
    example: Vec<String>,
    /// Look in every example
    #[arg(long, help_heading = TARGETS)]
    examples: bool,
    /// Look in this test
    #[arg(long, value_name = "NAME", help_heading = TARGETS)]
    test: Vec<String>,
    /// Look in every target that has tests
    #[arg(long, help_heading = TARGETS)]
    tests: bool,
    /// Look in this benchmark
    #[arg(long, value_name = "NAME", help_heading = TARGETS)]
    bench: Vec<String>,
    /// Look in every target that has benchmarks
    #[arg(long, help_heading = TARGETS)]
    benches: bool,
    /// Look in every target
    #[arg(long, help_heading = TARGETS)]
    all_targets: bool,

    /// Features to turn on, separated by commas or spaces
    #[arg(long, short = 'F', help_heading = FEATURES)]
    features: Vec<String>,
    /// Turn on every feature
    #[arg(long, help_heading = FEATURES)]
    all_features: bool,
    /// Leave the `default` feature off
    #[arg(long, help_heading = FEATURES)]
    no_default_features: bool,

    /// Use the release profile, which changes a kernel only through `cfg`
    #[arg(long, short, help_heading = CARGO)]
    release: bool,
    /// Use this profile
    #[arg(long, value_name = "NAME", help_heading = CARGO)]
    profile: Option<String>,
    /// The host to compile for
    #[arg(long, value_name = "TRIPLE", help_heading = CARGO)]
    target: Option<String>,
    /// How many jobs to run at once
    #[arg(long, short, value_name = "N", allow_negative_numbers = true, help_heading = CARGO)]
    jobs: Option<String>,
    /// Build in `kernel` under this folder
    #[arg(long, value_name = "DIR", help_heading = CARGO)]
    pub(crate) target_dir: Option<PathBuf>,
    /// The path of Cargo.toml
    #[arg(long, value_name = "PATH", help_heading = CARGO)]
    manifest_path: Option<PathBuf>,
    /// Fail if Cargo.lock would change
    #[arg(long, help_heading = CARGO)]
    locked: bool,
    /// Do not use the network
    #[arg(long, help_heading = CARGO)]
    offline: bool,
    /// Do what --locked and --offline both do
    #[arg(long, help_heading = CARGO)]
    frozen: bool,
}

const PACKAGES: &str = "Package Selection";
const TARGETS: &str = "Target Selection";
const FEATURES: &str = "Feature Selection";
const CARGO: &str = "Cargo Options";

impl Build {
    /// Returns the arguments that every cargo command takes.
    pub(crate) fn manifest_args(&self) -> Vec<OsString> {
        let manifest = self.manifest_path.iter().flat_map(|path| ["--manifest-path".into(), path.into()]);
        let flags = [("--locked", self.locked), ("--offline", self.offline), ("--frozen", self.frozen)];
        manifest.chain(given(flags).map(OsString::from)).collect()
    }

    /// Returns the further arguments of `cargo check`.
    pub(crate) fn check_args(&self) -> Vec<String> {
        let flags = given([
            ("--quiet", self.quiet),
            ("--workspace", self.workspace),
            ("--lib", self.lib),
            ("--bins", self.bins),
            ("--examples", self.examples),
            ("--tests", self.tests),
            ("--benches", self.benches),
            ("--all-targets", self.all_targets),
            ("--all-features", self.all_features),
            ("--no-default-features", self.no_default_features),
            ("--release", self.release),
        ]);
        let options: [(_, &[String]); 10] = [
            ("--package", &self.package),
            ("--exclude", &self.exclude),
            ("--bin", &self.bin),
            ("--example", &self.example),
            ("--test", &self.test),
            ("--bench", &self.bench),
            ("--features", &self.features),
            ("--profile", self.profile.as_slice()),
            ("--target", self.target.as_slice()),
            ("--jobs", self.jobs.as_slice()),
        ];
        let options =
            options.into_iter().flat_map(|(name, values)| values.iter().map(move |it| format!("{name}={it}")));
        flags.chain(options).collect()
    }
}

fn given<const N: usize>(flags: [(&str, bool); N]) -> impl Iterator<Item = String> {
    flags.into_iter().filter(|&(_, is_given)| is_given).map(|(name, _)| name.to_owned())
}
