//! Traits that give GPU code nothing to call.

#[marker]
pub trait Copy: Clone {}
#[marker]
pub trait Sized {}
#[marker]
pub trait Send {}
#[marker]
pub trait Sync {}

#[derive(Clone, Default, PartialEq)]
#[repr(C)]
pub struct PhantomData<T>;
