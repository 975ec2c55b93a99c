//! Tells whether a source file declares a name in a module or in a block, with one reading of the file for all names.
//!
//! Macros can write more declarations, so an answer is only a guess. It decides how rustc is asked, never what a name means.

use std::{cell::RefCell, fs};

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use rustc_hash::FxHashMap;

/// The keywords that the name of a kernel or of a `#[device]` item follows.
const KEYWORDS: [&str; 6] = ["const", "enum", "fn", "struct", "trait", "type"];

/// Where the items of one name stand in a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Declared {
    /// Each stands directly in a module.
    InModule,
    /// Some item of the name stands in a function, an impl or a macro.
    InBlock,
}

impl Declared {
    /// Looks a name up in a file. It gives `None` if the file shows no such item.
    pub(crate) fn find(file: &str, name: &str) -> Option<Self> {
        thread_local!(static FILES: RefCell<FxHashMap<String, FxHashMap<String, Declared>>> = RefCell::default());
        FILES.with_borrow_mut(|files| files.entry(file.to_owned()).or_insert_with(|| read(file)).get(name).copied())
    }
}

fn read(file: &str) -> FxHashMap<String, Declared> {
    let mut names = FxHashMap::default();
    if let Some(tokens) = fs::read_to_string(file).ok().and_then(|text| text.parse().ok()) {
        scan(tokens, Declared::InModule, &mut names);
    }
    names
}

fn scan(tokens: TokenStream, here: Declared, names: &mut FxHashMap<String, Declared>) {
    let (mut keyword, mut last) = (String::new(), String::new());
    for token in tokens {
        let mut word = String::new();
        match token {
            TokenTree::Ident(ident) => word = ident.to_string(),
            TokenTree::Group(group) if keyword == "mod" && group.delimiter() == Delimiter::Brace => {
                scan(group.stream(), Declared::InModule, names);
            }
            TokenTree::Group(group) => scan(group.stream(), Declared::InBlock, names),
            TokenTree::Punct(_) | TokenTree::Literal(_) => {}
        }
        if KEYWORDS.contains(&&*last) && !word.is_empty() {
            let declared = names.entry(word.trim_start_matches("r#").to_owned()).or_insert(here);
            if here == Declared::InBlock {
                *declared = here;
            }
        }
        (keyword, last) = (last, word);
    }
}
