use kernel_runtime::prelude::*;

#[device]
struct Pair<T: Copy>(T, T);

#[device]
fn size() -> usize {
    #[derive(Clone, Copy)]
    struct Local(u8);
    size_of::<Pair<Local>>()
}

fn main() {}
