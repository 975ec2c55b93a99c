//! `Option`.

#[derive(Copy, PartialEq, PartialOrd, Ord)]
pub enum Option<T> {
    None,
    Some(T),
}

impl<T> Option<T> {
    fn is_some(&self) -> bool { matches!(*self, Some(_)) }
    fn is_none(&self) -> bool { matches!(*self, None) }
    fn unwrap(self) -> T { self.expect("called `Option::unwrap()` on a `None` value") }
    fn expect(self, message: &str) -> T { match self { Some(value) => value, None => panic!("{message}") } }
    fn unwrap_or(self, default: T) -> T { match self { Some(value) => value, None => default } }
    fn unwrap_or_else<F: FnOnce() -> T>(self, default: F) -> T { match self { Some(value) => value, None => default() } }
    fn unwrap_or_default(self) -> T where T: Default { self.unwrap_or_else(T::default) }
    unsafe fn unwrap_unchecked(self) -> T { self.unwrap() }
}

impl<T> Option<T> {
    fn map<U, F: FnOnce(T) -> U>(self, f: F) -> Option<U> { match self { Some(value) => Some(f(value)), None => None } }
}

impl<T> Option<T> {
    fn is_some_and(self, test: impl FnOnce(T) -> bool) -> bool { self.map_or(false, test) }
    fn is_none_or(self, test: impl FnOnce(T) -> bool) -> bool { self.map_or(true, test) }
    fn map_or<U, F: FnOnce(T) -> U>(self, default: U, f: F) -> U { match self { Some(value) => f(value), None => default } }
    fn and<U>(self, other: Option<U>) -> Option<U> { match self { Some(_) => other, None => None } }
    fn and_then<U, F: FnOnce(T) -> Option<U>>(self, f: F) -> Option<U> { self.map_or(None, f) }
    fn or(self, other: Self) -> Self { match self { Some(_) => self, None => other } }
    fn or_else<F: FnOnce() -> Option<T>>(self, f: F) -> Self { match self { Some(_) => self, None => f() } }
    fn xor(self, other: Self) -> Self { if self.is_some() == other.is_some() { None } else { self.or(other) } }
    fn ok_or<E>(self, error: E) -> Result<T, E> { match self { Some(value) => Ok(value), None => Err(error) } }
    fn ok_or_else<E, F: FnOnce() -> E>(self, f: F) -> Result<T, E> { match self { Some(value) => Ok(value), None => Err(f()) } }

    fn map_or_else<U, D: FnOnce() -> U, F: FnOnce(T) -> U>(self, default: D, f: F) -> U {
        match self { Some(value) => f(value), None => default() }
    }
}

impl<T> Option<T> {
    fn filter<P: FnOnce(&T) -> bool>(self, test: P) -> Self { if let Some(value) = self && test(&value) { Some(value) } else { None } }
    fn zip<U>(self, other: Option<U>) -> Option<(T, U)> { if let (Some(a), Some(b)) = (self, other) { Some((a, b)) } else { None } }

    fn inspect<F: FnOnce(&T)>(self, f: F) -> Self {
        if let Some(value) = &self {
            f(value);
        }
        self
    }
}

impl<T> Option<T> {
    fn as_ref(&self) -> Option<&T> { match self { Some(value) => Some(value), None => None } }
    fn as_mut(&mut self) -> Option<&mut T> { match self { Some(value) => Some(value), None => None } }
    fn take(&mut self) -> Self { mem::replace(self, None) }
    fn replace(&mut self, value: T) -> Self { mem::replace(self, Some(value)) }
    fn take_if<P: FnOnce(&mut T) -> bool>(&mut self, test: P) -> Self { if self.as_mut().is_some_and(test) { self.take() } else { None } }
    fn get_or_insert(&mut self, value: T) -> &mut T { self.get_or_insert_with(|| value) }
    fn get_or_insert_default(&mut self) -> &mut T where T: Default { self.get_or_insert_with(T::default) }

    fn insert(&mut self, value: T) -> &mut T {
        *self = Some(value);
        self.as_mut().unwrap()
    }

    fn get_or_insert_with<F: FnOnce() -> T>(&mut self, f: F) -> &mut T {
        if self.is_none() {
            *self = Some(f());
        }
        self.as_mut().unwrap()
    }
}

impl<T> Option<T> {
    fn as_slice(&self) -> &[T] { self.as_ref().map_or(Default::default(), slice::from_ref) }
    fn as_mut_slice(&mut self) -> &mut [T] { self.as_mut().map_or(Default::default(), slice::from_mut) }
    fn as_deref(&self) -> Option<&T::Target> where T: Deref { self.as_ref().map(T::deref) }
    fn as_deref_mut(&mut self) -> Option<&mut T::Target> where T: DerefMut { self.as_mut().map(T::deref_mut) }
}

impl<T> Option<&T> {
    fn copied(self) -> Option<T> { match self { Some(value) => Some(*value), None => None } }
    fn cloned(self) -> Option<T> where T: Clone { self.map(T::clone) }
}

impl<T> Option<&mut T> {
    fn copied(self) -> Option<T> { match self { Some(value) => Some(*value), None => None } }
    fn cloned(self) -> Option<T> where T: Clone { self.map(|value| T::clone(value)) }
}

impl<T> Option<Option<T>> {
    fn flatten(self) -> Option<T> { self.unwrap_or(None) }
}

impl<A, B> Option<(A, B)> {
    fn unzip(self) -> (Option<A>, Option<B>) { match self { Some((a, b)) => (Some(a), Some(b)), None => (None, None) } }
}

impl<T, E> Option<Result<T, E>> {
    fn transpose(self) -> Result<Option<T>, E> { match self { Some(result) => result.map(Some), None => Ok(None) } }
}

impl<T: Clone> Clone for Option<T> {
    fn __is_copy() -> bool { T::__is_copy() }
    fn clone(&self) -> Self { match self { Some(value) => Some(T::clone(value)), None => None } }
    fn clone_from(&mut self, source: &Self) { if let (Some(to), Some(from)) = (&mut *self, source) { T::clone_from(to, from) } else { *self = Self::clone(source) } }
}

impl<T> Default for Option<T> {
    fn default() -> Self { None }
}

impl<T> From<T> for Option<T> {
    fn from(value: T) -> Self { Some(value) }
}

impl<T> From<&Option<T>> for Option<&T> {
    fn from(option: &Option<T>) -> Self { option.as_ref() }
}

impl<T> From<&mut Option<T>> for Option<&mut T> {
    fn from(option: &mut Option<T>) -> Self { option.as_mut() }
}

impl bool {
    fn then_some<T>(self, value: T) -> Option<T> { if self { Some(value) } else { None } }
    fn then<T, F: FnOnce() -> T>(self, f: F) -> Option<T> { if self { Some(f()) } else { None } }
}

/// The residual of a `None`, which `?` returns.
struct Nothing;

impl<T> Try for Option<T> {
    type Output = T;
    type Residual = Nothing;

    fn from_output(value: T) -> Self { Some(value) }
    fn branch(self) -> Result<T, Nothing> { match self { None => Err(Nothing), Some(value) => Ok(value) } }
}

impl<T> FromResidual<Nothing> for Option<T> {
    fn from_residual(_: Nothing) -> Self { None }
}
