//! Comparing.

#[derive(Clone, PartialEq)]
#[repr(i8)]
pub enum Ordering {
    Less = -1,
    Equal = 0,
    Greater = 1,
}

pub trait PartialEq<Rhs = Self> {
    fn eq(&self, other: &Rhs) -> bool;
    fn ne(&self, other: &Rhs) -> bool { !Self::eq(self, other) }
}

#[marker] pub trait Eq: PartialEq {}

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

#[each(T = [INTS, FLOATS, bool, char])]
impl PartialEq for T {
    fn eq(&self, other: &T) -> bool { *self == *other }
}

#[each(T = [INTS, FLOATS, bool, char])]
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
        assert!(min <= max, "assertion failed: min <= max");
        intrinsics::min(intrinsics::max(self, min), max)
    }
}

impl<A: PartialEq<B>, B> PartialEq<&B> for &A {
    fn eq(&self, other: &&B) -> bool { **self == **other }
    fn ne(&self, other: &&B) -> bool { **self != **other }
}
