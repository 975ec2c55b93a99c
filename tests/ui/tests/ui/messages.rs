//! Each file under `cases/` has one mistake, and the `.stderr` file beside it has all that rustc says about it.
//!
//! `TRYBUILD=overwrite cargo test -p ui-tests` writes those files anew. Read the difference as a newcomer would.

use std::{fs, path::Path, sync::Once};

use crate::outside::target;

/// Cargo finds a configuration above trybuild's project, so the compiler is built once for this and the other tests.
fn cases() -> trybuild::TestCases {
    static CONFIGURE: Once = Once::new();
    CONFIGURE.call_once(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("tests/trybuild/.cargo");
        let build_dir = serde_json::to_string(&target()).unwrap();
        let profile = "profile.dev = { debug = false, build-override.debug = false, incremental = false }";
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("config.toml"), format!("build.build-dir = {build_dir}\n{profile}\n")).unwrap();
    });
    trybuild::TestCases::new()
}

#[test]
fn cargo_check_shows_each_mistake() {
    cases().compile_fail("cases/check/*/*.rs");
}

/// Unlisted instances show only when code is generated. The case that passes makes trybuild build, rather than check.
#[test]
fn cargo_build_shows_each_unlisted_instance() {
    let cases = cases();
    cases.pass("cases/build/listed.rs");
    cases.compile_fail("cases/build/unlisted_*.rs");
}

/// Every name that the macros make up starts with two underscores, or is the user's own.
#[test]
fn no_message_shows_a_generated_name() {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("cases");
    let groups = fs::read_dir(cases.join("check")).unwrap();
    let groups = groups.map(|group| group.unwrap().path()).chain([cases.join("build")]);
    let files = groups.flat_map(|group| fs::read_dir(group).unwrap()).map(|file| file.unwrap().path());
    let messages = files.filter(|file| file.extension().is_some_and(|it| it == "stderr"));
    // rustc draws lines with underscores too.
    let shows_one = |text: String| text.split("__").skip(1).any(|rest| rest.starts_with(char::is_alphabetic));
    let faulty: Vec<_> = messages.filter(|file| shows_one(fs::read_to_string(file).unwrap())).collect();
    assert!(faulty.is_empty(), "{faulty:#?}");
}
