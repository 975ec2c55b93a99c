//! NVIDIA's GPUs.

mod asm;
mod atomic;
mod errata;
mod float;
mod lines;

use std::cell;

use inkwell::targets::InitializationConfig;
use serde::{Deserialize, Serialize};

use self::asm::{Asm, Effects};
pub use self::atomic::atomic_instruction;
pub(crate) use self::lines::with_places;
use super::{
    codegen::Machine,
    error::Error,
    lower::{LineTable, lower},
    target::{Cell, Region, Support, Target},
    text::{Function, Operand, Type, identifier},
};
use crate::{
    diagnostic::Diagnostic,
    ir::*,
    passes::{target, uniformity::Arrival},
};

/// A module for the driver to compile. Its entry takes the bytes that [`ParamLayout`] describes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ptx {
    /// Its line table has only the lines of the IR's places, until `with_places`.
    pub text: String,
    /// The name of its one kernel.
    pub entry: String,
    pub architecture: Sm,
    /// The PTX ISA that the driver must know, major and minor.
    pub version: (u32, u32),
}

impl Ptx {
    /// The size of a thread's arrays that are not in registers. LLVM declares them all as one.
    pub fn local_bytes(&self) -> u64 {
        let size = |line: &str| line.split_once("__local_depot")?.1.split(['[', ']']).nth(1)?.parse::<u64>().ok();
        self.text.lines().filter(|line| line.trim_start().starts_with(".local")).filter_map(size).sum()
    }
}

const WARP_SIZE: u32 = 32;

/// A multiprocessor's, on every architecture.
const REGISTERS: u32 = 65536;

/// PTX leaves threads that have ended, or never existed, out of any mask.
const ALL_LANES: u32 = u32::MAX;

/// NVIDIA's architectures that a kernel is compiled for, in ascending order. There is always one.
pub fn architectures(kernel: &Kernel) -> Vec<Sm> {
    match &Vec::from_iter(kernel.options.architectures.iter().filter_map(|it| it.nvidia()))[..] {
        // Each of these has more instructions for it.
        [] if kernel.used_values().iter().any(|(value, ())| kernel.ty(value) == Scalar::Bf16) => {
            vec![Sm::VOLTA, Sm::AMPERE, Sm::HOPPER]
        }
        [] => vec![Sm::VOLTA],
        listed => listed.to_vec(),
    }
}

pub fn ptx(kernel: &Verified, architecture: Sm) -> Result<Ptx, Diagnostic> {
    let kernel = &target::specialise(kernel, Some(Architecture::Nvidia(architecture)))?;
    let compile = || {
        let Lowered { module, entry, version, machine } = Lowered::new(kernel, architecture, LineTable::Written)?;
        let text = lines::tidy(&errata::avoid(&machine.compile(&module)?));
        Ok(Ptx { text, entry, architecture, version: (version / 10, version % 10) })
    };
    compile().map_err(|error: Error| Diagnostic::new(kernel.at, error))
}

/// The NVVM IR that [`ptx`] starts from, and what LLVM's optimiser makes of it. Both are without their line tables.
pub(crate) fn nvvm_and_llvm(kernel: &Verified, architecture: Sm) -> Result<[String; 2], Diagnostic> {
    let kernel = &target::specialise(kernel, Some(Architecture::Nvidia(architecture)))?;
    let shown = Lowered::new(kernel, architecture, LineTable::Omitted).and_then(|it| it.machine.show(&it.module));
    shown.map_err(|error| Diagnostic::new(kernel.at, error))
}

struct Lowered {
    module: String,
    entry: String,
    version: u32,
    machine: Machine,
}

impl Lowered {
    fn new(kernel: &Verified, architecture: Sm, lines: LineTable) -> Result<Self, Error> {
        let entry = identifier(&kernel.name, "kernel");
        let target =
            Nvptx { architecture, ftz: kernel.options.math.ftz, version: cell::Cell::new(architecture.ptx_version) };
        let module = lower(kernel, &target, &entry, lines);
        let version = target.version.get();
        inkwell::targets::Target::initialize_nvptx(&InitializationConfig::default());
        let machine = Machine::new("nvptx64-nvidia-cuda", &architecture.to_string(), &format!("+ptx{version}"))?;
        Ok(Self { module, entry, version, machine })
    }
}

struct Nvptx {
    architecture: Sm,
    ftz: bool,
    /// The first PTX that has every instruction so far.
    version: cell::Cell<u32>,
}

impl Nvptx {
    fn require_version(&self, version: u32) {
        self.version.update(|known| known.max(version));
    }
}

impl Target for Nvptx {
    fn calling_convention(&self) -> &'static str {
        "ptx_kernel"
    }

    fn pointer(&self, region: Region) -> Type {
        Type::Ptr(match region {
            Region::Global => 1,
            Region::Shared => 3,
            Region::Constant => 4,
            // NVPTX wants its variables generic, and moves those that stay in memory to the local space itself.
            Region::Local | Region::Any => 0,
        })
    }

    /// LLVM reads it in place, unless it cannot follow the address. Then it makes a local copy.
    fn add_bytes_param(&self, f: &mut Function, size: u64, align: u64) -> Option<Operand> {
        Some(f.add_param(self.pointer(Region::Local), format_args!("byval([{size} x i8]) align {align}")))
    }

    fn apply_options(&self, f: &mut Function, options: &Options) {
        if let Some([x, y, z]) = options.block {
            f.add_attribute(format!("\"nvvm.reqntid\"=\"{x},{y},{z}\""));
        }
        // A number of blocks means nothing to `ptxas` without their size, so it then stands for the usual size's share.
        let share = options
            .min_blocks
            .filter(|_| options.block.is_none())
            .map(|blocks| (REGISTERS / 256 / blocks).clamp(24, 255));
        if let Some(registers) = options.max_registers.into_iter().chain(share).min() {
            f.add_attribute(format!("\"nvvm.maxnreg\"=\"{registers}\""));
        }
        if let (Some(blocks), Some(_)) = (options.min_blocks, options.block) {
            f.add_attribute(format!("\"nvvm.minctasm\"=\"{blocks}\""));
        }
        if options.math.ftz {
            f.add_attribute("\"denormal-fp-math-f32\"=\"preserve-sign,preserve-sign\"");
        }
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
            Builtin::Sm | Builtin::IsAmd => unreachable!("the kernel is specialised"),
        };
        let axis = axis.map_or("", |axis| [".x", ".y", ".z"][axis as usize]);
        let value = f.intrinsic(format_args!("nvvm.read.ptx.sreg.{register}{axis}"), Type::I32, &[]);
        let range = f.node(format_args!("i32 {}, i32 {}", range.start, range.end));
        f.attach("range", range);
        value
    }

    fn approx(&self, f: &mut Function, function: Approx, x: Operand) -> Operand {
        float::approx(f, function, x)
    }

    fn float_op(&self, f: &mut Function, op: Op<Operand>, math: Math) -> Option<Operand> {
        float::special(f, op, math)
    }

    fn float_to_int(&self, f: &mut Function, x: Operand, to: Type, signed: bool) -> Option<Operand> {
        // `cvt` always saturates, but turns NaN into 0 only between 32-bit types.
        (x.ty == Type::Float && to == Type::I32).then(|| {
            let sign = if signed { 's' } else { 'u' };
            Asm::new(format!("cvt.rzi.{sign}32.f32 $0, $1;"), Effects::None).compute(f, to, &[x])
        })
    }

    fn barrier(&self, f: &mut Function, arrival: Arrival) {
        Asm::new(format!("{}.sync 0;", barrier_opcode(arrival)), Effects::Barrier).run(f, &[]);
    }

    fn count(&self, f: &mut Function, arrival: Arrival, vote: Operand) -> Operand {
        let instruction = format!("{}.red.popc.u32 $0, 0, $1;", barrier_opcode(arrival));
        Asm::new(instruction, Effects::Barrier).compute(f, Type::I32, &[vote])
    }

    fn ballot(&self, f: &mut Function, vote: Operand) -> Operand {
        let lanes = f.intrinsic("nvvm.vote.ballot.sync", Type::I32, &[Type::I32.constant(ALL_LANES), vote]);
        f.resize(lanes, Type::I64)
    }

    fn assembly(&self, f: &mut Function, assembly: &Assembly, operands: &[Operand]) -> Vec<Operand> {
        // We cannot tell what it needs. This is CUDA 12.0's, the oldest whose driver is supported.
        self.require_version(80);
        asm::users(f, assembly, operands)
    }

    fn fence(&self, f: &mut Function, order: MemoryOrder) {
        atomic::fence(f, order);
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
        self.support(f, op, cell, value)
    }

    fn atomic_update(
        &self,
        f: &mut Function,
        op: AtomicOp,
        cell: Cell,
        value: Operand,
        wanted: bool,
    ) -> Option<Operand> {
        self.update(f, op, cell, value, wanted)
    }

    fn atomic_load(&self, f: &mut Function, cell: Cell) -> Operand {
        atomic::load(f, cell)
    }

    fn atomic_store(&self, f: &mut Function, cell: Cell, value: Operand) {
        atomic::store(f, cell, value);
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

fn barrier_opcode(arrival: Arrival) -> &'static str {
    match arrival {
        Arrival::WholeBlock => "bar",
        // `bar` is undefined unless a warp's threads all run it, and those on their way out do not.
        Arrival::AllThatRemain | Arrival::Unproven => "barrier",
    }
}
