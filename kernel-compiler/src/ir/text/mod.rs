//! The one text form of the IR. `Display` prints a [`Kernel`](super::Kernel), for dumps, errors and tests, and
//! `FromStr` parses one, so that a test of a pass can be a data file.
//!
//! ```text
//! kernel fill(out: write align 4, out.len(): u64) block [64, 1, 1] {
//!   loop '0(v0: u64) from (0u64) {
//!     v1: bool = ge v0, $out.len()
//!     if v1 {
//!       return
//!     }
//!     v2: ptr = offset.4 $out, v0
//!     v3: u32 = load.4 @0
//!     v4: u32 = add v3, thread_idx.x
//!     store.4 v2, v4
//!     v5: u64 = add.exact v0, 1u64
//!     jump '0(v5)
//!   }
//! }
//! @0 `first`: 4 bytes, align 4, shared
//! ```
//!
//! `$out` is a parameter, `@0` a memory's address and `'0` a label. The printer numbers values, labels and memories in
//! order of appearance. The parser takes any word for them, and skips `//` comments.
//!
//! The text leaves out source positions, the options that only choose and configure a target, and the tables that only
//! the host reads: [`contents`](super::Kernel::contents), `prints` and `prepared`. A parsed statement's position is its
//! own in the text. The parser does not verify, so a test may hold a broken kernel.

mod parse;
mod print;
mod spelling;

pub use self::parse::{Mistake, ParseError};
