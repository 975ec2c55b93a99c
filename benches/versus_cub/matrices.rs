//! A transpose against a copy, softmax against PyTorch's, and a product against cuBLAS's, which PyTorch calls.
//!
//! A size is the number of columns.

use std::{
    process::{Command, Stdio},
    sync::LazyLock,
};

use kernel_algorithms::{matmul, softmax, transpose};

use super::{
    Bench, Case, Family, Library, Pair, Result, Times,
    clock::{BATCH, ROUNDS},
};

const SOFTMAX_LEN: usize = 1 << 26;
const SOFTMAX_COLUMNS: &[usize] = &[128, 1024, 8192, 65_536];
const SIDES: &[usize] = &[1024, 4095, 4096];

pub(crate) const FAMILY: Family = Family {
    source: include_str!("matrices.cu"),
    flags: &[],
    cases: &[
        Case { name: "transpose, to a copy", sizes: &[2048, 8191, 16_384], run: transposes },
        Case { name: "softmax", sizes: SOFTMAX_COLUMNS, run: softmaxes },
        Case { name: "matmul", sizes: SIDES, run: products },
    ],
};

fn transposes(bench: &Bench, library: &Library, side: usize) -> Result<Times> {
    let len = side * side;
    let (input, mut output) = (bench.words.ours.slice(..len), Pair::zeros(bench.device, len)?);
    let theirs = library.launcher("copy", [bench.words.theirs.address(), output.theirs.address(), 4 * len as u64])?;
    let times = bench.race(|| transpose(bench.device, [side; 2], &input, &mut output.ours), theirs)?;
    let is_right = output.ours.slice(len - 2..len - 1).to_vec()? == input.slice(len - side - 1..len - side).to_vec()?;
    if is_right { Ok(times) } else { Err("an element is misplaced".into()) }
}

fn softmaxes(bench: &Bench, _: &Library, columns: usize) -> Result<Times> {
    let (input, mut output) = (bench.floats.ours.slice(..SOFTMAX_LEN), bench.device.zeros(SOFTMAX_LEN)?);
    let shape = [SOFTMAX_LEN / columns, columns];
    let times = beside_pytorch(bench, "softmax", shape, || softmax(bench.device, shape, &input, &mut output))?;
    let row = input.slice(SOFTMAX_LEN - columns..).to_vec()?;
    let expected = f64::from(row[columns - 1]).exp() / row.iter().map(|&x| f64::from(x).exp()).sum::<f64>();
    expect_close(output.slice(SOFTMAX_LEN - 1..).to_vec()?[0], expected).map(|()| times)
}

fn products(bench: &Bench, _: &Library, side: usize) -> Result<Times> {
    let (len, floats) = (side * side, &bench.floats.ours);
    let (a, b, mut c) = (floats.slice(..len), floats.slice(len..2 * len), bench.device.zeros(len)?);
    let times = beside_pytorch(bench, "matmul", [side; 2], || matmul(bench.device, [side; 3], &a, &b, &mut c))?;
    let (row, b) = (a.slice(len - side..).to_vec()?, b.to_vec()?);
    let expected = row.iter().zip(b.chunks(side)).map(|(&a, b)| f64::from(a) * f64::from(b[side - 1])).sum();
    expect_close(c.slice(len - 1..).to_vec()?[0], expected).map(|()| times)
}

fn expect_close(got: f32, expected: f64) -> Result<()> {
    let is_close = (f64::from(got) / expected - 1.0).abs() < 1e-4;
    if is_close { Ok(()) } else { Err(format!("the last element is {got}, not {expected}").into()) }
}

fn beside_pytorch(
    bench: &Bench,
    case: &str,
    [rows, columns]: [usize; 2],
    ours: impl FnMut() -> kernel_algorithms::Result<()>,
) -> Result<Times> {
    // PyTorch takes seconds to start, so one process times all its cases.
    static TIMES: LazyLock<Result<Vec<(String, f64)>>> = LazyLock::new(time_pytorch);
    let (times, name) = (TIMES.as_ref().map_err(ToString::to_string)?, format!("{case}:{rows}:{columns}"));
    let &(_, theirs) = times.iter().find(|(timed, _)| *timed == name).ok_or("python3 could not time PyTorch")?;
    Ok(Times { theirs, ..bench.race(ours, || Ok(()))? })
}

fn time_pytorch() -> Result<Vec<(String, f64)>> {
    let softmaxes = SOFTMAX_COLUMNS.iter().map(|columns| format!("softmax:{}:{columns}", SOFTMAX_LEN / columns));
    let cases: Vec<_> = softmaxes.chain(SIDES.iter().map(|side| format!("matmul:{side}:{side}"))).collect();
    let mut python = Command::new("python3");
    python.args(["-c", include_str!("matrices.py"), &ROUNDS.to_string(), &BATCH.to_string()]).args(&cases);
    let output = String::from_utf8(python.stderr(Stdio::inherit()).output()?.stdout)?;
    cases.into_iter().zip(output.lines()).map(|(case, line)| Ok((case, line.parse()?))).collect()
}
