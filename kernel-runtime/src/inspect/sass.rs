//! Obtains a kernel's cubin, so that its machine code can be listed.

use kernel_abi::artifact::Ptx;
use kernel_tools::{
    Arch, Error,
    link::{self, Input},
    sass,
};

use crate::{
    Result,
    backend::{
        cuda::{self, Cuda},
        gpu::Driver,
    },
};

/// The cubin that the build made, or else one from NVIDIA's tools, or if there are none, from the driver. With no
/// `arch`, `ptxas` takes the oldest that it can, and the driver takes the first GPU's.
pub(crate) fn cubin(ptx: &Ptx, files: &[Input], arch: Option<Arch>) -> Result<Vec<u8>> {
    // PTX with a suffix assembles only for an architecture with that suffix.
    let arch = arch.map(|arch| Arch { reach: arch.reach.max(ptx.architecture.reach), ..arch });
    if let Some(cubin) = ptx.cubin_for(arch.unwrap_or(ptx.architecture).number) {
        return Ok(cubin.to_vec());
    }
    let assembly = match ptx.linking.files {
        Some(_) => link::link(&ptx.text, &ptx.entry, files, arch),
        None => sass::assemble(&ptx.text, arch),
    };
    match assembly {
        Err(Error::Missing(_)) if matches!(Cuda::count(), Ok(Some(1..))) => cuda::link(ptx, files, arch),
        assembly => Ok(assembly?.cubin),
    }
}

#[cfg(test)]
mod tests {
    use kernel_tools::Reach;
    use test_support::{Need, has, has_sass_tools};

    use super::*;

    const PTX: &str = ".version 7.0\n.target sm_70\n.address_size 64\n.file 1 \"src/store.rs\"\n\
               .visible .entry store(.param .u64 to) {\n.reg .b64 %d;\n.loc 1 7 1\n\
               ld.param.u64 %d, [to];\nst.global.u64 [%d], %d;\nret;\n}\n";

    fn check(make: impl Fn(&Ptx, &[Input], Option<Arch>) -> Result<Vec<u8>>) {
        if !has_sass_tools() {
            return;
        }
        let ptx = Ptx::new(PTX.into(), "store".into(), Arch::sm(70));
        let listing = |arch, style| sass::listing(&make(&ptx, &[], arch).unwrap(), style).unwrap();
        let clean = listing(None, sass::Style::Clean);
        assert!(clean.starts_with("store:") && clean.contains("src/store.rs:7") && clean.contains("STG"), "{clean}");
        for arch in [Arch::sm(80), Arch { number: 90, reach: Reach::Specific }] {
            let raw = listing(Some(arch), sass::Style::Raw);
            assert!(raw.contains(&arch.to_string()), "{raw}");
        }
    }

    #[test]
    fn ptxas_makes_a_cubin_with_lines() {
        check(cubin);
    }

    #[test]
    fn the_driver_makes_a_cubin_with_lines() {
        if has(Need::Gpu, "an NVIDIA GPU", matches!(Cuda::count(), Ok(Some(1..)))) {
            check(cuda::link);
        }
    }
}
