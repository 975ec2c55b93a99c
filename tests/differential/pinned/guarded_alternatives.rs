// A guard runs once for each way in which the alternatives match, wherever in the pattern they are.
pub type Param = ();
pub fn make_param(k: i32) {}
pub fn run(t: usize, n: usize, k: i32, param: Param, words: &[u64], bytes: &[u8], floats: &[f32], doubles: &[f64], cells: &mut [i32], out: &mut [u64]) {
    let mut h = 0;
    let (a, b) = (words[t] % 8, words[t + 1] % 8);
    let found = match (Some((a, b)), [b, a + 1]) {
        (Some((x, _) | (_, x)), [y, _]) if { h = h * 64 + x * 8 + y; x + y == 7 } => x,
        (whole @ Some((0..=4 | 2..=6, _)), _) if { h = h * 3 + 1; matches!(whole, Some((3, 3))) } => 8,
        (Some((1 | 2 | 3, x)) | Some((x, _)), _) if { h = h * 5 + x; x == 2 } => 9,
        _ => 10,
    };
    out[t] = h * 16 + found;
}
