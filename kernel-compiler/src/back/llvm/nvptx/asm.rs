//! Inline PTX, which stays the same while LLVM's intrinsics come and go.

use crate::back::llvm::text::{Function, Operand, Type, list};

/// Instructions whose operands are `$0`, `$1` and so on: first the result, if there is one, then the arguments.
pub(super) struct Asm {
    template: String,
    effects: Effects,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effects {
    /// A function of its arguments.
    None,
    /// It may read and write any memory, so that no access moves across it.
    Memory,
    /// The same, and threads meet at it, so that it is never copied into branches.
    Barrier,
}

impl Asm {
    pub(super) fn new(template: impl Into<String>, effects: Effects) -> Self {
        Self { template: template.into(), effects }
    }

    pub(super) fn run(&self, f: &mut Function, args: &[Operand]) {
        f.run(format_args!("call void {}", self.call(None, args)));
    }

    pub(super) fn compute(&self, f: &mut Function, result: Type, args: &[Operand]) -> Operand {
        f.compute(result, format_args!("call {result} {}", self.call(Some(result), args)))
    }

    fn call(&self, result: Option<Type>, args: &[Operand]) -> String {
        let (keyword, clobber, attributes) = match self.effects {
            Effects::None => ("", None, "nounwind willreturn memory(none)"),
            Effects::Memory => ("sideeffect", Some("~{memory}"), "nounwind"),
            Effects::Barrier => ("sideeffect", Some("~{memory}"), "nounwind convergent"),
        };
        let output = result.map(|ty| format!("={}", register_class(ty)));
        let inputs = args.iter().map(|arg| register_class(arg.ty)).chain(clobber).map(String::from);
        let constraints = output.into_iter().chain(inputs).collect::<Vec<_>>().join(",");
        format!("asm {keyword} \"{}\", \"{constraints}\"({}) {attributes}", self.template, list(args))
    }
}

fn register_class(ty: Type) -> &'static str {
    match ty {
        Type::I16 | Type::Half | Type::BFloat => "h",
        Type::I32 => "r",
        Type::I64 | Type::Ptr(_) => "l",
        Type::Float => "f",
        Type::Double => "d",
        Type::Int(bits) => unreachable!("no inline PTX takes an i{bits}"),
    }
}
