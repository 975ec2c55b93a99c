//! The handshake in which two ranks prove to each other that they belong to one job, without sending its secret.
//!
//! The listener sends a challenge, the caller answers with its signed greeting, and the listener signs that in turn.

use std::{
    env,
    ffi::OsString,
    io::{self, ErrorKind, Read, Write},
    net::TcpStream,
    time::{Duration, Instant},
};

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

/// The longest wait for the other side's first message. Whatever is slower is no rank, or will call again.
const PATIENCE: Duration = Duration::from_secs(5);

const PROTOCOL: &[u8; 8] = b"kranks-2";

type Nonce = [u8; 16];
type Signature = [u8; 32];

/// A greeting is sent as three numbers of eight bytes, and a nonce.
const GREETING_BYTES: usize = 24 + size_of::<Nonce>();

/// The key that a job's ranks share: what its launcher calls the job, and the user's `KERNEL_JOB_SECRET`.
pub(super) struct JobKey(Hmac<Sha256>);

/// The message in which a caller describes itself.
#[derive(Clone, Copy)]
pub(super) struct Greeting {
    pub(super) rank: u64,
    pub(super) ranks: u64,
    pub(super) is_gpu: bool,
}

/// The side that made a signature. Each side signs under its own name, so that a signature cannot be sent back as the
/// other's.
#[derive(Clone, Copy)]
enum Signer {
    Caller,
    Listener,
}

impl JobKey {
    pub(super) fn new(job: &[String]) -> Self {
        let secret = env::var_os("KERNEL_JOB_SECRET").map(OsString::into_encoded_bytes).unwrap_or_default();
        let key = [job.join("\0").into_bytes(), secret].join(&0);
        Self(Hmac::new_from_slice(&key).expect("a key may have any length"))
    }

    fn signature(&self, signer: Signer, challenge: &Nonce, greeting: &[u8]) -> Hmac<Sha256> {
        self.0.clone().chain_update([signer as u8]).chain_update(challenge).chain_update(greeting)
    }

    /// Greets the listener at the other end, which must prove within `patience` that it has this key too.
    pub(super) fn greet(&self, mut link: &TcpStream, own: Greeting, patience: Duration) -> io::Result<()> {
        // If nothing listens on a port that the system also gives to callers, a caller can be given that very port.
        if link.local_addr()? == link.peer_addr()? {
            return Err(ErrorKind::ConnectionRefused.into());
        }
        let stranger = |_| io::Error::other("what listens there is not of this job, or has another KERNEL_JOB_SECRET");
        let (mut protocol, mut challenge, mut reply) = ([0; _], Nonce::default(), Signature::default());
        link.set_read_timeout(Some(PATIENCE))?;
        link.read_exact(&mut protocol).and_then(|()| link.read_exact(&mut challenge)).map_err(stranger)?;
        if protocol != *PROTOCOL {
            return Err(stranger(ErrorKind::InvalidData.into()));
        }
        let numbers = [own.rank, own.ranks, own.is_gpu.into()].map(u64::to_le_bytes);
        let greeting = [numbers.as_flattened(), &nonce()?].concat();
        let signature = self.signature(Signer::Caller, &challenge, &greeting).finalize().into_bytes();
        link.write_all(&[&greeting[..], &signature[..]].concat())?;
        // The listener may now count this rank as present, so calling again would count as coming twice.
        link.set_read_timeout(Some(patience.max(PATIENCE)))?;
        link.read_exact(&mut reply).map_err(stranger)?;
        let verified = self.signature(Signer::Listener, &challenge, &greeting).verify_slice(&reply);
        verified.map_err(|_| stranger(ErrorKind::InvalidData.into()))?;
        link.set_read_timeout(None)
    }
}

/// A connection that has been challenged, and has yet to prove that it is a rank's. Nothing here waits for it.
pub(super) struct Caller {
    link: TcpStream,
    challenge: Nonce,
    received: Vec<u8>,
    since: Instant,
}

/// The state of a [`Caller`]'s handshake.
pub(super) enum Identity {
    Unknown(Caller),
    Rank(Greeting, TcpStream),
}

impl Caller {
    pub(super) fn challenge(mut link: TcpStream) -> io::Result<Self> {
        let challenge = nonce()?;
        link.set_nonblocking(true)?;
        link.write_all(&[&PROTOCOL[..], &challenge].concat())?;
        Ok(Self { link, challenge, received: Vec::new(), since: Instant::now() })
    }

    /// Reads what has come. A stranger gives an error, and its connection is closed.
    pub(super) fn identify(mut self, key: &JobKey) -> io::Result<Identity> {
        let missing = GREETING_BYTES + size_of::<Signature>() - self.received.len();
        match (&self.link).take(missing as u64).read_to_end(&mut self.received) {
            Err(error) if error.kind() == ErrorKind::WouldBlock && self.since.elapsed() < PATIENCE => {
                return Ok(Identity::Unknown(self));
            }
            result => result?,
        };
        let (greeting, signature) = self.received.split_at_checked(GREETING_BYTES).ok_or(ErrorKind::UnexpectedEof)?;
        let verified = key.signature(Signer::Caller, &self.challenge, greeting).verify_slice(signature);
        verified.map_err(|_| ErrorKind::InvalidData)?;
        self.link.set_nonblocking(false)?;
        self.link.write_all(&key.signature(Signer::Listener, &self.challenge, greeting).finalize().into_bytes())?;
        let [rank, ranks, is_gpu] = std::array::from_fn(|index| u64::from_le_bytes(greeting.as_chunks().0[index]));
        Ok(Identity::Rank(Greeting { rank, ranks, is_gpu: is_gpu != 0 }, self.link))
    }
}

fn nonce() -> io::Result<Nonce> {
    let mut nonce = Nonce::default();
    getrandom::fill(&mut nonce).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(nonce)
}

#[test]
fn a_connection_to_itself_counts_as_refused() {
    use socket2::{Domain, Socket, Type};
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    socket.bind(&std::net::SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
    socket.connect(&socket.local_addr().unwrap()).unwrap();
    let greeted = JobKey::new(&[]).greet(&socket.into(), Greeting { rank: 1, ranks: 2, is_gpu: false }, PATIENCE);
    assert_eq!(greeted.unwrap_err().kind(), ErrorKind::ConnectionRefused);
}
