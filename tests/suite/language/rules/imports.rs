//! Which item a name means, where a kernel stands directly in a module.

use kernel_runtime::{Result, prelude::*};

use self::{marked::*, plain::*};

#[device]
mod marked {
    #[allow(dead_code, reason = "the outer one hides it")]
    pub(super) fn hides_marked() -> u32 {
        1
    }

    pub(super) struct S {
        pub(super) field: u32,
    }

    pub(super) const S: (u8, u32) = (2, 3);

    pub(super) struct T {
        pub(super) field: u32,
    }

    #[expect(non_snake_case, reason = "it has the name of its type")]
    pub(super) fn T() -> T {
        T { field: 4 }
    }
}

mod plain {
    pub(super) const UNUSED: u32 = 0;

    #[expect(dead_code, reason = "the outer one hides it")]
    pub(super) fn hides_plain() -> u32 {
        5
    }
}

#[device]
fn hides_marked() -> u32 {
    10
}

#[device]
fn hides_plain() -> u32 {
    20
}

#[device]
fn from_a_function() -> [u32; 4] {
    [hides_marked(), hides_plain(), S { field: 7 }.field + S.1, T().field + T { field: 8 }.field]
}

#[kernel]
fn from_a_kernel(direct: &mut [u32], indirect: &mut [u32]) {
    direct.copy_from_slice(&[
        hides_marked(),
        hides_plain(),
        S { field: 7 }.field + S.1,
        T().field + T { field: 8 }.field,
    ]);
    indirect.copy_from_slice(&from_a_function());
}

#[test]
fn an_item_hides_a_glob_and_a_type_shares_its_name_with_a_value() -> Result<()> {
    let (mut direct, mut indirect) = ([UNUSED; 4], [UNUSED; 4]);
    from_a_kernel(&mut direct, &mut indirect).launch(&Device::best()?, Grid::new(1, 1))?;
    assert_eq!([direct, indirect, from_a_function()], [[10, 20, 10, 12]; 3]);
    Ok(())
}

#[device]
mod traits {
    pub(super) trait First {
        fn pick(self) -> u32;
    }

    pub(super) trait Second {
        fn pick(self) -> u32;
    }

    impl First for u32 {
        fn pick(self) -> u32 {
            self + 1
        }
    }

    impl Second for u32 {
        fn pick(self) -> u32 {
            self + 2
        }
    }
}

#[kernel]
fn one_trait_in_each_block(x: u32, out: &mut [u32]) {
    {
        use traits::First;
        out[0] = x.pick();
    }
    {
        use traits::Second;
        out[1] = x.pick();
    }
    out[2] = traits::First::pick(x);
}

#[test]
fn a_trait_is_in_scope_only_in_the_block_that_imports_it() -> Result<()> {
    let mut out = [0; 3];
    one_trait_in_each_block(10, &mut out).launch(&Device::best()?, Grid::new(1, 1))?;
    assert_eq!(out, [11, 12, 11]);
    Ok(())
}

#[test]
fn a_kernel_in_a_function_sees_a_trait_only_where_it_imports_it() -> Result<()> {
    #[kernel]
    fn nested(x: u32, out: &mut [u32]) {
        out[0] = {
            use self::traits::First;
            x.pick()
        };
        out[1] = {
            use self::traits::Second;
            x.pick()
        };
    }

    let mut out = [0; 2];
    nested(10, &mut out).launch(&Device::best()?, Grid::new(1, 1))?;
    assert_eq!(out, [11, 12]);
    Ok(())
}

/// The host function is written beside the user's items, and must not be misled by them.
mod beside_the_host_function {
    use kernel_runtime::{Result, prelude::*};

    #[expect(dead_code, reason = "no generated call may find it")]
    trait Everywhere {
        fn value<V>(&self, _: V) {}
        fn write<V>(&self, _: V) {}
    }

    impl<T> Everywhere for T {}

    #[expect(non_upper_case_globals, reason = "a generated variable could have this name")]
    const call: u32 = 2;

    #[device]
    #[derive(Clone, Copy)]
    enum Never {}

    #[kernel]
    fn scale(scale: u32, absent: Option<Never>, out: &mut [u32]) {
        out[0] *= scale + u32::from(absent.is_none());
    }

    #[test]
    fn names_do_not_clash() -> Result<()> {
        let mut out = [5];
        scale(call, None, &mut out).launch(&Device::best()?, Grid::new(1, 1))?;
        assert_eq!(out, [15]);
        Ok(())
    }
}

#[kernel(block = 32)]
fn all_agree(out: &mut [bool]) {
    let agreed = block::all(thread_idx().x < 32);
    if thread_idx().x == 0 {
        out[0] = agreed;
    }
}

#[test]
fn a_path_may_end_in_a_word_that_a_hidden_module_could_have() -> Result<()> {
    let mut out = [false];
    all_agree(&mut out).launch(&Device::best()?, 32)?;
    assert_eq!(out, [true]);
    Ok(())
}

#[device]
mod pair {
    pub(super) enum Both {}

    #[expect(non_snake_case, reason = "it has a type's name")]
    pub(super) fn Both() -> u32 {
        1
    }
}

#[device]
#[expect(non_snake_case, reason = "it has a type's name")]
fn Both() -> u32 {
    2
}

#[kernel]
fn imports_only_the_type(out: &mut [u32]) {
    #[rustfmt::skip]
    use pair::Both::{self};
    out[0] = Both() + u32::from(None::<Both>.is_some());
}

#[test]
fn self_in_an_import_takes_only_the_type() -> Result<()> {
    let mut out = [0];
    imports_only_the_type(&mut out).launch(&Device::best()?, Grid::new(1, 1))?;
    assert_eq!(out, [2]);
    Ok(())
}

mod core_panic {
    agree!(core_has_a_panic_macro_of_its_own: checked);

    mod cases {
        use core::panic;

        #[kernel_runtime::device]
        #[rustfmt::skip]
        #[clippy::msrv = "1.95"]
        pub fn checked(x: u32) -> u32 {
            if x == 0 { panic!("zero") } else { x }
        }
    }
}
