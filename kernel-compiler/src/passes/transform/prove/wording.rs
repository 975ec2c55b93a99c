//! Says what a clause asks of a launch, in the user's names. A formula is shown only if it is short.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{
    atom::{Atom, Atoms, Kind},
    clause::{Claim, is_type_limit},
    emit::{as_length, sides},
    poly::{Monomial, Poly},
};
use crate::ir::{Axis, Kernel, ParamName, Term};

pub(super) struct Wording<'a> {
    kernel: &'a Kernel,
    atoms: &'a mut Atoms,
    /// The formula of each atom, if it is short.
    formulas: FxHashMap<Atom, Option<String>>,
}

/// The most characters of a formula, which leaves room for its sentence on one line of a terminal.
const MAX_FORMULA: usize = 64;

impl<'a> Wording<'a> {
    pub(super) fn new(kernel: &'a Kernel, atoms: &'a mut Atoms) -> Self {
        Self { kernel, atoms, formulas: FxHashMap::default() }
    }

    pub(super) fn sentence(&mut self, claim: &Claim) -> String {
        let sentence = match claim {
            Claim::AtLeastZero(poly) => self.inequality(poly),
            Claim::Any(parts) => self.alternatives(parts),
            Claim::All(_) => None,
        };
        sentence.unwrap_or_else(|| {
            format!("no thread may fail the check here, which depends on {}", self.inputs(claim.polys()))
        })
    }

    fn alternatives(&mut self, parts: &[Claim]) -> Option<String> {
        let [Claim::AtLeastZero(a), Claim::AtLeastZero(b)] = parts else { return None };
        if (a + b).as_const() != Some(-2) {
            return Some(format!("{}, or {}", self.inequality(a)?, self.inequality(b)?));
        }
        let [left, right] = sides(&(a + 1), self.kernel, self.atoms);
        let [subject, other] = if right.as_const().is_some() { [left, right] } else { [right, left] };
        Some(format!("{} must not be {}", self.quoted(&subject)?, self.quoted(&other)?))
    }

    fn inequality(&mut self, poly: &Poly) -> Option<String> {
        let [left, right] = sides(poly, self.kernel, self.atoms);
        let length = right.as_atom().and_then(|atom| as_length(atom, self.kernel, self.atoms));
        if let Some(ParamName::Length(owner)) = length.map(|param| self.kernel.param_name(param)) {
            return Some(match self.quoted(&left) {
                Some(count) => format!("{owner} needs {count} element{}", if count == "1" { "" } else { "s" }),
                None => format!("{owner} needs enough elements for {}", self.inputs(vec![&left])),
            });
        }
        match (self.quoted(&left), self.quoted(&right)) {
            (Some(least), Some(subject)) if left.as_const().is_some() => {
                Some(format!("{subject} must be at least {least}"))
            }
            (Some(subject), Some(most)) => Some(format!("{subject} must be at most {most}")),
            _ if is_type_limit(poly) => {
                let bits = if poly.constant_term() < 1 << 33 { 32 } else { 64 };
                Some(format!("each index here must fit in {bits} bits"))
            }
            _ => None,
        }
    }

    /// Names the arguments that these polynomials depend on, and the launch's size if they depend on that.
    fn inputs(&self, polys: Vec<&Poly>) -> String {
        let inputs = self.atoms.inputs(polys);
        let param = |term: &Term| if let Term::Param(param) = *term { Some(param) } else { None };
        let params: BTreeSet<_> = inputs.iter().filter_map(param).collect();
        let has_size = params.len() < inputs.len();
        let mut names: Vec<_> = params.iter().map(|&param| format!("`{}`", self.kernel.params[param].name)).collect();
        names.extend((has_size || names.is_empty()).then(|| "the launch's size".to_owned()));
        let last = names.pop().expect("there is a name");
        if names.is_empty() { last } else { format!("{} and {last}", names.join(", ")) }
    }

    /// Writes a number as it is, and any other short formula as code.
    fn quoted(&mut self, poly: &Poly) -> Option<String> {
        let poly = self.in_counts(poly, 0);
        let formula = self.formula(&poly)?;
        Some(if poly.as_const().is_some() { formula } else { format!("`{formula}`") })
    }

    /// Turns last indices into counts, `min(a - 1, b - 1)` into `min(a, b) - 1`, after which most constants cancel.
    fn in_counts(&mut self, poly: &Poly, depth: u32) -> Poly {
        let mut sum = Poly::from(0);
        for &(monomial, coefficient) in poly.terms() {
            let factors = monomial.atoms().map(|atom| self.extreme_in_counts(atom, depth).unwrap_or(atom.into()));
            sum = sum + factors.fold(Poly::from(coefficient), |product, factor| product * factor);
        }
        if sum.is_lost() { poly.clone() } else { sum }
    }

    fn extreme_in_counts(&mut self, atom: Atom, depth: u32) -> Option<Poly> {
        // Deeper formulas are too long to be shown.
        let kind = Some(self.atoms[atom].kind.clone()).filter(|_| depth < 3)?;
        let (Kind::Min(a, b) | Kind::Max(a, b)) = &kind else { return None };
        let (a, b) = (self.in_counts(a, depth + 1), self.in_counts(b, depth + 1));
        let shift = if a.as_const().is_some() { b.constant_term() } else { a.constant_term() };
        let (a, b) = (a - shift, b - shift);
        Some(if matches!(kind, Kind::Min(..)) { self.atoms.min(&a, &b) } else { self.atoms.max(&a, &b) } + shift)
    }

    fn formula(&mut self, poly: &Poly) -> Option<String> {
        let (mut terms, mut text) = (poly.terms().to_vec(), String::new());
        terms.sort_by_key(|&(monomial, coefficient)| (coefficient < 0, monomial == Monomial::ONE));
        for (monomial, coefficient) in terms {
            text += match (text.is_empty(), coefficient < 0) {
                (true, false) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (false, true) => " - ",
            };
            text += &self.product(monomial, coefficient.unsigned_abs())?;
        }
        if text.is_empty() { Some("0".to_owned()) } else { Some(text).filter(|text| text.len() <= MAX_FORMULA) }
    }

    fn product(&mut self, monomial: Monomial, coefficient: u128) -> Option<String> {
        let mut factors: Vec<_> = monomial.atoms().map(|atom| self.atom(atom)).collect::<Option<_>>()?;
        for axis in ["x", "y", "z"] {
            let find = |function| factors.iter().position(|factor| *factor == format!("{function}().{axis}"));
            if let (Some(threads), Some(blocks)) = (find("block_dim"), find("grid_dim")) {
                factors[threads] = format!("global_dim().{axis}");
                factors.remove(blocks);
            }
        }
        if coefficient != 1 || factors.is_empty() {
            factors.insert(0, coefficient.to_string());
        }
        Some(factors.join(" * "))
    }

    /// Writes a polynomial in parentheses, unless it is one name or number.
    fn operand(&mut self, poly: &Poly) -> Option<String> {
        let text = self.formula(poly)?;
        Some(if poly.as_atom().is_some() || !text.contains(' ') { text } else { format!("({text})") })
    }

    fn atom(&mut self, atom: Atom) -> Option<String> {
        if let Some(known) = self.formulas.get(&atom) {
            return known.clone();
        }
        let formula = self.definition(atom);
        self.formulas.entry(atom).or_insert(formula).clone()
    }

    fn definition(&mut self, atom: Atom) -> Option<String> {
        let name = |axis: Axis| ["x", "y", "z"][axis as usize];
        Some(match self.atoms[atom].kind.clone() {
            Kind::Launch(Term::Param(param)) => self.kernel.params[param].name.clone(),
            Kind::Launch(Term::BlockDim(axis)) => format!("block_dim().{}", name(axis)),
            Kind::Launch(Term::GridDim(axis)) => format!("grid_dim().{}", name(axis)),
            Kind::Launch(Term::WarpSize) => "warp::size()".to_owned(),
            Kind::Wrapped(poly, ty) => format!("({} as {ty})", self.operand(&poly)?),
            Kind::Div(a, b) => format!("({} / {})", self.operand(&a)?, self.operand(&b)?),
            Kind::Rem(a, b) => format!("({} % {})", self.operand(&a)?, self.operand(&b)?),
            Kind::Min(a, b) => format!("min({}, {})", self.formula(&a)?, self.formula(&b)?),
            Kind::Max(a, b) => format!("max({}, {})", self.formula(&a)?, self.formula(&b)?),
            Kind::Power { amount, .. } => format!("(1 << {})", self.operand(&amount)?),
            Kind::PowerAbove(a) => format!("{}.next_power_of_two()", self.operand(&(a + 1))?),
            _ => return None,
        })
    }
}
