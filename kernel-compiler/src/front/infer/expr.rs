//! The dispatch over expressions, and those that build or take apart data.

use std::mem;

use super::{Expect, Infer};
use crate::{
    front::{
        error::{Expected, Result, TypeError},
        library::Lang,
        resolve::visibility::Access,
        syntax::ast::{self, ExprKind as Ast, Site},
        types::{
            decision::{Cast, Context, LookupKind, ValueAt},
            ty::{Head, Mutability, Prim, TraitRef, Ty},
            typed::*,
            unify::VarKind,
        },
    },
    source::Loc,
};

impl Infer<'_> {
    pub(super) fn expr(&mut self, expr: &ast::Expr, expect: Expect<'_>) -> Result<ExprId> {
        let diverged = mem::take(&mut self.diverges);
        let id = self.dispatch(expr, expect)?;
        self.solver.table.check_size(&self.exprs[id].ty, expr.at)?;
        self.diverges |= diverged || self.type_of(id) == Ty::Never;
        if let Some(site) = self.own_site(expr.site) {
            let context = match expect {
                Expect::Nothing => Context::Free,
                Expect::Type(ty) => Context::Expects(ty.clone()),
                Expect::Hint(_) => Context::Hinted,
            };
            self.decisions.values.push(ValueAt { site, expr: id, ty: self.exprs[id].ty.clone(), context });
        }
        Ok(id)
    }

    pub(super) fn plain(&mut self, expr: &ast::Expr) -> Result<ExprId> {
        self.expr(expr, Expect::Nothing)
    }

    fn dispatch(&mut self, expr: &ast::Expr, expect: Expect<'_>) -> Result<ExprId> {
        let (at, site) = (expr.at, expr.site);
        match &expr.kind {
            Ast::Literal(literal) => Ok(self.literal(literal, expect, at)),
            Ast::Local(local) if let Some(path) = self.constants.get(local) => self.value_path(path, None, at),
            Ast::Local(local) => Ok(self.add(ExprKind::Local(*local), self.locals[local.0 as usize].clone(), at)),
            Ast::Path(path) => self.value_path(path, site, at),
            Ast::Tuple(fields) => self.tuple(fields, expect, at),
            Ast::Array(elements) => self.array(elements, expect, at),
            Ast::Repeat(element, len) => self.repeat(element, len, expect, at),
            Ast::Struct { path, fields, rest } => self.struct_literal(path, fields, rest.as_deref(), expect, at),
            Ast::Field(base, name, name_at) => self.field(base, name, *name_at, site, at),
            Ast::Index(base, index) => self.index(base, index, site, at),
            Ast::Deref(base) => self.plain(base).and_then(|base| self.deref(base, at)),
            Ast::Borrow(mutability, place) => self.explicit_borrow(*mutability, place, expect),
            Ast::Cast(operand, ty) => self.cast(operand, ty, at),
            Ast::Unary(op, operand) => self.unary(*op, operand, expect, at),
            Ast::Binary(op, left, right) => self.binary(*op, left, right, site, at),
            Ast::Logical(op, left, right) => self.logical(*op, left, right, at),
            Ast::Assign(place, value) => self.assign(place, value, at),
            Ast::AssignOp(op, place, value) => self.assign_op(*op, place, value, at),
            Ast::Call(callee, args) => self.call(callee, args, expect, site, at),
            Ast::MethodCall(receiver, method, args) => self.method_call(receiver, method, args, expect, site, at),
            Ast::ConstBlock(block) => {
                self.expr(block, expect).map(|block| self.add(ExprKind::ConstBlock(block), self.type_of(block), at))
            }
            Ast::Closure(closure) => self.closure(closure, expect, at),
            Ast::Block { label, stmts, tail } => self.block(*label, stmts, tail.as_deref(), expect, at),
            Ast::Let(pat, value) => self.let_test(pat, value, at),
            Ast::If(cond, then, otherwise) => self.if_(cond, then, otherwise.as_deref(), expect, at),
            Ast::Match(value, arms) => self.match_(value, arms, expect, at),
            Ast::Loop { label, unroll, body } => self.loop_(*label, *unroll, body, expect, at),
            Ast::Break(label, value) => self.break_(*label, value.as_deref(), at),
            Ast::Continue(label) => Ok(self.add(ExprKind::Continue(*label), Ty::Never, at)),
            Ast::Return(value) => self.return_(value.as_deref(), at),
            Ast::Panic(kind, message, values) => {
                let values = values.iter().map(|value| self.plain(value)).collect::<Result<_>>()?;
                Ok(self.add(ExprKind::Panic(*kind, message.clone(), values), Ty::Never, at))
            }
            Ast::Print(output, message, values) => {
                let values = values.iter().map(|value| self.plain(value)).collect::<Result<_>>()?;
                Ok(self.add(ExprKind::Print(*output, message.clone(), values), Ty::unit(), at))
            }
            Ast::Ptx(ptx, inputs) => self.ptx(ptx, inputs, at),
        }
    }

    fn ptx(&mut self, ptx: &std::rc::Rc<ast::Ptx>, inputs: &[ast::Expr], at: Loc) -> Result<ExprId> {
        let inputs: Vec<_> = inputs.iter().map(|input| self.plain(input)).collect::<Result<_>>()?;
        let (mut read, mut outputs) = (inputs.iter(), Vec::new());
        for operand in &ptx.operands {
            let input = if operand.is_read() { read.next().map(|&input| self.type_of(input)) } else { None };
            if operand.is_written() {
                outputs.push(input.unwrap_or_else(|| self.fresh()));
            }
        }
        Ok(self.add(ExprKind::Ptx(ptx.clone(), inputs), Ty::tuple(outputs), at))
    }

    /// The expected type or the hint, as far as it is known.
    pub(super) fn wanted(&self, expect: Expect<'_>) -> Option<Ty> {
        match expect {
            Expect::Nothing => None,
            Expect::Type(ty) | Expect::Hint(ty) => Some(self.shallow(ty)),
        }
    }

    fn literal(&mut self, literal: &Literal, expect: Expect<'_>, at: Loc) -> ExprId {
        let ty = match (literal, self.wanted(expect)) {
            (Literal::Bool(_) | Literal::InConstant, _) => Ty::BOOL,
            (Literal::Char(_), _) => Ty::Prim(Prim::Char),
            (Literal::Str(_), _) => Ty::Prim(Prim::Str).wrapped(Head::Ref(Mutability::Shared)),
            (Literal::Int(_, Some(prim)) | Literal::Float(_, Some(prim)), _) => Ty::Prim(*prim),
            (Literal::Int(..), Some(Ty::Prim(prim))) if prim.is_int() => Ty::Prim(prim),
            (Literal::Int(..), Some(Ty::Prim(Prim::Char))) => Ty::Prim(Prim::U8),
            (Literal::Float(..), Some(Ty::Prim(prim))) if prim.is_float() => Ty::Prim(prim),
            (Literal::Int(..), _) => self.solver.table.fresh(VarKind::Int),
            (Literal::Float(..), _) => self.solver.table.fresh(VarKind::Float),
        };
        self.add(ExprKind::Literal(literal.clone()), ty, at)
    }

    fn sequence(&mut self, values: Vec<ExprId>, ty: Ty, at: Loc) -> ExprId {
        self.add(ExprKind::Aggregate { variant: 0, fields: (0..).zip(values).collect(), rest: None }, ty, at)
    }

    fn tuple(&mut self, fields: &[ast::Expr], expect: Expect<'_>, at: Loc) -> Result<ExprId> {
        let wanted = self.wanted(expect).filter(|ty| ty.head() == Some(Head::Tuple) && ty.args().len() == fields.len());
        let mut values = Vec::new();
        for (position, field) in fields.iter().enumerate() {
            values.push(match &wanted {
                Some(tuple) => self.coerced_part(field, &tuple.args()[position])?,
                None => self.plain(field)?,
            });
        }
        let ty = wanted.unwrap_or_else(|| Ty::tuple(values.iter().map(|&value| self.type_of(value))));
        Ok(self.sequence(values, ty, at))
    }

    fn element_type(&mut self, expect: Expect<'_>) -> Ty {
        self.wanted(expect).and_then(|ty| ty.element().cloned()).unwrap_or_else(|| self.fresh())
    }

    fn array(&mut self, elements: &[ast::Expr], expect: Expect<'_>, at: Loc) -> Result<ExprId> {
        let (element, mut values) = (self.element_type(expect), Vec::new());
        let mut join = self.join(Expect::Type(&element));
        self.solver.equate(&element, &join.ty, at)?;
        for value in elements {
            let (first, at) = (self.conversions.len(), value.at);
            let value = self.expr(value, Expect::Type(&element))?;
            let is_never = self.type_of(value) == Ty::Never;
            values.push(if is_never { self.coerce(value, &join.ty)? } else { self.add_to_join(&mut join, value)? });
            self.check_unconfirmed(first, &join.ty, at)?;
        }
        Ok(self.sequence(values, Ty::array(join.ty, Ty::Const(elements.len() as i128)), at))
    }

    fn repeat(&mut self, value: &ast::Expr, len: &ast::Type, expect: Expect<'_>, at: Loc) -> Result<ExprId> {
        let (element, len) = (self.element_type(expect), self.reader().const_arg(len, Ty::USIZE)?);
        let value = self.coerced_part(value, &element)?;
        Ok(self.add(ExprKind::Repeat(value), Ty::array(element, len), at))
    }

    fn struct_literal(
        &mut self,
        path: &ast::Path,
        written: &[(ast::Name, ast::Expr)],
        rest: Option<&ast::Expr>,
        expect: Expect<'_>,
        at: Loc,
    ) -> Result<ExprId> {
        let (ty, variant) = self.variant_path(path)?;
        if let Expect::Type(expected) = expect
            && self.shallow(expected).head() == ty.head()
        {
            self.solver.equate(expected, &ty, at)?;
        }
        let mut fields = Vec::new();
        for (name, value) in written {
            let (position, field_ty) = self.required_field(&ty, variant, name, value.at)?;
            let value =
                if ty.args().is_empty() { self.coerced(value, &field_ty) } else { self.coerced_part(value, &field_ty) };
            fields.push((position, value?));
        }
        let rest = rest.map(|rest| self.coerced(rest, &ty)).transpose()?;
        if rest.is_none() && fields.len() != self.field_count(&ty, variant) {
            return Err(Expected::Arguments(self.field_count(&ty, variant)).at(at));
        }
        Ok(self.add(ExprKind::Aggregate { variant, fields, rest }, ty, at))
    }

    pub(super) fn field_count(&self, ty: &Ty, variant: u32) -> usize {
        match ty.head() {
            Some(Head::Adt(id)) => self.program.adt(id).variants[variant as usize].fields.len(),
            _ => ty.args().len(),
        }
    }

    /// The position and type of a field of a tuple, a struct or a variant.
    fn find_field(&mut self, ty: &Ty, variant: u32, name: &str, at: Loc) -> Result<Option<(u32, Ty)>> {
        match ty {
            Ty::App(Head::Tuple, fields) => {
                Ok(name.parse().ok().and_then(|position: u32| Some((position, fields.get(position as usize)?.clone()))))
            }
            Ty::App(Head::Adt(id), args) => {
                let declared = self.program.adt(*id).variants.get(variant as usize);
                let Some(position) = declared.and_then(|it| it.fields.iter().position(|field| &*field.0 == name))
                else {
                    return Ok(None);
                };
                let ty = self.solver.normalize(&self.program.fields(*id, variant, args)?[position], at)?;
                Ok(Some((position as u32, ty)))
            }
            _ => Ok(None),
        }
    }

    pub(super) fn required_field(&mut self, ty: &Ty, variant: u32, name: &str, at: Loc) -> Result<(u32, Ty)> {
        let found = self.find_field(ty, variant, name, at)?;
        found.ok_or_else(|| TypeError::NoField { name: name.to_owned(), ty: self.solver.show(ty) }.at(at))
    }

    fn field(
        &mut self,
        base: &ast::Expr,
        name: &ast::Name,
        name_at: Loc,
        site: Option<Site>,
        at: Loc,
    ) -> Result<ExprId> {
        let base = self.plain(base)?;
        let ty = self.known(&self.type_of(base), at)?;
        let (program, user) = (self.program, self.item);
        let steps = self.deref_steps_until(&ty, at, |step| {
            let Some(Head::Adt(id)) = step.head() else { return false };
            program.field_visibility(id, name).is_some_and(|it| program.privacy(it, id, user) == Access::Yes)
        })?;
        let mut owners = (steps.iter().enumerate())
            .filter_map(|(count, step)| match step {
                Ty::App(Head::Tuple, fields) if name.parse().is_ok_and(|it: usize| it < fields.len()) => {
                    Some((count, None))
                }
                Ty::App(Head::Adt(id), _) => {
                    let visibility = program.field_visibility(*id, name)?;
                    match program.privacy(visibility, *id, self.item) {
                        Access::Yes => Some((count, None)),
                        Access::No => None,
                        Access::Unsure => Some((count, Some((visibility, *id)))),
                    }
                }
                _ => None,
            })
            .peekable();
        // rustc passes over a field that it may not use. With no other to take, a guess could only be wrong.
        let count = loop {
            match owners.next() {
                Some((_, Some((visibility, id))))
                    if owners.peek().is_some() && !program.guess_privacy(visibility, id, self.item, name) => {}
                Some((count, _)) => break count,
                None => {
                    return Err(TypeError::NoField { name: name.to_string(), ty: self.solver.show(&ty) }.at(name_at));
                }
            }
        };
        self.note_lookup(site, name_at, name, &steps[..=count], LookupKind::Field);
        let (position, field_ty) = self.required_field(&steps[count], 0, name, name_at)?;
        let base = self.apply_derefs(base, &steps[1..=count]);
        Ok(self.add(ExprKind::Field(base, position), field_ty, at))
    }

    fn index(&mut self, base: &ast::Expr, index: &ast::Expr, site: Option<Site>, at: Loc) -> Result<ExprId> {
        let (base, mut index) = (self.plain(base)?, self.plain(index)?);
        let (ty, index_ty) = (self.known(&self.type_of(base), at)?, self.settle(&self.type_of(index))?);
        let is_position = index_ty == Ty::USIZE || self.solver.table.var_kind(&index_ty) == Some(VarKind::Int);
        let steps = self.deref_steps(&ty, at)?;
        for (count, step) in steps.iter().enumerate() {
            let output = match step.element() {
                Some(element) if is_position => {
                    self.solver.equate(&Ty::USIZE, &index_ty, at)?;
                    element.clone()
                }
                _ => {
                    let wanted = self.fresh();
                    let args = [step.clone(), wanted.clone()].into();
                    let trait_ = TraitRef { id: self.program.library.lang(Lang::Index), args };
                    if !self.solver.may_implement(trait_.clone()) {
                        continue;
                    }
                    let output = self.associated(trait_, "Output", at)?;
                    index = self.coerce(index, &wanted)?;
                    output
                }
            };
            self.note_lookup(site, at, "", &steps[..=count], LookupKind::Index);
            let base = self.apply_derefs(base, &steps[1..=count]);
            return Ok(self.add(ExprKind::Index(base, index, Mutability::Shared), output, at));
        }
        Err(TypeError::NotImplemented { trait_: "Index".to_owned(), ty: self.solver.show(&ty) }.at(at))
    }

    fn explicit_borrow(&mut self, mutability: Mutability, place: &ast::Expr, expect: Expect<'_>) -> Result<ExprId> {
        let pointee = match expect {
            Expect::Type(ty) => self.shallow(ty).pointee().map(|ty| self.shallow(ty)),
            _ => None,
        };
        let expect = match &pointee {
            Some(ty) if ty.head() == Some(Head::Slice) => Expect::Hint(ty),
            Some(ty) => Expect::Type(ty),
            None => Expect::Nothing,
        };
        let place = self.expr(place, expect)?;
        Ok(self.borrow(place, mutability))
    }

    fn cast(&mut self, operand: &ast::Expr, target: &ast::Type, at: Loc) -> Result<ExprId> {
        let target = self.written(target, at)?;
        let is_open = target.contains(&|it| matches!(it, Ty::Var(_)));
        self.conversions.extend((is_open && target.pointee().is_some()).then(|| target.clone()));
        let mut operand = self.expr(operand, Expect::Hint(&target))?;
        let mut decision = Cast { operand, coerced_to: None };
        match (self.type_of(operand).as_ref(), target.pointee()) {
            // `&array as *const T` points to the first element, and needs no coercion.
            (Some((_, from)), Some(to)) if self.is_first_element(from, to) => {}
            (Some(_), Some(_)) => {
                (operand, decision.coerced_to) = (self.coerce(operand, &target)?, Some(target.clone()))
            }
            _ => self.casts.push((operand, target.clone())),
        }
        self.decisions.casts.extend(self.program.is_own(self.item).then_some(decision));
        Ok(self.add(ExprKind::Cast(operand), target, at))
    }

    fn is_first_element(&mut self, from: &Ty, to: &Ty) -> bool {
        let (from, is_written) = (self.shallow(from), self.solver.table.var_kind(to).is_none());
        from.head() == Some(Head::Array) && is_written && self.solver.table.unify(&from.args()[0], to)
    }

    fn assign(&mut self, place: &ast::Expr, value: &ast::Expr, at: Loc) -> Result<ExprId> {
        let place = self.plain(place)?;
        self.mark_written(place);
        let value = self.coerced(value, &self.type_of(place))?;
        Ok(self.add(ExprKind::Assign(place, value), Ty::unit(), at))
    }
}
