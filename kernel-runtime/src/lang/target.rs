//! The target that a kernel is being compiled for.
//!
//! In a kernel these are constants, and a branch that they rule out is left out of that target's code. So it may have
//! what the target lacks, such as `ptx!`. On the host, the CPU device and the sanitizer they are `false` and 0.

/// Whether this code is for an NVIDIA GPU.
#[must_use]
pub fn is_nvidia() -> bool {
    false
}

/// Whether this code is for an AMD GPU.
#[must_use]
pub fn is_amd() -> bool {
    false
}

/// The NVIDIA architecture that this code is for, such as 90 for `sm_90` and `sm_90a`. A later GPU may run it.
#[must_use]
pub fn sm() -> u32 {
    0
}
