//! Properties of `clean_up` on long and on generated kernels. `filetests/clean_up*.test` has its exact results.

use kernel_compiler::ir::interpret::Stop;

use crate::{
    generator::{generate, run},
    support::{cleaned, raw},
};

const SEEDS: u64 = 600;

#[test]
fn raw_and_cleaned_kernels_agree() {
    let mut outputs = std::collections::HashSet::new();
    for seed in 0..SEEDS {
        let raw = generate(seed);
        raw.verify().unwrap_or_else(|error| panic!("seed {seed}: {error}\n{raw}"));
        let clean = cleaned(raw.clone());
        for input in 0..6 {
            let expected = run(&raw, input);
            assert!(matches!(expected.0, Ok(()) | Err(Stop::Panic { .. })), "seed {seed}: {expected:?}\n{raw}");
            assert_eq!(run(&clean, input), expected, "seed {seed}, input {input}\n{raw}\n{clean}");
            outputs.insert(expected.1);
        }
    }
    assert!(outputs.len() as u64 > 2 * SEEDS, "the kernels do too little: {} outputs", outputs.len());
}

#[test]
fn long_straight_code_stays_shallow() {
    let step = |i| format!("if n == {i} || a[{i}] == 3 {{ out[{i}] = 1; return; }}");
    let body: String = (0..200).map(step).collect();
    let text =
        cleaned(raw(&format!("#[kernel] fn k(a: &[usize], out: &mut [usize], n: usize) {{ {body} }}"))).to_string();
    let depth = text.lines().map(|line| (line.len() - line.trim_start().len()) / 2).max();
    assert!(depth < Some(32), "{depth:?}");
}
