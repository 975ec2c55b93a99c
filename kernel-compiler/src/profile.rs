//! Works out how the user's crate is being built. A macro runs in rustc's process, whose arguments are its only clue.

use std::sync::LazyLock;

use crate::invocation::{Invocation, Setting};

/// The settings of the user's build that change what the macro embeds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Profile {
    pub(crate) has_debug_info: bool,
    pub(crate) purpose: Purpose,
}

/// What a build is for, which decides how much code is worth generating.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// The build makes nothing that runs: it is `cargo check`, `cargo clippy` or `cargo doc`.
    Check,
    /// The build is neither optimised nor a test, so a quick rebuild is all that counts.
    Draft,
    /// The build is optimised or a test, so every variant gets its own code.
    Full,
}

impl Profile {
    pub(crate) fn of_this_build() -> Self {
        static CURRENT: LazyLock<Profile> = LazyLock::new(|| Profile::of(Invocation::of_this_build()));
        *CURRENT
    }

    /// Reads rustc's command line. If a codegen option has two values, the later one counts.
    fn of(invocation: &Invocation) -> Self {
        let (mut has_debug_info, mut is_optimised, mut lacks_assertions, mut is_test) = (false, false, false, false);
        for setting in invocation.settings() {
            match setting {
                Setting::Flag('g') => has_debug_info = true,
                Setting::Flag('O') => is_optimised = true,
                Setting::Long("test", _) => is_test = true,
                Setting::Codegen(name, value) => match &*name {
                    "debuginfo" => has_debug_info = !matches!(value, "0" | "none"),
                    "opt-level" => is_optimised = value != "0",
                    "debug-assertions" => lacks_assertions = is_off(value),
                    _ => {}
                },
                Setting::Flag(_) | Setting::Long(..) => {}
            }
        }
        let purpose = if !emits_code(invocation) {
            Purpose::Check
        } else if is_optimised || lacks_assertions || is_test {
            Purpose::Full
        } else {
            Purpose::Draft
        };
        Self { has_debug_info, purpose }
    }
}

/// Whether this run of rustc generates code. It makes all that any `--emit` lists, each as `kind` or `kind=path`, and
/// with none it links. rustdoc leaves the building of examples to rustc.
fn emits_code(invocation: &Invocation) -> bool {
    let lists = invocation.long("emit");
    let mut kinds = lists.iter().flat_map(|list| list.split(',')).filter_map(|output| output.split('=').next());
    !invocation.is_rustdoc() && (lists.is_empty() || kinds.any(|kind| !matches!(kind, "dep-info" | "metadata")))
}

/// Whether `debug_assert!` runs in the host's code of the user's crate.
pub(crate) fn has_debug_assertions() -> bool {
    static IS_ENABLED: LazyLock<bool> = LazyLock::new(|| enables_debug_assertions(Invocation::of_this_build()));
    *IS_ENABLED
}

fn enables_debug_assertions(invocation: &Invocation) -> bool {
    let (mut is_optimised, mut chosen) = (false, None);
    for setting in invocation.settings() {
        match setting {
            Setting::Flag('O') => is_optimised = true,
            Setting::Codegen(name, value) if name == "opt-level" => is_optimised = value != "0",
            Setting::Codegen(name, value) if name == "debug-assertions" => chosen = Some(!is_off(value)),
            _ => {}
        }
    }
    chosen.unwrap_or(!is_optimised)
}

fn is_off(value: &str) -> bool {
    matches!(value, "n" | "no" | "off" | "false")
}

/// Whether the user's crate has the edition 2015, which is rustc's default. A test of the compiler is no crate.
pub(crate) fn is_edition_2015() -> bool {
    static IS_2015: LazyLock<bool> = LazyLock::new(|| {
        let invocation = Invocation::of_this_build();
        let has_root = invocation.arguments().any(|argument| argument.ends_with(".rs"));
        has_root && matches!(invocation.long("edition")[..], [] | ["2015"])
    });
    *IS_2015
}

/// Whether the user's crate has the edition 2015 or 2018.
pub(crate) fn is_before_edition_2021() -> bool {
    static IS_BEFORE: LazyLock<bool> =
        LazyLock::new(|| is_edition_2015() || Invocation::of_this_build().long("edition") == ["2018"]);
    *IS_BEFORE
}

#[test]
fn the_arguments_tell_what_a_build_is_for() {
    use Purpose::*;
    let of_line = |line: &str| Profile::of(&Invocation::new(line.split(' ').map(str::to_owned)));
    let of = |arguments: &str| of_line(&format!("rustc {arguments}"));
    assert_eq!(of_line("/bin/rustdoc --test").purpose, Check);
    assert_eq!(of("src/main.rs -C debuginfo=2"), Profile { has_debug_info: true, purpose: Draft });
    assert_eq!(of("-C opt-level=3 -g -Cdebuginfo=0"), Profile { has_debug_info: false, purpose: Full });
    for arguments in ["--codegen=opt-level=3 --codegen debuginfo=1", "-gO", "-gCopt_level=s"] {
        assert_eq!(of(arguments), Profile { has_debug_info: true, purpose: Full }, "{arguments}");
    }
    for (arguments, purpose) in [
        ("--test", Full),
        ("-C debug-assertions=off", Full),
        ("-C debug-assertions=no", Full),
        ("-Copt-level=3 -Copt-level=0", Draft),
        ("-o opt-level=3", Draft),
        ("--emit=dep-info,metadata,link -Copt-level=0", Draft),
        ("-O --emit=dep-info,metadata --test", Check),
        ("--emit=link --emit=dep-info,metadata", Draft),
        ("--emit=metadata --emit obj -O", Full),
        ("--emit metadata=a.rmeta,dep-info", Check),
    ] {
        assert_eq!(of(arguments).purpose, purpose, "{arguments}");
    }
}

#[test]
fn debug_assertions_follow_optimisation_unless_they_are_chosen() {
    let cases =
        [("a.rs", true), ("-O", false), ("-Cdebug-assertions -Copt-level=3", true), ("-Cdebug-assertions=off", false)];
    for (arguments, expected) in cases {
        let invocation = Invocation::new(format!("rustc {arguments}").split(' ').map(str::to_owned));
        assert_eq!(enables_debug_assertions(&invocation), expected, "{arguments}");
    }
}
