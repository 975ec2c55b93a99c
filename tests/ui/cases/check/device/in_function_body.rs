use kernel_runtime::prelude::*;

fn main() {
    #[device]
    fn double(x: u32) -> u32 {
        x * 2 + thread_idx().x as u32
    }
}
