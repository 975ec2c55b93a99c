//! Finds the edges in a picture: `cargo run --release --example edges -- [INPUT [OUTPUT]]`.

#![forbid(unsafe_code)]

mod filters;
mod picture;
#[cfg(test)]
mod tests;

use std::{
    env,
    path::{Path, PathBuf},
    process::ExitCode,
    time::Instant,
};

use kernel_runtime::Device;

use self::picture::Picture;

const USAGE: &str = "usage: edges [INPUT [OUTPUT]]
Blurs a PNG or JPEG, finds its edges, and writes them as a PNG. With no INPUT it draws a picture of its own.
OUTPUT defaults to edges.png, or to NAME-edges.png for an input called NAME, in the current directory.";

fn main() -> ExitCode {
    command(&env::args_os().skip(1).map(PathBuf::from).collect::<Vec<_>>())
}

fn command(args: &[PathBuf]) -> ExitCode {
    let result = match args {
        _ if args.iter().any(|arg| arg == "-h" || arg == "--help") => Ok(USAGE.to_owned()),
        [] => run(None, Path::new("edges.png")),
        [input] => run(Some(input), &default_output(input)),
        [input, output] => run(Some(input), output),
        _ => Err(format!("too many arguments\n{USAGE}").into()),
    };
    match result {
        Ok(report) => {
            println!("{report}");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("edges: {error}");
            ExitCode::FAILURE
        }
    }
}

fn default_output(input: &Path) -> PathBuf {
    let mut name = input.file_stem().unwrap_or_default().to_owned();
    name.push("-edges.png");
    name.into()
}

/// Gives the line to print.
fn run(input: Option<&Path>, output: &Path) -> Result<String, Box<dyn std::error::Error>> {
    if output.extension().is_some_and(|extension| !extension.eq_ignore_ascii_case("png")) {
        return Err(format!("the output is a PNG, so name it {}", output.with_extension("png").display()).into());
    }
    let picture = match input {
        Some(input) if same_file::is_same_file(input, output).unwrap_or(false) => {
            return Err(format!("{} is the input; name another file for the output", output.display()).into());
        }
        Some(input) => Picture::open(input).map_err(|error| format!("cannot read {}: {error}", input.display()))?,
        None => Picture::draw(),
    };

    let dev = Device::best()?;
    // The first launch of a kernel loads it, which is not what we want to time.
    filters::find_edges(&dev, &Picture { width: 1, height: 1, brightness: vec![0.0] })?;
    let start = Instant::now();
    let edges = filters::find_edges(&dev, &picture)?;
    let time = start.elapsed();

    let Picture { width, height, .. } = picture;
    image::save_buffer_with_format(output, &edges, width, height, image::ColorType::L8, image::ImageFormat::Png)
        .map_err(|error| format!("cannot write {}: {error}", output.display()))?;
    Ok(format!("{width} x {height} pixels on {dev} in {time:.2?}, copies included; wrote {}", output.display()))
}
