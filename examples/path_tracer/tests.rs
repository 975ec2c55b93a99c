//! The kernel against the host's own run of the same functions.

use kernel_runtime::{Result, prelude::*};
use optics::{Sphere, Vec3};

use super::{Shot, render, run, scene};

fn on_host(shot: &Shot, spheres: &[Sphere]) -> Vec<Vec3> {
    (0..shot.width * shot.height).map(|i| shot.pixel(spheres, i % shot.width, i / shot.width)).collect()
}

#[test]
fn strict_math_gives_the_hosts_bits() -> Result<()> {
    #[kernel(math = "strict")]
    fn strict(shot: Shot, spheres: &[Sphere], picture: &mut [Vec3]) {
        let i = global_idx().x;
        if i < picture.len() {
            picture[i] = shot.pixel(spheres, i % shot.width, i / shot.width);
        }
    }

    let (dev, shot, spheres) = (Device::best()?, scene::shot(37, 2), scene::spheres());
    let expected = on_host(&shot, &spheres);
    let mut picture = dev.zeros(expected.len())?;
    strict(shot, &dev.upload(&spheres)?, &mut picture).launch(&dev, expected.len())?;
    assert_eq!(picture.to_vec()?, expected);
    Ok(())
}

#[test]
fn fusing_sends_few_paths_another_way() -> Result<()> {
    let (shot, spheres) = (scene::shot(37, 2), scene::spheres());
    let (found, expected) = (render(&Device::best()?, shot, &spheres)?, on_host(&shot, &spheres));
    let close = found.iter().zip(&expected).filter(|&(&found, &expected)| (found - expected).length() < 0.01).count();
    assert!(close * 100 >= expected.len() * 98, "{close} of {}", expected.len());
    Ok(())
}

#[test]
fn writes_a_picture_with_a_red_ball_on_the_left() {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("spheres.png");
    run(&["32".into(), "4".into()], &output).unwrap();
    let picture = image::open(&output).unwrap().into_rgb8();
    let [red, green, blue] = picture[(7, 7)].0;
    assert!(picture.dimensions() == (32, 18) && red / 2 > green.max(blue), "{red} {green} {blue}");
    for width in ["0", "wide", "99999"] {
        assert!(run(&[width.into()], &output).unwrap_err().to_string().contains("is not a whole number from 1"));
    }
}
