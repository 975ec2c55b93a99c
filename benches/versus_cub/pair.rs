//! An array of which our side and the rival each have a copy.

use std::fmt::Debug;

use kernel_runtime::{Buffer, Device, Element};

use super::{Result, baseline::Memory};

/// Longer results are compared in three windows of this length, since the bus would take seconds over each.
const WINDOW: usize = 1 << 22;

pub(crate) struct Pair<T> {
    pub(crate) ours: Buffer<T>,
    pub(crate) theirs: Memory<T>,
}

impl<T: Element + Debug> Pair<T> {
    pub(crate) fn zeros(device: &Device, len: usize) -> Result<Self> {
        Ok(Self { ours: device.zeros(len)?, theirs: Memory::zeros(len)? })
    }

    pub(crate) fn upload(device: &Device, values: &[T]) -> Result<Self> {
        let mut theirs = Memory::zeros(values.len())?;
        theirs.write(0, values)?;
        Ok(Self { ours: device.upload(values)?, theirs })
    }

    /// Fails unless the sides agree on their first `len` elements.
    pub(crate) fn compare(&self, len: usize, agree: impl Fn(T, T) -> bool) -> Result<()> {
        let window = len.min(WINDOW);
        let mut starts = vec![0, (len - window) / 2, len - window];
        starts.dedup();
        for start in starts {
            let ours = self.ours.slice(start..start + window).to_vec()?;
            let mut theirs = ours.clone();
            self.theirs.read(start, &mut theirs)?;
            if let Some(i) = (0..window).find(|&i| !agree(ours[i], theirs[i])) {
                return Err(format!("element {} is {:?}, but theirs is {:?}", start + i, ours[i], theirs[i]).into());
            }
        }
        Ok(())
    }
}
