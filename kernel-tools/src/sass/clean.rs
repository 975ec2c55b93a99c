//! Takes out of `nvdisasm`'s output what a reader does not need.

/// The lines of a listing that are kept.
#[derive(Clone, Copy)]
enum Line<'a> {
    Label(&'a str),
    Source { file: &'a str, line: &'a str },
    Instruction(&'a str),
}

pub(super) fn listing(raw: &str) -> String {
    let mut text = String::new();
    let (mut shown, mut source, mut block_has_ended) = (None, None, false);
    let mut after_label = true;
    for line in raw.split(".section").flat_map(section) {
        let begins_block = block_has_ended || matches!(line, Line::Label(_)) && !after_label;
        if begins_block {
            text.push('\n');
            block_has_ended = false;
        }
        match line {
            Line::Label(name) => {
                if !name.starts_with('.') {
                    (shown, source) = (None, None);
                }
                text += &format!("{name}:\n");
                after_label = true;
            }
            Line::Source { file, line } => {
                source = Some((file, line));
                after_label |= begins_block;
            }
            Line::Instruction(instruction) => {
                if let Some((file, line)) = source.filter(|_| source != shown) {
                    text += &format!("    // {}:{line}\n", unescape(file));
                }
                text += &format!("    {instruction}\n");
                (shown, after_label, block_has_ended) = (source, false, ends_block(instruction));
            }
        }
    }
    text
}

/// Reads a kernel and its subroutines, without the padding that follows them: a branch to itself, and `NOP`s.
fn section(raw: &str) -> Vec<Line<'_>> {
    let mut lines: Vec<_> = raw.lines().filter_map(parse).collect();
    while let Some(Line::Label(_) | Line::Source { .. } | Line::Instruction("NOP")) = lines.last() {
        lines.pop();
    }
    // An endless loop of the program's own looks the same, but is branched or fallen into.
    if let [.., Line::Instruction(before), Line::Label(label), Line::Instruction(last)] = lines[..]
        && last == format!("BRA `({label})")
        && raw.matches(&format!("({label})")).count() == 1
        && ends_block(before)
        && !before.starts_with('@')
    {
        lines.truncate(lines.len() - 2);
    }
    lines
}

fn parse(line: &str) -> Option<Line<'_>> {
    let line = line.trim();
    if let Some(place) = line.strip_prefix("//## File \"") {
        let (file, rest) = place.split_once("\", line ")?;
        return Some(Line::Source { file, line: rest.split(' ').next()? });
    }
    if let Some((_, instruction)) = line.strip_prefix("/*").and_then(|line| line.split_once("*/")) {
        return Some(Line::Instruction(instruction.trim_end_matches(';').trim()));
    }
    line.strip_suffix(':').filter(|label| !label.starts_with(".text.")).map(Line::Label)
}

fn ends_block(instruction: &str) -> bool {
    let opcode = instruction.split([' ', '.']).find(|word| !word.starts_with('@'));
    matches!(opcode, Some("BRA" | "BRX" | "BRXU" | "JMP" | "JMX" | "JMXU" | "EXIT" | "RET"))
}

/// Decodes a file's name. PTX is ASCII and has no escapes, so the compiler percent-encodes a file's name.
fn unescape(name: &str) -> String {
    percent_encoding::percent_decode_str(name).decode_utf8_lossy().replace(char::is_control, "\u{fffd}")
}

/// A function's first node begins with the assembler's directives. In a node's label, `\l` ends a line.
pub(super) fn graph(raw: &str) -> String {
    let is_directive = |line: &str| line.starts_with("\t.") || line.starts_with(".text.");
    let clean = |line: &str| match line.split_once("<entry>") {
        Some((start, label)) => {
            let kept: String = label.split_inclusive("\\l").filter(|line| !is_directive(line)).collect();
            format!("{start}<entry>{kept}\n")
        }
        None => format!("{line}\n"),
    };
    raw.lines().map(clean).collect()
}
