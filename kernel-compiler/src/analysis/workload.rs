//! Estimates what a thread does, for the runtime's cost model.

use la_arena::ArenaMap;
use rustc_hash::FxHashMap;

use super::{
    addresses::Addresses,
    dependence::backward_slice,
    loops::{LoopControl, trip_count},
    polynomial::{Polynomial, Symbol},
    provenance::{Origin, Provenance},
};
use crate::ir::*;

/// The guess at a trip count that only the launch knows. The model compares variants of one kernel, which all scale
/// with it.
const GUESSED_TRIPS: f32 = 32.0;
/// The most iterations that are counted.
const MOST_TRIPS: u64 = 256;
/// The bytes of a cache line, and the lanes of a warp, on NVIDIA's GPUs.
const LINE: f32 = 128.0;
const LANES: f32 = 32.0;
/// The bytes of the widest access.
const WIDEST_ACCESS: f32 = 16.0;
/// The guess at the lines of an access that follows no pattern, most of which are nearly dense, as `i / 2` and `(i + 1).min(n)` are.
const IRREGULAR_LINES: f32 = 3.0;

pub(crate) fn workload(kernel: &Kernel) -> kernel_abi::Workload {
    let addresses = Addresses::of(kernel);
    let pattern = |address: &Polynomial| Pattern::of(kernel, &addresses, address);
    let mut count = Count {
        kernel,
        provenance: Provenance::of(kernel),
        patterns: addresses.accesses(None).iter().map(|access| (access.pointer, pattern(&access.address))).collect(),
        bytes: FxHashMap::default(),
        workload: kernel_abi::Workload::default(),
    };
    count.body(&kernel.body, 1.0);
    let layout = kernel.param_layout();
    let sizes = size_params(kernel).into_iter().map(|param| kernel.param_slot(&layout, param)).collect();
    let has_barrier = kernel.body.any_effect(Effect::is_barrier);
    kernel_abi::Workload { bytes: count.bytes.values().sum(), has_barrier, sizes, ..count.workload }
}

struct Count<'a> {
    kernel: &'a Kernel,
    provenance: Provenance,
    patterns: FxHashMap<Value, Pattern>,
    /// The bytes of the busiest load, and of the busiest store, of each buffer.
    bytes: FxHashMap<(ParamId, bool), f32>,
    workload: kernel_abi::Workload,
}

impl Count<'_> {
    /// Adds the work of a body that runs this many `times`.
    fn body(&mut self, body: &Body, times: f32) {
        for stmt in &body.stmts {
            self.workload.instructions += times;
            match stmt.kind {
                StmtKind::Effect { effect: Effect::Load { address, .. }, result: Some(value) } => {
                    self.access(address, value, true, times);
                }
                StmtKind::Effect { effect: Effect::Store { address, value, .. }, .. } => {
                    self.access(address, value, false, times);
                }
                _ => stmt.body().into_iter().for_each(|inner| self.body(inner, times)),
            }
        }
        if let Exit::Loop(inner) = &body.exit {
            let trips = trip_count(self.kernel, inner, MOST_TRIPS);
            self.workload.is_guess |= trips.is_none();
            // The limit keeps a deep nest's counts finite.
            self.body(&inner.body, (times * trips.map_or(GUESSED_TRIPS, |trips| trips as f32)).min(1e9));
        }
    }

    fn access(&mut self, pointer: Value, value: Value, is_load: bool, times: f32) {
        let Some(Origin::Buffer(buffer)) = self.provenance.origins(pointer).single() else { return };
        let pattern = self.patterns.get(&pointer).copied().unwrap_or(Pattern::Irregular);
        self.workload.loads += f32::from(is_load) * times;
        self.workload.lines += pattern.lines() * times;
        self.workload.is_strided |= matches!(pattern, Pattern::Stride(bytes) if bytes > WIDEST_ACCESS);
        if !matches!(pattern, Pattern::Stride(0.0)) {
            let most = self.bytes.entry((buffer, is_load)).or_default();
            *most = most.max(self.kernel.ty(value).size() as f32 * times);
        }
    }
}

/// How an address moves from one thread to the next along x.
#[derive(Clone, Copy)]
enum Pattern {
    /// The address moves by this many bytes. One that moves by an argument counts as moving by a line.
    Stride(f32),
    Irregular,
}

impl Pattern {
    fn of(kernel: &Kernel, addresses: &Addresses<'_>, address: &Polynomial) -> Self {
        let thread_axis = |symbol| match symbol {
            Symbol::Value(value) if let Def::Builtin(Builtin::ThreadIdx(axis)) = kernel.def(value) => Some(axis),
            Symbol::Value(value) if kernel.def(value) == Def::Builtin(Builtin::Lane) => Some(Axis::X),
            _ => None,
        };
        if address.symbols().any(|symbol| thread_axis(symbol).is_none() && !addresses.is_common(&symbol.into())) {
            return Self::Irregular;
        }
        let along_x = address.terms().filter(|(product, _)| product.iter().any(|&it| thread_axis(it) == Some(Axis::X)));
        let strides =
            along_x.map(|(product, bytes)| if product.len() == 1 { bytes.unsigned_abs() as f32 } else { LINE });
        Self::Stride(strides.fold(0.0, f32::max))
    }

    /// Counts the lines that a warp touches.
    fn lines(self) -> f32 {
        match self {
            Self::Stride(bytes) => (bytes * LANES / LINE).clamp(1.0, LANES),
            Self::Irregular => IRREGULAR_LINES,
        }
    }
}

/// Lists the integer parameters on which a loop's end depends.
fn size_params(kernel: &Kernel) -> Vec<ParamId> {
    let arguments = kernel.label_arguments();
    let tests = kernel.body.loops().into_iter().flat_map(|inner| LoopControl::of(inner).exit_tests());
    let inputs = backward_slice(tests.map(|(test, _)| test), |value, pending| match kernel.def(value) {
        Def::Op(op) => op.for_each_operand(|operand| pending.push_back(operand)),
        _ => pending.extend(arguments.get(value).into_iter().flatten()),
    });
    let size = |value| match kernel.def(value) {
        Def::Param(param) if kernel.ty(value).is_int() => Some(param),
        _ => None,
    };
    inputs.into_iter().filter_map(size).collect()
}

/// Counts the loads from buffers that a thread can have in flight at once, in the loop or the straight code that has most.
pub(crate) fn loads_in_flight(kernel: &Kernel) -> f32 {
    let provenance = Provenance::of(kernel);
    let regions = kernel.body.loops().into_iter().map(|inner| &inner.body).chain([&kernel.body]);
    let in_flight = regions.map(|region| {
        let mut chains = LoadChains { kernel, provenance: &provenance, depths: ArenaMap::new(), loads: 0, longest: 1 };
        chains.body(region);
        chains.loads as f32 / chains.longest as f32
    });
    in_flight.fold(1.0, f32::max)
}

/// Finds the longest chain of loads that wait for each other, in a body without its loops.
struct LoadChains<'a> {
    kernel: &'a Kernel,
    provenance: &'a Provenance,
    /// The length of the chain that ends in each value.
    depths: ArenaMap<Value, u32>,
    loads: u32,
    longest: u32,
}

impl LoadChains<'_> {
    fn body(&mut self, body: &Body) {
        for stmt in &body.stmts {
            let mut depth = 0;
            self.kernel.for_each_operand(stmt, |it| depth = depth.max(self.depths.get(it).copied().unwrap_or(0)));
            match stmt.kind {
                StmtKind::Effect { effect: Effect::Load { address, .. }, result: Some(value) }
                    if matches!(self.provenance.origins(address).single(), Some(Origin::Buffer(_))) =>
                {
                    (self.loads, self.longest) = (self.loads + 1, self.longest.max(depth + 1));
                    self.depths.insert(value, depth + 1);
                }
                StmtKind::Let(value) => _ = self.depths.insert(value, depth),
                _ => stmt.body().into_iter().for_each(|inner| self.body(inner)),
            }
        }
    }
}
