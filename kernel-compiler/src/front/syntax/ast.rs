//! Our own syntax tree. It holds no tokens, so it can be cached and sent to other crates.
//!
//! The parser has already resolved variables, labels and generic parameters, and has desugared `for`, `while`, `?`,
//! ranges, destructuring assignment, derives and std's macros.

use std::{ops::Range, rc::Rc};

use serde::{Deserialize, Serialize};

use super::identity::UnitIdentity;
use crate::{
    front::types::ty::{Mutability, Prim},
    ir::{
        Architecture, AssemblyNeeds, AssemblyReach, Direction, Math, Output, PanicKind, TemplatePiece, Toolchain,
        Unroll,
    },
    source::Loc,
};

pub(crate) type Name = Rc<str>;

/// The items under one attribute: a kernel, a `#[device]` item or module, or one item of the library.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Unit {
    /// Every item in one flat list, members of traits and impls and items declared in bodies included.
    pub(crate) items: Vec<Item>,
    pub(crate) links: Vec<Link>,
    /// Whether its edition is one before 2021, in which a closure captures whole variables.
    pub(crate) is_before_2021: bool,
    pub(crate) kernel: Option<KernelOptions>,
    /// Anonymous constants, each of which mentions one instance of a kernel to compile.
    pub(crate) instances: Vec<ItemIndex>,
    /// The names that were taken for built-in ones without a link. Only the unit's own macro call needs them.
    #[serde(skip)]
    pub(crate) built_ins: Vec<BuiltIn>,
    pub(crate) identity: UnitIdentity,
    /// The imports of the unit and its blocks that may be traits, each with the sites that it reaches.
    pub(crate) block_imports: Vec<(Path, Range<Site>)>,
    /// The token of each [`Site`]. Like `owners`, only the unit's own macro call needs them.
    #[serde(skip)]
    pub(crate) tokens: Vec<(Loc, TokenKind)>,
    /// The functions, constants, types, traits and impls that the user wrote, in order. Each can hold checks for rustc.
    #[serde(skip)]
    pub(crate) owners: Vec<ItemIndex>,
}

/// A place where the compiler decides something that rustc has to confirm. Sites are numbered in the order of the
/// source, each after those inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Site(pub(crate) u32);

/// The token by which the macros find a site in the source. Sites that a macro wrote may have equal tokens, and then go
/// by their order.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Token {
    pub line: u32,
    pub column: u32,
    pub kind: TokenKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TokenKind {
    Literal,
    /// The last segment of a path that is a value.
    Path(Rc<str>),
    /// The opening parenthesis.
    Call,
    Method,
    Field,
    /// The opening bracket.
    Index,
    Operator,
    /// The `*` of a dereference.
    Deref,
    Binding,
    /// The first `|` of a closure.
    Closure,
    /// The first token of an array's length, a const argument or a discriminant.
    Constant,
}

/// A name that the user's module could hide, so rustc has to confirm that it does not.
#[derive(Clone, Debug)]
pub struct BuiltIn {
    pub kind: BuiltInKind,
    pub name: Rc<str>,
    pub at: Loc,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuiltInKind {
    Primitive,
    /// `core` or `std`.
    Crate,
    /// `::core` or `::std`, which `extern crate .. as core` can replace.
    AbsoluteCrate,
    /// A macro or a derive of std's.
    Macro,
    /// The first segment of an attribute such as `#[rustfmt::skip]`.
    Tool,
    /// The edition of a token that a macro wrote, which was taken to be the crate's.
    Edition {
        is_before_2021: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Namespace {
    Type,
    Value,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct KernelOptions {
    pub(crate) item: ItemIndex,
    /// Whether the kernel is known to stand directly in a module, where no block can give it names.
    pub(crate) is_in_module: bool,
    /// An anonymous constant for each axis that was given. They may use the kernel's const parameters.
    pub(crate) block: Vec<ItemIndex>,
    pub(crate) math: Math,
    pub(crate) architectures: Vec<Architecture>,
    pub(crate) max_registers: Option<u32>,
    pub(crate) min_blocks: Option<u32>,
    pub(crate) cluster: Option<u32>,
    pub(crate) skips_measuring: bool,
    pub(crate) toolchain: Toolchain,
    /// The positions of the `#[shared]` parameters.
    pub(crate) shared: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct ItemIndex(pub(crate) u32);

/// A path that leads out of the unit, cut down to the part that `use` can import. As a type and as a value it is two links.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Link {
    pub(crate) segments: Vec<Name>,
    /// Whether the path is written with a leading `::`.
    pub(crate) is_absolute: bool,
    /// The segment after the cut, which tells `Ordering::Less` from `Ordering::Relaxed`.
    pub(crate) next: Option<Name>,
    /// The namespace of the last segment, or `None` if it may be looked up in both.
    pub(crate) namespace: Option<Namespace>,
    /// Whether the link may lead nowhere, as a name in a pattern may, or an import that is never used by name.
    pub(crate) is_optional: bool,
    pub(crate) at: Loc,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Item {
    /// The item's name, which is empty for an impl, an opaque type or an anonymous constant.
    pub(crate) name: Name,
    pub(crate) at: Loc,
    /// The item whose generic parameters come before its own.
    pub(crate) parent: Option<ItemIndex>,
    pub(crate) reach: Reach,
    /// The visibility, which is `Public` for all but the items of a module and the members of an inherent impl.
    pub(crate) visibility: Visibility,
    /// The sites of the enclosing block, if the item is declared in a body.
    pub(crate) scope: Option<Range<Site>>,
    /// The site of an anonymous constant.
    #[serde(skip)]
    pub(crate) site: Option<Site>,
    /// The types that the library's `#[each]` gave to this copy of an impl.
    pub(crate) each: Vec<Prim>,
    pub(crate) generics: Rc<Generics>,
    pub(crate) kind: Rc<ItemKind>,
}

/// Who can use a field or a member.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Visibility {
    Public,
    Crate,
    /// The module that this path leads to, such as `super`. For a private one it is empty.
    Within(Vec<Name>),
}

/// Who can name an item by a path of modules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Reach {
    /// No path names the item: it is a member, or is declared in a body.
    Inner,
    Crate,
    Public,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ItemKind {
    Fn(Function),
    Const {
        ty: Type,
        value: Option<Body>,
    },
    Adt(Adt),
    /// A type alias, or an impl's associated type.
    Alias(Type),
    /// A trait's associated type.
    Projection(Promise),
    /// An `impl Trait` in its parent's return type.
    Opaque(Promise),
    /// A trait. `Self` is its first generic parameter, and its supertraits are predicates.
    Trait(TraitKind),
    Impl {
        trait_: Option<Path>,
        self_ty: Type,
    },
}

/// What an associated or an opaque type promises about the type that it stands for.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Promise {
    pub(crate) bounds: Vec<Bound>,
    /// Whether the bounds lack `?Sized`.
    pub(crate) is_sized: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum TraitKind {
    Ordinary,
    /// A trait of the library's that has no members. The solver knows which built-in types have it.
    Marker,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Function {
    pub(crate) has_self: bool,
    /// Whether the function implements `Fn`, as all do but the `unsafe` and `extern` ones.
    pub(crate) has_fn_traits: bool,
    pub(crate) inputs: Vec<Type>,
    pub(crate) output: Type,
    pub(crate) body: Option<Body>,
    /// The symbol to call, if the function comes from an `extern` block.
    pub(crate) symbol: Option<Name>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Adt {
    pub(crate) is_enum: bool,
    pub(crate) is_non_exhaustive: bool,
    pub(crate) repr: Repr,
    /// The variants. A struct has exactly one.
    pub(crate) variants: Vec<Variant>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Repr {
    /// Whether the `repr` is `C` or `transparent`.
    pub(crate) is_c: bool,
    pub(crate) is_transparent: bool,
    pub(crate) align: Option<u32>,
    pub(crate) int: Option<Prim>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Variant {
    pub(crate) name: Name,
    /// The fields' names and types. A tuple's fields are named by their numbers.
    pub(crate) fields: Vec<(Name, Type)>,
    /// The visibility of each field.
    pub(crate) visibilities: Vec<Visibility>,
    pub(crate) is_unit: bool,
    /// Whether the fields are in braces, so that the name is no value.
    pub(crate) is_braced: bool,
    pub(crate) discriminant: Option<ItemIndex>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Generics {
    /// How many parameters the parents have.
    pub(crate) inherited: u32,
    /// The type and const parameters. Each `impl Trait` argument adds one at the end.
    pub(crate) params: Vec<GenericParam>,
    pub(crate) predicates: Vec<(Type, Bound)>,
    /// Whether there is a lifetime parameter.
    pub(crate) has_lifetimes: bool,
    /// The positions of the predicates that have a `for<'a>`.
    pub(crate) higher_ranked: Vec<usize>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct GenericParam {
    pub(crate) name: Name,
    pub(crate) const_ty: Option<Type>,
    /// Whether it is a type with Rust's implicit `Sized` bound.
    pub(crate) is_sized: bool,
    pub(crate) default: Option<Type>,
}

/// A trait. `Fn(A) -> B` is written as `Fn<(A,), Output = B>`.
pub(crate) type Bound = Path;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Path {
    pub(crate) root: Root,
    pub(crate) args: GenericArgs,
    /// The segments after the root, which name variants and associated items.
    pub(crate) rest: Vec<Segment>,
    pub(crate) at: Loc,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Root {
    Prim(Prim),
    Generic(u32),
    /// An index into [`Item::each`].
    Each(u32),
    /// `Self` in an impl.
    SelfType,
    Item(ItemIndex),
    Link(u32),
    /// `<T>` or `<T as Trait>`.
    Qualified(Box<Type>, Option<Box<Path>>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Segment {
    pub(crate) name: Name,
    pub(crate) args: GenericArgs,
    pub(crate) at: Loc,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct GenericArgs {
    pub(crate) types: Vec<Type>,
    pub(crate) bindings: Vec<(Name, Type)>,
}

/// A type, or the argument of a const parameter.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Type {
    Infer,
    Never,
    Path(Box<Path>),
    Tuple(Vec<Type>),
    Array(Box<Type>, Box<Type>),
    Slice(Box<Type>),
    Ref(Mutability, Box<Type>),
    Ptr(Mutability, Box<Type>),
    Opaque(ItemIndex),
    Literal(i128),
    /// An expression, as an anonymous constant.
    Const(ItemIndex),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Body {
    /// The body's variables, those of its closures included.
    pub(crate) locals: Vec<Local>,
    pub(crate) params: Vec<Pat>,
    pub(crate) value: Expr,
    /// Whether it is in or has a block with items or imports, so that the traits in scope may not be the module's.
    pub(crate) has_own_scope: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct LocalId(pub(crate) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct LabelId(pub(crate) u32);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Local {
    pub(crate) name: Name,
    pub(crate) at: Loc,
    /// Whether it is given a value in more than one place, or after its declaration.
    pub(crate) is_assigned: bool,
    /// The variable's name as a path, if that may lead to a constant or a variant. If it does, the pattern compares and
    /// binds nothing.
    pub(crate) rival: Option<Box<Path>>,
    /// Each site that binds the variable, and whether it is in a pattern which can fail.
    #[serde(skip)]
    pub(crate) sites: Vec<(Site, bool)>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Expr {
    pub(crate) kind: ExprKind,
    /// The place of the expression's first token.
    pub(crate) at: Loc,
    /// The expression's site, which desugared code lacks.
    pub(crate) site: Option<Site>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ExprKind {
    Literal(Literal),
    Local(LocalId),
    Path(Box<Path>),
    Tuple(Vec<Expr>),
    Array(Vec<Expr>),
    Repeat(Box<Expr>, Type),
    Struct {
        path: Box<Path>,
        fields: Vec<(Name, Expr)>,
        rest: Option<Box<Expr>>,
    },
    Field(Box<Expr>, Name, Loc),
    Index(Box<Expr>, Box<Expr>),
    Deref(Box<Expr>),
    Borrow(Mutability, Box<Expr>),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    Logical(LogicalOp, Box<Expr>, Box<Expr>),
    Assign(Box<Expr>, Box<Expr>),
    AssignOp(BinaryOp, Box<Expr>, Box<Expr>),
    Cast(Box<Expr>, Type),
    Call(Box<Expr>, Vec<Expr>),
    MethodCall(Box<Expr>, Box<Segment>, Vec<Expr>),
    Closure(Box<Closure>),
    ConstBlock(Box<Expr>),
    Block {
        label: Option<LabelId>,
        stmts: Vec<Stmt>,
        tail: Option<Box<Expr>>,
    },
    /// A `let` in a condition.
    Let(Box<Pat>, Box<Expr>),
    If(Box<Expr>, Box<Expr>, Option<Box<Expr>>),
    Match(Box<Expr>, Vec<Arm>),
    Loop {
        label: LabelId,
        unroll: Unroll,
        body: Box<Expr>,
    },
    Break(LabelId, Option<Box<Expr>>),
    Continue(LabelId),
    Return(Option<Box<Expr>>),
    Panic(PanicKind, Message, Vec<Expr>),
    Print(Output, Message, Vec<Expr>),
    /// A `ptx!` with its input operands. Its value is the tuple of its outputs.
    Ptx(Rc<Ptx>, Vec<Expr>),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Ptx {
    pub(crate) template: Vec<TemplatePiece>,
    pub(crate) operands: Vec<Operand>,
    pub(crate) reach: AssemblyReach,
    pub(crate) needs: AssemblyNeeds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Operand {
    Register(Direction),
    Const,
}

impl Operand {
    pub(crate) fn is_read(self) -> bool {
        self != Operand::Register(Direction::Out)
    }

    pub(crate) fn is_written(self) -> bool {
        matches!(self, Operand::Register(Direction::Out | Direction::InOut))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Literal {
    Bool(bool),
    Char(char),
    Int(u128, Option<Prim>),
    /// A float literal as its digits, since rounding depends on the type.
    Float(Name, Option<Prim>),
    Str(Name),
    /// A `bool` that is true only while a constant is evaluated.
    InConstant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum UnaryOp {
    Neg,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    BitAnd,
    BitOr,
    BitXor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl BinaryOp {
    pub(crate) fn is_comparison(self) -> bool {
        use BinaryOp::*;
        matches!(self, Eq | Ne | Lt | Le | Gt | Ge)
    }

    pub(crate) fn is_shift(self) -> bool {
        matches!(self, BinaryOp::Shl | BinaryOp::Shr)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum LogicalOp {
    And,
    Or,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Closure {
    pub(crate) is_move: bool,
    /// The closure's first own variable. Those before it are declared outside the closure.
    pub(crate) first_local: LocalId,
    pub(crate) params: Vec<(Pat, Type)>,
    pub(crate) output: Type,
    pub(crate) body: Expr,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Stmt {
    Let {
        pat: Box<Pat>,
        ty: Type,
        init: Option<Box<Expr>>,
        otherwise: Option<Box<Expr>>,
    },
    /// An expression statement. Without a semicolon, its type is `()`.
    Expr {
        expr: Expr,
        has_semicolon: bool,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Arm {
    pub(crate) pat: Pat,
    pub(crate) guard: Option<Expr>,
    pub(crate) body: Expr,
}

/// A parsed format string.
pub(crate) type Message = Rc<[Piece]>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Piece {
    Text(String),
    /// A placeholder. `spec` is what follows the colon. An `optional` value of a type that cannot be shown is left out.
    Value {
        index: usize,
        spec: String,
        optional: bool,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Pat {
    pub(crate) kind: PatKind,
    pub(crate) at: Loc,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum PatKind {
    Wild,
    Bind {
        local: LocalId,
        by_ref: Option<Mutability>,
        is_mut: bool,
        inner: Option<Box<Pat>>,
    },
    /// A literal, a constant or a unit variant.
    Value(Expr),
    Range {
        start: Option<Box<Expr>>,
        end: Option<Box<Expr>>,
        is_inclusive: bool,
    },
    Ref(Mutability, Box<Pat>),
    /// A tuple, or with a path a tuple struct or variant. `gap` is the position of `..`.
    Tuple {
        path: Option<Box<Path>>,
        fields: Vec<Pat>,
        gap: Option<usize>,
    },
    Struct {
        path: Box<Path>,
        fields: Vec<(Name, Pat)>,
    },
    Slice {
        before: Vec<Pat>,
        middle: Option<Box<Pat>>,
        after: Vec<Pat>,
    },
    Or(Vec<Pat>),
}

impl Pat {
    /// Tells whether the pattern has a `ref`, so that a `let` matches it against its initialiser's place with no coercion.
    pub(crate) fn has_explicit_ref(&self) -> bool {
        let any = |pats: &[Pat]| pats.iter().any(Self::has_explicit_ref);
        match &self.kind {
            PatKind::Wild | PatKind::Value(_) | PatKind::Range { .. } => false,
            PatKind::Bind { by_ref, inner, .. } => {
                by_ref.is_some() || inner.as_deref().is_some_and(Self::has_explicit_ref)
            }
            PatKind::Ref(_, inner) => inner.has_explicit_ref(),
            PatKind::Tuple { fields, .. } | PatKind::Or(fields) => any(fields),
            PatKind::Struct { fields, .. } => fields.iter().any(|(_, pat)| pat.has_explicit_ref()),
            PatKind::Slice { before, middle, after } => {
                any(before) || middle.as_deref().is_some_and(Self::has_explicit_ref) || any(after)
            }
        }
    }
}
