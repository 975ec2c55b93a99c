//! The proven variant does its index arithmetic in 32 bits, however the indices are spelled.

use super::{textbook::compile, *};

/// Counts the 64-bit operations and comparisons of a kernel's fastest variant.
fn wide_operations(params: &str, body: &str) -> usize {
    let (compiled, mut count) = (compile(params, body), 0);
    let kernel = compiled.variants.fastest();
    kernel.body.for_each_stmt(&mut |stmt| {
        if let StmtKind::Let(value) = stmt.kind
            && let Op::Binary(_, operand, _) | Op::Compare(_, operand, _) = kernel.op_of(value)
        {
            count += usize::from(matches!(kernel.ty(operand), Scalar::U64 | Scalar::I64));
        }
    });
    count
}

#[test]
fn a_tensor_is_indexed_in_32_bits() {
    let params = "a: &Tensor<f32, 3>, k: &Tensor<f32, 3>, b: &mut Tensor<f32, 3>, at: &[u32], step: usize, pad: usize";
    for body in [
        "let [d, h, w] = b.shape(); if x < w && y < h && z < d { b[[z, y, x]] *= 2.0; }",
        "b[[z, y, x]] = a[[at[z] as usize, y, x]];",
        "let [_, h, w] = a.shape();
         if x < w && y < h {
             let (v, u) = ((at[x] as usize).min(h - 2), (at[y] as usize).min(w - 2));
             b[[0, y, x]] = a[[0, v, u + 1]] + a[[0, v + 1, u]];
         }",
        "let ([planes, rows, columns], [depth, h, w], [_, _, size]) = (b.shape(), a.shape(), k.shape());
         if x >= planes * rows * columns { return; }
         let (p, r, c) = (x / (rows * columns), x / columns % rows, x % columns);
         for d in 0..depth { for i in 0..size { for j in 0..size {
             let (v, u) = ((r * step + i) as isize - pad as isize, (c * step + j) as isize - pad as isize);
             if v >= 0 && u >= 0 && (v as usize) < h && (u as usize) < w {
                 b[[p, r, c]] += a[[d, v as usize, u as usize]] * k[[p * depth + d, i, j]];
             }
         } } }",
    ] {
        assert_eq!(wide_operations(params, body), 0, "{body}");
    }
}

#[test]
fn an_index_from_data_is_checked_in_32_bits() {
    let params = "unsigned: &[u32], signed: &[i32], a: &[f32], b: &mut [f32], n: usize";
    for (body, expected) in [
        ("b[x] = a[unsigned[x] as usize];", 0),
        ("b[x] = a[signed[x] as usize];", 0),
        ("for j in signed[x]..signed[x + 1] { b[x] += a[signed[j as usize] as usize]; }", 0),
        ("b[(a[x] as usize).min(n - 1)] = 1.0;", 0),
        ("b[(a[x] as isize).clamp(0, n as isize - 1) as usize] = 1.0;", 0),
        ("for s in 0..n as u32 { b[x] += a[(x >> s << s) + (1 << s)]; }", 0),
        // Only the first of these indices can be past 32 bits.
        ("let j = 3 * unsigned[x] as usize; b[x] = a[j] + a[j + 1] + a[j + 2];", 2),
    ] {
        assert_eq!(wide_operations(params, body), expected, "{body}");
    }
}

#[test]
fn a_launch_may_shift_an_index_right_by_more_than_32() {
    let compiled = compile("a: &[f32], b: &mut [f32], bits: u32", "for s in 0..bits { b[x] += a[x >> s]; }");
    let call = Call { grid: [1; 3], block: [32, 1, 1], args: vec![32, 32, 64] };
    assert_eq!(compiled.failed_condition(&compiled.launch(&call, || 0).0), None);
}

#[test]
fn a_hash_that_is_compared_whole_is_computed_once() {
    let body = "let hash = text.iter().fold(x as u64, |hash, &byte| (hash ^ byte as u64).wrapping_mul(0x100000001b3));
        b[x] = u32::from(keys[hash as usize & (keys.len() - 1)] == hash);";
    let compiled = compile("text: &[u8], keys: &[u64], b: &mut [u32]", body);
    let kernel = compiled.variants.fastest();
    assert_eq!(kernel.to_string().matches("xor").count(), 1, "{}", **kernel);
}
