//! What tests of several topics need.

use std::{
    env,
    io::{self, Write},
    process::Command,
    thread,
};

use kernel_runtime::{Result, prelude::*};

/// The device under test.
pub fn device() -> Device {
    Device::best().unwrap()
}

/// The same, or the CPU in place of a sanitizer, for a test of what happens in a case that the sanitizer reports.
pub fn unwatched_device() -> Device {
    Some(device()).filter(Device::is_gpu).unwrap_or_else(Device::cpu)
}

/// The device under test if it is a GPU. Otherwise the test says that it was skipped.
pub fn gpu() -> Option<Device> {
    let gpu = Some(device()).filter(Device::is_gpu);
    if gpu.is_none() {
        skip("a GPU");
    }
    gpu
}

/// Which kind the device under test is.
pub fn is_on(kind: &str) -> bool {
    device().to_string().contains(&format!("({kind}:"))
}

/// As [`gpu`], for a test of what only NVIDIA has.
pub fn nvidia_gpu() -> Option<Device> {
    if !is_on("cuda") {
        skip("an NVIDIA GPU");
    }
    is_on("cuda").then(device)
}

/// The device under test, if a lane can wait there for another of its own warp. AMD's GPUs refuse such a launch.
pub fn device_with_free_lanes() -> Option<Device> {
    if is_on("hip") {
        skip("a device whose lanes do not run in lockstep");
    }
    (!is_on("hip")).then(device)
}

pub fn warp_size(dev: &Device) -> usize {
    #[kernel]
    fn report(out: &mut [usize]) {
        out[0] = warp::size();
    }

    let mut out = [0];
    report(&mut out).launch(dev, Grid::new(1, 1)).unwrap();
    out[0]
}

/// Says that the calling test was skipped, for want of something.
#[expect(clippy::explicit_write, reason = "the harness would hide what `eprintln!` prints")]
pub fn skip(need: &str) {
    writeln!(io::stderr(), "skipped {}: it needs {need}", test_name()).unwrap();
}

#[track_caller]
pub fn error_of<T>(result: Result<T>) -> String {
    match result {
        Ok(_) => panic!("there was no error"),
        Err(error) => error.to_string(),
    }
}

#[track_caller]
pub fn assert_fails<T>(result: Result<T>, expected: &str) {
    let message = error_of(result);
    assert!(message.contains(expected), "{message:?} does not say {expected:?}");
}

/// Runs the calling test in a process of its own, with these variables set. A test that synchronizes needs that, or it
/// would receive the panics of other tests, which share the device.
pub fn alone(variables: &[(&str, &str)], test: impl FnOnce() -> Result<()>) {
    const MARK: &str = "KERNEL_TEST_ALONE";
    let case = format!("{variables:?}");
    if let Ok(wanted) = env::var(MARK) {
        return if wanted == case {
            test().unwrap()
        };
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", &test_name()]).env(MARK, case).envs(variables.iter().copied());
    let output = command.output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("ok. 1 passed"), "{report}{}", String::from_utf8_lossy(&output.stderr));
}

/// What `test` writes to stdout and to stderr, in a process of its own. In that process it gives `None`.
pub fn output_of(test: impl FnOnce() -> Result<()>) -> Option<(String, String)> {
    const MARK: &str = "KERNEL_TEST_OUTPUT";
    if env::var_os(MARK).is_some() {
        print!("{MARK}");
        test().unwrap();
        print!("{MARK}");
        return None;
    }
    let mut command = Command::new(env::current_exe().unwrap());
    let output = command.args(["--exact", "--nocapture", &test_name()]).env(MARK, "").output().unwrap();
    let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{out}{errors}");
    Some((out.split(MARK).nth(1).unwrap().to_owned(), errors))
}

fn test_name() -> String {
    thread::current().name().expect("the harness names each test's thread").to_owned()
}
