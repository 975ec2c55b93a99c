//! The conditions that tuning adds.

use crate::ir::*;

#[derive(Clone, Copy)]
pub(super) enum Requirement {
    /// An integer, or a buffer's address, must be a multiple of this number.
    Multiple(ParamId, u64),
    /// An integer must be this number.
    Equal(ParamId, u64),
    /// A buffer must span at most this many bytes, from its first element to the end of its last.
    Extent(ParamId, u64),
}

impl Requirement {
    pub(super) fn add_to(self, conditions: &mut Conditions, kernel: &Kernel) {
        let mut term = |term| conditions.terms.alloc(term);
        let (test, text) = match self {
            Self::Multiple(param, of) => {
                let (value, divisor, name) =
                    (term(Term::Param(param)), term(Term::Const(of.into())), &kernel.params[param].name);
                let quotient = term(Term::Div(value, divisor));
                let text = match kernel.params[param].kind {
                    ParamKind::Scalar(_) => format!("{name} % {of} == 0"),
                    ParamKind::Buffer { .. } => format!("`{name}` starts at a multiple of {of} bytes"),
                };
                (Test::AtMost(value, term(Term::Mul(quotient, divisor))), text)
            }
            Self::Equal(param, number) => {
                let (value, wanted) = (term(Term::Param(param)), term(Term::Const(number.into())));
                let test = Test::All(vec![Test::AtMost(value, wanted), Test::AtMost(wanted, value)]);
                (test, format!("{} == {number}", kernel.params[param].name))
            }
            Self::Extent(buffer, bytes) => {
                let contents = kernel.contents.iter().find(|it| kernel.def(it.start) == Def::Param(buffer));
                let Contents { element_size, lens, strides, .. } = contents.expect("each buffer is described");
                let (one, most) = (term(Term::Const(1)), bytes / element_size.max(&1));
                let mut elements = one;
                for (axis, &len) in lens.iter().enumerate() {
                    let (len, stride) =
                        (term(Term::Param(len)), strides.get(axis).map_or(one, |&it| term(Term::Param(it))));
                    let last = term(Term::Sub(len, one));
                    let span = term(Term::Mul(last, stride));
                    elements = term(Term::Add(elements, span));
                }
                let text = format!("`{}` spans at most {most} elements", kernel.params[buffer].name);
                (Test::AtMost(elements, term(Term::Const(most.into()))), text)
            }
        };
        if conditions.required.iter().all(|known| known.text != text) {
            conditions.required.push(Condition { test, at: kernel.at, text });
        }
    }
}
