//! Marker traits, which have no methods for GPU code to call.

#[marker]
pub trait Copy: Clone {}
#[marker]
pub trait Sized {}
#[marker]
pub trait Send {}
#[marker]
pub trait Sync {}

#[repr(C)]
pub struct PhantomData<T>;

impl<T> Copy for PhantomData<T> {}

impl<T> Clone for PhantomData<T> {
    fn clone(&self) -> Self { PhantomData }
    fn __is_copy() -> bool { true }
}

impl<T> Default for PhantomData<T> {
    fn default() -> Self { PhantomData }
}

impl<T> PartialEq for PhantomData<T> {
    fn eq(&self, _: &Self) -> bool { true }
}
