//! Write GPU kernels in safe Rust, and launch them on a GPU or the CPU.
//!
//! Open a [`Device`], put data in [`Buffer`]s, and [`launch`](Call::launch) the [`Call`] that a kernel returns.

#[cfg(not(all(target_pointer_width = "64", target_endian = "little")))]
compile_error!("kernel-runtime needs a 64-bit little-endian target, because host and device share data layouts");

// The macros name this crate as its users do, and `random` is `#[device]` code.
extern crate self as kernel_runtime;

mod backend;
mod code;
mod confirm;
mod device;
mod engine;
mod error;
mod grid;
mod hardware;
mod inspect;
mod interop;
mod lang;
mod launch;
mod macro_support;
mod memory;
mod submit;
mod tuning;
mod util;

pub use half::{bf16, f16};
pub use kernel_macros::{Element, device, instantiate, kernel, reflect};
pub use kernel_tools::Stage;
pub use num_complex::{Complex, Complex32, Complex64};

#[cfg(feature = "cupti")]
pub use crate::inspect::cupti::{DriverLaunch, trace_driver};
#[cfg(feature = "dlpack")]
pub use crate::interop::dlpack;
#[cfg(feature = "nccl")]
pub use crate::interop::nccl;
#[cfg(feature = "nvtx")]
pub use crate::util::observe::nvtx_range;
pub use crate::{
    device::{finished::Finished, graph::Graph, queue::Queue, stream::Stream},
    engine::{Device, Event},
    error::{Error, ErrorKind, KernelPanic, Location, Result},
    grid::{Extent, Grid, LaunchSize},
    hardware::{MemoryUse, Resources},
    inspect::{
        doctor::{self, doctor},
        export::Export,
        reflect::{Kernel, Listing, Variant},
        resources::Occupancy,
        trace::{Launch, trace},
    },
    lang::{
        atomic::{Atomic, AtomicNumber},
        element::Element,
        float::Float,
        random, target,
        tensor::Tensor,
        thread::{Dim3, words},
    },
    launch::{
        autotune::{Tuner, autotune},
        call::Call,
        foreign::{ForeignCall, ForeignKernel},
    },
    memory::{
        arg::{Arg, ArgMut},
        buffer::{Buffer, Slice, SliceMut},
        pinned::{Pinned, PinnedMut, PinnedRef},
        view::{View, ViewMut},
    },
    tuning::{Reason, Timing},
};

/// The items that most programs need: `use kernel_runtime::prelude::*;`.
pub mod prelude {
    pub use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

    pub use crate::{
        Atomic, AtomicNumber, Buffer, Complex, Device, Dim3, Element, Float, Grid, Tensor, bf16, device, f16,
        instantiate, kernel,
        lang::thread::{
            block, block_dim, block_idx, fence, global_dim, global_idx, grid, grid_dim, shared, sync_threads,
            thread_idx, warp,
        },
        ptx,
    };
}

/// The items that the macros' output refers to. They change without notice.
#[doc(hidden)]
pub mod for_macros {
    pub use kernel_macros::{as_written, confirm_body, finish, instantiate_call, never_gathered};

    pub use crate::{__bytes_of as bytes_of, __emit as emit, __not_device as not_device, macro_support::*};
    pub use crate::{
        code::KernelCode,
        lang::{
            params::{Params, Value},
            ptx::{ptx_input, ptx_output, run_ptx},
            thread::only_in_kernels,
        },
        launch::call::CallBuilder,
        macro_support::placeholder::{kernel_of, kernel_with},
    };

    /// The items with which rustc is asked to confirm the compiler's conclusions.
    pub mod confirm {
        pub use crate::confirm::*;
    }

    /// The items that confirm that a kernel's code is for its arguments.
    pub mod signature {
        pub use crate::{__directives as directives, macro_support::signature::*};
    }

    /// Every name that a kernel's embedded code uses, so that it needs neither `std` nor a prelude.
    pub mod embedded {
        pub use std::{
            format, include_bytes,
            option::Option::{self, None, Some},
            option_env,
            string::String,
            sync::atomic::{
                Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst},
                fence,
            },
        };

        pub use crate::{
            backend::cpu::{Block, Thread, ops::*, same_order, task, up_to},
            bf16, f16,
            lang::scalar::Scalar,
            macro_support::embedded_kernel::{EmbeddedKernel, Tables},
        };
    }
}
