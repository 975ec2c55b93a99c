//! Constants whose arithmetic could fuse. The kernel has the default math, and only reads their bits.

use crate::generate::{Generator, probe::Evaluation, tree::ModuleKind};

/// A constant's type, its value, and the expression for one float of the constant `$C`. `$table()` is an array of
/// `$len` floats, and `$float` is one more.
type Holder = (&'static str, &'static str, &'static str);

const HOLDERS: &[Holder] = &[
    ("$F", "$float", "$C"),
    ("&$F", "&($float)", "(*$C)"),
    ("[$F; $len]", "$table()", "$C[$i]"),
    ("&[$F]", "&$table()", "$C[$i]"),
    ("&[$F; $len]", "&$table()", "$C[$i]"),
    ("&&[$F; $len]", "&&$table()", "$C[$i]"),
    ("(u8, &[$F])", "(1, &$table())", "$C.1[$i]"),
    ("Option<&[$F; $len]>", "Some(&$table())", "$C.unwrap()[$i]"),
    ("[&[$F]; 2]", "[&[$float], &$table()]", "$C[1][$i]"),
    ("&[($F, $F)]", "&[($float, $table()[1])]", "$C[0].1"),
];

pub(super) fn write(generator: &mut Generator) {
    let (float, len) = (generator.pick(&["f32", "f64"]), generator.pick(&["3", "20", "100", "300"]));
    let home = generator.new_module_of_any_kind();
    let table = generator.new_item(home, "table");
    let element = arithmetic(generator, 2, &format!("(i as {float})"));
    let body =
        format!("let (mut all, mut i) = ([0.0; {len}], 0); while i < {len} {{ all[i] = {element}; i += 1; }} all");
    generator.tree.add_marked(home, &format!("pub const fn {}() -> [{float}; {len}] {{ {body} }}", table.name));

    for _ in 0..6 {
        let (ty, value, read) = generator.pick(HOLDERS);
        let (mut site, unit) = (generator.site(), generator.new_module_of_any_kind());
        let is_local = generator.one_in(3);
        let table = generator.path(if is_local { site.module } else { unit }, &table);
        let scalar = arithmetic(generator, 2, &format!("1.1{float}"));
        let holes = [("$F", float), ("$len", len), ("$table", &table), ("$float", &scalar)];
        let (ty, value) = (generator.fill(&[ty], &holes), generator.fill(&[value], &holes));
        let item = generator.new_item(unit, "Constant");
        let (name, mut body) = (&item.name, String::new());
        let constant = if is_local {
            let declarations = ["const $C: $ty = $value; ", "let $C: $ty = const { $value }; "];
            body += &generator.fill(&declarations, &[("$C", name), ("$ty", &ty), ("$value", &value)]);
            name.clone()
        } else if generator.tree.kind(unit) == ModuleKind::Device && generator.one_in(2) {
            let ty = ty.replace('&', "&'static ");
            generator.tree.add(unit, format!("pub struct {name}; impl {name} {{ pub const VALUE: {ty} = {value}; }}"));
            generator.refer(&mut site, &item) + "::VALUE"
        } else {
            generator.tree.add_marked(unit, &format!("pub const {name}: {ty} = {value};"));
            // The language refuses a re-export by name of a constant with padding, an enum or nested references.
            let is_flat = !ty.starts_with("Option") && !ty.chars().skip(1).any(|it| it == '&');
            if is_flat { generator.refer(&mut site, &item) } else { generator.refer_directly(&mut site, &item) }
        };
        let read = read.replace("$C", &constant).replace("$i", &format!("(i + x as usize) % {len}"));
        body += &format!("(0..9usize).fold(0u32, |hash, i| hash.rotate_left(3) ^ {read}.to_bits() as u32)");
        generator.probe(site, Evaluation::RunTime, &body);
    }
}

/// Writes a sum with a product in it, from `variable` and literals that are not exact in binary.
fn arithmetic(generator: &mut Generator, depth: u32, variable: &str) -> String {
    if depth == 0 {
        return variable.to_owned();
    }
    let depth = generator.rng.u32(..depth);
    let operand = arithmetic(generator, depth, variable);
    let sums = ["($e * 0.$K1 - 1.$K)", "($K.3 + $e * 0.$K7)", "(0.$K - $e * $e * 1.$K)", "($e * 0.$K9 + $e / $K.1)"];
    generator.fill(&sums, &[("$e", &operand)])
}
