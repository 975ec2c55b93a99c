//! `#[cfg]`, `#[cfg_attr]` and `cfg!` inside an item, which reach a macro unevaluated.
//!
//! The item is emitted twice, under one of its predicates and under the opposite, each time with that predicate
//! replaced by its value and with the attribute put back. rustc keeps one and expands it again, until none is left.

use std::mem;

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::quote;
use syn::{
    Attribute, Token,
    punctuated::Punctuated,
    visit_mut::{self, VisitMut},
};

use crate::source::{self, regroup};

/// Gives the tokens that make rustc evaluate one of the item's `cfg` predicates, or `None` if all are `true` or `false`
/// already.
pub(crate) fn ask_rustc(attribute: &TokenStream, item: &TokenStream) -> Option<TokenStream> {
    let mut unknown = None;
    rewrite(item.clone(), &mut |predicate| {
        if !matches!(&*predicate.to_string(), "true" | "false") {
            unknown.get_or_insert(predicate.clone());
        }
        predicate
    });
    let unknown = unknown?;
    let text = unknown.to_string();
    // Reading it puts real brackets where rustc would lose invisible ones.
    let item = source::parse(item.clone()).map_or_else(|_| item.clone(), |items| quote!(#(#items)*));
    let [yes, no] = [true, false].map(|value| {
        rewrite(item.clone(), &mut |predicate| if predicate.to_string() == text { quote!(#value) } else { predicate })
    });
    Some(quote!(#[cfg(#unknown)] #attribute #yes #[cfg(not(#unknown))] #attribute #no))
}

fn rewrite(tokens: TokenStream, replace: &mut impl FnMut(TokenStream) -> TokenStream) -> TokenStream {
    let mut tokens: Vec<_> = tokens.into_iter().collect();
    for position in 0..tokens.len() {
        let (before, [TokenTree::Group(group), ..]) = tokens.split_at_mut(position) else { continue };
        let inside: Vec<_> = group.stream().into_iter().collect();
        let stream = match (&*before, &inside[..]) {
            ([.., TokenTree::Ident(name), TokenTree::Punct(bang)], _) if name == "cfg" && bang.as_char() == '!' => {
                with_predicate(group, replace).stream()
            }
            ([.., TokenTree::Punct(_)], [TokenTree::Ident(name), TokenTree::Group(args)])
                if group.delimiter() == Delimiter::Bracket && (name == "cfg" || name == "cfg_attr") =>
            {
                let args = with_predicate(args, replace);
                quote!(#name #args)
            }
            _ => rewrite(group.stream(), replace),
        };
        *group = regroup(group, stream);
    }
    tokens.into_iter().collect()
}

/// Gives an attribute's arguments with the first, which is the predicate, replaced. A `cfg_attr` may hold more such attributes.
fn with_predicate(args: &Group, replace: &mut impl FnMut(TokenStream) -> TokenStream) -> Group {
    let mut tokens: Vec<_> = args.stream().into_iter().collect();
    let comma = tokens.iter().position(|token| matches!(token, TokenTree::Punct(it) if it.as_char() == ','));
    let end = comma.unwrap_or(tokens.len());
    let (predicate, rest) = tokens.split_at_mut(end);
    for position in 0..rest.len() {
        if let ([.., TokenTree::Ident(name)], [TokenTree::Group(inner), ..]) = rest.split_at_mut(position)
            && (name == "cfg" || name == "cfg_attr")
        {
            *inner = with_predicate(inner, replace);
        }
    }
    let predicate = replace(predicate.iter().cloned().collect());
    regroup(args, quote!(#predicate #(#rest)*))
}

/// Applies the predicates, which are all `true` or `false` by now. The compiler refuses any that is left.
pub(crate) struct Strip;

/// Applies the `cfg` attributes in the list, and tells whether the node that has them stays.
fn apply(attrs: &mut Vec<Attribute>) -> bool {
    let mut stays = true;
    let mut queue: Vec<_> = mem::take(attrs).into_iter().rev().collect();
    while let Some(attr) = queue.pop() {
        let parsed = attr.parse_args_with(|input: syn::parse::ParseStream<'_>| {
            let (value, _) = (input.parse::<syn::LitBool>()?.value, input.parse::<Option<Token![,]>>()?);
            Ok((value, Punctuated::<syn::Meta, Token![,]>::parse_terminated(input)?))
        });
        match parsed {
            Ok((value, _)) if attr.path().is_ident("cfg") => stays &= value,
            Ok((value, metas)) if attr.path().is_ident("cfg_attr") => {
                queue.extend(metas.into_iter().rev().filter(|_| value).map(|meta| Attribute { meta, ..attr.clone() }));
            }
            _ => attrs.push(attr),
        }
    }
    stays
}

/// The attributes of whichever of these variants a node is.
macro_rules! attrs_of {
    ($node:expr, $enum:ident: $($variant:ident)*) => {
        match $node {
            $(syn::$enum::$variant(it) => Some(&mut it.attrs),)*
            #[allow(unreachable_patterns, reason = "some enums have no other variant")]
            _ => None,
        }
    };
}

fn item_stays(item: &mut syn::Item) -> bool {
    attrs_of!(item, Item: Const Enum Fn Impl Macro Mod Static Struct Trait Type Union Use).is_none_or(apply)
}

fn expr_stays(expr: &mut syn::Expr) -> bool {
    attrs_of!(expr, Expr: Array Block Break Call Closure Continue Field ForLoop If Index Lit Loop Macro Match MethodCall
        Paren Path Reference Return Struct Try Tuple Unary Unsafe While Assign Binary Cast)
    .is_none_or(apply)
}

fn retain<T>(list: &mut Punctuated<T, Token![,]>, mut stays: impl FnMut(&mut T) -> bool) {
    *list = mem::take(list).into_pairs().filter_map(|mut pair| stays(pair.value_mut()).then_some(pair)).collect();
}

impl VisitMut for Strip {
    fn visit_file_mut(&mut self, file: &mut syn::File) {
        file.items.retain_mut(item_stays);
        visit_mut::visit_file_mut(self, file);
    }

    fn visit_item_mod_mut(&mut self, it: &mut syn::ItemMod) {
        apply(&mut it.attrs);
        it.content.iter_mut().for_each(|(_, items)| items.retain_mut(item_stays));
        visit_mut::visit_item_mod_mut(self, it);
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        block.stmts.retain_mut(|stmt| match stmt {
            syn::Stmt::Local(it) => apply(&mut it.attrs),
            syn::Stmt::Macro(it) => apply(&mut it.attrs),
            syn::Stmt::Item(item) => item_stays(item),
            syn::Stmt::Expr(expr, _) => expr_stays(expr),
        });
        visit_mut::visit_block_mut(self, block);
    }

    fn visit_item_impl_mut(&mut self, it: &mut syn::ItemImpl) {
        it.items.retain_mut(|item| attrs_of!(item, ImplItem: Const Fn Type Macro).is_none_or(apply));
        visit_mut::visit_item_impl_mut(self, it);
    }

    fn visit_item_trait_mut(&mut self, it: &mut syn::ItemTrait) {
        it.items.retain_mut(|item| attrs_of!(item, TraitItem: Const Fn Type Macro).is_none_or(apply));
        visit_mut::visit_item_trait_mut(self, it);
    }

    fn visit_item_enum_mut(&mut self, it: &mut syn::ItemEnum) {
        retain(&mut it.variants, |variant| apply(&mut variant.attrs));
        visit_mut::visit_item_enum_mut(self, it);
    }

    fn visit_fields_mut(&mut self, fields: &mut syn::Fields) {
        match fields {
            syn::Fields::Named(syn::FieldsNamed { named: list, .. })
            | syn::Fields::Unnamed(syn::FieldsUnnamed { unnamed: list, .. }) => retain(list, |it| apply(&mut it.attrs)),
            syn::Fields::Unit => {}
        }
        visit_mut::visit_fields_mut(self, fields);
    }

    fn visit_signature_mut(&mut self, it: &mut syn::Signature) {
        retain(&mut it.inputs, |input| attrs_of!(input, FnArg: Typed).is_none_or(apply));
        visit_mut::visit_signature_mut(self, it);
    }

    fn visit_generics_mut(&mut self, it: &mut syn::Generics) {
        retain(&mut it.params, |param| attrs_of!(param, GenericParam: Type Const Lifetime).is_none_or(apply));
        visit_mut::visit_generics_mut(self, it);
    }

    fn visit_pat_struct_mut(&mut self, it: &mut syn::PatStruct) {
        retain(&mut it.fields, |field| apply(&mut field.attrs));
        visit_mut::visit_pat_struct_mut(self, it);
    }

    fn visit_expr_mut(&mut self, expr: &mut syn::Expr) {
        match expr {
            syn::Expr::Closure(it) => retain(&mut it.inputs, |input| {
                attrs_of!(input, Pat: Type Ident Wild Tuple TupleStruct Struct Reference Slice Paren).is_none_or(apply)
            }),
            syn::Expr::Match(it) => it.arms.retain_mut(|arm| apply(&mut arm.attrs)),
            syn::Expr::Struct(it) => retain(&mut it.fields, |field| apply(&mut field.attrs)),
            syn::Expr::Array(syn::ExprArray { elems: list, .. })
            | syn::Expr::Tuple(syn::ExprTuple { elems: list, .. })
            | syn::Expr::Call(syn::ExprCall { args: list, .. })
            | syn::Expr::MethodCall(syn::ExprMethodCall { args: list, .. }) => retain(list, expr_stays),
            _ => {}
        }
        visit_mut::visit_expr_mut(self, expr);
    }
}
