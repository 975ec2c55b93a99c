//! Memory orderings.

#[derive(Clone, Copy, PartialEq)]
pub enum Ordering {
    Relaxed,
    Release,
    Acquire,
    AcqRel,
    SeqCst,
}
