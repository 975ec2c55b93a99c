//! Barriers and warp operations.

use std::ops::Range;

use kernel_abi::{
    Const, Shuffle,
    program::{Action, Collective, Operand, Pc, Program},
};

use super::{
    Launch,
    block::Block,
    fault::{Fault, Outcome},
    lanes::Lanes,
    registers::Taint,
};

impl Block {
    /// Brings threads to the barrier or warp operation at `pc`. Each warp, or the block, goes on if none of its live
    /// threads is missing.
    pub(super) fn meet(&mut self, launch: &Launch<'_>, pc: Pc, arrived: Lanes) -> Outcome {
        let Action::Collective { collective, to, iteration_end } = launch.program.code[pc].action else {
            unreachable!("threads wait only at meetings")
        };
        let (size, mut waiting) =
            (if collective.is_for_block() { launch.threads } else { launch.warp_size }, Lanes::default());
        let absent = self.live.without(arrived);
        let is_whole = absent.is_empty();
        for first in (0..launch.threads).step_by(size) {
            let members = first..(first + size).min(launch.threads);
            if !is_whole {
                let party = Lanes::of(members.clone());
                let Some(waiter) = arrived.and(party).first() else { continue };
                if !absent.and(party).is_empty() {
                    waiting = waiting.or(arrived.and(party));
                    self.note_skipping(launch.program, pc..iteration_end, party, waiter);
                    continue;
                }
            }
            self.exchange(pc, collective, to, &arrived, members, launch.warp_size)?;
        }
        for (lanes, pc, groups) in
            [(waiting, pc, &mut self.waiting), (arrived.without(waiting), pc + 1, &mut self.ready)]
        {
            if !lanes.is_empty() {
                groups.add(pc, lanes);
            }
        }
        Ok(())
    }

    /// Performs a barrier or a warp operation for `members`, a warp or the block, whose live threads have all arrived.
    fn exchange(
        &mut self,
        pc: Pc,
        collective: Collective,
        to: Option<Operand>,
        arrived: &Lanes,
        members: Range<usize>,
        warp_size: usize,
    ) -> Outcome {
        let (first, present) = (members.start, members.filter(|&lane| arrived.contains(lane)));
        let result = || to.expect("it has a result");
        match collective {
            Collective::Barrier | Collective::WarpBarrier => {}
            Collective::Count(vote) | Collective::Ballot(vote) => {
                let mut total = 0;
                for lane in present.clone() {
                    self.require_defined(pc, &[vote], lane..lane + 1)?;
                    total += self.registers.cells(vote.register)[lane]
                        << if collective.is_for_block() { 0 } else { lane - first };
                }
                present.for_each(|lane| self.registers.set(result(), lane, Const::new(result().ty, total.into())));
            }
            Collective::Shuffle { mode, value, lane: operand } => {
                let here = arrived.in_warp(first, warp_size);
                for reader in present {
                    let (own, n) = ((reader - first) as u64, self.registers.cells(operand.register)[reader]);
                    let source = match mode {
                        Shuffle::Index => n,
                        Shuffle::Up => own.wrapping_sub(n),
                        Shuffle::Down => own + n,
                        Shuffle::Xor => own ^ n,
                    };
                    let lane = if source < warp_size as u64 { source } else { own };
                    let source = first + lane as usize;
                    let (received, taint) = match here >> lane & 1 {
                        1 => (self.registers.get(value, source), self.registers.taint(value, source)),
                        _ => (Const::zero(value.ty), Some(Taint { pc, reader: reader as u16, source: source as u16 })),
                    };
                    self.registers.set(result(), reader, received);
                    self.registers.set_taint(result(), reader, taint.or(self.registers.taint(operand, reader)));
                }
            }
        }
        // A GPU may move accesses across a shuffle or a vote, so those order nothing.
        match collective {
            Collective::Barrier | Collective::Count(_) => {
                self.clocks.sync_block();
                self.first_stores.clear();
            }
            Collective::WarpBarrier => self.clocks.sync_warp(first / warp_size),
            Collective::Ballot(_) | Collective::Shuffle { .. } => {}
        }
        Ok(())
    }

    /// Marks the threads of `party` that have gone past the barrier or warp operation at the start of `ahead`.
    fn note_skipping(&mut self, program: &Program, ahead: Range<Pc>, party: Lanes, waiter: usize) {
        for &(pc, lanes) in &self.ready.0 {
            if ahead.contains(&pc) && !lanes.and(party).is_empty() && leads_to(program, ahead.start, pc) {
                self.skipping.push((lanes.and(party), self.at(ahead.start)(waiter)));
            }
        }
    }

    /// Fails if one of these threads has skipped a barrier, before a step that other threads could notice.
    #[inline]
    pub(super) fn require_not_skipping(&self, pc: Pc, lanes: Range<usize>) -> Outcome {
        for (skipping, waiter) in &self.skipping {
            if let Some(thread) = lanes.clone().find(|&lane| skipping.contains(lane)) {
                return Err(Fault::Skipped { waiter: *waiter, other: self.at(pc)(thread) }.into());
            }
        }
        Ok(())
    }

    /// Makes the fault for a block whose live threads all wait at barriers or warp operations that can never complete.
    pub(super) fn barrier_mismatch(&self, launch: &Launch<'_>) -> Fault {
        let is_for_block = |pc: Pc| matches!(launch.program.code[pc].action, Action::Collective { collective, .. } if collective.is_for_block());
        // A stuck warp operation is the cause of any other wait, and the lane that it lacks is in its own warp.
        let groups = self.waiting.0.iter().rev();
        let &(pc, lanes) = groups.clone().min_by_key(|group| is_for_block(group.0)).expect("a thread is waiting");
        let waiter = self.at(pc)(lanes.first().expect("no group is empty"));
        let start = waiter.thread / launch.warp_size * launch.warp_size;
        let party = if is_for_block(pc) { self.live } else { Lanes::of(start..start + launch.warp_size) };
        let mut others =
            groups.filter(|group| group.0 != pc).filter_map(|&(pc, lanes)| lanes.and(party).first().map(self.at(pc)));
        Fault::Skipped { waiter, other: others.next().expect("it waits for a thread that is elsewhere") }
    }
}

/// Tells whether control can flow from one instruction to a later one without starting another iteration of any loop.
fn leads_to(program: &Program, from: Pc, to: Pc) -> bool {
    let mut is_reached = vec![false; to + 1 - from];
    is_reached[0] = true;
    for pc in from..to {
        let next = match program.code[pc].action {
            _ if !is_reached[pc - from] => continue,
            Action::Jump(target) => [target; 2],
            Action::JumpUnless { to: target, .. } => [pc + 1, target],
            Action::Return | Action::Panic { .. } | Action::Unreachable => continue,
            _ => [pc + 1; 2],
        };
        next.into_iter().filter(|next| (pc..=to).contains(next)).for_each(|next| is_reached[next - from] = true);
    }
    is_reached[to - from]
}
