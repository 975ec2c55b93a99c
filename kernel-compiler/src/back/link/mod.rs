//! What NVIDIA's tools add to a kernel's PTX: other people's code, optimisation across it, and cubins.
//!
//! This reads files, and a cubin holds source lines. So it comes after the kernel's own entry in the cache, and has
//! entries of its own.

mod error;
mod files;

use std::{collections::BTreeSet, path::PathBuf, time::SystemTime};

use kernel_tools::{
    Component, Library, Program,
    link::{self, Failure, Input, Kind, NVCC_VARIABLES},
    sass,
};
use serde::{Deserialize, Serialize};

pub(crate) use self::files::File;
use self::{error::Error, files::Listed};
use super::{Compiled, compiled::Module, llvm::Ptx};
use crate::{
    cache::{Cache, digest},
    diagnostic::Diagnostic,
    front::Role,
    ir::{Kernel, Math},
    source::Loc,
};

/// The driver defines these itself.
const SYSTEM_CALLS: [&str; 4] = ["vprintf", "malloc", "free", "__assertfail"];

/// What a module needs beside its PTX, and what it has become.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Linking {
    /// By their places in [`Compiled::files`]. `None` if the PTX is complete.
    pub(crate) files: Option<Vec<usize>>,
    pub(crate) cubin: Option<Vec<u8>>,
    pub(crate) log: String,
}

/// What one kernel asks of those tools.
pub(crate) struct Linker {
    name: String,
    at: Loc,
    calls: Vec<(String, Loc)>,
    listed: Vec<Listed>,
    math: link::Math,
    optimises: bool,
    makes_cubins: bool,
    read: BTreeSet<PathBuf>,
}

impl Linker {
    /// The kernel still has its places. A file of LTO-IR turns on its `lto`.
    pub(crate) fn new(kernel: &mut Kernel, role: Role) -> Result<Self, Diagnostic> {
        let (at, calls) = (kernel.at, kernel.foreign_calls().map(|(name, at)| (name.to_owned(), at)).collect());
        let (toolchain, refuse) = (&mut kernel.options.toolchain, |error: Error| Diagnostic::new(at, error));
        let mut listed: Vec<Listed> = Vec::new();
        for name in &toolchain.link {
            let file = Listed::new(name).map_err(refuse)?;
            listed.extend(listed.iter().all(|other| other.path != file.path).then_some(file));
        }
        toolchain.lto |= listed.iter().any(|file| file.kind == Some(Kind::LtoIr));
        if toolchain.lto && toolchain.libdevice {
            return Err(refuse(Error::LtoWithLibdevice));
        }
        let (optimises, makes_cubins) = (toolchain.lto, toolchain.cubin == Some(true) && role == Role::Kernel);
        if makes_cubins && kernel.options.architectures.iter().all(|it| it.nvidia().is_none()) {
            return Err(refuse(Error::NoArchitecture));
        }
        let Math { fma, ftz, prec_div, prec_sqrt, fast_functions: _ } = kernel.options.math;
        let read = listed.iter().map(|file| file.path.clone()).collect();
        Ok(Self {
            name: kernel.name.clone(),
            at,
            calls,
            listed,
            math: link::Math { fma, ftz, prec_div, prec_sqrt },
            optimises,
            makes_cubins,
            read,
        })
    }

    pub(crate) fn has_work(&self) -> bool {
        !self.calls.is_empty() || !self.listed.is_empty() || self.optimises || self.makes_cubins
    }

    /// For a kernel that has its places again.
    pub(crate) fn finish(&mut self, compiled: &mut Compiled) -> Result<(), Diagnostic> {
        if !self.has_work() {
            return Ok(());
        }
        self.finish_modules(compiled).map_err(|mut error| {
            let unresolved = match &mut error {
                Error::Tool(kernel_tools::Error::Link(kernel, failure)) => {
                    // The tools know only its symbol.
                    kernel.clone_from(&self.name);
                    failure.unresolved().into_iter().map(str::to_owned).collect()
                }
                _ => Vec::new(),
            };
            let calls = self.calls.iter().filter(|(name, _)| unresolved.contains(name));
            calls.fold(Diagnostic::new(self.at, &error), |it, (name, at)| {
                it.with_note(*at, format!("`{name}` is called here"))
            })
        })
    }

    /// An edit of any must rebuild the kernel.
    pub(crate) fn files_read(&self) -> impl Iterator<Item = &PathBuf> {
        self.read.iter()
    }

    /// So must a change of any of these.
    pub(crate) fn variables(&self) -> &'static [&'static str] {
        if self.listed.iter().any(|file| file.kind.is_none()) { &NVCC_VARIABLES } else { &[] }
    }

    fn finish_modules(&mut self, Compiled { variants, files, .. }: &mut Compiled) -> Result<(), Error> {
        let tools = [
            self.optimises.then_some(Component::Library(Library::NvJitLink)),
            self.makes_cubins.then_some(Component::Program(Program::Ptxas)),
        ];
        let tools = tools.map(|tool| tool.and_then(identity));
        let form = if self.optimises { Kind::LtoIr } else { Kind::Ptx };
        for position in 0..variants[0].modules.len() {
            let (sm, mut numbers) = (variants[0].modules[position].ptx.architecture, Vec::new());
            for listed in &self.listed {
                let known = files.iter().position(|file| file.path.as_ref() == Some(&listed.path));
                numbers.push(known.unwrap_or(files.len()));
                match (known, listed.kind) {
                    (Some(_), _) => {}
                    (None, Some(kind)) => files.push(listed.read(kind)?),
                    (None, None) => files.push(listed.compile(form, sm, self.math, &mut self.read)?),
                }
            }
            let inputs: Vec<_> = numbers.iter().map(|&number| files[number].input.clone()).collect();
            let settings = digest(&(&inputs, &numbers, self.math, self.makes_cubins, &tools));
            for module in variants.iter_mut().map(|variant| &mut variant.modules[position]) {
                let key = (&module.ptx.text, module.ptx.waits, &module.lto_ir, settings);
                (module.ptx, module.linking) =
                    Cache::of_this_build().get(key, |_| self.module(module, &inputs, &numbers))?;
            }
        }
        Ok(())
    }

    /// `numbers` has each input's place among the kernel's files.
    fn module(&self, module: &Module, inputs: &[Input], numbers: &[usize]) -> Result<(Ptx, Linking), Error> {
        let Ptx { entry, architecture, .. } = &module.ptx;
        let (ptx, left, mut log) = match &module.lto_ir {
            Some(ir) => {
                let kernel = Input { name: entry.clone().into(), kind: Kind::LtoIr, bytes: ir.clone().into() };
                // The passes have fused all of the kernel's operations that may be.
                let math = link::Math { fma: false, ..self.math };
                let link::Optimised { ptx, left_out, log } =
                    link::optimise(&kernel, inputs, (*architecture).into(), math)?;
                let ptx = Ptx { waits: module.ptx.waits, ..Ptx::new(&ptx, entry.clone(), *architecture) };
                if left_out.is_empty() {
                    require_definitions(&ptx, &log)?;
                }
                (ptx, left_out, log)
            }
            None => (module.ptx.clone(), (0..inputs.len()).collect(), String::new()),
        };
        let is_complete = left.is_empty() && undefined_functions(&ptx).next().is_none();
        let (arch, inputs) = (Some((*architecture).into()), Vec::from_iter(left.iter().map(|&it| inputs[it].clone())));
        let assembly = self.makes_cubins.then(|| match is_complete {
            true => sass::assemble(&ptx.text, arch),
            false => link::link(&ptx.text, entry, &inputs, arch),
        });
        let assembly = assembly.transpose()?;
        log.extend(assembly.as_ref().map(|it| &*it.log));
        let files = (!is_complete).then(|| left.iter().map(|&it| numbers[it]).collect());
        Ok((ptx, Linking { files, cubin: assembly.map(|it| it.cubin), log }))
    }
}

/// Each declaration is like `.extern .func (.param .b32 result) name`, with its parameters on further lines.
fn undefined_functions(ptx: &Ptx) -> impl Iterator<Item = &str> {
    let declarations = ptx.text.lines().filter_map(|line| line.strip_prefix(".extern .func"));
    let names = declarations.filter_map(|line| line.split([' ', '(', ')', ';']).rfind(|word| !word.is_empty()));
    names.filter(|name| !SYSTEM_CALLS.contains(name))
}

/// nvJitLink leaves undefined functions to a later linker, but that would have no file to find them in.
fn require_definitions(ptx: &Ptx, log: &str) -> Result<(), kernel_tools::Error> {
    let missing: Vec<_> = undefined_functions(ptx).filter(|name| !link::is_of_device_runtime(name)).collect();
    if missing.is_empty() {
        Ok(())
    } else {
        Err(kernel_tools::Error::Link(ptx.entry.clone(), Failure::of_unresolved(&missing, log)))
    }
}

/// Tells one installation from another.
fn identity(tool: Component) -> Option<(PathBuf, u64, Option<SystemTime>)> {
    let path = tool.find().ok()?;
    let file = path.metadata().ok()?;
    Some((path, file.len(), file.modified().ok()))
}
