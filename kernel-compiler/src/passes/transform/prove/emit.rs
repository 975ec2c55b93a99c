//! Writes clauses as the terms that a host evaluates, and as text for people.

use rustc_hash::FxHashMap;

use super::{
    atom::{Atom, Atoms, Kind},
    clause::{Claim, Clause, is_type_limit},
    interval::Interval,
    poly::{Monomial, Poly},
};
use crate::ir::{Axis, Condition, Conditions, Kernel, Term, TermId, Test};

pub(super) fn conditions(kernel: &Kernel, atoms: &Atoms, clauses: Vec<Clause>) -> Conditions {
    let mut writer = Writer {
        kernel,
        atoms,
        conditions: Conditions::default(),
        terms: FxHashMap::default(),
        atom_terms: FxHashMap::default(),
    };
    for Clause { main, exemptions, at } in clauses {
        let (test, text) = writer.claim(&Claim::any([main].into_iter().chain(exemptions)));
        writer.conditions.required.push(Condition { test, at, text });
    }
    writer.conditions
}

struct Writer<'a> {
    kernel: &'a Kernel,
    atoms: &'a Atoms,
    conditions: Conditions,
    terms: FxHashMap<Term, TermId>,
    atom_terms: FxHashMap<Atom, (TermId, String)>,
}

/// The longest text for an atom. A longer one helps nobody, and texts that hold each other could grow without bound.
const MAX_TEXT: usize = 400;

impl Writer<'_> {
    fn claim(&mut self, claim: &Claim) -> (Test, String) {
        let mut join = |parts: &[Claim], operator| {
            let (tests, texts): (Vec<_>, Vec<_>) = parts.iter().map(|part| self.claim(part)).unzip();
            let enclose = |(text, part)| if let &Claim::Any(_) = part { format!("({text})") } else { text };
            (tests, texts.into_iter().zip(parts).map(enclose).collect::<Vec<_>>().join(operator))
        };
        match claim {
            Claim::AtLeastZero(poly) => self.inequality(poly),
            Claim::All(parts) => {
                let (tests, text) = join(parts, " && ");
                (Test::All(tests), text)
            }
            Claim::Any(parts) => {
                let (tests, text) = join(parts, " || ");
                (Test::Any(tests), text)
            }
        }
    }

    /// Writes `poly >= 0`, with a length or a type's limit alone on the right. That reads well, and lets both tests
    /// share the left.
    fn inequality(&mut self, poly: &Poly) -> (Test, String) {
        let mut right = poly.partition(|monomial, coefficient| coefficient > 0 && self.is_length(monomial)).0;
        if right.is_zero() {
            let is_limit = is_type_limit(poly);
            right =
                poly.partition(|monomial, coefficient| coefficient > 0 && (!is_limit || monomial == Monomial::ONE)).0;
        }
        let left = &right - poly;
        let ((low, mut low_text), (high, high_text)) = (self.poly(&left), self.poly(&right));
        let mut operator = "<=";
        if left.constant_term() == 1 {
            (low_text, operator) = (self.poly(&(left - 1)).1, "<");
        }
        (Test::AtMost(low, high), format!("{low_text} {operator} {high_text}"))
    }

    fn is_length(&self, monomial: Monomial) -> bool {
        let kind = monomial.as_atom().map(|atom| &self.atoms[atom].kind);
        matches!(kind, Some(&Kind::Launch(Term::Param(param))) if self.kernel.is_length(param))
    }

    fn poly(&mut self, poly: &Poly) -> (TermId, String) {
        // Something positive first and the constant last, so that sums that differ by a constant share the rest.
        let mut terms = poly.terms().to_vec();
        terms.sort_by_key(|&(monomial, coefficient)| (monomial == Monomial::ONE, coefficient < 0));
        let mut sum = None;
        for (monomial, coefficient) in terms {
            sum = Some(match (sum, coefficient.checked_neg().filter(|&negated| negated > 0)) {
                (None, _) => self.product(monomial, coefficient),
                (Some(sum), Some(negated)) => {
                    let term = self.product(monomial, negated);
                    self.infix(Term::Sub, sum, "-", term)
                }
                (Some(sum), None) => {
                    let term = self.product(monomial, coefficient);
                    self.infix(Term::Add, sum, "+", term)
                }
            });
        }
        sum.unwrap_or_else(|| self.product(Monomial::ONE, 0))
    }

    fn product(&mut self, monomial: Monomial, coefficient: i128) -> (TermId, String) {
        let mut factors: Vec<_> = monomial.atoms().map(|atom| self.atom(atom)).collect();
        if coefficient != 1 || factors.is_empty() {
            factors.push((self.constant(coefficient), coefficient.to_string()));
        }
        factors.into_iter().reduce(|a, b| self.infix(Term::Mul, a, "*", b)).expect("there is a factor")
    }

    fn infix(
        &mut self,
        term: fn(TermId, TermId) -> Term,
        a: (TermId, String),
        operator: &str,
        b: (TermId, String),
    ) -> (TermId, String) {
        (self.term(term(a.0, b.0)), format!("{} {operator} {}", a.1, b.1))
    }

    /// Writes a polynomial in parentheses, unless it is one name or number.
    fn operand(&mut self, poly: &Poly) -> (TermId, String) {
        let (term, text) = self.poly(poly);
        (term, if poly.as_atom().is_some() || poly.as_const().is_some() { text } else { format!("({text})") })
    }

    fn atom(&mut self, atom: Atom) -> (TermId, String) {
        if let Some(known) = self.atom_terms.get(&atom) {
            return known.clone();
        }
        let (term, text) = match &self.atoms[atom].kind {
            &Kind::Launch(term) => (self.term(term), self.name(term)),
            Kind::Wrapped(poly, ty) => {
                let (Interval { low, high }, (_, text)) = (Interval::of(*ty), self.operand(poly));
                let (value, least) = (self.poly(poly).0, self.constant(low));
                let shifted = if low == 0 { value } else { self.term(Term::Sub(value, least)) };
                let modulus = self.constant(high - low + 1);
                (self.less_multiples(value, shifted, modulus), format!("({text} as {ty})"))
            }
            Kind::Div(a, b) => {
                let (a, b) = (self.operand(a), self.operand(b));
                (self.term(Term::Div(a.0, b.0)), format!("({} / {})", a.1, b.1))
            }
            Kind::Rem(a, b) => {
                let (a, b) = (self.operand(a), self.operand(b));
                (self.less_multiples(a.0, a.0, b.0), format!("({} % {})", a.1, b.1))
            }
            Kind::Min(a, b) => {
                let (a, b) = (self.poly(a), self.poly(b));
                (self.term(Term::Min(a.0, b.0)), format!("min({}, {})", a.1, b.1))
            }
            Kind::Max(a, b) => {
                let (a, b) = (self.poly(a), self.poly(b));
                (self.term(Term::Max(a.0, b.0)), format!("max({}, {})", a.1, b.1))
            }
            Kind::Power { amount, bits } => {
                let (amount, bits) = (self.operand(amount), self.constant((*bits).into()));
                let exponent = self.less_multiples(amount.0, amount.0, bits);
                (self.term(Term::PowerOfTwo(exponent)), format!("(1 << {})", amount.1))
            }
            Kind::PowerAbove(a) => {
                let a = self.poly(a);
                (self.term(Term::PowerAbove(a.0)), format!("({} + 1).next_power_of_two()", a.1))
            }
            Kind::Choice { guard, then, otherwise } => {
                let (test, guard) = (self.inequality(guard).1, self.poly(guard).0);
                let (then, otherwise) = (self.poly(then), self.poly(otherwise));
                let text = format!("(if {test} {{ {} }} else {{ {} }})", then.1, otherwise.1);
                (self.term(Term::Choice { guard, then: then.0, otherwise: otherwise.0 }), text)
            }
            Kind::When { guard, value } => {
                let (test, value, guard) = (self.inequality(guard).1, self.poly(value), self.poly(guard).0);
                let penalty = self.constant(Atoms::WHEN_NOT);
                let otherwise = self.term(Term::Sub(value.0, penalty));
                (self.term(Term::Choice { guard, then: value.0, otherwise }), format!("({} if {test})", value.1))
            }
            Kind::Index { .. } | Kind::Data | Kind::Trips | Kind::Carried(_) => unreachable!("a bound does not vary"),
            Kind::Truncated(..) | Kind::And(..) | Kind::Cases(_) => unreachable!("a bound has only the host's atoms"),
        };
        let written = (term, if text.len() > MAX_TEXT { "(..)".to_owned() } else { text });
        self.atom_terms.entry(atom).or_insert(written).clone()
    }

    fn name(&self, term: Term) -> String {
        let axis = |axis: Axis| ["x", "y", "z"][axis as usize];
        match term {
            Term::Param(param) => self.kernel.params[param].name.clone(),
            Term::BlockDim(along) => format!("block_dim().{}", axis(along)),
            Term::GridDim(along) => format!("grid_dim().{}", axis(along)),
            Term::WarpSize => "warp::size()".to_owned(),
            _ => unreachable!("other terms are not given by a launch"),
        }
    }

    /// Writes `value - dividend / divisor * divisor`.
    fn less_multiples(&mut self, value: TermId, dividend: TermId, divisor: TermId) -> TermId {
        let quotient = self.term(Term::Div(dividend, divisor));
        let multiples = self.term(Term::Mul(quotient, divisor));
        self.term(Term::Sub(value, multiples))
    }

    fn constant(&mut self, constant: i128) -> TermId {
        self.term(Term::Const(constant))
    }

    fn term(&mut self, term: Term) -> TermId {
        *self.terms.entry(term).or_insert_with(|| self.conditions.terms.alloc(term))
    }
}
