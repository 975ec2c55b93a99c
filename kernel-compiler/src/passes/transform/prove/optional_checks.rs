//! Lets the host switch off those of a variant's checks whose conditions a launch meets.

use rustc_hash::FxHashMap;

use super::fault::{Fault, planted};
use crate::{ir::*, passes::transform::edit::Emitter};

/// Guards the checks of each site with a bit of a new parameter, which the host clears if the site's conditions hold.
/// Sites with the same conditions share a bit, and those that find no bit left are always checked. It changes
/// nothing if there would be fewer than `least_bits`.
pub(super) fn guard(kernel: &mut Kernel, sites: Vec<(PanicId, Conditions)>, least_bits: usize) {
    let layout = kernel.param_layout();
    let (mut groups, mut bits) = (Vec::<OptionalChecks>::new(), FxHashMap::default());
    for (site, conditions) in sites.into_iter().filter(|it| is_guardable(kernel, it.0)) {
        let mut needless_if = conditions.lower(|param| kernel.param_slot(&layout, param), |_| Default::default());
        // A failure is explained by the conditions of the variant without these checks.
        needless_if.names.clear();
        needless_if.required.iter_mut().for_each(|condition| condition.text.clear());
        let bit = groups.iter().position(|group| group.needless_if == needless_if).unwrap_or(groups.len());
        if bit == groups.len() && bit < u32::BITS as usize {
            groups.push(OptionalChecks { needless_if, bounds_checks: 0 });
        }
        if let Some(group) = groups.get_mut(bit) {
            group.bounds_checks += usize::from(kernel.panics[site].kind == PanicKind::Bounds);
            bits.insert(site, if planted(Fault::OneBitForAll) { 0 } else { bit });
        }
    }
    if groups.len() < least_bits || layout.size + Scalar::U64.size() > ParamLayout::MAX_SIZE {
        return;
    }

    let (count, at) = (groups.len(), kernel.at);
    let (kept, zero) = (kernel.prepare(Prepared::KeptChecks(groups)), kernel.constant(Const::u32(0)));
    let (mut root, mut code) = (std::mem::take(&mut kernel.body), Emitter::new(kernel, at));
    let is_kept = Vec::from_iter((0..count).map(|bit| {
        let own = code.with_number(Binary::And, kept, 1 << bit);
        code.op(Op::Compare(Compare::Ne, own, zero))
    }));
    let entry = std::mem::take(&mut code.stmts);
    root.walk_mut(&mut |body| {
        for mut stmt in std::mem::take(&mut body.stmts) {
            if let Some(&bit) = checked_site(&stmt).and_then(|site| bits.get(&site))
                && let StmtKind::If { cond, .. } = &mut stmt.kind
            {
                code.at = stmt.at;
                *cond = code.op(Op::Binary(Binary::And, is_kept[bit], *cond));
            }
            code.stmts.push(stmt);
        }
        body.stmts = std::mem::take(&mut code.stmts);
    });
    root.stmts.splice(0..0, entry);
    kernel.body = root;
}

/// Gives the site of the panic that an `If` leads straight to.
fn checked_site(stmt: &Stmt) -> Option<PanicId> {
    match &stmt.kind {
        StmtKind::If { body: arm @ Body { exit: Exit::Panic { site, .. }, .. }, .. } if arm.fails_from(0) => {
            Some(*site)
        }
        _ => None,
    }
}

/// Whether a kernel still has a site, and each of its panics there is behind a test of its own.
fn is_guardable(kernel: &Kernel, site: PanicId) -> bool {
    let (mut panics, mut tests) = (0, 0);
    kernel.body.walk(&mut |body| {
        panics += usize::from(matches!(body.exit, Exit::Panic { site: found, .. } if found == site));
        tests += body.stmts.iter().filter(|stmt| checked_site(stmt) == Some(site)).count();
    });
    panics > 0 && panics == tests
}
