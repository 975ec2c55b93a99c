//! The operations for ranks with no GPU, over a connection between each two. It is there for tests, and is not tuned.

use std::{io::ErrorKind, net::Shutdown, sync::OnceLock, thread, time::Duration};

use super::{
    Failure, Operation, RankId,
    links::{Links, broadcast, receive, send},
    rendezvous::failed,
};
use crate::{Error, Result};

pub(super) struct Mesh {
    rank_id: RankId,
    links: Links,
    timeout: Duration,
    /// The first failure of a link, after which no message can be told from the next.
    failure: OnceLock<Error>,
}

impl Mesh {
    pub(super) fn new(rank_id: RankId, links: Links, timeout: Duration) -> Result<Self, Failure> {
        for link in links.iter().flatten() {
            let limited = link.set_read_timeout(Some(timeout)).and(link.set_write_timeout(Some(timeout)));
            limited.map_err(failed("limit the wait for other ranks".into()))?;
        }
        Ok(Self { rank_id, links, timeout, failure: OnceLock::new() })
    }

    pub(super) fn run(&self, operation: Operation<'_>) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)?;
        match operation {
            Operation::AllReduce { mut values, reduction } => {
                let mut parts = self.gather(values.to_vec()?)?.into_iter();
                let mut total = parts.next().expect("there is a rank");
                parts.for_each(|part| reduction.fold(&mut total, &part));
                values.copy_from(&total)
            }
            Operation::Broadcast { mut values, root } => {
                let mut bytes = if root == self.rank_id.rank { values.to_vec()? } else { vec![0; values.len()] };
                self.check(broadcast(&self.links, self.rank_id, root, &mut bytes))?;
                values.copy_from(&bytes)
            }
            Operation::AllGather { mut all, own } => all.copy_from(&self.gather(own.to_vec()?)?.concat()),
            Operation::Exchange { send: Some((outgoing, to)), receive: Some((mut incoming, _)) }
                if to == self.rank_id.rank =>
            {
                incoming.copy_from(&outgoing)
            }
            Operation::Exchange { send: outgoing, receive: incoming } => thread::scope(|scope| {
                let outgoing = outgoing.map(|(values, to)| values.to_vec().map(|bytes| (bytes, to))).transpose()?;
                let sender = outgoing.map(|(bytes, to)| scope.spawn(move || self.check(send(&self.links, to, &bytes))));
                if let Some((mut values, from)) = incoming {
                    let mut bytes = vec![0; values.len()];
                    self.check(receive(&self.links, from, &mut bytes))?;
                    values.copy_from(&bytes)?;
                }
                sender.map_or(Ok(()), |sender| sender.join().expect("sending does not panic"))
            }),
        }
    }

    /// Gathers the bytes of every rank.
    fn gather(&self, own: Vec<u8>) -> Result<Vec<Vec<u8>>> {
        let mut parts = vec![own; self.rank_id.ranks];
        for (rank, part) in parts.iter_mut().enumerate() {
            self.check(broadcast(&self.links, self.rank_id, rank, part))?;
        }
        Ok(parts)
    }

    fn check(&self, result: Result<(), Failure>) -> Result<()> {
        result.map_err(|failure| match failure {
            Failure::Peer { cause, .. } if cause.kind() == ErrorKind::WouldBlock => {
                self.abort(Failure::TimedOut { after: self.timeout }.into())
            }
            failure => self.abort(failure.into()),
        })
    }

    /// Closes every link, so that neither this rank's other thread nor another rank goes on waiting. Gives the first
    /// error.
    pub(super) fn abort(&self, error: Error) -> Error {
        let first = self.failure.get_or_init(|| error);
        for link in self.links.iter().flatten() {
            // It fails only for a link that is closed already.
            let _ = link.shutdown(Shutdown::Both);
        }
        first.clone()
    }
}
