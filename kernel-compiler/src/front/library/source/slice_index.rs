//! The types that can index a slice or an array.

pub trait SliceIndex<S> {
    type Output: ?Sized;

    fn __start(self) -> usize;
    fn __fits(self, len: usize) -> bool;
    fn __check(self, len: usize);
    fn __select(self, slice: &S) -> &mut Self::Output;
}

impl<T> [T] {
    fn get<I: SliceIndex<[T]>>(&self, index: I) -> Option<&I::Output> { if index.__fits(self.len()) { Some(index.__select(self)) } else { None } }
    fn get_mut<I: SliceIndex<[T]>>(&mut self, index: I) -> Option<&mut I::Output> { if index.__fits(self.len()) { Some(index.__select(self)) } else { None } }
    unsafe fn get_unchecked<I: SliceIndex<[T]>>(&self, index: I) -> &I::Output { unchecked(self, index) }
    unsafe fn get_unchecked_mut<I: SliceIndex<[T]>>(&mut self, index: I) -> &mut I::Output { unchecked(self, index) }
}

/// Indexes without a bounds check, for `get_unchecked`. Nowhere else does the library trust the user's bound.
fn unchecked<T, I: SliceIndex<[T]>>(slice: &[T], index: I) -> &mut I::Output {
    intrinsics::expect_in_bounds(index.__fits(slice.len()), index.__start(), slice.len());
    index.__select(slice)
}

fn checked<T, I: SliceIndex<[T]>>(slice: &[T], index: I) -> &mut I::Output {
    index.__check(slice.len());
    index.__select(slice)
}

impl<T, I: SliceIndex<[T]>> Index<I> for [T] {
    type Output = I::Output;
    fn index(&self, index: I) -> &I::Output { checked(self, index) }
}

impl<T, I: SliceIndex<[T]>> IndexMut<I> for [T] {
    fn index_mut(&mut self, index: I) -> &mut I::Output { checked(self, index) }
}

impl<T, I, const N: usize> Index<I> for [T; N] where [T]: Index<I> {
    type Output = <[T] as Index<I>>::Output;
    fn index(&self, index: I) -> &Self::Output { <[T] as Index<I>>::index(self, index) }
}

impl<T, I, const N: usize> IndexMut<I> for [T; N] where [T]: IndexMut<I> {
    fn index_mut(&mut self, index: I) -> &mut Self::Output { <[T] as IndexMut<I>>::index_mut(self, index) }
}

impl<T> SliceIndex<[T]> for usize {
    type Output = T;

    fn __start(self) -> usize { self }
    fn __fits(self, len: usize) -> bool { self < len }
    fn __check(self, len: usize) { if self >= len { out_of_bounds!("index out of bounds: the len is {len} but the index is {}", self) } }
    fn __select(self, slice: &[T]) -> &mut T { intrinsics::element(slice, self) }
}

fn check_start(start: usize, len: usize) {
    if start > len {
        out_of_bounds!("range start index {start} out of range for slice of length {len}");
    }
}

fn check_end(end: usize, is_beyond: bool, len: usize) {
    if is_beyond {
        out_of_bounds!("range end index {end} out of range for slice of length {len}");
    }
}

fn check_order(start: usize, end: usize) {
    if start > end {
        out_of_bounds!("slice index starts at {start} but ends at {end}");
    }
}

impl<T> SliceIndex<[T]> for Range<usize> {
    type Output = [T];

    fn __start(self) -> usize { self.start }
    fn __fits(self, len: usize) -> bool { self.start <= self.end && self.end <= len }
    fn __select(self, slice: &[T]) -> &mut [T] { intrinsics::part(slice, self.start, intrinsics::exact_sub(self.end, self.start)) }

    fn __check(self, len: usize) {
        check_start(self.start, len);
        check_end(self.end, self.end > len, len);
        check_order(self.start, self.end);
    }
}

impl<T> SliceIndex<[T]> for RangeFrom<usize> {
    type Output = [T];

    fn __start(self) -> usize { self.start }
    fn __fits(self, len: usize) -> bool { self.start <= len }
    fn __check(self, len: usize) { check_start(self.start, len) }
    fn __select(self, slice: &[T]) -> &mut [T] { (self.start..slice.len()).__select(slice) }
}

impl<T> SliceIndex<[T]> for RangeTo<usize> {
    type Output = [T];

    fn __start(self) -> usize { 0 }
    fn __fits(self, len: usize) -> bool { self.end <= len }
    fn __check(self, len: usize) { check_end(self.end, self.end > len, len) }
    fn __select(self, slice: &[T]) -> &mut [T] { intrinsics::part(slice, 0, self.end) }
}

impl<T> SliceIndex<[T]> for RangeFull {
    type Output = [T];

    fn __start(self) -> usize { 0 }
    fn __fits(self, _: usize) -> bool { true }
    fn __check(self, _: usize) {}
    fn __select(self, slice: &[T]) -> &mut [T] { intrinsics::part(slice, 0, slice.len()) }
}

/// Converts an inclusive range whose end is within a slice to a half-open one. An exhausted range becomes empty, just
/// after its end.
fn positions(range: RangeInclusive<usize>) -> Range<usize> {
    let end = intrinsics::exact_add(range.end, 1);
    (if range.is_exhausted { end } else { range.start })..end
}

impl<T> SliceIndex<[T]> for RangeInclusive<usize> {
    type Output = [T];

    fn __start(self) -> usize { if self.is_exhausted { intrinsics::wrapping_add(self.end, 1) } else { self.start } }
    fn __fits(self, len: usize) -> bool { self.end < len && positions(self).start <= positions(self).end }
    fn __select(self, slice: &[T]) -> &mut [T] { positions(self).__select(slice) }

    fn __check(self, len: usize) {
        check_start(self.start, len);
        check_end(self.end, self.end >= len, len);
        check_order(positions(self).start, positions(self).end);
    }
}

impl<T> SliceIndex<[T]> for RangeToInclusive<usize> {
    type Output = [T];

    fn __start(self) -> usize { 0 }
    fn __fits(self, len: usize) -> bool { self.end < len }
    fn __check(self, len: usize) { check_end(self.end, self.end >= len, len) }
    fn __select(self, slice: &[T]) -> &mut [T] { intrinsics::part(slice, 0, intrinsics::exact_add(self.end, 1)) }
}

/// A range as `copy_within` reads it: its end is checked first, and an exhausted range is empty at its end.
trait Bounds {
    fn within(self, len: usize) -> Range<usize>;
}

fn bounded(start: usize, end: usize, is_included: bool, len: usize) -> Range<usize> {
    check_end(end, if is_included { end >= len } else { end > len }, len);
    let end = intrinsics::exact_add(end, is_included as usize);
    check_start(start, len);
    check_order(start, end);
    start..end
}

impl Bounds for Range<usize> {
    fn within(self, len: usize) -> Range<usize> { bounded(self.start, self.end, false, len) }
}

impl Bounds for RangeInclusive<usize> {
    fn within(self, len: usize) -> Range<usize> { bounded(self.start, self.end, !self.is_exhausted, len) }
}

impl Bounds for RangeFrom<usize> {
    fn within(self, len: usize) -> Range<usize> { bounded(self.start, len, false, len) }
}

impl Bounds for RangeTo<usize> {
    fn within(self, len: usize) -> Range<usize> { bounded(0, self.end, false, len) }
}

impl Bounds for RangeToInclusive<usize> {
    fn within(self, len: usize) -> Range<usize> { bounded(0, self.end, true, len) }
}

impl Bounds for RangeFull {
    fn within(self, len: usize) -> Range<usize> { 0..len }
}
