//! The environment variables that set an option for every kernel of a build that does not set it itself.

use std::{collections::BTreeSet, env};

use crate::ir::{Compiler, Options, UnknownArchitecture, known_architecture};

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

/// Fills in the options that the kernel left unset from the environment.
pub(crate) fn apply(options: &mut Options) -> Result<(), BadSetting> {
    apply_from(options, |variable| Some(env::var_os(variable)?.to_string_lossy().into_owned()))
}

fn apply_from(options: &mut Options, read: impl Fn(&str) -> Option<String>) -> Result<(), BadSetting> {
    let setting = |variable| Some(read(variable)?.trim().to_owned()).filter(|value| !value.is_empty());
    if let Some(names) = setting(ARCH).filter(|_| options.architectures.is_empty()) {
        let names = names.split([',', ';']).flat_map(str::split_whitespace);
        options.architectures.extend(names.map(known_architecture).collect::<Result<BTreeSet<_>, _>>()?);
    }
    let toolchain = &mut options.toolchain;
    if let Some(name) = setting(COMPILER).filter(|_| toolchain.compiler.is_none()) {
        toolchain.compiler = Some(Compiler::named(&name.to_lowercase()).ok_or(BadSetting::Compiler(name))?);
    }
    if let Some(switch) = setting(CUBIN).filter(|_| toolchain.cubin.is_none()) {
        toolchain.cubin = Some(match &*switch.to_lowercase() {
            "1" | "true" | "yes" | "on" => true,
            "0" | "false" | "no" | "off" => false,
            _ => return Err(BadSetting::Cubin(switch)),
        });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(variable: &str, value: &str) -> Result<Options, String> {
        let mut options = Options::default();
        apply_from(&mut options, |name| (name == variable).then(|| value.to_owned())).map_err(|why| why.to_string())?;
        Ok(options)
    }

    #[test]
    fn architectures_are_read_as_people_type_them() {
        for list in ["sm_80,sm_90", "SM_90 SM_80", "compute_80, compute_90,", "80,90", "8.0;9.0", " 8.0\t9.0+PTX\r\n"] {
            let names = Vec::from_iter(with(ARCH, list).unwrap().architectures.iter().map(ToString::to_string));
            assert_eq!(names, ["sm_80", "sm_90"], "{list}");
        }
        assert!(with(ARCH, "8.0;9.1").unwrap_err().starts_with("KERNEL_ARCH names an unknown architecture \"9.1\""));
    }

    #[test]
    fn switches_and_compilers_are_read_in_any_case() {
        for (value, is_on) in
            [("1", true), (" TRUE ", true), ("On", true), ("yes", true), ("False", false), ("OFF", false)]
        {
            assert_eq!(with(CUBIN, value).unwrap().toolchain.cubin, Some(is_on), "{value}");
        }
        assert_eq!(with(CUBIN, "Maybe").unwrap_err(), "KERNEL_CUBIN is \"Maybe\"; set it to 1 or 0");
        assert_eq!(with(COMPILER, " libNVVM ").unwrap().toolchain.compiler, Some(Compiler::Libnvvm));
    }
}
