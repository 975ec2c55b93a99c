//! Atomics in a thread's own variables, which change behind shared references.

use crate::generate::{Generator, choice::digest, probe::Evaluation};

/// Statements that put the atomic `$new` somewhere, and the expression that then names it.
const HOLDERS: &[(&str, &str)] = &[
    ("let cell = $new;", "cell"),
    ("let mut cell = $new;", "cell"),
    ("let cell; cell = $new;", "cell"),
    ("let cell = &$new;", "cell"),
    ("let ref cell = $new;", "cell"),
    ("let (cell, _) = ($new, 1);", "cell"),
    ("let pair = (x, $new);", "pair.1"),
    ("let cells = [$new, $new];", "cells[x as usize % 2]"),
    ("let cells: [_; 70] = std::array::from_fn(|_| $new);", "cells[x as usize]"),
    ("let maybe = Some($new);", "maybe.as_ref().unwrap()"),
    ("let holder = $Holder { cell: $new };", "holder.cell"),
    ("let first = $new; first.fetch_add(1, Relaxed); let cell = first;", "cell"),
    ("let mut plain = x as $int; let cell = Atomic::from_mut(&mut plain);", "cell"),
];

const UPDATES: &[&str] = &[
    "fetch_add(x as $int, Relaxed)",
    "fetch_add($K, SeqCst)",
    "fetch_xor($K, Relaxed)",
    "fetch_or($K, AcqRel)",
    "fetch_max($K, Relaxed)",
    "swap($K, Relaxed)",
    "store($K, Release)",
    "compare_exchange(x as $int, $K, Relaxed, Relaxed).is_ok()",
];

/// Statements that apply `$update` to `$cell`.
const ACCESSES: &[&str] = &[
    "$cell.$update;",
    "$cell.$update;",
    "{ let view = &$cell; view.$update; }",
    "for _ in 0..x { $cell.$update; }",
    "if x > 1 { $cell.$update; }",
    "{ let update = || { $cell.$update; }; update(); update(); }",
    "{ fn update(it: &Atomic<$int>, x: u32) { it.$update; } update(&$cell, x); }",
    "[&$cell, &$cell].iter().for_each(|it| { it.$update; });",
];

pub(super) fn write(generator: &mut Generator) {
    let (home, int) =
        (generator.new_module_of_any_kind(), generator.pick(&["u32", "u32", "i32", "u64", "u8", "usize"]));
    let holder = generator.new_item(home, "Holder");
    generator.tree.add_marked(home, &format!("pub struct {} {{ pub cell: Atomic<{int}> }}", holder.name));
    for _ in 0..6 {
        let (mut site, (declaration, cell)) = (generator.site(), generator.pick(HOLDERS));
        let holder = generator.refer(&mut site, &holder);
        let new = generator.pick(&["Atomic::new(x as $int)", "Atomic::<$int>::new($K)"]);
        let mut body = generator.fill(&[declaration], &[("$new", new), ("$Holder", &holder), ("$int", int)]);
        let mut reads = Vec::new();
        for _ in 0..generator.rng.u32(1..4) {
            let (update, read) = (generator.pick(UPDATES), generator.fresh_name("seen"));
            let access = generator.fill(ACCESSES, &[("$update", update), ("$cell", cell), ("$int", int)]);
            body += &format!(" {access} let {read} = {cell}.load(Relaxed) as u32;");
            reads.push(read);
        }
        generator.probe(site, Evaluation::RunTime, &format!("{body} {}", digest(reads)));
    }
}
