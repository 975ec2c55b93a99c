//! Refuses tokens that nest too deeply, before syn reads them: it recurses without a limit.

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree, token_stream};

const MAX_BRACKETS: usize = 128;

/// The most that the tokens on the way to any one token may weigh. A weight stands for the stack that a token may take.
const MAX_WEIGHT: usize = 2400;
/// The weight of a token that puts what came before it one level deeper, as `+` and `.` do.
const INFIX: usize = 1;
/// The weight of a token that the parser recurses on, as it does on `-`, `=`, `<` and brackets.
const PREFIX: usize = 8;

const PREFIX_WORDS: [&str; 13] =
    ["become", "box", "break", "dyn", "fn", "for", "if", "impl", "let", "match", "return", "while", "yield"];

/// Fails at the first token that is too deep. It errs on the deep side, but only for code that is far past the limit
/// that the parser has of its own, or that has hundreds of operators in one expression.
pub fn check_nesting(tokens: &TokenStream) -> syn::Result<()> {
    let mut open = vec![Level::new(tokens.clone(), 0)];
    while let Some(level) = open.last_mut() {
        let Some(token) = level.tokens.next() else {
            open.pop();
            continue;
        };
        let weight = level.weigh(&token);
        let TokenTree::Group(group) = &token else {
            if weight > MAX_WEIGHT {
                let message = "this is too long or too deeply nested for GPU code; move a part into a variable";
                return Err(syn::Error::new(token.span(), message));
            }
            continue;
        };
        if open.len() > MAX_BRACKETS || weight > MAX_WEIGHT {
            let message = format!(
                "this is nested more than {MAX_BRACKETS} deep, the limit for GPU code; move a part into a variable"
            );
            return Err(syn::Error::new(group.span_open(), message));
        }
        open.push(Level::new(group.stream(), weight + PREFIX));
    }
    Ok(())
}

/// The inside of one pair of brackets.
struct Level {
    tokens: token_stream::IntoIter,
    previous: Option<TokenTree>,
    /// The weight at the start of a statement.
    base: usize,
    weight: usize,
    /// The weight after each `<` or `|` whose list may still be open, to which a comma goes back.
    lists: Vec<usize>,
}

impl Level {
    fn new(tokens: TokenStream, base: usize) -> Self {
        Self { tokens: tokens.into_iter(), previous: None, base, weight: base, lists: Vec::new() }
    }

    fn restart(&mut self) {
        self.weight = self.base;
        self.lists.clear();
    }

    fn weigh(&mut self, token: &TokenTree) -> usize {
        let previous = self.previous.replace(token.clone());
        let (mut joined_to, mut follows_operand, mut follows_block) = (None, true, false);
        match &previous {
            Some(TokenTree::Punct(it)) => {
                joined_to = (it.spacing() == Spacing::Joint).then(|| it.as_char());
                follows_operand = it.as_char() == '?';
            }
            Some(TokenTree::Group(it)) => follows_block = it.delimiter() == Delimiter::Brace,
            Some(TokenTree::Ident(it)) => {
                follows_operand = !matches!(&*it.to_string(), "as" | "const" | "move" | "mut")
            }
            Some(TokenTree::Literal(_)) => {}
            None => follows_operand = false,
        }
        match token {
            TokenTree::Punct(it) => match (joined_to, it.as_char()) {
                (_, ';') | (Some('='), '>') => self.restart(),
                (_, '#') if follows_block => self.restart(),
                (_, ',') => self.weight = self.lists.last().copied().unwrap_or(self.base),
                (_, '#' | ':' | '\'') | (Some('<'), '<') => {}
                (Some('-'), '>') => self.weight += PREFIX,
                (_, '>') => {
                    self.lists.pop();
                    self.weight += INFIX;
                }
                (_, '<') if it.spacing() == Spacing::Joint => self.weight += INFIX,
                (_, symbol @ ('<' | '|')) if symbol == '<' || !follows_operand => {
                    self.weight += PREFIX;
                    self.lists.push(self.weight);
                }
                (_, '=' | '@') => self.weight += PREFIX,
                _ => self.weight += if follows_operand { INFIX } else { PREFIX },
            },
            TokenTree::Ident(it) => match &*it.to_string() {
                "as" | "else" | "in" => self.weight += INFIX,
                _ if follows_block => self.restart(),
                "if" if matches!(&previous, Some(TokenTree::Ident(word)) if word == "else") => {}
                word if PREFIX_WORDS.contains(&word) => self.weight += PREFIX,
                _ => {}
            },
            // A block after a block is a statement of its own, and an attribute is beside its item.
            TokenTree::Group(it) if follows_block && it.delimiter() == Delimiter::Brace => {}
            TokenTree::Group(_) if follows_operand => self.weight += INFIX,
            TokenTree::Group(_) | TokenTree::Literal(_) => {}
        }
        self.weight
    }
}
