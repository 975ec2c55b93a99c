//! Checks a family's cases at a small size against their references, which needs neither a GPU nor nvcc.

use kernel_runtime::Device;

use super::{
    contest::{Contest, Rival},
    families::{Family, Indices},
};

#[allow(dead_code, reason = "the benchmark has no harness, and so no tests")]
pub fn check_every_case(family: &Family, device: &Device) {
    let mut faults = Vec::new();
    for case in family.cases {
        let fault = match (case.run)(&mut Contest::new(device, case.name, Rival::Host { source: family.twins })) {
            Err(error) => Some(error.to_string()),
            Ok(outcome) => match (outcome.launch.failed_condition(), outcome.launch.checks_left(), case.indices) {
                (Some(_), _, Indices::LooselyBound) if outcome.launch.variant().name().ends_with("partial") => None,
                (Some(condition), ..) => Some(condition.to_owned()),
                (None, checks @ 1.., Indices::FromLaunch) => Some(format!("{checks} checks are left")),
                _ => None,
            },
        };
        faults.extend(fault.map(|fault| format!("{}: {fault}", case.name)));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
