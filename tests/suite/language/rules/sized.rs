//! The `Sized` bound that an impl's parameter has without its being written.

use kernel_runtime::prelude::*;

agree!(an_inherent_impl_needs_its_parameter_sized:
    associated_type, bounded_associated_type, opaque_type, tuple_tail, struct_tail, target, unnameable_argument);

#[device]
mod cases {
    use std::{marker::PhantomData, ops::Deref};

    struct Probe<T: ?Sized>(PhantomData<T>);

    trait Fallback {
        fn sized(&self) -> u32 {
            1
        }
    }

    impl<T: ?Sized> Fallback for Probe<T> {}

    impl<T> Probe<T> {
        fn new(_: &T) -> Self {
            Probe(PhantomData)
        }

        fn sized(&self) -> u32 {
            2
        }
    }

    fn probe<T: ?Sized>(_: &T) -> Probe<T> {
        Probe(PhantomData)
    }

    trait Parts {
        type Loose: ?Sized;
        type Tight;
    }

    impl Parts for u32 {
        type Loose = u32;
        type Tight = u32;
    }

    struct Tail<P: Parts>(P::Loose);

    fn of<T: ?Sized>() -> Probe<T> {
        Probe(PhantomData)
    }

    pub fn associated_type(_: u32) -> u32 {
        fn both<P: Parts>() -> u32 {
            of::<P::Loose>().sized() * 10 + of::<P::Tight>().sized()
        }
        both::<u32>()
    }

    pub fn bounded_associated_type(_: u32) -> u32 {
        fn bounded<P: Parts>() -> u32
        where
            P::Loose: Clone,
        {
            of::<P::Loose>().sized()
        }
        bounded::<u32>()
    }

    fn loose(x: &u32) -> &(impl Send + ?Sized) {
        x
    }

    fn tight(x: &u32) -> &impl Send {
        x
    }

    pub fn opaque_type(x: u32) -> u32 {
        probe(loose(&x)).sized() * 10 + probe(tight(&x)).sized()
    }

    pub fn tuple_tail(_: u32) -> u32 {
        fn both<T: ?Sized>() -> u32 {
            of::<(u8, T)>().sized() * 10 + of::<(u8, &T)>().sized()
        }
        both::<u32>()
    }

    pub fn struct_tail(_: u32) -> u32 {
        fn tail<P: Parts>() -> u32 {
            of::<Tail<P>>().sized()
        }
        tail::<u32>() * 10 + of::<Tail<u32>>().sized()
    }

    pub fn target(x: u32) -> u32 {
        fn behind<D: Deref>(pointer: D) -> u32 {
            probe(&*pointer).sized()
        }
        behind(&x)
    }

    pub fn unnameable_argument(x: u32) -> u32 {
        Probe::new(&|| x).sized()
    }
}
