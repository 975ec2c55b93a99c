//! The kernels of one build, each with a name that no other has, and the search for one by what the user typed.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use kernel_tools::report::{Place, Report};

use crate::{
    cargo::{self, Checked},
    cli::Build,
};

pub(crate) struct Catalogue {
    /// The workspace's root, which the paths in reports are relative to.
    pub(crate) root: PathBuf,
    /// The kernels, in the order of the source.
    pub(crate) kernels: Vec<Kernel>,
}

/// A kernel, or one instance of a generic kernel.
pub(crate) struct Kernel {
    /// The kernel's unique name: `NAME`, or `NAME@FILE:LINE` if another has that name, and `#2` after it if a macro
    /// made several on that line.
    pub(crate) label: String,
    pub(crate) report: Report,
}

pub(crate) const NO_KERNELS: &str = "the selected targets have no kernels; \
    choose others with `--example NAME`, `--all-targets`, `--package NAME` or `--features NAME`";

const MAX_SUGGESTIONS: usize = 5;

impl Catalogue {
    pub(crate) fn of(build: &Build) -> Result<Self> {
        let Checked { root, mut reports } = cargo::check(build)?;
        fn key(report: &Report) -> impl Ord {
            let Place { file, line, column } = &report.place;
            (file, line, column, &report.name, Vec::from_iter(report.variants.iter().map(|variant| &variant.lowered)))
        }
        reports.sort_by(|a, b| key(a).cmp(&key(b)));
        // A library is compiled again for its tests, and a file may belong to several targets.
        reports.dedup_by(|a, b| key(a) == key(b));
        let labels: Vec<_> = (0..reports.len()).map(|index| label(&reports, index)).collect();
        let kernels = labels.into_iter().zip(reports).map(|(label, report)| Kernel { label, report }).collect();
        Ok(Self { root, kernels })
    }

    /// Finds the one kernel that `query` names, or every instance of a generic one.
    pub(crate) fn find(&self, query: &str) -> Result<Vec<&Kernel>> {
        if self.kernels.is_empty() {
            bail!(NO_KERNELS);
        }
        if let Some(kernel) = self.kernels.iter().find(|kernel| kernel.label == query) {
            return Ok(vec![kernel]);
        }
        let (name, place) = query.split_once('@').map_or((query, None), |(name, place)| (name, Some(place)));
        let mut found: Vec<_> = self.kernels.iter().filter(|kernel| kernel.is_called(name)).collect();
        if found.is_empty() {
            bail!("no kernel is named `{name}`; {}", self.suggestions(name));
        }
        let namesakes = lines(&found);
        found.retain(|kernel| place.is_none_or(|place| kernel.is_at(place)));
        let Some(first) = found.first() else { bail!("`{name}` is not at that place; choose one of:{namesakes}") };
        let is_instance = |kernel: &&Kernel| kernel.report.place == first.report.place;
        if !found.iter().all(is_instance) || found.windows(2).any(|pair| pair[0].report.name == pair[1].report.name) {
            bail!("several kernels are named `{name}`; choose one of:{}", lines(&found));
        }
        Ok(found)
    }

    fn suggestions(&self, name: &str) -> String {
        let wanted = plain(name).to_lowercase();
        let likeness = |kernel: &Kernel| {
            let whole = plain(&kernel.report.name).to_lowercase();
            let (base, wanted_base) = (base_name(&whole), base_name(&wanted));
            let is_part = base.contains(wanted_base) || wanted_base.contains(base);
            let similarity = strsim::normalized_damerau_levenshtein(base, wanted_base);
            (if is_part { similarity.max(0.5) } else { similarity }, strsim::jaro(&whole, &wanted))
        };
        let mut ranked: Vec<_> = self.kernels.iter().map(|kernel| (likeness(kernel), kernel)).collect();
        ranked.sort_by(|(a, _), (b, _)| b.0.total_cmp(&a.0).then(b.1.total_cmp(&a.1)));
        let close = ranked.iter().filter(|((similarity, _), _)| *similarity >= 0.5).count();
        let count = if close == 0 { MAX_SUGGESTIONS } else { close.min(MAX_SUGGESTIONS) };
        let nearest: Vec<_> = ranked.into_iter().take(count).map(|(_, kernel)| kernel).collect();
        format!("`cargo kernel list` has them all, and these are the nearest:{}", lines(&nearest))
    }
}

impl Kernel {
    fn is_called(&self, name: &str) -> bool {
        let (own, name) = (plain(&self.report.name), plain(name));
        own == name || base_name(&own) == name
    }

    /// Returns whether the kernel is at `place`, which is the end of its file's path, with or without `:LINE`.
    fn is_at(&self, place: &str) -> bool {
        let Place { file, line, .. } = &self.report.place;
        Path::new(file).ends_with(place.strip_suffix(&format!(":{line}")).unwrap_or(place))
    }
}

fn label(reports: &[Report], index: usize) -> String {
    let Report { name, place: Place { file, line, .. }, .. } = &reports[index];
    let namesakes = || reports.iter().enumerate().filter(|(_, other)| other.name == *name);
    if namesakes().count() == 1 {
        return name.clone();
    }
    let last = Path::new(file).file_name().unwrap_or_default().to_string_lossy();
    let is_enough =
        namesakes().all(|(_, other)| other.place.file == *file || !Path::new(&other.place.file).ends_with(&*last));
    let label = format!("{name}@{}:{line}", if is_enough { &last } else { file.as_str() });
    let on_line: Vec<_> =
        namesakes().filter(|(_, other)| (&other.place.file, other.place.line) == (file, *line)).collect();
    match on_line.len() {
        1 => label,
        _ => format!("{label}#{}", on_line.iter().filter(|(other, _)| *other <= index).count()),
    }
}

/// Removes from a name what a user may leave out: spaces, `r#` and the `::` of a turbofish.
fn plain(name: &str) -> String {
    name.trim_start_matches("r#").replace(' ', "").replace("::<", "<")
}

fn base_name(plain: &str) -> &str {
    plain.split_once('<').map_or(plain, |(base, _)| base)
}

fn lines(kernels: &[&Kernel]) -> String {
    kernels.iter().map(|kernel| format!("\n{}", kernel.label)).collect()
}
