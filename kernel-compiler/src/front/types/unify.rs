//! Inference variables, and unification that can be undone.

use super::ty::{Prim, Ty};
use crate::{
    front::error::{Refusal, Result},
    source::Loc,
};

/// The most parts of one type. A type is walked as a tree, so one that doubles at each step has to be stopped early.
const MAX_TYPE_PARTS: usize = 10_000;
const MAX_TYPE_DEPTH: usize = 300;

#[derive(Default)]
pub(crate) struct Table {
    vars: Vec<(VarKind, Option<Ty>)>,
    /// The variables that have been given a value, in order.
    trail: Vec<u32>,
}

/// What a variable may become.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum VarKind {
    Any,
    Int,
    Float,
}

pub(crate) struct Snapshot {
    vars: usize,
    trail: usize,
}

impl Table {
    pub(crate) fn fresh(&mut self, kind: VarKind) -> Ty {
        self.vars.push((kind, None));
        Ty::Var(self.vars.len() as u32 - 1)
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        Snapshot { vars: self.vars.len(), trail: self.trail.len() }
    }

    pub(crate) fn roll_back(&mut self, snapshot: Snapshot) {
        for var in self.trail.drain(snapshot.trail..) {
            self.vars[var as usize].1 = None;
        }
        self.vars.truncate(snapshot.vars);
    }

    /// Follows variables at the top of the type only.
    pub(crate) fn shallow<'t>(&'t self, mut ty: &'t Ty) -> &'t Ty {
        while let Ty::Var(var) = ty
            && let Some(value) = &self.vars[*var as usize].1
        {
            ty = value;
        }
        ty
    }

    pub(crate) fn resolve(&self, ty: &Ty) -> Ty {
        self.shallow(ty).map_args(|arg| self.resolve(arg))
    }

    pub(crate) fn check_size(&self, ty: &Ty, at: Loc) -> Result<()> {
        let mut budget = MAX_TYPE_PARTS;
        let fits = self.fits(ty, MAX_TYPE_DEPTH, &mut budget);
        if fits { Ok(()) } else { Err(Refusal::TypeParts(MAX_TYPE_PARTS, MAX_TYPE_DEPTH).at(at)) }
    }

    fn fits(&self, ty: &Ty, depth: usize, budget: &mut usize) -> bool {
        *budget = budget.saturating_sub(1);
        depth > 0 && *budget > 0 && self.shallow(ty).args().iter().all(|arg| self.fits(arg, depth - 1, budget))
    }

    /// Whether [`resolve`](Self::resolve) would change it.
    pub(crate) fn has_news(&self, ty: &Ty) -> bool {
        ty.contains(&|ty| matches!(ty, Ty::Var(var) if self.vars[*var as usize].1.is_some()))
    }

    /// Gives the kind of an unresolved inference variable, and `None` for any other type.
    pub(crate) fn var_kind(&self, ty: &Ty) -> Option<VarKind> {
        match self.shallow(ty) {
            Ty::Var(var) => Some(self.vars[*var as usize].0),
            _ => None,
        }
    }

    /// Makes two types equal, and tells whether it could. A failure changes nothing.
    pub(crate) fn unify(&mut self, a: &Ty, b: &Ty) -> bool {
        let snapshot = self.snapshot();
        let unified = self.unify_parts(a, b);
        if !unified {
            self.roll_back(snapshot);
        }
        unified
    }

    pub(crate) fn unify_all(&mut self, a: &[Ty], b: &[Ty]) -> bool {
        a.len() == b.len() && a.iter().zip(b).all(|(a, b)| self.unify_parts(a, b))
    }

    fn unify_parts(&mut self, a: &Ty, b: &Ty) -> bool {
        match (self.shallow(a).clone(), self.shallow(b).clone()) {
            (Ty::App(head, a), Ty::App(other, b)) => head == other && self.unify_all(&a, &b),
            // The younger variable points to the older, which keeps chains short.
            (Ty::Var(a), Ty::Var(b)) => {
                let (old, young) = (a.min(b), a.max(b));
                a == b || self.bind(young, Ty::Var(old)) || self.bind(old, Ty::Var(young))
            }
            (Ty::Var(var), ty) | (ty, Ty::Var(var)) => self.bind(var, ty),
            (a, b) => a == b,
        }
    }

    fn bind(&mut self, var: u32, ty: Ty) -> bool {
        let fits = match (self.vars[var as usize].0, &ty) {
            (VarKind::Any, _) => !self.occurs(var, &ty),
            (VarKind::Int, Ty::Prim(prim)) => prim.is_int(),
            (VarKind::Float, Ty::Prim(prim)) => prim.is_float(),
            (kind, _) => self.var_kind(&ty) == Some(kind),
        };
        if fits {
            self.vars[var as usize].1 = Some(ty);
            self.trail.push(var);
        }
        fits
    }

    fn occurs(&self, var: u32, ty: &Ty) -> bool {
        let ty = self.shallow(ty);
        *ty == Ty::Var(var) || ty.args().iter().any(|arg| self.occurs(var, arg))
    }

    /// Makes the literals that nothing has constrained `i32` and `f64`. Tells whether there were any.
    pub(crate) fn fall_back(&mut self) -> bool {
        let before = self.trail.len();
        for var in 0..self.vars.len() {
            match self.vars[var] {
                (VarKind::Int, None) => self.bind(var as u32, Ty::Prim(Prim::I32)),
                (VarKind::Float, None) => self.bind(var as u32, Ty::Prim(Prim::F64)),
                _ => false,
            };
        }
        self.trail.len() > before
    }
}
