//! Default values.

pub trait Default {
    fn default() -> Self;
}

#[each(T = [INTS, FLOATS, HALVES, bool, char])]
impl Default for T {
    fn default() -> T { intrinsics::zeroed() }
}
