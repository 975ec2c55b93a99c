use kernel_runtime::prelude::*;

#[device]
mod math {
    pub fn double(x: u32) -> u32 {
        x * 2
    }
}

#[device]
fn misspelt_function(x: u32) -> u32 {
    math::doubel(x)
}

#[device]
fn misspelt_module(x: u32) -> u32 {
    maht::double(x) + crate::mtah::double(x)
}

fn main() {}
