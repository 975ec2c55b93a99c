use core::ops::{Add, Index};

#[derive(Clone, Copy)]
#[repr(C, align(8))]
struct Vector<T, const N: usize = 2>([T; N]);

trait Measure: Copy {
    type Unit;
    const ZERO: Self::Unit;
    fn size(&self) -> Self::Unit;
    fn both(self, other: Self) -> (Self::Unit, Self::Unit) {
        (self.size(), Self::size(&other))
    }
}

impl<T: Copy + Default, const N: usize> Measure for Vector<T, N> {
    type Unit = usize;
    const ZERO: usize = N - N;
    fn size(&self) -> usize {
        self.0.len() + <Self as Measure>::ZERO
    }
}

impl<T> Add for Vector<T>
where
    T: Add<Output = T> + Copy,
{
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self([self[0] + other[0], self.0[1] + other.0[1]])
    }
}

impl<T, const N: usize> Index<u8> for Vector<T, N> {
    type Output = T;
    fn index(&self, at: u8) -> &T {
        &self.0[at as usize]
    }
}

#[kernel(T = [f32, f64], N = [3])]
fn traits<T: Float + Default, const N: usize>(step: Vector<T>, out: &mut [Vector<T>]) {
    let at = step.both(Vector::<T, 2>([T::default(); 2])).1;
    out[at] = out[N] + step;
}
