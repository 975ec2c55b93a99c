//! Calls of functions, closures and methods.

use super::{Expect, Infer, member::Receiver};
use crate::{
    front::{
        error::{Expected, Result},
        library::Lang,
        syntax::ast,
        types::{
            ty::{Head, Mutability, Predicate, TraitRef, Ty},
            typed::*,
        },
    },
    source::Loc,
};

impl Infer<'_> {
    pub(super) fn call(
        &mut self,
        callee: &ast::Expr,
        args: &[ast::Expr],
        expect: Expect<'_>,
        site: Option<ast::Site>,
        at: Loc,
    ) -> Result<ExprId> {
        let (callee, first) = (self.plain(callee)?, self.conversions.len());
        let ty = self.known(&self.type_of(callee), at)?;
        let steps = self.deref_steps(&ty, at)?;
        // rustc calls the first reference that a `Deref` leads to, and so borrows a `&mut` there mutably.
        let stop = (1..steps.len()).find(|&step| steps[step].as_ref().is_some()).unwrap_or(0);
        let reference = self.apply_derefs(callee, &steps[1..stop + 1]);
        if stop > 0 && steps[stop].head() == Some(Head::Ref(Mutability::Mutable)) {
            self.reborrowed.push(reference);
        }
        let mut callee = self.apply_derefs(reference, &steps[stop + 1..]);
        let ty = self.type_of(callee);
        let (inputs, output) = match self.solver.callable(&ty, at)? {
            Some(signature) => signature,
            None => {
                let inputs: Vec<_> = args.iter().map(|_| self.fresh()).collect();
                let [once, repeatable] = [Lang::FnOnce, Lang::FnMut].map(|lang| TraitRef {
                    id: self.program.library.lang(lang),
                    args: [ty.clone(), Ty::tuple(inputs.clone())].into(),
                });
                // Called as `FnOnce`, a closure that is `Copy` changes a copy of its state.
                if !self.solver.may_implement(repeatable) {
                    callee = self.add(ExprKind::Copy(callee), ty.clone(), at);
                }
                self.solver.require(&[Predicate::Implements(once.clone())], &[], at)?;
                (inputs, self.associated(once, "Output", at)?)
            }
        };
        self.mark_written(callee);
        let args = self.arguments(callee, &inputs, &output, args, expect, at)?;
        // A call that stands for `a..=b` has no place for a check.
        if site.is_none() {
            args.iter().try_for_each(|&arg| self.check_unconfirmed(first, &self.type_of(arg), at))?;
        }
        Ok(self.add(ExprKind::Call(callee, args), output, at))
    }

    pub(super) fn method_call(
        &mut self,
        receiver: &ast::Expr,
        method: &ast::Segment,
        args: &[ast::Expr],
        expect: Expect<'_>,
        site: Option<ast::Site>,
        at: Loc,
    ) -> Result<ExprId> {
        let receiver = self.plain(receiver)?;
        let ty = self.known(&self.type_of(receiver), method.at)?;
        let (member, Receiver { derefs, unsizes_to, borrow }) = self.find_method(&ty, method, site)?;
        let mut receiver = self.apply_derefs(receiver, &derefs);
        if let Some(mutability) = borrow {
            receiver = self.borrow(receiver, mutability);
            if let Some(slice) = unsizes_to {
                receiver = self.add(ExprKind::Unsize(receiver), slice.wrapped(Head::Ref(mutability)), at);
            }
        } else if self.type_of(receiver).head() == Some(Head::Ref(Mutability::Mutable)) {
            self.reborrowed.push(receiver);
        }

        let known = self.parent_args(&member);
        let callee = self.item_value(member.item, known, method, method.at)?;
        let signature = self.solver.callable(&self.type_of(callee), method.at)?;
        let (inputs, output) = signature.ok_or_else(|| Expected::Function.at(method.at))?;
        self.solver.equate(&inputs[0], &self.type_of(receiver), method.at)?;
        self.solver.solve()?;
        let mut values = vec![receiver];
        values.extend(self.arguments(callee, &inputs[1..], &output, args, expect, method.at)?);
        Ok(self.add(ExprKind::Call(callee, values), output, at))
    }

    /// Infers a call's arguments. Closures come last, so that the other arguments have said what they can about the
    /// closures' parameters.
    fn arguments(
        &mut self,
        callee: ExprId,
        inputs: &[Ty],
        output: &Ty,
        args: &[ast::Expr],
        expect: Expect<'_>,
        at: Loc,
    ) -> Result<Vec<ExprId>> {
        if inputs.len() != args.len() {
            return Err(Expected::Arguments(inputs.len()).at(at));
        }
        let expected = self.expected_inputs(inputs, output, expect);
        let is_closure = |position: &usize| matches!(args[*position].kind, ast::ExprKind::Closure(_));
        let (closures, others): (Vec<_>, Vec<_>) = (0..args.len()).partition(is_closure);
        let mut values = vec![None; args.len()];
        for position in others.into_iter().chain(closures) {
            if is_closure(&position) {
                self.solver.solve()?;
            }
            let value = self.coerced(&args[position], &expected[position])?;
            let has_own_parameter = self.shallow(&inputs[position]) == self.shallow(&expected[position]);
            if is_closure(&position) {
                let is_certain = has_own_parameter && self.declares_kind(callee, args.len() - position)?;
                let closure = self.closures.last_mut().expect("the argument is a closure");
                closure.is_kind_certain = is_certain && closure.kind.is_some();
            }
            self.solver.equate(&inputs[position], &expected[position], args[position].at)?;
            values[position] = Some(value);
        }
        Ok(values.into_iter().flatten().collect())
    }

    /// What the inputs would be if the output were the expected type.
    fn expected_inputs(&mut self, inputs: &[Ty], output: &Ty, expect: Expect<'_>) -> Vec<Ty> {
        let (table, Expect::Type(expected)) = (&mut self.solver.table, expect) else { return inputs.to_vec() };
        let snapshot = table.snapshot();
        if table.var_kind(expected).is_none() {
            table.unify(output, expected);
        }
        let inputs = inputs.iter().map(|ty| table.resolve(ty)).collect();
        table.roll_back(snapshot);
        inputs
    }
}
