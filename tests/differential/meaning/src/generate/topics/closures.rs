//! Closures that borrow, copy or move the parts of variables, made once or in a loop, and called later.

use crate::generate::{Generator, choice::digest, probe::Evaluation, tree::ModuleKind};

/// A kind of variable `$v`, whose value depends on `n`.
struct Variable {
    value: &'static str,
    /// Places in it that hold a `u32`.
    places: &'static [&'static str],
    /// Expressions that move all or part of it, and give a `u32`. A `Copy` type has none.
    moves: &'static [&'static str],
}

const VARIABLES: &[Variable] = &[
    Variable { value: "n + $K", places: &["$v"], moves: &[] },
    Variable { value: "(n, n + $K)", places: &["$v.0", "$v.1"], moves: &[] },
    Variable { value: "[n + $K; $len]", places: &["$v[0]", "$v[x as usize % $len]"], moves: &[] },
    Variable {
        value: "$Owned::new(n + $K)",
        places: &["$v.count", "$v.values[0]", "$v.values[x as usize % $len]"],
        moves: &[
            "$Owned::total($v)",
            "$v.total()",
            "{ let moved = $v; moved.values[0] }",
            "{ let mut moved = $v; moved.count += 1; moved.total() }",
            "match $v { whole => whole.count }",
            "Some($v).map_or(0, $Owned::total)",
        ],
    },
    Variable {
        value: "($Owned::new(n), $Owned::new(n + $K))",
        places: &["$v.0.count", "$v.1.values[0]"],
        moves: &["$v.0.total()", "{ let (_, second) = $v; second.total() }", "$v.0.total() + $v.1.total()"],
    },
    Variable {
        value: "Some($Owned::new(n + $K))",
        places: &["$v.as_mut().unwrap().count"],
        moves: &["$v.unwrap().total()", "if let Some(inner) = $v { inner.total() } else { 0 }"],
    },
];

/// Ways to make the closures `first` and `second` from the block `$make`, which uses `n`.
const LOOPS: &[&str] = &[
    "let [mut first, mut second] = [x, 7].map(|n| $make);",
    "let [mut first, mut second] = std::array::from_fn(|i| { let n = x + i as u32; $make });",
    "let mut all = (x..).map(|n| $make); let (mut first, mut second) = (all.next().unwrap(), all.next().unwrap());",
    "let make = |n: u32| $make; let (mut first, mut second) = (make(x), make(9));",
    "let mut slots = [None, None]; for i in 0..2 { let n = x + i as u32; slots[i] = Some($make); } \
     let [Some(mut first), Some(mut second)] = slots else { panic!() };",
];

/// How a closure uses a variable.
#[derive(Clone, Copy, PartialEq)]
enum Usage {
    Read,
    Write,
    Move,
}

/// A closure, and the code around it.
#[derive(Default)]
struct Closure {
    declarations: String,
    expression: String,
    /// Statements that change the variables which the closure has copied.
    changes: String,
    /// The places that can be read once the closure is done with.
    survivors: Vec<String>,
    is_once: bool,
}

pub(super) fn write(generator: &mut Generator) {
    let home = generator.new_module(ModuleKind::Device);
    // Large arrays are kept in memory, and small ones in registers.
    let (owned, len) = (generator.new_item(home, "Owned"), generator.pick(&["1", "4", "100", "100"]));
    let name = &owned.name;
    let new = format!("pub fn new(n: u32) -> Self {{ Self {{ count: n, values: [n * 2; {len}] }} }}");
    let total = "pub fn total(self) -> u32 { self.count + self.values[0] }";
    generator.tree.add(home, format!("pub struct {name} {{ pub count: u32, pub values: [u32; {len}] }}"));
    generator.tree.add(home, format!("impl {name} {{ {new} {total} }}"));
    for _ in 0..8 {
        let mut site = generator.site();
        let body = if generator.one_in(2) { made_in_loop(generator) } else { made_once(generator) };
        let owned = generator.refer(&mut site, &owned);
        generator.probe(site, Evaluation::RunTime, &body.replace("$Owned", &owned).replace("$len", len));
    }
}

fn made_in_loop(generator: &mut Generator) -> String {
    let Closure { declarations, expression, changes, is_once, .. } = closure(generator, true);
    let make = format!("{{ {declarations}let closure = {expression}; {changes}closure }}");
    let calls = ["first()", "second()", "first()"];
    format!("{} {}", generator.fill(LOOPS, &[("$make", &make)]), digest(&calls[..if is_once { 2 } else { 3 }]))
}

fn made_once(generator: &mut Generator) -> String {
    let Closure { declarations, expression, changes, survivors, is_once } = closure(generator, false);
    let repeated = ["closure() + closure()", "(0..3).map(|_| closure()).sum::<u32>()", "(&mut closure)() + closure()"];
    let once = ["closure()", "None.unwrap_or_else(closure)", "{ let mut moved = closure; moved() }"];
    let calls = generator.pick(if is_once { &once } else { &repeated });
    let result = digest(["result".to_owned()].iter().chain(&survivors));
    format!("let n = x; {declarations}let mut closure = {expression}; {changes}let result = {calls}; {result}")
}

/// Writes a closure over new variables. One that `escapes` their block must own all that it uses.
fn closure(generator: &mut Generator, escapes: bool) -> Closure {
    let (mut closure, mut terms) = (Closure::default(), Vec::new());
    let is_move = generator.one_in(2);
    let must_move = escapes && !is_move;
    let kinds: Vec<_> = VARIABLES.iter().filter(|it| !must_move || !it.moves.is_empty()).collect();
    for name in &["a", "b", "c"][..generator.rng.usize(1..4)] {
        let (kind, holes) = (generator.pick(&kinds), [("$v", *name)]);
        closure.declarations += &format!("let mut {name} = {}; ", generator.fill(&[kind.value], &[]));
        let is_copy = kind.moves.is_empty();
        let usages = [Usage::Read, Usage::Write, Usage::Move];
        let usage = if must_move { Usage::Move } else { generator.pick(&usages[..if is_copy { 2 } else { 3 }]) };
        // Without `move`, an index would borrow `x`.
        let places: Vec<_> = kind.places.iter().copied().filter(|it| !must_move || !it.contains("x as")).collect();
        let place = generator.fill(&places, &holes);
        if usage == Usage::Write || (usage == Usage::Move && generator.one_in(3)) {
            terms.push(generator.fill(
                &["{ $place += $K; $place }", "{ let it = &mut $place; *it += $K; *it }"],
                &[("$place", &place)],
            ));
        }
        match usage {
            Usage::Read => terms.push(generator.fill(&["$place", "(|| $place)()", "*&$place"], &[("$place", &place)])),
            Usage::Write => {}
            Usage::Move => terms.push(generator.fill(kind.moves, &holes)),
        }
        closure.is_once |= usage == Usage::Move;
        if is_move && is_copy {
            closure.changes += &format!("{} += 20; ", generator.fill(kind.places, &holes));
        }
        if is_copy || (!is_move && usage != Usage::Move) {
            closure.survivors.push(place);
        }
    }
    closure.expression = format!("{}|| {} % 100000", if is_move { "move " } else { "" }, digest(terms));
    closure
}
