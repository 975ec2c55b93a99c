//! Random choices.

use crate::Generator;

impl Generator {
    pub(crate) fn one_in(&mut self, n: u32) -> bool {
        self.rng.u32(..n) == 0
    }

    pub(crate) fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        self.pick_any(options).expect("there is an option")
    }

    pub(crate) fn pick_any<T: Clone>(&mut self, options: &[T]) -> Option<T> {
        self.rng.choice(options).cloned()
    }

    /// Tries weighted productions until one agrees. Each program scales the weights in its own way, since a program
    /// with much of a few features finds faults that an even mix does not.
    pub(crate) fn produce<P: Copy>(
        &mut self,
        productions: &[(u32, P)],
        mut attempt: impl FnMut(&mut Self, P) -> Option<String>,
    ) -> String {
        let mut taste = fastrand::Rng::with_seed(self.taste ^ productions.len() as u64);
        let weights: Vec<_> = productions.iter().map(|(weight, _)| weight * [1, 3, 3, 12][taste.usize(..4)]).collect();
        loop {
            let mut ticket = self.rng.u32(..weights.iter().sum::<u32>());
            let chosen = weights.iter().position(|&weight| ticket.checked_sub(weight).map(|it| ticket = it).is_none());
            if let Some(code) = attempt(self, productions[chosen.expect("the ticket is below the sum")].1) {
                return code;
            }
        }
    }

    /// Takes one unit of fuel, if there is any.
    pub(crate) fn spend(&mut self) -> bool {
        self.fuel.checked_sub(1).map(|left| self.fuel = left).is_some()
    }

    /// Keeps some fuel back from `write`, for what follows it.
    pub(crate) fn sparing<R>(&mut self, write: impl FnOnce(&mut Self) -> R) -> R {
        let kept = self.rng.u32(self.fuel / 3..=self.fuel);
        self.fuel -= kept;
        let written = write(self);
        self.fuel += kept;
        written
    }
}
