//! Every operation on every type, in global and in shared memory, with its result used and unused.

use std::{
    collections::{HashMap, HashSet},
    fmt::Debug,
};

use fastrand::Rng;
use kernel_runtime::{Buffer, Call, Result, prelude::*};

use crate::support::device;

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
enum Op {
    Load,
    Swap,
    Exchange,
    ExchangeWeak,
    Update,
    Decline,
    Add,
    Sub,
    Min,
    Max,
    And,
    Or,
    Xor,
    Nand,
    Inc,
    Dec,
    NanMin,
    NanMax,
}

#[device]
#[derive(Clone, Copy, Debug)]
struct Trial {
    op: Op,
    in_shared: bool,
    /// Whether the result is used. Without it, an operation may be another instruction.
    keeps_old: bool,
}

#[device]
const MAX_CELLS: usize = 256;

trait Number: Element + Debug {
    /// Returns a key that is equal for equal bits, and for any two NaNs.
    fn key(self) -> u64;
    fn edges() -> Vec<Self>;
    fn random(rng: &mut Rng, op: Op) -> Self;
    /// What the cell holds after the operation.
    fn after(self, op: Op, operand: Self) -> Self;
}

/// Thread `i` applies the operation to cell `i % cells.len()`, with operand `i`.
type Contend<T> = for<'a> fn(Trial, &'a Buffer<T>, &'a mut Buffer<T>, &'a mut Buffer<T>) -> Call<'a>;

macro_rules! contend {
    ($name:ident: $ty:ty, $update:expr, $($op:ident $method:ident),*) => {
        mod $name {
            use kernel_runtime::prelude::*;

            use super::{MAX_CELLS, Op, Trial};

            #[device]
            fn apply(op: Op, cell: &Atomic<$ty>, operand: $ty) -> $ty {
                let mut guess = operand;
                match op {
                    Op::Swap => cell.swap(operand, Relaxed),
                    Op::Exchange => loop {
                        match cell.compare_exchange(guess, operand, Relaxed, Relaxed) {
                            Ok(old) => break old,
                            Err(found) => guess = found,
                        }
                    },
                    Op::ExchangeWeak => loop {
                        match cell.compare_exchange_weak(guess, operand, Relaxed, Relaxed) {
                            Ok(old) => break old,
                            Err(found) => guess = found,
                        }
                    },
                    Op::Update => cell.fetch_update(Relaxed, Relaxed, |old| Some($update(old, operand))).ok().unwrap(),
                    Op::Decline => cell.fetch_update(Relaxed, Relaxed, |_| None).err().unwrap(),
                    $(Op::$op => cell.$method(operand, Relaxed),)*
                    _ => cell.load(Relaxed),
                }
            }

            #[kernel]
            fn contend(trial: Trial, operands: &[$ty], cells: &[Atomic<$ty>], seen: &mut [$ty]) {
                let (copies, i, count) = (shared::<[Atomic<$ty>; MAX_CELLS]>(), global_idx().x, cells.len());
                let mut take_turn = |cell: &Atomic<$ty>| match trial.op {
                    _ if trial.keeps_old => seen[i] = apply(trial.op, cell, operands[i]),
                    $(Op::$op => _ = cell.$method(operands[i], Relaxed),)*
                    _ => {}
                };
                if !trial.in_shared {
                    return take_turn(&cells[i % count]);
                }
                if i < count {
                    copies[i].store(cells[i].load(Relaxed), Relaxed);
                }
                sync_threads();
                take_turn(&copies[i % count]);
                sync_threads();
                if i < count {
                    cells[i].store(copies[i].load(Relaxed), Relaxed);
                }
            }

            #[test]
            fn operations_are_atomic() -> kernel_runtime::Result<()> {
                let ops = [Op::Load, Op::Swap, Op::Exchange, Op::ExchangeWeak, Op::Update, Op::Decline, $(Op::$op),*];
                super::check::<$ty>(&ops, |trial, operands, cells, seen| contend(trial, operands, cells, seen))
            }
        }
    };
}

macro_rules! integers {
    ($($name:ident: $ty:ty $(, $op:ident $method:ident)*;)*) => {$(
        contend!(
            $name: $ty, <$ty>::wrapping_sub, Add fetch_add, Sub fetch_sub, Min fetch_min, Max fetch_max,
            And fetch_and, Or fetch_or, Xor fetch_xor, Nand fetch_nand $(, $op $method)*
        );

        impl Number for $ty {
            fn key(self) -> u64 {
                self as u64
            }

            fn edges() -> Vec<Self> {
                let half_width = (1 << (Self::BITS / 2)) - 1;
                vec![0, 1, 2, !0, !1, half_width, Self::MIN, Self::MAX, Self::MAX / 2, Self::MAX / 2 + 1]
            }

            fn random(rng: &mut Rng, op: Op) -> Self {
                match op {
                    // One bit at a time, or the first few operations would leave the others nothing to change.
                    Op::And => !(1 << rng.u32(..Self::BITS)),
                    Op::Or => 1 << rng.u32(..Self::BITS),
                    Op::Inc | Op::Dec => 28,
                    _ => rng.u64(..) as Self,
                }
            }

            fn after(self, op: Op, operand: Self) -> Self {
                match op {
                    Op::Load | Op::Decline => self,
                    Op::Swap | Op::Exchange | Op::ExchangeWeak => operand,
                    Op::Add => self.wrapping_add(operand),
                    Op::Sub | Op::Update => self.wrapping_sub(operand),
                    Op::Min => self.min(operand),
                    Op::Max => self.max(operand),
                    Op::And => self & operand,
                    Op::Or => self | operand,
                    Op::Xor => self ^ operand,
                    Op::Nand => !(self & operand),
                    Op::Inc => if self >= operand { 0 } else { self + 1 },
                    Op::Dec => if self == 0 || self > operand { operand } else { self - 1 },
                    Op::NanMin | Op::NanMax => unreachable!("integers have no {op:?}"),
                }
            }
        }
    )*};
}

integers! {
    of_u8: u8, Inc fetch_inc, Dec fetch_dec;
    of_u16: u16, Inc fetch_inc, Dec fetch_dec;
    of_u32: u32, Inc fetch_inc, Dec fetch_dec;
    of_u64: u64, Inc fetch_inc, Dec fetch_dec;
    of_usize: usize, Inc fetch_inc, Dec fetch_dec;
    of_i8: i8;
    of_i16: i16;
    of_i32: i32;
    of_i64: i64;
    of_isize: isize;
}

macro_rules! floats {
    ($($name:ident: $ty:ty;)*) => {$(
        contend!(
            $name: $ty, std::ops::Sub::sub, Add fetch_add, Sub fetch_sub, Min fetch_min, Max fetch_max,
            NanMin fetch_nanmin, NanMax fetch_nanmax
        );

        impl Number for $ty {
            fn key(self) -> u64 {
                if self.is_nan() { u64::MAX } else { Float::to_f64(self).to_bits() }
            }

            fn edges() -> Vec<Self> {
                let sizes = [0.0, 0.1, 4.0, 5.0, 9.0, 60_000.0, f64::INFINITY, f64::NAN].map(<Self as Float>::from_f64);
                sizes.into_iter().flat_map(|size| [size, -size]).collect()
            }

            fn random(rng: &mut Rng, op: Op) -> Self {
                Float::from_f64(match op {
                    // Their sums are exact in any order.
                    Op::Add | Op::Sub | Op::Update => rng.i8(-3..=3).into(),
                    _ if rng.u8(..8) == 0 => f64::NAN,
                    _ => rng.f64() * 2000.0 - 1000.0,
                })
            }

            fn after(self, op: Op, operand: Self) -> Self {
                match op {
                    Op::Load | Op::Decline => self,
                    Op::Swap | Op::Exchange | Op::ExchangeWeak => operand,
                    Op::Add => self + operand,
                    Op::Sub | Op::Update => self - operand,
                    _ if operand.is_nan() => self,
                    Op::Min | Op::Max if self.is_nan() => self,
                    Op::NanMin | Op::NanMax if self.is_nan() => operand,
                    Op::Min | Op::NanMin => std::cmp::min_by(self, operand, Self::total_cmp),
                    Op::Max | Op::NanMax => std::cmp::max_by(self, operand, Self::total_cmp),
                    _ => unreachable!("floats have no {op:?}"),
                }
            }
        }
    )*};
}

floats! {
    of_f16: f16;
    of_bf16: bf16;
    of_f32: f32;
    of_f64: f64;
}

fn check<T: Number>(ops: &[Op], contend: Contend<T>) -> Result<()> {
    let (edges, mut rng) = (T::edges(), Rng::with_seed(4));
    let (edge_cells, edge_operands): (Vec<_>, Vec<_>) =
        edges.iter().flat_map(|&cell| edges.iter().map(move |&operand| (cell, operand))).unzip();
    for (&op, in_shared) in ops.iter().flat_map(|op| [(op, false), (op, true)]) {
        let commutes = !matches!(op, Op::Swap | Op::Exchange | Op::ExchangeWeak | Op::Update | Op::Nand);
        for keeps_old in [true, false].into_iter().filter(|&keeps_old| keeps_old || commutes) {
            let trial = Trial { op, in_shared, keeps_old };
            run(trial, contend, &edge_cells, &edge_operands, 1)?;
            // Small cells share a word with their neighbours, and the last word is not whole.
            let mut random = |count| Vec::from_iter((0..count).map(|_| T::random(&mut rng, op)));
            run(trial, contend, &random(7), &random(512), if in_shared { 1 } else { 8 })?;
        }
    }
    Ok(())
}

fn run<T: Number>(trial: Trial, contend: Contend<T>, start: &[T], operands: &[T], blocks: usize) -> Result<()> {
    let dev = device();
    let (mut cells, mut seen) = (dev.upload(start)?, dev.zeros(operands.len())?);
    let grid = Grid::new(blocks, operands.len() / blocks);
    contend(trial, &dev.upload(operands)?, &mut cells, &mut seen).launch(&dev, grid)?;
    let seen = seen.to_vec()?;
    for (cell, (&first, last)) in start.iter().zip(cells.to_vec()?).enumerate() {
        let turns = Vec::from_iter((cell..operands.len()).step_by(start.len()).map(|i| (seen[i], operands[i])));
        let is_right = if trial.keeps_old {
            let steps = turns.iter().map(|&(old, operand)| (old.key(), old.after(trial.op, operand).key()));
            is_one_walk(first.key(), steps.collect(), last.key())
        } else {
            turns.iter().fold(first, |value, &(_, operand)| value.after(trial.op, operand)).key() == last.key()
        };
        assert!(is_right, "{trial:?} took cell {cell} from {first:?} to {last:?}, by (old, operand) = {turns:?}");
    }
    Ok(())
}

/// Whether the steps lead from `first` to `last` in some order, which is what it means for them to be atomic.
///
/// By Euler's theorem they do if every value can be reached, and is left as often as it is entered.
fn is_one_walk(first: u64, steps: Vec<(u64, u64)>, last: u64) -> bool {
    let mut balance = HashMap::<u64, i32>::new();
    for (from, to) in steps.iter().copied().chain([(last, first)]) {
        *balance.entry(from).or_default() -= 1;
        *balance.entry(to).or_default() += 1;
    }
    let (mut reached, mut open) = (HashSet::from([first]), vec![first]);
    while let Some(value) = open.pop() {
        open.extend(steps.iter().filter(|&&(from, to)| from == value && reached.insert(to)).map(|step| step.1));
    }
    balance.iter().all(|(value, &count)| count == 0 && reached.contains(value))
}

#[test]
fn a_lost_update_is_no_walk() {
    assert!(is_one_walk(0, vec![(1, 2), (0, 1), (2, 2)], 2));
    assert!(!is_one_walk(0, vec![(0, 1), (0, 1)], 1));
    assert!(!is_one_walk(0, vec![(0, 1), (5, 6), (6, 5)], 1));
}
