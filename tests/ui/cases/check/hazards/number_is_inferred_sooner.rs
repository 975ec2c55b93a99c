use kernel_runtime::prelude::*;

#[device]
mod numbers {
    trait Same: Sized {
        fn abs(self) -> Self {
            self
        }
    }

    impl Same for i32 {}

    pub fn is_three(flag: bool) -> bool {
        let value = -3;
        3_i32 == if flag { value } else { value.abs() }
    }
}

fn main() {}
