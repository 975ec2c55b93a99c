//! Keeps what each kernel compiled to, so that a rebuild compiles only those that changed.
//!
//! The key is a hash of the front end's output, which is all that the passes and the back ends read, and of this build
//! of the compiler. The entries live in cargo's folder for that build, which `build.rs` empties.

use std::{
    fs,
    hash::Hash,
    io,
    path::{Path, PathBuf},
    process,
};

use serde::{Serialize, de::DeserializeOwned};
use siphasher::sip128::{Hasher128, SipHasher13};

/// A cache that cannot be read or written only makes builds slower.
pub(crate) struct Cache<'a>(&'a Path);

impl Cache<'static> {
    pub(crate) fn of_this_build() -> Self {
        Self(Path::new(concat!(env!("OUT_DIR"), "/cache")))
    }
}

impl Cache<'_> {
    /// `compile` must depend on nothing but `input`.
    pub(crate) fn get<I: Hash, T: Serialize + DeserializeOwned, E>(
        &self,
        input: I,
        compile: impl FnOnce(I) -> Result<T, E>,
    ) -> Result<T, E> {
        self.get_if(input, |_| true, compile)
    }

    /// The same, for an output that lists what else it was made from, so that `is_current` can look at that.
    pub(crate) fn get_if<I: Hash, T: Serialize + DeserializeOwned, E>(
        &self,
        input: I,
        is_current: impl FnOnce(&T) -> bool,
        compile: impl FnOnce(I) -> Result<T, E>,
    ) -> Result<T, E> {
        let entry = self.entry(&input);
        // Cargo builds a crate and its tests at once. The second to come waits for the first, and leaves its core to others.
        let _turn = fs::File::create(entry.with_extension("lock")).and_then(|file| file.lock().map(|()| file));
        // An entry that was cut short does not decode.
        if let Some(output) =
            fs::read(&entry).ok().and_then(|bytes| postcard::from_bytes(&bytes).ok()).filter(is_current)
        {
            return Ok(output);
        }
        let output = compile(input)?;
        let _ = write(&entry, &output);
        Ok(output)
    }

    fn entry(&self, input: &impl Hash) -> PathBuf {
        self.0.join(format!("{:032x}", digest(&(env!("KERNEL_COMPILER_BUILD"), input))))
    }
}

pub(crate) fn digest(value: &impl Hash) -> u128 {
    let mut hasher = SipHasher13::new();
    value.hash(&mut hasher);
    hasher.finish128().as_u128()
}

/// Another rustc may be reading the same entry, so it appears all at once.
fn write(entry: &Path, output: &impl Serialize) -> io::Result<()> {
    let draft = entry.with_extension(process::id().to_string());
    fs::write(&draft, postcard::to_allocvec(output).map_err(io::Error::other)?)?;
    fs::rename(draft, entry)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn get(cache: &Cache<'_>, input: u32, output: &str) -> String {
        cache.get(input, |_| Ok::<_, ()>(output.to_owned())).unwrap()
    }

    #[test]
    fn an_input_is_compiled_once_unless_its_entry_is_damaged() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache(folder.path());
        assert_eq!(cache.get(1, |_| Err::<String, _>("refused")), Err("refused"));
        assert_eq!(
            [get(&cache, 1, "first"), get(&cache, 2, "other"), get(&cache, 1, "again")],
            ["first", "other", "first"]
        );
        fs::File::options().write(true).open(cache.entry(&1u32)).unwrap().set_len(3).unwrap();
        assert_eq!([get(&cache, 1, "mended"), get(&cache, 1, "again")], ["mended", "mended"]);
    }

    #[test]
    fn a_folder_that_cannot_be_written_does_no_harm() {
        let folder = tempfile::tempdir().unwrap();
        let missing = folder.path().join("missing");
        assert_eq!([get(&Cache(&missing), 1, "first"), get(&Cache(&missing), 1, "second")], ["first", "second"]);
    }
}
