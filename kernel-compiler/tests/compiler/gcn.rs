//! Properties of the AMD code that Rust source becomes. `gcn` itself checks the metadata against a launch's bytes.

use kernel_abi::artifact::Gcn;
use kernel_compiler::{
    back::llvm::{gcn, ptx},
    front::lower_source,
    ir::{Sm, Verified},
    passes::prepare,
};
use kernel_tools::Gfx;

fn fastest(source: &str) -> Verified {
    prepare(lower_source(source).unwrap()).unwrap().fastest().clone()
}

#[track_caller]
fn compile(source: &str, gfx: Gfx) -> Gcn {
    gcn(&fastest(source), gfx).unwrap()
}

#[test]
fn every_target_gives_a_shared_object_that_states_its_needs() {
    let source = "#[kernel(block = [32, 4])] fn turn(x: &mut [f32]) {
        let (tile, t) = (shared::<[f32; 128]>(), thread_idx().y * 32 + thread_idx().x);
        tile[t] = x[t];
        sync_threads();
        x[t] = tile[127 - t];
    }";
    for gfx in Gfx::ALL {
        let Gcn { object, assembly, metadata, .. } = compile(source, gfx);
        // ELF's `ET_DYN` and `EM_AMDGPU`.
        assert_eq!(object[16..20], [3, 0, 224, 0]);
        assert!(assembly.contains(gfx.name()) && assembly.contains("s_barrier"), "{assembly}");
        assert_eq!((metadata.lds, metadata.scratch, metadata.max_threads), (512, 0, 128));
        assert!((1..16).contains(&metadata.vgprs) && metadata.sgprs > 0, "{metadata:?}");
    }
}

#[test]
fn arguments_of_every_size_lie_where_a_launch_puts_them() {
    let source = "#[kernel] fn mix(a: u8, b: u128, c: f16, d: bool, e: [bf16; 3], f: (u64, i128), out: &mut [u128]) {
        out[0] = a as u128 + b + c.to_f32() as u128 + d as u128 + e[a as usize].to_f32() as u128 + f.1 as u128;
    }";
    for gfx in [Gfx::Gfx90a, Gfx::Gfx1201] {
        assert!(compile(source, gfx).assembly.contains(".offset:         16\n        .size:           16"));
    }
}

#[test]
fn launch_bounds_limit_the_registers() {
    let source = |options| {
        format!(
            "#[kernel({options})] fn hold(x: &mut [f32]) {{
                let held: [f32; 100] = std::array::from_fn(|i| x[i * 256 + thread_idx().x]);
                sync_threads();
                #[unroll] for i in 0..100 {{ x[i * 256 + thread_idx().x] = held[99 - i] + 1.0; }}
            }}"
        )
    };
    let registers = |options| compile(&source(options), Gfx::Gfx942).metadata.vgprs;
    assert!(registers("block = 256") > 100);
    assert!(registers("block = 256, min_blocks = 8") <= 64);
    assert!(compile(&source("max_registers = 24"), Gfx::Gfx1100).metadata.vgprs <= 24);
    assert!(registers("max_registers = 24") <= 24);
    // More than any GPU holds.
    assert!(registers("block = 256, min_blocks = 32") > 0);
}

#[test]
fn ptx_is_refused_unless_the_target_rules_it_out() {
    let source =
        |guard| format!("#[kernel] fn nap() {{\n if {guard} {{\n unsafe {{ ptx!(\"nanosleep.u32 9;\") }} }} }}");
    let error = gcn(&fastest(&source("thread_idx().x > 0")), Gfx::Gfx942).unwrap_err();
    assert!(error.at.line == 3 && error.message.contains("also compiled for gfx942"), "{error:?}");
    for guard in ["kernel_runtime::target::is_nvidia()", "kernel_runtime::target::sm() >= 80"] {
        let kernel = fastest(&source(guard));
        assert!(!gcn(&kernel, Gfx::Gfx942).unwrap().assembly.contains("nanosleep"));
        assert!(ptx(&kernel, Sm::AMPERE).unwrap().text.contains("nanosleep"));
        assert_eq!(ptx(&kernel, Sm::VOLTA).unwrap().text.contains("nanosleep"), guard.contains("nvidia"));
    }
}

#[test]
fn local_memory_past_the_limit_is_refused_before_llvm_sees_it() {
    let source = |words: usize| {
        format!("#[kernel] fn big(n: usize, x: &mut [u32]) {{ let mut a = [0; {words}]; a[n] = 1; x[0] = a[n / 2]; }}")
    };
    for gfx in Gfx::ALL {
        assert!(compile(&source(28 << 10), gfx).metadata.scratch >= 112 << 10);
    }
    let error = gcn(&fastest(&source(29 << 10)), Gfx::Gfx942).unwrap_err();
    assert!(error.message.contains("(112 KiB) on an AMD GPU"), "{error:?}");
}

/// A panic that gave no warning would hang: the lanes that wait would keep the one that panics from ever reporting it.
#[test]
fn a_thread_warns_of_its_panic_before_others_of_its_wave_wait() {
    let source = "#[kernel] fn wait(flag: &[Atomic<u32>], x: &[u32]) {
        if thread_idx().x == 0 { assert!(x[0] != 7); flag[0].store(1, Release); }
        while flag[0].load(Acquire) == 0 {}
    }";
    let updates = |source: &str| compile(source, Gfx::Gfx942).assembly.matches("global_atomic_or").count();
    // The warning, and the claim of the record.
    assert_eq!([source, &source.replace("while", "if")].map(updates), [2, 0]);
}

#[test]
fn a_subtraction_from_zero_is_no_negation() {
    for sum in
        ["0.0 - x[0]", "0.0 + -x[0]", "x[0].mul_add(-1.0, 0.0)", "0.0 + x[0] * -2.0", "(f16::ZERO - h[0]).to_f32()"]
    {
        let source = format!(
            "#[kernel(math = \"strict\")] fn sum(x: &[f32], h: &[f16], y: &mut [f64]) {{ y[0] = ({sum}) as f64; }}"
        );
        for gfx in [Gfx::Gfx942, Gfx::Gfx1100] {
            let assembly = compile(&source, gfx).assembly;
            assert!(assembly.contains("v_sub_f"), "{sum}: {assembly}");
            assert!(!assembly.lines().any(|line| line.contains("v_cvt") && line.contains(" -")), "{sum}: {assembly}");
        }
    }
}

#[test]
fn a_product_is_rounded_to_a_half_on_its_own() {
    let source = "#[kernel] fn round(x: &[f32], y: &mut [f16]) { y[0] = f16::from_f32(x[0] * x[1]); }";
    for gfx in Gfx::ALL {
        let assembly = compile(source, gfx).assembly;
        assert!(assembly.contains("_mul_f32") && !assembly.contains("mixlo"), "{assembly}");
    }
}
