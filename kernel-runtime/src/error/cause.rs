//! Everything that can go wrong on the host, worded in one place.

use std::fmt;

use kernel_abi::Architecture;
use kernel_tools::{Arch, Gfx, Stage};

use super::{ErrorKind, Refusal};
use crate::hardware::{GpuId, Vendor};

#[cfg_attr(not(feature = "cupti"), expect(dead_code, reason = "two causes are that feature's"))]
pub(crate) enum Cause {
    UnknownDevice {
        setting: String,
    },
    UnknownTuning {
        setting: String,
    },
    NoDriver(Vendor),
    DriverWillNotLoad {
        reason: String,
    },
    NoSuchGpu {
        id: GpuId,
        count: usize,
    },
    HipTooOld {
        major: i32,
        needed: i32,
    },
    UnsupportedGpu {
        gpu: String,
        arch: String,
    },
    Driver {
        vendor: Vendor,
        action: &'static str,
        reason: String,
        is_out_of_memory: bool,
    },
    WrongArchitecture {
        kernel: &'static str,
        gpu: String,
        has: Architecture,
        built: Vec<String>,
    },
    WrongVendor {
        kernel: &'static str,
        stage: Stage,
        needs: Vendor,
        named: Option<Architecture>,
    },
    DriverTooOld {
        kernel: &'static str,
        ptx: (u32, u32),
        cuda: (u32, u32),
    },
    Rejected {
        vendor: Vendor,
        kernel: &'static str,
        reason: String,
        log: String,
    },
    Tool(kernel_tools::Error),
    Cupti {
        reason: String,
    },
    OnlyMachineCode {
        kernel: String,
    },
    NeedsLinking {
        kernel: &'static str,
    },
    NotExportable {
        kernel: &'static str,
    },
    ForeignCodeNeedsNvidia {
        device: String,
    },
    NoSuchEntry {
        name: &'static str,
    },
    SizeOverflow {
        len: usize,
        element: &'static str,
    },
    OutOfMemory {
        bytes: usize,
        device: String,
    },
    NoThread {
        cause: std::io::Error,
    },
    LengthMismatch {
        to: usize,
        from: usize,
    },
    NoDeviceMemory,
    NotOnDevice,
    NoFunction {
        library: &'static str,
        function: &'static str,
    },
    Overlap,
    OnlyBorrowed {
        keeper: &'static str,
    },
    Captured,
    Forked {
        device: String,
    },
    BadCast {
        from: &'static str,
        to: &'static str,
        why: BadCast,
    },
    NoTensorMap {
        need: &'static str,
    },
    BadShape {
        shape: Vec<usize>,
        len: usize,
    },
    Foreign {
        what: &'static str,
        owner: String,
        user: String,
    },
    WhileRecording {
        what: &'static str,
    },
    PinnedIsBorrowed,
    NoCandidates,
    /// An error that a higher layer or another crate words itself.
    Custom {
        kind: ErrorKind,
        error: Box<dyn std::error::Error + Send + Sync>,
    },
    NotEmbedded {
        kernel: &'static str,
        stage: Stage,
    },
    Lost {
        device: String,
        reason: String,
    },
    Refused {
        kernel: &'static str,
        why: Refusal,
    },
    Panic {
        kernel: &'static str,
        at: &'static str,
        message: String,
        block: [u32; 3],
        thread: [u32; 3],
    },
    Deadlock {
        kernel: &'static str,
        block: [u32; 3],
        waiting: [([u32; 3], &'static str); 2],
    },
}

pub(crate) enum BadCast {
    Padding,
    NotAnyBits,
    Misaligned { align: usize },
    Ragged { size: usize, element: usize },
}

const OR_THE_CPU: &str = "or use the CPU (KERNEL_DEVICE=cpu)";

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Cause::UnknownDevice { setting } => write!(
                f,
                "KERNEL_DEVICE is {setting:?}, which names no device; set it to `cuda`, `cuda:<number>`, `hip`, \
                 `hip:<number>`, `cpu`, `sanitizer` or `sanitizer:64`, or unset it"
            ),
            Cause::UnknownTuning { setting } => {
                write!(f, "KERNEL_TUNE is {setting:?}; set it to `on` or `off`, or unset it")
            }
            Cause::NotEmbedded { kernel, stage } => write!(
                f,
                "this program does not carry the stage `{stage}` of `{kernel}`; turn on the feature `reflect` of \
                 kernel-runtime, or use `cargo kernel show`"
            ),
            Cause::NoDriver(vendor) => {
                let remedy = match vendor {
                    Vendor::Nvidia => "install NVIDIA's driver",
                    Vendor::Amd => "install ROCm, set ROCM_PATH to it",
                };
                write!(f, "no {vendor} was found; {remedy}, {OR_THE_CPU}")
            }
            Cause::DriverWillNotLoad { reason } => {
                write!(f, "the CUDA driver cannot be loaded: {reason}; install NVIDIA's driver again, {OR_THE_CPU}")
            }
            Cause::NoSuchGpu { id: GpuId { vendor, .. }, count: 0 } => {
                let suspects = match vendor {
                    Vendor::Nvidia => "`nvidia-smi` and CUDA_VISIBLE_DEVICES",
                    Vendor::Amd => "`rocminfo`, HIP_VISIBLE_DEVICES and your access to /dev/kfd",
                };
                write!(f, "the {vendor} sees no GPU; check {suspects}, {OR_THE_CPU}")
            }
            Cause::NoSuchGpu { id, count } => {
                write!(f, "there is no GPU {id}; the {} sees {count}, numbered from 0", id.vendor)
            }
            Cause::HipTooOld { major, needed } => write!(
                f,
                "the HIP runtime is that of ROCm {major}; install ROCm {needed} or later and set ROCM_PATH to it, \
                 {OR_THE_CPU}"
            ),
            Cause::UnsupportedGpu { gpu, arch } => write!(
                f,
                "{gpu} is {arch}, but kernels can be compiled only for {}; choose another GPU \
                 (KERNEL_DEVICE=hip:<number>), {OR_THE_CPU}",
                Gfx::ALL.map(Gfx::name).join(", ")
            ),
            Cause::Driver { vendor, action, reason, .. } => write!(f, "the {vendor} failed to {action}: {reason}"),
            Cause::WrongArchitecture { kernel, gpu, has, built } => {
                write!(f, "kernel `{kernel}` was built for {}, but {gpu} is {has}; ", built.join(", "))?;
                match has {
                    Architecture::Nvidia(Arch { number: ..70, .. }) => {
                        write!(f, "use a GPU of sm_70 or later, or the CPU (KERNEL_DEVICE=cpu)")
                    }
                    _ => write!(
                        f,
                        "add \"{has}\" to its `arch = [..]`, or if it has none, build with KERNEL_ARCH={has} (several \
                         go between commas)"
                    ),
                }
            }
            Cause::WrongVendor { kernel, stage, needs, named } => {
                let (owner, example) = match needs {
                    Vendor::Nvidia => ("NVIDIA", "sm_90"),
                    Vendor::Amd => ("AMD", "gfx942"),
                };
                write!(f, "the stage `{stage}` is for {owner}'s GPUs, ")?;
                match named {
                    Some(named) => write!(f, "and {named} is not one; ask for an architecture like {example}"),
                    None => write!(
                        f,
                        "and `{kernel}` was built for none; add one like \"{example}\" to its `arch = [..]`, or if it \
                         has none, build with KERNEL_ARCH={example}"
                    ),
                }
            }
            Cause::DriverTooOld { kernel, ptx, cuda } => write!(
                f,
                "kernel `{kernel}` needs PTX {}.{}, which this driver (CUDA {}.{}) is too old to read; update \
                 NVIDIA's driver",
                ptx.0, ptx.1, cuda.0, cuda.1
            ),
            Cause::Rejected { vendor, kernel, reason, log } => {
                write!(f, "the {vendor} could not load kernel `{kernel}`: {reason}")?;
                log.lines().try_for_each(|line| write!(f, "\n  {line}"))?;
                if log.contains("requires PTX ISA") {
                    write!(f, "\nif that is in a `ptx!`, name the version there, as in `options(ptx_8_4)` for 8.4")?;
                }
                Ok(())
            }
            Cause::Custom { error, .. } => write!(f, "{error}"),
            Cause::Tool(error) => write!(f, "{error}"),
            Cause::Cupti { reason } => write!(
                f,
                "CUPTI failed: {reason}; it needs a driver at least as new as itself, and no profiler may be using it"
            ),
            Cause::OnlyMachineCode { kernel } => {
                write!(
                    f,
                    "the driver has only the machine code of `{kernel}`; ask for `Stage::Sass` or `Stage::SassCfg`"
                )
            }
            Cause::NeedsLinking { kernel } => write!(
                f,
                "the PTX of `{kernel}` calls code in other files; use `export_cubin`, which links them in, or build it \
                 with `lto = true`"
            ),
            Cause::NotExportable { kernel } => {
                write!(f, "`{kernel}` is a foreign kernel, whose parameters are not known")
            }
            Cause::ForeignCodeNeedsNvidia { device } => {
                write!(f, "only an NVIDIA GPU can load PTX or a cubin, and {device} is not one")
            }
            Cause::NoSuchEntry { name } => write!(
                f,
                "the module has no kernel {name:?}; C++ mangles a name unless the kernel is declared `extern \"C\"`"
            ),
            Cause::SizeOverflow { len, element } => {
                write!(f, "a buffer of {len} `{element}` is too large: its size in bytes overflows `isize`")
            }
            Cause::OutOfMemory { bytes, device } => {
                write!(f, "out of memory: {device} has no room for {bytes} more bytes")
            }
            Cause::NoThread { cause } => write!(f, "the host could not start a thread: {cause}"),
            Cause::LengthMismatch { to, from } => {
                write!(f, "cannot copy {from} elements into a length of {to}; the lengths must be equal")
            }
            Cause::NoDeviceMemory => {
                write!(f, "a stream copies and fills only where a buffer or pinned memory takes part")
            }
            Cause::NoFunction { library, function } => write!(f, "{library} has no function {function}; update it"),
            Cause::NotOnDevice => write!(f, "this needs a device's memory, but was given the host's; upload it first"),
            Cause::Overlap => write!(
                f,
                "two arguments lie in the same memory of another library, and one of them is to be written; pass a \
                 separate tensor for the result"
            ),
            Cause::OnlyBorrowed { keeper } => write!(
                f,
                "{keeper} must keep its memory alive, but a `CudaSlice` is only borrowed; use a `Buffer`, which cudarc \
                 takes too"
            ),
            Cause::Captured => write!(
                f,
                "another library is capturing this stream into a graph, whose replays could neither keep our memory \
                 alive nor report a panic; do this outside the capture, or make the graph with `Stream::record`"
            ),
            Cause::Forked { device } => write!(
                f,
                "{device} was opened before this process was forked, and its driver does not survive that; start the \
                 process afresh (in Python, with the start method \"spawn\"), or fork before opening a GPU"
            ),
            Cause::BadCast { from, to, why } => {
                write!(f, "cannot cast `{from}` to `{to}`: ")?;
                match why {
                    BadCast::Padding => write!(f, "`{from}` may have padding, which is no value"),
                    BadCast::NotAnyBits => write!(f, "not all bytes are a `{to}`"),
                    BadCast::Misaligned { align } => {
                        write!(f, "the slice does not start at a multiple of {align} bytes")
                    }
                    BadCast::Ragged { size, element } => {
                        write!(f, "{size} bytes are no whole number of {element} bytes")
                    }
                }
            }
            Cause::NoTensorMap { need } => write!(f, "cannot make a tensor map of this view: that needs {need}"),
            Cause::BadShape { shape, len } => {
                write!(f, "cannot view {len} elements with the shape {shape:?}, whose product must be that number")
            }
            Cause::Foreign { what, owner, user } => {
                write!(f, "this {what} belongs to {owner}, so {user} cannot use it")
            }
            Cause::WhileRecording { what } => write!(
                f,
                "{what} is not possible while a graph is being recorded, since the recorded work has not run; do it \
                 after a replay"
            ),
            Cause::NoCandidates => write!(f, "`autotune` was given no candidates; list at least one"),
            Cause::PinnedIsBorrowed => {
                write!(
                    f,
                    "cannot replay a graph while the host borrows its pinned memory; drop what `read` or `write` gave"
                )
            }
            Cause::Lost { device, reason } => write!(
                f,
                "{device} has failed, and its buffers are lost: {reason}; a GPU stays unusable until the process ends"
            ),
            Cause::Refused { kernel, why } => write!(f, "cannot launch kernel `{kernel}`: {why}"),
            Cause::Panic { kernel, at, message, block, thread } => write!(
                f,
                "kernel `{kernel}` panicked at {at}: {message} (block {}, thread {})",
                position(block),
                position(thread)
            ),
            Cause::Deadlock { kernel, block, waiting: [first, second] } => write!(
                f,
                "kernel `{kernel}` deadlocked in block {}: thread {} waits at {} while thread {} waits at {}; all \
                 threads that have not returned must reach the same barrier or warp operation",
                position(block),
                position(&first.0),
                first.1,
                position(&second.0),
                second.1
            ),
        }
    }
}

fn position([x, y, z]: &[u32; 3]) -> impl fmt::Display {
    fmt::from_fn(move |f| write!(f, "({x}, {y}, {z})"))
}
