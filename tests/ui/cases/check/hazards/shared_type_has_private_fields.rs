use kernel_runtime::prelude::*;

#[device]
mod indices {
    pub struct BelowFour(usize);

    impl BelowFour {
        pub fn get(&self) -> usize {
            self.0
        }
    }
}

#[kernel]
fn forge(out: &mut [usize]) {
    out[0] = shared::<[indices::BelowFour; 2]>()[0].get();
}

#[kernel]
fn forge_many(#[shared] all: &mut [indices::BelowFour], out: &mut [usize]) {
    out[0] = all[0].get();
}

fn main() {}
