//! Tensors, which are strided views of buffers. `lower/param.rs` builds one from a kernel's parameters.

pub struct Tensor<T, const N: usize> {
    start: *mut T,
    shape: [usize; N],
    strides: [usize; N],
}

impl<T, const N: usize> Tensor<T, N> {
    fn shape(&self) -> [usize; N] { self.shape }

    fn strides(&self) -> [usize; N] { self.strides }

    /// Returns a pointer to an element. The axes are written out, so that the prover has no loop to analyse.
    fn __element(&self, index: [usize; N]) -> *mut T {
        let mut offset = 0;
        if N > 0 { offset = intrinsics::exact_add(offset, along_axis(0, index[0], self.shape[0], self.strides[0])); }
        if N > 1 { offset = intrinsics::exact_add(offset, along_axis(1, index[1], self.shape[1], self.strides[1])); }
        if N > 2 { offset = intrinsics::exact_add(offset, along_axis(2, index[2], self.shape[2], self.strides[2])); }
        if N > 3 { offset = intrinsics::exact_add(offset, along_axis(3, index[3], self.shape[3], self.strides[3])); }
        if N > 4 { offset = intrinsics::exact_add(offset, along_axis(4, index[4], self.shape[4], self.strides[4])); }
        if N > 5 { offset = intrinsics::exact_add(offset, along_axis(5, index[5], self.shape[5], self.strides[5])); }
        intrinsics::offset(self.start, offset)
    }
}

fn along_axis(axis: u32, index: usize, len: usize, stride: usize) -> usize {
    if index >= len {
        out_of_bounds!("index out of bounds: the len is {len} but the index is {index} on axis {axis}");
    }
    intrinsics::exact_mul(index, stride)
}

impl<T, const N: usize> Index<[usize; N]> for Tensor<T, N> {
    type Output = T;
    fn index(&self, index: [usize; N]) -> &T { &*self.__element(index) }
}

impl<T, const N: usize> IndexMut<[usize; N]> for Tensor<T, N> {
    fn index_mut(&mut self, index: [usize; N]) -> &mut T { &mut *self.__element(index) }
}
