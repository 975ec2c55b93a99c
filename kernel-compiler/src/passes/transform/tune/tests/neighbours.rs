//! Random kernels that read their neighbours, wrap round, split a flat index and branch on data, as merged ones do.
//!
//! They take the arguments that [`Program::source`] describes. A thread writes only what its number `me` owns.

use fastrand::Rng;

use super::{
    generate::Program,
    prepared,
    property::{Tally, check, seeds_or},
};
use crate::passes::transform::tune::fault::{Fault, PLANTED};

#[test]
fn merged_neighbours_agree_with_the_kernel() {
    for seed in seeds_or(0..150) {
        let program = program(seed);
        check(seed, &program, prepared(&program.source), &mut Tally::new())
            .unwrap_or_else(|difference| panic!("seed {seed}: {difference}"));
    }
}

/// Each fault is in one transformation, so finding it also shows that the kernels exercise that transformation.
#[test]
fn faults_at_edges_are_found() {
    for &fault in Fault::AT_EDGES {
        PLANTED.set(Some(fault));
        let shows = |seed| {
            let program = of_shape(seed, Some(Shape::showing(fault)));
            check(seed, &program, prepared(&program.source), &mut Tally::new()).is_err()
        };
        assert!((0..1000).any(shows), "{fault:?} was not found");
    }
}

#[derive(Clone, Copy)]
enum Shape {
    Neighbour,
    WrapRound,
    FlatIndex,
    GuardedTaps,
    MovingBounds,
    Convolution,
    Branch,
    LocalArray,
    Channels,
    PartialLoop,
}

impl Shape {
    const ALL: [Self; 10] = [
        Self::Neighbour,
        Self::WrapRound,
        Self::FlatIndex,
        Self::GuardedTaps,
        Self::MovingBounds,
        Self::Convolution,
        Self::Branch,
        Self::LocalArray,
        Self::Channels,
        Self::PartialLoop,
    ];

    fn showing(fault: Fault) -> Self {
        match fault {
            Fault::BailOutLate | Fault::ShortRange | Fault::NeverWraps => Self::GuardedTaps,
            Fault::LeaderOnly | Fault::RotateSpare => Self::Neighbour,
            Fault::AlwaysAgree => Self::PartialLoop,
            Fault::NeverEmpty => Self::MovingBounds,
            Fault::WrapsLate => Self::WrapRound,
            Fault::AnyQuotient => Self::FlatIndex,
            Fault::AnyPhase | Fault::WindowPastEnd => Self::Convolution,
            Fault::SharedArrays => Self::LocalArray,
            _ => Self::Branch,
        }
    }
}

fn program(seed: u64) -> Program {
    of_shape(seed, None)
}

/// Generates a kernel of one `shape`, or else of a few.
fn of_shape(seed: u64, shape: Option<Shape>) -> Program {
    let mut rng = Rng::with_seed(seed);
    let element = rng.choice(["f32", "f32", "u32", "f64", "u64", "u16", "u8"]).unwrap();
    let ty = rng.choice(["usize", "usize", "u32", "i32", "i32", "isize"]).unwrap();
    let axes = rng.choice([1, 1, 1, 2, 2, 3]).unwrap();
    let mut generator = Generator { rng, element, ty, axes };
    let count = if shape.is_some() { 1 } else { generator.rng.u32(1..=3) };
    let mut body = String::new();
    for _ in 0..count {
        let shape = shape.unwrap_or_else(|| generator.rng.choice(Shape::ALL).unwrap());
        body += &generator.statement(shape);
        body += generator.pick(&["\n", "\n", "\n", "\nout[me as usize] = acc;\n"]);
    }
    let [y, z] = [(1, "global_idx().y"), (2, "global_idx().z")].map(|(axis, it)| if axis < axes { it } else { "0" });
    let outside = ["x >= w", "y >= h", "z >= d"][..axes].join(" || ");
    let store = generator.pick(&["out[me as usize] = acc;", "out[me as usize] += acc;"]);
    let source = format!(
        "#[kernel]
fn k(a: &[{element}], b: &[[{element}; 3]], picks: &[u32], t: &Tensor<{element}, 2>, pixels: &Tensor<{element}, 2>,
    out: &mut [{element}], own: &mut [{element}], cells: &[Atomic<u32>],
    w: {ty}, h: {ty}, d: {ty}, n: {ty}, p: {ty}) {{
let (x, y, z) = (global_idx().x as {ty}, {y} as {ty}, {z} as {ty});
if {outside} {{ return; }}
let (row, r, one) = ((z * h + y) * w, n % 3, 1 as {element});
let (me, mut acc) = (row + x, one);
{body}{store}
}}"
    );
    Program { source, element, axes, is_local: axes == 1 }
}

struct Generator {
    rng: Rng,
    element: &'static str,
    /// The type of the indices.
    ty: &'static str,
    axes: usize,
}

impl Generator {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.rng.usize(..choices.len())]
    }

    /// Generates a step whose result depends on the order of the steps.
    fn add(&self, value: &str) -> String {
        format!("acc = acc * (3 as {}) + {value};", self.element)
    }

    /// Picks an axis, and gives its index, its length, and the element at position `j` along it.
    fn axis(&mut self) -> (&'static str, &'static str, &'static str) {
        match self.axes > 1 && self.rng.u8(..3) == 0 {
            true => ("y", "h", self.pick(&["a[(j * w + x) as usize]", "t[[j as usize, x as usize]]"])),
            false => {
                let loads = [
                    "a[(row + j) as usize]",
                    "a[(row + j) as usize]",
                    "t[[y as usize, j as usize]]",
                    "b[(row + j) as usize][1]",
                ];
                ("x", "w", self.pick(&loads))
            }
        }
    }

    fn statement(&mut self, shape: Shape) -> String {
        let (element, ty, (index, len, load)) = (self.element, self.ty, self.axis());
        let add = self.add(load);
        let text = match shape {
            Shape::Neighbour => self
                .pick(&[
                    "if I > 0 { let j = I - 1; ADD }",
                    "if I + 1 < L { let j = I + 1; ADD } else { acc += one; }",
                    "if I < r || I + r >= L { out[me as usize] = acc; return; } let j = I + r; ADD",
                    "if (I == 0) | (x + 1 == w) | (y == p) { return; } let j = I - 1; ADD",
                    "let j = if I + 1 == L { 0 } else { I + 1 }; ADD",
                    "let j = I.saturating_sub(r).max(0); ADD",
                    "for c in 0..2 { let j = (I + c).min(L - 1); ADD own[(2 * me + c) as usize] = acc; }",
                ])
                .to_owned(),
            Shape::WrapRound => {
                let wrapped = [
                    "(I + 1) % L",
                    "(I + L - 1) % L",
                    "(I + r) % L",
                    "(I + L + 1) % L",
                    "(I - 1).rem_euclid(L)",
                    "(I + p) % L",
                ];
                format!("let j = {}; ADD", self.pick(&wrapped))
            }
            Shape::FlatIndex => {
                let divisor = self.pick(&["p", "n", "(n + 1)", "(n + 1)", "(r * 2 + 4)", "8", "3"]);
                let dividend = self.pick(&["x", "x", "me", "(x + 1)", "(x - n)", "(x + p)"]);
                let uses = self.pick(&[
                    "acc += (u * 5 + v) as E;",
                    "acc += a[v as usize] * a[u as usize];",
                    "if v > 0 { acc += a[(me - 1) as usize]; } if u == 0 { acc += one; }",
                    "acc += ((v + 1) % D + u % 2 + v / (r + 1)) as E;",
                ]);
                format!("let (u, v) = ({dividend} / D, {dividend} % D); {uses}").replace('D', divisor)
            }
            Shape::GuardedTaps => {
                let taps =
                    self.pick(&["0..n / 2", "0..=2 * r", "r..n % 7", "p..p + r", "p..=p + r", "(0..n / 2).rev()"]);
                let guarded = self.pick(&[
                    "let j = I + k; if j < L { ADD }",
                    "let j = I + k; if j >= L { break; } ADD",
                    "let j = I.wrapping_sub(k); if (j as usize) < L as usize { ADD }",
                    "if (I as u32).wrapping_sub(k as u32) < L as u32 { acc = acc + acc + k as E; }",
                    "let j = (I + k) as isize - r as isize; if j < 0 || j >= L as isize { continue; } let j = j as T; ADD",
                    "let j = (I + k).saturating_sub(r).max(0).min(L - 1); ADD",
                    "if I >= k { let j = I - k; ADD own[2 * me as usize] += acc; }",
                    "let j = (I + k) % L; ADD",
                ]);
                format!("{} for k in {taps} {{ {guarded} }}", self.pick(&["", "own[2 * me as usize + 1] += one;"]))
            }
            Shape::MovingBounds => {
                let bounds = self.pick(&[
                    "I.saturating_sub(r).max(0)..(I + r + 1).min(L)",
                    "I.max(r) - r..=(I + r).min(L - 1)",
                    "I + 3..I + n",
                    "I + 2..=I + r",
                    "I + p..I + p + r",
                    "I..L.min(I + n)",
                ]);
                format!("for j in {bounds} {{ {} }}", self.pick(&["ADD", "ADD", "acc = acc + acc + j as E;"]))
            }
            Shape::Convolution => {
                let taps = self.pick(&["0..n", "0..n", "r..n", "0..=r", "p..p + n"]);
                let mut term = || {
                    self.pick(&[
                        "a[(me + k) as usize]",
                        "a[(me + k + r) as usize]",
                        "a[(me + n - k) as usize]",
                        "t[[y as usize, (x + k) as usize]]",
                        "a[(me + k + 1) as usize]",
                        "a[k as usize]",
                    ])
                };
                let product = format!("{} * {}", term(), term());
                let more =
                    self.pick(&["", "", "", "own[2 * me as usize] += acc;", "if picks[k as usize] > 3 { break; }"]);
                let test = self.pick(&["true", "true", "picks[k as usize] > 1", "picks[me as usize] > 1"]);
                format!("for k in {taps} {{ if {test} {{ {} }} {more} }}", self.add(&product))
            }
            Shape::Channels => {
                let pixel = self.pick(&[
                    "let Some(&[u, _, v]) = a.get(3 * me as usize..3 * me as usize + 3) else { return };",
                    "let [u, _, v] = b[me as usize];",
                    "let (u, v) = (a[picks[me as usize] as usize], a[me as usize]);",
                    "let (u, v) = (pixels[[me as usize, 0]], pixels[[me as usize, 2]]);",
                    "let (u, v) = (pixels[[me as usize, 1]], pixels[[(me + 1).min(w - 1) as usize, 2]]);",
                ]);
                format!("{pixel} own[2 * me as usize] = u + acc; acc += u * v; own[2 * me as usize + 1] = v;")
            }
            Shape::PartialLoop => {
                let test = self.pick(&["x > y", "I < p", "x + y >= n", "x - n < r", "(x as u8) < 9", "true"]);
                let skip =
                    self.pick(&["", "if k == I { continue; }", "if acc > a[k as usize] { acc += one; continue; }"]);
                // A division is never run in every thread.
                let step =
                    self.pick(&["acc += a[(me + k) as usize];", "acc += (90 / (k + 1 + x)) as E + a[k as usize];"]);
                let end = self.pick(&["n", "n", "r.min(I + 1)"]);
                format!("if {test} {{ for k in 0..{end} {{ {skip} {step} }} }} else {{ own[2 * me as usize] = acc; }}")
            }
            Shape::Branch => self.branch(2),
            Shape::LocalArray => {
                let start =
                    self.pick(&["[acc, one, a[me as usize]]", "[one; 3]", "b[me as usize]", "[n as E, p as E, one]"]);
                let update = self.pick(&[
                    "v[picks[me as usize] as usize % 3] += a[me as usize];",
                    "v.swap(x as usize % 3, 1);",
                    "",
                ]);
                format!("let mut v = {start}; {update} acc += v[(me + n) as usize % 3];")
            }
        };
        let text = text.replace("ADD", &add).replace('I', index).replace('L', len);
        format!("{{ {} }}", text.replace(" as E", &format!(" as {element}")).replace(" as T", &format!(" as {ty}")))
    }

    fn branch(&mut self, depth: u32) -> String {
        let test = self.pick(&[
            "a[me as usize] > 20 as E",
            "picks[me as usize] > 2",
            "picks[me as usize] > 2 && me + 1 < w * h * d",
            "out[me as usize] < 20 as E || x == 3",
            "me % 3 == 0",
        ]);
        match self.rng.bool() {
            true => format!("if {test} {{ {} }}", self.arm(depth)),
            false => format!("if {test} {{ {} }} else {{ {} }}", self.arm(depth), self.arm(depth)),
        }
    }

    fn arm(&mut self, depth: u32) -> String {
        let count = self.rng.u32(1..=2);
        let step = |_| match self.rng.u8(..14) {
            0 | 1 if depth > 1 => self.branch(depth - 1),
            0..4 => self
                .pick(&["out[me as usize] = acc;", "own[2 * me as usize] = acc;", "own[2 * me as usize + 1] += one;"])
                .to_owned(),
            4 | 5 => "out[me as usize] += one; acc += out[me as usize];".to_owned(),
            6 | 7 => "if me + 1 < a.len() as T && picks[me as usize] > 1 { acc += a[me as usize + 1]; }".to_owned(),
            8 => "acc += cells[me as usize].fetch_add(2, Relaxed) as E;".to_owned(),
            9 => self
                .pick(&["acc += a[picks[me as usize] as usize];", "acc += (60 / picks[me as usize]) as E;"])
                .to_owned(),
            10 => "if picks[me as usize] != 3 && me + 1 < w * h * d { acc += a[me as usize + 1]; }".to_owned(),
            _ => self
                .pick(&[
                    "acc += a[me as usize];",
                    "acc += own[2 * me as usize];",
                    "acc += t[[y as usize, x as usize]];",
                    "acc += one;",
                ])
                .to_owned(),
        };
        let steps = Vec::from_iter((0..count).map(step)).join(" ");
        steps + self.pick(&["", "", "", " return;", " out[me as usize] = acc; return;"])
    }
}
