//! Write GPU kernels in safe Rust, and launch them on a GPU or the CPU.
//!
//! Open a [`Device`], put data in [`Buffer`]s, and [`launch`](Call::launch) the [`Call`] that a kernel returns.

#[cfg(not(all(target_pointer_width = "64", target_endian = "little")))]
compile_error!("kernel-runtime needs a 64-bit little-endian target, because host and device share data layouts");

// The macros name this crate as its users do, and `random` is `#[device]` code.
extern crate self as kernel_runtime;

mod arg;
mod atomic;
mod autotune;
mod backend;
mod buffer;
mod cache;
mod call;
mod code;
mod complex;
mod condition;
mod confirm;
mod copy;
mod cpu;
mod cuda;
#[cfg(feature = "cudarc")]
mod cudarc;
#[cfg(feature = "cupti")]
mod cupti;
mod device;
#[cfg(feature = "dlpack")]
pub mod dlpack;
pub mod doctor;
mod element;
mod engine;
mod error;
mod event;
mod export;
mod float;
mod foreign;
mod fork;
mod gpu;
mod graph;
mod grid;
mod hip;
mod log;
mod macro_support;
#[cfg(feature = "nccl")]
pub mod nccl;
#[cfg(feature = "ndarray")]
mod ndarray;
mod observe;
mod params;
mod pinned;
mod ptx;
pub mod random;
mod reflect;
mod resources;
mod sanitizer;
mod sass;
mod scalar;
mod scoped_log;
mod signature;
mod stand_in;
mod stream;
mod table;
pub mod target;
mod tensor;
mod thread;
mod trace;
mod tuned;

pub use half::{bf16, f16};
pub use kernel_macros::{Element, device, instantiate, kernel, reflect};
pub use kernel_tools::Stage;
pub use num_complex::{Complex, Complex32, Complex64};

#[cfg(feature = "cupti")]
pub use crate::cupti::{DriverLaunch, trace_driver};
#[cfg(feature = "nvtx")]
pub use crate::observe::nvtx_range;
pub use crate::{
    arg::{Arg, ArgMut},
    atomic::{Atomic, AtomicNumber},
    autotune::{Tuner, autotune},
    buffer::{Buffer, Slice, SliceMut},
    call::Call,
    device::Device,
    doctor::doctor,
    element::Element,
    error::{Error, Result},
    event::{Event, Finished},
    export::Export,
    float::Float,
    foreign::{ForeignCall, ForeignKernel},
    graph::Graph,
    grid::{Extent, Grid, LaunchSize},
    pinned::{Pinned, PinnedMut, PinnedRef},
    reflect::{Kernel, Listing, Variant},
    resources::{MemoryUse, Occupancy, Resources},
    stream::{Queue, Stream},
    tensor::{Tensor, View, ViewMut},
    thread::{Dim3, words},
    trace::{Launch, trace},
};

/// What most programs need: `use kernel_runtime::prelude::*;`.
pub mod prelude {
    pub use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

    pub use crate::{
        Atomic, AtomicNumber, Buffer, Complex, Device, Dim3, Element, Float, Grid, Tensor, bf16, device, f16,
        instantiate, kernel, ptx,
        thread::{
            block, block_dim, block_idx, fence, global_dim, global_idx, grid, grid_dim, shared, sync_threads,
            thread_idx, warp,
        },
    };
}

/// What the macros' output refers to. It changes without notice.
#[doc(hidden)]
pub mod __private {
    pub use kernel_macros::{as_written, confirm_body, finish, instantiate_call};

    pub use crate::{__bytes_of as bytes_of, __emit as emit, __not_device as not_device, macro_support::*};
    pub use crate::{
        call::CallBuilder,
        code::KernelCode,
        params::{Params, Value},
        ptx::{ptx_input, ptx_output, run_ptx},
        stand_in::{kernel_of, kernel_with},
        thread::only_in_kernels,
    };

    /// What rustc is asked to confirm with.
    pub mod confirm {
        pub use crate::confirm::*;
    }

    /// What confirms that a kernel's code is for its arguments.
    pub mod signature {
        pub use crate::{__directives as directives, signature::*};
    }

    /// Every name that a kernel's embedded code uses, so that it needs neither `std` nor a prelude.
    pub mod embedded {
        pub use std::{
            borrow::Cow,
            format, include_bytes,
            option::Option::{self, None, Some},
            option_env,
            result::Result::{Err, Ok},
            string::String,
            sync::atomic::{
                Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst},
                fence,
            },
        };

        pub use kernel_tools::link::{Input as LinkInput, Kind as LinkKind};

        pub use crate::{
            bf16,
            code::{
                Arch, Gcn, KernelCode, Linking, LockstepWait, PanicSite, Proven, Ptx, Reach, Scratch, SharedSlice,
                Variant,
            },
            condition::*,
            cpu::{Block, CpuCode, Footprint, Thread, ops::*, same_order, task, up_to},
            f16,
            gpu::Modules,
            log::{Output, PrintSite},
            sanitizer::Watched,
            scalar::Scalar,
            tuned::{Merging, Prepared, Tuned, steps},
        };
    }
}
