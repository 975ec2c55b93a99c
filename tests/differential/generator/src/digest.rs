//! Mixes values into the trace, which is what the two compilers must agree on.

use crate::{
    Generator,
    ty::{LONG_ARRAY, Ty},
};

impl Generator {
    /// Writes a statement that adds the value at `place` to the trace. `place` has no side effects.
    pub(crate) fn observe(&mut self, place: &str, ty: &Ty) -> Option<String> {
        (self.frame.has_trace && !ty.is_generic()).then(|| format!("*h = *h * 31 + {};\n", self.digest(place, ty)))
    }

    /// A `u64` that depends on every bit of the value, but is the same for all NaNs.
    pub(crate) fn digest(&mut self, value: &str, ty: &Ty) -> String {
        if matches!(ty, Ty::Bool | Ty::Char) || matches!(ty, Ty::Int(int) if int.bits <= 64) {
            return format!("({value} as u64)");
        }
        let number = self.digests.iter().position(|known| known == ty).unwrap_or_else(|| {
            let body = self.digest_body(ty);
            self.items += &format!("fn digest{}(x: {ty}) -> u64 {{ {body} }}\n", self.digests.len());
            self.digests.push(ty.clone());
            self.digests.len() - 1
        });
        format!("digest{number}({value})")
    }

    fn digest_body(&mut self, ty: &Ty) -> String {
        match ty {
            Ty::Int(_) => "x as u64 + (x >> 64) as u64 * 5".to_owned(),
            Ty::F32 | Ty::F64 => "if x != x { 1 } else { x.to_bits() as u64 }".to_owned(),
            Ty::Array(element, len) if *len >= LONG_ARRAY => {
                format!("let mut d = 0; for i in 0..{len} {{ d = d * 7 + {}; }} d", self.digest("x[i]", element))
            }
            Ty::Array(element, len) => {
                let digests = (0..*len).map(|index| self.digest(&format!("x[{index}]"), element));
                digests.fold("0".to_owned(), mix)
            }
            _ => {
                let arms = ty.variants().into_iter().enumerate().map(|(position, variant)| {
                    let names: Vec<_> = (0..variant.fields.len()).map(|field| format!("x{field}")).collect();
                    let digests = names.iter().zip(&variant.fields).map(|(name, ty)| self.digest(name, ty));
                    format!("{} => {}, ", variant.apply(&variant.path, &names), digests.fold(position.to_string(), mix))
                });
                format!("match x {{ {}}}", arms.collect::<String>())
            }
        }
    }
}

fn mix(earlier: String, digest: String) -> String {
    format!("({earlier} * 7 + {digest})")
}
