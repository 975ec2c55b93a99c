//! The operations for ranks with no GPU, over a connection between each two. It is there for tests, and is not tuned.

use std::{
    net::{IpAddr, Ipv6Addr, SocketAddr, TcpListener},
    thread,
};

use super::{
    Failure, Operation, Seat,
    meeting::{Links, broadcast, failed, receive, send},
};
use crate::Result;

/// An IPv6 address, and a port.
const ADDRESS_BYTES: usize = 18;

pub(super) struct Mesh {
    seat: Seat,
    links: Links,
}

impl Mesh {
    /// Has each rank listen, tells all of them where through rank 0, and has each call those before it.
    pub(super) fn new(seat: Seat, mut links: Links) -> Result<Self, Failure> {
        let mut table = vec![[0; ADDRESS_BYTES]; seat.ranks];
        let Some(first) = &links[0] else {
            (1..seat.ranks).try_for_each(|rank| receive(&links, rank, &mut table[rank]))?;
            broadcast(&links, seat, 0, table.as_flattened_mut())?;
            return Ok(Self { seat, links });
        };
        let listen = || {
            let listener = TcpListener::bind((first.local_addr()?.ip(), 0))?;
            Ok((listener.local_addr()?, listener))
        };
        let (own, listener) = listen().map_err(failed("listen for the other ranks".into()))?;
        send(&links, 0, &encode(own))?;
        broadcast(&links, seat, 0, table.as_flattened_mut())?;
        for rank in 1..seat.rank {
            links[rank] = Some(seat.call(false, &[decode(table[rank])])?);
        }
        seat.answer(false, listener, seat.rank + 1..seat.ranks, &mut links)?;
        Ok(Self { seat, links })
    }

    pub(super) fn run(&self, operation: Operation<'_>) -> Result<()> {
        match operation {
            Operation::AllReduce { mut values, reduction } => {
                let mut parts = self.gather(values.to_vec()?)?.into_iter();
                let mut total = parts.next().expect("there is a rank");
                parts.for_each(|part| reduction.fold(&mut total, &part));
                values.copy_from(&total)
            }
            Operation::Broadcast { mut values, root } => {
                let mut bytes = if root == self.seat.rank { values.to_vec()? } else { vec![0; values.len()] };
                broadcast(&self.links, self.seat, root, &mut bytes)?;
                values.copy_from(&bytes)
            }
            Operation::AllGather { mut all, own } => all.copy_from(&self.gather(own.to_vec()?)?.concat()),
            Operation::Exchange { send: Some((outgoing, to)), receive: Some((mut incoming, _)) }
                if to == self.seat.rank =>
            {
                incoming.copy_from(&outgoing)
            }
            Operation::Exchange { send: outgoing, receive: incoming } => thread::scope(|scope| {
                let outgoing = outgoing.map(|(values, to)| values.to_vec().map(|bytes| (bytes, to))).transpose()?;
                let sender = outgoing.map(|(bytes, to)| scope.spawn(move || send(&self.links, to, &bytes)));
                if let Some((mut values, from)) = incoming {
                    let mut bytes = vec![0; values.len()];
                    receive(&self.links, from, &mut bytes)?;
                    values.copy_from(&bytes)?;
                }
                Ok(sender.map_or(Ok(()), |sender| sender.join().expect("sending does not panic"))?)
            }),
        }
    }

    /// Each rank's bytes.
    fn gather(&self, own: Vec<u8>) -> Result<Vec<Vec<u8>>, Failure> {
        let mut parts = vec![own; self.seat.ranks];
        parts.iter_mut().enumerate().try_for_each(|(rank, part)| broadcast(&self.links, self.seat, rank, part))?;
        Ok(parts)
    }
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
