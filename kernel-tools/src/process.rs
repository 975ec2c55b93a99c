//! Running another process, which may fail or hang.

use std::{
    fs::File,
    io::{self, Read, Seek},
    process::{Command, ExitStatus, Stdio},
    thread,
    time::{Duration, Instant},
};

use crate::{Error, Result};

/// The longest wait for a question that a working tool answers at once, even from a cold network disk.
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);

/// The output of a program that succeeded.
pub(crate) struct Output {
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// Runs a program for as long as it takes.
pub(crate) fn run(command: &mut Command) -> Result<Output> {
    let output = command.output().map_err(|error| Error::failed(command.get_program(), error))?;
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    check(command, output.status, Output { stdout, stderr })
}

/// Runs a program, and kills it if it takes longer than `patience`.
pub(crate) fn ask(command: &mut Command, patience: Duration) -> Result<Output> {
    // Files, since a pipe stays open for as long as any child of the program lives.
    let (stdout, stderr) = (Capture::new()?, Capture::new()?);
    command.stdin(Stdio::null()).stdout(stdout.writer()?).stderr(stderr.writer()?);
    let status = command.spawn().and_then(|mut child| {
        wait(patience, || child.try_wait()).inspect_err(|_| {
            let _ = child.kill().and_then(|()| child.wait());
        })
    });
    let status = status.map_err(|error| Error::failed(command.get_program(), error))?;
    check(command, status, Output { stdout: stdout.text()?, stderr: stderr.text()? })
}

fn check(command: &Command, status: ExitStatus, output: Output) -> Result<Output> {
    match status.success() {
        true => Ok(output),
        false => Err(Error::failed(command.get_program(), format!("{status}\n{}", output.stderr).trim_end())),
    }
}

/// Polls until a process has ended.
pub(crate) fn wait(
    patience: Duration,
    mut status: impl FnMut() -> io::Result<Option<ExitStatus>>,
) -> io::Result<ExitStatus> {
    let start = Instant::now();
    while start.elapsed() < patience {
        match status()? {
            Some(status) => return Ok(status),
            None => thread::sleep(Duration::from_millis(2)),
        }
    }
    Err(io::Error::new(io::ErrorKind::TimedOut, format!("no answer within {patience:?}")))
}

/// A nameless file for another process to write.
pub(crate) struct Capture(File);

impl Capture {
    pub(crate) fn new() -> Result<Self> {
        tempfile::tempfile().map(Self).map_err(Error::TemporaryFile)
    }

    pub(crate) fn writer(&self) -> Result<File> {
        self.0.try_clone().map_err(Error::TemporaryFile)
    }

    pub(crate) fn text(mut self) -> Result<String> {
        let mut bytes = Vec::new();
        self.0.rewind().and_then(|()| self.0.read_to_end(&mut bytes)).map_err(Error::TemporaryFile)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_hangs_is_given_up() {
        let error = ask(Command::new("sleep").arg("1000"), Duration::from_millis(20)).err().unwrap();
        assert_eq!(error.to_string(), "sleep failed: no answer within 20ms");
    }
}
