//! Finds what slows a kernel, for `cargo kernel explain`. Findings are data, which `wording.rs` puts into words.
//!
//! A finding is certain, given what it says that it assumes. Where an analysis cannot tell, it is silent.

mod banks;
mod checks;
mod coalescing;
mod doubles;
mod local_memory;
mod narrow_loads;
mod warp;
mod wording;

use std::sync::Arc;

use super::{ConditionalVariant, Variants};
use crate::{
    analysis::addresses::Addresses,
    ir::{Access, Condition, Conditions, Merging, Term, Test},
    source::Loc,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finding {
    /// A bounds check that even the fastest general variant has.
    Check { at: Loc, cause: Cause },
    /// What a launch must meet for a variant to run, and not the `next` one.
    Conditions {
        variant: String,
        next: String,
        checks_removed: usize,
        conditions: Vec<Condition>,
        /// The conditions that only cap a size or an index at a billion or more.
        caps: Vec<Condition>,
    },
    /// The variants that a GPU tries before `base`, in order. They need its conditions too.
    Tuned { at: Loc, base: String, variants: Vec<TunedVariant> },
    /// An array that is not in registers, and the first access that needs it in memory.
    LocalMemory { name: Arc<str>, bytes: u64, access: Loc },
    /// The places that compute in `f64`, in a kernel whose floats in memory and in arguments are all narrower.
    Doubles { first: Loc, others: Vec<Loc> },
    /// A warp's access to a buffer, which moves `sectors` of 32 bytes where `needed` would hold what it uses.
    Uncoalesced { access: WarpAccess, stride: Stride, sectors: u64, needed: u64 },
    /// `count` adjacent loads of `size` bytes from the buffer `name`, which no variant joins.
    NarrowLoads { at: Loc, name: String, count: u64, size: u64, cause: Misalignment },
    /// A warp's access to shared memory, which takes `ways` turns. `stride` is in bytes.
    BankConflict { access: WarpAccess, ways: Ways, stride: Option<u64> },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TunedVariant {
    pub name: String,
    pub merging: Option<Merging>,
    /// The conditions that tuning added, but for caps on a buffer's size.
    pub conditions: Vec<String>,
}

/// What a check depends on that the prover cannot bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Memory(Loc),
    Lane(Loc),
    Float(Loc),
    Wide(Loc),
    /// A counter of a loop whose end depends on data.
    OpenLoop(Loc),
    /// A variable of a loop that has no common step.
    IrregularLoop(Loc),
    /// The check depends on nothing opaque, but the prover found no bound that every valid launch meets.
    NoBound,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WarpAccess {
    pub at: Loc,
    pub kind: Access,
    /// The name of the buffer or the array, which is empty if it has none.
    pub name: Arc<str>,
    /// Whether a warp was taken to lie along x, because the kernel fixes no block.
    pub assumes_wide_block: bool,
}

/// The distance between the addresses of neighbouring threads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stride {
    Bytes(u64),
    /// The stride is this many bytes times a product that the launch decides, which is spelled in the user's names.
    Scaled(u64, String),
}

/// Why no launch can align adjacent loads for a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Misalignment {
    /// The loads read one of several structs that lie this many bytes apart.
    Stride(u64),
    /// The loads start at an index from memory, which may be odd.
    Index,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ways {
    Exactly(u64),
    /// The access takes this many turns if neighbouring accesses merge into wider ones, and more if they do not.
    AtLeast(u64),
}

/// Lists all that there is to report about a kernel. `local_bytes` is the size of the local memory in the PTX of
/// [`Variants::fastest`], since only that tells which arrays LLVM has kept in registers.
pub fn findings(variants: &Variants, local_bytes: u64) -> Vec<Finding> {
    let general = variants.proven.as_ref().map_or(&variants.checked, |proven| &proven.kernel);
    let mut findings = checks::findings(general);

    let fastest = variants.fastest();
    let addresses = Addresses::of(fastest);
    findings.extend(local_memory::findings(fastest, &addresses, local_bytes));
    findings.extend(doubles::finding(fastest));
    let accesses = warp::accesses(fastest, &addresses);
    for access in &accesses {
        let finding = coalescing::finding(fastest, access, &accesses).or_else(|| banks::finding(access, &accesses));
        // One place has several accesses if it is unrolled or inlined, reads and writes, or moves a struct.
        findings.extend(finding.filter(|new| !findings.iter().any(|old| old.repeats(new))));
    }
    findings.extend(narrow_loads::findings(variants));

    let checks = variants.checked.bounds_checks().len();
    let faster = variants.untuned().zip(variants.iter().skip(variants.all_tuned().count() + 1));
    for (ConditionalVariant { name, kernel, conditions: all }, (next, _)) in faster {
        let (caps, conditions) = all.required.iter().cloned().partition(|condition| is_cap(&condition.test, all));
        let checks_removed = checks.saturating_sub(kernel.bounds_checks().len());
        let (variant, next) = (name.clone(), next.to_owned());
        findings.push(Finding::Conditions { variant, next, checks_removed, conditions, caps });
    }
    findings.extend(tuned(variants));
    findings
}

fn tuned(variants: &Variants) -> Option<Finding> {
    let describe = |ConditionalVariant { name, kernel, conditions: all }: &_, base: Option<&ConditionalVariant>| {
        let inherited = base.map_or(0, |base| base.conditions.required.len());
        let added = all.required[inherited..].iter().filter(|condition| !is_cap(&condition.test, all));
        TunedVariant {
            name: name.clone(),
            merging: kernel.merging,
            conditions: added.map(|it| it.text.clone()).collect(),
        }
    };
    let (base, kernel) = variants.iter().nth(variants.all_tuned().count())?;
    let of_fastest = variants.tuned.iter().map(|it| describe(it, variants.untuned().next()));
    let of_partial = variants.tuned_partial.iter().map(|it| describe(it, variants.with_loose_checks.as_ref()));
    let strided = variants.tuned_strided.iter().map(|it| describe(it, variants.proven.as_ref()));
    let variants: Vec<_> = of_fastest.chain(of_partial).chain(strided).collect();
    (!variants.is_empty()).then(|| Finding::Tuned { at: kernel.at, base: base.to_owned(), variants })
}

/// Whether a test only keeps a number within a type, as it takes a huge launch to fail.
pub(super) fn is_cap(test: &Test, conditions: &Conditions) -> bool {
    match test {
        Test::AtMost(_, most) => matches!(conditions.terms[*most], Term::Const(most) if most >= 1_000_000_000),
        Test::All(tests) => tests.iter().all(|test| is_cap(test, conditions)),
        Test::Any(tests) => tests.iter().any(|test| is_cap(test, conditions)),
        Test::Not(_) => false,
    }
}

impl Finding {
    fn repeats(&self, other: &Self) -> bool {
        use Finding::{BankConflict, Uncoalesced};
        match (self, other) {
            (Uncoalesced { access: a, .. }, Uncoalesced { access: b, .. })
            | (BankConflict { access: a, .. }, BankConflict { access: b, .. }) => (a.at, &a.name) == (b.at, &b.name),
            _ => false,
        }
    }
}
