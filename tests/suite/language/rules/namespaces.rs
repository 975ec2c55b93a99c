//! A type and a value may have one name, as members of traits and of enums too.

use kernel_runtime::device;

agree!(an_associated_type_and_a_value_may_share_a_name: in_two_traits, in_one_trait, beside_a_default);
agree!(a_variant_with_braces_is_no_value: function_beside_variant, constant_beside_variant, glob_of_variants);
agree!(a_const_parameter_is_no_type: type_beside_const_parameter);

#[device]
#[allow(dead_code, nonstandard_style)]
mod cases {
    trait Counted {
        const Unit: u8 = 1;
    }

    trait Measured {
        type Unit;
    }

    impl Counted for bool {}

    impl Measured for bool {
        type Unit = u64;
    }

    pub fn in_two_traits(x: u32) -> u32 {
        fn both<T: Counted + Measured>() -> u32 {
            size_of::<T::Unit>() as u32 * 10 + u32::from(T::Unit)
        }
        x + both::<bool>()
    }

    trait Both {
        type First;
        const First: u8;
        const Second: u8;
        type Second;
        type Third;

        fn Third() -> u32 {
            7
        }
    }

    impl Both for bool {
        type First = u16;
        const First: u8 = 5;
        const Second: u8 = 6;
        type Second = u64;
        type Third = u8;
    }

    pub fn in_one_trait(x: u32) -> u32 {
        let sizes = size_of::<<bool as Both>::First>() * 10 + size_of::<<bool as Both>::Second>();
        x + sizes as u32 * 100 + u32::from(<bool as Both>::First * 10 + <bool as Both>::Second)
    }

    pub fn beside_a_default(x: u32) -> u32 {
        x + <bool as Both>::Third()
    }

    enum Shape {
        Square { side: u32 },
        Point {},
    }

    impl Shape {
        const Point: u32 = 9;

        fn Square(side: u32) -> Self {
            Self::Square { side: side + 1 }
        }

        fn side(self) -> u32 {
            if let Self::Square { side } = self { side } else { 0 }
        }
    }

    pub fn function_beside_variant(x: u32) -> u32 {
        Shape::Square(x).side()
    }

    pub fn constant_beside_variant(x: u32) -> u32 {
        x + Shape::Point
    }

    struct N;

    impl N {
        const STEP: u32 = 40;
    }

    pub fn type_beside_const_parameter(x: u32) -> u32 {
        fn step<const N: u32>() -> u32 {
            N::STEP + N
        }
        x + step::<2>()
    }

    fn Dot(x: u32) -> u32 {
        x * 2
    }

    pub fn glob_of_variants(x: u32) -> u32 {
        enum Mark {
            Dot { size: u32 },
        }
        use Mark::*;
        let Dot { size } = Dot { size: Dot(x) };
        size
    }
}
