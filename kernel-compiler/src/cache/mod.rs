//! Keeps what each kernel compiled to, so that a rebuild compiles only those that changed.
//!
//! The key is a hash of the front end's output, which is all that the passes and the back ends read, and of the
//! compiler's own code. An entry is a checksum and then the output, in cargo's folder for this crate.

mod identity;

use std::{
    fs,
    hash::Hash,
    io,
    path::{Path, PathBuf},
    process,
    sync::LazyLock,
};

use serde::{Serialize, de::DeserializeOwned};
use siphasher::sip128::{Hasher128, SipHasher13};

/// A folder of compiled kernels. A cache that cannot be read or written only makes builds slower.
pub(crate) struct Cache<'a> {
    folder: &'a Path,
    /// The hash of the compiler. Without one, nothing is read or kept.
    compiler: Option<u128>,
}

impl Cache<'static> {
    pub(crate) fn of_this_build() -> Self {
        static COMPILER: LazyLock<Option<u128>> = LazyLock::new(identity::of_this_compiler);
        Self { folder: Path::new(concat!(env!("OUT_DIR"), "/cache")), compiler: *COMPILER }
    }
}

impl Cache<'_> {
    /// Finds the output for `input`, or else compiles and stores it. `compile` must depend on nothing but `input`.
    pub(crate) fn get<I: Hash, T: Serialize + DeserializeOwned, E>(
        &self,
        input: I,
        compile: impl FnOnce(I) -> Result<T, E>,
    ) -> Result<T, E> {
        self.get_if(input, |_| true, compile)
    }

    /// Works as [`get`](Self::get) does, but compiles again unless `is_current` accepts the stored output. This suits an
    /// output that lists the other files that it was made from.
    pub(crate) fn get_if<I: Hash, T: Serialize + DeserializeOwned, E>(
        &self,
        input: I,
        is_current: impl FnOnce(&T) -> bool,
        compile: impl FnOnce(I) -> Result<T, E>,
    ) -> Result<T, E> {
        let Some(entry) = self.entry(&input) else { return compile(input) };
        // Cargo builds a crate and its tests at once. The second to come waits for the first, and leaves its core to others.
        let _turn = fs::File::create(entry.with_extension("lock")).and_then(|file| file.lock().map(|()| file));
        if let Some(output) = read(&entry).filter(is_current) {
            return Ok(output);
        }
        let output = compile(input)?;
        let _ = write(&entry, &output);
        Ok(output)
    }

    fn entry(&self, input: &impl Hash) -> Option<PathBuf> {
        Some(self.folder.join(format!("{:032x}", digest(&(self.compiler?, input)))))
    }
}

pub(crate) fn digest(value: &impl Hash) -> u128 {
    let mut hasher = SipHasher13::new();
    value.hash(&mut hasher);
    hasher.finish128().as_u128()
}

/// Hashes an entry's output. Its name is hashed too, so that one entry cannot pass for another.
fn checksum(entry: &Path, output: &[u8]) -> [u8; 16] {
    digest(&(entry.file_name(), output)).to_le_bytes()
}

/// Gives an entry's output, unless it is missing or damaged.
fn read<T: DeserializeOwned>(entry: &Path) -> Option<T> {
    let bytes = fs::read(entry).ok()?;
    let (_, output) = bytes.split_first_chunk().filter(|(sum, output)| **sum == checksum(entry, output))?;
    postcard::from_bytes(output).ok()
}

/// Writes an entry by renaming a complete file, since another rustc may be reading it.
fn write(entry: &Path, output: &impl Serialize) -> io::Result<()> {
    let (draft, output) = (entry.with_extension(process::id().to_string()), postcard::to_allocvec(output));
    let output = output.map_err(io::Error::other)?;
    fs::write(&draft, [&checksum(entry, &output), &output[..]].concat())?;
    fs::rename(draft, entry)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cache_in(folder: &Path) -> Cache<'_> {
        Cache { folder, compiler: Some(1) }
    }

    fn get(cache: &Cache<'_>, input: u32, output: &str) -> String {
        cache.get(input, |_| Ok::<_, ()>(output.to_owned())).unwrap()
    }

    #[test]
    fn an_input_is_compiled_once_unless_its_entry_is_damaged() {
        let folder = tempfile::tempdir().unwrap();
        let cache = cache_in(folder.path());
        assert_eq!(cache.get(1, |_| Err::<String, _>("refused")), Err("refused"));
        assert_eq!(
            [get(&cache, 1, "first"), get(&cache, 2, "other"), get(&cache, 1, "again")],
            ["first", "other", "first"]
        );
        let [entry, other] = [1u32, 2].map(|input| cache.entry(&input).unwrap());
        let whole = fs::read(&entry).unwrap();
        let mut damaged = vec![whole[..3].to_vec(), vec![0; whole.len()], fs::read(other).unwrap()];
        for position in 0..whole.len() {
            let mut changed = whole.clone();
            changed[position] ^= 1;
            damaged.push(changed);
        }
        for bytes in damaged {
            fs::write(&entry, &bytes).unwrap();
            assert_eq!([get(&cache, 1, "mended"), get(&cache, 1, "again")], ["mended", "mended"], "{bytes:?}");
        }
    }

    #[test]
    fn an_entry_serves_only_the_compiler_that_made_it() {
        let folder = tempfile::tempdir().unwrap();
        let builds = [(Some(1), "a"), (Some(2), "b"), (Some(1), "c"), (None, "d"), (None, "e")];
        let outputs = builds.map(|(compiler, output)| get(&Cache { folder: folder.path(), compiler }, 1, output));
        assert_eq!(outputs, ["a", "b", "a", "d", "e"]);
    }

    #[test]
    fn a_folder_that_cannot_be_written_does_no_harm() {
        let folder = tempfile::tempdir().unwrap();
        let missing = folder.path().join("missing");
        assert_eq!([get(&cache_in(&missing), 1, "first"), get(&cache_in(&missing), 1, "second")], ["first", "second"]);
    }
}
