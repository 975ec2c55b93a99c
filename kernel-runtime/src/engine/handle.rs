//! The handle by which everything refers to an engine. `device/` has the methods that open one and queue work on it.

use std::{fmt, ptr, sync::Arc};

use kernel_abi::Architecture;

use super::{Allocation, Engine, Lease};
use crate::{Result, error::Cause};

/// A GPU or the CPU: where buffers live and kernels run. It displays as its name.
///
/// All handles to one device are equal, and share its own stream, its buffers and its panics. It stays open until the
/// process ends.
#[derive(Clone)]
pub struct Device {
    pub(crate) engine: &'static Engine,
    /// The stream that takes the place of the device's own, in a handle that was made from another library's stream.
    pub(crate) stream: Option<Arc<Lease>>,
}

impl Device {
    pub(crate) fn new(engine: &'static Engine) -> Self {
        Self { engine, stream: None }
    }

    /// Whether this device is neither the CPU nor a sanitizer.
    pub fn is_gpu(&self) -> bool {
        !self.engine.properties.is_synchronous
    }

    /// The compute capability of an NVIDIA GPU: 90 for `sm_90`. Other devices have none.
    pub fn compute_capability(&self) -> Option<u32> {
        let Architecture::Nvidia(arch) = self.engine.properties.architecture? else { return None };
        Some(arch.number)
    }

    pub(crate) fn check_owns(&self, what: &'static str, owner: &Device) -> Result<()> {
        match self == owner {
            true => Ok(()),
            false => Err(Cause::Foreign { what, owner: owner.to_string(), user: self.to_string() }.into()),
        }
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.engine, other.engine)
    }
}

impl Eq for Device {}

// A back end's state is behind locks, and is consistent whenever the user's code runs.
impl std::panic::UnwindSafe for Device {}
impl std::panic::RefUnwindSafe for Device {}
impl std::panic::RefUnwindSafe for Lease {}
impl std::panic::RefUnwindSafe for Allocation {}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.engine.backend.to_string())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}
