//! A summary of how a kernel's arguments are laid out, which the compiler and rustc each work out for themselves.

/// A hash of a sequence of scalars and buffers. Joining is associative, so it does not depend on how they are grouped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fingerprint {
    hash: u64,
    /// [`BASE`] to the power of the number of words that are hashed.
    scale: u64,
}

/// The hash is a polynomial in this number, modulo the prime [`MODULUS`].
const BASE: u64 = 0x0a3c_59ac_476e_1b35;
const MODULUS: u128 = (1 << 61) - 1;

impl Fingerprint {
    pub const EMPTY: Self = Self { hash: 0, scale: 1 };

    /// The fingerprint of one scalar of this many bytes.
    pub const fn scalar(size: u64) -> Self {
        Self::word(size)
    }

    /// The fingerprint of a slice, or of a tensor with this many axes, whose elements have this size and alignment.
    pub const fn buffer(size: u64, align: u64, axes: Option<u64>, is_written: bool) -> Self {
        // No scalar has either of these sizes.
        let access = Self::word(if is_written { 3 } else { 5 });
        let axes = if let Some(axes) = axes { axes + 1 } else { 0 };
        access.then(Self::word(axes)).then(Self::word(size)).then(Self::word(align))
    }

    /// Gives the fingerprint of this sequence followed by `next`.
    #[must_use]
    pub const fn then(self, next: Self) -> Self {
        let hash = (self.hash as u128 * next.scale as u128 + next.hash as u128) % MODULUS;
        Self { hash: hash as u64, scale: (self.scale as u128 * next.scale as u128 % MODULUS) as u64 }
    }

    /// Gives the fingerprint of `count` copies of this sequence.
    #[must_use]
    pub const fn repeated(self, count: u64) -> Self {
        match count {
            0 => Self::EMPTY,
            _ if count.is_multiple_of(2) => self.then(self).repeated(count / 2),
            _ => self.then(self.repeated(count - 1)),
        }
    }

    pub const fn bits(self) -> u64 {
        self.hash
    }

    const fn word(word: u64) -> Self {
        Self { hash: word, scale: BASE }
    }
}

#[test]
fn grouping_does_not_matter_but_order_does() {
    let (a, b) = (Fingerprint::scalar(1), Fingerprint::scalar(4));
    assert_eq!(a.then(b).repeated(3), a.then(b.then(a).repeated(2)).then(b));
    assert_ne!(a.then(b).bits(), b.then(a).bits());
    assert_ne!(a.repeated(4).bits(), b.bits());
}
