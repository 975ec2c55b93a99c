//! The guards that follow from a flag, which is a `bool` that a loop carries, or from a choice between paths.
//!
//! A flag that is true was set by the loop's start or by a jump back. A guard that holds at all of those, and is about
//! values that the loop does not change, therefore still holds wherever the flag is found true. Likewise for false.

use rustc_hash::FxHashSet;

use super::{
    fault::{Fault, planted},
    scope::{Guard, GuardId, Path, Scopes},
};

/// How a flag comes to have one of its two values.
#[derive(Debug)]
pub(super) struct Flag {
    /// The guards that hold where the loop starts with that value, and at each jump back that passes it.
    pub(super) sources: Vec<Path>,
    /// The number of the loop's first atom. Older ones have the same value in every trip.
    pub(super) first_inner: u16,
}

/// The most guards that are looked at for one flag or choice, since nested choices can hold very many paths.
const MAX_STEPS: usize = 512;

impl Scopes {
    /// Lists the other comparisons that hold wherever `guard` does.
    pub(super) fn implied_by(&self, guard: GuardId) -> Path {
        let (mut pending, mut seen, mut candidates) = (vec![guard], FxHashSet::default(), Path::new());
        while let Some(id) = pending.pop().filter(|_| seen.len() < MAX_STEPS) {
            if seen.insert(id) {
                pending.extend(self.sources(id).into_iter().flatten().flatten());
                let is_comparison =
                    matches!(self.guard(id), Guard::AtLeastZero(_) | Guard::Zero(_) | Guard::NonZero(_));
                candidates.extend(Some(id).filter(|_| is_comparison && id != guard));
            }
        }
        candidates.sort();
        let mut steps = MAX_STEPS;
        candidates.retain(|&claim| self.implies(guard, claim, &mut Path::new(), &mut steps));
        candidates
    }

    /// Lists the paths of which one has been taken wherever `guard` holds, if it stands for any.
    fn sources(&self, guard: GuardId) -> Option<&[Path]> {
        match self.guard(guard) {
            Guard::Either(paths) => Some(paths),
            _ => self.flags.get(&guard).map(|flag| &flag.sources[..]),
        }
    }

    /// Whether `claim` holds wherever `guard` does. By induction over the trips, that may be assumed of the flags in
    /// `open`, since a source can have them only from an earlier trip.
    fn implies(&self, guard: GuardId, claim: GuardId, open: &mut Path, steps: &mut usize) -> bool {
        if guard == claim || open.contains(&guard) {
            return true;
        }
        let flag = self.flags.get(&guard);
        let may_change = flag.is_some_and(|flag| self.deps(&[claim]).newest >= flag.first_inner);
        let Some(sources) = self.sources(guard).filter(|_| *steps > 0) else { return false };
        if may_change && !planted(Fault::FlagKeepsEveryGuard) {
            return false;
        }
        *steps -= 1;
        let depth = open.len();
        open.extend(flag.map(|_| guard));
        let mut sources = sources.iter().skip(usize::from(flag.is_some() && planted(Fault::FlagIgnoresStart)));
        let holds = sources.all(|path| path.iter().any(|&guard| self.implies(guard, claim, open, steps)));
        open.truncate(depth);
        holds
    }
}
