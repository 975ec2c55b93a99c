//! The ways in which people, and other build systems, write the name of an architecture.

/// Gives the name that [`Arch`](crate::Arch) or [`Gfx`](crate::Gfx) parses, such as `sm_80` for `SM_80`, `compute_80`,
/// `80` or `8.0`. What is no such spelling stays a name that neither parses.
///
/// Three suffixes are dropped, since a kernel always has what they ask for: PyTorch's `+PTX`, CMake's `-real` and
/// `-virtual`, and HIP's features, as in `gfx942:xnack-`.
pub fn canonical_architecture(typed: &str) -> String {
    let typed = typed.trim().to_ascii_lowercase();
    if typed.starts_with("gfx") {
        let is_feature = |feature: &&str| matches!(feature.strip_suffix(['+', '-']), Some("xnack" | "sramecc"));
        return Vec::from_iter(typed.split(':').filter(|part| !is_feature(part))).join(":");
    }
    let name = ["+ptx", "-real", "-virtual"].iter().find_map(|suffix| typed.strip_suffix(suffix)).unwrap_or(&typed);
    let number = match ["sm", "compute"].iter().find_map(|prefix| name.strip_prefix(prefix)) {
        Some(rest) => rest.strip_prefix(['_', '-']).unwrap_or(rest),
        None => name,
    };
    match number.split_once('.') {
        // With a second digit, 1.20 would pass for 12.0.
        Some((major, minor)) if minor.trim_end_matches(['a', 'f']).len() == 1 => format!("sm_{major}{minor}"),
        _ => format!("sm_{number}"),
    }
}

#[test]
fn each_spelling_gives_one_name() {
    for typed in ["sm_80", " SM_80 ", "sm80", "sm-80", "compute_80", "80", "8.0", "8.0+PTX", "80-real", "80-virtual"] {
        assert_eq!(canonical_architecture(typed), "sm_80", "{typed}");
    }
    let others = ["9.0a", "12.0F", "GFX942", "gfx90a:sramecc+:xnack-"].map(canonical_architecture);
    assert_eq!(others, ["sm_90a", "sm_120f", "gfx942", "gfx90a"]);
    for name in ["", "1.20", "8.", "8.0.0", "native", "sm_sm_80", "gfx942:fast"].map(canonical_architecture) {
        assert!(name.parse::<crate::Arch>().is_err() && name.parse::<crate::Gfx>().is_err(), "{name}");
    }
}
