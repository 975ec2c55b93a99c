//! Atomic numbers.

#[marker]
pub trait AtomicNumber: Copy {}

#[derive(Default)]
#[repr(transparent)]
pub struct Atomic<T> {
    value: T,
}

pub fn fence(order: atomic::Ordering) {
    assert!(!matches!(order, Relaxed), "there is no such thing as a relaxed fence");
    intrinsics::fence(order)
}

impl<T: AtomicNumber> Atomic<T> {
    fn new(value: T) -> Self { Self { value } }
    fn into_inner(self) -> T { self.value }
    fn get_mut(&mut self) -> &mut T { &mut self.value }
    fn from_mut(place: &mut T) -> &mut Self { intrinsics::reinterpret(place) }

    fn load(&self, order: atomic::Ordering) -> T {
        assert!(!matches!(order, Release), "there is no such thing as a release load");
        assert!(!matches!(order, AcqRel), "there is no such thing as an acquire-release load");
        intrinsics::atomic_load(&self.value, order)
    }

    fn store(&self, value: T, order: atomic::Ordering) {
        assert!(!matches!(order, Acquire), "there is no such thing as an acquire store");
        assert!(!matches!(order, AcqRel), "there is no such thing as an acquire-release store");
        intrinsics::atomic_store(&self.value, value, order)
    }
}

impl<T: AtomicNumber> Atomic<T> {
    fn swap(&self, value: T, order: atomic::Ordering) -> T { intrinsics::atomic_swap(&self.value, value, order) }
    fn fetch_sub(&self, value: T, order: atomic::Ordering) -> T { self.fetch_add(intrinsics::neg(value), order) }
    fn fetch_add(&self, value: T, order: atomic::Ordering) -> T { intrinsics::atomic_add(&self.value, value, order) }
    fn fetch_min(&self, value: T, order: atomic::Ordering) -> T { intrinsics::atomic_min(&self.value, value, order) }
    fn fetch_max(&self, value: T, order: atomic::Ordering) -> T { intrinsics::atomic_max(&self.value, value, order) }
}

impl<T: AtomicNumber> Atomic<T> {
    fn compare_exchange(&self, current: T, new: T, success: atomic::Ordering, failure: atomic::Ordering) -> Result<T, T> {
        let order = match (success, failure) {
            (_, Release) => panic!("there is no such thing as a release failure ordering"),
            (_, AcqRel) => panic!("there is no such thing as an acquire-release failure ordering"),
            (_, SeqCst) => SeqCst,
            (Relaxed, Acquire) => Acquire,
            (Release, Acquire) => AcqRel,
            _ => success,
        };
        let (old, is_swapped) = intrinsics::compare_exchange(&self.value, current, new, order);
        if is_swapped { Ok(old) } else { Err(old) }
    }

    fn compare_exchange_weak(&self, current: T, new: T, success: atomic::Ordering, failure: atomic::Ordering) -> Result<T, T> {
        self.compare_exchange(current, new, success, failure)
    }

    fn fetch_update<F: FnMut(T) -> Option<T>>(&self, set: atomic::Ordering, fetch: atomic::Ordering, mut f: F) -> Result<T, T> {
        let mut old = self.load(fetch);
        while let Some(new) = f(old) {
            match self.compare_exchange(old, new, set, fetch) {
                Ok(old) => return Ok(old),
                Err(found) => old = found,
            }
        }
        Err(old)
    }

    fn try_update(&self, set: atomic::Ordering, fetch: atomic::Ordering, f: impl FnMut(T) -> Option<T>) -> Result<T, T> {
        self.fetch_update(set, fetch, f)
    }

    fn update(&self, set: atomic::Ordering, fetch: atomic::Ordering, mut f: impl FnMut(T) -> T) -> T {
        let (Ok(old) | Err(old)) = self.fetch_update(set, fetch, |old| Some(f(old)));
        old
    }
}

trait AtomicInteger {}
trait AtomicUnsigned {}

#[each(T = [u8, u16, u32, u64, usize, i8, i16, i32, i64, isize])]
impl AtomicInteger for T {}

#[each(T = [u8, u16, u32, u64, usize])]
impl AtomicUnsigned for T {}

impl<T: AtomicInteger> Atomic<T> {
    fn fetch_and(&self, value: T, order: atomic::Ordering) -> T { intrinsics::atomic_and(&self.value, value, order) }
    fn fetch_or(&self, value: T, order: atomic::Ordering) -> T { intrinsics::atomic_or(&self.value, value, order) }
    fn fetch_xor(&self, value: T, order: atomic::Ordering) -> T { intrinsics::atomic_xor(&self.value, value, order) }

    fn fetch_nand(&self, value: T, order: atomic::Ordering) -> T {
        self.update(order, Relaxed, |old| intrinsics::not(intrinsics::bitand(old, value)))
    }
}

impl<T: AtomicUnsigned> Atomic<T> {
    fn fetch_inc(&self, value: T, order: atomic::Ordering) -> T { intrinsics::atomic_inc(&self.value, value, order) }
    fn fetch_dec(&self, value: T, order: atomic::Ordering) -> T { intrinsics::atomic_dec(&self.value, value, order) }
}

impl<T: Float> Atomic<T> {
    fn fetch_nanmin(&self, value: T, order: atomic::Ordering) -> T { intrinsics::atomic_nanmin(&self.value, value, order) }
    fn fetch_nanmax(&self, value: T, order: atomic::Ordering) -> T { intrinsics::atomic_nanmax(&self.value, value, order) }
}
