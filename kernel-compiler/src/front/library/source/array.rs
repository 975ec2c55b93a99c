//! Arrays, and slices seen as arrays.

pub fn from_fn<T, const N: usize, F: FnMut(usize) -> T>(mut f: F) -> [T; N] {
    let mut array: [T; N] = intrinsics::zeroed();
    for index in 0..N {
        *intrinsics::element::<T>(&mut array, index) = f(index);
    }
    array
}

impl<T, const N: usize> [T; N] {
    fn map<F: FnMut(T) -> U, U>(self, mut f: F) -> [U; N] { array::from_fn(|index| f(*intrinsics::element::<T>(&self, index))) }
    fn each_ref(&self) -> [&T; N] { array::from_fn(|index| &self[index]) }
    fn each_mut(&mut self) -> [&mut T; N] { array::from_fn(|index| &mut self[index]) }
    fn as_slice(&self) -> &[T] { self }
    fn as_mut_slice(&mut self) -> &mut [T] { self }
}

impl<T: Clone, const N: usize> Clone for [T; N] {
    fn __is_copy() -> bool { T::__is_copy() }
    fn clone(&self) -> Self { if intrinsics::is_primitive::<T>() { *self } else { array::from_fn(|index| T::clone(&self[index])) } }
    fn clone_from(&mut self, source: &Self) { if intrinsics::is_primitive::<T>() { *self = *source } else { self.clone_from_slice(source) } }
}

/// Marks the arrays of 1 to 32 elements, for which std has `Default` if their element has it.
trait HasDefault {}

impl<T: Default, const N: usize> Default for [T; N] where [(); N]: HasDefault {
    fn default() -> Self { array::from_fn(|_| T::default()) }
}

impl<T> Default for [T; 0] {
    fn default() -> Self { [] }
}

pub fn from_ref<T>(value: &T) -> &[T; 1] { intrinsics::reinterpret(value) }
pub fn from_mut<T>(value: &mut T) -> &mut [T; 1] { intrinsics::reinterpret(value) }

/// Fills an array with clones of `value`. As in std, the last element is `value` itself.
pub fn repeat<T: Clone, const N: usize>(value: T) -> [T; N] { array::from_fn(|index| if index + 1 == N { value } else { T::clone(&value) }) }

pub type IntoIter<T, const N: usize> = Counted<[T; N]>;

impl<T, const N: usize> Source for [T; N] {
    type Item = T;

    fn traits() -> u8 { ALL_TRAITS & !(RANDOM_ACCESS | if N <= 1 { 0 } else { ONE_SHOT }) }

    /// Reads an element from a copy of the array, so that the iterator can stay in registers. Loop unrolling removes
    /// the copy.
    fn item(&self, index: usize) -> T {
        if intrinsics::is_large::<Self>() {
            return *intrinsics::element::<T>(self, index);
        }
        let copy = *self;
        *intrinsics::element::<T>(&copy, index)
    }
}

impl<T, const N: usize> IntoIterator for [T; N] {
    type Item = T;
    type IntoIter = IntoIter<T, N>;
    fn into_iter(self) -> IntoIter<T, N> { Counted { source: self, range: 0..N } }
    fn __array_len() -> Option<usize> { Some(N) }
}

impl<T, const N: usize> Counted<[T; N]> {
    fn as_slice(&self) -> &[T] { self.range.__select(self.source.as_slice()) }
    fn as_mut_slice(&mut self) -> &mut [T] { self.range.__select(self.source.as_slice()) }
}

/// Clones only the items that the iterator has not yet yielded.
impl<T: Clone, const N: usize> Clone for Counted<[T; N]> {
    fn clone(&self) -> Self {
        let mut copy = *self;
        if !intrinsics::is_primitive::<T>() {
            copy.as_mut_slice().iter_mut().zip(self.as_slice()).for_each(|(to, from)| *to = T::clone(from));
        }
        copy
    }
}

impl<T, const N: usize> Default for Counted<[T; N]> {
    fn default() -> Self { Counted { source: intrinsics::zeroed(), range: 0..0 } }
}

impl<T, const N: usize> IntoIterator for &[T; N] {
    type Item = &T;
    type IntoIter = slice::Iter<T>;
    fn into_iter(self) -> slice::Iter<T> { self.iter() }
    fn __array_len() -> Option<usize> { Some(N) }
}

impl<T, const N: usize> IntoIterator for &mut [T; N] {
    type Item = &mut T;
    type IntoIter = slice::IterMut<T>;
    fn into_iter(self) -> slice::IterMut<T> { self.iter_mut() }
    fn __array_len() -> Option<usize> { Some(N) }
}

impl<T> [T] {
    fn as_array<const N: usize>(&self) -> Option<&[T; N]> { if self.len() == N { Some(array_at(self, 0)) } else { None } }
    fn as_mut_array<const N: usize>(&mut self) -> Option<&mut [T; N]> { if self.len() == N { Some(array_at(self, 0)) } else { None } }
    fn first_chunk<const N: usize>(&self) -> Option<&[T; N]> { if self.len() >= N { Some(array_at(self, 0)) } else { None } }
    fn first_chunk_mut<const N: usize>(&mut self) -> Option<&mut [T; N]> { if self.len() >= N { Some(array_at(self, 0)) } else { None } }
    fn last_chunk<const N: usize>(&self) -> Option<&[T; N]> { Some(array_at(self, self.len().checked_sub(N)?)) }
    fn last_chunk_mut<const N: usize>(&mut self) -> Option<&mut [T; N]> { Some(array_at(self, self.len().checked_sub(N)?)) }
    fn as_chunks<const N: usize>(&self) -> (&[[T; N]], &[T]) { (arrays_in::<T, N>(self), self.chunks_exact(N).remainder()) }
    fn as_chunks_mut<const N: usize>(&mut self) -> (&mut [[T; N]], &mut [T]) { (arrays_in(self), self.chunks_exact_mut(N).into_remainder()) }
}

fn array_at<T, const N: usize>(slice: &[T], start: usize) -> &mut [T; N] { intrinsics::reinterpret(intrinsics::element(slice, start)) }

fn arrays_in<T, const N: usize>(slice: &[T]) -> &mut [[T; N]] {
    intrinsics::reinterpret(intrinsics::part(slice, 0, slice.chunks_exact(N).len()))
}

impl<T, const N: usize> [[T; N]] {
    fn as_flattened(&self) -> &[T] { elements_in::<T, N>(self) }
    fn as_flattened_mut(&mut self) -> &mut [T] { elements_in(self) }
}

/// Flattens a slice of arrays. Only zero-sized elements can make the length overflow.
fn elements_in<T, const N: usize>(arrays: &[[T; N]]) -> &mut [T] {
    assert!(N <= 1 || intrinsics::is_primitive::<T>() || arrays.len() <= usize::MAX / N, "slice len overflow");
    intrinsics::reinterpret(intrinsics::part(arrays, 0, arrays.len() * N))
}

#[derive(Clone, Copy)]
pub struct TryFromSliceError(());

impl From<Infallible> for TryFromSliceError {
    fn from(never: Infallible) -> Self { match never {} }
}

impl<T: Copy, const N: usize> TryFrom<&[T]> for [T; N] {
    type Error = TryFromSliceError;
    fn try_from(slice: &[T]) -> Result<Self, TryFromSliceError> { slice.as_array().copied().ok_or(TryFromSliceError(())) }
}

impl<T: Copy, const N: usize> TryFrom<&mut [T]> for [T; N] {
    type Error = TryFromSliceError;
    fn try_from(slice: &mut [T]) -> Result<Self, TryFromSliceError> { slice.as_array().copied().ok_or(TryFromSliceError(())) }
}

impl<T, const N: usize> TryFrom<&[T]> for &[T; N] {
    type Error = TryFromSliceError;
    fn try_from(slice: &[T]) -> Result<Self, TryFromSliceError> { slice.as_array().ok_or(TryFromSliceError(())) }
}

impl<T, const N: usize> TryFrom<&mut [T]> for &mut [T; N] {
    type Error = TryFromSliceError;
    fn try_from(slice: &mut [T]) -> Result<Self, TryFromSliceError> { slice.as_mut_array().ok_or(TryFromSliceError(())) }
}

impl<T, const N: usize> AsRef<[T]> for [T; N] {
    fn as_ref(&self) -> &[T] { self }
}

impl<T, const N: usize> AsMut<[T]> for [T; N] {
    fn as_mut(&mut self) -> &mut [T] { self }
}

impl<T: PartialOrd, const N: usize> PartialOrd for [T; N] {
    fn partial_cmp(&self, other: &Self) -> Option<cmp::Ordering> { <[T]>::partial_cmp(self, other) }
}

impl<T: Ord, const N: usize> Ord for [T; N] {
    fn cmp(&self, other: &Self) -> cmp::Ordering { <[T]>::cmp(self, other) }
}

impl<A: PartialEq<B>, B, const N: usize> PartialEq<[B; N]> for [A; N] {
    fn eq(&self, other: &[B; N]) -> bool { self[..] == other[..] }
}

impl<A: PartialEq<B>, B, const N: usize> PartialEq<[B]> for [A; N] {
    fn eq(&self, other: &[B]) -> bool { self[..] == other[..] }
}

impl<A: PartialEq<B>, B, const N: usize> PartialEq<&[B]> for [A; N] {
    fn eq(&self, other: &&[B]) -> bool { self[..] == other[..] }
}

impl<A: PartialEq<B>, B, const N: usize> PartialEq<&mut [B]> for [A; N] {
    fn eq(&self, other: &&mut [B]) -> bool { self[..] == other[..] }
}

impl<A: PartialEq<B>, B, const N: usize> PartialEq<[B; N]> for [A] {
    fn eq(&self, other: &[B; N]) -> bool { self[..] == other[..] }
}

impl<A: PartialEq<B>, B, const N: usize> PartialEq<[B; N]> for &[A] {
    fn eq(&self, other: &[B; N]) -> bool { self[..] == other[..] }
}

impl<A: PartialEq<B>, B, const N: usize> PartialEq<[B; N]> for &mut [A] {
    fn eq(&self, other: &[B; N]) -> bool { self[..] == other[..] }
}
