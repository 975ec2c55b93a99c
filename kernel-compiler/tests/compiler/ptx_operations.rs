//! Every operation and effect of the IR, on every type that the verifier allows, becomes PTX and AMD code that call no
//! library.
//!
//! The kernels are built as IR, since that is the only way to be sure of reaching each case.

use kernel_compiler::{
    back::llvm::{atomic_instruction, gcn, ptx},
    ir::{Scalar::*, *},
    source::Loc,
};
use kernel_tools::Gfx;

use crate::{libnvvm, ptxas};

const TYPES: [Scalar; 15] = [Bool, U8, U16, U32, U64, U128, I8, I16, I32, I64, I128, F16, Bf16, F32, F64];

/// A kernel whose operands come from a buffer and whose results go to another, so that nothing is folded or dropped.
struct Harness {
    builder: Builder,
    input: Value,
    output: Value,
    slots: u32,
}

impl Harness {
    fn new() -> Self {
        let mut kernel = Kernel::new("operations".into(), Loc::default(), Options::default());
        let [input, output] = [Access::Read, Access::Write].map(|access| {
            let param =
                kernel.params.alloc(Param { name: "data".into(), kind: ParamKind::Buffer { access, align: 16 } });
            kernel.param(param)
        });
        Self { builder: Builder::new(kernel), input, output, slots: 0 }
    }

    fn slot(&mut self, base: Value) -> Value {
        self.slots += 1;
        let index = self.builder.constant(Const::u32(self.slots));
        self.builder.op(Op::Offset { base, index, stride: 16 })
    }

    fn operand(&mut self, ty: Scalar) -> Value {
        let address = self.slot(self.input);
        self.builder.effect_with_result(Effect::Load { address, align: 16 }, ty)
    }

    fn keep(&mut self, value: Value) {
        let address = self.slot(self.output);
        self.builder.effect(Effect::Store { address, value, align: 16 });
    }

    fn apply(&mut self, op: Op<Scalar>) {
        let op = op.map(|ty| self.operand(ty));
        let result = self.builder.op(op);
        self.keep(result);
    }

    fn apply_if_allowed(&mut self, op: Op<Scalar>) {
        if op.is_well_typed() {
            self.apply(op);
        }
    }

    fn memory(&mut self, space: Space) -> Value {
        let memory = Memory { name: "cells".into(), at: Loc::default(), space, size: 1024, align: 16 };
        let memory = self.builder.kernel.memories.alloc(memory);
        let (base, index) = (self.builder.kernel.base(memory), self.operand(U8));
        self.builder.op(Op::Offset { base, index, stride: 8 })
    }

    #[track_caller]
    fn compile(self, exit: Exit) -> String {
        self.compile_for(exit, Sm::VOLTA, &Gfx::ALL)
    }

    #[track_caller]
    fn compile_for(self, exit: Exit, architecture: Sm, amd: &[Gfx]) -> String {
        assert!(self.slots > 0, "nothing was tested");
        let kernel = Verified::new(self.builder.finish(exit)).unwrap();
        for &gfx in amd {
            let assembly = gcn(&kernel, gfx).unwrap().assembly;
            assert!(!assembly.contains("s_swappc") && !assembly.contains("s_trap"), "{assembly}");
        }
        if libnvvm::is_installed() {
            let mut kernel = kernel.clone().into_inner();
            kernel.options.toolchain.compiler = Some(Compiler::Libnvvm);
            let oldest = Sm::named("sm_75").unwrap();
            ptxas::assemble(&ptx(&Verified::new(kernel).unwrap(), architecture.max(oldest)).unwrap());
        }
        let ptx = ptx(&kernel, architecture).unwrap();
        assert!(!ptx.text.contains(".func") && !ptx.text.contains("trap"), "{}", ptx.text);
        ptxas::assemble(&ptx);
        ptx.text
    }
}

fn compile_for_each_type(operations: impl Fn(Scalar) -> Vec<Op<Scalar>>) -> String {
    let mut harness = Harness::new();
    TYPES.into_iter().flat_map(operations).for_each(|op| harness.apply_if_allowed(op));
    harness.compile(Exit::Return)
}

#[test]
fn unary_operations() {
    let text = compile_for_each_type(|ty| Unary::ALL.iter().map(|&op| Op::Unary(op, ty)).collect());
    assert!(text.contains("sqrt.rn.f32") && text.contains("sqrt.rn.f64"));
}

#[test]
fn binary_operations() {
    let text = compile_for_each_type(|ty| {
        let second_type = |op: Binary| op.declaration().operand_types(ty).last().unwrap();
        Binary::ALL.iter().map(|&op| Op::Binary(op, ty, second_type(op))).collect()
    });
    // ptxas may fuse an addition or a multiplication that names no rounding.
    for instruction in ["add", "sub", "mul", "div"] {
        assert!(text.contains(&format!("{instruction}.rn.f32")) && text.contains(&format!("{instruction}.rn.f64")));
    }
}

#[test]
fn division_by_constants() {
    let mut harness = Harness::new();
    for ty in TYPES.into_iter().filter(|ty| ty.is_int()) {
        for (op, divisor) in [1, 7, 8, -8i128].into_iter().flat_map(|n| [(Binary::Div, n), (Binary::Rem, n)]) {
            let (a, b) = (harness.operand(ty), harness.builder.constant(Const::new(ty, divisor as u128)));
            let result = harness.builder.op(Op::Binary(op, a, b));
            harness.keep(result);
        }
    }
    harness.compile(Exit::Return);
}

#[test]
fn comparisons_and_choices() {
    let text = compile_for_each_type(|ty| {
        let others = [Op::Select { cond: Bool, then: ty, otherwise: ty }, Op::Fma(ty, ty, ty)];
        Compare::ALL.map(|op| Op::Compare(op, ty, ty)).into_iter().chain(others).collect()
    });
    assert!(text.contains("setp.neu.f32") && text.contains("fma.rn.f64"));
}

#[test]
fn conversions() {
    compile_for_each_type(|from| {
        TYPES.into_iter().flat_map(|to| [Op::Convert(to, from), Op::Bitcast(to, from)]).collect()
    });
}

#[test]
fn shuffles() {
    let mut harness = Harness::new();
    for ty in TYPES {
        for mode in [Shuffle::Index, Shuffle::Up, Shuffle::Down, Shuffle::Xor] {
            let (value, lane) = (harness.operand(ty), harness.operand(U32));
            let result = harness.builder.effect_with_result(Effect::Shuffle { mode, value, lane }, ty);
            harness.keep(result);
        }
    }
    harness.builder.effect(Effect::WarpBarrier);
    let words: u64 = TYPES.iter().map(|ty| ty.size().div_ceil(4)).sum();
    assert_eq!(harness.compile(Exit::Return).matches("shfl.sync").count() as u64, 4 * words);
}

#[test]
fn atomics_in_every_memory() {
    use MemoryOrder::*;
    let mut harness = Harness::new();
    let (global, shared, local) = (harness.output, harness.memory(Space::Shared), harness.memory(Space::Local));
    let cond = harness.operand(Bool);
    let either = harness.builder.op(Op::Select { cond, then: shared, otherwise: local });
    for ty in [U8, I16, U32, I64, F32, F64] {
        for (address, order) in
            [(global, Relaxed), (global, SeqCst), (shared, Acquire), (local, AcqRel), (either, Release)]
        {
            let add = Effect::Atomic { access: Atomic::Update(AtomicOp::Add, harness.operand(ty)), address, order };
            harness.builder.effect_with_result(add, ty);
            let old = harness.builder.effect_with_result(add, ty);
            harness.keep(old);
        }
    }
    let text = harness.compile(Exit::Return);
    for instruction in [
        "red.relaxed.gpu.global.add.f64",
        "atom.relaxed.gpu.global.add.u64",
        "atom.relaxed.gpu.global.cas.b32",
        "fence.sc.gpu",
        "atom.acq_rel.gpu.global.add.u32",
        "atom.acquire.cta.shared.add.f32",
        "red.release.gpu.add.u32",
        "isspacep.local",
    ] {
        assert!(text.contains(instruction), "no {instruction} in {text}");
    }
}

const ATOMIC_TYPES: [Scalar; 12] = [U8, I8, U16, I16, U32, I32, U64, I64, F16, Bf16, F32, F64];

#[test]
fn every_atomic_is_what_the_table_says() {
    for (architecture, amd) in
        ["sm_75", "sm_90", "sm_120"].map(|name| Sm::named(name).unwrap()).into_iter().zip(Gfx::ALL.chunks(2))
    {
        let mut harness = Harness::new();
        let (mut instructions, mut swaps) = (Vec::new(), 0);
        for (address, space) in [(harness.output, "gpu.global"), (harness.memory(Space::Shared), "cta.shared")] {
            for ty in ATOMIC_TYPES {
                let (value, order) = (harness.operand(ty), MemoryOrder::Relaxed);
                harness.builder.effect(Effect::Atomic { access: Atomic::Store(value), address, order });
                let mut accesses = vec![Atomic::Load];
                if ty.is_int() {
                    accesses.push(Atomic::CompareExchange { expected: harness.operand(ty), new: value });
                    swaps += 1;
                }
                for op in AtomicOp::ALL.into_iter().filter(|op| op.takes(ty)) {
                    accesses.push(Atomic::Update(op, value));
                    match atomic_instruction(op, ty, architecture) {
                        Some(instruction) => instructions.push(format!("atom.relaxed.{space}.{instruction} ")),
                        None => swaps += 1,
                    }
                }
                for access in accesses {
                    let old = harness.builder.effect_with_result(Effect::Atomic { access, address, order }, ty);
                    harness.keep(old);
                }
            }
        }
        let text = harness.compile_for(Exit::Return, architecture, amd);
        instructions.iter().for_each(|it| assert!(text.contains(it), "no {it} for {architecture}"));
        assert!(text.matches(".cas.").count() >= swaps);
    }
}

#[test]
fn the_manual_prints_the_table_of_atomics() {
    let mut table = format!("| |{}\n", ATOMIC_TYPES.map(|ty| format!(" `{ty}` |")).concat());
    table += &format!("|{}\n", " --- |".repeat(ATOMIC_TYPES.len() + 1));
    for op in AtomicOp::ALL {
        let cell = |ty| match Sm::ALL.into_iter().find(|&sm| atomic_instruction(op, ty, sm).is_some()) {
            _ if !op.takes(ty) => " |".to_owned(),
            Some(Sm::VOLTA) => " native |".to_owned(),
            Some(first) => format!(" from {first} |"),
            None => " loop |".to_owned(),
        };
        table += &format!("| `{}` |{}\n", op.method(), ATOMIC_TYPES.map(cell).concat());
    }
    assert!(include_str!("../../../docs/threads.md").contains(&table), "docs/threads.md should have\n{table}");
}

#[test]
fn parameters_and_panic_values() {
    let mut harness = Harness::new();
    for ty in TYPES {
        let cond = harness.operand(Bool);
        let kernel = &mut harness.builder.kernel;
        let param = kernel.params.alloc(Param { name: "value".into(), kind: ParamKind::Scalar(ty) });
        let site = PanicSite { at: Loc::default(), kind: PanicKind::Other, format: "{0}".into(), values: vec![ty] };
        let exit = Exit::Panic { site: kernel.panics.alloc(site), values: vec![kernel.param(param)] };
        harness.builder.exit_if(cond, exit);
    }
    assert_eq!(harness.compile(Exit::Return).matches(".cas.").count(), 1, "all panics share one path");
}
