//! Regroups sums of integers, so that one packed instruction adds the terms that come from the same words.
//!
//! Wrapping addition is associative and commutative, so every grouping gives the same bits.

use std::collections::BTreeMap;

use la_arena::ArenaMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    terms::{Factor, Shape, Terms, Vector, is_followed, range_of_bits},
    words::Part,
};
use crate::{
    analysis::provenance::Provenance,
    back::llvm::target::{DotLanes, Packed},
    ir::*,
};

/// A sum of steps, of other terms and of a constant, modulo its type.
#[derive(Default)]
pub(super) struct Sum {
    pub(super) steps: Vec<Step>,
    pub(super) rest: Vec<Term>,
    pub(super) constant: i64,
}

/// A multiple of one instruction's result.
pub(super) struct Step {
    pub(super) instruction: Packed,
    pub(super) inputs: [Input; 2],
    pub(super) factor: i64,
}

#[derive(Clone, Copy)]
pub(super) enum Input {
    Constant(u32),
    /// An integer of at most 32 bits, extended by its own sign.
    Scalar(Value),
    /// A vector's word, shifted right by a number of bytes that may be negative, and then masked.
    Vector {
        vector: Vector,
        shift: i32,
        mask: u32,
    },
}

/// A multiple of a value.
#[derive(Clone, Copy)]
pub(super) struct Term {
    pub(super) value: Value,
    pub(super) factor: i64,
}

/// Finds the values that are sums with a step.
pub(super) fn find(kernel: &Kernel, provenance: &Provenance, parts: &FxHashMap<Value, Part>) -> FxHashMap<Value, Sum> {
    let mut uses = ArenaMap::<Value, u32>::new();
    kernel.body.walk(&mut |body| {
        let mut count = |operand| *uses.entry(operand).or_default() += 1;
        body.stmts.iter().for_each(|stmt| kernel.for_each_operand(stmt, &mut count));
        body.exit.operands().iter().copied().for_each(count);
    });
    let (mut sums, originals) = (FxHashMap::default(), &original_loads(kernel, provenance));
    kernel.body.walk(&mut |body| {
        let roots = body.stmts.iter().filter_map(|stmt| match stmt.kind {
            StmtKind::Let(value) if addition(kernel, value).is_some() => Some(value),
            _ => None,
        });
        // A partial sum stays whole if something else uses it, or if it is computed outside this body.
        let mut unclaimed = FxHashSet::from_iter(roots.clone());
        for root in roots.rev() {
            if unclaimed.remove(&root) {
                let terms = Terms { kernel, parts, originals, bits: kernel.ty(root).bits() };
                let leaves = leaves(terms, root, |inner| uses[inner] == 1 && unclaimed.remove(&inner));
                sums.extend(regroup(terms, leaves).map(|sum| (root, sum)));
            }
        }
    });
    sums
}

/// Finds, for each load from read-only memory, the first in its body that loads the same.
fn original_loads(kernel: &Kernel, provenance: &Provenance) -> FxHashMap<Value, Value> {
    let mut originals = FxHashMap::default();
    kernel.body.walk(&mut |body| {
        let mut firsts = FxHashMap::default();
        for stmt in &body.stmts {
            if let StmtKind::Effect { effect: Effect::Load { address, .. }, result: Some(result) } = stmt.kind
                && provenance.origins(address).all(|origin| origin.is_read_only(kernel))
            {
                originals.insert(result, *firsts.entry((address, kernel.ty(result))).or_insert(result));
            }
        }
    });
    originals
}

/// Gives the operands of an integer addition or subtraction, and the sign of the second.
fn addition(kernel: &Kernel, value: Value) -> Option<(Value, Value, i64)> {
    match kernel.def(value) {
        _ if !is_followed(kernel.ty(value)) => None,
        Def::Op(Op::Binary(Binary::Add(_), a, b)) => Some((a, b, 1)),
        Def::Op(Op::Binary(Binary::Sub(_), a, b)) => Some((a, b, -1)),
        _ => None,
    }
}

/// Lists the terms of a sum, with those of the partial sums that `claim` accepts.
fn leaves(terms: Terms<'_>, root: Value, mut claim: impl FnMut(Value) -> bool) -> Vec<Term> {
    let (mut pending, mut leaves) = (vec![Term { value: root, factor: 1 }], Vec::new());
    while let Some(term @ Term { value, factor }) = pending.pop() {
        match addition(terms.kernel, value) {
            Some((a, b, sign)) if terms.distance(value).is_none() && (value == root || claim(value)) => {
                pending.extend([Term { value: b, factor: sign * factor }, Term { value: a, factor }]);
            }
            _ => leaves.push(term),
        }
    }
    leaves
}

/// The terms that one instruction could add: a weight for each lane of a vector, or of a product of two.
#[derive(Default)]
struct Group {
    weights: [i64; 4],
    terms: Vec<Term>,
}

impl Group {
    fn add(&mut self, position: u32, weight: i64, term: Term) {
        self.weights[position as usize] = self.weights[position as usize].wrapping_add(weight);
        self.terms.push(term);
    }

    /// Whether an instruction would replace the work of more than one lane.
    fn pays(&self) -> bool {
        self.weights.iter().filter(|&&weight| weight != 0).count() > 1
    }
}

/// Products of the lanes of two vectors, each with its bias. The right vector has bytes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Products {
    left: (Vector, i8),
    right: (Vector, i8),
    /// How much higher each right lane's position is than its left lane's.
    shift: i32,
    factor: i64,
}

fn regroup(terms: Terms<'_>, leaves: Vec<Term>) -> Option<Sum> {
    let (mut weighted, mut products) = (BTreeMap::<Vector, Group>::new(), BTreeMap::<Products, Group>::new());
    let (mut sum, mut others) = (Sum::default(), Vec::new());
    for term in leaves {
        let nearest_zero = |number: i64| number << (64 - terms.bits) >> (64 - terms.bits);
        match terms.shape(term.value).map(|(shape, factor)| (shape, nearest_zero(factor.wrapping_mul(term.factor)))) {
            Some((Shape::Lane(lane), weight)) => {
                weighted.entry(lane.vector).or_default().add(lane.position, weight, term)
            }
            Some((Shape::Product(a, b), factor)) if a.lane.vector.has_bytes() || b.lane.vector.has_bytes() => {
                let order = |it: Factor| (it.lane.vector.has_bytes(), it.lane.vector, it.bias);
                let (a, b) = if order(a) <= order(b) { (a, b) } else { (b, a) };
                let shift = b.lane.position as i32 - a.lane.position as i32;
                let key = Products { left: (a.lane.vector, a.bias), right: (b.lane.vector, b.bias), shift, factor };
                match products.entry(key).or_default() {
                    group if group.weights[a.lane.position as usize] == 0 => group.add(a.lane.position, 1, term),
                    _ => others.push(term),
                }
            }
            _ => others.push(term),
        }
    }
    for (vector, group) in weighted {
        match weigh(vector, group.weights, 1).filter(|_| group.pays()) {
            Some(steps) => sum.steps.extend(steps),
            None => others.extend(group.terms),
        }
    }
    for (key, group) in products {
        if group.pays() { sum.add_products(key, group.weights) } else { others.extend(group.terms) }
    }
    for term in others {
        match terms.distance(term.value).filter(|&(a, _)| terms.bits.max(terms.kernel.ty(a).bits()) <= 32) {
            Some((a, b)) => sum.steps.push(Step {
                instruction: Packed::Distance { is_signed: terms.kernel.ty(a).is_signed() },
                inputs: [a, b].map(Input::Scalar),
                factor: term.factor,
            }),
            None => sum.rest.push(term),
        }
    }
    (!sum.steps.is_empty()).then_some(sum)
}

impl Sum {
    /// Adds the products at the left positions where `present` has a 1, as `(a + x)(b + y) = ab + ya + xb + xy`.
    fn add_products(&mut self, products: Products, present: [i64; 4]) {
        let Products { left: (a, x), right: (b, y), shift, factor } = products;
        let (lanes, right_shift, mask) = match shift {
            _ if a.has_bytes() => (DotLanes::Bytes, shift, pack(&present.map(|it| -it), 8)),
            2 => (DotLanes::HighPair, 0, u32::MAX),
            _ => (DotLanes::LowPair, shift, u32::MAX),
        };
        let inputs = [
            Input::Vector { vector: a, shift: 0, mask },
            Input::Vector { vector: b, shift: right_shift, mask: u32::MAX },
        ];
        self.steps.push(Step { instruction: Packed::Dot(lanes, [a, b].map(Vector::is_signed)), inputs, factor });

        let mut on_right = present;
        on_right.rotate_right(shift.rem_euclid(4) as usize);
        for (vector, present, bias) in [(a, present, y), (b, on_right, x)].into_iter().filter(|it| it.2 != 0) {
            self.steps.extend(weigh(vector, present.map(|it| it * i64::from(bias)), factor).expect("a bias is a byte"));
        }
        let biases = present.iter().sum::<i64>() * i64::from(x) * i64::from(y);
        self.constant = self.constant.wrapping_add(biases.wrapping_mul(factor));
    }
}

/// Makes the steps that add a vector's lanes with constant weights, unless those are too large.
fn weigh(vector: Vector, weights: [i64; 4], factor: i64) -> Option<Vec<Step>> {
    let whole = |vector| Input::Vector { vector, shift: 0, mask: u32::MAX };
    if let (Vector::Distances(a, b), [1, 1, 1, 1]) = (vector, weights) {
        let inputs = [a, b].map(Vector::Fields).map(whole);
        return Some(vec![Step { instruction: Packed::SumOfByteDistances, inputs, factor }]);
    }
    let sign_in = |width| {
        let fit = |&is_signed: &bool| weights.iter().all(|&it| range_of_bits(width, is_signed).contains(&it.into()));
        [false, true].into_iter().find(fit)
    };
    if let Some(is_signed) = sign_in(8) {
        let lanes = if vector.has_bytes() { DotLanes::Bytes } else { DotLanes::LowPair };
        let inputs = [whole(vector), Input::Constant(pack(&weights, 8))];
        return Some(vec![Step { instruction: Packed::Dot(lanes, [vector.is_signed(), is_signed]), inputs, factor }]);
    }
    let is_signed = sign_in(16).filter(|_| vector.has_bytes())?;
    let pairs = [DotLanes::LowPair, DotLanes::HighPair].into_iter().zip(weights.chunks(2));
    let steps = pairs.filter(|(_, pair)| *pair != [0, 0]).map(|(lanes, pair)| Step {
        instruction: Packed::Dot(lanes, [is_signed, vector.is_signed()]),
        inputs: [Input::Constant(pack(pair, 16)), whole(vector)],
        factor,
    });
    Some(steps.collect())
}

/// Puts the low `width` bits of each number into a word, the first lowest.
fn pack(numbers: &[i64], width: u32) -> u32 {
    numbers.iter().rev().fold(0, |word, &number| word << width | number as u32 & ((1 << width) - 1))
}
