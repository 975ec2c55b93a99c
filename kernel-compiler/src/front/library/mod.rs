//! The part of `core` and of the prelude that GPU code can use, written in the kernel language.
//!
//! rustc never sees the files in `source/`, so they are neither borrow-checked nor held to `Copy`, and a test infers
//! every body in them instead. They have three things that users' code has not:
//! - `#[each(T = INTS, U = [u8, ..])]` repeats an impl for each column of types;
//! - `#[marker]` declares a trait that every type is taken to have;
//! - `out_of_bounds!` is a `panic!` that counts as a bounds check.
//!
//! An item that is not `pub`, and a method of such a trait, are hidden from users. Any item of another file is named
//! by a tail of its path, with no `use`.

use std::{fmt::Write, rc::Rc};

use quote::ToTokens;
use rustc_hash::FxHashMap;

use super::{
    ast::{BinaryOp, ItemIndex, ItemKind, Link, Name, Reach, UnaryOp, Unit},
    intrinsic::{INTRINSICS, Intrinsic},
    parse::{Origin, parse_unit},
    program::{ItemId, LinkedUnit, Target, Units},
    ty::Prim,
};
use crate::source::SourceMap;

/// Each file, by the module that users know it as. Of two items with one name, the earlier is the default.
const FILES: &[(&str, &str)] = &[
    ("kernel_runtime::prelude", include_str!("source/thread.rs")),
    ("kernel_runtime::prelude::warp", include_str!("source/warp.rs")),
    ("kernel_runtime::prelude", include_str!("source/atomic.rs")),
    ("kernel_runtime::prelude", include_str!("source/float_trait.rs")),
    ("core::marker", include_str!("source/marker.rs")),
    ("core::ops", include_str!("source/ops.rs")),
    ("core::ops", include_str!("source/range.rs")),
    ("core::cmp", include_str!("source/cmp.rs")),
    ("core::clone", include_str!("source/clone.rs")),
    ("core::default", include_str!("source/default.rs")),
    ("core::option", include_str!("source/option.rs")),
    ("core::result", include_str!("source/result.rs")),
    ("core::iter", include_str!("source/iter.rs")),
    ("core::slice", include_str!("source/slice.rs")),
    ("core::num", include_str!("source/int.rs")),
    ("core::num", include_str!("source/float.rs")),
    ("core::num", include_str!("source/math.rs")),
    ("core::sync::atomic", include_str!("source/ordering.rs")),
];

pub(crate) struct Library {
    pub(crate) units: Units,
    names: Names,
}

/// Every item and variant that a path can name, by its last segment.
struct Names(FxHashMap<Name, Vec<Entry>>);

pub(crate) struct Entry {
    /// Where the user's crate finds the same thing.
    pub(crate) path: Vec<Name>,
    pub(crate) target: Target,
    is_public: bool,
}

/// An item that the compiler itself refers to.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Lang {
    Unary(UnaryOp),
    Binary(BinaryOp),
    Assign(BinaryOp),
    FloatRem,
    Index,
    IndexMut,
    Deref,
    DerefMut,
    Fn,
    FnMut,
    FnOnce,
    Atomic,
}

impl Lang {
    /// Its name, and its method's.
    fn names(self) -> (&'static str, &'static str) {
        use BinaryOp::*;
        let operator = |op| match op {
            Add => [("Add", "add"), ("AddAssign", "add_assign")],
            Sub => [("Sub", "sub"), ("SubAssign", "sub_assign")],
            Mul => [("Mul", "mul"), ("MulAssign", "mul_assign")],
            Div => [("Div", "div"), ("DivAssign", "div_assign")],
            Rem => [("Rem", "rem"), ("RemAssign", "rem_assign")],
            BitAnd => [("BitAnd", "bitand"), ("BitAndAssign", "bitand_assign")],
            BitOr => [("BitOr", "bitor"), ("BitOrAssign", "bitor_assign")],
            BitXor => [("BitXor", "bitxor"), ("BitXorAssign", "bitxor_assign")],
            Shl => [("Shl", "shl"), ("ShlAssign", "shl_assign")],
            Shr => [("Shr", "shr"), ("ShrAssign", "shr_assign")],
            Eq => [("PartialEq", "eq"); 2],
            Ne => [("PartialEq", "ne"); 2],
            Lt => [("PartialOrd", "lt"); 2],
            Le => [("PartialOrd", "le"); 2],
            Gt => [("PartialOrd", "gt"); 2],
            Ge => [("PartialOrd", "ge"); 2],
        };
        match self {
            Lang::Unary(UnaryOp::Neg) => ("Neg", "neg"),
            Lang::Unary(UnaryOp::Not) => ("Not", "not"),
            Lang::Binary(op) => operator(op)[0],
            Lang::Assign(op) => operator(op)[1],
            Lang::FloatRem => ("FloatRem", "float_rem"),
            Lang::Index => ("Index", "index"),
            Lang::IndexMut => ("IndexMut", "index_mut"),
            Lang::Deref => ("Deref", "deref"),
            Lang::DerefMut => ("DerefMut", "deref_mut"),
            Lang::Fn => ("Fn", ""),
            Lang::FnMut => ("FnMut", ""),
            Lang::FnOnce => ("FnOnce", "Output"),
            Lang::Atomic => ("Atomic", ""),
        }
    }
}

impl Library {
    /// It is read once for each thread, which for a macro is once for each crate.
    pub(crate) fn get() -> Rc<Self> {
        thread_local!(static LIBRARY: Rc<Library> = Rc::new(Library::read()));
        LIBRARY.with(Rc::clone)
    }

    fn read() -> Self {
        let intrinsics = INTRINSICS.iter().fold(String::new(), |mut source, (name, signature, _)| {
            writeln!(source, "fn {name}{signature} {{}}").expect("a string takes any text");
            source
        });
        let files: Vec<_> = FILES.iter().copied().chain([("core::intrinsics", &*intrinsics)]).collect();
        let units: Vec<_> = files.iter().map(|(module, source)| Rc::new(read_file(module, source))).collect();
        let names = Names::new(files.iter().map(|file| file.0).zip(&units));
        let link = |unit: Rc<Unit>| {
            let target = |link| match names.best(link, Origin::Library)[..] {
                [entry, ..] => entry.target,
                [] => panic!("the library names `{}`, which it does not have", link.segments.join("::")),
            };
            LinkedUnit { targets: unit.links.iter().map(target).collect(), unit }
        };
        Self { units: Units::new(units.into_iter().map(link).collect(), 0), names }
    }

    pub(crate) fn unit_count(&self) -> u32 {
        self.units.list.len() as u32
    }

    /// What a user's path may mean, the default first.
    pub(crate) fn find(&self, link: &Link) -> Vec<&Entry> {
        self.names.best(link, Origin::User)
    }

    pub(crate) fn lang(&self, lang: Lang) -> ItemId {
        self.names.0[lang.names().0][0].target.item
    }

    /// The method of an operator's trait.
    pub(crate) fn method(&self, lang: Lang) -> ItemId {
        self.units.member(self.lang(lang), lang.names().1).expect("the library has every operator")
    }

    pub(crate) fn is_fn_trait(&self, id: ItemId) -> bool {
        [Lang::Fn, Lang::FnMut, Lang::FnOnce].into_iter().any(|lang| self.lang(lang) == id)
    }

    pub(crate) fn fn_output(&self) -> ItemId {
        self.method(Lang::FnOnce)
    }

    pub(crate) fn intrinsic(&self, id: ItemId) -> Option<Intrinsic> {
        (id.unit as usize == FILES.len()).then(|| INTRINSICS[id.index.0 as usize].2)
    }
}

fn read_file(module: &str, source: &str) -> Unit {
    let file = syn::parse_file(source).unwrap_or_else(|error| panic!("in the library's `{module}`: {error}"));
    parse_unit(&file.items, None, &[], Origin::Library, &mut SourceMap::default())
        .unwrap_or_else(|errors| panic!("in the library's `{module}`: {}", errors[0].message))
}

impl Names {
    fn new<'a>(files: impl Iterator<Item = (&'a str, &'a Rc<Unit>)>) -> Self {
        let mut names = FxHashMap::<_, Vec<_>>::default();
        for ((module, file), unit) in files.zip(0..) {
            let module: Vec<Name> = module.split("::").map(Name::from).collect();
            for (item, index) in file.items.iter().zip(0..).filter(|(item, _)| item.reach != Reach::Inner) {
                let mut add = |tail: &[&Name], variant| {
                    let path: Vec<_> = module.iter().chain(tail.iter().copied()).cloned().collect();
                    let target = Target { item: ItemId { unit, index: ItemIndex(index) }, variant };
                    let entries = names.entry(path[path.len() - 1].clone()).or_default();
                    entries.push(Entry { path, target, is_public: item.reach == Reach::Public });
                };
                add(&[&item.name], None);
                if let ItemKind::Adt(adt) = &*item.kind
                    && adt.is_enum
                {
                    adt.variants.iter().zip(0..).for_each(|(it, variant)| add(&[&item.name, &it.name], Some(variant)));
                }
            }
        }
        Self(names)
    }

    /// The entries whose paths end most like the link's. A path into std has to match in full.
    fn best(&self, link: &Link, origin: Origin) -> Vec<&Entry> {
        let entries = self.0.get(&link.segments[link.segments.len() - 1]).map_or(&[][..], Vec::as_slice);
        if link.is_into_std() {
            return entries.iter().filter(|entry| entry.path[1..] == link.segments[1..]).collect();
        }
        let score = |entry: &Entry| {
            let variants = link.next.as_ref().and_then(|next| self.0.get(next)).into_iter().flatten();
            let has_next = variants.into_iter().any(|variant| variant.target.item == entry.target.item);
            (has_next, entry.path.iter().rev().zip(link.segments.iter().rev()).take_while(|(a, b)| a == b).count())
        };
        let visible = || entries.iter().filter(|entry| entry.is_public || origin == Origin::Library);
        let best = visible().map(score).max();
        visible().filter(|entry| Some(score(entry)) == best).collect()
    }
}

impl Link {
    pub(crate) fn is_into_std(&self) -> bool {
        self.segments.len() > 1 && matches!(&*self.segments[0], "core" | "std")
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
        name => vec![name],
    });
    names.flat_map(str::split_whitespace).map(Prim::named).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::front::{ast::Function, program::Program};

    #[test]
    fn every_body_infers() {
        let (program, mut errors, mut count) = (Program::new(Library::get(), Vec::new()), Vec::new(), 0);
        for (unit, (module, _)) in (0..).zip(FILES) {
            for (item, index) in program.library.units.list[unit as usize].unit.items.iter().zip(0..) {
                if let ItemKind::Fn(Function { body: Some(_), .. }) | ItemKind::Const { value: Some(_), .. } =
                    *item.kind
                {
                    count += 1;
                    if let Err(error) = program.body(ItemId { unit, index: ItemIndex(index) }) {
                        errors.push(format!("{module}::{} {:?}: {}", item.name, item.each.first(), error.message));
                    }
                }
            }
        }
        assert!(count > 500 && errors.is_empty(), "{count} bodies:\n{}", errors.join("\n"));
    }
}
