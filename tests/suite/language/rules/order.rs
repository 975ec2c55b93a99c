//! Operands, places and indices are evaluated in Rust's order.

agree!(compound_assignment: primitive, reference, half, wrapping, generic);
agree!(places_and_operands: pointer_after_index, nested_pointer, operands, update, destructuring, two_phases, callee);
agree!(generic_places_are_calls: generic_index, generic_deref);
agree!(a_guard_runs_for_each_alternative: wrapped_literal);

mod fragments {
    agree!(a_macros_statements_need_no_semicolon: statements);

    macro_rules! cases {
        ($x:ident: $($statement:stmt),*) => {
            #[kernel_runtime::device]
            mod cases {
                pub fn statements(mut $x: u32) -> u32 {
                    $($statement)*
                    $x
                }
            }
        };
    }
    cases!(x: for step in 0..4 { x += step }, if x > 5 { x *= 2 });
}

#[kernel_runtime::device]
#[allow(unused, clippy::all, clippy::pedantic)]
mod cases {
    use std::{
        num::Wrapping,
        ops::{AddAssign, Deref, Index},
    };

    use kernel_runtime::prelude::*;

    /// Appends a digit to the log, and gives the value.
    fn note<T>(log: &mut u32, digit: u32, value: T) -> T {
        *log = *log * 10 + digit;
        value
    }

    pub fn primitive(mut x: u32) -> u32 {
        let mut cells = [1];
        cells[note(&mut x, 1, 0)] += note(&mut x, 2, 5);
        x * 10 + cells[0]
    }

    pub fn reference(mut x: u32) -> u32 {
        let mut cells = [1];
        cells[note(&mut x, 1, 0)] += note(&mut x, 2, &2);
        cells[note(&mut x, 3, 0)] <<= note(&mut x, 4, &1u8);
        x * 10 + cells[0]
    }

    pub fn half(mut x: u32) -> u32 {
        let mut cells = [f16::ONE];
        cells[note(&mut x, 1, 0)] += note(&mut x, 2, f16::ONE);
        x * 10 + cells[0].to_f32() as u32
    }

    pub fn wrapping(mut x: u32) -> u32 {
        let mut cells = [Wrapping(1)];
        cells[note(&mut x, 1, 0)] += note(&mut x, 2, Wrapping(5));
        x * 10 + cells[0].0
    }

    fn add<T: AddAssign>(log: &mut u32, cells: &mut [T], value: T) {
        cells[note(log, 1, 0)] += note(log, 2, value);
    }

    pub fn generic(mut x: u32) -> u32 {
        add(&mut x, &mut [1], 5);
        x
    }

    pub fn pointer_after_index(x: u32) -> u32 {
        let (short, long) = ([1], [2, x]);
        let mut row = &short[..];
        row[{
            row = &long;
            1
        }]
    }

    pub fn nested_pointer(x: u32) -> u32 {
        let (a, b) = ([[1, 2], [4, 5]], [[6, 7], [x, 8]]);
        let mut tables = [&a];
        tables[0][1][{
            tables[0] = &b;
            0
        }]
    }

    pub fn operands(mut x: u32) -> u32 {
        let sum = x + note(&mut x, 1, 1);
        let is_same = x == note(&mut x, 2, 31);
        let is_less = (note(&mut x, 3, 1), 0) < (note(&mut x, 4, 2), 0);
        x * 100 + sum * 4 + u32::from(is_same) * 2 + u32::from(is_less)
    }

    #[derive(Clone, Copy)]
    pub struct Three {
        a: u32,
        b: u32,
        c: u32,
    }

    pub fn update(mut x: u32) -> u32 {
        let mut base = Three { a: 0, b: 0, c: 1 };
        let it = Three { b: note(&mut base.c, 2, 0), a: note(&mut base.c, 3, 0), ..base };
        let _ = Three { c: note(&mut x, 1, 0), ..note(&mut x, 2, base) };
        x * 1000 + it.c
    }

    pub fn destructuring(mut x: u32) -> u32 {
        let (mut cells, mut index) = ([0; 2], 0);
        (index, cells[note(&mut x, 1, index)], _) = (note(&mut x, 2, 1), 7, note(&mut x, 3, ()));
        cells[note(&mut x, 4, 0)] = note(&mut x, 5, 1);
        x * 100 + cells[0] * 10 + cells[1]
    }

    impl Three {
        fn set(&mut self, value: u32) {
            self.a = self.a * 10 + value;
        }

        fn get(self, _: ()) -> u32 {
            self.a
        }
    }

    pub fn two_phases(x: u32) -> u32 {
        let mut it = Three { a: x, b: 0, c: 0 };
        it.set(it.a + 1);
        it.get(it.set(5)) * 1000 + it.a
    }

    pub struct Owned(u32);

    pub fn callee(x: u32) -> u32 {
        let [mut first, second] = [x, 7].map(|n| {
            let owned = Owned(n);
            |()| { owned }.0
        });
        first(first = second) * 10 + first(())
    }

    pub fn generic_index(x: u32) -> u32 {
        fn first<'a, T: Index<usize, Output = u32>>(mut row: &'a T, other: &'a T) -> u32 {
            row[{
                row = other;
                0
            }]
        }
        first(&[1], &[x])
    }

    pub fn generic_deref(x: u32) -> u32 {
        fn first<'a, T: Deref<Target = [u32; 1]>>(mut row: &'a T, other: &'a T) -> u32 {
            row[{
                row = other;
                0
            }]
        }
        first(&&[1], &&[x])
    }

    #[allow(overflowing_literals)]
    pub fn wrapped_literal(mut x: u32) -> u32 {
        match x as u8 {
            3 | 259 if note(&mut x, 1, false) => 0,
            _ => x,
        }
    }
}
