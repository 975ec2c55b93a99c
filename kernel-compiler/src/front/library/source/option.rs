//! `Option`.

#[derive(Clone, PartialEq, PartialOrd, Ord)]
pub enum Option<T> {
    None,
    Some(T),
}

impl<T> Option<T> {
    fn is_some(&self) -> bool { matches!(*self, Some(_)) }
    fn is_none(&self) -> bool { matches!(*self, None) }
    fn unwrap(self) -> T { self.expect("called `Option::unwrap()` on a `None` value") }

    fn expect(self, message: &str) -> T {
        match self {
            None => panic!("{message}"),
            Some(value) => value,
        }
    }

    fn unwrap_or(self, default: T) -> T {
        match self {
            None => default,
            Some(value) => value,
        }
    }
}

/// What a `None` leaves for `?` to return.
struct Nothing;

impl<T> Try for Option<T> {
    type Output = T;
    type Residual = Nothing;

    fn branch(self) -> Result<T, Nothing> {
        match self {
            None => Err(Nothing),
            Some(value) => Ok(value),
        }
    }
}

impl<T> FromResidual<Nothing> for Option<T> {
    fn from_residual(_: Nothing) -> Self { None }
}
