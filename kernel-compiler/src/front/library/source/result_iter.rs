//! The iterators over a `Result`.

struct Borrowed;
struct Owned;

pub type Iter<T> = Single<&T, Borrowed>;
pub type IterMut<T> = Single<&mut T, Borrowed>;
pub type IntoIter<T> = Single<T, Owned>;

impl<T, E> Result<T, E> {
    fn iter(&self) -> Iter<T> { Single(self.as_ref().ok()) }
    fn iter_mut(&mut self) -> IterMut<T> { Single(self.as_mut().ok()) }
}

impl<T, E> IntoIterator for Result<T, E> {
    type Item = T;
    type IntoIter = IntoIter<T>;
    fn into_iter(self) -> IntoIter<T> { Single(self.ok()) }
}

impl<T, E> IntoIterator for &Result<T, E> {
    type Item = &T;
    type IntoIter = Iter<T>;
    fn into_iter(self) -> Iter<T> { self.iter() }
}

impl<T, E> IntoIterator for &mut Result<T, E> {
    type Item = &mut T;
    type IntoIter = IterMut<T>;
    fn into_iter(self) -> IterMut<T> { self.iter_mut() }
}
