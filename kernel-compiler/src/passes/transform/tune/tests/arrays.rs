//! Checks unrolling, joining and coalescing: on generated kernels with small arrays, tables and structs, that every
//! variant does just what the front end's output does, and on ordinary kernels, that they gain what they should.
//!
//! `TUNE_SEEDS=1000..5000` tries other kernels than the usual ones.

use std::{collections::BTreeMap, env, ops::Range};

use fastrand::Rng;

use super::{prepared, property::launch_of, ptx_of, tuned};
use crate::{
    analysis::{provenance::Provenance, vector_accesses},
    front,
    ir::{
        interpret::{Machine, Region, Stop, Thread},
        *,
    },
    passes::{
        Variants,
        transform::tune::fault::{Fault, PLANTED},
    },
};

const SEEDS: Range<u64> = 0..80;
const LAUNCHES: usize = 3;
const STEP_LIMIT: u64 = 200_000;

/// A generated kernel `k(a, b, picks, out, rows, n, p)`. Each thread below `n` writes only its own four elements of `out`
/// and its own element of `rows`.
struct Generator {
    rng: Rng,
    element: &'static str,
    /// The number of numbers in an element of `b`, and in one of `rows`.
    lanes: [usize; 2],
}

impl Generator {
    fn source(seed: u64) -> String {
        let mut rng = Rng::with_seed(seed);
        let element = rng.choice(["f32", "f32", "u32", "i32", "f64", "u64", "u16", "u8"]).unwrap();
        let lanes @ [read, written] =
            [[2, 2, 3, 3, 4, 4, 4, 5, 8, 16], [3, 3, 4, 4, 5, 6, 8, 9, 12, 16]].map(|it| rng.choice(it).unwrap());
        let mut generator = Self { rng, element, lanes };
        let body: String = (0..generator.rng.u8(1..4)).map(|_| generator.statement() + "\n").collect();
        let (store, options) = (generator.row_store(), generator.pick(&["", "", ", block = 64"]));
        let row = generator.pick(&["i", "i", "i", "i + i / 24", "i + p", "i ^ 1"]);
        let guard = generator.pick(&["i >= n", "i >= n", "i >= n || picks[i] == 7"]);
        format!(
            "#[kernel(math = \"strict\"{options})]
fn k(a: &[{element}], b: &[[{element}; {read}]], picks: &[u32], out: &mut [{element}],
    rows: &mut [[{element}; {written}]], n: usize, p: usize) {{
const STEPS: [(isize, usize); 4] = [(0, 1), (1, 0), (-1, 2), (3, 3)];
let (i, mut acc) = (global_idx().x, 1 as {element});
if {guard} {{ return; }}
let row = {row};
{body}{store}
}}"
        )
    }

    fn pick(&mut self, choices: &[&str]) -> String {
        choices[self.rng.usize(..choices.len())].to_owned()
    }

    fn statement(&mut self) -> String {
        let statement = self.pick(&[
            "for j in [i.saturating_sub(1), i, (i + 1).min(n - 1)] { acc = acc * THREE + a[j]; }",
            "for (d, e) in STEPS { let j = i as isize + d; if j >= 0 && j < n as isize { acc += a[j as usize + e]; } }",
            "for &(d, e) in STEPS.iter().rev().skip(1) { if e == p { LEAVE; } acc -= a[(i as isize + 1 + d) as usize]; }",
            "for j in [p, i, INDEX].map(|j| j * 2).into_iter().chain([1, 0]) { acc = acc * THREE + a[j]; }",
            "let at: [usize; 3] = core::array::from_fn(|k| INDEX + k * p); for k in 0..3 { acc += a[at[2 - k]]; }",
            "for count in [2, 1, 3] { for k in 0..count { acc = acc * THREE + a[i + k]; } }",
            "for k in RANGE { if a[i + k] > 30 as T { LEAVE; } acc = acc * THREE + a[4 * INDEX + k]; }",
            "for k in RANGE { for l in 0..p.min(k) { acc += a[i + l]; } acc += a[8 * i + k]; }",
            "for k in RANGE { acc = acc * THREE + a[4 * INDEX + k]; }",
            "let j = 4 * INDEX; for k in j..j + 4 { if k == p { LEAVE; } acc = acc * THREE + a[k]; }",
            "let j = i as i32; for k in j - 1..=j + 1 { if k < 0 { continue; } acc = acc * THREE + a[k as usize]; }",
            "let j = (i + p) as u8 | 248; for k in j..j + 4 { acc += a[k as usize % 8]; }",
            "let j = INDEX; for v in &a[4 * j..4 * (j + 1)] { acc = acc * THREE + *v; }",
            "for pair in a[i * p..][..p].as_chunks::<2>().0 { acc += pair.iter().fold(acc, |x, y| x * *y); }",
            "for (k, v) in b[INDEX].into_iter().enumerate() { if k != 1 { acc = acc * THREE + v; } }",
            "for v in b[INDEX].iter().take(3) { acc = acc * THREE + *v; }",
            "let mut v = b[i]; for k in 1..v.len() { for l in (0..k).rev() { if l < 2 && v[l] > v[k] { v.swap(l, k); } } } acc += v[1];",
            "let j = 4 * picks[i] as usize; acc += a[j] * a[j + 1]; assert!(a[j + 2] != 9 as T, \"{}\", acc); acc -= a[j + 3];",
            "for k in 0..4 { out[4 * i + k] = out[4 * i + k] * THREE + acc; }",
            "for k in 0..4 { out[4 * i + k] = acc; acc += out[4 * i + (k + 3) % 4]; }",
            "for k in 0..4 { out[4 * i + k] = acc; acc += out[4 * i + p % 4] + THREE; }",
            "let s = shared::<[[T; 4]; 128]>(); let t = thread_idx().x; for k in 0..4 { s[t][k] = a[i + k]; } acc += s[t][p % 4] - s[t][0] + s[t][1] * s[t][3];",
            "for k in RANGE { if 4 * i + k < 3 * n + p { acc = acc * THREE + a[4 * i + k]; } }",
            "for k in 0..4 { if 4 * i + k >= 3 * n + p { LEAVE; } out[4 * i + k] += acc; acc += a[INDEX + k]; }",
            "let v = [0, 1, 2].map(|k| a[..n + p].get(i + 8 * k).map_or(acc, |v| *v)); acc = v[0] * v[1] - v[2];",
            "for k in 0..4 { out[4 * i + k] = if a[4 * i + k] > 20 as T { a[k] * acc } else { out[4 * i + p % 4] }; }",
            "for k in 0..4 { out[4 * i + k] += if a[4 * i + k] > 20 as T { a[i + k] * acc } else { acc }; }",
            "acc += rows[row][1];",
        ]);
        let range =
            self.pick(&["0..4", "0..4", "0..=3", "(0..8).rev()", "(0..8).step_by(2)", "(0..2).flat_map(|k| k..3)"]);
        let (index, leave) = (self.pick(&["i", "i", "picks[i] as usize"]), self.pick(&["break", "continue", "return"]));
        let statement =
            statement.replace("RANGE", &range).replace("INDEX", &format!("({index})")).replace("LEAVE", &leave);
        format!("{{ {} }}", self.typed(&statement))
    }

    fn row_store(&mut self) -> String {
        let store = self.pick(&[
            "for v in &mut rows[row] { *v = *v * THREE + acc; }",
            "rows[row] = core::array::from_fn(|k| acc + k as T);",
            "rows[row] = rows[row].map(|v| v - acc); out[4 * i] = rows[row][2];",
            "for k in (0..LEN).rev() { acc += a[i + k]; rows.as_flattened_mut()[LEN * row + k] = acc; }",
            "for k in 1..LEN { rows[row][k] = rows[row][k - 1] + acc; }",
            "let r = &mut rows[row]; for k in 1..LEN { r[k] += r[0]; r[k] = r[k] * acc + r[1]; }",
            "let r = &mut rows[row]; acc += r[0] * r[1]; r[p % 3] = acc; for k in 1..LEN { r[k] = r[1] - acc; }",
            "if picks[i] != 3 { rows[row] = core::array::from_fn(|k| acc * k as T); }",
        ]);
        self.typed(&store.replace("LEN", &self.lanes[1].to_string()))
    }

    fn typed(&self, code: &str) -> String {
        let element = self.element;
        let code = code.replace("THREE", "(3 as T)").replace("as T", &format!("as {element}"));
        code.replace("[[T;", &format!("[[{element};"))
    }
}

/// Makes a launch and its memory. Some buffers are misaligned, and some picks are out of bounds.
fn case(kernel: &Kernel, rng: &mut Rng) -> (Launch, Machine) {
    let block = kernel.options.block.map_or(rng.choice([32, 32, 48, 64]).unwrap(), |block| block[0]);
    let (n, p, is_aligned, has_bad_picks) = (rng.u64(30..70), rng.u64(..9), rng.u8(..4) > 0, rng.u8(..6) == 0);
    let (mut machine, mut params) = (Machine::new(STEP_LIMIT), Vec::new());
    let (mut contents, mut len) = (kernel.contents.iter(), 0);
    for Param { name, kind } in kernel.params.values() {
        let &ParamKind::Buffer { access, align } = kind else {
            params.push(Const::u64([("n", n), ("p", p)].iter().find(|it| it.0 == name).map_or(len, |it| it.1)));
            continue;
        };
        len = if name == "a" { 9 * (n + 64) } else { 4 * n + 64 };
        let skip = if is_aligned { 0 } else { rng.u64(..3) };
        let count = skip + len * contents.next().unwrap().element_size / u64::from(align);
        let mut number = || match (rng.u64(1..40), align) {
            (1, _) if name == "picks" && has_bad_picks => 1 << 20,
            (small, _) if name == "picks" => small + 5 * u64::from(rng.u8(..8) > 0) * 2,
            (small, 4) if rng.bool() => (small as f32 * 1.1).to_bits().into(),
            (small, 8) if rng.bool() => (small as f64 * 1.1).to_bits(),
            (small, _) => small,
        };
        let bytes = (0..count).flat_map(|_| number().to_le_bytes().into_iter().take(align as usize)).collect();
        let start = machine.add_buffer(Region::new(bytes, access));
        params.push(Const::new(Scalar::Ptr, start.bits() + u128::from(skip * u64::from(align))));
    }
    let (grid_dim, warp_size) = ([(n as u32).div_ceil(block), 1, 1], if rng.u8(..6) == 0 { 64 } else { 32 });
    (Launch { params, block_dim: [block, 1, 1], grid_dim, warp_size }, machine)
}

/// Runs a launch warp by warp, and gives the memory and how each thread ended.
fn run(kernel: &Kernel, launch: &Launch, mut machine: Machine) -> (Machine, Vec<Result<(), Stop>>) {
    let mut ends = Vec::new();
    for block in 0..launch.grid_dim[0] {
        let thread = |x| Thread { block_idx: [block, 0, 0], thread_idx: [x, 0, 0] };
        for warp in Vec::from_iter((0..launch.block_dim[0]).map(thread)).chunks(launch.warp_size as usize) {
            ends.extend(machine.run_warp(kernel, launch, warp));
        }
    }
    (machine, ends)
}

/// What the test counts, to show that it covers each transformation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Feature {
    UnrolledBeforeProof,
    Vector,
    VectorWithPanic,
    Unaligned,
    Coalesced,
}

fn check(seed: u64, tally: &mut BTreeMap<Feature, usize>) -> Result<(), String> {
    let (source, mut rng) = (Generator::source(seed), Rng::with_seed(seed));
    let variants = tuned(&source);
    let raw = front::lower_source(&source).unwrap();
    let conditional = variants.tuned.iter().chain(&variants.specialised).chain(&variants.proven);
    let unconditional = Conditions::default();
    let all = conditional.map(|it| (&*it.name, &it.kernel, &it.conditions));
    let all = Vec::from_iter(all.chain([("checked", &variants.checked, &unconditional)]));
    for _ in 0..LAUNCHES {
        let (asked, machine) = case(&raw, &mut rng);
        let expected = run(&raw, &asked, machine.clone());
        let panics = expected.1.iter().any(Result::is_err);
        for &(name, kernel, _) in all.iter().filter(|it| variants.checked.first_failed(it.2, &asked).is_none()) {
            // The other property test compares the panics of merged threads.
            let Some(launch) = launch_of(kernel, &asked, &mut rng).filter(|_| kernel.merging.is_none() || !panics)
            else {
                continue;
            };
            let (memory, ends) = run(kernel, &launch, machine.clone());
            let ends_alike = if kernel.merging.is_some() { ends.iter().all(Result::is_ok) } else { ends == expected.1 };
            if memory != expected.0 || !ends_alike {
                let first = ends.iter().find(|end| end.is_err());
                return Err(format!("{name} differs, with {first:?}\n{launch:?}\n{source}\n{}", **kernel));
            }
            let has_vector = name != "checked" && vectors(kernel) > vectors(&variants.checked);
            let features = [
                (Feature::UnrolledBeforeProof, name == "checked" && loops(kernel) < loops(&variants.instrumented)),
                (Feature::Vector, has_vector),
                (Feature::VectorWithPanic, has_vector && panics),
                (Feature::Unaligned, name.ends_with("unaligned")),
                (Feature::Coalesced, name == "coalesced"),
            ];
            features.into_iter().filter(|it| it.1).for_each(|(feature, _)| *tally.entry(feature).or_default() += 1);
        }
    }
    Ok(())
}

fn loops(kernel: &Kernel) -> usize {
    kernel.body.loops().len()
}

fn vectors(kernel: &Kernel) -> usize {
    let (provenance, mut count) = (Provenance::of(kernel), 0);
    kernel.body.walk(&mut |body| count += vector_accesses::in_place(kernel, &provenance, &body.stmts).len());
    count
}

#[test]
fn variants_agree_with_the_front_end() {
    let seeds = env::var("TUNE_SEEDS").map_or(SEEDS, |seeds| {
        let (first, end) = seeds.split_once("..").expect("TUNE_SEEDS is a range");
        first.parse().expect("a seed is a number")..end.parse().expect("a seed is a number")
    });
    let mut tally = BTreeMap::new();
    for seed in seeds.clone() {
        check(seed, &mut tally).unwrap_or_else(|difference| panic!("seed {seed}: {difference}"));
    }
    println!("{tally:?}");
    use Feature::*;
    for (feature, seeds_for_each) in
        [(UnrolledBeforeProof, 2), (Vector, 1), (VectorWithPanic, 20), (Unaligned, 10), (Coalesced, 4)]
    {
        let least = seeds.clone().count() / seeds_for_each;
        assert!(tally.get(&feature).unwrap_or(&0) >= &least, "too few launches had {feature:?}: {tally:?}");
    }
}

#[test]
fn planted_faults_are_found() {
    for fault in Fault::OF_ARRAYS {
        PLANTED.set(Some(fault));
        assert!((0..5 * SEEDS.end).any(|seed| check(seed, &mut BTreeMap::new()).is_err()), "{fault:?} was not found");
    }
}

fn source(body: &str) -> String {
    format!(
        "#[kernel] fn k(a: &[f32], quads: &[[f32; 4]], picks: &[u32], out: &mut [f32], rows: &mut [[f32; 9]], n: usize) {{
            let i = global_idx().x;
            if i >= n {{ return; }}
            {body}
        }}"
    )
}

/// Gives the first variant that is tuned and not merged.
fn unmerged(variants: &Variants) -> &Verified {
    &variants.tuned.iter().find(|it| it.kernel.merging.is_none()).expect("there is a tuned variant").kernel
}

#[test]
fn indices_that_pass_through_arrays_are_proven() {
    for body in [
        "for j in [i.saturating_sub(1), i, (i + 1).min(n - 1)] { out[i] += a[j]; }",
        "const STEPS: [usize; 3] = [0, 2, 7]; out[i] = STEPS.iter().map(|step| a[i + step]).sum();",
        "let at: [usize; 4] = core::array::from_fn(|k| i + k * n); out[i] = at.map(|j| a[j]).iter().sum();",
        "let (dx, dy) = ([0, 1, 1], [1, 0, 1]); for (x, y) in dx.into_iter().zip(dy) { out[i] += a[y * n + i + x]; }",
    ] {
        assert!(prepared(&source(body)).fastest().bounds_checks().is_empty(), "{body}");
    }
}

#[test]
fn four_neighbours_are_one_load_however_they_are_spelled() {
    for sum in [
        "a[4 * i] + a[4 * i + 1] + a[4 * i + 2] + a[4 * i + 3]",
        "{ let mut sum = 0.0; for k in 0..4 { sum += a[4 * i + k]; } sum }",
        "(4 * i..4 * i + 4).map(|k| a[k]).sum()",
        "(0..=3).rev().fold(0.0, |sum, k| sum + a[4 * i + k])",
        "a[4 * i..4 * (i + 1)].iter().sum()",
        "a.as_chunks::<4>().0[i].iter().sum()",
        "a.chunks_exact(4).nth(i).unwrap().iter().sum()",
        "core::array::from_fn::<_, 4, _>(|k| a[4 * i + k]).map(|v| v * v).into_iter().sum()",
        "(0..4).map(|k| a[4 * i + k]).map(|v| if v > 1.0 { v.ln() } else { v.exp() }).sum()",
        "quads[picks[i] as usize].iter().sum()",
        "{ let [x, y, z, _] = quads[picks[i] as usize]; x * y * z }",
        "{ let [x, y, z, w] = quads[i]; if x > 0.0 { y } else { z.sqrt() * w.exp() } }",
        "{ let j = 4 * picks[i] as usize; a[j] * a[j + 1] + a[j + 2] * a[j + 3] }",
    ] {
        let ptx = ptx_of(unmerged(&tuned(&source(&format!("out[i] = {sum};")))));
        let loads = Vec::from_iter(ptx.lines().filter(|line| line.contains("ld.global")));
        let wide = loads.iter().filter(|line| line.contains(".v4.") || line.contains(".v2.b64")).count();
        assert_eq!((wide, loads.len()), (1, 1 + sum.matches("picks").count()), "{sum}\n{ptx}");
    }
}

#[test]
fn an_aligned_struct_moves_whole_in_every_variant() {
    for value in ["x[i]", "Four(x[i].0.map(|v| a * v))", "Four([o[i].0[3], a, x[i].0[0], x[i].0[2]])"] {
        let variants = tuned(&format!(
            "#[derive(Clone, Copy)] #[repr(C, align(16))] struct Four([f32; 4]);
            #[kernel] fn k(a: f32, x: &[Four], o: &mut [Four]) {{
                let i = global_idx().x;
                if i < o.len() && i < x.len() {{ o[i] = {value}; }}
            }}"
        ));
        for (name, kernel) in variants.iter() {
            let ptx = ptx_of(kernel);
            let is_wide = |line: &str| line.contains(".v4.") || line.contains(".v2.b64");
            let accesses = Vec::from_iter(ptx.lines().filter(|it| it.contains("st.global") || it.contains(".nc.")));
            assert!(accesses.len() >= 2 && accesses.into_iter().all(is_wide), "{name} of {value}\n{ptx}");
        }
    }
}

#[test]
fn guarded_items_are_joined_away_from_the_end() {
    for body in [
        "for k in 0..4 { if start + k < out.len() { out[start + k] = a[start + k]; } }",
        "for k in 0..4 { if start + k >= out.len() { break; } out[start + k] = a[start + k]; }",
        "for (to, from) in out.iter_mut().zip(a).skip(start).take(4) { *to = *from; }",
        "let items: [f32; 4] = core::array::from_fn(|k| a.get(start + k).copied().unwrap_or(0.0));
        let total: f32 = block::sum(items.iter().sum());
        for (k, item) in items.iter().enumerate() { if start + k < out.len() { out[start + k] = item / total; } }",
    ] {
        let signature = "#[kernel(block = 128)] fn k(a: &[f32], out: &mut [f32])";
        let ptx = ptx_of(unmerged(&tuned(&format!("{signature} {{ let start = 4 * global_idx().x; {body} }}"))));
        assert!(ptx.contains("ld.global.nc.v4") && ptx.contains("st.global.v4"), "{body}\n{ptx}");
    }
}

#[test]
fn a_short_loop_over_bytes_is_unrolled_for_packing() {
    let variants = tuned(
        "#[repr(C)] struct Block(u16, [i8; 12]);
        #[kernel(block = 32)] fn k(a: &[Block], b: &[Block], out: &mut [i32]) {
            let i = global_idx().x;
            out[i] = a[i].1.iter().zip(&b[i].1).map(|(&a, &b)| a as i32 * b as i32).sum();
        }",
    );
    let ptx = ptx_of(unmerged(&variants));
    assert_eq!(ptx.matches("dp4a").count(), 3, "{ptx}");
}

#[test]
fn a_long_constant_loop_is_joined_in_batches() {
    let ptx = ptx_of(unmerged(&tuned(&source("out[i] = (0..256).map(|k| a[256 * i + k]).sum();"))));
    assert!(ptx.contains("ld.global.nc.v4"), "{ptx}");
}

#[test]
fn a_field_that_was_read_completes_a_store() {
    let stores = |update: &str| {
        let variants = tuned(&format!(
            "#[kernel] fn k(bodies: &mut [[f32; 4]], picks: &[u32]) {{
                let Some(&pick) = picks.get(global_idx().x) else {{ return }};
                let Some(body) = bodies.get_mut(pick as usize) else {{ return }};
                for k in 0..3 {{ {update} }}
            }}"
        ));
        ptx_of(unmerged(&variants)).matches("st.global").count()
    };
    assert_eq!(stores("body[k] *= body[3]; body[k] += body[0];"), 1);
    // Another thread may own the field that this one never reads.
    assert_eq!(stores("body[k] *= 2.0;"), 2);
}

#[test]
fn a_warp_comes_together_after_a_loop_with_a_check() {
    let has_barrier = |body| ptx_of(prepared(&source(body)).fastest()).contains("bar.warp.sync");
    assert!(has_barrier("let mut at = i; while at > 0 { at = picks[at] as usize; } out[i] = 1.0;"));
    assert!(!has_barrier("out[i] = (0..n).map(|k| a[picks[k] as usize]).sum();"));
    assert!(!has_barrier("out[i] = (0..i).map(|k| a[k]).sum();"));
}

#[test]
fn a_batched_loop_stays_batched_for_an_odd_width() {
    let variants = tuned(&source("out[i] = (0..n).map(|k| a[i * n + k]).sum();"));
    let needs_alignment = |conditions: &Conditions| conditions.required.iter().any(|it| it.text.contains("n % 4"));
    let batched = variants.tuned.iter().filter(|it| it.name.starts_with("batched"));
    let needs = Vec::from_iter(batched.map(|it| needs_alignment(&it.conditions)));
    assert!(needs.contains(&true) && needs.contains(&false), "{needs:?}");
}

#[test]
fn only_whole_structs_of_neighbouring_threads_are_coalesced() {
    let is_coalesced = |body| tuned(&source(body)).tuned.iter().any(|it| it.name == "coalesced");
    assert!(is_coalesced("for v in &mut rows[i] { *v *= 2.0; }"));
    assert!(is_coalesced("for v in &mut rows[i] { let x = *v; *v = if x > 0.0 { x.sqrt() } else { 1.0 / x }; }"));
    assert!(is_coalesced("for k in 0..3 { out[3 * i + k] = a[k * n + i]; }"));
    assert!(is_coalesced("for k in 0..8 { out[8 * i + k] = a[k * n + i]; }"));
    assert!(is_coalesced("let row = &mut rows[i]; for k in 0..6 { row[k] += row[6 + k % 3]; }"));
    for body in [
        "for v in &mut rows[i][..8] { *v *= 2.0; }",
        "rows[picks[i] as usize] = [a[i]; 9];",
        "if a[i] > 0.0 { rows[i] = [a[i]; 9]; } out[i] = 1.0;",
        "rows[i] = [warp::sum(a[i]); 9];",
    ] {
        assert!(!is_coalesced(body), "{body}");
    }
}
