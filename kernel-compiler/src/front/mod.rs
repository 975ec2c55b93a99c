//! The front end: from Rust's syntax to the IR.
//!
//! [`Source::parse`] reads one attribute's items and lists the paths that lead out of them. The macros have rustc
//! resolve those, and [`Source::link`] takes the answers. The result can be checked, packed for other code, and
//! lowered. Only `parse/`, `nesting.rs` and `options.rs` know syn.

mod ast;
mod error;
mod infer;
mod instance;
mod intrinsic;
mod layout;
mod library;
mod link;
mod lower;
mod nesting;
mod options;
mod parse;
mod print;
mod program;
mod signature;
mod table;
mod traits;
mod ty;
mod typed;

use std::rc::Rc;

use rustc_hash::FxHashMap;

pub use self::{
    ast::{BuiltIn, BuiltInKind, Namespace},
    instance::{Instance, Role},
    link::{Assumption, DeviceItem, Package, PackageId},
    nesting::check_nesting,
    options::{Options, generic_names, instance_path},
};
use self::{
    ast::{ItemIndex, ItemKind, Type},
    error::Expected,
    parse::{Origin, parse_unit},
    program::{ItemId, Program},
    ty::{Head, Ty},
};
use crate::{
    diagnostic::Diagnostic,
    ir,
    source::{Loc, SourceMap},
};

type Outcome<T> = Result<T, Vec<Diagnostic>>;

/// As a function's last attribute, `#[__symbol("name")]` says that GPU code calls that symbol in place of its body.
pub const SYMBOL_ATTRIBUTE: &str = "__symbol";

/// What one attribute covers, read but not yet linked.
pub struct Source(Rc<ast::Unit>);

/// A path that may name a `#[device]` item, as far as `use` can import it.
pub struct Import {
    pub segments: Vec<Rc<str>>,
    pub is_absolute: bool,
    /// Where its last segment is looked up, unless that may be in both.
    pub namespace: Option<Namespace>,
    pub at: Loc,
}

/// An impl of a trait, whose members an inherent `impl` that we cannot see would hide.
pub struct TraitImpl {
    pub at: Loc,
    /// The struct or enum that it is for, if the same unit defines that.
    pub own_type: Option<Rc<str>>,
    /// Those for which we see no inherent member.
    pub members: Vec<Rc<str>>,
}

/// A method that was not found on a receiver's type, but on what that dereferences to. rustc would stop at this type if
/// a trait that we cannot see gave it the method.
pub struct PassedOver {
    pub method: Rc<str>,
    pub at: Loc,
    /// It is made of built-in types only, so it can be written anywhere.
    pub ty: String,
}

pub struct Linked {
    pub package: Package,
    pub assumptions: Vec<Assumption>,
    /// What inference found wrong in the unit's own items.
    pub errors: Vec<Diagnostic>,
    program: Program,
    unit: u32,
}

impl From<&ast::Link> for Import {
    fn from(link: &ast::Link) -> Self {
        Self { segments: link.segments.clone(), is_absolute: link.is_absolute, namespace: link.namespace, at: link.at }
    }
}

impl Source {
    /// `kernel` says which item is one, and `instances` are the paths of the kernels to compile.
    pub fn parse(
        items: &[syn::Item],
        kernel: Option<(&syn::Ident, &Options)>,
        instances: &[syn::Expr],
        sources: &mut SourceMap,
    ) -> Outcome<Self> {
        parse_unit(items, kernel, instances, Origin::User, sources).map(|unit| Self(Rc::new(unit)))
    }

    pub fn imports(&self) -> Vec<Import> {
        self.0.links.iter().filter(|link| link.is_asked()).map(Import::from).collect()
    }

    pub fn built_ins(&self) -> &[BuiltIn] {
        &self.0.built_ins
    }

    /// `answers` says which `#[device]` item each import is, if any, and `used` has all that those items need.
    pub fn link(
        &self,
        answers: &[Option<DeviceItem>],
        used: &[(PackageId, Rc<Package>)],
        sources: &mut SourceMap,
    ) -> Outcome<Linked> {
        if used.iter().any(|(_, package)| package.unit.items.is_empty()) {
            return Err(vec![*Expected::WorkingItems.at(Loc::default())]);
        }
        let mut attempt = |guess| -> Outcome<_> {
            let (package, assumptions) = Package::new(self.0.clone(), answers, guess, sources)?;
            let (program, unit) = package.program(used, sources);
            let mut linked = Linked { package, assumptions, errors: Vec::new(), program, unit };
            linked.errors = linked.check();
            linked.package.has_errors = !linked.errors.is_empty();
            Ok(linked)
        };
        let first = attempt(0)?;
        if first.errors.is_empty() {
            return Ok(first);
        }
        // An imported `PI` is `f32`'s or `f64`'s. rustc confirms whichever makes the code well typed.
        Ok(attempt(1).ok().filter(|second| second.errors.is_empty()).unwrap_or(first))
    }
}

impl Linked {
    fn own_items(&self) -> impl Iterator<Item = ItemId> {
        (0..self.package.unit.items.len() as u32).map(|index| ItemId { unit: self.unit, index: ItemIndex(index) })
    }

    /// The unit's own items that have a body and a type of their own.
    fn bodies(&self) -> impl Iterator<Item = ItemId> {
        self.own_items().filter(|&id| match self.program.kind(id) {
            ItemKind::Fn(function) => function.body.is_some(),
            ItemKind::Const { ty, value } => value.is_some() && !matches!(ty, Type::Infer),
            _ => false,
        })
    }

    fn check(&self) -> Vec<Diagnostic> {
        let mut errors: Vec<_> = self.bodies().filter_map(|id| self.program.body(id).err()).map(|it| *it).collect();
        errors.dedup();
        errors
    }

    /// The primitive type that we inferred for the literal, call or method at each token, for rustc to confirm.
    /// A token that a macro has used for expressions of different types is left out.
    pub fn inferred_types(&self) -> Vec<(Loc, &'static str)> {
        let mut types = FxHashMap::default();
        for body in self.bodies().filter_map(|id| self.program.body(id).ok()) {
            for &(token, expr) in &body.tokens {
                let ty = if let Ty::Prim(prim) = body.exprs[expr].ty { Some(prim.name()) } else { None };
                types
                    .entry(token)
                    .and_modify(|seen: &mut Option<_>| *seen = seen.filter(|_| *seen == ty))
                    .or_insert(ty);
            }
        }
        let mut types: Vec<_> = types.into_iter().filter_map(|(token, ty)| Some((token, ty?))).collect();
        types.sort_by_key(|(token, _)| (token.file, token.line, token.column));
        types
    }

    pub fn passed_over(&self) -> Vec<PassedOver> {
        let is_foreign = |ty: &Ty| match ty {
            Ty::App(head, _) => !matches!(head, Head::Array | Head::Slice | Head::Tuple | Head::Ref(_)),
            Ty::Prim(prim) => prim.scalar().is_half(),
            ty => !matches!(ty, Ty::Const(_)),
        };
        let mut all: Vec<PassedOver> = Vec::new();
        for body in self.bodies().filter_map(|id| self.program.body(id).ok()) {
            for (method, at, ty) in body.passed_over.iter().filter(|it| !it.2.contains(&is_foreign)) {
                let ty = self.program.show(ty, None);
                if !all.iter().any(|seen| seen.method == *method && seen.ty == ty) {
                    all.push(PassedOver { method: method.clone(), at: *at, ty });
                }
            }
        }
        all
    }

    pub fn trait_impls(&self) -> Vec<TraitImpl> {
        let (program, mut seen) = (&self.program, Vec::new());
        let impls = self.own_items().filter_map(|id| {
            let header = program.header(id).ok()?;
            let trait_ = header.trait_.as_ref()?.id;
            let own_type = match header.self_ty.head() {
                Some(Head::Adt(adt)) if adt.unit == self.unit => Some(program.item(adt).name.clone()),
                _ => None,
            };
            let is_alike =
                |other: &Ty| other.head().map_or(*other == header.self_ty, |it| header.self_ty.head() == Some(it));
            let has_inherent = |name| {
                let impls = program.members_named(name, id).filter_map(|it| program.header(program.parent(it)?).ok());
                impls.into_iter().any(|it| is_alike(&it.self_ty))
            };
            let members = program.unit(trait_).unit.items.iter().filter(|item| {
                item.parent == Some(trait_.index) && matches!(*item.kind, ItemKind::Fn(_) | ItemKind::Const { .. })
            });
            let mut members: Vec<_> =
                members.map(|item| &item.name).filter(|it| !it.is_empty() && !has_inherent(it)).cloned().collect();
            if own_type.is_some() {
                members.retain(|name| !seen.contains(&(own_type.clone(), name.clone())));
                seen.extend(members.iter().map(|name| (own_type.clone(), name.clone())));
            }
            Some(TraitImpl { at: program.item(id).at, own_type, members })
        });
        impls.filter(|it| !it.members.is_empty()).collect()
    }
}

/// The IR of the first instance of the `#[kernel]` among these items, which need no `#[device]`, as every
/// device but the sanitizer gets it. It is for tests.
pub fn lower_source(source: &str) -> Outcome<ir::Kernel> {
    let mut kernel = with_source(source, |instance, _| instance.lower())?;
    kernel.drop_expectations();
    Ok(kernel)
}

/// The same instance, for a test that needs more than its IR.
pub fn with_source<T>(source: &str, then: impl FnOnce(&Instance<'_>, &SourceMap) -> Outcome<T>) -> Outcome<T> {
    let mut sources = SourceMap::default();
    let syntax = |error: syn::Error| vec![Diagnostic::new(SourceMap::default().locate(error.span()), error)];
    let tokens = source.parse().map_err(syn::Error::from).map_err(syntax)?;
    check_nesting(&tokens).map_err(syntax)?;
    let mut items = syn::parse2::<syn::File>(tokens).map_err(syntax)?.items;
    let mut kernel = None;
    for item in &mut items {
        if let syn::Item::Fn(function) = item {
            function.attrs.retain(|attr| !attr.path().is_ident("device"));
            if let Some(attr) = function.attrs.extract_if(.., |attr| attr.path().is_ident("kernel")).next() {
                let options =
                    if let syn::Meta::Path(_) = attr.meta { Ok(Options::default()) } else { attr.parse_args() };
                let mut options = options.map_err(syntax)?;
                options.take_shared(&mut function.sig);
                kernel = Some((function.sig.clone(), options));
            }
        }
    }
    let (signature, options) = kernel.ok_or_else(|| vec![*Expected::Function.at(Loc::default())])?;
    let instances = options.instances(&signature.generics).map_err(syntax)?;
    let instance = instance_path(&signature.ident, instances.first().map_or(&[][..], Vec::as_slice));
    let source = Source::parse(&items, Some((&signature.ident, &options)), &[instance], &mut sources)?;
    let linked = source.link(&[], &[], &mut sources)?;
    if linked.errors.is_empty() { then(&linked.kernel(0)?, &sources) } else { Err(linked.errors) }
}
