//! Checks batches and kept rows on generated loops: with guards and `continue`, in each direction, and in several passes.

use std::ops::Range;

use fastrand::Rng;

use super::{
    generate::Program,
    prepared,
    property::{Feature, assert_faults_are_found, assert_variants_agree},
    ptx_of, tuned,
};
use crate::{ir::*, passes::transform::tune::fault::Fault};

const SEEDS: Range<u64> = 0..120;

#[test]
fn a_loop_whose_length_is_loaded_is_unrolled_by_four() {
    let source = "#[kernel] fn k(text: &[u8], lens: &[u8], out: &mut [u32]) {
        out[0] = text[..lens[0] as usize].iter().fold(7, |hash, &byte| hash * 33 ^ byte as u32);
    }";
    let ptx = super::ptx_of(super::prepared(source).fastest());
    // The length, four iterations, and the one that repeats for those that are left over.
    assert_eq!(ptx.matches("ld.global.nc").count(), 6, "{ptx}");
}

#[test]
fn tuned_variants_agree_on_loops() {
    assert_variants_agree(program, SEEDS, &[(Feature::Batched, 1), (Feature::Kept, 4)]);
}

#[test]
fn faults_planted_in_loops_are_found() {
    use Fault::*;
    let faults = [
        RoomForOneMore,
        UnguardedLoad,
        UnsignedAnchor,
        NeverClamped,
        FenceTooFar,
        RowAlwaysRead,
        TailAlwaysEnds,
        WidenSigned,
        KeepStale,
        KeepOtherRow,
    ];
    assert_faults_are_found(program, SEEDS, &faults);
}

/// Gives a tuned variant of a kernel whose blocks are fixed, so that its threads are not merged.
fn variant(name: &str, body: &str) -> Verified {
    let source = format!(
        "#[kernel(block = 256)]
        fn k(x: &[f32], picks: &[u32], y: &mut [f32], n: usize) {{
            let (i, mut sum) = (global_idx().x, 0.0f32);
            {body}
            y[i] = sum;
        }}"
    );
    let found = tuned(&source).tuned.into_iter().find(|variant| variant.name == name);
    found.unwrap_or_else(|| panic!("there is no `{name}` for {body}")).kernel
}

#[test]
fn loops_with_branches_are_batched() {
    for body in [
        "for k in 0..n { if i + k >= 8 && i + k - 8 < x.len() { sum += x[i + k - 8]; } }",
        "for k in 0..n { if k == i { continue; } sum += x[k]; }",
        "for k in 0..=n { if picks[k] > 0 { sum += x[picks[k] as usize]; } }",
        "for k in (0..n).rev() { sum += x[if k < i { k } else { k - i }]; }",
        "let mut count = 0; for k in 0..n { if x[k] > 0.5 { y[count] = sum; count += 1; } }",
        "for k in 0..n { if x[i + k] > 0.5 { break; } sum += 1.0; }",
        "for k in 0..n { sum += x[k * 256 + picks[i + k] as usize]; }",
    ] {
        variant("batched", body);
    }
    variant("kept", "for r in 0..n { for k in 0..n { sum += x[i * n + k] * picks[r * n + k] as f32; } }");
    variant("batched-shallow", "for k in picks[i]..picks[i + 1] { sum += x[k as usize]; }");
    variant("batched-unaligned", "for k in 0..n { sum += x[i * n + k]; }");
}

#[test]
fn a_batch_checks_neighbouring_indices_in_one_branch() {
    let kernel = variant("batched", "for k in 0..n { let j = picks[k * 256 + i] as usize; sum += x[j] * x[j + 1]; }");
    let batch = &kernel.body.loops()[0].body;
    // The other branch ends the loop.
    assert_eq!(batch.stmts.iter().filter(|stmt| stmt.body().is_some()).count(), 2, "{}", *kernel);
}

#[test]
fn a_kept_row_is_loaded_once() {
    let kernel = variant(
        "kept",
        "for k in (i..n).step_by(256) { sum += x[k]; }
        let (mean, mut k) = (sum, i);
        while k < n { sum += x[k] * mean; k += 256; }",
    );
    let count_loads = |body: &Body| {
        let mut loads = 0;
        body.for_each_stmt(&mut |stmt| {
            loads += usize::from(matches!(stmt.kind, StmtKind::Effect { effect: Effect::Load { .. }, .. }));
        });
        loads
    };
    let in_loops: usize = kernel.body.loops().into_iter().map(|inner| count_loads(&inner.body)).sum();
    // Each loop also has a batch for its last three iterations.
    assert_eq!(count_loads(&kernel.body) - in_loops, 32 + 2 * 3, "{}", *kernel);
}

#[test]
fn an_untuned_loop_with_a_long_body_is_unrolled() {
    let source = "#[kernel] fn k(y: &mut [f32], n: u32) {
        let v = &mut y[global_idx().x];
        let mut x = *v;
        for k in 0..n { x = (x * k as f32).exp() + (x - 1.0).exp(); }
        *v = x;
    }";
    for source in [source.to_owned(), source.replace("0..n", "1..=n")] {
        let ptx = ptx_of(prepared(&source).fastest());
        assert!(ptx.matches("ex2.approx").count() >= 8, "{ptx}");
    }
}

fn program(seed: u64) -> Program {
    let mut rng = Rng::with_seed(seed);
    let element = rng.choice(["f32", "f32", "u32", "f64", "u8", "u8"]).unwrap();
    let ty = rng.choice(["usize", "usize", "u32", "i32", "i32", "isize"]).unwrap();
    // A fixed block would need launches of its own. A kernel that can tell its blocks apart is not merged either.
    let first = rng.choice(["thread_idx().x", "thread_idx().x", "thread_idx().x", "1"]).unwrap();
    let mut generator = Generator { rng, element, ty };
    let body = match generator.rng.u8(..10) {
        0..3 => generator.passes(),
        3 => generator.nest(),
        4 => generator.search(),
        5 | 6 if element == "u8" => generator.extreme(),
        _ => generator.guarded_loop(),
    };
    let source = format!(
        "#[kernel]
fn k(a: &[{element}], b: &[[{element}; 2]], picks: &[u32], t: &Tensor<{element}, 2>, out: &mut [{element}], own: &mut [{element}],
    cells: &[Atomic<u32>], w: {ty}, n: {ty}, p: {ty}) {{
let (me, one) = (global_idx().x as {ty}, 1 as {element});
if me >= w {{ return; }}
let (mut acc, mut count, row) = ({first} as {element}, 0{ty}, me * (n + 2));
{body}
out[me as usize] = acc + count as {element};
}}"
    );
    Program { source, element, axes: 1, is_local: false }
}

/// Writes loops whose counter is `k`. Each thread may write `own[row..row + n + 2]`.
struct Generator {
    rng: Rng,
    element: &'static str,
    /// The type of the indices.
    ty: &'static str,
}

impl Generator {
    fn pick(&mut self, choices: &[&str]) -> String {
        choices[self.rng.usize(..choices.len())].to_owned()
    }

    /// Generates a loop whose counter stays within `start..=end`.
    fn a_loop(&mut self, start: &str, end: &str, step: &str, body: &str) -> String {
        let ty = self.ty;
        match self.rng.u8(..if step == "1" { 8 } else { 2 }) {
            0 => format!("for k in ({start}..{end}).step_by(({step}) as usize) {{\n{body}\n}}\n"),
            1 => format!("let mut c: {ty} = {start}; while c < {end} {{ let k = c; c += {step};\n{body}\n}}\n"),
            2 => format!("for k in {start}..={end} {{\n{body}\n}}\n"),
            3 => format!("for k in ({start}..{end}).rev() {{\n{body}\n}}\n"),
            4 => format!("for k in ({start}..={end}).rev() {{\n{body}\n}}\n"),
            5 => format!("for c in p + {start}..p + {end} {{ let k = c - p;\n{body}\n}}\n"),
            6 if self.rng.bool() => {
                let (edge, range) =
                    if self.rng.bool() { ("MAX", "last - span..=last") } else { ("MIN", "(last..=last + span).rev()") };
                let (narrow, gap) = (self.pick(&["u32", "i32"]), self.pick(&["0", "w as u32 % 2"]));
                format!(
                    "let (span, gap) = (({end}) as {narrow}, ({gap}) as {narrow});
                    let last = {narrow}::{edge} ^ gap;
                    for c in {range} {{ let k = c.abs_diff(last) as {ty};\n{body}\n}}\n"
                )
            }
            _ => format!("for k in {start}..{end} {{\n{body}\n}}\n"),
        }
    }

    fn guarded_loop(&mut self) -> String {
        let ragged = format!("(picks[me as usize] as {} * 5).min(n * 3)", self.ty);
        let end = self.pick(&["n", "n", "n * 3", "n % 5", "n.min(6)", &ragged]);
        let (start, step) = (self.pick(&["0", "0", "me % 3"]), self.pick(&["1", "1", "1", "1", "2", "w % 3 + 1"]));
        let body: String = (0..self.rng.u8(1..3)).map(|_| self.statement(2, end == "n")).collect();
        self.a_loop(&format!("({start}) as {}", self.ty), &end, &step, &body)
    }

    fn statement(&mut self, depth: u32, may_write: bool) -> String {
        let Self { element, ty, .. } = *self;
        match self.rng.u8(if depth == 0 { 7..15 } else { 0..15 }) {
            0 | 1 => format!("if {} {{ {} }}\n", self.test(), self.statement(depth - 1, may_write)),
            2 => {
                let [then, otherwise] = [(); 2].map(|()| self.statement(depth - 1, may_write));
                format!("if {} {{ {then} }} else {{ {otherwise} }}\n", self.test())
            }
            3 => format!("if {} {{ continue; }} {}", self.test(), self.statement(depth - 1, may_write)),
            4 => format!(
                "if {} {{ if {} {{ continue; }} acc += one; }} acc += {};\n",
                self.test(),
                self.test(),
                self.load()
            ),
            5 | 6 => {
                let index = self.pick(&["me as isize + k as isize - 3", "me as isize - k as isize + 2"]);
                let narrow = self.pick(&["isize", "i32"]);
                format!(
                    "let j = ({index}) as {narrow};
                    if j >= 0 && j < w as {narrow} {{ acc = acc * (3 as {element}) + a[j as usize]; }}\n"
                )
            }
            7 if may_write => {
                let slot = self.pick(&["k", "k", "k / 2", "n - k"]);
                format!("own[(row + {slot}) as usize] += {};\n", self.load())
            }
            8 if may_write => {
                "own[row as usize..][..n as usize / 2 + 2][count as usize] = acc; count += 1;\n".to_owned()
            }
            9 => format!(
                "if k % 4 != 0 {{ acc += a[(40 / (k % 4)) as usize % {}]; }}\n",
                self.pick(&["7", "w as usize"])
            ),
            10 => format!("count = (count + cells[me as usize].fetch_add(1, Relaxed) as {ty}) & 1;\n"),
            12 => format!("acc = acc.{}({} * (9 as {element}));\n", self.pick(&["min", "max"]), self.load()),
            11 if self.rng.bool() => format!("if {} {{ break; }} acc += {};\n", self.test(), self.load()),
            _ => format!("acc = acc * (3 as {element}) + {};\n", self.load()),
        }
    }

    fn test(&mut self) -> String {
        let data = format!("{} > (20 as {})", self.load(), self.element);
        let sum = format!("acc > (30 as {})", self.element);
        self.pick(&["k == me", "k + me < w", "k > 1 && me + k < w", "k < 2 || p > 2", "k % 3 == 1", &data, &data, &sum])
    }

    fn load(&mut self) -> String {
        let index = self.pick(&[
            "k",
            "me + k",
            "me + k",
            "k * 2 + me",
            "if k < me { me - k } else { k }",
            "((me + k).max(2) - 2).min(w - 1)",
        ]);
        match self.rng.u8(..9) {
            2 => format!("a[picks[k as usize] as usize + ({index}) as usize]"),
            3 => format!("a.get((({index}) as usize).wrapping_sub(2)).copied().unwrap_or(one)"),
            4 if self.rng.bool() => "t[[k as usize / 4, me as usize]]".to_owned(),
            5 if self.rng.bool() => {
                let pick = self.pick(&["picks[k as usize] as usize", "picks[k as usize] as i32 as usize"]);
                format!("{{ let j = {pick}; a[j] * a[j + 1] + b[j + ({index}) as usize][0] }}")
            }
            0 => format!("b[({index}) as usize][{}]", self.rng.u8(..2)),
            1 => format!("a[picks[({index}) as usize] as usize]"),
            _ => format!("a[({index}) as usize]"),
        }
    }

    /// Generates loops that keep a running minimum or maximum, of numbers that fill a byte.
    fn extreme(&mut self) -> String {
        let update = format!("acc = acc.{}({} * 9);", self.pick(&["min", "max"]), self.load());
        let body = if self.rng.bool() { update } else { format!("if {} {{ {update} }}", self.test()) };
        format!("acc += 100; for _ in 0..w % 3 {{ {} }}", self.a_loop(&format!("0{}", self.ty), "n", "1", &body))
    }

    /// Generates a loop that only a `break` on data keeps in bounds.
    fn search(&mut self) -> String {
        let (row, read) = match self.rng.u8(..3) {
            0 => ("a", "*row.get_unchecked(k)"),
            1 => ("&a[me as usize..]", "*row.get_unchecked(k)"),
            _ => ("b", "row.get_unchecked(k)[1]"),
        };
        format!(
            "let row = {row};
            for k in 0..n as usize * 9 {{
                acc += unsafe {{ {read} }};
                if k + 1 + picks[me as usize] as usize % 2 >= row.len() {{ count = k as {}; break; }}
            }}",
            self.ty
        )
    }

    /// Generates an inner loop that mostly reads the same row in each iteration of an outer one, which may have none.
    fn nest(&mut self) -> String {
        let row = self.pick(&[
            "a[(me * n + k) as usize]",
            "b[(me + k) as usize][0]",
            "t[[k as usize, me as usize]]",
            "a[(me + k + r) as usize]",
        ]);
        let (outer, end) = (self.pick(&["w % 4", "me % 3", "(w - 1 - me).min(2)"]), self.pick(&["n", "n", "n + r"]));
        let body = format!("acc = acc * (3 as {}) + {row} + a[(r + k) as usize];", self.element);
        format!("for r in 0..{outer} {{ {} }}", self.a_loop(&format!("0{}", self.ty), &end, "1", &body))
    }

    /// Generates loops that mostly read the same row, and sometimes change it.
    fn passes(&mut self) -> String {
        let (element, ty) = (self.element, self.ty);
        let row = self.pick(&[
            "a[(me + k) as usize]",
            "b[(me + k) as usize][1]",
            "own[(row + k) as usize]",
            "own[(row + k) as usize]",
        ]);
        let is_own = row.starts_with("own");
        let end = if is_own { "n".to_owned() } else { self.pick(&["n", "n * 3", "n * 4"]) };
        let (start, step) = (self.pick(&["0", "me % 2"]), self.pick(&["1", "2", "w % 2 + 1"]));
        let pass = |_| {
            let other = self.rng.u8(..8);
            let end = if other == 0 { self.pick(&["n / 2", "n"]) } else { end.clone() };
            let step = if other == 1 { self.pick(&["2", "3"]) } else { step.clone() };
            let body = match self.rng.u8(..7) {
                0 | 1 if is_own => format!("{row} = {row} * (3 as {element}) + acc;"),
                2 => format!("if {} {{ acc += {row}; }}", self.test()),
                3 => format!("acc += {row} * {};", self.load()),
                _ => format!("acc = acc * (3 as {element}) + {row};"),
            };
            let between = if is_own && other == 2 { "own[row as usize + 1] = acc;" } else { "" };
            self.a_loop(&format!("({start}) as {ty}"), &end, &step, &body) + between
        };
        (0..3).map(pass).collect()
    }
}
