use kernel_runtime::prelude::*;

#[device]
fn once<F: FnOnce(u32) -> u32>(f: F) -> F {
    f
}

#[device]
#[allow(unused_assignments)]
fn add(x: u32) -> u32 {
    let make = |n: u32| once(loop { break move |m: u32| n + m });
    let mut step = make(x);
    step({
        step = make(20);
        1
    })
}

fn main() {}
