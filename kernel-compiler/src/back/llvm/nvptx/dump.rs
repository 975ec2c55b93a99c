//! Leaves a copy of each module in the folder that `KERNEL_PTX_DIR` names, for tools such as `ptxas`.

use std::{env, fs, hash::BuildHasher, path::PathBuf};

use rustc_hash::FxBuildHasher;

use super::Ptx;
use crate::back::llvm::error::Error;

const VARIABLE: &str = "KERNEL_PTX_DIR";

fn folder() -> Option<PathBuf> {
    env::var_os(VARIABLE).filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

pub(crate) fn is_dumping() -> bool {
    folder().is_some()
}

/// Does nothing unless the variable is set.
pub(super) fn dump(ptx: &Ptx) -> Result<(), Error> {
    let Some(folder) = folder() else { return Ok(()) };
    // The hash keeps apart a kernel's variants, and kernels that share a name.
    let file = folder.join(format!("{}-{:016x}.ptx", ptx.entry, FxBuildHasher.hash_one(&ptx.text)));
    let written = fs::create_dir_all(&folder).and_then(|()| fs::write(&file, &ptx.text));
    written.map_err(|cause| Error::CannotDump { file, variable: VARIABLE, cause })
}
