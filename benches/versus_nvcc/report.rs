//! The results: as they come on the terminal, and as the table and the chart of `docs/performance.md`.

use std::{fmt::Write, fs, path::Path};

use kernel_runtime::Timing;

use super::{
    Result,
    ceilings::Floor,
    clock::Times,
    contest::Outcome,
    families::{Case, Indices},
};

pub const HEADING: &str = "kernel           nvcc, ms ours, ms  ratio  first floor, ms  of         ours/floor  differ  nvcc's block  indices  checks  variant";

pub struct Row {
    pub case: &'static Case,
    pub outcome: Outcome,
    /// The times of our very first launch's choice.
    pub first: Times,
    /// The times once the runtime has settled.
    pub times: Times,
    pub floor: Floor,
}

impl Row {
    pub fn line(&self) -> String {
        let Self { case: Case { name, indices, .. }, outcome: Outcome { difference, launch, .. }, first, times, floor } =
            self;
        let [theirs, ours, least] = [times.theirs, times.ours, floor.seconds].map(|seconds| seconds * 1e3);
        let reason = launch.failed_condition().map_or(String::new(), |condition| format!(", since {condition}"));
        format!(
            "{name:<16}{theirs:>9.3}{ours:>9.3}{:>7.3}{:>7.3}{least:>10.3}  {:<11}{:>10.2}{difference:>8.0e}  {:<14}{indices:<9}{:>6}  {} in {}{reason}",
            times.ratio(),
            first.ratio(),
            floor.limit,
            ours / least,
            block(&self.outcome.shape.threads),
            launch.checks_left(),
            launch.variant().name(),
            block(&launch.block()),
        )
    }

    /// Lists each variant's measured microseconds in each block, the fastest first.
    pub fn candidates(&self) -> String {
        let mut lines = Vec::<(&str, String)>::new();
        for Timing { variant, block: threads, time, .. } in self.outcome.launch.timings() {
            let cell = format!("  {}: {:.1}", block(threads).replace(' ', ""), time.as_secs_f64() * 1e6);
            match lines.iter_mut().find(|line| line.0 == *variant) {
                Some((_, cells)) => *cells += &cell,
                None => lines.push((variant, cell)),
            }
        }
        lines.into_iter().map(|(variant, cells)| format!("    {variant:<16}{cells}\n")).collect()
    }
}

/// Formats a block, without its last axes of one thread.
fn block<T: ToString>(threads: &[T; 3]) -> String {
    threads.each_ref().map(T::to_string).join(" × ").trim_end_matches(" × 1").to_owned()
}

pub fn geometric_mean(rows: &[Row], times: fn(&Row) -> Times) -> f64 {
    (rows.iter().map(|row| times(row).ratio().ln()).sum::<f64>() / rows.len() as f64).exp()
}

/// Writes `versus_nvcc.md` and `versus_nvcc.svg`.
pub fn write(folder: &Path, machine: &str, rows: &[Row], libnvvm: Option<&str>) -> Result<()> {
    let own = table(machine, rows)?;
    fs::write(folder.join("versus_nvcc.md"), libnvvm.map_or(own.clone(), |other| with_libnvvm(&own, other)))?;
    Ok(fs::write(folder.join("versus_nvcc.svg"), chart(rows)?)?)
}

fn table(machine: &str, rows: &[Row]) -> Result<String> {
    let mut text = format!("{machine}:\n\n");
    text += "| kernel | size | nvcc's block | nvcc, ms | ours, ms | ratio | floor, ms | ours / floor | variant | checks left |\n";
    text += &("| --- ".repeat(10) + "|\n");
    for row @ Row { case, outcome: Outcome { size, launch, .. }, times, floor, .. } in rows {
        let [theirs, ours, least] = [times.theirs, times.ours, floor.seconds].map(|seconds| seconds * 1e3);
        let (name, block, ratio, distance) =
            (case.name, block(&row.outcome.shape.threads), times.ratio(), ours / least);
        write!(text, "| `{name}` | {size} | {block} | {theirs:.3} | {ours:.3} | {ratio:.2} ")?;
        write!(text, "| {least:.3}, {} | {distance:.2} | {} ", floor.limit, launch.variant().name())?;
        let note = if case.indices == Indices::FromData { ", on data" } else { "" };
        writeln!(text, "| {}{note} |", launch.checks_left())?;
    }
    writeln!(text, "| geometric mean | | | | | {:.2} | | | | |", geometric_mean(rows, |row| row.times))?;
    Ok(text)
}

/// Puts the ratios of the `other` table beside those of this one.
fn with_libnvvm(table: &str, other: &str) -> String {
    const RATIO: usize = 6;
    let widen = |line: &str| {
        let mut cells: Vec<_> = line.split('|').collect();
        if cells.len() > RATIO {
            let same_row = other.lines().find(|row| row.split('|').nth(1) == Some(cells[1]));
            let ratio = same_row.and_then(|row| row.split('|').nth(RATIO)).unwrap_or(" ");
            cells.insert(RATIO + 1, if ratio == " ratio " { " through libNVVM " } else { ratio });
        }
        cells.join("|") + "\n"
    };
    table.lines().map(widen).collect()
}

/// A bar for each kernel, the quickest first, with a mark at its floor.
fn chart(rows: &[Row]) -> Result<String> {
    const LEFT: f64 = 130.0;
    const TOP: usize = 56;
    const PITCH: usize = 20;
    let mut sorted: Vec<&Row> = rows.iter().collect();
    sorted.sort_by(|a, b| a.times.ratio().total_cmp(&b.times.ratio()));
    let scale = 520.0 / sorted.last().map_or(1.0, |row| row.times.ratio().max(1.0));
    let (bottom, nvcc) = (TOP + PITCH * rows.len(), LEFT + scale);

    let mut svg = String::new();
    let frame = format!(r#"width="700" height="{}""#, bottom + 10);
    writeln!(svg, r#"<svg xmlns="http://www.w3.org/2000/svg" {frame} font-family="sans-serif" font-size="12">"#)?;
    writeln!(svg, r#"<rect {frame} fill="white"/>"#)?;
    let title = format!(
        "Our time over nvcc's: {:.2} in the geometric mean. A black mark is the floor.",
        geometric_mean(rows, |row| row.times)
    );
    writeln!(svg, r#"<text x="{LEFT}" y="22" font-size="14">{title}</text>"#)?;
    for (Row { case, times, floor, .. }, y) in sorted.into_iter().zip((TOP..).step_by(PITCH)) {
        let (ratio, text) = (times.ratio(), y + 11);
        let (width, mark) = (ratio * scale, LEFT + floor.seconds / times.theirs * scale);
        let colour = if ratio <= 1.0 { "steelblue" } else { "darkorange" };
        writeln!(svg, r#"<text x="{}" y="{text}" text-anchor="end">{}</text>"#, LEFT - 8.0, case.name)?;
        writeln!(svg, r#"<rect x="{LEFT}" y="{y}" width="{width:.1}" height="14" fill="{colour}"/>"#)?;
        writeln!(svg, r#"<rect x="{mark:.1}" y="{y}" width="2" height="14"/>"#)?;
        writeln!(svg, r#"<text x="668" y="{text}">{ratio:.2}</text>"#)?;
    }
    writeln!(svg, r#"<path d="M{nvcc:.1} {}V{bottom}" stroke="gray" stroke-dasharray="4"/>"#, TOP - 6)?;
    writeln!(svg, r#"<text x="{nvcc:.1}" y="{}" text-anchor="middle">nvcc</text>"#, TOP - 10)?;
    Ok(svg + "</svg>\n")
}
