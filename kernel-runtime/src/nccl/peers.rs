//! What a rank knows of the others, and so whether an operation that it has queued can ever end.
//!
//! NCCL waits for ever for a rank that has gone. So each rank keeps its links, and says on them how it ends.

use std::{
    io::{self, ErrorKind, Read, Write},
    net::{Shutdown, TcpStream},
    time::{Duration, Instant},
};

use super::{Failure, links::Links};

/// A process may exit without dropping its communicator once its part is done. Ours then has this long to end too.
const GRACE: Duration = Duration::from_secs(5);

/// A notice is sent as its kind and a [`Tally`], in numbers of eight bytes.
const NOTICE_BYTES: usize = 32;

/// The other ranks, indexed by rank.
pub(super) struct Peers(Vec<Option<Peer>>);

struct Peer {
    link: TcpStream,
    /// The start of a notice, whose rest has yet to come.
    received: Vec<u8>,
    /// What this rank has queued with the peer.
    ours: Tally,
    /// What the peer has queued with this rank, once it has said that it will queue no more.
    theirs: Option<Tally>,
    end: Option<End>,
}

enum End {
    Finished,
    Failed,
    /// Its link closed without a notice.
    Lost {
        at: Instant,
        cause: ErrorKind,
    },
}

/// What a rank tells the others.
#[derive(Clone, Copy)]
pub(super) enum Notice {
    /// It will queue no more operations.
    Leaving,
    /// Those that it has queued have ended.
    Finished,
    /// It has aborted those that had not.
    Failed,
}

/// The operations that one rank has queued with one other.
#[derive(Clone, Copy, Default)]
struct Tally {
    collectives: u64,
    sends: u64,
    receives: u64,
}

/// The ranks that must take part in an operation.
#[derive(Clone, Copy)]
pub(super) enum Partners {
    All,
    Pair { to: Option<usize>, from: Option<usize> },
}

/// An operation's place among this rank's, counted from 1. It ends only if its partners queue as many to match.
#[derive(Clone, Copy)]
pub(super) enum Turn {
    Collective(u64),
    /// Each side has a peer's rank, and the count of such sends or receives.
    Pair {
        send: Option<(usize, u64)>,
        receive: Option<(usize, u64)>,
    },
}

impl Peers {
    pub(super) fn new(links: Links) -> io::Result<Self> {
        links.iter().flatten().try_for_each(|link| link.set_nonblocking(true))?;
        let peer = |link| Peer { link, received: Vec::new(), ours: Tally::default(), theirs: None, end: None };
        Ok(Self(links.into_iter().map(|link| link.map(peer)).collect()))
    }

    /// Counts an operation, unless a partner is known to be unable to match it.
    pub(super) fn take_turn(&mut self, partners: Partners) -> Result<Turn, Failure> {
        let ours = |rank: usize| self.0[rank].as_ref().map(|peer| peer.ours);
        let turn = match partners {
            Partners::All => Turn::Collective((0..self.0.len()).find_map(ours).unwrap_or_default().collectives + 1),
            Partners::Pair { to, from } => Turn::Pair {
                send: to.and_then(|rank| Some((rank, ours(rank)?.sends + 1))),
                receive: from.and_then(|rank| Some((rank, ours(rank)?.receives + 1))),
            },
        };
        self.check_within(turn, Duration::ZERO)?;
        for (rank, peer) in self.0.iter_mut().enumerate() {
            if let (Some(Peer { ours, .. }), Some(needed)) = (peer, turn.needs_of(rank)) {
                ours.collectives = ours.collectives.max(needed.collectives);
                ours.sends = ours.sends.max(needed.receives);
                ours.receives = ours.receives.max(needed.sends);
            }
        }
        Ok(turn)
    }

    /// Fails if an operation that has not ended must be given up.
    pub(super) fn check(&self, turn: Turn) -> Result<(), Failure> {
        self.check_within(turn, GRACE)
    }

    fn check_within(&self, turn: Turn, grace: Duration) -> Result<(), Failure> {
        for (rank, peer) in self.0.iter().enumerate() {
            let (Some(peer), Some(needed)) = (peer, turn.needs_of(rank)) else { continue };
            match peer.end {
                Some(End::Failed) => return Err(Failure::PeerFailed { rank }),
                Some(End::Lost { at, cause }) if at.elapsed() >= grace => {
                    return Err(Failure::Peer { rank, cause: cause.into() });
                }
                _ if peer.theirs.is_some_and(|theirs| !theirs.covers(needed)) => {
                    return Err(Failure::PeerLeft { rank });
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Whether any peer has failed, or has gone without a notice.
    pub(super) fn has_casualty(&self) -> bool {
        self.0.iter().flatten().any(|peer| matches!(peer.end, Some(End::Failed | End::Lost { .. })))
    }

    /// Reads the notices that have come, without waiting.
    pub(super) fn listen(&mut self) {
        self.0.iter_mut().flatten().filter(|peer| peer.end.is_none()).for_each(Peer::listen);
    }

    pub(super) fn announce(&mut self, notice: Notice) {
        for Peer { link, ours, .. } in self.0.iter_mut().flatten() {
            let numbers = [notice as u64, ours.collectives, ours.sends, ours.receives].map(u64::to_le_bytes);
            // A link holds every notice that is ever sent, so only one to a peer that has gone can fail.
            let _ = link.write_all(numbers.as_flattened());
            if !matches!(notice, Notice::Leaving) {
                let _ = link.shutdown(Shutdown::Write);
            }
        }
    }
}

impl Peer {
    fn listen(&mut self) {
        let cause = self.link.read_to_end(&mut self.received).map_or_else(|it| it.kind(), |_| ErrorKind::UnexpectedEof);
        let (notices, rest) = self.received.as_chunks::<NOTICE_BYTES>();
        for notice in notices {
            let [kind, collectives, sends, receives] =
                std::array::from_fn(|index| u64::from_le_bytes(notice.as_chunks().0[index]));
            match kind {
                _ if kind == Notice::Leaving as u64 => self.theirs = Some(Tally { collectives, sends, receives }),
                _ if kind == Notice::Finished as u64 => self.end = Some(End::Finished),
                _ => self.end = Some(End::Failed),
            }
        }
        self.received = rest.to_vec();
        if cause != ErrorKind::WouldBlock {
            self.end.get_or_insert(End::Lost { at: Instant::now(), cause });
        }
    }
}

impl Tally {
    fn covers(self, needed: Self) -> bool {
        self.collectives >= needed.collectives && self.sends >= needed.sends && self.receives >= needed.receives
    }
}

impl Turn {
    /// Gives the least that a rank must queue with this one, if it takes part.
    fn needs_of(self, rank: usize) -> Option<Tally> {
        match self {
            Self::Collective(collectives) => Some(Tally { collectives, ..Tally::default() }),
            Self::Pair { send, receive } => {
                let count = |side: Option<(usize, u64)>| side.filter(|it| it.0 == rank).map_or(0, |it| it.1);
                let (sends, receives) = (count(receive), count(send));
                (sends + receives > 0).then_some(Tally { collectives: 0, sends, receives })
            }
        }
    }
}
