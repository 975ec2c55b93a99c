//! What a tuned variant asks of the host beyond its conditions.

use std::sync::Arc;

pub use kernel_abi::divisor::{Input, Reciprocal, Step};

use super::{Axis, Const, Kernel, Launch, Param, ParamId, ParamKind, Scalar, Value};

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
    // The fields of a `Reciprocal`. They are always added together, in this order.
    Multiplier(Divisor),
    Addend(Divisor),
    Shift(Divisor),
}

/// An integer of 32 or 64 bits that is the same for a whole launch.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Divisor {
    pub ty: Scalar,
    pub formula: Arc<[Step]>,
}

impl Kernel {
    /// The parameter is added at its first use.
    pub fn prepare(&mut self, what: Prepared) -> Value {
        let param = self.prepared.iter().find(|it| it.0 == what).map(|it| it.1).unwrap_or_else(|| {
            let (name, ty) = match &what {
                Prepared::Threads(axis) => (format!("global_dim().{axis:?}"), Scalar::U32),
                Prepared::BlockDim(axis) => (format!("block_dim().{axis:?}"), Scalar::U32),
                Prepared::Multiplier(divisor) => (format!("multiplier{}", self.params.len()), divisor.ty.to_unsigned()),
                Prepared::Addend(divisor) => (format!("addend{}", self.params.len()), divisor.ty.to_unsigned()),
                Prepared::Shift(_) => (format!("shift{}", self.params.len()), Scalar::U32),
            };
            let param = self.params.alloc(Param { name: name.to_lowercase(), kind: ParamKind::Scalar(ty) });
            self.prepared.push((what, param));
            param
        });
        self.param(param)
    }

    /// The reference for what a host passes. `asked` is the launch as the user made it.
    pub fn prepared_values(&self, asked: &Launch) -> Vec<Const> {
        let layout = self.param_layout();
        let input = |input| match input {
            Input::Argument(_, offset) => {
                asked.params[layout.offsets.values().position(|&it| it == offset).expect("a parameter is there")]
            }
            Input::BlockDim(axis) => Const::u32(asked.block_dim[axis as usize]),
            Input::GridDim(axis) => Const::u32(asked.grid_dim[axis as usize]),
        };
        let reciprocal = |divisor: &Divisor| Reciprocal::of_formula(&divisor.formula, input);
        let value = |what: &Prepared| match *what {
            Prepared::Threads(axis) => {
                Const::u32(asked.grid_dim[axis as usize].wrapping_mul(asked.block_dim[axis as usize]))
            }
            Prepared::BlockDim(axis) => input(Input::BlockDim(axis)),
            Prepared::Multiplier(ref divisor) => reciprocal(divisor).multiplier,
            Prepared::Addend(ref divisor) => reciprocal(divisor).addend,
            Prepared::Shift(ref divisor) => Const::u32(reciprocal(divisor).shift),
        };
        self.prepared.iter().map(|(what, _)| value(what)).collect()
    }

    pub fn is_prepared(&self, param: ParamId) -> bool {
        self.prepared.iter().any(|it| it.1 == param)
    }
}
