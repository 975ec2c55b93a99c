mod even {
    use crate::odd::is_odd;

    #[kernel_runtime::device]
    pub fn is_even(x: u32) -> bool {
        !is_odd(x)
    }
}

mod odd {
    #[kernel_runtime::device]
    pub fn is_odd(x: u32) -> bool {
        x > 0 && super::even::is_even(x - 1)
    }
}

fn main() {}
