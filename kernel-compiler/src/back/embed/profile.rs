//! How the user's crate is being built. A macro runs in rustc's process, whose arguments are its only way to know.

use std::env;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Profile {
    pub(super) has_debug_info: bool,
    /// Whether it is neither for speed nor for a test, so that a quick rebuild is all that counts.
    pub(super) is_draft: bool,
}

impl Profile {
    pub(super) fn of_this_build() -> Self {
        Self::of(env::args_os().filter_map(|argument| argument.into_string().ok()))
    }

    fn of(arguments: impl Iterator<Item = impl AsRef<str>>) -> Self {
        let mut profile = Self { has_debug_info: false, is_draft: true };
        for argument in arguments {
            let setting = argument.as_ref().trim_start_matches("-C");
            match setting.split_once('=').unwrap_or((setting, "")) {
                ("-g", _) => profile.has_debug_info = true,
                ("debuginfo", level) => profile.has_debug_info = !matches!(level, "0" | "none"),
                ("opt-level", "0") => {}
                ("opt-level" | "-O" | "--test", _) | ("debug-assertions", "off") => profile.is_draft = false,
                _ => {}
            }
        }
        profile
    }
}

#[test]
fn only_a_plain_debug_build_is_a_draft() {
    let of = |arguments: &str| Profile::of(arguments.split(' '));
    assert_eq!(of("src/main.rs -C debuginfo=2"), Profile { has_debug_info: true, is_draft: true });
    assert_eq!(of("-C opt-level=3 -g -Cdebuginfo=0"), Profile { has_debug_info: false, is_draft: false });
    assert!(!of("--test").is_draft && !of("-C debug-assertions=off").is_draft && of("-Copt-level=0").is_draft);
}
