//! What a program can learn from an error without reading its text.

use std::{error::Error as _, fmt, io};

use kernel_runtime::{Error, ErrorKind, Location, Result, prelude::*};

#[track_caller]
fn kind_of<T>(result: Result<T>) -> ErrorKind {
    result.err().expect("there was no error").kind()
}

#[kernel]
fn copy_in(from: &[u8], to: &mut [u8]) {
    to[0] = from[0];
}

#[test]
fn a_panic_gives_its_kernel_its_place_its_message_and_its_thread() -> Result<()> {
    const LINE: u32 = line!() + 3;
    #[kernel]
    fn picky(limit: usize, out: &mut [u8]) {
        assert!(global_idx().x != limit, "thread {limit} objects");
        out[0] = 1;
    }

    let stream = Device::cpu().stream()?;
    let mut out = stream.zeros(1)?;
    picky(5, &mut out).launch(&stream, Grid::new(2, 4))?;
    for error in [out.to_vec().unwrap_err(), stream.synchronize().unwrap_err()] {
        let panic = error.panic().unwrap();
        assert_eq!(error.kind(), ErrorKind::Panic);
        assert_eq!((panic.kernel, panic.message), ("picky", "thread 5 objects"));
        assert_eq!(panic.location, Some(Location { file: file!(), line: LINE, column: 9 }));
        assert_eq!((panic.block, panic.thread), ([1, 0, 0], [1, 0, 0]));
        assert!(error.to_string().contains(&format!("panicked at {}: ", panic.location.unwrap())), "{error}");
    }
    Ok(())
}

#[test]
fn a_refused_call_says_what_kind_of_mistake_it_was() -> Result<()> {
    let dev = Device::best()?;
    let (from, mut to) = (dev.zeros::<u8>(2)?, dev.zeros::<u8>(3)?);
    assert_eq!(kind_of(dev.zeros::<u8>(1 << 60)), ErrorKind::OutOfMemory);
    assert_eq!(kind_of(dev.zeros::<u64>(usize::MAX)), ErrorKind::OutOfMemory);
    assert_eq!(kind_of(Device::cuda(999)), ErrorKind::NoDevice);
    assert_eq!(kind_of(to.copy_from(&from)), ErrorKind::InvalidInput);
    assert_eq!(kind_of(copy_in(&from, &mut to).launch(&dev, Grid::new(1, 2000))), ErrorKind::LaunchRefused);
    assert_eq!(kind_of(dev.stream()?.record(|on| on.synchronize())), ErrorKind::InvalidState);

    let other = if dev == Device::cpu() { Device::sanitizer() } else { Device::cpu() };
    let error = copy_in(&from, &mut to).launch(&other, 1).unwrap_err();
    assert_eq!((error.kind(), error.panic()), (ErrorKind::InvalidInput, None));
    assert!(error.source().is_none());
    Ok(())
}

#[test]
fn a_race_is_the_sanitizers_finding_and_no_panic() -> Result<()> {
    #[kernel]
    fn racy(places: &[usize], out: &mut [usize]) {
        out[places[thread_idx().x]] = thread_idx().x;
    }

    let stream = Device::sanitizer().stream()?;
    racy(&[0, 0], &mut stream.zeros(1)?).launch(&stream, Grid::new(1, 2))?;
    let error = stream.synchronize().unwrap_err();
    assert_eq!((error.kind(), error.panic()), (ErrorKind::Sanitizer, None));
    Ok(())
}

#[test]
fn a_closure_can_fail_with_an_error_of_its_own() -> Result<()> {
    #[derive(Debug)]
    struct NoInput(io::Error);

    impl fmt::Display for NoInput {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("there is no input")
        }
    }

    impl std::error::Error for NoInput {
        fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
            Some(&self.0)
        }
    }

    let own = NoInput(io::ErrorKind::NotFound.into());
    let error = Device::best()?.stream()?.record(|_| Err(Error::new(ErrorKind::Other, own))).unwrap_err();
    assert_eq!((error.kind(), &*error.to_string()), (ErrorKind::Other, "there is no input"));
    assert!(error.downcast_ref::<NoInput>().is_some() && error.downcast_ref::<io::Error>().is_none());
    assert_eq!(error.source().unwrap().downcast_ref().map(io::Error::kind), Some(io::ErrorKind::NotFound));
    Ok(())
}
