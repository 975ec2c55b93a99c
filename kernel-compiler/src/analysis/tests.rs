//! Tests of the analyses that the others are built on.

use super::{
    dependence::{Dependence, Through},
    loops::{Counters, Step, trip_count},
    polynomial::Symbol,
    scalar_evolution::ScalarEvolution,
};
use crate::{front::lower_source, ir::*, passes::clean_up};

pub(super) fn kernel(body: &str) -> Kernel {
    let mut kernel = lower_source(&format!("#[kernel] fn k(n: u32, a: &[u32], out: &mut [u32]) {{ {body} }}")).unwrap();
    clean_up(&mut kernel);
    kernel.drop_expectations();
    clean_up(&mut kernel);
    kernel
}

/// Gives the address and the value of a kernel's last store.
fn last_store(kernel: &Kernel) -> (Value, Value) {
    let mut last = None;
    kernel.body.for_each_stmt(&mut |stmt| {
        if let StmtKind::Effect { effect: Effect::Store { address, value, .. }, .. } = stmt.kind {
            last = Some((address, value));
        }
    });
    last.expect("the kernel stores")
}

#[test]
fn a_counter_has_one_step_on_every_back_edge() {
    for (update, expected) in [
        ("i += 3;", "3"),
        ("i -= 2;", "-2"),
        ("i = i.wrapping_add(u32::MAX);", "-1"),
        ("i += 1; out[1] = i; i += 4;", "5"),
        ("if a[0] == i { i += 1; continue; } out[1] = 0; i += 1;", "1"),
        ("i += n;", "variable"),
        ("i = n + i;", "variable"),
        ("i = n - i;", "none"),
        ("i *= 2;", "none"),
        ("i += n; i += 1;", "none"),
        ("if a[0] == i { i += 2; continue; } out[1] = 0; i += 1;", "none"),
    ] {
        let kernel = kernel(&format!("let mut i = 9u32; while i < n {{ out[0] = i; {update} }}"));
        let param = kernel.labels[kernel.body.loops()[0].label].params[0];
        let found = match Counters::of(&kernel, |_, _| true).get(param).map(|counter| counter.step) {
            Some(Step::Constant(step)) => step.to_string(),
            Some(Step::Variable { .. }) => "variable".to_owned(),
            None => "none".to_owned(),
        };
        assert_eq!(found, expected, "{update}");
    }
}

#[test]
fn trips_are_counted_up_to_a_limit() {
    for (range, expected) in [("0..5", Some(5)), ("(0..9).step_by(4)", Some(3)), ("0..99", Some(10)), ("0..n", None)] {
        let kernel = kernel(&format!("for i in {range} {{ out[0] = i; }}"));
        assert_eq!(trip_count(&kernel, kernel.body.loops()[0], 10), expected, "{range}");
    }
}

#[test]
fn an_address_is_linear_in_the_trips() {
    let kernel = kernel("for i in 2..n as usize { out[3 * i + 1] = 0; }");
    let address = ScalarEvolution::modular(&kernel, &[]).polynomial(last_store(&kernel).0);
    let trips = [Symbol::Trips(kernel.body.loops()[0].label)];
    assert_eq!(address.constant(), 28);
    assert!(address.terms().any(|term| term == (&trips[..], 12)), "{address:?}");
}

#[test]
fn dependence_goes_round_loops_and_through_the_chosen_effects() {
    let depends_on_thread = |body: &str, through| {
        let mut kernel = kernel(&format!("let x = thread_idx().x; {body}"));
        let thread = kernel.builtin(Builtin::ThreadIdx(Axis::X));
        let mut dependence = Dependence::of(&kernel, through);
        assert!(dependence.mark(thread, true) && !dependence.mark(thread, true));
        dependence.get(last_store(&kernel).1)
    };
    assert!(depends_on_thread("let mut v = 0; for _ in 0..n { out[0] = v; v += x as u32; }", Through::NoEffects));
    assert!(!depends_on_thread("out[x] = n;", Through::AllEffects));
    assert!(!depends_on_thread("out[0] = a[x];", Through::NoEffects));
    assert!(depends_on_thread("out[0] = a[x];", Through::Loads));
}
