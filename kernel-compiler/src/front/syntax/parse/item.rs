//! Items, and the names that they declare.

use std::{mem, rc::Rc};

use proc_macro2::Span;
use syn::spanned::Spanned;

use super::{
    Origin, Parser, name_of,
    scope::{Declared, ItemScope, Namespace, RawPath, Scope},
    ty::{ImplTrait, mutability, type_at},
};
use crate::{
    front::{
        SYMBOL_ATTRIBUTE,
        error::{Expected, Refusal, Result},
        syntax::ast::*,
        types::ty::Prim,
    },
    source::Loc,
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Imports {
    Named,
    Globs,
}

pub(crate) fn visibility(written: &syn::Visibility) -> Visibility {
    match written {
        syn::Visibility::Public(_) => Visibility::Public,
        syn::Visibility::Restricted(it) if it.path.is_ident("crate") => Visibility::Crate,
        syn::Visibility::Restricted(it) => {
            let names = it.path.segments.iter().map(|segment| name_of(&segment.ident));
            Visibility::Within(names.filter(|name| &**name != "self").collect())
        }
        syn::Visibility::Inherited => Visibility::Within(Vec::new()),
    }
}

impl Parser<'_> {
    /// Declares the items of a module or a block in the innermost scope, then reads them.
    pub(super) fn items(&mut self, items: &[&syn::Item]) {
        let outer = mem::take(&mut self.item);
        let indices: Vec<_> = items.iter().map(|item| self.declare(item)).collect();
        // A name that is imported by itself hides one that a glob imports, whichever comes first.
        for pass in [Imports::Named, Imports::Globs] {
            for item in items {
                if let syn::Item::Use(it) = item {
                    let prefix = RawPath { is_absolute: it.leading_colon.is_some(), segments: Vec::new() };
                    let first = self.innermost().private_imports.len();
                    let result = self.import(&it.tree, prefix, items, pass);
                    if !matches!(it.vis, syn::Visibility::Inherited) {
                        self.innermost().private_imports.truncate(first);
                    }
                    self.recover(result);
                }
            }
        }
        for (item, index) in items.iter().zip(indices) {
            let result = self.item(item, index);
            self.recover(result);
        }
        // What a module imports and never names may be a trait that it wants for its methods.
        for path in mem::take(&mut self.innermost().private_imports) {
            self.is_asking = true;
            let imported = self.resolve(path, Namespace::Type);
            self.is_asking = false;
            self.unit.block_imports.push((imported, Site(0)..Site(u32::MAX)));
        }
        self.item = outer;
    }

    fn declare(&mut self, item: &syn::Item) -> Option<ItemIndex> {
        use Namespace::{Type, Value};
        let (ident, visibility, namespaces): (_, _, &[_]) = match item {
            syn::Item::Fn(it) => (&it.sig.ident, &it.vis, &[Value]),
            syn::Item::Const(it) => (&it.ident, &it.vis, &[Value]),
            syn::Item::Struct(it) if !matches!(it.fields, syn::Fields::Named(_)) => {
                (&it.ident, &it.vis, &[Type, Value])
            }
            syn::Item::Struct(it) => (&it.ident, &it.vis, &[Type]),
            syn::Item::Enum(it) => (&it.ident, &it.vis, &[Type]),
            syn::Item::Trait(it) => (&it.ident, &it.vis, &[Type]),
            syn::Item::Type(it) => (&it.ident, &it.vis, &[Type]),
            _ => return None,
        };
        let index = self.reserve(name_of(ident), ident.span());
        if self.scopes.len() == 1 && ident != "_" {
            let item = &mut self.unit.items[index.0 as usize];
            item.visibility = self::visibility(visibility);
            item.reach = if item.visibility == Visibility::Public { Reach::Public } else { Reach::Crate };
        }
        for &namespace in namespaces {
            self.innermost().items.insert((namespace, name_of(ident)), Declared::Item(index));
        }
        Some(index)
    }

    fn import(&mut self, tree: &syn::UseTree, mut path: RawPath, siblings: &[&syn::Item], pass: Imports) -> Result<()> {
        let (ident, alias) = match tree {
            syn::UseTree::Path(it) => (&it.ident, None),
            syn::UseTree::Name(it) => (&it.ident, None),
            syn::UseTree::Rename(it) => (&it.ident, Some(name_of(&it.rename))),
            syn::UseTree::Group(it) => {
                return it.items.iter().try_for_each(|tree| self.import(tree, path.clone(), siblings, pass));
            }
            syn::UseTree::Glob(_) if pass == Imports::Globs => return self.import_glob(tree, path, siblings),
            syn::UseTree::Glob(_) => return Ok(()),
        };
        // `use a::b::{self}` imports only the module or the type.
        let is_type_only = ident == "self" && !path.segments.is_empty();
        if !is_type_only {
            path.segments.push(Segment {
                name: self.segment_name(ident),
                args: GenericArgs::default(),
                at: self.loc(ident.span()),
            });
        }
        if let syn::UseTree::Path(it) = tree {
            return self.import(&it.tree, path, siblings, pass);
        }
        if pass == Imports::Globs {
            return Ok(());
        }
        self.check_import_start(&path)?;
        let last = path.segments[path.segments.len() - 1].name.clone();
        let has_value =
            |scope: &Scope| matches!(scope.items.get(&(Namespace::Value, last.clone())), Some(Declared::Item(_)));
        let is_own_value = path.segments.len() == 1 && self.scopes.iter().any(has_value);
        let may_be_trait = super::is_capitalised(&last) && !is_own_value;
        if self.scopes.len() > 1 && may_be_trait {
            // It may be a trait that is imported only for its methods, and it has to be gathered all the same.
            let imported = self.resolve(path.clone(), Namespace::Type);
            self.innermost().imported.push(imported);
        } else if may_be_trait && !path.segments.iter().rev().skip(1).any(|it| super::is_capitalised(&it.name)) {
            self.innermost().private_imports.push(path.clone());
        }
        let namespaces = [Namespace::Type, Namespace::Value];
        self.declare_import(alias.unwrap_or(last), &path, &namespaces[..if is_type_only { 1 } else { 2 }]);
        Ok(())
    }

    /// Refuses an import that starts at the crate's root in edition 2015, and where it stands in every later one.
    fn check_import_start(&self, path: &RawPath) -> Result<()> {
        let Segment { name, at, .. } = &path.segments[0];
        let is_anchored = path.is_absolute
            || name.starts_with("$crate")
            || matches!(&**name, "crate" | "self" | "super" | "core" | "std" | "kernel_runtime");
        if self.origin == Origin::User && !is_anchored && crate::profile::is_edition_2015() {
            return Err(Refusal::ImportFromRoot.at(*at));
        }
        Ok(())
    }

    fn declare_import(&mut self, name: Name, path: &RawPath, namespaces: &[Namespace]) {
        for &namespace in namespaces {
            self.innermost().items.entry((namespace, name.clone())).or_insert_with(|| Declared::Import(path.clone()));
        }
    }

    /// Imports the variants of an enum that is declared alongside. In a module, rustc resolves any other glob for us.
    fn import_glob(&mut self, glob: &syn::UseTree, path: RawPath, siblings: &[&syn::Item]) -> Result<()> {
        let at = self.loc(glob.span());
        let names: Vec<_> = path.segments.iter().map(|it| &*it.name).filter(|&name| name != "self").collect();
        let variants = siblings.iter().find_map(|item| match item {
            syn::Item::Enum(it) if names == [&*name_of(&it.ident)] => Some(&it.variants),
            _ => None,
        });
        if variants.is_none() && self.scopes.len() > 1 {
            return Err(Refusal::GlobImport.at(at));
        }
        for variant in variants.into_iter().flatten() {
            self.check_import_start(&path)?;
            let mut path = path.clone();
            path.segments.push(Segment { name: name_of(&variant.ident), args: GenericArgs::default(), at });
            let namespaces = [Namespace::Type, Namespace::Value];
            let is_braced = matches!(variant.fields, syn::Fields::Named(_));
            self.declare_import(name_of(&variant.ident), &path, &namespaces[..if is_braced { 1 } else { 2 }]);
        }
        Ok(())
    }

    fn item(&mut self, item: &syn::Item, index: Option<ItemIndex>) -> Result<()> {
        match (item, index) {
            (syn::Item::Fn(it), Some(index)) => self.function(index, &it.attrs, &it.sig, Some(&it.block)),
            (syn::Item::Const(it), Some(index)) => self.constant(index, &it.attrs, &it.ty, Some(&it.expr)),
            (syn::Item::Type(it), Some(index)) => {
                self.inert(&it.attrs)?;
                self.add_owner(index);
                self.define(index, &it.generics, |this, _| Ok(ItemKind::Alias(this.ty(&it.ty)?)))
            }
            (syn::Item::Struct(it), Some(index)) => self.adt(index, &it.clone().into()),
            (syn::Item::Enum(it), Some(index)) => self.adt(index, &it.clone().into()),
            (syn::Item::Trait(it), Some(index)) => self.trait_(index, it),
            (syn::Item::Impl(it), _) => self.impl_(it),
            (syn::Item::Use(it), _) => self.inert(&it.attrs),
            (syn::Item::Static(it), _) => self.refuse(&it.static_token, Refusal::Static),
            (syn::Item::Union(it), _) => self.refuse(&it.union_token, Refusal::Union),
            (syn::Item::Mod(it), _) => self.refuse(&it.mod_token, Refusal::NestedModule),
            (syn::Item::ExternCrate(_) | syn::Item::ForeignMod(_), _) => self.refuse(item, Refusal::Extern),
            (syn::Item::Macro(it), _) => self.refuse_macro(&it.mac),
            _ => self.refuse(item, Refusal::UnknownSyntax),
        }
    }

    /// Makes room for a child of the item being read, to be filled by [`define`](Self::define).
    fn reserve(&mut self, name: Name, span: Span) -> ItemIndex {
        let at = self.loc(span);
        self.reserve_at(name, at)
    }

    fn reserve_at(&mut self, name: Name, at: Loc) -> ItemIndex {
        let (generics, kind) = (Rc::default(), Rc::new(ItemKind::Alias(Type::Never)));
        let parent = self.item.index;
        self.unit.items.push(Item {
            name,
            at,
            parent,
            reach: Reach::Inner,
            visibility: Visibility::Public,
            scope: None,
            site: None,
            each: Vec::new(),
            generics,
            kind,
        });
        ItemIndex(self.unit.items.len() as u32 - 1)
    }

    fn define(
        &mut self,
        index: ItemIndex,
        written: &syn::Generics,
        parse: impl FnOnce(&mut Self, &mut Generics) -> Result<ItemKind>,
    ) -> Result<()> {
        let inner = ItemScope { index: Some(index), ..self.item.clone() };
        let outer = (mem::replace(&mut self.item, inner), mem::take(&mut self.body));
        let mut generics = Generics { inherited: self.item.generics.len() as u32, ..Generics::default() };
        let kind = self.generics(written, &mut generics).and_then(|()| parse(self, &mut generics));
        (self.item, self.body) = outer;
        let item = &mut self.unit.items[index.0 as usize];
        (item.generics, item.kind) = (Rc::new(generics), Rc::new(kind?));
        Ok(())
    }

    pub(super) fn anonymous_item(
        &mut self,
        at: Loc,
        parse: impl FnOnce(&mut Self) -> Result<ItemKind>,
    ) -> Result<ItemIndex> {
        let index = self.reserve_at("".into(), at);
        self.define(index, &syn::Generics::default(), |this, _| parse(this))?;
        Ok(index)
    }

    pub(super) fn anonymous_const(&mut self, expr: &syn::Expr, ty: Type) -> Result<ItemIndex> {
        let span = expr.span();
        let at = self.loc(span);
        let index = self.anonymous_item(at, |this| Ok(ItemKind::Const { ty, value: Some(this.const_body(expr)?) }))?;
        self.unit.items[index.0 as usize].site = self.site(span, TokenKind::Constant);
        Ok(index)
    }

    /// Notes that the macros can put checks in this item.
    fn add_owner(&mut self, index: ItemIndex) {
        self.unit.owners.extend(self.is_written.then_some(index));
    }

    fn constant(
        &mut self,
        index: ItemIndex,
        attrs: &[syn::Attribute],
        ty: &syn::Type,
        value: Option<&syn::Expr>,
    ) -> Result<()> {
        self.inert(attrs)?;
        if value.is_some() {
            self.add_owner(index);
        }
        self.define(index, &syn::Generics::default(), |this, _| {
            Ok(ItemKind::Const { ty: this.ty(ty)?, value: value.map(|expr| this.const_body(expr)).transpose()? })
        })
    }

    fn const_body(&mut self, expr: &syn::Expr) -> Result<Body> {
        let value = self.scoped(|this| this.expr(expr))?;
        Ok(self.finish_body(Vec::new(), value))
    }

    fn function(
        &mut self,
        index: ItemIndex,
        attrs: &[syn::Attribute],
        sig: &syn::Signature,
        block: Option<&syn::Block>,
    ) -> Result<()> {
        let (symbol, attrs) = match attrs {
            [rest @ .., last] if last.path().is_ident(SYMBOL_ATTRIBUTE) => {
                (Some(self.syntax(last.parse_args::<syn::LitStr>())?.value().into()), rest)
            }
            _ => (None, attrs),
        };
        let block = block.filter(|_| symbol.is_none());
        self.inert(attrs)?;
        if block.is_some() {
            self.add_owner(index);
        }
        if let Some(token) = &sig.asyncness {
            return self.refuse(token, Refusal::Async);
        }
        // A trait's function would have a different opaque type in each impl.
        let mut output_mode = if self.item.is_of_trait { ImplTrait::Refused } else { ImplTrait::Opaque };
        self.define(index, &sig.generics, |this, generics| {
            this.scoped(|this| {
                let inputs = sig.inputs.iter().map(|input| this.input(input, generics));
                let (params, inputs) = inputs.collect::<Result<(Vec<_>, Vec<_>)>>()?;
                // Their types are written, so there is nothing to confirm but the names in those.
                this.body.locals.iter_mut().for_each(|local| local.sites.clear());
                let output = this.output(&sig.output, &mut output_mode)?;
                let value = block.map(|block| this.block(block, None)).transpose()?;
                let body = value.map(|value| this.finish_body(params, value));
                let has_fn_traits = !matches!(sig.safety, syn::Safety::Unsafe(_)) && sig.abi.is_none();
                Ok(ItemKind::Fn(Function {
                    has_self: sig.receiver().is_some(),
                    has_fn_traits,
                    inputs,
                    output,
                    body,
                    symbol,
                }))
            })
        })
    }

    fn input(&mut self, input: &syn::FnArg, generics: &mut Generics) -> Result<(Pat, Type)> {
        let receiver = match input {
            syn::FnArg::Receiver(receiver) => receiver,
            syn::FnArg::Typed(it) => {
                self.inert(&it.attrs)?;
                let ty = self.ty_with(&it.ty, &mut ImplTrait::Param(generics))?;
                return Ok((self.irrefutable_pat(&it.pat)?, ty));
            }
        };
        let span = receiver.self_token.span;
        let self_ty = self.ty(&syn::parse_quote_spanned!(span=> Self))?;
        let ty = match &receiver.kind {
            syn::ReceiverKind::Value => self_ty,
            syn::ReceiverKind::Reference(_, _, token) => Type::Ref(mutability(token.is_some()), Box::new(self_ty)),
            syn::ReceiverKind::Typed(_, ty) => self.ty(ty)?,
            _ => return self.refuse(receiver, Refusal::UnknownSyntax),
        };
        let at = self.loc(span);
        let local = self.new_local("self".into(), at, receiver.mutability.is_some());
        self.declare_variable(&syn::Ident::new("self", span), local);
        Ok((Pat { kind: PatKind::Bind { local, by_ref: None, is_mut: false, inner: None }, at }, ty))
    }

    fn adt(&mut self, index: ItemIndex, input: &syn::DeriveInput) -> Result<()> {
        self.inert_on_type(&input.attrs)?;
        self.add_owner(index);
        self.define(index, &input.generics, |this, _| {
            let repr = this.repr(&input.attrs)?;
            let discriminant_ty = type_at(Root::Prim(repr.int.unwrap_or(Prim::Isize)), Loc::default());
            let (mut variants, is_enum) = (Vec::new(), matches!(input.data, syn::Data::Enum(_)));
            for shape in super::derive::shapes(input) {
                let names = shape.fields.members().map(|member| super::member_name(&member));
                let fields = names.zip(shape.fields).map(|(name, field)| Ok((name, this.ty(&field.ty)?)));
                variants.push(Variant {
                    name: name_of(shape.ident),
                    fields: fields.collect::<Result<_>>()?,
                    visibilities: (shape.fields.iter())
                        .map(|field| if is_enum { Visibility::Public } else { visibility(&field.vis) })
                        .collect(),
                    is_unit: matches!(shape.fields, syn::Fields::Unit),
                    is_braced: matches!(shape.fields, syn::Fields::Named(_)),
                    discriminant: (shape.discriminant.map(|expr| this.anonymous_const(expr, discriminant_ty.clone())))
                        .transpose()?,
                });
            }
            let is_non_exhaustive = input.attrs.iter().any(|attr| attr.path().is_ident("non_exhaustive"));
            Ok(ItemKind::Adt(Adt { is_enum, is_non_exhaustive, repr, variants }))
        })?;
        let is_written = mem::take(&mut self.is_written);
        let result = self.derives(input);
        self.is_written = is_written;
        result
    }

    fn trait_(&mut self, index: ItemIndex, it: &syn::ItemTrait) -> Result<()> {
        if self.origin == Origin::User {
            self.inert(&it.attrs)?;
        }
        self.add_owner(index);
        let mut written = it.generics.clone();
        let (span, supertraits) = (it.ident.span(), it.supertraits.clone());
        let mut this_type = syn::TypeParam::from(syn::Ident::new("Self", span));
        this_type.bounds = supertraits;
        written.params.insert(0, syn::GenericParam::Type(this_type));
        self.define(index, &written, |this, _| {
            this.item.is_of_trait = true;
            for member in &it.items {
                let result = this.trait_member(member);
                this.recover(result);
            }
            let is_marker = this.origin == Origin::Library && it.attrs.iter().any(|it| it.path().is_ident("marker"));
            Ok(ItemKind::Trait(if is_marker { TraitKind::Marker } else { TraitKind::Ordinary }))
        })
    }

    fn member(&mut self, ident: &syn::Ident) -> ItemIndex {
        self.reserve(name_of(ident), ident.span())
    }

    fn member_with(&mut self, ident: &syn::Ident, written: &syn::Visibility) -> ItemIndex {
        let index = self.member(ident);
        if !self.item.is_of_trait && self.origin == Origin::User {
            self.unit.items[index.0 as usize].visibility = visibility(written);
        }
        index
    }

    fn trait_member(&mut self, member: &syn::TraitItem) -> Result<()> {
        match member {
            syn::TraitItem::Fn(it) => {
                let index = self.member(&it.sig.ident);
                self.function(index, &it.attrs, &it.sig, it.default.as_ref())
            }
            syn::TraitItem::Const(it) => {
                let index = self.member(&it.ident);
                self.constant(index, &it.attrs, &it.ty, it.default.as_ref().map(|(_, expr)| expr))
            }
            syn::TraitItem::Type(it) => {
                let is_sized = !it.bounds.iter().any(super::ty::is_relaxed);
                self.associated_type(&it.ident, &it.generics, |this| {
                    Ok(ItemKind::Projection(Promise { bounds: this.bounds(&it.bounds)?, is_sized }))
                })
            }
            syn::TraitItem::Macro(it) => self.refuse_macro(&it.mac),
            _ => self.refuse(member, Refusal::UnknownSyntax),
        }
    }

    fn associated_type(
        &mut self,
        ident: &syn::Ident,
        generics: &syn::Generics,
        parse: impl FnOnce(&mut Self) -> Result<ItemKind>,
    ) -> Result<()> {
        if generics.params.len() != generics.lifetimes().count() {
            return self.refuse(generics, Refusal::GenericAssociatedType);
        }
        let index = self.member(ident);
        self.define(index, generics, |this, _| parse(this))
    }

    pub(super) fn impl_(&mut self, it: &syn::ItemImpl) -> Result<()> {
        let rows = self.each_rows(&it.attrs)?;
        let index = self.reserve("".into(), it.impl_token.span);
        self.add_owner(index);
        let result = self.define(index, &it.generics, |this, _| {
            let trait_ = match &it.trait_ {
                Some((path, _)) if path.segments.last().is_some_and(|last| last.ident == "Drop") => {
                    return this.refuse(path, Refusal::Drop);
                }
                Some((path, _)) => Some(this.path(None, path, Namespace::Type)?),
                None => None,
            };
            this.item.is_of_trait = trait_.is_some();
            for member in &it.items {
                let result = this.impl_member(member);
                this.recover(result);
            }
            Ok(ItemKind::Impl { trait_, self_ty: this.ty(&it.self_ty)? })
        });
        self.item.each.clear();
        self.copy_for_each(index, rows);
        result
    }

    fn impl_member(&mut self, member: &syn::ImplItem) -> Result<()> {
        match member {
            syn::ImplItem::Fn(it) => {
                let index = self.member_with(&it.sig.ident, &it.vis);
                self.function(index, &it.attrs, &it.sig, Some(&it.block))
            }
            syn::ImplItem::Const(it) => {
                let index = self.member_with(&it.ident, &it.vis);
                self.constant(index, &it.attrs, &it.ty, Some(&it.expr))
            }
            syn::ImplItem::Type(it) => {
                self.inert(&it.attrs)?;
                self.associated_type(&it.ident, &it.generics, |this| Ok(ItemKind::Alias(this.ty(&it.ty)?)))
            }
            syn::ImplItem::Macro(it) => self.refuse_macro(&it.mac),
            _ => self.refuse(member, Refusal::UnknownSyntax),
        }
    }

    /// Reads the library's `#[each(T = [i8, i16], U = [u8, u16])]`, which repeats an impl for each column.
    fn each_rows(&mut self, attrs: &[syn::Attribute]) -> Result<Vec<Vec<Prim>>> {
        if self.origin == Origin::User {
            return self.inert(attrs).map(|()| Vec::new());
        }
        let mut rows = Vec::new();
        for attr in attrs.chunks(1) {
            let lists = self.listed::<syn::MetaNameValue>(attr, "each")?;
            self.item.each = lists.iter().filter_map(|list| list.path.get_ident().map(name_of)).collect();
            let types = lists.iter().map(|list| crate::front::library::type_list(&list.value));
            let types = types.collect::<Option<Vec<_>>>().ok_or(Expected::Type.at(Loc::default()))?;
            let count = types.iter().map(Vec::len).max().unwrap_or(0);
            let pick = |list: &[Prim], row: usize| if let [only] = list { *only } else { list[row] };
            rows.extend((0..count).map(|row| types.iter().map(|list| pick(list, row)).collect()));
        }
        Ok(rows)
    }

    /// Replaces the items from `first` on with one copy for each row. The copies share their syntax.
    fn copy_for_each(&mut self, first: ItemIndex, rows: Vec<Vec<Prim>>) {
        if rows.is_empty() {
            return;
        }
        let original = self.unit.items.split_off(first.0 as usize);
        for each in rows {
            let shift = self.unit.items.len() as u32 - first.0;
            self.unit.items.extend(original.iter().map(|item| Item {
                parent: item.parent.map(|parent| ItemIndex(parent.0 + shift)),
                each: each.clone(),
                ..item.clone()
            }));
        }
    }
}
