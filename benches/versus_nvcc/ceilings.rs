//! The most that the GPU can do, which gives each kernel its floor.

use std::fmt;

use cudarc::driver::sys::CUdevice_attribute::{
    CU_DEVICE_ATTRIBUTE_CLOCK_RATE, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
};

use super::{Result, baseline::Memory, clock::Clock, contest::Work};

/// The bytes of the copy: enough that its start and end do not count.
const COPIED: usize = 1 << 30;

#[derive(Clone, Copy)]
pub struct Ceilings {
    /// The bytes read and written in a second, by a copy within the device.
    pub bytes: f64,
    /// The operations in a second, if every `f32` lane fuses a multiplication and an addition in every cycle.
    pub flops: f64,
}

/// The least time that some work can take.
pub struct Floor {
    pub seconds: f64,
    pub limit: Limit,
}

pub enum Limit {
    Memory,
    Arithmetic,
}

impl Ceilings {
    pub fn measure(clock: Clock<'_>) -> Result<Self> {
        let (from, to) = (Memory::<u8>::zeros(COPIED)?, Memory::zeros(COPIED)?);
        let copy = clock.race_on_gpu(&mut || from.copy_to(&to), &mut || to.copy_to(&from))?;
        let lanes = match clock.context.compute_capability()? {
            (7, _) | (8, 0) => 64.0,
            _ => 128.0,
        };
        let processors = f64::from(clock.context.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?);
        let hertz = f64::from(clock.context.attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE)?) * 1e3;
        Ok(Self { bytes: 2.0 * COPIED as f64 / copy.ours.min(copy.theirs), flops: 2.0 * lanes * processors * hertz })
    }

    pub fn floor(self, work: Work) -> Floor {
        let (memory, arithmetic) = (work.bytes as f64 / self.bytes, work.flops as f64 / self.flops);
        let limit = if memory >= arithmetic { Limit::Memory } else { Limit::Arithmetic };
        Floor { seconds: memory.max(arithmetic), limit }
    }
}

impl fmt::Display for Ceilings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a copy moves {:.2} TB/s, and the peak is {:.1} TFLOP/s in f32", self.bytes / 1e12, self.flops / 1e12)
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Memory => "memory",
            Self::Arithmetic => "arithmetic",
        })
    }
}
