//! Barriers, votes and shuffles.

use super::{Amdgpu, atomic};
use crate::{
    back::llvm::{
        target::{Cell, Region, Target},
        text::{Function, Operand, Type},
    },
    ir::{AtomicOp, Builtin, MemoryOrder, Scalar, Shuffle},
};

pub(super) fn block_barrier(f: &mut Function) {
    barrier(f, atomic::BLOCK, "amdgcn.s.barrier");
}

pub(super) fn wave_barrier(f: &mut Function) {
    barrier(f, "syncscope(\"wavefront\")", "amdgcn.wave.barrier");
}

/// Emits a barrier between two fences, since the instruction alone orders no access.
fn barrier(f: &mut Function, scope: &str, name: &str) {
    f.run(format_args!("fence {scope} release"));
    f.add_item(format!("declare void @llvm.{name}()"));
    f.run(format_args!("call void @llvm.{name}()"));
    f.run(format_args!("fence {scope} acquire"));
}

/// The counters in shared memory that add up a block's votes, since no barrier of AMD's does.
///
/// Any wave may have ended, so none can be relied on to clear a sum. Instead sums only grow, and each thread subtracts
/// what it saw before. Two take turns, since a quick wave can reach the next count while a slow one still reads this.
#[derive(Clone, Copy)]
pub(super) struct VoteCounters {
    sums: Operand,
    /// The addresses of a thread's variables: whose turn it is, what that sum was, and what the other was.
    variables: [Operand; 3],
}

impl Amdgpu {
    pub(super) fn count_votes(&self, f: &mut Function, vote: Operand) -> Operand {
        let VoteCounters { sums, variables } = *self.vote_counters.get_or_init(|| self.clear_counters(f));
        let [turn, before, other] = variables.map(|address| f.load(Type::I32, address, 4));
        let (sum, votes) = (cell(f, sums, turn), self.ballot(f, vote));
        let earlier = self.lanes_below(f, votes);
        let is_first = f.compare("icmp eq", earlier, Type::I32.constant(0u8));
        let is_first = f.binary("and", is_first, vote);
        let ((first, rest), added) = (f.branch(is_first), f.new_block());
        f.enter(first);
        let votes = f.overloaded("ctpop", &[votes]);
        let votes = f.resize(votes, Type::I32);
        atomic::update(f, AtomicOp::Add, sum, votes);
        f.jump(added, &[]);
        f.enter(rest);
        f.jump(added, &[]);

        f.enter(added);
        block_barrier(f);
        let (now, next_turn) = (atomic::load(f, sum), f.binary("xor", turn, Type::I32.constant(1u8)));
        variables.into_iter().zip([next_turn, other, now]).for_each(|(address, value)| f.store(address, value, 4));
        f.binary("sub", now, before)
    }

    /// Clears the counters at the kernel's start, where no thread has ended.
    fn clear_counters(&self, f: &mut Function) -> VoteCounters {
        let (interrupted, shared, zero) =
            (f.enter(Function::ENTRY), self.pointer(Region::Shared), Type::I32.constant(0u8));
        let variables = [(); 3].map(|()| f.alloca(self.pointer(Region::Local), 4, 4));
        variables.iter().for_each(|&address| f.store(address, zero, 4));
        f.add_item(format!("@tally = internal addrspace({}) global [2 x i32] undef, align 4", shared.address_space()));
        let sums = f.compute(shared, format_args!("getelementptr i8, {shared} @tally, i64 0"));
        for turn in 0..2u8 {
            let sum = cell(f, sums, Type::I32.constant(turn));
            atomic::store(f, sum, zero);
        }
        block_barrier(f);
        f.enter(interrupted);
        VoteCounters { sums, variables }
    }

    /// How many bits of the `i64` are set below this lane's.
    pub(super) fn lanes_below(&self, f: &mut Function, lanes: Operand) -> Operand {
        let low = f.resize(lanes, Type::I32);
        let below = f.intrinsic("amdgcn.mbcnt.lo", Type::I32, &[low, Type::I32.constant(0u8)]);
        if self.architecture.warp_size() == 32 {
            return below;
        }
        let high = f.binary("lshr", lanes, Type::I64.constant(32u8));
        let high = f.resize(high, Type::I32);
        f.intrinsic("amdgcn.mbcnt.hi", Type::I32, &[high, below])
    }

    pub(super) fn permute(&self, f: &mut Function, mode: Shuffle, word: Operand, lane: Operand) -> Operand {
        let (own, size) = (self.builtin(f, Builtin::Lane, None), Type::I32.constant(self.architecture.warp_size()));
        // So that no sum wraps back into the wave.
        let lane = f.overloaded("umin", &[lane, size]);
        let source = match mode {
            Shuffle::Index => lane,
            Shuffle::Up => f.binary("sub", own, lane),
            Shuffle::Down => f.binary("add", own, lane),
            Shuffle::Xor => f.binary("xor", own, lane),
        };
        let exists = f.compare("icmp ult", source, size);
        let source = f.select(exists, source, own);
        let byte = f.binary("shl", source, Type::I32.constant(2u8));
        f.intrinsic("amdgcn.ds.bpermute", Type::I32, &[byte, word])
    }
}

fn cell(f: &mut Function, sums: Operand, turn: Operand) -> Cell {
    Cell { address: f.offset(sums, turn, 4), ty: Scalar::U32, region: Region::Shared, order: MemoryOrder::Relaxed }
}
