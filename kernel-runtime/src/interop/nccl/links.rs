//! Messages between ranks, over the connections that their rendezvous has left.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use super::{Failure, RankId};

/// A rank's connections, indexed by the rank at the other end.
pub(super) type Links = Vec<Option<TcpStream>>;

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
pub(super) fn broadcast(links: &Links, rank_id: RankId, root: usize, bytes: &mut [u8]) -> Result<(), Failure> {
    match rank_id.rank == root {
        true => (0..rank_id.ranks).filter(|&rank| rank != root).try_for_each(|rank| send(links, rank, bytes)),
        false => receive(links, root, bytes),
    }
}
