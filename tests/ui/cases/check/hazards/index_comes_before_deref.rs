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

impl std::ops::Index<usize> for stack::Stack {
    type Output = u32;

    fn index(&self, index: usize) -> &u32 {
        &self.0[7 - index]
    }
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = stack::Stack([out[1]; 8])[2];
}

fn main() {}
