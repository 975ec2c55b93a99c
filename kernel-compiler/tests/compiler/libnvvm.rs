//! The route through libNVVM, libdevice on both routes, and calls of linked functions.

use kernel_abi::artifact::Ptx;
use kernel_compiler::{
    back::llvm::{architectures, lto_ir, ptx},
    diagnostic::Diagnostic,
    front::lower_source,
    ir::{Sm, Verified},
    passes::prepare,
};
use test_support::{Need, has};

use crate::ptxas;

pub(crate) fn is_installed() -> bool {
    has(Need::Cuda, "libNVVM", kernel_tools::Library::Nvvm.find().is_ok())
}

fn checked(source: &str) -> Verified {
    prepare(lower_source(source).unwrap()).unwrap().checked
}

fn compile(source: &str) -> Result<Ptx, Diagnostic> {
    let kernel = checked(source);
    ptx(&kernel, architectures(&kernel)[0])
}

#[track_caller]
fn assembled(source: &str) -> String {
    let ptx = compile(source).unwrap();
    ptxas::assemble(&ptx);
    ptx.text
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part} in {text}"));
}

#[test]
fn a_kernel_keeps_its_bounds_its_rounding_and_its_text() {
    if !is_installed() {
        return;
    }
    let text = assembled(
        r#"#[kernel(compiler = "libnvvm", block = [32, 2], min_blocks = 2, math = "strict")]
        fn bfloat(table: [f32; 9], x: &[f32], y: &mut [bf16], #[shared] more: &mut [u8]) {
            const TEXT: [u8; 6] = [b'b', b'f', b'l', b'o', b'a', b't'];
            let (bfloat, t) = (shared::<[f32; 64]>(), thread_idx().x);
            (bfloat[t], more[t]) = (x[t] * x[t] + table[t], TEXT[t]);
            let mut is_odd = block::any(t == 3);
            unsafe { ptx!("not.pred {0}, {0}; // bfloat ptr addrspace(1)", inout(reg) is_odd) };
            y[t] = y[t].mul_add(bf16::from_f32(bfloat[63 - t] + more[0] as f32), bf16::from_f32(is_odd as u8 as f32));
        }"#,
    );
    assert_has(&text, &["NVIDIA NVVM", ".reqntid 32, 2, 1", ".minnctapersm 2", "mul.rn.f32", "ld.global.nc", ".loc"]);
    assert_has(&text, &["bfloat_kernel", "{98, 102, 108, 111, 97, 116}", "// bfloat ptr addrspace(1)", "\"nounroll\""]);
}

#[test]
fn an_architecture_that_it_lacks_is_named_with_those_that_it_has() {
    if !is_installed() {
        return;
    }
    let kernel = checked(r#"#[kernel(compiler = "libnvvm")] fn one(x: &mut [u8]) { x[0] = 1; }"#);
    let future = Sm { number: 990, ..Sm::HOPPER };
    assert_has(&ptx(&kernel, future).unwrap_err().message, &["cannot compile for sm_990; name one of ", "sm_80, "]);
    assert!(!lto_ir(&kernel, Sm::HOPPER).unwrap().is_empty());
}

#[test]
fn libdevice_takes_the_place_of_our_math_on_both_routes() {
    if !is_installed() {
        return;
    }
    for (options, sine) in [("", "sinf"), (r#"compiler = "libnvvm", math = "fast""#, "fast_sinf")] {
        let text = assembled(&format!(
            "#[kernel(libdevice = true, {options})] fn mix(x: &mut [f32], y: &mut [f64]) {{
                x[0] = x[0].sin_cos().0 + x[1].erf() + x[2].atan2(x[3]);
                y[0] = y[0].ln() * y[1].gamma();
            }}"
        ));
        for function in [sine, "erff", "atan2f", "log", "tgamma"] {
            assert_has(&text, &[&format!(") libdevice_{function}(")]);
        }
        assert!(!text.contains(".extern"), "{text}");
    }
}

#[test]
fn a_linked_function_is_declared_as_c_declares_it() {
    let source = |compiler, result| {
        format!(
            r#"#[__symbol("mix")] unsafe fn mix(a: i8, b: bool, p: *mut f64) -> {result} {{}}
            #[kernel(compiler = "{compiler}")] fn call(x: &mut [f64]) {{ x[1] = unsafe {{ mix(-1, true, &raw mut x[0]) }} as f64; }}"#
        )
    };
    for compiler in ["llvm"].into_iter().chain(is_installed().then_some("libnvvm")) {
        let text = compile(&source(compiler, "u16")).unwrap().text;
        assert_has(
            &text,
            &[".extern .func  (.param .b32 func_retval0) mix", ".param .b32 mix_param_0", ".param .b64 mix_param_2"],
        );
    }
    assert_has(&lower_source(&source("llvm", "u128")).unwrap_err()[0].message, &["cannot take or return this `u128`"]);
}
