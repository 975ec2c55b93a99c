//! Lowers each kind of expression, as a value or as a place.

use super::{Flow, Leaves, Lowerer, Stop, place::Place};
use crate::{
    front::{
        error::{Expected, Refusal},
        types::{
            layout::Shape,
            ty::{Head, Prim, Ty},
            typed::*,
        },
    },
    ir::{Const, Exit, Scalar, Space, Value},
};

/// How many expressions may be open at once, across inlined calls, so that the compiler's stack holds them.
const MAX_DEPTH: usize = 1500;
const MAX_VALUES: usize = 500_000;

impl Lowerer<'_> {
    /// Runs `lower` at the expression's place in the source, if it is the user's.
    pub(super) fn at<T>(&mut self, expr: &Expr, lower: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        let (outer, kernel) = (self.builder.at, &self.builder.kernel);
        if self.depth == MAX_DEPTH {
            return Err(Refusal::CallDepth.at(outer).into());
        }
        if kernel.values.len() + kernel.labels.len() > MAX_VALUES {
            return Err(Refusal::KernelSize(MAX_VALUES).at(kernel.at).into());
        }
        if !self.program.is_library(self.frame().item) {
            self.builder.at = expr.at;
        }
        self.depth += 1;
        let result = lower(self);
        self.depth -= 1;
        self.builder.at = outer;
        result
    }

    pub(super) fn value(&mut self, id: ExprId) -> Flow<Leaves> {
        let body = self.body();
        let expr = &body.exprs[id];
        let value = self.at(expr, |this| this.dispatch(id, &expr.kind))?;
        if expr.ty == Ty::Never { Err(Stop::Exit(Exit::Unreachable)) } else { Ok(value) }
    }

    pub(super) fn scalar(&mut self, id: ExprId) -> Flow<Value> {
        match self.value(id)?[..] {
            [value] => Ok(value),
            _ => Err(Expected::Value.at(self.builder.at).into()),
        }
    }

    fn dispatch(&mut self, id: ExprId, kind: &ExprKind) -> Flow<Leaves> {
        match kind {
            ExprKind::Local(..)
            | ExprKind::Const(..)
            | ExprKind::ConstBlock(_)
            | ExprKind::Field(..)
            | ExprKind::Index(..)
            | ExprKind::Deref(..) => self.place(id).and_then(|place| self.read(&place)),
            ExprKind::Literal(literal) => self.literal(literal, id),
            ExprKind::ConstParam(index) => self.const_param(*index, id),
            ExprKind::Function => Ok(Vec::new()),
            ExprKind::Aggregate { variant, fields, rest } => self.aggregate(id, *variant, fields, *rest),
            ExprKind::Repeat(element) => self.repeated(id, *element),
            ExprKind::Borrow(place) if matches!(self.frame().body.exprs[id].ty.head(), Some(Head::Ptr(_))) => {
                self.place_in_whole(*place).and_then(|place| self.borrow(&place))
            }
            ExprKind::Borrow(place) => self.place(*place).and_then(|place| self.borrow(&place)),
            ExprKind::Unsize(pointer) => self.unsize(*pointer),
            ExprKind::Never(operand) => self.value(*operand).and(Err(Stop::Exit(Exit::Unreachable))),
            ExprKind::Copy(operand) => self.value(*operand),
            ExprKind::Cast(operand) => self.cast_expr(*operand, id),
            ExprKind::Unary(op, operand) => self.unary(*op, *operand),
            ExprKind::Binary(op, left, right) => self.binary(*op, *left, *right),
            ExprKind::Logical(..) | ExprKind::Let(..) => self.test_as_value(id),
            ExprKind::Assign(place, value) => self.assign(*place, *value),
            ExprKind::AssignOp(op, place, value) => self.assign_op(*op, *place, *value),
            ExprKind::Call(callee, args) => self.call_expr(*callee, args),
            ExprKind::Closure(index) => self.closure(id, *index),
            ExprKind::Block { label, stmts, tail } => self.block_expr(*label, stmts, *tail),
            ExprKind::If(cond, then, otherwise) => self.if_(*cond, *then, *otherwise),
            ExprKind::Match(value, arms) => self.match_(*value, arms),
            ExprKind::Loop { label, unroll, body } => self.loop_(*label, *unroll, *body),
            ExprKind::Break(label, value) => self.leave(self.frame().labels[label].end, *value),
            ExprKind::Continue(label) => match self.frame().labels[label].start {
                Some(start) => self.leave(start, None),
                None => Err(Expected::Label.at(self.builder.at).into()),
            },
            ExprKind::Return(value) => self.leave(self.frame().returns, *value),
            ExprKind::Panic(kind, message, values) => self.panic_expr(*kind, message, values),
            ExprKind::Print(output, message, values) => self.print(*output, message, values),
            ExprKind::Ptx(ptx, inputs) => self.assembly(ptx, inputs, id),
        }
    }

    /// Whether more than one place in the code may give the variable its value, as each copy of a guard does.
    pub(super) fn is_assigned(&self, local: LocalId) -> bool {
        self.frame().body.locals[local.0 as usize].0.is_assigned || !self.frame().alternatives.is_empty()
    }

    pub(super) fn variable_memory(&mut self, local: LocalId) -> Flow<Place> {
        let body = self.body();
        let (declared, ty) = &body.locals[local.0 as usize];
        if let Some(place) = self.frame().locals.get(&local).filter(|_| self.is_assigned(local)) {
            return Ok(place.clone());
        }
        let layout = self.layout(&self.concrete(ty)?)?;
        let place = self.allocate(&declared.name, Space::Local, &layout);
        self.frame_mut().locals.insert(local, place.clone());
        Ok(place)
    }

    fn literal(&mut self, literal: &Literal, id: ExprId) -> Flow<Leaves> {
        let (ty, at) = (self.scalar_type(id)?, self.builder.at);
        let constant = match literal {
            Literal::Bool(value) => Const::bool(*value),
            Literal::InConstant => Const::bool(self.is_constant),
            Literal::Char(value) => Const::u32((*value).into()),
            Literal::Int(value, _) => Const::new(ty, *value),
            Literal::Float(digits, _) => {
                let parsed =
                    if ty == Scalar::F32 { digits.parse().map(Const::f32) } else { digits.parse().map(Const::f64) };
                parsed.map_err(|_| Refusal::Literal.at(at))?
            }
            Literal::Str(text) => {
                self.strings.push(text.clone());
                Const::u32(self.strings.len() as u32 - 1)
            }
        };
        Ok(vec![self.builder.constant(constant)])
    }

    fn scalar_type(&self, id: ExprId) -> Flow<Scalar> {
        match self.type_of(id)? {
            Ty::Prim(prim) => Ok(prim.scalar()),
            ty if ty.pointee() == Some(&Ty::Prim(Prim::Str)) => Ok(Prim::Str.scalar()),
            _ => Err(Expected::Value.at(self.builder.at).into()),
        }
    }

    fn const_param(&mut self, index: u32, id: ExprId) -> Flow<Leaves> {
        let Ty::Const(value) = self.frame().args[index as usize] else {
            return Err(Expected::Value.at(self.builder.at).into());
        };
        let ty = self.scalar_type(id)?;
        Ok(vec![self.builder.constant(Const::new(ty, value as u128))])
    }

    fn aggregate(&mut self, id: ExprId, variant: u32, fields: &[(u32, ExprId)], rest: Option<ExprId>) -> Flow<Leaves> {
        let mut values =
            fields.iter().map(|&(field, expr)| Ok((field, self.value(expr)?))).collect::<Flow<Vec<_>>>()?;
        let layout = self.layout_of(id)?;
        if let Some(rest) = rest {
            let rest = self.place(rest)?;
            for field in (0..layout.fields().len() as u32).filter(|field| fields.iter().all(|it| it.0 != *field)) {
                values.push((field, self.read(&rest.field(field as usize))?));
            }
        }
        self.variant(&layout, variant, values)
    }

    fn repeated(&mut self, id: ExprId, element: ExprId) -> Flow<Leaves> {
        let (value, layout) = (self.value(element)?, self.layout_of(id)?);
        let Shape::Array(_, len) = layout.shape else { return Err(Expected::Sequence.at(self.builder.at).into()) };
        if !layout.is_large() {
            return Ok(value.repeat(len as usize));
        }
        let array = self.temporary(&layout);
        self.repeat(len, |this, index| this.element(&array, index).and_then(|element| this.write(&element, &value)))?;
        self.borrow(&array)
    }

    fn unsize(&mut self, pointer: ExprId) -> Flow<Leaves> {
        let base = self.scalar(pointer)?;
        match self.type_of(pointer)?.pointee() {
            Some(Ty::App(Head::Array, args)) if let Ty::Const(len) = args[1] => Ok(vec![base, self.u64(len as u64)]),
            _ => Err(Expected::Sequence.at(self.builder.at).into()),
        }
    }

    fn assign(&mut self, place: ExprId, value: ExprId) -> Flow<Leaves> {
        let value = self.value(value)?;
        let place = self.place(place)?;
        self.write(&place, &value).map(|()| Vec::new())
    }
}
