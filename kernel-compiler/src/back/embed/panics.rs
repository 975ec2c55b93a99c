//! The table that turns a thread's report of a panic into its message.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::{
    back::places::blank,
    ir::{Exit, Kernel, PanicId, PanicSite, Scalar},
};

/// The sites that the kernel's code still has.
pub(super) fn sites(kernel: &Kernel) -> BTreeSet<PanicId> {
    let mut sites = BTreeSet::new();
    kernel.body.walk(&mut |body| {
        if let Exit::Panic { site, .. } = body.exit {
            sites.insert(site);
        }
    });
    sites
}

/// An expression of type `&[PanicSite]`. Sites that say the same share a function, since `format!` is slow to compile.
pub(super) fn table(kernel: &Kernel, sites: &BTreeSet<PanicId>) -> String {
    let (mut functions, mut rows, mut numbers) = (String::new(), String::new(), FxHashMap::default());
    for &id in sites {
        let site = &kernel.panics[id];
        let next = numbers.len();
        let number = *numbers.entry((&site.format, &site.values)).or_insert_with(|| {
            emit!(functions, "fn message{next}(v: &[u128]) -> String {{ {} }}", message(site));
            next
        });
        let at = blank(site.at);
        emit!(rows, "PanicSite {{ id: {}, at: \"{at}\", message: message{number} }},", id.into_raw().into_u32());
    }
    format!("{{ {functions} &[{rows}] }}")
}

fn message(site: &PanicSite) -> String {
    // Through `self`, so that it is not a macro of the user's with this name.
    let mut call = format!("self::format!({:?}", site.format);
    for (position, &ty) in site.values.iter().enumerate() {
        match ty {
            // It prints the same, and can also be a width or a precision.
            Scalar::U64 => emit!(call, ", v[{position}] as usize"),
            _ => emit!(call, ", <{ty} as Scalar>::narrow(v[{position}])"),
        }
    }
    call + ")"
}
