//! Code keeps working where the only impl that fits infers a type, or where an alias or a trait has a constant in it.

use kernel_runtime::device;

agree!(the_only_impl_infers_a_type: unused_parameter, closure_meets_the_bound, coerced_operands, written_part);
agree!(a_path_may_leave_out_the_arguments_of_its_type: inferred_function, inferred_constant);
agree!(a_declaration_may_compute_a_length: length_in_alias, default_of_trait);

#[device]
mod parts {
    pub struct Cell<T>(pub T);

    pub trait Make<T> {
        const EMPTY: Option<T> = None;

        fn make(value: T) -> Self;
    }

    impl<T> Make<T> for Cell<T> {
        fn make(value: T) -> Self {
            Self(value)
        }
    }

    pub trait Width {
        const WIDTH: usize = 3;
    }

    impl<T> Width for Cell<T> {}

    pub type Row = [u16; Cell::<u8>::WIDTH.pow(2) + 1];

    pub trait Padded<const BY: usize = { 2 * Cell::<u8>::WIDTH }> {
        const SIZE: usize = BY;

        fn padding() -> [u8; 2 + size_of::<u16>()];
    }

    impl Padded for u8 {
        fn padding() -> [u8; 4] {
            [1; 4]
        }
    }
}

#[device]
mod cases {
    use std::ops::Add;

    use super::parts::{Cell, Make, Padded, Row};

    trait Measure<Unit> {}

    impl<T: Copy> Measure<u16> for T {}

    pub fn unused_parameter(x: u32) -> u32 {
        fn size<T: Measure<Unit>, Unit>(_: T) -> u32 {
            size_of::<Unit>() as u32
        }
        size(x) + size(|| x) * 10
    }

    trait Apply<T> {
        fn apply(&self, value: T) -> T;
    }

    impl<F: Fn(u32) -> u32> Apply<u32> for F {
        fn apply(&self, value: u32) -> u32 {
            self(value)
        }
    }

    pub fn closure_meets_the_bound(x: u32) -> u32 {
        (|y: u32| y + x).apply(4)
    }

    struct Sum(u32);

    impl Add<&mut [u32]> for Sum {
        type Output = u32;

        fn add(self, values: &mut [u32]) -> u32 {
            self.0 + values.len() as u32
        }
    }

    pub fn coerced_operands(x: u32) -> u32 {
        let mut values = [1, 2];
        let (array, mut total) = (&mut values, Sum(x) + &mut [1, 2, 3]);
        total += Sum(10) + array;
        let slice: &mut [u32] = &mut [4];
        total + (Sum(100) + slice)
    }

    struct Pair;

    impl Add<(&[u32], u32)> for Pair {
        type Output = u32;

        fn add(self, (values, last): (&[u32], u32)) -> u32 {
            values[0] + last
        }
    }

    pub fn written_part(x: u32) -> u32 {
        let first: (&[u32], u32) = (&[5], x);
        let sum = Pair + first;
        let second: (&[u32], u32) = (&[6], sum);
        Pair + second + (Pair + (&[7][..], x))
    }

    pub fn inferred_function(x: u32) -> u32 {
        let (cell, of_closure): (Cell<u32>, _) = (Cell::make(x), Cell::make(|| x));
        cell.0 + (of_closure.0)()
    }

    pub fn inferred_constant(x: u32) -> u32 {
        Cell::EMPTY.unwrap_or(x)
    }

    pub fn length_in_alias(x: u32) -> u32 {
        type Local = [u8; 1 + size_of::<Row>()];
        x + size_of::<Local>() as u32
    }

    pub fn default_of_trait(x: u32) -> u32 {
        x + <u8 as Padded>::SIZE as u32 * 10 + <u8 as Padded>::padding().len() as u32
    }
}
