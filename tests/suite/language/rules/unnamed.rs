//! Code keeps working where a type is not inferred yet, or has no name by which rustc could be asked about it.

use kernel_runtime::device;

agree!(a_number_has_inherent_methods_once_its_type_is_known: open_number, known_number, own_field_infers_nothing);
agree!(a_name_may_have_arguments_without_one: closure_argument, local_argument, associated_argument, impl_argument);
agree!(an_inherent_member_for_other_arguments_is_passed_over: one_for_other_arguments, one_whose_bound_fails);
agree!(a_closure_reads_the_variant_of_a_non_exhaustive_enum: moves_the_whole_enum);
agree!(a_constant_may_have_any_name: constant_named_subject);

#[device]
mod parts {
    pub struct Free<A>(pub A);

    impl<A> Free<A> {
        pub const SIZE: u32 = size_of::<A>() as u32;

        pub fn new(value: A) -> Self {
            Self(value)
        }
    }

    pub struct Bound<F: Fn(u32) -> u32>(pub F);

    impl<F: Fn(u32) -> u32> Bound<F> {
        pub fn new(function: F) -> Self {
            Self(function)
        }
    }

    #[repr(C)]
    pub struct Pair<T: Copy>(pub T, pub T);

    pub type Twice<T> = [T; 2];

    pub trait Widen {
        type Wide: Copy;
    }

    impl Widen for u8 {
        type Wide = u16;
    }

    pub trait Tagged<Tag> {
        fn tag(&self) -> u32 {
            size_of::<Tag>() as u32
        }
    }

    impl<A, Tag> Tagged<Tag> for A {}

    pub trait Step<T: Copy> {
        fn step(&self, value: T) -> T;
    }

    impl Step<u32> for u8 {
        fn step(&self, value: u32) -> u32 {
            value + u32::from(*self)
        }
    }
}

#[device]
#[allow(dead_code, non_upper_case_globals, clippy::all)]
mod cases {
    use super::parts::{Bound, Free, Pair, Step, Tagged, Twice, Widen};

    trait Same: Sized {
        fn abs(self) -> Self {
            self
        }
    }

    impl Same for i32 {}

    pub fn open_number(x: u32) -> u32 {
        let value = -3;
        let same: i32 = value.abs();
        x.wrapping_add_signed(same)
    }

    pub fn known_number(x: u32) -> u32 {
        let value = -3;
        let _: i32 = value;
        x.wrapping_add_signed((&value).abs())
    }

    struct Wrapper<T>(T);

    impl std::ops::Deref for Wrapper<i32> {
        type Target = u8;

        fn deref(&self) -> &u8 {
            &1
        }
    }

    pub fn own_field_infers_nothing(x: u32) -> u32 {
        let wrapper = Wrapper(1);
        let value: u32 = wrapper.0;
        value + x
    }

    pub fn closure_argument(x: u32) -> u32 {
        (Free::new(|y| y + x).0)(1) + (Bound::new(|y| y * x).0)(10) + (Bound(|y| y + 100).0)(x)
    }

    pub fn local_argument(x: u32) -> u32 {
        #[repr(C)]
        struct Local(u64);
        x + Free::<Local>::SIZE * 10 + <u8 as Tagged<Local>>::tag(&1) * 100
    }

    fn sizes<T: Widen>() -> usize {
        size_of::<Twice<T::Wide>>() * 10 + size_of::<Pair<T::Wide>>()
    }

    pub fn associated_argument(x: u32) -> u32 {
        x + sizes::<u8>() as u32
    }

    fn apply(step: impl Step<u32>, function: Bound<impl Fn(u32) -> u32>, x: u32) -> u32 {
        (function.0)(step.step(x))
    }

    pub fn impl_argument(x: u32) -> u32 {
        apply(2_u8, Bound(|y| y * 7), x)
    }

    trait Fallback {
        fn exact(&self) -> u32 {
            1
        }

        fn bounded(&self) -> u32 {
            1
        }
    }

    impl<T> Fallback for Wrapper<T> {}

    impl Wrapper<u8> {
        pub fn exact(&self) -> u32 {
            2
        }
    }

    impl<T: Widen> Wrapper<T> {
        pub fn bounded(&self) -> u32 {
            2
        }
    }

    fn exact<T: Copy>(value: T) -> u32 {
        Wrapper(value).exact()
    }

    pub fn one_for_other_arguments(x: u32) -> u32 {
        x + exact(1_u8) * 10 + Wrapper(1_u8).exact() * 100
    }

    fn bounded<T: Copy>(value: T) -> u32 {
        Wrapper(value).bounded()
    }

    pub fn one_whose_bound_fails(x: u32) -> u32 {
        x + bounded(1_u8) * 10 + Wrapper(1_u8).bounded() * 100
    }

    struct NotCopy;

    #[non_exhaustive]
    enum Open {
        Only(u32, NotCopy),
    }

    #[allow(unused)]
    pub fn moves_the_whole_enum(x: u32) -> u32 {
        let mut value = Open::Only(0, NotCopy);
        let change = || {
            let Open::Only(ref mut number, _moved) = value;
            *number = 5;
        };
        value = Open::Only(x, NotCopy);
        change();
        let Open::Only(number, _) = value;
        number
    }

    const subject: u32 = 1;

    pub fn constant_named_subject(x: u32) -> u32 {
        x.wrapping_add(subject)
    }
}
