//! Moving values, and their sizes. Nothing in GPU code has a destructor.

pub fn size_of<T>() -> usize { intrinsics::size_of::<T>() }
pub fn align_of<T>() -> usize { intrinsics::align_of::<T>() }
pub fn drop<T>(_: T) {}
pub fn forget<T>(_: T) {}
pub fn swap<T>(a: &mut T, b: &mut T) { *b = mem::replace(a, *b); }
pub fn take<T: Default>(place: &mut T) -> T { mem::replace(place, T::default()) }
pub unsafe fn transmute<A, B>(value: A) -> B { intrinsics::transmute(value) }

pub fn replace<T>(place: &mut T, value: T) -> T {
    let old = *place;
    *place = value;
    old
}
