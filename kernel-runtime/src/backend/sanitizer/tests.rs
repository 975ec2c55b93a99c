//! Tests of the faults that no kernel can have while the compiler is right.

use kernel_abi::{
    FormatterId, Manifest, PanicMessage, Place, Proven, Variant,
    artifact::{Code, CpuCode},
    condition::{Condition, Conditions, Test},
    program::{Action, Instruction, Program},
};

use crate::{Device, code::KernelCode, launch::call::CallBuilder};

fn variant(name: &str) -> Variant {
    let artifacts = vec![Code::Cpu(Ok(CpuCode::default())).into()];
    Variant { name: name.to_owned(), artifacts, can_panic: true, ..Variant::default() }
}

/// Launches a kernel whose one check always fails, and whose proven variant lacks that check if `test` holds.
fn error_with(test: Test) -> String {
    let at = Place(0);
    let fail = Instruction { action: Action::Panic { site: 5, values: Vec::new() }, place: at };
    let program = Program { code: vec![fail], variants: vec![vec![], vec![5]], ..Program::default() };
    let conditions =
        Conditions { required: vec![Condition { test, at, text: String::new() }], ..Conditions::default() };
    let manifest = Manifest {
        name: "fail".into(),
        params_size: 8,
        panics: vec![PanicMessage { site: 5, at, formatter: FormatterId(0) }],
        checked: variant("checked"),
        proven: vec![Proven { variant: variant("proven"), conditions, prepared: Vec::new(), is_partial: false }],
        bytecode: program.encode(),
        places: vec!["a.rs:2:3".into()],
        ..Manifest::default()
    };
    let code = KernelCode::new(manifest, &[|_| "too far".to_owned()], &[]);
    // SAFETY: it has no parameters.
    let call = unsafe { CallBuilder::new(code).finish() };
    call.time(&Device::sanitizer().stream().unwrap(), 1).unwrap_err().to_string()
}

#[test]
fn a_check_fails_although_its_proof_held() {
    let (always, never) = (Test::All(Vec::new()), Test::Any(Vec::new()));
    let report = error_with(always);
    assert!(report.starts_with("kernel `fail`: a check failed although the proof of the variant `proven` held"));
    assert!(report.contains("--> a.rs:2:3"), "{report}");

    assert!(error_with(never).starts_with("kernel `fail` panicked at a.rs:2:3: too far"));
}
