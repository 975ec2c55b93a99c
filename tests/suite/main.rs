//! The product as a user meets it. Every test runs on the device that `KERNEL_DEVICE` names, or else the best one.

mod arguments;
mod atomics;
mod autotuning;
mod barriers;
mod collectives;
mod cpu_rows;
mod devices;
mod embedding;
mod errors;
mod exactness;
mod grid_barrier;
mod halves;
mod inline_ptx;
mod interop;
mod launches;
mod library;
mod manual;
mod math;
mod math_options;
mod model;
mod packed;
mod panic_reports;
mod printing;
#[cfg(unix)]
mod processes;
mod random;
mod reflection;
mod resources;
mod sanitizer;
mod steered_loops;
mod streams;
mod support;
mod targets;
mod tracing;
mod tuning;
mod warps;

// The examples carry their own tests, which run from here so that one binary tests everything.
#[expect(dead_code, reason = "its `main` is too slow for a test")]
#[path = "../../examples/conjugate_gradient.rs"]
mod conjugate_gradient;
#[expect(dead_code, reason = "its `main` would read the harness's arguments")]
#[path = "../../examples/edges/main.rs"]
mod edges;
#[expect(dead_code, reason = "its `main` writes a file")]
#[path = "../../examples/heat.rs"]
mod heat;
mod language;
#[expect(dead_code, reason = "its `main` would read the harness's arguments")]
#[path = "../../examples/path_tracer/main.rs"]
mod path_tracer;
#[expect(dead_code, reason = "its `main` would read a launcher's variables")]
#[path = "../../examples/ranks.rs"]
mod ranks;
#[path = "../../examples/saxpy.rs"]
mod saxpy;
#[expect(dead_code, reason = "its `main` needs a GPU and nvcc")]
#[path = "../../benches/versus_nvcc/main.rs"]
mod versus_nvcc;
