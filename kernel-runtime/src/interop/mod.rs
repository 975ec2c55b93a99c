//! Sharing memory and streams with other libraries, each behind a feature.

#[cfg(feature = "cudarc")]
pub(crate) mod cudarc;
#[cfg(feature = "dlpack")]
pub mod dlpack;
#[cfg(feature = "nccl")]
pub mod nccl;
#[cfg(feature = "ndarray")]
pub(crate) mod ndarray;
