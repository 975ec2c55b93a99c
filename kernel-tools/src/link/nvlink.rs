//! Linking with `nvlink`. nvJitLink could do it, but in CUDA 13.0 it reports success for a symbol that is defined
//! twice.

use std::{fs, process::Command};

use super::{Failure, Input, Kind, plain_stem, resolve};
use crate::{
    Arch, Error, Program, Result, process,
    sass::{Assembly, Output, Resources, assemble_as, folder_with, resources},
};

/// Assembles a module as [`assemble`](crate::sass::assemble) does, and links it with the files whose code its kernel
/// `entry` calls.
///
/// # Errors
/// If the module cannot be assembled, or `nvlink` is missing or refuses the files.
pub fn link(ptx: &str, entry: &str, files: &[Input], arch: Option<Arch>) -> Result<Assembly> {
    let (nvlink, own) = (Program::Nvlink.find()?, assemble_as(Output::Relocatable, ptx, arch)?);
    let folder = folder_with("kernel.cubin", &own.cubin)?;
    let run = |files: &[Input]| {
        let mut command = Command::new(&nvlink);
        command.args(["--verbose", &format!("--arch={}", own.arch), "--output-file=linked.cubin", "kernel.cubin"]);
        for (file, number) in files.iter().zip(1..) {
            let assembled = match file.kind {
                Kind::Ptx => {
                    match assemble_as(Output::Relocatable, &String::from_utf8_lossy(&file.bytes), Some(own.arch)) {
                        Ok(assembly) => Some(assembly.cubin),
                        Err(error) => return Ok(Err(Failure { log: format!("{}: {error}", file.name) })),
                    }
                }
                _ => None,
            };
            let (kind, bytes) = assembled.as_ref().map_or((file.kind, &file.bytes[..]), |cubin| (Kind::Cubin, cubin));
            let name = format!("{number}-{}.{}", plain_stem(&file.name), kind.extension());
            fs::write(folder.path().join(&name), bytes).map_err(Error::TemporaryFile)?;
            command.arg(name);
        }
        match process::run(command.current_dir(&folder)) {
            Ok(output) => Ok(Ok(output.stderr)),
            Err(Error::Failed { reason, .. }) => Ok(Err(Failure { log: reason })),
            Err(error) => Err(error),
        }
    };
    let log = resolve(entry, files, run)?;
    let cubin = fs::read(folder.path().join("linked.cubin")).map_err(Error::TemporaryFile)?;
    // Only the linker knows what the callees add. It lists the files' kernels too.
    let figures = log.lines().skip_while(|line| !line.ends_with(&format!("'{entry}':"))).nth(1);
    let Resources { registers, stack, .. } = figures.map_or(own.resources, resources);
    Ok(Assembly { cubin, resources: Resources { registers, stack, ..own.resources }, log: own.log + &log, ..own })
}
