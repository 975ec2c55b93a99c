//! The files that spare a later process some work. One that is missing or cannot be written only costs that work.

use std::{
    env, fs,
    path::PathBuf,
    process,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

/// Reads the file at a path inside the cache. The caller must check that the contents are whole.
pub(crate) fn read(entry: &str) -> Option<Vec<u8>> {
    fs::read(root()?.join(entry)).ok()
}

/// Writes the file at a path inside the cache. The file appears all at once, since another process may be reading it.
pub(crate) fn write(entry: &str, contents: &[u8]) {
    static DRAFTS: AtomicUsize = AtomicUsize::new(0);
    let Some(path) = root().map(|root| root.join(entry)) else { return };
    let draft = path.with_extension(format!("{}-{}", process::id(), DRAFTS.fetch_add(1, Relaxed)));
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&draft, contents));
    if written.and_then(|()| fs::rename(&draft, path)).is_err() {
        let _ = fs::remove_file(draft);
    }
}

fn root() -> Option<PathBuf> {
    let setting = |name| env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
    let users = || match env::consts::OS {
        "windows" => setting("LOCALAPPDATA"),
        "macos" => Some(env::home_dir()?.join("Library/Caches")),
        _ => setting("XDG_CACHE_HOME").filter(|it| it.is_absolute()).or_else(|| Some(env::home_dir()?.join(".cache"))),
    };
    setting("KERNEL_CACHE_DIR").or_else(|| Some(users()?.join(env!("CARGO_PKG_NAME"))))
}
