//! Each file under `cases/` has one mistake, and the `.stderr` file beside it has all that rustc says about it.
//!
//! `TRYBUILD=overwrite cargo test -p ui-tests` writes those files anew. Read the difference as a newcomer would.

#[test]
fn cargo_check_shows_each_mistake() {
    trybuild::TestCases::new().compile_fail("cases/check/*/*.rs");
}

/// These show only when code is generated. The case that passes makes trybuild build, rather than check.
#[test]
fn cargo_build_shows_each_unlisted_instance() {
    let cases = trybuild::TestCases::new();
    cases.pass("cases/build/listed.rs");
    cases.compile_fail("cases/build/unlisted_*.rs");
}
