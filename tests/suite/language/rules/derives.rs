//! Derived impls call what std's derives call, in their order, and have their bounds.

agree!(derives_do_what_rustcs_do: clone_with_copy, scalars_are_compared_first, wide_discriminants, bounds);

#[kernel_runtime::device]
#[allow(dead_code, clippy::non_canonical_clone_impl, clippy::clone_on_copy, clippy::expl_impl_clone_on_copy)]
mod cases {
    #[derive(Copy)]
    pub struct Counted(u32);

    impl Clone for Counted {
        fn clone(&self) -> Self {
            Self(self.0 + 1)
        }
    }

    #[derive(Clone, Copy)]
    pub struct Together(Counted);

    #[rustfmt::skip]
    #[derive(Copy)]
    #[derive(Clone)]
    pub struct CopyFirst(Counted);

    #[rustfmt::skip]
    #[derive(Clone)]
    #[derive(Copy)]
    pub struct CloneFirst(Counted);

    #[derive(Clone, Copy)]
    pub struct Generic<T>(T);

    #[derive(Clone, Copy)]
    pub struct Several<const N: usize>([Counted; N]);

    pub fn clone_with_copy(x: u32) -> u32 {
        let it = Counted(x);
        let clones = [Together(it).clone().0, CopyFirst(it).clone().0, CloneFirst(it).clone().0, Generic(it).clone().0];
        clones.iter().fold(Several([it]).clone().0[0].0, |all, clone| all * 10 + clone.0)
    }

    pub struct Incomparable;

    impl PartialEq for Incomparable {
        fn eq(&self, _: &Self) -> bool {
            unreachable!()
        }
    }

    #[derive(PartialEq)]
    pub struct Record<'a>(Incomparable, &'a u32);

    #[derive(PartialEq)]
    pub enum Choice {
        Only { first: Incomparable, second: u32 },
    }

    pub fn scalars_are_compared_first(x: u32) -> u32 {
        let choice = |second| Choice::Only { first: Incomparable, second };
        u32::from(Record(Incomparable, &x) != Record(Incomparable, &9)) + u32::from(choice(x) != choice(9))
    }

    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
    #[repr(u128)]
    pub enum Unsigned {
        Top = u128::MAX,
        Low = 1,
        Middle = 1 << 127,
    }

    #[derive(Clone, Copy, PartialEq, PartialOrd)]
    #[repr(i128)]
    pub enum Signed {
        Top = i128::MAX,
        Low = i128::MIN,
    }

    pub fn wide_discriminants(x: u32) -> u32 {
        let it = if x > 1 { Unsigned::Middle } else { Unsigned::Top };
        let tests = [Unsigned::Low < it, it.cmp(&Unsigned::Top).is_lt(), Signed::Low < Signed::Top];
        tests.iter().fold(0, |all, &test| all * 2 + u32::from(test))
    }

    pub trait Family {
        type Member;
    }

    #[derive(Clone, PartialEq)]
    pub struct Numbers;

    impl Family for Numbers {
        type Member = u32;
    }

    #[derive(Clone, PartialEq)]
    pub struct Household<F: Family>(Option<F::Member>);

    #[derive(Default)]
    pub enum Slot<T> {
        #[default]
        Empty,
        Full(T),
    }

    pub fn bounds(x: u32) -> u32 {
        let household = Household::<Numbers>(Some(x));
        u32::from(household.clone() == household) + u32::from(matches!(Slot::<Numbers>::default(), Slot::Empty))
    }
}
