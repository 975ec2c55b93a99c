//! The iterators over an `Option`.

struct Borrowed;
struct Owned;

pub type Iter<T> = Single<&T, Borrowed>;
pub type IterMut<T> = Single<&mut T, Borrowed>;
pub type IntoIter<T> = Single<T, Owned>;

impl<T> Option<T> {
    fn iter(&self) -> Iter<T> { Single(self.as_ref()) }
    fn iter_mut(&mut self) -> IterMut<T> { Single(self.as_mut()) }
}

impl<T> IntoIterator for Option<T> {
    type Item = T;
    type IntoIter = IntoIter<T>;
    fn into_iter(self) -> IntoIter<T> { Single(self) }
}

impl<T> IntoIterator for &Option<T> {
    type Item = &T;
    type IntoIter = Iter<T>;
    fn into_iter(self) -> Iter<T> { self.iter() }
}

impl<T> IntoIterator for &mut Option<T> {
    type Item = &mut T;
    type IntoIter = IterMut<T>;
    fn into_iter(self) -> IterMut<T> { self.iter_mut() }
}
