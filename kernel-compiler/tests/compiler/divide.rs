//! Divisions by what the host can work out, in the tuned variants.

use kernel_compiler::{
    back::llvm::{architectures, ptx},
    ir::{
        interpret::{Machine, Region, Stop, Thread},
        *,
    },
    passes::{Variants, prepare},
};

use crate::{ptxas, support::raw};

const TYPES: [Scalar; 4] = [Scalar::U32, Scalar::I32, Scalar::U64, Scalar::I64];

fn tuned(source: &str) -> Variants {
    let mut variants = prepare(raw(source)).unwrap();
    variants.tune().unwrap();
    variants
}

fn divisors(kernel: &Kernel) -> usize {
    kernel.prepared.iter().filter(|it| matches!(it.0, Prepared::Multiplier(_))).count()
}

/// Lists each power of two with its neighbours and its negation, and numbers of every length.
fn numbers(ty: Scalar, random: usize) -> Vec<Const> {
    let mut rng = fastrand::Rng::with_seed(8);
    let edges = (0..ty.bits()).flat_map(|bit| [-1, 0, 1].map(|near| (1i128 << bit) + near)).flat_map(|it| [it, -it]);
    let random = (0..random).map(|_| i128::from(rng.u64(..) >> rng.u32(64 - ty.bits()..64)));
    edges.chain(3..30).chain(random).map(|it| Const::new(ty, it as u128)).collect()
}

#[test]
fn a_reciprocal_is_exact() {
    for ty in [Scalar::U32, Scalar::U64] {
        let (most, dividends) = (Const::max_of(ty).bits(), numbers(ty, 50));
        for divisor in numbers(ty, 2000) {
            let (Reciprocal { multiplier, addend, shift }, d) = (Reciprocal::of(divisor), divisor.bits().max(1));
            // The error grows with the dividend, and shows first on either side of a multiple.
            let hardest = [d - 1, d, most / d * d - 1, most / d * d];
            for n in dividends.iter().map(|it| it.bits()).chain(hardest) {
                assert_eq!((n * multiplier.bits() + addend.bits()) >> ty.bits() >> shift, n / d, "{n} / {d}");
            }
        }
    }
}

/// Runs the first thread of a kernel whose parameters are `args` and a buffer.
fn outcome(kernel: &Kernel, args: &[Const]) -> (Result<(), Stop>, Machine) {
    let mut machine = Machine::new(10_000);
    let out = [machine.add_buffer(Region::new(vec![0; 16], Access::Write)), Const::u64(2)];
    let mut launch = Launch { params: [args, &out].concat(), block_dim: [7, 3, 1], grid_dim: [5, 2, 9], warp_size: 32 };
    launch.params.extend(kernel.prepared_values(&launch));
    (machine.run(kernel, &launch, Thread::default()), machine)
}

#[test]
fn quotients_remainders_and_panics_are_unchanged() {
    let formulas = [
        ("b", 1),
        ("b * a + 3", 23),
        ("(b as i8 as T).max(a >> 3) - global_dim().x as T", 23),
        ("if a < b { a / b } else { block_dim().y as T }", 23),
    ];
    for (ty, (formula, step)) in TYPES.into_iter().flat_map(|ty| formulas.map(|formula| (ty, formula))) {
        let source = format!(
            "#[kernel] fn k(a: T, b: T, out: &mut [T]) {{ let d = {formula}; out[0] = a / d; out[1] = a % d; }}"
        );
        let variants = tuned(&source.replace('T', &ty.to_string()));
        let (plain, kernel) = (variants.fastest(), &variants.tuned.last().expect(formula).kernel);
        assert!(divisors(kernel) > 0);
        let (numbers, ends) = (numbers(ty, 30), [Const::min_of(ty), Const::max_of(ty)]);
        for (turn, &b) in numbers.iter().enumerate() {
            let dividends = numbers.iter().skip(turn % 40).step_by(40).chain(&ends);
            for &a in dividends.skip(turn % step).step_by(step) {
                let expected = outcome(plain, &[a, b]);
                // The conditions of both rule such a launch out.
                if !matches!(expected.0, Err(Stop::Undefined(..))) {
                    assert_eq!(outcome(kernel, &[a, b]), expected, "{formula} for {a}, {b}");
                }
            }
        }
    }
}

#[test]
fn a_row_and_a_column_take_no_division() {
    for ty in ["usize", "u32", "i32", "i64"] {
        let variants = tuned(&format!(
            "#[kernel] fn k(cols: {ty}, a: &[{ty}], out: &mut [{ty}]) {{
                let i = global_idx().x;
                if i < out.len() {{ out[i] = a[i] * (i as {ty} / cols) + i as {ty} % cols; }}
            }}"
        ));
        assert!(variants.tuned.iter().any(|it| it.kernel.merging.is_some()));
        for variant in &variants.tuned {
            let ptx = ptx(&variant.kernel, architectures(&variant.kernel)[0]).unwrap();
            ptxas::assemble(&ptx);
            // A merged variant divides to name the thread that panics.
            let mut panics = 0;
            variant.kernel.body.walk(&mut |body| panics += usize::from(matches!(body.exit, Exit::Panic { .. })));
            let count = ptx.text.matches("\tdiv.").count() + ptx.text.matches("\trem.").count();
            assert!(count <= panics * usize::from(variant.kernel.merging.is_some()), "{}", ptx.text);
            assert_eq!(divisors(&variant.kernel), 1);
        }
    }
}

#[test]
fn only_a_division_that_matters_gets_a_variant() {
    let cases = [
        ("out[t] = t / n;", true),
        ("for i in 0..n { out[t] = out[t] * 3 % n + i; sync_threads(); }", true),
        ("out[t] = t / 7;", false),
        ("out[t] = n / t;", false),
        ("out[t] = t / out[0];", false),
        ("out[t] = t / (n as f32).sqrt() as usize;", false),
        ("for i in (t..out.len()).step_by(n) { out[i] = i; }", false),
        ("assert!(out[t] == 0, \"{}\", t / n);", false),
    ];
    for (body, expected) in cases {
        let source = format!("#[kernel] fn k(n: usize, out: &mut [usize]) {{ let t = thread_idx().x; {body} }}");
        assert_eq!(tuned(&source).tuned.iter().any(|it| it.name == "reciprocal"), expected, "{body}");
    }
}

#[test]
fn the_parameters_keep_their_limits() {
    for (words, limit, expected) in [(10, 512, 8), (53, 512, 2), (61, 512, 0), (100, 4096, 8), (509, 4096, 0)] {
        let sum = (0..10).map(|index| format!("a / d[{index}]")).collect::<Vec<_>>().join(" + ");
        let variants = tuned(&format!(
            "#[kernel] fn k(d: [usize; {words}], out: &mut [usize]) {{
                let i = global_idx().x;
                if i < out.len() {{ let a = out[i]; out[i] = {sum}; }}
            }}"
        ));
        for kernel in variants.tuned.iter().map(|it| &it.kernel) {
            assert!(kernel.param_layout().size <= if divisors(kernel) > 0 { limit } else { ParamLayout::MAX_SIZE });
        }
        assert_eq!(variants.tuned.iter().map(|it| divisors(&it.kernel)).max().unwrap_or(0), expected, "{words}");
    }
}
