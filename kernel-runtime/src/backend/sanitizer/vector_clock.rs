//! Vector clocks, as trees that share their parts. So a clock that passes through a million blocks, each adding its
//! own time, costs a path for each and not a copy.

use std::rc::Rc;

/// A map from threads, warps and blocks to the tick before which their accesses are known to have happened.
#[derive(Clone, Default)]
pub(super) struct VectorClock(Option<Rc<Node>>);

enum Node {
    Leaf {
        key: u64,
        tick: u64,
    },
    /// A subtree whose keys agree with `prefix` above `bit`. That bit chooses the side.
    Branch {
        prefix: u64,
        bit: u64,
        sides: [Rc<Node>; 2],
    },
}

impl VectorClock {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub(super) fn tick_of(&self, wanted: u64) -> u64 {
        let Some(mut node) = self.0.as_ref() else { return 0 };
        loop {
            match &**node {
                Node::Leaf { key, tick } => return if *key == wanted { *tick } else { 0 },
                Node::Branch { bit, sides, .. } => node = &sides[usize::from(wanted & bit != 0)],
            }
        }
    }

    pub(super) fn learn(&mut self, key: u64, tick: u64) {
        self.join(&Self(Some(Rc::new(Node::Leaf { key, tick }))));
    }

    pub(super) fn join(&mut self, other: &Self) {
        if let Some(other) = &other.0 {
            self.0 = Some(self.0.as_ref().map_or_else(|| other.clone(), |own| union(own, other)));
        }
    }
}

impl Node {
    /// A leaf's bit is below all others.
    fn prefix_and_bit(&self) -> (u64, u64) {
        match *self {
            Node::Leaf { key, .. } => (key, 0),
            Node::Branch { prefix, bit, .. } => (prefix, bit),
        }
    }
}

/// Joins two trees. The result is one of the two wherever it can be, so that later unions end early.
fn union(a: &Rc<Node>, b: &Rc<Node>) -> Rc<Node> {
    if Rc::ptr_eq(a, b) {
        return a.clone();
    }
    let ((a_prefix, a_bit), (b_prefix, b_bit)) = (a.prefix_and_bit(), b.prefix_and_bit());
    let parting = (a_prefix ^ b_prefix).checked_ilog2().map_or(0, |highest| 1 << highest);
    if parting > a_bit.max(b_bit) {
        let sides = if a_prefix & parting == 0 { [a.clone(), b.clone()] } else { [b.clone(), a.clone()] };
        return Rc::new(Node::Branch { prefix: a_prefix, bit: parting, sides });
    }
    let sides = match (&**a, &**b) {
        _ if a_bit < b_bit => return union(b, a),
        (Node::Leaf { tick, .. }, Node::Leaf { tick: other, .. }) => return if tick > other { a } else { b }.clone(),
        (Node::Branch { sides, .. }, Node::Branch { sides: others, .. }) if a_bit == b_bit => {
            [union(&sides[0], &others[0]), union(&sides[1], &others[1])]
        }
        (Node::Branch { sides, .. }, _) => {
            let (mut sides, side) = (sides.clone(), usize::from(b_prefix & a_bit != 0));
            sides[side] = union(&sides[side], b);
            sides
        }
        (Node::Leaf { .. }, Node::Branch { .. }) => unreachable!("a leaf's bit is the lower"),
    };
    let has_them = |node: &&Rc<Node>| matches!(&***node, Node::Branch { sides: own, .. } if (0..2).all(|side| Rc::ptr_eq(&own[side], &sides[side])));
    [b, a]
        .into_iter()
        .find(has_them)
        .cloned()
        .unwrap_or_else(|| Rc::new(Node::Branch { prefix: a_prefix, bit: a_bit, sides }))
}

#[test]
fn a_union_has_the_later_tick_of_every_key() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut clocks = vec![(VectorClock::default(), [0; 64]); 8];
    let key = |index: usize| (index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (index % 60);
    for _ in 0..2000 {
        let (other, ticks) = clocks[rng.usize(..8)].clone();
        let (clock, own) = &mut clocks[rng.usize(..8)];
        match (rng.u8(..20), rng.usize(..64), rng.u64(1..1000)) {
            (0, ..) => (*clock, *own) = (VectorClock::default(), [0; 64]),
            (1..4, ..) => {
                clock.join(&other);
                *own = std::array::from_fn(|index| own[index].max(ticks[index]));
            }
            (_, index, tick) => {
                clock.learn(key(index), tick);
                own[index] = own[index].max(tick);
            }
        }
        assert_eq!(std::array::from_fn(|index| clock.tick_of(key(index))), *own);
    }
}
