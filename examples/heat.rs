//! Lets heat spread through a plate, and writes it to `heat.png`: `cargo run --release --example heat`.
//!
//! The kernels index tensors, so the same one can be given the whole plate or a part of it.

#![forbid(unsafe_code)]

use std::{error::Error, time::Instant};

use kernel_runtime::{Result, prelude::*};

/// The share of the difference to each neighbour that flows in one step. Above a quarter, the steps are unstable.
#[device]
const RATE: f32 = 0.2;

/// Heats the ellipse that fits the tensor.
#[kernel]
fn heat_ellipse(temperature: f32, plate: &mut Tensor<f32, 2>) {
    let (x, y) = (global_idx().x, global_idx().y);
    let [rows, columns] = plate.shape();
    if y < rows && x < columns {
        let (u, v) = ((2 * x + 1) as f32 / columns as f32 - 1.0, (2 * y + 1) as f32 / rows as f32 - 1.0);
        if u * u + v * v <= 1.0 {
            plate[[y, x]] = temperature;
        }
    }
}

/// Runs one step of diffusion. No heat leaves the plate, since a point on the edge is its own neighbour.
#[kernel]
fn diffuse(now: &Tensor<f32, 2>, next: &mut Tensor<f32, 2>) {
    let (x, y) = (global_idx().x, global_idx().y);
    let [rows, columns] = now.shape();
    if y < rows && x < columns {
        let across = now[[y, x.max(1) - 1]] + now[[y, (x + 1).min(columns - 1)]];
        let along = now[[y.max(1) - 1, x]] + now[[(y + 1).min(rows - 1), x]];
        next[[y, x]] = now[[y, x]] + RATE * (across + along - 4.0 * now[[y, x]]);
    }
}

/// Colours the plate from black at 0, through red and yellow, to white at 1.
#[kernel]
fn glow(plate: &Tensor<f32, 2>, picture: &mut Tensor<u8, 3>) {
    let (x, y) = (global_idx().x, global_idx().y);
    let [rows, columns] = plate.shape();
    if y < rows && x < columns {
        for channel in 0..3 {
            picture[[y, x, channel]] = (255.0 * (3.0 * plate[[y, x]] - channel as f32)) as u8;
        }
    }
}

struct Plate {
    /// Rows, then columns.
    shape: [usize; 2],
    now: Buffer<f32>,
    next: Buffer<f32>,
}

impl Plate {
    fn cold(dev: &Device, rows: usize, columns: usize) -> Result<Self> {
        Ok(Self { shape: [rows, columns], now: dev.zeros(rows * columns)?, next: dev.zeros(rows * columns)? })
    }

    fn heat_disc(&mut self, [y, x]: [usize; 2], radius: usize, temperature: f32) -> Result<()> {
        let dev = self.now.device().clone();
        let mut square =
            self.now.view_mut(self.shape)?.narrow(0, y - radius..y + radius).narrow(1, x - radius..x + radius);
        heat_ellipse(temperature, &mut square).launch(&dev, [2 * radius; 2])
    }

    fn advance(&mut self, steps: usize) -> Result<()> {
        let Self { shape, now, next } = self;
        let (dev, [rows, columns]) = (now.device().clone(), *shape);
        for _ in 0..steps {
            diffuse(&now.view(*shape)?, &mut next.view_mut(*shape)?).launch(&dev, [columns, rows])?;
            std::mem::swap(now, next);
        }
        Ok(())
    }

    /// Red, green and blue for each point.
    fn picture(&self) -> Result<Vec<u8>> {
        let (dev, [rows, columns]) = (self.now.device(), self.shape);
        let mut picture = dev.zeros(rows * columns * 3)?;
        glow(&self.now.view(self.shape)?, &mut picture.view_mut([rows, columns, 3])?).launch(dev, [columns, rows])?;
        picture.to_vec()
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let (dev, output) = (Device::best()?, "heat.png");
    let (rows, columns, touches, pause) = (360, 480, 36, 30);
    let mut plate = Plate::cold(&dev, rows, columns)?;

    // A torch touches the plate along a spiral, so the first spots have spread the most.
    let start = Instant::now();
    for touch in 0..touches {
        let along = (f64::from(touch) + 1.0).sqrt();
        let (sin, cos) = (along * 2.2).sin_cos();
        let centre = [rows as f64 / 2.0 + 25.0 * along * sin, columns as f64 / 2.0 + 33.0 * along * cos];
        plate.advance(pause)?;
        plate.heat_disc(centre.map(|axis| axis as usize), 20, 1.0)?;
    }
    plate.advance(pause)?;
    let picture = plate.picture()?;
    let (time, steps) = (start.elapsed(), (touches as usize + 1) * pause);

    image::save_buffer(output, &picture, columns as u32, rows as u32, image::ColorType::Rgb8)
        .map_err(|error| format!("cannot write {output}: {error}"))?;
    println!("{steps} steps of {columns} x {rows} points on {dev} in {time:.2?}; wrote {output}");
    Ok(())
}

#[test]
fn heat_spreads_at_its_rate_and_none_is_lost() -> Result<()> {
    let (rows, columns) = (21, 35);
    let mut plate = Plate::cold(&Device::best()?, rows, columns)?;
    // A radius of 1 covers the four points around a corner.
    plate.heat_disc([10, 20], 1, 1.0)?;
    assert_eq!(plate.picture()?[(10 * columns + 20) * 3..][..6], [255, 255, 255, 0, 0, 0]);

    // Until heat reaches an edge, its variance along an axis grows by twice the rate in each step.
    plate.advance(8)?;
    let moment = |(i, heat): (usize, f32)| heat * ((i % columns) as f32 - 19.5).powi(2);
    let variance = plate.now.to_vec()?.into_iter().enumerate().map(moment).sum::<f32>() / 4.0;
    assert!((variance - (0.25 + 8.0 * 2.0 * RATE)).abs() < 1e-3, "{variance}");

    plate.advance(100)?;
    let heat = plate.now.to_vec()?;
    assert!(heat[0] > 0.0 && (heat.iter().sum::<f32>() - 4.0).abs() < 1e-3);
    Ok(())
}
