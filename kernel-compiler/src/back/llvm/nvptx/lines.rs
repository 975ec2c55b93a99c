//! The line table of a PTX module, by which profilers and `compute-sanitizer` show Rust lines.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::{back::Places, source::SourceMap};

const LINE: &str = "\t.loc\t1 ";
const FILE: &str = "\t.file\t1 ";

/// The characters that a file's name must percent-encode: PTX is ASCII, and its strings have no escapes.
const ENCODED: &AsciiSet = &CONTROLS.add(b'"').add(b'%');

/// Strips all debug information but the line table. LLVM also writes labels and empty sections.
pub(super) fn tidy(ptx: &str) -> String {
    let is_debris = |line: &str| {
        let is_label = (line.starts_with("$L__tmp") || line.starts_with("$L__func_")) && line.ends_with(':');
        // Line 0 is for an instruction that was merged from several.
        is_label || line.starts_with("\t.section\t.debug") || line.starts_with("\t.loc\t1 0 ")
    };
    ptx.lines().filter(|line| !is_debris(line)).flat_map(|line| [line, "\n"]).collect()
}

/// Replaces the numbers of places with their files, lines and columns.
pub(crate) fn with_places(ptx: &str, places: &Places, sources: &SourceMap) -> String {
    let mut pieces = ptx.rsplit_once(FILE).map_or(ptx, |(code, _)| code).split(LINE);
    let (mut text, mut files) = (pieces.next().unwrap_or_default().to_owned(), Vec::new());
    for piece in pieces {
        let (position, code) = piece.split_once('\n').expect("every line ends");
        let number = position.split_once(' ').and_then(|(line, _)| line.parse().ok());
        let at = places.get(number.expect("LLVM wrote a line and a column"));
        if !files.contains(&at.file) {
            files.push(at.file);
        }
        let file = files.iter().take_while(|&&file| file != at.file).count() + 1;
        emit!(text, "\t.loc\t{file} {} {}", at.line, at.column);
        text += code;
    }
    for (file, number) in files.into_iter().zip(1..) {
        emit!(text, "\t.file\t{number} \"{}\"", utf8_percent_encode(sources.file_name(file), ENCODED));
    }
    text
}
