//! The guards that are refused. `tests/differential/pinned/` has those that are not.

use kernel_compiler::front::lower_source;

fn refusal(pattern: &str, guard: &str) -> Option<String> {
    let body = format!("out[0] = match (a, b, a, b) {{ {pattern} if {guard} => 1, _ => 2 }};");
    let errors = lower_source(&format!("#[kernel] fn k(a: (u8, u8), b: (u8, u8), out: &mut [u8]) {{ {body} }}")).err();
    errors.map(|errors| errors[0].message.clone())
}

#[test]
fn two_choices_of_bindings_have_no_certain_order() {
    let message = refusal("((x, _) | (_, x), (y, _) | (_, y), ..)", "x < y").unwrap();
    assert!(message.contains("in which order"), "{message}");
}

#[test]
fn only_alternatives_that_may_overlap_count_towards_the_limit() {
    let everywhere = |cases: &str| format!("({})", format!("({cases}, {cases}),").repeat(4));
    assert_eq!(refusal(&everywhere("1 | 2 | 3"), "a.0 < b.0"), None);
    let message = refusal(&everywhere("1 | 1..9 | 3"), "a.0 < b.0").unwrap();
    assert!(message.contains("more than 256 ways"), "{message}");
}
