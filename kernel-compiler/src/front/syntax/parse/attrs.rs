//! Attributes: those that change what code means, and those that are safe to pass over.

use syn::{Token, punctuated::Punctuated};

use super::{Parser, name_of};
use crate::{
    front::{
        error::{Refusal, Result},
        syntax::ast::{BuiltInKind, Namespace, Repr},
        types::ty::Prim,
    },
    ir::Unroll,
};

const MAX_UNROLL: u32 = 1024;

/// Attributes that never change what a function or an expression does.
const INERT: [&str; 12] = [
    "automatically_derived",
    "allow",
    "cold",
    "deny",
    "deprecated",
    "doc",
    "expect",
    "forbid",
    "inline",
    "must_use",
    "track_caller",
    "warn",
];

/// The tools whose attributes, such as `#[rustfmt::skip]`, are inert too.
const TOOLS: [&str; 3] = ["clippy", "diagnostic", "rustfmt"];

/// Gives the tool that an attribute belongs to, unless a module or a crate has that tool's name.
pub fn tool_of(attr: &syn::Attribute) -> Option<&syn::Ident> {
    let syn::Path { leading_colon, segments } = attr.path();
    let first = &segments[0].ident;
    (leading_colon.is_none() && segments.len() > 1 && TOOLS.iter().any(|tool| first == tool)).then_some(first)
}

pub(super) fn is_built_in_and_inert(attr: &syn::Attribute) -> bool {
    INERT.iter().any(|name| attr.path().is_ident(name))
}

/// Refuses an attribute of a `#[device] mod` that might be a macro, which could rewrite the items after we read them.
pub fn check_module_attributes(attrs: &[syn::Attribute]) -> syn::Result<()> {
    let is_inert = |attr: &&syn::Attribute| {
        let is_for_modules = ["device", "macro_use", "path"].iter().any(|name| attr.path().is_ident(name));
        is_for_modules || is_built_in_and_inert(attr) || tool_of(attr).is_some()
    };
    let Some(attr) = attrs.iter().find(|attr| !is_inert(attr)) else { return Ok(()) };
    let names: Vec<_> = attr.path().segments.iter().map(|segment| segment.ident.to_string()).collect();
    Err(syn::Error::new_spanned(attr.path(), Refusal::Attribute(names.join("::"))))
}

fn is_known_derive(name: &syn::Ident) -> bool {
    crate::front::resolve::link::DERIVES.iter().any(|derive| name == derive)
}

impl Parser<'_> {
    /// Refuses any attribute that might be a macro, whose work we would not see.
    pub(super) fn inert(&mut self, attrs: &[syn::Attribute]) -> Result<()> {
        attrs.iter().try_for_each(|attr| self.inert_one(attr))
    }

    /// Does the work of [`inert`](Self::inert) for a struct or an enum. After another crate's derive, a plain name may
    /// be that derive's own attribute.
    pub(super) fn inert_on_type(&mut self, attrs: &[syn::Attribute]) -> Result<()> {
        let mut has_foreign_derive = false;
        for attr in attrs {
            match attr.path().get_ident().map(ToString::to_string).as_deref() {
                Some("derive") => {
                    let derives = self.listed::<syn::Path>(std::slice::from_ref(attr), "derive")?;
                    let is_known = |path: &syn::Path| path.segments.last().is_some_and(|it| is_known_derive(&it.ident));
                    let Some(foreign) = derives.iter().find(|path| !is_known(path)) else { continue };
                    // It may write methods, and rustc can be asked about those only for a type that a module has.
                    if self.scopes.len() > 1 {
                        return self.refuse(foreign, Refusal::LocalDerive);
                    }
                    has_foreign_derive = true;
                }
                Some("repr" | "non_exhaustive") => {}
                Some(_) if has_foreign_derive => {}
                _ => self.inert_one(attr)?,
            }
        }
        Ok(())
    }

    fn inert_one(&mut self, attr: &syn::Attribute) -> Result<()> {
        if let Some(tool) = tool_of(attr).filter(|tool| !self.is_declared(Namespace::Type, &name_of(tool))) {
            let at = self.loc(tool.span());
            self.assume(BuiltInKind::Tool, name_of(tool), at);
            return Ok(());
        }
        let names: Vec<_> = attr.path().segments.iter().map(|segment| segment.ident.to_string()).collect();
        let why = match names.last().map(String::as_str) {
            _ if is_built_in_and_inert(attr) => return Ok(()),
            Some("unroll") => Refusal::UnrollTarget,
            Some("kernel") => Refusal::NestedKernel,
            _ => Refusal::Attribute(names.join("::")),
        };
        self.refuse(attr.path(), why)
    }

    pub(super) fn unroll(&mut self, attrs: &[syn::Attribute]) -> Result<Unroll> {
        let mut unroll = Unroll::Auto;
        for attr in attrs {
            if !attr.path().is_ident("unroll") {
                self.inert_one(attr)?;
            } else if let syn::Meta::Path(_) = attr.meta {
                unroll = Unroll::Full;
            } else if let Ok(times @ 1..=MAX_UNROLL) = attr.parse_args().and_then(|n: syn::LitInt| n.base10_parse()) {
                unroll = Unroll::By(times);
            } else {
                return self.refuse(attr.path(), Refusal::UnrollCount(MAX_UNROLL));
            }
        }
        Ok(unroll)
    }

    pub(super) fn repr(&mut self, attrs: &[syn::Attribute]) -> Result<Repr> {
        let mut repr = Repr::default();
        for hint in self.listed::<syn::Meta>(attrs, "repr")? {
            match &*hint.path().get_ident().map(name_of).unwrap_or_default() {
                "C" => repr.is_c = true,
                "transparent" => (repr.is_c, repr.is_transparent) = (true, true),
                "packed" => return self.refuse(&hint, Refusal::Packed),
                "align" => {
                    let bytes = hint.require_list().and_then(|list| list.parse_args::<syn::LitInt>()?.base10_parse());
                    repr.align = repr.align.max(Some(self.syntax(bytes)?));
                }
                "Rust" => {}
                name if let Some(int) = Prim::named(name) => repr.int = Some(int),
                name => return self.refuse(&hint, Refusal::Attribute(format!("repr({name})"))),
            }
        }
        Ok(repr)
    }

    /// The arguments of every `#[name(a, b)]`.
    pub(super) fn listed<T: syn::parse::Parse>(&mut self, attrs: &[syn::Attribute], name: &str) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for attr in attrs.iter().filter(|attr| attr.path().is_ident(name)) {
            all.extend(self.syntax(attr.parse_args_with(Punctuated::<T, Token![,]>::parse_terminated))?);
        }
        Ok(all)
    }
}
