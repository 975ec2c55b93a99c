//! What a user sees from rustc and from the editor.

mod agreement;
mod breakpoints;
mod editions;
mod editor;
mod messages;
mod outside;
mod rebuilds;
mod reflection;
mod test_hooks;
