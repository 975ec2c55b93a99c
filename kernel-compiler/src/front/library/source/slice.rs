//! Slices.

impl<T> [T] {
    fn len(&self) -> usize { intrinsics::len(self) }
    fn is_empty(&self) -> bool { self.len() == 0 }
}
