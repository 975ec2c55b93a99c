//! A strided view, as a kernel receives it.

use std::{
    marker::PhantomData,
    ops::{Index, IndexMut},
};

use super::thread::only_in_kernels;

/// Elements along up to six axes, which a kernel takes as `&Tensor<T, N>` or `&mut Tensor<T, N>`.
///
/// `tensor[[row, column]]` is checked on each axis. The host passes a [`View`](crate::View) or a [`ViewMut`](crate::ViewMut).
pub struct Tensor<T, const N: usize>(PhantomData<T>);

impl<T, const N: usize> Tensor<T, N> {
    /// The length of each axis.
    pub fn shape(&self) -> [usize; N] {
        only_in_kernels("Tensor")
    }

    /// The distance in elements between neighbours, along each axis that has any.
    pub fn strides(&self) -> [usize; N] {
        only_in_kernels("Tensor")
    }
}

impl<T, const N: usize> Index<[usize; N]> for Tensor<T, N> {
    type Output = T;

    fn index(&self, _: [usize; N]) -> &T {
        only_in_kernels("Tensor")
    }
}

impl<T, const N: usize> IndexMut<[usize; N]> for Tensor<T, N> {
    fn index_mut(&mut self, _: [usize; N]) -> &mut T {
        only_in_kernels("Tensor")
    }
}
