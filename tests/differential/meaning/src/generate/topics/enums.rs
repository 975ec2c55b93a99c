//! Enums with a `repr` and far-flung discriminants: their casts, their derived order, and their bytes in memory.

use crate::generate::{Generator, probe::Evaluation, route::Item};

const REPRS: &[&str] =
    &["u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "usize", "isize", "u128", "u128", "i128"];

/// Discriminants that differ in every type, and leave room for an implicit one after each.
const DISCRIMINANTS: &[&str] =
    &["3", "20", "100", "$R::MAX - 1", "$R::MIN + 8", "$R::MAX / 2 + 7", "1 << ($R::BITS / 2) | 32"];

const VARIANTS: &[&str] = &["A", "B", "C", "D"];

/// Uses of the values `a` and `b` of any such enum `$E`, whose `repr` is `$R`.
const USES: &[&str] = &[
    "(a $compare b) as u32",
    "(a $compare b) as u32",
    "(a.cmp(&b) as i32 + 1) as u32",
    "let a = a.max(b); $position",
    "let tag = unsafe { *(&raw const a).cast::<$R>() }; $tag",
    "let both = [a, b]; let tag = unsafe { *both.as_ptr().add(1).cast::<$R>() }; $tag",
];

/// Uses that need an enum without fields.
const FIELDLESS_USES: &[&str] = &[
    "let tag = a as $R; $tag",
    "let tag = a as i128; $tag",
    "a as u8 as u32",
    "let tags = [a as $R, b as $R]; let a = unsafe { *tags.as_ptr().cast::<$E>().add(1) }; $position",
    "let tag = b as $R; let a = unsafe { *(&raw const tag).cast::<$E>() }; $position",
    "let mut a = a; unsafe { *(&raw mut a).cast::<$R>() = b as $R; } $position",
];

struct Enum {
    item: Item,
    repr: &'static str,
    has_fields: bool,
}

pub(super) fn write(generator: &mut Generator) {
    for _ in 0..2 {
        let it = declare(generator);
        for _ in 0..5 {
            probe(generator, &it);
        }
    }
}

fn declare(generator: &mut Generator) -> Enum {
    let home = generator.new_module_of_any_kind();
    let (item, repr, has_fields) = (generator.new_item(home, "Enum"), generator.pick(REPRS), generator.one_in(4));
    let (mut variants, mut follows_explicit) = (Vec::new(), true);
    for (name, value) in VARIANTS.iter().zip(generator.pick_several(DISCRIMINANTS, VARIANTS.len())) {
        let is_explicit = !follows_explicit || !generator.one_in(4);
        let value = if is_explicit { format!(" = {}", value.replace("$R", repr)) } else { String::new() };
        variants.push(format!("{name}{}{value}", if has_fields { "(u16)" } else { "" }));
        follows_explicit = is_explicit;
    }
    let attributes = format!("#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)] #[repr({repr})]");
    generator.tree.add_marked(home, &format!("{attributes} pub enum {} {{ {} }}", item.name, variants.join(", ")));
    Enum { item, repr, has_fields }
}

fn probe(generator: &mut Generator, Enum { item, repr, has_fields }: &Enum) {
    let mut site = generator.site();
    let name = generator.refer(&mut site, item);
    let fields = if *has_fields { "(x as u16)" } else { "" };
    let all: Vec<_> = VARIANTS.iter().map(|variant| format!("{name}::{variant}{fields}")).collect();
    let arms: String =
        VARIANTS.iter().zip(1..).map(|(variant, i)| format!("{name}::{variant} {{ .. }} => {i}, ")).collect();
    let holes = [
        ("$position", &*format!("match a {{ {arms}}}")),
        ("$tag", "(tag as u128 % 4294967291) as u32"),
        ("$compare", generator.pick(&["<", "<=", ">", ">="])),
        ("$E", &name),
        ("$R", repr),
    ];
    let uses = if *has_fields || generator.one_in(2) { USES } else { FIELDLESS_USES };
    let (usage, step) = (generator.fill(uses, &holes), generator.rng.u32(..4));
    // The language gives a layout only to an enum without fields.
    generator.may_be_refused |= *has_fields && usage.contains("unsafe");
    let values = format!("let all = [{}]; let (a, b) = (all[x as usize % 4], all[{step}]);", all.join(", "));
    generator.probe(site, Evaluation::RunTime, &format!("{values} {usage}"));
}
