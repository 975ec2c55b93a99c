//! Holds `examples/`, `tests/` and `benches/`. The product is the `kernel-runtime` crate.
