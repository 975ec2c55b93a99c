//! The approximate functions, against CUDA's bounds. With `--nocapture`, the tests print the worst errors.

mod arguments;
mod every_f32;
mod functions;
mod generic;

use std::{
    env,
    io::Write,
    process::{Command, Stdio},
    thread,
};

use kernel_runtime::Float;
use test_support::has_python_module;

use self::functions::{Function, distance, evaluate, evaluate_all, is_exempt};
use crate::support::device;

/// Returns how many samples each function gets. `MATH_SAMPLES` sets another number.
fn sample_count(default: usize) -> usize {
    env::var("MATH_SAMPLES").map_or(default, |count| count.parse().expect("MATH_SAMPLES is a number"))
}

fn on_device<T: Float>(function: Function, arguments: &[[T; 2]]) -> Vec<T> {
    let dev = device();
    let mut results = dev.zeros::<T>(arguments.len()).unwrap();
    evaluate_all(function, &dev.upload(arguments).unwrap(), &mut results).launch(&dev, arguments.len()).unwrap();
    results.to_vec().unwrap()
}

/// The worst result of one function.
struct Worst {
    function: Function,
    error: u64,
    bound: u64,
    case: String,
}

impl Worst {
    fn of<T: Float>(function: Function, arguments: &[[T; 2]], expected: &[T], bound: u64) -> Self {
        let results = on_device(function, arguments);
        let error = |&i: &usize| match is_exempt(function, arguments[i][0]) {
            // There the absolute error is bounded instead.
            true if (results[i] - expected[i]).abs() < T::EPSILON * T::from_f32(128.0) => 0,
            _ => distance(results[i], expected[i]),
        };
        let i = (0..arguments.len()).max_by_key(error).unwrap();
        let case = format!("{:?} gives {:?} for {:?}", arguments[i], results[i], expected[i]);
        Self { function, error: error(&i), bound, case }
    }
}

fn check(title: &str, all: impl IntoIterator<Item = Worst>) {
    let line = |it: &Worst| format!("{title} {:<9}{} ULP of {}: {}\n", it.function.name(), it.error, it.bound, it.case);
    let all: Vec<Worst> = all.into_iter().collect();
    print!("{}", all.iter().map(line).collect::<String>());
    let failures: String = all.iter().filter(|it| it.error > it.bound).map(line).collect();
    assert!(failures.is_empty(), "beyond the bound:\n{failures}");
}

/// Computes the function in `f64`, with the host's own libraries.
fn on_host<T: Float>(function: Function, [x, y]: [T; 2]) -> T {
    T::from_f64(match function {
        // std's formulas for these cancel or overflow.
        Function::Asinh => libm::asinh(x.to_f64()),
        Function::Acosh if x < T::ONE => f64::NAN,
        Function::Acosh => libm::acosh(x.to_f64()),
        Function::Atanh => libm::atanh(x.to_f64()),
        _ => evaluate(function, x.to_f64(), y.to_f64()),
    })
}

/// Finds a function's worst error against the host's result. `slack` allows for the host's own error.
fn against_host<T: Float>(function: Function, slack: u64) -> Worst {
    let arguments = [arguments::special(), arguments::random(function, sample_count(10_000))].concat();
    let expected: Vec<T> = arguments.iter().map(|&pair| on_host(function, pair)).collect();
    Worst::of(function, &arguments, &expected, function.bound::<T>() + slack)
}

#[test]
fn f32_is_within_the_bounds() {
    check("f32, host", Function::ALL.iter().map(|&function| against_host::<f32>(function, 0)));
}

#[test]
fn f64_agrees_with_the_host() {
    check("f64, host", Function::ALL.iter().map(|&function| against_host::<f64>(function, 3)));
}

#[test]
fn exact_results_at_special_values_are_exact() {
    fn exact<T: Float>(function: Function) -> Worst {
        let is_exact = |&pair: &[T; 2]| {
            let result = on_host(function, pair).abs();
            result == T::ZERO || result == T::ONE || !result.is_finite()
        };
        let arguments: Vec<[T; 2]> = arguments::special().into_iter().filter(is_exact).collect();
        let expected: Vec<T> = arguments.iter().map(|&pair| on_host(function, pair)).collect();
        Worst::of(function, &arguments, &expected, 0)
    }
    check("exact", Function::ALL.iter().flat_map(|&function| [exact::<f32>(function), exact::<f64>(function)]));
}

#[test]
fn f64_is_within_the_bounds() {
    if !has_python_module("mpmath") {
        return;
    }
    let against_mpmath = |function: Function| {
        let mut arguments = arguments::random::<f64>(function, sample_count(1000));
        // The nearest that an `f64` comes to a multiple of π/2.
        arguments.push([6381956970095103.0 * 2f64.powi(797), 1.0]);
        // mpmath has no signed zeros.
        arguments.retain(|pair| pair.iter().all(|x| x.is_finite() && *x != 0.0));
        let mut expected = mpmath(function, &arguments);
        for (result, &pair) in expected.iter_mut().zip(&arguments).filter(|(result, _)| **result == 0.0) {
            *result = result.copysign(on_host(function, pair));
        }
        Worst::of(function, &arguments, &expected, function.bound::<f64>())
    };
    thread::scope(|scope| {
        let threads: Vec<_> = Function::ALL.iter().map(|&it| scope.spawn(move || against_mpmath(it))).collect();
        check("f64, mpmath", threads.into_iter().map(|thread| thread.join().unwrap()));
    });
}

fn mpmath(function: Function, arguments: &[[f64; 2]]) -> Vec<f64> {
    let mut command = Command::new("python3");
    command.args(["-c", include_str!("reference.py"), function.name()]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut python = command.spawn().unwrap();
    let bytes: Vec<u8> = arguments.as_flattened().iter().flat_map(|x| x.to_le_bytes()).collect();
    python.stdin.take().unwrap().write_all(&bytes).unwrap();
    let output = python.wait_with_output().unwrap();
    assert!(output.status.success(), "mpmath failed for {function:?}");
    String::from_utf8(output.stdout).unwrap().lines().map(|line| f64::from_bits(line.parse().unwrap())).collect()
}
