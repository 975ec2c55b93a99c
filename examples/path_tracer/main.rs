//! Renders spheres of clay, metal and glass: `cargo run --release --example path_tracer -- [WIDTH [SAMPLES]]`.
//!
//! The vectors, shapes and materials come from another crate, `examples/optics`.

#![forbid(unsafe_code)]

mod scene;
#[cfg(test)]
mod tests;
mod tracer;

use std::{env, error::Error, path::Path, process::ExitCode, time::Instant};

use image::{Rgb, RgbImage};
use kernel_runtime::Device;
use optics::{Sphere, Vec3};

use self::tracer::{Shot, path_tracer};

const USAGE: &str = "usage: path_tracer [WIDTH [SAMPLES]]
Writes path_tracer.png in the current directory: WIDTH pixels wide (640), from SAMPLES paths for each pixel (32).";

fn main() -> ExitCode {
    let args: Vec<String> = env::args_os().skip(1).map(|arg| arg.to_string_lossy().into_owned()).collect();
    match run(&args, Path::new("path_tracer.png")) {
        Ok(report) => {
            println!("{report}");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("path_tracer: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Gives the line to print.
fn run(args: &[String], output: &Path) -> Result<String, Box<dyn Error>> {
    let (width, samples) = match args {
        _ if args.iter().any(|arg| arg == "-h" || arg == "--help") => return Ok(USAGE.to_owned()),
        [] => (640, 32),
        [width] => (count(width)?, 32),
        [width, samples] => (count(width)?, count(samples)?),
        _ => return Err(format!("too many arguments\n{USAGE}").into()),
    };
    let (dev, shot, spheres) = (Device::best()?, scene::shot(width as usize, samples), scene::spheres());
    // The first launch of a kernel loads it, which is not what we want to time.
    render(&dev, scene::shot(1, 1), &spheres)?;
    let start = Instant::now();
    let picture = render(&dev, shot, &spheres)?;
    let time = start.elapsed();

    let height = shot.height as u32;
    RgbImage::from_fn(width, height, |x, y| encode(picture[(y * width + x) as usize]))
        .save(output)
        .map_err(|error| format!("cannot write {}: {error}", output.display()))?;
    Ok(format!("{width} x {height} pixels of {samples} paths on {dev} in {time:.2?}; wrote {}", output.display()))
}

fn count(arg: &str) -> Result<u32, String> {
    const MOST: u32 = 16384;
    let count = arg.parse().ok().filter(|count| (1..=MOST).contains(count));
    count.ok_or_else(|| format!("`{arg}` is not a whole number from 1 to {MOST}\n{USAGE}"))
}

fn render(dev: &Device, shot: Shot, spheres: &[Sphere]) -> kernel_runtime::Result<Vec<Vec3>> {
    let spheres = dev.upload(spheres)?;
    let mut picture = dev.zeros(shot.width * shot.height)?;
    path_tracer(shot, &spheres, &mut picture).launch(dev, [shot.width, shot.height])?;
    picture.to_vec()
}

/// Encodes a linear colour with a screen's gamma. The cast clips what is brighter than white.
fn encode(Vec3 { x, y, z }: Vec3) -> Rgb<u8> {
    Rgb([x, y, z].map(|linear| (linear.powf(1.0 / 2.2) * 255.0).round() as u8))
}
