//! Types and what follows from them: signatures, unification, trait selection, layouts, and the typed tree of a body.

pub(super) mod decision;
pub(super) mod layout;
pub(super) mod signature;
pub(super) mod traits;
pub(super) mod ty;
pub(super) mod typed;
pub(super) mod unify;
