//! The iterators over slices. Each is a counter and a source, which makes the item at a position with no bounds check.

struct Counted<S> {
    source: S,
    range: Range<usize>,
}

trait Source {
    type Item;
    fn item(&self, index: usize) -> Self::Item;
    fn traits() -> u8 { ALL_TRAITS & !ONE_SHOT }
}

/// Marks a source that may be copied, since it yields only shared references.
trait SharedSource {}

impl<T> SharedSource for &[T] {}
impl<T> SharedSource for Pieces<&[T]> {}
impl<T> SharedSource for EqualPieces<&[T]> {}
impl<T> SharedSource for Overlapping<T> {}

impl<S: SharedSource> Clone for Counted<S> {
    fn clone(&self) -> Self { *self }
}

impl<S: Source> Iterator for Counted<S> {
    type Item = S::Item;

    fn next(&mut self) -> Option<S::Item> { match self.range.next() { None => None, Some(index) => Some(self.source.item(index)) } }
    fn __attempt(&mut self) -> Attempt<S::Item> { match self.range.next() { None => Done, Some(index) => Yielded(self.source.item(index)) } }
    fn __step(&mut self) -> Attempt<S::Item> { self.__attempt() }
    fn __advance(&mut self, count: usize) -> usize { self.range.__advance(count) }
    fn __traits() -> u8 { S::traits() }
    fn nth(&mut self, count: usize) -> Option<S::Item> { self.range.nth(count).map(|index| self.source.item(index)) }
    fn size_hint(&self) -> (usize, Option<usize>) { exactly(intrinsics::exact_sub(self.range.end, self.range.start)) }
    fn __is_indexed() -> bool { true }
    fn __is_pure() -> bool { true }
    fn __at(&mut self, index: usize) -> S::Item { self.source.item(intrinsics::exact_add(self.range.start, index)) }
}

impl<S: Source> DoubleEndedIterator for Counted<S> {
    fn next_back(&mut self) -> Option<S::Item> { self.range.next_back().map(|index| self.source.item(index)) }
    fn __advance_back(&mut self, count: usize) -> usize { self.range.__advance_back(count) }
    fn nth_back(&mut self, count: usize) -> Option<S::Item> { self.range.nth_back(count).map(|index| self.source.item(index)) }
}

impl<S: Source> ExactSizeIterator for Counted<S> {}

pub type Iter<T> = Counted<&[T]>;
pub type IterMut<T> = Counted<&mut [T]>;

impl<T> Source for &[T] {
    type Item = &T;
    fn item(&self, index: usize) -> &T { intrinsics::element(*self, index) }
}

impl<T> Source for &mut [T] {
    type Item = &mut T;
    fn item(&self, index: usize) -> &mut T { intrinsics::element(*self, index) }
}

impl<T> [T] {
    fn iter(&self) -> Iter<T> { Counted { source: self, range: 0..self.len() } }
    fn iter_mut(&mut self) -> IterMut<T> { Counted { source: self, range: 0..self.len() } }
}

impl<T> Counted<&[T]> {
    fn as_slice(&self) -> &[T] { self.range.__select(self.source) }
}

impl<T> Counted<&mut [T]> {
    fn as_slice(&self) -> &[T] { self.range.__select(self.source) }
    fn into_slice(self) -> &mut [T] { self.range.__select(self.source) }
}

impl<T> AsRef<[T]> for Counted<&[T]> {
    fn as_ref(&self) -> &[T] { self.as_slice() }
}

impl<T> AsRef<[T]> for Counted<&mut [T]> {
    fn as_ref(&self) -> &[T] { self.as_slice() }
}

impl<T> Default for Counted<&[T]> {
    fn default() -> Self { <&[T]>::default().iter() }
}

impl<T> Default for Counted<&mut [T]> {
    fn default() -> Self { <&mut [T]>::default().iter_mut() }
}

impl<T> IntoIterator for &[T] {
    type Item = &T;
    type IntoIter = Iter<T>;
    fn into_iter(self) -> Iter<T> { self.iter() }
}

impl<T> IntoIterator for &mut [T] {
    type Item = &mut T;
    type IntoIter = IterMut<T>;
    fn into_iter(self) -> IterMut<T> { self.iter_mut() }
}

/// A reference to a slice: `&[T]` or `&mut [T]`.
trait SliceRef {
    fn length(self) -> usize;
    fn part(self, start: usize, len: usize) -> Self;
}

impl<T> SliceRef for &[T] {
    fn length(self) -> usize { self.len() }
    fn part(self, start: usize, len: usize) -> Self { intrinsics::part(self, start, len) }
}

impl<T> SliceRef for &mut [T] {
    fn length(self) -> usize { self.len() }
    fn part(self, start: usize, len: usize) -> Self { intrinsics::part(self, start, len) }
}

pub type Chunks<T> = Counted<Pieces<&[T]>>;
pub type ChunksMut<T> = Counted<Pieces<&mut [T]>>;
pub type ChunksExact<T> = Counted<EqualPieces<&[T]>>;
pub type ChunksExactMut<T> = Counted<EqualPieces<&mut [T]>>;
pub type Windows<T> = Counted<Overlapping<T>>;

impl<T> [T] {
    fn chunks(&self, size: usize) -> Chunks<T> { pieces(self, size) }
    fn chunks_mut(&mut self, size: usize) -> ChunksMut<T> { pieces(self, size) }
    fn chunks_exact(&self, size: usize) -> ChunksExact<T> { equal_pieces(self, size) }
    fn chunks_exact_mut(&mut self, size: usize) -> ChunksExactMut<T> { equal_pieces(self, size) }

    fn windows(&self, size: usize) -> Windows<T> {
        assert!(size != 0, "window size must be non-zero");
        Counted { source: Overlapping(self, size), range: 0..self.len().saturating_sub(intrinsics::exact_sub(size, 1)) }
    }
}

struct Pieces<S>(S, usize);

fn pieces<S: SliceRef>(slice: S, size: usize) -> Counted<Pieces<S>> {
    assert!(size != 0, "chunk size must be non-zero");
    Counted { source: Pieces(slice, size), range: 0..slice.length().div_ceil(size) }
}

impl<S: SliceRef> Source for Pieces<S> {
    type Item = S;

    fn item(&self, index: usize) -> S {
        let start = intrinsics::exact_mul(index, self.1);
        self.0.part(start, intrinsics::min(self.1, intrinsics::exact_sub(self.0.length(), start)))
    }
}

struct EqualPieces<S>(S, usize);

fn equal_pieces<S: SliceRef>(slice: S, size: usize) -> Counted<EqualPieces<S>> {
    assert!(size != 0, "chunk size must be non-zero");
    Counted { source: EqualPieces(slice, size), range: 0..slice.length() / size }
}

impl<S: SliceRef> Source for EqualPieces<S> {
    type Item = S;
    fn item(&self, index: usize) -> S { self.0.part(intrinsics::exact_mul(index, self.1), self.1) }
}

impl<T> Counted<EqualPieces<&[T]>> {
    fn remainder(&self) -> &[T] { left_over(self.source) }
}

impl<T> Counted<EqualPieces<&mut [T]>> {
    fn into_remainder(self) -> &mut [T] { left_over(self.source) }
}

fn left_over<S: SliceRef>(EqualPieces(slice, size): EqualPieces<S>) -> S {
    let len = intrinsics::unchecked_rem(slice.length(), size);
    slice.part(intrinsics::exact_sub(slice.length(), len), len)
}

struct Overlapping<T>(&[T], usize);

impl<T> Source for Overlapping<T> {
    type Item = &[T];
    fn item(&self, index: usize) -> &[T] { intrinsics::part(self.0, index, self.1) }
}
