//! Messages: the text that the host will format, and the numbers that a thread sends for it.

use std::slice;

use super::{Flow, Lowerer, place::Place};
use crate::{
    front::{
        error::Refusal,
        syntax::ast::Piece,
        types::{
            layout::Shape,
            ty::{Head, Prim, Ty},
            typed::{ExprId, ExprKind},
        },
    },
    ir::Value,
};

/// A format string whose arguments are all numbered, and those arguments.
#[derive(Default)]
pub(super) struct Message {
    pub(super) format: String,
    pub(super) values: Vec<Value>,
}

impl Message {
    fn push_text(&mut self, text: &str) {
        self.format += &text.replace('{', "{{").replace('}', "}}");
    }
}

impl Lowerer<'_> {
    /// Lowers a format string with at most `limit` numbers to show. Each argument is a reference to the value shown.
    pub(super) fn message(&mut self, pieces: &[Piece], args: &[ExprId], limit: usize) -> Flow<Message> {
        let places = args.iter().map(|&arg| self.shown(arg)).collect::<Flow<Vec<_>>>()?;
        let (mut message, at) = (Message::default(), self.builder.at);
        // The library shows what it can of a user's value, as in `Result::unwrap`.
        let in_library = self.program.is_library(self.frame().item);
        for piece in pieces {
            let (place, spec, optional) = match piece {
                Piece::Text(text) => {
                    message.push_text(text);
                    continue;
                }
                Piece::Value { index, spec, optional } => (&places[*index], spec, *optional),
            };
            let (ty, is_optional) = (&place.layout.ty, optional || in_library);
            let is_list = !is_optional && is_made_of_numbers(ty) && !place.layout.is_large();
            if is_number(ty) || is_list {
                self.push_numbers(&mut message, place, spec, 0)?;
            } else if ty.pointee().is_some() && !(optional || in_library && spec == "?") {
                let number = self.read(place)?[0];
                let number = self.builder.kernel.as_const(number).filter(|_| spec.is_empty());
                message.push_text(&self.strings[number.ok_or_else(|| Refusal::FormatString.at(at))?.bits() as usize]);
            } else if is_optional {
                message.push_text("..");
            } else {
                return Err(Refusal::FormatType(self.program.show(ty, None)).at(at).into());
            }
        }
        if message.values.len() > limit {
            return Err(Refusal::FormatValues(limit).at(at).into());
        }
        Ok(message)
    }

    /// Shows a number, or an array or a tuple that is inside `depth` others.
    fn push_numbers(&mut self, message: &mut Message, place: &Place, spec: &str, depth: usize) -> Flow<()> {
        let is_pretty = is_alternate(spec);
        let (parts, open, close): (Vec<_>, _, _) = match &place.layout.shape {
            Shape::Array(element, len) => {
                let part = |index| place.part(element.clone(), index * element.size, index * element.leaves);
                ((0..*len).map(part).collect(), "[", "]")
            }
            Shape::Fields { fields, .. } => {
                let parts = (0..fields.len()).map(|position| place.field(position));
                (parts.collect(), "(", if fields.len() == 1 && !is_pretty { ",)" } else { ")" })
            }
            Shape::Scalar(_) | Shape::Slice(_) => {
                // In `{0:}>`, rustc would take the brace for a fill character.
                let colon = if spec.is_empty() { "" } else { ":" };
                message.format += &format!("{{{}{colon}{spec}}}", message.values.len());
                message.values.extend(self.read(place)?);
                return Ok(());
            }
        };
        let new_line = |depth| if is_pretty { format!("\n{}", "    ".repeat(depth)) } else { String::new() };
        message.push_text(open);
        for (position, part) in parts.iter().enumerate() {
            message.push_text(if position == 0 || is_pretty { "" } else { ", " });
            message.push_text(&new_line(depth + 1));
            self.push_numbers(message, part, spec, depth + 1)?;
            message.push_text(if is_pretty { "," } else { "" });
        }
        message.push_text(&new_line(depth));
        message.push_text(close);
        Ok(())
    }

    /// Gives the place that an argument refers to, through every reference but that of a `&str`.
    fn shown(&mut self, arg: ExprId) -> Flow<Place> {
        let mut place = match self.frame().body.exprs[arg].kind {
            ExprKind::Borrow(place) => self.place(place)?,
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

/// Tells whether a placeholder's spec has the flag `#`, which is not the same as a fill of that character.
fn is_alternate(spec: &str) -> bool {
    spec.rsplit(['<', '^', '>']).next().is_some_and(|flags| flags.contains('#'))
}

/// Tells whether a message can show the type as a number. A `bool` counts as one.
fn is_number(ty: &Ty) -> bool {
    matches!(ty, Ty::Prim(prim) if *prim != Prim::Char)
}

fn is_made_of_numbers(ty: &Ty) -> bool {
    let parts = match ty {
        Ty::App(Head::Array, args) if args[1] != Ty::Const(0) => slice::from_ref(&args[0]),
        Ty::App(Head::Tuple, fields) if !fields.is_empty() => fields,
        _ => return is_number(ty),
    };
    parts.iter().all(is_made_of_numbers)
}
