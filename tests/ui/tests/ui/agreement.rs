//! Code where our name resolution could differ from rustc's, and must not. Each function runs on the host, as rustc
//! compiled it, and in a kernel. Where it must be refused instead, there is a case under `cases/check/hazards/`.

#![allow(nonstandard_style, unreachable_patterns, unused, clippy::all)]

/// Tests that the module's `#[device] fn run(u32) -> u32` makes `$right` of 7.
macro_rules! agrees {
    ($right:expr) => {
        #[kernel]
        fn apply(cell: &mut [u32]) {
            cell[0] = run(cell[0]);
        }

        #[test]
        fn agrees() {
            let device = Device::best().unwrap();
            let mut cell = device.upload(&[7]).unwrap();
            apply(&mut cell).launch(&device, Grid::new(1, 1)).unwrap();
            assert_eq!((run(7), cell.to_vec().unwrap()[0]), ($right, $right), "(host, kernel)");
        }
    };
}

mod device_function_hides_built_in {
    use kernel_runtime::prelude::*;
    #[device]
    fn shared(x: u32) -> u32 {
        x + 1
    }
    #[device]
    fn run(x: u32) -> u32 {
        shared(x)
    }
    agrees!(8);
}

mod device_type_hides_prelude {
    use kernel_runtime::prelude::*;
    #[device]
    struct Result(u32);
    #[device]
    fn run(x: u32) -> u32 {
        Result(x * 2).0
    }
    agrees!(14);
}

mod parameters_without_names {
    use kernel_runtime::prelude::*;
    #[kernel]
    fn direct((low, high): (u32, u32), _unused: u32, cell: &mut [u32]) {
        cell[0] = run(low + high);
    }
    #[device]
    fn run(x: u32) -> u32 {
        x
    }
    agrees!(7);
}

mod local_items_hide_outer_ones {
    use kernel_runtime::prelude::*;
    #[device]
    fn step(x: u32) -> u32 {
        x + 1
    }
    #[device]
    fn run(x: u32) -> u32 {
        let step = |x: u32| x + 2;
        {
            let y = step(x);
            fn step(x: u32) -> u32 {
                x + 10
            }
            y
        }
    }
    agrees!(17);
}

mod local_item_hides_generic_parameter {
    use kernel_runtime::prelude::*;
    #[device]
    fn inner<const N: u32>() -> u32 {
        N + {
            const N: u32 = 5;
            N
        }
    }
    #[device]
    fn run(x: u32) -> u32 {
        x + inner::<1>()
    }
    agrees!(13);
}

mod local_alias_hides_primitive {
    use kernel_runtime::prelude::*;
    #[device]
    fn run(x: u32) -> u32 {
        type u8 = u16;
        (x + 300) as u8 as u32
    }
    agrees!(307);
}

mod module_beside_primitive {
    use kernel_runtime::prelude::*;
    use std::f32;
    #[device]
    fn run(x: u32) -> u32 {
        (x as f32 + 1.0) as u32
    }
    agrees!(8);
}

mod module_beside_function {
    use kernel_runtime::prelude::*;
    mod noise {
        #[kernel_runtime::device]
        pub fn base() -> u32 {
            3
        }
    }
    #[device]
    fn noise(x: u32) -> u32 {
        x * noise::base()
    }
    #[kernel]
    fn direct(cell: &mut [u32]) {
        cell[0] = noise(1);
    }
    #[device]
    fn run(x: u32) -> u32 {
        noise(x)
    }
    agrees!(21);
}

mod constant_as_generic_argument {
    use kernel_runtime::prelude::*;
    #[device]
    const N: usize = 3;
    #[device]
    struct Row<const LEN: usize>([u32; LEN]);
    #[kernel]
    fn direct(cell: &mut [u32]) {
        let row: Row<N> = Row([1; 3]);
        cell[0] = row.0[2];
    }
    #[device]
    fn run(x: u32) -> u32 {
        let row: Row<N> = Row([1; 3]);
        x + row.0.len() as u32
    }
    agrees!(10);
}

mod function_as_value_and_alias_as_parameter_name {
    use kernel_runtime::prelude::*;
    #[device]
    type real = u32;
    #[device]
    fn double(x: real) -> real {
        x * 2
    }
    #[kernel]
    fn direct(real: real, cell: &mut [u32]) {
        let step = double;
        cell[0] = step(real);
    }
    #[device]
    fn run(x: u32) -> u32 {
        let step = double;
        step(x)
    }
    agrees!(14);
}

mod named_import_beats_glob {
    use kernel_runtime::prelude::*;
    mod one {
        #[kernel_runtime::device]
        pub fn step(x: u32) -> u32 {
            x + 1
        }
    }
    mod two {
        #[kernel_runtime::device]
        pub fn step(x: u32) -> u32 {
            x + 2
        }
    }
    use {one::*, two::step};
    #[device]
    fn run(x: u32) -> u32 {
        step(x)
    }
    agrees!(9);
}

mod capital_variable_in_pattern {
    use kernel_runtime::prelude::*;
    #[device]
    fn run(x: u32) -> u32 {
        let N = 3;
        match x {
            N => N,
            _ => 0,
        }
    }
    agrees!(7);
}

mod constant_in_pattern {
    use kernel_runtime::prelude::*;
    #[device]
    const SIX: u32 = 6;
    #[device]
    fn run(x: u32) -> u32 {
        match x {
            SIX => 1,
            _ => 2,
        }
    }
    agrees!(2);
}

mod variant_in_irrefutable_alternatives {
    use kernel_runtime::prelude::*;
    #[device]
    fn run(x: u32) -> u32 {
        let ((None, y, _) | (_, _, y)) = (Some(x), 1, 2);
        y
    }
    agrees!(2);
}

mod macro_variable_does_not_hide_item {
    use kernel_runtime::prelude::*;
    #[device]
    fn step(x: u32) -> u32 {
        x + 100
    }
    macro_rules! define {
        ($outer:ident) => {
            #[device]
            fn run(x: u32) -> u32 {
                let step = |x: u32| x + 1;
                $outer(step(x))
            }
        };
    }
    define!(step);
    agrees!(108);
}

mod macro_expression_stays_whole {
    use kernel_runtime::prelude::*;
    macro_rules! define {
        ($factor:expr) => {
            #[device]
            fn run(x: u32) -> u32 {
                x * $factor
            }
        };
    }
    define!(1 + 2);
    agrees!(21);
}

mod macro_expression_stays_whole_in_macros_and_beside_cfg {
    use kernel_runtime::prelude::*;
    macro_rules! define {
        ($sum:expr, $negative:expr) => {
            #[device]
            fn run(x: u32) -> u32 {
                #[cfg(test)]
                let y = x * $sum + $negative.unsigned_abs() + [0; 2 * $sum].len() as u32;
                assert!(x * $sum == 21 && $negative.abs() == 4);
                y
            }
        };
    }
    define!(1 + 2, -4i32);
    agrees!(31);
}

mod std_macros_are_not_taken_for_hidden {
    use core::{assert_eq, panic};
    use kernel_runtime::prelude::*;
    #[device]
    fn run(x: u32) -> u32 {
        assert!(x > 0);
        assert_eq!(x, 7);
        assert_ne!(x, 0);
        debug_assert!(x > 0);
        match x {
            0 => panic!("zero"),
            1 => unreachable!(),
            2 => todo!(),
            3 => unimplemented!(),
            _ => {}
        }
        (matches!(x, 6 | 7 if x > 1) && cfg!(test)) as u32
    }
    agrees!(1);
}

mod autoref_order {
    use kernel_runtime::prelude::*;
    #[device]
    mod kinds {
        #[derive(Clone, Copy)]
        pub struct Cell;
        impl Cell {
            pub fn get(&self) -> u32 {
                2
            }
        }
        pub trait Get {
            fn get(self) -> u32;
        }
        impl Get for Cell {
            fn get(self) -> u32 {
                1
            }
        }
    }
    use kinds::{Cell, Get};
    #[device]
    fn run(x: u32) -> u32 {
        Cell.get() * 10 + (&Cell).get()
    }
    agrees!(12);
}

mod private_method_is_passed_over {
    use kernel_runtime::prelude::*;
    #[device]
    mod kinds {
        pub struct Cell;
        impl Cell {
            fn get(&self) -> u32 {
                1
            }
        }
        pub trait Get {
            fn get(&self) -> u32;
        }
        impl Get for Cell {
            fn get(&self) -> u32 {
                Cell::get(self) + 1
            }
        }
    }
    use kinds::{Cell, Get};
    #[device]
    fn run(x: u32) -> u32 {
        x + Cell.get()
    }
    agrees!(9);
}

mod integer_fallback {
    use kernel_runtime::prelude::*;
    #[device]
    fn run(x: u32) -> u32 {
        let big = 1 << (x + 24);
        ((big as i64) < 0) as u32
    }
    agrees!(1);
}

mod cfg_removes_code {
    use kernel_runtime::prelude::*;
    #[device]
    fn run(x: u32) -> u32 {
        #[cfg(not(test))]
        let x = x + 1;
        #[cfg(test)]
        let x = x + 2;
        match x {
            #[cfg(not(test))]
            9 => 0,
            _ => x,
        }
    }
    agrees!(9);
}

mod device_attribute_may_be_repeated {
    use kernel_runtime::prelude::*;
    #[device]
    mod math {
        #[device]
        pub fn double(x: u32) -> u32 {
            x * 2
        }
    }
    #[device]
    fn run(x: u32) -> u32 {
        math::double(x)
    }
    agrees!(14);
}

mod constant_named_like_a_joined_path {
    use kernel_runtime::prelude::*;
    #[device]
    mod z {
        pub const G: Option<u32> = Some(1);
    }
    #[device]
    const z_G: Option<u32> = Some(2);
    #[device]
    fn run(_: u32) -> u32 {
        z::G.unwrap() * 10 + z_G.unwrap()
    }
    agrees!(12);
}

mod path_and_lone_name_mean_two_constants {
    use kernel_runtime::prelude::*;
    #[device]
    mod z {
        pub const G: Option<u32> = Some(1);
    }
    #[device]
    const G: Option<u32> = Some(2);
    #[device]
    fn run(_: u32) -> u32 {
        z::G.unwrap() * 10 + G.unwrap()
    }
    agrees!(12);
}

mod function_hides_half_of_a_glob {
    use kernel_runtime::prelude::*;
    #[device]
    mod z {
        pub struct G {
            pub a: u32,
        }
        pub fn G() -> u32 {
            4
        }
    }
    #[device]
    mod m {
        use super::z::*;
        pub fn G() -> u32 {
            5
        }
        pub fn run(a: u32) -> u32 {
            G { a }.a + G()
        }
    }
    use m::run;
    agrees!(12);
}

mod function_builds_its_namesake_from_a_glob {
    use kernel_runtime::prelude::*;
    #[device]
    mod z {
        pub struct G {
            pub a: u32,
        }
    }
    use z::*;
    #[device]
    fn G(a: u32) -> u32 {
        G { a }.a + 1
    }
    #[device]
    fn run(x: u32) -> u32 {
        G(x)
    }
    agrees!(8);
}

mod function_stands_for_a_private_constructor {
    use kernel_runtime::prelude::*;
    #[device]
    mod z {
        pub struct Id(u32);
        impl Id {
            pub fn new(x: u32) -> Id {
                Id(x + 1)
            }
            pub fn get(&self) -> u32 {
                self.0
            }
        }
    }
    #[device]
    mod m {
        use super::z::Id;
        fn Id(x: u32) -> Id {
            Id::new(x)
        }
        pub fn run(x: u32) -> u32 {
            Id(x).get()
        }
    }
    use m::run;
    agrees!(8);
}

mod bindings_named_like_other_items {
    use kernel_runtime::prelude::*;
    #[device]
    struct Braced {}
    #[device]
    fn Function() {}
    #[device]
    const Both: u32 = 8;
    enum Plain {}
    mod elsewhere {
        fn Both() {}
        enum None {}
    }
    #[device]
    fn run(x: u32) -> u32 {
        let a = match x {
            Braced => Braced,
        };
        let b = match x {
            Both => 100,
            Function => Function,
        };
        let c = match Some(x) {
            None => 100,
            Some(Plain) => Plain,
        };
        a + b
            + c
            + match x + 1 {
                Both => 3,
                _ => 100,
            }
    }
    agrees!(24);
}

mod associated_types_name_structs_and_variants {
    use kernel_runtime::prelude::*;
    #[device]
    mod m {
        pub struct S {
            a: u32,
            b: u32,
        }
        pub enum E {
            A(u32),
            B { b: u32 },
        }
        trait Parts {
            type S;
            type E;
            fn own(a: u32) -> S;
        }
        impl Parts for u8 {
            type S = S;
            type E = E;
            fn own(a: u32) -> S {
                Self::S { a, b: 0 }
            }
        }
        fn sum<X: Parts<S = S, E = E>>(x: u32) -> u32 {
            let X::S { a, b } = X::S { b: x, ..X::own(x) };
            a + b
                + match X::E::A(x) {
                    X::E::A(a) => a,
                    X::E::B { b } => b + 100,
                }
        }
        pub fn run(x: u32) -> u32 {
            sum::<u8>(x)
        }
    }
    use m::run;
    agrees!(21);
}

mod assignment_to_struct_patterns {
    use kernel_runtime::prelude::*;
    #[device]
    struct Triple(u32, u32, u32);
    #[device]
    struct Named {
        a: u32,
        pair: (u32, u32),
        rest: u32,
    }
    #[device]
    fn run(x: u32) -> u32 {
        let (a, b, mut c, d);
        Triple(b, .., d) = Triple(2, 9, 1);
        Named { pair: (c, _), a, .. } = Named { a: x, pair: (9, 9), rest: 9 };
        Named { rest: c, a: c, .. } = Named { a: 3, pair: (9, 9), rest: 9 };
        a * 1000 + b * 100 + c * 10 + d
    }
    agrees!(7231);
}

mod impl_for_equal_arguments_does_not_apply {
    use kernel_runtime::prelude::*;
    #[device]
    mod m {
        pub struct W<A, B>(A, B);
        trait V {
            fn g(&self) -> u32 {
                1
            }
        }
        impl<A, B> V for W<A, B> {}
        impl<A> W<A, A> {
            fn g(&self) -> u32 {
                2
            }
        }
        fn lengths<const N: usize, const M: usize>(a: [u8; N], b: [u8; M]) -> u32 {
            W(a, b).g()
        }
        fn types<A: Copy, B>(a: A, b: B) -> u32 {
            W(a, b).g() * 100 + W(a, a).g() * 10 + W(a, (a,)).g()
        }
        pub fn run(x: u32) -> u32 {
            lengths([1], [1]) * 10000 + W(|| 1u8, || 1u8).g() * 1000 + types(x, x)
        }
    }
    use m::run;
    agrees!(11121);
}

mod type_hides_a_trait_from_a_glob {
    use kernel_runtime::prelude::*;
    #[device]
    mod m {
        pub struct S;
        pub trait V {
            fn g(&self) -> u32 {
                1
            }
        }
        impl V for S {}
        pub trait H {
            fn g(&self) -> u32 {
                2
            }
        }
        impl H for S {}
    }
    use m::*;
    struct V;
    #[device]
    fn run(_: u32) -> u32 {
        S.g()
    }
    agrees!(2);
}
