//! Methods, fields and names mean what they do to rustc, given the traits in scope and what is private.

use kernel_runtime::device;

agree!(a_trait_counts_only_where_it_is_in_scope:
    without_the_trait, with_the_trait, imported_in_a_block, through_a_glob, two_traits, trait_of_another_body,
    trait_known_only_to_the_caller,
);
agree!(what_is_private_is_passed_over: private_field, field_from_outside, field_from_inside, restricted_methods);
agree!(names_mean_what_rustc_takes_them_for: named_beats_glob, lower_case_constants, padded_constants, enum_with_deref);
agree!(a_module_may_import_a_trait_for_its_methods: imported_for_its_methods, visible_inherent_of_another_receiver);
agree!(every_kind_of_body_is_checked: lengths, opaque_method, bounded_generic, expected_output, local_types);

#[device]
mod field {
    #[derive(Clone, Copy)]
    pub struct Modular(pub u32);

    impl Modular {
        #[allow(clippy::should_implement_trait)]
        pub fn add(&self, other: Self) -> Self {
            Self((self.0 + other.0) % 5)
        }

        pub fn size(&self) -> u32 {
            1
        }
    }

    impl std::ops::Add for Modular {
        type Output = Self;

        fn add(self, other: Self) -> Self {
            Self(self.0 + other.0)
        }
    }

    pub trait Left {
        fn side(self) -> u32;
    }

    pub trait Right {
        fn side(self) -> u32;
    }

    impl Left for Modular {
        fn side(self) -> u32 {
            1
        }
    }

    impl Right for Modular {
        fn side(self) -> u32 {
            2
        }
    }
}

mod with_add {
    use std::ops::Add as _;

    use super::field::{Modular, Right};

    #[kernel_runtime::device]
    pub(super) fn sum(x: u32) -> u32 {
        Modular(x).add(Modular(4)).0 * 10 + Modular(x).side()
    }
}

mod with_glob {
    use std::ops::*;

    #[kernel_runtime::device]
    pub(super) fn sum(x: u32) -> u32 {
        super::field::Modular(x).add(super::field::Modular(4)).0
    }
}

mod sized {
    #[kernel_runtime::device]
    pub(super) fn size() -> u32 {
        super::field::Modular(0).size()
    }
}

#[device]
mod eager {
    pub trait Size: Sized {
        fn size(self) -> u32 {
            2
        }
    }

    impl Size for super::field::Modular {}
}

mod outer {
    pub(super) mod inner {
        #[kernel_runtime::device]
        pub struct Visible {
            pub len: u32,
        }
    }

    #[kernel_runtime::device]
    pub(super) mod padded {
        use super::inner::Visible;

        pub struct Padded {
            len: u32,
            pub(super) kept: u32,
            inner: Inner,
        }

        pub struct Inner {
            pub kept: u32,
            pub visible: Visible,
            pub len: u32,
        }

        impl Padded {
            pub fn new(len: u32) -> Self {
                Self { len: len + 100, kept: 1, inner: Inner { kept: 2, visible: Visible { len }, len } }
            }

            pub(super) fn get(&self) -> u32 {
                self.len
            }
        }

        impl Inner {
            pub fn get(&self) -> u32 {
                self.visible.len
            }
        }

        impl std::ops::Deref for Padded {
            type Target = Inner;

            fn deref(&self) -> &Inner {
                &self.inner
            }
        }
    }

    #[kernel_runtime::device]
    pub(super) fn from_inside(x: u32) -> [u32; 2] {
        let padded = padded::Padded::new(x);
        [padded.kept, padded.get()]
    }
}

#[device]
mod importer {
    use super::{eager::Size as _, field::Modular};

    pub fn size(x: u32) -> u32 {
        Modular(x).size()
    }
}

#[device]
mod receivers {
    #[derive(Clone, Copy)]
    pub struct Cell;

    impl Cell {
        pub(super) fn get(&mut self) -> u32 {
            1
        }
    }

    pub trait Get: Sized {
        fn get(self) -> u32 {
            2
        }
    }

    impl Get for Cell {}
}

#[device]
#[allow(dead_code)]
enum Mode {
    Off,
    Fast = 50,
}

#[device]
#[allow(non_upper_case_globals)]
const limit: u32 = 3;

#[device]
mod tables {
    #[derive(Clone, Copy)]
    pub struct Entry(pub u8, pub u32);

    pub const ENTRIES: [Entry; 2] = [Entry(1, 2), Entry(3, 4)];
    pub const CHOICE: Option<u32> = Some(7);
}

use tables::ENTRIES;

#[device]
#[allow(dead_code, nonstandard_style, clippy::needless_borrow)]
mod cases {
    use Level::*;

    use super::{
        Mode::Fast,
        field::{Left, Modular},
        limit,
        outer::padded::Padded,
    };

    pub fn without_the_trait(x: u32) -> u32 {
        Modular(x).add(Modular(4)).0
    }

    pub fn with_the_trait(x: u32) -> u32 {
        super::with_add::sum(x)
    }

    pub fn imported_in_a_block(x: u32) -> u32 {
        let inside = {
            use std::ops::Add;
            Modular(x).add(Modular(4)).0
        };
        inside * 10 + Modular(x).add(Modular(4)).0
    }

    pub fn through_a_glob(x: u32) -> u32 {
        super::with_glob::sum(x)
    }

    pub fn two_traits(x: u32) -> u32 {
        Modular(x).side()
    }

    pub fn trait_of_another_body(x: u32) -> u32 {
        fn other(x: u32) -> u32 {
            trait Size: Sized {
                fn size(self) -> u32 {
                    3
                }
            }
            impl Size for Modular {}
            Modular(x).size()
        }
        other(x) * 10 + Modular(x).size()
    }

    pub fn trait_known_only_to_the_caller(x: u32) -> u32 {
        super::sized::size() * 10 + super::eager::Size::size(Modular(x))
    }

    pub fn imported_for_its_methods(x: u32) -> u32 {
        super::importer::size(x)
    }

    pub fn visible_inherent_of_another_receiver(_: u32) -> u32 {
        use super::receivers::{Cell, Get};
        Cell.get() * 10 + (&mut Cell).get()
    }

    pub fn private_field(x: u32) -> u32 {
        Padded::new(x).len
    }

    pub fn field_from_outside(x: u32) -> u32 {
        Padded::new(x).kept
    }

    pub fn field_from_inside(x: u32) -> u32 {
        super::outer::from_inside(x)[0]
    }

    pub fn restricted_methods(x: u32) -> u32 {
        Padded::new(x).get() * 1000 + super::outer::from_inside(x)[1]
    }

    enum Level {
        Slow,
        Fast,
    }

    pub fn named_beats_glob(x: u32) -> u32 {
        x + Fast as u32 + Slow as u32
    }

    const kNone: u32 = 0;
    const NOT_NONE: u32 = match 5 {
        kNone => 0,
        _ => 1,
    };

    pub fn lower_case_constants(x: u32) -> u32 {
        let near = |x| if let Some(limit) = Some(x) { limit } else { 9 };
        NOT_NONE + near(x) * 10 + near(x + 1) * 100 + super::is_limit(x + 1) as u32 * 1000
    }

    pub fn padded_constants(x: u32) -> u32 {
        super::entry(x) + super::tables::CHOICE.unwrap_or(0)
    }

    enum Wrapper {
        Only(u32, (u32,)),
    }

    impl std::ops::Deref for Wrapper {
        type Target = (u32,);

        fn deref(&self) -> &(u32,) {
            let Self::Only(_, inner) = self;
            inner
        }
    }

    pub fn enum_with_deref(x: u32) -> u32 {
        Wrapper::Only(0, (x,)).0
    }

    const fn twice(x: usize) -> usize {
        x * 2
    }

    struct Row([u32; twice(2) + Self::EXTRA]);

    impl Row {
        const EXTRA: usize = twice(1) - 1;

        fn shifted(&self) -> impl Iterator<Item = u32> {
            struct Shift(u32);
            let shift = Shift(1);
            self.0.iter().map(move |x| x + shift.0)
        }
    }

    #[repr(u8)]
    enum Code {
        Six = twice(3) as u8,
    }

    pub fn lengths(x: u32) -> u32 {
        [x; twice(3)].len() as u32 + Code::Six as u32 + const { 2u32.pow(3) }
    }

    pub fn opaque_method(x: u32) -> u32 {
        Row([x; 5]).shifted().sum()
    }

    struct Counter<F: Fn(u32) -> u32>(F, u32);

    impl<F: Fn(u32) -> u32> Iterator for Counter<F> {
        type Item = u32;

        fn next(&mut self) -> Option<u32> {
            self.1 += 1;
            (self.1 < 4).then(|| self.0(self.1))
        }
    }

    pub fn bounded_generic(x: u32) -> u32 {
        Counter(|n| n * x, 0).map(|n| n + 1).sum()
    }

    trait Named {
        const NAME: u32;
    }

    impl Named for [u32] {
        const NAME: u32 = 1;
    }

    impl Named for [u32; 2] {
        const NAME: u32 = 2;
    }

    fn noting<'a, T: Named + ?Sized>(value: &'a T, name: &mut u32) -> &'a T {
        *name = T::NAME;
        value
    }

    pub fn expected_output(x: u32) -> u32 {
        let (mut name, pair) = (0, [x, x]);
        let _: &[u32] = noting(&pair, &mut name);
        name
    }

    pub fn local_types(x: u32) -> u32 {
        let escaped = {
            struct Inner(u32);
            let inner = Inner(x);
            (inner,)
        };
        struct Inner(u8);
        escaped.0.0 + u32::from(Inner(1).0)
    }
}

#[device]
#[allow(non_upper_case_globals)]
fn is_limit(x: u32) -> bool {
    matches!(x, limit)
}

#[device]
fn entry(x: u32) -> u32 {
    ENTRIES[x as usize % 2].1 + u32::from(ENTRIES[0].0)
}

/// Each item has a hidden module beside it, which the glob would bring along.
mod namesakes {
    #[kernel_runtime::device]
    fn level(x: u32) -> u32 {
        x + 1
    }

    #[allow(dead_code, unused_imports)]
    mod child {
        use super::*;

        #[kernel_runtime::device]
        fn level(x: u32) -> u32 {
            x + 2
        }
    }

    #[kernel_runtime::device]
    mod cases {
        pub fn in_the_parent(x: u32) -> u32 {
            super::level(x)
        }
    }

    agree!(an_item_may_have_a_namesake_in_a_child_module: in_the_parent);
}
