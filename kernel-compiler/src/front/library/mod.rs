//! The part of `core` and of the prelude that GPU code can use, written in the kernel language.
//!
//! rustc never sees the files in `source/`, so they are neither borrow-checked nor held to `Copy`, and a test infers
//! every body in them instead. They differ from users' code in these ways:
//! - `#[each(T = INTS, U = [u8, ..])]` repeats an impl for each column of types. A list of one type is in every
//!   column, and each such attribute adds its own columns;
//! - `#[marker]` declares a trait without members, whose rules for built-in types are in `traits/marker.rs`;
//! - `out_of_bounds!` is a `panic!` that counts as a bounds check;
//! - `F16` and `BF16` are primitive types;
//! - float operators in `core::num` never fuse.
//!
//! An item that is not `pub`, and a method of such a trait, are hidden from users. Any other member that std has not
//! starts with `__`, to stay clear of users' names. Any item is named by a tail of its path, with no `use`.
//!
//! Every type that a user's value can have is `pub`, with std's name, path and parameters. Types that share their code
//! are aliases of one hidden struct, and no two of those aliases can be the same type.
//!
//! Each item is a unit of its own, parsed when a program first needs it: so impls are kept short, by topic.

pub(super) mod intrinsic;
mod lang;
mod names;
mod outline;
mod tuples;

use std::{cell::OnceCell, fmt::Write, rc::Rc, sync::LazyLock};

use quote::ToTokens;
use rustc_hash::FxHashMap;

use self::{
    intrinsic::{INTRINSICS, Intrinsic},
    names::{Names, Viewer},
    outline::Outline,
};
pub(crate) use self::{lang::Lang, names::Entry, outline::Subject};
use super::{
    resolve::program::{ItemId, LinkedUnit, Target, Units},
    syntax::{
        ast::{ItemIndex, Link, Namespace},
        parse::{Origin, parse_unit},
    },
    types::ty::Prim,
};
use crate::source::SourceMap;

/// The library's files, each under the module that users know it as. Of two items with one name, the earlier is the
/// default.
const FILES: &[(&str, &str)] = &[
    ("kernel_runtime::prelude", include_str!("source/thread.rs")),
    ("kernel_runtime::prelude::warp", include_str!("source/warp.rs")),
    ("kernel_runtime::prelude::block", include_str!("source/block.rs")),
    ("kernel_runtime::prelude::grid", include_str!("source/grid.rs")),
    ("kernel_runtime::prelude", include_str!("source/atomic.rs")),
    ("kernel_runtime::prelude", include_str!("source/float_trait.rs")),
    ("kernel_runtime::prelude", include_str!("source/half.rs")),
    ("kernel_runtime::prelude", include_str!("source/tensor.rs")),
    ("kernel_runtime::words", include_str!("source/words.rs")),
    ("kernel_runtime::target", include_str!("source/target.rs")),
    ("core::marker", include_str!("source/marker.rs")),
    ("core::ops", include_str!("source/ops.rs")),
    ("core::ops", include_str!("source/range.rs")),
    ("core::cmp", include_str!("source/cmp.rs")),
    ("core::clone", include_str!("source/clone.rs")),
    ("core::default", include_str!("source/default.rs")),
    ("core::convert", include_str!("source/convert.rs")),
    ("core::mem", include_str!("source/mem.rs")),
    ("core::hint", include_str!("source/hint.rs")),
    ("core::option", include_str!("source/option.rs")),
    ("core::result", include_str!("source/result.rs")),
    ("core::array", include_str!("source/array.rs")),
    ("core::iter", include_str!("source/iter.rs")),
    ("core::iter::consume", include_str!("source/consume.rs")),
    ("core::iter", include_str!("source/transform.rs")),
    ("core::iter", include_str!("source/counting.rs")),
    ("core::iter", include_str!("source/skipping.rs")),
    ("core::iter", include_str!("source/joining.rs")),
    ("core::iter", include_str!("source/flatten.rs")),
    ("core::iter", include_str!("source/sources.rs")),
    ("core::slice", include_str!("source/slice.rs")),
    ("core::slice", include_str!("source/slice_index.rs")),
    ("core::slice", include_str!("source/slice_iter.rs")),
    ("core::option", include_str!("source/option_iter.rs")),
    ("core::result", include_str!("source/result_iter.rs")),
    ("core::ptr", include_str!("source/ptr.rs")),
    ("core::num", include_str!("source/int.rs")),
    ("core::num", include_str!("source/overflow.rs")),
    ("core::num", include_str!("source/bits.rs")),
    ("core::num", include_str!("source/wrapping.rs")),
    ("core::char", include_str!("source/text.rs")),
    ("core::num", include_str!("source/float.rs")),
    ("core::f32::consts", include_str!("source/f32_consts.rs")),
    ("core::f64::consts", include_str!("source/f64_consts.rs")),
    ("core::num", include_str!("source/math/parts.rs")),
    ("core::num", include_str!("source/math/fitted.rs")),
    ("core::num", include_str!("source/math/fast.rs")),
    ("core::num", include_str!("source/math/exponential.rs")),
    ("core::num", include_str!("source/math/logarithm.rs")),
    ("core::num", include_str!("source/math/root.rs")),
    ("core::num", include_str!("source/math/trigonometry.rs")),
    ("core::num", include_str!("source/math/arc.rs")),
    ("core::num", include_str!("source/math/hyperbolic.rs")),
    ("core::num", include_str!("source/math/erf.rs")),
    ("core::num", include_str!("source/math/gamma.rs")),
    ("core::sync::atomic", include_str!("source/ordering.rs")),
    ("kernel_runtime", include_str!("source/complex.rs")),
    ("kernel_runtime", include_str!("source/complex_ops.rs")),
];

static TUPLE_SOURCE: LazyLock<String> = LazyLock::new(tuples::source);

static INTRINSIC_SOURCE: LazyLock<String> = LazyLock::new(|| {
    INTRINSICS.iter().fold(String::new(), |mut source, (name, signature, _)| {
        writeln!(source, "fn {name}{signature} {{}}").expect("a string takes any text");
        source
    })
});

#[derive(Default)]
pub(crate) struct Library {
    /// The items, indexed by unit number. The intrinsics come first, in the order of their table.
    items: Vec<LazyItem>,
    names: Names,
    /// The units that implement each trait, and those that have a member of each name.
    implementors: FxHashMap<&'static str, Vec<u32>>,
    owners: FxHashMap<&'static str, Vec<u32>>,
}

struct LazyItem {
    module: &'static str,
    outline: Outline,
    parsed: OnceCell<Box<Units>>,
}

impl Library {
    /// Gives the thread's copy of the library. In a macro, that is one copy for each crate.
    pub(crate) fn get() -> Rc<Self> {
        thread_local!(static LIBRARY: Rc<Library> = Rc::new(Library::outline()));
        LIBRARY.with(Rc::clone)
    }

    fn outline() -> Self {
        let mut library = Library::default();
        let generated = [("core::intrinsics", INTRINSIC_SOURCE.as_str()), ("core::tuple", TUPLE_SOURCE.as_str())];
        for &(module, source) in generated.iter().chain(FILES) {
            for outline in outline::of_file(source) {
                let unit = library.unit_count();
                if !outline.name.is_empty() {
                    library.names.add(module, &outline, unit);
                }
                outline.traits.iter().for_each(|name| library.implementors.entry(name).or_default().push(unit));
                outline.members.iter().for_each(|name| library.owners.entry(name).or_default().push(unit));
                library.items.push(LazyItem { module, outline, parsed: OnceCell::new() });
            }
        }
        library
    }

    pub(crate) fn unit_count(&self) -> u32 {
        self.items.len() as u32
    }

    /// Gives the unit with this number, and parses it on first use.
    pub(crate) fn unit(&self, number: u32) -> &Units {
        let LazyItem { module, outline: Outline { text, .. }, parsed } = &self.items[number as usize];
        parsed.get_or_init(|| {
            let item = syn::parse_str(text).unwrap_or_else(|error| panic!("{error} in the library's\n{text}"));
            let unit = parse_unit(&[item], None, &[], Origin::Library, &mut SourceMap::default())
                .unwrap_or_else(|errors| panic!("{} in the library's\n{text}", errors[0].message));
            let target = |link| match self.names.best(link, Viewer::Module(module))[..] {
                [entry] => Some(entry.target),
                _ => panic!("`{}` names no one item in the library's\n{text}", link.segments.join("::")),
            };
            let targets = unit.links.iter().map(target).collect();
            Box::new(Units::new(vec![LinkedUnit { targets, unit: Rc::new(unit) }], number))
        })
    }

    /// Lists the units that may implement one of the library's traits for a type of this outline.
    pub(crate) fn implementors(&self, trait_: ItemId, subject: Subject<'_>) -> impl Iterator<Item = &Units> {
        let all = self.items.get(trait_.unit as usize).and_then(|item| self.implementors.get(item.outline.name));
        let may_fit = move |unit: &&u32| self.items[**unit as usize].outline.subject.is_none_or(|it| it == subject);
        all.into_iter().flatten().filter(may_fit).map(|&unit| self.unit(unit))
    }

    /// The traits and inherent impls that have a function or a constant of this name.
    pub(crate) fn owners(&self, member: &str) -> impl Iterator<Item = &Units> {
        self.owners.get(member).into_iter().flatten().map(|&unit| self.unit(unit))
    }

    /// Lists the entries that a user's path may mean, the default first.
    pub(crate) fn find(&self, link: &Link) -> Vec<&Entry> {
        self.names.best(link, Viewer::User)
    }

    /// The entry of an item at the top of one of the library's files.
    pub(crate) fn entry(&self, id: ItemId) -> Option<&Entry> {
        self.entry_of(Target { item: id, variant: None })
    }

    pub(crate) fn entry_of(&self, target: Target) -> Option<&Entry> {
        let outline = &self.items.get(target.item.unit as usize)?.outline;
        let name = target.variant.map_or(outline.name, |variant| outline.variants[variant as usize]);
        self.names.named(name).iter().find(|entry| entry.target == target)
    }

    /// The `pub` aliases, which give std's names to the hidden types.
    pub(crate) fn aliases(&self) -> impl Iterator<Item = ItemId> {
        let units = (0..).zip(&self.items).filter(|(_, item)| item.outline.text.starts_with("pub type "));
        units.map(|(unit, _)| ItemId { unit, index: ItemIndex(0) })
    }

    pub(crate) fn lang(&self, lang: Lang) -> ItemId {
        self.names.named(lang.names().0)[0].target.item
    }

    /// The method of an operator's trait.
    pub(crate) fn method(&self, lang: Lang) -> ItemId {
        self.lang_member(lang, Namespace::Value)
    }

    fn lang_member(&self, lang: Lang, namespace: Namespace) -> ItemId {
        let trait_ = self.lang(lang);
        self.unit(trait_.unit).member(trait_, namespace, lang.names().1).expect("the library has every operator")
    }

    pub(crate) fn is_fn_trait(&self, id: ItemId) -> bool {
        [Lang::Fn, Lang::FnMut, Lang::FnOnce].into_iter().any(|lang| self.lang(lang) == id)
    }

    pub(crate) fn fn_output(&self) -> ItemId {
        self.lang_member(Lang::FnOnce, Namespace::Type)
    }

    /// Tells whether the item is a method of a number type, whose arithmetic must stay as it is written.
    pub(crate) fn is_numeric(&self, id: ItemId) -> bool {
        self.items.get(id.unit as usize).is_some_and(|item| item.module == "core::num")
    }

    pub(crate) fn intrinsic(&self, id: ItemId) -> Option<Intrinsic> {
        INTRINSICS.get(id.unit as usize).map(|row| row.2)
    }
}

/// The types that `#[each]` lists, in brackets or by the name of a group.
pub(crate) fn type_list(list: &syn::Expr) -> Option<Vec<Prim>> {
    const UNSIGNED: &str = "u8 u16 u32 u64 u128 usize";
    const SIGNED: &str = "i8 i16 i32 i64 i128 isize";
    let text = list.to_token_stream().to_string();
    let names = text.split(|c: char| !c.is_alphanumeric() && c != '_').flat_map(|name| match name {
        "UNSIGNED" => vec![UNSIGNED],
        "SIGNED" => vec![SIGNED],
        "INTS" => vec![UNSIGNED, SIGNED],
        "FLOATS" => vec!["f32 f64"],
        "HALVES" => vec!["F16 BF16"],
        name => vec![name],
    });
    names.flat_map(str::split_whitespace).map(Prim::named_in_library).collect()
}

#[cfg(test)]
mod tests;
