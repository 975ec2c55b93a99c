//! A condition that a valid launch fails costs it only its own checks.

use super::{textbook::compile, *};

const PARAMS: &str = "mask: &[u32], short: &mut [u32], all: &mut [u32], n: usize";

#[test]
fn a_valid_launch_keeps_only_the_loose_check() {
    // The launches' memory is all zeros, so each of these stays within a `short` of four elements.
    for access in [
        "if mask[x] != 0 { short[x] = 1; }",
        "if (mask[x] as f32) > 0.5 { short[x] = 1; }",
        "if x < 2 || x == 3 { short[x] = 1; }",
        "if x * x < 10 { short[x] = 1; }",
        "for k in 0..n { short[k] = 1; if mask[k] == 0 { break; } }",
        "for k in 0..n { if mask[k] == 0 { return; } } short[x] = 1;",
        "let mut k = 0; while k < n && mask[k] != 0 { k += 1; } short[k] = 1;",
        "let mut seen = false; for k in 0..n { seen |= mask[k] != 0; } if seen { short[x] = 1; }",
        "short[mask[x] as usize % n] = 1;",
        "short[(mask[x] as usize).min(x)] = 1;",
        "let at = if mask[x] == 0 { 0 } else { x }; short[at] = 1;",
        "let it = if mask[x] == 0 { &*all } else { &*short }; all[x] = it[x];",
    ] {
        let compiled = compile(PARAMS, &format!("if x < n {{ all[x] = mask[x]; {access} }}"));
        let call = Call { grid: [1; 3], block: [32, 1, 1], args: vec![20, 4, 20, 20] };
        let (launch, machine) = compiled.launch(&call, || 0);
        let Some(partial) = &compiled.variants.partial else {
            assert_eq!(compiled.failed_condition(&launch), None, "{access}");
            continue;
        };
        assert_eq!(partial.kernel.first_failed(&partial.conditions, &launch), None, "{access}");
        assert!(partial.kernel.bounds_checks().len() <= 2, "{access}: {}", *partial.kernel);
        assert!(partial.kernel.bounds_checks().len() < compiled.variants.checked.bounds_checks().len(), "{access}");
        let launch =
            Launch { params: [launch.params.clone(), partial.kernel.prepared_values(&launch)].concat(), ..launch };
        for thread in call.threads() {
            assert_eq!(machine.clone().run(&partial.kernel, &launch, thread), Ok(()), "{access}");
        }
    }
}

/// Counts the bounds checks that a launch of 32 threads makes in the partial variant, which it must select.
fn checks_made(compiled: &Compiled, args: &[i128]) -> usize {
    let launch = compiled.launch(&Call { grid: [1; 3], block: [32, 1, 1], args: args.into() }, || 0).0;
    let partial = compiled.variants.partial.as_ref().expect("a valid launch may fail a condition");
    assert!(compiled.failed_condition(&launch).is_some(), "{args:?}");
    assert_eq!(compiled.raw.first_failed(&partial.conditions, &launch), None, "{args:?}");
    partial.kernel.bounds_checks().len() - skipped_checks(&partial.kernel, &launch)
}

#[test]
fn a_launch_makes_only_the_checks_whose_conditions_it_fails() {
    let compiled = compile(PARAMS, "if x < n && mask[x] != 0 { short[x] = 1; all[x] = 2; }");
    let lengths = [[4, 20], [20, 4], [4, 4]];
    assert_eq!(lengths.map(|[short, all]| checks_made(&compiled, &[20, short, all, 20])), [1, 1, 2]);
}

#[test]
fn a_size_that_wraps_or_is_negative_gets_the_partial_variant() {
    let wraps = compile(PARAMS, "if x < n - 1 { all[x] = mask[x + 1]; }");
    assert_eq!(checks_made(&wraps, &[33, 0, 32, 0]), 0);
    let negative = compile("a: &mut [u32], b: &mut [u32], w: i32", "a[x] = 0; b[(x as i32 / w + 8) as usize] = 1;");
    assert_eq!(checks_made(&negative, &[32, 16, -4]), 1);
}

#[test]
fn a_strided_tensor_is_tuned_and_falls_back_like_any_other() {
    let mut compiled = compile(
        "a: &Tensor<f32, 2>, short: &mut [f32]",
        "let [h, w] = a.shape(); if x >= h { return; }
         let sum: f32 = (0..w).map(|k| a[[x, k]]).sum(); if sum > 0.0 { short[x] = sum; }",
    );
    compiled.variants.tune().unwrap();
    let variants = &compiled.variants;
    for (strides, short, expected) in [
        ([8, 1], 8, ("contiguous", false, false)),
        ([1, 8], 8, ("proven", true, false)),
        ([8, 1], 7, ("partial", false, true)),
        ([1, 8], 7, ("partial", false, false)),
    ] {
        let call = Call { grid: [1; 3], block: [32, 1, 1], args: vec![8, 8, strides[0], strides[1], short] };
        let launch = compiled.launch(&call, || 0).0;
        let holds = |it: &passes::ConditionalVariant| compiled.raw.first_failed(&it.conditions, &launch).is_none();
        let untuned = variants.untuned().find(|it| holds(it)).expect("the launch is valid");
        let (strided, partial) = (variants.tuned_strided.iter().any(holds), variants.tuned_partial.iter().any(holds));
        assert_eq!((untuned.name.as_str(), strided, partial), expected);
    }
}

#[test]
fn exact_conditions_need_no_partial_variant() {
    for body in [
        "if x < n { all[x] = mask[x] + short[2 * x + 1]; }",
        "for k in (x..n).step_by(all_threads) { all[k] = mask[k / 4]; }",
        "let mut k = x; while k < n { all[k] = mask[k]; k += all_threads; }",
        "if x == 0 || x >= n { return; } let mut v = mask[x - 1]; while v > 9 { v /= 3; } all[x] = v;",
        "if x < n && y < n { all[y * n + x] = mask[y * n + (x + 1).min(n - 1)]; }",
        "let mut sum = 0; for k in 0..n { if mask[x * n + k] > 7 { sum += 1; } } all[x] = sum;",
        // What the guarded store asks for, the load before it has asked for.
        "if all[x] > mask[x] { all[x] = 0; }",
        "let old = all[x]; if mask[x] != 0 { all[x / 2] = old; }",
    ] {
        assert!(compile(PARAMS, body).variants.partial.is_none(), "{body}");
    }
}

#[test]
fn the_partial_variant_is_narrow_and_is_tuned_only_for_the_launches_that_need_it() {
    let compiled = compile(PARAMS, "if x < n { for k in 0..n { if mask[k * n + x] != 0 { all[x] += short[k]; } } }");
    let partial = compiled.variants.partial.as_ref().expect("`short` is read only for some data");
    let kernel: &Kernel = &partial.kernel;
    kernel.body.for_each_stmt(&mut |stmt| {
        if let StmtKind::Let(value) = stmt.kind
            && let Def::Op(Op::Compare(_, operand, _) | Op::Offset { index: operand, .. }) = kernel.def(value)
        {
            assert_eq!(kernel.ty(operand), Scalar::U32, "{kernel}");
        }
    });

    let mut compiled = compile(
        PARAMS,
        "if x < n { let mut sum = 0; for k in 0..n { sum += mask[k * n + x]; } if sum != 0 { short[x] = sum; } }",
    );
    compiled.variants.tune().unwrap();
    for (short, falls_back) in [(16, false), (15, true)] {
        let call = Call { grid: [1; 3], block: [32, 1, 1], args: vec![256, short, 0, 16] };
        let launch = compiled.launch(&call, || 0).0;
        let applies = |it: &passes::ConditionalVariant| compiled.raw.first_failed(&it.conditions, &launch).is_none();
        let Variants { tuned, tuned_partial, .. } = &compiled.variants;
        assert_eq!([tuned, tuned_partial].map(|forms| forms.iter().any(applies)), [!falls_back, falls_back]);
    }
}
