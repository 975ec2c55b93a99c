//! Statements and blocks.

use crate::{
    Generator,
    buffer::CELL,
    expr::Typing,
    scope::{Access, Var},
    ty::Ty,
};

type Production = fn(&mut Generator) -> Option<String>;

const PRODUCTIONS: &[(u32, Production)] = &[
    (8, Generator::let_stmt),
    (3, Generator::open_let),
    (1, Generator::late_let),
    (2, Generator::let_pattern),
    (2, Generator::let_else),
    (6, Generator::assign),
    (7, Generator::compound_assign),
    (1, Generator::destructuring_assign),
    (3, Generator::borrow),
    (3, Generator::closure),
    (4, |g| g.if_expr(&Ty::UNIT, Typing::Known).map(as_statement)),
    (4, |g| g.match_expr(&Ty::UNIT, Typing::Known).map(as_statement)),
    (5, Generator::for_loop),
    (3, Generator::while_loop),
    (3, Generator::buffer_loop),
    (6, Generator::conditional_jump),
    (2, |g| g.call(&Ty::UNIT, Typing::Known).map(|code| code + ";\n")),
    (1, Generator::check),
    (20, Generator::template_stmt),
];

impl Generator {
    pub(crate) fn stmt(&mut self) -> String {
        if self.spend() {
            return self.produce(PRODUCTIONS, |this, production| production(this));
        }
        let mark = self.rng.u32(1..100);
        let trace = self.frame.has_trace.then(|| format!("*h = *h * 31 + {mark};\n"));
        self.compound_assign().filter(|_| !self.one_in(3)).or(trace).unwrap_or_default()
    }

    /// Braces around `statements` statements and a value. It also observes the last `bound` variables of the frame.
    pub(crate) fn block(&mut self, ty: &Ty, typing: Typing, statements: usize, bound: usize) -> String {
        self.scoped(|this| {
            let first = this.frame.vars.len() - bound;
            let mut code: String = (0..statements).map(|_| this.sparing(Self::stmt)).collect();
            code += &this.close_scope(first);
            if *ty != Ty::UNIT {
                code += &this.expr(ty, typing);
            }
            format!("{{\n{code}}}")
        })
    }

    /// A block that has statements if it has no value, and may have some otherwise.
    pub(crate) fn body(&mut self, ty: &Ty, typing: Typing, bound: usize) -> String {
        let statements = usize::from(*ty == Ty::UNIT) + usize::from(self.fuel > 1 && self.one_in(2));
        self.block(ty, typing, statements, bound)
    }

    /// Side effects in the middle of an expression.
    pub(crate) fn block_expr(&mut self, ty: &Ty, typing: Typing) -> Option<String> {
        Some(format!("({})", self.block(ty, typing, 1, 0)))
    }

    fn let_stmt(&mut self) -> Option<String> {
        let (ty, typing) = (self.some_type(), self.pick(&[Typing::Known, Typing::Open]));
        let value = self.expr(&ty, typing);
        Some(self.bind_value(ty, typing, &value))
    }

    pub(crate) fn bind_value(&mut self, ty: Ty, typing: Typing, value: &str) -> String {
        let (name, (keyword, access)) =
            (self.variable_name(), self.pick(&[("", Access::Read), ("mut ", Access::Write)]));
        let annotation = if typing == Typing::Open { format!(": {ty}") } else { String::new() };
        self.frame.bind(Var::new(&name, ty, access));
        format!("let {keyword}{name}{annotation} = {value};\n")
    }

    /// A variable whose type comes from its uses, or from the fallback.
    fn open_let(&mut self) -> Option<String> {
        let number = self.some_type_that(Ty::is_number)?;
        let ty = match self.rng.u32(..6) {
            0 => Ty::Array(number.into(), 3),
            1 => Ty::Tuple(vec![number, self.pick(&[CELL, Ty::F64])]),
            2 => self.pick(&[CELL, Ty::F64]),
            _ => number,
        };
        let (name, value) = (self.name("open"), self.literal(&ty, Typing::Open));
        self.frame.bind(Var { typing: Typing::Open, ..Var::new(&name, ty, Access::Write) });
        Some(format!("let mut {name} = {value};\n"))
    }

    fn late_let(&mut self) -> Option<String> {
        let (ty, condition) = (self.some_type(), self.operand(&Ty::Bool, Typing::Known));
        let (first, second) = (self.operand(&ty, Typing::Known), self.expr(&ty, Typing::Open));
        let name = self.declare(ty, Access::Read);
        Some(format!("let {name};\nif {condition} {{ {name} = {first}; }} else {{ {name} = {second}; }}\n"))
    }

    fn target(&mut self, fits: impl Fn(&Ty) -> bool) -> Option<(String, Ty)> {
        if self.frame.cells == Access::Write && self.one_in(5) {
            return Some((self.cell(), CELL));
        }
        self.sparing(|this| this.place_that(Access::Write, Typing::Open, fits)).map(|place| (place.text, place.ty))
    }

    fn assign(&mut self) -> Option<String> {
        let (place, ty) = self.target(|_| true)?;
        Some(format!("{place} = {};\n", self.expr(&ty, Typing::Open)))
    }

    fn compound_assign(&mut self) -> Option<String> {
        let (place, ty) = self.target(|ty| ty.is_number() || *ty == Ty::Bool)?;
        let (operator, value) = match ty {
            Ty::Int(int) if self.one_in(8) => (self.pick(&["<<", ">>"]), self.shift_amount(int)),
            Ty::Int(_) if self.one_in(8) => (self.pick(&["/", "%"]), self.divisor(&ty)),
            _ => (self.operator_for(&ty)?, self.expr(&ty, Typing::Open)),
        };
        Some(format!("{place} {operator}= {value};\n"))
    }

    fn destructuring_assign(&mut self) -> Option<String> {
        let ((first, first_ty), (second, second_ty)) = (self.target(|_| true)?, self.target(|_| true)?);
        let (a, b) = (self.operand(&first_ty, Typing::Open), self.expr(&second_ty, Typing::Open));
        Some(match first_ty == second_ty {
            true => format!("[{first}, _, {second}] = [{a}, {}, {b}];\n", self.expr(&first_ty, Typing::Known)),
            false => format!("({first}, {second}) = ({a}, {b});\n"),
        })
    }

    /// A reference, perhaps to one of two places, and code that uses it.
    fn borrow(&mut self) -> Option<String> {
        let (operator, access) = self.pick(&[("&", Access::Read), ("&mut ", Access::Write)]);
        let first = self.sparing(|this| this.any_place(access))?;
        let condition = self.operand(&Ty::Bool, Typing::Known);
        let second = self.sparing(|this| this.place_of(&first.ty, access, Typing::Known)).filter(|_| !self.one_in(3));
        self.scoped(|this| {
            let mut reference = format!("{operator}{}", first.text);
            if let Some(second) = second {
                reference = format!("if {condition} {{ {reference} }} else {{ {operator}{} }}", second.text);
                this.frame.lend(&second.root, access);
            }
            this.frame.lend(&first.root, access);
            let name = this.name("r");
            this.frame.bind(Var::reference(&name, first.ty, access));
            Some(format!("{{\nlet {name} = {reference};\n{}\n}}\n", this.block(&Ty::UNIT, Typing::Known, 2, 1)))
        })
    }

    /// A panic that depends on the data, and is rare.
    fn check(&mut self) -> Option<String> {
        let (ty, name) = (self.some_int(), self.name("checked"));
        let value = self.expr(&ty, Typing::Known);
        let check = self.pick(&[
            "assert!(X % 32 != 21);",
            "assert!(X % 32 != 21, \"{X} is {:#x}\", X);",
            "assert_ne!(X % 32, 21);",
            "assert_eq!(X % 32 == 21, false, \"at {}\", X);",
            "if X % 32 == 21 { panic!(\"{X:?}\") }",
            "if X % 32 == 21 { unreachable!() }",
        ]);
        Some(format!("let {name} = {value};\n{}\n", check.replace('X', &name)))
    }
}

/// An `if` or a `match`, without its parentheses.
fn as_statement(expr: String) -> String {
    format!("{}\n", &expr[1..expr.len() - 1])
}
