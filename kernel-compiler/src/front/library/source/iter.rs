//! Iterators.

pub trait Iterator {
    type Item;

    fn next(&mut self) -> Option<Self::Item>;

    fn rev(self) -> Rev<Self> { Rev { inner: self } }

    fn step_by(self, size: usize) -> StepBy<Self> {
        check_step(size);
        StepBy { inner: self, gap: size - 1, to_skip: 0 }
    }
}

pub trait DoubleEndedIterator: Iterator {
    fn next_back(&mut self) -> Option<Self::Item>;
}

pub trait IntoIterator {
    type Item;
    type IntoIter: Iterator<Item = Self::Item>;

    fn into_iter(self) -> Self::IntoIter;
}

impl<I: Iterator> IntoIterator for I {
    type Item = I::Item;
    type IntoIter = I;

    fn into_iter(self) -> I { self }
}

#[derive(Clone)]
pub struct Rev<I> {
    inner: I,
}

impl<I: DoubleEndedIterator> Iterator for Rev<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> { self.inner.next_back() }
}

impl<I: DoubleEndedIterator> DoubleEndedIterator for Rev<I> {
    fn next_back(&mut self) -> Option<I::Item> { self.inner.next() }
}

#[derive(Clone)]
pub struct StepBy<I> {
    inner: I,
    gap: usize,
    to_skip: usize,
}

impl<I: Iterator> Iterator for StepBy<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        let to_skip = self.to_skip;
        self.to_skip = self.gap;
        for _ in 0..to_skip {
            self.inner.next()?;
        }
        self.inner.next()
    }
}
