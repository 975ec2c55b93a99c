//! The errors of a kernel's linked files and cubins, worded in one place.

use std::{io, path::PathBuf};

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error("cannot link {0:?}; the name must end in .cu, .ptx, .cubin, .fatbin, .o, .a or .ltoir")]
    UnknownKind(String),
    #[error("cannot read {}: {cause}; paths in `link` start from the folder of the crate's Cargo.toml", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{0:?} is in a build script's folder, but this crate has no build.rs")]
    NoBuildScript(String),
    #[error("a .ltoir file needs `lto`, which would change how libdevice rounds; leave out `libdevice`")]
    LtoWithLibdevice,
    #[error("cannot compile {name}: {cause}")]
    Source { name: String, cause: kernel_tools::Error },
    #[error(
        "a cubin is for one kind of GPU, and none of NVIDIA's is named; add `arch = [\"sm_90\"]` or the like to the \
         kernel, or build with KERNEL_ARCH=sm_90"
    )]
    NoArchitecture,
    #[error(transparent)]
    Tool(#[from] kernel_tools::Error),
}
