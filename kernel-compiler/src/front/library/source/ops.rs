//! The operator traits. An operator on two scalars never comes here; these impls serve references and generic code.

/// A scalar, or a reference to one.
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

/// The scalars that have each kind of operator. An impl that std lacks could hide a user's method of the same name.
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
impl<L: Operand, R: Operand<Scalar = L::Scalar>> Add<R> for L where L::Scalar: Arithmetic {
    type Output = L::Scalar;
    fn add(self, rhs: R) -> L::Scalar { intrinsics::add(self.scalar(), rhs.scalar()) }
}
impl<L: Operand, R: Operand<Scalar = L>> AddAssign<R> for L where L::Scalar: Arithmetic {
    fn add_assign(&mut self, rhs: R) { *self = intrinsics::add(*self, rhs.scalar()); }
}

pub trait Sub<Rhs = Self> { type Output; fn sub(self, rhs: Rhs) -> Self::Output; }
pub trait SubAssign<Rhs = Self> { fn sub_assign(&mut self, rhs: Rhs); }
impl<L: Operand, R: Operand<Scalar = L::Scalar>> Sub<R> for L where L::Scalar: Arithmetic {
    type Output = L::Scalar;
    fn sub(self, rhs: R) -> L::Scalar { intrinsics::sub(self.scalar(), rhs.scalar()) }
}
impl<L: Operand, R: Operand<Scalar = L>> SubAssign<R> for L where L::Scalar: Arithmetic {
    fn sub_assign(&mut self, rhs: R) { *self = intrinsics::sub(*self, rhs.scalar()); }
}

pub trait Mul<Rhs = Self> { type Output; fn mul(self, rhs: Rhs) -> Self::Output; }
pub trait MulAssign<Rhs = Self> { fn mul_assign(&mut self, rhs: Rhs); }
impl<L: Operand, R: Operand<Scalar = L::Scalar>> Mul<R> for L where L::Scalar: Arithmetic {
    type Output = L::Scalar;
    fn mul(self, rhs: R) -> L::Scalar { intrinsics::mul(self.scalar(), rhs.scalar()) }
}
impl<L: Operand, R: Operand<Scalar = L>> MulAssign<R> for L where L::Scalar: Arithmetic {
    fn mul_assign(&mut self, rhs: R) { *self = intrinsics::mul(*self, rhs.scalar()); }
}

pub trait Div<Rhs = Self> { type Output; fn div(self, rhs: Rhs) -> Self::Output; }
pub trait DivAssign<Rhs = Self> { fn div_assign(&mut self, rhs: Rhs); }
impl<L: Operand, R: Operand<Scalar = L::Scalar>> Div<R> for L where L::Scalar: Arithmetic {
    type Output = L::Scalar;
    fn div(self, rhs: R) -> L::Scalar { intrinsics::div(self.scalar(), rhs.scalar()) }
}
impl<L: Operand, R: Operand<Scalar = L>> DivAssign<R> for L where L::Scalar: Arithmetic {
    fn div_assign(&mut self, rhs: R) { *self = intrinsics::div(*self, rhs.scalar()); }
}

pub trait Rem<Rhs = Self> { type Output; fn rem(self, rhs: Rhs) -> Self::Output; }
pub trait RemAssign<Rhs = Self> { fn rem_assign(&mut self, rhs: Rhs); }
impl<L: Operand, R: Operand<Scalar = L::Scalar>> Rem<R> for L where L::Scalar: Arithmetic {
    type Output = L::Scalar;
    fn rem(self, rhs: R) -> L::Scalar { intrinsics::rem(self.scalar(), rhs.scalar()) }
}
impl<L: Operand, R: Operand<Scalar = L>> RemAssign<R> for L where L::Scalar: Arithmetic {
    fn rem_assign(&mut self, rhs: R) { *self = intrinsics::rem(*self, rhs.scalar()); }
}

pub trait BitAnd<Rhs = Self> { type Output; fn bitand(self, rhs: Rhs) -> Self::Output; }
pub trait BitAndAssign<Rhs = Self> { fn bitand_assign(&mut self, rhs: Rhs); }
impl<L: Operand, R: Operand<Scalar = L::Scalar>> BitAnd<R> for L where L::Scalar: Bitwise {
    type Output = L::Scalar;
    fn bitand(self, rhs: R) -> L::Scalar { intrinsics::bitand(self.scalar(), rhs.scalar()) }
}
impl<L: Operand, R: Operand<Scalar = L>> BitAndAssign<R> for L where L::Scalar: Bitwise {
    fn bitand_assign(&mut self, rhs: R) { *self = intrinsics::bitand(*self, rhs.scalar()); }
}

pub trait BitOr<Rhs = Self> { type Output; fn bitor(self, rhs: Rhs) -> Self::Output; }
pub trait BitOrAssign<Rhs = Self> { fn bitor_assign(&mut self, rhs: Rhs); }
impl<L: Operand, R: Operand<Scalar = L::Scalar>> BitOr<R> for L where L::Scalar: Bitwise {
    type Output = L::Scalar;
    fn bitor(self, rhs: R) -> L::Scalar { intrinsics::bitor(self.scalar(), rhs.scalar()) }
}
impl<L: Operand, R: Operand<Scalar = L>> BitOrAssign<R> for L where L::Scalar: Bitwise {
    fn bitor_assign(&mut self, rhs: R) { *self = intrinsics::bitor(*self, rhs.scalar()); }
}

pub trait BitXor<Rhs = Self> { type Output; fn bitxor(self, rhs: Rhs) -> Self::Output; }
pub trait BitXorAssign<Rhs = Self> { fn bitxor_assign(&mut self, rhs: Rhs); }
impl<L: Operand, R: Operand<Scalar = L::Scalar>> BitXor<R> for L where L::Scalar: Bitwise {
    type Output = L::Scalar;
    fn bitxor(self, rhs: R) -> L::Scalar { intrinsics::bitxor(self.scalar(), rhs.scalar()) }
}
impl<L: Operand, R: Operand<Scalar = L>> BitXorAssign<R> for L where L::Scalar: Bitwise {
    fn bitxor_assign(&mut self, rhs: R) { *self = intrinsics::bitxor(*self, rhs.scalar()); }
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

pub trait Index<I> { type Output; fn index(&self, index: I) -> &Self::Output; }
pub trait IndexMut<I>: Index<I> { fn index_mut(&mut self, index: I) -> &mut Self::Output; }
pub trait Deref { type Target; fn deref(&self) -> &Self::Target; }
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

/// What `?` does: go on with `Ok`, or return with `Err`.
trait Try: FromResidual<Self::Residual> {
    type Output;
    type Residual;
    fn from_output(value: Self::Output) -> Self;
    fn branch(self) -> Result<Self::Output, Self::Residual>;
}

trait FromResidual<R> {
    fn from_residual(residual: R) -> Self;
}
