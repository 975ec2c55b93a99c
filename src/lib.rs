//! Holds `examples/`, `tests/` and `benches/`. The product is the `kernel-runtime` crate.

/// The manual's examples are tests.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/amd.md")]
#[doc = include_str!("../docs/debugging.md")]
#[doc = include_str!("../docs/doctor.md")]
#[doc = include_str!("../docs/from-cuda.md")]
#[doc = include_str!("../docs/inspecting.md")]
#[doc = include_str!("../docs/interop.md")]
#[doc = include_str!("../docs/language.md")]
#[doc = include_str!("../docs/library.md")]
#[doc = include_str!("../docs/math.md")]
#[doc = include_str!("../docs/measuring.md")]
#[doc = include_str!("../docs/proofs.md")]
#[doc = include_str!("../docs/runtime.md")]
#[doc = include_str!("../docs/threads.md")]
#[doc = include_str!("../docs/tuning.md")]
#[doc = include_str!("../docs/tutorial.md")]
struct Manual;
