//! The state that back ends keep for each kernel, such as its loaded modules.

use std::{any::Any, sync::OnceLock};

/// One value of each type that a back end asks for. The list only grows, so a launch reads it without a lock.
#[derive(Default)]
pub(super) struct BackendState(OnceLock<Box<Entry>>);

struct Entry {
    value: Box<dyn Any + Send + Sync>,
    next: BackendState,
}

impl BackendState {
    #[inline]
    pub(super) fn get<T: Any + Default + Send + Sync>(&self) -> &T {
        let entry = self.0.get_or_init(|| Box::new(Entry { value: Box::new(T::default()), next: Self::default() }));
        entry.value.downcast_ref().unwrap_or_else(|| entry.next.get())
    }
}
