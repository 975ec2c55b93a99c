//! The proven variant's conditions, as a function that the host calls at each launch.

use crate::{
    back::places::blank,
    ir::{Conditions, Kernel, ParamLayout, Scalar, Term, TermId, Test},
};

/// The item `fn failed_condition`: straight-line code that gives the text of the first condition that is false.
pub(super) fn function(kernel: &Kernel, conditions: &Conditions) -> String {
    let mut code = "fn failed_condition(f: &Facts<'_>) -> Option<&'static str> {".to_owned();
    let params = kernel.param_layout();
    let needed = needed_terms(conditions);
    for (id, &term) in conditions.terms.iter().filter(|&(id, _)| needed[index(id)]) {
        emit!(code, "let t{} = {};", index(id), expression(kernel, &params, term));
    }
    for condition in &conditions.required {
        let text = format!("{}, which {} needs", condition.text.escape_debug(), blank(condition.at));
        emit!(code, "if !{} {{ return Some(\"{text}\"); }}", test(&condition.test));
    }
    code + "None }"
}

/// For each term, whether a test depends on it.
fn needed_terms(conditions: &Conditions) -> Vec<bool> {
    let mut needed = vec![false; conditions.terms.len()];
    let mut tests: Vec<_> = conditions.required.iter().map(|condition| &condition.test).collect();
    while let Some(test) = tests.pop() {
        match test {
            Test::AtMost(a, b) => (needed[index(*a)], needed[index(*b)]) = (true, true),
            Test::All(parts) | Test::Any(parts) => tests.extend(parts),
        }
    }
    for (id, &term) in conditions.terms.iter().rev() {
        match term {
            _ if !needed[index(id)] => {}
            Term::Const(_) | Term::Param(_) | Term::BlockDim(_) | Term::GridDim(_) | Term::WarpSize => {}
            Term::PowerOfTwo(a) | Term::PowerAbove(a) => needed[index(a)] = true,
            Term::Choice { guard, then, otherwise } => {
                [guard, then, otherwise].into_iter().for_each(|a| needed[index(a)] = true)
            }
            Term::Add(a, b)
            | Term::Sub(a, b)
            | Term::Mul(a, b)
            | Term::Div(a, b)
            | Term::Min(a, b)
            | Term::Max(a, b) => {
                (needed[index(a)], needed[index(b)]) = (true, true);
            }
        }
    }
    needed
}

fn expression(kernel: &Kernel, params: &ParamLayout, term: Term) -> String {
    let call = |function, a, b| format!("{function}(t{}, t{})", index(a), index(b));
    match term {
        Term::Const(value) => format!("Some({value}i128)"),
        Term::Param(param) => {
            let ty = kernel.params[param].ty();
            format!("f.param::<{}>({})", if ty == Scalar::Ptr { Scalar::U64 } else { ty }, params.offsets[param])
        }
        Term::BlockDim(axis) => format!("Some(f.block[{}] as i128)", axis as usize),
        Term::GridDim(axis) => format!("Some(f.grid[{}] as i128)", axis as usize),
        Term::WarpSize => "Some(f.warp_size as i128)".to_owned(),
        Term::Add(a, b) => call("sum", a, b),
        Term::Sub(a, b) => call("difference", a, b),
        Term::Mul(a, b) => call("product", a, b),
        Term::Div(a, b) => call("quotient", a, b),
        Term::Min(a, b) => call("least", a, b),
        Term::Max(a, b) => call("greatest", a, b),
        Term::PowerOfTwo(a) => format!("power_of_two(t{})", index(a)),
        Term::PowerAbove(a) => format!("power_above(t{})", index(a)),
        Term::Choice { guard, then, otherwise } => {
            format!("choice(t{}, t{}, t{})", index(guard), index(then), index(otherwise))
        }
    }
}

fn test(whole: &Test) -> String {
    let join = |parts: &[Test], operator, if_empty: bool| match parts {
        [] => if_empty.to_string(),
        _ => format!("({})", parts.iter().map(test).collect::<Vec<_>>().join(operator)),
    };
    match whole {
        Test::AtMost(a, b) => format!("at_most(t{}, t{})", index(*a), index(*b)),
        Test::All(parts) => join(parts, " && ", true),
        Test::Any(parts) => join(parts, " || ", false),
    }
}

fn index(term: TermId) -> usize {
    term.into_raw().into_u32() as usize
}
