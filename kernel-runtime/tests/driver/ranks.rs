//! A rank that fails or leaves, while another has queued an operation with it. The fake NCCL would wait for ever.

use std::{env, fs, net::SocketAddr, panic, process, sync::Barrier, thread, time::Duration};

use kernel_runtime::{
    Buffer, Device, Grid, Queue, Result,
    nccl::{Communicator, Reduce},
};

use crate::{
    CUDA, assert_fails, build, copy,
    rendezvous::{free_address, within_a_minute},
    this_test, toolkit_with, with_driver, with_toolkit,
};

/// Runs two ranks as threads, each on its own GPU. Rank 1 starts once rank 0 has waited at the barrier that it is given.
fn with_two_ranks(
    mode: &str,
    first: impl FnOnce(Communicator, &Barrier) -> Result<()>,
    second: impl FnOnce(Communicator) + Send,
) {
    with_driver(CUDA, mode, || {
        let (address, barrier) = (free_address(), Barrier::new(2));
        let join = |rank| Communicator::new(&Device::cuda(rank)?, rank, 2, address);
        within_a_minute(|| {
            thread::scope(|scope| {
                scope.spawn(|| {
                    let world = join(1).unwrap();
                    barrier.wait();
                    second(world)
                });
                first(join(0)?, &barrier)
            })
        })
    });
}

/// Queues an operation that never ends by itself, and gives its result.
fn gather(world: &mut Communicator) -> Result<Buffer<u8>> {
    let dev = world.device().clone();
    let mut all = dev.zeros(2)?;
    world.all_gather(&dev, &mut all, &dev.zeros(1)?).map(|()| all)
}

/// Queues such an operation, and checks that everything after it gives the error.
fn expecting(error: &str) -> impl FnOnce(Communicator, &Barrier) -> Result<()> {
    move |mut world, barrier| {
        let dev = world.device().clone();
        let (unrelated, mut dependent) = (dev.upload(&[3u8])?, dev.zeros(1)?);
        let all = gather(&mut world)?;
        copy(&all, &mut dependent).launch(&dev, 1)?;
        barrier.wait();
        assert_fails(dev.synchronize(), error);
        assert_fails(all.to_vec(), error);
        assert_fails(dependent.to_vec(), error);
        assert_fails(gather(&mut world), error);
        assert_eq!(unrelated.to_vec()?, [3]);
        Ok(())
    }
}

#[test]
fn a_rank_that_returns_early_ends_the_wait() {
    with_two_ranks("working", expecting("rank 1 dropped its communicator without its part"), drop);
}

#[test]
fn a_rank_that_panics_waits_for_nothing_and_ends_the_wait() {
    with_two_ranks("working", expecting("rank 1 has failed"), |mut world| {
        let fail = move || {
            let _all = gather(&mut world);
            panic!("this rank fails")
        };
        assert!(panic::catch_unwind(panic::AssertUnwindSafe(fail)).is_err());
    });
}

#[test]
fn a_call_that_nccl_refuses_on_one_rank_ends_the_wait() {
    let first = |mut world: Communicator, barrier: &Barrier| {
        let dev = world.device().clone();
        barrier.wait();
        assert_fails(world.receive(&dev, &mut dev.zeros::<u8>(1)?, 1), "rank 1 has failed");
        Ok(())
    };
    with_two_ranks("working", first, |mut world| {
        let dev = world.device().clone();
        assert_fails(world.all_reduce(&dev, &mut dev.zeros::<u8>(1).unwrap(), Reduce::Sum), "invalid usage");
    });
}

#[test]
fn an_error_that_nccl_finds_later_ends_the_wait() {
    let first = |mut world: Communicator, barrier: &Barrier| {
        assert_fails(gather(&mut world).and_then(|all| all.to_vec()), "remote error");
        barrier.wait();
        Ok(())
    };
    with_two_ranks("network fault", first, drop);
}

#[test]
fn ranks_that_disagree_about_a_length_do_not_wait_for_each_other() {
    with_two_ranks("working", expecting("rank 1 has made other calls"), |mut world| {
        let dev = world.device().clone();
        let (mut all, own) = (dev.zeros::<u8>(4).unwrap(), dev.zeros(2).unwrap());
        assert_fails(world.all_gather(&dev, &mut all, &own).and_then(|()| all.to_vec()), "rank 0 has");
    });
}

#[test]
fn a_drop_does_not_wait_for_a_rank_that_has_left() {
    let first = |mut world: Communicator, barrier: &Barrier| {
        let all = gather(&mut world)?;
        barrier.wait();
        drop(world);
        assert_fails(all.to_vec(), "rank 1 dropped its communicator");
        Ok(())
    };
    with_two_ranks("working", first, drop);
}

#[test]
fn a_call_does_not_wait_to_connect_to_a_rank_that_has_left() {
    let first = |mut world: Communicator, barrier: &Barrier| {
        let dev = world.device().clone();
        barrier.wait();
        assert_fails(world.receive(&dev, &mut dev.zeros::<u8>(1)?, 1), "rank 1 dropped its communicator");
        Ok(())
    };
    with_two_ranks("working", first, |_world| thread::sleep(Duration::from_millis(200)));
}

#[test]
fn a_rank_that_has_done_its_part_may_leave_first() {
    let first = |mut world: Communicator, barrier: &Barrier| {
        let dev = world.device().clone();
        let mut values = dev.upload(&[5u8])?;
        barrier.wait();
        thread::sleep(Duration::from_millis(300));
        world.broadcast(&dev, &mut values, 1)?;
        thread::sleep(Duration::from_millis(300));
        assert_eq!(values.to_vec()?, [5]);
        Ok(())
    };
    with_two_ranks("working", first, |mut world| {
        let dev = world.device().clone();
        world.broadcast(&dev, &mut dev.upload(&[5u8]).unwrap(), 1).unwrap();
    });
}

#[test]
fn what_a_panicked_kernel_left_is_not_sent() {
    with_two_ranks("working", expecting("rank 1 has failed"), |mut world| {
        let dev = world.device().clone();
        let (mut spoiled, mut own) = (dev.zeros::<u8>(1).unwrap(), dev.zeros::<u8>(1).unwrap());
        copy(&dev.zeros(1).unwrap(), &mut spoiled).launch(&dev, Grid::new(13, 1)).unwrap();
        dev.copy(&mut own, &spoiled).unwrap();
        assert_fails(world.all_gather(&dev, &mut dev.zeros(2).unwrap(), &own), "got 91");
        assert_fails(gather(&mut world), "got 91");
    });
}

#[test]
fn a_panic_in_what_is_not_sent_fails_no_operation() {
    let first = |mut world: Communicator, barrier: &Barrier| {
        let dev = world.device().clone();
        copy(&dev.zeros(1)?, &mut dev.zeros(1)?).launch(&dev, Grid::new(13, 1))?;
        world.broadcast(&dev, &mut dev.upload(&[5u8])?, 0)?;
        barrier.wait();
        assert_fails(dev.synchronize(), "got 91");
        Ok(())
    };
    with_two_ranks("working", first, |mut world| {
        let dev = world.device().clone();
        world.broadcast(&dev, &mut dev.upload(&[5u8]).unwrap(), 0).unwrap();
    });
}

#[test]
fn ranks_that_each_wait_for_the_others_next_call_give_up() {
    with_driver(CUDA, "working", || {
        // SAFETY: this process runs only this test, which has started no thread.
        unsafe { env::set_var("KERNEL_RANK_TIMEOUT", "2") };
        for open in [Device::cuda, |_| Ok(Device::cpu())] {
            let address = free_address();
            let run = |rank: usize| {
                let dev = open(rank)?;
                let mut world = Communicator::new(&dev, rank, 2, address)?;
                // Time in which nothing waits does not count.
                world.broadcast(&dev, &mut dev.zeros::<u8>(1)?, 0)?;
                dev.synchronize()?;
                thread::sleep(Duration::from_secs(3));
                world.broadcast(&dev, &mut dev.zeros::<u8>(1)?, 0)?;
                dev.synchronize()?;
                Result::<_>::Ok(world.receive(&dev, &mut dev.zeros::<u8>(1)?, 1 - rank).unwrap_err().to_string())
            };
            let both = || thread::scope(|scope| [0, 1].map(|rank| scope.spawn(move || run(rank))).map(|it| it.join()));
            let errors = within_a_minute(both).map(|error| error.unwrap().unwrap());
            assert!(errors.iter().any(|error| error.contains("has waited 2s for other ranks")), "{errors:?}");
        }
        Ok(())
    });
}

#[test]
fn an_nccl_that_cannot_always_be_aborted_is_refused() {
    let install = || {
        let (toolkit, name) = (toolkit_with(&[]), b"ncclCommInitRankConfig");
        let mut library = fs::read(build("fake/lib", "old_nccl.so").join("lib/old_nccl.so")).unwrap();
        let places = Vec::from_iter((0..library.len()).filter(|&at| library[at..].starts_with(name)));
        // Version 2.13 lacks that function.
        places.into_iter().for_each(|at| library[at] = b'_');
        fs::write(toolkit.path().join("lib/libnccl.so.2"), library).unwrap();
        toolkit
    };
    with_toolkit("working", install, || {
        let world = Communicator::new(&Device::cuda(0)?, 0, 1, free_address());
        assert_fails(world, "NCCL has no function ncclCommInitRankConfig; update it");
        Ok(())
    });
}

#[test]
fn a_process_that_ends_without_a_word_ends_the_wait() {
    with_driver(CUDA, "working", || {
        if let Ok(address) = env::var("FIRST_RANK") {
            let _world = Communicator::new(&Device::cuda(1)?, 1, 2, address.parse::<SocketAddr>().unwrap())?;
            thread::sleep(Duration::from_millis(500));
            process::exit(1);
        }
        let address = free_address();
        let mut second =
            this_test().env("FIRST_RANK", address.to_string()).stdout(process::Stdio::null()).spawn().unwrap();
        let world = Device::cuda(0).and_then(|dev| Communicator::new(&dev, 0, 2, address));
        let result = world.and_then(|mut world| gather(&mut world)?.to_vec());
        second.wait().unwrap();
        assert_fails(result, "the connection to rank 1 is lost");
        Ok(())
    });
}

#[test]
fn a_rank_with_nothing_queued_does_not_wait_to_part_from_one_that_has_failed() {
    let first = |world: Communicator, barrier: &Barrier| {
        barrier.wait();
        // Any call would abort the communicator by itself, so this only gives the news time to come.
        thread::sleep(Duration::from_secs(1));
        drop(world);
        Ok(())
    };
    with_two_ranks("ends together", first, |mut world| {
        let dev = world.device().clone();
        assert_fails(world.all_reduce(&dev, &mut dev.zeros::<u8>(1).unwrap(), Reduce::Sum), "invalid usage");
    });
}
