//! Allocates registers by linear scan. Sharing them matters, since each has a cell for every thread of a block.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, binary_heap::PeekMut},
};

use kernel_abi::program::{Action, Input, Instruction, Operand, Pc};
use rustc_hash::FxHashMap;

/// Replaces the virtual registers with shared ones, and tells how many those are.
pub(super) fn assign(code: &mut [Instruction], inputs: &mut [(Operand, Input)]) -> u32 {
    let width = |operand: Operand| operand.ty.size().div_ceil(8) as u32;
    let (mut assigned, mut count) = (FxHashMap::default(), 0);
    for (input, _) in inputs {
        assigned.insert(input.register, count);
        (input.register, count) = (count, count + width(*input));
    }
    let last_uses = last_uses(code);
    // The registers of each width, each with the last instruction that needs its present value.
    let mut taken = [(); 2].map(|()| BinaryHeap::<Reverse<(Pc, u32)>>::new());
    for (pc, instruction) in code.iter_mut().enumerate() {
        instruction.action.for_each_operand(|operand| {
            let (value, taken) = (operand.register, &mut taken[width(*operand) as usize - 1]);
            operand.register = *assigned.entry(value).or_insert_with(|| {
                let free = taken.peek_mut().filter(|soonest| soonest.0.0 < pc).map(|soonest| PeekMut::pop(soonest).0.1);
                let register = free.unwrap_or(count);
                count = count.max(register + width(*operand));
                taken.push(Reverse((last_uses[&value], register)));
                register
            });
        });
    }
    count
}

/// Finds where each value's live range ends. One that a loop uses but does not define lives to the end of that loop.
fn last_uses(code: &mut [Instruction]) -> FxHashMap<u32, Pc> {
    let mut ends = FxHashMap::default();
    for (pc, instruction) in code.iter().enumerate() {
        if let Action::Jump(start) = instruction.action
            && start <= pc
        {
            ends.insert(start, pc);
        }
    }
    let (mut firsts, mut lasts, mut loops) = (FxHashMap::default(), FxHashMap::default(), Vec::<(Pc, Pc)>::new());
    for (pc, instruction) in code.iter_mut().enumerate() {
        loops.retain(|&(_, end)| end >= pc);
        loops.extend(ends.get(&pc).map(|&end| (pc, end)));
        instruction.action.for_each_operand(|operand| {
            let first = *firsts.entry(operand.register).or_insert(pc);
            let outermost = loops.iter().find(|&&(start, _)| first < start);
            lasts.insert(operand.register, outermost.map_or(pc, |&(_, end)| end));
        });
    }
    lasts
}
