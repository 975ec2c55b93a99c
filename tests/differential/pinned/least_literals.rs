// The least value of a type is a negated literal that the type cannot hold, which a constant must not overflow on.
pub type Param = ();
pub fn make_param(k: i32) {}
pub fn run(t: usize, n: usize, k: i32, param: Param, words: &[u64], bytes: &[u8], floats: &[f32], doubles: &[f64], cells: &mut [i32], out: &mut [u64]) {
    const LEAST: i16 = -32768;
    let small: i8 = const { -(128) };
    let is_less = const { 1_i128 < -170141183460469231731687303715884105728 };
    out[t] = words[t] + LEAST as u64 + small as u64 * 3 + is_less as u64;
}
