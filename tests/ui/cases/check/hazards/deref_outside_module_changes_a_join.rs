use kernel_runtime::prelude::*;

#[device]
mod pair {
    pub struct Left;
    pub struct Right(pub u8);

    impl std::ops::Deref for Left {
        type Target = Right;

        fn deref(&self) -> &Right {
            &Right(0)
        }
    }
}

impl std::ops::Deref for pair::Right {
    type Target = pair::Left;

    fn deref(&self) -> &pair::Left {
        &pair::Left
    }
}

#[device]
fn either() -> impl Sized {
    [&pair::Left, &pair::Right(1)]
}

fn main() {}
