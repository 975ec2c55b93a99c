//! The choices that have been made, in memory and on disk. A file that is missing, damaged or cannot be written only
//! costs new trials.

use std::{collections::BTreeMap, sync::Mutex};

use super::Problem;
use crate::{
    Device,
    util::{disk_cache, lock},
};

/// The cache's folder for choices. Its number must change with the form of a key or an entry.
const FOLDER: &str = "autotune-1";

static CHOICES: Mutex<BTreeMap<u64, usize>> = Mutex::new(BTreeMap::new());

/// The position of the best of `count` candidates.
pub(super) fn find(problem: &Problem, device: &Device, count: usize) -> Option<usize> {
    let (key, is_valid) = (problem.quick_key(device), |&index: &usize| index < count);
    let known = lock(&CHOICES).get(&key).copied();
    known.filter(is_valid).or_else(|| {
        // The line's end shows that it is whole.
        let index =
            String::from_utf8(disk_cache::read(&entry(problem, device))?).ok()?.strip_suffix('\n')?.parse().ok();
        index.filter(is_valid).inspect(|&index| _ = lock(&CHOICES).insert(key, index))
    })
}

pub(super) fn keep(problem: &Problem, device: &Device, index: usize) {
    lock(&CHOICES).insert(problem.quick_key(device), index);
    disk_cache::write(&entry(problem, device), format!("{index}\n").as_bytes());
}

fn entry(problem: &Problem, device: &Device) -> String {
    format!("{FOLDER}/{:016x}", problem.lasting_key(device))
}
