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
    /// The code is a function of its arguments.
    None,
    /// The code may read and write any memory, so that no access moves across it.
    Memory,
    /// The code may touch any memory and is convergent, so that it is never copied into branches.
    Barrier,
    /// The code is convergent, but touches no memory.
    Convergent,
}

impl Asm {
    pub(super) fn new(template: impl Into<String>, effects: Effects) -> Self {
        Self { template: template.into(), effects }
    }

    pub(super) fn run(&self, f: &mut Function, args: &[Operand]) {
        self.call(f, &[], args.iter().map(|arg| register_class(arg.ty).to_owned()), args);
    }

    pub(super) fn compute(&self, f: &mut Function, result: Type, args: &[Operand]) -> Operand {
        let inputs = args.iter().map(|arg| register_class(arg.ty).to_owned());
        self.call(f, &[result], [format!("={}", register_class(result))].into_iter().chain(inputs), args)[0]
    }

    fn call(
        &self,
        f: &mut Function,
        results: &[Type],
        constraints: impl Iterator<Item = String>,
        args: &[Operand],
    ) -> Vec<Operand> {
        let (keyword, clobber, attributes) = match self.effects {
            Effects::None => ("", None, pure_attributes(f)),
            Effects::Memory => ("sideeffect", Some("~{memory}"), "nounwind"),
            Effects::Barrier => ("sideeffect", Some("~{memory}"), "nounwind convergent"),
            Effects::Convergent if f.is_llvm7() => ("sideeffect", None, "nounwind convergent"),
            Effects::Convergent => ("sideeffect", None, "nounwind convergent memory(inaccessiblemem: readwrite)"),
        };
        let args = list(args);
        let constraints = constraints.chain(clobber.map(String::from)).collect::<Vec<_>>().join(",");
        let call =
            format!("asm {keyword} \"{}\", \"{constraints}\"({args}) {attributes}", escaped(self.template.bytes()));
        f.call_for_each(results, &call)
    }
}

/// The attributes of a call that is a function of its arguments.
pub(super) fn pure_attributes(f: &Function) -> &'static str {
    if f.is_llvm7() { "nounwind readnone" } else { "nounwind willreturn memory(none)" }
}

/// Emits the user's `ptx!`, for [`Target::assembly`](crate::back::llvm::target::Target::assembly).
pub(super) fn inline_ptx(
    f: &mut Function,
    assembly: &Assembly,
    template: &[TemplatePiece],
    operands: &[Operand],
) -> Vec<Operand> {
    let except = |direction| (0..operands.len()).filter(move |&index| assembly.operands[index].0 != direction);
    let (written, read): (Vec<_>, Vec<_>) = (except(Direction::In).collect(), except(Direction::Out).collect());
    let number_of = |index| written.iter().chain(&read).position(|&it| it == index).expect("it is read or written");
    let register = |index| format!("${{{}}}", number_of(index));
    // libNVVM passes no predicate, so one travels as a word.
    let in_words =
        Vec::from_iter((0..operands.len()).filter(|&index| f.is_llvm7() && operands[index].ty == Type::BOOL));
    let mut text: String = template
        .iter()
        .map(|piece| match piece {
            TemplatePiece::Text(text) => text.replace('$', "$$"),
            TemplatePiece::Operand(index) if in_words.contains(index) => format!("operand_predicate{index}"),
            TemplatePiece::Operand(index) => register(*index),
        })
        .collect();
    let mut passed = operands.to_vec();
    for &index in &in_words {
        let (predicate, word) = (format!("operand_predicate{index}"), register(index));
        let before = read.contains(&index).then(|| format!("setp.ne.u32 {predicate}, {word}, 0;"));
        let after = written.contains(&index).then(|| format!("selp.u32 {word}, 1, 0, {predicate};"));
        text = format!(
            "{{ .reg .pred {predicate}; {}\n{text}\n{} }}",
            before.unwrap_or_default(),
            after.unwrap_or_default()
        );
        passed[index] = f.resize(operands[index], Type::I32);
    }
    let effects = match assembly.reach {
        AssemblyReach::Pure => Effects::None,
        AssemblyReach::NoMemory => Effects::Convergent,
        AssemblyReach::Anything => Effects::Barrier,
    };
    let outputs = written.iter().map(|&index| format!("=&{}", register_class(passed[index].ty)));
    let inputs = read.iter().map(|&index| match assembly.operands[index].0 {
        Direction::InOut => number_of(index).to_string(),
        Direction::In | Direction::Out => register_class(passed[index].ty).to_owned(),
    });
    let args = Vec::from_iter(read.iter().map(|&index| passed[index]));
    let types = Vec::from_iter(written.iter().map(|&index| passed[index].ty));
    let results = Asm::new(text, effects).call(f, &types, outputs.chain(inputs), &args);
    results.into_iter().zip(&written).map(|(result, &index)| f.cast("trunc", result, operands[index].ty)).collect()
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
