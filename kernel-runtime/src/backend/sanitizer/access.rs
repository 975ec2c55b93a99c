//! Loads, stores, atomics and fences.

use std::{ops::Range, ptr};

use kernel_abi::{
    Atomic, AtomicOp, Const, MemoryOrder, Scalar,
    program::{Home, Operand, Pc},
};

use super::{
    Launch,
    block::Block,
    fault::{Fault, Misplaced, Outcome},
    memory::{Space, region_of, start_of},
    shadow::Kind,
};

/// A memory access that several threads are about to make, each at its own address.
#[derive(Clone, Copy)]
struct Access {
    pc: Pc,
    address: Operand,
    kind: Kind,
    size: usize,
    align: usize,
    /// Whether the access depends on what the memory held.
    needs_contents: bool,
}

/// Tells whether each pointer is just past the one before, as those of neighbouring threads usually are.
fn are_in_a_row(pointers: &[u64], size: usize) -> bool {
    let (mut lane, mut expected, mut strays) = (0, pointers[0], 0);
    while lane < pointers.len() {
        strays |= pointers[lane] ^ expected;
        (lane, expected) = (lane + 1, expected.wrapping_add(size as u64));
    }
    strays == 0
}

/// A `T` that needs no alignment.
#[repr(C, packed)]
struct Packed<T>(T);

/// Runs `$body` for each lane, with `$int` the unsigned integer of that many bytes.
macro_rules! each_lane {
    ($size:expr, $lanes:expr, |$int:ident, $lane:ident| $body:expr) => {
        each_lane!($size, $lanes, |$int, $lane| $body; u8 u16 u32 u64)
    };
    ($size:expr, $lanes:expr, |$int:ident, $lane:ident| $body:expr; $($ty:ty)*) => {
        $(if $size == size_of::<$ty>() {
            type $int = $ty;
            // Not `for`, which costs several calls for each thread in a debug build.
            let mut $lane = $lanes.start;
            while $lane < $lanes.end {
                $body;
                $lane += 1;
            }
        })*
    };
}

impl Block {
    #[allow(clippy::unnecessary_cast, reason = "it is needed for all widths but one")]
    pub(super) fn load(
        &mut self,
        launch: &mut Launch<'_>,
        pc: Pc,
        lanes: Range<usize>,
        address: Operand,
        align: u32,
        to: Operand,
    ) -> Outcome {
        let (size, align) = (to.ty.size() as usize, align as usize);
        self.admit(launch, Access { pc, address, kind: Kind::Read, size, align, needs_contents: true }, lanes.clone())?;
        for half in 0..size.div_ceil(8) {
            let (cells, hosts) = (self.registers.cells_mut(to.register + half as u32), &self.hosts[..]);
            // SAFETY: `admit` found each address to be inside its region.
            each_lane!(size.min(8), lanes, |Int, lane| cells[lane] =
                unsafe { (*(hosts[lane] as *const Packed<Int>).add(half)).0 } as u64);
            if to.ty == Scalar::Bool {
                cells[lanes.clone()].iter_mut().for_each(|byte| *byte = u64::from(*byte != 0));
            }
        }
        self.registers.recall_taints(to, address, lanes);
        Ok(())
    }

    pub(super) fn store(
        &mut self,
        launch: &mut Launch<'_>,
        pc: Pc,
        lanes: Range<usize>,
        address: Operand,
        align: u32,
        value: Operand,
    ) -> Outcome {
        let (size, align) = (value.ty.size() as usize, align as usize);
        self.admit(
            launch,
            Access { pc, address, kind: Kind::Write, size, align, needs_contents: false },
            lanes.clone(),
        )?;
        if self.registers.has_taints() {
            for lane in lanes.clone() {
                match launch.program.regions[region_of(self.registers.cells(address.register)[lane])].home {
                    Home::Local { .. } => self.registers.store_taint(value, address, lane),
                    _ => self.require_defined(pc, &[value], lane..lane + 1)?,
                }
            }
        }
        for half in 0..size.div_ceil(8) {
            let (cells, hosts) = (self.registers.cells(value.register + half as u32), &self.hosts[..]);
            // SAFETY: as for a load, and the region is writable.
            each_lane!(size.min(8), lanes, |Int, lane| unsafe {
                (*(hosts[lane] as *mut Packed<Int>).add(half)).0 = cells[lane] as Int
            });
        }
        Ok(())
    }

    #[expect(clippy::too_many_arguments, reason = "they are an instruction's parts")]
    pub(super) fn atomic(
        &mut self,
        launch: &mut Launch<'_>,
        pc: Pc,
        lane: usize,
        access: Atomic<Operand>,
        address: Operand,
        order: MemoryOrder,
        to: Option<Operand>,
    ) -> Outcome {
        let (ty, lanes) = (access.written().or(to).expect("it reads or writes").ty, lane..lane + 1);
        let (size, is_read) = (ty.size() as usize, !matches!(access, Atomic::Store(_)));
        if let Atomic::CompareExchange { expected, .. } = access {
            self.require_defined(pc, &[expected], lanes.clone())?;
        }
        self.require_defined(pc, access.written().as_slice(), lanes.clone())?;
        let pointer = self.registers.cells(address.register)[lane];
        let released = self.space_of(launch, pointer).released.get(&pointer).cloned().unwrap_or_default();
        match order {
            _ if released.is_empty() || !is_read => {}
            MemoryOrder::Relaxed | MemoryOrder::Release => self.clocks.observe(lane, &released),
            _ => self.clocks.acquire(lane, &released),
        }

        let kind = if access == Atomic::Load { Kind::AtomicRead } else { Kind::AtomicWrite };
        let needs_contents = is_read && !matches!(access, Atomic::Update(AtomicOp::Swap, _));
        self.require_initialized(pc, lane, pointer, needs_contents)?;
        self.admit(launch, Access { pc, address, kind, size, align: size, needs_contents }, lanes)?;
        let (host, mut bytes) = (self.hosts[lane], [0; 16]);
        // SAFETY: `admit` found the address to be inside its region.
        unsafe { ptr::copy_nonoverlapping(host, bytes.as_mut_ptr(), size) };
        let old = Const::new(ty, u128::from_le_bytes(bytes));
        let new = match access.map(|operand| self.registers.get(operand, lane)) {
            Atomic::Load => None,
            Atomic::Store(value) => Some(value),
            Atomic::Update(op, value) => Some(op.apply(old, value)),
            Atomic::CompareExchange { expected, new } => (old == expected).then_some(new),
        };
        to.into_iter().for_each(|to| self.registers.set(to, lane, old));
        launch.progress.note_poll(pointer, old.bits() as u64);
        let Some(new) = new else { return Ok(()) };
        // SAFETY: as above, and the region is writable.
        unsafe { ptr::copy_nonoverlapping(new.bits().to_le_bytes().as_ptr(), host, size) };
        launch.progress.has_changed |= new != old;

        if self.clocks.has_ordering {
            let mut known = match order {
                MemoryOrder::Relaxed | MemoryOrder::Acquire => self.clocks.fenced(lane),
                _ => self.clocks.release(lane),
            };
            // An update continues the releases before it, and a store ends them.
            if is_read {
                known.join(&released);
            }
            if !known.is_empty() || !released.is_empty() {
                self.space_of(launch, pointer).released.insert(pointer, known);
            }
        }
        Ok(())
    }

    /// Checks that an atomic's shared memory is written under every schedule. Atomics do not race, but another schedule
    /// could run one before the store that first wrote its shared memory.
    fn require_initialized(&mut self, pc: Pc, lane: usize, pointer: u64, needs_contents: bool) -> Outcome {
        if !needs_contents {
            // After a second store, a thread may be ordered after either.
            match self.own.is_unwritten(pointer) {
                true => self.first_stores.insert(pointer, self.clocks.stamp(lane, pc)),
                false => self.first_stores.remove(&pointer),
            };
        } else if let Some(&store) = self.first_stores.get(&pointer)
            && !self.clocks.is_before(store, self.clocks.stamp(lane, pc))
        {
            let (store, reader) = (self.clocks.format.who(store), self.at(pc)(lane));
            return Err(Fault::MaybeUnwritten { store, reader, pointer }.into());
        }
        Ok(())
    }

    pub(super) fn fence(&mut self, lane: usize, order: MemoryOrder) {
        if order != MemoryOrder::Release {
            self.clocks.acquiring_fence(lane);
        }
        if order != MemoryOrder::Acquire {
            self.clocks.releasing_fence(lane);
        }
    }

    fn space_of<'a>(&'a mut self, launch: &'a mut Launch<'_>, pointer: u64) -> &'a mut Space {
        if self.own.has(region_of(pointer)) { &mut self.own } else { &mut launch.global }
    }

    /// Checks and records each thread's access, and leaves its address on the host in `hosts`.
    fn admit(&mut self, launch: &mut Launch<'_>, access: Access, mut lanes: Range<usize>) -> Outcome {
        self.require_defined(access.pc, &[access.address], lanes.clone())?;
        while !lanes.is_empty() {
            lanes.start = self.admit_in_one_region(launch, access, lanes.clone())?;
        }
        Ok(())
    }

    /// Gives the first lane that points into another region.
    fn admit_in_one_region(&mut self, launch: &mut Launch<'_>, access: Access, lanes: Range<usize>) -> Outcome<usize> {
        let Access { pc, address, kind, size, align, needs_contents } = access;
        let (who, is_write) = (self.at(pc), matches!(kind, Kind::Write | Kind::AtomicWrite));
        let pointers = self.registers.cells(address.register);
        let misplaced =
            |lane: usize, why| Err(Fault::Misplaced { who: who(lane), pointer: pointers[lane], why }.into());
        let (index, is_own) = (region_of(pointers[lanes.start]), self.own.has(region_of(pointers[lanes.start])));
        let areas = if is_own { &mut self.own.areas } else { &mut launch.global.areas };
        let Some(Some(area)) = areas.get_mut(index) else { return misplaced(lanes.start, Misplaced::Nowhere) };
        if is_write && !area.is_writable {
            return misplaced(lanes.start, Misplaced::ReadOnly);
        }

        let region = &launch.program.regions[index];
        let (first, room, hosts) = (start_of(index), (area.size + 1).saturating_sub(size) as u64, &mut self.hosts[..]);
        // A GPU aligns a kernel's own memory, whatever its address is here.
        let skew = if is_own || matches!(region.home, Home::Constant(_)) { 0 } else { area.start.addr() };
        let is_row = lanes.len() > 1 && align <= size && are_in_a_row(&pointers[lanes.clone()], size);
        let mut end = lanes.start;
        if is_row
            && let [start, last] = [lanes.start, lanes.end - 1].map(|lane| pointers[lane].wrapping_sub(first))
            && start.max(last) < room
            && (skew + start as usize) & (align - 1) == 0
        {
            let mut host = area.start.wrapping_add(start as usize + end * area.thread_stride);
            while end < lanes.end {
                hosts[end] = host;
                (host, end) = (host.wrapping_add(size + area.thread_stride), end + 1);
            }
        }
        while end < lanes.end {
            let offset = pointers[end].wrapping_sub(first);
            if offset >= room {
                if region_of(pointers[end]) != index {
                    break;
                }
                return misplaced(end, Misplaced::Outside { size: area.size });
            }
            if (skew + offset as usize) & (align - 1) != 0 {
                return misplaced(end, Misplaced::Misaligned { align });
            }
            hosts[end] = area.start.wrapping_add(offset as usize + end * area.thread_stride);
            end += 1;
        }

        if let Some(shadow) = &mut area.shadow {
            shadow.prepare(kind, size);
            let (mut lane, mut now, step) =
                (lanes.start, self.clocks.stamp(lanes.start, pc), launch.format.thread_step());
            let cells = shadow.cells((pointers[lane] - first) as usize, (end - lane) * size);
            if is_row && !is_own && cells.len() == end - lane && shadow.access_private_row(kind, cells, now, step) {
                lane = end;
            }
            while lane < end {
                let Range { start: mut cell, end } = shadow.cells((pointers[lane] - first) as usize, size);
                while cell < end {
                    if is_own && needs_contents && !shadow.is_written(cell) {
                        return Err(Fault::Unwritten { who: who(lane), pointer: pointers[lane] }.into());
                    }
                    if let Err(earlier) = shadow.access(kind, cell, now, &self.clocks) {
                        let (earlier, later) = (launch.format.who(earlier), who(lane));
                        return Err(Fault::Race { earlier, later, pointer: pointers[lane] }.into());
                    }
                    cell += 1;
                }
                (lane, now) = (lane + 1, now.wrapping_add(step));
            }
            if region.has_plain_access {
                self.clocks.note_active(lanes.start..end);
            }
        }
        if is_write {
            match region.home {
                Home::Local { .. } => launch.progress.has_changed_locals = true,
                Home::Scratch { .. } => {}
                _ => {
                    launch.progress.has_changed |= kind == Kind::Write;
                    self.require_not_skipping(pc, lanes.start..end)?;
                }
            }
        }
        Ok(end)
    }
}
