//! Generic code works out an associated type as far as rustc does, which decides whether it has inherent members.

use kernel_runtime::device;

agree!(a_bound_can_say_what_an_associated_type_is: through_another_type, in_a_qualified_clause, without_a_parameter);
agree!(a_bound_keeps_an_associated_type_abstract: implied_by_a_qualified_clause, as_a_parameter);

#[device]
mod cases {
    struct Plain;

    impl Plain {
        fn kind() -> u32 {
            200
        }

        fn own_kind(&self) -> u32 {
            20
        }
    }

    trait Any {
        fn kind() -> u32 {
            100
        }

        fn own_kind(&self) -> u32 {
            10
        }
    }

    impl<T> Any for T {}

    trait Source<Key = ()> {
        type Item;
    }

    impl<T, Key> Source<Key> for T {
        type Item = Plain;
    }

    trait Keyed {
        type Key;
        type Store: Source<Self::Key, Item = Plain>;
    }

    impl Keyed for u8 {
        type Key = u8;
        type Store = u8;
    }

    pub fn through_another_type(x: u32) -> u32 {
        fn kind<T: Keyed<Key = u8>>() -> u32
        where
            T::Store: Source<u8>,
        {
            <T::Store as Source<u8>>::Item::kind()
        }
        x + kind::<u8>()
    }

    trait Exact
    where
        <Self as Exact>::Store: Source<Item = Plain>,
    {
        type Store;
    }

    impl Exact for u8 {
        type Store = u8;
    }

    pub fn in_a_qualified_clause(x: u32) -> u32 {
        fn kind<T: Exact>() -> u32
        where
            T::Store: Source,
        {
            <T::Store as Source>::Item::kind()
        }
        x + kind::<u8>()
    }

    pub fn without_a_parameter(x: u32) -> u32 {
        fn kind<T>() -> u32
        where
            <T as Source>::Item: Source,
        {
            <Plain as Source>::Item::kind()
        }
        x + kind::<u8>()
    }

    trait Loose
    where
        <Self as Loose>::Store: Source,
    {
        type Store;
    }

    impl Loose for u8 {
        type Store = u8;
    }

    pub fn implied_by_a_qualified_clause(x: u32) -> u32 {
        fn kind<T: Loose>() -> u32 {
            <T::Store as Source>::Item::kind()
        }
        x + kind::<u8>()
    }

    pub fn as_a_parameter(x: u32) -> u32 {
        fn kinds<T: Source, U>(bounded: T::Item, free: <U as Source>::Item) -> u32 {
            bounded.own_kind() * 100 + free.own_kind()
        }
        x + kinds::<u8, u8>(Plain, Plain)
    }
}
