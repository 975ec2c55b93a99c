//! Architectures, launch bounds, and what a kernel needs of a device.

use kernel_runtime::{Result, Stage, prelude::*};

use crate::support::*;

/// Keeps 96 numbers alive at once.
#[device]
fn crowd(values: &mut [f32]) {
    let mut sums = [values[global_idx().x]; 96];
    for &value in values.iter().take(64) {
        #[unroll]
        for i in 0..96 {
            sums[i] = sums[i] * sums[(i + 1) % 96] + value * i as f32;
        }
    }
    values[global_idx().x] = sums.iter().sum();
}

#[kernel]
fn free(values: &mut [f32]) {
    crowd(values);
}

#[kernel(max_registers = 40)]
fn capped(values: &mut [f32]) {
    crowd(values);
}

#[kernel(block = 256, min_blocks = 4)]
fn four_blocks(values: &mut [f32]) {
    crowd(values);
}

#[test]
fn launch_bounds_reach_the_ptx() -> Result<()> {
    assert!(capped(&mut []).kernel().code(Stage::Ptx)?.contains(".maxnreg 40"));
    assert!(four_blocks(&mut []).kernel().code(Stage::Ptx)?.contains(".minnctapersm 4"));
    Ok(())
}

#[test]
fn a_cap_on_registers_spills_and_changes_no_result() -> Result<()> {
    let Some(dev) = gpu() else { return Ok(()) };
    let resources = capped(&mut []).kernel().resources(&dev)?;
    assert!(resources.registers <= 40 && resources.local_memory > 0, "{resources:?}");

    // One thread, since each reads what the others write.
    let values = Vec::from_iter((1..70u8).map(|i| 1e-5 * f32::from(i)));
    let (mut found, mut expected) = (values.clone(), values);
    capped(&mut found[..]).launch(&dev, Grid::new(1, 1))?;
    capped(&mut expected[..]).launch(&Device::cpu(), Grid::new(1, 1))?;
    assert!(found == expected && found[0].is_normal(), "{found:?} is not {expected:?}");
    Ok(())
}

#[test]
fn launch_bounds_trade_registers_for_occupancy() -> Result<()> {
    let Some(dev) = nvidia_gpu() else { return Ok(()) };
    let [loose, tight, four] = [free(&mut []).kernel(), capped(&mut []).kernel(), four_blocks(&mut []).kernel()];
    assert!(loose.resources(&dev)?.registers > 96 && loose.resources(&dev)?.local_memory == 0);
    assert!(loose.occupancy(&dev, 256, 0)?.fraction < tight.occupancy(&dev, 256, 0)?.fraction);
    assert!(four.occupancy(&dev, 256, 0)?.blocks_per_multiprocessor >= 4);

    let (most, mut values) = (loose.resources(&dev)?.max_threads, dev.zeros(1024)?);
    assert_eq!(loose.occupancy(&dev, 1024, 0)?.blocks_per_multiprocessor, 0);
    assert_fails(free(&mut values).launch(&dev, Grid::new(1, 1024)), &format!("registers for only {most}"));
    free(&mut values).launch(&dev, Grid::new(1, most))?;
    values.to_vec().map(drop)
}

#[test]
fn shared_memory_is_counted() -> Result<()> {
    #[kernel]
    fn tile(out: &mut [u32]) {
        let tile = shared::<[u32; 256]>();
        tile[thread_idx().x] = out[0];
        sync_threads();
        out[1] = tile[out[2] as usize];
    }

    let (dev, kernel) = (device(), tile(&mut []).kernel());
    assert_eq!(kernel.resources(&dev)?.shared_memory, 1024);
    assert!(kernel.occupancy(&dev, 256, 0)?.resident_blocks > 0);
    assert_eq!(kernel.occupancy(&dev, 256, 1 << 20)?.resident_blocks, 0);
    let memory = dev.memory()?;
    assert!(0 < memory.free && memory.free <= memory.total);
    Ok(())
}

#[test]
fn a_gpu_gets_the_highest_architecture_that_it_runs() -> Result<()> {
    macro_rules! built_for {
        ($($arch:literal),*) => {{
            #[kernel(arch = [$($arch),*])]
            fn one(out: &mut [u32]) {
                out[0] = 1;
            }
            |dev| {
                let mut out = [0];
                one(&mut out).launch(dev, Grid::new(1, 1)).map(|()| assert_eq!(out, [1]))
            }
        }};
    }

    let Some(dev) = nvidia_gpu() else { return Ok(()) };
    built_for!("sm_75", "sm_121a")(&dev)?;
    let message = error_of(built_for!("sm_121a")(&dev));
    assert!(message.contains("built for sm_121a, but") && message.contains("KERNEL_ARCH"), "{message}");
    if message.contains("is sm_90;") {
        built_for!("sm_80")(&dev)?;
        built_for!("sm_90a")(&dev)?;
        assert_fails(built_for!("sm_100")(&dev), "built for sm_100, but");
    }
    Ok(())
}
