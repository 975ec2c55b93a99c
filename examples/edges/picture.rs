//! The input: a picture from a file, or one that we draw.

use std::{error::Error, fs::File, io::BufReader, path::Path};

use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits, LumaA};

pub(super) struct Picture {
    pub(super) width: u32,
    pub(super) height: u32,
    /// Each pixel's brightness from 0 to 1, row by row.
    pub(super) brightness: Vec<f32>,
}

impl Picture {
    /// Reads a picture by the file's contents, whatever its name says, and turns a photo the way it is meant to be
    /// seen.
    pub(super) fn open(path: &Path) -> Result<Self, Box<dyn Error>> {
        let reader = ImageReader::new(BufReader::new(File::open(path)?)).with_guessed_format()?;
        if !matches!(reader.format(), Some(ImageFormat::Png | ImageFormat::Jpeg)) {
            return Err("it is not a PNG or a JPEG; save the picture as one of those".into());
        }
        let mut decoder = reader.into_decoder()?;
        // A header can claim any size, so this refuses one past 512 MiB before it is allocated.
        Limits::default().reserve(decoder.total_bytes())?;
        let orientation = decoder.orientation()?;
        let mut image = DynamicImage::from_decoder(decoder)?;
        image.apply_orientation(orientation);

        // Against grey, both dark and light shapes on a transparent ground have an outline.
        let over_grey = |&LumaA([luma, alpha]): &LumaA<f32>| luma * alpha + 0.5 * (1.0 - alpha);
        let brightness = image.to_luma_alpha32f().pixels().map(over_grey).collect();
        Ok(Self { width: image.width(), height: image.height(), brightness })
    }

    /// A sun, two ranges of hills and a chequered field.
    pub(super) fn draw() -> Self {
        let (width, height) = (640, 400);
        let shade = |x: f32, y: f32| {
            if y > 300.0 {
                let depth = 400.0 / (y - 240.0);
                let square = ((x - 320.0) * depth / 200.0).floor() + (depth * 1.2).floor();
                if square.rem_euclid(2.0) == 0.0 { 0.85 } else { 0.55 }
            } else if y > 250.0 + 25.0 * (x / 45.0).sin() {
                0.05
            } else if y > 180.0 + 40.0 * (x / 80.0 + 2.0).sin() + 8.0 * (x / 17.0).sin() {
                0.3
            } else if (x - 480.0).hypot(y - 80.0) < 45.0 {
                1.0
            } else {
                0.55 + y / 1000.0
            }
        };
        let brightness = (0..width * height).map(|i| shade((i % width) as f32, (i / width) as f32)).collect();
        Self { width, height, brightness }
    }
}
