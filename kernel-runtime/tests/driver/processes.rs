//! A GPU at the end of a process, and in a child of `fork`.

use std::env;

use kernel_runtime::{Device, Grid, Result};

use crate::{CUDA, launch_once, this_test, with_driver, with_each_driver};

/// Returns what a process that does this work prints on stderr. In that process it returns `None`.
fn errors_of(work: impl FnOnce() -> Result<()>) -> Result<Option<String>> {
    const MARK: &str = "KERNEL_TEST_OUTPUT";
    if env::var_os(MARK).is_some() {
        return work().map(|()| None);
    }
    let output = this_test().env(MARK, "").output().unwrap();
    assert!(output.status.success());
    Ok(Some(String::from_utf8(output.stderr).unwrap()))
}

#[test]
fn a_launch_that_panics_after_main_has_returned_is_printed() {
    with_each_driver("working", |_| {
        let errors = errors_of(|| launch_once(Grid::new(13, 1)))?;
        errors.inspect(|it| assert!(it.starts_with("error: kernel `copy` panicked at a.rs:1:2: got 91"), "{it}"));
        Ok(())
    });
}

#[test]
fn so_is_a_fault_that_loses_the_gpu() {
    with_driver(CUDA, "working", || {
        let errors = errors_of(|| launch_once(Grid::new(14, 1)))?;
        errors.inspect(|it| assert!(it.starts_with("error: Fake (cuda:0) has failed"), "{it}"));
        Ok(())
    });
}

#[test]
fn a_sound_launch_prints_nothing() {
    with_driver(CUDA, "working", || {
        errors_of(|| launch_once(Grid::new(1, 1)))?.inspect(|errors| assert_eq!(errors, ""));
        Ok(())
    });
}

#[test]
fn a_child_is_refused_its_parents_gpu() {
    with_each_driver("working", |_| {
        launch_once(Grid::new(1, 1))?;
        let mut status = 1;
        // SAFETY: the child only tries the launch, and an alarm ends it if that hangs.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                libc::alarm(20);
                let result = launch_once(Grid::new(1, 1));
                libc::_exit(i32::from(!result.is_err_and(|error| error.to_string().contains("process was forked"))));
            }
            libc::waitpid(child, &mut status, 0);
        }
        assert_eq!(status, 0);
        Device::best()?.synchronize()
    });
}
