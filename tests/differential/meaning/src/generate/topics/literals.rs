//! Literals whose type follows from which impls a trait has, where an unmarked impl changes the answer.

use crate::generate::{Generator, probe::Evaluation, tree::ModuleKind};

/// The types that a literal can have, with the one that it falls back to first, and such a literal.
const FAMILIES: &[(&[&str], &str)] = &[(&["i32", "u8", "i16", "u32", "u64", "usize"], "$K"), (&["f64", "f32"], "$K.5")];

const USES: &[&str] = &[
    "$Trait::width($literal)",
    "let n = $literal; $Trait::width(n)",
    "$Trait::width($literal + $literal)",
    "$measure($literal)",
    "let n = $literal; let copy = n; $measure(copy)",
    "[$literal, $literal].map($Trait::width)[1]",
    "let pair = (x, $literal); $measure(pair.1) + pair.0",
    "$measure(if x > 2 { $literal } else { $literal })",
    "Some($literal).map(|n| $measure(n)).unwrap()",
];

pub(super) fn write(generator: &mut Generator) {
    let home = generator.new_module(ModuleKind::Device);
    let (width, measure) = (generator.new_item(home, "Width"), generator.new_item(home, "measure"));
    let (name, (types, literal)) = (&width.name, generator.pick(FAMILIES));
    generator.tree.add(home, format!("pub trait {name} {{ fn width(self) -> u32; }}"));
    generator.tree.add(home, format!("pub fn {}(n: impl {name}) -> u32 {{ n.width() }}", measure.name));

    // With one impl, that one decides. With several, the literal falls back.
    let count = generator.rng.usize(1..3);
    let mut implemented = generator.pick_several(&types[1..], count);
    if implemented.len() > 1 || generator.allows_rivals || generator.one_in(2) {
        implemented.push(types[0]);
    }
    for ty in implemented {
        let is_rival = ty == types[0] && generator.allows_rivals;
        let module = if is_rival { generator.new_module(ModuleKind::Plain) } else { home };
        let (path, number) = (generator.path(module, &width), generator.number());
        let block = format!("impl {path} for {ty} {{ fn width(self) -> u32 {{ {number} }} }}");
        if is_rival {
            generator.add_rival(module, &block);
        } else {
            generator.tree.add(module, block);
        }
    }
    for _ in 0..6 {
        let mut site = generator.site();
        let (width, measure) = (generator.refer(&mut site, &width), generator.refer(&mut site, &measure));
        let body = generator.fill(USES, &[("$Trait", &width), ("$measure", &measure), ("$literal", literal)]);
        generator.probe(site, Evaluation::RunTime, &body);
    }
}
