//! What other GPU compilers have got wrong.

use kernel_runtime::prelude::*;

use super::{output, try_output};

#[test]
fn short_circuits_skip_their_checks() {
    #[kernel]
    fn previous_is_five(i: usize, a: [u32; 2], out: &mut [bool]) {
        out[0] = i > 0 && a[i - 1] == 5;
        out[1] = i == 0 || a[i - 1] != 5;
    }
    assert_eq!(output(2, |out| previous_is_five(0, [5, 5], out)), [false, true]);
    assert_eq!(output(2, |out| previous_is_five(1, [5, 0], out)), [true, false]);
}

#[device]
fn in_order(mut t: usize) -> [usize; 6] {
    let mut n = 0;
    t += {
        n += 1;
        6
    };
    let first = [t, n];
    let mut cells = [0; 4];
    let mut next = || {
        n += 1;
        n
    };
    cells[next()] += next() * 10;
    t += {
        t = 100;
        1
    };
    t = t + {
        t = 0;
        t + 1
    };
    [first[0], first[1], cells[2], cells[3], n, t]
}

#[test]
fn operands_are_evaluated_once_and_in_order() {
    #[kernel]
    fn run(t: usize, out: &mut [[usize; 6]]) {
        out[0] = in_order(t);
    }
    assert_eq!(in_order(4), [10, 1, 0, 20, 3, 102]);
    assert_eq!(output(1, |out| run(4, out)), [in_order(4)]);
}

#[test]
fn a_loops_variable_ends_with_it() {
    #[kernel]
    fn run(end: u32, out: &mut [u32]) {
        let mut s = 0;
        for k in 0..end {
            s += k;
        }
        let mut k = 5;
        while k < end + 4 {
            s += k;
            k += 1;
        }
        out[0] = s;
    }
    assert_eq!(output(1, |out| run(3, out)), [14]);
}

#[test]
fn a_return_leaves_only_its_own_function() {
    #[kernel]
    fn run(is_early: bool, out: &mut [u32]) {
        fn helper(is_early: bool, cell: &mut u32) {
            if is_early {
                return;
            }
            *cell = 1;
        }
        let closure = |x: u32| {
            if is_early {
                return x;
            }
            x + 1
        };
        helper(is_early, &mut out[0]);
        out[1] = closure(8);
    }
    assert_eq!(output(2, |out| run(true, out)), [0, 8]);
    assert_eq!(output(2, |out| run(false, out)), [1, 9]);
}

#[test]
fn signed_division_truncates_and_is_checked() {
    #[kernel]
    fn divide(a: i32, b: i32, out: &mut [i32]) {
        out[0] = a / b;
        out[1] = a % b;
        out[2] = a / 4;
        out[3] = a % 4;
    }
    assert_eq!(output(4, |out| divide(-11, 4, out)), [-2, -3, -2, -3]);
    for (a, b, message) in [(1, 0, "attempt to divide by zero"), (i32::MIN, -1, "attempt to divide with overflow")] {
        let error = try_output(4, |out| divide(a, b, out)).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_float_remainder_is_exact() {
    #[kernel]
    fn remainder(a: f32, b: f32, out: &mut [f64]) {
        out[0] = (a % b) as f64;
        out[1] = a as f64 * 1e200 % b as f64;
    }
    assert_eq!(output(2, |out| remainder(1e10, 3.0, out)), [1.0, 1e10 * 1e200 % 3.0]);
}

#[test]
fn nan_is_unequal_and_loses_to_numbers() {
    #[kernel]
    fn compare(a: f32, b: f32, out: &mut [f32]) {
        out[0] = (a != b) as u8 as f32;
        out[1] = (a < b || a >= b || a == b) as u8 as f32;
        out[2] = a.min(b);
        out[3] = a.max(b);
    }
    assert_eq!(output(4, |out| compare(f32::NAN, 6.0, out)), [1.0, 0.0, 6.0, 6.0]);
    assert_eq!(output(4, |out| compare(6.0, f32::NAN, out)), [1.0, 0.0, 6.0, 6.0]);
}

#[test]
fn strict_math_does_not_fuse() {
    #[kernel(math = "strict")]
    fn strict(a: f32, out: &mut [f32]) {
        out[0] = a * a - 16785408.0;
        out[1] = a.mul_add(a, -16785408.0);
    }
    assert_eq!(output(2, |out| strict(4097.0, out)), [0.0, 1.0]);
}

#[test]
fn ranges_step_backwards_and_end_at_their_types_limit() {
    #[kernel]
    fn visit(start: u8, end: u8, step: usize, out: &mut [u8]) {
        let mut next = 0;
        for i in (start..end).step_by(step).rev() {
            out[next] = i;
            next += 1;
        }
        for i in start + 249..=255 {
            out[next] = i;
            next += 1;
        }
    }
    assert_eq!(output(10, |out| visit(1, 9, 3, out)), [7, 4, 1, 250, 251, 252, 253, 254, 255, 0]);
}

#[test]
fn literals_take_no_trip_through_32_bits() {
    #[kernel]
    fn literals(one: f64, shift: u32, out: &mut [u64]) {
        let (tenth, bit) = (0.1, 1 << shift);
        out[0] = (one * tenth).to_bits();
        out[1] = bit;
        out[2] = 1 << 40;
    }
    assert_eq!(output(3, |out| literals(1.0, 40, out)), [0.1f64.to_bits(), 1 << 40, 1 << 40]);
}

#[test]
fn casts_from_floats_saturate() {
    #[kernel]
    fn cast(x: f32, out: &mut [[i128; 6]]) {
        out[0] = [x as u8 as _, x as i16 as _, x as u32 as _, x as i32 as _, x as i64 as _, x as f64 as u64 as _];
    }
    for x in [700.0f32, -3.0, f32::NAN, -1e30, f32::INFINITY] {
        let expected = [x as u8 as _, x as i16 as _, x as u32 as _, x as i32 as _, x as i64 as _, x as u64 as i128];
        assert_eq!(output(1, |out| cast(x, out)), [expected], "{x}");
    }
}

#[test]
fn shifts_keep_the_sign_and_wrap_their_amount() {
    #[kernel]
    fn shift(x: i32, by: u32, out: &mut [i64]) {
        out[0] = (x >> by) as i64;
        out[1] = 1u32.wrapping_shl(by + 30) as i64;
        out[2] = (x as i8 >> (by as u64 + 8)) as i64;
    }
    let mut out = [0; 3];
    shift(-64, 3, &mut out).launch(&crate::support::device_without_sanitizer(), Grid::new(1, 1)).unwrap();
    assert_eq!(out, [-8, 2, -8]);
}

#[device]
fn digest(steps: impl Iterator<Item = u64>) -> u64 {
    steps.fold(1, |sum: u64, step| (sum ^ step).wrapping_mul(sum | 3))
}

#[device]
fn digests(n: u32, half: u32) -> [u64; 5] {
    [
        digest((half - n..half).map(u64::from)),
        digest((i32::MAX - n as i32..=i32::MAX).map(|i| i as u64)),
        digest((i64::MAX - n as i64..=i64::MAX).map(|i| i as u64)),
        digest((i64::MIN..=i64::MIN + n as i64).rev().map(|i| i as u64)),
        digest((n..u32::MAX).step_by(3 << 28).map(u64::from)),
    ]
}

/// NVIDIA's assembler unrolls these wrongly, unless it is told not to.
#[test]
fn a_loop_ends_where_its_counter_would_change_sign() {
    #[kernel]
    fn count(n: u32, half: u32, out: &mut [[u64; 5]]) {
        out[0] = digests(n, half);
    }
    for n in (0..10).chain([63, 64, 65, 255, 256]) {
        assert_eq!(output(1, |out| count(n, 1 << 31, out)), [digests(n, 1 << 31)], "{n}");
    }
}

#[test]
fn zero_less_zero_is_positive() {
    #[kernel]
    fn subtract(x: f32, out: &mut [f64]) {
        out[0] = f64::from(0.0 - x);
        out[1] = (f16::ZERO - f16::from_f32(x)).to_f64();
    }
    assert_eq!(output(2, |out| subtract(0.0, out)).iter().map(|it| it.to_bits()).collect::<Vec<_>>(), [0; 2]);
}

#[test]
fn a_zip_panics_if_one_side_ends_early_from_the_back() {
    #[kernel]
    fn count(len: u32, out: &mut [usize]) {
        struct Endless;

        impl Iterator for Endless {
            type Item = ();

            fn next(&mut self) -> Option<()> {
                Some(())
            }

            fn size_hint(&self) -> (usize, Option<usize>) {
                (2, Some(2))
            }
        }

        impl ExactSizeIterator for Endless {}

        impl DoubleEndedIterator for Endless {
            fn next_back(&mut self) -> Option<()> {
                Some(())
            }
        }

        out[0] = (0..len).zip(Endless).rev().count();
    }
    let error = try_output(1, |out| count(2, out)).unwrap_err().to_string();
    assert!(error.contains("entered unreachable code"), "{error}");
}
