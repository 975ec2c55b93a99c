//! The front end: from Rust's syntax to the IR.
//!
//! [`Source::parse`] reads one attribute's items and lists the paths that lead out of them. The macros have rustc
//! resolve those, and [`Source::link`] takes the answers. The result can be checked, packed for other code, and
//! lowered.
//!
//! The stages are `syntax/`, `resolve/`, `types/`, `infer/`, and then `confirm/` and `lower/`. As in rustc, each is a set of
//! cached queries on one `Program`, since a type can need a constant's value, which needs every later stage.

pub mod confirm;
mod error;
mod infer;
mod instance;
mod library;
mod lower;
mod print;
mod resolve;
mod syntax;
mod types;

use std::rc::Rc;

use serde::{Deserialize, Serialize};
use syn::visit_mut::VisitMut;

use self::syntax::ast;
use self::{
    error::Expected,
    resolve::program::{ItemId, Program},
    syntax::{
        ast::{ItemIndex, ItemKind, Type},
        parse::{Origin, parse_unit},
    },
};
pub use self::{
    instance::{Instance, Role},
    resolve::{
        link::{DERIVES, DeviceItem, Package, PackageId},
        outline::Presence,
        placement::check_not_member,
    },
    syntax::{
        ast::{BuiltIn, BuiltInKind, Namespace, Token, TokenKind},
        identity::{UnitIdentity, is_extern_crate},
        nesting::check_nesting,
        options::{Options, generic_names, instance_path},
        parse::{check_module_attributes, tool_of},
    },
};
use crate::{
    diagnostic::Diagnostic,
    ir,
    source::{Loc, SourceMap},
};

type Outcome<T> = Result<T, Vec<Diagnostic>>;

/// The name of the attribute `#[__symbol("name")]`. As a function's last attribute, it says that GPU code calls that
/// symbol in place of the body.
pub const SYMBOL_ATTRIBUTE: &str = "__symbol";

/// A unit, which is the items under one attribute, parsed but not yet linked.
pub struct Source(Rc<ast::Unit>);

/// A path that may name a `#[device]` item, as far as `use` can import it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Import {
    pub segments: Vec<Rc<str>>,
    pub is_absolute: bool,
    /// The namespace of the last segment, or `None` if it may be looked up in both.
    pub namespace: Option<Namespace>,
    /// Whether the path is allowed to lead to no `#[device]` item, or to nothing at all.
    pub is_optional: bool,
    pub at: Loc,
}

pub struct Linked {
    pub package: Package,
    /// The claims that rustc has to confirm. They are empty if there are errors.
    pub claims: confirm::UnitClaims,
    /// What inference found wrong in the unit's own items.
    pub errors: Vec<Diagnostic>,
    program: Program,
    unit: u32,
    /// Whether an item that the unit needs has an error, and so has had none of its claims confirmed.
    uses_broken_items: bool,
}

impl From<&ast::Link> for Import {
    fn from(link: &ast::Link) -> Self {
        let ast::Link { segments, is_absolute, namespace, is_optional, at, .. } = link.clone();
        Self { segments, is_absolute, namespace, is_optional, at }
    }
}

impl Import {
    /// Tells whether the path means the same in every block of its module.
    pub fn starts_at_module(&self) -> bool {
        let first = &*self.segments[0];
        self.is_absolute || first.starts_with("$crate") || matches!(first, "crate" | "self" | "super")
    }
}

impl Source {
    /// Parses a unit. `kernel` says which item is a kernel, and `instances` are the paths of the instances to compile.
    pub fn parse(
        items: &[syn::Item],
        kernel: Option<(&syn::Ident, &Options)>,
        instances: &[syn::Expr],
        sources: &mut SourceMap,
    ) -> Outcome<Self> {
        parse_unit(items, kernel, instances, Origin::User, sources).map(|unit| Self(Rc::new(unit)))
    }

    /// Gives the unit an identity, by which other units confirm its items.
    #[must_use]
    pub fn with_identity(self, identity: UnitIdentity) -> Self {
        Self(Rc::new(ast::Unit { identity, ..Rc::unwrap_or_clone(self.0) }))
    }

    pub fn imports(&self) -> Vec<Import> {
        let merge = |first: &ast::Link| {
            let needed = self.0.links.iter().filter(|link| link.has_path_of(first) && !link.is_optional);
            let merge =
                |a: Import, b: Import| Import { namespace: a.namespace.filter(|&it| b.namespace == Some(it)), ..a };
            needed.map(Import::from).reduce(merge).unwrap_or_else(|| first.into())
        };
        self.0.asked_links().into_iter().map(merge).collect()
    }

    /// Tells whether this is a kernel that is known to stand directly in a module.
    pub fn is_kernel_in_module(&self) -> bool {
        self.0.kernel.as_ref().is_some_and(|kernel| kernel.is_in_module)
    }

    pub fn built_ins(&self) -> &[BuiltIn] {
        &self.0.built_ins
    }

    /// Links and type-checks the unit. `answers` says which `#[device]` item each import is, if any, and `used` has
    /// every package that those items need.
    pub fn link(
        &self,
        answers: &[Option<DeviceItem>],
        used: &[(PackageId, Rc<Package>)],
        sources: &mut SourceMap,
    ) -> Outcome<Linked> {
        if used.iter().any(|(_, package)| package.unit.items.is_empty()) {
            return Err(vec![*Expected::WorkingItems.at(Loc::default())]);
        }
        // A `PI` from a glob is `f32`'s or `f64`'s. Each attempt takes one candidate for such names, and rustc confirms
        // whichever makes the code well typed.
        let mut attempt = |candidate| -> Outcome<_> {
            let package = Package::new(self.0.clone(), answers, used, candidate, sources)?;
            let (program, unit) = package.program(used, sources);
            let uses_broken_items = used.iter().any(|(_, package)| package.has_errors);
            let mut linked =
                Linked { package, claims: Default::default(), errors: Vec::new(), program, unit, uses_broken_items };
            linked.errors = linked.check();
            if linked.errors.is_empty() {
                match confirm::claims(&linked.program, unit) {
                    Ok(claims) => linked.claims = claims,
                    Err(error) => linked.errors.push(*error),
                }
            }
            linked.package.has_errors = !linked.errors.is_empty();
            linked.package.unavailable = linked.program.unavailable.borrow().get(&unit).cloned().unwrap_or_default();
            Ok(linked)
        };
        let first = attempt(0)?;
        if first.errors.is_empty() {
            return Ok(first);
        }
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
}

/// Lowers the first instance of the `#[kernel]` among these items, for tests. The items need no `#[device]`, and the IR
/// is what every device but the sanitizer gets.
pub fn lower_source(source: &str) -> Outcome<ir::Kernel> {
    let mut kernel = with_source(source, |instance, _| instance.lower())?;
    kernel.drop_expectations();
    Ok(kernel)
}

/// Passes the instance that [`lower_source`] would lower to `then`, for a test that needs more than its IR.
pub fn with_source<T>(source: &str, then: impl FnOnce(&Instance<'_>, &SourceMap) -> Outcome<T>) -> Outcome<T> {
    struct RemoveDevice;

    impl VisitMut for RemoveDevice {
        fn visit_attributes_mut(&mut self, attrs: &mut Vec<syn::Attribute>) {
            attrs.retain(|attr| !attr.path().is_ident("device"));
        }
    }

    let mut sources = SourceMap::default();
    let syntax = |error: syn::Error| vec![Diagnostic::new(SourceMap::default().locate(error.span()), error)];
    let tokens = source.parse().map_err(syn::Error::from).map_err(syntax)?;
    check_nesting(&tokens).map_err(syntax)?;
    let mut items = syn::parse2::<syn::File>(tokens).map_err(syntax)?.items;
    let mut kernel = None;
    for item in &mut items {
        RemoveDevice.visit_item_mut(item);
        if let syn::Item::Fn(function) = item
            && let Some(attr) = function.attrs.extract_if(.., |attr| attr.path().is_ident("kernel")).next()
        {
            let options = if let syn::Meta::Path(_) = attr.meta { Ok(Options::default()) } else { attr.parse_args() };
            let mut options = options.map_err(syntax)?;
            options.take_shared(&mut function.sig);
            kernel = Some((function.sig.clone(), options));
        }
    }
    let (signature, options) = kernel.ok_or_else(|| vec![*Expected::Function.at(Loc::default())])?;
    let instances = options.instances(&signature.generics).map_err(syntax)?;
    let instance = instance_path(&signature.ident, instances.first().map_or(&[][..], Vec::as_slice));
    let source = Source::parse(&items, Some((&signature.ident, &options)), &[instance], &mut sources)?;
    let linked = source.link(&[], &[], &mut sources)?;
    if linked.errors.is_empty() { then(&linked.kernel(0)?, &sources) } else { Err(linked.errors) }
}
