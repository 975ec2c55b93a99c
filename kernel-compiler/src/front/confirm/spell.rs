//! Writes a type as Rust source that means the same wherever it stands.

use std::cell::{Cell, RefCell};

use super::Spelling;
use crate::front::{
    library::Entry,
    resolve::program::{ItemId, Program},
    syntax::ast::{GenericParam, ItemKind, Reach, Root, Site, Type},
    types::ty::{Head, Mutability, Predicate, Prim, Ty},
};

const CONFIRM: &str = "::kernel_runtime::for_macros::confirm";

/// Gives the path at which the user's crate finds one of the library's items.
pub(super) fn library_path(entry: &Entry) -> Spelling {
    format!("::{}", entry.path().join("::"))
}

pub(super) struct Speller<'p> {
    program: &'p Program,
    /// The item whose generic parameters can be named.
    context: Option<ItemId>,
    /// The site whose block's local types can be named, if any.
    site: Option<Site>,
    /// Whether a `_` has been written.
    has_holes: Cell<bool>,
    generics: Generics,
}

/// How generic parameters are written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Generics {
    /// They have the names that the context gives them.
    Named,
    /// They have those names, and so have their associated types, as in `T::Name`.
    WithProjections,
    /// They are those of a function that the check declares.
    Numbered,
}

impl<'p> Speller<'p> {
    pub(super) fn new(program: &'p Program, context: Option<ItemId>, site: Option<Site>) -> Self {
        Self { program, context, site, has_holes: Cell::new(false), generics: Generics::Named }
    }

    /// Makes a speller for the arguments of a name, which are as they were written and may be associated types.
    pub(super) fn of_mentions(program: &'p Program, context: Option<ItemId>) -> Self {
        Self { generics: Generics::WithProjections, ..Self::new(program, context, None) }
    }

    /// Makes a speller for a check that has [generic parameters](Self::declare) of its own.
    pub(super) fn numbered(program: &'p Program) -> Self {
        Self { generics: Generics::Numbered, ..Self::new(program, None, None) }
    }

    /// Declares generic parameters like the first `count` of an item's.
    pub(super) fn declare(&self, id: ItemId, count: usize) -> Vec<Spelling> {
        let params = self.program.item(id).generics.params[..count].iter().map(Param::of).zip(0..);
        let declare = |(param, index)| {
            let name = self.ty(&Ty::Param(index));
            match param {
                Param::Type => name,
                Param::Unsized => format!("{name}: ?::core::marker::Sized"),
                Param::Const(ty) => {
                    format!("const {name}: {}", ty.map_or_else(|| self.hole(), |it| self.ty(&Ty::Prim(it))))
                }
            }
        };
        params.map(declare).collect()
    }

    /// Gives the result of `spell`, or `None` if some part of it cannot be named.
    pub(super) fn whole<T>(&self, spell: impl FnOnce(&Self) -> T) -> Option<T> {
        let outer = self.has_holes.replace(false);
        let spelling = spell(self);
        (!self.has_holes.replace(outer)).then_some(spelling)
    }

    pub(super) fn ty(&self, ty: &Ty) -> Spelling {
        self.applied(ty, &|arg, param| self.arg(arg, param))
    }

    /// The type with `fill` for each of its arguments that cannot be named in full.
    pub(super) fn filled(&self, ty: &Ty, fill: Fill) -> Spelling {
        let holes = RefCell::default();
        self.applied(ty, &|arg, param| self.filled_arg(arg, param, fill, &holes))
    }

    /// Spells one argument for [`filled`](Self::filled). `holes` lists the types that have been filled in so far.
    fn filled_arg(&self, arg: &Ty, param: Param, fill: Fill, holes: &RefCell<Vec<Ty>>) -> Spelling {
        if let Some(spelling) = self.whole(|this| this.arg(arg, param)) {
            return spelling;
        }
        let has_free_parts = match arg.head() {
            // The last field decides whether the whole is `Sized`.
            Some(Head::Adt(_) | Head::Tuple) if matches!(param, Param::Unsized) => false,
            Some(Head::Adt(id)) => {
                !self.program.is_library(id) && self.program.item(id).scope.is_none() && !self.program.has_bounds(id)
            }
            head => matches!(head, Some(Head::Tuple | Head::Array | Head::Slice | Head::Ref(_) | Head::Ptr(_))),
        };
        let number = match fill {
            Fill::Unknown => return "_".to_owned(),
            Fill::Placeholder => 0,
            Fill::Parameter if has_free_parts => {
                let of_part = |param| if arg.pointee().is_some() { Param::Unsized } else { param };
                return self.applied(arg, &|part, param| self.filled_arg(part, of_part(param), fill, holes));
            }
            Fill::Parameter => {
                let mut holes = holes.borrow_mut();
                holes.push(arg.clone());
                holes.iter().position(|it| it == arg).expect("it has just been added")
            }
        };
        match (fill, param) {
            (Fill::Placeholder, Param::Type | Param::Unsized) => format!("{CONFIRM}::Placeholder"),
            (_, Param::Type) => (0..number).fold("T".to_owned(), |inner, _| format!("{CONFIRM}::Missing<{inner}>")),
            (_, Param::Unsized) => (0..number).fold("U".to_owned(), |inner, _| format!("(T, {inner})")),
            (_, Param::Const(Some(Prim::Bool))) => (number % 2 == 1).to_string(),
            (_, Param::Const(Some(Prim::Char))) => format!("'\\u{{{:x}}}'", 0x71 + number),
            // Numbers that fit every type, and that no impl is likely to single out.
            (_, Param::Const(_)) => 113_usize.saturating_sub(number).to_string(),
        }
    }

    /// The arguments of an item's own parameters, as they are written after its name.
    pub(super) fn args(&self, id: ItemId, args: &[Ty]) -> Vec<Spelling> {
        self.each_arg(id, args, &|arg, param| self.arg(arg, param)).map(|(_, spelling)| spelling).collect()
    }

    /// The arguments of a trait, without `Self`, as the tuple that its hidden method gives.
    pub(super) fn trait_args(&self, id: ItemId, args: &[Ty]) -> Spelling {
        arg_tuple(self.each_arg(id, args, &|arg, param| self.arg(arg, param)).skip(1))
    }

    fn each_arg(
        &self,
        id: ItemId,
        args: &[Ty],
        spell: &dyn Fn(&Ty, Param) -> Spelling,
    ) -> impl Iterator<Item = (Param, Spelling)> {
        let params = self.program.item(id).generics.params.iter().map(Param::of);
        params.zip(args).map(move |(param, arg)| (param, spell(arg, param)))
    }

    fn arg(&self, arg: &Ty, param: Param) -> Spelling {
        match (arg, param) {
            (Ty::Const(value), Param::Const(Some(Prim::Bool))) => (*value != 0).to_string(),
            (Ty::Const(value), Param::Const(Some(Prim::Char))) => format!("'\\u{{{value:x}}}'"),
            (Ty::Const(value), Param::Const(Some(Prim::U128))) => value.cast_unsigned().to_string(),
            (Ty::Const(value), Param::Const(Some(_))) => format!("{{ {value} }}"),
            _ => self.ty(arg),
        }
    }

    fn applied(&self, ty: &Ty, arg: &dyn Fn(&Ty, Param) -> Spelling) -> Spelling {
        let (head, args) = match ty {
            Ty::Prim(prim @ (Prim::F16 | Prim::Bf16)) => return format!("::kernel_runtime::{}", prim.name()),
            Ty::Prim(prim) => return format!("::core::primitive::{}", prim.name()),
            Ty::Param(index) => return self.param(*index).unwrap_or_else(|| self.hole()),
            Ty::App(head, args) => (*head, args),
            Ty::Never | Ty::Const(_) | Ty::Var(_) => return self.hole(),
        };
        let first = || arg(&args[0], Param::Type);
        match head {
            Head::Tuple => format!("({})", args.iter().map(|it| arg(it, Param::Type) + ",").collect::<String>()),
            Head::Array => format!("[{}; {}]", first(), arg(&args[1], Param::Const(Some(Prim::Usize)))),
            Head::Slice => format!("[{}]", first()),
            Head::Ref(Mutability::Shared) => format!("&{}", first()),
            Head::Ref(Mutability::Mutable) => format!("&mut {}", first()),
            Head::Ptr(Mutability::Shared) => format!("*const {}", first()),
            Head::Ptr(Mutability::Mutable) => format!("*mut {}", first()),
            Head::Adt(id) => self.adt(id, ty, arg).unwrap_or_else(|| self.hole()),
            Head::Projection(member) => self.projection(member, args).unwrap_or_else(|| self.hole()),
            Head::Fn(_) | Head::Constructor(..) | Head::Closure(..) | Head::Opaque(_) => self.hole(),
        }
    }

    /// Spells `T::Name`, if just one of the parameter's bounds has that name.
    fn projection(&self, member: ItemId, args: &[Ty]) -> Option<Spelling> {
        let (Generics::WithProjections, &Ty::Param(index)) = (self.generics, &args[0]) else { return None };
        let (program, name) = (self.program, &self.program.item(member).name);
        let bounds = program.elaborate(program.requirements(self.context?).ok()?).ok()?;
        let bounds = bounds.iter().filter(|it| matches!(it, Predicate::Implements(_))).map(Predicate::trait_ref);
        let bounds: Vec<_> =
            bounds.filter(|it| it.args[0] == args[0] && program.type_member(it.id, name).is_some()).collect();
        let is_meant = matches!(bounds[..], [it] if program.parent(member) == Some(it.id) && it.args[..] == *args);
        self.param(index).filter(|_| is_meant).map(|param| format!("{param}::r#{name}"))
    }

    fn adt(&self, id: ItemId, ty: &Ty, arg: &dyn Fn(&Ty, Param) -> Spelling) -> Option<Spelling> {
        let (program, item) = (self.program, self.program.item(id));
        let with_args = |name: String, id, args: &[Ty]| {
            let args: Vec<_> = self.each_arg(id, args, arg).map(|(_, spelling)| spelling).collect();
            if args.is_empty() { name } else { format!("{name}<{}>", args.join(", ")) }
        };
        if program.is_library(id) {
            let (id, args) =
                if item.reach == Reach::Public { (id, ty.args().to_vec()) } else { program.std_alias(ty)? };
            return Some(with_args(library_path(program.library.entry(id)?), id, &args));
        }
        let Some(block) = &item.scope else {
            let (number, args) = (program.unit(id).unit.identity.id_of(&item.name), self.each_arg(id, ty.args(), arg));
            return Some(format!("<{CONFIRM}::Id<{number}> as {CONFIRM}::Type<_, {}>>::Type", arg_tuple(args)));
        };
        let is_in_sight = program.is_own(id) && block.contains(&self.site?) && self.namesakes(&item.name) == 1;
        is_in_sight.then(|| with_args(format!("r#{}", item.name), id, ty.args()))
    }

    fn param(&self, index: u32) -> Option<Spelling> {
        if self.generics == Generics::Numbered {
            return Some(format!("Argument{index}"));
        }
        let name = &self.program.generic_param(self.context?, index)?.1.name;
        let is_hidden =
            self.own_items().any(|item| item.scope.is_some() && item.parent.is_none() && item.name == *name);
        match &**name {
            "impl" => None,
            "Self" => Some("Self".to_owned()),
            _ => (!is_hidden).then(|| format!("r#{name}")),
        }
    }

    /// How many of the items, parameters and links of the context's unit have this name.
    fn namesakes(&self, name: &str) -> usize {
        let local = self.own_items().filter(|item| item.scope.is_some() && item.parent.is_none());
        let local = local.filter(|item| !matches!(*item.kind, ItemKind::Fn(_) | ItemKind::Const { .. }));
        let params = self.own_items().flat_map(|item| &item.generics.params).map(|param| &param.name);
        let links = self.context.into_iter().flat_map(|it| &self.program.unit(it).unit.links);
        let imports = links.filter_map(|link| link.segments.last());
        local.map(|item| &item.name).chain(params).chain(imports).filter(|it| ***it == *name).count()
    }

    fn own_items(&self) -> impl Iterator<Item = &crate::front::syntax::ast::Item> {
        self.context.into_iter().flat_map(|context| &self.program.unit(context).unit.items)
    }

    fn hole(&self) -> Spelling {
        self.has_holes.set(true);
        "_".to_owned()
    }
}

impl Program {
    /// The alias that gives one of the library's hidden types its name in std, and that alias's arguments.
    pub(crate) fn std_alias(&self, ty: &Ty) -> Option<(ItemId, Vec<Ty>)> {
        self.library.aliases().find_map(|alias| {
            let mut args = vec![Ty::Never; self.generic_count(alias)];
            matches(&self.signature(alias).ok()?.output, ty, &mut args).then_some((alias, args))
        })
    }
}

/// What stands for an argument that cannot be named.
#[derive(Clone, Copy)]
pub(super) enum Fill {
    Unknown,
    Placeholder,
    /// Types that are made from the parameter `T`, or from `U` where the argument may be unsized. They differ where the
    /// types that they stand for do.
    Parameter,
}

/// The kind of a generic parameter. A const parameter's type is known only if it is written as a primitive type.
#[derive(Clone, Copy)]
enum Param {
    Type,
    /// A type parameter that is `?Sized`.
    Unsized,
    Const(Option<Prim>),
}

impl Param {
    fn of(param: &GenericParam) -> Self {
        match &param.const_ty {
            None if param.is_sized => Param::Type,
            None => Param::Unsized,
            Some(Type::Path(path)) if let Root::Prim(prim) = path.root => Param::Const(Some(prim)),
            Some(_) => Param::Const(None),
        }
    }
}

/// Generic arguments as one type. The macros write the parameters in the same way where the item is defined.
fn arg_tuple(args: impl Iterator<Item = (Param, Spelling)>) -> Spelling {
    let parts = args.filter_map(|(param, arg)| match param {
        Param::Type | Param::Unsized => Some(format!("*const {arg},")),
        Param::Const(ty) => Some(format!("{CONFIRM}::constant::{}<{arg}>,", ty?.name())),
    });
    format!("({})", parts.collect::<String>())
}

/// Whether some arguments for its parameters make `pattern` this type.
fn matches(pattern: &Ty, ty: &Ty, args: &mut [Ty]) -> bool {
    match (pattern, ty) {
        (Ty::Param(index), _) => {
            args[*index as usize] = ty.clone();
            true
        }
        (Ty::App(Head::Projection(_), _), _) => true,
        (Ty::App(head, parts), Ty::App(other, others)) => {
            head == other && parts.iter().zip(others.iter()).all(|(part, other)| matches(part, other, args))
        }
        _ => pattern == ty,
    }
}

/// Gives the arguments for its parameters that make `pattern` this type, if it has no associated type to work out.
pub(super) fn sure_match(pattern: &Ty, ty: &Ty, count: usize) -> Option<Vec<Ty>> {
    let mut args = vec![Ty::Never; count];
    (matches(pattern, ty, &mut args) && pattern.substitute(&args) == *ty).then_some(args)
}
