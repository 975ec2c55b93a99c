//! What the sanitizer finds, and what it leaves alone.

#![allow(clippy::needless_range_loop, reason = "kernels index as their CUDA originals do")]

#[macro_use]
mod pair;

mod benchmarks;
mod correct;
mod deleted_barriers;
mod global_races;
mod missed_barriers;
mod ordering;
mod overflow;
mod shared_races;
mod unchecked;
mod unwritten;
mod versus_nvidia;
mod waits;

use self::pair::Pair;

fn all_pairs() -> Vec<Pair> {
    let topics = [
        shared_races::pairs,
        global_races::pairs,
        ordering::pairs,
        unwritten::pairs,
        missed_barriers::pairs,
        waits::pairs,
        unchecked::pairs,
        overflow::pairs,
    ];
    topics.iter().flat_map(|pairs| pairs()).collect()
}

#[test]
fn the_manual_lists_every_pair() {
    let manual = include_str!("../../../docs/debugging.md");
    for Pair { name, mistake, .. } in all_pairs() {
        assert!(manual.contains(&format!("| `{name}` | {mistake} |")), "docs/debugging.md lacks `{name}`: {mistake}");
    }
}
