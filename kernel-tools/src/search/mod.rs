//! The one look-up of programs, libraries and headers. `docs/doctor.md` gives its order.

mod loaded;
#[cfg(test)]
mod tests;

use std::{
    cmp::Reverse,
    collections::HashMap,
    env::{self, consts::ARCH},
    ffi::{OsStr, OsString},
    fs, iter,
    os::unix::fs::PermissionsExt,
    path::{self, Path, PathBuf},
    process::Command,
    sync::{LazyLock, OnceLock},
};

use crate::{
    Component, Library, Program,
    component::Source,
    process::{self, PATIENCE},
};

/// A vendor's software stack, of which a machine may have several installations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    /// NVIDIA's CUDA.
    Cuda,
    /// AMD's ROCm.
    Rocm,
}

/// A folder that is laid out like an installation, with `bin`, `lib` or `include`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Root {
    /// The installation's folder.
    pub path: PathBuf,
    /// The way in which the installation was found: a variable's name, `Python` or `system`.
    pub origin: &'static str,
}

impl Platform {
    /// Lists this platform's installations, in the order in which they are searched. An installation that a variable
    /// names is listed whatever it holds.
    pub fn roots(self) -> Vec<Root> {
        current().installations(self)
    }
}

/// The environment is read once, so that all parts of a program use the same installation.
pub(crate) fn current() -> &'static Search {
    static CURRENT: LazyLock<Search> = LazyLock::new(|| Search::new(env::vars_os().collect(), "/".into()));
    &CURRENT
}

pub(crate) struct Search {
    variables: HashMap<OsString, OsString>,
    /// The root of the file system, which is `/` except in tests.
    system: PathBuf,
    /// Python's search path. This field and the next each take a process to learn, so they wait until the places before
    /// them have failed.
    python_path: OnceLock<Vec<PathBuf>>,
    loader_folders: OnceLock<Vec<PathBuf>>,
}

impl Search {
    fn new(variables: HashMap<OsString, OsString>, system: PathBuf) -> Self {
        Self { variables, system, python_path: OnceLock::new(), loader_folders: OnceLock::new() }
    }

    pub(crate) fn find(&self, component: Component) -> Option<PathBuf> {
        // Two copies of these would not know each other's streams, memory or subscribers.
        if let Component::Library(Library::Hip | Library::Nccl | Library::Cupti) = component
            && let Some(file) = loaded::find(component.entry().file)
        {
            return Some(file);
        }
        let is_library = matches!(component, Component::Library(_));
        let listed = match component {
            Component::Program(_) => self.folders("PATH"),
            Component::Library(_) => self.folders("LD_LIBRARY_PATH"),
            Component::Header(_) | Component::Libdevice | Component::DeviceRuntime => Vec::new(),
        };
        let in_listed = || listed.iter().find_map(|folder| file_in(folder, component));
        let by_loader = || is_library.then(|| self.loader_folders().iter().find_map(|it| file_in(it, component)))?;
        let platform = match component.entry().source {
            // It must match the kernel's module, so a toolkit's copy will not do.
            Source::Driver => return in_listed().or_else(by_loader),
            Source::Toolkit(_) | Source::Separate(_) => Platform::Cuda,
            Source::Rocm => Platform::Rocm,
        };
        let in_root = |root: Root| file_under(&root.path, component);
        let named = self.named_roots(platform).find_map(in_root);
        named.or_else(in_listed).or_else(|| self.other_roots(platform).find_map(in_root)).or_else(by_loader)
    }

    fn installations(&self, platform: Platform) -> Vec<Root> {
        let is_of_platform = |it: &Component| (it.entry().source == Source::Rocm) == (platform == Platform::Rocm);
        let wanted =
            || Component::ALL.iter().copied().filter(is_of_platform).filter(|it| it.entry().source != Source::Driver);
        let others = self.other_roots(platform).filter(|root| wanted().any(|it| file_under(&root.path, it).is_some()));
        let (mut roots, mut seen) = (Vec::new(), Vec::new());
        for root in self.named_roots(platform).chain(others) {
            let real = fs::canonicalize(&root.path).unwrap_or_else(|_| root.path.clone());
            if !seen.contains(&real) {
                seen.push(real);
                roots.push(root);
            }
        }
        roots
    }

    fn named_roots(&self, platform: Platform) -> impl Iterator<Item = Root> {
        let names: &[_] = match platform {
            Platform::Cuda => &["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"],
            Platform::Rocm => &["ROCM_PATH", "HIP_PATH"],
        };
        names.iter().filter_map(|&origin| Some(Root { path: self.folder(origin)?, origin }))
    }

    /// The roots that no variable of the platform names.
    fn other_roots(&self, platform: Platform) -> impl Iterator<Item = Root> {
        let (compilers, usual): (&[_], &[_]) = match platform {
            Platform::Cuda => (
                &[Program::Nvcc, Program::Ptxas],
                &[
                    "usr/local/cuda",
                    "usr/local/cuda-*",
                    "opt/cuda",
                    "usr/lib/cuda",
                    "usr/lib/nvidia-cuda-toolkit",
                    "usr",
                ],
            ),
            Platform::Rocm => (&[Program::Hipcc], &["opt/rocm", "opt/rocm-*", "usr"]),
        };
        let around = |program: &Program| {
            let file = self.folders("PATH").iter().find_map(|folder| file_in(folder, Component::Program(*program)))?;
            Some(fs::canonicalize(file).ok()?.parent()?.parent()?.to_owned())
        };
        let from = |origin| move |path| Root { path, origin };
        let sites = (platform == Platform::Cuda).then(|| self.python_sites()).into_iter().flatten();
        // CUDA 13's packages share one folder. Before that each had its own, as those outside the toolkit still do.
        let packages =
            sites.flat_map(|site| matches(&site, &["nvidia/cu[0-9]*", "nvidia/*", "cutensor", "cusparselt"]));
        (compilers.iter().filter_map(around).map(from("PATH")))
            .chain(self.folder("CONDA_PREFIX").map(from("CONDA_PREFIX")))
            .chain(packages.map(from("Python")))
            .chain(matches(&self.system, usual).into_iter().map(from("system")))
    }

    /// The folders that pip installs into.
    fn python_sites(&self) -> impl Iterator<Item = PathBuf> {
        let sites = |prefix: PathBuf| matches(&prefix, &["lib/python3*/*-packages", "lib64/python3*/*-packages"]);
        let active = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(|name| self.folder(name));
        let user = self.folder("HOME").map(|home| home.join(".local"));
        let general = user.into_iter().chain(["usr/local", "usr"].map(|prefix| self.system.join(prefix)));
        (self.folders("PYTHONPATH").into_iter())
            .chain(active.flat_map(sites))
            .chain(iter::once_with(|| self.python_path()).flatten().cloned())
            .chain(general.flat_map(sites))
    }

    /// Asks Python for its search path. Only Python knows where it is installed, since what is on PATH may be a version
    /// manager's script.
    fn python_path(&self) -> &[PathBuf] {
        self.python_path.get_or_init(|| {
            let python = self.folders("PATH").iter().map(|folder| folder.join("python3")).find(|it| is_program(it));
            let lines = python.map(|it| self.output(&it, &["-c", "import sys; print(*sys.path, sep='\\n')"]));
            lines.unwrap_or_default().lines().map(PathBuf::from).filter(|folder| folder.is_absolute()).collect()
        })
    }

    /// The folders of the libraries in the loader's cache, in its order, and then the loader's own.
    fn loader_folders(&self) -> &[PathBuf] {
        self.loader_folders.get_or_init(|| {
            let cache = self.output(&self.system.join("sbin/ldconfig"), &["-p"]);
            // A line is like `libcuda.so.1 (libc6,x86-64) => /lib/libcuda.so.1`. A 32-bit library's tag has no "64".
            let entries = cache.lines().filter_map(|line| line.split_once(" (")?.1.split_once(") => "));
            let mut folders = Vec::new();
            for folder in entries.filter(|(tag, _)| tag.contains("64")).filter_map(|(_, file)| Path::new(file).parent())
            {
                if !folders.iter().any(|known| known == folder) {
                    folders.push(folder.to_owned());
                }
            }
            folders.extend(matches(&self.system, &[&format!("usr/lib/{ARCH}-linux-gnu"), "usr/lib64", "usr/lib"]));
            folders
        })
    }

    /// A program that is missing or broken has no places to add.
    fn output(&self, program: &Path, args: &[&str]) -> String {
        let output = process::ask(Command::new(program).args(args).env_clear().envs(&self.variables), PATIENCE);
        output.map(|output| output.stdout).unwrap_or_default()
    }

    /// Reads a folder from a variable, and makes it absolute, because tools are run in other folders. An empty variable
    /// counts as unset.
    fn folder(&self, variable: &str) -> Option<PathBuf> {
        path::absolute(self.variables.get(OsStr::new(variable))?).ok()
    }

    fn folders(&self, variable: &str) -> Vec<PathBuf> {
        let list = self.variables.get(OsStr::new(variable)).into_iter().flat_map(env::split_paths);
        list.filter_map(|folder| path::absolute(folder).ok()).collect()
    }
}

fn file_under(root: &Path, component: Component) -> Option<PathBuf> {
    // A toolkit and a conda environment may hold files for several processors.
    let target = if ARCH == "aarch64" { "targets/[as][ab]*-linux".into() } else { format!("targets/{ARCH}-linux") };
    let folders = match component {
        Component::Program(_) => matches(root, &["bin"]),
        Component::Library(_) | Component::DeviceRuntime => {
            let (debian, target) = (format!("lib/{ARCH}-linux-gnu"), format!("{target}/lib"));
            matches(root, &["lib64", &debian, &target, "lib", "nvvm/lib64", "extras/CUPTI/lib64"])
        }
        Component::Header(_) => {
            matches(root, &["include/cccl", "include", &format!("{target}/include/cccl"), &format!("{target}/include")])
        }
        Component::Libdevice => matches(root, &["nvvm/libdevice", "libdevice"]),
    };
    folders.iter().find_map(|folder| file_in(folder, component))
}

fn file_in(folder: &Path, component: Component) -> Option<PathBuf> {
    let name = component.entry().file;
    match component {
        Component::Program(_) => Some(folder.join(name)).filter(|file| is_program(file)),
        // The bare name is the installer's choice among versions, but PyPI's packages do not have it.
        Component::Library(_) => iter::once(folder.join(name)).chain(versions_of(folder, name)).find(|it| it.is_file()),
        Component::Header(_) | Component::Libdevice | Component::DeviceRuntime => {
            Some(folder.join(name)).filter(|file| file.is_file())
        }
    }
}

/// The highest first. A program with no GPU looks through the system's libraries as it starts, and `glob` is slow
/// there.
fn versions_of(folder: &Path, library: &str) -> Vec<PathBuf> {
    let is_version = |name: &OsString| {
        matches!(name.as_encoded_bytes().strip_prefix(library.as_bytes()), Some([b'.', b'0'..=b'9', ..]))
    };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.file_name()).filter(is_version).collect();
    names.sort_by_cached_key(|name| Reverse(numbers(&name.to_string_lossy())));
    names.into_iter().map(|name| folder.join(name)).collect()
}

fn is_program(file: &Path) -> bool {
    file.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
}

/// Lists the files under a folder that fit the patterns: in the patterns' order, and for each the highest version
/// first.
fn matches(folder: &Path, patterns: &[&str]) -> Vec<PathBuf> {
    let folder = PathBuf::from(glob::Pattern::escape(&folder.to_string_lossy()));
    let fitting = |pattern: &&str| {
        let paths = glob::glob(&folder.join(pattern).to_string_lossy()).expect("the folder is escaped");
        let mut paths: Vec<_> = paths.flatten().collect();
        paths.sort_by_cached_key(|path| Reverse(numbers(&path.to_string_lossy())));
        paths
    };
    patterns.iter().flat_map(fitting).collect()
}

fn numbers(text: &str) -> Vec<u64> {
    text.split(|it: char| !it.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}
