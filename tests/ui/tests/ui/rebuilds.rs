//! Cargo rebuilds a kernel after every change that affects its code.

use std::path::Path;

use crate::outside::{ROOT, run, write_crate};

const MAIN: &str = "
use kernel_runtime::{Stage, prelude::*, trace};

#[kernel]
fn store(out: &mut [u32]) {
    out[0] = near::relay();
}

fn main() {
    let dev = Device::cpu();
    let mut out = dev.zeros(1).unwrap();
    let (_, launches) = trace(|| store(&mut out).launch(&dev, Grid::new(1, 1)).unwrap());
    println!(\"stored {:?}\n{}\", out.to_vec().unwrap(), launches[0].code(Stage::Ptx).unwrap());
}";

#[test]
fn the_code_follows_a_device_function_two_crates_away_and_the_architecture() {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("rebuilds");
    let write_far = |number: u32| {
        let source = format!("#[kernel_runtime::device] pub fn number() -> u32 {{ {number} }}");
        write_crate(&root.join("far"), "lib.rs", &source, "");
    };
    let relay = "#[kernel_runtime::device] pub fn relay() -> u32 { far::number() }";
    write_crate(&root.join("near"), "lib.rs", relay, "dependencies.far.path = '../far'");
    write_crate(&root, "main.rs", MAIN, &format!("{ROOT}dependencies.near.path = 'near'"));

    for number in [123_001, 123_002] {
        write_far(number);
        let output = run(&root, &[], "").unwrap();
        assert!(output.starts_with(&format!("stored [{number}]")), "{output}");
        assert_eq!(output.matches(&number.to_string()).count(), 2, "it is in the PTX too: {output}");
    }
    assert!(run(&root, &[], "sm_90, sm_80,").unwrap().contains(".target sm_80"));
    assert!(run(&root, &[], "9.0;SM_80").unwrap().contains(".target sm_80"));
    let error = run(&root, &[], "sm_91").unwrap_err();
    assert!(error.contains("KERNEL_ARCH names an unknown architecture \"sm_91\"; the known ones are sm_70"), "{error}");
}
