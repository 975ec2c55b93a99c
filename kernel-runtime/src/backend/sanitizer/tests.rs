//! What no kernel can show while the compiler is right.

use kernel_abi::program::{Action, Instruction, Program};

use super::Bytecode;
use crate::{
    Device,
    backend::{
        cpu::{CpuCode, Footprint},
        gpu::Modules,
    },
    code::{KernelCode, PanicSite, Proven, Variant},
    launch::call::CallBuilder,
};

const fn variant(name: &'static str) -> Variant {
    const NONE: Footprint = Footprint { size: 0, align: 1 };
    let cpu =
        Ok(CpuCode { run: |_| {}, shared: NONE, local: NONE, interleaved: false, spans_blocks: false, waits: &[] });
    Variant { name, lowered: None, ptx: &[], gcn: &[], cpu: Some(cpu), checks_left: 0, can_panic: true }
}

/// Launches a kernel whose one check always fails, and whose proven variant lacks it.
fn error_with(proven: &'static [Proven]) -> String {
    let fail = Instruction { action: Action::Panic { site: 5, values: Vec::new() }, place: 0 };
    let program = Program { code: vec![fail], variants: vec![vec![], vec![5]], ..Program::default() };
    let code = KernelCode {
        name: "fail",
        signature: "fn fail()",
        typed: None,
        block: None,
        prefers_few_threads: false,
        params_size: 8,
        params_skipped: 0,
        shared_slices: &[],
        scratch: &[],
        prints: &[],
        panics: &[PanicSite { id: 5, at: "a.rs:2:3", message: |_| "too far".to_owned() }],
        checked: variant("checked"),
        proven,
        tuned: &[],
        lockstep_waits: &[],
        bytecode: Bytecode::new(program.encode().leak(), "a.rs:2:3\0"),
        modules: Modules::new(),
    };
    // SAFETY: it has no parameters.
    let call = unsafe { CallBuilder::new(Box::leak(Box::new(code))).finish() };
    call.time(&Device::sanitizer().stream().unwrap(), 1).unwrap_err().to_string()
}

#[test]
fn a_check_fails_although_its_proof_held() {
    const LIES: &[Proven] = &[Proven { variant: variant("proven"), failed_condition: |_| None }];
    let report = error_with(LIES);
    assert!(report.starts_with("kernel `fail`: a check failed although the proof of the variant `proven` held"));
    assert!(report.contains("--> a.rs:2:3"), "{report}");

    const HONEST: &[Proven] = &[Proven { variant: variant("proven"), failed_condition: |_| Some("false") }];
    assert!(error_with(HONEST).starts_with("kernel `fail` panicked at a.rs:2:3: too far"));
}
