//! The cache never gives a kernel another's code, or the places that it had before an edit.

use kernel_compiler::{back::Reflection, compile, front::with_source};

/// Compiles a kernel to its embedded code, with both kinds of source position in one form: `@line:column`.
fn compiled(source: &str) -> String {
    let code = with_source(source, |it, sources| compile(it, Reflection::Off, sources, &quote::quote!(runtime)));
    // proc-macro2 names each text that it parses anew, as in `<parsed string 5>`.
    let code = code.unwrap().to_string();
    let pieces = code.split("<parsed string ").map(|piece| piece.trim_start_matches(char::is_numeric));
    let code = pieces.collect::<String>().replace(">:", "@");
    code.replace("\\t.loc\\t1 1 ", "@1:").replace("\\t.loc\\t1 3 ", "@3:")
}

const KERNEL: &str = "#[kernel] fn k(x: &[f32], at: &[usize], y: &mut [f32]) { y[0] = x[at[0]] * x[1] + 2.0; }";

#[test]
fn a_kernel_that_moves_reports_its_new_lines() {
    let (before, after) = (compiled(KERNEL), compiled(&format!("\n\n{KERNEL}")));
    assert!(before.contains("@1:") && !after.contains("@1:"));
    assert_eq!(before.replace("@1:", "@3:"), after);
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
        pieces.split("@1:").map(|piece| piece.trim_start_matches(char::is_numeric).to_owned()).collect()
    };
    let original = code(KERNEL);
    for (from, to) in edits {
        assert_ne!(code(&KERNEL.replace(from, to)), original, "{to}");
    }
}
