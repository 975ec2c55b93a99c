//! Counts the operations between two ranks, so that each can tell whether the other has made the same calls.

use std::hash::{Hash, Hasher};

use siphasher::sip::SipHasher13;

/// An operation, as far as its ranks must agree about it.
#[derive(Clone, Copy, Hash)]
pub(super) enum Call {
    Join,
    AllReduce { bytes: usize, type_code: i32, op_code: i32 },
    Broadcast { bytes: usize, root: usize },
    AllGather { bytes: usize },
    Exchange { send: Option<Transfer>, receive: Option<Transfer> },
}

/// One side of an exchange.
#[derive(Clone, Copy, Hash)]
pub(super) struct Transfer {
    pub(super) peer: usize,
    pub(super) bytes: usize,
}

/// The operations that one rank has queued with one other.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct CallHistory {
    collectives: Series,
    sends: Series,
    receives: Series,
}

/// The number of operations of one kind, and a hash of their arguments.
#[derive(Clone, Copy, Default, PartialEq)]
struct Series {
    count: u64,
    digest: u64,
}

/// An operation's place among this rank's, counted from 1. It ends only if its partners queue as many to match.
#[derive(Clone, Copy)]
pub(super) enum Turn {
    Collective(u64),
    /// A send and a receive, each with its peer's rank and the count of such transfers with that peer.
    Exchange {
        send: Option<(usize, u64)>,
        receive: Option<(usize, u64)>,
    },
}

impl Series {
    fn add(&mut self, arguments: impl Hash) {
        let mut hasher = SipHasher13::new();
        (self.digest, arguments).hash(&mut hasher);
        *self = Self { count: self.count + 1, digest: hasher.finish() };
    }
}

impl CallHistory {
    /// Counts a call, as far as the rank `peer` takes part in it.
    pub(super) fn add(&mut self, call: Call, peer: usize) {
        let Call::Exchange { send, receive } = call else { return self.collectives.add(call) };
        for (series, transfer) in [(&mut self.sends, send), (&mut self.receives, receive)] {
            transfer.filter(|it| it.peer == peer).inspect(|it| series.add(it.bytes));
        }
    }

    /// Whether the other end's history is known to be of other calls. Only series of one length can be compared.
    pub(super) fn contradicts(self, theirs: Self) -> bool {
        let pairs =
            [(self.collectives, theirs.collectives), (self.sends, theirs.receives), (self.receives, theirs.sends)];
        pairs.into_iter().any(|(a, b)| a.count == b.count && a.digest != b.digest)
    }

    pub(super) fn to_numbers(self) -> [[u64; 2]; 3] {
        [self.collectives, self.sends, self.receives].map(|series| [series.count, series.digest])
    }

    pub(super) fn from_numbers(numbers: [[u64; 2]; 3]) -> Self {
        let [collectives, sends, receives] = numbers.map(|[count, digest]| Series { count, digest });
        Self { collectives, sends, receives }
    }
}

impl Turn {
    /// Gives the turn that a call would have. `ours` has this rank's history with each peer, and none with itself.
    pub(super) fn of(call: Call, ranks: usize, ours: impl Fn(usize) -> Option<CallHistory>) -> Self {
        match call {
            Call::Exchange { send, receive } => Self::Exchange {
                send: send.and_then(|it| Some((it.peer, ours(it.peer)?.sends.count + 1))),
                receive: receive.and_then(|it| Some((it.peer, ours(it.peer)?.receives.count + 1))),
            },
            _ => Self::Collective((0..ranks).find_map(ours).unwrap_or_default().collectives.count + 1),
        }
    }

    pub(super) fn involves(self, peer: usize) -> bool {
        !self.is_matched(peer, CallHistory::default())
    }

    /// Whether a peer with this history has queued its part.
    pub(super) fn is_matched(self, peer: usize, theirs: CallHistory) -> bool {
        let has =
            |series: Series, side: Option<(usize, u64)>| side.is_none_or(|it| it.0 != peer || it.1 <= series.count);
        match self {
            Self::Collective(count) => count <= theirs.collectives.count,
            Self::Exchange { send, receive } => has(theirs.receives, send) && has(theirs.sends, receive),
        }
    }
}
