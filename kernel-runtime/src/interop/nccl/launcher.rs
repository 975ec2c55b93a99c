//! Reads the rank and the job from the environment variables that a launcher sets.

use std::{env, ffi::c_int, net::IpAddr, num::NonZeroU32, str::FromStr, time::Duration};

use super::{Failure, RankId};

/// The names of one launcher's variables.
struct Launcher {
    rank: &'static str,
    ranks: &'static str,
    local_rank: &'static str,
    spread: Spread,
    /// The variables that name the job or hold its secret, and so are the same for all its ranks.
    job: &'static [&'static str],
}

/// The variable that tells whether a job has several machines.
enum Spread {
    LocalRanks(&'static str),
    Machines(&'static str),
}

/// The variables of torchrun, Open MPI, MPICH and Slurm. One launcher may run within a later one.
const LAUNCHERS: [Launcher; 4] = [
    Launcher {
        rank: "RANK",
        ranks: "WORLD_SIZE",
        local_rank: "LOCAL_RANK",
        spread: Spread::LocalRanks("LOCAL_WORLD_SIZE"),
        job: &["TORCHELASTIC_RUN_ID"],
    },
    Launcher {
        rank: "OMPI_COMM_WORLD_RANK",
        ranks: "OMPI_COMM_WORLD_SIZE",
        local_rank: "OMPI_COMM_WORLD_LOCAL_RANK",
        spread: Spread::LocalRanks("OMPI_COMM_WORLD_LOCAL_SIZE"),
        // The last is a random key, up to version 4.
        job: &["PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_precondition_transports"],
    },
    // `srun --mpi=pmi2` sets the first two as well, and leaves the rest to Slurm's own.
    Launcher {
        rank: "PMI_RANK",
        ranks: "PMI_SIZE",
        local_rank: "MPI_LOCALRANKID",
        spread: Spread::LocalRanks("MPI_LOCALNRANKS"),
        job: &[],
    },
    // A batch script has `SLURM_PROCID` too, but only the tasks of `srun` have a step.
    Launcher {
        rank: "SLURM_PROCID",
        ranks: "SLURM_STEP_NUM_TASKS",
        local_rank: "SLURM_LOCALID",
        spread: Spread::Machines("SLURM_STEP_NUM_NODES"),
        job: &["SLURM_JOB_ID", "SLURM_STEP_ID"],
    },
];

/// The default of `MASTER_PORT`. torchrun's own store listens on `MASTER_PORT`, so the ranks take the next.
const MASTER_PORT: u16 = 29500;

const LOOPBACK: &str = "127.0.0.1";

#[derive(Debug, PartialEq)]
pub(super) struct Launch {
    pub(super) rank_id: RankId,
    pub(super) local_rank: usize,
    pub(super) host: String,
    pub(super) port: u16,
    /// The values that tell this job from others. The list is empty if the launcher gives none.
    pub(super) job: Vec<String>,
}

/// An operation waits this long for other ranks, unless the user says otherwise.
const TIMEOUT: Duration = Duration::from_secs(600);

/// A reader of environment variables, for which an empty variable counts as unset.
struct Variables<F>(F);

impl<F: Fn(&str) -> Option<String>> Variables<F> {
    fn text(&self, name: &str) -> Option<String> {
        self.0(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    fn number<T: FromStr>(&self, name: &'static str) -> Result<Option<T>, Failure> {
        let value = self.text(name);
        value.as_deref().map(str::parse).transpose().map_err(|_| Failure::BadVariable { name, value })
    }

    fn required(&self, name: &'static str) -> Result<usize, Failure> {
        self.number(name)?.ok_or(Failure::BadVariable { name, value: None })
    }

    fn is_spread(&self, launcher: &Launcher, ranks: usize) -> Result<Option<bool>, Failure> {
        Ok(match launcher.spread {
            Spread::LocalRanks(name) => self.number(name)?.map(|local: usize| local < ranks),
            Spread::Machines(name) => self.number(name)?.map(|machines: usize| machines > 1),
        })
    }
}

impl Launch {
    pub(super) fn from_env() -> Result<Self, Failure> {
        Self::read(|name| env::var(name).ok())
    }

    /// Whether the ranks know rank 0 by its machine's name, and not by an address.
    pub(super) fn has_host_name(&self) -> bool {
        self.host.parse::<IpAddr>().is_err()
    }

    fn read(variable: impl Fn(&str) -> Option<String>) -> Result<Self, Failure> {
        let variables = Variables(variable);
        let rank_id = match LAUNCHERS.iter().find(|launcher| variables.text(launcher.ranks).is_some()) {
            Some(it) => RankId { rank: variables.required(it.rank)?, ranks: variables.required(it.ranks)? },
            None => RankId { rank: 0, ranks: 1 },
        };

        // An outer launcher with as many ranks has started these very processes, so it fills in what the inner leaves
        // out.
        let (mut local_rank, mut is_spread, mut job) = (None, None, Vec::new());
        for launcher in LAUNCHERS.iter().filter(|it| variables.number(it.ranks).ok() == Some(Some(rank_id.ranks))) {
            if local_rank.is_none() {
                local_rank = variables.number(launcher.local_rank)?;
            }
            if is_spread.is_none() {
                is_spread = variables.is_spread(launcher, rank_id.ranks)?;
            }
            if job.is_empty() {
                job.extend(launcher.job.iter().filter_map(|name| variables.text(name)));
            }
        }
        let local_rank = local_rank.unwrap_or(rank_id.rank);
        // MPICH does not name a job, but on one machine all of its ranks have a socket from the same process.
        if job.is_empty() && is_spread == Some(false) {
            job.extend(variables.number("PMI_FD").ok().flatten().and_then(peer_process).map(|it| it.to_string()));
        }

        let host = match (is_spread, variables.text("MASTER_ADDR")) {
            (Some(false), _) => LOOPBACK.into(),
            (_, Some(host)) => host,
            (None, None) if local_rank == rank_id.rank => LOOPBACK.into(),
            (_, None) => return Err(Failure::NoMasterAddress),
        };
        let port = variables.number("MASTER_PORT")?.unwrap_or(MASTER_PORT).checked_add(1);
        let port = port.ok_or(Failure::BadVariable { name: "MASTER_PORT", value: variables.text("MASTER_PORT") })?;
        Ok(Self { rank_id, local_rank, host, port, job })
    }
}

/// Reads how long an operation may wait for other ranks.
pub(super) fn timeout() -> Result<Duration, Failure> {
    let seconds = Variables(|name: &str| std::env::var(name).ok()).number::<NonZeroU32>("KERNEL_RANK_TIMEOUT")?;
    Ok(seconds.map_or(TIMEOUT, |seconds| Duration::from_secs(seconds.get().into())))
}

/// Gives the process at the other end of a Unix socket.
fn peer_process(socket: c_int) -> Option<libc::pid_t> {
    let (mut peer, mut size) = (libc::ucred { pid: 0, uid: 0, gid: 0 }, size_of::<libc::ucred>() as libc::socklen_t);
    // SAFETY: it writes at most `size` bytes, and fails for a descriptor that is not a socket's.
    let status =
        unsafe { libc::getsockopt(socket, libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut size) };
    (status == 0 && peer.pid != 0).then_some(peer.pid)
}

#[cfg(test)]
fn launch_with(variables: &str) -> Result<Launch, Failure> {
    Launch::read(|name| variables.split(' ').find_map(|it| it.strip_prefix(name)?.strip_prefix('=')).map(String::from))
}

#[test]
fn each_launcher_is_understood() {
    let read = |variables: &str| match launch_with(variables) {
        Ok(Launch { rank_id, local_rank, host, port, .. }) => {
            format!("{}/{} {local_rank} {host}:{port}", rank_id.rank, rank_id.ranks)
        }
        Err(failure) => failure.to_string(),
    };
    assert_eq!(read("SLURM_PROCID=0"), "0/1 0 127.0.0.1:29501");
    assert_eq!(read("RANK=5 WORLD_SIZE=8 LOCAL_RANK=1 MASTER_ADDR=a MASTER_PORT=7 PMI_SIZE=2"), "5/8 1 a:8");
    assert_eq!(
        read("OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2 OMPI_COMM_WORLD_LOCAL_SIZE=2"),
        "1/2 1 127.0.0.1:29501"
    );
    assert_eq!(read("RANK=1 WORLD_SIZE=3 LOCAL_RANK=2 LOCAL_WORLD_SIZE=3"), "1/3 2 127.0.0.1:29501");
    assert_eq!(read("SLURM_PROCID=3 SLURM_STEP_NUM_TASKS=4 SLURM_LOCALID=1 MASTER_ADDR=b"), "3/4 1 b:29501");
    let pmi2 = "PMI_RANK=5 PMI_SIZE=8 SLURM_PROCID=5 SLURM_STEP_NUM_TASKS=8 SLURM_LOCALID=1 SLURM_STEP_NUM_NODES=2";
    assert_eq!(read(&format!("{pmi2} MASTER_ADDR=b")), "5/8 1 b:29501");
    assert!(read(pmi2).contains("set MASTER_ADDR"));
    assert!(
        read("SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2 SLURM_LOCALID=0 SLURM_STEP_NUM_NODES=2").contains("MASTER_ADDR")
    );
    assert_eq!(read("RANK=1 WORLD_SIZE=2 LOCAL_WORLD_SIZE=2 MASTER_ADDR=a"), "1/2 1 127.0.0.1:29501");
    assert_eq!(
        read("SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 SLURM_STEP_NUM_NODES=1 MASTER_ADDR=a"),
        "1/2 1 127.0.0.1:29501"
    );
    assert!(read("PMI_RANK=0 PMI_SIZE=4 MPI_LOCALNRANKS=2").contains("set MASTER_ADDR"));
    assert!(read("WORLD_SIZE=4").contains("RANK is not set"));
    assert!(read("RANK=one WORLD_SIZE=4").contains("RANK is \"one\""));
    assert!(read("MASTER_PORT=65535").contains("MASTER_PORT is \"65535\""));
}

#[test]
fn a_job_is_named_by_the_launcher_of_its_ranks() {
    use std::os::{fd::AsRawFd, unix::net::UnixStream};
    let job = |variables: &str| launch_with(&format!("{variables} SLURM_JOB_ID=7 SLURM_STEP_ID=0")).ok().unwrap().job;
    assert_eq!(job("RANK=0 WORLD_SIZE=2 TORCHELASTIC_RUN_ID=a SLURM_STEP_NUM_TASKS=2"), ["a"]);
    assert_eq!(job("OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=2 PMIX_NAMESPACE=b"), ["b"]);
    assert_eq!(job("PMI_RANK=0 PMI_SIZE=2 SLURM_STEP_NUM_TASKS=2"), ["7", "0"]);
    assert_eq!(job("RANK=0 WORLD_SIZE=2 SLURM_STEP_NUM_TASKS=1"), [""; 0]);
    let (socket, _other) = UnixStream::pair().unwrap();
    let mpich = format!("PMI_RANK=0 PMI_SIZE=2 MPI_LOCALNRANKS=2 PMI_FD={}", socket.as_raw_fd());
    assert_eq!(job(&mpich), [std::process::id().to_string()]);
}
