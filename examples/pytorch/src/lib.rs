//! A Python extension with one fused operator, for the tensors of any library that speaks DLPack.
//!
//! `pip install ./examples/pytorch` builds it. `with_pytorch.py` makes it a PyTorch operator, and times it.

mod exchange;

use kernel_runtime::{
    Stream,
    dlpack::{Managed, Number},
    prelude::*,
};
use pyo3::{exceptions::PyValueError, prelude::*};

use self::exchange::{Output, raise, take, take_first};

#[kernel(T = [f16, bf16, f32])]
fn gate_values<T: Float>(gate: &Tensor<T, 2>, up: &Tensor<T, 2>, out: &mut Tensor<T, 2>) {
    let (column, row) = (global_idx().x, global_idx().y);
    let [rows, columns] = out.shape();
    if row < rows && column < columns {
        let x = gate[[row, column]].to_f32();
        out[[row, column]] = T::from_f32(x / (1.0 + (-x).exp()) * up[[row, column]].to_f32());
    }
}

/// `silu(gate) * up`, of two matrices with any strides, in one pass.
///
/// It writes `out`, or else returns an object for `from_dlpack`. On a GPU it is queued on `stream`, which is the handle of one
/// that the tensors belong to and that is never destroyed, such as `torch.cuda.current_stream().cuda_stream`. A tensor
/// that is ready on that stream may be given as a capsule, which is much quicker to make.
#[pyfunction]
#[pyo3(signature = (gate, up, *, out = None, stream = 0))]
fn swiglu(
    gate: &Bound<'_, PyAny>,
    up: &Bound<'_, PyAny>,
    out: Option<&Bound<'_, PyAny>>,
    stream: usize,
) -> PyResult<Option<Output>> {
    // SAFETY: Python's caller has promised that.
    let (gate, on) = unsafe { take_first(gate, stream)? };
    let (up, out) = (take(up, &on)?, out.map(|out| take(out, &on)).transpose()?);
    let run = match () {
        () if gate.holds::<f16>() => run::<f16>,
        () if gate.holds::<bf16>() => run::<bf16>,
        () => run::<f32>,
    };
    // SAFETY: all were taken on that queue.
    unsafe { run(&on, gate, up, out) }
}

/// Imports the tensors and queues the operator.
///
/// # Safety
/// The caller meets the conditions of [`Managed::import`].
unsafe fn run<T: Float + Number>(
    on: &Stream,
    gate: Managed,
    up: Managed,
    out: Option<Managed>,
) -> PyResult<Option<Output>> {
    // SAFETY: the caller's promise.
    let import = |tensor: Managed| unsafe { tensor.import::<T>(on) }.map_err(raise);
    let (gate, up) = (import(gate)?, import(up)?);
    let (gate, up) = (gate.view().map_err(raise)?, up.view().map_err(raise)?);
    let shape @ [rows, columns] = gate.shape();
    let launch = |mut out: kernel_runtime::ViewMut<'_, T, 2>| {
        if [up.shape(), out.shape()] != [shape; 2] {
            return Err(PyValueError::new_err(format!(
                "the shapes {shape:?}, {:?} and {:?} differ",
                up.shape(),
                out.shape()
            )));
        }
        // With equal shapes it cannot panic, so nothing need wait for it.
        gate_values(&gate, &up, &mut out).launch(on, [columns, rows]).map_err(raise)
    };
    match out {
        Some(out) => launch(import(out)?.view_mut().map_err(raise)?).map(|()| None),
        None => {
            let mut buffer = kernel_runtime::Queue::scratch(on, rows * columns).map_err(raise)?;
            launch(buffer.view_mut(shape).map_err(raise)?)?;
            Ok(Some(Output::new(buffer, shape)))
        }
    }
}

#[pymodule]
fn fused_ops(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(swiglu, module)?)
}
