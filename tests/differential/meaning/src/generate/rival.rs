//! Unmarked items, which rustc sees and the macros do not.

use super::{Generator, tree::ModuleId};

impl Generator {
    /// Decides, with a chance of one in `n` in a program that allows rivals, to write one.
    pub(super) fn wants_rival(&mut self, n: u32) -> bool {
        self.allows_rivals && self.one_in(n)
    }

    /// Adds an unmarked item to a plain module. A macro may write it, so that the source does not show what it is.
    pub(super) fn add_rival(&mut self, module: ModuleId, item: &str) {
        self.may_be_refused = true;
        if !self.one_in(3) {
            return self.tree.add(module, item.to_owned());
        }
        let (name, home) = (self.fresh_name("write"), self.any_plain_module());
        self.tree.add(home, format!("macro_rules! {name} {{ () => {{ {item} }}; }} pub(crate) use {name};"));
        self.tree.add(module, format!("{}::{name}!();", self.tree.absolute_path(home)));
    }
}
