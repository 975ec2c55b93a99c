//! Checks in the library what rustc would if it saw it, and that each outline agrees with the parsed item.

use super::*;
use crate::front::{
    lower_source,
    resolve::program::Program,
    syntax::ast::{Function, ItemIndex, ItemKind},
    types::{
        ty::{Head, Ty},
        unify::{Table, VarKind},
    },
};

fn items(program: &Program) -> impl Iterator<Item = (ItemId, &Outline)> {
    program.library.items.iter().zip(0..).skip(INTRINSICS.len()).flat_map(|(item, unit)| {
        let count = program.library.unit(unit).list[0].unit.items.len() as u32;
        (0..count).map(move |index| (ItemId { unit, index: ItemIndex(index) }, &item.outline))
    })
}

#[test]
fn every_body_infers() {
    let (program, mut errors, mut count) = (Program::new(Library::get(), Vec::new()), Vec::new(), 0);
    for (id, outline) in items(&program) {
        let item = program.item(id);
        if let ItemKind::Fn(Function { body: Some(_), .. }) | ItemKind::Const { value: Some(_), .. } = *item.kind {
            count += 1;
            if let Err(error) = program.body(id) {
                let header = outline.text.lines().find(|line| !line.starts_with('#')).unwrap_or_default();
                errors.push(format!("{} in `{header}` {:?}: {}", item.name, item.each.first(), error.message));
            }
        }
    }
    assert!(count > 2000 && errors.is_empty(), "{count} bodies:\n{}", errors.join("\n"));
}

#[test]
fn the_outline_finds_every_item_impl_and_member() {
    let program = Program::new(Library::get(), Vec::new());
    for (id, outline) in items(&program) {
        let (item, text) = (program.item(id), outline.text);
        assert!(id.index.0 > 0 || *item.name == *outline.name, "{text}");
        match &*item.kind {
            ItemKind::Adt(adt) if adt.is_enum => {
                assert!(adt.variants.iter().map(|it| &*it.name).eq(outline.variants.iter().copied()), "{text}");
            }
            ItemKind::Impl { trait_: Some(_), .. } => {
                let header = program.header(id).unwrap_or_else(|error| panic!("{} in\n{text}", error.message));
                let trait_ = header.trait_.as_ref().unwrap().id;
                assert!(program.impls_of(trait_, &header.self_ty, None).any(|it| it == id), "{text}");
                assert!(outline.subject.is_none() || !matches!(header.self_ty, Ty::Param(_)), "{text}");
            }
            ItemKind::Fn(_) | ItemKind::Const { .. } if !item.name.is_empty() => {
                let is_listed = program.parent(id).is_some_and(|parent| {
                    matches!(program.kind(parent), ItemKind::Trait(_) | ItemKind::Impl { trait_: None, .. })
                });
                assert!(!is_listed || program.members_named(&item.name, id).any(|it| it == id), "{text}");
            }
            _ => {}
        }
    }
}

/// The `pub` aliases, with what each stands for.
fn public_aliases(program: &Program) -> Vec<(ItemId, Ty)> {
    let is_alias = |id: ItemId| id.index.0 == 0 && matches!(program.kind(id), ItemKind::Alias(_));
    let aliases = items(program).filter(|(id, outline)| outline.is_public && is_alias(*id));
    aliases.map(|(id, _)| (id, program.signature(id).unwrap().output.clone())).collect()
}

#[test]
fn no_two_public_aliases_can_be_one_type() {
    let program = Program::new(Library::get(), Vec::new());
    let aliases = public_aliases(&program);
    for (position, (id, ty)) in aliases.iter().enumerate() {
        let (name, count) = (&program.item(*id).name, program.generic_count(*id) as u32);
        assert!((0..count).all(|index| ty.contains(&|it| *it == Ty::Param(index))), "`{name}` drops a parameter");
        let is_public = |adt: ItemId| program.library.items[adt.unit as usize].outline.is_public;
        let is_std_struct = matches!(ty.head(), Some(Head::Adt(adt)) if is_public(adt));
        assert!(!is_std_struct || name.starts_with("Complex"), "`{name}` is another of std's types");

        for (other, other_ty) in &aliases[..position] {
            let mut table = Table::default();
            let args: Vec<_> = (0..8).map(|_| table.fresh(VarKind::Any)).collect();
            let can_be_one = table.unify(&ty.substitute(&args[..4]), &other_ty.substitute(&args[4..]));
            assert!(!can_be_one, "`{name}` can be `{}`", program.item(*other).name);
        }
    }
}

#[test]
fn a_small_kernel_parses_little_of_the_library() {
    // A thread of its own has a library of its own.
    let parse = || {
        lower_source(
            "#[kernel] fn k(x: &[f32], y: &mut [f32]) { for j in 0..x.len().min(9) { y[global_idx().x] += x[j]; } }",
        )
        .unwrap();
        let library = Library::get();
        let parsed = library.items.iter().filter(|item| item.parsed.get().is_some());
        parsed.map(|item| item.outline.text.len()).sum::<usize>()
    };
    let bytes = std::thread::spawn(parse).join().unwrap();
    assert!(bytes < 25_000, "{bytes} bytes");
}
