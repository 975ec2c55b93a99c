//! The claims that a name means a `#[device]` constant. rustc cannot compare constants, so it compares their bytes.

use super::{
    Claimer, ExportedConstant, Meaning,
    lookups::{behind_references, references_of},
    spell::Speller,
};
use crate::{
    front::{
        Import,
        resolve::program::{ItemId, Program},
        syntax::ast::{Adt, ItemIndex, ItemKind, Link, Name, Reach},
        types::ty::{Head, Prim, Ty},
    },
    source::Loc,
};

impl Claimer<'_> {
    pub(super) fn exported_constants(&self) -> Vec<ExportedConstant> {
        let program = self.program;
        let is_exported =
            |id| matches!(program.kind(id), ItemKind::Const { .. }) && program.item(id).reach != Reach::Inner;
        let exported = self.items().filter(|&id| is_exported(id)).filter_map(|id| {
            let (name, ty) = (program.item(id).name.clone(), program.comparable_type(id)?);
            Some(ExportedConstant { id: self.unit.identity.id_of(&name), name, references: references_of(&ty).count() })
        });
        exported.collect()
    }

    pub(super) fn constant_meaning(&self, link: &Link, id: ItemId) -> Option<Meaning> {
        let program = self.program;
        let (name, identity) = (&program.item(id).name, program.unit(id).unit.identity);
        if let Some(ty) = program.comparable_type(id) {
            let (references, ty) = (references_of(&ty).count(), Speller::new(program, None, None).ty(&ty));
            return Some(Meaning::Constant { id: identity.id_of(name), ty, references });
        }
        Some(Meaning::WitnessedConstant { witness: identity.witness(name), module: self.module_of(link) })
    }

    /// Guesses the module that a link's item comes from, which must have that item's witness.
    pub(super) fn module_of(&self, link: &Link) -> Import {
        let (program, mut module) = (self.program, Import::from(link));
        let start = program.start_of(self.id(ItemIndex(0)));
        if let ([name], false) = (&link.segments[..], link.is_absolute)
            && let Some(path) = program.source_scopes.import_of(start, name)
        {
            module.is_absolute = path[0].is_empty();
            module.segments = path.iter().filter(|it| !it.is_empty()).map(|it| Name::from(&**it)).collect();
        }
        module.segments.pop();
        if module.segments.is_empty() {
            module.segments.push("self".into());
        }
        module
    }
}

/// The layout that rustc gives a type which has neither padding nor pointers.
#[derive(Clone, Copy)]
struct Dense {
    size: u64,
    align: u64,
}

impl Program {
    /// The constant's type, if every byte of it, or of what it refers to, is a part of a number.
    fn comparable_type(&self, constant: ItemId) -> Option<Ty> {
        let ty = self.concrete(self.signature(constant).ok()?.output.clone(), self.item(constant).at).ok()?;
        self.is_comparable(&ty, self.item(constant).at).then_some(ty)
    }

    pub(super) fn is_comparable(&self, ty: &Ty, at: Loc) -> bool {
        // This refuses a type that contains itself.
        self.layout(ty, at).is_ok()
            && match behind_references(ty) {
                Ty::Prim(Prim::Str) => true,
                Ty::App(Head::Slice, element) => self.dense(&element[0]).is_some_and(|it| it.size > 0),
                ty => self.dense(ty).is_some(),
            }
    }

    fn dense(&self, ty: &Ty) -> Option<Dense> {
        match ty {
            Ty::Prim(prim) if *prim != Prim::Str => Some(Dense::number(*prim)),
            Ty::App(Head::Array, args) if let Ty::Const(len) = args[1] => {
                self.dense(&args[0]).map(|element| Dense { size: element.size * len as u64, ..element })
            }
            Ty::App(Head::Tuple, fields) => self.dense_fields(fields, false),
            Ty::App(Head::Adt(id), args) => {
                let (adt, at) = (self.adt(*id), self.item(*id).at);
                let layout = self.layout(ty, at).ok()?;
                // Only a `repr` says that a library's type has std's fields.
                if layout.holds.atomic || self.is_library(*id) && !adt.repr.is_c {
                    return None;
                }
                let fields = self.signature(*id).ok()?;
                let fields = fields.inputs.iter().map(|it| self.concrete(it.substitute(args), at).ok());
                let fields: Vec<_> = fields.collect::<Option<_>>()?;
                let inner = match adt.is_enum {
                    true => Dense::tag(adt).filter(|_| fields.is_empty())?,
                    false => self.dense_fields(&fields, adt.repr.is_c)?,
                };
                let align = inner.align.max(adt.repr.align.unwrap_or(1).into());
                inner.size.is_multiple_of(align).then_some(Dense { align, ..inner })
            }
            _ => None,
        }
    }

    /// Gives the layout of these fields if it has no padding. Unless their order is fixed, rustc sorts them so that
    /// padding is needed only at the end.
    fn dense_fields(&self, fields: &[Ty], is_ordered: bool) -> Option<Dense> {
        let mut whole = Dense { size: 0, align: 1 };
        for field in fields {
            let field = self.dense(field).filter(|field| !is_ordered || whole.size.is_multiple_of(field.align))?;
            whole = Dense { size: whole.size + field.size, align: whole.align.max(field.align) };
        }
        whole.size.is_multiple_of(whole.align).then_some(whole)
    }
}

impl Dense {
    fn number(prim: Prim) -> Self {
        Self { size: prim.scalar().size(), align: prim.scalar().size() }
    }

    fn tag(adt: &Adt) -> Option<Self> {
        let is_counted = adt.variants.iter().all(|variant| variant.discriminant.is_none());
        let is_byte = is_counted && !adt.repr.is_c && (2..=256).contains(&adt.variants.len());
        adt.repr.int.or(is_byte.then_some(Prim::U8)).map(Self::number)
    }
}
