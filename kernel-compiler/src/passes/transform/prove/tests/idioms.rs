//! Random kernels around the idioms that random statements seldom make: flags, butterflies, tables and chosen buffers.
//!
//! In a pattern, `‹a¦b›` is one of its alternatives, which may nest. Some of each make a near miss. `I` is the type.

use fastrand::Rng;

use super::generate::{TYPES, source};

const FLAGS: &str = "
    let (mut live, mut other, mut v) = (‹false¦false¦true¦flag¦x < r›, ‹false¦true¦x < p›, ‹x¦y›);
    ‹for _ in 0..r {¦{¦{› ‹¦¦v += 1;¦if other { a2[v as usize] += 1; }›
        for s in 0..q {
            ‹¦if live { a0[‹s¦s¦v¦x› as usize] += 1; }¦if ‹live¦!live› { a0[‹s¦v› as usize] += 1; }›
            ‹live = ‹x¦v¦s› < p ‹¦&& s <= x¦&& data[0] == 0¦|| s == 3›;¦live = s < p;¦if ‹x¦v¦s› < p { live = ‹true¦!live›; }¦
             if data[1] == 0 && x < p { live = true; break; }¦(live, other) = (other, live && x < r);›
            ‹¦¦¦v += 1;›
        }
        ‹¦other = live;¦other |= v < p;¦#[unroll] for t in 0..9 { live ‹&¦&¦|›= (x + t != r) ‹&¦&¦|› (y + t < q + 9); }›
    }
    if ‹live¦live¦live¦!live¦(live && y == 0 || other && x < p)› { a1[‹x¦x¦v› as usize] += 1; }";

const STRIDES: [(&str, &str); 4] = [
    ("for s in ‹0¦0¦q›..p { let (h, len): (I, I) = (1 << s, ‹1 << (s + 1)¦2 << s¦2 * (1 << s)›);", "}"),
    ("let mut h: I = ‹1¦1¦2¦3¦q›; while h < p { let (s, len) = (q, 2 * h);", "h ‹*= 2¦<<= 1¦*= 3¦*= 4›; }"),
    ("let mut len: I = ‹2¦2¦3¦6›; while len <= p { let (s, h) = (q, len / 2);", "len ‹<<= 1¦*= 2¦*= 3›; }"),
    ("let mut h: I = ‹1 << p¦1 << p¦p¦3 << p›; while h > 0 { let (s, len) = (q, h << 1);", "h ‹/= 2¦>>= 1¦/= 3›; }"),
];

const BUTTERFLY: &str = "‹(i / h * len + i % h + h)¦(i / h * len + (i & (h - 1)))¦(i + (i & !(h - 1)) + h)¦
    (2 * i - (i & (h - 1)) + h)¦(i + (i >> s << s) + h)¦((i >> s) * len + h)¦(i ^ h)¦(i ^ h)¦(i | h)¦(i | (h - 1))¦
    ((i & !(h - 1)) << 1 | i & (h - 1) | h)¦(i / h * h + h - 1)¦(i / h * h + h - 1)¦(i ^ (h + y))¦
    (i as usize + (!(h as u8 - 1) as usize & i as usize))›";

/// Parts that cannot wrap together, so that a wrong bound on one of them shows.
const SHIFTS: &str = "
    for s in ‹0¦q›..p {
        let (i, s) = (x as u8, s as u32);
        a0[(i >> s) as usize + 2000 - ‹5¦7› * (1u8 << (s + ‹1¦2›)) as usize] += 1;
    }
    let (i, by) = (x as usize + 8, ‹q¦r› as u32 ‹+ 30¦+ 28¦›);
    a1[‹i >> by¦i << by¦i >> by << by¦i >> by << by›] += 1;";

const TABLES: &str = "
    ‹const T: [[i8; 2]; 4] =¦let T: [[i8; 2]; 4] =¦const T: [[i32; 2]; 4] =›
        [[‹0¦1¦-1›, ‹2¦5›], [1, ‹0¦-3¦9›], [‹2¦7›, 1], [0, ‹3¦-1¦100›]];
    for k in ‹0..q as usize % 5¦data[0] as usize % 4..4› {
        let j = x + T[k][‹0¦1¦1¦y as usize % 2›] as I ‹¦+ 3¦* p›;
        if ‹true¦true¦j < r¦j >= 0› { a0[j as usize] += 1; }
        a1[(y + T[‹k¦3 - k›][1] as I + 3) as usize] += 1;
    }";

const BUFFERS: &str = "
    let (mut one, mut two, mut three) = (a0, a1, a2);
    let choice = ‹flag¦x < p¦data[0] == 0¦(data[0] as f32) < 0.5›;
    for s in 0..q {
        ‹one[x as usize] += 1;¦one[x as usize] += 1;¦
         let (it, n) = if choice { (&mut *one, p) } else { (&mut *two, r) }; if x < n { it[x as usize] += 1; }¦
         let it = if ‹choice¦!choice¦s % 2 == 0› { &mut *one } else { &mut *two }; it[if choice { x } else { y } as usize] += 1;›
        ‹(one, two) = (two, one);¦(one, two, three) = (two, three, one);¦if choice { (one, two) = (two, one); }¦
         (one, two) = (two, &mut one[1..]);¦›
    }";

const FROM_DATA: &str = "
    let at = (‹data[0] as ‹i32¦u32¦i8¦u64›¦data[0] as i32 - 2¦i32::MIN + data[0] as i32›) as usize;
    for s in 0..q {
        a0[at ‹¦+ s as usize¦* p as usize + x as usize¦.wrapping_add(x as usize)›] += 1;
        if (‹(x - s) as usize¦at¦(r as isize - 3) as usize›) ‹<¦<=¦==› ‹a1.len()¦p as usize› { out[0] += 1; }
        let f = (data[2] as f64 - ‹0.0¦100.0¦3e9›) * ‹1.0¦0.5¦1e12¦f64::NAN›;
        out[1] += a1[‹(f as usize).min(p as usize)¦(f as isize).clamp(0, r as isize) as usize¦(f as isize).min(9).max(1) as usize¦
            (f as usize).max(2).min(at)¦(f as isize).min(p as isize) as usize›] as u64;
        a2[at ‹* r as usize¦/ 3¦% 5 + s as usize›] += 1;
    }";

/// The source of a kernel with the parameters of [`generate::kernel`](super::generate::kernel).
pub(super) fn kernel(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let pattern = match seed % 10 {
        0 | 1 => FLAGS.to_owned(),
        2..=5 => {
            let (start, end) = STRIDES[rng.usize(..STRIDES.len())];
            let each = "‹{ let i = x;¦if x < r { let i = x;¦for i in (tx..r).step_by(threads as usize) {›";
            let accesses: String = (0..3).map(|slice| format!("a{slice}[{BUTTERFLY} as usize] += 1;\n")).collect();
            format!("{start}\n{each}\n{accesses}}}\n{end}")
        }
        6 => SHIFTS.to_owned(),
        7 => TABLES.to_owned(),
        8 => BUFFERS.to_owned(),
        _ => FROM_DATA.to_owned(),
    };
    let ty = TYPES[rng.usize(..TYPES.len())];
    source("", ty, &expand(pattern, &mut rng).replace(" I", &format!(" {ty}")).replace("(I", &format!("({ty}")))
}

/// Makes each choice in a pattern, the innermost first.
pub(super) fn expand(mut pattern: String, rng: &mut Rng) -> String {
    while let Some((before, after)) = pattern.split_once('›') {
        let (before, choices) = before.rsplit_once('‹').expect("the brackets match");
        let choices: Vec<_> = choices.split('¦').collect();
        pattern = [before, choices[rng.usize(..choices.len())], after].concat();
    }
    pattern
}
