//! Atomic numbers.

#[repr(transparent)]
pub struct Atomic<T> {
    value: T,
}

impl<T> Atomic<T> {
    fn fetch_add(&self, value: T, order: atomic::Ordering) -> T {
        intrinsics::atomic_add(&self.value, value, order)
    }
}
