//! Tracks the state of the other ranks, to tell whether an operation that this rank has queued can ever end.
//!
//! NCCL waits for ever for a rank that has gone, or has made another call. So each rank keeps its links, and says on
//! them what it has queued and how it ends.

use std::{
    io::{self, ErrorKind, Read, Write},
    net::TcpStream,
    time::{Duration, Instant},
};

use super::{
    Failure,
    call_history::{Call, CallHistory, Turn},
    links::Links,
};

/// The time that our operations have to end after a peer has gone. A process may exit without dropping its communicator
/// once its part is done.
const GRACE: Duration = Duration::from_secs(5);

/// A rank tells the others of new operations at most this often.
const PROGRESS_PERIOD: Duration = Duration::from_secs(1);

/// The size of a notice, which is its kind and a [`CallHistory`] in numbers of eight bytes.
const NOTICE_BYTES: usize = 7 * 8;

pub(super) struct Peers {
    /// The peers, indexed by rank. This rank's own entry is `None`.
    peers: Vec<Option<Peer>>,
    last_progress: Instant,
}

struct Peer {
    link: TcpStream,
    /// The start of a notice, whose rest has yet to come.
    received: Vec<u8>,
    /// The bytes that the link has had no room for.
    unsent: Vec<u8>,
    /// The operations that this rank has queued with the peer. `announced` has those that the peer has been told of.
    ours: CallHistory,
    announced: CallHistory,
    /// The operations that the peer last said it has queued with this rank.
    theirs: CallHistory,
    is_leaving: bool,
    end: Option<End>,
}

enum End {
    Finished,
    Failed,
    /// The peer's link closed without a notice.
    Lost {
        at: Instant,
        cause: ErrorKind,
    },
}

/// A message in which a rank tells the others of its state.
#[derive(Clone, Copy)]
pub(super) enum Notice {
    /// The sender has queued more operations.
    Progress,
    /// The sender will queue no more operations.
    Leaving,
    /// The sender's operations have all ended.
    Finished,
    /// The sender has aborted its unfinished operations.
    Failed,
}

impl Peers {
    pub(super) fn new(links: Links) -> io::Result<Self> {
        links.iter().flatten().try_for_each(|link| link.set_nonblocking(true))?;
        Ok(Self { peers: links.into_iter().map(|link| link.map(Peer::new)).collect(), last_progress: Instant::now() })
    }

    fn by_rank(&self) -> impl Iterator<Item = (usize, &Peer)> {
        self.peers.iter().enumerate().filter_map(|(rank, peer)| Some((rank, peer.as_ref()?)))
    }

    /// Counts a call, unless a partner is known to be unable to match it.
    pub(super) fn take_turn(&mut self, call: Call) -> Result<Turn, Failure> {
        let turn = Turn::of(call, self.peers.len(), |rank| self.peers[rank].as_ref().map(|peer| peer.ours));
        self.check_within(turn, Duration::ZERO)?;
        for (rank, peer) in self.peers.iter_mut().enumerate() {
            peer.iter_mut().for_each(|peer| peer.ours.add(call, rank));
        }
        Ok(turn)
    }

    /// Fails if an operation that has not ended must be given up.
    pub(super) fn check(&self, turn: Turn) -> Result<(), Failure> {
        self.check_within(turn, GRACE)
    }

    fn check_within(&self, turn: Turn, grace: Duration) -> Result<(), Failure> {
        for (rank, peer) in self.by_rank().filter(|&(rank, _)| turn.involves(rank)) {
            match peer.end {
                Some(End::Failed) => return Err(Failure::PeerFailed { rank }),
                Some(End::Lost { at, cause }) if at.elapsed() >= grace => {
                    return Err(Failure::Peer { rank, cause: cause.into() });
                }
                _ if peer.is_leaving && !turn.is_matched(rank, peer.theirs) => return Err(Failure::PeerLeft { rank }),
                _ => {}
            }
        }
        Ok(())
    }

    /// Whether any peer has failed, or has gone without a notice.
    pub(super) fn has_failed_peer(&self) -> bool {
        self.by_rank().any(|(_, peer)| matches!(peer.end, Some(End::Failed | End::Lost { .. })))
    }

    /// Exchanges notices with the peers, without waiting. It fails if one of them has made other calls than this rank.
    pub(super) fn exchange_news(&mut self) -> Result<(), Failure> {
        let is_due = self.last_progress.elapsed() >= PROGRESS_PERIOD;
        if is_due {
            self.last_progress = Instant::now();
        }
        for peer in self.peers.iter_mut().flatten().filter(|peer| peer.end.is_none()) {
            peer.listen();
            peer.flush();
            if is_due && peer.unsent.is_empty() && peer.announced != peer.ours {
                peer.announce(Notice::Progress);
            }
        }
        let stray = self.by_rank().find(|(_, peer)| peer.ours.contradicts(peer.theirs));
        stray.map_or(Ok(()), |(rank, _)| Err(Failure::PeerDiffers { rank }))
    }

    pub(super) fn announce(&mut self, notice: Notice) {
        self.peers.iter_mut().flatten().for_each(|peer| peer.announce(notice));
    }
}

impl Peer {
    fn new(link: TcpStream) -> Self {
        let (received, unsent, [ours, announced, theirs]) = Default::default();
        Self { link, received, unsent, ours, announced, theirs, is_leaving: false, end: None }
    }

    fn announce(&mut self, notice: Notice) {
        let numbers = [notice as u64].into_iter().chain(self.ours.to_numbers().into_iter().flatten());
        self.unsent.extend(numbers.flat_map(u64::to_le_bytes));
        self.announced = self.ours;
        self.flush();
    }

    /// Sends what the link has room for. If the link has failed, listening finds that.
    fn flush(&mut self) {
        if !self.unsent.is_empty()
            && let Ok(sent) = self.link.write(&self.unsent)
        {
            self.unsent.drain(..sent);
        }
    }

    fn listen(&mut self) {
        let cause = self.link.read_to_end(&mut self.received).map_or_else(|it| it.kind(), |_| ErrorKind::UnexpectedEof);
        let (notices, rest) = self.received.as_chunks::<NOTICE_BYTES>();
        for notice in notices {
            let number = |index: usize| u64::from_le_bytes(notice.as_chunks().0[index]);
            self.theirs = CallHistory::from_numbers([1, 3, 5].map(|index| [number(index), number(index + 1)]));
            match number(0) {
                kind if kind == Notice::Progress as u64 => {}
                kind if kind == Notice::Leaving as u64 => self.is_leaving = true,
                kind if kind == Notice::Finished as u64 => self.end = Some(End::Finished),
                _ => self.end = Some(End::Failed),
            }
        }
        self.received = rest.to_vec();
        if cause != ErrorKind::WouldBlock {
            self.end.get_or_insert(End::Lost { at: Instant::now(), cause });
        }
    }
}
