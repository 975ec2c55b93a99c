use kernel_runtime::prelude::*;

#[device]
#[allow(non_snake_case, dead_code)]
mod inner {
    pub struct Gain {}

    fn Gain() -> u32 {
        4
    }
}

#[device]
#[allow(non_snake_case)]
fn Gain() -> u32 {
    5
}

#[device]
#[allow(unused_imports)]
fn gain() -> u32 {
    use inner::Gain;
    Gain()
}

fn main() {}
