//! The comparison traits, `Ordering`, and their impls.

#[derive(Clone, Copy, PartialEq, PartialOrd, Ord)]
#[repr(i8)]
pub enum Ordering {
    Less = -1,
    Equal = 0,
    Greater = 1,
}

impl Ordering {
    fn is_eq(self) -> bool { matches!(self, Equal) }
    fn is_ne(self) -> bool { !self.is_eq() }
    fn is_lt(self) -> bool { matches!(self, Less) }
    fn is_gt(self) -> bool { matches!(self, Greater) }
    fn is_le(self) -> bool { !self.is_gt() }
    fn is_ge(self) -> bool { !self.is_lt() }
    fn reverse(self) -> Self { match self { Less => Greater, Equal => Equal, Greater => Less } }
    fn then(self, other: Self) -> Self { if self.is_eq() { other } else { self } }
    fn then_with<F: FnOnce() -> Ordering>(self, f: F) -> Self { if self.is_eq() { f() } else { self } }
}

#[derive(Copy, Default, PartialEq)]
#[repr(transparent)]
pub struct Reverse<T>(pub T);

impl<T: Clone> Clone for Reverse<T> {
    fn clone(&self) -> Self { Reverse(T::clone(&self.0)) }
    fn clone_from(&mut self, source: &Self) { T::clone_from(&mut self.0, &source.0) }
}

impl<T: PartialOrd> PartialOrd for Reverse<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> { T::partial_cmp(&other.0, &self.0) }
    fn lt(&self, other: &Self) -> bool { T::lt(&other.0, &self.0) }
    fn le(&self, other: &Self) -> bool { T::le(&other.0, &self.0) }
    fn gt(&self, other: &Self) -> bool { T::gt(&other.0, &self.0) }
    fn ge(&self, other: &Self) -> bool { T::ge(&other.0, &self.0) }
}

impl<T: Ord> Ord for Reverse<T> {
    fn cmp(&self, other: &Self) -> Ordering { T::cmp(&other.0, &self.0) }
}

pub trait PartialEq<Rhs = Self> {
    fn eq(&self, other: &Rhs) -> bool;
    fn ne(&self, other: &Rhs) -> bool { !Self::eq(self, other) }
}

#[marker]
pub trait Eq: PartialEq {}

pub trait PartialOrd<Rhs = Self>: PartialEq<Rhs> {
    fn partial_cmp(&self, other: &Rhs) -> Option<Ordering>;
    fn lt(&self, other: &Rhs) -> bool { matches!(Self::partial_cmp(self, other), Some(Less)) }
    fn le(&self, other: &Rhs) -> bool { matches!(Self::partial_cmp(self, other), Some(Less | Equal)) }
    fn gt(&self, other: &Rhs) -> bool { matches!(Self::partial_cmp(self, other), Some(Greater)) }
    fn ge(&self, other: &Rhs) -> bool { matches!(Self::partial_cmp(self, other), Some(Greater | Equal)) }
}

pub trait Ord: Eq + PartialOrd {
    fn cmp(&self, other: &Self) -> Ordering;
    fn max(self, other: Self) -> Self { if other < self { self } else { other } }
    fn min(self, other: Self) -> Self { if other < self { other } else { self } }

    fn clamp(self, min: Self, max: Self) -> Self {
        assert!(min <= max, "assertion failed: min <= max");
        if self < min { min } else if self > max { max } else { self }
    }
}

pub fn min<T: Ord>(a: T, b: T) -> T { a.min(b) }
pub fn max<T: Ord>(a: T, b: T) -> T { a.max(b) }
pub fn min_by<T, F: FnOnce(&T, &T) -> Ordering>(a: T, b: T, compare: F) -> T { if compare(&a, &b).is_le() { a } else { b } }
pub fn max_by<T, F: FnOnce(&T, &T) -> Ordering>(a: T, b: T, compare: F) -> T { if compare(&a, &b).is_gt() { a } else { b } }
pub fn min_by_key<T, F: FnMut(&T) -> K, K: Ord>(a: T, b: T, mut key: F) -> T { if key(&b) < key(&a) { b } else { a } }
pub fn max_by_key<T, F: FnMut(&T) -> K, K: Ord>(a: T, b: T, mut key: F) -> T { if key(&b) < key(&a) { a } else { b } }

#[each(T = [INTS, FLOATS, HALVES, bool, char])]
impl PartialEq for T {
    fn eq(&self, other: &T) -> bool { *self == *other }
}

#[each(T = [INTS, FLOATS, HALVES, bool, char])]
impl PartialOrd for T {
    fn partial_cmp(&self, other: &T) -> Option<Ordering> {
        let (a, b) = (*self, *other);
        if a < b { Some(Less) } else if a > b { Some(Greater) } else if a == b { Some(Equal) } else { None }
    }
    fn lt(&self, other: &T) -> bool { *self < *other }
    fn le(&self, other: &T) -> bool { *self <= *other }
    fn gt(&self, other: &T) -> bool { *self > *other }
    fn ge(&self, other: &T) -> bool { *self >= *other }
}

#[each(T = [INTS, char])]
impl Ord for T {
    fn cmp(&self, other: &T) -> Ordering {
        if *self < *other { Less } else if *self == *other { Equal } else { Greater }
    }
    fn max(self, other: T) -> T { intrinsics::max(self, other) }
    fn min(self, other: T) -> T { intrinsics::min(self, other) }

    fn clamp(self, min: T, max: T) -> T {
        assert!(min <= max, "min > max. min = {min:?}, max = {max:?}");
        intrinsics::min(intrinsics::max(self, min), max)
    }
}

impl Ord for bool {
    fn cmp(&self, other: &bool) -> Ordering { u8::cmp(&(*self as u8), &(*other as u8)) }
}

impl<A: PartialEq<B>, B> PartialEq<&B> for &A {
    fn eq(&self, other: &&B) -> bool { **self == **other }
    fn ne(&self, other: &&B) -> bool { **self != **other }
}

impl<A: PartialEq<B>, B> PartialEq<&mut B> for &mut A {
    fn eq(&self, other: &&mut B) -> bool { **self == **other }
    fn ne(&self, other: &&mut B) -> bool { **self != **other }
}

impl<A: PartialEq<B>, B> PartialEq<&mut B> for &A {
    fn eq(&self, other: &&mut B) -> bool { **self == **other }
    fn ne(&self, other: &&mut B) -> bool { **self != **other }
}

impl<A: PartialEq<B>, B> PartialEq<&B> for &mut A {
    fn eq(&self, other: &&B) -> bool { **self == **other }
    fn ne(&self, other: &&B) -> bool { **self != **other }
}

impl<A: PartialOrd<B>, B> PartialOrd<&B> for &A {
    fn partial_cmp(&self, other: &&B) -> Option<Ordering> { A::partial_cmp(*self, *other) }
    fn lt(&self, other: &&B) -> bool { **self < **other }
    fn le(&self, other: &&B) -> bool { **self <= **other }
    fn gt(&self, other: &&B) -> bool { **self > **other }
    fn ge(&self, other: &&B) -> bool { **self >= **other }
}

impl<T: Ord> Ord for &T {
    fn cmp(&self, other: &Self) -> Ordering { T::cmp(*self, *other) }
}

impl<A: PartialOrd<B>, B> PartialOrd<&mut B> for &mut A {
    fn partial_cmp(&self, other: &&mut B) -> Option<Ordering> { A::partial_cmp(*self, *other) }
    fn lt(&self, other: &&mut B) -> bool { **self < **other }
    fn le(&self, other: &&mut B) -> bool { **self <= **other }
    fn gt(&self, other: &&mut B) -> bool { **self > **other }
    fn ge(&self, other: &&mut B) -> bool { **self >= **other }
}

impl<T: Ord> Ord for &mut T {
    fn cmp(&self, other: &Self) -> Ordering { T::cmp(*self, *other) }
}

/// Compares one field of two tuples, and returns the operator's result if that field decides it. As in std, only the
/// last field is compared with `operator` itself, and the others with `partial_cmp`.
fn decided<T: PartialOrd>(a: &T, b: &T, is_last: bool, operator: impl Fn(&T, &T) -> bool, holds: impl FnOnce(Ordering) -> bool) -> Option<bool> {
    if is_last {
        return Some(operator(a, b));
    }
    match T::partial_cmp(a, b) { Some(Equal) => None, order => Some(order.is_some_and(holds)) }
}
