#[no_implicit_prelude]
mod bare {
    use ::kernel_runtime::prelude::device;

    trait Saturate {
        fn max(self, other: u32) -> u32;
    }

    impl Saturate for u32 {
        fn max(self, _: u32) -> u32 {
            7
        }
    }

    #[device]
    fn at_least_one(x: u32) -> u32 {
        x.max(1)
    }
}

fn main() {}
