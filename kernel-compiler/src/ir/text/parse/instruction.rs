//! Parses a pure operation or an effect: a mnemonic, and then its operands.

use super::{Mistake, Parsed, Parser, spelling::from_keyword};
use crate::{ir::*, source::Loc};

/// A mnemonic with its operands, before it is known what they mean.
struct Instruction<'a> {
    at: Loc,
    mnemonic: &'a str,
    operands: Vec<Value>,
}

impl<'a> Parser<'a> {
    /// Parses what follows the `=` of a statement that defines `result`, or the whole of one that defines nothing.
    pub(super) fn instruction(&mut self, result: Option<(&'a str, Scalar)>) -> Parsed<StmtKind> {
        let (at, mnemonic) = (self.cursor.at, self.cursor.word("an operation")?);
        let mut instruction = Instruction { at, mnemonic, operands: Vec::new() };
        while !self.cursor.is_at_statement_end() {
            if !instruction.operands.is_empty() && !self.cursor.eat(",") {
                return Err(self.cursor.expected("`,` or the end of the line"));
            }
            instruction.operands.push(self.operand()?);
        }

        // Without a result it is an error in any case, so the type does not matter.
        let ty = result.map_or(Scalar::Bool, |(_, ty)| ty);
        if let Some(form) = op_form(mnemonic, ty) {
            let result = result.ok_or_else(|| Mistake::UnnamedResult(mnemonic.to_owned()).at(at))?;
            let op = instruction.fill(|next| form.map(|()| next()))?;
            return Ok(StmtKind::Let(self.define(result, Def::Op(op))));
        }
        let form = self.effect_form(mnemonic, at);
        let form = form.ok_or_else(|| Mistake::unknown(mnemonic, "an operation or an effect").at(at))?;
        let effect = instruction.fill(|next| form.map(|_| next()))?;
        Ok(StmtKind::Effect { effect, result: result.map(|result| self.define(result, Def::Effect)) })
    }

    fn define(&mut self, (name, ty): (&'a str, Scalar), def: Def) -> Value {
        let value = self.builder.kernel.values.alloc(ValueData { ty, def });
        self.values.insert(name, value);
        value
    }

    /// Finds the effect with this mnemonic. Its operands are placeholders.
    fn effect_form(&mut self, mnemonic: &'a str, at: Loc) -> Option<Effect> {
        use MemoryOrder::*;
        let order = |word| from_keyword([Relaxed, Release, Acquire, AcqRel, SeqCst], word);
        let [address, value] = [placeholder(); 2];
        Some(match Vec::from_iter(mnemonic.split('.'))[..] {
            ["load", align] => Effect::Load { address, align: align.parse().ok()? },
            ["store", align] => Effect::Store { address, value, align: align.parse().ok()? },
            ["atomic", access, ordering] => {
                let access = match access {
                    "load" => Atomic::Load,
                    "store" => Atomic::Store(value),
                    "compare_exchange" => Atomic::CompareExchange { expected: value, new: value },
                    update => Atomic::Update(from_keyword(AtomicOp::ALL, update)?, value),
                };
                Effect::Atomic { access, address, order: order(ordering)? }
            }
            ["fence", ordering] => Effect::Fence(order(ordering)?),
            ["barrier"] => Effect::Barrier,
            ["warp_barrier"] => Effect::WarpBarrier,
            ["count"] => Effect::Count(value),
            ["ballot"] => Effect::Ballot(value),
            ["shuffle", mode] => {
                let mode = from_keyword([Shuffle::Index, Shuffle::Up, Shuffle::Down, Shuffle::Xor], mode)?;
                Effect::Shuffle { mode, value, lane: value }
            }
            ["assembly", name] => Effect::Assembly { id: self.assembly(name, at), frame: address },
            ["expect"] => Effect::Expect(Expectation::True(value)),
            ["expect", "in_bounds"] => Effect::Expect(Expectation::InBounds { holds: value, start: value, len: value }),
            ["expect", "no_overflow", op] => {
                use Arithmetic::*;
                Effect::Expect(Expectation::NoOverflow(from_keyword([Add, Sub, Mul, Shl, Shr], op)?, value, value))
            }
            _ => return None,
        })
    }
}

/// Finds the pure operation with this mnemonic, whose result has the type `ty`.
fn op_form(mnemonic: &str, ty: Scalar) -> Option<Op<()>> {
    if let Some(&op) = Unary::ALL.iter().find(|op| op.declaration().name == mnemonic) {
        return Some(Op::Unary(op, ()));
    }
    if let Some(&op) = Binary::ALL.iter().find(|op| op.declaration().name == mnemonic) {
        return Some(Op::Binary(op, (), ()));
    }
    if let Some(stride) = mnemonic.strip_prefix("offset.") {
        return Some(Op::Offset { base: (), index: (), stride: stride.parse().ok()? });
    }
    Some(match mnemonic {
        "fma" => Op::Fma((), (), ()),
        "select" => Op::Select { cond: (), then: (), otherwise: () },
        "convert" => Op::Convert(ty, ()),
        "bitcast" => Op::Bitcast(ty, ()),
        _ => Op::Compare(from_keyword(Compare::ALL, mnemonic)?, (), ()),
    })
}

impl Instruction<'_> {
    /// Lets `build` take the operands one by one, and checks that it takes as many as there are.
    fn fill<T>(&self, build: impl FnOnce(&mut dyn FnMut() -> Value) -> T) -> Parsed<T> {
        let (mut expected, found) = (0, self.operands.len());
        let built = build(&mut || {
            expected += 1;
            self.operands.get(expected - 1).copied().unwrap_or_else(placeholder)
        });
        if expected != found {
            return Err(Mistake::OperandCount { name: self.mnemonic.to_owned(), expected, found }.at(self.at));
        }
        Ok(built)
    }
}

/// A value that stands where an operand will, and never reaches a kernel.
fn placeholder() -> Value {
    Value::from_raw(u32::MAX.into())
}
