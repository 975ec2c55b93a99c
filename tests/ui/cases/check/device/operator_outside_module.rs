use kernel_runtime::prelude::*;

#[device]
struct Metres(u32);

impl std::ops::Add for Metres {
    type Output = u32;

    fn add(self, other: Self) -> u32 {
        self.0 + other.0
    }
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = Metres(1) + Metres(2);
}

fn main() {}
