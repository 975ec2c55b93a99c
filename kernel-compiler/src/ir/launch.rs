//! What a tuned variant asks of the host beyond its conditions.

use super::{Axis, Kernel, Param, ParamId, ParamKind, Scalar, Value};

/// Each of the GPU's threads does the work of several of the kernel's. The host launches that many fewer, rounded up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Merging {
    /// Along each axis.
    pub factors: [u32; 3],
    pub spacing: Spacing,
    /// The axes along which it asks for its index. The launch must have one thread along the others.
    pub indexed: [bool; 3],
}

impl Merging {
    /// Each panic of such a kernel has this many more values, last: the block and the thread that it is to name.
    pub const POSITION: usize = 6;
}

/// How far apart the merged threads are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Spacing {
    Adjacent,
    /// By the size of the GPU's block, so that each access of a warp is still to neighbouring elements.
    Block,
}

/// A parameter that the host works out at each launch, and passes after all the others.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Prepared {
    // Of the launch that the user made, as `u32`s.
    Threads(Axis),
    BlockDim(Axis),
}

impl Kernel {
    /// The parameter is added at its first use.
    pub fn prepare(&mut self, what: Prepared) -> Value {
        let param = self.prepared.iter().find(|it| it.0 == what).map(|it| it.1).unwrap_or_else(|| {
            let name = match what {
                Prepared::Threads(axis) => format!("global_dim().{axis:?}"),
                Prepared::BlockDim(axis) => format!("block_dim().{axis:?}"),
            };
            let param = self.params.alloc(Param { name: name.to_lowercase(), kind: ParamKind::Scalar(Scalar::U32) });
            self.prepared.push((what, param));
            param
        });
        self.param(param)
    }

    pub fn is_prepared(&self, param: ParamId) -> bool {
        self.prepared.iter().any(|it| it.1 == param)
    }
}
