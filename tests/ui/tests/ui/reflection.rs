//! The feature `reflect` embeds the early stages, and a program without it does not carry them.

use std::{fs, path::Path};

use crate::outside::{ROOT, run, target, write_crate};

const MAIN: &str = r#"
use kernel_runtime::{Stage, prelude::*, reflect};

#[path = "größe 100%.rs"]
mod helpers;

#[kernel(T = [f32])]
fn total<T: Float>(x: &[T], y: &mut [T]) {
    let mut running_sum = T::ZERO;
    for (place, &value) in x.iter().enumerate() {
        if let Some(step) = helpers::half(place) && step > 1 {
            running_sum += value;
        }
    }
    y[0] = helpers::cube(running_sum);
}

fn main() {
    for stage in [Stage::Typed, Stage::Lowered, Stage::Nvvm, Stage::Llvm, Stage::Ptx] {
        println!("{}", reflect!(total::<f32>).code(stage).unwrap_or_else(|error| error.to_string()));
    }
}"#;

/// The device functions in a second file. Only `cube` leaves an instruction that names that file.
const HELPERS: &str = "
use kernel_runtime::prelude::*;
#[device] pub fn half(n: usize) -> Option<usize> { Some(n / 3) }
#[device] pub fn cube<T: Float>(x: T) -> T { x * x * x }";

/// A piece of text from each of the early stages.
const TEXTS: [&str; 7] = [
    "let mut running_sum: f32 = f32::ZERO;",
    "for (place: usize, &value: f32) in ",
    "if let Option::Some(step: usize) = half(place) && (step > 1usize) {",
    "fn half(n: usize) -> Option<usize> {\n    Option::Some(n / 3usize)\n}",
    "kernel total::<f32>(x: read align 4",
    "convergent nounwind \"no-builtins\" {",
    "local_unnamed_addr",
];

#[test]
fn only_the_feature_embeds_the_early_stages() {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("reflection");
    write_crate(&root, "main.rs", MAIN, ROOT);
    fs::write(root.join("src/größe 100%.rs"), HELPERS).unwrap();
    let carried = || {
        let program = fs::read(target().join("debug/reflection")).unwrap();
        let program = String::from_utf8_lossy(&program);
        TEXTS.map(|text| program.contains(text))
    };

    let output = run(&root, &["--features", "kernel-runtime/reflect"], "").unwrap();
    assert_eq!((TEXTS.map(|text| output.contains(text)), carried()), ([true; 7], [true; 7]), "{output}");
    assert!(output.contains("\"src/gr%C3%B6%C3%9Fe 100%25.rs\""), "PTX is ASCII: {output}");

    let output = run(&root, &[], "").unwrap();
    assert_eq!((output.matches("turn on the feature `reflect`").count(), carried()), (4, [false; 7]), "{output}");
}
