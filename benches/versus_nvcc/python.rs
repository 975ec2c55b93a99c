//! Sets PyTorch, Triton and Numba beside us, by running `versus_python.py` with our sizes and method.

use std::{
    fmt::Write,
    fs,
    process::{Command, Stdio},
};

use super::{
    Result,
    clock::{BATCH, ROUNDS, Times},
    families::{SAXPY_LEN, SOFTMAX_SHAPE},
    overheads::{LAUNCHES, TINY},
};

const SCRIPT: &str = include_str!("versus_python.py");

/// A Markdown table, for each of the script's cases that is among `measured`.
pub fn table(measured: &[(&str, Times)]) -> Result<String> {
    // Triton reads a kernel's source from its file.
    let folder = tempfile::tempdir()?;
    let script = folder.path().join("versus_python.py");
    fs::write(&script, SCRIPT)?;
    let (rows, cols) = SOFTMAX_SHAPE;
    let numbers =
        [SAXPY_LEN, rows, cols, TINY, LAUNCHES as usize, ROUNDS, BATCH as usize].map(|number| number.to_string());
    let output = Command::new("python3").arg(script).args(numbers).stderr(Stdio::inherit()).output();
    let output = output.map_err(|error| format!("`--python` needs python3 on PATH: {error}"))?;

    let mut text = format!("| case | library | theirs, µs | ours, µs | ratio |\n{}|\n", "| --- ".repeat(5));
    for line in String::from_utf8(output.stdout)?.lines() {
        let [case, library, result] = line.splitn(3, '\t').collect::<Vec<_>>()[..] else { continue };
        let Some((_, Times { ours, .. })) = measured.iter().find(|(name, _)| *name == case) else { continue };
        let cells = match result.parse::<f64>() {
            Ok(theirs) => format!("{:.2} | {:.2} | {:.2}", theirs * 1e6, ours * 1e6, ours / theirs),
            Err(_) => format!("{result} | |"),
        };
        writeln!(text, "| {case} | {library} | {cells} |")?;
    }
    if !output.status.success() {
        writeln!(text, "\nThe script ended early, with {}.", output.status)?;
    }
    Ok(text)
}
