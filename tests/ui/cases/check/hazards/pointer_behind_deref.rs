use kernel_runtime::prelude::*;

#[device]
mod cursor {
    pub struct Cursor(pub (*mut u32,));

    impl std::ops::Deref for Cursor {
        type Target = *mut u32;

        fn deref(&self) -> &*mut u32 {
            &self.0.0
        }
    }

    pub fn clear(cursor: Cursor) {
        unsafe { **cursor = 0 };
    }
}

fn main() {}
