//! Reads a source file once, to tell where it declares each name, and whether it changes the prelude.
//!
//! Macros can write more declarations, so an answer is only a guess. It decides how rustc is asked, never what a name means.

use std::{cell::RefCell, fs, rc::Rc};

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use rustc_hash::{FxHashMap, FxHashSet};

/// The keywords that the name of a kernel or of a `#[device]` item follows.
pub(crate) const KEYWORDS: [&str; 6] = ["const", "enum", "fn", "struct", "trait", "type"];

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
        File::read(file).names.get(name).copied()
    }
}

/// Tells whether a file gives a name to an item that no pattern can mean, such as a function or a struct with braces.
pub(crate) fn may_be_no_pattern(file: &str, name: &str) -> bool {
    File::read(file).no_patterns.contains(name)
}

/// Tells whether some module of a file may have `#[no_implicit_prelude]`.
pub(crate) fn may_lack_prelude(file: &str) -> bool {
    File::read(file).may_lack_prelude
}

struct File {
    names: FxHashMap<String, Declared>,
    no_patterns: FxHashSet<String>,
    may_lack_prelude: bool,
}

impl File {
    fn read(path: &str) -> Rc<Self> {
        thread_local!(static FILES: RefCell<FxHashMap<String, Rc<File>>> = RefCell::default());
        let read = || {
            let (text, mut names) = (fs::read_to_string(path).unwrap_or_default(), FxHashMap::default());
            let mut no_patterns = FxHashSet::default();
            scan(text.parse().unwrap_or_default(), Declared::InModule, &mut names, &mut no_patterns);
            Rc::new(Self { names, no_patterns, may_lack_prelude: text.contains("no_implicit_prelude") })
        };
        FILES.with_borrow_mut(|files| files.entry(path.to_owned()).or_insert_with(read).clone())
    }
}

fn scan(
    tokens: TokenStream,
    here: Declared,
    names: &mut FxHashMap<String, Declared>,
    no_patterns: &mut FxHashSet<String>,
) {
    let (mut keyword, mut last) = (String::new(), String::new());
    for token in tokens {
        let mut word = String::new();
        let has_constructor = matches!(&token, TokenTree::Group(it) if it.delimiter() == Delimiter::Parenthesis)
            || matches!(&token, TokenTree::Punct(it) if it.as_char() == ';');
        if matches!(&*keyword, "enum" | "fn" | "trait" | "type") || keyword == "struct" && !has_constructor {
            no_patterns.insert(last.trim_start_matches("r#").to_owned());
        }
        match token {
            TokenTree::Ident(ident) => word = ident.to_string(),
            TokenTree::Group(group) if keyword == "mod" && group.delimiter() == Delimiter::Brace => {
                scan(group.stream(), Declared::InModule, names, no_patterns);
            }
            TokenTree::Group(group) if keyword == "extern" || last == "extern" => {
                scan(group.stream(), here, names, no_patterns)
            }
            TokenTree::Group(group) => scan(group.stream(), Declared::InBlock, names, no_patterns),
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
