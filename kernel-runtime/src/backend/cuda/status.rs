//! The CUDA driver's status codes, and their meanings.

use std::{
    ffi::{CStr, c_int},
    ptr,
};

use super::api::API;
use crate::{backend::gpu, hardware::Vendor};

/// The header's `CUresult`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Status(c_int);

impl Status {
    pub(super) const STUB_LIBRARY: Self = Self(34);
    pub(super) const NEEDS_NEWER_DRIVER: Self = Self(36);
    pub(super) const NO_DEVICE: Self = Self(100);
    pub(super) const INVALID_IMAGE: Self = Self(200);
    pub(super) const NO_BINARY_FOR_GPU: Self = Self(209);
    pub(super) const INVALID_PTX: Self = Self(218);
    pub(super) const UNSUPPORTED_PTX_VERSION: Self = Self(222);
    pub(super) const NOT_FOUND: Self = Self(500);
}

impl gpu::Status for Status {
    const VENDOR: Vendor = Vendor::Nvidia;
    const SUCCESS: Self = Self(0);
    const INVALID_VALUE: Self = Self(1);
    const OUT_OF_MEMORY: Self = Self(2);
    const NOT_READY: Self = Self(600);
    const CAPTURE_IMPLICIT: Self = Self(906);

    /// The driver documents each of these as leaving the process unable to go on with CUDA: uncorrectable errors of ECC
    /// and NVLink, a contained fault, an illegal address, a timeout, a destroyed context, an assertion, the faults of a
    /// thread, leaked tensor memory, a client that the MPS server has ended, and an external device's error.
    fn is_fatal(self) -> bool {
        matches!(self.0, 214 | 220 | 226 | 700 | 702 | 709 | 710 | 714..=719 | 721 | 810 | 911)
    }

    #[cold]
    fn describe(self) -> String {
        let [meaning, name] = [API.cuGetErrorString, API.cuGetErrorName].map(|ask| {
            let mut text = ptr::null();
            // SAFETY: it writes only the pointer, which then is to a constant string.
            unsafe { (ask(self, &mut text) == Self::SUCCESS).then(|| CStr::from_ptr(text).to_string_lossy()) }
        });
        match (meaning, name) {
            (Some(meaning), Some(name)) => format!("{meaning} ({name})"),
            _ if self == Self::NEEDS_NEWER_DRIVER => "it lacks a function, so it is too old".to_owned(),
            _ => format!("error {}", self.0),
        }
    }
}
