//! The rendezvous and departure of ranks on the CPU, as threads and as processes, on this machine's loopback interface.

use std::{
    env,
    io::Write,
    net::{SocketAddr, TcpListener, TcpStream},
    process::{self, Child, Stdio},
    sync::{Barrier, mpsc},
    thread,
    time::{Duration, Instant},
};

use kernel_runtime::{
    Device, Result,
    nccl::{Communicator, Reduce},
};

use crate::{assert_fails, this_test};

pub(crate) fn free_address() -> SocketAddr {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}

/// Ends the process if `test` hangs.
pub(crate) fn within_a_minute<R>(test: impl FnOnce() -> R) -> R {
    let (_running, ended) = mpsc::channel::<()>();
    let name = thread::current().name().unwrap().to_owned();
    thread::spawn(move || {
        if ended.recv_timeout(Duration::from_secs(60)) == Err(mpsc::RecvTimeoutError::Timeout) {
            let _ = writeln!(std::io::stderr(), "{name} hangs");
            process::exit(1);
        }
    });
    test()
}

fn sum(world: &mut Communicator, own: u32) -> Result<u32> {
    let dev = world.device().clone();
    let mut values = dev.upload(&[own])?;
    world.all_reduce(&dev, &mut values, Reduce::Sum)?;
    Ok(values.to_vec()?[0])
}

/// Starts the calling test again, as one of two ranks that both add `job`.
fn start_rank(variables: &[(&str, &str)], job: u32, rank: usize, address: SocketAddr) -> Child {
    let mut command = this_test();
    command.env("KERNEL_DEVICE", "cpu").env("TEST_JOB", job.to_string()).envs(variables.iter().copied());
    command.env("RANK", rank.to_string()).env("WORLD_SIZE", "2").env("LOCAL_WORLD_SIZE", "2");
    command.env("MASTER_PORT", (address.port() - 1).to_string()).stdout(Stdio::null()).spawn().unwrap()
}

#[test]
fn two_jobs_on_one_port_keep_their_own_ranks() {
    if let Ok(job) = env::var("TEST_JOB") {
        let job = job.parse().unwrap();
        return within_a_minute(|| assert_eq!(sum(&mut Communicator::from_env().unwrap(), job).unwrap(), 2 * job));
    }
    for name in ["TORCHELASTIC_RUN_ID", "KERNEL_JOB_SECRET"] {
        let (address, start) =
            (free_address(), |job: u32, rank, at| start_rank(&[(name, &job.to_string())], job, rank, at));
        // The second job's rank 1 finds the first job's rank 0, and its own rank 0 finds the port taken.
        let mut ranks = vec![start(1, 0, address)];
        drop(connect(address));
        ranks.extend([start(2, 1, address), start(2, 0, address)]);
        thread::sleep(Duration::from_secs(1));
        ranks.push(start(1, 1, address));
        let statuses = Vec::from_iter(ranks.iter_mut().map(|rank| rank.wait().unwrap()));
        assert!(statuses.iter().all(|status| status.success()), "{name}: {statuses:?}");
    }
}

/// Connects to a rank 0 that the test has started.
fn connect(address: SocketAddr) -> TcpStream {
    let start = Instant::now();
    loop {
        match TcpStream::connect(address) {
            Ok(link) if link.local_addr().unwrap() != address => return link,
            _ => assert!(start.elapsed() < Duration::from_secs(60), "rank 0 does not listen"),
        }
        thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn strangers_take_no_seat_and_delay_nobody() {
    let address = free_address();
    let rank = |rank| thread::spawn(move || sum(&mut Communicator::new(&Device::cpu(), rank, 2, address)?, 4));
    let unsigned =
        |protocol: &[u8; 8], ranks: u64| [*protocol, 1u64.to_le_bytes(), ranks.to_le_bytes(), [0; 8]].concat();
    within_a_minute(|| {
        let first = rank(0);
        let mut messages =
            vec![unsigned(b"kranks-1", 2), unsigned(b"kranks-2", 3), b"GET /\r\n".to_vec(), vec![0; 500]];
        // These say nothing.
        messages.extend(vec![Vec::new(); 20]);
        let mut strangers = Vec::from_iter(messages.iter().map(|_| connect(address)));
        strangers.iter_mut().zip(&messages).for_each(|(link, message)| link.write_all(message).unwrap());
        assert_eq!([rank(1), first].map(|rank| rank.join().unwrap().unwrap()), [8, 8]);
    });
}

#[test]
fn a_rank_does_not_join_a_stranger_that_has_the_port() {
    let stranger = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = stranger.local_addr().unwrap();
    let rank = |rank| thread::spawn(move || sum(&mut Communicator::new(&Device::cpu(), rank, 2, address)?, 4));
    within_a_minute(|| {
        let second = rank(1);
        let (mut link, _) = stranger.accept().unwrap();
        link.write_all(&[&b"kranks-2"[..], &[0; 100]].concat()).unwrap();
        drop(stranger);
        assert_eq!([rank(0), second].map(|rank| rank.join().unwrap().unwrap()), [8, 8]);
    });
}

#[test]
fn a_failed_exchange_ends_on_every_rank_and_stays_failed() {
    let (address, alive) = (free_address(), Barrier::new(2));
    let run = |rank: usize| {
        let dev = Device::cpu();
        let mut world = Communicator::new(&dev, rank, 2, address)?;
        // Each sends more than a connection holds, and more than the other expects.
        let (outgoing, mut incoming) = (dev.zeros::<u8>(1 << 25)?, dev.zeros::<u8>(1)?);
        let error = world.exchange(&dev, (&outgoing, 1 - rank), (&mut incoming, 1 - rank)).unwrap_err();
        alive.wait();
        assert_fails(sum(&mut world, 1), &error.to_string());
        Result::<()>::Ok(())
    };
    within_a_minute(|| thread::scope(|scope| [0, 1].map(|rank| scope.spawn(move || run(rank).unwrap())).map(drop)));
}
