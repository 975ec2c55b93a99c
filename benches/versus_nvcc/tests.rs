//! Every case at a small size against its reference, which needs neither a GPU nor nvcc.

use kernel_runtime::Device;

use super::{
    contest::{Contest, Rival},
    families::{FAMILIES, Indices},
};

#[test]
fn every_kernel_agrees_with_its_reference() {
    check_every_case(&Device::best().unwrap());
}

#[test]
fn the_sanitizer_finds_nothing() {
    check_every_case(&Device::sanitizer());
}

#[allow(dead_code, reason = "the benchmark has no harness, and so no tests")]
fn check_every_case(device: &Device) {
    let mut faults = Vec::new();
    for family in FAMILIES {
        for case in family.cases {
            let fault = match (case.run)(&mut Contest::new(device, case.name, Rival::Host { source: family.twins })) {
                Err(error) => Some(error.to_string()),
                Ok(outcome) => match (outcome.launch.failed_condition(), outcome.launch.checks_left(), case.indices) {
                    (Some(condition), ..) => Some(condition.to_owned()),
                    (None, checks @ 1.., Indices::FromLaunch) => Some(format!("{checks} checks are left")),
                    _ => None,
                },
            };
            faults.extend(fault.map(|fault| format!("{}: {fault}", case.name)));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
