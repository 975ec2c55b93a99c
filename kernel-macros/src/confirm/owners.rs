//! Finds the items that own a body or a declaration, and puts the checks into them.

use std::{
    collections::{HashMap, HashSet},
    mem,
};

use kernel_compiler::{
    front::{
        SYMBOL_ATTRIBUTE,
        confirm::{OwnerClaims, OwnerKeys},
    },
    source::SourceMap,
};
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{
    ext::IdentExt,
    visit_mut::{self, VisitMut},
};

use super::{allow_all, checked, checks, copy, identity::Marker, probes, prologue};
use crate::source::{self, RemoveOurAttributes};

/// The word that stands for the checked body in a [`Draft`]'s frame.
pub(super) const BODY: &str = "__checked_body";

/// An item that can hold checks: a function, a constant, a type, a trait or an impl.
pub(crate) struct Owner<'a> {
    pub(crate) key: &'a str,
    pub(crate) name: &'a Ident,
    pub(crate) placement: Placement<'a>,
    /// Makes the copy to be checked. A method that returns an `impl Trait` is visited twice, and has a draft only as an
    /// [`Placement::Item`].
    pub(crate) draft: Option<&'a dyn Fn() -> Draft>,
}

/// Where an owner's checks go.
pub(crate) enum Placement<'a> {
    /// The checks are statements at the start of this function.
    Function(&'a syn::Signature, &'a syn::Block),
    /// The checks are statements at the start of this constant's value.
    Constant(&'a syn::Expr),
    /// The checks are an item beside the owner.
    Item,
}

/// A body that is yet to get its checks, and the code that goes around it.
pub(crate) struct Draft {
    pub(super) body: syn::Block,
    pub(super) frame: TokenStream,
}

impl ToTokens for Draft {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { body, frame } = self;
        tokens.extend(quote!(#body { #frame }));
    }
}

/// Puts what `checks` gives for each owner into the items, or among the items that this returns.
pub(crate) fn instrument(items: &mut [syn::Item], checks: impl FnMut(Owner<'_>) -> Option<TokenStream>) -> TokenStream {
    let mut owners = Owners { keys: OwnerKeys::default(), checks, beside: Vec::new(), members: Members::default() };
    for item in items {
        RemoveOurAttributes.visit_item_mut(item);
        owners.visit_item_mut(item);
    }
    owners.beside.into_iter().collect()
}

/// A function with the kernel's signature and a checked copy of its body. It takes the claims that it has placed.
pub(crate) fn checked_kernel_copy(
    kernel: &syn::ItemFn,
    block_sizes: impl Iterator<Item = syn::Expr>,
    claims: &mut HashMap<String, OwnerClaims, impl std::hash::BuildHasher>,
    sources: &SourceMap,
) -> TokenStream {
    let mut checks = |key: &str, draft: &dyn Fn() -> Draft| {
        let claims = claims.remove(key)?;
        let prologue = prologue(&claims, sources);
        Some(checked(draft(), claims.sites, &prologue))
    };
    let (mut keys, mut body) = (OwnerKeys::default(), (*kernel.block).clone());
    let key = key_of(&mut keys, &kernel.sig.ident);
    RemoveOurAttributes.visit_block_mut(&mut body);
    Owners {
        keys,
        checks: |owner: Owner<'_>| checks(owner.key, owner.draft?),
        beside: Vec::new(),
        members: Members::default(),
    }
    .visit_block_mut(&mut body);
    let mut constants = constants_in(&kernel.sig, VisitMut::visit_signature_mut);
    constants.extend(block_sizes.map(|size| copy::constant_statement(&size)));
    let draft = || Draft { body: with_statements(&constants, &body.stmts), frame: twin(&kernel.sig, false) };
    // The items in its body may have claims even if it has none.
    checks(&key, &draft).unwrap_or_else(|| checked(draft(), Default::default(), &TokenStream::new()))
}

/// The members of a block's or a module's inherent impls. rustc reports one that is defined twice, so the second gets no
/// hidden methods, which it would report too.
#[derive(Default)]
pub(super) struct Members(HashSet<String>);

impl Members {
    /// Adds a member, and tells whether it is the first of its name in an impl with this header.
    pub(super) fn is_new(&mut self, syn::ItemImpl { generics, self_ty, .. }: &syn::ItemImpl, name: &Ident) -> bool {
        let predicates = &generics.where_clause;
        self.0.insert(quote!(#generics #self_ty #predicates; #name).to_string())
    }
}

struct Owners<F> {
    keys: OwnerKeys,
    checks: F,
    /// The items to add to the block, the impl or the module that is being visited.
    beside: Vec<TokenStream>,
    members: Members,
}

impl<F: FnMut(Owner<'_>) -> Option<TokenStream>> Owners<F> {
    /// Puts a function's checks into its body. Gives the item that must go beside it, if it is a method that needs one.
    fn function(&mut self, signature: &syn::Signature, body: &mut syn::Block, is_method: bool) -> Option<TokenStream> {
        let (key, name) = (key_of(&mut self.keys, &signature.ident), &signature.ident);
        self.visit_block_mut(body);
        // The copy's closures are other types than the original's, and one function cannot return both.
        let is_impl = |token: &TokenTree| matches!(token, TokenTree::Ident(word) if word == "impl");
        let needs_twin = source::flatten(signature.output.to_token_stream()).iter().any(is_impl);
        let is_beside = needs_twin && is_method;
        let draft = || {
            // A copy inside the function sees its items, and a second `impl` would conflict with the first.
            let stmts = body.stmts.iter().filter(|stmt| is_beside || !matches!(stmt, syn::Stmt::Item(_)));
            let (allow, placeholder) = (allow_all(), placeholder());
            let frame =
                if needs_twin { twin(signature, is_method) } else { quote!(#allow let () = return #placeholder;) };
            Draft { body: with_statements(&constants_in(signature, VisitMut::visit_signature_mut), stmts), frame }
        };
        let owner =
            |placement, has_draft: bool| Owner { key: &key, name, placement, draft: has_draft.then_some(&draft) };
        let beside = is_beside.then(|| (self.checks)(owner(Placement::Item, true))).flatten();
        if let Some(checks) = (self.checks)(owner(Placement::Function(signature, body), !is_beside)) {
            body.stmts.insert(
                0,
                syn::Stmt::Expr(syn::Expr::Verbatim(quote!(if false { #checks })), Some(Default::default())),
            );
        }
        beside
    }

    fn constant(&mut self, name: &Ident, ty: &syn::Type, value: &mut syn::Expr) {
        let key = key_of(&mut self.keys, name);
        self.visit_expr_mut(value);
        if copy::is_literal(value) {
            return;
        }
        let draft = || {
            let (allow, placeholder, tail) = (allow_all(), placeholder(), syn::Stmt::Expr(value.clone(), None));
            let body = with_statements(&constants_in(ty, VisitMut::visit_type_mut), [&tail]);
            Draft { body, frame: quote!(#allow let _: #ty = #placeholder;) }
        };
        if let Some(checks) =
            (self.checks)(Owner { key: &key, name, placement: Placement::Constant(value), draft: Some(&draft) })
        {
            let first = syn::Stmt::Expr(syn::Expr::Verbatim(quote!(if false { #checks })), Some(Default::default()));
            let block = with_statements(&[first, syn::Stmt::Expr(value.clone(), None)], []);
            *value = syn::Expr::Block(syn::ExprBlock { attrs: Vec::new(), label: None, block });
        }
    }

    /// Checks what a type or an impl declares outside any body, in an impl that has its generic parameters.
    fn declaration(
        &mut self,
        key: &str,
        name: &Ident,
        generics: &syn::Generics,
        ty: &TokenStream,
        constants: &[syn::Stmt],
    ) {
        if generics.params.is_empty() && constants.is_empty() {
            return;
        }
        let draft = || {
            let Marker { definition, ty: marker } = Marker::new(generics);
            let ((params, _, predicates), allow, placeholder) = (generics.split_for_impl(), allow_all(), placeholder());
            let frame = quote!(#allow const _: () = {
                #definition
                trait Check<Marker> { fn check(); }
                impl #params Check<#marker> for #ty #predicates { fn check() #placeholder }
            };);
            Draft { body: with_statements(constants, []), frame }
        };
        let checks = (self.checks)(Owner { key, name, placement: Placement::Item, draft: Some(&draft) });
        self.beside.extend(checks.map(|checks| quote!(const _: () = { #checks };)));
    }

    /// Checks the lengths and const arguments in an alias or a trait. Rust lets those use no generic parameter.
    fn constants_of(&mut self, name: &Ident, constants: &[syn::Stmt]) {
        let key = key_of(&mut self.keys, name);
        self.declaration(&key, name, &syn::Generics::default(), &quote!(()), constants);
    }

    fn adt(&mut self, name: &Ident, generics: &syn::Generics, constants: &[syn::Stmt]) {
        let (key, args) = (key_of(&mut self.keys, name), generics.split_for_impl().1);
        self.declaration(&key, name, generics, &quote!(#name #args), constants);
    }
}

impl<F: FnMut(Owner<'_>) -> Option<TokenStream>> VisitMut for Owners<F> {
    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        let (outer, members) = (mem::take(&mut self.beside), mem::take(&mut self.members));
        visit_mut::visit_block_mut(self, block);
        self.members = members;
        let items = mem::replace(&mut self.beside, outer).into_iter().map(syn::Item::Verbatim);
        block.stmts.splice(..0, items.map(syn::Stmt::Item));
    }

    fn visit_item_fn_mut(&mut self, it: &mut syn::ItemFn) {
        let is_marked = |name| it.attrs.iter().any(|attr| source::is_attribute(attr, name));
        if !is_marked("kernel") && !is_marked(SYMBOL_ATTRIBUTE) {
            self.function(&it.sig, &mut it.block, false);
        }
    }

    fn visit_item_const_mut(&mut self, it: &mut syn::ItemConst) {
        self.constant(&it.ident, &it.ty, &mut it.expr);
    }

    fn visit_item_struct_mut(&mut self, it: &mut syn::ItemStruct) {
        self.adt(&it.ident, &it.generics, &constants_in(it, VisitMut::visit_item_struct_mut));
    }

    fn visit_item_enum_mut(&mut self, it: &mut syn::ItemEnum) {
        self.adt(&it.ident, &it.generics, &constants_in(it, VisitMut::visit_item_enum_mut));
    }

    fn visit_item_type_mut(&mut self, it: &mut syn::ItemType) {
        self.constants_of(&it.ident, &constants_in(it, VisitMut::visit_item_type_mut));
    }

    fn visit_item_trait_mut(&mut self, it: &mut syn::ItemTrait) {
        // A member with a body is an owner itself.
        let has_body = |member: &syn::TraitItem| match member {
            syn::TraitItem::Fn(it) => it.default.is_some(),
            syn::TraitItem::Const(it) => it.default.is_some(),
            _ => false,
        };
        let members = mem::take(&mut it.items);
        let mut constants = constants_in(it, VisitMut::visit_item_trait_mut);
        for member in members.iter().filter(|member| !has_body(member)) {
            constants.extend(constants_in(member, VisitMut::visit_trait_item_mut));
        }
        it.items = members;
        self.constants_of(&it.ident, &constants);
        it.items.iter_mut().for_each(|member| self.visit_trait_item_mut(member));
    }

    fn visit_item_impl_mut(&mut self, it: &mut syn::ItemImpl) {
        let (start, mut members) = (it.impl_token.span.start(), mem::take(&mut it.items));
        let key = self.keys.next(start.line as u32, start.column as u32 + 1, "");
        let (mut constants, mut twins) = (constants_in(it, VisitMut::visit_item_impl_mut), Vec::new());
        // The compiler asks about markers only where the impl may not apply.
        let is_generic = it.generics.type_params().next().is_some() || it.generics.where_clause.is_some();
        let has_markers = it.trait_.is_none() && is_generic;
        for member in &mut members {
            let name = member_name(member).filter(|name| it.trait_.is_some() || self.members.is_new(it, name));
            twins.extend(name.filter(|_| has_markers).map(marker_beside));
            let is_new = name.is_some();
            match member {
                syn::ImplItem::Fn(member) => {
                    twins.extend(self.function(&member.sig, &mut member.block, true).filter(|_| is_new))
                }
                syn::ImplItem::Const(member) => self.constant(&member.ident, &member.ty, &mut member.expr),
                syn::ImplItem::Type(member) => constants.extend(constants_in(&member.ty, VisitMut::visit_type_mut)),
                _ => {}
            }
        }
        it.items = members.into_iter().chain(twins.into_iter().map(syn::ImplItem::Verbatim)).collect();
        let name = Ident::new("impl_", it.impl_token.span);
        self.declaration(&key, &name, &it.generics, &it.self_ty.to_token_stream(), &constants);
    }

    fn visit_trait_item_fn_mut(&mut self, it: &mut syn::TraitItemFn) {
        if let Some(body) = &mut it.default {
            self.function(&it.sig, body, false);
        }
    }

    fn visit_trait_item_const_mut(&mut self, it: &mut syn::TraitItemConst) {
        if let Some((_, value)) = &mut it.default {
            self.constant(&it.ident, &it.ty, value);
        }
    }

    fn visit_item_mod_mut(&mut self, _: &mut syn::ItemMod) {}
}

fn member_name(member: &syn::ImplItem) -> Option<&Ident> {
    match member {
        syn::ImplItem::Fn(it) => Some(&it.sig.ident),
        syn::ImplItem::Const(it) => Some(&it.ident),
        _ => None,
    }
}

/// Gives the hidden method that shows whether the bounds of a member's impl hold.
fn marker_beside(ident: &Ident) -> TokenStream {
    let (name, allow, checks) =
        (probes::impl_marker(&ident.unraw().to_string()), allow_all(), checks(Span::call_site()));
    quote!(#allow #[doc(hidden)] pub fn #name(&self) -> #checks::Found { #checks::Found })
}

fn key_of(keys: &mut OwnerKeys, name: &Ident) -> String {
    let start = name.span().start();
    keys.next(start.line as u32, start.column as u32 + 1, &name.unraw().to_string())
}

fn placeholder() -> Ident {
    Ident::new(BODY, Span::call_site())
}

/// A function that is never called, with this signature and the checked body.
fn twin(signature: &syn::Signature, is_method: bool) -> TokenStream {
    let name = signature.ident.unraw();
    let ident = if is_method { probes::hidden_method("check", &name.to_string()) } else { signature.ident.clone() };
    let (signature, allow, body) =
        (syn::Signature { ident, constness: None, ..signature.clone() }, allow_all(), placeholder());
    if is_method { quote!(#allow #signature #body) } else { quote!(#allow const _: () = { #signature #body };) }
}

fn with_statements<'a>(first: &'a [syn::Stmt], rest: impl IntoIterator<Item = &'a syn::Stmt>) -> syn::Block {
    syn::Block { brace_token: Default::default(), stmts: first.iter().chain(rest).cloned().collect() }
}

/// A statement for each length, const argument and discriminant in a node that has no body.
pub(super) fn constants_in<T: Clone>(node: &T, visit: fn(&mut Constants, &mut T)) -> Vec<syn::Stmt> {
    let mut constants = Constants(Vec::new());
    visit(&mut constants, &mut node.clone());
    constants.0
}

pub(super) struct Constants(Vec<syn::Stmt>);

impl VisitMut for Constants {
    fn visit_expr_mut(&mut self, expr: &mut syn::Expr) {
        if !copy::is_literal(expr)
            && !matches!(expr, syn::Expr::Path(it) if it.path.get_ident().is_some() && it.qself.is_none())
        {
            self.0.push(copy::constant_statement(expr));
        }
    }

    fn visit_attribute_mut(&mut self, _: &mut syn::Attribute) {}
}
