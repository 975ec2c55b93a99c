//! Tensors that go out and come back in. `examples/pytorch` tests against NumPy and PyTorch.

use kernel_runtime::{
    Result,
    dlpack::{Abi, Imported, Managed},
    prelude::*,
};

use crate::support::{assert_fails, device};

#[kernel]
fn add_table(from: &Tensor<i32, 2>, to: &mut Tensor<i32, 2>) {
    let (column, row) = (global_idx().x, global_idx().y);
    if row < to.shape()[0] && column < to.shape()[1] {
        to[[row, column]] += from[[row, column]];
    }
}

fn import(tensor: Managed, dev: &Device) -> Result<Imported<i32>> {
    // SAFETY: it was exported for that queue, and its buffer is left alone meanwhile.
    unsafe { tensor.import(dev) }
}

/// The buffer as a matrix with these strides, as only another library would make it.
fn strided(buffer: &mut Buffer<i32>, shape: [i64; 2], strides: [i64; 2]) -> Result<Imported<i32>> {
    let (dev, len) = (buffer.device().clone(), buffer.len());
    let raw = buffer.view_mut([1, len])?.to_dlpack(&dev, Abi::Legacy)?.into_raw();
    // SAFETY: the fourth and fifth words of a `DLTensor` point to its shape and its strides.
    let tensor = unsafe {
        let words = raw.cast::<*mut [i64; 2]>();
        (*words.add(3).read(), *words.add(4).read()) = (shape, strides);
        Managed::from_raw(raw, Abi::Legacy)?
    };
    import(tensor, &dev)
}

#[test]
fn a_strided_view_is_shared_in_place() -> Result<()> {
    let dev = device();
    for abi in [Abi::Versioned, Abi::Legacy] {
        let (from, mut to) = (dev.upload(&[1, 2, 3, 4])?, dev.zeros::<i32>(6)?);
        let source = import(from.view([2, 2])?.to_dlpack(&dev, Abi::Versioned)?, &dev)?;
        drop(from);
        let mut target = import(to.view_mut([2, 3])?.narrow(1, 1..).t().to_dlpack(&dev, abi)?, &dev)?;
        assert_eq!((target.shape(), source.slice()?.to_vec()?), (&[2, 2][..], vec![1, 2, 3, 4]));
        add_table(&source.view()?, &mut target.view_mut()?).launch(&dev.stream()?, [2, 2])?;
        drop(target);
        assert_eq!(to.to_vec()?, [0, 1, 3, 0, 2, 4]);
    }
    Ok(())
}

#[test]
fn a_broadcast_can_be_read_but_not_written() -> Result<()> {
    let (dev, side) = (device(), 64);
    let mut numbers = dev.upload(&Vec::from_iter(0..side as i32))?;
    for strides in [[0, 1], [1, 0], [0, 0]] {
        let (mut repeated, mut out) = (strided(&mut numbers, [side as i64; 2], strides)?, dev.zeros(side * side)?);
        add_table(&repeated.view()?, &mut out.view_mut([side; 2])?).launch(&dev, [side; 2])?;
        let expected =
            (0..side * side).map(|i| ((i / side) as i64 * strides[0] + (i % side) as i64 * strides[1]) as i32);
        assert_eq!(out.to_vec()?, Vec::from_iter(expected));
        assert_fails(repeated.view_mut::<2>(), "may overlap itself");
    }
    Ok(())
}

#[test]
fn mistakes_are_named() -> Result<()> {
    let dev = device();
    let (mut buffer, other) = (dev.zeros::<i32>(6)?, if dev.is_gpu() { Device::cpu() } else { Device::sanitizer64() });
    let export = |buffer: &Buffer<i32>| buffer.view([2, 3])?.to_dlpack(&dev, Abi::Versioned);
    // SAFETY: it is refused.
    assert_fails(unsafe { export(&buffer)?.import::<f32>(&dev) }, "the tensor holds int32, but float32 is needed");
    assert_fails(import(export(&buffer)?, &dev)?.slice_mut(), "read-only");
    assert_fails(import(export(&buffer)?, &dev)?.view::<3>(), "the shape [2, 3], but 3 axes are needed");
    assert_fails(buffer.view([6])?.to_dlpack(&dev, Abi::Legacy), "cannot be read-only");
    if other != dev {
        assert_fails(buffer.view([6])?.to_dlpack(&other, Abi::Versioned), "this buffer belongs to");
    }
    if dev.is_gpu() {
        assert_fails(import(export(&buffer)?, &other), "but the work is to run on");
    }
    assert_fails(strided(&mut buffer, [2, 3], [1, 2])?.slice(), "is not contiguous");
    assert_fails(strided(&mut buffer, [2, 3], [-3, 1]), "axis 0 of the tensor runs backwards");
    assert_fails(strided(&mut buffer, [2, -3], [3, 1]), "no memory holds");
    assert_fails(strided(&mut buffer, [3, 3], [i64::MAX, 1]), "no memory holds");
    assert_fails(Device::from_dlpack((7, 0)), "cannot run on device 0 of DLPack's type 7");

    let mut twin = strided(&mut buffer, [2, 3], [3, 1])?;
    let overlap = "two arguments lie in the same memory";
    assert_fails(add_table(&buffer.view([2, 3])?, &mut twin.view_mut()?).launch(&dev, [3, 2]), overlap);
    assert_fails(dev.stream()?.record(|on| on.copy(&mut twin.slice_mut()?, &buffer)), overlap);
    Ok(())
}
