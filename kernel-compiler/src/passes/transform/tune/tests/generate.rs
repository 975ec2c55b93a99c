//! Random kernels of the shapes that tuning transforms, and of those that it must leave alone.
//!
//! None has a data race. `me` numbers the threads that pass the first guard, and each writes only what that number
//! owns.

use fastrand::Rng;

pub(super) struct Program {
    /// The source of `k(a, b, picks, t, out, own, plane, cells, w, h, d, n, p)`. The data is `w` by `h` by `d`, loops
    /// run to about `n`, and `p` may be anything.
    pub(super) source: String,
    /// The type of the numbers in all buffers but `picks` and `cells`.
    pub(super) element: &'static str,
    pub(super) axes: usize,
    /// Whether neighbouring threads write only neighbouring elements.
    pub(super) is_local: bool,
}

/// How the elements of `own` are shared out. Each thread has `n + 2`, or in a loop over the grid, any number.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ownership {
    Rows,
    Columns,
    GridStride,
}

pub(super) fn program(seed: u64) -> Program {
    let mut rng = Rng::with_seed(seed);
    let element = rng.choice(["f32", "f32", "f32", "u32", "i32", "f64", "u64", "u16", "u8"]).unwrap();
    let ty = rng.choice(["usize", "usize", "usize", "u32", "i32", "i32", "isize"]).unwrap();
    let axes = rng.choice([1, 1, 1, 2, 2, 3]).unwrap();
    let ownership =
        [Ownership::Rows, Ownership::Columns, Ownership::GridStride][rng.usize(..if axes == 1 { 3 } else { 2 })];
    let (is_plain, lanes) = (rng.bool(), rng.choice([1, 2, 3, 4]).unwrap());
    let mut generator = Generator { rng, element, ty, axes, ownership, is_plain, lanes, counters: Vec::new() };
    let (body, options) = (generator.kernel(), generator.pick(&["", "math = \"strict\""]));
    let source = format!(
        "#[kernel({options})]
fn k(a: &[{element}], b: &[[{element}; {lanes}]], picks: &[u32], t: &Tensor<{element}, 2>,
    out: &mut [{element}], own: &mut [{element}], plane: &mut Tensor<{element}, 2>, cells: &[Atomic<u32>],
    w: {ty}, h: {ty}, d: {ty}, n: {ty}, p: {ty}) {{
{body}
}}"
    );
    Program { source, element, axes, is_local: axes == 1 && ownership == Ownership::Rows }
}

struct Generator {
    rng: Rng,
    element: &'static str,
    /// The type of the indices.
    ty: &'static str,
    axes: usize,
    ownership: Ownership,
    /// Whether the kernel keeps to the likeliest choices, as most real ones do. Few others are merged.
    is_plain: bool,
    /// The number of numbers in an element of `b`.
    lanes: usize,
    /// The counters of the enclosing loops. Each is in `0..=n`, or is 0 or 1.
    counters: Vec<String>,
}

impl Generator {
    fn pick(&mut self, choices: &[&str]) -> String {
        choices[self.rng.usize(..choices.len())].to_owned()
    }

    /// Picks one of `all` choices. A plain kernel mostly gets one of the first `common`.
    fn roll(&mut self, common: u8, all: u8) -> u8 {
        let count = if self.is_plain && self.rng.u8(..12) > 0 { common } else { all };
        self.rng.u8(..count)
    }

    fn kernel(&mut self) -> String {
        let Self { element, ty, axes, .. } = *self;
        let x = self.pick(&["global_idx().x", "global_idx().x", "(block_dim().x * block_idx().x + thread_idx().x)"]);
        let [y, z] =
            [(1, "global_idx().y"), (2, "global_idx().z")].map(|(axis, it)| if axis < axes { it } else { "0" });
        let inside = match axes {
            1 if self.ownership != Ownership::Columns => self.pick(&["x < w", "(x as usize) < out.len()", "true"]),
            _ => ["x < w", "y < h", "z < d"][..axes].join(" && "),
        };
        let me = ["x", "y * w + x", "(z * h + y) * w + x"][axes - 1];
        let body = format!("let me = {me};\nlet mut acc = {};\n{}{}", self.value(1), self.body(2), self.store());
        let guarded = match self.rng.bool() {
            true => format!("if {inside} {{\n{body}\n}}"),
            false => format!("if !({inside}) {{ return; }}\n{body}"),
        };
        let counted = if self.rng.u8(..16) == 0 { "cells[0].fetch_add(1, Relaxed);\n" } else { "" };
        format!(
            "let (x, y, z) = ({x} as {ty}, {y} as {ty}, {z} as {ty});\nlet one = 1 as {element};\n{counted}{guarded}"
        )
    }

    fn body(&mut self, depth: u32) -> String {
        (0..self.rng.u32(1..=2)).map(|_| self.statement(depth) + "\n").collect()
    }

    fn statement(&mut self, depth: u32) -> String {
        let Self { element, ty, .. } = *self;
        match self.roll(8, 17) {
            0..3 if depth > 0 && self.counters.len() < if self.is_plain { 1 } else { 2 } => self.a_loop(depth),
            0..5 => format!("acc = acc * (3 as {element}) + {};", self.value(1)),
            5 if self.rng.bool() => self.store(),
            5 => format!("out[me as usize] += one; if {} {{ acc += {}; }}", self.test(), self.load()),
            6 if self.counters.is_empty() => format!("if {} {{ return; }}", self.edge()),
            6 => self.update(),
            7 => {
                let index = self.pick(&["me + s", "(x + s).min(w - 1) + y * w", "me + s * w", "s"]);
                format!("for s in 0..{}{ty} {{ acc += a[({index}) as usize]; }}", self.rng.u8(2..5))
            }
            8 | 9 if depth > 0 => format!("if {} {{\n{}}}", self.test(), self.body(depth - 1)),
            10 if depth > 0 => {
                format!("if {} {{\n{}}} else {{\n{}}}", self.test(), self.body(depth - 1), self.body(depth - 1))
            }
            11 | 12 if !self.counters.is_empty() => {
                format!("if {} {{ {}; }}", self.test(), self.pick(&["break", "continue"]))
            }
            8..=11 => format!("if {} {{ return; }}", self.test()),
            12 => format!("if {} {{ {} return; }}", self.edge(), self.store()),
            13 => format!("assert!((picks[{}] as {ty}) {}, \"{{}}\", me);", self.index(), self.claim()),
            14 => format!("cells[0].fetch_add({} as u32, Relaxed);", self.value(0)),
            15 => {
                let order = self.pick(&["Relaxed", "AcqRel"]);
                format!("acc += cells[me as usize + 1].fetch_add(3, {order}) as {element};")
            }
            _ => {
                format!("{{ let mut pair = [acc, one]; pair[{} % 2] += one; acc = pair[0] - pair[1]; }}", self.index())
            }
        }
    }

    /// What a value from memory is asserted to be. Some tell the prover about a counter or an argument.
    fn claim(&mut self) -> String {
        let counter = self.counter();
        self.pick(&["< 100", "!= p", "% 256 + 3 > p", &format!("% 4 + 12 > {counter}"), "< w + 8"])
    }

    fn store(&mut self) -> String {
        let value = self.pick(&["= acc", "= acc", "+= acc"]);
        match self.roll(5, 7) {
            0 if self.axes < 3 => format!("plane[[y as usize, x as usize]] {value};"),
            5 => format!("out[me as usize..][..1][0] {value};"),
            6 => format!("if {} {{ out[me as usize] {value}; }}", self.test()),
            _ => format!("out[me as usize] {value};"),
        }
    }

    /// Generates an update of an element, in place or from what another iteration has written.
    fn update(&mut self) -> String {
        if self.ownership == Ownership::GridStride {
            return self.store();
        }
        let to = self.own();
        let from = if self.rng.u8(..3) > 0 { to.clone() } else { self.own() };
        let term = self.pick(&["acc", "one"]);
        format!("{to} = {from} * (3 as {}) + {term};", self.element)
    }

    fn own(&mut self) -> String {
        let k = self.counter();
        let slot = self.pick(&["K", "K", "K", "K + 1", "K & 1", "K >> 1", "n - K.min(n)"]).replace('K', &k);
        match self.ownership {
            Ownership::Rows => format!("own[(me * (n + 2) + ({slot})) as usize]"),
            _ => format!("own[(({slot}) * (w * h * d) + me) as usize]"),
        }
    }

    fn a_loop(&mut self, depth: u32) -> String {
        let (ty, element) = (self.ty, self.element);
        if self.ownership == Ownership::GridStride && self.rng.bool() {
            let step = format!("own[i as usize] = own[i as usize] * (3 as {element}) + a[i as usize];");
            return match self.rng.bool() {
                true => format!("for i in (x..own.len() as {ty}).step_by(global_dim().x) {{ {step} }}"),
                false => format!("let mut i = x; while i < w * n {{ {step} i += global_dim().x as {ty}; }}"),
            };
        }
        if self.rng.u8(..10) == 0 {
            // Only a check of data in the loop keeps its counted indices from wrapping.
            let (start, index) =
                (self.pick(&["picks[me as usize] as usize", "p as usize"]), self.pick(&["+ c", "* c"]));
            return format!(
                "let first = {start};
                for c in 0..n as u8 as usize {{ assert!(first < picks[c] as u8 as usize + 9); acc += a[first {index}]; }}"
            );
        }
        let k = format!("k{}", self.counters.len());
        let start = if self.roll(1, 2) == 0 { format!("0{ty}") } else { self.pick(&["1", "x % 3", "n / 2"]) };
        let end = match self.roll(3, 6) {
            0..3 => "n".to_owned(),
            3 => format!("(picks[me as usize] as {ty} * 3).min(n)"),
            4 => "x.min(n)".to_owned(),
            _ => format!("{}.min(n)", self.counter()),
        };
        self.counters.push(k.clone());
        let first = if self.rng.u8(..3) == 0 { self.update() } else { format!("acc += {};", self.load()) };
        let body = first + "\n" + &if self.rng.bool() { self.body(depth - 1) } else { String::new() };
        self.counters.pop();
        let step = self.rng.u8(1..4);
        match self.roll(4, 12) {
            0..3 => format!("for {k} in {start}..{end} {{\n{body}}}"),
            3 => format!("for {k} in ({start}..{end}).step_by({step}) {{\n{body}}}"),
            4 => format!("for {k} in {start}..={end} {{\n{body}}}"),
            5 => format!("for {k} in ({start}..{end}).rev() {{\n{body}}}"),
            6 => {
                let narrow = self.pick(&["u8", "i8", "u16"]);
                format!("for c in ({start}) as {narrow}..({end}) as {narrow} {{ let {k} = c as {ty};\n{body}}}")
            }
            7 => format!("for c in p..p + {end} {{ let {k} = c - p;\n{body}}}"),
            8 => format!(
                "for (c, v) in a[me as usize..][..n as usize].iter().enumerate() {{ let {k} = c as {ty}; acc -= *v;\n{body}}}"
            ),
            9 => format!("let mut f = 0f32; while f < n as f32 {{ let {k} = f as {ty}; f += 1.0;\n{body}}}"),
            10 => format!("let mut c = 0{ty}; while c < {end} {{ let {k} = c; c += {step};\n{body}}}"),
            _ => {
                let body = body.replace("continue", "break");
                format!("let mut {k} = 0{ty}; loop {{\n{body}{k} += 1; if {k} >= {end} {{ break; }} }}")
            }
        }
    }

    fn counter(&mut self) -> String {
        match self.counters.len() {
            0 => format!("1{}", self.ty),
            len => self.counters[if self.rng.u8(..4) == 0 { 0 } else { len - 1 }].clone(),
        }
    }

    /// Generates a condition that is true for few threads.
    fn edge(&mut self) -> String {
        let all = ["x == 0", "x + 1 >= w", "x < 2 || x >= w - 2", "x == p", "x < n", "y == 0", "y + 1 == h", "z < 1"];
        self.pick(&all[..[5, 7, 8][self.axes - 1]])
    }

    fn test(&mut self) -> String {
        match self.rng.u8(..8) {
            0 | 1 => self.edge(),
            2 => format!("!({})", self.edge()),
            3 => self.pick(&["p > 2", "n % 2 == 0"]),
            4 => format!("({} + me) % 3 == 0", self.counter()),
            5 => format!("{} == p", self.counter()),
            _ => format!("{} > (20 as {})", self.value(0), self.element),
        }
    }

    fn value(&mut self, depth: u32) -> String {
        let element = self.element;
        match self.roll(6, 12) {
            0 | 1 if depth > 0 => {
                format!("({} {} {})", self.load(), self.pick(&["+", "-", "*"]), self.value(depth - 1))
            }
            2 if depth > 0 => format!("(if {} {{ one }} else {{ {} }})", self.edge(), self.load()),
            6 => format!("({} as {element})", self.pick(&["me", "y", "p", "global_dim().x", "global_dim().y"])),
            7 if self.rng.u8(..3) == 0 => {
                format!(
                    "({} as {element})",
                    self.pick(&["thread_idx().x", "block_idx().x", "block_dim().y", "grid_dim().x"])
                )
            }
            8 => format!("((1000 / (picks[{}] + {})) as {element})", self.index(), self.rng.u8(..2)),
            9 => "out[me as usize]".to_owned(),
            _ => self.load(),
        }
    }

    fn load(&mut self) -> String {
        match self.rng.u8(..10) {
            0 => format!("b[{}][{}]", self.index(), self.rng.usize(..self.lanes)),
            1 => format!("({{ let mut sum = one; for v in b[{}] {{ sum += v; }} sum }})", self.index()),
            2 => {
                let k = self.counter();
                let (row, column) = (self.pick(&["y", "y + 1", &k]), self.pick(&["x", "x", "x + 1", &k]));
                format!("t[[({row}) as usize, ({column}) as usize]]")
            }
            3 => format!("a[picks[{}] as usize]", self.index()),
            _ => format!("a[{}]", self.index()),
        }
    }

    fn index(&mut self) -> String {
        let index = match self.roll(4, 7) {
            0..3 if !self.counters.is_empty() => {
                self.pick(&["K", "y * n + K", "K * w + x", "K * w + x", "me * n + K", "me + K"])
            }
            0..3 => self.pick(&["me", "me", "me", "me + 1", "me + w", "me + p"]),
            3 => self.pick(&["y * w + x.max(1) - 1", "y * w + (x + 1).min(w - 1)", "(y + 1).min(h - 1) * w + x", "x"]),
            4 => self.pick(&["me * 2", "me * 2 + 1", "x * h + y", "y * p + x", "K * p + x", "w - 1 - x", "p + K", "p"]),
            5 => self.pick(&["me / p", "(me + K) % w", "K / 2", "me ^ 1", "(me << 1) + K", "(x + K) / n"]),
            _ => format!("(me + K + p) as {}", self.pick(&["u8", "i8", "u16", "u32", "u32", "i32"])),
        };
        format!("(({}) as usize)", index.replace('K', &self.counter()))
    }
}
