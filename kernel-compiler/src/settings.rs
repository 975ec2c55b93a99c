//! The environment variables that set an option for every kernel of a build that does not set it itself.

use std::{collections::BTreeSet, env};

use crate::ir::{Architecture, Compiler, Options, UnknownArchitecture};

const ARCH: &str = "KERNEL_ARCH";
const COMPILER: &str = "KERNEL_COMPILER";
const CUBIN: &str = "KERNEL_CUBIN";

pub(crate) const VARIABLES: [&str; 3] = [ARCH, COMPILER, CUBIN];

#[derive(Debug, thiserror::Error)]
pub(crate) enum BadSetting {
    #[error("{ARCH} names an {0}")]
    Architecture(#[from] UnknownArchitecture),
    #[error("{COMPILER} is {0:?}; set it to `libnvvm` or `llvm`")]
    Compiler(String),
    #[error("{CUBIN} is {0:?}; set it to 1 or 0")]
    Cubin(String),
}

pub(crate) fn apply(options: &mut Options) -> Result<(), BadSetting> {
    if let Some(names) = setting(ARCH).filter(|_| options.architectures.is_empty()) {
        let names = names.split(',').map(str::trim).filter(|name| !name.is_empty());
        options.architectures.extend(names.map(Architecture::named).collect::<Result<BTreeSet<_>, _>>()?);
    }
    let toolchain = &mut options.toolchain;
    if let Some(name) = setting(COMPILER).filter(|_| toolchain.compiler.is_none()) {
        toolchain.compiler = Some(Compiler::named(&name.to_lowercase()).ok_or(BadSetting::Compiler(name))?);
    }
    if let Some(switch) = setting(CUBIN).filter(|_| toolchain.cubin.is_none()) {
        toolchain.cubin = Some(match &*switch {
            "1" | "true" => true,
            "0" | "false" => false,
            _ => return Err(BadSetting::Cubin(switch)),
        });
    }
    Ok(())
}

fn setting(variable: &str) -> Option<String> {
    Some(env::var_os(variable)?.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
}
