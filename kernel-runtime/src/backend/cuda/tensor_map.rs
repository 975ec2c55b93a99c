//! The descriptors of Hopper's copy engine.

use kernel_abi::Architecture;
use kernel_tools::Arch;

use super::api::{self, API, MapElement};
use crate::{
    Result,
    backend::{Backend, gpu::Status},
    error::Cause,
    hardware::Address,
};

/// The number of axes of every tensor map, which is fixed so that one instruction serves all.
const AXES: usize = 4;
const ROW_BYTES: usize = 128;

/// A view, with the height of the tiles that are copied from it.
pub(crate) struct Tiling<'a> {
    pub(crate) start: Address,
    /// The size of an element, in bytes.
    pub(crate) element: usize,
    pub(crate) shape: &'a [usize],
    pub(crate) strides: &'a [usize],
    pub(crate) rows: usize,
}

impl Tiling<'_> {
    pub(crate) fn encode(&self, device: &dyn Backend) -> Result<[u64; 16]> {
        let refuse = |need| Cause::NoTensorMap { need };
        let Some(Architecture::Nvidia(Arch { number: 90.., .. })) = device.properties().architecture else {
            return Err(refuse("an NVIDIA GPU of sm_90 or later").into());
        };
        let (ty, shape, strides) = self.checked().map_err(refuse)?;
        let (tile, steps) = ([ROW_BYTES / self.element, self.rows, 1, 1].map(|len| len as u32), [1; AXES]);
        let mut map = api::TensorMap([0; 16]);
        // SAFETY: each array has an entry for each axis, and `strides` for all but the first. It writes only the map.
        let mut encode = || unsafe {
            API.cuTensorMapEncodeTiled(
                &mut map,
                ty,
                AXES as u32,
                self.start,
                shape.as_ptr(),
                strides[1..].as_ptr(),
                tile.as_ptr(),
                steps.as_ptr(),
                api::MAP_INTERLEAVE_NONE,
                api::MAP_SWIZZLE_128B,
                api::MAP_L2_PROMOTION_256B,
                api::MAP_FLOAT_OOB_FILL_NONE,
            )
        };
        device.enter()?;
        encode().check("make a tensor map")?;
        Ok(map.0)
    }

    /// Gives the element type, the lengths and the strides in bytes as the driver takes them, or else the requirement
    /// that the view fails.
    fn checked(&self) -> std::result::Result<(MapElement, [u64; AXES], [u64; AXES]), &'static str> {
        let ty = match self.element {
            1 => MapElement::U8,
            2 => MapElement::U16,
            4 => MapElement::U32,
            8 => MapElement::U64,
            _ => return Err("elements of 1, 2, 4 or 8 bytes"),
        };
        let (mut shape, mut strides) = ([1; AXES], [16; AXES]);
        for (axis, (&len, &stride)) in self.shape.iter().zip(self.strides).rev().enumerate().take(AXES) {
            shape[axis] = len as u64;
            if len > 1 {
                strides[axis] = (stride * self.element) as u64;
            }
        }
        let needs = [
            (self.shape.len() <= AXES, "at most four axes"),
            (shape.iter().all(|len| (1..1 << 31).contains(len)), "axes that are not empty, and shorter than 2^31"),
            (shape[0] == 1 || strides[0] == self.element as u64, "neighbours along the last axis to lie side by side"),
            (
                self.start.is_multiple_of(16) && strides[1..].iter().all(|it| it.is_multiple_of(16)),
                "each row to start at a multiple of 16 bytes",
            ),
            ((1..=256).contains(&self.rows), "tiles of 1 to 256 rows"),
        ];
        needs.into_iter().find(|need| !need.0).map_or(Ok((ty, shape, strides)), |need| Err(need.1))
    }
}

#[test]
fn a_view_that_the_engine_cannot_read_is_refused_with_the_reason() {
    let check =
        |start, shape, strides| Tiling { start, element: 2, shape, strides, rows: 64 }.checked().map(|it| (it.1, it.2));
    assert_eq!(check(32, &[5, 1, 70], &[72, 3, 1]), Ok(([70, 1, 5, 1], [2, 16, 144, 16])));
    assert_eq!(check(34, &[5, 72], &[72, 1]), Err("each row to start at a multiple of 16 bytes"));
    assert_eq!(check(32, &[5, 70], &[70, 1]), Err("each row to start at a multiple of 16 bytes"));
    assert_eq!(check(32, &[72, 8], &[1, 72]), Err("neighbours along the last axis to lie side by side"));
    assert!(check(32, &[0, 8], &[8, 1]).is_err() && check(32, &[1; 5], &[1; 5]).is_err());
}
