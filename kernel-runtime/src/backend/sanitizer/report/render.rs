//! Lays a report out as rustc does its errors.

use std::{env, fmt, fs};

use crate::Location;

pub(super) struct Report {
    kernel: &'static str,
    headline: String,
    steps: Vec<Step>,
    help: &'static str,
}

struct Step {
    /// The step's `file:line:column`.
    place: &'static str,
    quote: Option<Quote>,
    label: String,
}

/// A line of the user's source.
struct Quote {
    line: usize,
    column: usize,
    text: String,
}

impl Report {
    pub(super) fn new(
        kernel: &'static str,
        headline: String,
        steps: impl Iterator<Item = (&'static str, String)>,
        help: &'static str,
    ) -> Self {
        let steps = steps.map(|(place, label)| Step { place, quote: Quote::at(place), label }).collect();
        Self { kernel, headline, steps, help }
    }
}

impl Quote {
    /// Reads the source line at a place. rustc names files from the workspace's root, and cargo runs tests in a package
    /// below that.
    fn at(place: &str) -> Option<Self> {
        let Location { file, line, column } = Location::parse(place)?;
        let (line, column) = (line as usize, column as usize);
        let source = env::current_dir().ok()?.ancestors().find_map(|root| fs::read_to_string(root.join(file)).ok())?;
        Some(Self { line, column, text: source.lines().nth(line.checked_sub(1)?)?.to_owned() })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quotes = self.steps.iter().filter_map(|step| step.quote.as_ref());
        let margin = " ".repeat(quotes.map(|quote| quote.line.to_string().len()).max().unwrap_or(1));
        write!(f, "kernel `{}`: {}", self.kernel, self.headline)?;
        for (index, Step { place, quote, label }) in self.steps.iter().enumerate() {
            write!(f, "\n{margin}{} {place}\n{margin} |", if index == 0 { "-->" } else { ":::" })?;
            if let Some(Quote { line, column, text }) = quote {
                let indent: String = text.chars().take(column - 1).map(|c| if c == '\t' { c } else { ' ' }).collect();
                write!(f, "\n{line:>0$} | {text}\n{margin} | {indent}^", margin.len())?;
            }
            write!(f, " {label}\n{margin} |")?;
        }
        write!(f, "\n{margin} = help: {}", self.help)
    }
}
