use kernel_runtime::prelude::*;

#[device]
trait Make {
    type Made;

    fn make(self) -> Self::Made;
}

#[device]
fn make() -> <u8 as Make>::Made {
    pub struct Outer {
        start: u32,
    }

    impl std::ops::Deref for Outer {
        type Target = std::ops::Range<u32>;

        fn deref(&self) -> &Self::Target {
            &(1..2)
        }
    }

    #[allow(non_local_definitions)]
    impl Make for u8 {
        type Made = Outer;

        fn make(self) -> Outer {
            Outer { start: 2 }
        }
    }
    Make::make(0_u8)
}

#[device]
fn start() -> u32 {
    make().start
}

fn main() {}
