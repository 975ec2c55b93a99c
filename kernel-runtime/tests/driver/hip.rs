//! Finding an AMD GPU, and its code.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use kernel_abi::{
    Place,
    artifact::{Artifact, Code, GcnMetadata, Hazard},
};
use kernel_runtime::{Device, Grid, Listing, Queue, Stage, for_macros::KernelCode, trace};
use kernel_tools::{Gfx, Library};
use test_support::{Need, not_applicable, skip};

use crate::{
    CUDA, HIP, assert_fails, call, copy, launch_once,
    manifests::{code, code_object, for_each_vendor, gcn, ptx},
    this_test, toolkit_with, with_driver, with_machine,
};

fn only_amd() -> &'static KernelCode {
    code([gcn(c"block", Gfx::Gfx90a), gcn(c"block", Gfx::Gfx1100)])
}

#[test]
fn no_gpu_leads_to_the_cpu() {
    with_driver(HIP, "no device", || {
        assert_eq!(Device::best()?, Device::cpu());
        assert_fails(Device::hip(0), "the HIP runtime sees no GPU");
        Ok(())
    });
}

#[test]
fn a_library_that_does_not_load_matters_only_with_a_gpu() {
    let install = || {
        let rocm = toolkit_with(&[]);
        fs::write(rocm.path().join("lib/libamdhip64.so.6"), "").unwrap();
        rocm
    };
    with_machine("hip", "working", install, || {
        assert_eq!(Device::best().ok(), (!Path::new("/dev/kfd").exists()).then(Device::cpu));
        assert_fails(Device::hip(0), "lib/libamdhip64.so.6 failed");
        Ok(())
    });
}

#[test]
fn the_real_library_with_no_gpu_leads_to_the_cpu_quietly() {
    if env::var_os("IS_CHILD").is_some() {
        assert_eq!(Device::best().unwrap(), Device::cpu());
        return assert_fails(Device::hip(0), "the HIP runtime sees no GPU");
    }
    if Path::new("/dev/kfd").exists() {
        return not_applicable("this machine has an AMD GPU");
    }
    if Library::Hip.find().is_err() {
        return skip(Need::Hip, "the HIP library");
    }
    let mut command = this_test();
    let output = command.args(["--quiet", "--nocapture"]).env("IS_CHILD", "1").env("CUDA_VISIBLE_DEVICES", "").output();
    let output = output.unwrap();
    let (report, errors) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    let lines: Vec<_> = report.lines().filter(|line| !line.is_empty()).collect();
    let is_only_the_harness = matches!(lines[..], ["running 1 test", ".", last] if last.contains("ok. 1 passed"));
    assert!(is_only_the_harness && errors.is_empty(), "{report}{errors}");
}

#[test]
fn a_gpu_that_fails_is_an_error() {
    for (mode, message) in [
        ("mismatch", "the HIP runtime failed to start: it failed (FAKE_ERROR)"),
        ("old driver", "is that of ROCm 5; install ROCm 6 or later"),
        ("gfx906:xnack-", "Fake (hip:0) is gfx906, but kernels can be compiled only for gfx90a, gfx942"),
        ("gfx1201", "built for sm_70, gfx942, but Fake (hip:0) is gfx1201; add \"gfx1201\" to its `arch = [..]`"),
        ("bad code", "the HIP runtime could not load kernel `copy`: it failed (FAKE_ERROR)"),
    ] {
        with_driver(HIP, mode, || {
            assert_fails(launch_once(Grid::new(1, 1)), message);
            Ok(())
        });
    }
}

#[test]
fn both_vendors_serve_one_process() {
    with_machine("cuda hip", "working", PathBuf::new, || {
        let (nvidia, amd) = (Device::cuda(0)?, Device::hip(0)?);
        assert!(Device::best()? == nvidia && nvidia != amd);
        let (from, mut between) = (nvidia.upload(&[7])?, nvidia.zeros(1)?);
        let (mut arrived, mut to) = (amd.zeros(1)?, amd.zeros(1)?);
        copy(&from, &mut between).launch(&nvidia, 1)?;
        arrived.copy_from(&between)?;
        copy(&arrived, &mut to).launch(&amd, 1)?;
        assert_eq!(to.to_vec()?, [7]);
        for (setting, name) in [("hip", "Fake (hip:0)"), ("hip:1", "Fake (hip:1)"), ("cuda:1", "Fake (cuda:1)")] {
            // SAFETY: this process runs no other test.
            unsafe { env::set_var("KERNEL_DEVICE", setting) };
            assert_eq!(Device::best()?.to_string(), name);
        }
        Ok(())
    });
}

#[test]
fn a_kernel_without_a_vendors_code_says_what_to_set() {
    let only_nvidia = code([ptx("1", "sm_70")]);
    for (vendor, code, stage, target) in
        [(CUDA, only_amd(), Stage::Ptx, "sm_90"), (HIP, only_nvidia, Stage::Gcn, "gfx942")]
    {
        with_driver(vendor, "working", || {
            let (dev, remedy) = (Device::best()?, format!("build with KERNEL_ARCH={target}"));
            let (from, mut to) = (dev.zeros(1)?, dev.zeros(1)?);
            assert_fails(call(code, &from, &mut to).kernel().code(stage), &remedy);
            assert_fails(call(code, &from, &mut to).launch(&dev, 1), &remedy);
            Ok(())
        });
    }
}

#[test]
fn a_gpu_gets_its_own_code_and_whole_warps() {
    for (gpu, warp) in [("gfx90a", 64), ("gfx1100", 32)] {
        with_driver(HIP, gpu, || {
            let dev = Device::best()?;
            let (from, mut to) = (dev.zeros(1)?, dev.zeros(1)?);
            let (result, launches) = trace(|| call(only_amd(), &from, &mut to).launch(&dev, 3));
            result?;
            assert_eq!((to.to_vec()?, launches[0].code(Stage::Gcn)?), (vec![warp], gpu.to_owned()));
            Ok(())
        });
    }
}

#[test]
fn a_listing_is_for_the_architecture_that_it_names() -> kernel_runtime::Result<()> {
    let listings = vec![(Stage::Nvvm, "before".into()), (Stage::Llvm, "after".into())];
    let with_listings = code([Artifact { listings, ..gcn(c"", Gfx::Gfx950) }]);
    let (from, mut to) = (Device::cpu().zeros(1)?, Device::cpu().zeros(1)?);
    let kernel = call(only_amd(), &from, &mut to).kernel();
    assert_eq!(kernel.architectures(), ["gfx90a", "gfx1100"]);
    assert_eq!(kernel.code(Stage::Gcn)?, "gfx90a");
    assert_eq!(kernel.code(Listing::of(Stage::Gcn).arch("gfx1100"))?, "gfx1100");
    for (stage, arch, message) in [
        (Stage::Gcn, "gfx942", "was built for gfx90a, gfx1100"),
        (Stage::Gcn, "gfx1", "names no known architecture"),
        (Stage::Gcn, "sm_90", "the stage `gcn` is for AMD's GPUs, and sm_90 is not one"),
        (Stage::Sass, "gfx90a", "the stage `sass` is for NVIDIA's GPUs, and gfx90a is not one"),
        (Stage::Llvm, "gfx90a", "turn on the feature `reflect`"),
    ] {
        assert_fails(kernel.code(Listing::of(stage).arch(arch)), message);
    }
    let kernel = call(with_listings, &from, &mut to).kernel();
    assert_eq!([kernel.code(Stage::Nvvm)?, kernel.code(Listing::of(Stage::Llvm).arch("gfx950"))?], ["before", "after"]);
    Ok(())
}

#[test]
fn the_metadata_limits_a_launch() {
    let mut object = code_object(c"1", Gfx::Gfx942);
    object.metadata = GcnMetadata { vgprs: 257, lds: 100, scratch: 8, max_threads: 1024, ..object.metadata };
    let code = code([Code::Gcn(object).into()]);
    with_driver(HIP, "working", || {
        let dev = Device::best()?;
        let (from, mut to) = (dev.zeros(1)?, dev.zeros(1)?);
        let kernel = call(code, &from, &mut to).kernel();
        let (needs, held) = (kernel.resources(&dev)?, kernel.occupancy(&dev, 64, 0)?);
        assert_eq!((needs.registers, needs.shared_memory, needs.local_memory, needs.max_threads), (257, 100, 8, 256));
        // The fake driver would allow six.
        assert_eq!((held.blocks_per_multiprocessor, held.fraction), (4, 0.125));
        assert_fails(call(code, &from, &mut to).launch(&dev, Grid::new(1, 257)), "has registers for only 256");
        Ok(())
    });
}

#[test]
fn a_stream_uses_its_own_dropped_memory_again_without_waiting() {
    with_driver(HIP, "working", || {
        let (dev, size) = (Device::best()?, 1 << 16);
        let (stream, free) = (dev.stream()?, dev.memory()?.free);
        (0..4).try_for_each(|_| stream.zeros::<u8>(size).map(drop))?;
        let (last, end) = (stream.zeros::<u8>(size)?, stream.event()?);
        assert!(!end.has_passed()?);
        assert_eq!((last.to_vec()?, dev.memory()?.free), (vec![0; size], free - size));
        Ok(())
    });
}

#[test]
fn dropping_a_graph_leaves_other_captures_and_other_work_alone() {
    with_driver(HIP, "working", || {
        let (dev, other) = (Device::hip(0)?, Device::hip(1)?);
        let (stream, busy, captured) = (dev.stream()?, dev.stream()?, other.stream()?);
        let (mut filled, mut unrelated) = (stream.zeros::<u8>(1)?, busy.zeros::<u8>(1)?);
        let graph = stream.record(|on| on.fill(&mut filled, 1))?;
        graph.replay()?;
        busy.fill(&mut unrelated, 2)?;
        let (later, hip, mut capture) = (busy.event()?, Library::Hip.load()?, 0);
        // SAFETY: these are the functions' types, and the stream is alive.
        let status = unsafe {
            let begin = hip.get::<unsafe extern "C" fn(usize, u32) -> u32>("hipStreamBeginCapture").unwrap();
            let end = hip.get::<unsafe extern "C" fn(usize, &mut usize) -> u32>("hipStreamEndCapture").unwrap();
            other.synchronize()?;
            begin(captured.raw_stream(), 2);
            drop(graph);
            other.memory()?;
            end(captured.raw_stream(), &mut capture)
        };
        assert_eq!((status, later.has_passed()?, filled.to_vec()?), (0, false, vec![1]));
        Ok(())
    });
}

#[test]
fn a_library_that_is_already_loaded_is_the_one_that_is_used() {
    // The search would find these, which do not load.
    let install = || {
        let toolkit = toolkit_with(&[]);
        for name in ["libamdhip64.so", "libnccl.so", "libcupti.so"] {
            fs::write(toolkit.path().join("lib").join(name), "").unwrap();
        }
        toolkit
    };
    with_machine("hip", "working", install, || {
        let (fake, wheel) = (Library::Driver.find()?, tempfile::tempdir().unwrap());
        for (library, name) in [
            (Library::Hip, "libamdhip64.so"),
            (Library::Nccl, "libnccl.so.2"),
            (Library::Cupti, "libcupti-0a1b2c3d.so.12"),
        ] {
            let file = wheel.path().join(name);
            fs::copy(&fake, &file).unwrap();
            // SAFETY: the fake driver does nothing as it loads.
            std::mem::forget(unsafe { libloading::Library::new(&file) }.unwrap());
            assert_eq!(library.find()?, file);
            library.load()?;
        }
        assert_eq!(Device::hip(0)?.upload(&[3u8])?.to_vec()?, [3]);
        Ok(())
    });
}

#[test]
fn an_axis_has_fewer_than_four_billion_threads() {
    with_driver(HIP, "working", || {
        assert_fails(launch_once(Grid::new(1 << 24, 256)), "an AMD GPU runs at most 4294967295 along each axis");
        launch_once(Grid::new(u32::MAX as usize / 255, 255))
    });
}

#[test]
fn a_lane_that_waits_for_its_own_warp_is_refused_on_that_target() {
    let ([for_nvidia, mut own], mut other) = (for_each_vendor(c"text"), gcn(c"text", Gfx::Gfx1100));
    other.hazards.push(Hazard::LockstepWait { threads: 2, at: Place(2) });
    own.hazards.push(Hazard::LockstepWait { threads: 33, at: Place(3) });
    let code = code([for_nvidia, own, other]);
    with_machine("cuda hip", "working", PathBuf::new, || {
        let launch = |dev: Device, threads: usize| {
            call(code, &dev.zeros(1)?, &mut dev.zeros(1)?).launch(&dev, Grid::new(1, threads))
        };
        assert_fails(launch(Device::hip(0)?, 33), "in the loop at a.rs:7:8 a lane waits for another");
        launch(Device::hip(0)?, 32)?;
        launch(Device::cuda(0)?, 33)
    });
}
