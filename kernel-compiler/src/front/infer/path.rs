//! Paths that name values, structs and variants.

use super::Infer;
use crate::{
    front::{
        error::{Expected, Result, TypeError},
        resolve::program::{ItemId, Target},
        syntax::ast::{ItemKind, Path, Root, Segment, Site},
        types::{
            decision::{Fallback, Prefix},
            signature::{Omitted, Reader},
            ty::{Head, Mutability, Ty},
            typed::*,
        },
    },
    source::Loc,
};

impl Infer<'_> {
    pub(super) fn value_path(&mut self, path: &Path, site: Option<Site>, at: Loc) -> Result<ExprId> {
        if let Some((ty, variant)) = self.try_variant_path(path)? {
            // A variant with braces is no value, so its name is free for an associated function or constant.
            let is_braced = |id| self.program.adt(id).variants[variant as usize].is_braced;
            return match path.rest.last() {
                Some(member) if matches!(ty.head(), Some(Head::Adt(id)) if is_braced(id)) => {
                    let (id, args) = self.find_associated(&ty, Prefix::Doubtful, member, site)?;
                    self.item_value(id, args, member, at)
                }
                _ => self.constructor(ty, variant, at),
            };
        }
        let program = self.program;
        let root = program.root(path, self.item).map(|target| target.item);
        match (&path.root, root, &path.rest[..]) {
            (Root::Generic(index), _, []) => {
                let param = program.generic_param(self.item, *index);
                let declared = param.and_then(|(owner, param)| Some((owner, param.const_ty.as_ref()?)));
                let (owner, ty) = declared.ok_or_else(|| Expected::Value.at(at))?;
                let ty = Reader::new(program, owner, None).ty(ty)?;
                Ok(self.add(ExprKind::ConstParam(*index), ty, at))
            }
            (_, Some(id), []) => {
                self.item_value(id, Vec::new(), &Segment { name: "".into(), args: path.args.clone(), at }, at)
            }
            (_, Some(id), [member]) if matches!(program.kind(id), ItemKind::Trait(_)) => {
                let self_ty = self.fresh();
                let args = self.reader().args(id, vec![self_ty], &path.args, Omitted::Inferred, at)?;
                program.note_mention(path, self.item, &args, args.len(), Fallback::Witness);
                self.trait_member(id, &args, member, at)
            }
            (Root::Qualified(ty, Some(trait_)), _, [member]) => {
                let self_ty = self.reader().ty(ty)?;
                let self_ty = self.solver.normalize(&self_ty, at)?;
                let trait_ = self.reader().trait_ref(trait_, self_ty)?;
                self.trait_member(trait_.id, &trait_.args, member, at)
            }
            (_, _, [.., member]) => {
                let written = self.reader().path(path, path.rest.len() - 1, Omitted::Inferred)?;
                let prefix = match path.root {
                    Root::Prim(_) => Prefix::Doubtful,
                    _ if written.has_projection() => Prefix::Projected,
                    _ => Prefix::Plain,
                };
                let ty = self.solver.normalize(&written, path.at)?;
                let ty = self.settle(&ty)?;
                let (id, args) = self.find_associated(&ty, prefix, member, site)?;
                self.item_value(id, args, member, at)
            }
            _ => Err(Expected::Value.at(at)),
        }
    }

    /// Whether a name in a pattern leads to something that a pattern compares with.
    pub(super) fn is_constant(&mut self, path: &Path) -> Result<bool> {
        let Some(target) = self.program.root(path, self.item) else { return Ok(false) };
        if matches!(self.program.kind(target.item), ItemKind::Const { .. }) {
            return Ok(true);
        }
        let ItemKind::Adt(adt) = self.program.kind(target.item) else { return Ok(false) };
        Ok(self.try_variant_path(path)?.is_some_and(|(_, variant)| adt.variants[variant as usize].is_unit))
    }

    fn prefix(&mut self, path: &Path, len: usize) -> Result<Ty> {
        let ty = self.reader().path(path, len, Omitted::Inferred)?;
        let ty = self.solver.normalize(&ty, path.at)?;
        self.settle(&ty)
    }

    fn trait_member(&mut self, trait_: ItemId, args: &[Ty], name: &Segment, at: Loc) -> Result<ExprId> {
        let member = self.program.member(trait_, &name.name).ok_or_else(|| {
            let ty = self.program.item(trait_).name.to_string();
            TypeError::NoLibraryMember { name: name.name.to_string(), ty }.at(name.at)
        })?;
        self.item_value(member, args.to_vec(), name, at)
    }

    /// A function or a constant, given its parent's arguments and the segment that has its own.
    pub(super) fn item_value(&mut self, id: ItemId, known: Vec<Ty>, segment: &Segment, at: Loc) -> Result<ExprId> {
        let args = self.reader().args(id, known, &segment.args, Omitted::Inferred, segment.at)?;
        let args =
            args.iter().map(|ty| self.solver.normalize(ty, at)).collect::<Result<crate::front::types::ty::Args>>()?;
        self.solver.require(&self.program.requirements(id)?, &args, at)?;
        match self.program.kind(id) {
            ItemKind::Fn(_) => Ok(self.add(ExprKind::Function, Ty::App(Head::Fn(id), args), at)),
            ItemKind::Const { .. } => {
                let ty = self.solver.normalize(&self.program.signature(id)?.output.substitute(&args), at)?;
                Ok(self.add(ExprKind::Const(id, args, Mutability::Shared), ty, at))
            }
            _ => Err(Expected::Value.at(at)),
        }
    }

    fn constructor(&mut self, ty: Ty, variant: u32, at: Loc) -> Result<ExprId> {
        let Ty::App(Head::Adt(id), args) = &ty else { return Err(Expected::Value.at(at)) };
        Ok(if self.program.adt(*id).variants[variant as usize].is_unit {
            self.add(ExprKind::Aggregate { variant, fields: Vec::new(), rest: None }, ty, at)
        } else {
            self.add(ExprKind::Function, Ty::App(Head::Constructor(*id, variant), args.clone()), at)
        })
    }

    /// The type and the variant that a struct literal or a pattern names.
    pub(super) fn variant_path(&mut self, path: &Path) -> Result<(Ty, u32)> {
        if let Some(found) = self.try_variant_path(path)? {
            return Ok(found);
        }
        // An associated type may stand for a struct.
        match (!path.rest.is_empty()).then(|| self.prefix(path, path.rest.len())).transpose()? {
            Some(ty) if matches!(ty.head(), Some(Head::Adt(id)) if !self.program.adt(id).is_enum) => Ok((ty, 0)),
            _ => Err(Expected::Variant.at(path.at)),
        }
    }

    fn try_variant_path(&mut self, path: &Path) -> Result<Option<(Ty, u32)>> {
        let (program, target) = (self.program, self.program.root(path, self.item));
        let names_a_type = match (&path.root, target) {
            (_, Some(target)) => matches!(program.kind(target.item), ItemKind::Adt(_) | ItemKind::Alias(_)),
            (Root::SelfType | Root::Qualified(_, None), _) => true,
            (Root::Generic(_) | Root::Qualified(..), _) => path.rest.len() > 1,
            _ => false,
        };
        if !names_a_type {
            return Ok(None);
        }
        let ty = self.prefix(path, path.rest.len().saturating_sub(1))?;
        let Ty::App(Head::Adt(id), args) = &ty else { return Ok(None) };
        let adt = program.adt(*id);
        let variant = match (target, path.rest.last()) {
            (Some(Target { variant: Some(variant), .. }), None) => variant,
            (_, None) if !adt.is_enum => 0,
            (_, Some(last)) if adt.is_enum => {
                let Some(variant) = adt.variants.iter().position(|it| it.name == last.name) else { return Ok(None) };
                let written = self.reader().args(*id, Vec::new(), &last.args, Omitted::Inferred, last.at)?;
                let written = self.solver.normalize(&Ty::App(Head::Adt(*id), written), last.at)?;
                self.solver.equate(&ty, &written, last.at)?;
                variant as u32
            }
            _ => return Ok(None),
        };
        self.solver.require(&program.predicates(*id)?, args, path.at)?;
        Ok(Some((ty, variant)))
    }
}
