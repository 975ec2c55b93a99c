//! Finding an NVIDIA GPU, and its code.

use kernel_runtime::{__private::embedded, Device, Grid};

use crate::{CUDA, assert_fails, call, code, launch_once, ptx, with_driver};

#[test]
fn no_driver_or_no_gpu_leads_to_the_cpu() {
    for (mode, message) in [("stub", "no CUDA driver was found"), ("no device", "the CUDA driver sees no GPU")] {
        with_driver(CUDA, mode, || {
            assert_eq!(Device::best()?, Device::cpu());
            assert_fails(Device::cuda(0), message);
            Ok(())
        });
    }
}

#[test]
fn a_gpu_that_fails_is_an_error() {
    for (mode, message) in [
        ("mismatch", "the CUDA driver failed to start: it failed (FAKE_ERROR)"),
        ("busy", "the CUDA driver failed to open the GPU"),
        ("sm_61", "kernel `copy` was built for sm_70, gfx942, but Fake (cuda:0) is sm_61"),
        ("old driver", "kernel `copy` needs PTX 8.7, which this driver (CUDA 11.4) is too old to read"),
        ("bad PTX", "could not load kernel `copy`: it failed (FAKE_ERROR)\n  line 1: no"),
    ] {
        with_driver(CUDA, mode, || {
            assert_fails(launch_once(Grid::new(1, 1)), message);
            Ok(())
        });
    }
}

#[test]
fn a_gpu_gets_the_highest_architecture_that_it_can_run() {
    static CODE: embedded::KernelCode = code(&[ptx("75", 75, false), ptx("80", 80, false), ptx("90", 90, true)], &[]);
    for (gpu, chosen) in
        [("sm_70", None), ("sm_75", Some(75)), ("sm_89", Some(80)), ("sm_90", Some(90)), ("sm_100", Some(80))]
    {
        with_driver(CUDA, gpu, || {
            let dev = Device::best()?;
            let mut out = dev.zeros(1)?;
            let result = call(&CODE, &dev.zeros(1)?, &mut out).launch(&dev, 1).and_then(|()| out.to_vec());
            match chosen {
                Some(arch) => assert_eq!(result?, [arch]),
                None => assert_fails(result, "built for sm_75, sm_80, sm_90a, but Fake (cuda:0) is sm_70"),
            }
            Ok(())
        });
    }
}
