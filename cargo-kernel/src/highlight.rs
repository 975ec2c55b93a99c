//! Syntax highlighting. The output stream drops the colours unless it is a terminal.

use anstyle::{AnsiColor, Style};
use regex_lite::{Captures, Regex};

use crate::code::Stage;

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();

const LABEL: Style = AnsiColor::Yellow.on_default();
const KEYWORD: Style = AnsiColor::Magenta.on_default();
const OPERATION: Style = AnsiColor::Green.on_default();
const REGISTER: Style = AnsiColor::Cyan.on_default();
const LITERAL: Style = AnsiColor::Blue.on_default();

pub(crate) fn highlighted(text: &str, stage: Stage) -> String {
    let comment = format!(r"{}.*|/\*.*?\*/", stage.comment());
    let mut rules = vec![(r#""(?:[^"\\\n]|\\.)*""#, LITERAL), (&comment, DIM)];
    rules.extend(patterns_of(stage));
    rules.push((r"\b\d[\w.]*\b", LITERAL));
    let groups: Vec<_> = rules.iter().map(|(pattern, _)| format!("({pattern})")).collect();
    let tokens = Regex::new(&format!("(?m){}", groups.join("|"))).expect("the patterns are ours");
    let paint = |token: &Captures| {
        let rule = token.iter().skip(1).position(|group| group.is_some()).expect("one has matched");
        let style = rules[rule].1;
        format!("{style}{}{style:#}", &token[0])
    };
    tokens.replace_all(text, paint).into_owned()
}

/// Returns the patterns that are particular to a stage. The first that matches wins, and none may have a capturing
/// group.
fn patterns_of(stage: Stage) -> &'static [(&'static str, Style)] {
    match stage {
        Stage::Typed | Stage::Lowered => &[
            (r"\b(?:as|break|const|continue|else|fn|for|if|in|let|loop|match|mut|return|unsafe|while)\b", KEYWORD),
            (r"\b(?:[iuf](?:8|16|32|64|128|size)|bf16|bool|ptr)\b", OPERATION),
            (r"\bv\d+\b|%\w+", REGISTER),
        ],
        Stage::Nvvm | Stage::Llvm => &[
            (r"^[\w.]+:", LABEL),
            (r"^(?:define|declare|attributes|target)\b", KEYWORD),
            (r"^ +[a-z]+| = [a-z]+\b", OPERATION),
            (r"[%@][\w.$]+", REGISTER),
        ],
        Stage::Ptx => &[
            (r"\$L\w+:?", LABEL),
            (r"^[ \t]*\.\w+", KEYWORD),
            (r"^[ \t]+[a-z][\w.:]*", OPERATION),
            (r"%[\w.]+", REGISTER),
        ],
        Stage::Sass => &[(r"\.L\w+:?", LABEL), (r"\bU?[RP](?:\d+|Z|T)\b", REGISTER), (r"\b[A-Z][\w.]+", OPERATION)],
        Stage::SassCfg => &[],
        Stage::Gcn => &[
            (r"\.LBB\w+:?", LABEL),
            (r"^[ \t]*\.\w+", KEYWORD),
            (r"^[ \t]+[a-z]\w*", OPERATION),
            (r"\b[asv](?:\d+\b|\[\d+:\d+\])|\b(?:vcc|exec)\w*", REGISTER),
        ],
    }
}
