use kernel_runtime::prelude::*;

#[device]
mod stack {
    pub struct Stack(pub [u32; 8]);

    impl std::ops::Deref for Stack {
        type Target = [u32];

        fn deref(&self) -> &[u32] {
            &self.0
        }
    }
}

impl stack::Stack {
    fn len(&self) -> usize {
        0
    }
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = stack::Stack([0; 8]).len() as u32;
}

fn main() {}
