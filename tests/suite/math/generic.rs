//! `Float` for each of its types, and the math functions called on concrete ones.

use kernel_runtime::{
    prelude::{f16, *},
    trace,
};

use crate::support::device;

#[device]
fn exact<T: Float>(x: T, y: T) -> [T; 26] {
    let flag = |holds: bool| if holds { T::ONE } else { T::ZERO };
    #[rustfmt::skip]
    let results = [
        x.abs(), x.floor(), x.ceil(), x.round(), x.round_ties_even(), x.trunc(), x.fract(), x.sqrt(), x.recip(),
        x.copysign(y), x.signum(), x.next_up(), x.next_down(), x.mul_add(y, T::MIN_POSITIVE), x.mul_add(x, y),
        x.rem_euclid(y), x.midpoint(y), x.powi(2), T::from_f64(x.to_f64() * 0.75), T::EPSILON * T::MAX,
        flag(x.is_nan()), flag(x.is_finite()), flag(x.is_normal()), flag(x.is_subnormal()),
        flag(x.is_sign_negative()), flag(x.total_cmp(&y).is_lt()),
    ];
    results
}

#[device]
fn approximate<T: Float>(x: T, y: T) -> [T; 5] {
    let (sin, cos) = x.sin_cos();
    [sin, cos, x.log(y), x.erf(), x.rsqrt()]
}

#[kernel(T = [f16, bf16, f32, f64], math = "strict")]
fn methods<T: Float>(pairs: &[[T; 2]], exacts: &mut [[T; 26]], approximates: &mut [[T; 5]]) {
    let i = global_idx().x;
    if i < pairs.len() {
        let [x, y] = pairs[i];
        (exacts[i], approximates[i]) = (exact(x, y), approximate(x, y));
    }
}

fn agrees_with_the_host<T: Float>() {
    let (dev, mut rng) = (device(), fastrand::Rng::with_seed(1));
    let mut pairs = super::arguments::special::<T>();
    pairs.extend((0..2000).map(|_| [(); 2].map(|()| T::from_f64(rng.f64() * 20.0 - 5.0))));
    let (mut exacts, mut approximates) = (dev.zeros(pairs.len()).unwrap(), dev.zeros(pairs.len()).unwrap());
    methods(&dev.upload(&pairs).unwrap(), &mut exacts, &mut approximates).launch(&dev, pairs.len()).unwrap();
    let (exacts, approximates) = (exacts.to_vec().unwrap(), approximates.to_vec().unwrap());
    for (i, &[x, y]) in pairs.iter().enumerate() {
        assert_eq!(format!("{:?}", exacts[i]), format!("{:?}", exact(x, y)), "at {x:?} and {y:?}");
        for (ours, host) in approximates[i].into_iter().zip(approximate(x, y)) {
            let ulp = (host.abs() * T::EPSILON).max(T::ZERO.next_up());
            let is_near = ours == host || (ours - host).abs() <= T::from_f32(4.0) * ulp;
            assert!(is_near || ours.is_nan() && host.is_nan(), "{ours:?} is not {host:?}, at {x:?} and {y:?}");
        }
    }
}

#[test]
fn each_type_agrees_with_the_host() {
    agrees_with_the_host::<f16>();
    agrees_with_the_host::<bf16>();
    agrees_with_the_host::<f32>();
    agrees_with_the_host::<f64>();
}

// On a concrete type, rustc would warn that std has unstable methods of these names.
#[device]
#[deny(warnings)]
fn factorial(n: f64) -> f64 {
    (n + 1.0).gamma()
}

#[kernel]
fn concrete(x: f32, results: &mut [[f32; 4]]) {
    results[0] = [x.erf() + x.erfc(), factorial(x as f64) as f32, x.ln_gamma().exp(), (x * 1e30).sin().abs().ceil()];
}

#[test]
fn concrete_types_have_the_added_methods_and_no_checks() {
    let dev = device();
    let mut results = dev.zeros(1).unwrap();
    let (launched, launches) = trace(|| concrete(4.0, &mut results).launch(&dev, Grid::new(1, 1)));
    launched.unwrap();
    assert_eq!(launches[0].checks_left(), 0);
    for (result, expected) in results.to_vec().unwrap()[0].into_iter().zip([1.0, 24.0, 6.0, 1.0]) {
        assert!((result / expected - 1.0).abs() < 1e-6, "{result} is not {expected}");
    }
}
