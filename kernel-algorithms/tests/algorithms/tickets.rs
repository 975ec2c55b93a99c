//! Blocks that wait for each other take their tiles by ticket, on every device but NVIDIA's.
//!
//! No device here starts its blocks out of order. So each test launches twice with one epoch, on two tiles of ones and then of
//! twos. The second launch finds the first ticket gone, so it leaves the first tile alone, unless its blocks go by their indices.

use kernel_algorithms::{
    __private::{Scan, reduce_tiles, run_reduce, run_scan, run_select, scan_tiles, select_tiles},
    Result, Sum,
};
use kernel_runtime::{Device, instantiate};

use crate::custom::Below;

#[test]
fn a_scan_goes_by_ticket() -> Result<()> {
    let ([ones, twos], mut out) = ([1u32, 2].map(|value| vec![value; 21_000]), vec![0; 21_000]);
    run_scan(&Device::cpu(), &ones, &mut out, |on, grid, ones, out, state, epoch| {
        [ones, &twos]
            .into_iter()
            .try_for_each(|it| scan_tiles::<u32, Sum>(it, out, Scan::Inclusive, state, epoch).launch(on, grid))
    })?;
    assert_eq!([out[0], out[20_999]], [1, 20_480 + 2 * 520]);
    Ok(())
}

#[test]
fn a_reduction_goes_by_ticket() -> Result<()> {
    let ([ones, twos], mut total) = ([1u32, 2].map(|value| vec![value; 9000]), [0]);
    run_reduce(&Device::cpu(), &ones, &mut total, |on, grid, ones, total, state, epoch| {
        [ones, &twos]
            .into_iter()
            .try_for_each(|it| reduce_tiles::<u32, u32, Sum>(it, total, state, epoch).launch(on, grid))
    })?;
    assert_eq!(total, [8192 + 2 * 808]);
    Ok(())
}

#[test]
fn a_selection_goes_by_ticket() -> Result<()> {
    let ([ones, twos], mut kept) = ([1u8, 2].map(|value| vec![value; 9000]), vec![0; 9000]);
    run_select(&Device::cpu(), &ones, &mut kept, &mut [0], |on, grid, ones, kept, count, stage, state, epoch| {
        let (flags, rejected) = (&[false; 0], &mut [0u8; 0]);
        [ones, &twos].into_iter().try_for_each(|values| {
            instantiate!(select_tiles::<u8, Below>(values, flags, Below(3), kept, rejected, count, stage, state, epoch))
                .launch(on, grid)
        })
    })?;
    assert_eq!([kept[0], kept[8999]], [1, 2]);
    Ok(())
}
