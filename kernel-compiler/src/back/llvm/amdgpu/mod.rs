//! AMD's GPUs.
//!
//! The lanes of a wave share one program counter, and LLVM runs both sides of a branch in turn. So a thread ends by
//! returning, where `s_endpgm` would end its whole wave, and a barrier counts waves.

mod atomic;
mod code_object;
mod collective;
mod errata;
mod float;

use std::cell::OnceCell;

use inkwell::targets::InitializationConfig;
use kernel_abi::artifact::Gcn;
use kernel_tools::Gfx;

use self::collective::VoteCounters;
use super::{
    codegen::Machine,
    error::Error,
    lower::{LineTable, lower},
    target::{Cell, Region, Support, Target},
    text::{Function, Operand, Type, identifier},
};
use crate::{analysis::uniformity::Arrival, diagnostic::Diagnostic, ir::*, passes::target};

/// The first version with the launch's shape among the hidden arguments. ROCm has loaded it since 5.3.
const CODE_OBJECT_VERSION: u32 = 500;

/// The number of SIMD units in a compute unit, or on RDNA in the pair of compute units that a block runs on.
const SIMDS: u32 = 4;

/// Compiles and links a code object whose kernel takes the bytes that [`ParamLayout`] describes.
pub fn gcn(kernel: &Verified, architecture: Gfx) -> Result<Gcn, Diagnostic> {
    let kernel = target::specialise(kernel, Some(Architecture::Amd(architecture)))?;
    let compile = || {
        let (machine, module, entry) = lowered(&kernel, architecture)?;
        let (assembly, relocatable) = machine.compile_to_object(&module, errata::avoid)?;
        let object = code_object::link(&relocatable)?;
        let metadata = code_object::read_metadata(&object, &kernel, architecture)?;
        Ok(Gcn { object, assembly, entry, architecture, metadata })
    };
    compile().map_err(|error: Error| Diagnostic::new(kernel.at, error))
}

/// The LLVM IR that [`gcn`] starts from, and what LLVM's optimiser makes of it.
pub(crate) fn before_gcn(kernel: &Verified, architecture: Gfx) -> Result<[String; 2], Diagnostic> {
    let kernel = target::specialise(kernel, Some(Architecture::Amd(architecture)))?;
    let shown = lowered(&kernel, architecture).and_then(|(machine, module, _)| machine.show(&module));
    shown.map_err(|error| Diagnostic::new(kernel.at, error))
}

/// Lowers a kernel, and gives the machine that compiles it, the module's text and the kernel's symbol.
fn lowered(kernel: &Verified, architecture: Gfx) -> Result<(Machine, String, String), Error> {
    let entry = identifier(&kernel.name, "kernel");
    let module = lower(kernel, &Amdgpu { architecture, vote_counters: OnceCell::new() }, &entry, LineTable::Omitted);
    inkwell::targets::Target::initialize_amd_gpu(&InitializationConfig { disassembler: false, ..Default::default() });
    Ok((Machine::new("amdgcn-amd-amdhsa", architecture.name(), "")?, module, entry))
}

struct Amdgpu {
    architecture: Gfx,
    /// The counters, once the first [`Effect::Count`] has made them.
    vote_counters: OnceCell<VoteCounters>,
}

impl Amdgpu {
    /// Loads one of the hidden arguments that HIP adds after ours.
    fn hidden_argument(&self, f: &mut Function, ty: Type, offset: u32) -> Operand {
        let start = f.intrinsic("amdgcn.implicitarg.ptr", self.pointer(Region::Constant), &[]);
        let address = f.offset(start, Type::I32.constant(offset), 1);
        let value = f.load(ty, address, (ty.bits() / 8).into());
        let nothing = f.node("");
        f.attach("invariant.load", nothing);
        value
    }
}

impl Target for Amdgpu {
    fn calling_convention(&self) -> &'static str {
        "amdgpu_kernel"
    }

    fn pointer(&self, region: Region) -> Type {
        Type::Ptr(match region {
            Region::Any => 0,
            Region::Global => 1,
            Region::Shared => 3,
            Region::Constant => 4,
            Region::Local => 5,
        })
    }

    fn add_scalar_param(&self, f: &mut Function, ty: Type) -> Operand {
        if ty != Type::I128 {
            return f.add_param(ty, "");
        }
        // By itself it would be aligned to 8 bytes.
        let address = f.add_param(self.pointer(Region::Constant), "byref(i128) align 16");
        f.load(ty, address, 16)
    }

    fn apply_options(&self, f: &mut Function, options: &Options) {
        let version = f.node(format_args!("i32 1, !\"amdhsa_code_object_version\", i32 {CODE_OBJECT_VERSION}"));
        f.add_item(format!("!llvm.module.flags = !{{{version}}}"));
        let threads = options.block.map(|block| block.into_iter().product::<u32>());
        let (fewest, most) = (threads.unwrap_or(1), threads.unwrap_or(1024));
        f.add_attribute(format!("\"amdgpu-flat-work-group-size\"=\"{fewest},{most}\""));
        f.add_attribute("\"uniform-work-group-size\"=\"true\"");
        if let Some(registers) = options.max_registers {
            // On CDNA, LLVM allows as many again for accumulation.
            let registers = if self.architecture.warp_size() == 64 { registers / 2 } else { registers };
            f.add_attribute(format!("\"amdgpu-num-vgpr\"=\"{registers}\""));
        }
        if let Some(blocks) = options.min_blocks {
            let waves = blocks * threads.unwrap_or(256).div_ceil(self.architecture.warp_size());
            f.add_attribute(format!("\"amdgpu-waves-per-eu\"=\"{}\"", waves.div_ceil(SIMDS)));
        }
        if options.math.ftz {
            f.add_attribute("\"denormal-fp-math-f32\"=\"preserve-sign,preserve-sign\"");
        }
        // Metadata must follow the attributes.
        if let Some([x, y, z]) = options.block {
            let block = f.node(format_args!("i32 {x}, i32 {y}, i32 {z}"));
            f.add_attribute(format!("!reqd_work_group_size {block}"));
        }
    }

    fn builtin(&self, f: &mut Function, builtin: Builtin, _: Option<[u32; 3]>) -> Operand {
        let name = |axis| ["x", "y", "z"][axis as usize];
        match builtin {
            Builtin::ThreadIdx(axis) => f.intrinsic(format_args!("amdgcn.workitem.id.{}", name(axis)), Type::I32, &[]),
            Builtin::BlockIdx(axis) => f.intrinsic(format_args!("amdgcn.workgroup.id.{}", name(axis)), Type::I32, &[]),
            Builtin::GridDim(axis) => self.hidden_argument(f, Type::I32, 4 * axis as u32),
            Builtin::BlockDim(axis) => {
                let size = self.hidden_argument(f, Type::I16, 12 + 2 * axis as u32);
                f.resize(size, Type::I32)
            }
            Builtin::WarpSize => Type::I32.constant(self.architecture.warp_size()),
            Builtin::Lane => self.lanes_below(f, Type::I64.constant(u64::MAX)),
            Builtin::Sm | Builtin::Vendor => unreachable!("the kernel is specialised"),
        }
    }

    fn approx(&self, f: &mut Function, function: Approx, x: Operand) -> Operand {
        float::approx(f, function, x)
    }

    fn float_op(&self, f: &mut Function, op: Op<Operand>, math: Math) -> Option<Operand> {
        float::special(f, op, math)
    }

    fn float_to_int(&self, _: &mut Function, _: Operand, _: Type, _: bool) -> Option<Operand> {
        None
    }

    fn barrier(&self, f: &mut Function, _: Arrival) {
        collective::block_barrier(f);
    }

    fn count(&self, f: &mut Function, _: Arrival, vote: Operand) -> Operand {
        self.count_votes(f, vote)
    }

    fn warp_barrier(&self, f: &mut Function) {
        collective::wave_barrier(f);
    }

    fn runs_in_lockstep(&self) -> bool {
        true
    }

    fn ballot(&self, f: &mut Function, vote: Operand) -> Operand {
        let size = self.architecture.warp_size();
        let lanes = f.intrinsic(format_args!("amdgcn.ballot.i{size}"), Type::Int(size), &[vote]);
        f.resize(lanes, Type::I64)
    }

    fn assembly(&self, _: &mut Function, _: &Assembly, _: &[Operand]) -> Vec<Operand> {
        unreachable!("`specialise` refuses it")
    }

    fn fence(&self, f: &mut Function, order: MemoryOrder) {
        atomic::fence(f, order);
    }

    fn shuffle(&self, f: &mut Function, mode: Shuffle, word: Operand, lane: Operand) -> Operand {
        self.permute(f, mode, word, lane)
    }

    fn atomic_support(&self, _: &mut Function, op: AtomicOp, cell: Cell, _: Operand) -> Support {
        if atomic::operation(op, cell.ty).is_some() { Support::Always } else { Support::Never }
    }

    fn atomic_update(
        &self,
        f: &mut Function,
        op: AtomicOp,
        cell: Cell,
        value: Operand,
        wanted: bool,
    ) -> Option<Operand> {
        Some(atomic::update(f, op, cell, value)).filter(|_| wanted)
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
        f.intrinsic("amdgcn.is.private", Type::BOOL, &[pointer])
    }

    fn end_thread(&self, f: &mut Function) {
        f.run(format_args!("ret void"));
    }
}
