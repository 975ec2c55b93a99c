//! Finding an NVIDIA GPU, and its code.

use std::fs;

use kernel_runtime::{__private::embedded, Device, Grid};

use crate::{CUDA, assert_fails, call, code, launch_once, ptx, toolkit_with, with_driver, with_toolkit};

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
fn a_driver_that_will_not_load_is_an_error() {
    let install = || {
        let toolkit = toolkit_with(&[]);
        fs::write(toolkit.path().join("lib/libcuda.so.1"), "cut short").unwrap();
        toolkit
    };
    with_toolkit("working", install, || {
        assert_fails(Device::best(), "the CUDA driver cannot be loaded: ");
        assert_fails(Device::cuda(0), "lib/libcuda.so.1: ");
        Ok(())
    });
}

#[test]
fn each_fault_that_needs_a_new_process_loses_the_gpu() {
    for code in [226, 721, 810, 911] {
        with_driver(CUDA, &format!("fault {code}"), || {
            launch_once(Grid::new(14, 1))?;
            assert_fails(Device::best()?.synchronize(), "has failed, and its buffers are lost");
            assert_fails(Device::best()?.zeros::<u8>(1), "has failed, and its buffers are lost");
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

#[test]
fn code_for_a_family_runs_on_its_later_members() {
    const FAMILY: embedded::Arch = embedded::Arch { number: 100, reach: embedded::Reach::Family };
    static CODE: embedded::KernelCode =
        code(&[ptx("80", 80, false), embedded::Ptx { arch: FAMILY, ..ptx("100", 100, false) }], &[]);
    for (gpu, chosen) in [("sm_90", 80), ("sm_100", 100), ("sm_103", 100), ("sm_120", 80)] {
        with_driver(CUDA, gpu, || {
            let dev = Device::best()?;
            let mut out = dev.zeros(1)?;
            call(&CODE, &dev.zeros(1)?, &mut out).launch(&dev, 1)?;
            assert_eq!(out.to_vec()?, [chosen]);
            Ok(())
        });
    }
}

#[test]
fn a_driver_that_is_too_old_for_the_best_module_gets_the_next() {
    const NEW: embedded::Ptx = embedded::Ptx { version: (8, 3), ..ptx(".version 8.3", 90, true) };
    static BOTH: embedded::KernelCode = code(&[ptx("80", 80, false), NEW], &[]);
    static ONLY_NEW: embedded::KernelCode = code(&[NEW], &[]);
    with_driver(CUDA, "R535", || {
        let dev = Device::best()?;
        let (input, mut out) = (dev.zeros(1)?, dev.zeros(1)?);
        call(&BOTH, &input, &mut out).launch(&dev, 1)?;
        assert_eq!(out.to_vec()?, [80]);
        let [both, only_new] = [&BOTH, &ONLY_NEW].map(|code| call(code, &input, &mut out).kernel());
        assert_eq!([both.runs_on(&dev)?, only_new.runs_on(&dev)?, both.runs_on(&Device::cpu())?], [true, false, false]);
        assert_fails(only_new.resources(&dev), "needs PTX 8.3, which this driver (CUDA 12.2) is too old to read");
        Ok(())
    });
}

#[test]
fn an_instruction_of_a_later_ptx_is_refused_with_the_way_out() {
    with_driver(CUDA, "FP8", || {
        assert_fails(launch_once(Grid::new(1, 1)), "8.4 or later\nif that is in a `ptx!`, name the version there");
        Ok(())
    });
}

#[test]
fn a_launch_that_a_panic_would_hang_is_refused() {
    static CODE: embedded::KernelCode =
        code(&[ptx("80", 80, false), embedded::Ptx { waits: true, ..ptx("90", 90, true) }], &[]);
    for gpu in ["sm_80", "sm_90"] {
        with_driver(CUDA, gpu, || {
            let dev = Device::best()?;
            let result = call(&CODE, &dev.zeros(1)?, &mut dev.zeros(1)?).launch(&dev, 1);
            match gpu {
                "sm_90" => assert_fails(result, "it could panic, and its other threads would then wait for ever"),
                _ => result?,
            }
            Ok(())
        });
    }
}
