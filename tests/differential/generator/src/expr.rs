//! Expressions. Each is written so that it can be an operand or a receiver as it stands.

use crate::{
    Generator,
    scope::Access,
    ty::{Int, LONG_ARRAY, Ty, list},
};

/// How much an expression says about its own type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Typing {
    /// The expression settles its whole type, as the receiver of a method must.
    Known,
    /// The expression may show only that it is some integer or some `Option`. Other code settles the rest.
    Open,
}

type Production = fn(&mut Generator, &Ty, Typing) -> Option<String>;

const PRODUCTIONS: &[(u32, Production)] = &[
    (3, |g, ty, typing| Some(g.leaf(ty, typing))),
    (14, Generator::binary),
    (3, Generator::borrowed_operands),
    (4, Generator::shift),
    (4, Generator::division),
    (3, Generator::unary),
    (14, Generator::comparison),
    (6, Generator::cast),
    (14, Generator::construct),
    (2, Generator::update),
    (2, Generator::projection),
    (5, Generator::block_expr),
    (4, Generator::if_expr),
    (4, Generator::match_expr),
    (2, Generator::value_or_jump),
    (8, Generator::question_mark),
    (1, Generator::labelled_block),
    (1, Generator::loop_expr),
    (4, Generator::call),
    (2, Generator::generic_call),
    (4, Generator::overloaded_operator),
    (20, Generator::closure_call),
    (2, Generator::constant),
    (6, Generator::load),
    (12, Generator::template_expr),
];

impl Generator {
    pub(crate) fn expr(&mut self, ty: &Ty, typing: Typing) -> String {
        match self.spend() {
            true => self.produce(PRODUCTIONS, |this, production| production(this, ty, typing)),
            false => self.leaf(ty, typing),
        }
    }

    /// An expression that leaves fuel for others.
    pub(crate) fn operand(&mut self, ty: &Ty, typing: Typing) -> String {
        self.sparing(|this| this.expr(ty, typing))
    }

    /// An expression that is no place, so that to borrow it borrows no variable.
    pub(crate) fn temporary(&mut self, ty: &Ty) -> String {
        format!("({{ {} }})", self.operand(ty, Typing::Known))
    }

    fn leaf(&mut self, ty: &Ty, typing: Typing) -> String {
        if self.one_in(if *ty == Ty::Bool { 20 } else { 4 }) {
            return self.literal(ty, typing);
        }
        if let Some(place) = self.place_of(ty, Access::Read, typing) {
            return place.text;
        }
        // A literal would let the compiler fold the code that is to be tested.
        match self.place_that(Access::Read, Typing::Known, Ty::is_number) {
            Some(number) if ty.is_number() => format!("({} as {ty})", number.text),
            Some(number) if *ty == Ty::Bool => {
                format!("({} {} {})", number.text, self.pick(&["<", ">="]), self.literal(&number.ty, Typing::Open))
            }
            _ if ty.is_scalar() || *ty == Ty::Param => self.literal(ty, typing),
            _ => self.construct_with(ty, typing, &mut Self::leaf),
        }
    }

    /// Two operands of one type, either of which may be the one that says which.
    fn pair(&mut self, ty: &Ty, typing: Typing) -> (String, String) {
        let (left, right) = if self.one_in(3) { (Typing::Open, typing) } else { (typing, Typing::Open) };
        (self.operand(ty, left), self.expr(ty, right))
    }

    pub(crate) fn operator_for(&mut self, ty: &Ty) -> Option<&'static str> {
        self.pick_any(match ty {
            Ty::Int(_) => &["+", "+", "-", "-", "*", "&", "|", "^"],
            Ty::F32 | Ty::F64 => &["+", "+", "-", "-", "*", "*", "/", "/", "%"],
            Ty::Bool => &["&", "|", "^"],
            _ => &[],
        })
    }

    fn binary(&mut self, ty: &Ty, typing: Typing) -> Option<String> {
        let operator = self.operator_for(ty)?;
        let operator = if *ty == Ty::Bool { self.pick(&["&&", "&&", "||", "||", operator]) } else { operator };
        let (left, right) = self.pair(ty, typing);
        Some(format!("({left} {operator} {right})"))
    }

    /// The operators also take references, as in `iter().map(|x| 1.0 - x)`.
    fn borrowed_operands(&mut self, ty: &Ty, typing: Typing) -> Option<String> {
        let operator = self.operator_for(ty)?;
        let borrowed = format!("&{}", self.temporary(ty));
        Some(match self.rng.u32(..5) {
            0 => format!("({} {operator} {borrowed})", self.expr(ty, Typing::Known)),
            1 => format!("({} {operator} {borrowed})", self.literal(ty, typing)),
            2 => format!("({borrowed} {operator} &{})", self.temporary(ty)),
            3 if *ty == Ty::Bool => format!("({borrowed} < &{})", self.temporary(ty)),
            _ => format!("({borrowed} {operator} {})", self.literal(ty, Typing::Open)),
        })
    }

    fn shift(&mut self, ty: &Ty, typing: Typing) -> Option<String> {
        let &Ty::Int(int) = ty else { return None };
        Some(format!("({} {} {})", self.operand(ty, typing), self.pick(&["<<", ">>"]), self.shift_amount(int)))
    }

    pub(crate) fn shift_amount(&mut self, shifted: Int) -> String {
        let ty = self.some_int();
        if self.one_in(2) { self.rng.u32(..shifted.bits).to_string() } else { self.expr(&ty, Typing::Known) }
    }

    fn division(&mut self, ty: &Ty, typing: Typing) -> Option<String> {
        ty.is_int().then(|| format!("({} {} {})", self.operand(ty, typing), self.pick(&["/", "%"]), self.divisor(ty)))
    }

    /// Writes a divisor that is seldom zero, since a panic hides all else that a run computes.
    pub(crate) fn divisor(&mut self, ty: &Ty) -> String {
        match self.rng.u32(..8) {
            0 => self.expr(ty, Typing::Open),
            1..4 => self.pick(&["1", "2", "3", "4", "7", "10", "64", "127"]).to_owned(),
            _ => format!("({} | {})", self.expr(ty, Typing::Open), self.pick(&[1, 1, 2, 64])),
        }
    }

    fn unary(&mut self, ty: &Ty, typing: Typing) -> Option<String> {
        let operator = self.pick_any(match ty {
            Ty::Int(int) if int.is_signed() => &["-", "!"],
            Ty::Int(_) | Ty::Bool => &["!"],
            Ty::F32 | Ty::F64 => &["-"],
            _ => &[],
        })?;
        Some(format!("({operator}{})", self.expr(ty, typing)))
    }

    fn comparison(&mut self, ty: &Ty, _: Typing) -> Option<String> {
        let compared = (*ty == Ty::Bool).then(|| self.some_type())?;
        let (left, right) = match compared.is_scalar() {
            true => self.pair(&compared, Typing::Known),
            false => (self.operand(&compared, Typing::Known), self.frozen(|it| it.expr(&compared, Typing::Known))),
        };
        Some(format!("({left} {} {right})", self.pick(&["==", "!=", "<", "<=", ">", ">="])))
    }

    fn cast(&mut self, ty: &Ty, _: Typing) -> Option<String> {
        let from = match ty {
            Ty::Int(_) => self.some_type_that(Ty::is_scalar)?,
            Ty::F32 | Ty::F64 => self.some_type_that(Ty::is_number)?,
            Ty::Char => return Some(format!("({} as char)", self.expr(&Ty::Int(Int::U8), Typing::Known))),
            _ => return None,
        };
        // A variable's type is settled elsewhere, and not by the cast.
        let variable = self.place_of(&from, Access::Read, Typing::Open).filter(|_| self.one_in(3));
        Some(format!("({} as {ty})", variable.map_or_else(|| self.expr(&from, Typing::Known), |place| place.text)))
    }

    fn construct(&mut self, ty: &Ty, typing: Typing) -> Option<String> {
        (!ty.is_scalar() && *ty != Ty::Param).then(|| self.construct_with(ty, typing, &mut Self::operand))
    }

    pub(crate) fn construct_with(
        &mut self,
        ty: &Ty,
        typing: Typing,
        part: &mut dyn FnMut(&mut Self, &Ty, Typing) -> String,
    ) -> String {
        if let Ty::Array(element, len) = ty {
            if *len >= LONG_ARRAY || self.one_in(4) {
                return format!("[{}; {len}]", part(self, element, typing));
            }
            let telling = self.rng.usize(..len);
            let typing_at = |index| if index == telling { typing } else { Typing::Open };
            return format!("[{}]", list((0..*len).map(|index| part(self, element, typing_at(index)))));
        }
        let variant = self.pick(&ty.variants());
        let path = if typing == Typing::Known { &variant.full_path } else { &variant.path };
        let typing = if matches!(ty, Ty::Adt(_) | Ty::Result(..)) { Typing::Open } else { typing };
        let parts: Vec<_> = variant.fields.iter().map(|field| part(self, field, typing)).collect();
        if !variant.has_names {
            return variant.apply(path, &parts);
        }
        // Fields are evaluated as they are written, not as they were declared.
        let mut fields: Vec<_> = parts.iter().enumerate().map(|(field, part)| format!("f{field}: {part}")).collect();
        self.rng.shuffle(&mut fields);
        format!("({path} {{ {} }})", list(fields))
    }

    fn update(&mut self, ty: &Ty, _: Typing) -> Option<String> {
        let variant = matches!(ty, Ty::Adt(adt) if !adt.is_enum).then(|| ty.variants().remove(0))?;
        let field = self.rng.usize(..variant.fields.len());
        let (value, base) = (self.operand(&variant.fields[field], Typing::Open), self.expr(ty, Typing::Known));
        Some(format!("({} {{ {}: {value}, ..{base} }})", variant.full_path, variant.field_name(field)))
    }

    /// A part of a value that is in no variable.
    fn projection(&mut self, ty: &Ty, _: Typing) -> Option<String> {
        let whole = match self.rng.u32(..3) {
            0 => Ty::Tuple(vec![self.some_type(), ty.clone()]),
            1 => Ty::Array(ty.clone().into(), self.rng.usize(2..5)),
            _ => self.some_type_that(|whole| whole != ty && whole.holds(&|part| part == ty))?,
        };
        let steps = self.steps_to(&whole, |part| part == ty)?;
        Some(self.temporary(&whole) + &self.follow(&steps))
    }
}
