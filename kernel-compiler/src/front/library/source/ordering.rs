//! Memory orderings.

#[derive(Clone, PartialEq)]
pub enum Ordering {
    Relaxed,
    Release,
    Acquire,
    AcqRel,
    SeqCst,
}
