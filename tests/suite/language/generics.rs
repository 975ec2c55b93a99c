//! Generic kernels and their listed instances.

use kernel_runtime::{Result, prelude::*, trace};

use super::output;

#[kernel(T = [f32, f64], N = [2, 3])]
fn power<T: Float, const N: usize>(values: &mut [T]) {
    let i = global_idx().x;
    if i < values.len() {
        let mut product = T::ONE;
        for _ in 0..N {
            product *= values[i];
        }
        values[i] = product;
    }
}

/// Calls a generic kernel with no bound that the kernel does not have.
fn cubes<T: Float>(dev: &Device, values: &[T]) -> Result<Vec<T>> {
    let mut values = dev.upload(values)?;
    let len = values.len();
    power::<T, 3>(&mut values).launch(dev, len)?;
    values.to_vec()
}

#[test]
fn generic_host_code_finds_each_instance() -> Result<()> {
    let dev = Device::best()?;
    assert_eq!(cubes(&dev, &[2.0f32, -3.0])?, [8.0, -27.0]);
    assert_eq!(cubes(&dev, &[0.5f64])?, [0.125]);
    let mut values = dev.upload(&[5.0f32])?;
    let (launched, launches) = trace(|| power::<_, 2>(&mut values).launch(&dev, 1));
    launched?;
    assert_eq!(values.to_vec()?, [25.0]);
    assert_eq!(launches[0].kernel().name(), "power::<f32, 2>");
    Ok(())
}

#[test]
fn an_unlisted_instance_can_be_instantiated() -> Result<()> {
    let dev = Device::best()?;
    let mut values = dev.upload(&[2.0f32])?;
    instantiate!(power::<f32, 10>(&mut values)).launch(&dev, 1)?;
    assert_eq!(values.to_vec()?, [1024.0]);
    Ok(())
}

#[device]
mod widen {
    pub(super) trait Widen<Wide>: Copy {
        fn widen(self) -> Wide;
    }

    impl Widen<u32> for u8 {
        fn widen(self) -> u32 {
            self as u32
        }
    }

    impl Widen<i32> for i8 {
        fn widen(self) -> i32 {
            self as i32
        }
    }
}

#[kernel((T, Wide) = [(u8, u32), (i8, i32)])]
fn pair_sum<T, Wide>(pair: (T, [T; 1]), out: &mut [Wide])
where
    T: widen::Widen<Wide>,
    Wide: Element + std::ops::Add<Output = Wide>,
{
    out[0] = pair.0.widen() + pair.1[0].widen();
}

#[test]
fn paired_instances_of_one_layout_are_told_apart() {
    assert_eq!(output(1, |out| pair_sum((200u8, [100]), out)), [300u32]);
    assert_eq!(output(1, |out| pair_sum((-100i8, [-100]), out)), [-200i32]);
}

#[kernel(block = N, N = [32, 64])]
fn mirror<const N: usize>(out: &mut [usize]) {
    let cells = shared::<[usize; N]>();
    cells[thread_idx().x] = thread_idx().x;
    sync_threads();
    out[thread_idx().x] = cells[N - 1 - thread_idx().x];
}

#[test]
fn a_const_parameter_sizes_the_block_and_shared_memory() -> Result<()> {
    let dev = Device::best()?;
    let (mut small, mut large) = (dev.zeros(32)?, dev.zeros(64)?);
    mirror::<32>(&mut small).launch(&dev, 32)?;
    mirror::<64>(&mut large).launch(&dev, 64)?;
    assert!(small.to_vec()?.into_iter().eq((0..32).rev()));
    assert!(large.to_vec()?.into_iter().eq((0..64).rev()));
    Ok(())
}

#[kernel(NEGATE = [false, true], OFFSET = [-1, 1])]
fn adjust<const NEGATE: bool, const OFFSET: i32>(x: i32, out: &mut [i32]) {
    out[0] = if NEGATE { -x } else { x } + OFFSET;
}

#[test]
fn const_parameters_may_be_bools_and_negative() {
    assert_eq!(output(1, |out| adjust::<true, -1>(5, out)), [-6]);
    assert_eq!(output(1, |out| adjust::<false, 1>(5, out)), [6]);
}
