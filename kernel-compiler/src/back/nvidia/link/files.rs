//! Reads the files that `link` lists, and compiles those that are CUDA C++.

use std::{
    collections::BTreeSet,
    env, fs,
    path::{self, Path, PathBuf},
};

use kernel_tools::{
    Arch, Component, Program,
    link::{self, Kind, Math, NVCC_VARIABLES},
};

use super::{Error, identity};
use crate::{
    back::embed::Blob,
    cache::{Cache, digest},
};

/// Stands for the folder that the crate's build script writes to.
const OUT_DIR: &str = "$OUT_DIR/";

/// One entry of `link`.
pub(super) struct Listed {
    pub(super) name: String,
    /// The file's absolute path.
    pub(super) path: PathBuf,
    /// The file's format, or `None` for CUDA C++.
    pub(super) kind: Option<Kind>,
}

impl Listed {
    pub(super) fn new(name: &str) -> Result<Self, Error> {
        let kind = match Path::new(name).extension().and_then(|it| it.to_str()) {
            Some("cu") => None,
            extension => {
                let kind = Kind::ALL.into_iter().find(|kind| Some(kind.extension()) == extension);
                Some(kind.ok_or_else(|| Error::UnknownKind(name.to_owned()))?)
            }
        };
        let (folder, rest) = match name.strip_prefix(OUT_DIR) {
            Some(rest) => (env::var_os("OUT_DIR").ok_or_else(|| Error::NoBuildScript(name.to_owned()))?, rest),
            None => (env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default(), name),
        };
        let path = Path::new(&folder).join(rest);
        let found = fs::File::open(&path).and_then(|_| path::absolute(&path));
        Ok(Self { name: name.to_owned(), path: found.map_err(|cause| Error::Unreadable { path, cause })?, kind })
    }

    /// Reads a file that a linker takes as it is.
    pub(super) fn read(&self) -> Result<Blob, Error> {
        let bytes = fs::read(&self.path).map_err(|cause| Error::Unreadable { path: self.path.clone(), cause })?;
        Ok(Blob { bytes, path: Some(self.path.clone()) })
    }

    /// Compiles CUDA C++ to `kind`, and adds the headers that it includes to `read`.
    pub(super) fn compile(
        &self,
        kind: Kind,
        arch: Arch,
        math: Math,
        read: &mut BTreeSet<PathBuf>,
    ) -> Result<Blob, Error> {
        let contents = |path: &Path| digest(&fs::read(path).ok());
        let compile = |_| {
            let unit = link::compile(&self.path.to_string_lossy(), kind, arch, math)?;
            Ok((unit.bytes, unit.sources.into_iter().map(|path| (contents(&path), path)).collect()))
        };
        let is_current =
            |(_, sources): &(Vec<u8>, Vec<(u128, PathBuf)>)| sources.iter().all(|it| it.0 == contents(&it.1));
        let nvcc = (identity(Component::Program(Program::Nvcc)), NVCC_VARIABLES.map(env::var_os));
        let key = (&self.path, contents(&self.path), kind, arch, math, nvcc);
        let compiled = Cache::of_this_build().get_if(key, is_current, compile);
        let (bytes, sources) = compiled.map_err(|cause| Error::Source { name: self.name.clone(), cause })?;
        read.extend(sources.into_iter().map(|(_, path)| path));
        Ok(Blob { bytes, path: None })
    }
}
