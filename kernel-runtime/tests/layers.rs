//! Reads this crate's sources, and checks that each module names only those below it.

use std::{collections::BTreeMap, fs, path::Path};

use proc_macro2::{TokenStream, TokenTree};

/// The modules, lowest first. A file or a folder belongs to the longest entry that its path starts with.
const LAYERS: &[&str] = &[
    "util",
    "hardware",
    "error",
    "lang",
    "grid",
    "code",
    "backend",
    "backend::cpu",
    "backend::sanitizer",
    "backend::gpu",
    "backend::cuda",
    "backend::hip",
    "engine",
    "tuning",
    "inspect",
    "submit",
    "memory",
    "device",
    "launch",
    "interop",
    "macro_support",
    "confirm",
];

type ItemPath = Vec<String>;

#[test]
fn each_module_names_only_those_below_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let exports = exports(&root.join("lib.rs"));
    let mut faults = Vec::new();
    for file in glob::glob(&format!("{}/**/*.rs", glob::Pattern::escape(root.to_str().unwrap()))).unwrap() {
        let file = file.unwrap();
        let name = file.strip_prefix(&root).unwrap();
        // A file of tests may drive its module from above.
        if name == "lib.rs" || name.ends_with("tests.rs") {
            continue;
        }
        let module: ItemPath =
            name.with_extension("").iter().map(|it| it.to_str().unwrap().to_owned()).filter(|it| it != "mod").collect();
        let own = layer_of(&module).unwrap_or_else(|| panic!("{} is in none of the layers", name.display()));
        for path in paths_in(tokens_of(&file), &module) {
            let path = exports.get(&path[0]).filter(|_| path.len() == 1 || layer_of(&path).is_none()).unwrap_or(&path);
            if layer_of(path).is_some_and(|used| used > own) {
                faults.push(format!("{} names {}", name.display(), path.join("::")));
            }
        }
    }
    assert!(faults.is_empty(), "these reach up to a higher layer:\n{}", faults.join("\n"));
}

#[test]
fn every_form_of_path_is_seen() {
    let source = "use crate::{a::{self, B as C}, d::*}; fn f() { super::e::g::<u8>() } mod m { use super::super::H; }";
    let paths = paths_in(source.parse().unwrap(), &["outer".into(), "inner".into()]);
    assert_eq!(Vec::from_iter(paths.iter().map(|it| it.join("::"))), ["a", "a::B", "d", "outer::e::g", "outer::H"]);
}

fn layer_of(path: &[String]) -> Option<usize> {
    let path = path.join("::") + "::";
    LAYERS.iter().rposition(|layer| path.starts_with(&format!("{layer}::")))
}

fn tokens_of(file: &Path) -> TokenStream {
    fs::read_to_string(file).unwrap().parse().unwrap()
}

/// Maps each name that the crate's root exports to its definition. `crate::device` alone is the attribute, which has none.
fn exports(lib: &Path) -> BTreeMap<String, ItemPath> {
    let before_prelude = tokens_of(lib).into_iter().take_while(|it| it.to_string() != "prelude");
    let paths = paths_in(before_prelude.collect(), &[]).into_iter();
    paths.map(|path| (path.last().unwrap().clone(), path)).chain([("device".to_owned(), Vec::new())]).collect()
}

/// Lists the paths that start with `crate` or `super` in a module's tokens, each from the crate's root.
fn paths_in(tokens: TokenStream, module: &[String]) -> Vec<ItemPath> {
    let (tokens, mut paths) = (Vec::from_iter(tokens), Vec::new());
    for (index, token) in tokens.iter().enumerate() {
        let is_after = |back: usize, text: &str| index >= back && tokens[index - back].to_string() == text;
        // A `$crate` is named where its macro is called, and the `crate` of `pub(crate)` has no `::` after it.
        let starts_path = || {
            !is_after(1, "$") && !is_after(3, "super") && tokens.get(index + 1).is_some_and(|it| it.to_string() == ":")
        };
        match token {
            TokenTree::Group(body) if is_after(2, "mod") => {
                paths.extend(paths_in(body.stream(), &[module, &[tokens[index - 1].to_string()]].concat()));
            }
            TokenTree::Group(group) => paths.extend(paths_in(group.stream(), module)),
            TokenTree::Ident(word) if (word == "crate" || word == "super") && starts_path() => {
                read_tree(&tokens[index..], module.to_vec(), &mut paths);
            }
            _ => {}
        }
    }
    paths.retain(|path| !path.is_empty());
    paths
}

/// Reads the path or the tree of imports that `tokens` starts with, as a continuation of `path`.
fn read_tree(tokens: &[TokenTree], mut path: ItemPath, paths: &mut Vec<ItemPath>) {
    match tokens.first() {
        Some(TokenTree::Group(branches)) => {
            let branches = Vec::from_iter(branches.stream());
            let branches = branches.split(|it| it.to_string() == ",").filter(|it| !it.is_empty());
            return branches.for_each(|branch| read_tree(branch, path.clone(), paths));
        }
        Some(TokenTree::Ident(word)) if word == "crate" => path.clear(),
        Some(TokenTree::Ident(word)) if word == "super" => drop(path.pop()),
        Some(TokenTree::Ident(word)) if word != "self" => path.push(word.to_string()),
        _ => return paths.push(path),
    }
    match &tokens[1..] {
        [TokenTree::Punct(a), TokenTree::Punct(b), rest @ ..] if [a.as_char(), b.as_char()] == [':'; 2] => {
            read_tree(rest, path, paths);
        }
        _ => paths.push(path),
    }
}
