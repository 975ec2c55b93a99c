//! Raw pointers, whose operations have no run-time checks.

pub fn null<T>() -> *const T { intrinsics::zeroed() }
pub fn null_mut<T>() -> *mut T { intrinsics::zeroed() }
pub fn from_ref<T>(value: &T) -> *const T { value }
pub fn from_mut<T>(value: &mut T) -> *mut T { value }
pub unsafe fn read<T>(from: *const T) -> T { *from }
pub unsafe fn write<T>(to: *mut T, value: T) { *to = value; }
pub unsafe fn replace<T>(place: *mut T, value: T) -> T { mem::replace(&mut *place, value) }
pub unsafe fn swap<T>(a: *mut T, b: *mut T) { mem::swap(&mut *a, &mut *b) }

pub unsafe fn copy_nonoverlapping<T>(from: *const T, to: *mut T, count: usize) {
    for index in 0..count {
        *to.add(index) = *from.add(index);
    }
}

impl<T> *const T {
    fn cast_mut(self) -> *mut T { self as *mut T }
    fn cast<U>(self) -> *const U { self as *const U }
    fn is_null(self) -> bool { intrinsics::eq(self as *const u8, null()) }
    unsafe fn add(self, count: usize) -> Self { intrinsics::offset(self, count) }
    unsafe fn sub(self, count: usize) -> Self { intrinsics::offset(self, count.wrapping_neg() as isize) }
    unsafe fn offset(self, count: isize) -> Self { intrinsics::offset(self, count) }
    unsafe fn read(self) -> T { *self }
    unsafe fn as_ref(self) -> Option<&T> { if self.is_null() { None } else { Some(&*self) } }
}

impl<T> *mut T {
    fn cast_const(self) -> *const T { self }
    fn cast<U>(self) -> *mut U { self as *mut U }
    fn is_null(self) -> bool { intrinsics::eq(self as *const u8, null()) }
    unsafe fn add(self, count: usize) -> Self { intrinsics::offset(self, count) }
    unsafe fn sub(self, count: usize) -> Self { intrinsics::offset(self, count.wrapping_neg() as isize) }
    unsafe fn offset(self, count: isize) -> Self { intrinsics::offset(self, count) }
    unsafe fn read(self) -> T { *self }
    unsafe fn as_ref(self) -> Option<&T> { if self.is_null() { None } else { Some(&*self) } }
    unsafe fn as_mut(self) -> Option<&mut T> { if self.is_null() { None } else { Some(&mut *self) } }
    unsafe fn write(self, value: T) { *self = value; }
    unsafe fn replace(self, value: T) -> T { ptr::replace(self, value) }
    unsafe fn swap(self, other: Self) { ptr::swap(self, other) }
}

impl<T> [T] {
    fn as_ptr(&self) -> *const T { self as *const [T] as *const T }
    fn as_mut_ptr(&mut self) -> *mut T { self as *mut [T] as *mut T }
}

impl<T> Clone for *const T {
    fn clone(&self) -> Self { *self }
    fn __is_copy() -> bool { true }
}

impl<T> Clone for *mut T {
    fn clone(&self) -> Self { *self }
    fn __is_copy() -> bool { true }
}

impl<T> Default for *const T {
    fn default() -> Self { null() }
}

impl<T> Default for *mut T {
    fn default() -> Self { null_mut() }
}
