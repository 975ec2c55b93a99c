//! The kernel's by-value parameter, which the host lays out and the kernel has to read back.

use crate::{
    Generator,
    expr::Typing,
    ty::{LONG_ARRAY, Ty},
};

impl Generator {
    pub(crate) fn declare_param(&mut self) -> Ty {
        let is_short = |ty: &Ty| !ty.holds(&|part| matches!(part, Ty::Array(_, len) if *len >= LONG_ARRAY));
        let ty = self.palette.iter().rfind(|ty| is_short(ty)).expect("the first is an integer").clone();
        let value = self.derived_from_k(&ty);
        self.items += &format!("pub type Param = {ty};\npub fn make_param(k: i32) -> Param {{ {value} }}\n");
        ty
    }

    fn derived_from_k(&mut self, ty: &Ty) -> String {
        let test = format!("(k & {} == 0)", self.pick(&[1, 2, 4]));
        match ty {
            Ty::Bool => test,
            Ty::Char => "(k as u8 as char)".to_owned(),
            _ if ty.is_number() => format!("(k as {ty} * {})", self.literal(ty, Typing::Open)),
            _ => {
                let mut value =
                    || self.construct_with(ty, Typing::Open, &mut |this, part, _| this.derived_from_k(part));
                if ty.is_enum() { format!("(if {test} {{ {} }} else {{ {} }})", value(), value()) } else { value() }
            }
        }
    }
}
