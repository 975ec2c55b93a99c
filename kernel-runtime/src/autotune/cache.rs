//! The choices that have been made, in memory and on disk. A file that is missing, damaged or cannot be written only
//! costs new trials.

use std::{collections::BTreeMap, env, fs, path::PathBuf, process, sync::Mutex};

use super::Problem;
use crate::{Device, backend::lock};

/// A new form of key or of entry needs a new one.
const FOLDER: &str = "autotune-1";

static CHOICES: Mutex<BTreeMap<u64, usize>> = Mutex::new(BTreeMap::new());

/// The position of the best of `count` candidates.
pub(super) fn find(problem: &Problem, device: &Device, count: usize) -> Option<usize> {
    let (key, is_valid) = (problem.quick_key(device), |&index: &usize| index < count);
    let known = lock(&CHOICES).get(&key).copied();
    known.filter(is_valid).or_else(|| {
        // The line's end shows that it is whole.
        let index = fs::read_to_string(path(problem, device)?).ok()?.strip_suffix('\n')?.parse().ok();
        index.filter(is_valid).inspect(|&index| _ = lock(&CHOICES).insert(key, index))
    })
}

pub(super) fn keep(problem: &Problem, device: &Device, index: usize) {
    // Held while writing, so that this process has one draft at a time.
    let mut choices = lock(&CHOICES);
    choices.insert(problem.quick_key(device), index);
    if let Some(path) = path(problem, device) {
        let draft = path.with_extension(process::id().to_string());
        let written =
            path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&draft, format!("{index}\n")));
        if written.and_then(|()| fs::rename(&draft, path)).is_err() {
            let _ = fs::remove_file(draft);
        }
    }
}

fn path(problem: &Problem, device: &Device) -> Option<PathBuf> {
    let setting = |name| env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
    let users = || match env::consts::OS {
        "windows" => setting("LOCALAPPDATA"),
        "macos" => Some(env::home_dir()?.join("Library/Caches")),
        _ => setting("XDG_CACHE_HOME").filter(|it| it.is_absolute()).or_else(|| Some(env::home_dir()?.join(".cache"))),
    };
    let root = setting("KERNEL_CACHE_DIR").or_else(|| Some(users()?.join(env!("CARGO_PKG_NAME"))))?;
    Some(root.join(FOLDER).join(format!("{:016x}", problem.lasting_key(device))))
}
