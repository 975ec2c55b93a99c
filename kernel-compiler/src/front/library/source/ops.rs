//! The operator traits. The compiler lowers operators on two scalars itself; these impls serve references and generic
//! code.

/// An operand of a built-in operator: a scalar, or a reference to one.
trait Operand {
    type Scalar;
    fn scalar(self) -> Self::Scalar;
}

#[each(T = [INTS, FLOATS, HALVES, bool])]
impl Operand for T {
    type Scalar = T;
    fn scalar(self) -> T { self }
}

impl<T: Operand<Scalar = T>> Operand for &T {
    type Scalar = T;
    fn scalar(self) -> T { *self }
}

/// An operand that is a `T` or a `&T`. Unlike `Operand`, this trait gives a literal the type of the other operand.
trait OperandOf<T> {
    fn value(self) -> T;
}

impl<T: Operand<Scalar = T>> OperandOf<T> for T {
    fn value(self) -> T { self }
}

impl<T: Operand<Scalar = T>> OperandOf<T> for &T {
    fn value(self) -> T { *self }
}

/// Markers for the scalars that have each kind of operator. An impl that std lacks could hide a user's method of
/// the same name.
trait Arithmetic {}
trait Bitwise {}
trait Shifted {}
trait Negated {}

#[each(T = [INTS, FLOATS, HALVES])]
impl Arithmetic for T {}
#[each(T = [INTS, bool])]
impl Bitwise for T {}
#[each(T = INTS)]
impl Shifted for T {}
#[each(T = [SIGNED, FLOATS, HALVES])]
impl Negated for T {}

pub trait Add<Rhs = Self> { type Output; fn add(self, rhs: Rhs) -> Self::Output; }
pub trait AddAssign<Rhs = Self> { fn add_assign(&mut self, rhs: Rhs); }
impl<T: Arithmetic, L: Operand<Scalar = T> + OperandOf<T>, R: OperandOf<T>> Add<R> for L {
    type Output = T;
    fn add(self, rhs: R) -> T { intrinsics::add(self.scalar(), rhs.value()) }
}
impl<L: Arithmetic, R: OperandOf<L>> AddAssign<R> for L {
    fn add_assign(&mut self, rhs: R) { *self = intrinsics::add(*self, rhs.value()); }
}

pub trait Sub<Rhs = Self> { type Output; fn sub(self, rhs: Rhs) -> Self::Output; }
pub trait SubAssign<Rhs = Self> { fn sub_assign(&mut self, rhs: Rhs); }
impl<T: Arithmetic, L: Operand<Scalar = T> + OperandOf<T>, R: OperandOf<T>> Sub<R> for L {
    type Output = T;
    fn sub(self, rhs: R) -> T { intrinsics::sub(self.scalar(), rhs.value()) }
}
impl<L: Arithmetic, R: OperandOf<L>> SubAssign<R> for L {
    fn sub_assign(&mut self, rhs: R) { *self = intrinsics::sub(*self, rhs.value()); }
}

pub trait Mul<Rhs = Self> { type Output; fn mul(self, rhs: Rhs) -> Self::Output; }
pub trait MulAssign<Rhs = Self> { fn mul_assign(&mut self, rhs: Rhs); }
impl<T: Arithmetic, L: Operand<Scalar = T> + OperandOf<T>, R: OperandOf<T>> Mul<R> for L {
    type Output = T;
    fn mul(self, rhs: R) -> T { intrinsics::mul(self.scalar(), rhs.value()) }
}
impl<L: Arithmetic, R: OperandOf<L>> MulAssign<R> for L {
    fn mul_assign(&mut self, rhs: R) { *self = intrinsics::mul(*self, rhs.value()); }
}

pub trait Div<Rhs = Self> { type Output; fn div(self, rhs: Rhs) -> Self::Output; }
pub trait DivAssign<Rhs = Self> { fn div_assign(&mut self, rhs: Rhs); }
impl<T: Arithmetic, L: Operand<Scalar = T> + OperandOf<T>, R: OperandOf<T>> Div<R> for L {
    type Output = T;
    fn div(self, rhs: R) -> T { intrinsics::div(self.scalar(), rhs.value()) }
}
impl<L: Arithmetic, R: OperandOf<L>> DivAssign<R> for L {
    fn div_assign(&mut self, rhs: R) { *self = intrinsics::div(*self, rhs.value()); }
}

pub trait Rem<Rhs = Self> { type Output; fn rem(self, rhs: Rhs) -> Self::Output; }
pub trait RemAssign<Rhs = Self> { fn rem_assign(&mut self, rhs: Rhs); }
impl<T: Arithmetic, L: Operand<Scalar = T> + OperandOf<T>, R: OperandOf<T>> Rem<R> for L {
    type Output = T;
    fn rem(self, rhs: R) -> T { intrinsics::rem(self.scalar(), rhs.value()) }
}
impl<L: Arithmetic, R: OperandOf<L>> RemAssign<R> for L {
    fn rem_assign(&mut self, rhs: R) { *self = intrinsics::rem(*self, rhs.value()); }
}

pub trait BitAnd<Rhs = Self> { type Output; fn bitand(self, rhs: Rhs) -> Self::Output; }
pub trait BitAndAssign<Rhs = Self> { fn bitand_assign(&mut self, rhs: Rhs); }
impl<T: Bitwise, L: Operand<Scalar = T> + OperandOf<T>, R: OperandOf<T>> BitAnd<R> for L {
    type Output = T;
    fn bitand(self, rhs: R) -> T { intrinsics::bitand(self.scalar(), rhs.value()) }
}
impl<L: Bitwise, R: OperandOf<L>> BitAndAssign<R> for L {
    fn bitand_assign(&mut self, rhs: R) { *self = intrinsics::bitand(*self, rhs.value()); }
}

pub trait BitOr<Rhs = Self> { type Output; fn bitor(self, rhs: Rhs) -> Self::Output; }
pub trait BitOrAssign<Rhs = Self> { fn bitor_assign(&mut self, rhs: Rhs); }
impl<T: Bitwise, L: Operand<Scalar = T> + OperandOf<T>, R: OperandOf<T>> BitOr<R> for L {
    type Output = T;
    fn bitor(self, rhs: R) -> T { intrinsics::bitor(self.scalar(), rhs.value()) }
}
impl<L: Bitwise, R: OperandOf<L>> BitOrAssign<R> for L {
    fn bitor_assign(&mut self, rhs: R) { *self = intrinsics::bitor(*self, rhs.value()); }
}

pub trait BitXor<Rhs = Self> { type Output; fn bitxor(self, rhs: Rhs) -> Self::Output; }
pub trait BitXorAssign<Rhs = Self> { fn bitxor_assign(&mut self, rhs: Rhs); }
impl<T: Bitwise, L: Operand<Scalar = T> + OperandOf<T>, R: OperandOf<T>> BitXor<R> for L {
    type Output = T;
    fn bitxor(self, rhs: R) -> T { intrinsics::bitxor(self.scalar(), rhs.value()) }
}
impl<L: Bitwise, R: OperandOf<L>> BitXorAssign<R> for L {
    fn bitxor_assign(&mut self, rhs: R) { *self = intrinsics::bitxor(*self, rhs.value()); }
}

pub trait Shl<Rhs = Self> { type Output; fn shl(self, rhs: Rhs) -> Self::Output; }
pub trait ShlAssign<Rhs = Self> { fn shl_assign(&mut self, rhs: Rhs); }
impl<L: Operand, R: Operand> Shl<R> for L where L::Scalar: Shifted, R::Scalar: Shifted {
    type Output = L::Scalar;
    fn shl(self, rhs: R) -> L::Scalar { intrinsics::shl(self.scalar(), rhs.scalar()) }
}
impl<L: Operand<Scalar = L>, R: Operand> ShlAssign<R> for L where L::Scalar: Shifted, R::Scalar: Shifted {
    fn shl_assign(&mut self, rhs: R) { *self = intrinsics::shl(*self, rhs.scalar()); }
}

pub trait Shr<Rhs = Self> { type Output; fn shr(self, rhs: Rhs) -> Self::Output; }
pub trait ShrAssign<Rhs = Self> { fn shr_assign(&mut self, rhs: Rhs); }
impl<L: Operand, R: Operand> Shr<R> for L where L::Scalar: Shifted, R::Scalar: Shifted {
    type Output = L::Scalar;
    fn shr(self, rhs: R) -> L::Scalar { intrinsics::shr(self.scalar(), rhs.scalar()) }
}
impl<L: Operand<Scalar = L>, R: Operand> ShrAssign<R> for L where L::Scalar: Shifted, R::Scalar: Shifted {
    fn shr_assign(&mut self, rhs: R) { *self = intrinsics::shr(*self, rhs.scalar()); }
}

pub trait Neg { type Output; fn neg(self) -> Self::Output; }
impl<T: Operand> Neg for T where T::Scalar: Negated {
    type Output = T::Scalar;
    fn neg(self) -> T::Scalar { intrinsics::neg(self.scalar()) }
}

pub trait Not { type Output; fn not(self) -> Self::Output; }
impl<T: Operand> Not for T where T::Scalar: Bitwise {
    type Output = T::Scalar;
    fn not(self) -> T::Scalar { intrinsics::not(self.scalar()) }
}

pub trait Index<I> { type Output: ?Sized; fn index(&self, index: I) -> &Self::Output; }
pub trait IndexMut<I>: Index<I> { fn index_mut(&mut self, index: I) -> &mut Self::Output; }
pub trait Deref { type Target: ?Sized; fn deref(&self) -> &Self::Target; }
pub trait DerefMut: Deref { fn deref_mut(&mut self) -> &mut Self::Target; }

impl<T> Deref for &T {
    type Target = T;
    fn deref(&self) -> &T { *self }
}

impl<T> Deref for &mut T {
    type Target = T;
    fn deref(&self) -> &T { *self }
}

impl<T> DerefMut for &mut T {
    fn deref_mut(&mut self) -> &mut T { *self }
}

pub trait FnOnce<Args> { type Output; }
pub trait FnMut<Args>: FnOnce<Args> {}
pub trait Fn<Args>: FnMut<Args> {}

/// The protocol behind `?`, which continues if `branch` gives `Ok`, and returns if it gives `Err`.
trait Try: FromResidual<Self::Residual> {
    type Output;
    type Residual;
    fn from_output(value: Self::Output) -> Self;
    fn branch(self) -> Result<Self::Output, Self::Residual>;
}

trait FromResidual<R> {
    fn from_residual(residual: R) -> Self;
}
