//! Generic kernels: element types that a rival hides, and instances that are listed, instantiated or neither.

use crate::generate::{
    Generator,
    kernel::{Generics, Param, Passing, SLICE_LEN},
    probe::{Evaluation, Site},
    route::Item,
    tree::{ModuleId, ModuleKind},
};

const WORDS: &[&str] = &["u8", "u16", "u32", "i32", "u64"];

/// Types in groups that have one layout, each with a value.
const LAYOUTS: &[&[(&str, &str)]] = &[
    &[("u32", "1u32 << 31"), ("i32", "-5i32"), ("f32", "-0.0f32"), ("[u16; 2]", "[0u16, 9]")],
    &[("u64", "u64::MAX"), ("i64", "-1i64"), ("f64", "-2.5f64"), ("usize", "4usize")],
    &[("u8", "200u8"), ("i8", "-3i8"), ("bool", "true")],
];

pub(super) fn write(generator: &mut Generator) {
    add_words(generator);
    // Two reasons to refuse a program would hide each other.
    let is_unlisted = !generator.may_be_refused && generator.one_in(2);
    let is_instantiated = generator.one_in(4);
    generator.may_be_refused |= is_unlisted && !is_instantiated;

    let group = generator.pick(LAYOUTS);
    let types = generator.pick_several(group, 3);
    let ((ty, value), n) = match (is_unlisted, generator.one_in(4)) {
        (false, _) => (generator.pick(&types[..2]), 2),
        (true, false) => (types[2], 2),
        (true, true) => (types[0], 5),
    };
    let passing = add_given(generator, value);
    let bound = if passing == Passing::Slice || generator.one_in(4) { "Element" } else { "Copy" };
    generator.kernel.generics = Some(Generics {
        lists: format!("T = [{}, {}], N = [2]", types[0].0, types[1].0),
        params: format!("T: {bound} + Default + PartialOrd, const N: usize"),
        arguments: format!("{ty}, {n}"),
        is_instantiated,
    });
}

/// Adds a slice whose element type is an alias, and a probe that reads it and may write its last element.
fn add_words(generator: &mut Generator) {
    let word = declare_word(generator);
    let passing = generator.pick(&[Passing::Slice, Passing::MutSlice, Passing::MutSlice]);
    let last = SLICE_LEN - 1;
    let store = if passing == Passing::MutSlice { format!("words[{last}] = {word}::MAX; ") } else { String::new() };
    let body = format!("{store}words[x as usize % {SLICE_LEN}] as u32 ^ N as u32");
    generator.probe(Site::in_kernel(), Evaluation::RunTime, &body);
    generator.kernel.params.push(Param { name: "words", passing, value: format!("i as {word}"), ty: word });
}

/// Adds a parameter that holds `value: T`, and a probe that tells the types of one layout apart.
fn add_given(generator: &mut Generator, value: &str) -> Passing {
    let (passing, ty, argument, subject) = generator.pick(&[
        (Passing::Value, "T", "$v", "given"),
        (Passing::Value, "Option<T>", "Some($v)", "given.unwrap()"),
        (Passing::Value, "[T; 1]", "[$v]", "given[0]"),
        (Passing::Slice, "T", "$v", "given[1]"),
    ]);
    let body = format!("({subject} == T::default()) as u32 + 2 * ({subject} < T::default()) as u32");
    generator.probe(Site::in_kernel(), Evaluation::RunTime, &body);
    let value = argument.replace("$v", value);
    generator.kernel.params.push(Param { name: "given", passing, ty: ty.to_owned(), value });
    passing
}

/// Declares an alias for the elements' type, and gives its name at the crate's root.
fn declare_word(generator: &mut Generator) -> String {
    let (home, types) = (generator.new_module_of_any_kind(), generator.pick_several(WORDS, 2));
    let word = generator.new_item(home, "Word");
    generator.tree.add_marked(home, &format!("pub type {} = {};", word.name, types[0]));
    let word = if generator.one_in(6) { word } else { generator.reexport(&word) };
    if !generator.allows_rivals {
        return generator.path(ModuleId::ROOT, &word);
    }
    // The rival hides a glob, at the root or in a module on the way there.
    let module = if generator.one_in(2) { ModuleId::ROOT } else { generator.new_module(ModuleKind::Plain) };
    let source = generator.module_path(module, word.module);
    generator.tree.add(module, format!("pub use {source}::*;"));
    generator.add_rival(module, &format!("pub type {} = {};", word.name, types[1]));
    generator.path(ModuleId::ROOT, &Item { module, ..word })
}
