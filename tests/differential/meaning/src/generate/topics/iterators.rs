//! Clones of std's iterators, which must go on apart from their originals.

use crate::generate::{Generator, choice::digest, probe::Evaluation};

/// Iterators over `u32` that can be cloned. They may use the array `data`.
const SOURCES: &[&str] = &[
    "(x..x + 9)",
    "(x..=12)",
    "(x..20).rev()",
    "data.into_iter()",
    "data.iter().copied()",
    "data.iter().cloned()",
    "data.chunks(2).map(|it| it[0])",
    "data.windows(2).map(|it| it[1])",
    "Some(x).into_iter()",
    "std::iter::once(x)",
    "std::iter::repeat(x).take(5)",
    "std::iter::successors(Some(x), |it| Some(it + 3)).take(9)",
];

const ADAPTERS: &[&str] = &[
    ".peekable()",
    ".peekable()",
    ".fuse()",
    ".skip(1)",
    ".take($K)",
    ".step_by(2)",
    ".map(|it| it + $K)",
    ".map(move |it| it + x)",
    ".map({ let mut calls = 0; move |it| { calls += 1; it + calls } })",
    ".filter(|it| it % 3 != 0)",
    ".filter_map(|it| it.checked_sub(2))",
    ".skip_while(|it| *it < $K)",
    ".take_while(|it| *it < 11)",
    ".chain(0..$K)",
    ".cycle().take(7)",
    ".enumerate().map(|(i, it)| it + i as u32)",
    ".zip(3u32..).map(|(a, b)| a * b)",
    ".scan(0, |sum, it| { *sum += it; Some(*sum) })",
    ".flat_map(|it| [it, it + 1])",
];

const CLONES: &[&str] = &[
    "original.clone()",
    "(&original).clone()",
    "(&mut original).clone()",
    "{ let view = &original; view.clone() }",
    "(&&original).clone().clone()",
    "[&original].map(|it| it.clone()).into_iter().next().unwrap()",
    "Clone::clone(&original)",
    "Some(&original).cloned().unwrap()",
    "{ fn copy<T: Clone>(it: &T) -> T { it.clone() } copy(&original) }",
];

pub(super) fn write(generator: &mut Generator) {
    for _ in 0..5 {
        let mut iterator = generator.fill(SOURCES, &[]);
        for _ in 0..generator.rng.u32(1..3) {
            iterator += &generator.fill(ADAPTERS, &[]);
        }
        let before = generator.pick(&["", "original.next(); "]);
        let copy = generator.pick(CLONES);
        let mut steps = vec!["copy", "original"];
        steps.extend([(); 2].map(|()| generator.pick(&["copy", "original"])));
        let result = digest(steps.iter().map(|it| format!("{it}.next().unwrap_or(99)")));
        let setup = format!("let data = [x, 8, 2, x + 5, 4, 7]; let mut original = {iterator};");
        let site = generator.site();
        generator.probe(site, Evaluation::RunTime, &format!("{setup} {before}let mut copy = {copy}; {result}"));
    }
}
