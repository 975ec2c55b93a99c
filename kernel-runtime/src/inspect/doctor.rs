//! A report on this machine's GPUs, drivers and tools, for a bug report or for finding out why a tool is not used.

use std::{env::consts::ARCH, fmt, sync::mpsc, thread, time::Duration};

use kernel_tools::{Component, Library, Platform};
use sysinfo::System;

use crate::{
    backend::{cuda, hip},
    hardware::Vendor,
};

pub use crate::hardware::Gpu;

/// The longest wait for a driver, whose start takes some seconds for each GPU that is asleep.
const DRIVER_PATIENCE: Duration = Duration::from_secs(60);

/// Describes this machine. It never fails: what is missing or broken is a row that says so.
pub fn doctor() -> Report {
    let of_kind = |is_program| {
        let all = Component::ALL.iter().copied();
        all.filter(|it| matches!(it, Component::Program(_)) == is_program).map(Row::of).collect::<Vec<_>>()
    };
    let (tools, libraries) = (of_kind(true), of_kind(false));
    let status = |library| {
        let name = Component::Library(library).to_string();
        &libraries.iter().find(|row| row.name == name).expect("each has a row").status
    };
    let (mut devices, mut failures) = (Vec::new(), Vec::new());
    for (vendor, library) in [(Vendor::Nvidia, Library::Driver), (Vendor::Amd, Library::Hip)] {
        // Only what has answered in another process is loaded into this one.
        let gpus = match status(library) {
            Status::Broken { .. } => Err(format!("the {vendor} is broken")),
            _ => survey(vendor, matches!(status(Library::Nvml), Status::Found { .. })),
        };
        match gpus {
            Ok(gpus) => devices.extend(gpus),
            Err(error) => failures.push((error, matches!(status(library), Status::Missing { .. }))),
        }
    }
    // With one vendor's GPUs, it is no fault that the other's library is missing.
    failures.retain(|(_, is_missing)| devices.is_empty() || !is_missing);
    let errors: Vec<_> = failures.into_iter().map(|(error, _)| error).collect();
    let os = [System::long_os_version(), System::kernel_version(), Some(ARCH.to_owned())];
    Report {
        version: env!("CARGO_PKG_VERSION"),
        os: os.into_iter().flatten().collect::<Vec<_>>().join(", "),
        compilers: compilers(),
        cuda_roots: roots(Platform::Cuda),
        rocm_roots: roots(Platform::Rocm),
        tools,
        libraries,
        devices,
        device_error: (!errors.is_empty()).then(|| errors.join("\n")),
    }
}

/// The findings of [`doctor`], which display as a table. It displays as a table. Paths are text, so that any of them
/// can be serialised.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Report {
    /// The version of this crate.
    pub version: &'static str,
    /// The operating system's name, its kernel's version and the processor.
    pub os: String,
    /// rustc, its LLVM, and the linker that makes AMD's code objects.
    pub compilers: Vec<Row>,
    /// The installations of CUDA, in the order in which they are searched.
    pub cuda_roots: Vec<Root>,
    /// The installations of ROCm, in the order in which they are searched.
    pub rocm_roots: Vec<Root>,
    /// The vendors' programs.
    pub tools: Vec<Row>,
    /// The driver, the runtimes and the libraries, with those that are bitcode or headers.
    pub libraries: Vec<Row>,
    /// The GPUs that the CUDA driver and the HIP runtime see.
    pub devices: Vec<Gpu>,
    /// The reason why there are no GPUs, or none of a vendor whose library is present: a line for each vendor.
    pub device_error: Option<String>,
}

/// An installation of CUDA or ROCm.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Root {
    /// The installation's folder.
    pub path: String,
    /// The way in which the installation was found: a variable's name, `Python` or `system`.
    pub origin: &'static str,
    /// A variable may name a folder that does not.
    pub exists: bool,
}

/// The findings on one program or library.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Row {
    /// The name, as the vendor spells it.
    pub name: String,
    /// The file that would be used.
    pub path: Option<String>,
    /// The result of looking for the file and asking for its version.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub status: Status,
}

/// The result of looking for a program or a library and asking for its version.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(tag = "status", rename_all = "lowercase"))]
pub enum Status {
    /// The file is there, and answered.
    Found {
        /// The version, which libdevice and cudadevrt do not have.
        version: Option<String>,
    },
    /// The file is in none of the places that are searched.
    Missing {
        /// Advice on how to install it.
        hint: String,
    },
    /// The file is there, but failed, crashed or hung.
    Broken {
        /// The message from the tool or from the system.
        reason: String,
    },
}

impl Row {
    fn of(component: Component) -> Self {
        let path = component.find().ok();
        let status = match &path {
            Some(path) => component.version(path).map_or_else(broken, |version| Status::Found { version }),
            None => Status::Missing { hint: component.how_to_get() },
        };
        Self { name: component.to_string(), path: path.map(|path| path.display().to_string()), status }
    }
}

fn broken(error: kernel_tools::Error) -> Status {
    match error {
        // The row has the path already.
        kernel_tools::Error::Failed { reason, .. } => Status::Broken { reason },
        other => Status::Broken { reason: other.to_string() },
    }
}

fn compilers() -> Vec<Row> {
    let about = kernel_tools::describe_rustc();
    let row = |(name, before): (&str, &str)| {
        let status = match about.as_ref().map(|about| about.lines().find_map(|line| line.strip_prefix(before))) {
            Ok(Some(version)) => Status::Found { version: Some(version.to_owned()) },
            Ok(None) => Status::Broken { reason: "`rustc -vV` does not give its version".to_owned() },
            Err(error) => Status::Broken { reason: error.to_string() },
        };
        Row { name: name.to_owned(), path: None, status }
    };
    let (path, status) = match kernel_tools::describe_linker() {
        Ok((path, version)) => (Some(path.display().to_string()), Status::Found { version: Some(version) }),
        Err(error) => (None, Status::Broken { reason: error.to_string() }),
    };
    let linker = Row { name: "rust-lld".to_owned(), path, status };
    vec![row(("rustc", "release: ")), row(("LLVM", "LLVM version: ")), linker]
}

fn roots(platform: Platform) -> Vec<Root> {
    let root =
        |kernel_tools::Root { path, origin }| Root { path: path.display().to_string(), origin, exists: path.is_dir() };
    platform.roots().into_iter().map(root).collect()
}

/// Lists a vendor's GPUs from a thread of its own, since a driver may hang.
fn survey(vendor: Vendor, has_nvml: bool) -> Result<Vec<Gpu>, String> {
    let (sender, receiver) = mpsc::channel();
    let ask = move || {
        let mut gpus = match vendor {
            Vendor::Nvidia => cuda::survey(),
            Vendor::Amd => hip::survey(),
        };
        for gpu in gpus.iter_mut().flatten().filter(|_| has_nvml && vendor == Vendor::Nvidia) {
            gpu.installed_memory = cuda::installed_memory(&gpu.pci_id);
        }
        sender.send(gpus)
    };
    thread::Builder::new().spawn(ask).map_err(|error| error.to_string())?;
    let answer = receiver.recv_timeout(DRIVER_PATIENCE).map_err(|_| format!("the {vendor} gave no answer"))?;
    answer.map_err(|error| error.to_string())
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "System")?;
        line(f, "kernel-runtime", self.version)?;
        line(f, "OS", &self.os)?;
        self.compilers.iter().try_for_each(|row| row.write(f))?;
        for (name, roots) in [("CUDA root", &self.cuda_roots), ("ROCm root", &self.rocm_roots)] {
            if roots.is_empty() {
                line(f, name, "none")?;
            }
            for Root { path, origin, exists } in roots {
                line(f, name, &format!("{path} ({origin}){}", if *exists { "" } else { ": no such folder" }))?;
            }
        }
        for (title, rows) in [("Tools", &self.tools), ("Libraries", &self.libraries)] {
            write!(f, "\n\n{title}")?;
            rows.iter().try_for_each(|row| row.write(f))?;
        }
        write!(f, "\n\nDevices")?;
        for Gpu { id, name, arch, memory, installed_memory, pci_id } in &self.devices {
            let installed =
                installed_memory.map(|bytes| format!("{} MiB installed, ", bytes >> 20)).unwrap_or_default();
            line(f, id, &format!("{name}, {arch}, {installed}{} MiB usable, PCI {pci_id}", memory >> 20))?;
        }
        self.device_error.iter().flat_map(|it| it.lines()).try_for_each(|error| line(f, "none", error))
    }
}

impl Row {
    fn write(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.path.as_deref().unwrap_or_default();
        let text = match &self.status {
            Status::Found { version } => format!("{:<11} {path}", version.as_deref().unwrap_or("found")),
            Status::Missing { hint } => format!("{:<11} {hint}", "missing"),
            Status::Broken { reason } => format!("{:<11} {}", "broken", format!("{path}\n{reason}").trim_start()),
        };
        line(f, &self.name, &text)
    }
}

/// Writes one row of the table. Further lines of the text go under the first.
fn line(f: &mut fmt::Formatter<'_>, mut name: &str, text: &str) -> fmt::Result {
    text.lines().try_for_each(|line| write!(f, "\n  {:<16}{}", std::mem::take(&mut name), line.trim_end()))
}
