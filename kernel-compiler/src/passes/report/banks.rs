//! Accesses to shared memory for which lanes want different words of one bank, and so take turns.

use std::collections::BTreeSet;

use super::{
    Finding, Ways,
    warp::{Pattern, Region},
};

const BANKS: i128 = 32;

/// The size of a bank's word, in bytes.
const WORD: i128 = 4;

/// The widest access, in bytes, into which the assembler and LLVM merge neighbouring ones.
const WIDEST: i128 = 16;

pub(super) fn finding(pattern: &Pattern, all: &[Pattern]) -> Option<Finding> {
    let first = &pattern.lanes[0];
    if pattern.region != Region::Shared || pattern.lanes.iter().any(|lane| lane.symbolic != first.symbolic) {
        return None;
    }
    let may_merge_into = |width: i128| {
        let has_neighbour = pattern.companions(all).any(|(shift, _)| shift != 0 && shift.abs() < width)
            || pattern.step().is_some_and(|step| step < width);
        has_neighbour && pattern.lanes.iter().all(|lane| (lane.offset - first.offset) % width == 0)
    };
    let alone = ways(pattern, pattern.size);
    let widths = [WIDEST / 2, WIDEST].into_iter().filter(|&width| width > pattern.size && may_merge_into(width));
    let ways = match widths.map(|width| ways(pattern, width)).min() {
        Some(merged) if merged < alone => (merged > 1).then_some(Ways::AtLeast(merged)),
        _ => (alone > 1).then_some(Ways::Exactly(alone)),
    }?;
    let stride = pattern.stride().and_then(|stride| u64::try_from(stride.as_constant()?.abs()).ok());
    Some(Finding::BankConflict { access: pattern.access.clone(), ways, stride })
}

/// The most words that one bank must serve at once, if each lane accesses `width` bytes from the best alignment.
fn ways(pattern: &Pattern, width: i128) -> u64 {
    // An access wider than a word is served a half or a quarter of the warp at a time.
    let lanes_at_once = BANKS * WORD / width.max(WORD);
    let from = |start: i128| {
        let words = pattern.lanes.iter().map(|lane| {
            let word = (start + lane.offset - pattern.lanes[0].offset).div_euclid(WORD);
            (i128::from(lane.number) / lanes_at_once, word.rem_euclid(BANKS), word)
        });
        let words = Vec::from_iter(words.collect::<BTreeSet<_>>());
        words.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).map(|bank| bank.len() as u64).max().unwrap_or(0)
    };
    (0..WORD).step_by(width as usize).map(from).min().unwrap_or(0)
}
