//! The impls for tuples, which are written out for each length that std has them for.

const MAX_FIELDS: usize = 12;

/// What is between `«` and `»` is repeated for each field, with its number for `#`.
const TEMPLATE: &str = "
impl<«T#: Clone,»> Clone for («T#,») {
    fn clone(&self) -> Self { («T#::clone(&self.#),») }
}
impl<«T#: Default,»> Default for («T#,») {
    fn default() -> Self { («T#::default(),») }
}
impl<«T#: PartialEq,»> PartialEq for («T#,») {
    fn eq(&self, other: &Self) -> bool { «self.# == other.# && »true }
}
impl<«T#: PartialOrd,»> PartialOrd for («T#,») {
    fn partial_cmp(&self, other: &Self) -> Option<cmp::Ordering> {
        «match T#::partial_cmp(&self.#, &other.#) { Some(Equal) => {} order => return order } »Some(Equal)
    }
}
impl<«T#: Ord,»> Ord for («T#,») {
    fn cmp(&self, other: &Self) -> cmp::Ordering {
        «match T#::cmp(&self.#, &other.#) { Equal => {} order => return order } »Equal
    }
}
";

pub(super) fn source() -> String {
    let mut parts: Vec<_> = TEMPLATE.split(['«', '»']).map(|part| (part, String::new())).collect();
    let mut source = String::new();
    for field in 0..=MAX_FIELDS {
        for (position, (part, repeated)) in parts.iter_mut().enumerate() {
            if position % 2 == 0 {
                source += part;
            } else {
                source += repeated;
                *repeated += &part.replace('#', &field.to_string());
            }
        }
    }
    source
}
