//! Random choices.

use super::Generator;

impl Generator {
    pub(super) fn one_in(&mut self, n: u32) -> bool {
        self.rng.u32(..n) == 0
    }

    pub(super) fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        self.pick_any(options).expect("there is an option")
    }

    pub(super) fn pick_any<T: Clone>(&mut self, options: &[T]) -> Option<T> {
        self.rng.choice(options).cloned()
    }

    /// Picks `count` different options, in any order.
    pub(super) fn pick_several<T: Clone>(&mut self, options: &[T], count: usize) -> Vec<T> {
        let mut options = options.to_vec();
        self.rng.shuffle(&mut options);
        options.truncate(count);
        options
    }

    /// Picks a template, and fills it in. `$N` becomes a new number wherever it stands, and `$K` a small one.
    pub(super) fn fill(&mut self, templates: &[&str], holes: &[(&str, &str)]) -> String {
        let mut text = self.pick(templates).to_owned();
        for (hole, value) in holes {
            text = text.replace(hole, value);
        }
        while text.contains("$N") {
            text = text.replacen("$N", &self.number().to_string(), 1);
        }
        while text.contains("$K") {
            text = text.replacen("$K", &self.rng.u32(1..8).to_string(), 1);
        }
        text
    }
}

/// Writes an expression that hashes these `u32` expressions, in order.
pub(super) fn digest(values: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mix = |hash, value: &str| format!("{hash}.wrapping_mul(1009).wrapping_add({value})");
    values.into_iter().fold("0u32".to_owned(), |hash, value| mix(hash, value.as_ref()))
}
