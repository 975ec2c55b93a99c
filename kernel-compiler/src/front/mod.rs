//! The front end: from Rust's syntax to the IR.
//!
//! [`Source::parse`] reads one attribute's items and lists the paths that lead out of them. The macros have rustc
//! resolve those, and [`Source::link`] takes the answers. The result can be checked, packed for other code, and
//! lowered. Only `parse/` and `options.rs` know syn.

mod ast;
mod error;
mod infer;
mod intrinsic;
mod layout;
mod library;
mod link;
mod lower;
mod options;
mod parse;
mod program;
mod signature;
mod table;
mod traits;
mod ty;
mod typed;

use std::rc::Rc;

use rustc_hash::FxHashMap;

use self::{
    ast::{ItemIndex, ItemKind, Type},
    error::{Expected, Refusal},
    parse::{Origin, parse_unit},
    program::{ItemId, Program},
    ty::{Head, Ty},
};
pub use self::{
    link::{Assumption, DeviceItem, Package, PackageId},
    options::{Options, generic_names, instance_path},
};
use crate::{
    diagnostic::Diagnostic,
    ir,
    source::{Loc, SourceMap},
};

type Outcome<T> = Result<T, Vec<Diagnostic>>;

/// What one attribute covers, read but not yet linked.
pub struct Source(Rc<ast::Unit>);

/// A path that may name a `#[device]` item, as far as `use` can import it.
pub struct Import {
    pub segments: Vec<Rc<str>>,
    pub is_absolute: bool,
    pub at: Loc,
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
        Self { segments: link.segments.clone(), is_absolute: link.is_absolute, at: link.at }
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
    /// The unit's own items that have a body and a type of their own.
    fn bodies(&self) -> impl Iterator<Item = ItemId> {
        let items = self.package.unit.items.iter().zip(0..);
        let with_body = items.filter(|(item, _)| match &*item.kind {
            ItemKind::Fn(function) => function.body.is_some(),
            ItemKind::Const { ty, value } => value.is_some() && !matches!(ty, Type::Infer),
            _ => false,
        });
        with_body.map(|(_, index)| ItemId { unit: self.unit, index: ItemIndex(index) })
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

    /// The IR of one of the `instances` that [`Source::parse`] was given.
    pub fn lower(&self, instance: usize) -> Outcome<ir::Kernel> {
        let (program, id) = (&self.program, ItemId { unit: self.unit, index: self.package.unit.instances[instance] });
        let lower = || {
            let (body, at) = (program.body(id)?, program.item(id).at);
            let Some((_, typed::Expr { ty: Ty::App(Head::Fn(kernel), args), .. })) = body.exprs.iter().next() else {
                return Err(Expected::Function.at(at));
            };
            let options = program.unit(*kernel).unit.kernel.as_ref().filter(|it| it.item == kernel.index);
            let options = options.ok_or_else(|| Refusal::NotKernel(program.item(*kernel).name.to_string()).at(at))?;
            let args = args.iter().map(|ty| program.concrete(ty.clone(), at)).collect::<error::Result<_>>()?;
            lower::lower_kernel(program, *kernel, args, options)
        };
        lower().map_err(|error| vec![*error])
    }
}

/// The IR of the first instance of the `#[kernel]` among these items, which need no `#[device]`. It is for tests.
pub fn lower_source(source: &str) -> Outcome<ir::Kernel> {
    let mut sources = SourceMap::default();
    let syntax = |error: syn::Error| vec![Diagnostic::new(SourceMap::default().locate(error.span()), error)];
    let mut items = syn::parse_file(source).map_err(syntax)?.items;
    let mut kernel = None;
    for item in &mut items {
        if let syn::Item::Fn(function) = item {
            function.attrs.retain(|attr| !attr.path().is_ident("device"));
            if let Some(attr) = function.attrs.extract_if(.., |attr| attr.path().is_ident("kernel")).next() {
                let options =
                    if let syn::Meta::Path(_) = attr.meta { Ok(Options::default()) } else { attr.parse_args() };
                kernel = Some((function.sig.clone(), options.map_err(syntax)?));
            }
        }
    }
    let (signature, options) = kernel.ok_or_else(|| vec![*Expected::Function.at(Loc::default())])?;
    let instances = options.instances(&signature.generics).map_err(syntax)?;
    let instance = instance_path(&signature.ident, instances.first().map_or(&[][..], Vec::as_slice));
    let source = Source::parse(&items, Some((&signature.ident, &options)), &[instance], &mut sources)?;
    let linked = source.link(&[], &[], &mut sources)?;
    if linked.errors.is_empty() { linked.lower(0) } else { Err(linked.errors) }
}
