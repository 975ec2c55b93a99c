//! Choosing a device, and the memory on it.

use std::thread;

use kernel_runtime::{Error, Result, prelude::*};

use crate::support::*;

#[kernel]
fn increment(data: &mut [u32]) {
    let i = global_idx().x;
    if i < data.len() {
        data[i] += 1;
    }
}

#[test]
fn the_environment_chooses_the_device() {
    alone(&[("KERNEL_DEVICE", "cpu")], || {
        assert_eq!(Device::best()?, Device::cpu());
        assert_eq!(Device::cpu().to_string(), "CPU");
        Ok(())
    });
    for (setting, device) in
        [("CPU", Device::cpu()), (" Sanitizer\r", Device::sanitizer()), ("SANITIZER : 64 ", Device::sanitizer64())]
    {
        alone(&[("KERNEL_DEVICE", setting)], || {
            assert_eq!(Device::best()?, device);
            Ok(())
        });
    }
    for setting in ["gpu", "GPU ", "cuda:", "cuda:-1", "cuda:one", "cpu:0"] {
        alone(&[("KERNEL_DEVICE", setting)], || {
            assert_fails(Device::best(), &format!("KERNEL_DEVICE is \"{setting}\", which names no device"));
            Ok(())
        });
    }
}

#[test]
fn without_a_gpu_the_cpu_is_the_default_but_no_substitute() {
    alone(&[("KERNEL_DEVICE", ""), ("CUDA_VISIBLE_DEVICES", "-1"), ("HIP_VISIBLE_DEVICES", "-1")], || {
        assert_eq!(Device::best()?, Device::cpu());
        Ok(())
    });
    alone(&[("KERNEL_DEVICE", "cuda"), ("CUDA_VISIBLE_DEVICES", "-1")], || {
        let message = error_of(Device::best());
        assert!(
            message.starts_with("no CUDA driver") || message.starts_with("the CUDA driver sees no GPU"),
            "{message}"
        );
        Ok(())
    });
}

#[test]
fn a_gpu_that_does_not_exist_is_an_error() {
    if gpu().is_some() {
        let (kind, opened) = if is_on("hip") { ("hip", Device::hip(1 << 32)) } else { ("cuda", Device::cuda(1 << 32)) };
        assert_fails(opened, &format!("there is no GPU {kind}:4294967296"));
    }
}

#[test]
fn two_handles_are_one_device_and_a_buffer_outlives_them() -> Result<()> {
    assert_eq!(device(), device());
    let mut data = device().upload(&[1, 2])?;
    increment(&mut data).launch(&device(), 2)?;
    assert_eq!(*data.device(), device());
    assert_eq!(data.to_vec()?, [2, 3]);
    Ok(())
}

#[test]
fn a_buffer_of_another_device_is_refused() -> Result<()> {
    #[kernel]
    fn sum(a: &[u32], b: &[u32], out: &mut [u32]) {
        out[0] = a[0] + b[0];
    }

    let Some(gpu) = gpu() else { return Ok(()) };
    let (near, far, mut out) = (gpu.upload(&[1])?, Device::cpu().upload(&[2])?, gpu.zeros(1)?);
    assert_fails(sum(&near, &far, &mut out).launch(&gpu, 1), "a buffer of another device, CPU");
    assert_fails(sum(&far, &near, &mut out).launch(&gpu, 1), "a buffer of another device, CPU");
    assert_fails(sum(&near, &near, &mut out).launch(&Device::cpu(), 1), "a buffer of another device");
    assert_eq!(out.to_vec()?, [0]);
    Ok(())
}

#[test]
fn data_comes_back_as_it_went() -> Result<()> {
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(C, align(1024))]
    struct Padded(u8, u64);
    // SAFETY: its layout is fixed, and it holds only numbers.
    unsafe impl Element for Padded {}

    let dev = device();
    assert_eq!(dev.upload(&[Padded(1, 2), Padded(3, 4)])?.to_vec()?, [Padded(1, 2), Padded(3, 4)]);
    assert_eq!(dev.upload(&[[true, false]; 3])?.to_vec()?, [[true, false]; 3]);
    assert_eq!(dev.zeros::<[f32; 0]>(5)?.to_vec()?.len(), 5);

    let buffer = dev.upload(&[i128::MIN, 7])?;
    assert_eq!((buffer.len(), buffer.is_empty()), (2, false));
    let mut out = [0; 3];
    assert_fails(buffer.read_into(&mut out), "cannot copy 2 elements into a length of 3");
    buffer.read_into(&mut out[1..])?;
    assert_eq!(out, [0, i128::MIN, 7]);
    Ok(())
}

#[test]
fn zeros_are_zero_in_memory_that_was_used() -> Result<()> {
    let dev = device();
    for len in [1, 1000, 100_001] {
        drop(dev.upload(&vec![0xffu8; len])?);
        assert_eq!(dev.zeros::<u8>(len)?.to_vec()?, vec![0; len]);
    }
    Ok(())
}

#[test]
fn too_much_memory_is_an_error_and_the_device_goes_on() -> Result<()> {
    let dev = device();
    assert_fails(dev.zeros::<u8>(1 << 60), "out of memory");
    assert_fails(dev.zeros::<f32>(1 << 62), "a buffer of 4611686018427387904 `f32` is too large");
    assert_fails(dev.zeros::<u8>(usize::MAX), "is too large");
    assert_eq!(dev.zeros::<u8>(1)?.to_vec()?, [0]);
    Ok(())
}

#[test]
fn a_buffer_moves_between_host_threads() -> Result<()> {
    fn shareable<T: Send + Sync + 'static>() {}
    shareable::<(Device, Buffer<f32>, Error)>();

    let mut data = thread::spawn(|| device().upload(&[5; 1000])).join().unwrap()?;
    let result = thread::spawn(move || {
        let dev = data.device().clone();
        increment(&mut data).launch(&dev, 1000)?;
        data.to_vec()
    });
    assert_eq!(result.join().unwrap()?, [6; 1000]);

    let unused = device().zeros::<u8>(10)?;
    thread::spawn(move || drop(unused)).join().unwrap();
    Ok(())
}

#[test]
fn host_threads_launch_at_once() {
    thread::scope(|scope| {
        for start in 0..8 {
            scope.spawn(move || {
                let dev = device();
                let mut data = dev.upload(&[start; 600]).unwrap();
                for _ in 0..50 {
                    increment(&mut data).launch(&dev, 600).unwrap();
                }
                assert_eq!(data.to_vec().unwrap(), [start + 50; 600]);
            });
        }
    });
}

#[test]
fn queued_work_keeps_its_memory() -> Result<()> {
    #[kernel]
    fn slow_sum(rounds: u32, source: &[u32], out: &mut [u32]) {
        let mut total = 0;
        for round in 0..rounds {
            total += source[(total + round) as usize % source.len()];
        }
        out[0] = total;
    }

    let dev = device();
    let (source, mut out) = (dev.upload(&[1; 4096])?, dev.zeros(1)?);
    slow_sum(200_000, &source, &mut out).launch(&dev, Grid::new(1, 1))?;
    drop(source);
    let _in_its_place = dev.upload(&[9u32; 4096])?;
    assert_eq!(out.to_vec()?, [200_000]);
    Ok(())
}
