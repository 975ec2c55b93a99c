//! How the user's crate is being built. A macro runs in rustc's process, whose arguments are its only way to know.

use std::{env, path::Path};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Profile {
    pub(crate) has_debug_info: bool,
    pub(crate) purpose: Purpose,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// `cargo check`, `cargo clippy` and `cargo doc`, which make nothing that runs.
    Check,
    /// Neither speed nor a test, so a quick rebuild is all that counts.
    Draft,
    Full,
}

impl Profile {
    pub(crate) fn of_this_build() -> Self {
        Self::of(env::args_os().filter_map(|argument| argument.into_string().ok()))
    }

    /// The first is the program.
    fn of(mut arguments: impl Iterator<Item = impl AsRef<str>>) -> Self {
        // It leaves the building of examples to rustc.
        let is_rustdoc = arguments.next().is_some_and(|program| Path::new(program.as_ref()).ends_with("rustdoc"));
        let mut profile =
            Self { has_debug_info: false, purpose: if is_rustdoc { Purpose::Check } else { Purpose::Draft } };
        for argument in arguments {
            let setting = argument.as_ref().trim_start_matches("-C");
            match setting.split_once('=').unwrap_or((setting, "")) {
                ("-g", _) => profile.has_debug_info = true,
                ("debuginfo", level) => profile.has_debug_info = !matches!(level, "0" | "none"),
                ("--emit", "metadata" | "dep-info,metadata") => profile.purpose = Purpose::Check,
                ("opt-level", "0") => {}
                _ if profile.purpose == Purpose::Check => {}
                ("opt-level" | "-O" | "--test", _) | ("debug-assertions", "off") => profile.purpose = Purpose::Full,
                _ => {}
            }
        }
        profile
    }
}

/// Whether the user's crate has the edition 2015 or 2018.
pub(crate) fn is_before_edition_2021() -> bool {
    let mut arguments = env::args_os().filter_map(|argument| argument.into_string().ok());
    let option = arguments.find(|argument| argument.starts_with("--edition"));
    let edition = option.and_then(|option| option.strip_prefix("--edition=").map(str::to_owned).or(arguments.next()));
    matches!(edition.as_deref(), Some("2015" | "2018"))
}

#[test]
fn the_arguments_tell_what_a_build_is_for() {
    use Purpose::*;
    let of = |arguments: &str| Profile::of(["rustc"].into_iter().chain(arguments.split(' ')));
    assert_eq!(Profile::of(["/bin/rustdoc", "--test"].into_iter()).purpose, Check);
    assert_eq!(of("src/main.rs -C debuginfo=2"), Profile { has_debug_info: true, purpose: Draft });
    assert_eq!(of("-C opt-level=3 -g -Cdebuginfo=0"), Profile { has_debug_info: false, purpose: Full });
    for (arguments, purpose) in [
        ("--test", Full),
        ("-C debug-assertions=off", Full),
        ("--emit=dep-info,metadata,link -Copt-level=0", Draft),
        ("-O --emit=dep-info,metadata --test", Check),
    ] {
        assert_eq!(of(arguments).purpose, purpose, "{arguments}");
    }
}
