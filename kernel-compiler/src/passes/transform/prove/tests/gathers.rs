//! Indices from floats and from memory: random kernels with them, and what their checks cost.

use fastrand::Rng;

use super::{
    generate::{TYPES, source},
    idioms::expand,
    textbook::compile,
    *,
};

/// Floats that are mostly small, and otherwise at the limits of the integer types. A few of each make sums wrap.
const FLOATS: &str = "
    const F: [f32; 16] = [
        0.0, 1.5, 2.0, 0.9, 3.25, 1.0, -0.5, -1.5, -3e9, 2147483648.0, 4294967296.0, 4294967808.0,
        9223372036854775808.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN,
    ];
    let pick = |k: u64| F[k.wrapping_add(x as u64 * 5 + y as u64 * 3).wrapping_add(r as u64) as usize % 16];
    let (w, o) = (p as usize, q as usize);
    ‹let s = 0; {¦let s = 0; {¦for s in 0..o.min(11) {¦for s in 0..o.min(11) { if data[s % 8] % 3 == 1 { continue; }›
        let (f, g) = (pick(data[s % 8] ^ s as u64)‹¦¦ as f64¦ as f64 - 1.0›, pick(data[1])‹¦.floor()¦.ceil()›);
        let (i, j) = (‹f as usize¦f as usize¦f.floor() as usize¦f as isize as usize¦f as i32 as usize¦data[s % 8] as u32 as usize›,
            ‹g as usize¦g as usize¦g as isize as usize¦data[2] as u32 as usize›);";

const ACCESSES: [&str; 10] = [
    "‹¦if x < r { out[0] += a1[i.min(w - 2)] as u64; }¦if o > 3 { out[0] += a1[w - 2] as u64; }›
     if ‹true¦true¦y < q› {
         let (c, l) = (‹i.min(w - 2)¦i.min(w.wrapping_sub(2))¦(i as isize).min(p as isize - 2) as usize›, j.min(o - ‹1¦2›));
         out[1] += a0[‹c + 1¦l * w + c + 1¦(l + 1) * w + c¦(c + 1) / 3›] as u64;
     }",
    "let (u, v) = (data[s % 8] as u32 as usize, data[5] as u8 as usize); let (b, c, d) = (&a0[u..], &a1[v..u + 2], &a2[..v]);
     out[2] += (b.len() + 3 * c.len() + 7 * d.len()) as u64;",
    "let mut h = data[3] ^ i as u64;
     for t in 0..o.min(3) { h = (h ^ data[t]).wrapping_mul(‹0x100000001b3¦0x100000001›); if h % 7 == 3 { break; } }
     if h ‹!=¦>› data[4] { out[7] += a0[‹h as usize & 7¦h as usize & (w - 1)¦(h as usize + 1) & 3›] as u64 + 1; }",
    "out[0] += a0[i] as u64 + a0[i + 1] as u64 ‹¦+ a0[i + 2] as u64¦+ a0[i - 1] as u64¦+ a0[i + 3] as u64›;",
    "out[1] += a1[‹i + o¦i + 1¦i + j¦i - 1¦j * w + i¦2 * i + s¦(i + o) / 2¦i + j + 1¦i + w + 2¦(i << 32) + o›] as u64;",
    "let k = ‹j * w + i¦i + o¦i + j¦(j << 31) + i›;
     out[2] += a2[k] as u64 + a2[k + 1] as u64 ‹¦+ a2[k + w] as u64 + a2[k + w + 1] as u64¦+ a2[(j + 1) * w + i] as u64›;",
    "if ‹i < w¦i <= w¦w > i && j < o¦!(i >= w || j > o)¦i + 1 < w¦i > w¦i >= 2› { ‹out[3] += i as u64;¦a0[i] += 1;¦a1[j * w + i] += 1;› }",
    "let (n, m) = (f as isize, p as isize);
     if ‹n < m¦n < m¦n >= 0 && n < m¦n > -2 && n <= m¦n > m¦n >= m› { out[4] += n as u64; ‹¦a2[n as usize] += 1;› }",
    "out[5] ^= ‹(g - j as f32).abs().min(1e30).to_bits() as u64¦(g as i64 as f32).to_bits() as u64¦(f as u64 as f64).to_bits()›;",
    "‹a0[i + o] += 1;¦a0[i] += 1; a0[i + 1] += 1;¦if i + j >= w { return; }¦out[6] += a1[i + o] as u64 * a2[j + o] as u64;¦
     out[6] += a1[s + i] as u64 + a1[s + 1 + i] as u64 + a1[i + (x as u32 + 1) as usize] as u64 + a1[i + x as u32 as usize] as u64;›",
];

/// The source of a kernel with the parameters of [`generate::kernel`](super::generate::kernel).
pub(super) fn kernel(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let accesses: String = (0..rng.usize(1..3)).map(|_| ACCESSES[rng.usize(..ACCESSES.len())]).collect();
    source("", TYPES[rng.usize(..TYPES.len())], &expand(format!("{FLOATS}\n{accesses}\n}}"), &mut rng))
}

/// Counts the 64-bit conversions of floats, and the tests of data, that a thread makes if no check is near failing.
fn costs(body: &str) -> [usize; 2] {
    let params = "at: &[f32], ids: &[u32], a: &[f32], image: &Tensor<f32, 2>, b: &mut [f32], w: usize";
    let mut compiled = compile(params, &format!("let (u, v) = (at[2 * x], at[2 * x + 1]); {body}"));
    compiled.variants.filter_checks().unwrap();
    let (kernel, mut costs) = (compiled.variants.fastest(), [0, 0]);
    let mut pending = vec![&kernel.body];
    while let Some(body) = pending.pop() {
        for stmt in &body.stmts {
            match &stmt.kind {
                &StmtKind::Let(value) => {
                    let is_converted = matches!(kernel.op_of(value), Op::Convert(_, it) if kernel.ty(it).is_float());
                    costs[0] += usize::from(is_converted && kernel.ty(value).size() == 8);
                }
                StmtKind::If { body, .. } if body.can_panic() => costs[1] += 1,
                _ => pending.extend(stmt.body()),
            }
        }
    }
    costs
}

#[test]
fn an_index_from_a_float_is_converted_to_32_bits_and_neighbours_share_a_test() {
    for (body, tests) in [
        ("b[x] = a[u as usize];", 1),
        ("b[x] = a[u.floor() as isize as usize];", 1),
        ("let i = u as usize; let share = u - i as f32; b[x] = a[i] * (1.0 - share) + a[i + 1] * share;", 1),
        ("let i = u as i32 as usize; b[x] = a[i] + a[i + 1] + a[i + 2];", 1),
        ("let i = ids[x] as usize; b[x] = a[i] + a[i + 1];", 1),
        ("b[x] = a[x + u as usize];", 1),
        ("let (i, j) = (u as usize, v as usize); if i < w && j < w { b[x] = a[j * w + i]; }", 0),
        ("let i = u.floor() as isize; if i >= 0 && i < w as isize { b[x] = a[i as usize]; }", 0),
        (
            "let (i, j) = (u as usize, v as usize);
             b[x] = image[[j, i]] + image[[j, i + 1]] + image[[j + 1, i]] + image[[j + 1, i + 1]];",
            1,
        ),
        (
            "let (i, j) = (u.floor() as usize, v.floor() as usize); let share = v - j as f32;
             b[x] = a[j * w + i] + a[j * w + i + 1] + (a[(j + 1) * w + i] + a[(j + 1) * w + i + 1]) * share;",
            1,
        ),
    ] {
        assert_eq!(costs(body), [0, tests], "{body}");
    }
}

#[test]
fn unrelated_checks_in_a_loop_share_a_branch() {
    let body = "for k in 0..w { b[x] += a[ids[k] as usize..ids[k + 1] as usize].len() as f32; }";
    let mut compiled = compile("ids: &[u32], a: &[f32], b: &mut [f32], w: usize", body);
    compiled.variants.filter_checks().unwrap();
    let kernel = compiled.variants.fastest();
    let branches = kernel.body.loops()[0].body.stmts.iter().filter_map(Stmt::body).filter(|arm| arm.can_panic());
    assert_eq!((branches.count(), kernel.bounds_checks().len()), (1, 3), "{}", **kernel);
}
