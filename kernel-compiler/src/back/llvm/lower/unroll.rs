//! How far to unroll an innermost loop that nothing has asked about. LLVM's own thresholds suit a CPU, and are global.
//!
//! It is chosen for each variant, since checks change what pays. A wrong estimate costs speed and nothing else.

use super::Lowering;
use crate::{
    analysis::{loops::trip_count, provenance::Origin},
    ir::*,
};

/// The number of statements that unrolling grows a long loop's body to.
const BODY_BUDGET: u64 = 320;

/// The most statements that LLVM may make by fully unrolling a loop itself, which is better still.
const WHOLE_BUDGET: u64 = 1280;

const MAX_FACTOR: u64 = 8;

/// What one iteration does.
#[derive(Default)]
struct Iteration {
    size: u64,
    /// Whether the iteration has a barrier or a panic, which would keep its copies from being interleaved.
    is_complex: bool,
    buffers_read: Vec<Origin>,
    writes_buffer: bool,
}

impl Lowering<'_> {
    /// Chooses a loop's unrolling. Loops must come in the order of their ends. `has_loop` marks an outer loop.
    pub(super) fn choose_unroll(&mut self, inner: &Loop, has_loop: bool) -> Unroll {
        if has_loop {
            return inner.unroll;
        }
        let Iteration { size, is_complex, buffers_read, writes_buffer } = self.iteration(inner);
        let rereads = !buffers_read.is_empty() && buffers_read.iter().all(|buffer| self.scanned.contains(buffer));
        self.scanned.extend(buffers_read);
        if is_complex || inner.unroll != Unroll::Auto {
            return inner.unroll;
        }
        let factor = (BODY_BUDGET / size).min(MAX_FACTOR);
        match trip_count(self.kernel, inner, WHOLE_BUDGET / size + 1) {
            Some(trips) if trips * size > WHOLE_BUDGET && factor > 1 => Unroll::By(1 << factor.ilog2()),
            // Such as the last pass over a row. Unrolled, it stores in bursts that can push the rows out of the cache.
            None if rereads && writes_buffer => Unroll::By(1),
            Some(_) | None => Unroll::Auto,
        }
    }

    fn iteration(&self, inner: &Loop) -> Iteration {
        let buffer = |address| self.provenance.origins(address).single().filter(|to| matches!(to, Origin::Buffer(_)));
        let mut found = Iteration::default();
        inner.body.walk(&mut |body| {
            found.size += body.stmts.len() as u64 + 1;
            found.is_complex |= matches!(body.exit, Exit::Panic { .. });
            for stmt in &body.stmts {
                let StmtKind::Effect { effect, .. } = stmt.kind else { continue };
                found.is_complex |= effect.is_convergent();
                if let Effect::Load { address, .. } = effect {
                    found.buffers_read.extend(buffer(address));
                } else if let Effect::Store { address, .. } = effect {
                    found.writes_buffer |= buffer(address).is_some();
                }
            }
        });
        found
    }
}
