//! The target for NVIDIA's GPUs, and the route from a kernel to its PTX.

mod asm;
mod atomic;
mod call;
mod errata;
mod float;
mod libnvvm;
mod lines;
mod packed;
mod remainders;

use std::cell;

use inkwell::targets::InitializationConfig;
use kernel_abi::artifact::Ptx;
use kernel_tools::Arch;

pub use self::atomic::atomic_instruction;
use self::{
    asm::{Asm, Effects},
    libnvvm::Product,
};
pub(crate) use self::{libnvvm::identity as libnvvm_identity, lines::with_places};
use super::{
    codegen::Machine,
    error::Error,
    lower::{LineTable, fused_bf16, lower},
    target::{Cell, PackedArithmetic, Region, Support, Target},
    text::{Function, Llvm7, Operand, Type, identifier},
};
use crate::{
    analysis::{uniformity::Arrival, warp_reductions::WarpReduction},
    diagnostic::Diagnostic,
    ir::*,
    passes::target,
};

/// Makes a module from the text that LLVM, libNVVM or nvJitLink wrote.
pub(crate) fn module_from_text(text: &str, entry: String, architecture: Arch) -> Ptx {
    Ptx::new(lines::tidy(&errata::avoid(text)), entry, architecture)
}

/// Declares a later PTX than the module's own instructions need. LLVM or libNVVM may not know of it.
fn raise_version(ptx: &mut Ptx, version: (u32, u32)) {
    if version > ptx.version {
        let [old, new] = [ptx.version, version].map(|(major, minor)| format!(".version {major}.{minor}"));
        (ptx.text, ptx.version) = (ptx.text.replacen(&old, &new, 1), version);
    }
}

const WARP_SIZE: u32 = 32;

/// The number of registers in a multiprocessor, on every architecture.
const REGISTERS: u32 = 65536;

/// The mask of a whole warp. PTX leaves threads that have ended, or never existed, out of any mask.
const ALL_LANES: u32 = u32::MAX;

/// NVIDIA's architectures that a kernel is compiled for, in ascending order. There is always one.
pub fn architectures(kernel: &Kernel) -> Vec<Sm> {
    // If libNVVM is missing, compiling says so.
    let of_libnvvm = || kernel.options.toolchain.needs_libnvvm().then(|| libnvvm::oldest_supported(Sm::VOLTA))?;
    let oldest = || of_libnvvm().unwrap_or(Sm::VOLTA);
    let benefits_from_newer_sm =
        |value| kernel.ty(value) == Scalar::Bf16 || kernel.def(value) == Def::Builtin(Builtin::Sm);
    match &Vec::from_iter(kernel.options.architectures.iter().filter_map(|&it| Sm::of(it)))[..] {
        // The kernel uses `bf16` or asks for its architecture, so it also gets code for newer ones, which have more
        // instructions.
        [] if kernel.used_values().iter().any(|(value, ())| benefits_from_newer_sm(value)) => {
            vec![oldest(), Sm::AMPERE, Sm::HOPPER]
        }
        [] if kernel.body.loops().iter().any(|inner| WarpReduction::of(kernel, inner).is_some()) => {
            vec![oldest(), Sm::AMPERE]
        }
        [] => vec![oldest()],
        listed => listed.to_vec(),
    }
}

/// Compiles a module whose entry takes the bytes that [`ParamLayout`] describes. Its line table has only the numbers of
/// the IR's places, until `with_places`.
pub fn ptx(kernel: &Verified, architecture: Sm) -> Result<Ptx, Diagnostic> {
    with_lowered(kernel, architecture, LineTable::Written, |kernel, Lowered { module, entry, machine }| {
        let text = match machine {
            Some(machine) => machine.compile(&module, remainders::freeze)?,
            None => libnvvm::text(&libnvvm::kernel(&module, architecture, kernel.options.math, Product::Ptx)?),
        };
        let text = libnvvm::add_libdevice(text, kernel, architecture)?;
        let mut ptx = module_from_text(&text, entry, architecture.into());
        for (Assembly { needs, .. }, _) in kernel.assemblies_run() {
            if let Some(version) = needs.ptx_version {
                raise_version(&mut ptx, (version / 10, version % 10));
            }
        }
        Ok(ptx)
    })
}

/// Whether the kernel runs a `ptx!` on this architecture that would wait for ever for a thread that has panicked.
pub fn hangs_after_panic(kernel: &Verified, architecture: Sm) -> Result<bool, Diagnostic> {
    let waits = |kernel: &Kernel| kernel.assemblies_run().iter().any(|(assembly, _)| assembly.needs.waits);
    // Specialising only removes code, and few kernels need it done again.
    Ok(waits(kernel) && waits(&*target::specialise(kernel, Some(architecture.into()))?))
}

/// Has libNVVM compile a kernel to LTO IR, for nvJitLink. The result has no line table.
pub fn lto_ir(kernel: &Verified, architecture: Sm) -> Result<Vec<u8>, Diagnostic> {
    with_lowered(kernel, architecture, LineTable::Omitted, |kernel, lowered| {
        libnvvm::kernel(&lowered.module, architecture, kernel.options.math, Product::LtoIr)
    })
}

/// The NVVM IR that [`ptx`] starts from, and what LLVM's optimiser makes of it. Both are without their line tables.
/// libNVVM does not show its optimised IR, so for it the second is the first.
pub(crate) fn nvvm_and_llvm(kernel: &Verified, architecture: Sm) -> Result<[String; 2], Diagnostic> {
    with_lowered(kernel, architecture, LineTable::Omitted, |_, Lowered { module, machine, .. }| match machine {
        Some(machine) => machine.show(&module),
        None => libnvvm::with_header(&module).map(|module| [module.clone(), module]),
    })
}

struct Lowered {
    module: String,
    entry: String,
    /// LLVM's target machine, or `None` if libNVVM is to compile the module.
    machine: Option<Machine>,
}

fn with_lowered<T>(
    kernel: &Verified,
    architecture: Sm,
    lines: LineTable,
    compile: impl FnOnce(&Verified, Lowered) -> Result<T, Error>,
) -> Result<T, Diagnostic> {
    let kernel = &target::specialise(kernel, Some(architecture.into()))?;
    let (ftz, for_libnvvm) = (kernel.options.math.ftz, kernel.options.toolchain.compiles_with_libnvvm());
    let target = Nvptx { architecture, ftz, for_libnvvm, version: cell::Cell::new(architecture.ptx_version) };
    let entry = identifier(&kernel.name, "kernel");
    let module = lower(kernel, &target, &entry, lines);
    let machine = (!for_libnvvm).then(|| {
        inkwell::targets::Target::initialize_nvptx(&InitializationConfig::default());
        Machine::new("nvptx64-nvidia-cuda", &architecture.to_string(), &format!("+ptx{}", target.version.get()))
    });
    let compiled = machine.transpose().and_then(|machine| compile(kernel, Lowered { module, entry, machine }));
    compiled.map_err(|error| Diagnostic::new(kernel.at, error))
}

struct Nvptx {
    architecture: Sm,
    ftz: bool,
    for_libnvvm: bool,
    /// The first PTX version that has every instruction so far.
    version: cell::Cell<u32>,
}

impl Nvptx {
    fn require_version(&self, version: u32) {
        self.version.update(|known| known.max(version));
    }
}

impl Target for Nvptx {
    fn llvm7(&self) -> Option<Llvm7> {
        self.for_libnvvm.then_some(Llvm7 { ftz: self.ftz, has_bf16: self.architecture >= Sm::AMPERE })
    }

    fn calling_convention(&self) -> &'static str {
        if self.for_libnvvm { "" } else { "ptx_kernel" }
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

    /// LLVM reads such a parameter in place, unless it cannot follow the address. Then it makes a local copy.
    fn add_bytes_param(&self, f: &mut Function, size: u64, align: u64) -> Option<Operand> {
        Some(f.add_byval_param(self.pointer(Region::Local), size, align))
    }

    fn apply_options(&self, f: &mut Function, options: &Options) {
        let state = |f: &mut Function, key, value| match self.for_libnvvm {
            true => f.annotate(key, value),
            false => f.add_attribute(format!("\"nvvm.{key}\"=\"{value}\"")),
        };
        match options.block {
            Some(block) if self.for_libnvvm => {
                ["reqntidx", "reqntidy", "reqntidz"]
                    .into_iter()
                    .zip(block)
                    .for_each(|(key, size)| f.annotate(key, size));
            }
            Some([x, y, z]) => f.add_attribute(format!("\"nvvm.reqntid\"=\"{x},{y},{z}\"")),
            None => {}
        }
        match options.cluster {
            Some(blocks) if self.for_libnvvm => {
                [("cluster_dim_x", blocks), ("cluster_dim_y", 1), ("cluster_dim_z", 1)]
                    .into_iter()
                    .for_each(|(key, size)| f.annotate(key, size));
            }
            Some(blocks) => f.add_attribute(format!("\"nvvm.cluster_dim\"=\"{blocks},1,1\"")),
            None => {}
        }
        // `ptxas` ignores `min_blocks` without a fixed block size. It then becomes the register limit that lets that many
        // blocks of 256 threads share a multiprocessor.
        let share = options
            .min_blocks
            .filter(|_| options.block.is_none())
            .map(|blocks| (REGISTERS / 256 / blocks).clamp(24, 255));
        if let Some(registers) = options.max_registers.into_iter().chain(share).min() {
            state(f, "maxnreg", registers);
        }
        if let (Some(blocks), Some(_)) = (options.min_blocks, options.block) {
            state(f, "minctasm", blocks);
        }
        if options.math.ftz && !self.for_libnvvm {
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
            Builtin::Sm | Builtin::Vendor => unreachable!("the kernel is specialised"),
        };
        let axis = axis.map_or("", |axis| [".x", ".y", ".z"][axis as usize]);
        let value = f.intrinsic(format_args!("nvvm.read.ptx.sreg.{register}{axis}"), Type::I32, &[]);
        let range = f.node(format_args!("i32 {}, i32 {}", range.start, range.end));
        f.attach("range", range);
        value
    }

    fn index_again(&self, f: &mut Function, index: Builtin, block: Option<[u32; 3]>) -> Operand {
        let (register, axis) = match index {
            Builtin::ThreadIdx(axis) => ("tid", axis),
            Builtin::BlockIdx(axis) => ("ctaid", axis),
            _ => return self.builtin(f, index, block),
        };
        let template = format!("mov.u32 $0, %{register}.{};", ["x", "y", "z"][axis as usize]);
        Asm::new(template, Effects::Memory).compute(f, Type::I32, &[])
    }

    fn approx(&self, f: &mut Function, function: Approx, x: Operand) -> Operand {
        float::approx(f, function, x)
    }

    fn float_op(&self, f: &mut Function, op: Op<Operand>, math: Math) -> Option<Operand> {
        match op {
            Op::Fma(a, b, c) if a.ty == Type::BFloat && self.architecture < Sm::AMPERE => {
                Some(fused_bf16(f, [a, b, c]))
            }
            Op::Fma(a, b, c) if a.ty == Type::BFloat && self.for_libnvvm => {
                Some(float::instruction(f, "fma.rn", &[a, b, c]))
            }
            _ => float::special(f, op, math),
        }
    }

    fn float_to_int(&self, f: &mut Function, x: Operand, to: Type, signed: bool) -> Option<Operand> {
        self.round_to_int(f, Unary::Trunc, x, to, signed)
    }

    fn round_to_int(&self, f: &mut Function, rounding: Unary, x: Operand, to: Type, signed: bool) -> Option<Operand> {
        float::to_int(f, rounding, x, to, signed, self.ftz)
    }

    fn packed_arithmetic(&self) -> Option<PackedArithmetic> {
        Some(packed::emit)
    }

    fn barrier(&self, f: &mut Function, arrival: Arrival) {
        Asm::new(format!("{}.sync 0;", barrier_opcode(arrival)), Effects::Barrier).run(f, &[]);
    }

    fn count(&self, f: &mut Function, arrival: Arrival, vote: Operand) -> Operand {
        let (opcode, vote) = (barrier_opcode(arrival), f.resize(vote, Type::I32));
        let instruction = format!("{{ .reg .pred vote; setp.ne.u32 vote, $1, 0; {opcode}.red.popc.u32 $0, 0, vote; }}");
        Asm::new(instruction, Effects::Barrier).compute(f, Type::I32, &[vote])
    }

    fn ballot(&self, f: &mut Function, vote: Operand) -> Operand {
        let lanes = f.intrinsic("nvvm.vote.ballot.sync", Type::I32, &[Type::I32.constant(ALL_LANES), vote]);
        f.resize(lanes, Type::I64)
    }

    fn assembly(&self, f: &mut Function, assembly: &Assembly, operands: &[Operand]) -> Vec<Operand> {
        match &assembly.code {
            AssemblyCode::Template(template) => {
                // Unless it names a version, we cannot tell what it needs. 8.0 is CUDA 12.0's, the oldest whose driver
                // is supported, and 8.3 has the fence that Hopper's tensor maps need.
                let AssemblyNeeds { architecture, ptx_version, .. } = assembly.needs;
                let may_fence = ptx_version.is_none() && architecture.is_some_and(|sm| sm >= Sm::HOPPER);
                self.require_version(if may_fence { 83 } else { 80 });
                asm::inline_ptx(f, assembly, template, operands)
            }
            AssemblyCode::Foreign(symbol) => call::foreign(f, symbol, assembly, operands),
            AssemblyCode::Libdevice(function) => call::foreign(f, &libnvvm::wrapper(function), assembly, operands),
        }
    }

    fn fence(&self, f: &mut Function, order: MemoryOrder) {
        atomic::fence(f, order);
    }

    fn warp_barrier(&self, f: &mut Function) {
        Asm::new("bar.warp.sync $0;", Effects::Barrier).run(f, &[Type::I32.constant(ALL_LANES)]);
    }

    fn meet(&self, f: &mut Function, value: Operand) -> Operand {
        Asm::new("mov.b32 $0, $1; // meeting", Effects::Convergent).compute(f, Type::I32, &[value])
    }

    fn pin(&self, f: &mut Function, value: Operand) {
        Asm::new("", Effects::Convergent).run(f, &[value]);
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

    fn reduce_warp(&self, f: &mut Function, op: Binary, is_signed: bool, word: Operand) -> Option<Operand> {
        let sign = if is_signed { 's' } else { 'u' };
        let operation = match op {
            _ if self.architecture < Sm::AMPERE => return None,
            Binary::Add(_) => format!("add.{sign}32"),
            Binary::Min | Binary::Max => format!("{}.{sign}32", op.declaration().name),
            Binary::And | Binary::Or | Binary::Xor => format!("{}.b32", op.declaration().name),
            _ => return None,
        };
        let instruction = Asm::new(format!("redux.sync.{operation} $0, $1, $2;"), Effects::Convergent);
        Some(instruction.compute(f, Type::I32, &[word, Type::I32.constant(ALL_LANES)]))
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
