//! States what the front end concluded about a unit, as claims that the macros have rustc confirm.
//!
//! `docs/architecture.md` says why these claims leave no room for another meaning.

mod borrows;
mod claim;
mod constants;
mod lookups;
mod names;
mod sites;
mod spell;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::claim::*;
use super::{
    error::Result,
    infer::infer,
    resolve::program::{ItemId, Program},
    syntax::ast::{ItemIndex, ItemKind, Type, Unit},
    types::{signature::Reader, ty::Ty, typed::Body},
};

/// The claims about the unit that is being linked, whose functions and constants have been inferred without an error.
pub(super) fn claims(program: &Program, number: u32) -> Result<UnitClaims> {
    let unit = &program.unit(ItemId { unit: number, index: ItemIndex(0) }).unit;
    let mut this =
        Claimer { program, number, unit, owners: unit.owners.iter().copied().collect(), asked: Default::default() };
    this.check_namesakes()?;
    this.read_declarations();
    let mut constants = this.anonymous_constants();
    let mut claims = UnitClaims::default();
    let mut keys = OwnerKeys::default();
    let (standalone, mut in_owners) = this.name_claims()?;
    for &index in &unit.owners {
        let (id, item) = (this.id(index), &unit.items[index.0 as usize]);
        let body = program.source(id).map(|_| program.body(id)).transpose()?;
        let sites = this.site_claims(id, body.as_deref(), &mut constants)?;
        let not_copy = body.map_or(Ok(Vec::new()), |body| this.not_copy(id, &body))?;
        let owner = OwnerClaims { names: in_owners.remove(&index).unwrap_or_default(), not_copy, sites };
        let key = keys.next(item.at.line, item.at.column, &item.name);
        claims.owners.extend((!owner.is_empty()).then_some((key, owner)));
    }
    for &index in &unit.instances {
        claims.instances.push(this.site_claims(this.id(index), None, &mut constants)?);
    }
    let (constants, sealed) = (this.exported_constants(), this.sealed_types());
    let has_core_panic = this.has_core_panic();
    let lookups::AskedInUnit { absences, mut names, .. } = this.asked;
    names.extend(standalone);
    Ok(UnitClaims { names, constants, absences, sealed, has_core_panic, ..claims })
}

struct Claimer<'p> {
    program: &'p Program,
    number: u32,
    unit: &'p Unit,
    owners: FxHashSet<ItemIndex>,
    asked: lookups::AskedInUnit,
}

/// The anonymous constants of each owner or constant that has any, with their types and bodies.
type Constants = FxHashMap<ItemIndex, Vec<(ItemId, Ty, Rc<Body>)>>;

impl Claimer<'_> {
    fn id(&self, index: ItemIndex) -> ItemId {
        ItemId { unit: self.number, index }
    }

    fn items(&self) -> impl Iterator<Item = ItemId> {
        (0..self.unit.items.len() as u32).map(|index| self.id(ItemIndex(index)))
    }

    /// Reads every type that is written outside a body, so that the names and constants in them are known.
    /// One that cannot be read is an error for whatever uses it.
    fn read_declarations(&self) {
        for id in self.items() {
            _ = self.program.predicates(id);
            _ = Reader::new(self.program, id, None).read_defaults();
            match self.program.kind(id) {
                ItemKind::Adt(_) | ItemKind::Alias(_) => _ = self.program.signature(id),
                ItemKind::Impl { .. } => _ = self.program.header(id),
                _ => {}
            }
        }
    }

    /// Infers each anonymous constant. One that is inside another comes after it, so its type is known by then.
    fn anonymous_constants(&self) -> Constants {
        let (program, mut constants) = (self.program, Constants::default());
        let block = self.unit.kernel.as_ref().map_or(&[][..], |kernel| &kernel.block);
        for id in self.items().filter(|&id| program.item(id).site.is_some()) {
            let typed = match program.kind(id) {
                ItemKind::Const { ty: Type::Infer, .. } => {
                    let known = program.constant_types.borrow().get(&id).cloned();
                    let ty = known.or(block.contains(&id.index).then_some(Ty::USIZE));
                    ty.and_then(|ty| Some((infer(program, id, &[], &ty).ok()?.into(), ty)))
                }
                _ => program.body(id).ok().zip(program.signature(id).ok().map(|it| it.output.clone())),
            };
            let is_owner = |it: &ItemId| self.owners.contains(&it.index) || program.item(*it).site.is_some();
            if let (Some((body, ty)), Some(owner)) = (typed, program.ancestry(id).skip(1).find(is_owner)) {
                constants.entry(owner.index).or_default().push((id, ty, body));
            }
        }
        constants
    }
}
