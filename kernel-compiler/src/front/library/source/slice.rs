//! Slices. Whether an access is in bounds follows from lengths alone, never from elements, which a race can change.

impl<T> [T] {
    fn len(&self) -> usize { intrinsics::len(self) }
    fn is_empty(&self) -> bool { self.len() == 0 }
}

impl<T> [T] {
    fn first(&self) -> Option<&T> { if let [first, ..] = self { Some(first) } else { None } }
    fn first_mut(&mut self) -> Option<&mut T> { if let [first, ..] = self { Some(first) } else { None } }
    fn last(&self) -> Option<&T> { if let [.., last] = self { Some(last) } else { None } }
    fn last_mut(&mut self) -> Option<&mut T> { if let [.., last] = self { Some(last) } else { None } }
    fn split_first(&self) -> Option<(&T, &[T])> { if let [first, rest @ ..] = self { Some((first, rest)) } else { None } }
    fn split_first_mut(&mut self) -> Option<(&mut T, &mut [T])> { if let [first, rest @ ..] = self { Some((first, rest)) } else { None } }
    fn split_last(&self) -> Option<(&T, &[T])> { if let [rest @ .., last] = self { Some((last, rest)) } else { None } }
    fn split_last_mut(&mut self) -> Option<(&mut T, &mut [T])> { if let [rest @ .., last] = self { Some((last, rest)) } else { None } }
}

fn halves<S: SliceRef>(slice: S, mid: usize) -> (S, S) {
    if mid > slice.length() {
        out_of_bounds!("mid > len");
    }
    (slice.part(0, mid), slice.part(mid, intrinsics::exact_sub(slice.length(), mid)))
}

impl<T> [T] {
    fn split_at(&self, mid: usize) -> (&[T], &[T]) { halves(self, mid) }
    fn split_at_mut(&mut self, mid: usize) -> (&mut [T], &mut [T]) { halves(self, mid) }
    fn split_at_checked(&self, mid: usize) -> Option<(&[T], &[T])> { if mid > self.len() { None } else { Some(halves(self, mid)) } }
    fn split_at_mut_checked(&mut self, mid: usize) -> Option<(&mut [T], &mut [T])> { if mid > self.len() { None } else { Some(halves(self, mid)) } }
}

impl<T> [T] {
    fn swap(&mut self, a: usize, b: usize) { mem::swap(&mut self[a], &mut self[b]) }

    /// Fills the slice with clones of `value`. As in std, the last element gets `value` itself.
    fn fill(&mut self, value: T) where T: Clone {
        for index in 0..self.len() {
            let element = intrinsics::element(self, index);
            if intrinsics::is_primitive::<T>() || index + 1 == self.len() { *element = value } else { T::clone_from(element, &value) }
        }
    }

    fn fill_with<F: FnMut() -> T>(&mut self, mut f: F) {
        for index in 0..self.len() {
            *intrinsics::element(self, index) = f();
        }
    }

    fn copy_from_slice(&mut self, source: &[T]) {
        let (from, to) = (source.len(), self.len());
        if from != to {
            out_of_bounds!("copy_from_slice: source slice length ({from}) does not match destination slice length ({to})");
        }
        for index in 0..to {
            *intrinsics::element(self, index) = *intrinsics::element(source, index);
        }
    }
}

impl<T> [T] {
    fn clone_from_slice(&mut self, source: &[T]) where T: Clone {
        if T::__is_copy() {
            return self.copy_from_slice(source);
        }
        check_same_len(self, source);
        for index in 0..self.len() {
            T::clone_from(intrinsics::element(self, index), intrinsics::element(source, index));
        }
    }

    fn swap_with_slice(&mut self, other: &mut [T]) {
        check_same_len(self, other);
        for index in 0..self.len() {
            mem::swap(intrinsics::element(self, index), intrinsics::element(other, index));
        }
    }

    fn copy_within<R: Bounds>(&mut self, from: R, to: usize) {
        let Range { start, end } = from.within(self.len());
        let len = intrinsics::exact_sub(end, start);
        if to > intrinsics::exact_sub(self.len(), len) {
            out_of_bounds!("dest is out of bounds");
        }
        for step in 0..len {
            let index = if to > start { len - 1 - step } else { step };
            *intrinsics::element(self, to + index) = *intrinsics::element(self, start + index);
        }
    }

    fn reverse(&mut self) {
        for index in 0..self.len() / 2 {
            let mirror = intrinsics::exact_sub(intrinsics::exact_sub(self.len(), 1), index);
            mem::swap(intrinsics::element(self, index), intrinsics::element(self, mirror));
        }
    }

    fn rotate_left(&mut self, mid: usize) {
        assert!(mid <= self.len(), "assertion failed: mid <= self.len()");
        let (front, back) = self.split_at_mut(mid);
        front.reverse();
        back.reverse();
        self.reverse();
    }

    fn rotate_right(&mut self, count: usize) {
        assert!(count <= self.len(), "assertion failed: k <= self.len()");
        self.rotate_left(self.len() - count);
    }
}

fn check_same_len<T>(a: &[T], b: &[T]) {
    if a.len() != b.len() {
        out_of_bounds!("destination and source slices have different lengths");
    }
}

impl<T> [T] {
    fn contains(&self, value: &T) -> bool where T: PartialEq { self.iter().any(|element| *element == *value) }
    fn starts_with(&self, start: &[T]) -> bool where T: PartialEq { self.len() >= start.len() && *start == self[..start.len()] }
    fn ends_with(&self, end: &[T]) -> bool where T: PartialEq { self.len() >= end.len() && *end == self[self.len() - end.len()..] }
}

impl<T> [T] {
    fn binary_search(&self, value: &T) -> Result<usize, usize> where T: Ord { self.binary_search_by(|element| T::cmp(element, value)) }

    fn binary_search_by_key<K: Ord, F: FnMut(&T) -> K>(&self, key: &K, mut f: F) -> Result<usize, usize> {
        self.binary_search_by(|element| K::cmp(&f(element), key))
    }

    fn partition_point<P: FnMut(&T) -> bool>(&self, mut test: P) -> usize {
        let (Ok(index) | Err(index)) = self.binary_search_by(|element| if test(element) { Less } else { Greater });
        index
    }

    /// Finds the last of the matching elements. All threads that search one slice take the same number of steps.
    fn binary_search_by<F: FnMut(&T) -> cmp::Ordering>(&self, mut compare: F) -> Result<usize, usize> {
        let (mut start, mut len) = (0, self.len());
        if len == 0 {
            return Err(0);
        }
        // The same steps are taken in 32 bits as soon as they fit, and the proven variant has only that second loop.
        while len > u32::MAX as usize {
            let middle = intrinsics::exact_add(start, len / 2);
            start = if compare(intrinsics::element(self, middle)).is_gt() { start } else { middle };
            len = intrinsics::exact_sub(len, len / 2);
        }
        let (mut offset, mut len) = (0u32, len as u32);
        while len > 1 {
            let middle = intrinsics::exact_add(offset, len / 2);
            let element = intrinsics::element(self, intrinsics::exact_add(start, middle as usize));
            offset = if compare(element).is_gt() { offset } else { middle };
            len = intrinsics::exact_sub(len, len / 2);
        }
        let start = intrinsics::exact_add(start, offset as usize);
        match compare(intrinsics::element(self, start)) { Less => Err(start + 1), Equal => Ok(start), Greater => Err(start) }
    }
}

impl<T> [T] {
    fn sort_unstable(&mut self) where T: Ord { insertion_sort(self, |a, b| *a < *b) }
    fn sort_unstable_by<F: FnMut(&T, &T) -> cmp::Ordering>(&mut self, mut compare: F) { insertion_sort(self, |a, b| compare(a, b).is_lt()) }
    fn sort_unstable_by_key<K: Ord, F: FnMut(&T) -> K>(&mut self, mut key: F) { insertion_sort(self, |a, b| key(a) < key(b)) }
    fn sort(&mut self) where T: Ord { self.sort_unstable() }
    fn sort_by<F: FnMut(&T, &T) -> cmp::Ordering>(&mut self, compare: F) { self.sort_unstable_by(compare) }
    fn sort_by_key<K: Ord, F: FnMut(&T) -> K>(&mut self, key: F) { self.sort_unstable_by_key(key) }
    fn is_sorted(&self) -> bool where T: PartialOrd { self.is_sorted_by(|a, b| *a <= *b) }
    fn is_sorted_by<F: FnMut(&T, &T) -> bool>(&self, mut test: F) -> bool { self.windows(2).all(|pair| test(&pair[0], &pair[1])) }
    fn is_sorted_by_key<F: FnMut(&T) -> K, K: PartialOrd>(&self, key: F) -> bool { self.iter().is_sorted_by_key(key) }
}

/// Sorts stably in quadratic time, which suits the few elements that one thread should sort.
fn insertion_sort<T>(slice: &mut [T], mut is_less: impl FnMut(&T, &T) -> bool) {
    for end in 1..slice.len() {
        for index in (0..end).rev() {
            let (before, after) = (intrinsics::element(slice, index), intrinsics::element(slice, intrinsics::exact_add(index, 1)));
            if !is_less(after, before) {
                break;
            }
            mem::swap(before, after);
        }
    }
}

impl<A: PartialEq<B>, B> PartialEq<[B]> for [A] {
    fn eq(&self, other: &[B]) -> bool { self.len() == other.len() && !self.iter().zip(other).any(|(a, b)| *a != *b) }
}

impl<T: PartialOrd> PartialOrd for [T] {
    fn partial_cmp(&self, other: &[T]) -> Option<cmp::Ordering> {
        for (a, b) in self.iter().zip(other) {
            match T::partial_cmp(a, b) { Some(Equal) => {} order => return order }
        }
        Some(usize::cmp(&self.len(), &other.len()))
    }
}

impl<T: Ord> Ord for [T] {
    fn cmp(&self, other: &[T]) -> cmp::Ordering {
        for (a, b) in self.iter().zip(other) {
            match T::cmp(a, b) { Equal => {} order => return order }
        }
        usize::cmp(&self.len(), &other.len())
    }
}

/// Makes an empty slice that points into no memory. Its address is aligned, and not null.
fn empty_slice<T>() -> &mut [T] { intrinsics::from_raw_parts::<T>(intrinsics::reinterpret(intrinsics::offset(null::<u8>(), 4096usize)), 0) }

impl<T> Default for &[T] {
    fn default() -> Self { empty_slice() }
}

impl<T> Default for &mut [T] {
    fn default() -> Self { empty_slice() }
}

impl<T> AsRef<[T]> for [T] {
    fn as_ref(&self) -> &[T] { self }
}

impl<T> AsMut<[T]> for [T] {
    fn as_mut(&mut self) -> &mut [T] { self }
}

pub unsafe fn from_raw_parts<T>(start: *const T, len: usize) -> &[T] { intrinsics::from_raw_parts(start, len) }
pub unsafe fn from_raw_parts_mut<T>(start: *mut T, len: usize) -> &mut [T] { intrinsics::from_raw_parts(start, len) }
pub fn from_ref<T>(value: &T) -> &[T] { intrinsics::from_raw_parts::<T>(value, 1) }
pub fn from_mut<T>(value: &mut T) -> &mut [T] { intrinsics::from_raw_parts::<T>(value, 1) }
