//! What a thread has tested on its way to a point in the kernel.

use la_arena::{Arena, Idx};
use rustc_hash::FxHashMap;

use super::{
    atom::{Atoms, Dependencies},
    flags::Flag,
    poly::Poly,
};

/// The guards that hold at a point, as a list that shares its start with those of the points before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Scope(Option<Idx<Node>>);

/// Guards that all hold, in the order in which they were tested.
pub(super) type Path = Vec<GuardId>;
pub(super) type GuardId = Idx<(Guard, Dependencies)>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Guard {
    AtLeastZero(Poly),
    Zero(Poly),
    NonZero(Poly),
    /// The thread took one of these paths. If there are none, the point is never reached.
    Either(Vec<Path>),
    /// The outcome of a test of numbers that have grown too complex to follow.
    Opaque,
    /// Stands for guards that were dropped.
    Forgotten,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Node {
    pub(super) parent: Scope,
    pub(super) guard: GuardId,
    /// Whether the thread would have panicked otherwise, so that no valid launch makes the guard false.
    pub(super) asserted: bool,
    depth: usize,
}

#[derive(Debug, Default)]
pub(super) struct Scopes {
    guards: Arena<(Guard, Dependencies)>,
    guard_ids: FxHashMap<Guard, GuardId>,
    nodes: Arena<Node>,
    node_ids: FxHashMap<Node, Scope>,
    /// The flags, each under the guard that tests for one of its values.
    pub(super) flags: FxHashMap<GuardId, Flag>,
}

/// Guards past this many are forgotten, which keeps the work for each check bounded.
const MAX_DEPTH: usize = 96;

impl Scopes {
    pub(super) fn guard(&self, id: GuardId) -> &Guard {
        &self.guards[id].0
    }

    pub(super) fn deps(&self, path: &[GuardId]) -> Dependencies {
        path.iter().fold(Dependencies::default(), |deps, &id| deps.join(self.guards[id].1))
    }

    /// Makes the path of this one guard, which is empty if the guard always holds.
    pub(super) fn path(&mut self, guard: Guard, atoms: &Atoms) -> Path {
        let (poly, always, never) = match &guard {
            Guard::AtLeastZero(poly) | Guard::Zero(poly) | Guard::NonZero(poly) => {
                let range = atoms.range(poly);
                let (is_zero, is_not) = (poly.is_zero(), range.low > 0 || range.high < 0);
                match guard {
                    _ if poly.is_lost() => return self.path(Guard::Opaque, atoms),
                    Guard::Zero(_) => (poly, is_zero, is_not),
                    Guard::NonZero(_) => (poly, is_not, is_zero),
                    _ => (poly, range.low >= 0, range.high < 0),
                }
            }
            Guard::Either(paths) => return self.either(paths.clone()),
            Guard::Opaque => return vec![self.intern(guard, atoms.deps(&Poly::lost()))],
            Guard::Forgotten => return vec![self.intern(guard, Dependencies::default())],
        };
        let deps = atoms.deps(poly);
        if always {
            Path::new()
        } else if never {
            self.either(Vec::new())
        } else {
            vec![self.intern(guard, deps)]
        }
    }

    /// Makes a path that holds if one of `paths` does.
    pub(super) fn either(&mut self, mut paths: Vec<Path>) -> Path {
        paths.retain(|path| !self.is_dead(path));
        let mut common = take_common_start(&mut paths);
        if !paths.iter().any(Path::is_empty) {
            let deps = self.deps(&paths.concat());
            common.push(self.intern(Guard::Either(paths), deps));
        }
        common
    }

    pub(super) fn is_dead(&self, path: &[GuardId]) -> bool {
        path.iter().any(|&id| matches!(self.guard(id), Guard::Either(paths) if paths.is_empty()))
    }

    /// Whether the paths are evidently all the branches of some tests, so that one of them is always taken.
    pub(super) fn are_exhaustive(&self, paths: &[&[GuardId]]) -> bool {
        let Some(&first) = paths.first().and_then(|path| path.first()) else { return !paths.is_empty() };
        let is_opposite = |id| match (self.guard(first), self.guard(id)) {
            (Guard::AtLeastZero(a), Guard::AtLeastZero(b)) => (a + b).as_const() == Some(-1),
            (Guard::Zero(a), Guard::NonZero(b)) | (Guard::NonZero(a), Guard::Zero(b)) => a == b,
            _ => false,
        };
        let after = |test: &dyn Fn(GuardId) -> bool| {
            let rests: Vec<_> = paths.iter().filter(|path| test(path[0])).map(|path| &path[1..]).collect();
            self.are_exhaustive(&rests)
        };
        paths.iter().any(|path| path.is_empty()) || after(&|id| id == first) && after(&is_opposite)
    }

    pub(super) fn node(&self, scope: Scope) -> Option<Node> {
        scope.0.map(|id| self.nodes[id])
    }

    /// Lists a scope's guards from the latest to the first.
    pub(super) fn nodes(&self, scope: Scope) -> impl Iterator<Item = Node> {
        std::iter::successors(self.node(scope), |node| self.node(node.parent))
    }

    /// The guards of `scope` that came after those of `start`.
    pub(super) fn since(&self, start: Scope, scope: Scope) -> Path {
        let mut path: Path = self.nodes(scope).take(self.depth(scope) - self.depth(start)).map(|n| n.guard).collect();
        path.reverse();
        path
    }

    pub(super) fn enter(&mut self, scope: Scope, path: &[GuardId]) -> Scope {
        path.iter().fold(scope, |scope, &guard| self.push(scope, guard, false))
    }

    /// Enters a path as [`enter`](Self::enter) does, for guards whose failure is a panic.
    pub(super) fn assert(&mut self, scope: Scope, path: &[GuardId]) -> Scope {
        path.iter().fold(scope, |scope, &guard| {
            if self.nodes(scope).any(|node| node.guard == guard) { scope } else { self.push(scope, guard, true) }
        })
    }

    fn push(&mut self, parent: Scope, mut guard: GuardId, asserted: bool) -> Scope {
        let depth = self.depth(parent) + 1;
        if depth > MAX_DEPTH {
            guard = self.intern(Guard::Forgotten, Dependencies::default());
        }
        if self.node(parent).is_some_and(|last| last.guard == guard) {
            return parent;
        }
        let node = Node { parent, guard, asserted, depth };
        *self.node_ids.entry(node).or_insert_with(|| Scope(Some(self.nodes.alloc(node))))
    }

    fn depth(&self, scope: Scope) -> usize {
        self.node(scope).map_or(0, |node| node.depth)
    }

    fn intern(&mut self, guard: Guard, deps: Dependencies) -> GuardId {
        *self.guard_ids.entry(guard).or_insert_with_key(|guard| self.guards.alloc((guard.clone(), deps)))
    }
}

/// Removes the guards that all the paths start with, and gives them.
pub(super) fn take_common_start(paths: &mut [Path]) -> Path {
    let Some(first) = paths.first() else { return Path::new() };
    let shared = |path: &Path| path.iter().zip(first).take_while(|(a, b)| a == b).count();
    let common = first[..paths.iter().map(shared).min().unwrap_or(0)].to_vec();
    for path in paths {
        path.drain(..common.len());
    }
    common
}
