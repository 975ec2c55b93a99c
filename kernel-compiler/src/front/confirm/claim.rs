//! The claims that rustc is to confirm, in the form that the macros read.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

pub use crate::front::types::ty::Mutability;
use crate::{
    front::{Import, Token},
    source::Loc,
};

/// A type or a path as Rust source that means the same in any module. `_` stands for what cannot be named.
pub type Spelling = String;

#[derive(Default)]
pub struct UnitClaims {
    /// The claims about names that need no generic parameter.
    pub names: Vec<NameClaim>,
    /// The claims of each body owner, under the key that [`OwnerKeys`] gives it.
    pub owners: FxHashMap<String, OwnerClaims>,
    /// The claims about the const arguments of each instance.
    pub instances: Vec<SiteClaims>,
    /// The unit's own constants that other units will compare by their bytes.
    pub constants: Vec<ExportedConstant>,
    /// The members that types must lack, each with the place of a lookup that relies on it.
    pub absences: Vec<(Loc, Absence)>,
    pub sealed: Vec<SealedType>,
    /// Whether `panic!` is core's macro, and not std's. They mean the same, but rustc can compare a name with only one.
    pub has_core_panic: bool,
}

/// The claims that go in one owner: a function, a constant, a type, a trait or an impl.
pub struct OwnerClaims {
    /// The claims about names that need the owner's generic parameters.
    pub names: Vec<NameClaim>,
    /// The types that the owner's closures move because they are not `Copy`, each with the closure's place.
    pub not_copy: Vec<(Loc, Spelling)>,
    pub sites: SiteClaims,
}

impl OwnerClaims {
    pub(super) fn is_empty(&self) -> bool {
        self.names.is_empty() && self.not_copy.is_empty() && self.sites.is_empty()
    }
}

/// Names the owners of a unit, in the order of the source.
#[derive(Default)]
pub struct OwnerKeys(FxHashMap<String, u32>);

impl OwnerKeys {
    /// Gives the next owner's key. `line` and `column` are those of the owner's name, or of its `impl`.
    pub fn next(&mut self, line: u32, column: u32, name: &str) -> String {
        let place = format!("{line}:{column}:{name}");
        let count = self.0.entry(place.clone()).and_modify(|count| *count += 1).or_default();
        format!("{place}:{count}")
    }
}

pub struct ExportedConstant {
    pub name: Rc<str>,
    pub id: u64,
    /// How many references lie between the constant and its bytes.
    pub references: usize,
}

/// The claim that, with no trait in scope, a type has no member of this name, whatever the `_`s in the type stand for.
#[derive(Clone, PartialEq, Eq)]
pub struct Absence {
    pub name: Rc<str>,
    pub ty: Spelling,
    pub example: Example,
    /// The bounds of the parameter `T`. The type may mention that, and a `U` that is `?Sized`.
    pub bounds: Vec<Spelling>,
}

/// An instance of the type in an [`Absence`], with every `_` filled in.
#[derive(Clone, PartialEq, Eq)]
pub enum Example {
    /// Any instance will do, since none has the member.
    Lacking(Spelling),
    /// This instance has the member, whatever these generic parameters stand for. The claim is that there is no second one.
    Having { params: Vec<Spelling>, ty: Spelling },
}

/// A type that must have no inherent member of these names. Its parameters have bounds, so generic code cannot ask.
pub struct SealedType {
    pub name: Rc<str>,
    pub members: Vec<Rc<str>>,
}

/// The claim that a path which leads out of the unit means what the compiler took it for.
pub struct NameClaim {
    pub written: Import,
    pub meaning: Meaning,
}

pub enum Meaning {
    /// The library's type, trait, variant or constant at this path.
    LibraryItem(Spelling),
    /// The trait at this other path, which is therefore in scope.
    SameTrait(Import),
    /// A trait of std's prelude, which shows that the module has that prelude.
    Prelude,
    /// The library's function at this path, which has no generic parameters.
    LibraryFunction(Spelling),
    /// One of std's constants, for which an equal one will do.
    StdConstant(Spelling),
    /// The `#[device]` function with this id, which has no generic parameters.
    Function(u64),
    /// The `#[device]` constant with this id, or an equal one.
    Constant { id: u64, ty: Spelling, references: usize },
    /// A `#[device]` constant whose bytes cannot be compared, and whose witness is in this module.
    WitnessedConstant { witness: String, module: Import },
    /// The `#[device]` type or trait `name`, which cannot be given arguments here, and whose witness is in this module.
    Witnessed { witness: String, name: Rc<str>, module: Import },
    /// The type `ty`. `args` is set if the name is used as a type, and `constructor` if it is used as a value.
    Type { ty: Spelling, args: Option<Vec<Spelling>>, constructor: Option<Constructor> },
    /// The trait that has this hidden method. Any type may be bound by it.
    Trait { method: String },
    /// The trait that has this hidden method, and that holds for these arguments, of which `Self` is the first.
    GenericTrait { method: String, args: Vec<Spelling> },
    /// This type or generic trait, whatever the generic parameters that are declared here stand for.
    ForAll { params: Vec<Spelling>, meaning: Box<Meaning> },
}

#[derive(Clone, Copy)]
pub enum Constructor {
    Unit,
    Tuple,
}

/// The claims about a body's sites, grouped by token and in the order of the source.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct SiteClaims(pub Vec<(Token, Vec<Option<Claim>>)>);

impl SiteClaims {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn encode(&self) -> Vec<u8> {
        postcard::to_allocvec(self).expect("claims have nothing that cannot be written")
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        postcard::from_bytes(bytes).ok()
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Claim {
    Variable {
        ty: Spelling,
        /// Whether a constant of its name would make it a comparison.
        may_be_constant: bool,
    },
    /// A literal, a call, a method call, a field, an index, a dereference or an operator.
    Expr {
        ty: Option<Spelling>,
        /// The position and the type, once coerced, of each argument, index or right operand that is a pointer.
        operands: Vec<(usize, Spelling)>,
        receiver: Option<Spelling>,
        /// The questions about the receiver, or about the value that has the field or is indexed.
        probes: Vec<Probe>,
        /// How that value, or the callee, is borrowed, if a user's `Deref` or `Index` lies on the way to the place.
        borrow: Option<Mutability>,
        /// The type that a cast coerces the expression to, if that decides `borrow`.
        cast: Option<Spelling>,
    },
    /// A closure's signature.
    Closure {
        /// The position and the type of each parameter that is not a plain variable, which has a claim of its own.
        inputs: Vec<(usize, Spelling)>,
        output: Option<Spelling>,
    },
    /// A path `Type::name`. Without a `ty`, the probes are about the type as it is written.
    Associated {
        ty: Option<Spelling>,
        probes: Vec<Probe>,
        /// How to show that the path starts with our type, if that is named like a primitive one, as a module may be, or if
        /// its name has no claim of its own.
        compared: Option<Comparison>,
    },
    /// A generic `#[device]` function with this id.
    Function(u64),
    /// A generic function of the library's.
    LibraryFunction(Spelling),
    /// An array's length, a const argument or a discriminant.
    Constant { ty: Spelling, sites: SiteClaims },
}

/// How two paths are shown to be one item.
#[derive(Debug, Serialize, Deserialize)]
pub enum Comparison {
    Function,
    /// The function is that of this type, whose `_`s the comparison infers.
    FunctionOf(Spelling),
    /// The function is that of this type, and not an inherent one of the same struct or enum with other arguments.
    MemberOf(Spelling),
    Constant {
        /// How many references lead to its bytes.
        references: usize,
    },
}

/// A question to rustc about one step of a lookup.
#[derive(Debug, Serialize, Deserialize)]
pub struct Probe {
    pub subject: Subject,
    pub question: Question,
}

impl Probe {
    /// Tells whether the question is about a value, and not only about what is in scope.
    pub fn has_subject(&self) -> bool {
        !matches!(self.question, Question::InScope { .. } | Question::OperatorInScope { .. } | Question::FloatInScope)
    }
}

/// The place that a probe is about, starting from the receiver.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Subject {
    pub derefs: usize,
    /// Whether the array that this gives is then taken as a slice.
    pub is_unsized: bool,
    pub borrow: Option<Mutability>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Question {
    /// No method of this name takes the subject, in any of the forms that rustc tries up to and including the one that
    /// starts with these references.
    NoMethod { name: Rc<str>, references: Vec<Mutability> },
    /// The subject is a `&T`, and no `clone` takes it. This has better words than `NoMethod` for a `T` that is `Clone`.
    NoClone,
    /// Whether rustc has inferred the type of the subject, which is a number, by the time that it comes to the call.
    Number { is_known: bool },
    /// The subject has this type.
    HasType(Spelling),
    /// The subject's type is an associated type that rustc cannot work out either, so it has no inherent members.
    Abstract,
    /// The subject's type has no `Index`.
    NoIndex,
    /// Whether the subject has this hidden method where the probe is.
    Visibility { method: String, is_visible: bool },
    /// Whether the subject meets the bounds of an inherent impl that has this member.
    ImplApplies { member: Rc<str>, applies: bool },
    /// The subject implements the library's trait at this path. Each argument comes with whether it is `Sized`.
    Implements { trait_: Spelling, args: Vec<(Spelling, bool)> },
    /// The subject has a trait in scope, which has this hidden method, with these arguments.
    HasTrait { method: String, args: Spelling },
    /// The trait in `core::ops` that has this method is in scope.
    OperatorInScope { method: Rc<str>, has_operand: bool },
    /// The prelude's `Float` is in scope.
    FloatInScope,
    /// One of the library's traits is in scope, so these two paths are one function.
    InScope { unqualified: Spelling, qualified: Spelling },
}
