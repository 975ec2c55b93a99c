//! The main job, and a launch of each other kernel.

use kernel_runtime::{prelude::*, reflect};
use outside::{
    THREADS, mirror, saxpy,
    shapes::{Motion, Point},
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let dev = Device::best()?;
    let x = dev.upload(&[1.0, 2.0, 3.0])?;
    let mut y = dev.zeros::<f32>(3)?;
    saxpy(2.0, &x, &mut y).launch(&dev, 3)?;
    assert_eq!(y.to_vec()?, [2.0, 4.0, 6.0]);

    let mut points = [Point { x: 1.0, y: 2.0 }];
    instantiate!(outside::move_all::<Motion>(Motion::Flip, &mut points)).launch(&dev, 1)?;
    assert_eq!(points, [Point { x: -1.0, y: -2.0 }]);

    let (mut table, mut count) = (dev.upload(&[1.5; THREADS])?, [0]);
    mirror::<f64, 2>(1.0, &mut table.view_mut([1, THREADS])?, THREADS, &mut count).launch(&dev, THREADS)?;
    assert_eq!((table.to_vec()?, count), (vec![4.0; THREADS], [64]));

    #[cfg(feature = "algorithms")]
    {
        kernel_algorithms::sum(&dev, &[1, 2, 3], &mut count)?;
        assert_eq!(count, [6]);
    }
    println!("{} ran on {dev}", reflect!(saxpy).name());
    Ok(())
}
