//! Describes the memory that a program's pointers start from.

use kernel_abi::program::{Home, Region, Sequence};

use crate::{
    analysis::provenance::{Origin, Provenance},
    ir::*,
};

pub(super) fn describe(kernel: &Kernel, origins: &[Origin]) -> Vec<Region> {
    let (provenance, layout, mut plain) = (Provenance::of(kernel), kernel.param_layout(), Vec::new());
    kernel.body.for_each_stmt(&mut |stmt| {
        if let StmtKind::Effect { effect: Effect::Load { address, .. } | Effect::Store { address, .. }, .. } = stmt.kind
        {
            plain.push(provenance.origins(address));
        }
    });
    plain.dedup();
    let region = |&origin: &Origin| Region {
        home: home(kernel, &layout, origin),
        has_plain_access: !plain.iter().all(|origins| origins.all(|other| other != origin)),
    };
    origins.iter().map(region).collect()
}

fn home(kernel: &Kernel, layout: &ParamLayout, origin: Origin) -> Home {
    let start = match origin {
        Origin::Buffer(param) => Def::Param(param),
        Origin::Memory(memory) => Def::Base(memory),
    };
    let mut contents = kernel.contents.iter().filter(|contents| kernel.def(contents.start) == start);
    let offsets = |params: &[ParamId]| params.iter().map(|&param| layout.offsets[param] as usize).collect();
    let sequence = |name: &str, Contents { element_size, element, lens, strides, .. }: &Contents| Sequence {
        name: name.trim_end_matches(".len()").to_owned(),
        element_size: *element_size,
        element: element.clone(),
        lens_at: offsets(lens),
        strides_at: offsets(strides),
    };
    let memory = match origin {
        Origin::Memory(memory) => &kernel.memories[memory],
        Origin::Buffer(param) => {
            let address_at = layout.offsets[param] as usize;
            let contents = sequence(&kernel.params[param].name, contents.next().expect("each buffer is described"));
            return match kernel.scratch.iter().any(|&(_, scratch)| scratch == param) {
                true => Home::Scratch { address_at, contents },
                false => Home::Buffer { address_at, is_writable: !origin.is_read_only(kernel), contents },
            };
        }
    };
    let (name, size) = (memory.name.to_string(), memory.size as usize);
    match &memory.space {
        Space::Local => Home::Local { name, size },
        Space::Shared => {
            Home::Shared { name, size, outline: contents.next().map(|it| it.element.clone()).unwrap_or_default() }
        }
        Space::DynamicShared => {
            let slice = |(contents, slice): (_, &SharedSlice)| {
                (sequence(&kernel.params[slice.len].name, contents), slice.align as usize)
            };
            Home::DynamicShared(contents.zip(&kernel.shared_slices).map(slice).collect())
        }
        Space::Constant(bytes) => Home::Constant(bytes.to_vec()),
    }
}
