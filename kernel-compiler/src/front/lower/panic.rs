//! Checks and panics, with the messages that the host will format.

use super::{Flow, Leaves, Lowerer, Stop, place::Place};
use crate::{
    front::{
        ast::Piece,
        error::Refusal,
        ty::{Prim, Ty},
        typed::ExprId,
    },
    ir::{Compare, Exit, Op, PanicKind, PanicSite, Value},
};

impl Lowerer<'_> {
    fn panic(&mut self, kind: PanicKind, format: &str, values: Vec<Value>) -> Exit {
        let (kernel, at) = (&mut self.builder.kernel, self.builder.at);
        let types = values.iter().map(|&value| kernel.ty(value)).collect();
        Exit::Panic { site: kernel.panics.alloc(PanicSite { at, kind, format: format.into(), values: types }), values }
    }

    pub(super) fn panic_if(&mut self, cond: Value, message: &str) -> Flow<()> {
        self.exit_if(cond, |this| this.panic(PanicKind::Other, message, Vec::new()))
    }

    pub(super) fn check_index(&mut self, index: Value, len: Value) -> Flow<()> {
        let is_outside = self.builder.op(Op::Compare(Compare::Ge, index, len));
        let format = "index out of bounds: the len is {0} but the index is {1}";
        self.exit_if(is_outside, |this| this.panic(PanicKind::Bounds, format, vec![len, index]))
    }

    /// Each argument is a reference to what is shown.
    pub(super) fn panic_expr(&mut self, kind: PanicKind, pieces: &[Piece], args: &[ExprId]) -> Flow<Leaves> {
        let places = args.iter().map(|&arg| self.shown(arg)).collect::<Flow<Vec<_>>>()?;
        let (mut format, mut values, at) = (String::new(), Vec::new(), self.builder.at);
        let escape = |text: &str| text.replace('{', "{{").replace('}', "}}");
        // The library shows what it can of a user's value, as in `Result::unwrap`.
        let in_library = self.program.is_library(self.frame().item);
        for piece in pieces {
            match piece {
                Piece::Text(text) => format += &escape(text),
                Piece::Value { index, spec, optional } => match (&places[*index], &places[*index].layout.ty) {
                    (place, Ty::Prim(prim)) if *prim != Prim::Char => {
                        format += &format!("{{{}:{spec}}}", values.len());
                        values.extend(self.read(place)?);
                    }
                    (place, ty) if ty.pointee().is_some() && !(*optional || in_library && spec == "?") => {
                        let number = self.read(place)?[0];
                        let number = self.builder.kernel.as_const(number).filter(|_| spec.is_empty());
                        format +=
                            &escape(&self.strings[number.ok_or_else(|| Refusal::FormatString.at(at))?.bits() as usize]);
                    }
                    _ if *optional || in_library => format += "..",
                    (_, ty) => return Err(Refusal::FormatType(self.program.show(ty, None)).at(at).into()),
                },
            }
        }
        if values.len() > PanicSite::MAX_VALUES {
            return Err(Refusal::FormatValues(PanicSite::MAX_VALUES).at(at).into());
        }
        Err(Stop::Exit(self.panic(kind, &format, values)))
    }

    /// What an argument refers to, through every reference but that of a `&str`.
    fn shown(&mut self, arg: ExprId) -> Flow<Place> {
        let mut place = match self.frame().body.exprs[arg].kind {
            crate::front::typed::ExprKind::Borrow(place) => self.place(place)?,
            _ => self.place(arg)?,
        };
        while let Some(pointee) = place.layout.ty.pointee().filter(|ty| **ty != Ty::Prim(Prim::Str)) {
            if place.layout.ty.as_ref().is_none() {
                return Err(Refusal::FormatType(self.program.show(&place.layout.ty, None)).at(self.builder.at).into());
            }
            place = Place::behind(&self.read(&place)?, self.layout(pointee)?);
        }
        Ok(place)
    }
}
