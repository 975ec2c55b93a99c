//! Types, paths, bounds and generic parameters.

use syn::spanned::Spanned;

use super::{
    Parser, name_of,
    scope::{Namespace, RawPath},
};
use crate::{
    front::{
        error::{Refusal, Result},
        syntax::ast::*,
        types::ty::{Mutability, Prim},
    },
    source::Loc,
};

/// What an `impl Trait` would mean where a type is written.
pub(super) enum ImplTrait<'g> {
    Refused,
    Param(&'g mut Generics),
    Opaque,
}

pub(super) fn mutability(is_mutable: bool) -> Mutability {
    if is_mutable { Mutability::Mutable } else { Mutability::Shared }
}

pub(super) fn type_at(root: Root, at: Loc) -> Type {
    Type::Path(Box::new(Path { root, args: GenericArgs::default(), rest: Vec::new(), at }))
}

/// Whether the bound is `?Sized`.
pub(super) fn is_relaxed(bound: &syn::TypeParamBound) -> bool {
    matches!(bound, syn::TypeParamBound::Trait(it) if it.maybe.is_some())
}

/// Whether Rust gives the parameter a `Sized` bound. A trait's `Self` has none.
fn has_implicit_sized(param: &syn::TypeParam, generics: &syn::Generics) -> bool {
    let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let in_clause = predicates.filter_map(|predicate| match predicate {
        syn::WherePredicate::Type(syn::PredicateType { bounded_ty: syn::Type::Path(ty), bounds, .. }) => {
            ty.path.is_ident(&param.ident).then_some(bounds)
        }
        _ => None,
    });
    param.ident != "Self" && !param.bounds.iter().chain(in_clause.flatten()).any(is_relaxed)
}

impl Parser<'_> {
    pub(super) fn ty(&mut self, ty: &syn::Type) -> Result<Type> {
        self.ty_with(ty, &mut ImplTrait::Refused)
    }

    pub(super) fn ty_with(&mut self, ty: &syn::Type, mode: &mut ImplTrait<'_>) -> Result<Type> {
        self.nested(ty, |this| {
            let mut inner = |this: &mut Self, ty| this.ty_with(ty, mode).map(Box::new);
            Ok(match ty {
                syn::Type::Array(it) => Type::Array(inner(this, &it.elem)?, Box::new(this.const_arg(&it.len)?)),
                syn::Type::Slice(it) => Type::Slice(inner(this, &it.elem)?),
                syn::Type::Reference(it) => Type::Ref(mutability(it.mutability.is_some()), inner(this, &it.elem)?),
                syn::Type::Ptr(it) => {
                    let is_mutable = matches!(it.mutability, syn::PointerMutability::Mut(_));
                    Type::Ptr(mutability(is_mutable), inner(this, &it.elem)?)
                }
                syn::Type::Tuple(it) => {
                    Type::Tuple(it.elems.iter().map(|ty| this.ty_with(ty, mode)).collect::<Result<_>>()?)
                }
                syn::Type::Group(it) => *inner(this, &it.elem)?,
                syn::Type::Paren(it) => *inner(this, &it.elem)?,
                syn::Type::Infer(_) => Type::Infer,
                syn::Type::Never(_) => Type::Never,
                syn::Type::Path(it) => {
                    Type::Path(Box::new(this.path_with(it.qself.as_ref(), &it.path, Namespace::Type, mode)?))
                }
                syn::Type::ImplTrait(it) => this.impl_trait(it, mode)?,
                syn::Type::FnPtr(_) => return this.refuse(ty, Refusal::FnPointer),
                syn::Type::TraitObject(_) => return this.refuse(ty, Refusal::Dyn),
                syn::Type::Macro(it) => return this.refuse_macro(&it.mac),
                _ => return this.refuse(ty, Refusal::UnknownSyntax),
            })
        })
    }

    pub(super) fn output(&mut self, output: &syn::ReturnType, mode: &mut ImplTrait<'_>) -> Result<Type> {
        match output {
            syn::ReturnType::Default => Ok(Type::Tuple(Vec::new())),
            syn::ReturnType::Type(_, ty) => self.ty_with(ty, mode),
        }
    }

    fn impl_trait(&mut self, ty: &syn::TypeImplTrait, mode: &mut ImplTrait<'_>) -> Result<Type> {
        let at = self.loc(ty.impl_token.span);
        let bounds = self.bounds_with(&ty.bounds, mode)?;
        let is_sized = !ty.bounds.iter().any(is_relaxed);
        match mode {
            ImplTrait::Refused => Err(Refusal::ImplTrait.at(at)),
            ImplTrait::Opaque => {
                Ok(Type::Opaque(self.anonymous_item(at, |_| Ok(ItemKind::Opaque(Promise { bounds, is_sized })))?))
            }
            ImplTrait::Param(generics) => {
                let param = type_at(Root::Generic(self.item.generics.len() as u32), at);
                self.item.generics.push("impl".into());
                generics.params.push(GenericParam { name: "impl".into(), const_ty: None, is_sized, default: None });
                generics.predicates.extend(bounds.into_iter().map(|bound| (param.clone(), bound)));
                Ok(param)
            }
        }
    }

    /// An array's length, or the argument of a const parameter.
    pub(super) fn const_arg(&mut self, expr: &syn::Expr) -> Result<Type> {
        match expr {
            syn::Expr::Group(it) => return self.const_arg(&it.expr),
            syn::Expr::Infer(_) => return Ok(Type::Infer),
            syn::Expr::Block(it) => {
                if let [syn::Stmt::Expr(inner, None)] = &it.block.stmts[..] {
                    return self.const_arg(inner);
                }
            }
            syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(int), .. }) => {
                return Ok(Type::Literal(self.syntax(int.base10_parse())?));
            }
            syn::Expr::Path(it) if it.qself.is_none() && it.path.get_ident().is_some() => {
                return Ok(Type::Path(Box::new(self.path(None, &it.path, Namespace::Value)?)));
            }
            _ => {}
        }
        Ok(Type::Const(self.anonymous_const(expr, Type::Infer)?))
    }

    pub(super) fn path(&mut self, qself: Option<&syn::QSelf>, path: &syn::Path, namespace: Namespace) -> Result<Path> {
        self.path_with(qself, path, namespace, &mut ImplTrait::Refused)
    }

    fn path_with(
        &mut self,
        qself: Option<&syn::QSelf>,
        path: &syn::Path,
        namespace: Namespace,
        mode: &mut ImplTrait<'_>,
    ) -> Result<Path> {
        let is_absolute = path.leading_colon.is_some();
        let mut segments = Vec::new();
        for segment in &path.segments {
            let args = self.generic_args(&segment.arguments, mode)?;
            segments.push(Segment {
                name: self.segment_name(&segment.ident),
                args,
                at: self.loc(segment.ident.span()),
            });
        }
        let Some(qself) = qself else { return Ok(self.resolve(RawPath { is_absolute, segments }, namespace)) };
        let rest = segments.split_off(qself.position);
        let trait_ = (qself.position > 0).then(|| self.resolve(RawPath { is_absolute, segments }, Namespace::Type));
        let root = Root::Qualified(Box::new(self.ty(&qself.ty)?), trait_.map(Box::new));
        Ok(Path { root, args: GenericArgs::default(), rest, at: self.loc(qself.lt_token.span) })
    }

    fn generic_args(&mut self, args: &syn::PathArguments, mode: &mut ImplTrait<'_>) -> Result<GenericArgs> {
        match args {
            syn::PathArguments::None => Ok(GenericArgs::default()),
            syn::PathArguments::AngleBracketed(args) => self.angle_args(args, mode),
            syn::PathArguments::Parenthesized(args) => {
                let inputs = args.inputs.iter().map(|input| self.ty(&input.ty)).collect::<Result<_>>()?;
                let output = self.output(&args.output, &mut ImplTrait::Refused)?;
                Ok(GenericArgs { types: vec![Type::Tuple(inputs)], bindings: vec![("Output".into(), output)] })
            }
        }
    }

    pub(super) fn angle_args(
        &mut self,
        written: &syn::AngleBracketedGenericArguments,
        mode: &mut ImplTrait<'_>,
    ) -> Result<GenericArgs> {
        let mut args = GenericArgs::default();
        for arg in &written.args {
            match arg {
                syn::GenericArgument::Lifetime(_) => {}
                syn::GenericArgument::Type(ty) => args.types.push(self.type_or_const(ty, mode)?),
                syn::GenericArgument::Const(expr) => args.types.push(self.const_arg(expr)?),
                syn::GenericArgument::AssocType(it) => {
                    args.bindings.push((name_of(&it.ident), self.ty_with(&it.ty, mode)?));
                }
                syn::GenericArgument::Constraint(_) => return self.refuse(arg, Refusal::AssociatedBound),
                _ => return self.refuse(arg, Refusal::UnknownSyntax),
            }
        }
        Ok(args)
    }

    /// Reads a generic argument. A lone name may be a constant, although syn parses it as a type.
    fn type_or_const(&mut self, ty: &syn::Type, mode: &mut ImplTrait<'_>) -> Result<Type> {
        if let syn::Type::Path(it) = ty
            && let (None, Some(name)) = (&it.qself, it.path.get_ident().map(name_of))
            && Prim::named(&name).is_none()
            && self.is_declared(Namespace::Value, &name)
            && !self.is_declared(Namespace::Type, &name)
        {
            return Ok(Type::Path(Box::new(self.path(None, &it.path, Namespace::Value)?)));
        }
        let ty = self.ty_with(ty, mode)?;
        if let Type::Path(path) = &ty
            && let Root::Link(link) = path.root
        {
            self.unit.links[link as usize].namespace = None;
        }
        Ok(ty)
    }

    pub(super) fn bounds<'b>(
        &mut self,
        bounds: impl IntoIterator<Item = &'b syn::TypeParamBound>,
    ) -> Result<Vec<Bound>> {
        self.bounds_with(bounds, &mut ImplTrait::Refused)
    }

    fn bounds_with<'b>(
        &mut self,
        bounds: impl IntoIterator<Item = &'b syn::TypeParamBound>,
        mode: &mut ImplTrait<'_>,
    ) -> Result<Vec<Bound>> {
        let mut traits = Vec::new();
        for bound in bounds {
            match bound {
                syn::TypeParamBound::Trait(it) if it.maybe.is_none() => {
                    traits.push(self.path_with(None, &it.path, Namespace::Type, mode)?);
                }
                syn::TypeParamBound::Trait(_)
                | syn::TypeParamBound::Lifetime(_)
                | syn::TypeParamBound::PreciseCapture(_) => {}
                _ => return self.refuse(bound, Refusal::UnknownSyntax),
            }
        }
        Ok(traits)
    }

    /// Adds a predicate for each bound on `ty`. `has_binder` says whether a `for<'a>` stands before the type.
    fn predicates<'b>(
        &mut self,
        ty: &Type,
        bounds: impl IntoIterator<Item = &'b syn::TypeParamBound>,
        has_binder: bool,
        generics: &mut Generics,
    ) -> Result<()> {
        for written in bounds {
            let Some(bound) = self.bounds([written])?.pop() else { continue };
            if has_binder || matches!(written, syn::TypeParamBound::Trait(it) if it.lifetimes.is_some()) {
                generics.higher_ranked.push(generics.predicates.len());
            }
            generics.predicates.push((ty.clone(), bound));
        }
        Ok(())
    }

    /// Adds the parameters to `generics` and to the scope.
    pub(super) fn generics(&mut self, written: &syn::Generics, generics: &mut Generics) -> Result<()> {
        let mut index = self.item.generics.len() as u32;
        generics.has_lifetimes = written.lifetimes().next().is_some();
        self.item.generics.extend(written.params.iter().filter_map(|param| match param {
            syn::GenericParam::Lifetime(_) => None,
            syn::GenericParam::Type(it) => Some(name_of(&it.ident)),
            syn::GenericParam::Const(it) => Some(name_of(&it.ident)),
        }));
        self.item.constants.extend(written.const_params().map(|it| name_of(&it.ident)));
        for param in &written.params {
            let (ident, const_ty, default) = match param {
                syn::GenericParam::Lifetime(_) => continue,
                syn::GenericParam::Type(it) => {
                    let ty = type_at(Root::Generic(index), self.loc(it.ident.span()));
                    self.predicates(&ty, &it.bounds, false, generics)?;
                    (&it.ident, None, it.default.as_ref().map(|(_, ty)| self.ty(ty)))
                }
                syn::GenericParam::Const(it) => {
                    (&it.ident, Some(self.ty(&it.ty)?), it.default.as_ref().map(|(_, expr)| self.const_arg(expr)))
                }
            };
            let is_sized = matches!(param, syn::GenericParam::Type(it) if has_implicit_sized(it, written));
            generics.params.push(GenericParam {
                name: name_of(ident),
                const_ty,
                is_sized,
                default: default.transpose()?,
            });
            index += 1;
        }
        for predicate in written.where_clause.iter().flat_map(|clause| &clause.predicates) {
            match predicate {
                syn::WherePredicate::Lifetime(_) => {}
                syn::WherePredicate::Type(it) => {
                    let ty = self.ty(&it.bounded_ty)?;
                    self.predicates(&ty, &it.bounds, it.lifetimes.is_some(), generics)?;
                }
                _ => return Err(Refusal::UnknownSyntax.at(self.loc(predicate.span()))),
            }
        }
        Ok(())
    }
}
