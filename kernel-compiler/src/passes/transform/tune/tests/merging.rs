//! What merging must make of ordinary kernels, however they are spelt.

use super::tuned;
use crate::{
    ir::*,
    passes::{ConditionalVariant, Variants},
};

fn kernel(body: &str) -> Variants {
    tuned(&format!(
        "#[kernel]
        fn k(a: &[f32], taps: &[f32], bytes: &[u8], image: &Tensor<f32, 3>, out: &mut [f32], w: usize, h: usize, r: usize) {{
            {body}
        }}"
    ))
}

fn line(body: &str) -> Variants {
    kernel(&format!("let i = global_idx().x; if i >= out.len() {{ return; }} {body}"))
}

fn plane(body: &str) -> Variants {
    kernel(&format!(
        "let Dim3 {{ x, y, .. }} = global_idx(); if x >= w || y >= h {{ return; }} let i = y * w + x; {body}"
    ))
}

fn named<'a>(variants: &'a Variants, name: &str) -> &'a ConditionalVariant {
    let names = Vec::from_iter(variants.tuned.iter().map(|it| &it.name));
    variants.tuned.iter().find(|it| it.name == name).unwrap_or_else(|| panic!("{name} is not in {names:?}"))
}

/// Whether a body has a load of 16 bytes, and whether it has such a store.
fn vectors(body: &Body) -> [bool; 2] {
    [
        body.any_effect(|it| matches!(it, Effect::Load { align: 16, .. })),
        body.any_effect(|it| matches!(it, Effect::Store { align: 16, .. })),
    ]
}

#[test]
fn edges_and_branches_leave_the_accesses_vectorised() {
    let planes = [
        "if x == 0 || y == 0 || x == w - 1 || y == h - 1 { out[i] = a[i]; return; } out[i] = a[i - 1] + a[i + w];",
        "out[i] = if x > 0 { a[i - 1] } else { a[i] } + if y + 1 < h { a[i + w] } else { a[i] };",
        "out[i] = a[(y + h - 1) % h * w + x] + a[y * w + (x + 1) % w];",
        "out[i] = 0.0; if y > 0 { out[i] += a[i - w]; }",
        "let mut sum = 0.0; for k in 0..25 { if y % r + k < h { sum += a[i + k * w] * taps[k * w + x]; } } out[i] = sum;",
        "out[i] = image[[y, x, 0]] + image[[y, x, 1]] + image[[y, x, 2]];",
    ];
    let lines = [
        "let (x, y) = (i % w, i / w); out[i] = if x == 0 || y == 0 { 0.0 } else { a[i - 1] + a[i - w] };",
        "out[i] = a[i / w % h * w + i % w];",
        "if taps[i] > 0.0 { out[i] = a[i]; } else { out[i] = a[i].exp() - 1.0; }",
        "let Some(&[u, v, _]) = a.get(3 * i..3 * i + 3) else { return }; out[i] = u * v;",
        "if let Some(pair) = a.chunks_exact(3).nth(i) { out[i] = pair[0] * pair[1] + pair[2]; }",
        "let mut table = [a[i], 1.0, 2.0, 3.0]; table[bytes[i] as usize % 4] += 1.0; out[i] = table[w % 4];",
    ];
    for (body, variants) in planes.map(|it| (it, plane(it))).into_iter().chain(lines.map(|it| (it, line(it)))) {
        let merged = &named(&variants, "merged-4").kernel;
        assert_eq!(vectors(&merged.body), [true, true], "{body}\n{}", **merged);
    }
}

#[test]
fn a_window_of_any_radius_slides() {
    let taps = [
        "for k in 0..taps.len() { if x + k >= r && x + k - r < w { sum += taps[k] * a[i + k - r]; } }",
        "for (k, tap) in taps.iter().enumerate() { if x >= k { sum += tap * a[i - k]; } }",
        "sum = a[i..].iter().zip(taps).map(|(a, b)| a * b).sum();",
        "for j in x.saturating_sub(r)..=(x + r).min(w - 1) { sum += a[y * w + j]; }",
        "for d in -(r as i32)..=r as i32 { sum += a[y * w + (x as i32 + d).clamp(0, w as i32 - 1) as usize]; }",
        "for k in 0..r { if bytes[k] != 0 { sum += a[i + k]; } }",
    ];
    for taps in taps {
        let variants = plane(&format!("let mut sum = 0.0; {taps} out[i] = sum;"));
        let ConditionalVariant { kernel, conditions, .. } = named(&variants, "merged-4x4");
        assert!(kernel.body.loops().iter().any(|it| vectors(&it.body)[0]), "{taps}\n{}", **kernel);
        assert!(conditions.required.iter().all(|it| !it.text.starts_with("r %")), "{taps}");
    }
}

#[test]
fn a_branch_around_a_loop_or_in_one_does_not_part_the_threads() {
    for work in [
        "if x > y { return; } for k in 0..r { sum += a[y * r + k] * taps[k * w + x]; }",
        "for k in 0..r { if k == x { continue; } sum += a[k] / (a[k] - a[i]).sqrt(); }",
        "for &t in taps { if t > y as f32 { continue; } sum += (t * x as f32).sin(); }",
        "for k in 0..taps.len().min(y + 1) { sum += taps[k] * a[i - k * w]; }",
    ] {
        named(&plane(&format!("let mut sum = 0.0; {work} out[i] = sum;")), "merged-1x4");
    }
}

#[test]
fn a_scatter_is_first_merged_a_block_apart() {
    let variants = line("out[bytes[i] as usize] = a[i];");
    assert_eq!(Vec::from_iter(variants.tuned.iter().map(|it| &it.name)), ["merged-4-apart", "merged-4"]);
}

#[test]
fn threads_are_merged_along_the_axis_that_shares_loads() {
    let variants =
        plane("let z = global_idx().z; out[z * w * h + i] = (0..r).map(|k| a[k * w * h + i] * taps[z * r + k]).sum();");
    assert_eq!(variants.tuned[0].name, "merged-4x1x4");
}
