//! Takes the source positions out of a kernel, so that what it compiles to stays valid when its lines move.

use kernel_abi::Place;
use rustc_hash::FxHashMap;

use crate::{
    diagnostic::Diagnostic,
    ir::{Exit, Kernel},
    source::{Loc, SourceMap},
};

/// The source positions that a kernel had. In the kernel, each has become a [`Loc`] whose line is its number here.
#[derive(Debug)]
pub(crate) struct Places(Vec<Loc>);

/// Converts a position that [`Places::take_from`] has numbered to an index into [`Places::table`].
pub(super) fn place(numbered: Loc) -> Place {
    debug_assert_eq!(numbered.file, Loc::default().file, "`Places::take_from` missed this");
    Place(numbered.line)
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

    /// Gives the source position that has this number.
    pub(crate) fn get(&self, number: u32) -> Loc {
        self.0[number as usize]
    }

    /// Puts the source positions back into an error about the numbered kernel.
    pub(crate) fn restore(&self, error: &mut Diagnostic) {
        for at in error.notes.iter_mut().map(|(at, _)| at).chain([&mut error.at]) {
            *at = self.get(at.line);
        }
    }

    /// Lists each position as `file:line:column`, for the manifest.
    pub(super) fn table(&self, sources: &SourceMap) -> Vec<String> {
        self.0.iter().map(|&at| sources.display(at).to_string()).collect()
    }
}
