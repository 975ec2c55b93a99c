//! The example against plain Rust, and on the files that people will give it.

use std::{fs, path::Path, process::ExitCode};

use image::{
    DynamicImage, GrayImage, ImageBuffer, ImageEncoder, ImageFormat, Luma, Rgba, RgbaImage, codecs::jpeg::JpegEncoder,
};
use kernel_runtime::{Device, trace};

use super::{Picture, command, default_output, filters::find_edges, run};

/// The weighted sum around each pixel, where the weights are the product of these two lists.
fn convolve(picture: &Picture, across: &[f32], down: &[f32]) -> Picture {
    let (width, height, reach) = (picture.width as usize, picture.height as usize, across.len() / 2);
    let mut brightness = vec![0.0; width * height];
    for (i, sum) in brightness.iter_mut().enumerate() {
        for (dy, down) in down.iter().enumerate() {
            for (dx, across) in across.iter().enumerate() {
                let x = (i % width + dx).saturating_sub(reach).min(width - 1);
                let y = (i / width + dy).saturating_sub(reach).min(height - 1);
                *sum += across * down * picture.brightness[y * width + x];
            }
        }
    }
    Picture { brightness, ..*picture }
}

#[test]
fn matches_plain_rust_at_any_size() {
    let (dev, mut random) = (Device::best().unwrap(), fastrand::Rng::with_seed(1));
    for (width, height) in [(1, 1), (1, 19), (70, 1), (32, 8), (33, 9), (101, 37)] {
        let picture = Picture { width, height, brightness: (0..width * height).map(|_| random.f32()).collect() };
        let gauss = [1.0, 4.0, 6.0, 4.0, 1.0].map(|weight| weight / 16.0);
        let blurred = convolve(&picture, &gauss, &gauss);
        let (slope, mean) = ([-1.0, 0.0, 1.0], [1.0, 2.0, 1.0]);
        let (dx, dy) = (convolve(&blurred, &slope, &mean), convolve(&blurred, &mean, &slope));
        let (edges, launches) = trace(|| find_edges(&dev, &picture).unwrap());
        assert!(launches.iter().all(|launch| launch.checks_left() == 0), "{width} x {height}: {launches:?}");
        assert_eq!(edges.len(), picture.brightness.len());
        for (i, &edge) in edges.iter().enumerate() {
            let expected = (dx.brightness[i].hypot(dy.brightness[i]) * 255.0).min(255.0);
            assert!((f32::from(edge) - expected).abs() < 0.51, "pixel {i} of {width} x {height}: {edge}, {expected}");
        }
    }
}

fn edges_of(input: &Path) -> GrayImage {
    let output = input.with_file_name("out.png");
    assert_eq!(command(&[input.into(), output.clone()]), ExitCode::SUCCESS);
    image::open(output).unwrap().into_luma8()
}

/// Dark on the left, and light from column 16.
fn step() -> GrayImage {
    GrayImage::from_fn(33, 17, |x, _| Luma([if x < 16 { 0 } else { 255 }]))
}

#[test]
fn reads_every_kind_of_picture_whatever_its_name() {
    let folder = tempfile::tempdir().unwrap();
    let deep = ImageBuffer::from_fn(33, 17, |x, _| Luma([if x < 16 { 0u16 } else { 0xff00 }]));
    let cut_out = RgbaImage::from_fn(33, 17, |x, _| Rgba([0, 0, 0, if x < 16 { 0 } else { 255 }]));
    let colour = DynamicImage::from(step()).into_rgb8();
    for (name, format, image) in [
        ("grey.png", ImageFormat::Png, DynamicImage::from(step())),
        ("deep.png", ImageFormat::Png, deep.into()),
        ("alpha.png", ImageFormat::Png, cut_out.into()),
        ("colour.jpg", ImageFormat::Jpeg, colour.clone().into()),
        ("jpeg.png", ImageFormat::Jpeg, colour.clone().into()),
        ("nameless", ImageFormat::Png, colour.into()),
    ] {
        let input = folder.path().join(name);
        image.save_with_format(&input, format).unwrap();
        let edges = edges_of(&input);
        assert_eq!(edges.dimensions(), (33, 17), "{name}");
        assert!(edges[(16, 8)][0] == 255 && edges[(3, 8)][0] < 8 && edges[(30, 8)][0] < 8, "{name}");
    }
}

#[test]
fn turns_a_photo_upright() {
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("sideways.jpg");
    let mut encoder = JpegEncoder::new(fs::File::create(&input).unwrap());
    // One entry: the orientation is 6, a quarter turn clockwise.
    encoder.set_exif_metadata(b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0".to_vec()).unwrap();
    step().write_with_encoder(encoder).unwrap();
    let edges = edges_of(&input);
    assert_eq!(edges.dimensions(), (17, 33));
    assert!(edges[(8, 16)][0] == 255 && edges[(8, 3)][0] < 8);
}

#[test]
fn draws_its_own_input() {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("edges.png");
    let report = run(None, &output).unwrap();
    assert!(report.contains(&Device::best().unwrap().to_string()), "{report}");
    let edges = image::open(output).unwrap().into_luma8();
    assert!(edges[(480, 35)][0] > 200 && edges[(480, 80)][0] == 0, "the sun has a rim and nothing inside");
}

#[test]
fn never_overwrites_the_input() {
    let folder = tempfile::tempdir().unwrap();
    let (input, link) = (folder.path().join("edges.png"), folder.path().join("link.png"));
    step().save(&input).unwrap();
    fs::hard_link(&input, &link).unwrap();
    let before = fs::read(&input).unwrap();
    for output in [&input, &link] {
        assert!(run(Some(&input), output).unwrap_err().to_string().contains("is the input"));
    }
    assert_eq!(fs::read(&input).unwrap(), before);
    assert_eq!(default_output(&input), Path::new("edges-edges.png"));
}

#[test]
fn an_unreadable_file_is_named_and_fails() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    step().save(path("whole.png")).unwrap();
    fs::write(path("cut.png"), &fs::read(path("whole.png")).unwrap()[..60]).unwrap();
    fs::write(path("text.jpg"), "not a picture").unwrap();
    fs::write(path("empty"), "").unwrap();
    for input in ["missing.png", "cut.png", "text.jpg", "empty", "."].map(path) {
        let message = run(Some(&input), &path("out.png")).unwrap_err().to_string();
        assert!(message.starts_with(&format!("cannot read {}: ", input.display())), "{message}");
        assert_eq!(command(&[input, path("out.png")]), ExitCode::FAILURE);
        assert!(!path("out.png").exists());
    }
    let message = |input, output| run(Some(&path(input)), &path(output)).unwrap_err().to_string();
    assert!(message("text.jpg", "out.png").contains("it is not a PNG or a JPEG"));
    assert!(message("whole.png", "out.jpg").starts_with("the output is a PNG"));
}
