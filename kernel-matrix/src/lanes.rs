//! The 32 lanes that hold a fragment. A warp of 64 is two such teams.

use kernel_runtime::device;

#[device]
pub(crate) mod team {
    use kernel_runtime::{prelude::*, target};

    pub(crate) fn lane() -> usize {
        warp::lane() % 32
    }

    /// Returns the `value` of another lane of this team.
    pub(crate) fn from_lane(value: u32, lane: usize) -> u32 {
        warp::shuffle(value, warp::lane() / 32 * 32 + lane)
    }

    /// Panics unless all 32 lanes are here, since `mma.sync` and `ldmatrix` are undefined if one has returned or
    /// diverged.
    ///
    /// It comes before them, with nothing between that could part the lanes.
    pub(crate) fn expect_all() {
        let present: u32;
        if target::sm() >= 80 {
            // A ballot would count the lanes that wait at another ballot too.
            // SAFETY: it waits as `warp::sync` does, and reads a register.
            unsafe { ptx!("bar.warp.sync -1; activemask.b32 {};", out(reg) present, options(nomem)) };
        } else {
            present = (warp::ballot(true) >> (warp::lane() / 32 * 32)) as u32;
        }
        assert!(present == u32::MAX, "a matrix operation needs all 32 lanes, but some have returned or are elsewhere");
    }
}
