//! Closures: their signatures, and what they capture.

use std::mem;

use rustc_hash::FxHashSet;

use super::{Expect, Infer};
use crate::{
    front::{
        ast,
        error::Result,
        ty::{Head, Mutability, Predicate, Ty},
        typed::*,
    },
    source::Loc,
};

impl Infer<'_> {
    pub(super) fn closure(&mut self, closure: &ast::Closure, expect: Expect<'_>, at: Loc) -> Result<ExprId> {
        let inputs = Ty::tuple(closure.params.iter().map(|(_, ty)| self.written(ty, at)).collect::<Result<Vec<_>>>()?);
        let output = self.written(&closure.output, at)?;
        if let Some(wanted) = self.wanted(expect) {
            self.apply_fn_bounds(&wanted, &inputs, &output, at)?;
        }

        let first_expr = self.exprs.len();
        let params = closure.params.iter().zip(inputs.args()).map(|((pat, _), ty)| self.pat(pat, ty));
        let params = params.collect::<Result<_>>()?;
        let outer = (mem::replace(&mut self.returns, output.clone()), self.diverges);
        let body = self.coerced(&closure.body, &output)?;
        (self.returns, self.diverges) = outer;

        let index = self.closures.len() as u32;
        let captures = self.captures(first_expr, closure.first_local);
        self.closures.push(Closure { params, body, is_move: closure.is_move, captures });
        let args = [inputs, output].into_iter().chain(self.program.identity(self.item).iter().cloned()).collect();
        Ok(self.add(ExprKind::Closure(index), Ty::App(Head::Closure(self.item, index), args), at))
    }

    /// Takes the signature from an `Fn` bound that is waiting to learn the type `wanted`.
    fn apply_fn_bounds(&mut self, wanted: &Ty, inputs: &Ty, output: &Ty, at: Loc) -> Result<()> {
        let is_on_wanted = |it: &&Predicate| {
            self.program.library.is_fn_trait(it.trait_ref().id) && self.shallow(&it.trait_ref().args[0]) == *wanted
        };
        let bounds: Vec<_> = self.solver.pending().filter(is_on_wanted).cloned().collect();
        for bound in bounds {
            self.solver.equate(&bound.trait_ref().args[1], inputs, at)?;
            if let Predicate::Equals { ty, .. } = bound {
                self.solver.equate(&ty, output, at)?;
            }
        }
        Ok(())
    }

    /// The parts of outer variables that the expressions from `first_expr` on use.
    fn captures(&self, first_expr: usize, first_local: LocalId) -> Vec<Capture> {
        let inside = || self.exprs.iter().skip(first_expr);
        let bases: FxHashSet<_> = inside()
            .filter_map(|(_, expr)| if let ExprKind::Field(base, _) = expr.kind { Some(base) } else { None })
            .collect();
        let mut uses: Vec<_> = inside()
            .filter(|(expr, _)| !bases.contains(expr))
            .filter_map(|(expr, _)| {
                let (local, mutability, fields) = variable_part(&self.exprs, expr)?;
                (local < first_local).then(|| Capture { local, fields: fields.into(), expr, mutability })
            })
            .collect();
        uses.sort_by(|a, b| (a.local, &a.fields).cmp(&(b.local, &b.fields)));
        uses.dedup_by(|part, whole| {
            let is_part = part.local == whole.local && part.fields.starts_with(&whole.fields);
            if is_part && part.mutability == Mutability::Mutable {
                whole.mutability = Mutability::Mutable;
            }
            is_part
        });
        uses
    }
}
