//! `Result`.

#[derive(Copy, PartialEq, PartialOrd, Ord)]
pub enum Result<T, E> {
    Ok(T),
    Err(E),
}

impl<T, E> Result<T, E> {
    fn is_ok(&self) -> bool { matches!(*self, Ok(_)) }
    fn is_err(&self) -> bool { matches!(*self, Err(_)) }
    fn is_ok_and<F: FnOnce(T) -> bool>(self, test: F) -> bool { self.ok().is_some_and(test) }
    fn is_err_and<F: FnOnce(E) -> bool>(self, test: F) -> bool { self.err().is_some_and(test) }
    fn ok(self) -> Option<T> { match self { Ok(value) => Some(value), Err(_) => None } }
    fn err(self) -> Option<E> { match self { Ok(_) => None, Err(error) => Some(error) } }
    fn as_ref(&self) -> Result<&T, &E> { match self { Ok(value) => Ok(value), Err(error) => Err(error) } }
    fn as_mut(&mut self) -> Result<&mut T, &mut E> { match self { Ok(value) => Ok(value), Err(error) => Err(error) } }
}

impl<T, E> Result<T, E> {
    fn unwrap(self) -> T { self.expect("called `Result::unwrap()` on an `Err` value") }
    fn unwrap_err(self) -> E { self.expect_err("called `Result::unwrap_err()` on an `Ok` value") }
    fn expect(self, message: &str) -> T { match self { Ok(value) => value, Err(error) => panic!("{message}: {error:?}") } }
    fn expect_err(self, message: &str) -> E { match self { Ok(value) => panic!("{message}: {value:?}"), Err(error) => error } }
    fn unwrap_or(self, default: T) -> T { match self { Ok(value) => value, Err(_) => default } }
    fn unwrap_or_else<F: FnOnce(E) -> T>(self, f: F) -> T { match self { Ok(value) => value, Err(error) => f(error) } }
    fn unwrap_or_default(self) -> T where T: Default { self.ok().unwrap_or_default() }
    unsafe fn unwrap_unchecked(self) -> T { self.unwrap() }
    unsafe fn unwrap_err_unchecked(self) -> E { self.unwrap_err() }
}

impl<T, E> Result<T, E> {
    fn map<U, F: FnOnce(T) -> U>(self, f: F) -> Result<U, E> { match self { Ok(value) => Ok(f(value)), Err(error) => Err(error) } }
}

impl<T, E> Result<T, E> {
    fn map_err<G, F: FnOnce(E) -> G>(self, f: F) -> Result<T, G> { self.or_else(|error| Err(f(error))) }
    fn map_or<U, F: FnOnce(T) -> U>(self, default: U, f: F) -> U { self.ok().map_or(default, f) }
    fn and<U>(self, other: Result<U, E>) -> Result<U, E> { self.and_then(|_| other) }
    fn or<G>(self, other: Result<T, G>) -> Result<T, G> { self.or_else(|_| other) }
    fn and_then<U, F: FnOnce(T) -> Result<U, E>>(self, f: F) -> Result<U, E> { self.map_or_else(Err, f) }
    fn or_else<G, F: FnOnce(E) -> Result<T, G>>(self, f: F) -> Result<T, G> { self.map_or_else(f, Ok) }

    fn map_or_else<U, D: FnOnce(E) -> U, F: FnOnce(T) -> U>(self, default: D, f: F) -> U {
        match self { Ok(value) => f(value), Err(error) => default(error) }
    }

    fn inspect<F: FnOnce(&T)>(self, f: F) -> Self {
        if let Ok(value) = &self { f(value); }
        self
    }

    fn inspect_err<F: FnOnce(&E)>(self, f: F) -> Self {
        if let Err(error) = &self { f(error); }
        self
    }
}

impl<T, E> Result<&T, E> {
    fn copied(self) -> Result<T, E> { self.map(|value| *value) }
    fn cloned(self) -> Result<T, E> where T: Clone { self.map(T::clone) }
}

impl<T, E> Result<&mut T, E> {
    fn copied(self) -> Result<T, E> { self.map(|value| *value) }
    fn cloned(self) -> Result<T, E> where T: Clone { self.map(|value| T::clone(value)) }
}

impl<T, E> Result<T, E> {
    fn as_deref(&self) -> Result<&T::Target, &E> where T: Deref { self.as_ref().map(T::deref) }
    fn as_deref_mut(&mut self) -> Result<&mut T::Target, &mut E> where T: DerefMut { self.as_mut().map(T::deref_mut) }
}

impl<T: Clone, E: Clone> Clone for Result<T, E> {
    fn clone(&self) -> Self { match self { Ok(value) => Ok(T::clone(value)), Err(error) => Err(E::clone(error)) } }

    fn clone_from(&mut self, source: &Self) {
        match (&mut *self, source) {
            (Ok(to), Ok(from)) => T::clone_from(to, from),
            (Err(to), Err(from)) => E::clone_from(to, from),
            _ => *self = Self::clone(source),
        }
    }
}

impl<T, E> Result<Result<T, E>, E> {
    fn flatten(self) -> Result<T, E> { self.unwrap_or_else(Err) }
}

impl<T, E> Result<Option<T>, E> {
    fn transpose(self) -> Option<Result<T, E>> { match self { Ok(option) => option.map(Ok), Err(error) => Some(Err(error)) } }
}

/// The residual of an `Err`, which `?` returns.
struct Failure<E>(E);

impl<T, E> Try for Result<T, E> {
    type Output = T;
    type Residual = Failure<E>;

    fn from_output(value: T) -> Self { Ok(value) }
    fn branch(self) -> Result<T, Failure<E>> { match self { Ok(value) => Ok(value), Err(error) => Err(Failure(error)) } }
}

impl<T, E, F: From<E>> FromResidual<Failure<E>> for Result<T, F> {
    fn from_residual(failure: Failure<E>) -> Self { Err(F::from(failure.0)) }
}
