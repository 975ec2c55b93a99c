//! Expressions and statements.

use super::{Printer, list, name, pat::Types};
use crate::{
    front::{
        syntax::ast::Piece,
        types::{
            ty::{Head, Mutability, Ty},
            typed::*,
        },
    },
    ir::{Output, Unroll},
};

impl Printer<'_> {
    pub(super) fn expr(&self, id: ExprId) -> String {
        let Expr { kind, ty, .. } = &self.body.exprs[id];
        let after = |word: String, value: Option<ExprId>| match value {
            Some(value) => format!("{word} {}", self.expr(value)),
            None => word,
        };
        match *kind {
            ExprKind::Literal(ref literal) => match literal {
                Literal::Bool(value) => value.to_string(),
                Literal::InConstant => "in_constant".to_owned(),
                Literal::Char(value) => format!("{value:?}"),
                Literal::Str(value) => format!("{value:?}"),
                Literal::Int(value, _) => format!("{value}{}", self.show(ty)),
                Literal::Float(digits, _) => format!("{}{}", digits.trim_end_matches('.'), self.show(ty)),
            },
            ExprKind::Local(local) => self.local(local),
            ExprKind::Const(item, ref args, _) => {
                name(self.program, item, &Vec::from_iter(args.iter().map(|ty| self.concrete(ty))))
            }
            ExprKind::ConstParam(index) => format!("{}{}", self.show(&Ty::Param(index)), self.show(ty)),
            ExprKind::Function => match self.concrete(ty) {
                Ty::App(Head::Fn(item), args) => name(self.program, item, &args),
                Ty::App(Head::Constructor(item, variant), _) => self.variant_path(item, variant),
                ty => self.show(&ty),
            },
            ExprKind::Aggregate { variant, ref fields, rest } => {
                let fields = fields.iter().map(|&(field, value)| (field, self.expr(value))).collect();
                self.aggregate(&self.concrete(ty), variant, fields, rest.map(|it| format!("..{}", self.expr(it))))
            }
            ExprKind::Repeat(value) => format!("[{}; {}]", self.expr(value), self.show(&self.concrete(ty).args()[1])),
            ExprKind::Field(base, field) => match self.concrete(&self.body.exprs[base].ty).head() {
                Some(Head::Adt(adt)) => {
                    format!("{}.{}", self.operand(base), self.program.adt(adt).variants[0].fields[field as usize].0)
                }
                _ => format!("{}.{field}", self.operand(base)),
            },
            ExprKind::Index(base, index, _) => format!("{}[{}]", self.operand(base), self.expr(index)),
            ExprKind::Deref(pointer, _) => format!("*{}", self.prefixed(pointer)),
            ExprKind::Borrow(place) => {
                let is_mutable =
                    matches!(ty.head(), Some(Head::Ref(Mutability::Mutable) | Head::Ptr(Mutability::Mutable)));
                format!("&{}{}", if is_mutable { "mut " } else { "" }, self.prefixed(place))
            }
            ExprKind::Unsize(value) | ExprKind::Cast(value) => format!("{} as {}", self.prefixed(value), self.show(ty)),
            ExprKind::Never(value) | ExprKind::Copy(value) => self.expr(value),
            ExprKind::Unary(op, value) => {
                format!("{}{}", if op == UnaryOp::Neg { '-' } else { '!' }, self.prefixed(value))
            }
            ExprKind::Binary(op, a, b) => format!("{} {} {}", self.prefixed(a), symbol(op), self.prefixed(b)),
            ExprKind::Logical(op, a, b) => {
                format!("{} {} {}", self.prefixed(a), if op == LogicalOp::And { "&&" } else { "||" }, self.prefixed(b))
            }
            ExprKind::Assign(place, value) => format!("{} = {}", self.expr(place), self.expr(value)),
            ExprKind::AssignOp(op, place, value) => {
                format!("{} {}= {}", self.expr(place), symbol(op), self.expr(value))
            }
            ExprKind::Call(callee, ref args) => format!("{}({})", self.operand(callee), list(self.all(args))),
            ExprKind::ConstBlock(block) => format!("const {}", self.expr(block)),
            ExprKind::Closure(index) => {
                let Closure { params, body, is_move, .. } = &self.body.closures[index as usize];
                let inputs = ty.args().first().map_or(&[][..], Ty::args);
                let params = params.iter().enumerate().map(|(at, &pat)| self.pat(pat, inputs.get(at), Types::Shown));
                format!("{}|{}| {}", if *is_move { "move " } else { "" }, list(params), self.expr(*body))
            }
            ExprKind::Block { label, ref stmts, tail } => self.for_loop(stmts, tail).unwrap_or_else(|| {
                let lines = stmts.iter().map(|stmt| self.stmt(stmt)).chain(tail.map(|tail| self.expr(tail)));
                label.map(|label| self.label(label)).unwrap_or_default() + &block(lines)
            }),
            ExprKind::Let(pat, value) => format!("let {} = {}", self.pat_for(pat, value), self.expr(value)),
            ExprKind::If(cond, then, otherwise) => {
                let otherwise = otherwise.map(|it| format!(" else {}", self.braced(it))).unwrap_or_default();
                format!("if {} {}{otherwise}", self.expr(cond), self.braced(then))
            }
            ExprKind::Match(value, ref arms) => {
                let arms = arms.iter().map(|Arm { pat, guard, body }| {
                    let guard = guard.map(|guard| format!(" if {}", self.expr(guard))).unwrap_or_default();
                    format!("{}{guard} => {},", self.pat_for(*pat, value), self.expr(*body))
                });
                format!("match {} {}", self.expr(value), block(arms))
            }
            ExprKind::Loop { label, unroll, body } => {
                format!("{}loop {}", self.loop_start(label, unroll), self.braced(body))
            }
            ExprKind::Break(label, value) => after(format!("break 'l{}", label.0), value),
            ExprKind::Continue(label) => format!("continue 'l{}", label.0),
            ExprKind::Return(value) => after("return".to_owned(), value),
            ExprKind::Panic(_, ref message, ref values) => self.formatted("panic", message, values),
            ExprKind::Print(Output::Stdout, ref message, ref values) => self.formatted("print", message, values),
            ExprKind::Print(Output::Stderr, ref message, ref values) => self.formatted("eprint", message, values),
            ExprKind::Ptx(_, ref inputs) => {
                format!("ptx!({})", list(["..".to_owned()].into_iter().chain(self.all(inputs))))
            }
        }
    }

    /// Prints an expression as a block.
    pub(super) fn braced(&self, id: ExprId) -> String {
        let text = self.expr(id);
        let is_block = matches!(self.written(id), ExprKind::Block { .. }) && text.starts_with('{');
        if is_block { text } else { block([text].into_iter()) }
    }

    pub(super) fn local(&self, local: LocalId) -> String {
        let name = &self.body.locals[local.0 as usize].0.name;
        if name.is_empty() { format!("_{}", local.0) } else { name.to_string() }
    }

    /// Gives an expression without the implicit conversions around it.
    fn written(&self, id: ExprId) -> &ExprKind {
        match self.body.exprs[id].kind {
            ExprKind::Never(inner) | ExprKind::Copy(inner) => self.written(inner),
            ref kind => kind,
        }
    }

    /// Prints the operand of a prefix or infix operator, in parentheses if it needs them.
    fn prefixed(&self, id: ExprId) -> String {
        use ExprKind::*;
        if matches!(self.written(id), Deref(..) | Borrow(_) | Unary(..) | Let(..)) {
            self.expr(id)
        } else {
            self.operand(id)
        }
    }

    /// Prints the base of a field access, an index or a call, in parentheses if it needs them.
    fn operand(&self, id: ExprId) -> String {
        use ExprKind::*;
        match self.written(id) {
            Literal(_) | Local(..) | Const(..) | ConstParam(_) | Function | Aggregate { .. } | Repeat(_) => {
                self.expr(id)
            }
            Field(..) | Index(..) | Call(..) => self.expr(id),
            _ => format!("({})", self.expr(id)),
        }
    }

    fn all(&self, values: &[ExprId]) -> Vec<String> {
        values.iter().map(|&value| self.expr(value)).collect()
    }

    fn pat_for(&self, pat: PatId, value: ExprId) -> String {
        self.pat(pat, Some(&self.body.exprs[value].ty), Types::Shown)
    }

    fn stmt(&self, stmt: &Stmt) -> String {
        match *stmt {
            Stmt::Let { pat, init: None, .. } => format!("let {};", self.pat(pat, None, Types::Shown)),
            Stmt::Let { pat, init: Some(init), otherwise } => {
                let otherwise = otherwise.map(|it| format!(" else {}", self.braced(it))).unwrap_or_default();
                format!("let {} = {}{otherwise};", self.pat_for(pat, init), self.expr(init))
            }
            Stmt::Expr(value) => {
                use ExprKind::*;
                let ends_itself = matches!(self.written(value), Block { .. } | If(..) | Match(..) | Loop { .. });
                self.expr(value) + if ends_itself { "" } else { ";" }
            }
        }
    }

    /// Prints a block as the `for` loop that the parser desugared into it, if it is one.
    fn for_loop(&self, stmts: &[Stmt], tail: Option<ExprId>) -> Option<String> {
        let &[Stmt::Let { init: Some(init), .. }] = stmts else { return None };
        let &ExprKind::Loop { label, unroll, body } = self.written(tail?) else { return None };
        let ExprKind::Match(attempt, arms) = self.written(body) else { return None };
        let (ExprKind::Call(_, values), ExprKind::Call(callee, _)) = (self.written(init), self.written(*attempt))
        else {
            return None;
        };
        let Head::Fn(callee) = self.body.exprs[*callee].ty.head()? else { return None };
        if !self.program.is_library(callee) || &*self.program.item(callee).name != "__attempt" {
            return None;
        }
        let Arm { pat, body, .. } = arms.get(1)?;
        let &[item] = &self.body.pats[*pat].kind.parts()[..] else { return None };
        let item = self.pat(item, self.body.exprs[*attempt].ty.args().first(), Types::Shown);
        Some(format!("{}for {item} in {} {}", self.loop_start(label, unroll), self.expr(values[0]), self.braced(*body)))
    }

    fn loop_start(&self, label: LabelId, unroll: Unroll) -> String {
        let attribute = match unroll {
            Unroll::Auto => String::new(),
            Unroll::Full => "#[unroll] ".to_owned(),
            Unroll::By(times) => format!("#[unroll({times})] "),
        };
        attribute + &self.label(label)
    }

    /// Prints a label, or nothing if no jump names it. The two jumps of a desugared `for` do not count.
    fn label(&self, label: LabelId) -> String {
        let own =
            self.body.exprs.values().find(|it| matches!(it.kind, ExprKind::Loop { label: own, .. } if own == label));
        let is_while = |it: &Expr| matches!(it.kind, ExprKind::Loop { body, .. } if matches!(self.written(body), ExprKind::If(..)));
        let hidden_at = own.filter(|it| !is_while(it)).map(|it| it.at);
        let names_it = |it: &Expr| matches!(it.kind, ExprKind::Break(to, _) | ExprKind::Continue(to) if to == label);
        let is_named = self.body.exprs.values().any(|it| names_it(it) && Some(it.at) != hidden_at);
        if is_named { format!("'l{}: ", label.0) } else { String::new() }
    }

    fn formatted(&self, name: &str, message: &Message, values: &[ExprId]) -> String {
        let format = message.iter().map(|piece| match piece {
            Piece::Text(text) => text.replace('{', "{{").replace('}', "}}"),
            Piece::Value { index, spec, .. } if spec.is_empty() => format!("{{{index}}}"),
            Piece::Value { index, spec, .. } => format!("{{{index}:{spec}}}"),
        });
        format!("{name}!({})", list([format!("{:?}", format.collect::<String>())].into_iter().chain(self.all(values))))
    }
}

fn block(items: impl Iterator<Item = String>) -> String {
    let lines: String = items.map(|item| format!("    {}\n", item.replace('\n', "\n    "))).collect();
    if lines.is_empty() { "{}".to_owned() } else { format!("{{\n{lines}}}") }
}

fn symbol(op: BinaryOp) -> &'static str {
    use BinaryOp::*;
    match op {
        Add => "+",
        Sub => "-",
        Mul => "*",
        Div => "/",
        Rem => "%",
        BitAnd => "&",
        BitOr => "|",
        BitXor => "^",
        Shl => "<<",
        Shr => ">>",
        Eq => "==",
        Ne => "!=",
        Lt => "<",
        Le => "<=",
        Gt => ">",
        Ge => ">=",
    }
}
