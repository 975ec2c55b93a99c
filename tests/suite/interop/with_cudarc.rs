//! cudarc's memory and streams on a real GPU. The driver's tests check each ordering against a fake one.

use std::error::Error;

use cudarc::driver::CudaContext;
use kernel_runtime::{Arg, Queue, prelude::*};

use crate::support::{assert_fails, nvidia_gpu};

/// Takes some milliseconds, so that work that is not ordered overtakes it.
#[kernel]
fn add_slowly(from: &[u32], to: &mut [u32]) {
    let i = global_idx().x;
    if i < to.len() {
        let noise = (0..1_000_000).fold(from[i] | 1, |x: u32, _| x.wrapping_mul(x) ^ 2);
        to[i] += from[i] + u32::from(noise == 0);
    }
}

#[test]
fn work_is_ordered_in_both_directions() -> Result<(), Box<dyn Error>> {
    let Some(best) = nvidia_gpu() else { return Ok(()) };
    for context in [CudaContext::new(0)?, CudaContext::new_non_primary(0, 0)?] {
        for (stream, stranger) in
            [(context.default_stream(), None), (context.new_stream()?, Some(context.new_stream()?))]
        {
            let dev = Device::from_cudarc(&stream)?;
            assert_eq!((dev == best, dev.raw_stream()), (context.is_primary(), stream.cu_stream() as usize));
            let (ours, mut theirs, mut buffer) =
                (dev.stream()?, stream.clone_htod(&[1u32, 2])?, dev.upload(&[10, 20])?);
            add_slowly(&buffer, &mut theirs).launch(&ours, 2)?;
            assert_eq!(stranger.as_ref().unwrap_or(&stream).clone_dtoh(&theirs)?, [11, 22]);
            add_slowly(&theirs, &mut buffer).launch(&ours, 2)?;
            drop(theirs);
            let mut copy = stream.clone_dtod(&buffer)?;
            assert_eq!(stranger.as_ref().unwrap_or(&stream).clone_dtoh(&buffer)?, [21, 42]);

            let (first, mut second) = copy.split_at_mut(1);
            add_slowly(&first, &mut second).launch(&dev, 1)?;
            stream.memcpy_dtod(&copy, &mut buffer)?;
            assert_eq!((buffer.to_vec()?, copy.with_slice(|it| it.to_vec())??), (vec![21, 63], vec![21, 63]));
            assert_fails(ours.record(|on| add_slowly(&copy, &mut buffer).launch(on, 2)), "only borrowed");
        }
    }
    Ok(())
}
