//! The operators of `Complex`. Each rounds the same products and sums as num-complex does, and so gives the same bits.

/// The right operand of a `Complex<T>`: another `Complex<T>`, a `T`, or a reference to either.
trait ComplexOperand<T> {
    fn add_to(self, left: Complex<T>) -> Complex<T>;
    fn subtract_from(self, left: Complex<T>) -> Complex<T>;
    fn multiply(self, left: Complex<T>) -> Complex<T>;
    fn divide(self, left: Complex<T>) -> Complex<T>;
    fn remainder_of(self, left: Complex<T>) -> Complex<T>;
}

impl<T: Float> ComplexOperand<T> for Complex<T> {
    fn add_to(self, left: Self) -> Self { Complex::new(left.re + self.re, left.im + self.im) }
    fn subtract_from(self, left: Self) -> Self { Complex::new(left.re - self.re, left.im - self.im) }

    fn multiply(self, left: Self) -> Self {
        Complex::new(left.re * self.re - left.im * self.im, left.re * self.im + left.im * self.re)
    }

    fn divide(self, left: Self) -> Self {
        let scaled = Complex::new(left.re * self.re + left.im * self.im, left.im * self.re - left.re * self.im);
        scaled.unscale(self.norm_sqr())
    }

    fn remainder_of(self, left: Self) -> Self {
        let quotient = self.divide(left);
        left - self * (quotient - quotient % T::ONE)
    }
}

impl<T: Float> ComplexOperand<T> for T {
    fn add_to(self, left: Complex<T>) -> Complex<T> { Complex::new(left.re + self, left.im) }
    fn subtract_from(self, left: Complex<T>) -> Complex<T> { Complex::new(left.re - self, left.im) }
    fn multiply(self, left: Complex<T>) -> Complex<T> { left.scale(self) }
    fn divide(self, left: Complex<T>) -> Complex<T> { left.unscale(self) }
    fn remainder_of(self, left: Complex<T>) -> Complex<T> { Complex::new(left.re % self, left.im % self) }
}

impl<T: Float> ComplexOperand<T> for &Complex<T> {
    fn add_to(self, left: Complex<T>) -> Complex<T> { Complex::<T>::add_to(*self, left) }
    fn subtract_from(self, left: Complex<T>) -> Complex<T> { Complex::<T>::subtract_from(*self, left) }
    fn multiply(self, left: Complex<T>) -> Complex<T> { Complex::<T>::multiply(*self, left) }
    fn divide(self, left: Complex<T>) -> Complex<T> { Complex::<T>::divide(*self, left) }
    fn remainder_of(self, left: Complex<T>) -> Complex<T> { Complex::<T>::remainder_of(*self, left) }
}

impl<T: Float> ComplexOperand<T> for &T {
    fn add_to(self, left: Complex<T>) -> Complex<T> { <T as ComplexOperand<T>>::add_to(*self, left) }
    fn subtract_from(self, left: Complex<T>) -> Complex<T> { <T as ComplexOperand<T>>::subtract_from(*self, left) }
    fn multiply(self, left: Complex<T>) -> Complex<T> { <T as ComplexOperand<T>>::multiply(*self, left) }
    fn divide(self, left: Complex<T>) -> Complex<T> { <T as ComplexOperand<T>>::divide(*self, left) }
    fn remainder_of(self, left: Complex<T>) -> Complex<T> { <T as ComplexOperand<T>>::remainder_of(*self, left) }
}

/// The real left operand of a `Complex<T>`: a `T` or a `&T`. Unlike `Operand`, this trait gives a literal its type.
trait RealOperand<T> {
    fn real(self) -> T;
}

impl<T: Float> RealOperand<T> for T {
    fn real(self) -> T { self }
}

impl<T: Float> RealOperand<T> for &T {
    fn real(self) -> T { *self }
}

impl<T: Float, R: ComplexOperand<T>> Add<R> for Complex<T> {
    type Output = Complex<T>;
    fn add(self, rhs: R) -> Complex<T> { rhs.add_to(self) }
}
impl<T: Float, R: ComplexOperand<T>> Add<R> for &Complex<T> {
    type Output = Complex<T>;
    fn add(self, rhs: R) -> Complex<T> { rhs.add_to(*self) }
}
impl<T: Float, R: ComplexOperand<T>> AddAssign<R> for Complex<T> {
    fn add_assign(&mut self, rhs: R) { *self = rhs.add_to(*self); }
}
impl<T: Float, L: RealOperand<T>> Add<Complex<T>> for L {
    type Output = Complex<T>;
    fn add(self, rhs: Complex<T>) -> Complex<T> { Complex::new(self.real() + rhs.re, rhs.im) }
}
impl<T: Float, L: RealOperand<T>> Add<&Complex<T>> for L {
    type Output = Complex<T>;
    fn add(self, rhs: &Complex<T>) -> Complex<T> { self + *rhs }
}

impl<T: Float, R: ComplexOperand<T>> Sub<R> for Complex<T> {
    type Output = Complex<T>;
    fn sub(self, rhs: R) -> Complex<T> { rhs.subtract_from(self) }
}
impl<T: Float, R: ComplexOperand<T>> Sub<R> for &Complex<T> {
    type Output = Complex<T>;
    fn sub(self, rhs: R) -> Complex<T> { rhs.subtract_from(*self) }
}
impl<T: Float, R: ComplexOperand<T>> SubAssign<R> for Complex<T> {
    fn sub_assign(&mut self, rhs: R) { *self = rhs.subtract_from(*self); }
}
impl<T: Float, L: RealOperand<T>> Sub<Complex<T>> for L {
    type Output = Complex<T>;
    fn sub(self, rhs: Complex<T>) -> Complex<T> { Complex::new(self.real() - rhs.re, T::ZERO - rhs.im) }
}
impl<T: Float, L: RealOperand<T>> Sub<&Complex<T>> for L {
    type Output = Complex<T>;
    fn sub(self, rhs: &Complex<T>) -> Complex<T> { self - *rhs }
}

impl<T: Float, R: ComplexOperand<T>> Mul<R> for Complex<T> {
    type Output = Complex<T>;
    fn mul(self, rhs: R) -> Complex<T> { rhs.multiply(self) }
}
impl<T: Float, R: ComplexOperand<T>> Mul<R> for &Complex<T> {
    type Output = Complex<T>;
    fn mul(self, rhs: R) -> Complex<T> { rhs.multiply(*self) }
}
impl<T: Float, R: ComplexOperand<T>> MulAssign<R> for Complex<T> {
    fn mul_assign(&mut self, rhs: R) { *self = rhs.multiply(*self); }
}
impl<T: Float, L: RealOperand<T>> Mul<Complex<T>> for L {
    type Output = Complex<T>;
    fn mul(self, rhs: Complex<T>) -> Complex<T> { rhs.scale(self.real()) }
}
impl<T: Float, L: RealOperand<T>> Mul<&Complex<T>> for L {
    type Output = Complex<T>;
    fn mul(self, rhs: &Complex<T>) -> Complex<T> { self * *rhs }
}

impl<T: Float, R: ComplexOperand<T>> Div<R> for Complex<T> {
    type Output = Complex<T>;
    fn div(self, rhs: R) -> Complex<T> { rhs.divide(self) }
}
impl<T: Float, R: ComplexOperand<T>> Div<R> for &Complex<T> {
    type Output = Complex<T>;
    fn div(self, rhs: R) -> Complex<T> { rhs.divide(*self) }
}
impl<T: Float, R: ComplexOperand<T>> DivAssign<R> for Complex<T> {
    fn div_assign(&mut self, rhs: R) { *self = rhs.divide(*self); }
}
impl<T: Float, L: RealOperand<T>> Div<Complex<T>> for L {
    type Output = Complex<T>;
    fn div(self, rhs: Complex<T>) -> Complex<T> {
        let quotient = rhs.scale(self.real()).unscale(rhs.norm_sqr());
        Complex::new(quotient.re, T::ZERO - quotient.im)
    }
}
impl<T: Float, L: RealOperand<T>> Div<&Complex<T>> for L {
    type Output = Complex<T>;
    fn div(self, rhs: &Complex<T>) -> Complex<T> { self / *rhs }
}

impl<T: Float, R: ComplexOperand<T>> Rem<R> for Complex<T> {
    type Output = Complex<T>;
    fn rem(self, rhs: R) -> Complex<T> { rhs.remainder_of(self) }
}
impl<T: Float, R: ComplexOperand<T>> Rem<R> for &Complex<T> {
    type Output = Complex<T>;
    fn rem(self, rhs: R) -> Complex<T> { rhs.remainder_of(*self) }
}
impl<T: Float, R: ComplexOperand<T>> RemAssign<R> for Complex<T> {
    fn rem_assign(&mut self, rhs: R) { *self = rhs.remainder_of(*self); }
}
impl<T: Float, L: RealOperand<T>> Rem<Complex<T>> for L {
    type Output = Complex<T>;
    fn rem(self, rhs: Complex<T>) -> Complex<T> { Complex::new(self.real(), T::ZERO) % rhs }
}
impl<T: Float, L: RealOperand<T>> Rem<&Complex<T>> for L {
    type Output = Complex<T>;
    fn rem(self, rhs: &Complex<T>) -> Complex<T> { self % *rhs }
}

impl<T: Float> Neg for Complex<T> {
    type Output = Complex<T>;
    fn neg(self) -> Complex<T> { Complex::new(-self.re, -self.im) }
}
impl<T: Float> Neg for &Complex<T> {
    type Output = Complex<T>;
    fn neg(self) -> Complex<T> { -*self }
}

impl<T: Float> Sum<Complex<T>> for Complex<T> {
    fn sum<I: Iterator<Item = Complex<T>>>(items: I) -> Self { items.fold(Self::ZERO, |sum, item| item.add_to(sum)) }
}

impl<T: Float> Sum<&Complex<T>> for Complex<T> {
    fn sum<I: Iterator<Item = &Complex<T>>>(items: I) -> Self { items.fold(Self::ZERO, |sum, item| item.add_to(sum)) }
}

impl<T: Float> Product<Complex<T>> for Complex<T> {
    fn product<I: Iterator<Item = Complex<T>>>(items: I) -> Self { items.fold(Self::ONE, |product, item| item.multiply(product)) }
}

impl<T: Float> Product<&Complex<T>> for Complex<T> {
    fn product<I: Iterator<Item = &Complex<T>>>(items: I) -> Self { items.fold(Self::ONE, |product, item| item.multiply(product)) }
}
