//! Works out what each lane of a warp computes from its index, in one made-up launch.
//!
//! [`Uniformity`](super::uniformity::Uniformity) says which values depend on the thread's index. Many of those are
//! still the same within a warp, as `thread_idx().x / 32` is, so only a warp in which two lanes differ is evidence
//! against a kernel.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{block_shape::thread_idx, dependence::inputs_first};
use crate::ir::*;

/// The block that is assumed for a kernel with no fixed one.
const USUAL_BLOCK: [u32; 3] = [256, 1, 1];

/// The made-up launch has this many blocks along each axis.
const BLOCKS: u32 = 1024;

/// Every length and integer argument has this value, so that a guard such as `i < n` splits the first warp.
const EXTENT: u32 = 5;

/// Each buffer and memory gets addresses of its own, this many bits wide.
const REGION_BITS: u32 = 40;

/// What the lanes of one warp have for a value. A loop's parameters are as in its first iteration.
#[derive(Clone)]
pub(crate) enum Lanes {
    Numbers {
        /// One number for each lane.
        each: Rc<[Const]>,
        uses_argument: bool,
    },
    /// Each lane has its own data, from an address of its own or from an atomic update.
    Data,
    /// The value comes from a shuffle or a vote, which is how lanes come to agree even about their own data.
    Exchanged,
    Unknown,
}

impl Lanes {
    /// Whether some two lanes are taken to have different values.
    pub(crate) fn differ(&self) -> bool {
        match self {
            Lanes::Numbers { each, .. } => each.iter().any(|number| *number != each[0]),
            Lanes::Data => true,
            Lanes::Exchanged | Lanes::Unknown => false,
        }
    }
}

/// One warp of the first block, which evaluates values on demand.
pub(crate) struct Warp<'a> {
    kernel: &'a Kernel,
    definitions: Rc<Definitions>,
    block: [u32; 3],
    /// The numbers of the warp's threads within the block.
    threads: std::ops::Range<u32>,
    size: u32,
    known: FxHashMap<Value, Lanes>,
}

/// What defines the values that have no [`Op`].
#[derive(Default)]
struct Definitions {
    effects: FxHashMap<Value, Effect>,
    /// What the labels' parameters receive, as far as that is simple to say.
    params: FxHashMap<Value, Choice>,
}

/// Which value a label's parameter receives.
enum Choice {
    Is(Value),
    /// The parameter receives the first choice if the condition holds, and else the second.
    If(Value, Box<[Choice; 2]>),
    /// The argument is passed from inside a loop or another block.
    Unknown,
}

impl Choice {
    /// Finds what a body passes to a block's parameter. It gives `None` if the body never jumps there.
    fn of(body: &Body, label: Label, position: usize) -> Option<Self> {
        let mut choice = match &body.exit {
            Exit::Jump { label: target, args } if *target == label => Some(Self::Is(args[position])),
            Exit::Loop(inner) if inner.body.jumps_to(label) => Some(Self::Unknown),
            _ => None,
        };
        for stmt in body.stmts.iter().rev() {
            choice = match &stmt.kind {
                StmtKind::If { cond, body } => match (Self::of(body, label, position), choice) {
                    (Some(taken), Some(rest)) => Some(Self::If(*cond, Box::new([taken, rest]))),
                    (taken, rest) => taken.or(rest),
                },
                StmtKind::Block { body, .. } if body.jumps_to(label) => Some(Self::Unknown),
                _ => choice,
            };
        }
        choice
    }

    fn for_each_value(&self, f: &mut impl FnMut(Value)) {
        match self {
            Self::Is(value) => f(*value),
            Self::If(cond, sides) => {
                f(*cond);
                sides.iter().for_each(|side| side.for_each_value(f));
            }
            Self::Unknown => {}
        }
    }
}

impl<'a> Warp<'a> {
    /// Lists the warps of a block, on a device whose warps have `size` lanes.
    pub(crate) fn all(kernel: &'a Kernel, size: u32) -> impl Iterator<Item = Self> {
        let mut definitions = Definitions::default();
        kernel.body.walk(&mut |body| {
            for stmt in &body.stmts {
                match stmt.kind {
                    StmtKind::Effect { effect, result: Some(result) } => _ = definitions.effects.insert(result, effect),
                    StmtKind::Block { label, ref body } => {
                        let params = kernel.labels[label].params.iter().enumerate();
                        let choices = params.filter_map(|(it, &param)| Some((param, Choice::of(body, label, it)?)));
                        definitions.params.extend(choices);
                    }
                    _ => {}
                }
            }
            if let Exit::Loop(inner) = &body.exit {
                let params = kernel.labels[inner.label].params.iter().copied();
                definitions.params.extend(params.zip(inner.init.iter().copied().map(Choice::Is)));
            }
        });
        let (definitions, block) = (Rc::new(definitions), kernel.options.block.unwrap_or(USUAL_BLOCK));
        let count = block.iter().product::<u32>();
        (0..count).step_by(size as usize).map(move |first| Self {
            kernel,
            definitions: definitions.clone(),
            block,
            threads: first..count.min(first + size),
            size,
            known: FxHashMap::default(),
        })
    }

    pub(crate) fn lane_count(&self) -> usize {
        self.threads.len()
    }

    /// Gives a lane's number within the block.
    pub(crate) fn thread(&self, lane: usize) -> u32 {
        self.threads.start + lane as u32
    }

    /// Evaluates a value in every lane.
    pub(crate) fn lanes(&mut self, value: Value) -> Lanes {
        let needed = inputs_first([value], |value, add| {
            if !self.known.contains_key(&value) {
                self.for_each_input(value, add);
            }
        });
        for value in needed {
            if !self.known.contains_key(&value) {
                self.known.insert(value, self.evaluate(value));
            }
        }
        self.known[&value].clone()
    }

    fn for_each_input(&self, value: Value, mut f: impl FnMut(Value)) {
        match (self.kernel.def(value), self.definitions.effects.get(&value)) {
            (Def::Op(op), _) => op.for_each_operand(f),
            (_, Some(&(Effect::Load { address, .. } | Effect::Atomic { address, .. }))) => f(address),
            _ => self.definitions.params.get(&value).into_iter().for_each(|choice| choice.for_each_value(&mut f)),
        }
    }

    /// Evaluates a value whose inputs are known.
    fn evaluate(&self, value: Value) -> Lanes {
        let ty = self.kernel.ty(value);
        let by_thread = |uses_argument, number: &dyn Fn(u32) -> Const| Lanes::Numbers {
            each: self.threads.clone().map(number).collect(),
            uses_argument,
        };
        match self.kernel.def(value) {
            Def::Param(_) | Def::Base(_) | Def::Const(_) if ty == Scalar::Ptr => {
                by_thread(false, &|_| Const::new(ty, u128::from(value.into_raw().into_u32()) << REGION_BITS))
            }
            Def::Const(constant) => by_thread(false, &|_| constant),
            Def::Param(_) if ty.is_int() => by_thread(true, &|_| Const::new(ty, EXTENT.into())),
            Def::Param(_) | Def::Base(_) | Def::Builtin(Builtin::Sm | Builtin::Vendor) => Lanes::Unknown,
            Def::Builtin(builtin) => by_thread(false, &|thread| Const::new(ty, self.builtin(builtin, thread).into())),
            Def::Op(op) => self.operation(op.map(|operand| &self.known[&operand])),
            Def::Label(_) => self.definitions.params.get(&value).map_or(Lanes::Unknown, |choice| self.chosen(choice)),
            Def::Effect => match self.definitions.effects.get(&value) {
                Some(Effect::Atomic { access: Atomic::Update(..) | Atomic::CompareExchange { .. }, .. }) => Lanes::Data,
                Some(Effect::Load { address, .. } | Effect::Atomic { address, .. }) => match &self.known[address] {
                    Lanes::Exchanged => Lanes::Exchanged,
                    address if address.differ() => Lanes::Data,
                    _ => Lanes::Unknown,
                },
                Some(effect) if effect.is_convergent() => Lanes::Exchanged,
                _ => Lanes::Unknown,
            },
        }
    }

    fn chosen(&self, choice: &Choice) -> Lanes {
        match choice {
            Choice::Is(value) => self.known[value].clone(),
            Choice::If(cond, sides) => {
                let [then, otherwise] = sides.each_ref().map(|side| self.chosen(side));
                self.operation(Op::Select { cond: &self.known[cond], then: &then, otherwise: &otherwise })
            }
            Choice::Unknown => Lanes::Unknown,
        }
    }

    fn builtin(&self, builtin: Builtin, thread: u32) -> u32 {
        match builtin {
            Builtin::ThreadIdx(axis) => thread_idx(self.block, thread)[axis as usize],
            Builtin::BlockDim(axis) => self.block[axis as usize],
            Builtin::Lane => thread % self.size,
            Builtin::WarpSize => self.size,
            Builtin::GridDim(_) => BLOCKS,
            Builtin::BlockIdx(_) | Builtin::Sm | Builtin::Vendor => 0,
        }
    }

    fn operation(&self, op: Op<&Lanes>) -> Lanes {
        let (mut has_data, mut has_unknown, mut has_exchanged, mut uses_argument) = (false, false, false, false);
        op.for_each_operand(|operand| match operand {
            Lanes::Numbers { uses_argument: its, .. } => uses_argument |= its,
            Lanes::Data => has_data = true,
            Lanes::Exchanged => has_exchanged = true,
            Lanes::Unknown => has_unknown = true,
        });
        match op {
            _ if has_exchanged => return Lanes::Exchanged,
            _ if has_data => return Lanes::Data,
            Op::Offset { base, index, .. } if has_unknown && (base.differ() || index.differ()) => return Lanes::Data,
            _ if has_unknown => return Lanes::Unknown,
            // An argument that groups the threads, as in `i / width`, may well group them by warp in every real launch.
            Op::Binary(Binary::Div | Binary::Rem | Binary::Shr | Binary::And, a, b)
                if [(a, b), (b, a)].into_iter().any(|(own, other)| own.differ() && is_argument(other)) =>
            {
                return Lanes::Unknown;
            }
            _ => {}
        }
        let in_lane = |lane: usize| {
            let number = |operand: &Lanes| match operand {
                Lanes::Numbers { each, .. } => each[lane],
                _ => unreachable!("all operands are numbers"),
            };
            op.map(number).evaluate()
        };
        let each = (0..self.lane_count()).map(in_lane).collect::<Option<_>>();
        each.map_or(Lanes::Unknown, |each| Lanes::Numbers { each, uses_argument })
    }
}

/// Whether all lanes have one integer that comes from the launch's arguments.
fn is_argument(lanes: &Lanes) -> bool {
    matches!(lanes, Lanes::Numbers { each, uses_argument: true } if each[0].ty().is_int()) && !lanes.differ()
}
