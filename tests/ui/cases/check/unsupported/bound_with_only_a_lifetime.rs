use kernel_runtime::prelude::*;

#[device]
fn read<'a>(byte: &'a u8) -> u8
where
    &'a u8: Copy,
{
    *byte
}

fn main() {}
