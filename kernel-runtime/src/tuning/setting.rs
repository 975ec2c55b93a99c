//! The environment's say in tuning.

use std::{env, sync::LazyLock};

use crate::{Result, error::Cause};

/// Whether `KERNEL_TUNE` lets launches be timed.
pub(super) fn may_measure() -> Result<bool> {
    static SETTING: LazyLock<Result<bool>> = LazyLock::new(|| {
        let setting = env::var_os("KERNEL_TUNE").unwrap_or_default().to_string_lossy().into_owned();
        match &*setting.trim().to_lowercase() {
            "" | "1" | "on" | "true" | "yes" => Ok(true),
            "0" | "off" | "false" | "no" => Ok(false),
            _ => Err(Cause::UnknownTuning { setting }.into()),
        }
    });
    SETTING.clone()
}

/// Gives the number in `KERNEL_TEST_VARIANT`. Launches of any size then run that one of the variants that they admit,
/// so that this repository's tests reach each on a GPU.
#[inline]
pub(super) fn pinned_variant() -> Option<usize> {
    static PINNED: LazyLock<Option<usize>> =
        LazyLock::new(|| Some(env::var("KERNEL_TEST_VARIANT").ok()?.parse().expect("it is a number")));
    if cfg!(feature = "__pin-variants") { *PINNED } else { None }
}
