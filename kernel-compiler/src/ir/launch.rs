//! A launch as the IR's interpreter takes it, and the parameters that the host adds to one for a variant.

use kernel_abi::LaunchFacts;
pub use kernel_abi::{
    Merging, OptionalChecks, Prepared, Spacing,
    divisor::{Divisor, Input, Reciprocal, Step},
};

use super::{Const, Kernel, Param, ParamId, ParamKind, ParamLayout, Scalar, Value};

/// The arguments and the shape of one launch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    /// A value for each of the kernel's parameters, in order.
    pub params: Vec<Const>,
    pub block_dim: [u32; 3],
    pub grid_dim: [u32; 3],
    pub warp_size: u32,
}

impl Launch {
    /// Lays the arguments out as the runtime does, after a null address for the panic record.
    pub(super) fn param_words(&self, layout: &ParamLayout) -> Vec<u128> {
        const WORD: u64 = size_of::<u128>() as u64;
        let mut words = vec![0; layout.size.div_ceil(WORD) as usize];
        for (offset, value) in layout.offsets.values().zip(&self.params) {
            words[(offset / WORD) as usize] |= value.bits() << (offset % WORD * 8);
        }
        words
    }

    /// Gives what the runtime would know of this launch. `params` comes from [`param_words`](Self::param_words).
    pub(super) fn facts<'a>(&self, params: &'a [u128]) -> LaunchFacts<'a> {
        LaunchFacts { params, grid: self.grid_dim, block: self.block_dim, warp_size: self.warp_size }
    }
}

impl Kernel {
    /// Gives the value of a parameter that the host prepares, and adds that parameter at its first use.
    pub fn prepare(&mut self, what: Prepared) -> Value {
        let param = self.prepared.iter().find(|it| it.0 == what).map(|it| it.1).unwrap_or_else(|| {
            let (name, ty) = match &what {
                Prepared::Threads(axis) => (format!("global_dim().{axis:?}"), Scalar::U32),
                Prepared::BlockDim(axis) => (format!("block_dim().{axis:?}"), Scalar::U32),
                Prepared::Multiplier(divisor) => (format!("multiplier{}", self.params.len()), divisor.ty.to_unsigned()),
                Prepared::Addend(divisor) => (format!("addend{}", self.params.len()), divisor.ty.to_unsigned()),
                Prepared::KeptChecks(_) => ("kept_checks".to_owned(), Scalar::U32),
                Prepared::Shift(_) => (format!("shift{}", self.params.len()), Scalar::U32),
            };
            let param = self.params.alloc(Param { name: name.to_lowercase(), kind: ParamKind::Scalar(ty) });
            self.prepared.push((what, param));
            param
        });
        self.param(param)
    }

    /// Works out the prepared parameters as the runtime does. `asked` is the launch as the user made it.
    pub fn prepared_values(&self, asked: &Launch) -> Vec<Const> {
        let (params, mut reciprocal) = (asked.param_words(&self.param_layout()), None);
        self.prepared.iter().map(|(what, _)| what.evaluate(&asked.facts(&params), &mut reciprocal)).collect()
    }

    pub fn is_prepared(&self, param: ParamId) -> bool {
        self.prepared.iter().any(|it| it.1 == param)
    }
}
