//! The functions that tell which target the code is being compiled for.

pub fn is_nvidia() -> bool { intrinsics::vendor() == 1 }
pub fn is_amd() -> bool { intrinsics::vendor() == 2 }
pub fn sm() -> u32 { intrinsics::sm() }
