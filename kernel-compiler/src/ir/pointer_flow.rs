//! The ways in which pointers travel through a kernel, which the verifier and the provenance analysis both follow.

use super::{Body, Effect, Exit, Kernel, Scalar, StmtKind, Value};

/// One way for a pointer to travel.
#[derive(Clone, Copy)]
pub(crate) enum PointerFlow {
    /// An offset, a select or a jump makes `to` from `from`.
    Copy {
        from: Value,
        to: Value,
    },
    Load {
        address: Value,
        to: Value,
    },
    Store {
        address: Value,
        from: Value,
    },
}

impl Kernel {
    /// Lists the flows in the order of the text, so that only a way back to an earlier statement costs a solver another
    /// round.
    pub(crate) fn pointer_flows(&self) -> Vec<PointerFlow> {
        let mut flows = Vec::new();
        self.add_pointer_flows(&self.body, &mut flows);
        flows
    }

    fn add_pointer_flows(&self, body: &Body, flows: &mut Vec<PointerFlow>) {
        let is_pointer = |value| self.ty(value) == Scalar::Ptr;
        for stmt in &body.stmts {
            match stmt.kind {
                StmtKind::Let(to) if is_pointer(to) => self.for_each_operand(stmt, |from| {
                    if is_pointer(from) {
                        flows.push(PointerFlow::Copy { from, to });
                    }
                }),
                StmtKind::Effect { effect: Effect::Load { address, .. }, result: Some(to) } if is_pointer(to) => {
                    flows.push(PointerFlow::Load { address, to });
                }
                StmtKind::Effect { effect: Effect::Store { address, value, .. }, .. } if is_pointer(value) => {
                    flows.push(PointerFlow::Store { address, from: value });
                }
                StmtKind::Let(_) | StmtKind::Effect { .. } => {}
                StmtKind::If { ref body, .. } | StmtKind::Block { ref body, .. } => self.add_pointer_flows(body, flows),
            }
        }
        if let Some(label) = body.exit.target() {
            let pairs = body.exit.operands().iter().zip(&self.labels[label].params);
            flows.extend(
                pairs.filter(|&(&from, _)| is_pointer(from)).map(|(&from, &to)| PointerFlow::Copy { from, to }),
            );
        }
        if let Exit::Loop(inner) = &body.exit {
            self.add_pointer_flows(&inner.body, flows);
        }
    }
}
