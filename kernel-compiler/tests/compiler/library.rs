//! The library is free: what is written with it compiles as well as the index loop that does the same.

use kernel_compiler::{
    back::llvm::ptx,
    front::lower_source,
    ir::Exit,
    passes::{Variants, prepare},
};

use crate::ptxas;

/// What the variant that a valid launch gets has in it.
#[derive(Debug, Default)]
struct Compiled {
    /// How many values each loop carries from one pass to the next.
    carried: Vec<usize>,
    panics: usize,
    instructions: usize,
    has_local_memory: bool,
}

fn compile(body: &str) -> Compiled {
    let source =
        format!("#[kernel] fn k(a: &[f32], b: &[f32], out: &mut [f32], n: usize) {{ let t = global_idx().x; {body} }}");
    let Variants { checked, proven, .. } = prepare(lower_source(&source).unwrap()).unwrap();
    let kernel = proven.map_or(checked, |proven| proven.kernel);
    let ptx = ptx(&kernel, kernel_compiler::ir::Sm::VOLTA).unwrap();
    ptxas::assemble(&ptx);
    let instructions = ptx.text.lines().filter(|line| line.ends_with(';') && !line.trim().starts_with('.')).count();
    let mut compiled = Compiled { instructions, has_local_memory: ptx.text.contains(".local"), ..Compiled::default() };
    kernel.body.walk(&mut |body| match &body.exit {
        Exit::Loop(inner) => compiled.carried.push(inner.init.len()),
        Exit::Panic { .. } => compiled.panics += 1,
        _ => {}
    });
    compiled
}

/// Asserts that the first body compiles as well as the second, and gives the values that each one's loops carry.
#[track_caller]
fn assert_as_good(abstracted: &str, plain: &str) -> [Vec<usize>; 2] {
    let (found, wanted) = (compile(abstracted), compile(plain));
    let is_as_short = found.instructions <= wanted.instructions + wanted.instructions / 10 + 2;
    assert!(is_as_short && found.panics == 0 && !found.has_local_memory, "{abstracted}\n{found:?}\n{wanted:?}");
    [found.carried, wanted.carried]
}

#[test]
fn a_chain_of_adapters_is_the_index_loop() {
    let cases = [
        (
            "out[t] = a[t * n..(t + 1) * n].iter().zip(b).map(|(x, y)| x * y).sum();",
            "let mut s = 0.0; for j in 0..n.min(b.len()) { s += a[t * n + j] * b[j]; } out[t] = s;",
        ),
        (
            "out[t] = a[t * n..][..n].iter().enumerate().map(|(j, x)| x * b[j]).sum();",
            "let mut s = 0.0; for j in 0..n { s += a[t * n + j] * b[j]; } out[t] = s;",
        ),
        (
            "for (i, y) in out.iter_mut().enumerate().skip(t).step_by(global_dim().x) { *y = a[i]; }",
            "for i in (t..out.len()).step_by(global_dim().x) { out[i] = a[i]; }",
        ),
        (
            "let mut s = 0.0; for x in a.iter().filter(|x| **x > 0.0) { s += x; } out[t] = s;",
            "let mut s = 0.0; for i in 0..a.len() { let x = a[i]; if x > 0.0 { s += x; } } out[t] = s;",
        ),
        (
            "out[t] = a.iter().take(n).rev().cloned().fold(0.0, |s, x| s * b[0] + x);",
            "let mut s = 0.0; for i in (0..n.min(a.len())).rev() { s = s * b[0] + a[i]; } out[t] = s;",
        ),
        (
            "out[t] = a.windows(3).map(|w| w[0] * w[2]).fold(0.0, f32::max);",
            "let mut s = 0f32; for i in 0..a.len().saturating_sub(2) { s = s.max(a[i] * a[i + 2]); } out[t] = s;",
        ),
        (
            "out[t] = (0..n).flat_map(|i| (0..n).map(move |j| a[i * n + j])).sum();",
            "let mut s = 0.0; for i in 0..n { for j in 0..n { s += a[i * n + j]; } } out[t] = s;",
        ),
        (
            "out[t] = a.iter().position(|&x| x > 1.0).map_or(0.0, |i| b[i]);",
            "let mut y = 0.0; for i in 0..a.len() { if a[i] > 1.0 { y = b[i]; break; } } out[t] = y;",
        ),
        (
            "if let Some(c) = a.chunks_exact(4).nth(t) { out[t] = c[0] + c[3]; }",
            "if t < a.len() / 4 { out[t] = a[4 * t] + a[4 * t + 3]; }",
        ),
    ];
    for (abstracted, plain) in cases {
        let [found, wanted] = assert_as_good(abstracted, plain);
        assert_eq!(found, wanted, "{abstracted}");
    }
}

#[test]
fn small_arrays_and_constant_powers_leave_no_loop_or_memory() {
    let squares = "let v = [a[4 * t], a[4 * t + 1], a[4 * t + 2], a[4 * t + 3]];
        out[t] = v[0] * v[0] + v[1] * v[1] + v[2] * v[2] + v[3] * v[3];";
    assert_as_good(
        "out[t] = core::array::from_fn::<_, 4, _>(|i| a[4 * t + i]).map(|x| x * x).into_iter().sum();",
        squares,
    );
    assert_as_good(
        "let v: [f32; 4] = a[4 * t..4 * t + 4].try_into().unwrap(); out[t] = v.iter().zip(v).map(|(x, y)| x * y).sum();",
        squares,
    );
    assert_as_good(
        "out[4 * t..][..2].copy_from_slice(&a[t..=t + 1]);",
        "out[4 * t] = a[t]; out[4 * t + 1] = a[t + 1];",
    );
    assert_as_good("out[t] += a[t].powi(2);", "out[t] += a[t] * a[t];");
    assert_as_good("out[t] = a[t].powi(3) + n.pow(2) as f32;", "out[t] = a[t] * a[t] * a[t] + (n * n) as f32;");
    assert_as_good(
        "out[t] = f32::from_be_bytes(a[t].to_le_bytes());",
        "out[t] = f32::from_bits(a[t].to_bits().swap_bytes());",
    );
}

#[test]
fn unchecked_accesses_have_no_checks() {
    assert_as_good(
        "unsafe { *out.get_unchecked_mut(b[t] as usize) = a.as_ptr().add(b[t] as usize).read(); }",
        "out[b[t] as usize] = a[b[t] as usize];",
    );
}
