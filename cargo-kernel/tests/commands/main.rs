//! `cargo kernel`, run as a process on a workspace that is not ours.

mod support;

use std::{fs, io, process::Stdio};

use crate::support::*;

#[test]
fn list_gives_each_instance_a_name_of_its_own() {
    let expected = [
        "fill@helpers.rs:11",
        "twin@helpers.rs:21#1",
        "twin@helpers.rs:21#2",
        "saxpy",
        "power::<f32, 2>",
        "power::<f64, 2>",
        "gather",
        "transpose",
        "crowded",
        "count",
        "fill@lib.rs:62",
    ];
    assert_eq!(names(&[]), expected);
    let parts = [
        "saxpy  src/lib.rs:6\n",
        "x: &mut [f64]",
        "variants: merged-4 (no bounds checks), proven (no bounds checks), checked (1 bounds check)",
    ];
    assert_has(&output(&["list"]), &parts);
}

#[test]
fn only_what_is_selected_is_listed() {
    let usual = names(&[]);
    let added = |flags| Vec::from_iter(names(flags).into_iter().filter(|name| !usual.contains(name)));
    assert_eq!(added(&["--example", "demo"]), ["in_example"]);
    assert_eq!(added(&["--features", "extra"]), ["optional"]);
    assert_eq!(names(&["--lib", "--tests"]), usual);
    assert_eq!(names(&["--workspace", "--exclude", "edited", "--exclude", "broken"]), usual);

    let mut elsewhere = command(&["list", "--manifest-path"]);
    elsewhere.arg(PROJECT.join("Cargo.toml")).current_dir(env!("CARGO_MANIFEST_DIR"));
    assert_eq!(finish(&mut elsewhere, true).0, output(&["list"]));
    assert_has(&error(&["list", "-p", "absent"]), &["absent"]);
}

#[test]
fn an_edit_leaves_nothing_behind_and_no_edit_builds_nothing() {
    let file = PROJECT.join("edited/src/lib.rs");
    write(&file, &kernel("before", "1"));
    assert_eq!(names(&["-p", "edited"]), ["before"]);
    let (list, progress) = finish(&mut command(&["list", "-p", "edited"]), true);
    assert!(list.starts_with("before") && !progress.contains("Checking"), "{list}{progress}");

    write(&file, &kernel("after", "1"));
    assert_eq!(finish(command(&["list"]).current_dir(PROJECT.join("edited")), true).0, list.replace("before", "after"));
    write(&file, "");
    assert_eq!(names(&["-p", "edited"]), [""; 0]);
    assert_has(&error(&["show", "after", "-p", "edited"]), &["have no kernels", "--example"]);
}

#[test]
fn a_crate_that_does_not_compile_shows_the_errors() {
    write(&PROJECT.join("broken/src/lib.rs"), &kernel("wrong", "\"text\""));
    assert_has(&error(&["list", "-p", "broken"]), &["error[E0308]: mismatched types", "broken/src/lib.rs:3:"]);
}

#[test]
fn a_kernel_is_found_by_any_name_that_tells_it_apart() {
    assert_has(&output(&["show", "power<f64,2>"]), &["// power::<f64, 2>, merged-2 variant", ".f64"]);
    assert_eq!(output(&["show", "power"]).matches(".entry").count(), 2);
    assert_has(&output(&["show", "fill@lib.rs"]), &["1111"]);
    assert_has(&output(&["show", "fill@src/helpers.rs:11"]), &["2222"]);
    let twins = [1, 2].map(|number| output(&["show", &format!("twin@helpers.rs:21#{number}")]));
    assert_has(&twins.concat(), &["3333", "4444"]);
    assert_has(&error(&["show", "fill"]), &["several kernels", "fill@helpers.rs:11", "fill@lib.rs:62"]);
    assert_has(&error(&["show", "fill@main.rs"]), &["not at that place", "fill@lib.rs:62"]);
}

#[test]
fn a_misspelt_kernel_gets_the_nearest_names() {
    let message = error(&["explain", "sapxy"]);
    assert!(message.contains("no kernel is named `sapxy`") && message.trim_end().ends_with(" saxpy"), "{message}");
    assert!(!message.contains("gather"), "{message}");
    assert_has(&error(&["show", "power::<f16, 2>"]), &["power::<f32, 2>", "power::<f64, 2>"]);
    assert_has(&error(&["show", "saxpy", "--variant", "fast"]), &["it has merged-4, proven, checked"]);
}

#[test]
fn show_prints_each_stage_variant_and_architecture() {
    for (stage, part) in
        [("typed", "usize"), ("lowered", "fma"), ("nvvm", "define"), ("llvm", "define"), ("ptx", ".entry")]
    {
        assert_has(&output(&["show", "saxpy", "--stage", stage]), &[part]);
    }
    let length = |variant| output(&["show", "saxpy", "--variant", variant]).len();
    assert!(length("checked") > length("proven"));
    assert_has(&output(&["show", "saxpy", "--arch", "sm_89"]), &[".target sm_89"]);
    assert_has(&output(&["show", "count", "--arch", "sm_89"]), &[".target sm_80"]);
    assert_has(&output(&["show", "saxpy"]), &[".target sm_70"]);
    assert_has(&error(&["show", "count", "--arch", "sm_75"]), &["only for sm_80, sm_90a"]);
    assert_has(&error(&["show", "saxpy", "--arch", "hopper"]), &["like `sm_90`"]);
}

#[test]
fn an_amd_target_has_its_own_code_and_figures() {
    assert_has(&output(&["show", "saxpy", "--arch", "gfx942"]), &["; saxpy, merged-4 variant, gfx942", "global_load"]);
    assert_has(&output(&["show", "saxpy", "--arch", "gfx942", "--stage", "llvm"]), &["amdgpu_kernel"]);
    assert_has(
        &output(&["explain", "saxpy", "--arch", "gfx942"]),
        &["saxpy on gfx942", "scalar ones", "100% (32 warps)"],
    );
    assert_has(&error(&["show", "saxpy", "--arch", "gfx942", "--stage", "sass"]), &["gfx942 has `--stage gcn`"]);
    assert_has(&error(&["show", "count", "--arch", "gfx942"]), &["not compiled for gfx942", "`arch` list"]);
    assert_has(&error(&["show", "saxpy", "--stage", "gcn"]), &["`--arch gfx942`"]);
}

#[test]
fn sass_is_cleaned_unless_it_is_asked_for_raw() {
    if !test_support::has_sass_tools() {
        return;
    }
    let clean = output(&["show", "saxpy", "--stage", "sass"]);
    assert!(clean.contains("FFMA") && clean.contains("lib.rs:9") && !clean.contains("/*0000*/"), "{clean}");
    assert_has(&output(&["show", "saxpy", "--stage", "sass", "--raw"]), &["FFMA", "/*0000*/"]);
    assert_has(&output(&["show", "count", "--stage", "sass-cfg"]), &["sm_90a", "digraph"]);
}

#[test]
fn colour_changes_no_text_and_a_closed_pipe_is_no_error() {
    let plain = output(&["show", "saxpy"]);
    let coloured = finish(command(&["show", "saxpy"]).env("CLICOLOR_FORCE", "1"), true).0;
    assert!(coloured.contains('\x1b') && !plain.contains('\x1b'));
    assert_eq!(anstream::adapter::strip_str(&coloured).to_string(), plain);

    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    assert_eq!(finish(command(&["show", "saxpy", "--quiet"]).stdout(Stdio::from(writer)), true).1, "");
}

#[test]
fn dump_writes_every_stage() {
    if !test_support::has_sass_tools() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    finish(command(&["dump"]).arg(folder.path().join("new folder")), true);
    let root = folder.path().join("new folder");
    assert_eq!(fs::read_dir(&root).unwrap().count(), names(&[]).len());
    let read = |file: &str| fs::read_to_string(root.join(file)).unwrap();
    assert_has(&read("power-f64-2/typed.rs"), &["f64"]);
    assert_has(
        &output(&["show", "saxpy", "--stage", "lowered", "--variant", "checked"]),
        &[read("saxpy/checked.ir").trim()],
    );
    for (extension, part) in
        [("nvvm.ll", "define"), ("ll", "define"), ("ptx", ".entry"), ("sass", "EXIT"), ("dot", "digraph")]
    {
        for stem in ["proven.sm_80", "checked.sm_90a"] {
            assert_has(&read(&format!("count/{stem}.{extension}")), &[part]);
        }
    }
    assert_has(&finish(command(&["dump"]).arg(root.join("saxpy/typed.rs")), false).1, &["cannot make", "typed.rs"]);
}

#[test]
fn explain_points_at_the_source() {
    if !test_support::has_sass_tools() {
        return;
    }
    let saxpy = output(&["explain", "saxpy"]);
    assert_has(
        &saxpy,
        &[
            "note: the proven variant",
            "`x` needs `min(global_dim().x, y.len())` elements",
            "registers",
            "blocks of 128, 256, 512, 1024: 100%",
        ],
    );
    assert_has(&saxpy, &["tuned variants", "merged-4 needs", "`x` starts at a multiple of 16 bytes"]);
    assert!(!saxpy.contains("warning") && !saxpy.contains("4294967295"), "{saxpy}");
    assert_has(&output(&["explain", "saxpy", "--verbose"]), &["`y.len()` must be at most 4294967295"]);

    // The check is in one file, and its cause in another, after characters of two bytes.
    let underlined = format!("|{}-------- it depends on this value from memory", " ".repeat(31));
    let parts = ["--> src/helpers.rs:7:5", "^^^^^^^^^^^^^^^^^^^^ checked each time", "src/lib.rs:24:31", &underlined];
    assert_has(&output(&["explain", "gather"]), &parts);

    let parts = [
        "uncoalesced load from `from`",
        "`4 * n` bytes apart",
        "32-way bank conflict",
        "`f64` arithmetic",
        "4096 bytes",
    ];
    assert_has(&output(&["explain", "transpose"]), &parts);
    assert_has(&output(&["explain", "crowded"]), &["registers spill", "24 registers"]);
    assert_has(&output(&["explain", "count"]), &["`counts` is in local memory", "local memory   256 bytes"]);
}

#[test]
fn doctor_needs_no_crate() {
    let nowhere = tempfile::tempdir().unwrap();
    let run = |args| finish(command(args).current_dir(&nowhere), true).0;
    assert_has(&run(&["doctor"]), &["rustc", "ptxas", "cuBLAS"]);
    let json: serde_json::Value = serde_json::from_str(&run(&["doctor", "--json"])).unwrap();
    assert_eq!(json["version"], env!("CARGO_PKG_VERSION"));
    assert!(json["tools"].as_array().unwrap().iter().any(|row| row["name"] == "nvdisasm" && row["status"].is_string()));
    assert_has(&finish(command(&["list"]).current_dir(&nowhere), false).1, &["could not find `Cargo.toml`"]);
}
