//! Tracing other libraries' kernels: the bookkeeping against a fake CUPTI, and cuBLAS where there is a GPU.

use std::{
    ffi::{CStr, c_char, c_int},
    panic, thread,
};

use cudarc::driver::{CudaContext, DevicePtr};
use kernel_runtime::{Device, DriverLaunch, Listing, Stage, trace_driver};
use kernel_tools::{Library, Program, sass};
use test_support::{Need, has, has_sass_tools};

use crate::{assert_fails, toolkit_with, with_toolkit};

const TWO_KERNELS: &str = ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry first() { trap; }\n\
                           .visible .entry second() { bar.sync 0; ret; }\n";

/// Has the fake CUPTI announce a launch with this result.
fn launch(symbol: &CStr, cubin: &[u8], result: c_int) {
    type Launch = unsafe extern "C" fn(*const c_char, *const u8, usize, c_int);
    let fake = Library::Cupti.load().unwrap();
    // SAFETY: that is its type.
    unsafe { fake.get::<Launch>("launch").unwrap()(symbol.as_ptr(), cubin.as_ptr(), cubin.len(), result) }
}

fn names(launches: &[DriverLaunch]) -> Vec<&str> {
    launches.iter().map(DriverLaunch::name).collect()
}

#[test]
fn a_trace_has_this_threads_launches_that_succeeded() {
    with_toolkit(
        "",
        || toolkit_with(&["libcupti.so"]),
        || {
            let fail = || {
                launch(c"before", &[], 0);
                panic!("a trace must end all the same")
            };
            assert!(panic::catch_unwind(|| trace_driver(fail)).is_err());
            let (inner, outer) = trace_driver(|| {
                launch(c"outer", &[], 0);
                launch(c"refused", &[], 1);
                thread::spawn(|| launch(c"elsewhere", &[], 0)).join().unwrap();
                let inner = trace_driver(|| launch(c"inner", &[], 0));
                launch(c"last", &[], 0);
                inner
            })?;
            assert_eq!(names(&inner?.1), ["inner"]);
            assert_eq!(names(&outer), ["outer", "inner", "last"]);
            assert_fails(outer[0].code(Stage::Ptx), "only the machine code of `outer`");
            Ok(())
        },
    );
}

#[test]
fn a_launch_shows_only_its_own_kernel() {
    if !has_sass_tools() {
        return;
    }
    // The made-up installation replaces the `CUDA_HOME` in which the tools may have been found.
    let install = || {
        let toolkit = toolkit_with(&["libcupti.so"]);
        std::fs::create_dir(toolkit.path().join("bin")).unwrap();
        for tool in [Program::Ptxas, Program::Nvdisasm].map(|tool| tool.find().unwrap()) {
            crate::symlink(&tool, toolkit.path().join("bin").join(tool.file_name().unwrap())).unwrap();
        }
        toolkit
    };
    with_toolkit("", install, || {
        let cubin = sass::assemble(TWO_KERNELS, None)?.cubin;
        let ((), launches) = trace_driver(|| launch(c"second", &cubin, 0))?;
        for listing in [Stage::Sass.into(), Stage::SassCfg.into(), Listing::of(Stage::Sass).raw()] {
            let code = launches[0].code(listing)?;
            assert!(code.contains("second:") && code.contains("BAR") && !code.contains("first:"), "{code}");
        }
        Ok(())
    });
}

#[test]
fn a_profiler_that_has_cupti_is_an_error() {
    with_toolkit(
        "",
        || toolkit_with(&["libcupti.so"]),
        || {
            extern "C" fn ignore() {}
            type Subscribe = unsafe extern "C" fn(usize, extern "C" fn(), usize);
            // SAFETY: the fake takes these, and calls nothing.
            unsafe { Library::Cupti.load()?.get::<Subscribe>("cuptiSubscribe").unwrap()(0, ignore, 0) };
            assert_fails(trace_driver(|| ()), "CUPTI failed: MULTIPLE_SUBSCRIBERS; ");
            Ok(())
        },
    );
}

#[test]
fn cublas_shows_its_sass() {
    type Create = unsafe extern "C" fn(*mut usize) -> c_int;
    type Int = c_int;
    type Sgemm = unsafe extern "C" fn(usize, Int, Int, Int, Int, Int, &f32, u64, Int, u64, Int, &f32, u64, Int) -> Int;
    const N: Int = 256;
    let found = Library::Cupti.find().and(Library::Cublas.find()).and(Program::Nvdisasm.find());
    if !has(Need::Gpu, "an NVIDIA GPU", Device::cuda(0).is_ok())
        || !has(Need::Cuda, "CUPTI, cuBLAS and nvdisasm", found.is_ok())
    {
        return;
    }
    let stream = CudaContext::new(0).unwrap().default_stream();
    let [ones, product] = [1f32, 0.0].map(|value| stream.clone_htod(&vec![value; (N * N) as usize]).unwrap());
    let [a, c] = [&ones, &product].map(|matrix| matrix.device_ptr(&stream).0);
    let (cublas, mut handle) = (Library::Cublas.load().unwrap(), 0);
    // SAFETY: the types are those of `cublas_api.h`, and each matrix is N by N.
    let multiply = unsafe {
        assert_eq!(cublas.get::<Create>("cublasCreate_v2").unwrap()(&mut handle), 0);
        let sgemm = cublas.get::<Sgemm>("cublasSgemm_v2").unwrap();
        move || sgemm(handle, 0, 0, N, N, N, &1.0, a, N, a, N, &0.0, c, N)
    };
    // The first time, the module is loaded inside the trace. The second time, it was loaded before.
    let traces = [(); 2].map(|()| trace_driver(&multiply).unwrap());
    for (status, launches) in &traces {
        assert_eq!(*status, 0);
        println!("{launches:?}");
        let sass = |launch: &DriverLaunch| launch.code(Stage::Sass).unwrap();
        let multiplies = |launch: &&DriverLaunch| ["FFMA", "MMA"].iter().any(|opcode| sass(launch).contains(opcode));
        let gemm = launches.iter().find(multiplies).expect("a kernel multiplies");
        let (sass, graph) = (sass(gemm), gemm.code(Stage::SassCfg).unwrap());
        assert!(sass.starts_with(&format!("{}:", gemm.name())), "{gemm:?}\n{sass:.500}");
        assert!(graph.starts_with("digraph") && graph.contains("->"), "{graph:.500}");
    }
    assert!(stream.clone_dtoh(&product).unwrap().iter().all(|&sum| sum == N as f32));
}
