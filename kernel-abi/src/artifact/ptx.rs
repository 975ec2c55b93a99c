//! Code for NVIDIA's GPUs.

use std::borrow::Cow;

use kernel_tools::{
    Arch,
    link::{Input, Kind},
};
use serde::{Deserialize, Serialize};

use super::{Artifact, Code};
use crate::BlobId;

/// A PTX module with one kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ptx {
    /// The module's source. It is empty for a foreign kernel that is only machine code.
    pub text: String,
    /// The kernel's symbol.
    pub entry: String,
    pub architecture: Arch,
    /// The PTX ISA that the driver must know, major and minor.
    pub version: (u32, u32),
    pub linking: Linking,
    /// The JSON that tells another language how to launch the module. Only the checked variant has it.
    pub interface: Option<String>,
}

/// What a PTX module needs beside its text, and what the build has already made of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Linking {
    /// The files that the module must be linked with, or `None` if it is complete. cudadevrt is not listed.
    pub files: Option<Vec<LinkFile>>,
    /// The module, linked and assembled for its own architecture.
    #[serde(with = "serde_bytes")]
    pub cubin: Option<Vec<u8>>,
    /// The output of the build's assembler and linkers.
    pub log: String,
}

/// A file of device code that is embedded beside the manifest.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LinkFile {
    /// The name that logs show.
    pub name: String,
    pub kind: Kind,
    pub contents: BlobId,
}

impl Ptx {
    /// Describes a module that the driver compiles as it is. The version is `(0, 0)` if the text declares none.
    pub fn new(text: String, entry: String, architecture: Arch) -> Self {
        let version = declared_version(&text).unwrap_or_default();
        Self { text, entry, architecture, version, linking: Linking::default(), interface: None }
    }

    /// Finds the cubin for a GPU that runs the text. Machine code runs only within one major version.
    pub fn cubin_for(&self, compute_capability: u32) -> Option<&[u8]> {
        self.linking.cubin.as_deref().filter(|_| self.architecture.number / 10 == compute_capability / 10)
    }

    /// Adds up the bytes of a thread's arrays that are not in registers. LLVM declares them all as one.
    pub fn local_bytes(&self) -> u64 {
        let size = |line: &str| line.split_once("__local_depot")?.1.split(['[', ']']).nth(1)?.parse::<u64>().ok();
        self.text.lines().filter(|line| line.trim_start().starts_with(".local")).filter_map(size).sum()
    }
}

fn declared_version(text: &str) -> Option<(u32, u32)> {
    let number = text.lines().find_map(|line| line.trim_start().strip_prefix(".version"))?;
    let (major, minor) = number.split_whitespace().next()?.split_once('.')?;
    major.parse().ok().zip(minor.parse().ok())
}

impl Linking {
    /// Gives the [`files`](Self::files) in the form that linkers take, with the contents that `read` finds.
    pub fn inputs(&self, read: impl Fn(BlobId) -> Cow<'static, [u8]>) -> Option<Vec<Input>> {
        Some(self.files.as_ref()?.iter().map(|file| file.input(read(file.contents))).collect())
    }
}

impl LinkFile {
    /// Gives the file in the form that linkers take. `bytes` are its contents.
    pub fn input(&self, bytes: Cow<'static, [u8]>) -> Input {
        Input { name: self.name.clone().into(), kind: self.kind, bytes }
    }
}

impl Artifact {
    pub fn ptx(&self) -> Option<&Ptx> {
        if let Code::Ptx(ptx) = &self.code { Some(ptx) } else { None }
    }
}
