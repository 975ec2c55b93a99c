//! The words for each finding.

use kernel_tools::report::{self, Severity};

use super::{Cause, Finding, Misalignment, Stride, TunedVariant, WarpAccess, Ways, coalescing::SECTOR};
use crate::{
    ir::{Access, Condition, Merging},
    source::Loc,
};

/// A finding while it is being worded.
struct Wording(report::Finding<Loc>);

/// The most places that one finding points to. More would hide the first.
const MAX_LABELS: usize = 3;

impl Finding {
    pub fn wording(&self) -> report::Finding<Loc> {
        let Wording(mut finding) = match self {
            Finding::Check { at, cause } => check(*at, *cause),
            Finding::Conditions { variant, next, checks_removed, conditions: all, caps } => {
                conditions(variant, next, *checks_removed, all, caps)
            }
            Finding::Tuned { at, base, variants } => tuned(*at, base, variants),
            Finding::LocalMemory { name, bytes, access } => Wording::warning(format!(
                "{} is in local memory, not in registers",
                named(name, "an array")
            ))
            .label(*access, "this index is not a constant")
            .note(format!("it takes {bytes} bytes for each thread"))
            .note("registers cannot be indexed, and local memory is as slow as a buffer when it misses the cache")
            .help("index it only with constants and the counters of `#[unroll]` loops, or keep it in shared memory"),
            Finding::Doubles { first, others } => doubles(*first, others),
            Finding::Uncoalesced { access, stride, sectors, needed } => uncoalesced(access, stride, *sectors, *needed),
            Finding::NarrowLoads { at, name, count, size, cause } => narrow_loads(*at, name, *count, *size, *cause),
            Finding::BankConflict { access, ways, stride } => bank_conflict(access, *ways, *stride),
        };
        finding.needs_stack = matches!(self, Finding::LocalMemory { .. });
        finding
    }
}

fn check(at: Loc, cause: Cause) -> Wording {
    let (source, why) = match cause {
        Cause::Memory(source) => (source, "it depends on this value from memory"),
        Cause::Lane(source) => (source, "it depends on this value from other threads"),
        Cause::Float(source) => (source, "it depends on this float"),
        Cause::Wide(source) => (source, "it depends on this 128-bit arithmetic"),
        Cause::OpenLoop(source) => (source, "it depends on this loop, whose end only the data decides"),
        Cause::IrregularLoop(source) => (source, "it depends on a variable that this loop changes by no fixed step"),
        Cause::NoBound => (at, "the compiler found no bound for this index that every valid launch would meet"),
    };
    let wording = Wording::warning("a bounds check stays in every variant");
    (if source == at { wording } else { wording.label(at, "checked each time") })
        .label(source, why)
        .help("if the kernel should clamp or skip a bad index, say so with `.min(x.len() - 1)` or `if i < x.len()`")
}

fn conditions(
    variant: &str,
    next: &str,
    checks_removed: usize,
    conditions: &[Condition],
    caps: &[Condition],
) -> Wording {
    let gain = match checks_removed {
        0 => String::new(),
        1 => ", with 1 bounds check fewer,".to_owned(),
        _ => format!(", with {checks_removed} bounds checks fewer,"),
    };
    let mut wording =
        Wording::warning(format!("the {variant} variant{gain} runs when a launch meets these conditions"));
    wording.0.severity = Severity::Note;
    let labels = |all: &[Condition]| all.iter().map(|condition| (condition.at, condition.text.clone())).collect();
    if conditions.is_empty() || caps.is_empty() {
        wording.0.labels = labels(&[conditions, caps].concat());
    } else {
        (wording.0.labels, wording.0.minor_labels) = (labels(conditions), labels(caps));
        wording = wording.note("others only cap sizes and indices at a billion or more, and `--verbose` shows them");
    }
    wording.note(format!("any other launch falls back to the {next} variant, which gives the same results"))
}

fn tuned(at: Loc, base: &str, variants: &[TunedVariant]) -> Wording {
    let mut wording =
        Wording::warning("a GPU first tries these tuned variants, which give the same bits").label(at, "");
    wording.0.severity = Severity::Note;
    for TunedVariant { name, merging, conditions } in variants {
        let size = merging.map(|Merging { factors, .. }| {
            let merged: u32 = factors.iter().product();
            format!("a launch by number of threads, with enough to keep the GPU busy when {merged} become one")
        });
        let needs: Vec<_> = size.into_iter().chain(conditions.iter().cloned()).collect();
        let needs = if needs.is_empty() { "nothing more".to_owned() } else { needs.join("; ") };
        wording = wording.note(format!("{name} needs {needs}"));
    }
    wording.note(format!("each also needs what its base does, which is the {base} variant unless it names another, and may cap a buffer at 2^31 numbers"))
}

fn doubles(first: Loc, others: &[Loc]) -> Wording {
    let wording = Wording::warning("`f64` arithmetic in a kernel that has no `f64` data").label(first, "this is `f64`");
    let mut wording = others.iter().take(MAX_LABELS - 1).fold(wording, |wording, &at| wording.label(at, "and this"));
    if others.len() >= MAX_LABELS {
        wording = wording.note(format!("there are {} such places in all", others.len() + 1));
    }
    wording
        .note("it runs at half the rate of `f32` on the largest GPUs, and at 1/32 or 1/64 on most others")
        .help("unless the precision is needed, use `f32`; a literal that nothing else gives a type is `f64`")
}

fn uncoalesced(access: &WarpAccess, stride: &Stride, sectors: u64, needed: u64) -> Wording {
    let traffic = format!("a warp moves {sectors} sectors of {SECTOR} bytes, where {needed} would hold what it uses");
    let (distance, traffic) = match stride {
        Stride::Bytes(bytes) => (bytes.to_string(), traffic),
        Stride::Scaled(bytes, product) => {
            let distance = if *bytes == 1 { format!("`{product}`") } else { format!("`{bytes} * {product}`") };
            (distance, format!("unless `{product}` is small, {traffic}"))
        }
    };
    Wording::warning(format!("uncoalesced {}", described(access, "a buffer")))
        .label(access.at, format!("neighbouring threads are {distance} bytes apart"))
        .note(traffic)
        .assuming(access)
        .help("let `thread_idx().x` run along neighbouring elements, or pass a tile through shared memory")
}

fn narrow_loads(at: Loc, name: &str, count: u64, size: u64, cause: Misalignment) -> Wording {
    let (why, help) = match cause {
        Misalignment::Stride(bytes) => (
            format!("these start at a multiple of {bytes} bytes"),
            "pad each element to 4, 8 or a multiple of 16 bytes, or keep each field in a buffer of its own",
        ),
        Misalignment::Index => (
            "these start at an index from memory, which may be odd".to_owned(),
            "if they are one record, pass a slice of arrays or structs, and keep the record's number in memory",
        ),
    };
    Wording::warning(format!("{count} adjacent loads from `{name}` stay {} bits wide", 8 * size))
        .label(at, why)
        .note("one load can take 4, 8 or 16 bytes, but only at a multiple of its size")
        .help(help)
}

fn bank_conflict(access: &WarpAccess, ways: Ways, stride: Option<u64>) -> Wording {
    let (ways, qualifier) = match ways {
        Ways::Exactly(ways) => (ways, ""),
        Ways::AtLeast(ways) => (ways, "at least "),
    };
    let distance = stride.map(|bytes| format!("neighbouring threads are {bytes} bytes apart")).unwrap_or_default();
    Wording::warning(format!("{qualifier}{ways}-way bank conflict in a {}", described(access, "shared memory")))
        .label(access.at, distance)
        .note(format!(
            "shared memory has 32 banks of 4-byte words, and one of them must serve {qualifier}{ways} in turn"
        ))
        .assuming(access)
        .help("make the distance an odd number of words, as padding `[[f32; 32]; 32]` to `[[f32; 33]; 32]` does")
}

fn described(access: &WarpAccess, unnamed: &str) -> String {
    let verb = if access.kind == Access::Read { "load from" } else { "store to" };
    format!("{verb} {}", named(&access.name, unnamed))
}

fn named(name: &str, unnamed: &str) -> String {
    if name.is_empty() { unnamed.to_owned() } else { format!("`{name}`") }
}

impl Wording {
    fn warning(title: impl Into<String>) -> Self {
        let (severity, title) = (Severity::Warning, title.into());
        Self(report::Finding {
            severity,
            title,
            labels: Vec::new(),
            minor_labels: Vec::new(),
            notes: Vec::new(),
            help: None,
            needs_stack: false,
        })
    }

    fn label(mut self, at: Loc, text: impl Into<String>) -> Self {
        self.0.labels.push((at, text.into()));
        self
    }

    fn note(mut self, text: impl Into<String>) -> Self {
        self.0.notes.push(text.into());
        self
    }

    fn assuming(self, access: &WarpAccess) -> Self {
        match access.assumes_wide_block {
            true => {
                self.note("this is for blocks at least 32 threads wide; `#[kernel(block = ..)]` fixes another shape")
            }
            false => self,
        }
    }

    fn help(mut self, text: &str) -> Self {
        self.0.help = Some(text.to_owned());
        self
    }
}
