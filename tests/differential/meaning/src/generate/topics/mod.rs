//! The parts of Rust that programs are about, a file for each.

mod assignments;
mod atomics;
mod closures;
mod constants;
mod derives;
mod enums;
mod instances;
mod iterators;
mod literals;
mod members;
mod paths;

use super::Generator;

/// A topic's name, and the function that writes its items and probes.
type Topic = (&'static str, fn(&mut Generator));

/// The topics that seeds take in turn. Those with more to explore come more often.
pub(super) const TOPICS: &[Topic] = &[
    ("paths", paths::write),
    ("members", members::write),
    ("derives", derives::write),
    ("closures", closures::write),
    ("instances", instances::write),
    ("paths", paths::write),
    ("members", members::write),
    ("assignments", assignments::write),
    ("constants", constants::write),
    ("enums", enums::write),
    ("paths", paths::write),
    ("members", members::write),
    ("derives", derives::write),
    ("iterators", iterators::write),
    ("atomics", atomics::write),
    ("paths", paths::write),
    ("members", members::write),
    ("literals", literals::write),
    ("instances", instances::write),
    ("derives", derives::write),
];
