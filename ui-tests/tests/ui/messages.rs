//! Each file under `cases/` has one mistake, and the `.stderr` file beside it has all that rustc says about it.
//!
//! `TRYBUILD=overwrite cargo test -p ui-tests` writes those files anew. Read the difference as a newcomer would.

#[test]
fn cargo_check_shows_each_mistake() {
    trybuild::TestCases::new().compile_fail("cases/check/*/*.rs");
}
