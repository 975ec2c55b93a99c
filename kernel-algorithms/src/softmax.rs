//! The softmax of each row of a matrix.

use kernel_runtime::{Arg, ArgMut, Queue, Slice, SliceMut, prelude::*};

use crate::{
    Result,
    error::expect_len,
    quads::quad::{Floats, Quad},
    staging::with_input_and_output,
};

/// The numbers that a thread keeps in registers.
#[device]
const HELD: usize = 16;

#[device]
const MAX_THREADS: usize = 1024;

const FEWEST_THREADS: usize = 128;

/// Sets each row of `output` to the exponentials of that row of `input`, divided by their sum. Both are row-major.
///
/// Large numbers do not overflow. A row with NaN or +∞, or with only −∞, gives NaN throughout.
///
/// # Errors
/// Fails if a length is not `rows * columns`.
pub fn softmax(
    on: &impl Queue,
    [rows, columns]: [usize; 2],
    input: &(impl Arg<f32> + ?Sized),
    output: &mut (impl ArgMut<f32> + ?Sized),
) -> Result<()> {
    expect_len("input", input.element_count(), rows.saturating_mul(columns))?;
    expect_len("output", output.element_count(), input.element_count())?;
    if columns == 0 {
        return Ok(());
    }
    with_input_and_output(on, input, output, |input, mut output| {
        if columns.is_multiple_of(4)
            && let (Ok(input), Ok(output)) = (input.cast(), output.slice_mut(..).cast())
        {
            return launch::<Quad>(on, rows, columns, input, output);
        }
        launch::<f32>(on, rows, columns, input, output)
    })
}

fn launch<F: Floats + Element>(
    on: &impl Queue,
    rows: usize,
    columns: usize,
    input: Slice<'_, F>,
    mut output: SliceMut<'_, F>,
) -> Result<()> {
    let (team, width) = (columns.div_ceil(HELD).next_power_of_two(), columns / F::LEN);
    if team > MAX_THREADS {
        return long_rows::<F>(width, &input, &mut output).launch(on, Grid::new(rows, MAX_THREADS));
    }
    let threads = team.max(FEWEST_THREADS);
    let grid = Grid::new(rows.div_ceil(threads / team), threads);
    held_rows::<F>(rows, width, team.ilog2(), &input, &mut output).launch(on, grid)
}

/// Combines the values of a `team` of neighbouring threads, whose size is a power of two.
#[device]
fn across_team(mut value: f32, team: usize, op: impl Fn(f32, f32) -> f32) -> f32 {
    let (partial, t) = (shared::<[f32; MAX_THREADS / 32]>(), thread_idx().x);
    #[unroll]
    for step in [1, 2, 4, 8, 16] {
        let other = warp::shuffle_xor(value, step);
        value = if step < team { op(value, other) } else { value };
    }
    if team > 32 {
        if t.is_multiple_of(32) {
            partial[t / 32 % 32] = value;
        }
        sync_threads();
        let first = (t & !(team - 1)) / 32;
        value = op(partial[first % 32], partial[(first + 1) % 32]);
        #[unroll(1)]
        for next in 2..team / 32 {
            value = op(value, partial[(first + next) % 32]);
        }
    }
    value
}

/// Reads each row once, with 2 to the `team_bits` threads. `width` counts `F`s.
#[kernel(max_registers = 64, F = [f32, Quad])]
fn held_rows<F: Floats + Element>(rows: usize, width: usize, team_bits: u32, input: &[F], output: &mut [F]) {
    let team = 1usize << team_bits;
    let (row, member) = (global_idx().x >> team_bits, thread_idx().x & (team - 1));
    let mut held = [f32::NEG_INFINITY; HELD];
    #[unroll]
    for i in 0..HELD / F::LEN {
        if (row < rows) & (member + i * team < width) {
            let floats = input[row * width + (member + i * team)];
            (0..F::LEN).for_each(|lane| held[i * F::LEN + lane] = floats.at(lane));
        }
    }
    let top = across_team(held.into_iter().fold(f32::MIN, f32::max), team, f32::max);
    let powers = held.map(|x| (x - top).exp());
    let scale = 1.0 / across_team(powers.into_iter().sum(), team, |a, b| a + b);
    #[unroll]
    for i in 0..HELD / F::LEN {
        if (row < rows) & (member + i * team < width) {
            output[row * width + (member + i * team)] = F::from_fn(|lane| powers[i * F::LEN + lane] * scale);
        }
    }
}

/// Reads each row twice, with a block. The first time, a thread rescales its sum whenever its greatest number grows.
#[kernel(block = MAX_THREADS, F = [f32, Quad])]
fn long_rows<F: Floats + Element>(width: usize, input: &[F], output: &mut [F]) {
    let (start, t) = (block_idx().x * width, thread_idx().x);
    let (mut own_top, mut sum) = (f32::MIN, 0.0);
    for i in (t..width).step_by(MAX_THREADS) {
        let floats = input[start + i];
        let top = (0..F::LEN).fold(own_top, |top, lane| top.max(floats.at(lane)));
        sum = (0..F::LEN).fold(sum * (own_top - top).exp(), |sum, lane| sum + (floats.at(lane) - top).exp());
        own_top = top;
    }
    let top = block::reduce(own_top, f32::max);
    let scale = 1.0 / block::sum(sum * (own_top - top).exp());
    for i in (t..width).step_by(MAX_THREADS) {
        let floats = input[start + i];
        output[start + i] = F::from_fn(|lane| (floats.at(lane) - top).exp() * scale);
    }
}
