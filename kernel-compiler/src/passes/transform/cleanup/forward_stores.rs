//! Replaces a load from a constant place in a table with the value that was stored there.
//!
//! One array that is indexed at run time keeps a whole struct in memory. Its other fields would then be unknown to the
//! prover, though they are plain arguments.

use rustc_hash::FxHashMap;

use crate::{
    analysis::lookup_tables::{Place, Tables},
    ir::*,
    passes::transform::edit::Substitution,
};

pub(super) fn run(kernel: &mut Kernel) -> bool {
    let tables = Tables::of(kernel);
    let mut body = std::mem::take(&mut kernel.body);
    let mut finder = Finder { kernel, tables, stored: FxHashMap::default(), loads: Substitution::default() };
    finder.body(&mut body);
    let loads = finder.loads;
    kernel.body = body;
    loads.apply(kernel)
}

struct Finder<'a> {
    kernel: &'a Kernel,
    tables: Tables,
    /// The value that every path to the current statement has stored at each place.
    stored: FxHashMap<Place, Value>,
    loads: Substitution,
}

impl Finder<'_> {
    fn body(&mut self, body: &mut Body) {
        let mut first_stored = Vec::new();
        body.stmts.retain_mut(|stmt| {
            if let Some(inner) = stmt.body_mut() {
                self.body(inner);
            } else if let StmtKind::Effect { effect: Effect::Store { address, value, .. }, .. } = stmt.kind
                && let Some(place) = self.tables.place(self.kernel, address)
            {
                first_stored.extend(self.stored.insert(place, value).is_none().then_some(place));
            } else if let StmtKind::Effect { effect: Effect::Load { address, .. }, result: Some(result) } = stmt.kind
                && let Some(&value) = self.tables.place(self.kernel, address).and_then(|place| self.stored.get(&place))
                && self.kernel.ty(value) == self.kernel.ty(result)
            {
                self.loads.insert(result, value);
                return false;
            }
            true
        });
        if let Exit::Loop(inner) = &mut body.exit {
            self.body(&mut inner.body);
        }
        for place in first_stored {
            self.stored.remove(&place);
        }
    }
}
