//! Tells the user why a launch fails a condition, with that launch's numbers.

use serde::{Deserialize, Serialize};

use super::{Conditions, Term, TermId, Test, evaluate::Value};
use crate::{Axis, LaunchFacts, Manifest, Proven};

/// How the user knows a parameter.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ParamName {
    /// The number of elements of what these words name: `` `x` ``, or `` axis 1 of `image` ``.
    Length(String),
    /// The value of this expression.
    Value(String),
}

/// Names one condition of one of the variants in [`Manifest::proven`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ConditionId {
    variant: usize,
    condition: usize,
}

impl Manifest {
    /// Finds the condition that makes a launch keep checks which the compiler has proven for other launches.
    pub fn failed_condition(&self, launch: &LaunchFacts<'_>) -> Option<ConditionId> {
        let mut failed = None;
        for (variant, Proven { conditions, is_partial, .. }) in self.proven.iter().enumerate() {
            match conditions.first_failed(launch) {
                Some(condition) => failed = Some(ConditionId { variant, condition }),
                None if *is_partial => break,
                None => return None,
            }
        }
        failed
    }

    /// Explains why a launch fails a condition, and names the place that needs it.
    pub fn explain(&self, ConditionId { variant, condition }: ConditionId, launch: &LaunchFacts<'_>) -> String {
        let conditions = &self.proven[variant].conditions;
        format!("{} (at {})", conditions.explain(condition, launch), self.place(conditions.required[condition].at))
    }
}

impl Conditions {
    /// Explains why a launch fails the condition at this index in [`required`](Self::required).
    fn explain(&self, index: usize, launch: &LaunchFacts<'_>) -> String {
        let (condition, values) = (&self.required[index], self.values(launch));
        let Some(sides @ [needed, given]) = failed_comparison(&condition.test, &values) else {
            return condition.text.clone();
        };
        if let Some(ParamName::Length(owner)) = self.name(given)
            && let (Some(needed), Some(given)) = (values[needed.0 as usize], values[given.0 as usize])
        {
            return format!("{owner} needs {}, and has {given}", counted(needed, "element"));
        }
        match &self.facts(sides, &values, launch)[..] {
            [] => condition.text.clone(),
            [only] => format!("{}; in this launch {only}", condition.text),
            [others @ .., last] => format!("{}; in this launch {} and {last}", condition.text, others.join(", ")),
        }
    }

    fn name(&self, term: TermId) -> Option<&ParamName> {
        self.names.iter().find(|(slot, _)| self.terms[term] == Term::Param(*slot)).map(|(_, name)| name)
    }

    /// States the value of each argument and each size of the launch that these terms are made of.
    fn facts(&self, roots: [TermId; 2], values: &[Value], launch: &LaunchFacts<'_>) -> Vec<String> {
        let (mut pending, mut used) = (Vec::from(roots), Vec::new());
        while let Some(id) = pending.pop() {
            if !used.contains(&id) {
                used.push(id);
                pending.extend(self.terms[id].operands());
            }
        }
        used.sort_by_key(|id| id.0);
        let argument = |&id: &TermId| match (self.name(id)?, values[id.0 as usize]?) {
            (ParamName::Length(owner), len) => Some(format!("{owner} has {}", counted(len, "element"))),
            (ParamName::Value(name), value) => Some(format!("`{name}` is {value}")),
        };
        let size = |(axis, name): (Axis, &str)| {
            let (blocks, threads) = (launch.grid[axis as usize].into(), launch.block[axis as usize].into());
            let is_used = used.iter().any(|&id| [Term::GridDim(axis), Term::BlockDim(axis)].contains(&self.terms[id]));
            is_used.then(|| format!("axis {name} has {} of {}", counted(blocks, "block"), counted(threads, "thread")))
        };
        let sizes = Axis::ALL.into_iter().zip(["x", "y", "z"]).filter_map(size);
        used.iter().filter_map(argument).chain(sizes).collect()
    }
}

impl Term {
    fn operands(self) -> Vec<TermId> {
        match self {
            Term::Const(_) | Term::Param(_) | Term::BlockDim(_) | Term::GridDim(_) | Term::WarpSize => Vec::new(),
            Term::PowerOfTwo(a) | Term::PowerAbove(a) => vec![a],
            Term::Add(a, b) | Term::Sub(a, b) | Term::Mul(a, b) | Term::Div(a, b) => vec![a, b],
            Term::Min(a, b) | Term::Max(a, b) => vec![a, b],
            Term::Choice { guard, then, otherwise } => vec![guard, then, otherwise],
        }
    }
}

/// Finds the two sides of the first comparison that makes a test fail. Of several alternatives, the first is what the
/// condition is about, and the others only exempt launches from it.
fn failed_comparison(test: &Test, values: &[Value]) -> Option<[TermId; 2]> {
    match test {
        &Test::AtMost(a, b) => Some([a, b]),
        Test::All(parts) | Test::Any(parts) => {
            failed_comparison(parts.iter().find(|part| !part.holds(values))?, values)
        }
        Test::Not(_) => None,
    }
}

fn counted(count: i128, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ParamSlot, Place, Scalar, Variant, condition::Condition};

    /// The conditions `n * n <= w.len() || n <= 0` and `grid_dim().x <= n`, from the one at `first` on.
    fn proven(first: usize, is_partial: bool) -> Proven {
        let [len, n] = [0, 8].map(|offset| ParamSlot { ty: Scalar::U64, offset });
        let names = vec![(len, ParamName::Length("`w`".into())), (n, ParamName::Value("n".into()))];
        let mut conditions = Conditions { names, ..Conditions::default() };
        let [len, n, zero, blocks] = [Term::Param(len), Term::Param(n), Term::Const(0), Term::GridDim(Axis::X)]
            .map(|term| conditions.terms.alloc(term));
        let square = conditions.terms.alloc(Term::Mul(n, n));
        let tests = [Test::Any(vec![Test::AtMost(square, len), Test::AtMost(n, zero)]), Test::AtMost(blocks, n)];
        let condition = |test| Condition { test, at: Place(0), text: "`n` must cover the grid".into() };
        conditions.required.extend(tests.into_iter().skip(first).map(condition));
        Proven { variant: Variant::default(), conditions, prepared: Vec::new(), is_partial }
    }

    fn failed(proven: &[Proven], len: u128, n: u128) -> Option<String> {
        let manifest = Manifest { proven: proven.into(), places: vec!["a.rs:2:3".into()], ..Manifest::default() };
        let launch = LaunchFacts { params: &[n << 64 | len], grid: [3, 1, 1], block: [32, 1, 1], warp_size: 32 };
        manifest.failed_condition(&launch).map(|id| manifest.explain(id, &launch))
    }

    #[test]
    fn a_failure_is_told_with_the_numbers_of_its_launch() {
        let variants = [proven(0, false)];
        assert_eq!(failed(&variants, 4096, 64), None);
        assert_eq!(failed(&variants, 4095, 64).unwrap(), "`w` needs 4096 elements, and has 4095 (at a.rs:2:3)");
        assert_eq!(
            failed(&variants, 4, 2).unwrap(),
            "`n` must cover the grid; in this launch `n` is 2 and axis x has 3 blocks of 32 threads (at a.rs:2:3)"
        );
    }

    #[test]
    fn only_a_variant_with_more_checks_is_explained() {
        assert_eq!(failed(&[proven(0, false), proven(1, false)], 0, 8), None);
        let variants = [proven(0, false), proven(1, true)];
        assert!(failed(&variants, 0, 8).unwrap().starts_with("`w` needs 64 elements"));
        assert!(failed(&variants, 0, 2).unwrap().starts_with("`n` must cover the grid"));
    }
}
