//! Refuses a kernel that needs something that an architecture lacks.

use super::{error::PassError, memory_limits};
use crate::ir::*;

pub(in crate::passes) fn error(kernel: &Kernel, architecture: Architecture) -> Option<PassError> {
    let lacks = |needed: Sm| !Sm::of(architecture).is_some_and(|sm| sm.includes(needed));
    if kernel.options.cluster.is_some() && lacks(Sm::HOPPER) {
        return Some(PassError::Lacks { at: kernel.at, what: "a cluster", needed: Sm::HOPPER, architecture });
    }
    let assemblies = kernel.assemblies_run();
    match architecture {
        Architecture::Nvidia(_) => assemblies.into_iter().find_map(|(assembly, at)| {
            let needed = assembly.needs.architecture.filter(|&needed| lacks(needed))?;
            Some(PassError::Lacks { at, what: "this instruction", needed, architecture })
        }),
        Architecture::Amd(gfx) => {
            let foreign = assemblies.first().map(|&(_, at)| PassError::PtxOnAmd { at, gfx });
            foreign.or_else(|| memory_limits::excess_on_amd(kernel))
        }
    }
}
