//! Random launches of a generated kernel, and the memory that they run on.

use std::array;

use fastrand::Rng;

use super::generate::Program;
use crate::ir::{
    interpret::{Machine, Region},
    *,
};

const STEP_LIMIT: u64 = 200_000;
/// Longer buffers repeat this many elements. It is no power of two, so that an index that loses its high bits shows.
const STORED: u64 = 1 << 12 | 48;

/// A launch as the user made it.
pub(super) struct Case {
    pub(super) launch: Launch,
    pub(super) machine: Machine,
}

/// Makes a random launch, and lengthens its slices until `conditions` only just hold, if that is enough.
pub(super) fn case(program: &Program, kernel: &Kernel, conditions: &Conditions, rng: &mut Rng) -> Case {
    let (is_aligned, is_huge) = (rng.u8(..3) > 0, program.is_local && rng.u8(..3) == 0);
    let most = [[26, 1, 1], [13, 6, 1], [9, 5, 2]][program.axes - 1];
    let mut sizes = most.map(|most| if rng.u8(..40) == 0 && most > 1 { 0 } else { rng.u64(most / 2 + 1..=most) });
    let mut block_dim = array::from_fn(|axis| if axis < program.axes { 1 << rng.u32(..[3, 2, 2][axis]) } else { 1 });
    let mut n = rng.u64(..14);
    if is_huge {
        (sizes[0], block_dim[0]) = ((1 << rng.u32(26..=31)) - rng.u64(..9), 4);
    }
    if is_aligned {
        (sizes[0], n) = (sizes[0] / 4 * 4, n / 4 * 4);
    }
    let grid_dim = array::from_fn(|axis| {
        let threads = match rng.u8(..6) {
            0 if axis < program.axes => sizes[axis].saturating_sub(3),
            1 if axis < program.axes => sizes[axis] + 3,
            _ => sizes[axis],
        };
        threads.max(1).div_ceil(block_dim[axis].into()) as u32
    });
    let p = match rng.u8(..8) {
        0 => (1 << rng.choice([7, 8, 16, 31, 31, 32, 32]).unwrap()) - rng.u64(..24),
        1 => rng.u64(..3).wrapping_neg(),
        _ if is_aligned => 4 * rng.u64(1..3),
        _ => rng.u64(1..8),
    };

    let ([w, h, d], mut params) = (sizes, vec![Const::u64(0); kernel.params.len()]);
    for (id, param) in kernel.params.iter() {
        let number =
            ["w", "h", "d", "n", "p"].iter().position(|&name| name == param.name).map(|it| [w, h, d, n, p][it]);
        params[place(id)] = Const::new(param.ty(), number.unwrap_or(0).into());
    }
    let mut launch = Launch { params, block_dim, grid_dim, warp_size: 32 };
    let buffers = || kernel.contents.iter().filter_map(|it| Some((it, buffer_of(kernel, it)?)));
    let ample = (w + 8) * (h + 1) * d * (n + 3);
    let mut slices = Vec::new();
    for (Contents { lens, strides, .. }, id) in buffers() {
        let is_written = matches!(kernel.params[id].kind, ParamKind::Buffer { access: Access::Write, .. });
        if let [len] = lens[..] {
            let far = if !is_written && p > 8 { 1 << rng.u32(31..35) } else { ample };
            let least = if kernel.params[id].name == "own" { w * h * d * (n + 2) } else { w * h * d };
            let least = if rng.bool() && !is_written { ample } else { least + rng.u64(..2) };
            slices.push((place(len), least, far.max(ample)));
            launch.params[place(len)] = Const::u64(far.max(ample));
        } else if kernel.params[id].name == "pixels" {
            let numbers = [w * h * d + 1, 3, if rng.u8(..4) == 0 { 4 } else { 3 }, 1];
            for (&param, number) in lens.iter().chain(strides).zip(numbers) {
                launch.params[place(param)] = Const::u64(number);
            }
        } else {
            let [rows, columns] = [h, w].map(|it| if is_written { it + rng.u64(..2) * 8 } else { it.max(n) + 8 });
            let pitch = |len: u64| if is_aligned { len.next_multiple_of(4) } else { len + 1 };
            let steps = if rng.u8(..8) == 0 && !is_huge { [1, pitch(rows)] } else { [pitch(columns), 1] };
            for (&param, number) in lens.iter().chain(strides).zip([rows, columns].into_iter().chain(steps)) {
                launch.params[place(param)] = Const::u64(number);
            }
        }
    }
    for (len, least, mut enough) in slices {
        let mut too_short = least;
        while too_short < enough && kernel.first_failed(conditions, &launch).is_none() {
            let middle = too_short.midpoint(enough);
            launch.params[len] = Const::u64(middle);
            if kernel.first_failed(conditions, &launch).is_none() {
                enough = middle
            } else {
                too_short = middle + 1
            }
            launch.params[len] = Const::u64(enough);
        }
    }

    let (mut machine, has_bad_picks) = (Machine::new(STEP_LIMIT), rng.u8(..4) == 0);
    for (Contents { element_size, lens, strides, .. }, id) in buffers() {
        let Param { name, kind: ParamKind::Buffer { access, align } } = &kernel.params[id] else { unreachable!() };
        let number = |param: &ParamId| launch.params[place(*param)].bits() as u64;
        let spans = lens.iter().zip(strides).map(|(len, stride)| number(len).saturating_sub(1) * number(stride));
        let elements = if strides.is_empty() { number(&lens[0]) } else { spans.sum::<u64>() + 1 };
        let skip = if is_aligned { 0 } else { rng.u64(..3) * u64::from(*align) };
        let (size, mut bytes) = (skip + elements * element_size, Vec::new());
        while (bytes.len() as u64) < size.min(STORED * element_size) {
            let small = rng.u64(1..40);
            let bits = match program.element {
                _ if name == "picks" && has_bad_picks && rng.u8(..30) == 0 => rng.choice([0, u32::MAX.into()]).unwrap(),
                _ if name == "picks" => small % 4 + 1,
                "f32" => (small as f32 * 1.1).to_bits().into(),
                "f64" => (small as f64 * 1.1).to_bits(),
                _ => small,
            };
            bytes.extend_from_slice(&bits.to_le_bytes()[..*align as usize]);
        }
        let start = machine.add_buffer(Region { bytes, size, access: *access });
        launch.params[place(id)] = Const::new(Scalar::Ptr, start.bits() + u128::from(skip));
    }
    Case { launch, machine }
}

fn buffer_of(kernel: &Kernel, contents: &Contents) -> Option<ParamId> {
    if let Def::Param(id) = kernel.def(contents.start) { Some(id) } else { None }
}

fn place(param: ParamId) -> usize {
    param.into_raw().into_u32() as usize
}
