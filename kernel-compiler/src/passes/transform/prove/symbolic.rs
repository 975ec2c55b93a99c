//! Symbolic evaluation of operations: integers become polynomials, and `bool`s become guards.

use std::rc::Rc;

use la_arena::ArenaMap;
use rustc_hash::FxHashSet;

use super::{
    assume::{self, Assumes},
    atom::{Atom, Atoms, Dependencies, Division, Kind},
    clause::is_type_limit,
    fault::{Fault, planted},
    interval::Interval,
    poly::Poly,
    scope::{Guard, Path, Scopes},
    tables::TableRanges,
};
use crate::{
    ir::{Axis, Binary, Builtin, Compare, Def, Kernel, Op, Overflow, Scalar, Term, Unary, Value},
    source::Loc,
};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Symbolic {
    /// An integer of up to 64 bits.
    Int(Int),
    /// A `bool`, as the guards that hold if it is false and those that hold if it is true.
    Bool(Rc<[Path; 2]>),
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Int {
    Exact(Poly),
    /// The integer equals the polynomial modulo two to the power of its type's width, so that a step that wraps on the
    /// way does no harm.
    Congruent(Poly),
}

impl Int {
    pub(super) fn congruent(&self) -> &Poly {
        let (Int::Exact(poly) | Int::Congruent(poly)) = self;
        poly
    }

    pub(super) fn exact(&self, ty: Scalar, atoms: &mut Atoms) -> Poly {
        match self {
            Int::Exact(poly) => poly.clone(),
            Int::Congruent(poly) => atoms.wrapped(poly, ty),
        }
    }
}

/// The symbolic value that each IR value was last given.
pub(super) struct SymbolicValues<'a> {
    pub(super) atoms: Atoms,
    pub(super) scopes: Scopes,
    /// What the latest evaluations take to be at least zero, which must be required of the launch.
    pub(super) assumed: Vec<Poly>,
    /// The signed parameters that every evaluation takes to be at least zero, and where each is divided or divides.
    pub(super) sizes: Vec<(Poly, Loc)>,
    pub(super) assumes: Assumes,
    kernel: &'a Kernel,
    index_parts: FxHashSet<Value>,
    tables: TableRanges<'a>,
    known: ArenaMap<Value, Symbolic>,
    /// The block's index on each axis, the thread's, and the lane.
    indices: Vec<Poly>,
}

/// A `bool` that takes more guards than this to describe loses the later ones.
const MAX_PATH: usize = 16;

/// A table whose entries are in this range is taken to hold offsets, for which a launch must leave room. Larger entries
/// are likelier the constants of a hash.
const OFFSETS: Interval = Interval::new(-(1 << 16), 1 << 16);

fn is_followed(ty: Scalar) -> bool {
    ty.is_int() && ty.bits() <= 64
}

impl<'a> SymbolicValues<'a> {
    pub(super) fn new(kernel: &'a Kernel, assumes: Assumes) -> Self {
        let (atoms, scopes) = (Atoms::new(), Scopes::default());
        let (assumed, index_parts) = (Vec::new(), assume::index_parts(kernel));
        let mut this = Self {
            atoms,
            scopes,
            assumed,
            sizes: Vec::new(),
            assumes,
            kernel,
            index_parts,
            tables: TableRanges::new(kernel),
            known: ArenaMap::new(),
            indices: Vec::new(),
        };
        let sizes = (assumes == Assumes::OrdinarySizes).then(|| assume::signed_sizes(kernel, &this.index_parts));
        for (param, at) in sizes.unwrap_or_default() {
            let range = Interval::new(0, Interval::of(kernel.params[param].ty()).high);
            this.sizes.push((this.atoms.launch(Term::Param(param), range), at));
        }
        // In this order, so that a guard on `block_idx * block_dim + thread_idx` bounds the thread's index.
        let counts = [Axis::ALL.map(Builtin::GridDim), Axis::ALL.map(Builtin::BlockDim)].concat();
        for count in counts.into_iter().chain([Builtin::WarpSize]) {
            let count = this.builtin(count);
            let index = this.index(count);
            this.indices.push(index);
        }
        this
    }

    pub(super) fn get(&mut self, value: Value) -> Symbolic {
        if let Some(known) = self.known.get(value) {
            return known.clone();
        }
        let ty = self.kernel.ty(value);
        let number = match self.kernel.def(value) {
            _ if !is_followed(ty) && ty != Scalar::Bool => return Symbolic::Other,
            Def::Const(constant) => constant.to_i128().into(),
            Def::Param(param) => self.atoms.launch(Term::Param(param), Interval::of(ty)),
            Def::Builtin(builtin) => self.builtin(builtin),
            Def::Base(_) | Def::Op(_) | Def::Effect | Def::Label(_) => {
                unreachable!("a value is defined before its use")
            }
        };
        self.set(value, Symbolic::Int(Int::Exact(number.clone())));
        if ty == Scalar::Bool {
            let symbolic = self.compare(Compare::Gt, number);
            self.set(value, symbolic);
        }
        self.known[value].clone()
    }

    /// Gives a value for one use, and makes it exact if that can be [`assumed`](Self::assumed).
    pub(super) fn get_assuming(&mut self, value: Value) -> Symbolic {
        let symbolic = self.get(value);
        if let Symbolic::Int(Int::Congruent(poly)) = &symbolic
            && self.index_parts.contains(&value)
            && let Some(needs) = assume::needs_to_fit(poly, self.kernel.ty(value), &self.atoms)
            && (self.assumes == Assumes::OrdinarySizes || needs.iter().all(is_type_limit))
        {
            self.assumed.extend(needs);
            return Symbolic::Int(Int::Exact(poly.clone()));
        }
        symbolic
    }

    pub(super) fn paths(&mut self, value: Value) -> Rc<[Path; 2]> {
        let Symbolic::Bool(paths) = self.get(value) else { unreachable!("a condition is a `bool`") };
        paths
    }

    pub(super) fn set(&mut self, value: Value, symbolic: Symbolic) {
        match symbolic {
            Symbolic::Int(int) if int.congruent().is_lost() => self.set_unknown(value),
            Symbolic::Bool(paths) if paths.iter().any(|path| path.len() > MAX_PATH) => {
                // The earliest guards still hold, and an unknown stands for the rest.
                self.set_unknown(value);
                let rest = self.paths(value);
                let shortened = [0, 1].map(|truth| {
                    let first = paths[truth].iter().take(MAX_PATH / 2);
                    first.chain(&rest[truth]).copied().collect()
                });
                self.known.insert(value, Symbolic::Bool(Rc::new(shortened)));
            }
            symbolic => drop(self.known.insert(value, symbolic)),
        }
    }

    pub(super) fn set_unknown(&mut self, value: Value) {
        let symbolic = match self.kernel.ty(value) {
            Scalar::Bool => {
                let bit = self.atoms.data(Interval::new(0, 1));
                self.compare(Compare::Gt, bit)
            }
            ty if is_followed(ty) => Symbolic::Int(Int::Exact(self.atoms.data(Interval::of(ty)))),
            _ => Symbolic::Other,
        };
        self.known.insert(value, symbolic);
    }

    /// Gives `value` the result of a load from `address`.
    pub(super) fn set_loaded(&mut self, value: Value, address: Value) {
        let ty = self.kernel.ty(value);
        let number = match is_followed(ty).then(|| self.tables.of_load(address, ty)).flatten() {
            None => return self.set_unknown(value),
            Some(range) if OFFSETS.contains(range) => self.index((range.high - range.low + 1).into()) + range.low,
            Some(range) => self.atoms.data(range),
        };
        self.set(value, Symbolic::Int(Int::Exact(number)));
    }

    /// Lists the atoms of the thread's indices.
    pub(super) fn thread_indices(&self) -> Vec<Atom> {
        self.indices.iter().filter_map(Poly::as_atom).collect()
    }

    /// Gives `value` the value of whichever case's path was taken.
    pub(super) fn set_cases(&mut self, value: Value, mut cases: Vec<(Path, Symbolic)>) {
        cases.retain(|case| !self.scopes.is_dead(&case.0));
        if planted(Fault::FirstCaseOnly) {
            cases.truncate(1);
        }
        let Some((_, first)) = cases.first() else { return self.set_unknown(value) };
        if cases.iter().all(|case| case.1 == *first) {
            return self.set(value, first.clone());
        }
        if let [a, b] = &cases[..]
            && let Some(remainder) = self.euclidean(a, b).or_else(|| self.euclidean(b, a))
        {
            return self.set(value, Symbolic::Int(Int::Congruent(remainder)));
        }
        let (mut numbers, mut outcomes, mut guards) = (Vec::new(), [Vec::new(), Vec::new()], Dependencies::default());
        for (path, symbolic) in cases {
            guards = guards.join(self.scopes.deps(&path));
            match symbolic {
                Symbolic::Int(int) => numbers.push((path, int.exact(self.kernel.ty(value), &mut self.atoms))),
                Symbolic::Bool(paths) => {
                    (0..2).for_each(|truth| outcomes[truth].push([&path[..], &paths[truth]].concat()))
                }
                Symbolic::Other => {}
            }
        }
        let symbolic = if numbers.is_empty() {
            Symbolic::Bool(Rc::new(outcomes.map(|paths| self.scopes.either(paths))))
        } else {
            let simple = self.host_choice(&numbers).or_else(|| self.block_number(&numbers));
            Symbolic::Int(Int::Exact(simple.unwrap_or_else(|| self.atoms.cases(numbers, guards))))
        };
        self.set(value, symbolic);
    }

    /// Joins the two outcomes of one test, if the host can compute it all, as it can for `n.div_ceil(size)`.
    fn host_choice(&mut self, cases: &[(Path, Poly)]) -> Option<Poly> {
        let [(first, a), (second, b)] = cases else { return None };
        let (&[one], &[other]) = (&first[..], &second[..]) else { return None };
        let is_host = self.scopes.deps(first).is_host() && self.atoms.is_host(a) && self.atoms.is_host(b);
        if !is_host || !self.scopes.are_exhaustive(&[&[one], &[other]]) {
            return None;
        }
        let mut size = |poly: &Poly| self.atoms.max(poly, &-poly);
        let guard = match self.scopes.guard(one) {
            Guard::AtLeastZero(poly) => poly.clone(),
            Guard::Zero(poly) => -size(poly),
            Guard::NonZero(poly) => size(poly) - 1,
            Guard::Either(_) | Guard::Opaque | Guard::Forgotten => return None,
        };
        Some(self.atoms.choice(&guard, a, b))
    }

    /// Models a choice between a block's index and a number that is clamped to the grid, as a ticket is, as one more
    /// such index. That keeps the proofs which `block_idx` alone would allow.
    fn block_number(&mut self, cases: &[(Path, Poly)]) -> Option<Poly> {
        let [(_, a), (_, b)] = cases else { return None };
        let (index, other) = [(a, b), (b, a)].into_iter().find(|(index, _)| self.indices[..3].contains(index))?;
        let index = index.as_atom()?;
        let Kind::Index { count } = &self.atoms[index].kind else { return None };
        let Kind::Min(x, y) = &self.atoms[other.as_atom()?].kind else { return None };
        let is_in_grid = [x, y].contains(&&(count - 1)) && self.atoms.range(other).low >= 0;
        is_in_grid.then(|| self.atoms.twin(index).into())
    }

    /// Evaluates a value whose definition is a [`Def::Op`].
    pub(super) fn compute(&mut self, value: Value) {
        let (Def::Op(op), ty) = (self.kernel.def(value), self.kernel.ty(value)) else { return };
        let symbolic = match op {
            _ if ty != Scalar::Bool && !is_followed(ty) => return,
            Op::Select { cond, then, otherwise } => return self.select(value, cond, [otherwise, then]),
            Op::Convert(_, a) if self.kernel.ty(a) == Scalar::Bool => {
                let numbers = [0, 1].map(|number| Symbolic::Int(Int::Exact(number.into())));
                let cases = self.paths(a).iter().cloned().zip(numbers).collect();
                return self.set_cases(value, cases);
            }
            _ if ty == Scalar::Bool => self.logic(op),
            _ => self.arithmetic(op, ty).map(Symbolic::Int),
        };
        match symbolic {
            Some(symbolic) => self.set(value, symbolic),
            None => self.set_unknown(value),
        }
    }

    fn select(&mut self, value: Value, cond: Value, options: [Value; 2]) {
        let cases = self.paths(cond).iter().cloned().zip(options.map(|option| self.get(option))).collect();
        self.set_cases(value, cases);
    }

    fn logic(&mut self, op: Op) -> Option<Symbolic> {
        let paths = match op {
            Op::Compare(compare, a, b) => {
                let difference = self.exact(a)? - self.exact(b)?;
                return Some(self.compare(compare, difference));
            }
            Op::Unary(Unary::Not, a) => {
                let [if_false, if_true] = (*self.paths(a)).clone();
                [if_true, if_false]
            }
            Op::Binary(binary @ (Binary::And | Binary::Or), a, b) => {
                let (a, b, both) = (self.paths(a), self.paths(b), usize::from(binary == Binary::And));
                [0, 1].map(|truth| match truth == both {
                    true => [&a[truth][..], &b[truth]].concat(),
                    false => self.scopes.either(vec![a[truth].clone(), b[truth].clone()]),
                })
            }
            _ => return None,
        };
        Some(Symbolic::Bool(Rc::new(paths)))
    }

    /// Evaluates the comparison of `number` with zero.
    fn compare(&mut self, compare: Compare, number: Poly) -> Symbolic {
        Symbolic::Bool(Rc::new([compare.negated(), compare].map(|compare| {
            let mut path = number.atoms().find_map(|atom| self.only_case(compare, &number, atom)).unwrap_or_default();
            path.extend(self.test(compare, &number));
            path
        })))
    }

    pub(super) fn test(&mut self, compare: Compare, number: &Poly) -> Path {
        let guard = match compare {
            Compare::Eq => Guard::Zero(number.clone()),
            Compare::Ne => Guard::NonZero(number.clone()),
            Compare::Lt => Guard::AtLeastZero(-number - 1),
            Compare::Le => Guard::AtLeastZero(-number - i128::from(planted(Fault::OffByOne))),
            Compare::Gt => Guard::AtLeastZero(number - 1),
            Compare::Ge => Guard::AtLeastZero(number.clone()),
        };
        self.scopes.path(guard, &self.atoms)
    }

    /// Gives what else a test tells, if only one of the values that `atom` chooses from can pass it: `i.min(n) < n`
    /// tells that `i < n`.
    fn only_case(&mut self, compare: Compare, number: &Poly, atom: Atom) -> Option<Path> {
        let cases = match &self.atoms[atom].kind {
            Kind::Min(a, b) | Kind::Max(a, b) => vec![(Path::new(), a.clone()), (Path::new(), b.clone())],
            Kind::Cases(cases) => cases.to_vec(),
            _ => return None,
        };
        let (factor, rest) = number.split(atom);
        let mut live = Vec::new();
        for (mut path, value) in cases {
            path.extend(self.test(compare, &(&factor * value + &rest)));
            live.extend(Some(path).filter(|path| !self.scopes.is_dead(path)));
        }
        live.pop().filter(|path| live.is_empty() && path.len() < MAX_PATH / 4)
    }

    fn arithmetic(&mut self, op: Op, ty: Scalar) -> Option<Int> {
        Some(match op {
            Op::Binary(binary, a, b) => return self.binary(binary, a, b, ty),
            Op::Unary(Unary::Not, a) => Int::Congruent(-self.int(a)?.congruent() - 1),
            Op::Unary(Unary::CountOnes | Unary::LeadingZeros | Unary::TrailingZeros, _) => {
                Int::Exact(self.atoms.data(Interval::new(0, ty.bits().into())))
            }
            Op::Convert(_, a) | Op::Bitcast(_, a) => match self.kernel.ty(a) {
                from if from == ty => self.int(a)?,
                from if from.bits() >= ty.bits() => Int::Congruent(self.int(a)?.congruent().clone()),
                from if from.is_signed() && planted(Fault::NoSignExtension) => {
                    Int::Exact(Int::Congruent(self.exact(a)?).exact(from.to_unsigned(), &mut self.atoms))
                }
                from if from.is_signed() && ty.is_unsigned() => Int::Congruent(self.exact(a)?),
                _ => Int::Exact(self.exact(a)?),
            },
            Op::Unary(..) | Op::Compare(..) | Op::Fma(..) | Op::Select { .. } | Op::Offset { .. } => return None,
        })
    }

    fn binary(&mut self, binary: Binary, a: Value, b: Value, ty: Scalar) -> Option<Int> {
        let (x, y) = (self.int(a)?, self.int(b)?);
        let ring = |overflow, op: fn(&Poly, &Poly) -> Poly| match (&x, &y, overflow) {
            (Int::Exact(x), Int::Exact(y), Overflow::Never) => Int::Exact(op(x, y)),
            _ => Int::Congruent(op(&nearest_zero(x.congruent(), ty), &nearest_zero(y.congruent(), ty))),
        };
        Some(match binary {
            Binary::Add(overflow) => ring(overflow, |x, y| x + y),
            Binary::Sub(overflow) => {
                let difference = ring(overflow, |x, y| x - y);
                self.by_subtraction(a, difference.congruent(), ty).unwrap_or(difference)
            }
            Binary::Mul(overflow) => ring(overflow, |x, y| x * y),
            Binary::Shl => {
                let amount = self.exact(b)?;
                Int::Congruent(x.congruent() * self.atoms.power(&amount, ty.bits()))
            }
            _ => {
                let (x, y) = (self.exact(a)?, self.exact(b)?);
                if binary == Binary::Div && ty.is_signed() && self.index_parts.contains(&a) && self.assume_size(&x, &y)
                {
                    return Some(Int::Exact(self.atoms.div(&x, &y)));
                }
                return self.exact_binary(binary, &x, &y, ty);
            }
        })
    }

    /// Evaluates the operations whose results depend on their operands' high bits.
    fn exact_binary(&mut self, binary: Binary, x: &Poly, y: &Poly, ty: Scalar) -> Option<Int> {
        let atoms = &mut self.atoms;
        Some(Int::Exact(match binary {
            Binary::Div => atoms.truncated(Division::Quotient, x, y, ty),
            Binary::Rem => atoms.truncated(Division::Remainder, x, y, ty),
            Binary::Shr => {
                let power = atoms.power(y, ty.bits());
                atoms.div(x, &power)
            }
            Binary::Min => atoms.min(x, y),
            Binary::Max => atoms.max(x, y),
            Binary::And | Binary::Or | Binary::Xor if x.as_const().is_some() && y.as_const().is_none() => {
                return self.exact_binary(binary, y, x, ty);
            }
            Binary::And => match y.as_const().map(|mask| (mask, (mask | !Interval::of(ty.to_unsigned()).high))) {
                Some((mask, _)) if is_power(mask + 1) => atoms.rem(x, &(mask + 1).into()),
                Some((mask, extended)) if mask != 0 && is_power(-extended) && (ty.is_unsigned() || mask < 0) => {
                    atoms.div(x, &(-extended).into()) * -extended
                }
                _ => atoms.and(x, y),
            },
            Binary::Or | Binary::Xor => {
                let by_range = self.mix_bits(binary, x, y).or_else(|| self.mix_bits(binary, y, x));
                let by_host = by_range.or_else(|| self.mix_host_bits(x, y)).or_else(|| self.mix_host_bits(y, x));
                return by_host.or_else(|| self.mix_varying_bits(binary, x, y, ty));
            }
            _ => return None,
        }))
    }

    /// Evaluates `x | low` or `x ^ low`, which change only as many bits as `low` has.
    fn mix_bits(&mut self, binary: Binary, x: &Poly, low: &Poly) -> Option<Int> {
        let (range, given) = (self.atoms.range(low), self.atoms.range(x));
        let span = Interval::new(0, 1 << 32).contains(range).then(|| (range.high as u64 + 1).next_power_of_two())?;
        let span = i128::from(span);
        if x.terms().iter().all(|term| term.1 % span == 0) {
            return Some(Int::Exact(x + low));
        }
        let kept = self.atoms.div(x, &span.into()) * span;
        let changed = match low.as_const() {
            Some(mask) if binary == Binary::Or && mask == span - 1 => mask.into(),
            Some(_) => self.index(span.into()),
            // The range of a whole `u32` says less than the operands do.
            None if span > OFFSETS.high && !self.atoms.deps(x).join(self.atoms.deps(low)).has_data => return None,
            None if Interval::new(0, span - 1).contains(given) => self.atoms.data(Interval::new(0, span - 1)),
            None => return None,
        };
        Some(Int::Exact(kept + changed))
    }

    /// Does as [`mix_bits`](Self::mix_bits) for a `low` whose bits only the host can count, as in a step of a bitonic
    /// sort.
    fn mix_host_bits(&mut self, x: &Poly, low: &Poly) -> Option<Int> {
        if !self.atoms.is_host(low) || self.atoms.is_host(x) || self.atoms.range(low).low < 0 {
            return None;
        }
        let span = self.atoms.power_above(low);
        Some(Int::Exact(self.atoms.div(x, &span) * &span + self.index(span)))
    }

    /// Evaluates `x | y` or `x ^ y` for operands that both vary, but not with the data.
    fn mix_varying_bits(&mut self, binary: Binary, x: &Poly, y: &Poly, ty: Scalar) -> Option<Int> {
        let is_followed = |it: &Poly| self.atoms.range(it).low >= 0 && !self.atoms.deps(it).has_data;
        let kind = if binary == Binary::Or { Kind::Or } else { Kind::Xor };
        (is_followed(x) && is_followed(y)).then(|| Int::Exact(self.atoms.mixed(kind, x, y, ty)))
    }

    fn index(&mut self, count: Poly) -> Poly {
        match self.atoms.range(&count).high {
            1 => 0.into(),
            most => self.atoms.fresh(Kind::Index { count }, Interval::new(0, most - 1), Dependencies::default()).into(),
        }
    }

    fn builtin(&mut self, builtin: Builtin) -> Poly {
        match (builtin, self.kernel.options.block) {
            (Builtin::BlockIdx(axis), _) => self.indices[axis as usize].clone(),
            (Builtin::ThreadIdx(axis), _) => self.indices[3 + axis as usize].clone(),
            (Builtin::Lane, _) => self.indices[6].clone(),
            (Builtin::BlockDim(axis), Some(block)) => i128::from(block[axis as usize]).into(),
            (Builtin::BlockDim(axis), None) => self.atoms.launch(Term::BlockDim(axis), Interval::new(1, 1024)),
            (Builtin::GridDim(axis), _) => self.atoms.launch(Term::GridDim(axis), Interval::new(1, i32::MAX.into())),
            (Builtin::WarpSize, _) => self.atoms.launch(Term::WarpSize, Interval::new(32, 64)),
            (Builtin::Sm | Builtin::Vendor, _) => self.atoms.data(Interval::of(Scalar::U32)),
        }
    }

    fn int(&mut self, value: Value) -> Option<Int> {
        if let Symbolic::Int(int) = self.get(value) { Some(int) } else { None }
    }

    pub(super) fn exact(&mut self, value: Value) -> Option<Poly> {
        let Symbolic::Int(int) = self.get_assuming(value) else { return None };
        Some(int.exact(self.kernel.ty(value), &mut self.atoms))
    }
}

fn is_power(number: i128) -> bool {
    number > 0 && number.count_ones() == 1
}

/// Reads an unsigned constant near its type's end as a small negative one, as in `i.wrapping_add(usize::MAX)`.
fn nearest_zero(poly: &Poly, ty: Scalar) -> Poly {
    let modulus = 1 << ty.bits();
    match poly.as_const() {
        Some(constant) if constant > modulus - modulus / 16 => (constant - modulus).into(),
        _ => poly.clone(),
    }
}
