//! Moves together the accesses that could be one vector: a load down past checks, and a store down past other accesses.
//!
//! Nothing moves up, so nothing is done before the check that guards it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::fault::{Fault, planted};
use crate::{
    analysis::{
        provenance::Provenance,
        vector_accesses::{ScalarAccess, is_transparent, pack},
    },
    ir::*,
};

pub(super) fn run(kernel: &mut Kernel) {
    let (provenance, mut root) = (Provenance::of(kernel), std::mem::take(&mut kernel.body));
    let clusterer = Clusterer { kernel, provenance };
    root.walk_mut(&mut |body| {
        let stmts = clusterer.sink_loads(std::mem::take(&mut body.stmts));
        body.stmts = clusterer.sink_stores(stmts);
    });
    kernel.body = root;
}

/// The best aligned access from each base. An alignment follows from a type or from the launch's conditions, so it holds
/// whether or not that access is made.
type Anchors = FxHashMap<Value, ScalarAccess>;

struct Clusterer<'a> {
    kernel: &'a Kernel,
    provenance: Provenance,
}

impl Clusterer<'_> {
    /// Delays each load, and what is computed from it, past the checks before the last load of its vector.
    fn sink_loads(&self, stmts: Vec<Stmt>) -> Vec<Stmt> {
        let is_crossed = |stmt: &Stmt| match &stmt.kind {
            StmtKind::Let(_) | StmtKind::Effect { effect: Effect::Load { .. }, .. } => true,
            StmtKind::If { body, .. } => {
                !matches!(body.exit, Exit::Loop(_))
                    && body.stmts.iter().all(|stmt| matches!(stmt.kind, StmtKind::Let(_)))
            }
            StmtKind::Effect { .. } | StmtKind::Block { .. } => false,
        };
        let mut ends = self.vector_ends(&stmts, Access::Read, is_crossed);
        ends.retain(|&position, &mut end| stmts[position..end].iter().any(|stmt| stmt.body().is_some()));
        if ends.is_empty() {
            return stmts;
        }
        let (mut ordered, mut delayed, mut results, mut until) = (Vec::new(), Vec::new(), FxHashSet::default(), 0);
        for (position, stmt) in stmts.into_iter().enumerate() {
            let is_dependent = !delayed.is_empty() && self.uses(&stmt, &results);
            if position > until || is_dependent && stmt.body().is_some() {
                ordered.append(&mut delayed);
                results.clear();
            }
            until = until.max(ends.get(&position).copied().unwrap_or(0));
            match stmt.kind {
                StmtKind::Let(result) | StmtKind::Effect { result: Some(result), .. }
                    if ends.contains_key(&position) || is_dependent && !delayed.is_empty() =>
                {
                    results.insert(result);
                    delayed.push(stmt);
                }
                _ => ordered.push(stmt),
            }
        }
        ordered.append(&mut delayed);
        ordered
    }

    /// Delays each store until the last store of its vector, or until an access that may overlap it.
    fn sink_stores(&self, stmts: Vec<Stmt>) -> Vec<Stmt> {
        let is_crossed = |stmt: &Stmt| {
            ScalarAccess::of(self.kernel, 0, stmt).is_some() || is_transparent(self.kernel, &self.provenance, stmt)
        };
        let ends = self.vector_ends(&stmts, Access::Write, is_crossed);
        let mut anchors = Anchors::default();
        for access in stmts.iter().filter_map(|stmt| ScalarAccess::of(self.kernel, 0, stmt)) {
            let anchor = anchors.entry(access.base).or_insert(access);
            *anchor = std::cmp::max_by_key(*anchor, access, |it| it.align);
        }
        let (mut ordered, mut delayed) = (Vec::new(), Vec::<(ScalarAccess, Stmt)>::new());
        for (position, stmt) in stmts.into_iter().enumerate() {
            let Some(access) = ScalarAccess::of(self.kernel, position, &stmt) else {
                ordered.push(stmt);
                continue;
            };
            // A store that is delayed for longer still comes after those that it overlaps.
            let would_pass = |(store, _): &(ScalarAccess, _)| {
                ends.get(&position).is_none_or(|&end| end < ends[&store.position])
                    && self.may_overlap(store, &access, &anchors)
            };
            if delayed.iter().any(would_pass) && !planted(Fault::StorePastLoad) {
                ordered.extend(delayed.drain(..).map(|(_, stmt)| stmt));
            }
            if ends.contains_key(&position) {
                delayed.push((access, stmt));
                let is_due = |(store, _): &mut (ScalarAccess, _)| ends[&store.position] == position;
                ordered.extend(delayed.extract_if(.., is_due).map(|(_, stmt)| stmt));
            } else {
                ordered.push(stmt);
            }
        }
        ordered
    }

    /// Whether two accesses may have a byte in common. Those at different places in aligned vectors have none.
    fn may_overlap(&self, a: &ScalarAccess, b: &ScalarAccess, anchors: &Anchors) -> bool {
        let period = anchors[&a.base].align.min(anchors[&b.base].align);
        let [a_start, b_start] = [a, b].map(|it| it.offset - anchors[&it.base].offset);
        let distance = (a_start - b_start).rem_euclid(period as i64) as u64;
        a.may_overlap(b, &self.provenance) && (distance < b.size || period - distance < a.size)
    }

    /// Maps the position of each access of this `kind` that belongs in a vector to that of the vector's last. Only
    /// statements that pass `is_crossed` lie between them.
    fn vector_ends(&self, stmts: &[Stmt], kind: Access, is_crossed: impl Fn(&Stmt) -> bool) -> FxHashMap<usize, usize> {
        let (Self { kernel, provenance }, mut ends, mut start) = (self, FxHashMap::default(), 0);
        for segment in stmts.split(|stmt| !is_crossed(stmt)) {
            let accesses = segment.iter().zip(start..).filter_map(|(stmt, at)| ScalarAccess::of(kernel, at, stmt));
            let accesses = accesses.filter(|access| access.kind == kind && access.is_joinable(kernel, provenance));
            for vector in pack(kernel, provenance, accesses.collect()) {
                let last = vector.members.last().expect("a vector has members").position;
                ends.extend(vector.members.iter().map(|member| (member.position, last)));
            }
            start += segment.len() + 1;
        }
        ends
    }

    /// Whether a statement, or the body that it holds, reads one of `values`.
    fn uses(&self, stmt: &Stmt, values: &FxHashSet<Value>) -> bool {
        let mut found = false;
        let mut note = |stmt: &Stmt| self.kernel.for_each_operand(stmt, |operand| found |= values.contains(&operand));
        note(stmt);
        let Some(body) = stmt.body() else { return found };
        body.for_each_stmt(&mut note);
        found || body.exit.operands().iter().any(|operand| values.contains(operand))
    }
}
