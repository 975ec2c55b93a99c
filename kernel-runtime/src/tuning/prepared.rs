//! The parameters that the host works out for a variant.

use kernel_abi::Prepared;

use crate::{code::launch_facts, grid::Shape, lang::params::Params};

/// Appends a variant's further parameters. `asked` is the launch as the user made it.
#[inline]
pub(crate) fn push_prepared(prepared: &[Prepared], asked: Shape, warp_size: u32, params: &mut Params) {
    let mut reciprocal = None;
    for param in prepared {
        let value = param.evaluate(&launch_facts(params, asked, warp_size), &mut reciprocal);
        match value.ty().bits() {
            32 => params.push(value.bits() as u32),
            _ => params.push(value.bits() as u64),
        }
    }
}

#[cfg(test)]
mod tests {
    use kernel_abi::{
        Axis, Binary, Op, Overflow, Scalar,
        divisor::{Divisor, Input, Step},
    };

    use super::*;

    #[test]
    fn a_reciprocal_follows_the_arguments() {
        let (mut params, asked) = (Params::new(), Shape { grid: [1, 3, 1], block: [1, 1, 5] });
        params.push(-7i32);
        params.push(u32::MAX);
        let threads = [
            Step::Input(Input::GridDim(Axis::Y)),
            Step::Input(Input::BlockDim(Axis::Z)),
            Step::Apply(Op::Binary(Binary::Mul(Overflow::Wraps), 0, 1)),
            Step::Apply(Op::Convert(Scalar::U64, 2)),
        ];
        for (ty, formula) in
            [(Scalar::I32, &[Step::Input(Input::Argument(Scalar::I32, 8))][..]), (Scalar::U64, &threads)]
        {
            let divisor = Divisor { ty, formula: formula.into() };
            let fields = [Prepared::Multiplier, Prepared::Addend, Prepared::Shift].map(|field| field(divisor.clone()));
            push_prepared(&fields, asked, 32, &mut params);
        }
        assert_eq!([16, 20, 24].map(|at| params.get::<u32>(at)), [0x9249_2492, 0x9249_2492, 2]);
        assert_eq!((params.get(32), params.get(40), params.get(48)), (0x8888_8888_8888_8889u64, 0u64, 3u32));
        assert_eq!(params.size(), 52);
    }
}
