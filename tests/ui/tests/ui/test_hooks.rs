//! What exists only for this repository's tests is not in a user's program.

use std::{fs, path::Path};

use crate::outside::{ROOT, run, target, write_crate};

#[test]
fn no_variable_deletes_a_barrier() {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("test_hooks");
    write_crate(&root, "main.rs", "fn main() { kernel_runtime::Device::sanitizer(); }", ROOT);
    run(&root, &[], "").unwrap();
    let program = fs::read(target().join("debug/test_hooks")).unwrap();
    let text = String::from_utf8_lossy(&program);
    assert!(text.contains("data race on"), "the sanitizer is not in the program");
    assert!(!text.contains("KERNEL_TEST_"));
}
