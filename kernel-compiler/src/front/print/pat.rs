//! Patterns.

use super::{Printer, list};
use crate::front::types::{
    ty::{Head, Ty},
    typed::{PatId, PatKind},
};

/// Whether each variable is followed by its type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Types {
    Shown,
    Omitted,
}

impl Printer<'_> {
    /// Prints a pattern. `ty` is the type of the value that it is matched against.
    pub(super) fn pat(&self, pat: PatId, ty: Option<&Ty>, types: Types) -> String {
        let ty = ty.map(|ty| self.concrete(ty));
        let (ty, part) = (ty.as_ref(), |pat, ty: Option<&Ty>| self.pat(pat, ty, types));
        match &self.body.pats[pat].kind {
            PatKind::Wild => "_".to_owned(),
            &PatKind::Bind { local, by_ref, inner } => {
                let is_assigned = self.body.locals[local.0 as usize].0.is_assigned;
                let mode = if by_ref {
                    "ref "
                } else if is_assigned {
                    "mut "
                } else {
                    ""
                };
                let mut text = format!("{mode}{}", self.local(local));
                if types == Types::Shown {
                    text += &format!(": {}", self.show(&self.body.locals[local.0 as usize].1));
                }
                text + &inner.map(|inner| format!(" @ {}", part(inner, ty))).unwrap_or_default()
            }
            &PatKind::Deref(inner) => format!("&{}", part(inner, ty.and_then(Ty::pointee))),
            &PatKind::Equals(value) => self.expr(value),
            &PatKind::Range { start, end, is_inclusive } => {
                let [start, end] = [start, end].map(|end| end.map(|end| self.expr(end)).unwrap_or_default());
                format!("{start}..{}{end}", if is_inclusive { "=" } else { "" })
            }
            &PatKind::Fields { variant, ref fields } => {
                let is_whole = matches!(ty.and_then(Ty::head), Some(Head::Adt(id))
                    if self.program.adt(id).variants[variant as usize].fields.len() == fields.len());
                let fields = fields.iter().map(|&(field, pat)| {
                    (field, part(pat, ty.and_then(|ty| self.field_type(ty, variant, field)).as_ref()))
                });
                match ty {
                    Some(ty) => self.aggregate(ty, variant, fields.collect(), (!is_whole).then(|| "..".to_owned())),
                    None => format!("({})", list(fields.map(|field| field.1))),
                }
            }
            PatKind::Slice { before, middle, after } => {
                let element = |&pat: &PatId| part(pat, ty.and_then(Ty::element));
                let middle = middle.map(|pat| match self.body.pats[pat].kind {
                    PatKind::Wild => "..".to_owned(),
                    _ => format!("{} @ ..", part(pat, None)),
                });
                format!("[{}]", list(before.iter().map(element).chain(middle).chain(after.iter().map(element))))
            }
            PatKind::Or(cases) => cases.iter().map(|&case| part(case, ty)).collect::<Vec<_>>().join(" | "),
        }
    }

    fn field_type(&self, ty: &Ty, variant: u32, field: u32) -> Option<Ty> {
        if ty.head() == Some(Head::Tuple) {
            return ty.args().get(field as usize).cloned();
        }
        let layout = self.program.layout(ty, self.program.item(self.id).at).ok()?;
        Some(layout.fields()[layout.position(variant, field)].layout.ty.clone())
    }
}
