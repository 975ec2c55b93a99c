use kernel_runtime::prelude::*;

#[device]
#[allow(bindings_with_variant_name, non_snake_case, unused)]
fn is_small(x: u32) -> bool {
    match x.cmp(&3) {
        Less => true,
        _ => false,
    }
}

fn main() {}
