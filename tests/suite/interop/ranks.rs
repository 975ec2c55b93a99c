//! Collective operations: several ranks as threads on the host, and one rank on a GPU, since NCCL needs a GPU for each.

use std::{net::TcpListener, thread};

use kernel_runtime::{
    Result,
    nccl::{Communicator, Reduce},
    prelude::*,
};
use test_support::{Need, has};

use crate::support::{assert_fails, device, nvidia_gpu};

fn free_address() -> std::net::SocketAddr {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}

/// What `work` gives on each rank.
pub fn together<R: Send>(ranks: usize, work: impl Fn(&mut Communicator) -> Result<R> + Sync) -> Vec<R> {
    // NCCL takes one rank for each GPU, so more ranks than one run on the host.
    let has_nccl = || has(Need::Cuda, "NCCL", kernel_tools::Library::Nccl.find().is_ok());
    let uses_nccl = ranks == 1 && nvidia_gpu().is_some() && has_nccl();
    let dev = Some(device()).filter(|dev| !dev.is_gpu() || uses_nccl).unwrap_or_else(Device::cpu);
    let (address, dev, work) = (free_address(), &dev, &work);
    thread::scope(|scope| {
        let start = |rank| scope.spawn(move || work(&mut Communicator::new(dev, rank, ranks, address)?));
        Vec::from_iter((0..ranks).map(start)).into_iter().map(|rank| rank.join().unwrap().unwrap()).collect()
    })
}

#[test]
fn every_operation_gives_its_result() {
    for ranks in [1, 2, 4] {
        together(ranks, |world| {
            let (dev, rank) = (world.device().clone(), world.rank());
            let (first, second, all) = (dev.stream()?, dev.stream()?, 1..=ranks as i32);
            let (sum, product) = (all.clone().sum::<i32>(), all.clone().product());
            for (op, expected) in
                [(Reduce::Sum, sum), (Reduce::Product, product), (Reduce::Max, *all.end()), (Reduce::Min, 1)]
            {
                let (mut whole, mut halves) = (first.zeros(3)?, dev.upload(&[bf16::from_f32(rank as f32 + 1.0)])?);
                first.fill(&mut whole, rank as i32 + 1)?;
                world.all_reduce(&second, &mut whole.slice_mut(1..), op)?;
                world.all_reduce(&first, &mut halves, op)?;
                assert_eq!(whole.to_vec()?, [rank as i32 + 1, expected, expected]);
                assert_eq!(halves.to_vec()?[0].to_f32(), expected as f32);
            }

            let (mut own, mut gathered) = (dev.upload(&[[rank as u16; 3]])?, dev.zeros(ranks)?);
            world.all_gather(&first, &mut gathered, &own)?;
            world.broadcast(&second, &mut own, ranks - 1)?;
            assert_eq!(gathered.to_vec()?, Vec::from_iter((0..ranks as u16).map(|rank| [rank; 3])));
            assert_eq!(own.to_vec()?, [[ranks as u16 - 1; 3]]);

            // More than a connection holds, so that a ring would block if each sent before it received.
            let (len, next, previous) = (1 << 20, (rank + 1) % ranks, (rank + ranks - 1) % ranks);
            let (mut outgoing, mut incoming) = (dev.zeros(len)?, dev.zeros(len)?);
            first.fill(&mut outgoing, rank + 10)?;
            world.exchange(&second, (&outgoing, next), (&mut incoming, previous))?;
            assert_eq!(incoming.slice(len - 1..).to_vec()?, [previous + 10]);
            match rank {
                0 if ranks > 1 => world.receive(&dev, &mut incoming.slice_mut(..1), ranks - 1)?,
                _ if rank == ranks - 1 && ranks > 1 => return world.send(&dev, &dev.upload(&[77usize])?, 0),
                _ => return Ok(()),
            }
            assert_eq!(incoming.slice(..1).to_vec()?, [77]);
            Ok(())
        });
    }
}

#[test]
fn mistakes_are_named() {
    together(1, |world| {
        let dev = world.device().clone();
        let (mut values, other) = (dev.zeros::<u32>(2)?, dev.zeros::<u32>(3)?);
        assert_fails(world.broadcast(&dev, &mut values, 1), "there is no rank 1 among 1");
        assert_fails(world.send(&dev, &values, 0), "rank 0 would wait for itself");
        assert_fails(world.all_gather(&dev, &mut values, &other), "cannot gather 3 elements from each of 1 ranks");
        assert_fails(world.exchange(&dev, (&other, 0), (&mut values, 0)), "the lengths must be equal");
        assert_fails(world.all_reduce(&dev, &mut [1.0], Reduce::Sum), "upload it first");
        assert_fails(dev.stream()?.record(|on| world.broadcast(on, &mut values, 0)), "while a graph is being recorded");
        Ok(())
    });
    together(2, |world| {
        let (dev, rank) = (world.device().clone(), world.rank());
        let result = world.broadcast(&dev, &mut dev.zeros::<u8>(1 + rank)?, 0);
        if rank == 1 {
            assert_fails(result, "rank 0 sent 1 bytes where 2 were expected");
        }
        Ok(())
    });
    together(2, |world| {
        let dev = world.device().clone();
        if world.rank() == 1 {
            assert_fails(world.receive(&dev, &mut dev.zeros::<u8>(1)?, 0), "the connection to rank 0 is lost");
        }
        Ok(())
    });
    let address = free_address();
    let stranger = thread::spawn(move || Communicator::new(&Device::cpu(), 1, 3, address));
    assert_fails(Communicator::new(&Device::cpu(), 0, 2, address), "rank 1 counts another number of ranks");
    assert_fails(stranger.join().unwrap(), "the connection to rank 0 is lost");
}
