//! The operations for ranks with no GPU, over a connection between each two. It is there for tests, and is not tuned.

use std::{net::Shutdown, sync::OnceLock, thread};

use super::{
    Failure, Operation, Seat,
    links::{Links, broadcast, receive, send},
};
use crate::{Error, Result};

pub(super) struct Mesh {
    seat: Seat,
    links: Links,
    /// The first failure of a link, after which no message can be told from the next.
    failure: OnceLock<Error>,
}

impl Mesh {
    pub(super) fn new(seat: Seat, links: Links) -> Self {
        Self { seat, links, failure: OnceLock::new() }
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
                let mut bytes = if root == self.seat.rank { values.to_vec()? } else { vec![0; values.len()] };
                self.check(broadcast(&self.links, self.seat, root, &mut bytes))?;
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

    /// Each rank's bytes.
    fn gather(&self, own: Vec<u8>) -> Result<Vec<Vec<u8>>> {
        let mut parts = vec![own; self.seat.ranks];
        for (rank, part) in parts.iter_mut().enumerate() {
            self.check(broadcast(&self.links, self.seat, rank, part))?;
        }
        Ok(parts)
    }

    /// Closes every link after a failure, so that neither this rank's other thread nor another rank goes on waiting.
    fn check(&self, result: Result<(), Failure>) -> Result<()> {
        let Err(failure) = result else { return Ok(()) };
        let first = self.failure.get_or_init(|| failure.into());
        for link in self.links.iter().flatten() {
            // It fails only for a link that is closed already.
            let _ = link.shutdown(Shutdown::Both);
        }
        Err(first.clone())
    }
}
