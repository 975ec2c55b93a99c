//! The kind of each failure that only a driver can cause.

use kernel_runtime::{Device, ErrorKind, Grid};

use crate::{CUDA, launch_once, with_driver, with_each_driver};

#[test]
fn a_gpu_that_cannot_run_a_kernel_says_why() {
    for (mode, kind) in [
        ("busy", ErrorKind::Driver),
        ("bad PTX", ErrorKind::Driver),
        ("sm_61", ErrorKind::Unsupported),
        ("old driver", ErrorKind::Unsupported),
    ] {
        with_driver(CUDA, mode, || {
            assert_eq!(launch_once(Grid::new(1, 1)).unwrap_err().kind(), kind);
            Ok(())
        });
    }
}

#[test]
fn a_full_gpu_is_told_from_a_missing_one_and_a_lost_one() {
    with_each_driver("working", |vendor| {
        let dev = Device::best()?;
        assert_eq!((vendor.open)(2).unwrap_err().kind(), ErrorKind::NoDevice);
        assert_eq!(dev.zeros::<u8>(1 << 31).unwrap_err().kind(), ErrorKind::OutOfMemory);
        // The fake driver faults at this size.
        launch_once(Grid::new(14, 1))?;
        assert_eq!(dev.synchronize().unwrap_err().kind(), ErrorKind::DeviceLost);
        Ok(())
    });
}
