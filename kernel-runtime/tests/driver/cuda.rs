//! Finding an NVIDIA GPU, and its code.

use std::fs;

use kernel_abi::artifact::{Artifact, Code, Hazard, Ptx};
use kernel_runtime::{Device, Grid};

use crate::{
    CUDA, assert_fails, call, launch_once,
    manifests::{code, ptx, ptx_module},
    toolkit_with, with_driver, with_toolkit,
};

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
    let kernel = code([ptx("75", "sm_75"), ptx("80", "sm_80"), ptx("90", "sm_90a")]);
    for (gpu, chosen) in
        [("sm_70", None), ("sm_75", Some(75)), ("sm_89", Some(80)), ("sm_90", Some(90)), ("sm_100", Some(80))]
    {
        with_driver(CUDA, gpu, || {
            let dev = Device::best()?;
            let mut out = dev.zeros(1)?;
            let result = call(kernel, &dev.zeros(1)?, &mut out).launch(&dev, 1).and_then(|()| out.to_vec());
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
    let kernel = code([ptx("80", "sm_80"), ptx("100", "sm_100f")]);
    for (gpu, chosen) in [("sm_90", 80), ("sm_100", 100), ("sm_103", 100), ("sm_120", 80)] {
        with_driver(CUDA, gpu, || {
            let dev = Device::best()?;
            let mut out = dev.zeros(1)?;
            call(kernel, &dev.zeros(1)?, &mut out).launch(&dev, 1)?;
            assert_eq!(out.to_vec()?, [chosen]);
            Ok(())
        });
    }
}

#[test]
fn a_driver_that_is_too_old_for_the_best_module_gets_the_next() {
    let new = Artifact::from(Code::Ptx(Ptx { version: (8, 3), ..ptx_module(".version 8.3", "sm_90a") }));
    let (both, only_new) = (code([ptx("80", "sm_80"), new.clone()]), code([new]));
    with_driver(CUDA, "R535", || {
        let dev = Device::best()?;
        let (input, mut out) = (dev.zeros(1)?, dev.zeros(1)?);
        call(both, &input, &mut out).launch(&dev, 1)?;
        assert_eq!(out.to_vec()?, [80]);
        let [both, only_new] = [both, only_new].map(|code| call(code, &input, &mut out).kernel());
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
    let kernel = code([ptx("80", "sm_80"), Artifact { hazards: vec![Hazard::HangsAfterPanic], ..ptx("90", "sm_90a") }]);
    for gpu in ["sm_80", "sm_90"] {
        with_driver(CUDA, gpu, || {
            let dev = Device::best()?;
            let result = call(kernel, &dev.zeros(1)?, &mut dev.zeros(1)?).launch(&dev, 1);
            match gpu {
                "sm_90" => assert_fails(result, "it could panic, and its other threads would then wait for ever"),
                _ => result?,
            }
            Ok(())
        });
    }
}
