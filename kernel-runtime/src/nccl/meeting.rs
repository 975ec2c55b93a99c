//! How the ranks first find each other: each connects to rank 0.

use std::{
    io::{self, ErrorKind, Read, Write},
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream, ToSocketAddrs},
    ops::Range,
    thread,
    time::{Duration, Instant},
};

use super::Failure;

/// For all ranks to start.
const PATIENCE: Duration = Duration::from_secs(300);
const PAUSE: Duration = Duration::from_millis(10);

/// For whatever has connected to greet. If it does not, it is no rank.
const GREETING_PATIENCE: Duration = Duration::from_secs(5);
const GREETING: u64 = u64::from_le_bytes(*b"kranks-1");

/// A process's place among the others.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Seat {
    pub(super) rank: usize,
    pub(super) ranks: usize,
}

/// By rank.
pub(super) type Links = Vec<Option<TcpStream>>;

impl Seat {
    pub(super) fn check_peer(self, rank: usize) -> Result<(), Failure> {
        if rank < self.ranks { Ok(()) } else { Err(Failure::NoSuchRank { rank, ranks: self.ranks }) }
    }

    pub(super) fn check_other(self, rank: usize) -> Result<(), Failure> {
        if rank == self.rank { Err(Failure::OwnRank { rank }) } else { self.check_peer(rank) }
    }

    /// Connects, trying again until something listens.
    pub(super) fn call(self, is_gpu: bool, addresses: &[SocketAddr]) -> Result<TcpStream, Failure> {
        let deadline = Instant::now() + PATIENCE;
        let greeting = [GREETING, self.rank as u64, self.ranks as u64, is_gpu.into()].map(u64::to_le_bytes);
        let connected = loop {
            match TcpStream::connect(addresses) {
                Err(_) if Instant::now() < deadline => thread::sleep(PAUSE),
                result => break result,
            }
        };
        connected
            .and_then(|mut link| link.set_nodelay(true).and(link.write_all(greeting.as_flattened())).map(|()| link))
            .map_err(failed(format!("connect to {addresses:?}")))
    }

    /// Waits until each of these ranks has called.
    pub(super) fn answer(
        self,
        is_gpu: bool,
        listener: TcpListener,
        callers: Range<usize>,
        links: &mut Links,
    ) -> Result<(), Failure> {
        let deadline = Instant::now() + PATIENCE;
        listener.set_nonblocking(true).map_err(failed("listen".into()))?;
        while let Some(missing) = callers.clone().find(|&rank| links[rank].is_none()) {
            let link = match listener.accept() {
                Ok((link, _)) => link,
                Err(error) if error.kind() != ErrorKind::WouldBlock => {
                    return Err(failed("accept a rank".into())(error));
                }
                Err(_) if Instant::now() > deadline => {
                    return Err(Failure::Disagreement { rank: missing, about: "has not come within five minutes" });
                }
                Err(_) => {
                    thread::sleep(PAUSE);
                    continue;
                }
            };
            let Ok([GREETING, rank, ranks, its_kind]) = read_greeting(&link) else { continue };
            let (rank, refuse) = (rank as usize, |about| Err(Failure::Disagreement { rank: rank as usize, about }));
            match links.get_mut(rank).filter(|_| callers.contains(&rank)) {
                _ if ranks != self.ranks as u64 => return refuse("counts another number of ranks"),
                _ if its_kind != u64::from(is_gpu) => {
                    return refuse("has another kind of device: all need a GPU, or none");
                }
                Some(place @ None) => *place = Some(link),
                _ => return refuse("has come twice; another job may be using this port, which MASTER_PORT changes"),
            }
        }
        Ok(())
    }
}

fn read_greeting(mut link: &TcpStream) -> io::Result<[u64; 4]> {
    let mut words = [[0; 8]; 4];
    link.set_nonblocking(false)?;
    link.set_nodelay(true)?;
    link.set_read_timeout(Some(GREETING_PATIENCE))?;
    link.read_exact(words.as_flattened_mut())?;
    link.set_read_timeout(None)?;
    Ok(words.map(u64::from_le_bytes))
}

/// Gives rank 0 a link to each of the others, and those one to it. One rank alone needs no network.
pub(super) fn meet(seat: Seat, is_gpu: bool, address: impl ToSocketAddrs) -> Result<Links, Failure> {
    let mut links = Vec::from_iter((0..seat.ranks).map(|_| None));
    if seat.ranks == 1 {
        return Ok(links);
    }
    let addresses = Vec::from_iter(address.to_socket_addrs().map_err(failed("look up the address of rank 0".into()))?);
    if seat.rank > 0 {
        links[0] = Some(seat.call(is_gpu, &addresses)?);
        return Ok(links);
    }
    // A machine may know its own name by another address than the others do, such as Debian's 127.0.1.1.
    let widen = |address: &SocketAddr| match address.ip() {
        IpAddr::V4(Ipv4Addr::LOCALHOST) | IpAddr::V6(Ipv6Addr::LOCALHOST) => *address,
        IpAddr::V4(_) => (Ipv4Addr::UNSPECIFIED, address.port()).into(),
        IpAddr::V6(_) => (Ipv6Addr::UNSPECIFIED, address.port()).into(),
    };
    let own = Vec::from_iter(addresses.iter().map(widen));
    let listener =
        TcpListener::bind(&own[..]).map_err(failed(format!("listen at {own:?}, which MASTER_PORT changes")))?;
    seat.answer(is_gpu, listener, 1..seat.ranks, &mut links)?;
    Ok(links)
}

pub(super) fn failed(action: String) -> impl FnOnce(io::Error) -> Failure {
    |cause| Failure::Meeting { action, cause }
}

/// Sends a message, after its length.
pub(super) fn send(links: &Links, rank: usize, bytes: &[u8]) -> Result<(), Failure> {
    let mut link = links[rank].as_ref().expect("the two are linked");
    let sent = link.write_all(&(bytes.len() as u64).to_le_bytes()).and_then(|()| link.write_all(bytes));
    sent.map_err(|cause| Failure::Peer { rank, cause })
}

/// Receives a message, which must have this length.
pub(super) fn receive(links: &Links, rank: usize, bytes: &mut [u8]) -> Result<(), Failure> {
    let (mut link, mut len) = (links[rank].as_ref().expect("the two are linked"), [0; 8]);
    link.read_exact(&mut len).map_err(|cause| Failure::Peer { rank, cause })?;
    match u64::from_le_bytes(len) {
        sent if sent != bytes.len() as u64 => Err(Failure::PeerLength { rank, sent, expected: bytes.len() }),
        _ => link.read_exact(bytes).map_err(|cause| Failure::Peer { rank, cause }),
    }
}

/// Gives every rank the bytes of `root`, which is linked to all.
pub(super) fn broadcast(links: &Links, seat: Seat, root: usize, bytes: &mut [u8]) -> Result<(), Failure> {
    match seat.rank == root {
        true => (0..seat.ranks).filter(|&rank| rank != root).try_for_each(|rank| send(links, rank, bytes)),
        false => receive(links, root, bytes),
    }
}
