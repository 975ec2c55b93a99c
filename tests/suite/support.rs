//! What tests of several topics need.

use std::{env, process::Command, thread};

use kernel_runtime::{Result, prelude::*};
use test_support::{Need, has, not_applicable};

/// The device under test.
pub fn device() -> Device {
    Device::best().unwrap()
}

/// Returns the device under test, or the CPU in place of a sanitizer, for a test of a case that the sanitizer would
/// report.
pub fn device_without_sanitizer() -> Device {
    Some(device()).filter(Device::is_gpu).unwrap_or_else(Device::cpu)
}

/// Returns the device under test if it is a GPU, and skips otherwise.
pub fn gpu() -> Option<Device> {
    Some(device()).filter(|device| has(Need::Gpu, "a GPU", device.is_gpu()))
}

/// Returns whether the device under test is of this kind, such as `cuda` or `hip`.
pub fn is_on(kind: &str) -> bool {
    device().to_string().contains(&format!("({kind}:"))
}

/// Returns the device under test if it is an NVIDIA GPU, and skips otherwise.
pub fn nvidia_gpu() -> Option<Device> {
    let gpu = gpu()?;
    if !is_on("cuda") {
        not_applicable("it tests what only NVIDIA's GPUs have");
        return None;
    }
    Some(gpu)
}

/// Returns the device under test, if a lane can wait there for another of its own warp. AMD's GPUs refuse such a launch.
pub fn device_with_independent_lanes() -> Option<Device> {
    if is_on("hip") {
        not_applicable("this device's lanes run in lockstep");
        return None;
    }
    Some(device())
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

/// Runs `test` in a process of its own, and returns its stdout and stderr. In that process it returns `None`.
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
