//! Calls NVIDIA's libdevice, under the option `libdevice`, where other devices run our math functions.

use super::{Flow, Leaves, Lowerer};
use crate::{
    front::{resolve::program::ItemId, types::ty::Ty},
    ir::*,
};

/// The functions that libdevice can supply: our name for each, and C's name for the `double` version.
const FUNCTIONS: [(&str, &str); 31] = [
    ("rsqrt", "rsqrt"),
    ("cbrt", "cbrt"),
    ("hypot", "hypot"),
    ("powf", "pow"),
    ("exp", "exp"),
    ("exp2", "exp2"),
    ("exp10", "exp10"),
    ("exp_m1", "expm1"),
    ("ln", "log"),
    ("log2", "log2"),
    ("log10", "log10"),
    ("ln_1p", "log1p"),
    ("sin", "sin"),
    ("cos", "cos"),
    ("tan", "tan"),
    ("sin_pi", "sinpi"),
    ("cos_pi", "cospi"),
    ("asin", "asin"),
    ("acos", "acos"),
    ("atan", "atan"),
    ("atan2", "atan2"),
    ("sinh", "sinh"),
    ("cosh", "cosh"),
    ("tanh", "tanh"),
    ("asinh", "asinh"),
    ("acosh", "acosh"),
    ("atanh", "atanh"),
    ("erf", "erf"),
    ("erfc", "erfc"),
    ("gamma", "tgamma"),
    ("ln_gamma", "lgamma"),
];

/// The `float` functions that nvcc's `--use_fast_math` replaces.
const FAST: [&str; 9] = ["sin", "cos", "tan", "exp", "exp10", "log", "log2", "log10", "pow"];

impl Lowerer<'_> {
    /// Gives the libdevice functions that compute the results of a call of `id`, or `None` if our own code is to.
    pub(super) fn libdevice_functions(&self, id: ItemId, values: &[Leaves]) -> Option<Vec<String>> {
        let options = &self.builder.kernel.options;
        if !options.toolchain.libdevice || !self.program.is_library(id) {
            return None;
        }
        // The library's own code calls some by a name that users cannot write.
        let names = match self.program.item(id).name.trim_start_matches("__") {
            "sin_cos" => vec!["sin", "cos"],
            ours => vec![FUNCTIONS.iter().find(|it| it.0 == ours)?.1],
        };
        let (Ty::Prim(prim), [_]) = (self.program.signature(id).ok()?.inputs.first()?.clone(), &values[0][..]) else {
            return None;
        };
        let spell = |name| match prim.scalar() {
            Scalar::F32 if options.math.fast_functions && FAST.contains(&name) => Some(format!("fast_{name}f")),
            Scalar::F32 => Some(format!("{name}f")),
            Scalar::F64 => Some(name.to_owned()),
            _ => None,
        };
        names.into_iter().map(spell).collect()
    }

    pub(super) fn libdevice_or(
        &mut self,
        functions: Vec<String>,
        args: &[Value],
        ours: impl FnOnce(&mut Self) -> Flow<Leaves>,
    ) -> Flow<Leaves> {
        let theirs = |this: &mut Self, elsewhere| {
            let (vendor, nvidia) = (this.builder.kernel.builtin(Builtin::Vendor), this.builder.constant(Const::u32(1)));
            let is_nvidia = this.builder.op(Op::Compare(Compare::Eq, vendor, nvidia));
            this.jump_unless(is_nvidia, elsewhere)?;
            let ty = this.builder.kernel.ty(args[0]);
            let call = |function| {
                let operands = args.iter().map(|_| (Direction::In, ty)).chain([(Direction::Out, ty)]).collect();
                let assembly = Assembly {
                    code: AssemblyCode::Libdevice(function),
                    operands,
                    reach: AssemblyReach::Pure,
                    needs: Default::default(),
                };
                this.run_assembly(assembly, args.iter().copied().map(Some))
            };
            Ok(functions.into_iter().flat_map(call).collect())
        };
        self.branch(theirs, ours)
    }
}
