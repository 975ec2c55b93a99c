//! The tables that turn what a thread reports into the text of a panic or of a `println!`.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::{
    back::places::blank,
    ir::{Exit, Kernel, PanicId, Scalar},
};

/// The sites that the kernel's code still has.
pub(in crate::back) fn panic_sites(kernel: &Kernel) -> BTreeSet<PanicId> {
    let mut sites = BTreeSet::new();
    kernel.body.walk(&mut |body| {
        if let Exit::Panic { site, .. } = body.exit {
            sites.insert(site);
        }
    });
    sites
}

/// An expression of type `&[PanicSite]`. Sites that say the same share a function, since `format!` is slow to compile.
pub(super) fn panics(kernel: &Kernel, sites: &BTreeSet<PanicId>) -> String {
    let (mut functions, mut rows, mut numbers) = (String::new(), String::new(), FxHashMap::default());
    for &id in sites {
        let site = &kernel.panics[id];
        let next = numbers.len();
        let number = *numbers.entry((&site.format, &site.values)).or_insert_with(|| {
            emit!(functions, "fn message{next}(v: &[u128]) -> String {{ {} }}", message(&site.format, &site.values));
            next
        });
        let at = blank(site.at);
        emit!(rows, "PanicSite {{ id: {}, at: \"{at}\", message: message{number} }},", id.into_raw().into_u32());
    }
    format!("{{ {functions} &[{rows}] }}")
}

/// An expression of type `&[PrintSite]`.
pub(super) fn prints(kernel: &Kernel) -> String {
    let mut rows = String::new();
    for site in &kernel.prints {
        let (output, count, message) = (site.output, site.values.len(), message(&site.format, &site.values));
        emit!(rows, "PrintSite {{ output: Output::{output:?}, values: {count}, message: |v| {message} }},");
    }
    format!("&[{rows}]")
}

/// An expression that formats the values in `v`.
fn message(format: &str, values: &[Scalar]) -> String {
    // Through `self`, so that it is not a macro of the user's with this name.
    let mut call = format!("self::format!({format:?}");
    for (position, &ty) in values.iter().enumerate() {
        match ty {
            // It prints the same, and can also be a width or a precision.
            Scalar::U64 => emit!(call, ", v[{position}] as usize"),
            _ => emit!(call, ", <{ty} as Scalar>::narrow(v[{position}])"),
        }
    }
    call + ")"
}
