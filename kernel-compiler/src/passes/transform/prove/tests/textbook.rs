//! Ordinary kernels lose every check, with conditions that are exactly as strict as the kernels are.

use expect_test::expect;

use super::*;

/// Kernels in this form, with a blank line between them:
///
/// ```text
/// name (parameters) block option
/// launch GRID / BLOCK / ARGUMENTS
/// the body
/// ```
///
/// `I` is the index type, `a[{i}]` is `a[i as usize]`, and [`PRELUDE`] names the indices. Each launch gives every slice
/// exactly the length that it needs, except those marked with `+`.
const TABLE: &str = include_str!("textbook.txt");

const PRELUDE: &str = "
    let (x, y, z) = (global_idx().x as I, global_idx().y as I, global_idx().z as I);
    let (tx, ty, bx, by) = (thread_idx().x as I, thread_idx().y as I, block_idx().x as I, block_idx().y as I);
    let (threads, all_threads) = (block_dim().x as I, global_dim().x as I);";

fn source(params: &str, options: &str, body: &str, ty: &str) -> String {
    let body = body.replace("[{", "[(").replace("}]", ") as usize]");
    let text = format!("#[kernel({options})] fn k({params}) {{ {PRELUDE} \n{body}\n }}");
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    let words = text.split_inclusive(|c| !is_name(c));
    words
        .map(|word| if word.trim_end_matches(|c| !is_name(c)) == "I" { word.replace('I', ty) } else { word.into() })
        .collect()
}

fn check_table(ty: &str) {
    let mut failures = String::new();
    for entry in TABLE.split("\n\n") {
        let (head, rest) = entry.split_once('\n').expect("an entry has a body");
        let (name, (params, options)) =
            head.split_once(" (").and_then(|(a, b)| Some((a, b.rsplit_once(')')?))).expect(head);
        // Such methods are not for every type.
        if name.ends_with("[unsigned]") && ty.starts_with('i') || name.ends_with("[signed]") && ty.starts_with('u') {
            continue;
        }
        let (launches, body): (Vec<_>, Vec<_>) = rest.lines().partition(|line| line.starts_with("launch "));
        let compiled = Compiled::new(&source(params, options, &body.join("\n"), ty));
        let mut errors: Vec<_> = launches.iter().filter_map(|line| compiled.check_launch(&line[7..]).err()).collect();
        if !compiled.best().bounds_checks().is_empty() {
            errors.push(format!("checks are left in {}", compiled.best()));
        }
        if !errors.is_empty() {
            failures +=
                &format!("== {name} with {ty}: {}\nconditions:\n{}\n", errors.join("\n"), compiled.conditions());
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn with_usize() {
    check_table("usize");
}

#[test]
fn with_u32() {
    check_table("u32");
}

#[test]
fn with_i32() {
    check_table("i32");
}

pub(super) fn compile(params: &str, body: &str) -> Compiled {
    Compiled::new(&source(params, "", body, "usize"))
}

#[test]
fn checks_that_cannot_fail_leave_both_variants() {
    let compiled = compile(
        "a: &mut [u32], n: usize",
        "let table = [1, 2, 3, 4];
         if x < a.len() { a[x] = table[x % 4] + table[(a[x] >> 30) as usize] + a[x / 2] + a[a.len() - 1 - x]; }
         for i in 1..a.len() { a[i - 1] += a[i]; }
         if n != 0 && n <= a.len() { a[x % n] = 0; }",
    );
    assert!(!compiled.variants.checked.to_string().contains("panic"), "{}", *compiled.variants.checked);
}

#[test]
fn loose_checks_stay_and_ask_nothing_of_the_launch() {
    for index in [
        "from[x] as usize",
        "from[x] as u8 as usize",
        "x + from[x] as usize",
        "warp::shuffle_down(x, 1)",
        "if from[x] > 0 { x } else { u32::MAX as usize }",
        "{ let mut i = 0; while from[x] > i { i += 3; } i as usize }",
        "{ if x >= from[x] as usize { return; } x }",
    ] {
        let compiled = compile("from: &[u32], a: &mut [u32]", &format!("a[{index} ] = 1;").replace("[{", "[ {"));
        assert_eq!(compiled.best().bounds_checks().len(), 1, "{index}");
        assert!(!compiled.conditions().contains("`a` needs"), "{index}: {}", compiled.conditions());
    }
}

#[test]
fn a_negative_size_fails_a_condition() {
    let compiled = Compiled::new(&source("a: &mut [u32], w: I", "", "a[{x / w + 8}] = 1;", "i32"));
    for (w, failed) in [(4, None), (-4, Some("`w` must be at least 0"))] {
        let call = Call { grid: [1; 3], block: [32, 1, 1], args: vec![16, w] };
        assert_eq!(compiled.failed_condition(&compiled.launch(&call, || 0).0), failed);
    }
}

#[test]
fn a_remainder_that_data_could_make_negative_keeps_its_check() {
    let body = "if x < n { a[{(x + shifts[{x}] + n) % n}] = 1; }";
    let compiled = Compiled::new(&source("shifts: &[I], a: &mut [u32], n: I", "", body, "i32"));
    let call = Call { grid: [1; 3], block: [32, 1, 1], args: vec![20, 20, 20] };
    assert_eq!(compiled.failed_condition(&compiled.launch(&call, || 0).0), None);
    assert_eq!(compiled.best().bounds_checks().len(), 1);
}

#[test]
fn a_hash_or_a_seed_is_not_asked_to_be_small() {
    let compiled = compile(
        "a: &mut [u32], seed: u64, n: usize",
        "if (x as u32).wrapping_mul(2654435761) < 1 << 30 && x < n { a[x] = a[(seed as usize + x) % n]; }",
    );
    let call = Call { grid: [4096, 1, 1], block: [256, 1, 1], args: vec![1 << 20, u64::MAX.into(), 1 << 20] };
    assert_eq!(compiled.failed_condition(&compiled.launch(&call, || 0).0), None);
    assert!(compiled.best().bounds_checks().is_empty());
}

#[test]
fn other_panics_are_proven_too() {
    let compiled = compile(
        "a: &mut [i32], n: usize, step: usize, divisor: i32",
        "assert!(n % 4 == 0 && n > 0); for i in (0..n).step_by(step) { a[i] /= divisor; }",
    );
    assert!(!compiled.best().to_string().contains("panic"), "{}", compiled.best());
    for (args, holds) in [([8, 8, 2, -3], true), ([8, 6, 2, 3], false), ([8, 8, 0, 3], false), ([8, 8, 2, -1], false)] {
        let call = Call { grid: [1; 3], block: [1; 3], args: args.into() };
        assert_eq!(compiled.failed_condition(&compiled.launch(&call, || 0).0).is_none(), holds, "{args:?}");
    }
}

#[test]
fn conditions_are_few_and_indices_are_narrow() {
    let compiled =
        compile("a: &[f32], b: &mut [f32], n: usize", "if x < n { for k in 0..n { b[x] += a[x * n + k]; } }");
    expect![[r#"
        `a` needs `min(global_dim().x, n) * n` elements
        `b` needs `min(global_dim().x, n)` elements
        `global_dim().x` must be at most 4294967296
        `n` must be at most 4294967295
        `min(global_dim().x, n) * n` must be at most 4294967296
        `min(global_dim().x, n) * n - n` must be at most 4294967295
        kernel k(a: read align 4, a.len(): u64, b: write align 4, b.len(): u64, n: u64) {
          v0: u32 = convert $n
          v1: u32 = mul.exact block_idx.x, block_dim.x
          v2: u32 = add.exact v1, thread_idx.x
          v3: bool = ge v2, v0
          if v3 {
            return
          }
          loop '0(v4: u32) from (0u32) {
            v5: bool = ge v4, v0
            if v5 {
              return
            }
            v6: u32 = add.exact v4, 1u32
            v7: u32 = mul.exact v2, v0
            v8: u32 = add.exact v7, v4
            v9: ptr = offset.4 $a, v8
            v10: f32 = load.4 v9
            v11: ptr = offset.4 $b, v2
            v12: f32 = load.4 v11
            v13: f32 = add v12, v10
            store.4 v11, v13
            jump '0(v6)
          }
        }
    "#]]
    .assert_eq(&format!("{}{}", compiled.conditions(), compiled.best()));
}
