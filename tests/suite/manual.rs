//! Checks that the manual's links, anchors and source paths lead somewhere. Its examples are doctests, in `src/lib.rs`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use walkdir::WalkDir;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Names in the manual that look like source paths, but are files that a tool writes.
const GENERATED: &[&str] = &["typed.rs", "DIR/KERNEL/"];

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for path in pages() {
        for link in Page::read(&path).links.iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_anchor = || anchor.is_empty() || Page::read(&target).anchors.iter().any(|it| it == anchor);
            if !target.exists() || !has_anchor() {
                broken.push(format!("{}: {link}", path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "these links are broken:\n{}", broken.join("\n"));
}

/// A page may leave out the start of a path, so each must be the end of some path in the repository.
#[test]
fn every_source_path_exists() {
    let sources = sources();
    let mut missing = Vec::new();
    // The changelog names files as they were.
    for path in pages().into_iter().filter(|path| !path.ends_with("CHANGELOG.md")) {
        for code in Page::read(&path).code.iter().filter(|code| is_source_path(code)) {
            if !sources.iter().any(|source| source.ends_with(code)) {
                missing.push(format!("{}: {code}", path.display()));
            }
        }
    }
    assert!(missing.is_empty(), "these paths do not exist:\n{}", missing.join("\n"));
}

/// The parts of a Markdown file that refer to something, or can be referred to.
#[derive(Default)]
struct Page {
    links: Vec<String>,
    anchors: Vec<String>,
    /// The text of each inline code span.
    code: Vec<String>,
}

impl Page {
    fn read(path: &Path) -> Self {
        let (mut page, mut heading) = (Self::default(), String::new());
        for event in Parser::new_ext(&fs::read_to_string(path).unwrap(), Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Start(Tag::Heading { .. }) => heading.clear(),
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor(&heading)),
                Event::Text(text) => heading += &text,
                Event::Code(code) => {
                    heading += &code;
                    page.code.push(code.into_string());
                }
                _ => {}
            }
        }
        page
    }
}

/// The anchor that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    heading.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
}

/// Whether a code span is a relative path to a Rust file, a data file or a folder, outside cargo's `target/`.
fn is_source_path(code: &str) -> bool {
    let is_path = code.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
    let is_source = [".rs", ".txt", "/"].iter().any(|end| code.ends_with(end) && code != *end);
    is_path && is_source && !code.starts_with('/') && !code.starts_with("target/") && !GENERATED.contains(&code)
}

/// The Markdown files at the repository's root and in `docs/`.
fn pages() -> Vec<PathBuf> {
    let files = [".", "docs"].into_iter().flat_map(|folder| fs::read_dir(Path::new(ROOT).join(folder)).unwrap());
    files.map(|file| file.unwrap().path()).filter(|path| path.extension().is_some_and(|it| it == "md")).collect()
}

/// Every file and folder of the repository, without build output and git's own files.
fn sources() -> Vec<PathBuf> {
    let entries = WalkDir::new(ROOT).min_depth(1).into_iter();
    let sources = entries.filter_entry(|entry| entry.file_name() != "target" && entry.file_name() != ".git");
    sources.map(|entry| entry.unwrap().into_path()).collect()
}
