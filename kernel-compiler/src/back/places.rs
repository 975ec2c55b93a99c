//! Takes the source positions out of a kernel, so that what it compiles to stays valid when its lines move.

use rustc_hash::FxHashMap;

use crate::{
    diagnostic::Diagnostic,
    ir::{Exit, Kernel},
    source::{Loc, SourceMap},
};

/// Surrounds a place's number in code. The user's text is always escaped there, so it never has this character.
const MARK: char = '\0';

/// The positions that a kernel had. In the kernel, each has become a [`Loc`] whose line is its number here.
#[derive(Debug)]
pub(crate) struct Places(Vec<Loc>);

/// Stands for `file:line:column` inside a string literal, until [`Places::fill_in`].
pub(super) fn blank(numbered: Loc) -> String {
    debug_assert_eq!(numbered.file, Loc::default().file, "`Places::take_from` missed this");
    format!("{MARK}{}{MARK}", numbered.line)
}

impl Places {
    pub(crate) fn take_from(kernel: &mut Kernel) -> Self {
        let mut places = vec![Loc::default()];
        let mut numbers = FxHashMap::from_iter([(Loc::default(), 0)]);
        let mut take = |at: &mut Loc| {
            let line = *numbers.entry(*at).or_insert_with(|| {
                places.push(*at);
                places.len() as u32 - 1
            });
            *at = Loc { line, ..Loc::default() };
        };
        take(&mut kernel.at);
        kernel.memories.values_mut().for_each(|memory| take(&mut memory.at));
        kernel.panics.values_mut().for_each(|site| take(&mut site.at));
        kernel.body.walk_mut(&mut |body| {
            body.stmts.iter_mut().for_each(|stmt| take(&mut stmt.at));
            if let Exit::Loop(inner) = &mut body.exit {
                take(&mut inner.at);
            }
        });
        Self(places)
    }

    /// The place that has this number.
    pub(crate) fn get(&self, number: u32) -> Loc {
        self.0[number as usize]
    }

    pub(crate) fn restore(&self, error: &mut Diagnostic) {
        for at in error.notes.iter_mut().map(|(at, _)| at).chain([&mut error.at]) {
            *at = self.get(at.line);
        }
    }

    /// The code, with each [`blank`] filled in.
    pub(crate) fn fill_in(&self, code: &str, sources: &SourceMap) -> String {
        let (mut filled, mut pieces) = (String::with_capacity(code.len()), code.split(MARK));
        while let Some(piece) = pieces.next() {
            filled += piece;
            if let Some(number) = pieces.next() {
                let at = self.get(number.parse().expect("`blank` wrote it"));
                filled.extend(sources.display(at).to_string().escape_debug());
            }
        }
        filled
    }
}
