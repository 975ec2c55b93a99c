//! Draws a finding on the user's source, as rustc would.

use std::{fs, ops::Range, path::Path};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use kernel_tools::report::{Finding, Place, Severity};

pub(crate) fn render(finding: &Finding, root: &Path) -> String {
    let level = match finding.severity {
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let mut group = Group::with_title(level.primary_title(&finding.title));
    let mut files: Vec<&str> = Vec::new();
    for (Place { file, .. }, _) in &finding.labels {
        files.extend((!files.contains(&file.as_str())).then_some(file.as_str()));
    }
    for file in files {
        // A file that cannot be read, such as one whose path was remapped, is shown by position alone.
        let source = fs::read_to_string(root.join(file)).unwrap_or_default();
        let source = source.trim_start_matches('\u{feff}');
        let (mut annotations, mut unseen) = (Vec::new(), Vec::new());
        for (index, (place, text)) in finding.labels.iter().enumerate().filter(|(_, (place, _))| place.file == file) {
            let kind = if index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
            match span(source, place) {
                Some(span) => annotations.push(kind.span(span).label((!text.is_empty()).then_some(text))),
                None => unseen.push((place, text)),
            }
        }
        if !annotations.is_empty() {
            group = group.element(Snippet::source(source.to_owned()).path(file).annotations(annotations));
        }
        for (place, text) in unseen {
            group = group.element(Origin::path(file).line(place.line as usize).char_column(place.column as usize));
            group = group.elements((!text.is_empty()).then(|| Level::NOTE.message(text)));
        }
    }
    group = group.elements(finding.notes.iter().map(|note| Level::NOTE.message(note)));
    Renderer::styled().render(&[group.elements(finding.help.iter().map(|help| Level::HELP.message(help)))])
}

/// Finds the text to underline, given only its start: a path and the brackets that follow it on its line, as in
/// `a[i][j]`.
fn span(source: &str, place: &Place) -> Option<Range<usize>> {
    let mut lines = source.split_inclusive('\n');
    let line_start: usize = lines.by_ref().take((place.line as usize).checked_sub(1)?).map(str::len).sum();
    let line = lines.next()?.trim_end();
    let (column, first) = line.char_indices().nth((place.column as usize).checked_sub(1)?)?;
    let (rest, mut depth, mut end) = (&line[column..], 0u32, first.len_utf8());
    for (offset, character) in rest.char_indices() {
        let is_path = rest[offset..].starts_with("::") || rest[..offset].ends_with(':');
        match character {
            '[' | '(' => depth += 1,
            ']' | ')' if depth > 0 => depth -= 1,
            _ if depth > 0 || character.is_alphanumeric() || character == '_' || character == ':' && is_path => {}
            _ => break,
        }
        if depth == 0 {
            end = offset + character.len_utf8();
        }
    }
    Some(line_start + column..line_start + column + end)
}
