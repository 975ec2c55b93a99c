//! What a launcher tells its processes, in their environment.

use std::{env, str::FromStr};

use super::{Failure, Seat};

/// The rank, the number of ranks, and the same two on this machine: of torchrun, Open MPI, MPICH and Slurm. One launcher may
/// run within a later one.
const VARIABLES: [[&str; 4]; 4] = [
    ["RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"],
    ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"],
    ["PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"],
    // A batch script has `SLURM_PROCID` too, but only the tasks of `srun` have a step. It lists the tasks on each machine.
    ["SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", ""],
];

/// torchrun's own store listens on `MASTER_PORT`, so the ranks take the next.
const MASTER_PORT: u16 = 29500;

#[derive(Debug, PartialEq)]
pub(super) struct Launch {
    pub(super) seat: Seat,
    pub(super) local_rank: usize,
    pub(super) host: String,
    pub(super) port: u16,
}

impl Launch {
    pub(super) fn from_env() -> Result<Self, Failure> {
        Self::read(|name| env::var(name).ok())
    }

    fn read(variable: impl Fn(&str) -> Option<String>) -> Result<Self, Failure> {
        let text = |name| variable(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
        let required = |name| number(name, text(name))?.ok_or(Failure::BadVariable { name, value: None });
        let (seat, local_rank, local_ranks) = match VARIABLES.into_iter().find(|names| text(names[1]).is_some()) {
            Some([rank, ranks, local_rank, local_ranks]) => {
                let seat = Seat { rank: required(rank)?, ranks: required(ranks)? };
                (
                    seat,
                    number(local_rank, text(local_rank))?.unwrap_or(seat.rank),
                    number(local_ranks, text(local_ranks))?,
                )
            }
            None => (Seat { rank: 0, ranks: 1 }, 0, None),
        };
        // Open MPI may number the ranks of one machine in two orders.
        let is_spread = local_ranks.map_or(local_rank != seat.rank, |local: usize| local < seat.ranks);
        let host = text("MASTER_ADDR").or((!is_spread).then(|| "127.0.0.1".into())).ok_or(Failure::NoMasterAddress)?;
        let port = number("MASTER_PORT", text("MASTER_PORT"))?.unwrap_or(MASTER_PORT).checked_add(1);
        let port = port.ok_or(Failure::BadVariable { name: "MASTER_PORT", value: text("MASTER_PORT") })?;
        Ok(Self { seat, local_rank, host, port })
    }
}

fn number<T: FromStr>(name: &'static str, value: Option<String>) -> Result<Option<T>, Failure> {
    value.as_deref().map(str::parse).transpose().map_err(|_| Failure::BadVariable { name, value })
}

#[test]
fn each_launcher_is_understood() {
    let read = |variables: &str| {
        let find =
            |name: &str| variables.split(' ').find_map(|it| it.strip_prefix(name)?.strip_prefix('=')).map(String::from);
        match Launch::read(find) {
            Ok(Launch { seat, local_rank, host, port }) => {
                format!("{}/{} {local_rank} {host}:{port}", seat.rank, seat.ranks)
            }
            Err(failure) => failure.to_string(),
        }
    };
    assert_eq!(read("SLURM_PROCID=0"), "0/1 0 127.0.0.1:29501");
    assert_eq!(read("RANK=5 WORLD_SIZE=8 LOCAL_RANK=1 MASTER_ADDR=a MASTER_PORT=7 PMI_SIZE=2"), "5/8 1 a:8");
    assert_eq!(
        read("OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2 OMPI_COMM_WORLD_LOCAL_SIZE=2"),
        "1/2 1 127.0.0.1:29501"
    );
    assert_eq!(read("RANK=1 WORLD_SIZE=3 LOCAL_RANK=2 LOCAL_WORLD_SIZE=3"), "1/3 2 127.0.0.1:29501");
    assert_eq!(read("SLURM_PROCID=3 SLURM_STEP_NUM_TASKS=4 SLURM_LOCALID=1 MASTER_ADDR=b"), "3/4 1 b:29501");
    assert!(read("PMI_RANK=0 PMI_SIZE=4 MPI_LOCALNRANKS=2").contains("set MASTER_ADDR"));
    assert!(read("WORLD_SIZE=4").contains("RANK is not set"));
    assert!(read("RANK=one WORLD_SIZE=4").contains("RANK is \"one\""));
    assert!(read("MASTER_PORT=65535").contains("MASTER_PORT is \"65535\""));
}
