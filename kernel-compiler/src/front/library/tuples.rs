//! The impls for tuples and short arrays, which are written out for each length that std has them for.

const MAX_FIELDS: usize = 12;
const MAX_DEFAULT_LEN: usize = 32;

/// The source of a tuple's impls. Text between `«` and `»` is repeated for each field, with its number for `#`. `$` is
/// the tuple's length.
const TEMPLATE: &str = "
impl<«T#: Clone,»> Clone for («T#,») {
    fn clone(&self) -> Self { («T#::clone(&self.#),») }
    fn __is_copy() -> bool { «T#::__is_copy() && »true }
}
impl<«T#: Default,»> Default for («T#,») {
    fn default() -> Self { («T#::default(),») }
}
impl<«T#: PartialEq,»> PartialEq for («T#,») {
    fn eq(&self, other: &Self) -> bool { «self.# == other.# && »true }
    fn ne(&self, other: &Self) -> bool { «self.# != other.# || »false }
}
impl<«T#: PartialOrd,»> PartialOrd for («T#,») {
    fn partial_cmp(&self, other: &Self) -> Option<cmp::Ordering> {
        «match T#::partial_cmp(&self.#, &other.#) { Some(Equal) => {} order => return order } »Some(Equal)
    }
    fn lt(&self, other: &Self) -> bool { «if let Some(it) = decided(&self.#, &other.#, # + 1 == $, T#::lt, cmp::Ordering::is_lt) { return it; } »false }
    fn le(&self, other: &Self) -> bool { «if let Some(it) = decided(&self.#, &other.#, # + 1 == $, T#::le, cmp::Ordering::is_le) { return it; } »true }
    fn gt(&self, other: &Self) -> bool { «if let Some(it) = decided(&self.#, &other.#, # + 1 == $, T#::gt, cmp::Ordering::is_gt) { return it; } »false }
    fn ge(&self, other: &Self) -> bool { «if let Some(it) = decided(&self.#, &other.#, # + 1 == $, T#::ge, cmp::Ordering::is_ge) { return it; } »true }
}
impl<«T#: Ord,»> Ord for («T#,») {
    fn cmp(&self, other: &Self) -> cmp::Ordering {
        «match T#::cmp(&self.#, &other.#) { Equal => {} order => return order } »Equal
    }
}
";

/// A template like [`TEMPLATE`], for the impls that the empty tuple lacks.
const CONVERSIONS: &str = "
impl<T> From<[T; $]> for («T,») {
    fn from(array: [T; $]) -> Self { («array[#],») }
}
impl<T> From<(«T,»)> for [T; $] {
    fn from(tuple: («T,»)) -> Self { [«tuple.#,»] }
}
";

pub(super) fn source() -> String {
    let mut source = String::new();
    write_out(TEMPLATE, 0, &mut source);
    write_out(CONVERSIONS, 1, &mut source);
    source.extend((1..=MAX_DEFAULT_LEN).map(|len| format!("impl HasDefault for [(); {len}] {{}}\n")));
    source
}

fn write_out(template: &str, least_len: usize, source: &mut String) {
    let mut parts: Vec<_> = template.split(['«', '»']).map(|part| (part, String::new())).collect();
    for len in 0..=MAX_FIELDS {
        let (mut impls, number) = (String::new(), len.to_string());
        for (position, (part, repeated)) in parts.iter_mut().enumerate() {
            if position % 2 == 0 {
                impls += part;
            } else {
                impls += repeated;
                *repeated += &part.replace('#', &number);
            }
        }
        if len >= least_len {
            *source += &impls.replace('$', &number);
        }
    }
}
