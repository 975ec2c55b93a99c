//! Small helpers that know nothing of kernels or devices.

pub(crate) mod disk_cache;
pub(crate) mod scoped_log;
pub(crate) mod table;
