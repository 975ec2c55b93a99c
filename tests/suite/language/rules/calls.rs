//! Macros, derives, guards and adapters run the user's code as often as Rust's do, and in the same order.

agree!(comparisons: assert_ne_calls_eq, usize_field, f16_field);
agree!(guards_and_names: guard_assigns, type_parameter_and_constructor, assignment_to_rest, early_error, nested_cfg, member_named_t);
agree!(lengths: zip_from_the_back, take_from_the_back);

#[kernel_runtime::device]
#[allow(unused, clippy::all, clippy::pedantic)]
mod cases {
    use kernel_runtime::prelude::*;

    /// Appends a digit to a number whenever one of its methods runs.
    #[derive(Debug)]
    struct Logged(*mut u32, u32);

    impl Logged {
        fn log(&self, digit: u32) {
            // SAFETY: the number outlives this value.
            unsafe { *self.0 = *self.0 * 10 + digit }
        }
    }

    impl PartialEq for Logged {
        fn eq(&self, other: &Self) -> bool {
            self.log(1);
            self.1 == other.1
        }

        fn ne(&self, other: &Self) -> bool {
            self.log(2);
            self.1 != other.1
        }
    }

    impl Iterator for Logged {
        type Item = u32;

        fn next(&mut self) -> Option<u32> {
            self.1 = self.1.checked_sub(1)?;
            Some(0)
        }
    }

    impl DoubleEndedIterator for Logged {
        fn next_back(&mut self) -> Option<u32> {
            self.log(3);
            self.next()
        }
    }

    impl ExactSizeIterator for Logged {
        fn len(&self) -> usize {
            self.log(4);
            self.1 as usize
        }
    }

    #[derive(PartialEq)]
    struct WithUsize(Logged, usize);

    #[derive(PartialEq)]
    struct WithHalf(Logged, f16);

    pub fn assert_ne_calls_eq(mut x: u32) -> u32 {
        let log = &raw mut x;
        assert_ne!(Logged(log, 1), Logged(log, 2));
        x
    }

    pub fn usize_field(mut x: u32) -> u32 {
        let log = &raw mut x;
        u32::from(WithUsize(Logged(log, 1), 1) == WithUsize(Logged(log, 1), 2)) + x
    }

    pub fn f16_field(mut x: u32) -> u32 {
        let log = &raw mut x;
        u32::from(WithHalf(Logged(log, 1), f16::ZERO) == WithHalf(Logged(log, 1), f16::ONE)) + x
    }

    pub fn guard_assigns(mut x: u32) -> u32 {
        match x {
            _ if {
                x += 4;
                x > 10
            } =>
            {
                0
            }
            later => later,
        }
    }

    pub fn assignment_to_rest(mut x: u32) -> u32 {
        (..) = (x += 1, x *= 2);
        x
    }

    pub fn early_error(x: u32) -> u32 {
        fn check(x: u32) -> Result<u32, u8> {
            if x > 2 {
                Err(1)?;
            }
            Ok(x)
        }
        check(x).unwrap_or(9)
    }

    enum Level {
        Low,
        #[cfg_attr(all(), cfg(any()))]
        Absent,
        High,
    }

    pub fn nested_cfg(x: u32) -> u32 {
        x + Level::High as u32
    }

    pub struct Tile<A>(A);

    pub trait Tiled {
        const T: u32;
    }

    impl<A> Tiled for Tile<A> {
        const T: u32 = 4;
    }

    pub fn member_named_t(x: u32) -> u32 {
        fn size<A>() -> u32 {
            Tile::<A>::T
        }
        x + size::<u8>() + Tile::<u16>::T
    }

    struct T(u32);

    pub fn type_parameter_and_constructor(x: u32) -> u32 {
        fn add<T: Into<u32>>(value: T) -> u32 {
            value.into() + T(3).0
        }
        add(x)
    }

    pub fn zip_from_the_back(mut x: u32) -> u32 {
        Logged(&raw mut x, 5).zip(0..3).next_back();
        x
    }

    pub fn take_from_the_back(mut x: u32) -> u32 {
        Logged(&raw mut x, 3).take(2).nth_back(1);
        Logged(&raw mut x, 3).take(0).next_back();
        x
    }
}
