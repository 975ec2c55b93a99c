//! The steps from source to IR that several modules of tests take.

use kernel_compiler::{front::lower_source, ir::Kernel, passes::clean_up_observed};

/// Lowers Rust source, and runs no pass.
pub(crate) fn raw(source: &str) -> Kernel {
    lower_source(source).unwrap_or_else(|errors| panic!("{errors:?} in\n{source}"))
}

/// Runs `clean_up`. It verifies the result of every pass, and that few are needed.
pub(crate) fn cleaned(mut kernel: Kernel) -> Kernel {
    let mut passes = Vec::new();
    clean_up_observed(&mut kernel, |pass, kernel| {
        kernel.verify().unwrap_or_else(|error| panic!("after `{pass}`, {error}\n{kernel}"));
        passes.push(pass.to_owned());
    });
    assert!(passes.len() < 80, "{passes:?}\n{kernel}");
    kernel
}

/// Prints a kernel and parses it again. The result must print alike.
pub(crate) fn reparsed(kernel: &Kernel) -> Kernel {
    let text = kernel.to_string();
    let parsed: Kernel = text.parse().unwrap_or_else(|error| panic!("{error}\n{text}"));
    assert!(parsed.to_string() == text, "{text}\nis read as\n{parsed}");
    parsed
}
