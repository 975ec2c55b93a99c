//! The races that are refused at compile time, and the programs that must not be.

use kernel_compiler::{diagnostic::Diagnostic, front::lower_source, passes::prepare};

const LINE: &str = "256";
const SQUARE: &str = "[16, 16]";

fn source(block: &str, body: &str) -> String {
    let params = "a: &[f32], b: &[f32], out: &mut [f32], n: usize, m: usize, flag: bool, #[shared] d: &mut [f32]";
    let start = "let Dim3 { x: i, y: j, .. } = global_idx(); let Dim3 { x, y, .. } = thread_idx();
        let s = shared::<[f32; 272]>(); let t = shared::<[[f32; 17]; 16]>(); let u = shared::<[[f32; 16]; 16]>();";
    format!("#[kernel(block = {block})] fn k({params}) {{ {start}\n{body} }}")
}

fn refusal(block: &str, body: &str) -> Option<Diagnostic> {
    let error = prepare(lower_source(&source(block, body)).unwrap()).err()?.remove(0);
    assert!(error.message.starts_with("data race"), "{body}: {error:?}");
    Some(error)
}

/// Correct kernels, with their block shapes. Each `SYNC` is a barrier that its kernel needs.
const TEXTBOOK: &[(&str, &str)] = &[
    (LINE, "s[x] = a[i]; SYNC out[i] = s[255 - x];"),
    (LINE, "d[x] = a[i]; SYNC out[i] = d[255 - x];"),
    (LINE, "if x == 0 { s[0] = a[block_idx().x]; } SYNC if i < out.len() { out[i] = s[0]; }"),
    (LINE, "if i >= n { return; } s[x] = a[i]; SYNC let v = s[x ^ 1]; SYNC s[x] = v; SYNC out[i] = s[x ^ 2];"),
    (
        SQUARE,
        "if i < n && j < m { t[y][x] = a[j * n + i]; } SYNC
        let (c, r) = (block_idx().y * 16 + x, block_idx().x * 16 + y);
        if c < m && r < n { out[r * m + c] = t[x][y]; }",
    ),
    (
        LINE,
        "s[x] = if i < n { a[i] } else { 0.0 }; SYNC let mut h = 128;
        while h > 0 { if x < h { s[x] += s[x + h]; } SYNC h /= 2; }
        if x == 0 { out[block_idx().x] = s[0]; }",
    ),
    (
        LINE,
        "let mut v = 0.0; for k in (i..a.len()).step_by(grid_dim().x * 256) { if a[k] > v { v = a[k]; } }
        s[x] = v; SYNC for p in 0..8 { let h = 1 << p; if x % (2 * h) == 0 { s[x] = s[x].max(s[x + h]); } SYNC }
        if x == 0 { out[block_idx().x] = s[0]; }",
    ),
    (
        LINE,
        "let row = block_idx().x; if row >= m { return; } let mut v = 0.0;
        for k in 0..n { v += a[row * n + k] * b[k * 256 + x]; } s[x] = v.exp(); SYNC
        if x == 0 { out[row] = s.iter().take(256).sum(); }",
    ),
    (
        LINE,
        "s[x] = a.get(i).copied().unwrap_or(0.0); SYNC let mut h = 1;
        while h < 256 { let v = if x >= h { s[x - h] } else { 0.0 }; SYNC s[x] += v; SYNC h *= 2; }
        if i < n { out[i] = s[x]; }",
    ),
    (
        LINE,
        "if i < n { s[x + 1] = a[i]; } if x == 0 { s[0] = if i > 0 { a[i - 1] } else { 0.0 }; }
        if x == 255 && i + 1 < n { s[257] = a[i + 1]; } SYNC
        if i > 0 && i < n - 1 { out[i] = s[x] + s[x + 1] + s[x + 2]; }",
    ),
    (
        SQUARE,
        "let mut v = 0.0; for p in 0..n.div_ceil(16) {
        t[y][x] = if j < m && p * 16 + x < n { a[j * n + p * 16 + x] } else { 0.0 };
        u[y][x] = if i < m && p * 16 + y < n { b[(p * 16 + y) * m + i] } else { 0.0 }; SYNC
        for k in 0..16 { v += t[y][k] * u[k][x]; } SYNC } if i < m && j < m { out[j * m + i] = v; }",
    ),
    (
        SQUARE,
        "let mut v = 0.0; for p in (0..n).step_by(16) {
        t[y][x] = a[j * n + p + x]; u[y][x] = b[(p + y) * n + i]; SYNC
        for k in 0..16 { v += t[y][k] * u[k][x]; } SYNC } out[j * n + i] = v;",
    ),
    (LINE, "let mut v = a[i]; for _ in 1..=m { s[x] = v; SYNC v += s[(x + 1) % 256]; SYNC } out[i] = v;"),
    (
        LINE,
        "let v = warp::sum(a[i]); if warp::lane() == 0 { s[x / warp::size()] = v; } SYNC
        if x == 0 { out[0] = s[0] + s[1]; }",
    ),
];

#[test]
fn each_missing_barrier_is_refused_and_the_whole_kernel_is_not() {
    let mut missed = Vec::new();
    for (block, body) in TEXTBOOK {
        let mend = |text: &str| text.replace("SYNC", "sync_threads();");
        assert_eq!(refusal(block, &mend(body)), None, "{body}");
        for (at, barrier) in body.match_indices("SYNC") {
            let faulty = mend(&[&body[..at], &body[at + barrier.len()..]].concat());
            missed.extend(refusal(block, &faulty).is_none().then_some(faulty));
        }
    }
    assert!(missed.is_empty(), "{missed:#?}");
}

#[test]
fn a_refusal_names_the_place_the_threads_and_the_fix() {
    let cases = [
        (SQUARE, "t[y][x] = a[i]; out[i] = t[x][y];", "thread (1, 0) reads `t[1][0]`", "t[x][y]", "t[y][x]"),
        (LINE, "d[x] = a[i]; out[i] = d[x + 1];", "thread 0 reads `d[1]`", "d[x + 1]", "d[x]"),
        (LINE, "s[7] = i as f32;", "thread 0 writes another value to it; let one thread", "s[7]", "s[7]"),
        (
            LINE,
            "for k in 0..n { s[x] = a[k]; sync_threads(); out[i] += s[x ^ 1]; }",
            "end of the loop",
            "s[x ^",
            "s[x]",
        ),
    ];
    for (block, body, words, access, write) in cases {
        let error = refusal(block, body).expect(body);
        assert!(error.message.contains(words), "{error:?}");
        for (at, text) in [(error.at, access), (error.notes[0].0, write)] {
            assert!(body[at.column as usize - 1..].starts_with(text), "{body}: {error:?}");
        }
    }
}

#[test]
fn what_may_be_correct_is_not_refused() {
    let bodies = [
        // A mode may select the barrier, or one of the accesses.
        "s[x] = a[i]; if flag { sync_threads(); } out[i] = s[x ^ 1];",
        "s[x] = a[i]; if n < 2 { sync_threads(); } out[i] = s[x ^ 1];",
        "s[x] = a[i]; for _ in n..m { sync_threads(); } out[i] = s[x ^ 1];",
        "if n > 1 { s[x] = a[i]; } if m > 1 && x < 9 { out[i] = s[x ^ 1]; }",
        // Data or an argument decides who goes where.
        "s[x] = a[i]; out[i] = s[b[i] as usize];",
        "s[x] = a[i]; out[i] = s[(x + n + 1) % 256];",
        "let mut k = 1; while k * 512 < n { k += 1; } s[x] = a[i]; if k == 1 { sync_threads(); } out[i] = s[x ^ 1];",
        "let k = if n > 1 { 1 } else { 0 }; s[x] = a[i]; out[i] = s[x ^ k];",
        "if a[i] > 0.0 { s[0] = x as f32; }",
        "if a[i] > 0.0 { return; } s[0] = x as f32;",
        "if x & n == 0 { s[0] = x as f32; }",
        // Only one thread passes, or the launches with more are ruled out.
        "if i < n && i + 1 >= n { s[0] = x as f32; }",
        "if x < n { s[0] = x as f32; } assert!(n <= 1);",
        // The values may be the same.
        "s[0] = 1.0; out[i] = s[0];",
        "s[0] = n as f32; s[1] = a[block_idx().x]; sync_threads(); out[i] = s[0] + s[1];",
        // Something else orders them.
        "s[x] = a[i]; warp::sync(); out[i] = s[x ^ 1];",
        "s[x] = a[i]; warp::sync(); out[i] = s[x ^ 32];",
        "s[x] = a[i]; let v = block::sum(a[i]); out[i] = v + s[x ^ 64];",
        "if x == 1 { s[0] = a[i]; return; } sync_threads(); out[i] = s[0];",
        "let f = shared::<Atomic<u32>>(); if x == 0 { f.store(0, Relaxed); } sync_threads();
            if x == 0 { s[0] = a[i]; f.store(1, Release); }
            if x == 64 { while f.load(Acquire) == 0 {} out[0] = s[0]; }",
        "s[x] = a[i]; unsafe { ptx!(\"bar.sync 0;\"); } out[i] = s[x ^ 1];",
        // Right for one size of warp.
        "if warp::lane() == 0 { s[x / 64] = x as f32; }",
        // Two buffers take turns, so one barrier is enough.
        "for k in 0..n { t[k % 2][x % 16] = 1.0; sync_threads(); out[i] += t[k % 2][(x + 1) % 16]; }",
    ];
    for body in bodies {
        assert_eq!(refusal(LINE, body), None, "{body}");
    }
}

#[test]
fn a_warps_barrier_or_a_shuffle_orders_no_more_than_it_promises() {
    for body in [
        "s[x] = a[i]; warp::sync(); out[i] = s[x ^ 64];",
        "s[x] = a[i]; let v = warp::shuffle_xor(a[i], 1); out[i] = v + s[x ^ 1];",
    ] {
        assert!(refusal(LINE, body).is_some(), "{body}");
    }
}

#[test]
fn an_endless_loop_ends_the_search() {
    assert_eq!(refusal(LINE, "loop { s[x] += a[i]; sync_threads(); }"), None);
}
