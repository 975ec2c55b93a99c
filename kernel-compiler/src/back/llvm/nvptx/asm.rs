//! Inline PTX, which stays the same while LLVM's intrinsics come and go.

use crate::{
    back::llvm::text::{Function, Operand, Type, escaped, list},
    ir::{Assembly, AssemblyReach, Direction, TemplatePiece},
};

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
    /// Threads may meet at it, but it touches no memory.
    Meeting,
}

impl Asm {
    pub(super) fn new(template: impl Into<String>, effects: Effects) -> Self {
        Self { template: template.into(), effects }
    }

    pub(super) fn run(&self, f: &mut Function, args: &[Operand]) {
        f.run(format_args!("call void {}", self.call(args.iter().map(|arg| register_class(arg.ty).to_owned()), args)));
    }

    pub(super) fn compute(&self, f: &mut Function, result: Type, args: &[Operand]) -> Operand {
        let inputs = args.iter().map(|arg| register_class(arg.ty).to_owned());
        let constraints = [format!("={}", register_class(result))].into_iter().chain(inputs);
        f.compute(result, format_args!("call {result} {}", self.call(constraints, args)))
    }

    fn call(&self, constraints: impl Iterator<Item = String>, args: &[Operand]) -> String {
        let (keyword, clobber, attributes) = match self.effects {
            Effects::None => ("", None, "nounwind willreturn memory(none)"),
            Effects::Memory => ("sideeffect", Some("~{memory}"), "nounwind"),
            Effects::Barrier => ("sideeffect", Some("~{memory}"), "nounwind convergent"),
            Effects::Meeting => ("sideeffect", None, "nounwind convergent memory(inaccessiblemem: readwrite)"),
        };
        let constraints = constraints.chain(clobber.map(String::from)).collect::<Vec<_>>().join(",");
        format!("asm {keyword} \"{}\", \"{constraints}\"({}) {attributes}", escaped(self.template.bytes()), list(args))
    }
}

/// See [`Target::assembly`](crate::back::llvm::target::Target::assembly).
pub(super) fn users(f: &mut Function, assembly: &Assembly, operands: &[Operand]) -> Vec<Operand> {
    let except = |direction| (0..operands.len()).filter(move |&index| assembly.operands[index].0 != direction);
    let (written, read): (Vec<_>, Vec<_>) = (except(Direction::In).collect(), except(Direction::Out).collect());
    let number_of = |index| written.iter().chain(&read).position(|&it| it == index).expect("it is read or written");
    let template = assembly.template.iter().map(|piece| match piece {
        TemplatePiece::Text(text) => text.replace('$', "$$"),
        TemplatePiece::Operand(index) => format!("${{{}}}", number_of(*index)),
    });
    let effects = match assembly.reach {
        AssemblyReach::Pure => Effects::None,
        AssemblyReach::NoMemory => Effects::Meeting,
        AssemblyReach::Anything => Effects::Barrier,
    };
    let outputs = written.iter().map(|&index| format!("=&{}", register_class(operands[index].ty)));
    let inputs = read.iter().map(|&index| match assembly.operands[index].0 {
        Direction::InOut => number_of(index).to_string(),
        Direction::In | Direction::Out => register_class(operands[index].ty).to_owned(),
    });
    let args: Vec<_> = read.iter().map(|&index| operands[index]).collect();
    let call = Asm::new(template.collect::<String>(), effects).call(outputs.chain(inputs), &args);
    f.call_for_each(&written.iter().map(|&index| operands[index].ty).collect::<Vec<_>>(), &call)
}

fn register_class(ty: Type) -> &'static str {
    match ty {
        Type::BOOL => "b",
        Type::I16 | Type::Half | Type::BFloat => "h",
        Type::I32 => "r",
        Type::I64 | Type::Ptr(_) => "l",
        Type::Float => "f",
        Type::Double => "d",
        Type::Int(bits) => unreachable!("no inline PTX takes an i{bits}"),
    }
}
