//! NVIDIA's GPUs.

mod asm;
mod atomic;
mod dump;

use inkwell::targets::InitializationConfig;

use self::asm::{Asm, Effects};
pub(crate) use self::dump::is_dumping;
use super::{
    codegen::Machine,
    error::Error,
    lower::lower,
    target::{Cell, Region, Support, Target},
    text::{Function, Operand, Type, identifier},
};
use crate::{diagnostic::Diagnostic, ir::*, passes::uniformity::Arrival};

/// A module for the driver to compile. Its entry takes the bytes that [`ParamLayout`] describes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ptx {
    pub text: String,
    /// The name of its one kernel.
    pub entry: String,
    /// The least compute capability that runs it: 70 for `sm_70`.
    pub architecture: u32,
    /// The PTX ISA that the driver must know, major and minor.
    pub version: (u32, u32),
}

/// Volta, the first with a memory model, and with threads that make progress on their own.
const ARCHITECTURE: u32 = 70;

const WARP_SIZE: u32 = 32;

/// PTX leaves threads that have ended, or never existed, out of any mask.
const ALL_LANES: u32 = u32::MAX;

pub fn ptx(kernel: &Verified) -> Result<Ptx, Diagnostic> {
    compile(kernel).map_err(|error| Diagnostic::new(kernel.at, error))
}

fn compile(kernel: &Verified) -> Result<Ptx, Error> {
    let entry = identifier(&kernel.name, "kernel");
    let module = lower(kernel, &Nvptx, &entry);
    inkwell::targets::Target::initialize_nvptx(&InitializationConfig::default());
    // Asked for no version, LLVM takes the first that has the architecture.
    let text = Machine::new("nvptx64-nvidia-cuda", &format!("sm_{ARCHITECTURE}"))?.compile(&module)?;
    let version = version_of(&text).ok_or_else(|| Error::Llvm("its PTX has no version".into()))?;
    let ptx = Ptx { text, entry, architecture: ARCHITECTURE, version };
    dump::dump(&ptx)?;
    Ok(ptx)
}

fn version_of(ptx: &str) -> Option<(u32, u32)> {
    let (major, minor) = ptx.lines().find_map(|line| line.strip_prefix(".version "))?.split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

struct Nvptx;

impl Target for Nvptx {
    fn calling_convention(&self) -> &'static str {
        "ptx_kernel"
    }

    fn pointer(&self, region: Region) -> Type {
        Type::Ptr(match region {
            Region::Global => 1,
            Region::Shared => 3,
            // NVPTX wants its variables generic, and moves those that stay in memory to the local space itself.
            Region::Local | Region::Any => 0,
        })
    }

    /// LLVM reads it in place, unless it cannot follow the address. Then it makes a local copy.
    fn add_bytes_param(&self, f: &mut Function, size: u64, align: u64) -> Option<Operand> {
        Some(f.add_param(self.pointer(Region::Local), format_args!("byval([{size} x i8]) align {align}")))
    }

    fn fix_block(&self, f: &mut Function, [x, y, z]: [u32; 3]) {
        f.add_attribute(format!("\"nvvm.reqntid\"=\"{x},{y},{z}\""));
    }

    fn builtin(&self, f: &mut Function, builtin: Builtin, block: Option<[u32; 3]>) -> Operand {
        let largest_block = block.unwrap_or([1024; 3]);
        let (register, axis, range) = match builtin {
            Builtin::ThreadIdx(axis) => ("tid", Some(axis), 0..largest_block[axis as usize]),
            Builtin::BlockDim(axis) => ("ntid", Some(axis), 1..largest_block[axis as usize] + 1),
            Builtin::BlockIdx(axis) => ("ctaid", Some(axis), 0..(1 << 31) - 1),
            Builtin::GridDim(axis) => ("nctaid", Some(axis), 1..1 << 31),
            Builtin::Lane => ("laneid", None, 0..WARP_SIZE),
            Builtin::WarpSize => return Type::I32.constant(WARP_SIZE),
        };
        let axis = axis.map_or("", |axis| [".x", ".y", ".z"][axis as usize]);
        let value = f.intrinsic(format_args!("nvvm.read.ptx.sreg.{register}{axis}"), Type::I32, &[]);
        let range = f.node(format_args!("i32 {}, i32 {}", range.start, range.end));
        f.attach("range", range);
        value
    }

    fn approx_exp2(&self, f: &mut Function, x: Operand) -> Operand {
        Asm::new("ex2.approx.ftz.f32 $0, $1;", Effects::None).compute(f, x.ty, &[x])
    }

    fn approx_rsqrt(&self, f: &mut Function, x: Operand) -> Operand {
        Asm::new(format!("rsqrt.approx.{} $0, $1;", x.ty.suffix()), Effects::None).compute(f, x.ty, &[x])
    }

    fn float_to_int(&self, f: &mut Function, x: Operand, to: Type, signed: bool) -> Option<Operand> {
        // `cvt` always saturates, but turns NaN into 0 only between 32-bit types.
        (x.ty == Type::Float && to == Type::I32).then(|| {
            let sign = if signed { 's' } else { 'u' };
            Asm::new(format!("cvt.rzi.{sign}32.f32 $0, $1;"), Effects::None).compute(f, to, &[x])
        })
    }

    fn barrier(&self, f: &mut Function, arrival: Arrival) {
        let instruction = match arrival {
            Arrival::WholeBlock => "bar.sync 0;",
            // `bar.sync` is undefined unless a warp's threads all run it, and those on their way out do not.
            Arrival::AllThatRemain | Arrival::Unproven => "barrier.sync 0;",
        };
        Asm::new(instruction, Effects::Barrier).run(f, &[]);
    }

    fn warp_barrier(&self, f: &mut Function) {
        Asm::new("bar.warp.sync $0;", Effects::Barrier).run(f, &[Type::I32.constant(ALL_LANES)]);
    }

    fn shuffle(&self, f: &mut Function, mode: Shuffle, word: Operand, lane: Operand) -> Operand {
        let zero = Type::I32.constant(0u8);
        let (name, edge, stay) = match mode {
            Shuffle::Index => ("idx", WARP_SIZE - 1, self.builtin(f, Builtin::Lane, None)),
            Shuffle::Up => ("up", 0, zero),
            Shuffle::Down => ("down", WARP_SIZE - 1, zero),
            Shuffle::Xor => ("bfly", WARP_SIZE - 1, zero),
        };
        // `shfl` gives a lane its own value from beyond the edge, but reads only the low five bits of this operand.
        let is_small = f.compare("icmp ult", lane, Type::I32.constant(WARP_SIZE));
        let lane = f.select(is_small, lane, stay);
        let args = [Type::I32.constant(ALL_LANES), word, lane, Type::I32.constant(edge)];
        f.intrinsic(format_args!("nvvm.shfl.sync.{name}.i32"), Type::I32, &args)
    }

    fn atomic_support(&self, f: &mut Function, op: AtomicOp, cell: Cell, value: Operand) -> Support {
        atomic::support(f, op, cell, value)
    }

    fn atomic(&self, f: &mut Function, op: AtomicOp, cell: Cell, value: Operand, wanted: bool) -> Option<Operand> {
        atomic::update(f, op, cell, value, wanted)
    }

    fn relaxed_load(&self, f: &mut Function, cell: Cell, ty: Type) -> Operand {
        atomic::relaxed_load(f, cell, ty)
    }

    fn compare_exchange(&self, f: &mut Function, cell: Cell, expected: Operand, new: Operand) -> Operand {
        atomic::compare_exchange(f, cell, expected, new)
    }

    fn is_local(&self, f: &mut Function, pointer: Operand) -> Operand {
        f.intrinsic("nvvm.isspacep.local", Type::BOOL, &[pointer])
    }

    fn end_thread(&self, f: &mut Function) {
        // `trap` would destroy the context, and every buffer in it.
        Asm::new("exit;", Effects::Memory).run(f, &[]);
        f.run(format_args!("unreachable"));
    }
}
