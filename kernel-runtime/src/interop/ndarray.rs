//! `ndarray`'s arrays and views as tensors. Whatever their strides, only their own elements travel, in row-major order.

use ndarray::{ArrayBase, ArrayViewMut, Data, DataMut, Dim, Dimension};

use crate::{
    Arg, ArgMut, Element, Tensor,
    memory::{
        arg::{Region, Sealed, SealedMut, Staging},
        view::row_major,
    },
};

type Array<S, const N: usize> = ArrayBase<S, Dim<[usize; N]>>;

impl<T: Element, S: Data<Elem = T>, const N: usize> Arg<Tensor<T, N>> for Array<S, N> where Dim<[usize; N]>: Dimension {}
impl<T: Element, S: DataMut<Elem = T>, const N: usize> ArgMut<Tensor<T, N>> for Array<S, N> where
    Dim<[usize; N]>: Dimension
{
}

impl<T: Element, S: Data<Elem = T>, const N: usize> Sealed for Array<S, N>
where
    Dim<[usize; N]>: Dimension,
{
    const ELEMENT: &'static str = T::__NAME;

    fn region(&self) -> Region<'_> {
        match self.as_slice() {
            Some(elements) => elements.region(),
            None => gathered::<_, Dim<[usize; N]>>(self.iter().copied().collect(), None),
        }
    }

    fn sizes(&self) -> impl Iterator<Item = usize> {
        let shape: [usize; N] = self.shape().try_into().expect("it has that many axes");
        shape.into_iter().chain(row_major(shape))
    }
}

impl<T: Element, S: DataMut<Elem = T>, const N: usize> SealedMut for Array<S, N>
where
    Dim<[usize; N]>: Dimension,
{
    fn region_mut(&mut self) -> Region<'_> {
        let view = self.view_mut();
        if view.is_standard_layout() {
            return view.into_slice().expect("its layout is standard").region_mut();
        }
        gathered(view.iter().copied().collect(), Some(view))
    }
}

struct Gathered<'a, T, D> {
    elements: Vec<T>,
    source: Option<ArrayViewMut<'a, T, D>>,
}

fn gathered<'a, T: Element, D: Dimension + 'a>(
    mut elements: Vec<T>,
    source: Option<ArrayViewMut<'a, T, D>>,
) -> Region<'a> {
    let start = std::ptr::slice_from_raw_parts_mut(elements.as_mut_ptr(), elements.len());
    // SAFETY: the elements stay where they are when their vector moves, and the staging owns it.
    unsafe { Region::host(start, Some(Box::new(Gathered { elements, source }))) }
}

impl<T: Element, D: Dimension> Staging for Gathered<'_, T, D> {
    fn write_back(&mut self) {
        self.source.iter_mut().flatten().zip(&self.elements).for_each(|(to, &from)| *to = from);
    }
}
