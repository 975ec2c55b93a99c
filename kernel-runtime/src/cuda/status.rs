//! What the driver's results mean.

use cudarc::driver::{DriverError, sys::CUresult};

use crate::gpu::{Status, Vendor};

impl Status for CUresult {
    const VENDOR: Vendor = Vendor::Nvidia;
    const SUCCESS: Self = Self::CUDA_SUCCESS;
    const NOT_READY: Self = Self::CUDA_ERROR_NOT_READY;
    const OUT_OF_MEMORY: Self = Self::CUDA_ERROR_OUT_OF_MEMORY;
    const INVALID_VALUE: Self = Self::CUDA_ERROR_INVALID_VALUE;

    fn is_fatal(self) -> bool {
        use CUresult::*;
        // The driver documents each of these as leaving the process unable to go on with CUDA.
        matches!(
            self,
            CUDA_ERROR_ILLEGAL_ADDRESS
                | CUDA_ERROR_LAUNCH_TIMEOUT
                | CUDA_ERROR_CONTEXT_IS_DESTROYED
                | CUDA_ERROR_ASSERT
                | CUDA_ERROR_HARDWARE_STACK_ERROR
                | CUDA_ERROR_ILLEGAL_INSTRUCTION
                | CUDA_ERROR_MISALIGNED_ADDRESS
                | CUDA_ERROR_INVALID_ADDRESS_SPACE
                | CUDA_ERROR_INVALID_PC
                | CUDA_ERROR_LAUNCH_FAILED
                | CUDA_ERROR_ECC_UNCORRECTABLE
                | CUDA_ERROR_NVLINK_UNCORRECTABLE
        )
    }

    #[cold]
    fn describe(self) -> String {
        let error = DriverError(self);
        match (error.error_string(), error.error_name()) {
            (Ok(meaning), Ok(name)) => format!("{} ({})", meaning.to_string_lossy(), name.to_string_lossy()),
            _ => format!("error {}", self as u32),
        }
    }
}
