//! Reads the files that `link` lists, and compiles those that are CUDA C++.

use std::{
    collections::BTreeSet,
    env, fs,
    path::{self, Path, PathBuf},
};

use kernel_tools::{
    Component, Program,
    link::{self, Input, Kind, Math, NVCC_VARIABLES},
};

use super::{Error, identity};
use crate::{
    cache::{Cache, digest},
    ir::Sm,
};

/// Stands for the folder that the crate's build script writes to.
const OUT_DIR: &str = "$OUT_DIR/";

/// One entry of `link`.
pub(super) struct Listed {
    name: String,
    /// Absolute.
    pub(super) path: PathBuf,
    /// `None` for CUDA C++.
    pub(super) kind: Option<Kind>,
}

/// Something that a linker can take.
pub(crate) struct File {
    pub(crate) input: Input,
    /// Of a file with these very bytes.
    pub(crate) path: Option<PathBuf>,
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

    /// For one that is not source.
    pub(super) fn read(&self, kind: Kind) -> Result<File, Error> {
        let bytes = fs::read(&self.path).map_err(|cause| Error::Unreadable { path: self.path.clone(), cause })?;
        Ok(File { input: self.input(kind, bytes), path: Some(self.path.clone()) })
    }

    /// For source. It adds the headers to `read`.
    pub(super) fn compile(&self, kind: Kind, sm: Sm, math: Math, read: &mut BTreeSet<PathBuf>) -> Result<File, Error> {
        let contents = |path: &Path| digest(&fs::read(path).ok());
        let compile = |_| {
            let unit = link::compile(&self.path.to_string_lossy(), kind, sm.into(), math)?;
            Ok((unit.bytes, unit.sources.into_iter().map(|path| (contents(&path), path)).collect()))
        };
        let is_current =
            |(_, sources): &(Vec<u8>, Vec<(u128, PathBuf)>)| sources.iter().all(|it| it.0 == contents(&it.1));
        let nvcc = (identity(Component::Program(Program::Nvcc)), NVCC_VARIABLES.map(env::var_os));
        let key = (&self.path, contents(&self.path), kind, sm, math, nvcc);
        let compiled = Cache::of_this_build().get_if(key, is_current, compile);
        let (bytes, sources) = compiled.map_err(|cause| Error::Source { name: self.name.clone(), cause })?;
        read.extend(sources.into_iter().map(|(_, path)| path));
        Ok(File { input: self.input(kind, bytes), path: None })
    }

    fn input(&self, kind: Kind, bytes: Vec<u8>) -> Input {
        Input { name: self.name.clone().into(), kind, bytes: bytes.into() }
    }
}
