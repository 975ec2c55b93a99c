//! `f16` and `bf16` give what the `half` crate gives.

macro_rules! halves {
    ($($ty:ident)*) => {$(mod $ty {
        use kernel_runtime::{Result, prelude::*};

        use crate::support::device;

        #[device]
        fn evaluate(a: $ty, b: $ty, wide: f64) -> [$ty; 20] {
            let tests = [a < b, a <= b, a == b, a != b, a.is_nan(), a.is_normal(), a.total_cmp(&b).is_lt()];
            let mut c = a;
            c *= &b;
            [
                a + b,
                a - b,
                c,
                a / b,
                a % b,
                -a,
                a * b + a,
                a.min(b),
                a.max(b),
                a.signum(),
                a.copysign(b),
                [a, b, a].iter().sum(),
                $ty::from_f32(wide as f32),
                $ty::from_f32(f32::from(a) * 0.7),
                $ty::from_f64_const(wide),
                $ty::from_f64(a.to_f64()),
                $ty::from(a.to_bits() as i8),
                $ty::from(tests.iter().fold(0u8, |all, &test| all * 2 + u8::from(test))),
                [$ty::MAX, $ty::MIN, $ty::EPSILON, $ty::PI, $ty::LN_2, $ty::MAX_SUBNORMAL][a.to_bits() as usize % 6],
                $ty::from_le_bytes(a.to_be_bytes()),
            ]
        }

        fn same(a: $ty, b: $ty) -> bool {
            a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan()
        }

        #[test]
        fn every_operation_has_the_hosts_bits() -> Result<()> {
            #[kernel(math = "strict")]
            fn evaluate_all(pairs: &[[$ty; 2]], wide: &[f64], out: &mut [[$ty; 20]]) {
                let i = global_idx().x;
                out[i] = evaluate(pairs[i][0], pairs[i][1], wide[i]);
            }

            let (dev, mut random) = (device(), fastrand::Rng::with_seed(1));
            let edges = [$ty::ZERO, $ty::NEG_ZERO, $ty::INFINITY, $ty::NAN, $ty::MIN, $ty::from_bits(1)];
            let mut any = || if random.u8(..4) == 0 { random.choice(edges).unwrap() } else { $ty::from_bits(random.u16(..)) };
            let pairs: Vec<_> = (0..4096).map(|_| [any(), any()]).collect();
            // At and beside the midpoints between neighbours.
            let between = |a: $ty| a.to_f64().midpoint($ty::from_bits(a.to_bits() ^ 1).to_f64());
            let wide: Vec<_> = pairs.iter().map(|it| between(it[0]) * (1.0 + 0.5f64.powi(random.i32(10..70)))).collect();
            let mut out = dev.zeros(pairs.len())?;
            evaluate_all(&dev.upload(&pairs)?, &dev.upload(&wide)?, &mut out).launch(&dev, pairs.len())?;
            for ((found, [a, b]), wide) in out.to_vec()?.into_iter().zip(pairs).zip(wide) {
                for (case, (found, right)) in found.into_iter().zip(evaluate(a, b, wide)).enumerate() {
                    assert!(same(found, right), "case {case} of {a:e}, {b:e}, {wide:e} is {found:e}, not {right:e}");
                }
            }
            Ok(())
        }

        #[test]
        fn a_product_fuses_and_fast_math_keeps_what_is_small() -> Result<()> {
            #[kernel(math = "fast")]
            fn residues(a: $ty, square: $ty, tiny: f16, out: &mut [$ty], small: &mut [f16]) {
                out[0] = a * a - square;
                small[0] = if tiny > f16::ZERO { tiny + tiny } else { f16::ONE };
            }

            let (dev, a) = (device(), $ty::ONE + $ty::EPSILON);
            let (mut out, mut small) = (dev.zeros(1)?, dev.zeros(1)?);
            residues(a, a * a, f16::from_bits(1), &mut out, &mut small).launch(&dev, Grid::new(1, 1))?;
            assert_eq!((out.to_vec()?[0], small.to_vec()?[0].to_bits()), ($ty::EPSILON * $ty::EPSILON, 2));
            Ok(())
        }
    })*};
}

halves!(f16 bf16);
