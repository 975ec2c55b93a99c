//! What the code is being compiled for.

pub fn is_nvidia() -> bool { intrinsics::sm() != 0 }
pub fn is_amd() -> bool { intrinsics::is_amd() != 0 }
pub fn sm() -> u32 { intrinsics::sm() }
