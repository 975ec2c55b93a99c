//! The ranges that a profiler sees, through the hook that NVTX gives it.

use std::{env, fs, process::Command, thread};

use kernel_runtime::{nvtx_range, prelude::*};
use test_support::{Need, skip};

/// Puts its own functions in NVTX's table of the core module, where pushing a range of ASCII is 9 and popping one is 11.
const PROFILER: &str = r#"
use std::ffi::{CStr, c_char};

unsafe extern "C" fn push(name: *const c_char) { print!("<{}>", CStr::from_ptr(name).to_string_lossy()) }
extern "C" fn pop() { println!("</>") }

#[no_mangle]
unsafe extern "C" fn InitializeInjectionNvtx2(exports: extern "C" fn(u32) -> *const [usize; 2]) -> i32 {
    let table_of: extern "C" fn(u32, &mut *const *mut usize, &mut u32) -> i32 = std::mem::transmute((*exports(1))[1]);
    let mut table = std::ptr::null();
    table_of(1, &mut table, &mut 0);
    (**table.add(9), **table.add(11)) = (push as *const () as usize, pop as *const () as usize);
    1
}
"#;

#[kernel]
fn marked(values: &mut [u8]) {
    values[0] = 1;
}

#[test]
fn launches_are_ranges_within_the_users() {
    if env::var_os("NVTX_INJECTION64_PATH").is_some() {
        return nvtx_range("a\0 {step}", || marked(&mut [0]).launch(&Device::cpu(), Grid::new(1, 1))).unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    let (source, profiler) = (folder.path().join("profiler.rs"), folder.path().join("profiler.so"));
    fs::write(&source, PROFILER).unwrap();
    let Ok(built) =
        Command::new("rustc").args(["--edition=2021", "--crate-type=cdylib", "-o"]).args([&profiler, &source]).status()
    else {
        return skip(Need::Dev, "rustc");
    };
    assert!(built.success());
    let mut this = Command::new(env::current_exe().unwrap());
    let output = this
        .args(["--exact", thread::current().name().unwrap()])
        .env("NVTX_INJECTION64_PATH", profiler)
        .output()
        .unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(printed.contains("<a\u{fffd} {step}><marked></>\n</>\n"), "{printed}");
}
