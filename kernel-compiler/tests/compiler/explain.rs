//! What `cargo kernel explain` finds in a kernel, and what it must not claim.

use kernel_compiler::{
    back::llvm::ptx,
    front::lower_source,
    ir::Sm,
    passes::{
        prepare,
        report::{Cause, Finding, Misalignment, Stride, Ways, findings},
    },
    source::Loc,
};

struct Explained {
    source: String,
    findings: Vec<Finding>,
}

fn explain(options: &str, body: &str) -> Explained {
    let params = "a: &[f32], ids: &[u32], m: &Tensor<f32, 2>, out: &mut [f32], n: usize";
    let start = "let i = global_idx().x; let Dim3 { x, y, .. } = thread_idx();";
    let source = format!("#[kernel({options})] fn k({params}) {{ {start} {body} }}");
    let variants = prepare(lower_source(&source).unwrap()).unwrap();
    let local_bytes = ptx(variants.fastest(), Sm::VOLTA).unwrap().local_bytes();
    Explained { source, findings: findings(&variants, local_bytes) }
}

impl Explained {
    /// The source from the position `at` on.
    fn from(&self, at: Loc) -> &str {
        &self.source[at.column as usize - 1..]
    }

    fn all<T>(&self, pick: impl Fn(&Finding) -> Option<T>) -> Vec<T> {
        self.findings.iter().filter_map(pick).collect()
    }
}

#[test]
fn a_check_that_stays_points_at_its_cause() {
    type Case = (&'static str, fn(Loc) -> Cause, &'static str);
    let cases: [Case; 6] = [
        ("let j = ids[i]; out[i] = a[j as usize + 1];", Cause::Memory, "ids[i]"),
        ("let j = warp::shuffle_xor(i, 1); out[i] = a[j];", Cause::Lane, "warp::shuffle_xor"),
        ("let f = i as f32 * 0.3; let j = f as usize; out[i] = a[j];", Cause::Float, "f as usize"),
        ("let j = (i as u128 * n as u128) >> 3; out[i] = a[j as usize];", Cause::Wide, "(i as u128"),
        ("for j in 0..ids[i] as usize { out[i] += a[j]; }", Cause::OpenLoop, "for j"),
        ("let mut j = i; for _ in 0..n { out[i] += a[j]; j = j * j + 1; }", Cause::IrregularLoop, "for _"),
    ];
    for (body, cause, source) in cases {
        let explained = explain("", body);
        let at = |text| Loc {
            column: explained.source.find(text).unwrap() as u32 + 1,
            ..explained.findings[0].wording().labels[0].0
        };
        let checks = explained.all(|finding| matches!(finding, Finding::Check { .. }).then(|| finding.clone()));
        assert_eq!(checks, [Finding::Check { at: at("a[j"), cause: cause(at(source)) }], "{body}");
    }
}

#[test]
fn each_faster_variant_lists_its_conditions() {
    let explained = explain("", "if i < out.len() { out[i] = a[i] + m[[0, i]]; }");
    let [unit, proven] = &explained.findings.iter().map(Finding::wording).collect::<Vec<_>>()[..] else {
        panic!("{:?}", explained.findings)
    };
    assert!(
        unit.title.starts_with("the contiguous variant") && unit.labels[0].1 == "`m.strides()[1]` must be 1",
        "{unit:?}"
    );
    assert!(proven.title.starts_with("the proven variant, with 3 bounds checks fewer"), "{proven:?}");
    assert!(
        proven.labels.iter().any(|(at, text)| explained.from(*at).starts_with("a[i]") && text.starts_with("`a` needs"))
    );
}

#[test]
fn one_note_says_what_each_tuned_variant_needs() {
    let source = "#[kernel] fn k(a: &[f32], out: &mut [f32]) { let i = global_idx().x; out[i] = a[i]; }";
    let mut variants = prepare(lower_source(source).unwrap()).unwrap();
    variants.tune().unwrap();
    let notes = findings(&variants, 0).pop().unwrap().wording().notes;
    assert_eq!(notes.len(), variants.tuned.len() + 1);
    assert!(notes[0].starts_with(&variants.tuned[0].name), "{notes:?}");
    assert!(notes[0].contains("`a` starts at a multiple of 16 bytes") && !notes[0].contains("len()"), "{notes:?}");
}

#[test]
fn only_arrays_that_llvm_leaves_in_memory_are_reported() {
    let counted =
        "let mut r = [0.0; 8]; for k in 0..8 { r[k] = a[k * n + i]; } for k in 0..8 { out[k * n + i] = r[7 - k]; }";
    let indexed = "let mut h = [0.0; 8]; h[1] = a[i]; h[ids[i] as usize % 8] += 1.0; out[i] = h[n % 8];";
    let long =
        "let mut l = [0.0; 500]; for k in 0..n.min(500) { l[k] = a[k]; } for k in 0..500 { out[k] = l[499 - k]; }";
    let cases = [
        (counted.to_owned(), vec![]),
        (indexed.to_owned(), vec!["h 32 h[id"]),
        (format!("{counted} {indexed}"), vec!["h 32 h[id"]),
        (format!("{counted} {long}"), vec!["l 2000 [0.0"]),
    ];
    for (body, expected) in cases {
        let explained = explain("", &body);
        let found = explained.all(|finding| match finding {
            Finding::LocalMemory { name, bytes, access, .. } => {
                Some(format!("{name} {bytes} {}", &explained.from(*access)[..4]))
            }
            _ => None,
        });
        assert_eq!(found, expected, "{body}");
    }
}

#[test]
fn doubles_are_reported_only_where_the_user_wrote_them() {
    let has_doubles = |findings: &[Finding]| findings.iter().any(|finding| matches!(finding, Finding::Doubles { .. }));
    assert!(has_doubles(&explain("", "let scale = 0.1; out[i] = (a[i] as f64 * scale) as f32;").findings));
    assert!(has_doubles(&explain("", "out[i] = (a[i] as f64).sqrt().exp() as f32;").findings));
    let math = "let v = a[i]; out[i] = v.sin() + v.cos() + v.tan() + v.powf(v) + v.exp() + v.ln() + v.cbrt() + v.erf() + v % 3.0;";
    assert!(!has_doubles(&explain("", math).findings));
    let mixed = "#[kernel] fn k(a: &[f32], out: &mut [f64]) { out[global_idx().x] = a[0] as f64 * 3.0; }";
    assert!(!has_doubles(&findings(&prepare(lower_source(mixed).unwrap()).unwrap(), 0)));
}

#[test]
fn uncoalesced_accesses_are_reported_with_their_stride() {
    let bytes = |bytes, sectors| Some((Stride::Bytes(bytes), sectors));
    let scaled = |product: &str, sectors| Some((Stride::Scaled(4, product.to_owned()), sectors));
    let cases = [
        ("", "out[i] = a[2 * i];", bytes(8, 8)),
        ("", "if i < n { out[i * 64] = 1.0; }", bytes(256, 32)),
        ("", "let mut s = 0.0; for k in 0..n { s += a[i * n + k]; } out[i] = s;", scaled("n", 32)),
        ("", "for j in (i..n).step_by(global_dim().x) { out[j] = a[4 * j]; }", bytes(16, 16)),
        ("", "let mut j = i; while j < n { out[j] = a[4 * j]; j += global_dim().x; }", bytes(16, 16)),
        ("", "out[i] = m[[i, 0]];", scaled("m.strides()[0]", 32)),
        ("block = [16, 16]", "out[y * n + x] = a[x * n + y];", scaled("n", 16)),
        ("block = [1, 64]", "out[y] = a[y * 8];", bytes(32, 32)),
        ("", "if x < 4 { out[x * 100] = 1.0; }", bytes(400, 4)),
        // In order, in reverse, in rows, or all at one place.
        ("", "out[i + 1] = a[n - i] + a[0] + m[[3, i]] + a[i / 2];", None),
        ("block = [8, 8]", "out[y * n + x] = 1.0;", None),
        ("block = [2, 16]", "out[x * n + y] = a[x * 16 + y];", None),
        // The gaps are used.
        ("", "out[i] = a[3 * i] + a[3 * i + 1] + a[3 * i + 2];", None),
        ("", "for k in 0..n.min(4) { out[4 * i + k] = 0.0; }", None),
        ("", "for channel in 0..3 { out[i * n + channel] = 0.0; }", None),
        // One lane, or lanes that only data or the launch can name.
        ("", "if x == 0 { out[i * n] = 1.0; }", None),
        ("", "if i % 32 == 0 { out[i * n] = 1.0; }", None),
        ("", "if ids[i] == 7 { out[i * 64] = 1.0; }", None),
        ("", "out[i] = a[ids[i] as usize * 64] + a[i * 64 % n] + a[(i * 256) as u8 as usize];", None),
    ];
    for (options, body, expected) in cases {
        let found = explain(options, body).all(|finding| match finding {
            Finding::Uncoalesced { stride, sectors, .. } => Some((stride.clone(), *sectors)),
            _ => None,
        });
        assert_eq!(found, Vec::from_iter(expected), "{body}");
    }
}

#[test]
fn bank_conflicts_are_reported_with_their_ways() {
    use Ways::*;
    let cases = [
        ("block = [32, 8]", "[[f32; 32]; 32]", "t[x][y]", Some(Exactly(32))),
        ("", "[[f32; 32]; 32]", "t[x][y]", Some(Exactly(32))),
        ("block = [16, 16]", "[[f32; 16]; 16]", "t[x][y]", Some(Exactly(8))),
        ("block = 64", "[f32; 128]", "t[2 * x]", Some(Exactly(2))),
        ("block = 64", "[f32; 1024]", "t[i % 32 * 8]", Some(Exactly(8))),
        ("block = 32", "[f64; 64]", "t[2 * x]", Some(Exactly(2))),
        ("block = 32", "[u8; 4096]", "t[128 * x]", Some(Exactly(32))),
        ("block = 32", "[f32; 1024]", "if x < 4 { t[32 * x] } else { 0.0 }", Some(Exactly(4))),
        ("block = 32", "[[f32; 32]; 32]", "t[x].iter().sum::<f32>()", Some(AtLeast(8))),
        // Padded, swizzled, in order, broadcast, and merged into one wide load.
        ("block = [32, 8]", "[[f32; 33]; 32]", "t[x][y]", None),
        ("block = [32, 8]", "[[f32; 32]; 32]", "t[x][y ^ x]", None),
        ("block = 32", "[f64; 64]", "t[x] + t[0]", None),
        ("block = 32", "[u8; 128]", "t[x] + t[4 * x]", None),
        ("block = 32", "[f32; 128]", "t[4 * x] + t[4 * x + 1] + t[4 * x + 2] + t[4 * x + 3]", None),
        // The block cannot be 32 wide, and the stride is not known.
        ("", "[[f32; 16]; 16]", "t[x][y]", None),
        ("block = 32", "[f32; 1024]", "t[x * n]", None),
    ];
    for (options, ty, read, expected) in cases {
        let found = explain(options, &format!("let t = shared::<{ty}>(); out[i] = ({read}) as f32;"))
            .all(|finding| if let Finding::BankConflict { ways, .. } = finding { Some(*ways) } else { None });
        assert_eq!(found, Vec::from_iter(expected), "{ty}: {read}");
    }
}

#[test]
fn adjacent_loads_that_no_variant_joins_are_reported() {
    let narrow = |body: &str| {
        let params = "a: &[f32], points: &[[f32; 3]], quads: &[[f32; 4]], ids: &[u32], out: &mut [f32]";
        let source = format!("#[kernel] fn k({params}) {{ let i = global_idx().x; let j = ids[i] as usize; {body} }}");
        let mut variants = prepare(lower_source(&source).unwrap()).unwrap();
        variants.tune().unwrap();
        Vec::from_iter(findings(&variants, 0).into_iter().filter_map(|finding| match finding {
            Finding::NarrowLoads { name, count, size, cause, .. } => Some((name, count * size, cause)),
            _ => None,
        }))
    };
    assert_eq!(narrow("out[i] = points[j].iter().sum();"), [("points".to_owned(), 12, Misalignment::Stride(12))]);
    assert_eq!(narrow("out[i] = a[j..j + 4].iter().sum();"), [("a".to_owned(), 16, Misalignment::Index)]);
    for body in [
        "out[i] = quads[j].iter().sum();",
        "out[i] = a[4 * j..][..4].iter().sum();",
        "out[i] = points[i].iter().sum();",
        "out[i] = a[i] + a[i + 1] + a[i + 2] + thread_idx().x as f32;",
        "out[i] = a[j + 1] - a[j];",
    ] {
        assert_eq!(narrow(body), [], "{body}");
    }
}
