//! What a file of the library declares, found without parsing it, so that a kernel pays only for the items it uses.
//!
//! It relies on the files' layout: an item starts in the first column and has its whole header on that line, and a
//! member is on that line too or indented once. A test compares the outline with what the parser finds.

use crate::front::types::ty::Prim;

/// What is known about a top-level item of the library before it is parsed.
pub(super) struct Outline {
    /// The item's source, attributes included.
    pub(super) text: &'static str,
    /// The item's name, which is empty for an impl.
    pub(super) name: &'static str,
    pub(super) is_public: bool,
    pub(super) variants: Vec<&'static str>,
    /// The functions and constants of a trait or of an inherent impl.
    pub(super) members: Vec<&'static str>,
    /// The traits that the item implements or derives.
    pub(super) traits: Vec<&'static str>,
    /// The type that the item implements those traits for. `None` stands for any type.
    pub(super) subject: Option<Subject<'static>>,
}

/// A type's outermost form, which is enough to rule out most impls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Subject<'a> {
    Primitive,
    Named(&'a str),
    Tuple(usize),
    /// An array or a slice.
    Sequence,
    /// A reference or a raw pointer.
    Pointer,
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Inside {
    Members,
    Variants,
    Code,
}

pub(super) fn of_file(source: &'static str) -> Vec<Outline> {
    let (mut items, mut inside) = (Vec::<Outline>::new(), Inside::Code);
    // Where the open item starts, and where the attributes of the next one do.
    let (mut start, mut attributes, mut end) = (0, None, 0);
    for line in source.split_inclusive('\n') {
        let line_start = end;
        end += line.len();
        match (line.as_bytes(), items.last_mut()) {
            ([b'/' | b'\n' | b'\r', ..], _) => {}
            ([b'#', ..], _) => _ = attributes.get_or_insert(line_start),
            ([b' ' | b'{' | b'}' | b']', ..], Some(item)) => {
                item.text = &source[start..end];
                match (inside, line.as_bytes()) {
                    (Inside::Members, [b' ', _, _, _, b'a'..=b'z', ..]) => item.members.extend(member(&line[4..])),
                    (Inside::Variants, [b' ', _, _, _, b'A'..=b'Z', ..]) => item.variants.push(word(&line[4..])),
                    _ => {}
                }
            }
            _ => {
                start = attributes.take().unwrap_or(line_start);
                let item;
                (item, inside) = open(&source[start..end], &source[start..line_start], line);
                items.push(item);
            }
        }
    }
    items
}

fn open(text: &'static str, attributes: &'static str, line: &'static str) -> (Outline, Inside) {
    let (variants, members, traits) = Default::default();
    let is_public = line.starts_with("pub ");
    let mut item = Outline { text, name: "", is_public, variants, members, traits, subject: None };
    let line = without(without(line, "pub "), "unsafe ");
    let keyword = word(line);
    let rest = &line[keyword.len()..];
    if keyword == "impl" {
        let header = &after_generics(rest)[1..];
        let Some((trait_, ty)) = header.split_once(" for ") else { return (item, Inside::Members) };
        item.traits.push(word(trait_));
        item.subject = subject(ty, attributes.starts_with("#[each"));
        return (item, Inside::Code);
    }
    item.name = word(&rest[1..]);
    if let Some(derived) = attributes.strip_prefix("#[derive(").and_then(|list| list.split(')').next()) {
        item.traits.extend(derived.split(", "));
        item.subject = Some(Subject::Named(item.name));
    }
    let inside = match keyword {
        "enum" => Inside::Variants,
        "trait" => {
            item.members.extend(rest.split(['{', ';']).filter_map(|part| member(part.trim_start())));
            Inside::Members
        }
        _ => Inside::Code,
    };
    (item, inside)
}

/// Classifies the type in an impl's header. A name of one letter is a generic parameter.
fn subject(ty: &'static str, is_repeated: bool) -> Option<Subject<'static>> {
    Some(match (ty.as_bytes()[0], word(ty)) {
        (b'(', _) => Subject::Tuple(ty.matches(',').count()),
        (b'[', _) => Subject::Sequence,
        (b'&' | b'*', _) => Subject::Pointer,
        (_, name) if is_repeated && name.len() == 1 || Prim::named_in_library(name).is_some() => Subject::Primitive,
        (_, name) if name.len() == 1 => return None,
        (_, name) => Subject::Named(name),
    })
}

fn member(line: &str) -> Option<&str> {
    let line = without(line, "unsafe ");
    line.strip_prefix("fn ").or_else(|| line.strip_prefix("const ")).map(word)
}

fn without<'a>(text: &'a str, prefix: &str) -> &'a str {
    text.strip_prefix(prefix).unwrap_or(text)
}

/// The identifier at the start. Plain loops keep this quick in the unoptimised build that macros get.
fn word(text: &str) -> &str {
    let (bytes, mut len) = (text.as_bytes(), 0);
    while len < bytes.len() && matches!(bytes[len], b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_') {
        len += 1;
    }
    &text[..len]
}

fn after_generics(text: &str) -> &str {
    let (bytes, mut depth, mut len) = (text.as_bytes(), 0, 0);
    while depth > 0 || bytes[len] == b'<' {
        match bytes[len] {
            b'<' => depth += 1,
            b'>' if bytes[len - 1] != b'-' => depth -= 1,
            _ => {}
        }
        len += 1;
    }
    &text[len..]
}
