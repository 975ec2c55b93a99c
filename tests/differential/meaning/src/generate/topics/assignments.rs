//! Assignments with side effects on both sides, whose order depends on whether the operands are primitive.

use crate::generate::{Generator, choice::digest, probe::Evaluation, tree::ModuleKind};

/// An operator, with the trait and the method of its assigning form.
const OPERATORS: &[(&str, &str, &str)] = &[
    ("+", "AddAssign", "add_assign"),
    ("*", "MulAssign", "mul_assign"),
    ("^", "BitXorAssign", "bitxor_assign"),
    ("|", "BitOrAssign", "bitor_assign"),
];

/// A type of element: a value made from the `u32` `$e`, the `u32` in the element `$e`, and the right operands.
type Element = (&'static str, &'static str, &'static [&'static str]);

const ELEMENTS: &[Element] = &[
    ("$e", "$e", &["$e", "&$e", "&$e", "*&$e"]),
    ("($e as u64)", "($e as u32)", &["$e as u64", "&($e as u64)"]),
    ("std::num::Wrapping($e)", "$e.0", &["std::num::Wrapping($e)", "$e"]),
    ("$Sum($e)", "$e.0", &["$Sum($e)", "$e", "&$Sum($e)"]),
];

/// Expressions that advance the variable `clock`, and give a `u32` that depends on it.
const EFFECTS: &[&str] = &[
    "({ clock = clock * 2 + $K; clock })",
    "({ clock += 1; clock })",
    "$tick(&mut clock)",
    "std::mem::replace(&mut clock, $K)",
];

/// Places in the array `bins` of four elements, where `$i` is an index with a side effect.
const PLACES: &[&str] = &[
    "bins[$i]",
    "bins[$i]",
    "*bins.get_mut($i).unwrap()",
    "*(&mut bins[$i])",
    "bins[$i..][0]",
    "bins.as_chunks_mut::<2>().0[$i / 2][$i % 2]",
    "$Table(&mut bins)[$i]",
];

pub(super) fn write(generator: &mut Generator) {
    let home = generator.new_module(ModuleKind::Device);
    let [sum, table, tick] = ["Sum", "Table", "tick"].map(|prefix| generator.new_item(home, prefix));
    let (operator, name, method) = generator.pick(OPERATORS);
    let names = [("$Sum", &*sum.name), ("$Table", &table.name), ("$tick", &tick.name)];
    let mut items = vec![
        "#[derive(Clone, Copy)] pub struct $Sum(pub u32);".to_owned(),
        "pub fn $tick(clock: &mut u32) -> u32 { *clock += 3; *clock }".to_owned(),
        "pub struct $Table<'a, T>(pub &'a mut [T; 4]);".to_owned(),
        "impl<T> std::ops::Index<usize> for $Table<'_, T> { type Output = T; fn index(&self, i: usize) -> &T { &self.0[i] } }".to_owned(),
        "impl<T> std::ops::IndexMut<usize> for $Table<'_, T> { fn index_mut(&mut self, i: usize) -> &mut T { &mut self.0[3 - i] } }".to_owned(),
    ];
    for (ty, number) in [("$Sum", "other.0"), ("&$Sum", "other.0"), ("u32", "other")] {
        let function = format!("fn {method}(&mut self, other: {ty}) {{ self.0 = (self.0 {operator} {number}) + $N; }}");
        items.push(format!("impl std::ops::{name}<{ty}> for $Sum {{ {function} }}"));
    }
    for item in items {
        let item = generator.fill(&[&item], &names);
        generator.tree.add(home, item);
    }
    for _ in 0..8 {
        let (mut site, mut body) = (generator.site(), assignment(generator, operator, name));
        for (hole, item) in [("$Sum", &sum), ("$Table", &table), ("$tick", &tick)] {
            if body.contains(hole) {
                body = body.replace(hole, &generator.refer(&mut site, item));
            }
        }
        generator.probe(site, Evaluation::RunTime, &body);
    }
}

fn assignment(generator: &mut Generator, operator: &str, name_of_trait: &str) -> String {
    let (make, read, operands) = generator.pick(ELEMENTS);
    let index = format!("({} as usize % 4)", generator.fill(EFFECTS, &[]));
    let (place, effect) = (generator.fill(PLACES, &[("$i", &index)]), generator.fill(EFFECTS, &[]));
    let operand = generator.fill(operands, &[("$e", &effect)]);
    let statement = match generator.rng.u32(..8) {
        0 => format!("{place} = {};", make.replace("$e", &effect)),
        1 => format!("({place}, _) = ({}, {effect});", make.replace("$e", &effect)),
        // In generic code the operands are not primitive, even where an instance's are.
        2 => {
            let params = "bins: &mut [T; 4], mut clock: u32, make: impl Fn(u32) -> T";
            let body = format!("bins[{index}] {operator}= make({effect}); clock");
            let call = format!("update(&mut bins, clock, |n| {})", make.replace("$e", "n"));
            let bound = format!("std::ops::{name_of_trait}");
            format!("fn update<T: {bound}>({params}) -> u32 {{ {body} }} clock = {call};")
        }
        _ => format!("{place} {operator}= {operand};"),
    };
    let result = digest((0..4).map(|i| read.replace("$e", &format!("bins[{i}]"))).chain(["clock".to_owned()]));
    format!(
        "let mut clock = x; let mut bins = [2u32, 3, 5, 7].map(|n| {}); {statement} {result}",
        make.replace("$e", "n")
    )
}
