//! Runs NVIDIA's own compiler: on a kernel, and on the functions of libdevice that a kernel calls.

use std::collections::BTreeMap;

use kernel_tools::nvvm::{Job, Nvvm};

use crate::{
    back::llvm::{error::Error, text::list},
    ir::{AssemblyCode, Kernel, Math, Scalar, Sm},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Product {
    Ptx,
    LtoIr,
}

/// Finds the oldest architecture, from `least` on, that libNVVM compiles for.
pub(super) fn oldest_supported(least: Sm) -> Option<Sm> {
    let nvvm = Nvvm::get().ok()?;
    Sm::ALL.into_iter().find(|&sm| sm >= least && nvvm.supports(sm.into()))
}

/// Tells one installation from another, for the cache.
pub(crate) fn identity() -> Option<String> {
    let nvvm = Nvvm::get().ok()?;
    let file = nvvm.path.metadata().ok()?;
    Some(format!("{:?}", (&nvvm.path, nvvm.version, file.len(), file.modified().ok())))
}

/// Puts the header that libNVVM needs before `module`.
pub(super) fn with_header(module: &str) -> Result<String, Error> {
    Ok(Nvvm::get()?.header() + module)
}

pub(super) fn kernel(module: &str, architecture: Sm, math: Math, product: Product) -> Result<Vec<u8>, Error> {
    // The passes have fused all that may be, so both routes give the same bits.
    let mut options = switches(Math { fma: false, ..math });
    options.extend((product == Product::LtoIr).then(|| "-gen-lto".to_owned()));
    compile(module, architecture, &options, false)
}

pub(super) fn text(ptx: &[u8]) -> String {
    String::from_utf8_lossy(ptx).trim_end_matches('\0').to_owned()
}

/// The name of the function that a kernel calls in place of one of libdevice's functions.
pub(super) fn wrapper(function: &str) -> String {
    format!("libdevice_{function}")
}

/// Adds to a kernel's PTX the definitions of the [`wrapper`]s that it calls.
///
/// libdevice leaves the compiler to fuse some operations. So only libNVVM gets nvcc's bits from it, and only with a
/// switch that must not reach the kernel's own code.
pub(super) fn add_libdevice(ptx: String, kernel: &Kernel, architecture: Sm) -> Result<String, Error> {
    let called = kernel.assemblies_run().into_iter().filter_map(|(assembly, _)| match &assembly.code {
        AssemblyCode::Libdevice(function) => Some((function, &assembly.operands)),
        AssemblyCode::Template(_) | AssemblyCode::Foreign(_) => None,
    });
    let mut module = String::new();
    for (function, operands) in BTreeMap::from_iter(called) {
        let ty = if operands[0].1 == Scalar::F32 { "float" } else { "double" };
        let params = list((1..operands.len()).map(|number| format!("{ty} %x{number}")));
        emit!(module, "declare {ty} @__nv_{function}({params})\ndefine {ty} @{}({params}) {{", wrapper(function));
        emit!(module, "%y = call {ty} @__nv_{function}({params})\nret {ty} %y\n}}");
    }
    if module.is_empty() {
        return Ok(ptx);
    }
    let library = text(&compile(&module, architecture, &switches(kernel.options.math), true)?);
    const END_OF_HEADER: &str = ".address_size 64\n";
    let [(header, definitions), (_, own)] = [&library, &ptx].map(|it| it.split_once(END_OF_HEADER).expect("it is PTX"));
    let (mut joined, mut pieces) =
        ([header, END_OF_HEADER, &definitions.replace(".visible ", "")].concat(), own.split(".extern .func"));
    joined += pieces.next().unwrap_or_default();
    for piece in pieces {
        match piece.split_once(';') {
            Some((declaration, rest)) if declaration.contains(&wrapper("")) => joined += rest,
            _ => joined.extend([".extern .func", piece]),
        }
    }
    Ok(joined)
}

fn switches(Math { fma, ftz, prec_div, prec_sqrt, fast_functions: _ }: Math) -> Vec<String> {
    let switches = [("fma", fma), ("ftz", ftz), ("prec-div", prec_div), ("prec-sqrt", prec_sqrt)];
    switches.map(|(name, is_on)| format!("-{name}={}", u8::from(is_on))).into()
}

fn compile(module: &str, architecture: Sm, options: &[String], calls_libdevice: bool) -> Result<Vec<u8>, Error> {
    let (nvvm, module) = (Nvvm::get()?, &with_header(module)?);
    nvvm.compile(&Job { module, arch: architecture.into(), options, calls_libdevice }).map_err(|error| {
        if nvvm.supports(architecture.into()) {
            return error.into();
        }
        let supported = list(Sm::ALL.into_iter().filter(|&sm| nvvm.supports(sm.into())));
        Error::Unsupported { path: nvvm.path.clone(), architecture, supported }
    })
}
