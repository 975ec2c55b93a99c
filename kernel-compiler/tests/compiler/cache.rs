//! The cache never gives a kernel another's code, or the places that it had before an edit.

use kernel_compiler::{compile, front::lower_source, source::SourceMap};

fn compiled(source: &str) -> String {
    compile(lower_source(source).unwrap(), &SourceMap::default(), &quote::quote!(runtime)).unwrap().to_string()
}

const KERNEL: &str = "#[kernel] fn k(x: &[f32], at: &[usize], y: &mut [f32]) { y[0] = x[at[0]] * x[1] + 2.0; }";

#[test]
fn a_kernel_that_moves_reports_its_new_lines() {
    let (before, after) = (compiled(KERNEL), compiled(&format!("\n\n{KERNEL}")));
    assert!(before.contains("<unknown>:1:") && !after.contains("<unknown>:1:"));
    assert_eq!(before.replace("<unknown>:1:", "<unknown>:3:"), after);
}

#[test]
fn every_edit_that_matters_changes_the_code() {
    let edits = [
        ("2.0", "3.0"),
        ("x[1]", "x[2]"),
        ("fn k", "fn other"),
        ("&[usize]", "&mut [usize]"),
        ("#[kernel]", "#[kernel(block = 64)]"),
        ("#[kernel]", "#[kernel(math = \"strict\")]"),
    ];
    // Without its columns, which an edit moves in any case.
    let code = |source: &str| -> Vec<String> {
        let pieces = compiled(source);
        pieces.split("<unknown>:1:").map(|piece| piece.trim_start_matches(char::is_numeric).to_owned()).collect()
    };
    let original = code(KERNEL);
    for (from, to) in edits {
        assert_ne!(code(&KERNEL.replace(from, to)), original, "{to}");
    }
}
