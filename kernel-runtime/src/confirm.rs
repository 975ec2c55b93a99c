//! The items with which the macros' output has rustc confirm the compiler's conclusions. None of them ever runs.
//!
//! A check must not steer inference, or rustc would agree only because it was asked. So each takes a last argument, the
//! literal `0`, and its bound holds off until that has become an `i32`, which is when rustc has inferred all that it
//! can. In a body that has an ordinary type error this never happens, so the checks add nothing to that error.

use std::{
    marker::PhantomData,
    ops::{self, Deref, DerefMut, Index},
};

/// Gives `T` back once an integer literal has fallen back to `i32`.
pub trait Finally<T: ?Sized> {
    /// The type `T`, once the literal is an `i32`.
    type Type: ?Sized;
}

impl<T: ?Sized> Finally<T> for i32 {
    type Type = T;
}

/// A second impl keeps rustc from choosing the first early.
impl<T: ?Sized> Finally<T> for u8 {
    type Type = ();
}

/// Declares a trait that a type has only for itself, with the error for any other.
macro_rules! equality {
    ($(#[$attribute:meta])* $name:ident) => {
        $(#[$attribute])*
        pub trait $name<Ours: ?Sized> {}

        #[diagnostic::do_not_recommend]
        impl<T: ?Sized> $name<T> for T {}
    };
}

equality! {
    /// Holds if rustc and the compiler give a value the same type.
    #[diagnostic::on_unimplemented(
        message = "GPU code took this for a `{Ours}`, but rustc gives it the type `{Self}`",
        label = "GPU code cannot see an item or an `impl` that rustc uses here",
        note = "give that item `#[device]`, or write the type out"
    )]
    SameValue
}

equality! {
    /// Holds if a name means the same type to rustc and to the compiler.
    #[diagnostic::on_unimplemented(
        message = "this means `{Self}`, but GPU code took it for `{Ours}`",
        label = "a type without `#[device]` hides another of the same name",
        note = "give that type `#[device]`, or rename it"
    )]
    SameType
}

equality! {
    /// Holds if a name means the same one of std's or the prelude's items to rustc and to the compiler.
    #[diagnostic::on_unimplemented(
        message = "this is used in GPU code, but its definition has no `#[device]` attribute; add that",
        label = "without it, GPU code takes this for the library's item of the same name",
        note = "if it is in a module that is named like a primitive type, start its path with `self::`"
    )]
    SameItem
}

equality! {
    /// Holds if the trait whose member the compiler took is in scope.
    #[diagnostic::on_unimplemented(
        message = "GPU code took this from a trait that is not in scope here",
        label = "rustc takes something else of this name",
        note = "name the one that you mean, as in `Trait::method(value)` or `Type::method(&value)`"
    )]
    SameScope
}

equality! {
    /// Holds if a trait's name means the same trait to rustc and to the compiler.
    #[diagnostic::on_unimplemented(
        message = "this trait is used in GPU code, but its definition has no `#[device]` attribute; add that",
        label = "it hides a `#[device]` trait of the same name"
    )]
    SameTrait
}

equality! {
    /// Holds if rustc and the compiler agree on whether a field or a method is visible, and its impl applies.
    #[diagnostic::on_unimplemented(
        message = "GPU code cannot tell which field or method of this name rustc takes here",
        label = "one of them is private, or its `impl` has bounds that may not hold",
        note = "rename it, or make a private one `pub(crate)`"
    )]
    SameVisibility
}

equality! {
    /// Holds if rustc finds no member or impl where the compiler found none.
    #[diagnostic::on_unimplemented(
        message = "rustc takes this from an `impl` that GPU code cannot see",
        label = "GPU code would take something else of this name",
        note = "put that `impl` in the `#[device] mod` of its type, and a `#[derive]` below `#[device]`",
        note = "or name the one that you mean, as in `Trait::method(value)`"
    )]
    SameMember
}

equality! {
    /// Holds if a type that the compiler took a closure to move is not `Copy`.
    #[diagnostic::on_unimplemented(
        message = "GPU code cannot see that a value which this closure captures is `Copy`",
        note = "put the `impl` in the `#[device] mod` of its type, or the `#[derive]` below `#[device]`"
    )]
    SameCapture
}

equality! {
    /// Holds if a type whose derived `Clone` the compiler took to clone each field is not `Copy`.
    #[diagnostic::on_unimplemented(
        message = "GPU code cannot see that this type is `Copy`, which may change its derived `Clone`",
        note = "derive `Copy` under that name, below `#[device]`"
    )]
    SameClone
}

equality! {
    /// Holds if a type has no `Drop`.
    #[diagnostic::on_unimplemented(
        message = "a `#[device]` type cannot implement `Drop`, which GPU code would not run",
        note = "write a method, and call it where the value is done with"
    )]
    SameDrop
}

equality! {
    /// Holds if rustc and the compiler agree on whether a place is reached by `deref_mut` and `index_mut`.
    #[diagnostic::on_unimplemented(
        message = "GPU code cannot tell whether rustc borrows this mutably, to call `deref_mut` or `index_mut`",
        label = "the other choice would call `deref` or `index`",
        note = "borrow the place in a `let` of its own, as in `let place = &mut *value;`"
    )]
    SameBorrow
}

equality! {
    /// Holds if a macro wrote a token in the same edition as the crate's, as far as a closure or a panic can tell.
    #[diagnostic::on_unimplemented(
        message = "the edition decides what this means, and GPU code knows only that of its crate",
        label = "a macro of another edition wrote it",
        note = "put a closure in a `#[device]` function of the macro's crate, \
                and pass a panic's values as arguments, as in `panic!(\"{{}}\", value)`"
    )]
    SameEdition
}

/// Confirms the edition of a call of an array's `into_iter`.
pub fn edition<Ours, Items: Iterator<Item: SameEdition<Ours>>>(_: Items) {}

equality! {
    /// Holds if rustc cannot work out an associated type that the compiler could not.
    #[diagnostic::on_unimplemented(
        message = "rustc knows which type this associated type is, but GPU code does not",
        label = "an inherent member of that type would come before the trait's",
        note = "write the type itself, or name the member that you mean, as in `Trait::method(value)`"
    )]
    SameProjection
}

/// Confirms that a type is not [`Concrete`].
pub fn is_abstract(_: impl SameProjection<Missing>) {}

/// Marks the types that may have inherent members: each `#[device]` type, the built-in ones and the library's commonest.
pub trait Concrete {}

/// Implements [`Concrete`] for each type, with the generic parameters in the brackets before it.
macro_rules! concrete {
    ($([$($params:tt)*] $($ty:ty),*;)*) => { $(concrete!(@each [$($params)*] $($ty),*);)* };
    (@each $params:tt $($ty:ty),*) => { $(concrete!(@one $params $ty);)* };
    (@one [$($params:tt)*] $ty:ty) => { impl<$($params)*> Concrete for $ty {} };
}

concrete! {
    [] bool, char, str, u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64;
    [] half::f16, half::bf16, std::cmp::Ordering;
    [T: ?Sized] &T, &mut T, *const T, *mut T;
    [T] [T], Option<T>, std::ops::Range<T>, std::ops::RangeInclusive<T>;
    [T, E] Result<T, E>;
    [T, const N: usize] [T; N];
}

/// Holds for a type that stands for a bound, if `Subject` meets that bound.
#[diagnostic::on_unimplemented(
    message = "GPU code took this from an `impl` whose bounds `{Subject}` does not meet",
    label = "rustc takes something else here",
    note = "dereference the value with `*`, or name the member that you mean, as in `Trait::method(value)`"
)]
pub trait SameImpl<Subject: ?Sized> {}

/// Confirms that a value's type meets a bound.
pub fn implements<Bound, T: ?Sized, Zero: Finally<Bound, Type: SameImpl<T>>>(_: &T, _: Zero) {}

/// Gives a number the method that rustc takes while it has not inferred its type, and so finds no inherent one.
pub trait OpenNumber: Sized {
    /// Answers that the type is unknown.
    fn to_ne_bytes(self) -> Missing {
        Missing(PhantomData)
    }
}

impl<T> OpenNumber for T {}

/// Holds for the result of `to_ne_bytes` if rustc and the compiler agree on whether a number's type is known yet.
#[diagnostic::on_unimplemented(
    message = "GPU code cannot tell whether rustc knows this number's type yet",
    label = "that decides between an inherent method and a trait's",
    note = "write the number's type, as in `1_i32` or `let x: f32`, or name the method, as in `Trait::method(value)`"
)]
pub trait SameNumber<Ours> {}

#[diagnostic::do_not_recommend]
impl<const N: usize> SameNumber<Found> for [u8; N] {}

#[diagnostic::do_not_recommend]
impl SameNumber<Missing> for Missing {}

/// Confirms whether a number's type was known when `to_ne_bytes` was called on it.
pub fn number<Ours, T, Zero: Finally<T, Type: SameNumber<Ours>>>(_: T, _: Zero) {}

/// Stands in for a place, and notes in `Borrow` how rustc uses it. That starts as the type of an integer literal. If
/// rustc asks for `deref_mut`, the only impl makes it a [`Mutable`], and otherwise it falls back to [`Shared`].
pub struct Watched<T: ?Sized, Borrow>(PhantomData<Borrow>, PhantomData<T>);

/// The `Borrow` of a [`Watched`] place that is only read.
pub type Shared = i32;

/// The `Borrow` of a [`Watched`] place that is written or mutably borrowed.
pub type Mutable = u8;

impl<T: ?Sized, Borrow> Deref for Watched<T, Borrow> {
    type Target = T;

    fn deref(&self) -> &T {
        crate::macro_support::unreachable()
    }
}

impl<T: ?Sized> DerefMut for Watched<T, Mutable> {
    fn deref_mut(&mut self) -> &mut T {
        crate::macro_support::unreachable()
    }
}

/// Confirms how a place is borrowed. The second argument is an integer literal too.
pub fn watch<Ours, T: ?Sized, Borrow, Zero: Finally<Borrow, Type: SameBorrow<Ours>>>(
    _: &T,
    _: Borrow,
    _: Zero,
) -> Watched<T, Borrow> {
    Watched(PhantomData, PhantomData)
}

/// Coerces the operand of a cast at once, so that [`watch`] sees how that borrows it.
pub fn coerced<T>(value: T) -> T {
    value
}

/// Confirms the type of a value.
pub const fn value<Ours, T, Zero: Finally<T, Type: SameValue<Ours>> + Copy>(value: T, _: Zero) -> T {
    value
}

/// Confirms the type of a variable or of a method's receiver.
pub fn place<Ours: ?Sized, T: ?Sized, Zero: Finally<T, Type: SameValue<Ours>>>(_: &T, _: Zero) {}

/// Confirms what a type's name means.
pub fn type_name<Ours: ?Sized, T: ?Sized, Zero: Finally<T, Type: SameType<Ours>>>(_: Zero) {}

/// Confirms that a function is the library's, or that a constant has the type of the library's.
pub const fn library_item<Ours, T, Zero: Finally<T, Type: SameItem<Ours>> + Copy>(item: T, _: &Ours, _: Zero) -> T {
    item
}

/// Confirms that a path whose type's arguments are inferred means the function that it does with ours written out.
pub const fn member<Ours, T, Zero: Finally<T, Type: SameMember<Ours>> + Copy>(function: T, _: &Ours, _: Zero) -> T {
    function
}

/// Confirms the answer of a trait's hidden method.
pub fn in_scope<Ours, T, Zero: Finally<T, Type: SameScope<Ours>>>(_: T, _: Zero) {}

/// Confirms the answer of a trait's hidden method, for a value that has nothing but a bound with the trait's name.
pub fn trait_name<T, Zero: Finally<T, Type: SameTrait<Trait<()>>>>(_: T, _: Zero) {}

/// Confirms the answer of a hidden method that is as visible as a field or a member.
pub fn visibility<Ours, T, Zero: Finally<T, Type: SameVisibility<Ours>>>(_: T, _: Zero) {}

/// Confirms that a lookup found only the fallback, which is a `Missing<Subject>`.
pub fn missing<Subject: ?Sized, T, Zero: Finally<T, Type: SameMember<Missing<Subject>>>>(_: T, _: Zero) {}

/// Confirms that a type lacks a trait. It infers nothing, so it need not wait.
pub fn lacks(_: impl SameMember<Missing>) {}

/// Confirms that a type lacks `Copy`.
pub fn is_moved(_: impl SameCapture<Missing>) {}

/// Confirms that a type lacks `Copy`, for the sake of its derived `Clone`.
pub fn no_copy(_: impl SameClone<Missing>) {}

/// Confirms that a type lacks `Drop`.
pub fn no_drop(_: impl SameDrop<Missing>) {}

/// The result of a trait's hidden method, which carries the trait's arguments.
pub struct Trait<Args>(PhantomData<Args>);

/// The result of a lookup that finds the item that it asks about.
pub struct Found;

/// The result of a lookup that finds only the fallback.
pub struct Missing<Subject: ?Sized = ()>(PhantomData<Subject>);

/// Stands for a `#[device]` item. The item's own module implements a trait below for it.
///
/// Each of those has a parameter `Local` for a type of that module, as the orphan rule asks. Others write `_` for it.
pub struct Id<const ID: u64>;

/// Names a struct or an enum from anywhere, whatever is in scope or visible there.
pub trait Type<Local: ?Sized, Args> {
    /// The struct or the enum that the item defines.
    type Type: ?Sized;
}

/// Compares a function with a `#[device]` one, whose type cannot be named.
pub trait Function<Local> {
    /// Gives a [`Pair`] of the two. Callers cannot see its type, but can see whether it is `Send`.
    fn pair<F>(other: F) -> impl Sized;
}

/// Compares a constant with a `#[device]` one.
pub trait Constant<Local> {
    /// The bytes of the constant's value.
    const BYTES: &'static [u8];
}

/// Two values, which are `Send` only if they have one type.
pub struct Pair<A, B>(pub A, pub B, pub PhantomData<*const ()>);

// SAFETY: no pair is ever made.
unsafe impl<T> Send for Pair<T, T> {}

/// Holds for a [`Pair`] of one function.
#[diagnostic::on_unimplemented(
    message = "this function is used in GPU code, but its definition has no `#[device]` attribute; add that",
    label = "it hides a `#[device]` function of the same name"
)]
pub trait SameFunction {}

#[diagnostic::do_not_recommend]
impl<T: Send + ?Sized> SameFunction for T {}

/// Confirms that a function is the `#[device]` one whose [`Function::pair`] is given.
pub fn function<F, P, Zero: Finally<P, Type: SameFunction>>(function: F, _: impl FnOnce(F) -> P, _: Zero) -> F {
    function
}

/// Holds for a [`Pair`] of one kernel's host function.
#[diagnostic::on_unimplemented(
    message = "`instantiate!` needs a kernel, but this is another function",
    label = "it hides a generic kernel of the same name",
    note = "rename it, or call it without `instantiate!`"
)]
pub trait SameKernel {}

#[diagnostic::do_not_recommend]
impl<T: Send + ?Sized> SameKernel for T {}

/// Confirms that a function is the kernel whose [`Function::pair`] is given.
pub fn kernel<F, P, Zero: Finally<P, Type: SameKernel>>(function: F, _: impl FnOnce(F) -> P, _: Zero) -> F {
    function
}

/// Holds for [`Found`], which stands beside a `#[device]` constant.
#[diagnostic::on_unimplemented(
    message = "GPU code cannot confirm that this is the `#[device]` constant of its name",
    label = "it has padding, references or an enum in it, and is re-exported by name",
    note = "import it from the module that defines it, re-export it with `*`, or return it from a `const fn`"
)]
pub trait Witness {}

#[diagnostic::do_not_recommend]
impl Witness for Found {}

/// Confirms that a constant's witness is in the module that the constant comes from.
pub fn witness<T: Witness>() {}

/// Holds for [`Found`], which stands beside a `#[device]` type or trait whose parameters have bounds.
#[diagnostic::on_unimplemented(
    message = "GPU code cannot confirm that this is the `#[device]` item of its name",
    label = "it is re-exported by name, and has bounds on a type without a name, such as a closure or an `impl Trait`",
    note = "import it from the module that defines it, or re-export it with `*`"
)]
pub trait GenericWitness {}

#[diagnostic::do_not_recommend]
impl GenericWitness for Found {}

/// Confirms that the witness of a type or a trait is in the module that it comes from.
pub fn generic_witness<T: GenericWitness>() {}

/// The bytes of a constant.
///
/// # Safety
/// Only constant evaluation may read them, which refuses to read padding.
pub const unsafe fn bytes_of<T: ?Sized>(value: &T) -> &[u8] {
    // SAFETY: they are in bounds, and the caller sees to the rest.
    unsafe { std::slice::from_raw_parts((&raw const *value).cast(), size_of_val(value)) }
}

/// The bytes of the constant that this refers to. The build fails if one is padding.
#[doc(hidden)]
#[macro_export]
macro_rules! __bytes_of {
    ($reference:expr) => {
        // SAFETY: constant evaluation reads every byte of its result.
        const { unsafe { $crate::for_macros::confirm::bytes_of($reference) } }
    };
}

/// Whether two runs of bytes are equal. It compares many at once, since constant evaluation is slow.
pub const fn same_bytes(mut left: &[u8], mut right: &[u8]) -> bool {
    while let (Some((a, left_rest)), Some((b, right_rest))) = (left.split_first_chunk(), right.split_first_chunk()) {
        if u128::from_ne_bytes(*a) != u128::from_ne_bytes(*b) {
            return false;
        }
        (left, right) = (left_rest, right_rest);
    }
    while let ([a, left_rest @ ..], [b, right_rest @ ..]) = (left, right) {
        if *a != *b {
            return false;
        }
        (left, right) = (left_rest, right_rest);
    }
    left.len() == right.len()
}

/// Asks whether a type has a trait. Each question's method gives [`Found`] if so, and if not [`Missing`].
pub struct Impls<T: ?Sized>(PhantomData<T>);

/// Starts a question about a value's type.
pub fn impls<T: ?Sized>(_: &T) -> Impls<T> {
    Impls(PhantomData)
}

impl<T: Clone> Impls<T> {
    /// Answers that the type has `Clone`.
    pub fn has_clone(&self) -> Found {
        Found
    }

    /// Gives [`Found`] for a type with `Clone`, where the fallback gives the value itself.
    pub fn unless_clone(&self) -> &Found {
        &Found
    }
}

impl<T: Copy> Impls<T> {
    /// Answers that the type has `Copy`.
    pub fn has_copy(&self) -> Found {
        Found
    }
}

impl<T: Concrete + ?Sized> Impls<T> {
    /// Answers that the type is [`Concrete`].
    pub fn is_concrete(&self) -> Found {
        Found
    }
}

#[expect(drop_bounds, reason = "the question is about the impl itself")]
impl<T: Drop + ?Sized> Impls<T> {
    /// Answers that the type has `Drop`.
    pub fn has_drop(&self) -> Found {
        Found
    }
}

/// Asks about `Index` for any type of index, which an inherent impl cannot.
pub trait HasIndex<I> {
    /// Answers that the type has `Index`.
    fn has_index(&self) -> Found {
        Found
    }
}

impl<T: Index<I> + ?Sized, I> HasIndex<I> for Impls<T> {}

/// Answers the questions that an [`Impls`] does not.
pub struct NoImpl<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized> Deref for Impls<T> {
    type Target = NoImpl<T>;

    fn deref(&self) -> &NoImpl<T> {
        &NoImpl(PhantomData)
    }
}

#[expect(missing_docs, reason = "each says that the trait is missing")]
impl<T: ?Sized> NoImpl<T> {
    pub fn unless_clone(&self) -> &T {
        crate::macro_support::unreachable()
    }

    pub fn has_clone(&self) -> Missing {
        Missing(PhantomData)
    }

    pub fn has_copy(&self) -> Missing {
        Missing(PhantomData)
    }

    pub fn is_concrete(&self) -> Missing {
        Missing(PhantomData)
    }

    pub fn has_drop(&self) -> Missing {
        Missing(PhantomData)
    }

    pub fn has_index(&self) -> Missing {
        Missing(PhantomData)
    }
}

/// Asks whether an operator's trait is in scope. If so, its method takes a [`Found`], or gives a [`NoOperators`].
pub struct Operand(NoOperators);

/// Has the methods that rustc comes to if it finds none for an [`Operand`]. Each takes or gives a [`Missing`].
pub struct NoOperators;

/// Gives an [`Operand`] each trait, and [`NoOperators`] an inherent method of the same name.
macro_rules! operators {
    (unary { $($unary:ident $apply:ident)* } binary { $($binary:ident $method:ident $assigning:ident $assign:ident)* }) => {
        $(impl ops::$unary for Operand {
            type Output = &'static NoOperators;

            fn $apply(self) -> Self::Output {
                &NoOperators
            }
        })*

        $(impl ops::$binary<Found> for Operand {
            type Output = ();

            fn $method(self, _: Found) {}
        }

        impl ops::$assigning<Found> for Operand {
            fn $assign(&mut self, _: Found) {}
        })*

        #[expect(missing_docs, reason = "each says that the trait is not in scope")]
        #[allow(clippy::should_implement_trait)]
        impl NoOperators {
            $(pub fn $apply(&self) -> &Missing { &Missing(PhantomData) })*
            $(pub fn $method(&self, _: Missing) {} pub fn $assign(&self, _: Missing) {})*
            pub fn deref(&self) -> &Missing { &Missing(PhantomData) }
            pub fn deref_mut(&self) -> &Missing { &Missing(PhantomData) }
            pub fn index(&self, _: Missing) {}
            pub fn index_mut(&self, _: Missing) {}
        }
    };
}

operators! {
    unary { Neg neg Not not }
    binary {
        Add add AddAssign add_assign
        Sub sub SubAssign sub_assign
        Mul mul MulAssign mul_assign
        Div div DivAssign div_assign
        Rem rem RemAssign rem_assign
        BitAnd bitand BitAndAssign bitand_assign
        BitOr bitor BitOrAssign bitor_assign
        BitXor bitxor BitXorAssign bitxor_assign
        Shl shl ShlAssign shl_assign
        Shr shr ShrAssign shr_assign
    }
}

impl Deref for Operand {
    type Target = NoOperators;

    fn deref(&self) -> &NoOperators {
        &self.0
    }
}

impl DerefMut for Operand {
    fn deref_mut(&mut self) -> &mut NoOperators {
        &mut self.0
    }
}

impl Index<Found> for Operand {
    type Output = NoOperators;

    fn index(&self, _: Found) -> &NoOperators {
        &self.0
    }
}

impl ops::IndexMut<Found> for Operand {
    fn index_mut(&mut self, _: Found) -> &mut NoOperators {
        &mut self.0
    }
}

/// Fills a generic parameter whose argument does not matter. It meets the bounds on std's types.
pub struct Placeholder;

impl Iterator for Placeholder {
    type Item = Self;

    fn next(&mut self) -> Option<Self> {
        None
    }
}

/// The argument of a const parameter as a type, under the name of the parameter's type.
pub mod constant {
    macro_rules! constants {
        ($($ty:ident)*) => {$(
            #[doc = concat!("The argument of a `const N: ", stringify!($ty), "`.")]
            #[expect(non_camel_case_types, reason = "the macros write the parameter's own type")]
            pub struct $ty<const N: std::primitive::$ty>;
        )*};
    }

    constants!(bool char u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);
}
