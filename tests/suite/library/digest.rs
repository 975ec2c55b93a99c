//! Any result as one number, so that expressions of all types can share a kernel.

use kernel_runtime::prelude::*;

macro_rules! digests {
    (integers: $($int:ident)*; tuples: $(($($field:tt $ty:ident)*))*) => {
        #[device]
        #[allow(clippy::unnecessary_cast, reason = "each is needed for some type")]
        pub mod impls {
            use std::cmp::Ordering;

            pub trait Digest {
                fn digest(self) -> u64;
            }

            /// Mixes a value into a hash, which depends on the order and on the number of the values.
            pub fn mix(state: u64, value: u64) -> u64 {
                (state ^ 0x5bd1_e995).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29).wrapping_add(value)
            }

            $(impl Digest for $int {
                fn digest(self) -> u64 {
                    self as u64
                }
            })*

            $(impl<$($ty: Digest),*> Digest for ($($ty,)*) {
                fn digest(self) -> u64 {
                    let mut state = 0;
                    $(state = mix(state, self.$field.digest());)*
                    state
                }
            })*

            impl Digest for u128 {
                fn digest(self) -> u64 {
                    mix((self >> 64) as u64, self as u64)
                }
            }

            impl Digest for i128 {
                fn digest(self) -> u64 {
                    (self as u128).digest()
                }
            }

            /// Rust leaves the bits of a NaN open.
            impl Digest for f64 {
                fn digest(self) -> u64 {
                    if self.is_nan() { u64::MAX } else { self.to_bits() }
                }
            }

            impl Digest for f32 {
                fn digest(self) -> u64 {
                    (self as f64).digest()
                }
            }

            impl<T: Digest> Digest for kernel_runtime::Complex<T> {
                fn digest(self) -> u64 {
                    mix(self.re.digest(), self.im.digest())
                }
            }

            impl Digest for Ordering {
                fn digest(self) -> u64 {
                    self as u64
                }
            }

            impl<T: Digest> Digest for Option<T> {
                fn digest(self) -> u64 {
                    if let Some(value) = self { mix(1, value.digest()) } else { 0 }
                }
            }

            impl<T: Digest, E: Digest> Digest for Result<T, E> {
                fn digest(self) -> u64 {
                    match self {
                        Ok(value) => mix(1, value.digest()),
                        Err(error) => mix(2, error.digest()),
                    }
                }
            }

            impl<T: Digest + Copy> Digest for &T {
                fn digest(self) -> u64 {
                    (*self).digest()
                }
            }

            impl<T: Digest + Copy> Digest for &[T] {
                fn digest(self) -> u64 {
                    let (mut state, mut i) = (0, 0);
                    while i < self.len() {
                        state = mix(state, self[i].digest());
                        i += 1;
                    }
                    state
                }
            }

            impl<T: Digest + Copy, const N: usize> Digest for [T; N] {
                fn digest(self) -> u64 {
                    <&[T] as Digest>::digest(&self)
                }
            }
        }
    };
}

digests! {
    integers: bool char u8 u16 u32 u64 usize i8 i16 i32 i64 isize;
    tuples: (0 A 1 B) (0 A 1 B 2 C) (0 A 1 B 2 C 3 D) (0 A 1 B 2 C 3 D 4 E) (0 A 1 B 2 C 3 D 4 E 5 F)
}
