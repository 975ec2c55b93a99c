//! Hopper's own features: the tensor memory accelerator, barriers in memory, clusters, and products by warpgroups.
//!
//! They work asynchronously, so most are `unsafe`. A kernel that uses one needs `arch = "sm_90a"`, and only such a GPU
//! runs it. A [`Barrier`], [`sync_named`] and [`take_registers`] would wait for ever for a thread that has panicked, so
//! a launch that uses one is refused if it could panic.

mod barrier;
mod copy;
mod memory;
mod multiply;
mod threads;

pub use self::{
    barrier::barriers::{Barrier, Ring, Turn},
    copy::engine::{TensorMap, commit_stores, publish_to_engine, wait_for_store_reads, wait_for_stores},
    memory::places::{Arena, Shared, Tile},
    multiply::products::{Factor, Sums, begin_products, commit_products, wait_for_products},
    threads::teams::{
        GROUP, cluster_rank, give_up_registers, signal_named, sync_cluster, sync_named, take_registers, warp_in_block,
    },
};
