//! Names an address as the user would write it.

use std::cmp::Reverse;

use kernel_abi::program::{Home, Sequence};

use crate::backend::sanitizer::{
    Launch,
    memory::{Pointer, axes, extent, region_of, start_of},
};

impl Launch<'_> {
    /// Names the place that a pointer is to, such as "`tile[3][4]` in shared memory".
    pub(super) fn name(&self, pointer: Pointer) -> String {
        let (home, offset) = self.locate(pointer);
        match home {
            Home::Buffer { contents, .. } | Home::Scratch { contents, .. } => {
                format!("{} in global memory", self.element(contents, offset as u64))
            }
            Home::Shared { name, outline, .. } => {
                let name = if name.is_empty() { "shared()" } else { name };
                format!("`{name}{}` in shared memory", outline.path(offset as u64))
            }
            Home::DynamicShared(slices) => {
                let (mut end, mut name) = (0usize, String::new());
                for (slice, align) in slices {
                    let start = end.next_multiple_of(*align);
                    end = start + extent(slice, &self.job.params);
                    if let Some(inside) = (offset as usize).checked_sub(start) {
                        name = self.element(slice, inside as u64);
                    }
                }
                name + " in shared memory"
            }
            Home::Local { .. } | Home::Constant(_) => format!("byte {offset} of {}", whole(home)),
        }
    }

    /// Describes an access that is not wholly inside its region of `size` bytes.
    pub(super) fn outside(&self, pointer: Pointer, size: usize) -> String {
        let (home, offset) = self.locate(pointer);
        let element = match home {
            Home::Buffer { contents, .. } if contents.element_size > 0 => contents.element_size as i64,
            Home::Shared { outline: kernel_abi::Outline::Array { stride: stride @ 1.., .. }, .. } => *stride as i64,
            _ => 1,
        };
        let unit = if element == 1 { "byte" } else { "element" };
        format!(
            "{} has {} {unit}s, but this reaches {unit} {}",
            whole(home),
            size as i64 / element,
            offset.div_euclid(element)
        )
    }

    fn locate(&self, pointer: Pointer) -> (&Home, i64) {
        let region = region_of(pointer);
        (&self.program.regions[region].home, pointer.wrapping_sub(start_of(region)) as i64)
    }

    fn element(&self, sequence: &Sequence, offset: u64) -> String {
        let (size, axes) = (sequence.element_size.max(1), axes(sequence, &self.job.params));
        let (mut order, mut index, mut rest) = (Vec::from_iter(0..axes.len()), vec![0; axes.len()], offset / size);
        order.sort_by_key(|&axis| Reverse(axes[axis].1));
        for axis in order.into_iter().filter(|&axis| axes[axis].0 > 1) {
            (index[axis], rest) = (rest / axes[axis].1.max(1), rest % axes[axis].1.max(1));
        }
        let index = if sequence.strides_at.is_empty() { format!("{index:?}") } else { format!("[{index:?}]") };
        format!("`{}{index}{}`", sequence.name, sequence.element.path(offset % size))
    }
}

fn whole(home: &Home) -> String {
    match home {
        Home::Buffer { contents: Sequence { name, .. }, .. }
        | Home::Scratch { contents: Sequence { name, .. }, .. }
        | Home::Shared { name, .. }
        | Home::Local { name, .. }
            if !name.is_empty() =>
        {
            format!("`{name}`")
        }
        Home::DynamicShared(_) => "the memory of the `#[shared]` parameters".to_owned(),
        Home::Constant(_) => "a constant".to_owned(),
        _ => "a temporary".to_owned(),
    }
}
