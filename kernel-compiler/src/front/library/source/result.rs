//! `Result`.

#[derive(Clone, PartialEq, PartialOrd, Ord)]
pub enum Result<T, E> {
    Ok(T),
    Err(E),
}
