//! NVIDIA's machine code: made by `ptxas` and read by `nvdisasm`, neither of which needs a GPU.

mod assemble;
mod clean;
mod occupancy;

use std::fs;

use tempfile::TempDir;

pub(crate) use self::assemble::{Output, assemble_as, resources};
pub use self::{
    assemble::{Assembly, Resources, assemble},
    occupancy::occupancy,
};
use crate::{Error, Program, Result, process};
pub use crate::{Limit, Occupancy};

/// The style in which a listing is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Labels and instructions, with a break before each block, and the source's `file:line` where it changes.
    Clean,
    /// The whole output of `nvdisasm` for the code, with addresses and encodings.
    Raw,
}

/// The code of every function in a cubin.
///
/// # Errors
/// If `nvdisasm` is missing, or cannot read it.
pub fn listing(cubin: &[u8], style: Style) -> Result<String> {
    Code { cubin, symbol: None }.listing(style)
}

/// The basic blocks of every function in a cubin, and the branches between them, as Graphviz.
///
/// # Errors
/// As for [`listing`].
pub fn control_flow_graph(cubin: &[u8]) -> Result<String> {
    Code { cubin, symbol: None }.control_flow_graph()
}

/// A cubin, or one kernel in it: a library's may hold hundreds.
#[derive(Clone, Copy)]
pub struct Code<'a> {
    /// The ELF file.
    pub cubin: &'a [u8],
    /// The kernel's index in the symbol table.
    pub symbol: Option<usize>,
}

impl Code<'_> {
    /// Disassembles the code, as [`listing`] does for a whole cubin.
    pub fn listing(self, style: Style) -> Result<String> {
        match style {
            Style::Clean => self.disassemble(&["--print-code", "--print-line-info"]).map(|raw| clean::listing(&raw)),
            Style::Raw => self.disassemble(&["--print-code", "--print-line-info", "--print-instruction-encoding"]),
        }
    }

    /// Draws the code's control-flow graph, as [`control_flow_graph`] does for a whole cubin.
    pub fn control_flow_graph(self) -> Result<String> {
        self.disassemble(&["--output-control-flow-graph-with-basic-blocks"]).map(|raw| clean::graph(&raw))
    }

    fn disassemble(self, options: &[&str]) -> Result<String> {
        let mut command = Program::Nvdisasm.command()?;
        let folder = folder_with("kernel.cubin", self.cubin)?;
        command.args(options).args(self.symbol.map(|index| format!("--cuda-function-index={index}")));
        Ok(process::run(command.arg("kernel.cubin").current_dir(&folder))?.stdout)
    }
}

pub(crate) fn folder_with(file: &str, contents: &[u8]) -> Result<TempDir> {
    let folder = tempfile::tempdir().map_err(Error::TemporaryFile)?;
    fs::write(folder.path().join(file), contents).map_err(Error::TemporaryFile)?;
    Ok(folder)
}
