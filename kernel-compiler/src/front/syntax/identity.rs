//! Where a unit was written, and the hidden names by which other code can have rustc confirm its items.

use std::{
    cell::RefCell,
    env,
    hash::{BuildHasher, Hash},
    sync::LazyLock,
};

use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};

use super::{ast::Visibility, parse};
use crate::invocation::Invocation;

/// Tells a unit from every other in a program. It does not change when the unit moves within its file.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct UnitIdentity {
    pub(crate) krate: u64,
    pub id: u64,
    /// Whether the unit is a whole module, so that no other unit can use its private fields and members.
    pub is_module: bool,
}

/// The identity of a unit that exports no item, such as a kernel.
impl Default for UnitIdentity {
    fn default() -> Self {
        Self::with_id(0, false)
    }
}

impl UnitIdentity {
    /// Gives a new unit its identity. `name` is that of its first item.
    pub fn new(file: &str, name: &str, is_module: bool) -> Self {
        thread_local!(static NAMESAKES: RefCell<FxHashMap<u64, u32>> = RefCell::default());
        let key = hash((*THIS_CRATE, file, name));
        let count = NAMESAKES.with_borrow_mut(|seen| *seen.entry(key).and_modify(|count| *count += 1).or_default());
        Self::with_id(hash((key, count)), is_module)
    }

    /// The identity of a unit of the crate that is being built.
    pub fn with_id(id: u64, is_module: bool) -> Self {
        Self { krate: *THIS_CRATE, id, is_module }
    }

    /// The number of the `Id` type that stands for one of the unit's items.
    pub fn id_of(&self, name: &str) -> u64 {
        hash((self.id, name))
    }

    /// The hidden method that a trait has, which shows that the trait is in scope.
    pub fn trait_method(&self, name: &str) -> String {
        format!("__device_trait_{:016x}", self.id_of(name))
    }

    /// A second name for a constant, or that of a module which has a type or a trait. A glob import brings it along, and nothing hides it.
    pub fn witness(&self, name: &str) -> String {
        format!("{name}_{:08X}", self.id_of(name) as u32)
    }

    /// The hidden method that is as visible as a member, or as some fields of a struct. `owner` names that member or
    /// struct. There is none if other units can tell without it whether they may use them.
    pub fn visibility_method(&self, owner: &str, visibility: &syn::Visibility) -> Option<String> {
        self.method_visible_as(owner, &parse::visibility(visibility))
    }

    pub(crate) fn method_visible_as(&self, owner: &str, visibility: &Visibility) -> Option<String> {
        match visibility {
            Visibility::Within(path) if !(self.is_module && path.is_empty()) => {
                Some(format!("__visible_{:016x}", hash((self.id, owner, path))))
            }
            _ => None,
        }
    }
}

fn hash(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

/// A hash that tells the crate being built from every other. Cargo passes a `metadata` that differs for each crate of a
/// program. Without cargo, the root file differs.
static THIS_CRATE: LazyLock<u64> = LazyLock::new(|| {
    let metadata = Invocation::of_this_build().codegen("metadata");
    hash((metadata, crate_root(), env::var("CARGO_PKG_NAME").ok()))
});

/// The file that rustc was given.
pub(crate) fn crate_root() -> Option<String> {
    Invocation::of_this_build().arguments().find(|argument| argument.ends_with(".rs")).map(str::to_owned)
}

/// Tells whether the crate that is being built can name a crate so, without an `extern crate` item.
pub fn is_extern_crate(name: &str) -> bool {
    static NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| {
        // Each is `[options:]name[=path]`.
        let given = Invocation::of_this_build().long("extern").into_iter();
        given.filter_map(|it| it.split('=').next()?.rsplit(':').next()).chain(["core", "std"]).collect()
    });
    NAMES.contains(&name)
}
