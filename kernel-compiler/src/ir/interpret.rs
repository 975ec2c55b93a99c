//! Runs one thread of a kernel and watches for undefined behaviour: for `const` items, and as the tests' reference.

mod image;
mod warp;

use std::{collections::BTreeMap, fmt};

use la_arena::ArenaMap;

pub use self::image::{Allocation, Image};
use super::*;
use crate::source::Loc;

/// How many statements a `const` item may take.
const CONST_STEPS: u64 = 10_000_000;

/// Runs a kernel whose only parameter is a zeroed, writable buffer of `size` bytes, and gives that buffer.
pub fn run_const(kernel: &Kernel, size: u64) -> Result<Vec<u8>, Stop> {
    let mut machine = Machine::new(CONST_STEPS);
    let result = machine.add_buffer(Region::new(vec![0; size as usize], Access::Write));
    machine.execute(kernel, &[result], None, None)?;
    Ok(machine.regions.swap_remove(0).bytes)
}

/// Why a thread did not return.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Panic {
        site: PanicId,
        values: Vec<Const>,
    },
    StepLimit,
    /// A `const` item asked about its launch, or synchronised with other threads.
    NotConst(Loc),
    Undefined(Undefined, Loc),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Undefined {
    OutOfBounds,
    Misaligned,
    ReadOnly,
    Division,
    Overflow,
    Unreachable,
}

impl fmt::Display for Undefined {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Undefined::OutOfBounds => "an access outside its memory",
            Undefined::Misaligned => "a misaligned access",
            Undefined::ReadOnly => "a write to read-only memory",
            Undefined::Division => "a division by zero, or one that overflows",
            Undefined::Overflow => "an overflow in an operation that cannot have one",
            Undefined::Unreachable => "code that cannot be reached",
        })
    }
}

/// One thread of a launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Thread {
    pub block_idx: [u32; 3],
    pub thread_idx: [u32; 3],
}

/// A buffer or a memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    pub bytes: Vec<u8>,
    /// The region's size. The `bytes` repeat to fill it, so that a test can pass a buffer of terabytes.
    pub size: u64,
    pub access: Access,
}

impl Region {
    pub fn new(bytes: Vec<u8>, access: Access) -> Self {
        Self { size: bytes.len() as u64, bytes, access }
    }
}

/// The buffers that threads run on, one thread after another.
///
/// A thread runs alone: it has its own shared memory, zeroed, a barrier does nothing, and a shuffle gives an arbitrary
/// function of its operands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Machine {
    /// The buffers in the order in which they were added, then the running thread's memories.
    pub regions: Vec<Region>,
    step_limit: u64,
}

/// An address is a region's number, from 1, above this many bits. The region starts in the middle of their range.
const REGION_BITS: u32 = 46;
const REGION_START: u64 = 1 << (REGION_BITS - 1);

/// The position of an address's region, which for null is out of range, and its offset there.
fn locate(address: u64) -> (usize, u64) {
    (((address >> REGION_BITS) as usize).wrapping_sub(1), (address % (1 << REGION_BITS)).wrapping_sub(REGION_START))
}

impl Machine {
    /// Makes a machine without buffers, on which each thread may run `step_limit` statements and exits.
    pub fn new(step_limit: u64) -> Self {
        Self { regions: Vec::new(), step_limit }
    }

    /// Adds a buffer, and gives its address.
    pub fn add_buffer(&mut self, region: Region) -> Const {
        self.regions.push(region);
        Const::new(Scalar::Ptr, (self.regions.len() as u128) << REGION_BITS | u128::from(REGION_START))
    }

    pub fn run(&mut self, kernel: &Kernel, launch: &Launch, thread: Thread) -> Result<(), Stop> {
        self.execute(kernel, &launch.params, Some((launch, thread)), None)
    }

    fn execute(
        &mut self,
        kernel: &Kernel,
        params: &[Const],
        place: Option<(&Launch, Thread)>,
        lane: Option<&mut warp::Lane>,
    ) -> Result<(), Stop> {
        let (buffers, steps_left) = (self.regions.len(), self.step_limit);
        let values = ArenaMap::with_capacity(kernel.values.len());
        let mut run =
            Run { machine: self, kernel, params, place, values, steps_left, at: kernel.at, stores: None, lane };
        let result = run.body(&kernel.body);
        self.regions.truncate(buffers);
        result.map(drop)
    }
}

struct Run<'a> {
    machine: &'a mut Machine,
    kernel: &'a Kernel,
    params: &'a [Const],
    /// The launch and the running thread. A `const` item has neither.
    place: Option<(&'a Launch, Thread)>,
    values: ArenaMap<Value, Const>,
    steps_left: u64,
    at: Loc,
    /// The type that was last stored at each address with each size, if the caller wants that recorded.
    stores: Option<BTreeMap<(u64, u64), Scalar>>,
    /// The thread's progress, if it runs together with its warp.
    lane: Option<&'a mut warp::Lane>,
}

impl Run<'_> {
    /// Gives the label that the body jumps to, with its parameters set, or `None` if the thread returns.
    fn body(&mut self, body: &Body) -> Result<Option<Label>, Stop> {
        self.steps_left = self.steps_left.checked_sub(body.stmts.len() as u64 + 1).ok_or(Stop::StepLimit)?;
        for stmt in &body.stmts {
            self.at = stmt.at;
            match &stmt.kind {
                &StmtKind::Let(value) => {
                    let Def::Op(op) = self.kernel.def(value) else { unreachable!("a `Let` defines an operation") };
                    let result = self.op(op)?;
                    self.values.insert(value, result);
                }
                &StmtKind::Effect { effect, result } => {
                    let given = self.effect_in_warp(effect, result.map(|value| self.kernel.ty(value)))?;
                    if let Some((value, given)) = result.zip(given) {
                        self.values.insert(value, given);
                    }
                }
                StmtKind::If { cond, body } if self.get(*cond)?.is_true() => return self.body(body),
                StmtKind::If { .. } => {}
                StmtKind::Block { label, body } => match self.body(body)? {
                    Some(target) if target == *label => {}
                    outer => return Ok(outer),
                },
            }
        }
        self.exit(&body.exit)
    }

    fn exit(&mut self, exit: &Exit) -> Result<Option<Label>, Stop> {
        let values = exit.operands().iter().map(|&value| self.get(value)).collect::<Result<Vec<_>, _>>()?;
        match exit {
            Exit::Jump { label, .. } => {
                self.set_params(*label, values);
                Ok(Some(*label))
            }
            Exit::Loop(inner) => {
                self.set_params(inner.label, values);
                loop {
                    let target = self.body(&inner.body)?;
                    if target != Some(inner.label) {
                        return Ok(target);
                    }
                }
            }
            Exit::Return => Ok(None),
            &Exit::Panic { site, .. } => Err(Stop::Panic { site, values }),
            Exit::Unreachable => Err(self.undefined(Undefined::Unreachable)),
        }
    }

    fn set_params(&mut self, label: Label, values: Vec<Const>) {
        self.values.extend(self.kernel.labels[label].params.iter().copied().zip(values));
    }

    fn get(&mut self, value: Value) -> Result<Const, Stop> {
        if let Some(&known) = self.values.get(value) {
            return Ok(known);
        }
        let ambient = match self.kernel.def(value) {
            Def::Const(constant) => constant,
            Def::Param(param) => self.params[param.into_raw().into_u32() as usize],
            Def::Builtin(builtin) => Const::u32(self.builtin(builtin)?),
            Def::Base(memory) => self.machine.add_buffer(match &self.kernel.memories[memory] {
                Memory { space: Space::Constant(bytes), .. } => Region::new(bytes.to_vec(), Access::Read),
                Memory { size, .. } => Region::new(vec![0; *size as usize], Access::Write),
            }),
            Def::Op(_) | Def::Effect | Def::Label(_) => unreachable!("a value is used before its definition"),
        };
        self.values.insert(value, ambient);
        Ok(ambient)
    }

    fn builtin(&self, builtin: Builtin) -> Result<u32, Stop> {
        let (launch, thread) = self.place.ok_or(Stop::NotConst(self.at))?;
        let ([x, y, z], [width, height, _]) = (thread.thread_idx, launch.block_dim);
        Ok(match builtin {
            Builtin::ThreadIdx(axis) => thread.thread_idx[axis as usize],
            Builtin::BlockIdx(axis) => thread.block_idx[axis as usize],
            Builtin::BlockDim(axis) => launch.block_dim[axis as usize],
            Builtin::GridDim(axis) => launch.grid_dim[axis as usize],
            Builtin::WarpSize => launch.warp_size,
            Builtin::Sm | Builtin::Vendor => 0,
            Builtin::Lane => (x + width * (y + height * z)) % launch.warp_size,
        })
    }

    fn op(&mut self, op: Op) -> Result<Const, Stop> {
        let mut stop = None;
        let op = op.map(|operand| self.get(operand).map_err(|error| stop = Some(error)).unwrap_or(Const::bool(false)));
        if let Some(stop) = stop {
            return Err(stop);
        }
        let result = op.evaluate().ok_or_else(|| self.undefined(Undefined::Division))?;
        match op {
            Op::Binary(binary, a, b) if breaks_promise(binary, a, b, result) => {
                Err(self.undefined(Undefined::Overflow))
            }
            // Null, so that a pointer far outside its region does not land in another.
            Op::Offset { base, index, stride } => {
                let exact = index.to_i128().saturating_mul(stride.into()).saturating_add(base.to_i128());
                Ok(if exact >> REGION_BITS == base.to_i128() >> REGION_BITS {
                    result
                } else {
                    Const::zero(Scalar::Ptr)
                })
            }
            _ => Ok(result),
        }
    }

    fn effect(&mut self, effect: Effect, result: Option<Scalar>) -> Result<Option<Const>, Stop> {
        if effect.is_convergent() && self.place.is_none() {
            return Err(Stop::NotConst(self.at));
        }
        Ok(match effect {
            Effect::Load { address, align } => result.map(|ty| self.load(address, ty, align)).transpose()?,
            Effect::Store { address, value, align } => {
                let value = self.get(value)?;
                self.store(address, value, align)?;
                None
            }
            Effect::Atomic { access, address, .. } => {
                let ty = access.written().map(|value| self.kernel.ty(value)).or(result).expect("it is verified");
                let old = self.load(address, ty, ty.size() as u32)?;
                let new = match access {
                    Atomic::Load => return Ok(Some(old)),
                    Atomic::Store(value) => self.get(value)?,
                    Atomic::Update(op, value) => op.apply(old, self.get(value)?),
                    Atomic::CompareExchange { expected, new } if self.get(expected)? == old => self.get(new)?,
                    Atomic::CompareExchange { .. } => old,
                };
                self.store(address, new, ty.size() as u32)?;
                Some(old)
            }
            Effect::Fence(_) | Effect::Barrier | Effect::WarpBarrier | Effect::Assembly { .. } | Effect::Expect(_) => {
                None
            }
            Effect::Count(vote) | Effect::Ballot(vote) => {
                let vote = self.get(vote)?;
                result.map(|ty| Const::new(ty, vote.bits()))
            }
            Effect::Shuffle { value, lane, .. } => {
                let (value, lane) = (self.get(value)?, self.get(lane)?);
                Some(Const::new(value.ty(), value.bits().wrapping_mul(31).wrapping_add(lane.bits())))
            }
        })
    }

    fn load(&mut self, address: Value, ty: Scalar, align: u32) -> Result<Const, Stop> {
        let (mut bits, bytes) = ([0; 16], self.bytes(address, ty, align, Access::Read)?);
        bits[..bytes.len()].copy_from_slice(bytes);
        let bits = u128::from_le_bytes(bits);
        Ok(if ty == Scalar::Bool { Const::bool(bits != 0) } else { Const::new(ty, bits) })
    }

    fn store(&mut self, address: Value, value: Const, align: u32) -> Result<(), Stop> {
        let start = self.get(address)?.bits() as u64;
        if let Some(stores) = &mut self.stores {
            stores.insert((start, value.ty().size()), value.ty());
        }
        let bytes = self.bytes(address, value.ty(), align, Access::Write)?;
        bytes.copy_from_slice(&value.bits().to_le_bytes()[..bytes.len()]);
        Ok(())
    }

    fn bytes(&mut self, address: Value, ty: Scalar, align: u32, access: Access) -> Result<&mut [u8], Stop> {
        let (position, offset) = locate(self.get(address)?.bits() as u64);
        let undefined = match self.machine.regions.get_mut(position) {
            None => Undefined::OutOfBounds,
            Some(region) if offset.saturating_add(ty.size()) > region.size => Undefined::OutOfBounds,
            Some(_) if !offset.is_multiple_of(align.into()) => Undefined::Misaligned,
            Some(region) if access == Access::Write && region.access == Access::Read => Undefined::ReadOnly,
            Some(region) => {
                let start = offset as usize % region.bytes.len();
                return Ok(&mut region.bytes[start..][..ty.size() as usize]);
            }
        };
        Err(Stop::Undefined(undefined, self.at))
    }

    fn undefined(&self, undefined: Undefined) -> Stop {
        Stop::Undefined(undefined, self.at)
    }
}

/// Whether the operation says [`Overflow::Never`] although its result has wrapped.
fn breaks_promise(op: Binary, a: Const, b: Const, result: Const) -> bool {
    let (signed, unsigned) = match op {
        Binary::Add(Overflow::Never) => (a.to_i128().checked_add(b.to_i128()), a.bits().checked_add(b.bits())),
        Binary::Sub(Overflow::Never) => (a.to_i128().checked_sub(b.to_i128()), a.bits().checked_sub(b.bits())),
        Binary::Mul(Overflow::Never) => (a.to_i128().checked_mul(b.to_i128()), a.bits().checked_mul(b.bits())),
        _ => return false,
    };
    if result.ty().is_signed() { signed != Some(result.to_i128()) } else { unsigned != Some(result.bits()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs `for i in 0..count { out[i] = i * factor }` on bytes, with no check and no overflow allowed.
    fn fill(count: u8, factor: u8, size: u64) -> Result<Vec<u8>, Stop> {
        let text = format!(
            "kernel fill(out: write align 1) {{
              loop 'next(i: u8) from (0u8) {{
                done: bool = ge i, {count}u8
                if done {{ return }}
                address: ptr = offset.1 $out, i
                value: u8 = mul.exact i, {factor}u8
                store.1 address, value
                after: u8 = add i, 1u8
                jump 'next(after)
              }}
            }}"
        );
        run_const(&text.parse().unwrap(), size)
    }

    #[test]
    fn runs_a_loop() {
        assert_eq!(fill(3, 7, 4), Ok(vec![0, 7, 14, 0]));
    }

    #[test]
    fn finds_undefined_behaviour() {
        assert!(matches!(fill(5, 7, 4), Err(Stop::Undefined(Undefined::OutOfBounds, Loc { line: 7, .. }))));
        assert!(matches!(fill(3, 128, 4), Err(Stop::Undefined(Undefined::Overflow, Loc { line: 6, .. }))));
    }
}
