//! Turns syn's tree into ours. Nothing is dropped silently: what has no case here is refused at its token.

mod attrs;
mod condition;
mod control;
mod derive;
mod expr;
mod format;
mod item;
mod macros;
mod pat;
mod ptx;
mod scope;
mod ty;

use proc_macro2::Span;
use syn::{ext::IdentExt, spanned::Spanned};

pub use self::attrs::{check_module_attributes, tool_of};
pub(crate) use self::item::visibility;
use self::scope::{BodyState, ItemScope, Scope};
use super::{ast::*, declarations::Declared, options::Options};
use crate::{
    diagnostic::Diagnostic,
    front::error::{Refusal, Result},
    source::{Loc, SourceMap},
};

/// How deep expressions, patterns and types may nest, so that no later stage overflows the compiler's stack.
pub(crate) const MAX_NESTING: usize = 256;

/// Whose code is being read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    User,
    /// The library, which may use `#[each]` and `#[marker]`, and has no source positions of its own.
    Library,
}

pub(crate) fn parse_unit(
    items: &[syn::Item],
    kernel: Option<(&syn::Ident, &Options)>,
    instances: &[syn::Expr],
    origin: Origin,
    sources: &mut SourceMap,
) -> std::result::Result<Unit, Vec<Diagnostic>> {
    let mut parser = Parser {
        sources,
        origin,
        unit: Unit::default(),
        errors: Vec::new(),
        scopes: vec![Scope::default()],
        item: ItemScope::default(),
        body: BodyState::default(),
        depth: 0,
        is_written: origin == Origin::User,
        is_asking: false,
    };
    parser.unit.is_before_2021 = origin == Origin::User && crate::profile::is_before_edition_2021();
    parser.items(&items.iter().collect::<Vec<_>>());
    let result = kernel.map(|(name, options)| parser.kernel_options(name, options)).transpose();
    parser.unit.kernel = parser.recover(result).flatten();
    for path in instances {
        let result = parser.anonymous_const(&syn::parse_quote!({ #path; }), Type::Tuple(Vec::new()));
        let instance = parser.recover(result);
        parser.unit.instances.extend(instance);
    }
    if parser.errors.is_empty() { Ok(parser.unit) } else { Err(parser.errors) }
}

struct Parser<'a> {
    sources: &'a mut SourceMap,
    origin: Origin,
    unit: Unit,
    errors: Vec<Diagnostic>,
    scopes: Vec<Scope>,
    item: ItemScope,
    body: BodyState,
    depth: usize,
    /// Whether the code being read is in the user's source, and not the library's or a derive's.
    is_written: bool,
    /// Whether the path being resolved may well lead nowhere.
    is_asking: bool,
}

impl Parser<'_> {
    fn loc(&mut self, span: Span) -> Loc {
        match self.origin {
            Origin::User => self.sources.locate(span),
            Origin::Library => Loc::default(),
        }
    }

    fn segment_name(&mut self, ident: &syn::Ident) -> Name {
        self.sources.name_dollar_crate(ident).unwrap_or_else(|| name_of(ident))
    }

    /// Numbers the next site. Those inside it must have been read.
    fn site(&mut self, span: Span, kind: TokenKind) -> Option<Site> {
        self.is_written.then(|| {
            let at = self.loc(span);
            self.unit.tokens.push((at, kind));
            Site(self.unit.tokens.len() as u32 - 1)
        })
    }

    fn next_site(&self) -> Site {
        Site(self.unit.tokens.len() as u32)
    }

    fn kernel_options(&mut self, name: &syn::Ident, options: &Options) -> Result<KernelOptions> {
        let position = self.unit.items.iter().position(|item| item.name == name_of(name) && item.reach != Reach::Inner);
        let Some(position) = position else { return self.refuse(name, Refusal::NotKernel(name.to_string())) };
        let params = self.unit.items[position].generics.params.iter();
        let generics = params.clone().map(|param| param.name.clone()).collect();
        let constants = params.filter(|param| param.const_ty.is_some()).map(|param| param.name.clone()).collect();
        let item = ItemIndex(position as u32);
        self.item = ItemScope { index: Some(item), generics, constants, ..ItemScope::default() };
        let block = options.block_sizes().map(|size| self.anonymous_const(&size, Type::Infer)).collect::<Result<_>>();
        self.item = ItemScope::default();
        let Options { architectures, max_registers, min_blocks, cluster, toolchain, shared, .. } = options.clone();
        Ok(KernelOptions {
            item,
            is_in_module: Declared::find(&name.span().file(), &name_of(name)) == Some(Declared::InModule),
            block: block?,
            math: options.math(),
            architectures,
            max_registers,
            min_blocks,
            cluster,
            skips_measuring: options.skips_measuring,
            toolchain,
            shared,
        })
    }

    fn refuse<T>(&mut self, node: &impl Spanned, why: Refusal) -> Result<T> {
        Err(why.at(self.loc(node.span())))
    }

    fn syntax<T>(&mut self, parsed: syn::Result<T>) -> Result<T> {
        parsed.map_err(|error| {
            let at = self.loc(error.span());
            Refusal::Syntax(error).at(at)
        })
    }

    /// Keeps an error for later, so that one build reports them all.
    fn recover<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.errors.push(*error)).ok()
    }

    fn nested<T>(&mut self, node: &impl Spanned, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return self.refuse(node, Refusal::Nesting(MAX_NESTING));
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }
}

fn name_of(ident: &syn::Ident) -> Name {
    ident.unraw().to_string().into()
}

fn member_name(member: &syn::Member) -> Name {
    match member {
        syn::Member::Named(ident) => name_of(ident),
        syn::Member::Unnamed(index) => index.index.to_string().into(),
    }
}

/// Tells whether a name starts with a capital, as types, traits, variants and constants do, and modules and variables
/// do not.
fn is_capitalised(name: &str) -> bool {
    name.trim_start_matches('_').starts_with(char::is_uppercase)
}
