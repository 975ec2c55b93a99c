//! The rendezvous in which the ranks find each other: each connects to rank 0, which then tells it where the others
//! listen.

use std::{
    collections::VecDeque,
    io::{self, ErrorKind},
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream, ToSocketAddrs},
    ops::Range,
    thread,
    time::{Duration, Instant},
};

use socket2::{Domain, SockRef, Socket, TcpKeepalive, Type};

use super::{
    Failure, RankId,
    handshake::{Caller, Greeting, Identity, JobKey},
    links::{Links, broadcast, receive, send},
};

/// The time that all ranks have to start.
const PATIENCE: Duration = Duration::from_secs(300);

/// The longest that rank 0 waits for its port, which another job holds only while its own ranks meet.
const PORT_PATIENCE: Duration = Duration::from_secs(30);

/// The longest that one attempt to connect takes, so that a rank's other addresses have their turn.
const CONNECT_PATIENCE: Duration = Duration::from_secs(10);

const RETRY_PAUSE: Duration = Duration::from_millis(20);
const ANSWER_PAUSE: Duration = Duration::from_millis(1);

/// The most callers that have yet to greet. Beyond that the oldest is dropped, so that strangers cannot use up the file
/// descriptors.
const MOST_CALLERS: usize = 256;

/// The settings that fail a link after a minute in which the other machine has not answered, as when it has lost power.
const KEEPALIVE: TcpKeepalive =
    TcpKeepalive::new().with_time(Duration::from_secs(30)).with_interval(Duration::from_secs(5)).with_retries(6);

/// The address that Debian gives a machine's own name, which is not the address that other machines know it by.
const DEBIAN_OWN_NAME: IpAddr = IpAddr::V4(Ipv4Addr::new(127, 0, 1, 1));

/// The size of a socket address as it is sent: an IPv6 address and a port.
const ADDRESS_BYTES: usize = 18;

/// One rank's part in the rendezvous.
pub(super) struct Rendezvous {
    pub(super) rank_id: RankId,
    pub(super) is_gpu: bool,
    pub(super) key: JobKey,
    /// Whether other machines know rank 0 by a name, which its own machine may resolve to another interface.
    pub(super) is_named_from_afar: bool,
}

impl Rendezvous {
    /// Gives this rank a link to each of the others. One rank alone needs no network.
    pub(super) fn connect(&self, address: impl ToSocketAddrs) -> Result<Links, Failure> {
        let mut links = Vec::from_iter((0..self.rank_id.ranks).map(|_| None));
        if self.rank_id.ranks == 1 {
            return Ok(links);
        }
        let addresses = address.to_socket_addrs().map_err(failed("look up the address of rank 0".into()))?;
        match (self.rank_id.rank, Vec::from_iter(addresses)) {
            (0, addresses) => self.host(&addresses, &mut links)?,
            (_, addresses) => self.join(&addresses, &mut links)?,
        }
        for link in links.iter().flatten() {
            SockRef::from(link).set_tcp_keepalive(&KEEPALIVE).map_err(failed("watch a connection".into()))?;
            link.set_nodelay(true).map_err(failed("set up a connection".into()))?;
        }
        Ok(links)
    }

    /// Waits for the other ranks, as rank 0, and tells them where each listens.
    fn host(&self, addresses: &[SocketAddr], links: &mut Links) -> Result<(), Failure> {
        let is_taken = |error: &io::Error| error.kind() == ErrorKind::AddrInUse;
        let listener = retry(PORT_PATIENCE, is_taken, |_| self.listen(addresses));
        let listener = listener.map_err(failed(format!("listen at {addresses:?}, which MASTER_PORT changes")))?;
        self.answer(listener, 1..self.rank_id.ranks, links)?;
        let is_spread = links.iter().flatten().any(|link| link.peer_addr().is_ok_and(|it| !is_loopback(it)));
        broadcast(links, self.rank_id, 0, &mut [is_spread.into()])?;
        let mut table = vec![[0; ADDRESS_BYTES]; self.rank_id.ranks];
        (1..self.rank_id.ranks).try_for_each(|rank| receive(links, rank, &mut table[rank]))?;
        broadcast(links, self.rank_id, 0, table.as_flattened_mut())
    }

    /// Calls rank 0 and then each earlier rank, and waits for the later ones.
    fn join(&self, addresses: &[SocketAddr], links: &mut Links) -> Result<(), Failure> {
        let first = self.call(addresses, |_| true)?;
        let ends = first.local_addr().and_then(|own| Ok((own, first.peer_addr()?)));
        let (mut own, first_address) = ends.map_err(|cause| Failure::Peer { rank: 0, cause })?;
        links[0] = Some(first);

        let mut is_spread = [0];
        broadcast(links, self.rank_id, 0, &mut is_spread)?;
        own.set_port(0);
        // This is rank 0's machine, so the others will reach this rank at the address by which they reached that one.
        let own = if is_spread == [1] && is_loopback(own) { on_every_interface(own) } else { own };
        let listening = TcpListener::bind(own).and_then(|listener| Ok((listener.local_addr()?, listener)));
        let (own, listener) = listening.map_err(failed("listen for the other ranks".into()))?;
        send(links, 0, &encode(own))?;

        let mut table = vec![[0; ADDRESS_BYTES]; self.rank_id.ranks];
        broadcast(links, self.rank_id, 0, table.as_flattened_mut())?;
        for rank in 1..self.rank_id.rank {
            let mut address = decode(table[rank]);
            if address.ip().is_unspecified() {
                address.set_ip(first_address.ip());
            }
            // That rank has been listening, so a refusal means that it has ended.
            links[rank] = Some(self.call(&[address], |error| error.kind() != ErrorKind::ConnectionRefused)?);
        }
        self.answer(listener, self.rank_id.rank + 1..self.rank_id.ranks, links)
    }

    /// Listens at the given address alone, unless other machines may know this one by another.
    fn listen(&self, addresses: &[SocketAddr]) -> io::Result<TcpListener> {
        first_that_works(addresses, |address| {
            let may_differ = address.ip() == DEBIAN_OWN_NAME || self.is_named_from_afar && !is_loopback(address);
            match TcpListener::bind(if may_differ { on_every_interface(address) } else { address }) {
                // The address is a router's or a service's, which leads here.
                Err(error) if error.kind() == ErrorKind::AddrNotAvailable && !is_loopback(address) => {
                    TcpListener::bind(on_every_interface(address))
                }
                result => result,
            }
        })
    }

    /// Connects, and tries again after each error that `may_pass`, until a rank of this job answers.
    fn call(&self, addresses: &[SocketAddr], may_pass: impl Fn(&io::Error) -> bool) -> Result<TcpStream, Failure> {
        let own = Greeting { rank: self.rank_id.rank as u64, ranks: self.rank_id.ranks as u64, is_gpu: self.is_gpu };
        let call = |address: SocketAddr, patience| {
            let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
            // If this socket is given rank 0's port, it must not keep rank 0 from listening there.
            socket.set_reuse_address(true)?;
            socket.connect_timeout(&address.into(), CONNECT_PATIENCE)?;
            let link = socket.into();
            self.key.greet(&link, own, patience).map(|()| link)
        };
        retry(PATIENCE, may_pass, |left| first_that_works(addresses, |address| call(address, left)))
            .map_err(failed(format!("connect to {addresses:?}")))
    }

    /// Waits until each of these ranks has called. Whatever else calls is dropped, and delays nobody.
    fn answer(&self, listener: TcpListener, ranks: Range<usize>, links: &mut Links) -> Result<(), Failure> {
        let (deadline, mut callers) = (Instant::now() + PATIENCE, VecDeque::new());
        listener.set_nonblocking(true).map_err(failed("listen".into()))?;
        while let Some(missing) = ranks.clone().find(|&rank| links[rank].is_none()) {
            if Instant::now() > deadline {
                return Err(Failure::Disagreement { rank: missing, about: "has not come within five minutes" });
            }
            match listener.accept() {
                Ok((link, _)) => callers.extend(Caller::challenge(link)),
                Err(error) if is_callers_fault(&error) => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => thread::sleep(ANSWER_PAUSE),
                Err(error) => return Err(failed("accept a rank".into())(error)),
            }
            for caller in std::mem::take(&mut callers) {
                match caller.identify(&self.key) {
                    Ok(Identity::Unknown(caller)) => callers.push_back(caller),
                    Ok(Identity::Rank(greeting, link)) => *self.link_for(greeting, &ranks, links)? = Some(link),
                    Err(_) => {}
                }
            }
            callers.drain(..callers.len().saturating_sub(MOST_CALLERS));
        }
        Ok(())
    }

    /// Finds the place for a rank of this job, which must agree with this one.
    fn link_for<'a>(
        &self,
        greeting: Greeting,
        expected: &Range<usize>,
        links: &'a mut Links,
    ) -> Result<&'a mut Option<TcpStream>, Failure> {
        let rank = greeting.rank as usize;
        let about = match links.get_mut(rank).filter(|_| expected.contains(&rank)) {
            _ if greeting.ranks != self.rank_id.ranks as u64 => "counts another number of ranks",
            _ if greeting.is_gpu != self.is_gpu => "has another kind of device: all need a GPU, or none",
            Some(place @ None) => return Ok(place),
            _ => "has come twice; if two jobs share this port, give each its own KERNEL_JOB_SECRET or MASTER_PORT",
        };
        Err(Failure::Disagreement { rank, about })
    }
}

/// Repeats `attempt`, which is given the time that is left, while its error `may_pass`.
fn retry<T>(
    patience: Duration,
    may_pass: impl Fn(&io::Error) -> bool,
    attempt: impl Fn(Duration) -> io::Result<T>,
) -> io::Result<T> {
    let start = Instant::now();
    loop {
        match attempt(patience.saturating_sub(start.elapsed())) {
            Err(error) if may_pass(&error) && start.elapsed() < patience => thread::sleep(RETRY_PAUSE),
            result => return result,
        }
    }
}

fn first_that_works<T>(addresses: &[SocketAddr], attempt: impl Fn(SocketAddr) -> io::Result<T>) -> io::Result<T> {
    let none = Err(io::Error::new(ErrorKind::InvalidInput, "the name has no address"));
    addresses.iter().fold(none, |result, &address| result.or_else(|_| attempt(address)))
}

/// Tells whether an error of `accept` concerns only one caller. Linux's `accept` passes on the errors of a connection
/// that failed while it waited.
fn is_callers_fault(error: &io::Error) -> bool {
    use ErrorKind::*;
    matches!(error.kind(), ConnectionAborted | ConnectionReset | HostUnreachable | NetworkUnreachable | NetworkDown)
}

fn is_loopback(address: SocketAddr) -> bool {
    address.ip().to_canonical().is_loopback()
}

fn on_every_interface(address: SocketAddr) -> SocketAddr {
    let any = if address.is_ipv4() { IpAddr::from(Ipv4Addr::UNSPECIFIED) } else { Ipv6Addr::UNSPECIFIED.into() };
    (any, address.port()).into()
}

pub(super) fn failed(action: String) -> impl FnOnce(io::Error) -> Failure {
    |cause| Failure::Rendezvous { action, cause }
}

fn encode(address: SocketAddr) -> Vec<u8> {
    let ip = match address.ip() {
        IpAddr::V4(ip) => ip.to_ipv6_mapped(),
        IpAddr::V6(ip) => ip,
    };
    [&ip.octets()[..], &address.port().to_le_bytes()].concat()
}

fn decode([ip @ .., low, high]: [u8; ADDRESS_BYTES]) -> SocketAddr {
    (Ipv6Addr::from(ip).to_canonical(), u16::from_le_bytes([low, high])).into()
}

#[test]
fn rank_0_listens_only_at_the_address_that_it_is_given() {
    let rank_id = RankId { rank: 0, ranks: 2 };
    let rendezvous = Rendezvous { rank_id, is_gpu: false, key: JobKey::new(&[]), is_named_from_afar: false };
    let address = SocketAddr::from(([127, 0, 0, 2], 0));
    assert_eq!(rendezvous.listen(&[address]).unwrap().local_addr().unwrap().ip(), address.ip());
}

#[test]
fn a_callers_port_does_not_keep_rank_0_from_listening_there() {
    let rendezvous = |rank| Rendezvous {
        rank_id: RankId { rank, ranks: 2 },
        is_gpu: false,
        key: JobKey::new(&[]),
        is_named_from_afar: false,
    };
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let first = thread::spawn(move || rendezvous(0).answer(listener, 1..2, &mut vec![None, None]).is_ok());
    let link = rendezvous(1).call(&[address], |_| false).ok().unwrap();
    assert!(first.join().unwrap());
    rendezvous(0).listen(&[link.local_addr().unwrap()]).unwrap();
}
