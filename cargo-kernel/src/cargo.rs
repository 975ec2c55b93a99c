//! Has cargo check the selected crates, and gathers the reports on their kernels.

use std::{
    env,
    fs::{self, File},
    io::{BufReader, Write},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use cargo_metadata::{Artifact, Message, Metadata, MetadataCommand, PackageId, diagnostic::DiagnosticLevel};
use kernel_tools::report::Report;

use crate::{cli::Build, wrapper};

pub(crate) struct Checked {
    /// The workspace's root, which the paths from rustc are relative to.
    pub(crate) root: PathBuf,
    pub(crate) reports: Vec<Report>,
}

pub(crate) fn check(build: &Build) -> Result<Checked> {
    let metadata =
        MetadataCommand::parse(stdout_of(cargo("metadata", build).args(["--no-deps", "--format-version=1"]))?)?;
    // A build of our own, since the user's has no reports, and `--arch` must not make it stale.
    let folder = build.target_dir.as_deref().unwrap_or(metadata.target_directory.as_ref()).join("kernel");
    let folder = std::path::absolute(folder)?;
    let _lock = lock(&folder).with_context(|| format!("cannot use {}", folder.display()))?;
    let artifacts = artifacts(build, &folder)?;
    let packages = selected_packages(build, &metadata)?;

    let mut reports = Vec::new();
    let files =
        artifacts.iter().filter(|artifact| packages.contains(&artifact.package_id)).flat_map(|it| &it.filenames);
    for rmeta in files.filter(|file| file.extension() == Some("rmeta")) {
        let folder = wrapper::reports_beside(rmeta.as_ref());
        reports.extend(read(&folder).with_context(|| {
            let advice = "use a cargo-kernel of the same version as kernel-runtime, or run `cargo clean`";
            format!("cannot read the reports in {} ({advice})", folder.display())
        })?);
    }
    Ok(Checked { root: metadata.workspace_root.into(), reports })
}

/// Locks the build folder. Cargo's own lock ends before we have read the reports, which another run could then replace.
fn lock(folder: &Path) -> Result<File> {
    fs::create_dir_all(folder)?;
    let file = File::create(folder.join(".reports-lock"))?;
    file.lock()?;
    Ok(file)
}

/// Runs `cargo check`, and lists every crate of the build, fresh or not. Errors are shown, and warnings are left to
/// `cargo build`.
fn artifacts(build: &Build, folder: &Path) -> Result<Vec<Artifact>> {
    let mut check = cargo("check", build);
    check
        .args(build.check_args())
        .arg("--message-format=json-diagnostic-rendered-ansi")
        .arg("--target-dir")
        .arg(folder);
    check.env("CARGO_BUILD_BUILD_DIR", folder).envs(build.arch.map(|arch| ("KERNEL_ARCH", arch.to_string())));
    wrapper::install(&mut check)?;
    let mut child = check.stdout(Stdio::piped()).spawn().context("cannot run cargo")?;
    let (mut artifacts, mut shown) = (Vec::new(), Vec::new());
    for message in Message::parse_stream(BufReader::new(child.stdout.take().expect("it is piped"))) {
        match message? {
            Message::CompilerArtifact(artifact) => artifacts.push(artifact),
            Message::CompilerMessage(message) if is_error(message.message.level) => {
                // A library and its tests have the same errors.
                if let Some(text) = message.message.rendered.filter(|text| !shown.contains(text)) {
                    let _ = write!(anstream::stderr(), "{text}");
                    shown.push(text);
                }
            }
            _ => {}
        }
    }
    ensure!(child.wait()?.success(), "`cargo check` failed, so there are no kernels to show");
    Ok(artifacts)
}

fn is_error(level: DiagnosticLevel) -> bool {
    matches!(level, DiagnosticLevel::Error | DiagnosticLevel::Ice | DiagnosticLevel::FailureNote)
}

fn selected_packages(build: &Build, metadata: &Metadata) -> Result<Vec<PackageId>> {
    let named = |specs: &[String]| -> Result<Vec<_>> {
        let id = |spec| stdout_of(cargo("pkgid", build).arg(format!("--package={spec}")));
        specs.iter().map(|spec| Ok(PackageId { repr: id(spec)?.trim().to_owned() })).collect()
    };
    if build.workspace {
        let excluded = named(&build.exclude)?;
        Ok(metadata.workspace_members.iter().filter(|id| !excluded.contains(id)).cloned().collect())
    } else if build.package.is_empty() {
        Ok(metadata.workspace_default_members.to_vec())
    } else {
        named(&build.package)
    }
}

fn read(folder: &Path) -> Result<Vec<Report>> {
    fs::read_dir(folder)?.map(|entry| Ok(serde_json::from_slice(&fs::read(entry?.path())?)?)).collect()
}

fn cargo(subcommand: &str, build: &Build) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    command.arg(subcommand).args(build.manifest_args());
    command
}

fn stdout_of(command: &mut Command) -> Result<String> {
    let output = command.output().context("cannot run cargo")?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{}", complaint.trim().trim_start_matches("error: "));
    Ok(String::from_utf8(output.stdout)?)
}
