//! Writes a well-typed Rust program from a seed, for rustc and the kernel compiler to disagree about.
//!
//! A program is a list of items, one of which is the function that [`ENTRY`] declares. It ends on every input, and
//! depends on nothing that Rust leaves unspecified. It is written as text, from the type down: each *production*
//! either writes code of the type that it is asked for, or declines. `scope.rs` keeps the borrow checker content.

mod buffer;
mod call;
mod choice;
mod closure;
mod constant;
mod control;
mod digest;
mod expr;
mod literal;
mod loops;
mod palette;
mod param;
mod pattern;
mod place;
mod scope;
mod stmt;
mod table;
mod template;
mod ty;

use self::{
    buffer::INPUTS,
    call::Function,
    scope::{Access, Frame, Var},
    table::Template,
    ty::{Int, Ty},
};

/// The function that thread `t` runs. It writes only `out[t]`, and its own [`CELLS_PER_THREAD`] of `cells`.
/// The program also has a type `Param`, and a `fn make_param(k: i32) -> Param` for the host to call.
pub const ENTRY: &str = "pub fn run(t: usize, n: usize, k: i32, param: Param, words: &[u64], bytes: &[u8], floats: &[f32], \
                         doubles: &[f64], cells: &mut [i32], out: &mut [u64])";

/// Thread `t` owns the cells from `t` times this.
pub const CELLS_PER_THREAD: usize = 4;

/// The statements of the entry function, and the productions that each may spend.
const STATEMENTS: usize = 4;
const FUEL: u32 = 9;

/// The source of the program with this seed.
pub fn program(seed: u64) -> String {
    let mut generator = Generator::new(seed);
    generator.choose_palette();
    let body = generator.entry_body();
    let items = format!("{}{ENTRY} {{\n{body}}}\n", generator.items);
    table::with_fixtures(items)
}

struct Generator {
    rng: fastrand::Rng,
    /// The seed that decides which productions this program favours.
    taste: u64,
    /// The productions that may still be spent. When none are left, expressions are leaves.
    fuel: u32,
    names: u32,
    /// The few types that this program mostly uses, so that its variables fit its expressions.
    palette: Vec<Ty>,
    /// The finished items.
    items: String,
    functions: Vec<Function>,
    /// The types that have a digest function, in the order of their numbers.
    digests: Vec<Ty>,
    templates: Vec<Template>,
    frame: Frame,
}

impl Generator {
    fn new(seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        Self {
            taste: rng.u64(..),
            rng,
            fuel: 0,
            names: 0,
            palette: Vec::new(),
            items: String::new(),
            functions: Vec::new(),
            digests: Vec::new(),
            templates: table::templates(),
            frame: Frame::default(),
        }
    }

    fn entry_body(&mut self) -> String {
        let param = Var::fixed("param", self.declare_param());
        let vars = vec![Var::small("t"), Var::small("n"), Var::fixed("k", Ty::Int(Int::I32)), param];
        let output = Some(Ty::UNIT);
        self.frame = Frame { vars, inputs: INPUTS.to_vec(), cells: Access::Write, output, ..Frame::default() };
        (self.frame.has_trace, self.frame.is_entry) = (true, true);

        let mut code = String::new();
        if self.one_in(2) {
            code += "if t >= out.len() { return; }\n";
        }
        // The trace is in a buffer or in registers. An early return would lose the second kind.
        let is_local = self.one_in(2);
        if is_local {
            self.frame.output = None;
        }
        code += if is_local { "let h = &mut 0u64;\n" } else { "let h = &mut out[t];\n" };
        let first = self.frame.vars.len() - 1;
        for ty in self.palette.clone() {
            let value = self.input(&ty);
            code += &format!("let mut {} = {value};\n", self.declare(ty, Access::Write));
        }
        for _ in 0..STATEMENTS {
            self.fuel = FUEL;
            code += &self.stmt();
        }
        code += &self.close_scope(first);
        if is_local { code + "out[t] = *h;\n" } else { code }
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }
}
