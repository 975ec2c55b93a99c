//! A small map that only grows, so that it is read without a lock.

use std::sync::OnceLock;

/// One value for each of a few keys.
pub(crate) struct OnceMap<K, V>(OnceLock<Box<(K, V, Self)>>);

impl<K, V> Default for OnceMap<K, V> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<K: Copy + PartialEq, V> OnceMap<K, V> {
    /// Gives the key's value, which `new` makes at the key's first use.
    #[inline]
    pub(crate) fn get_or_insert_with(&self, key: K, new: impl Fn() -> V) -> &V {
        let mut rest = self;
        loop {
            let (known, value, next) = &**rest.0.get_or_init(|| Box::new((key, new(), Self::default())));
            if *known == key {
                return value;
            }
            rest = next;
        }
    }
}
