//! Calling a library that may be damaged, in a copy of this process.
//!
//! The loader maps a truncated file and then dies of SIGBUS, and a library's constructors may crash or hang. The copy
//! also keeps gigabytes of libraries out of the caller's process.

use std::{
    io::{self, Write},
    os::{fd::AsRawFd, unix::process::ExitStatusExt},
    panic::{self, AssertUnwindSafe},
    path::Path,
    process::ExitStatus,
    ptr,
};

use crate::{
    Error, Result,
    process::{self, Capture, PATIENCE},
};

/// Runs `question` in a child process. Whatever goes wrong there is blamed on `library`.
pub(crate) fn isolate(library: &Path, question: impl FnOnce() -> Result<String, String>) -> Result<String> {
    let (answer, noise) = (Capture::new()?, Capture::new()?);
    let (mut answer_file, noise_file) = (answer.writer()?, noise.writer()?);
    // SAFETY: the child has only this thread, and never returns into the caller's code. The C library keeps its
    // allocator and its loader usable there, and a child that waits for any other lock is killed.
    let child = unsafe { libc::fork() };
    if child == 0 {
        // SAFETY: these change only the child's own descriptors and limits.
        unsafe {
            libc::dup2(noise_file.as_raw_fd(), libc::STDOUT_FILENO);
            libc::dup2(noise_file.as_raw_fd(), libc::STDERR_FILENO);
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        }
        if let Ok(result) = panic::catch_unwind(AssertUnwindSafe(question)) {
            let _ =
                answer_file.write_all(result.map_or_else(|why| format!("-{why}"), |it| format!("+{it}")).as_bytes());
        }
        // SAFETY: it skips the exit handlers, which are the parent's.
        unsafe { libc::_exit(0) }
    }
    let status = if child < 0 { Err(io::Error::last_os_error()) } else { wait_or_kill(child) };
    match answer.text()?.split_at_checked(1) {
        Some(("+", answer)) => Ok(answer.to_owned()),
        Some((_, reason)) => Err(Error::failed(library, reason)),
        None => {
            let status = status.map_err(|error| Error::failed(library, error))?;
            let reason = format!("it ends a process that uses it, so it may be damaged ({status})\n{}", noise.text()?);
            Err(Error::failed(library, reason.trim_end()))
        }
    }
}

fn wait_or_kill(child: libc::pid_t) -> io::Result<ExitStatus> {
    let mut status = 0;
    // SAFETY: it writes only `status`.
    let poll = || match unsafe { libc::waitpid(child, &mut status, libc::WNOHANG) } {
        0 => Ok(None),
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(Some(ExitStatus::from_raw(status))),
    };
    let result = process::wait(PATIENCE, poll);
    if result.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::TimedOut) {
        // SAFETY: the child has not been reaped, so the number is still its own.
        unsafe {
            libc::kill(child, libc::SIGKILL);
            libc::waitpid(child, ptr::null_mut(), 0);
        }
    }
    result
}
