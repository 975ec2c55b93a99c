//! Everything that the front end refuses, and the words for it.

use crate::{
    diagnostic::{Blame, Diagnostic},
    source::Loc,
};

pub(crate) type Result<T> = std::result::Result<T, Box<Diagnostic>>;

/// Valid Rust that GPU code cannot use.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("{0}")]
    Syntax(syn::Error),
    #[error("this syntax is not supported in GPU code")]
    UnknownSyntax,
    #[error("`async` is not supported in GPU code; remove it, since a launch already returns without waiting")]
    Async,
    #[error("`dyn` is not supported in GPU code; use a generic parameter or an enum")]
    Dyn,
    #[error("function pointers are not supported in GPU code; take an `impl Fn` parameter")]
    FnPointer,
    #[error("a `static` is not supported in GPU code; use a `const`, or pass a buffer")]
    Static,
    #[error("a `union` is not supported in GPU code; use `to_bits` and `from_bits`, or an enum")]
    Union,
    #[error(
        "an `extern` item is not supported here; declare linked functions in a module, in an `extern \"C\"` block with `#[device]`"
    )]
    Extern,
    #[error("a module inside GPU code is not supported; move it out, and give it a `#[device]` of its own")]
    NestedModule,
    #[error("a `#[kernel]` cannot be inside other GPU code; move it out")]
    NestedKernel,
    #[error("a `#[device]` item cannot stand in a function's body; move it out, or wrap it in a `mod`")]
    InFunction,
    #[error("a member takes no `#[device]`; put its `impl` and its type, or its trait, in one `#[device] mod`")]
    InImpl,
    #[error(
        "GPU code takes `{0}` for a module, since it starts with no capital; rename the type, or write `<{0}>::{1}`"
    )]
    LowercaseType(String, String),
    #[error("`{0}` leads back to this item; put `#[device]` items that use each other in one `#[device] mod`")]
    Cycle(String),
    #[error("`Drop` is not supported in GPU code; write a method, and call it where the value is done with")]
    Drop,
    #[error("`repr(packed)` is not supported in GPU code; use `repr(C)`")]
    Packed,
    #[error("an associated type with generic parameters is not supported in GPU code; give them to the trait")]
    GenericAssociatedType,
    #[error("`impl Trait` is not supported here in GPU code; name the type")]
    ImplTrait,
    #[error("a bound on an associated type is not supported here in GPU code; move it to a `where` clause")]
    AssociatedBound,
    #[error("a glob import is not supported inside GPU code; import each name, or write `Enum::Variant`")]
    GlobImport,
    #[error(
        "the macro `{0}!` is not supported in GPU code, which has only `ptx!`, and std's for asserting, panicking, \
         printing and matching; write a `#[device]` function, or have a macro write the whole kernel"
    )]
    Macro(String),
    #[error("GPU code defines no macros; write a closure or a function, or have a macro write the whole kernel")]
    MacroRules,
    #[error("this `use` may hide std's `{0}`, which is the only one that GPU code has; rename it with `as`")]
    HiddenMacro(String),
    #[error("a `use` may hide the crate `{0}` here; start this path with `::`")]
    HiddenCrate(String),
    #[error(
        "the attribute `#[{0}]` is not supported here in GPU code, which cannot see what it does; \
         remove it, or put it above `#[device]`"
    )]
    Attribute(String),
    #[error("GPU code cannot see what this derive writes; move the type out of the function, and give it `#[device]`")]
    LocalDerive,
    #[error(
        "rustc cannot be asked whether an inherent `{name}` of `{ty}` hides the trait's here; \
         name the trait, as in `{trait_}::{name}(…)`"
    )]
    UnconfirmedMember { name: String, ty: String, trait_: String },
    #[error(
        "rustc cannot be asked what `{0}` means with an argument that has no name outside this code, such as a closure or \
         a local type; move that type out, or pass it through a generic parameter of a `#[device]` function"
    )]
    UnconfirmedName(String),
    #[error("rustc cannot be asked whether this closure moves its `{0}`; write `move`, or capture a reference")]
    UnconfirmedCapture(String),
    #[error("rustc cannot be asked whether a module named `{0}` has this constant; write `<{0}>::{1}`")]
    UnconfirmedConstant(String, String),
    #[error("`#[unroll]` goes on a `for`, `while` or `loop`")]
    UnrollTarget,
    #[error("write `#[unroll]`, or `#[unroll(n)]` with a number from 1 to {0}")]
    UnrollCount(u32),
    #[error("this kind of literal is not supported in GPU code; write numbers, as in `[b'a', b'b']`")]
    Literal,
    #[error("a width or precision from an argument is not supported in GPU code; write the number in the string")]
    FormatCount,
    #[error("a `{0}` cannot be shown in a message from GPU code; pass its numbers one by one")]
    FormatType(String),
    #[error(
        "a string in a message from GPU code must be one literal, not chosen at run time, and shown with a plain `{{}}`"
    )]
    FormatString,
    #[error("a message from GPU code can show at most {0} values")]
    FormatValues(usize),
    #[error("two macro expansions each have a `{0}` here, which GPU code cannot tell apart; rename one")]
    Hygiene(String),
    #[error("this pattern's alternatives combine in more than {0} ways, each with its own guard; split the arm")]
    GuardedAlternatives(u32),
    #[error(
        "Rust does not say in which order a guard tries two sets of alternatives, one of which binds; split the arm"
    )]
    GuardedBindings,
    #[error("rustc may skip a pattern with `-0.0` after one with `0.0`; write `0.0`, which matches both zeros")]
    NegativeZeroPattern,
    #[error(
        "Rust does not say whether a write through this pointer calls `deref_mut` or `index_mut` on the way to it; \
         put the pointer in a variable first"
    )]
    PointerBehindOverload,
    #[error(
        "GPU code cannot tell whether rustc makes this closure `Fn`, `FnMut` or `FnOnce`, and a call of it depends on \
         that; give it a `let` of its own first"
    )]
    ClosureKind,
    #[error(
        "GPU code cannot tell whether rustc moves this value into the closure, which also uses the place that holds it; \
         write `&mut *` before a reference to reborrow it, or make it a `move` closure"
    )]
    UncertainMove,
    #[error(
        "an attribute between `derive(Copy)` and this derive may change whether rustc clones the fields; \
         put `Clone` and `Copy` in one `#[derive]`"
    )]
    SeparatedDerives,
    #[error("GPU code's iterators do not call your own `{0}`, as std's would; remove it from this `impl`")]
    IteratorOverride(&'static str),
    #[error("`#[cfg]` is not supported inside a macro's arguments in GPU code; put that part in a variable first")]
    CfgInMacro,
    #[error("a type and a value are both named `{0}`, and only one of them is visible here; rename one")]
    PrivateNamesake(String),
    #[error(
        "a `where` clause with no type parameter in it is not supported beside a lifetime parameter; remove the clause"
    )]
    LifetimeOnlyBound,
    #[error("in edition 2015, a `use` in GPU code must start with `crate::`, `self::`, `super::` or `::`")]
    ImportFromRoot,
    #[error(
        "`{0}` is the name of a derive, which keeps GPU code from finding another item of that name; \
         rename yours, or if this is std's trait, do without it"
    )]
    NamedLikeDerive(String),
    #[error(
        "rustc cannot be asked whether it converts this to `{0}`, which only an `impl` asks for; \
         put it in a `let` with its type first"
    )]
    UnconfirmedCoercion(String),
    #[error(
        "rustc cannot be asked whether it dereferences the values before this one to `{0}`; write that type in a `let`"
    )]
    UnconfirmedJoin(String),
    #[error(
        "GPU code cannot tell whether this `impl` applies to your type or trait, since a bound of it has `for<'a>`; \
         move that bound to a function"
    )]
    HigherRankedImpl,
    #[error(
        "GPU code cannot tell whether the generic type `{ty}` is `{trait_}`, as an `impl` that it uses requires; \
         derive `Element`, or remove that bound"
    )]
    UnconfirmedAutoTrait { ty: String, trait_: String },
    #[error(
        "rustc cannot be asked whether `{0}` is visible here, since a function declares its type; make it `pub(crate)`"
    )]
    LocalPrivacy(String),
    #[error(
        "rustc cannot be asked whether this cast calls `deref_mut` or `index_mut` on the way to the reference; \
         put the reference in a `let` with its type first"
    )]
    CastBehindOverload,
    #[error(
        "shared memory starts with any bits, which this code could not put in a `{0}`, whose fields it cannot see; \
         make them visible, derive `Element`, or call `shared` in the type's module"
    )]
    SharedPrivateType(String),
    #[error("this is nested more than {0} deep, the limit for GPU code; move a part into a variable")]
    Nesting(usize),
    #[error("this type has more than {0} parts or {1} levels, the limit for GPU code; use arrays, or fewer wrappers")]
    TypeParts(usize, usize),
    #[error("definitions here depend on each other more than {0} deep, the limit for GPU code; shorten the chain")]
    DefinitionDepth(usize),
    #[error("calls here are nested deeper than GPU code allows, since each is inlined; use a loop")]
    CallDepth,
    #[error(
        "with every call inlined, this kernel has more than {0} values, the limit; \
         replace repeated calls with a loop"
    )]
    KernelSize(usize),
    #[error("`{0}` is used in GPU code, but its definition has no `#[device]` attribute; add that")]
    NotDevice(String),
    #[error(
        "`{0}` is used in GPU code, but its definition has no `#[device]` attribute; \
         add that, or if it is a variant, write `Enum::{0}`"
    )]
    NotDeviceOrVariant(String),
    #[error("`{0}` is not supported in GPU code; use it on the host, or write what you need with `#[device]`")]
    NotInLibrary(String),
    #[error("`{0}` is not supported in GPU code; use the prelude's `Atomic<T>`, such as `Atomic<u32>`")]
    StdAtomic(String),
    #[error("`{0}` needs the heap, which GPU code does not have; use an array, or pass a buffer")]
    Heap(String),
    #[error("`{0}` is recursive, but every call in GPU code is inlined; use a loop, with an array for a stack")]
    Recursion(String),
    #[error("more than one trait gives `{ty}` a `{name}`; say which, as in `Trait::{name}(…)`")]
    AmbiguousMember { name: String, ty: String },
    #[error("a cast from `{from}` to `{to}` is not supported in GPU code")]
    Cast { from: String, to: String },
    #[error("`shared()` cannot be called in a loop, where each pass would get the same memory; call it before")]
    SharedInLoop,
    #[error("shared memory cannot hold a `{0}`; use numbers, `bool`s, atomics, or arrays and structs of those")]
    SharedType(String),
    #[error(
        "Rust does not fix the layout of `{0}`, so GPU code cannot know it; \
         use arrays, `#[repr(C)]` structs, or enums with an integer `repr` and no fields, and no tuples"
    )]
    UnknownLayout(String),
    #[error("`{0}` is too large for GPU code; keep the data in a buffer")]
    TypeSize(String),
    #[error("a `{0}` cannot be sent to another thread; send a value without references")]
    SentType(String),
    #[error(
        "`ptx!` cannot take this `{0}`; use a `bool`, a number of 16 to 64 bits, a pointer that it only reads, or an array of up to 64 of those"
    )]
    PtxOperand(String),
    #[error(
        "a linked function cannot take or return this `{0}`; use an integer of up to 64 bits, an `f32`, an `f64` or a `bool`, or pass a pointer"
    )]
    ForeignType(String),
    #[error("this kernel calls `{0}` through two declarations whose types differ; make them the same")]
    ForeignSignature(String),
    #[error("a `const` operand of `ptx!` must be an integer constant")]
    PtxConst,
    #[error("`ptx!` has no operand `{0}`; add it, or write a brace that is PTX's own as `{{{{` or `}}}}`")]
    PtxPlaceholder(String),
    #[error("a kernel cannot take a `{0}`; take a value without references, or a reference to a slice or a `Tensor`")]
    ParamType(String),
    #[error("a `#[shared]` parameter must be a slice, as in `#[shared] tile: &mut [f32]`; the host passes its length")]
    SharedParam,
    #[error("a `Tensor` can have at most {0} axes; merge some")]
    TensorRank(i128),
    #[error("the parameters take more than {0} bytes, the limit for a kernel; pass the large ones in a buffer")]
    ParamSize(u64),
    #[error("a kernel cannot return a value; write it to a `&mut [T]` parameter")]
    KernelOutput,
    #[error("this constant takes too many steps to compute for GPU code; compute it on the host, and pass it")]
    ConstantSteps,
    #[error("a block of {0:?} threads cannot be launched; it may have from 1 to 1024 threads, and at most 64 along z")]
    BlockSize([i128; 3]),
    #[error("`{0}` is not a `#[kernel]`")]
    NotKernel(String),
}

/// An error that is usually an ordinary mistake, which rustc reports in its own words. The user sees ours only if rustc
/// finds none.
#[derive(Debug, thiserror::Error)]
pub(crate) enum TypeError {
    #[error("expected `{expected}`, found `{found}`; if that is wrong, add a type annotation")]
    Mismatch { expected: String, found: String },
    #[error("GPU code needs to know this type here; add a type annotation")]
    Unknown,
    #[error("`{name}` on `{ty}` is not supported in GPU code; do without it, or write your own with `#[device]`")]
    NoLibraryMember { name: String, ty: String },
    #[error(
        "GPU code cannot see `{ty}::{name}`; its `impl` must be in the `#[device] mod` of the type, \
         or in that of a trait which this code names, and a `#[derive]` must be below `#[device]`"
    )]
    NoMember { name: String, ty: String },
    #[error("`{ty}` has no field `{name}` that GPU code can see")]
    NoField { name: String, ty: String },
    #[error(
        "GPU code cannot see that `{ty}` implements `{trait_}`; \
         put the `impl` in the `#[device] mod` of either, or put the `#[derive]` below `#[device]`"
    )]
    NotImplemented { trait_: String, ty: String },
    #[error("`{ty}` does not implement `{trait_}` in GPU code; do without it, or write a function with `#[device]`")]
    NotInLibrary { trait_: String, ty: String },
    #[error(
        "GPU code cannot see that `{ty}` has this operation; if a trait gives it, import that trait under its own name"
    )]
    NoOperation { ty: String },
    #[error("GPU code cannot make sense of this; expected {0}")]
    Expected(Expected),
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Expected {
    #[error("a type")]
    Type,
    #[error("a trait")]
    Trait,
    #[error("a constant that does not panic")]
    Constant,
    #[error("`#[device]` items without errors")]
    WorkingItems,
    #[error("a value")]
    Value,
    #[error("a struct or a variant")]
    Variant,
    #[error("a function")]
    Function,
    #[error("an array or a slice")]
    Sequence,
    #[error("a reference")]
    Reference,
    #[error("{0} arguments")]
    Arguments(usize),
    #[error("a loop or a label to leave")]
    Label,
    #[error("a format string and its arguments")]
    Format,
    #[error("a definition that does not depend on itself")]
    Acyclic,
}

impl Refusal {
    pub(crate) fn at(self, at: Loc) -> Box<Diagnostic> {
        let blame = match self {
            Refusal::Syntax(_) | Refusal::UnknownSyntax => Blame::Rust,
            Refusal::Cast { .. } => Blame::MaybeRust,
            Refusal::Macro(_)
            | Refusal::LowercaseType(..)
            | Refusal::NotDevice(_)
            | Refusal::NotDeviceOrVariant(_)
            | Refusal::NotInLibrary(_)
            | Refusal::StdAtomic(_) => Blame::KernelOrName,
            _ => Blame::Kernel,
        };
        Box::new(Diagnostic { blame, ..Diagnostic::new(at, self) })
    }
}

impl TypeError {
    pub(crate) fn at(self, at: Loc) -> Box<Diagnostic> {
        Box::new(Diagnostic { blame: Blame::MaybeRust, ..Diagnostic::new(at, self) })
    }
}

impl Expected {
    pub(crate) fn at(self, at: Loc) -> Box<Diagnostic> {
        let blame = if matches!(self, Expected::Format) { Blame::Rust } else { Blame::MaybeRust };
        Box::new(Diagnostic { blame, ..Diagnostic::new(at, TypeError::Expected(self)) })
    }
}
