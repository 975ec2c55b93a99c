// An operand may be a reference to a value whose type the solver has yet to work out, such as an iterator's item.
pub type Param = ();
pub fn make_param(k: i32) {}
pub fn run(t: usize, n: usize, k: i32, param: Param, words: &[u64], bytes: &[u8], floats: &[f32], doubles: &[f64], cells: &mut [i32], out: &mut [u64]) {
    const WIDE: [u128; 1] = [1 << 70];
    let mut h = words[t];
    for x in WIDE { h += match { &({ x }) + 268435457 } { 8 => 1, sum => (sum >> 20) as u64 }; }
    for x in WIDE { h += match 3 * &x { 8 => 1, product => (product >> 66) as u64 }; }
    for x in WIDE { h += match !&x { 8 => 1, flipped => (flipped >> 68) as u64 }; }
    out[t] = h;
}
