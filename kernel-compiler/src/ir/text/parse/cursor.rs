//! Reads the words and the punctuation of the IR's text, and says where a mistake is.

use std::{fmt::Debug, str::FromStr};

use crate::ir::text::spelling;
use crate::source::Loc;

/// A mistake in the IR's text, and its position there.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {}, column {}: {mistake}", at.line, at.column)]
pub struct ParseError {
    pub at: Loc,
    pub mistake: Mistake,
}

/// What is wrong with the IR's text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Mistake {
    #[error("expected {expected}, but found {found}")]
    Expected { expected: String, found: String },
    #[error("`{name}` is not {kind}")]
    Unknown { name: String, kind: &'static str },
    #[error("`{0}` already has a meaning; choose another name")]
    Redefined(String),
    #[error("`{0}` is never declared; declare it on a line after the kernel's body")]
    Undeclared(String),
    #[error("`{name}` takes {expected} operand(s), but has {found}")]
    OperandCount { name: String, expected: usize, found: usize },
    #[error("the result of `{0}` needs a name and a type, as in `v0: u32 = {0} ..`")]
    UnnamedResult(String),
}

impl Mistake {
    pub(super) fn at(self, at: Loc) -> ParseError {
        ParseError { at, mistake: self }
    }

    pub(super) fn unknown(name: &str, kind: &'static str) -> Self {
        Self::Unknown { name: name.to_owned(), kind }
    }
}

pub(super) type Parsed<T = ()> = Result<T, ParseError>;

/// A position in the text, which is never at a space or a comment. Only [`Cursor::skip_lines`] leaves a line.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    rest: &'a str,
    pub(super) at: Loc,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let mut cursor = Self { rest: text, at: Loc { line: 1, column: 1, ..Loc::default() } };
        cursor.take(0);
        cursor.skip_lines();
        cursor
    }

    pub(super) fn is_at_end(&self) -> bool {
        self.rest.is_empty()
    }

    /// Whether a statement ends here: at the end of its line, or at the `}` of its body.
    pub(super) fn is_at_statement_end(&self) -> bool {
        self.is_at_end() || self.rest.starts_with(['\n', '}'])
    }

    /// Moves to the next line that has anything on it, if this one has no more.
    pub(super) fn skip_lines(&mut self) {
        while let Some(next_line) = self.rest.strip_prefix('\n') {
            (self.rest, self.at) = (next_line, Loc { line: self.at.line + 1, column: 1, ..self.at });
            self.take(0);
        }
    }

    pub(super) fn end_statement(&mut self) -> Parsed {
        if !self.is_at_statement_end() {
            return Err(self.expected("the end of the line"));
        }
        self.skip_lines();
        Ok(())
    }

    /// Moves past `token`, a keyword or punctuation, if it is next.
    pub(super) fn eat(&mut self, token: &str) -> bool {
        let is_next =
            if token.starts_with(is_in_word) { self.next_word() == token } else { self.rest.starts_with(token) };
        if is_next {
            self.take(token.len());
        }
        is_next
    }

    /// Moves past each of the space-separated `tokens`, which must be next.
    pub(super) fn expect(&mut self, tokens: &str) -> Parsed {
        match tokens.split(' ').find(|token| !self.eat(token)) {
            Some(missing) => Err(self.expected(&format!("`{missing}`"))),
            None => Ok(()),
        }
    }

    /// Reads a name, a keyword or a literal. `what` describes it, for the error if there is none.
    pub(super) fn word(&mut self, what: &str) -> Parsed<&'a str> {
        self.word_as(what, Some)
    }

    /// Reads a word that `read` makes sense of.
    pub(super) fn word_as<T>(&mut self, what: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Parsed<T> {
        let word = self.next_word();
        let meaning = Some(word).filter(|word| !word.is_empty()).and_then(read).ok_or_else(|| self.expected(what))?;
        self.take(word.len());
        Ok(meaning)
    }

    pub(super) fn number<T: FromStr>(&mut self) -> Parsed<T> {
        self.word_as("a number", |word| word.parse().ok())
    }

    /// Reads the [`spelling::keyword`] of one of these variants.
    pub(super) fn keyword<T: Copy + Debug>(&mut self, variants: &[T]) -> Parsed<T> {
        let choices = Vec::from_iter(variants.iter().map(|variant| format!("`{}`", spelling::keyword(variant))));
        self.word_as(&choices.join(" or "), |word| spelling::from_keyword(variants, word).copied())
    }

    /// Reads a Rust string literal.
    pub(super) fn string(&mut self) -> Parsed<String> {
        let mut is_escaped = false;
        let closing_quote = self.rest_of_line().char_indices().skip(1).find(|&(_, c)| {
            let closes = c == '"' && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            closes
        });
        let len = closing_quote.filter(|_| self.rest.starts_with('"')).map_or(0, |(position, _)| position + 1);
        let literal: syn::LitStr = syn::parse_str(&self.rest[..len]).map_err(|_| self.expected("a quoted string"))?;
        self.take(len);
        Ok(literal.value())
    }

    /// Reads a [`spelling::name`].
    pub(super) fn name(&mut self, plain_len: fn(&str) -> usize) -> Parsed<String> {
        match plain_len(self.rest) {
            0 if self.rest.starts_with('"') => self.string(),
            0 => Err(self.expected("a name")),
            len => Ok(self.take(len).to_owned()),
        }
    }

    /// Reads the text between two backticks.
    pub(super) fn backticked(&mut self) -> Parsed<&'a str> {
        let inside = self.rest_of_line().strip_prefix('`').and_then(|rest| Some(rest.split_once('`')?.0));
        let inside = inside.ok_or_else(|| self.expected("a name in backticks"))?;
        self.take(inside.len() + 2);
        Ok(inside)
    }

    /// Makes the error for finding something here other than `what`.
    pub(super) fn expected(&self, what: &str) -> ParseError {
        let found = match (self.rest.chars().next(), self.next_word()) {
            (None, _) => "the end of the text".to_owned(),
            (Some('\n'), _) => "the end of the line".to_owned(),
            (Some(punctuation), "") => format!("`{punctuation}`"),
            (Some(_), word) => format!("`{word}`"),
        };
        Mistake::Expected { expected: what.to_owned(), found }.at(self.at)
    }

    fn next_word(&self) -> &'a str {
        self.rest.split(|c| !is_in_word(c)).next().unwrap_or_default()
    }

    fn rest_of_line(&self) -> &'a str {
        self.rest.split('\n').next().unwrap_or_default()
    }

    /// Moves past `len` bytes, which it gives, and past any spaces and comment after them.
    fn take(&mut self, len: usize) -> &'a str {
        let (before, (taken, after)) = (self.rest, self.rest.split_at(len));
        self.rest = after.trim_start_matches([' ', '\t', '\r']);
        if self.rest.starts_with("//") {
            self.rest = &self.rest[self.rest_of_line().len()..];
        }
        self.at.column += before[..before.len() - self.rest.len()].chars().count() as u32;
        taken
    }
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '.' | '-')
}
