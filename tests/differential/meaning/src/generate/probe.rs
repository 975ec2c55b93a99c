//! Puts a probe into one of the kinds of body that GPU code has, and has the kernel store its value.

use super::{
    Generator,
    tree::{ModuleId, ModuleKind},
};
use crate::program::LABEL;

/// The place where a probe is about to be written.
pub(super) struct Site {
    pub(super) module: ModuleId,
    /// Whether the probe goes into the kernel's own body, and not into an item.
    pub(super) is_kernel: bool,
    /// The imports at the start of the probe's body.
    pub(super) imports: String,
}

/// The earliest time at which Rust can evaluate a probe.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Evaluation {
    Const,
    RunTime,
}

/// An item around a `$BODY`, and the expression that gives its value if `$PATH` is its module.
type Context = (&'static str, &'static str);

const FUNCTIONS: &[Context] = &[
    ("pub fn probe$ID(x: u32) -> u32 { $BODY }", "$PATH::probe$ID(x)"),
    ("pub fn probe$ID(x: u32) -> u32 { $BODY }", "$PATH::probe$ID(x)"),
    ("pub fn probe$ID(x: u32) -> u32 { let body = |x: u32| -> u32 { $BODY }; body(x) }", "$PATH::probe$ID(x)"),
    ("pub fn probe$ID(x: u32) -> u32 { fn nested(x: u32) -> u32 { $BODY } nested(x) }", "$PATH::probe$ID(x)"),
    ("pub fn probe$ID<X: Into<u32>>(x: X) -> u32 { let x: u32 = x.into(); { $BODY } }", "$PATH::probe$ID(x)"),
    (
        "pub fn probe$ID(x: u32) -> impl Iterator<Item = u32> { std::iter::once({ $BODY }) }",
        "$PATH::probe$ID(x).sum::<u32>()",
    ),
    ("pub fn probe$ID() -> impl Fn(u32) -> u32 { |x: u32| { $BODY } }", "$PATH::probe$ID()(x)"),
];

const METHODS: &[Context] = &[
    ("pub struct Probe$ID; impl Probe$ID { pub fn probe(&self, x: u32) -> u32 { $BODY } }", "$PATH::Probe$ID.probe(x)"),
    (
        "pub trait Probe$ID { fn probe$ID(x: u32) -> u32 { $BODY } } impl Probe$ID for u8 {}",
        "<u8 as $PATH::Probe$ID>::probe$ID(x)",
    ),
];

const CONSTANTS: &[Context] = &[
    ("pub const PROBE$ID: u32 = { let x = 3u32; { $BODY } };", "$PATH::PROBE$ID"),
    ("pub const PROBE$ID: &[u32] = &[{ let x = 5u32; { $BODY } }];", "$PATH::PROBE$ID[0]"),
    ("pub fn probe$ID() -> u32 { const { let x = 2u32; { $BODY } } }", "$PATH::probe$ID()"),
    ("pub const fn probe$ID(x: u32) -> u32 { $BODY }", "const { $PATH::probe$ID(4) }"),
];

impl Site {
    pub(super) fn in_module(module: ModuleId) -> Self {
        Self { module, is_kernel: false, imports: String::new() }
    }

    pub(super) fn in_kernel() -> Self {
        Self { is_kernel: true, ..Self::in_module(ModuleId::ROOT) }
    }
}

impl Generator {
    /// Chooses a site that no item depends on, so that it can use any item without making a cycle.
    pub(super) fn site(&mut self) -> Site {
        match self.rng.u32(..5) {
            0 => Site::in_kernel(),
            1 | 2 => Site::in_module(self.any_plain_module()),
            _ => Site::in_module(self.new_module_of_any_kind()),
        }
    }

    /// Adds a probe. Its `body` is the inside of a block that has the type `u32`, and can use `x: u32`.
    pub(super) fn probe(&mut self, site: Site, evaluation: Evaluation, body: &str) {
        let (id, body) = (self.kernel.probes.len().to_string(), format!("{}{body}", site.imports));
        let label = format!("{LABEL}out[{id}]");
        if site.is_kernel {
            return self.kernel.probes.push(format!("out[{id}] = {{ {body} }};{label}"));
        }
        let mut contexts = FUNCTIONS.to_vec();
        if self.tree.kind(site.module) == ModuleKind::Device {
            contexts.extend(METHODS);
        }
        if evaluation == Evaluation::Const {
            contexts.extend(CONSTANTS);
        }
        let (item, value) = self.pick(&contexts);
        self.tree.add_marked(site.module, &(item.replace("$ID", &id).replace("$BODY", &body) + &label));
        let value = value.replace("$ID", &id).replace("$PATH", &self.tree.absolute_path(site.module));
        self.kernel.probes.push(format!("out[{id}] = {value};{label}"));
    }
}
