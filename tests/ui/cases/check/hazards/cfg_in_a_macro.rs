use kernel_runtime::prelude::*;

#[device]
fn check(x: u32) {
    assert!({
        enum Step {
            #[cfg(false)]
            First,
            Second,
        }
        x == Step::Second as u32
    });
}

fn main() {}
