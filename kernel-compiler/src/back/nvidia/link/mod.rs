//! Has NVIDIA's tools add to a kernel's PTX: other people's code, optimisation across it, and cubins.
//!
//! Linking reads files, and a cubin holds source lines. So it comes after the kernel's own entry in the cache, and has
//! entries of its own.

mod error;
mod files;

use std::{collections::BTreeSet, path::PathBuf, time::SystemTime};

use kernel_abi::artifact::{LinkFile, Linking, Ptx};
use kernel_tools::{
    Arch, Component, Library, Program,
    link::{self, Failure, Input, Kind, NVCC_VARIABLES},
    sass,
};

use self::{error::Error, files::Listed};
use super::parts;
use crate::{
    back::{Embedding, backend::Module, llvm},
    cache::{Cache, digest},
    diagnostic::Diagnostic,
    front::Role,
    ir::{Kernel, Math},
    source::Loc,
};

/// The functions that the driver defines itself.
const SYSTEM_CALLS: [&str; 4] = ["vprintf", "malloc", "free", "__assertfail"];

/// The work that one kernel asks of NVIDIA's linkers and assembler.
pub(super) struct Linker {
    name: String,
    at: Loc,
    calls: Vec<(String, Loc)>,
    listed: Vec<Listed>,
    math: link::Math,
    optimises: bool,
    makes_cubins: bool,
    /// The listed files, and the headers that they include.
    read: BTreeSet<PathBuf>,
}

impl Linker {
    /// Reads the options of a kernel that still has its source positions. A file of LTO-IR turns on its `lto`.
    pub(super) fn new(kernel: &mut Kernel, role: Role) -> Result<Self, Diagnostic> {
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

    pub(super) fn has_work(&self) -> bool {
        !self.calls.is_empty() || !self.listed.is_empty() || self.optimises || self.makes_cubins
    }

    /// Links the modules of each variant, which have their source positions again, and embeds the files that they need.
    pub(super) fn finish(&mut self, modules: &mut [Vec<Module>], embedding: &mut Embedding) -> Result<(), Diagnostic> {
        if !self.has_work() {
            return Ok(());
        }
        self.link_all(modules, embedding).map_err(|error| self.diagnose(error))?;
        embedding.tracked_files.extend(self.read.iter().cloned());
        if self.listed.iter().any(|file| file.kind.is_none()) {
            embedding.tracked_variables.extend(NVCC_VARIABLES);
        }
        Ok(())
    }

    /// Names the kernel in an error, and points at the calls of each function that nothing defines.
    fn diagnose(&self, mut error: Error) -> Diagnostic {
        let unresolved = match &mut error {
            Error::Tool(kernel_tools::Error::Link(kernel, failure)) => {
                // The tools know only the kernel's symbol.
                kernel.clone_from(&self.name);
                failure.unresolved().into_iter().map(str::to_owned).collect()
            }
            _ => Vec::new(),
        };
        let calls = self.calls.iter().filter(|(name, _)| unresolved.contains(name));
        calls.fold(Diagnostic::new(self.at, &error), |it, (name, at)| {
            it.with_note(*at, format!("`{name}` is called here"))
        })
    }

    fn link_all(&mut self, modules: &mut [Vec<Module>], embedding: &mut Embedding) -> Result<(), Error> {
        let tools = [
            self.optimises.then_some(Component::Library(Library::NvJitLink)),
            self.makes_cubins.then_some(Component::Program(Program::Ptxas)),
        ];
        let tools = tools.map(|tool| tool.and_then(identity));
        let mut files = Vec::new();
        for position in 0..modules[0].len() {
            let architecture = parts(&mut modules[0][position]).0.architecture;
            files = self.files_for(architecture, &files, embedding)?;
            let inputs = Vec::from_iter(files.iter().map(|file| file.input(embedding.blob(file.contents))));
            let settings = digest(&(&inputs, &files, self.math, self.makes_cubins, &tools));
            for (ptx, pending) in modules.iter_mut().map(|variant| parts(&mut variant[position])) {
                let lto_ir = pending.lto_ir.as_ref().map(|ir| &ir[..]);
                let link = |_| self.link(ptx, lto_ir, &files, &inputs);
                *ptx = Cache::of_this_build().get((&ptx.text, lto_ir, settings), link)?;
            }
        }
        Ok(())
    }

    /// Gives the listed files in the form that one architecture needs. Only CUDA C++ differs between architectures, so the
    /// others come from `earlier`, which is empty or the result for another.
    fn files_for(
        &mut self,
        arch: Arch,
        earlier: &[LinkFile],
        embedding: &mut Embedding,
    ) -> Result<Vec<LinkFile>, Error> {
        let compiled_kind = if self.optimises { Kind::LtoIr } else { Kind::Ptx };
        let mut files = Vec::new();
        for (index, listed) in self.listed.iter().enumerate() {
            let contents = match (listed.kind, earlier.get(index)) {
                (Some(_), Some(known)) => known.contents,
                (Some(_), None) => embedding.add_blob(listed.read()?),
                (None, _) => embedding.add_blob(listed.compile(compiled_kind, arch, self.math, &mut self.read)?),
            };
            files.push(LinkFile { name: listed.name.clone(), kind: listed.kind.unwrap_or(compiled_kind), contents });
        }
        Ok(files)
    }

    /// Optimises and assembles one module, as far as the kernel asks. `inputs` are the `files` with their contents.
    fn link(&self, ptx: &Ptx, lto_ir: Option<&[u8]>, files: &[LinkFile], inputs: &[Input]) -> Result<Ptx, Error> {
        let (entry, arch) = (&ptx.entry, ptx.architecture);
        let (ptx, left, mut log) = match lto_ir {
            Some(ir) => {
                let kernel = Input { name: entry.clone().into(), kind: Kind::LtoIr, bytes: ir.to_vec().into() };
                // The passes have fused all of the kernel's operations that may be.
                let math = link::Math { fma: false, ..self.math };
                let link::Optimised { ptx, left_out, log } = link::optimise(&kernel, inputs, arch, math)?;
                let ptx = llvm::module_from_text(&ptx, entry.clone(), arch);
                if left_out.is_empty() {
                    require_definitions(&ptx, &log)?;
                }
                (ptx, left_out, log)
            }
            None => (ptx.clone(), (0..inputs.len()).collect(), String::new()),
        };
        let is_complete = left.is_empty() && undefined_functions(&ptx).next().is_none();
        let inputs = Vec::from_iter(left.iter().map(|&it| inputs[it].clone()));
        let assembly = self.makes_cubins.then(|| match is_complete {
            true => sass::assemble(&ptx.text, Some(arch)),
            false => link::link(&ptx.text, entry, &inputs, Some(arch)),
        });
        let assembly = assembly.transpose()?;
        log.extend(assembly.as_ref().map(|it| &*it.log));
        let files = (!is_complete).then(|| left.iter().map(|&it| files[it].clone()).collect());
        Ok(Ptx { linking: Linking { files, cubin: assembly.map(|it| it.cubin), log }, ..ptx })
    }
}

/// Lists the functions that a module declares as `.extern .func (.param .b32 result) name`, but for the driver's own.
fn undefined_functions(ptx: &Ptx) -> impl Iterator<Item = &str> {
    let declarations = ptx.text.lines().filter_map(|line| line.strip_prefix(".extern .func"));
    let names = declarations.filter_map(|line| line.split([' ', '(', ')', ';']).rfind(|word| !word.is_empty()));
    names.filter(|name| !SYSTEM_CALLS.contains(name))
}

/// Fails if a function is undefined. nvJitLink leaves those to a later linker, which would have no file to find them in.
fn require_definitions(ptx: &Ptx, log: &str) -> Result<(), kernel_tools::Error> {
    let missing: Vec<_> = undefined_functions(ptx).filter(|name| !link::is_of_device_runtime(name)).collect();
    if missing.is_empty() {
        Ok(())
    } else {
        Err(kernel_tools::Error::Link(ptx.entry.clone(), Failure::of_unresolved(&missing, log)))
    }
}

/// Identifies a tool's installation, for the cache.
fn identity(tool: Component) -> Option<(PathBuf, u64, Option<SystemTime>)> {
    let path = tool.find().ok()?;
    let file = path.metadata().ok()?;
    Some((path, file.len(), file.modified().ok()))
}
