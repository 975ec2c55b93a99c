//! Places in users' source files.

use std::{collections::BTreeSet, fmt, rc::Rc};

use proc_macro2::{Ident, Span};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// The position at which a token starts. Unlike a [`Span`], it outlives the macro call and travels between crates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Loc {
    pub file: FileId,
    /// The line, counted from 1.
    pub line: u32,
    /// The column, counted in characters from 1, as in rustc's messages.
    pub column: u32,
}

/// A hash of a file's name, so that it means the same in every crate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FileId(u64);

/// Turns a [`Loc`] back into text, and into a [`Span`] if its token belongs to this macro call.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    files: FxHashMap<FileId, Rc<str>>,
    spans: FxHashMap<Loc, Span>,
    /// A token on each line. Unlike `spans`, this map also covers the `#[device]` items in use.
    lines: FxHashMap<(FileId, u32), Span>,
    /// The first `$crate` of each macro expansion, with the text that tells that expansion from the others.
    dollar_crates: Vec<(String, Ident)>,
}

impl SourceMap {
    /// Remembers a token of this macro call.
    pub fn locate(&mut self, span: Span) -> Loc {
        let start = span.start();
        let loc = Loc { file: self.add_file(&span.file()), line: start.line as u32, column: start.column as u32 + 1 };
        self.spans.entry(loc).or_insert_with(|| {
            self.lines.entry((loc.file, loc.line)).or_insert(span);
            span
        });
        loc
    }

    /// Remembers a token that stands for a line of another item.
    pub fn note_line(&mut self, span: Span) {
        let file = self.add_file(&span.file());
        self.lines.entry((file, span.start().line as u32)).or_insert(span);
    }

    /// Lists a token on each line of this macro call, in order.
    pub fn own_lines(&self) -> impl Iterator<Item = Span> {
        let own: BTreeSet<_> = self.spans.keys().map(|loc| (loc.file, loc.line)).collect();
        own.into_iter().map(|line| self.lines[&line])
    }

    /// Finds a token on the same line as `loc`.
    pub fn line(&self, loc: Loc) -> Option<Span> {
        self.lines.get(&(loc.file, loc.line)).copied()
    }

    /// Remembers the token if it is `$crate`, which cannot be made again from its text, and gives a name for it. Macros of
    /// several crates may have written parts of one item, so the `$crate` of each expansion has a name of its own.
    pub fn name_dollar_crate(&mut self, ident: &Ident) -> Option<Rc<str>> {
        if ident != "$crate" {
            return None;
        }
        // A span's debug text starts with its expansion, which nothing else reveals.
        let span = format!("{:?}", ident.span());
        let expansion = format!("{} {}", span.split(' ').next().unwrap_or_default(), ident.span().file());
        let position = self.dollar_crates.iter().position(|(seen, _)| *seen == expansion).unwrap_or_else(|| {
            self.dollar_crates.push((expansion, ident.clone()));
            self.dollar_crates.len() - 1
        });
        Some(if position == 0 { "$crate".into() } else { format!("$crate{position}").into() })
    }

    /// Finds the token that [`name_dollar_crate`](Self::name_dollar_crate) gave this name.
    pub fn dollar_crate(&self, name: &str) -> Option<&Ident> {
        let position = name.strip_prefix("$crate")?.parse().unwrap_or(0);
        self.dollar_crates.get(position).map(|(_, ident)| ident)
    }

    pub fn add_file(&mut self, name: &str) -> FileId {
        let id = FileId(std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, name));
        self.files.entry(id).or_insert_with(|| name.into());
        id
    }

    pub fn file_name(&self, file: FileId) -> &str {
        self.files.get(&file).map_or("<unknown>", |name| name)
    }

    pub fn files(&self) -> &FxHashMap<FileId, Rc<str>> {
        &self.files
    }

    pub fn span(&self, loc: Loc) -> Option<Span> {
        self.spans.get(&loc).copied()
    }

    /// Displays a position as `file:line:column`.
    pub fn display(&self, loc: Loc) -> impl fmt::Display {
        fmt::from_fn(move |f| write!(f, "{}:{}:{}", self.file_name(loc.file), loc.line, loc.column))
    }
}
