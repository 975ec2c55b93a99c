//! Parsing the IR's text undoes printing it. `filetests/parse.test` has the parser's errors.

use fastrand::Rng;
use kernel_compiler::{
    ir::{interpret::Stop, *},
    passes::prepare,
    source::Loc,
};

use crate::{
    generator::{generate, run},
    support::{cleaned, raw, reparsed},
};

#[test]
fn a_generated_kernel_does_the_same_after_a_round_trip() {
    // A parsed kernel numbers its panic sites anew.
    let outcome = |kernel: &Kernel, input| match run(kernel, input) {
        (Err(Stop::Panic { values, .. }), output) => (Err(values), output),
        (result, output) => (result.map_err(|stop| panic!("{stop:?}\n{kernel}")), output),
    };
    for seed in 0..100 {
        for kernel in [generate(seed), cleaned(generate(seed))] {
            let parsed = reparsed(&kernel);
            parsed.verify().unwrap_or_else(|error| panic!("seed {seed}: {error}\n{parsed}"));
            (0..3).for_each(|input| assert_eq!(outcome(&parsed, input), outcome(&kernel, input), "seed {seed}"));
        }
    }
}

#[test]
fn every_operation_effect_constant_and_name_survives_a_round_trip() {
    for seed in 0..50 {
        let kernel = every_instruction(&mut Rng::with_seed(seed));
        let parsed = reparsed(&kernel);
        assert_eq!((&parsed.name, &parsed.params, &parsed.options), (&kernel.name, &kernel.params, &kernel.options));
        assert_eq!(instructions(&parsed), instructions(&kernel), "seed {seed}");
    }
}

/// A kernel that uses a tensor, both kinds of shared memory, a table, inline PTX and the log.
const VARIED: &str = r#"
    const TABLE: [u16; 3] = [2, 3, 500];
    #[kernel(block = 64, arch = "sm_90", ftz = true)]
    fn varied(t: &Tensor<f32, 2>, out: &mut [f32], #[shared] extra: &mut [u16]) {
        let (tile, i, mut bits) = (shared::<[f32; 64]>(), thread_idx().x, 1u32);
        (tile[i], extra[i]) = (t[[block_idx().x, i]], TABLE[i % 3]);
        unsafe { ptx!("{{ shl.b32 {0}, {0}, {1}; }}", inout(reg) bits, in(reg) 2u32, options(nomem, sm_90, ptx_8_4)) };
        sync_threads();
        #[unroll(2)]
        for k in 0..i { out[i] += tile[k] * bits as f32; }
        println!("\"{i}\"\n");
    }"#;

/// A kernel whose variants merge threads and divide by a reciprocal.
const TUNABLE: &str = "#[kernel] fn tunable(columns: u32, a: &[u32], out: &mut [u32]) {
    let i = global_idx().x;
    if i < out.len() { out[i] = 7 / a[i] + i as u32 / columns; }
}";

#[test]
fn every_variant_keeps_what_passes_read() {
    let mut merged = 0;
    for source in [VARIED, TUNABLE] {
        let mut variants = prepare(raw(source)).unwrap();
        variants.tune().unwrap();
        for kernel in variants.iter().map(|(_, kernel)| &**kernel).chain([&raw(source)]) {
            let parsed = reparsed(kernel);
            parsed.verify().unwrap_or_else(|error| panic!("{error}\n{parsed}"));
            let tables = |kernel: &Kernel| {
                let Kernel { params, axes, shared_slices, scratch, merging, options, .. } = kernel.clone();
                let assemblies = Vec::from_iter(
                    kernel
                        .assemblies_run()
                        .into_iter()
                        .map(|(assembly, _)| (assembly.operands.clone(), assembly.reach, assembly.needs)),
                );
                let has_bounds_check = !kernel.bounds_checks().is_empty();
                (
                    params,
                    axes,
                    shared_slices,
                    scratch,
                    merging,
                    options.block,
                    options.math,
                    assemblies,
                    has_bounds_check,
                )
            };
            assert_eq!(tables(&parsed), tables(kernel));
            merged += usize::from(kernel.merging.is_some());
        }
    }
    assert!(merged > 0);
}

#[test]
fn damaged_text_gives_a_kernel_or_an_error_at_one_of_its_lines() {
    let mut rng = Rng::with_seed(5);
    let text = Vec::from_iter(cleaned(raw(VARIED)).to_string().chars());
    let alphabet = [&text[..], &['é', '\\', '\n']].concat();
    for _ in 0..500 {
        let (mut damaged, start) = (text.clone(), rng.usize(..text.len()));
        let end = (start + rng.usize(..6)).min(text.len());
        damaged.splice(start..end, rng.choice(&alphabet).copied());
        let damaged = String::from_iter(damaged);
        match damaged.parse::<Kernel>() {
            Ok(kernel) => _ = reparsed(&kernel),
            Err(error) => assert!(error.at.line as usize <= damaged.lines().count() + 1, "{error}\n{damaged}"),
        }
    }
}

/// Describes each statement of a kernel without nesting, by what it does and by its operands' definitions.
fn instructions(kernel: &Kernel) -> Vec<String> {
    let (mut described, blank) = (Vec::new(), Value::from_raw(0.into()));
    for stmt in &kernel.body.stmts {
        described.push(match stmt.kind {
            StmtKind::Let(value) => {
                let Def::Op(op) = kernel.def(value) else { unreachable!() };
                format!("{:?} {}", op.map(drop), kernel.ty(value))
            }
            StmtKind::Effect { effect, result } => {
                format!("{:?} {:?}", effect.map(|_| blank), result.map(|it| kernel.ty(it)))
            }
            StmtKind::If { .. } | StmtKind::Block { .. } => unreachable!(),
        });
        kernel.for_each_operand(stmt, |operand| described.push(format!("{:?}", kernel.values[operand])));
    }
    described
}

/// Makes a kernel with each operation and effect once, on random ambient operands. Its types make no sense.
fn every_instruction(rng: &mut Rng) -> Kernel {
    const NAMES: [&str; 10] =
        ["x", "x", "a.len()", "t.shape()[1]", "größe", "", "r#in", "two words", "\"(\n", "sort::<(u8, [f32; 2]), -1>"];
    let name = |rng: &mut Rng| rng.choice(NAMES).unwrap().to_owned();
    let scalar = |rng: &mut Rng| rng.choice(Scalar::ALL).unwrap();
    let [fma, ftz, prec_div, prec_sqrt, fast_functions] = [(); 5].map(|()| rng.bool());
    let options = Options { math: Math { fma, ftz, prec_div, prec_sqrt, fast_functions }, ..Options::default() };
    let mut kernel = Kernel::new(name(rng), Loc::default(), options);
    let params = [(); 8].map(|()| kernel.params.alloc(Param { name: name(rng), kind: ParamKind::Scalar(scalar(rng)) }));
    let first = kernel.param(params[0]);
    let (ops, effects) = (every_op(scalar(rng), rng.u64(..)), every_effect(first, 1 << rng.u32(..8)));
    let result_type = scalar(rng);

    let mut builder = Builder::new(kernel);
    let mut operand = |kernel: &mut Kernel| match rng.u8(..8) {
        0 => kernel.param(rng.choice(params).unwrap()),
        1 => kernel.builtin(rng.choice(Vec::from_iter(Builtin::all())).unwrap()),
        // Runs of ones at the top give the extremes: the infinities, NaNs with payloads, and -1.
        2 | 3 => {
            let ty = scalar(rng);
            kernel.constant(Const::new(ty, (!0 << rng.u32(..ty.bits())) ^ (u128::from(rng.bool()) << (ty.bits() - 1))))
        }
        _ => kernel.constant(Const::new(scalar(rng), rng.u128(..) >> rng.u32(..128))),
    };
    for op in ops {
        let op = op.map(|()| operand(&mut builder.kernel));
        let value = builder.kernel.new_op(op);
        builder.push(StmtKind::Let(value));
    }
    for effect in effects {
        let effect = effect.map(|_| operand(&mut builder.kernel));
        builder.effect(effect);
        builder.effect_with_result(effect, result_type);
    }
    builder.finish(Exit::Unreachable)
}

fn every_op(ty: Scalar, stride: u64) -> Vec<Op<()>> {
    let mut ops = vec![Op::Fma((), (), ()), Op::Convert(ty, ()), Op::Bitcast(ty, ())];
    ops.extend([Op::Select { cond: (), then: (), otherwise: () }, Op::Offset { base: (), index: (), stride }]);
    ops.extend(Unary::ALL.iter().map(|&op| Op::Unary(op, ())));
    ops.extend(Binary::ALL.iter().map(|&op| Op::Binary(op, (), ())));
    ops.extend(Compare::ALL.map(|op| Op::Compare(op, (), ())));
    ops
}

/// Lists each effect but an assembly, with `value` for every operand.
fn every_effect(value: Value, align: u32) -> Vec<Effect> {
    use {Arithmetic::*, MemoryOrder::*};
    let mut effects = vec![Effect::Barrier, Effect::WarpBarrier, Effect::Count(value), Effect::Ballot(value)];
    effects.extend([Effect::Load { address: value, align }, Effect::Store { address: value, value, align }]);
    let modes = [Shuffle::Index, Shuffle::Up, Shuffle::Down, Shuffle::Xor];
    effects.extend(modes.map(|mode| Effect::Shuffle { mode, value, lane: value }));
    let in_bounds = Expectation::InBounds { holds: value, start: value, len: value };
    effects.extend([Expectation::True(value), in_bounds].map(Effect::Expect));
    effects.extend([Add, Sub, Mul, Shl, Shr].map(|op| Effect::Expect(Expectation::NoOverflow(op, value, value))));
    for order in [Relaxed, Release, Acquire, AcqRel, SeqCst] {
        let accesses = [Atomic::Load, Atomic::Store(value), Atomic::CompareExchange { expected: value, new: value }];
        let accesses = accesses.into_iter().chain(AtomicOp::ALL.map(|op| Atomic::Update(op, value)));
        effects.extend(accesses.map(|access| Effect::Atomic { access, address: value, order }));
        effects.push(Effect::Fence(order));
    }
    effects
}
