//! Constants, which the compiler evaluates itself. An overflow in one is an error, so they use what cannot overflow.

use crate::{Generator, expr::Typing, ty::Ty};

impl Generator {
    pub(crate) fn constant(&mut self, ty: &Ty, _: Typing) -> Option<String> {
        let value = (!ty.is_generic()).then(|| self.const_expr(ty, 2))?;
        Some(if self.one_in(4) { format!("(const {{ {value} }})") } else { self.declare_const(ty, &value) })
    }

    pub(crate) fn declare_const(&mut self, ty: &Ty, value: &str) -> String {
        let name = self.name("K");
        self.items += &format!("const {name}: {ty} = {value};\n");
        name
    }

    pub(crate) fn const_expr(&mut self, ty: &Ty, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else { return self.literal(ty, Typing::Known) };
        if !ty.is_scalar() {
            return self.construct_with(ty, Typing::Known, &mut |this, part, _| this.const_expr(part, depth));
        }
        let other = self.some_type_that(Ty::is_number).unwrap_or(Ty::F32);
        let (a, b, c) = (self.const_expr(ty, depth), self.const_expr(ty, depth), self.const_expr(&other, depth));
        match (ty, self.rng.u32(..7)) {
            (_, 0) => format!("(if {c} < {} {{ {a} }} else {{ {b} }})", self.literal(&other, Typing::Open)),
            (_, 1) => self.declare_const(ty, &a),
            (_, 2) => {
                let name = self.name("last");
                let body = "let mut i = 1; while i < all.len() { all[0] = all[i]; i += 1; } all[0]";
                self.items += &format!("const fn {name}(mut all: [{ty}; 2]) -> {ty} {{ {body} }}\n");
                format!("{name}([{a}, {b}])")
            }
            (Ty::Int(_) | Ty::F32 | Ty::F64, 3) => format!("({c} as {ty})"),
            (Ty::Int(int), 4) => {
                format!("({a} {} {})", self.pick(&["<<", ">>", "/", "%"]), self.rng.u32(1..int.bits.min(127)))
            }
            (Ty::Int(_), 5) => format!("{a}.wrapping_{}({b})", self.pick(&["add", "sub", "mul"])),
            (Ty::Int(_) | Ty::Bool, _) => format!("({a} {} !{b})", self.pick(&["&", "|", "^"])),
            (Ty::F32 | Ty::F64, _) => format!("({a} {} {b})", self.pick(&["+", "-", "*", "/", "%"])),
            _ => a,
        }
    }
}
