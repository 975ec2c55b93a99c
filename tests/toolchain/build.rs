//! Makes a file of each kind that can be linked, as a CUDA project's own build would.

use std::{env, error::Error, fs, path::PathBuf};

use kernel_tools::Program;

fn main() -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for name in ["affine.cu", "affine.cuh", "foreign.cu"] {
        println!("cargo::rerun-if-changed=cuda/{name}");
        fs::copy(format!("cuda/{name}"), out.join(name))?;
    }
    for arguments in [
        "-arch=sm_75 -rdc=true --ptx affine.cu",
        "-arch=sm_90 -rdc=true --cubin affine.ptx",
        "-arch=sm_75 -rdc=true --fatbin affine.ptx",
        "-arch=sm_75 -dlto --ltoir affine.cu",
        "-arch=sm_75 -dlto -dc affine.cu -o with_ir.o",
        "-arch=sm_75 -dc affine.cu",
        "--lib affine.o -o affine.a",
        "-arch=sm_75 --ptx foreign.cu",
        "-arch=sm_90 --cubin foreign.ptx",
        "-arch=sm_75 --fatbin foreign.ptx",
    ] {
        if !Program::Nvcc.command()?.args(arguments.split(' ')).current_dir(&out).status()?.success() {
            return Err(format!("`nvcc {arguments}` failed").into());
        }
    }
    Ok(())
}
