//! What inference concluded at the sites of a body, kept for rustc to [confirm](crate::front::confirm).

use super::{
    ty::{Args, Mutability, Ty},
    typed::ExprId,
};
use crate::{
    front::{
        resolve::program::ItemId,
        syntax::ast::{Name, Site},
    },
    source::Loc,
};

/// The decisions of one body. The types are those from before a diverging expression falls back to `()`, which depends
/// on the edition, so they may still have inference variables.
#[derive(Debug, Default)]
pub(crate) struct Decisions {
    pub(crate) values: Vec<ValueAt>,
    pub(crate) lookups: Vec<Lookup>,
    pub(crate) casts: Vec<Cast>,
    /// The type of each variable, or `None` if its name turned out to be a constant's.
    pub(crate) variables: Vec<Option<Ty>>,
}

/// A cast, which rustc checks only after it has inferred the rest of the body.
#[derive(Debug)]
pub(crate) struct Cast {
    /// The operand, as it is written.
    pub(crate) operand: ExprId,
    /// The cast's type, if the cast is the coercion of a reference.
    pub(crate) coerced_to: Option<Ty>,
}

/// The expression at a site.
#[derive(Debug)]
pub(crate) struct ValueAt {
    pub(crate) site: Site,
    pub(crate) expr: ExprId,
    pub(crate) ty: Ty,
    pub(crate) context: Context,
}

/// What the code around an expression wanted of it.
#[derive(Debug)]
pub(crate) enum Context {
    Free,
    Expects(Ty),
    /// The expression is the operand of a cast, or is about to be unsized.
    Hinted,
}

/// The search for what a name or an index applies to.
#[derive(Debug)]
pub(crate) struct Lookup {
    pub(crate) site: Site,
    pub(crate) at: Loc,
    pub(crate) name: Name,
    /// The type that the search started at, and each that dereferencing gave, up to the one where it ended.
    pub(crate) steps: Vec<Ty>,
    pub(crate) kind: LookupKind,
}

#[derive(Debug)]
pub(crate) enum LookupKind {
    Field,
    Index,
    /// `Type::name`.
    Associated {
        found: Found,
        prefix: Prefix,
        /// Whether all the type's arguments were still unknown. rustc then takes every bound on them to hold.
        is_open: bool,
        /// Whether any of its arguments was. An inherent member for other arguments then comes before a trait's.
        is_inferred: bool,
    },
    Method {
        found: Found,
        borrow: Option<Mutability>,
        /// Whether the last step is the slice of the array before it.
        is_unsized: bool,
        /// Whether the receiver leads to a number whose type was still unknown, and which so had no inherent methods.
        is_open_number: bool,
    },
}

/// What the type in `Type::name` is written as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Prefix {
    Plain,
    /// The path may not start with a type at all. A module may have a primitive type's name, and an import of a variant
    /// with braces leaves its name free for any value.
    Doubtful,
    /// The type has an associated type in it, which rustc may work out further than we do, or less far.
    Projected,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Found {
    pub(crate) member: ItemId,
    pub(crate) origin: Origin,
}

/// Why a type has a member.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Inherent,
    /// The type is a generic parameter whose bound has the member.
    Bound,
    /// The type implements a trait that is in scope.
    Trait,
}

/// A use of a link that leads to a type or a trait. A generic one can be confirmed only with arguments that suit it.
#[derive(Clone)]
pub(crate) struct Mention {
    /// The item whose generic parameters the arguments may have.
    pub(crate) context: ItemId,
    pub(crate) link: u32,
    pub(crate) args: Args,
    /// How many of the arguments do not come from defaults.
    pub(crate) given: usize,
    pub(crate) fallback: Fallback,
}

/// What confirms the name of a struct or an enum if its arguments have no name and must meet bounds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fallback {
    None,
    /// Another meaning would show in the types of values, or in a lookup, which rustc confirms too.
    Uses,
    /// The name is compared with the one in a module beside the definition.
    Witness,
}

impl Lookup {
    /// Tells whether the search is for `Type::name`, with a type that is written in full and has an associated type in it.
    pub(crate) fn is_projected(&self) -> bool {
        matches!(self.kind, LookupKind::Associated { prefix: Prefix::Projected, is_inferred: false, .. })
    }

    /// Whether an impl's bounds can have decided what the search found.
    pub(crate) fn tests_bounds(&self) -> bool {
        !matches!(self.kind, LookupKind::Associated { is_open: true, .. })
    }
}

impl Decisions {
    pub(crate) fn resolve(&mut self, resolve: impl Fn(&Ty) -> Ty) {
        let values = self.values.iter_mut().flat_map(|ValueAt { ty, context, .. }| {
            [Some(ty), if let Context::Expects(expected) = context { Some(expected) } else { None }]
                .into_iter()
                .flatten()
        });
        let steps = self.lookups.iter_mut().flat_map(|lookup| &mut lookup.steps);
        let casts = self.casts.iter_mut().flat_map(|cast| &mut cast.coerced_to);
        values.chain(steps).chain(casts).chain(self.variables.iter_mut().flatten()).for_each(|ty| *ty = resolve(ty));
    }
}
