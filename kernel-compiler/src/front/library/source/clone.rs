//! `Clone` and its impls.

/// std's `Clone`. `__is_copy` tells whether std knows a clone to be a plain copy, and so takes a shorter way.
pub trait Clone {
    fn clone(&self) -> Self;
    fn clone_from(&mut self, source: &Self) { *self = Self::clone(source); }
    fn __is_copy() -> bool { false }
}

#[each(T = [INTS, FLOATS, HALVES, bool, char])]
impl Clone for T {
    fn clone(&self) -> T { *self }
    fn __is_copy() -> bool { true }
}

impl<T> Clone for &T {
    fn clone(&self) -> Self { *self }
    fn __is_copy() -> bool { true }
}
