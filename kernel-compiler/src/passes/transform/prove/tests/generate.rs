//! Random kernels, made of the idioms that the prover has rules for and of near misses.

use fastrand::Rng;

pub(super) const TYPES: [&str; 12] =
    ["usize", "usize", "usize", "u32", "u32", "i32", "i32", "isize", "isize", "u8", "i8", "u16"];

/// The number of slices. Each access has its own, so that one bound cannot hide another's fault.
pub(super) const SLICES: usize = 3;

/// The source of `k(a0, a1, a2, data, out, p, q, r, flag)`. `data` and `out` have [`FIXED_LENGTH`] elements.
pub(super) fn kernel(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let ty = TYPES[rng.usize(..TYPES.len())];
    let names = ["threads", "bx", "tx", "y", "r", "q", "p", "x"].map(String::from).into();
    let is_plain = rng.bool();
    let mut generator =
        Generator { rng, ty, is_plain, names, mutable: Vec::new(), accesses: 0, variables: 0, in_loop: false };
    let body = if is_plain { generator.counting() } else { generator.body(3) };
    source(generator.pick(&["", "", "", "block = 4"]), ty, &body)
}

/// Puts a body into the kernel that [`kernel`] describes.
pub(super) fn source(options: &str, ty: &str, body: &str) -> String {
    format!(
        "#[kernel({options})]
fn k(a0: &mut [u8], a1: &mut [u8], a2: &mut [u8], data: &[u64], out: &mut [u64], p: {ty}, q: {ty}, r: {ty}, flag: bool) {{
let (x, y, threads) = (global_idx().x as {ty}, global_idx().y as {ty}, block_dim().x as {ty});
let (bx, tx) = (block_idx().x as {ty}, thread_idx().x as {ty});
{body}}}"
    )
}

pub(super) const FIXED_LENGTH: i128 = 8;

struct Generator {
    rng: Rng,
    /// The type of every variable.
    ty: &'static str,
    /// Whether the kernel keeps to one loop and short expressions. Only then do many launches get through a loop that
    /// wraps.
    is_plain: bool,
    /// The variables in scope, and those of them that may be assigned.
    names: Vec<String>,
    mutable: Vec<String>,
    accesses: usize,
    variables: usize,
    in_loop: bool,
}

impl Generator {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    /// Generates a body that ends in an access, while there are slices left.
    fn body(&mut self, depth: u32) -> String {
        let scope = (self.names.len(), self.mutable.len());
        let mut code: String = (0..self.rng.u32(0..=depth.max(1))).map(|_| self.statement(depth) + "\n").collect();
        code += &self.access();
        self.names.truncate(scope.0);
        self.mutable.truncate(scope.1);
        code + "\n"
    }

    /// A loop, with a second variable that it may step.
    fn counting(&mut self) -> String {
        let (start, name) = (self.number(1), self.declare());
        self.mutable.push(name.clone());
        let inner = if self.rng.u8(..3) == 0 { self.for_loop(1) } else { self.while_loop(1) };
        format!("let mut {name} = {start};\n{inner}\n{}\n", self.access())
    }

    fn access(&mut self) -> String {
        let index = if self.is_plain && self.rng.bool() { self.variable() } else { self.number(2) };
        self.access_at(index)
    }

    fn access_at(&mut self, index: String) -> String {
        let slice = self.accesses;
        self.accesses += 1;
        match self.rng.u8(..12) {
            _ if slice >= SLICES => format!("out[{0}] = out[{0}] * 31 + {index} as u64;", slice % 8),
            0 => format!("out[0] += [1, 2, 3, 4, 5, 6, 7, 8][{index} as usize];"),
            1 => {
                format!("{{ let i = {index} as usize; if i {} a{slice}.len() {{ a{slice}[i] += 1; }} }}", self.order())
            }
            _ => format!("a{slice}[{index} as usize] += 1;"),
        }
    }

    fn statement(&mut self, depth: u32) -> String {
        match self.rng.u8(..if depth > 0 { 18 } else { 8 }) {
            0..3 => {
                let (value, name) = (self.number(2), self.declare());
                self.mutable.push(name.clone());
                format!("let mut {name} = {value};")
            }
            3 | 4 if !self.mutable.is_empty() => {
                let name = self.pick(&self.mutable.clone());
                format!("{name} {}= {};", self.pick(&["", "+", "+", "-", "*"]), self.number(1))
            }
            5 if self.in_loop => format!("if {} {{ {}; }}", self.test(1), self.pick(&["break", "continue"])),
            5 => format!("assert!({});", self.test(1)),
            3..8 => format!("if {} {{ return; }}", self.test(1)),
            8..10 => format!("if {} {{\n{}}}", self.test(1), self.body(depth - 1)),
            10 => format!("if {} {{\n{}}} else {{\n{}}}", self.test(1), self.body(depth - 1), self.body(depth - 1)),
            11..14 => self.for_loop(depth),
            _ => self.while_loop(depth),
        }
    }

    fn declare(&mut self) -> String {
        self.variables += 1;
        self.names.push(format!("v{}", self.variables));
        format!("v{}", self.variables)
    }

    fn loop_body(&mut self, depth: u32) -> String {
        let outer = std::mem::replace(&mut self.in_loop, true);
        let body = match self.mutable.last().cloned().filter(|_| self.rng.bool()) {
            Some(name) => {
                let counter = self.names[self.names.len() - 1].clone();
                let step = if self.rng.u8(..3) == 0 { self.step() } else { counter };
                let access = self.access_at(name.clone());
                let rest = if self.is_plain { String::new() } else { self.body(depth - 1) };
                format!("{access}\n{rest}{name} {}= {step};\n", self.pick(&["+", "+", "-"]))
            }
            None => self.body(depth - 1),
        };
        self.in_loop = outer;
        body
    }

    fn for_loop(&mut self, depth: u32) -> String {
        let mut range = format!("({}{}{})", self.number(1), self.pick(&["..", "..", "..="]), self.number(1));
        if self.rng.u8(..3) == 0 {
            range += &format!(".step_by({} as usize)", self.step());
        }
        range += self.pick(&["", "", ".rev()"]);
        let (name, body) = (self.declare(), self.loop_body(depth));
        self.names.pop();
        format!("for {name} in {range} {{\n{body}}}")
    }

    fn while_loop(&mut self, depth: u32) -> String {
        let (start, end, step, ty) = (self.number(1), self.number(1), self.step(), self.ty);
        let name = self.declare();
        let (test, update) = match self.rng.u8(..12) {
            0..4 => (format!("{name} {} {end}", self.pick(&["<", "<", "<=", "!="])), format!("+= {step}")),
            4 => (format!("{name} + {} < {end}", self.small()), format!("+= {step}")),
            5 | 6 => (format!("{name} {} {end}", self.pick(&[">", ">=", "!="])), format!("-= {step}")),
            7 => (format!("{name} > 0{ty}"), self.pick(&["/= 2", ">>= 1", "/= 3"]).to_owned()),
            8 => (format!("{name} < {end}"), self.pick(&["*= 2", "<<= 1", "*= 3"]).to_owned()),
            9 if self.rng.bool() => (format!("{name} < {end}"), format!("+= {}", self.number(1))),
            9 => (self.test(0), format!("+= {step}; if {name} {} {end} {{ {name} = 0; }}", self.order())),
            _ => (self.test(1), format!("= {}", self.number(2))),
        };
        let (start, body) = (if self.rng.u8(..3) == 0 { self.small() } else { start }, self.loop_body(depth));
        let (before, after) = (format!("{name} {update};\n{body}"), format!("{body}{name} {update};\n"));
        format!("let mut {name} = {start};\nwhile {test} {{\n{}}}", if self.rng.u8(..4) == 0 { before } else { after })
    }

    fn order(&mut self) -> &'static str {
        self.pick(&["<", "<", "<=", "<=", ">", ">=", ">=", "==", "!="])
    }

    fn test(&mut self, depth: u32) -> String {
        match self.rng.u8(..if depth > 0 { 14 } else { 10 }) {
            0 => self.pick(&["flag", "!flag"]).to_owned(),
            1 => format!("({} % {} == {})", self.variable(), self.small(), self.pick(&[0, 0, 1])),
            2 => {
                let (a, b, order) = (self.number(1), self.number(0), self.order());
                format!("({a}.{}({b}) {order} {b})", self.pick(&["min", "max"]))
            }
            3 => {
                let (i, size) = (self.variable(), self.step());
                format!("({i} % {size} {} {size} - {})", self.order(), self.small())
            }
            4..10 => format!("({} {} {})", self.number(1), self.order(), self.number(1)),
            _ => format!("({} {} {})", self.test(depth - 1), self.pick(&["&&", "||", "&", "|"]), self.test(depth - 1)),
        }
    }

    /// Picks a variable. Recent ones are likelier, so that an index is usually made of what has just been tested.
    fn variable(&mut self) -> String {
        let back = self.rng.usize(..self.names.len()).min(self.rng.usize(..self.names.len())) / self.pick(&[1, 3, 4]);
        self.names[self.names.len() - 1 - back].clone()
    }

    fn small(&mut self) -> String {
        format!("{}{}", self.pick(&[1, 1, 2, 2, 3, 4, 5, 7, 8, 16, 100]), self.ty)
    }

    fn step(&mut self) -> String {
        if self.rng.bool() { self.small() } else { self.pick(&["p", "q", "r", "threads"]).to_owned() }
    }

    /// A flat index, taken apart and put together again in some order.
    fn digits(&mut self) -> String {
        let (i, w, h) = (self.variable(), self.step(), self.step());
        let layer = self.pick(&[format!("{i} / ({w} * {h})"), format!("{i} / {w} / {h}")]);
        let row = self.pick(&[format!("{i} / {w} % {h}"), format!("{i} % ({w} * {h}) / {w}")]);
        self.pick(&[
            format!("(({layer} * {h} + {row}) * {w} + {i} % {w})"),
            format!("(({layer} * {w} + {i} % {w}) * {h} + {row})"),
        ])
    }

    fn number(&mut self, depth: u32) -> String {
        let ty = self.ty;
        if depth == 0 || self.rng.u8(..6) < if self.is_plain { 4 } else { 2 } {
            return match self.rng.u8(..40) {
                0..6 => self.small(),
                6 | 7 => format!("0{ty}"),
                8 => format!("({} as {ty})", self.pick(&["-1i64", "-4i64", "u32::MAX", "i32::MAX", "i32::MIN"])),
                9 => format!("(data[{}] as {ty})", self.rng.u8(..8)),
                10 => format!("(a{}.len() as {ty})", self.rng.usize(..SLICES)),
                11 => format!("({} as {ty})", self.pick(&["warp::lane()", "flag", "grid_dim().x"])),
                12..20 => self.pick(&["p", "q", "r"]).to_owned(),
                _ => self.variable(),
            };
        }
        let (a, b) = (self.number(depth - 1), self.number(depth - 1));
        let (small, step) = (self.small(), self.step());
        match self.rng.u8(..28) {
            0..9 => format!("({a} {} {b})", self.pick(&["+", "+", "+", "-", "-", "*", "*"])),
            9..12 => format!("({a} {} {step})", self.pick(&["/", "%"])),
            12 => format!("({a} {} {b})", self.pick(&["/", "%", "&", "|", "^", "<<", ">>"])),
            13 | 14 => format!("({a} {} {small})", self.pick(&["&", "& !", "|", "^", "<<", ">>"])),
            15 if ty.starts_with('u') => format!("{a}.saturating_sub({b})"),
            16 if ty.starts_with('u') => format!("{a}.div_ceil({step})"),
            15..18 => format!("{a}.{}({b})", self.pick(&["min", "min", "max"])),
            18 => format!("{a}.clamp({small}, {b})"),
            19 | 20 => format!("({a} as {} as {ty})", self.pick(&TYPES)),
            21 => format!("(({a} as {0} {1} {b} as {0}) as {ty})", self.pick(&TYPES), self.pick(&["+", "-", "*", "/"])),
            24 => format!("({a} - {a} / {step} * {})", if self.rng.u8(..4) == 0 { self.step() } else { step.clone() }),
            25 => self.digits(),
            26 if self.rng.bool() => format!("{a}.rem_euclid({step})"),
            26 => {
                let (order, added) = (self.pick(&["<", "<", "<="]), self.pick(&[&step, &step, &small]));
                format!("({{ let m = {a} % {step}; if m {order} 0 {{ m + {added} }} else {{ m }} }})")
            }
            22 => format!("(if {a} {} {b} {{ {a} }} else {{ {b} }})", self.order()),
            _ => format!("(if {} {{ {a} }} else {{ {b} }})", self.test(0)),
        }
    }
}
