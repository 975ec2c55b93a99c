//! Links units into a program, and decides which items each can see.

pub(super) mod link;
mod namesakes;
pub(super) mod outline;
pub(super) mod placement;
pub(super) mod program;
pub(super) mod source_scopes;
pub(super) mod visibility;
