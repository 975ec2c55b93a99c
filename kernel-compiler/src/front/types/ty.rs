//! Types. Lifetimes are left out: rustc has checked them, and they change no behaviour.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::{front::resolve::program::ItemId, ir::Scalar};

/// A type, or the value of a const parameter.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Ty {
    Prim(Prim),
    Never,
    App(Head, Args),
    Const(i128),
    /// A generic parameter of the current item, counting its parents' first.
    Param(u32),
    /// An inference variable.
    Var(u32),
}

pub(crate) type Args = Rc<[Ty]>;

/// The type constructor that a [`Ty::App`] applies to its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Head {
    Tuple,
    /// An array, whose arguments are its element and its length.
    Array,
    Slice,
    Ref(Mutability),
    Ptr(Mutability),
    Adt(ItemId),
    /// A function, as a value.
    Fn(ItemId),
    /// The constructor of a tuple struct or variant, as a value.
    Constructor(ItemId, u32),
    /// A closure of this item's body. Its arguments are the tuple of its inputs, its output, then the item's own.
    Closure(ItemId, u32),
    /// A trait's associated type, applied to the trait's arguments.
    Projection(ItemId),
    /// A function's `impl Trait`, applied to the function's arguments.
    Opaque(ItemId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Mutability {
    Shared,
    Mutable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Prim {
    Bool,
    Char,
    U8,
    U16,
    U32,
    U64,
    U128,
    Usize,
    I8,
    I16,
    I32,
    I64,
    I128,
    Isize,
    /// `half::f16`. Users reach it and `bf16` through the library's aliases.
    F16,
    Bf16,
    F32,
    F64,
    Str,
}

/// Each primitive type's name and scalar, in the order of [`Prim`]. A `&str` is always a literal, held as its number in
/// a table.
const PRIMS: [(Prim, &str, Scalar); 19] = [
    (Prim::Bool, "bool", Scalar::Bool),
    (Prim::Char, "char", Scalar::U32),
    (Prim::U8, "u8", Scalar::U8),
    (Prim::U16, "u16", Scalar::U16),
    (Prim::U32, "u32", Scalar::U32),
    (Prim::U64, "u64", Scalar::U64),
    (Prim::U128, "u128", Scalar::U128),
    (Prim::Usize, "usize", Scalar::U64),
    (Prim::I8, "i8", Scalar::I8),
    (Prim::I16, "i16", Scalar::I16),
    (Prim::I32, "i32", Scalar::I32),
    (Prim::I64, "i64", Scalar::I64),
    (Prim::I128, "i128", Scalar::I128),
    (Prim::Isize, "isize", Scalar::I64),
    (Prim::F16, "f16", Scalar::F16),
    (Prim::Bf16, "bf16", Scalar::Bf16),
    (Prim::F32, "f32", Scalar::F32),
    (Prim::F64, "f64", Scalar::F64),
    (Prim::Str, "str", Scalar::U32),
];

impl Prim {
    pub(crate) fn named(name: &str) -> Option<Self> {
        PRIMS.iter().find(|row| row.1 == name && !row.2.is_half()).map(|row| row.0)
    }

    pub(crate) fn named_in_library(name: &str) -> Option<Self> {
        match name {
            "F16" => Some(Prim::F16),
            "BF16" => Some(Prim::Bf16),
            _ => Self::named(name),
        }
    }

    pub(crate) fn name(self) -> &'static str {
        PRIMS[self as usize].1
    }

    pub(crate) fn scalar(self) -> Scalar {
        PRIMS[self as usize].2
    }

    pub(crate) fn is_int(self) -> bool {
        self.scalar().is_int() && !matches!(self, Prim::Char | Prim::Str)
    }

    /// Whether a float literal can have this type.
    pub(crate) fn is_float(self) -> bool {
        matches!(self, Prim::F32 | Prim::F64)
    }
}

/// A trait and its arguments, of which `Self` is the first.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TraitRef {
    pub(crate) id: ItemId,
    pub(crate) args: Args,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Predicate {
    Implements(TraitRef),
    /// The associated type `member` of this trait is `ty`.
    Equals {
        trait_: TraitRef,
        member: ItemId,
        ty: Ty,
    },
}

impl Ty {
    pub(crate) const BOOL: Ty = Ty::Prim(Prim::Bool);
    pub(crate) const USIZE: Ty = Ty::Prim(Prim::Usize);

    pub(crate) fn unit() -> Ty {
        Ty::tuple([])
    }

    pub(crate) fn tuple(fields: impl IntoIterator<Item = Ty>) -> Ty {
        Ty::App(Head::Tuple, fields.into_iter().collect())
    }

    pub(crate) fn array(element: Ty, len: Ty) -> Ty {
        Ty::App(Head::Array, Rc::new([element, len]))
    }

    /// Gives a slice of this type, or a reference or pointer to it, as `head` says.
    pub(crate) fn wrapped(self, head: Head) -> Ty {
        Ty::App(head, Rc::new([self]))
    }

    pub(crate) fn head(&self) -> Option<Head> {
        match self {
            Ty::App(head, _) => Some(*head),
            _ => None,
        }
    }

    pub(crate) fn args(&self) -> &[Ty] {
        match self {
            Ty::App(_, args) => args,
            _ => &[],
        }
    }

    pub(crate) fn as_ref(&self) -> Option<(Mutability, &Ty)> {
        match self {
            Ty::App(Head::Ref(mutability), args) => Some((*mutability, &args[0])),
            _ => None,
        }
    }

    /// Gives the type that a reference or a raw pointer points to.
    pub(crate) fn pointee(&self) -> Option<&Ty> {
        matches!(self.head(), Some(Head::Ref(_) | Head::Ptr(_))).then(|| &self.args()[0])
    }

    /// Tells whether the type is a closure, a function or a constructor.
    pub(crate) fn is_callable(&self) -> bool {
        matches!(self.head(), Some(Head::Closure(..) | Head::Fn(_) | Head::Constructor(..)))
    }

    /// Gives the element type of an array or a slice.
    pub(crate) fn element(&self) -> Option<&Ty> {
        matches!(self.head(), Some(Head::Array | Head::Slice)).then(|| &self.args()[0])
    }

    pub(crate) fn contains(&self, test: &impl Fn(&Ty) -> bool) -> bool {
        test(self) || self.args().iter().any(|arg| arg.contains(test))
    }

    pub(crate) fn has_projection(&self) -> bool {
        self.contains(&|it| matches!(it.head(), Some(Head::Projection(_))))
    }

    /// Gives the type with `f` applied to each of its arguments.
    pub(crate) fn map_args(&self, f: impl FnMut(&Ty) -> Ty) -> Ty {
        match self {
            Ty::App(head, args) if !args.is_empty() => Ty::App(*head, args.iter().map(f).collect()),
            _ => self.clone(),
        }
    }

    pub(crate) fn substitute(&self, args: &[Ty]) -> Ty {
        match self {
            Ty::Param(index) => args.get(*index as usize).unwrap_or(self).clone(),
            _ => self.map_args(|arg| arg.substitute(args)),
        }
    }
}

impl TraitRef {
    pub(crate) fn map(&self, f: impl FnMut(&Ty) -> Ty) -> Self {
        Self { id: self.id, args: self.args.iter().map(f).collect() }
    }

    pub(crate) fn substitute(&self, args: &[Ty]) -> Self {
        self.map(|arg| arg.substitute(args))
    }
}

impl Predicate {
    pub(crate) fn trait_ref(&self) -> &TraitRef {
        let (Predicate::Implements(trait_) | Predicate::Equals { trait_, .. }) = self;
        trait_
    }

    pub(crate) fn map(&self, mut f: impl FnMut(&Ty) -> Ty) -> Self {
        let Ok(mapped) = self.try_map(|ty| Ok::<_, std::convert::Infallible>(f(ty)));
        mapped
    }

    pub(crate) fn try_map<E>(&self, mut f: impl FnMut(&Ty) -> Result<Ty, E>) -> Result<Self, E> {
        let TraitRef { id, args } = self.trait_ref();
        let trait_ = TraitRef { id: *id, args: args.iter().map(&mut f).collect::<Result<_, E>>()? };
        Ok(match self {
            Predicate::Implements(_) => Predicate::Implements(trait_),
            Predicate::Equals { member, ty, .. } => Predicate::Equals { trait_, member: *member, ty: f(ty)? },
        })
    }

    pub(crate) fn substitute(&self, args: &[Ty]) -> Self {
        self.map(|ty| ty.substitute(args))
    }
}
