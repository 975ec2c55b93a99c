//! The product of two matrices of `f16` or `bf16`: its checks, and the choice of a kernel.

pub(crate) mod plain;
pub(crate) mod portable;

use kernel_matrix::{Half, Identity};
use kernel_runtime::{Arg, Call, Grid, Queue, View, ViewMut};

use self::{plain::plain_product, portable::portable_product};
use crate::{
    Result,
    error::{expect_len, expect_shape},
    method::Method,
};

/// Sets `c` to the product of `a` and `b`, which is summed in `f32`. `T` is `f16` or `bf16`.
///
/// Any strides work. [`fused_matmul!`](crate::fused_matmul!) adds a bias and an epilogue.
///
/// # Errors
/// Fails unless the shapes are `[m, k]`, `[k, n]` and `[m, n]`.
pub fn half_matmul<T: Half>(on: &impl Queue, a: View<T, 2>, b: View<T, 2>, c: &mut ViewMut<T, 2>) -> Result<()> {
    run_product(
        on,
        [a, b],
        &on.zeros::<T>(0)?,
        c,
        |factors, no_bias, c| kernel_algorithms_hopper::matmul::plain(on, factors, no_bias, c),
        |[a, b], bias, c| plain_product::<T, Identity>(a, b, bias, Identity, c),
        |[a, b], transposed, bias, c| portable_product::<T, Identity>(a, b, transposed, bias, Identity, c, 1),
    )
}

/// `fused_matmul!(T, E, on, a, b, bias, epilogue, c)` is [`half_matmul`](fn@half_matmul) with two more steps before each
/// sum is rounded.
///
/// It adds its column's number in `bias`, unless that is empty. It then goes through `epilogue`, whose type `E` is an
/// [`Epilogue`](crate::Epilogue).
#[macro_export]
macro_rules! fused_matmul {
    ($ty:ty, $e:ty, $on:expr, $a:expr, $b:expr, $bias:expr, $epilogue:expr, $c:expr $(,)?) => {
        match ($on, [$a, $b], $bias, $epilogue) {
            (on, factors, bias, epilogue) => $crate::__private::run_product::<$ty, _>(
                on,
                factors,
                bias,
                $c,
                |factors, bias, c| $crate::__private::on_hopper!($ty, $e, on, factors, bias, epilogue, c),
                |[a, b], bias, c| {
                    ::kernel_runtime::instantiate!($crate::__private::plain_product::<$ty, $e>(a, b, bias, epilogue, c))
                },
                |[a, b], transposed, bias, c| {
                    ::kernel_runtime::instantiate!($crate::__private::portable_product::<$ty, $e>(
                        a, b, transposed, bias, epilogue, c, 1
                    ))
                },
            ),
        }
    };
}

#[doc(hidden)]
pub fn run_product<'f, 'c, T: Half, B: Arg<T> + ?Sized>(
    on: &impl Queue,
    factors: [View<'f, T, 2>; 2],
    bias: &B,
    c: &mut ViewMut<'c, T, 2>,
    hopper: impl FnOnce([View<'f, T, 2>; 2], &B, &mut ViewMut<'c, T, 2>) -> Result<bool>,
    plain: impl for<'a> FnOnce(&'a [View<'f, T, 2>; 2], &'a B, &'a mut ViewMut<'c, T, 2>) -> Call<'a>,
    portable: impl for<'a> FnOnce(&'a [View<'f, T, 2>; 2], [bool; 2], &'a B, &'a mut ViewMut<'c, T, 2>) -> Call<'a>,
) -> Result<()> {
    let [[m, k], [depth, n]] = factors.map(|factor| factor.shape());
    expect_shape("b", [depth, n], [k, n])?;
    expect_shape("c", c.shape(), [m, n])?;
    if bias.element_count() != 0 {
        expect_len("bias", bias.element_count(), n)?;
    }
    if m == 0 || n == 0 {
        return Ok(());
    }
    match Method::of(on.device()) {
        Method::Hopper if hopper(factors, bias, c)? => Ok(()),
        Method::Hopper | Method::Portable => {
            let transposed = factors.map(|factor| factor.strides()[0] < factor.strides()[1]);
            let stored = [0, 1].map(|i| if transposed[i] { factors[i].t() } else { factors[i] });
            portable(&stored, transposed, bias, c).launch(on, portable::grid([m, n]))
        }
        Method::Plain => {
            plain(&factors, bias, c).launch(on, Grid::new((m * n).div_ceil(plain::THREADS), plain::THREADS))
        }
    }
}
