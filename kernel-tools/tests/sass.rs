//! Tests occupancy, and the path from PTX to a listing with NVIDIA's tools where they are installed.

use kernel_tools::{
    Arch, Component, Error, Program,
    sass::{self, Limit, Resources, Style},
};
use test_support::has_sass_tools;

const SUM: &str = r#"
.version 7.0
.target sm_70
.address_size 64
.file 1 "src/caf%C3%A9 au lait.rs"
.file 2 "src/step.rs"
.visible .entry sum(.param .u64 data, .param .u32 end) {
    .reg .pred %p; .reg .b32 %r<4>; .reg .b64 %d<4>;
    .shared .align 4 .b8 tile[1024];
    .local .align 4 .b8 array[4096];
    .loc 1 10 1
    ld.param.u64 %d0, [data]; ld.param.u32 %r0, [end]; mov.u32 %r1, %tid.x; mov.u64 %d1, array;
again:
    .pragma "nounroll";
    .loc 1 12 5
    ld.volatile.global.u32 %r2, [%d0]; cvt.u64.u32 %d2, %r2; add.u64 %d3, %d1, %d2; st.local.u32 [%d3], %r1;
    .loc 2 3 5
    add.u32 %r1, %r1, %r2; setp.lt.u32 %p, %r1, %r0; @%p bra again;
    .loc 1 14 5
    st.volatile.shared.u32 [tile], %r1;
    cvt.u64.u32 %d2, %r1; add.u64 %d3, %d1, %d2; ld.local.u32 %r3, [%d3]; st.global.u32 [%d0], %r3;
    ret;
}
"#;

const HEADER: &str = ".version 7.0\n.target sm_70\n.address_size 64\n";

#[test]
fn a_clean_listing_has_blocks_and_source_lines_and_nothing_else() {
    if !has_sass_tools() {
        return;
    }
    let cubin = sass::assemble(SUM, Some(Arch::sm(90))).unwrap().cubin;
    let clean = sass::listing(&cubin, Style::Clean).unwrap();
    assert!(clean.starts_with("sum:\n    // src/café au lait.rs:10\n") && clean.ends_with("    EXIT\n"), "{clean}");
    assert!(clean.contains("    // src/step.rs:3\n") && !clean.contains("/*") && !clean.contains("\n\n\n"), "{clean}");
    let places: Vec<_> = clean.lines().filter(|line| line.contains("//")).collect();
    assert!(places.windows(2).all(|pair| pair[0] != pair[1]), "{clean}");
    let body = clean.split("\n\n").find(|block| block.contains("LDG")).unwrap();
    let label = body.lines().next().unwrap().strip_suffix(':').unwrap();
    assert!(body.ends_with(&format!("BRA `({label})")), "{clean}");

    let raw = sass::listing(&cubin, Style::Raw).unwrap();
    assert!(raw.contains("/*0010*/") && raw.contains("/* 0x") && raw.contains("NOP"), "{raw}");
    let graph = sass::control_flow_graph(&cubin).unwrap();
    let is_back_edge = |line: &str| line.contains("->") && line.matches(&format!("\"{label}\"")).count() == 2;
    assert!(graph.starts_with("digraph") && graph.lines().any(is_back_edge) && !graph.contains(".size"), "{graph}");
}

#[test]
fn an_endless_loop_is_not_taken_for_padding() {
    if has_sass_tools() {
        let cubin = sass::assemble(&format!("{HEADER}.entry spin() {{ again: bra again; }}"), None).unwrap().cubin;
        let clean = sass::listing(&cubin, Style::Clean).unwrap();
        assert!(clean.contains("BRA"), "{clean}");
    }
}

#[test]
fn resources_are_what_the_kernel_uses() {
    if !has_sass_tools() {
        return;
    }
    let Resources { registers, spill_stores, spill_loads, stack, shared_memory } =
        sass::assemble(SUM, None).unwrap().resources;
    assert_eq!((spill_stores, spill_loads, stack, shared_memory), (0, 0, 4096, 1024));
    assert!((4..32).contains(&registers));

    let each = |line: fn(u32) -> String| (0..64).map(line).collect::<String>();
    let (loads, stores) = (
        each(|n| format!("ld.volatile.global.u32 %r{n}, [%d];\n")),
        each(|n| format!("st.volatile.global.u32 [%d], %r{n};\n")),
    );
    let start = ".entry k(.param .u64 p) .maxnreg 32 { .reg .b32 %r<64>; .reg .b64 %d; ld.param.u64 %d, [p];";
    let spilled = sass::assemble(&format!("{HEADER}{start}{loads}{stores} ret; }}"), None).unwrap().resources;
    assert_eq!(spilled.registers, 32);
    assert!(spilled.spill_stores.min(spilled.spill_loads).min(spilled.stack) >= 32 * 4, "{spilled:?}");
}

#[test]
fn the_architecture_is_the_oldest_possible_unless_it_is_named() {
    if !has_sass_tools() {
        return;
    }
    let assemble = |target: &str, arch| sass::assemble(&SUM.replace("7.0", "8.0").replace("sm_70", target), arch);
    assert!(assemble("sm_70", None).unwrap().arch <= Arch::sm(75));
    assert_eq!(assemble("sm_86, texmode_unified", None).unwrap().arch, Arch::sm(86));
    assert_eq!(assemble("sm_90a", None).unwrap().arch.to_string(), "sm_90a");
    assert_eq!(
        assemble("sm_90a", Some(Arch::sm(80))).unwrap_err().to_string(),
        "this ptxas cannot assemble PTX that was compiled for sm_90a into code for sm_80; choose from sm_90a"
    );
}

#[test]
fn errors_name_the_cause() {
    let missing = Error::Missing(Component::Program(Program::Nvdisasm)).to_string();
    assert!(missing.starts_with("nvdisasm was not found; run `pip install nvidia-cuda-nvdisasm`"));
    assert!("90".parse::<Arch>().unwrap_err().to_string().contains("like `sm_90`"));
    if has_sass_tools() {
        assert!(sass::assemble(&SUM.replace("ret;", "oops;"), None).unwrap_err().to_string().contains("oops"));
        assert!(sass::listing(b"no cubin", Style::Clean).unwrap_err().to_string().contains("nvdisasm failed"));
    }
}

/// The numbers of blocks are those of NVIDIA's `cudaOccMaxActiveBlocksPerMultiprocessor`.
#[test]
fn occupancy_names_its_limit() {
    for (arch, registers, shared_memory, block, blocks, limit) in [
        (90, 32, 0, 256, 8, Limit::Warps),
        (90, 33, 0, 256, 6, Limit::Registers),
        (90, 16, 0, 32, 32, Limit::Blocks),
        (90, 16, 57 * 1024, 128, 3, Limit::SharedMemory),
        (90, 16, 227 * 1024 + 1, 128, 0, Limit::SharedMemory),
        (90, 65, 0, 1024, 0, Limit::Registers),
        (90, 16, 0, 1025, 0, Limit::Warps),
        (80, 168, 0, 33, 6, Limit::Registers),
        (75, 16, 32 * 1024, 64, 2, Limit::SharedMemory),
        (86, 16, 0, 1024, 1, Limit::Warps),
        (120, 16, 0, 32, 24, Limit::Blocks),
    ] {
        let resources = Resources { registers, shared_memory, ..Resources::default() };
        let found = sass::occupancy(Arch::sm(arch), &resources, block).unwrap();
        assert_eq!((found.blocks, found.limit), (blocks, limit), "sm_{arch}, {resources:?}, {block}");
    }
    assert_eq!(sass::occupancy(Arch::sm(86), &Resources::default(), 1024).unwrap().fraction(), 2.0 / 3.0);
    assert!(sass::occupancy(Arch::sm(990), &Resources::default(), 32).is_err());
}
