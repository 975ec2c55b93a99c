//! `Clone` and its impls.

pub trait Clone {
    fn clone(&self) -> Self;
    fn clone_from(&mut self, source: &Self) { *self = Self::clone(source); }
}

#[each(T = [INTS, FLOATS, HALVES, bool, char])]
impl Clone for T {
    fn clone(&self) -> T { *self }
}

impl<T> Clone for &T {
    fn clone(&self) -> Self { *self }
}
