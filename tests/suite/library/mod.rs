//! The library means what std means. The oracle is rustc's own compilation of the same `#[device]` function.

mod calls;
mod complex;
mod digest;
mod impls;
mod iterators;
mod numbers;
mod pointers;
mod slices;
mod text;
mod values;

use std::{collections::HashSet, fmt::Debug, panic};

use kernel_runtime::{Buffer, Call, Element};

use crate::support::device;

/// A test that each expression gives the same value or the same panic in a kernel as on the host, for every input.
/// They share one kernel, since each kernel takes time to compile.
macro_rules! agrees {
    ($test:ident, $inputs:expr, |$input:tt: $ty:ty| $(with { $($setup:tt)* })? [$($case:expr),* $(,)?]) => {
        mod $test {
            use kernel_runtime::prelude::*;

            use super::*;
            use $crate::library::digest::impls::Digest;

            #[device]
            #[allow(unused_mut, unused_assignments, unused_variables, clippy::all, reason = "every form is under test")]
            fn evaluate(case: u32, input: $ty) -> u64 {
                let $input = input;
                $($($setup)*)?
                let mut number = 0;
                $(
                    if case == number {
                        return Digest::digest($case);
                    }
                    number += 1;
                )*
                0
            }

            #[kernel(math = "strict")]
            fn evaluate_all(cases: &[u32], inputs: &[$ty], out: &mut [u64]) {
                let i = global_idx().x;
                if i < out.len() {
                    out[i] = evaluate(cases[i], inputs[i]);
                }
            }

            #[test]
            fn agree_with_std() {
                let texts = [$(stringify!($case)),*];
                $crate::library::compare(&texts, &$inputs, evaluate, |a, b, out| evaluate_all(a, b, out));
            }
        }
    };
}
use agrees;

/// The most panics that are checked for one expression, since each takes a launch of its own.
const PANICS_FOR_EACH_CASE: usize = 24;

fn compare<T: Element + Debug + panic::RefUnwindSafe>(
    texts: &[&str],
    inputs: &[T],
    on_host: fn(u32, T) -> u64,
    call: impl for<'a> Fn(&'a Buffer<u32>, &'a Buffer<T>, &'a mut Buffer<u64>) -> Call<'a>,
) {
    let dev = device();
    let on_device = |case: u32, inputs: &[T]| {
        let (cases, mut out) = (dev.upload(&vec![case; inputs.len()])?, dev.zeros(inputs.len())?);
        call(&cases, &dev.upload(inputs)?, &mut out).launch(&dev, inputs.len())?;
        out.to_vec()
    };
    let mut differences = Vec::new();
    for (text, case) in texts.iter().zip(0..) {
        let (mut quiet, mut expected, mut messages) = (Vec::new(), Vec::new(), HashSet::new());
        for input in inputs {
            match panic::catch_unwind(|| on_host(case, *input)).map_err(|payload| message_of(&*payload)) {
                Ok(value) => {
                    quiet.push(*input);
                    expected.push(value);
                }
                Err(message) if is_of_debug_build(&message, text) => {}
                Err(message) => {
                    if messages.len() < PANICS_FOR_EACH_CASE && messages.insert(message.clone()) {
                        let found = on_device(case, &[*input]).map_err(|error| error.to_string());
                        if !found.as_ref().is_err_and(|report| says(report, &message)) {
                            differences.push(format!("`{text}` for {input:?} is {found:?}, not the panic {message:?}"));
                        }
                    }
                }
            }
        }
        match on_device(case, &quiet) {
            Ok(found) => differences.extend((0..quiet.len()).find(|&i| found[i] != expected[i]).map(|i| {
                format!("`{text}` for {:?} has the digest {:#x}, not {:#x}", quiet[i], found[i], expected[i])
            })),
            Err(error) => differences.push(format!("`{text}`: {error}")),
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

fn message_of(payload: &(dyn std::any::Any + Send)) -> String {
    payload.downcast_ref::<String>().map_or_else(|| payload.downcast_ref::<&str>().unwrap().to_string(), String::clone)
}

/// Returns whether only a debug build has this panic. GPU code wraps there, as a release build does.
fn is_of_debug_build(message: &str, text: &str) -> bool {
    let operations = ["add", "subtract", "multiply", "negate"];
    !text.contains("strict_") && operations.iter().any(|name| message == format!("attempt to {name} with overflow"))
}

/// Returns whether a kernel's report has the host's message. A kernel shows `..` for a last value that is not a number.
fn says(report: &str, message: &str) -> bool {
    let shortened = message.rsplit_once(": ").map(|(start, _)| format!(": {start}: .. (block"));
    report.contains(&format!(": {message} (block")) || shortened.is_some_and(|it| report.contains(&it))
}

/// Every pair of the values.
fn pairs<T: Copy>(values: &[T]) -> Vec<[T; 2]> {
    values.iter().flat_map(|&a| values.iter().map(move |&b| [a, b])).collect()
}
