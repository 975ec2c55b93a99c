//! What `math = "fast"` and each of its switches do to results.

use kernel_runtime::{Result, prelude::*};

use crate::support::device;

/// Which of the four liberties a kernel with these options takes.
macro_rules! liberties {
    ($($options:tt)*) => {{
        #[kernel($($options)*)]
        fn probe(big: f32, tiny: f32, out: &mut [[f32; 4]]) {
            let x = (global_idx().x + 1) as f32;
            out[global_idx().x] = [big * big - 16_785_408.0, tiny * 0.5, big / x, x.sqrt()];
        }

        let dev = device();
        let mut out = dev.zeros(4096)?;
        probe(4097.0, f32::MIN_POSITIVE, &mut out).launch(&dev, 4096)?;
        Liberties::of(&out.to_vec()?)
    }};
}

#[derive(Debug, Default, PartialEq)]
struct Liberties {
    fuses: bool,
    flushes: bool,
    approximates_division: bool,
    approximates_root: bool,
}

impl Liberties {
    fn of(results: &[[f32; 4]]) -> Self {
        let approximates = |column: usize, exact: fn(f32) -> f32| {
            let errors =
                results.iter().zip(1u16..).map(|(row, x)| row[column].to_bits().abs_diff(exact(x.into()).to_bits()));
            let worst = errors.max().unwrap();
            assert!(worst <= 2, "{worst} ULP");
            worst > 0
        };
        Self {
            fuses: results[0][0] == 1.0,
            flushes: results[0][1] == 0.0,
            approximates_division: approximates(2, |x| 4097.0 / x),
            approximates_root: approximates(3, f32::sqrt),
        }
    }
}

#[test]
fn each_switch_takes_one_liberty() -> Result<()> {
    // The CPU's exact results are its quickest.
    let is_gpu = device().is_gpu();
    let none = Liberties::default;
    assert_eq!(liberties!(math = "strict"), none());
    assert_eq!(liberties!(), Liberties { fuses: true, ..none() });
    assert_eq!(liberties!(fma = false), none());
    assert_eq!(liberties!(fma = false, ftz = true), Liberties { flushes: true, ..none() });
    assert_eq!(liberties!(fma = false, prec_div = false), Liberties { approximates_division: is_gpu, ..none() });
    assert_eq!(liberties!(fma = false, prec_sqrt = false), Liberties { approximates_root: is_gpu, ..none() });
    let all = Liberties { fuses: true, flushes: true, approximates_division: is_gpu, approximates_root: is_gpu };
    assert_eq!(liberties!(math = "fast"), all);
    assert_eq!(liberties!(math = "fast", fma = false, ftz = false, prec_div = true, prec_sqrt = true), none());
    Ok(())
}

#[test]
fn a_product_does_not_fuse_into_a_method() -> Result<()> {
    #[kernel]
    fn fraction(a: f32, out: &mut [f32]) {
        out[0] = (a * a).fract();
    }

    let dev = device();
    let mut out = dev.zeros(1)?;
    fraction(4097.0, &mut out).launch(&dev, Grid::new(1, 1))?;
    assert_eq!(out.to_vec()?, [0.0]);
    Ok(())
}
