//! The tables that turn what a thread reports into the text of a panic or of a `println!`.

use std::collections::BTreeSet;

use kernel_abi::{FormatterId, PanicMessage, PrintMessage};
use serde::{Deserialize, Serialize};

use super::places::place;
use crate::{
    ir::{Exit, Kernel, PanicId, PanicSite, PrintSite, Scalar},
    passes::Variants,
};

/// Lists the panic sites that the kernel's code still has.
pub(super) fn panic_sites(kernel: &Kernel) -> BTreeSet<PanicId> {
    let mut sites = BTreeSet::new();
    kernel.body.walk(&mut |body| {
        if let Exit::Panic { site, .. } = body.exit {
            sites.insert(site);
        }
    });
    sites
}

/// Lists a message for each site at which any variant can panic.
pub(super) fn panics(variants: &Variants, formatters: &mut Formatters) -> Vec<PanicMessage> {
    let sites: BTreeSet<_> = variants.iter().flat_map(|(_, kernel)| panic_sites(kernel)).collect();
    let message = |id: PanicId| {
        let PanicSite { at, format, values, .. } = &variants.checked.panics[id];
        PanicMessage { site: id.into_raw().into_u32(), at: place(*at), formatter: formatters.add(format, values) }
    };
    sites.into_iter().map(message).collect()
}

pub(super) fn prints(kernel: &Kernel, formatters: &mut Formatters) -> Vec<PrintMessage> {
    let message = |PrintSite { output, format, values }: &PrintSite| PrintMessage {
        output: *output,
        values: values.len(),
        formatter: formatters.add(format, values),
    };
    kernel.prints.iter().map(message).collect()
}

/// The Rust closures that format a message's values, indexed by [`FormatterId`]. Only rustc can read a format string.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Formatters(Vec<String>);

impl Formatters {
    /// Messages that say the same share a closure, since `format!` is slow to compile.
    fn add(&mut self, format: &str, values: &[Scalar]) -> FormatterId {
        let closure = closure(format, values);
        FormatterId(self.0.iter().position(|known| *known == closure).unwrap_or_else(|| {
            self.0.push(closure);
            self.0.len() - 1
        }))
    }

    pub(super) fn closures(&self) -> &[String] {
        &self.0
    }
}

/// Writes a closure of type `fn(&[u128]) -> String`.
fn closure(format: &str, values: &[Scalar]) -> String {
    // The macro is reached through `self`, so that it is not one of the user's with this name.
    let mut call = format!("|{}| self::format!({format:?}", if values.is_empty() { "_" } else { "v" });
    for (position, &ty) in values.iter().enumerate() {
        match ty {
            // A `usize` prints the same, and can also be a width or a precision.
            Scalar::U64 => emit!(call, ", v[{position}] as usize"),
            _ => emit!(call, ", <{ty} as Scalar>::narrow(v[{position}])"),
        }
    }
    call + ")"
}
