//! Generates random kernels as IR, and runs them in the interpreter.

use fastrand::Rng;
use kernel_compiler::{
    ir::{interpret::*, *},
    source::Loc,
};

const TYPES: [Scalar; 7] = [Scalar::Bool, Scalar::Bool, Scalar::U32, Scalar::U32, Scalar::I8, Scalar::I64, Scalar::F32];
const OUTPUTS: u64 = 64;

/// Runs a generated kernel on the arguments that `seed` gives. Gives how it ended, and its output buffer.
pub(crate) fn run(kernel: &Kernel, seed: u64) -> (Result<(), Stop>, Vec<u8>) {
    let mut rng = Rng::with_seed(seed);
    let mut machine = Machine::new(1_000_000);
    let mut params = vec![machine.add_buffer(Region::new(vec![0; OUTPUTS as usize * 8], Access::Write))];
    params.extend(TYPES.map(|ty| constant(&mut rng, ty)));
    let launch = Launch { params, block_dim: [1; 3], grid_dim: [1; 3], warp_size: 32 };
    (machine.run(kernel, &launch, Thread::default()), machine.regions.swap_remove(0).bytes)
}

fn constant(rng: &mut Rng, ty: Scalar) -> Const {
    match (ty, rng.u8(..8)) {
        (Scalar::F32, index) => Const::f32([0.0, -0.0, 1.0, -1.0, 2.5, 300.0, f32::INFINITY, f32::NAN][index as usize]),
        (_, 0) => Const::min_of(ty),
        (_, 1) => Const::max_of(ty),
        _ => Const::new(ty, rng.i128(-1..3) as u128),
    }
}

/// Makes a valid kernel that ends, with nested blocks and loops, local variables, and no undefined behaviour.
pub(crate) fn generate(seed: u64) -> Kernel {
    let mut kernel = Kernel::new("k".into(), Loc::default(), Options::default());
    let kinds = [ParamKind::Buffer { access: Access::Write, align: 8 }].into_iter().chain(TYPES.map(ParamKind::Scalar));
    let params = kinds.enumerate().map(|(index, kind)| {
        let param = kernel.params.alloc(Param { name: format!("p{index}"), kind });
        kernel.param(param)
    });
    let values: Vec<_> = params.collect();
    let mut generator = Generator {
        rng: Rng::with_seed(seed),
        builder: Builder::new(kernel),
        out: values[0],
        values,
        variables: Vec::new(),
        labels: Vec::new(),
    };
    (0..3).for_each(|_| generator.declare());
    let body = generator.body(4, 14);
    generator.builder.append(body.stmts);
    generator.builder.finish(body.exit)
}

struct Generator {
    rng: Rng,
    builder: Builder,
    out: Value,
    /// The values in scope.
    values: Vec<Value>,
    /// The variables in scope.
    variables: Vec<Variable>,
    /// The labels in scope. A loop's comes with its counter's next value, which is what makes it end.
    labels: Vec<(Label, Option<Value>)>,
}

/// A local memory of two elements, or one that holds the address of such a memory.
#[derive(Clone, Copy)]
struct Variable {
    base: Value,
    ty: Scalar,
    is_reference: bool,
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// Picks a value in scope. Recent ones are likelier, so that a block's results are often tested.
    fn value(&mut self, ty: Scalar) -> Value {
        let skip = self.pick(&[0, 0, 0, 1, 1, 2, 3, 9]);
        let found = self.values.iter().rev().filter(|&&value| self.builder.kernel.ty(value) == ty).nth(skip).copied();
        found.unwrap_or_else(|| self.builder.constant(constant(&mut self.rng, ty)))
    }

    fn operand(&mut self, ty: Scalar) -> Value {
        if self.rng.u8(..3) == 0 { self.builder.constant(constant(&mut self.rng, ty)) } else { self.value(ty) }
    }

    fn body(&mut self, depth: u32, length: u32) -> Body {
        self.builder.open();
        self.finish_body(depth, length)
    }

    fn finish_body(&mut self, depth: u32, length: u32) -> Body {
        let scope = (self.values.len(), self.variables.len());
        for _ in 0..self.rng.u32(length / 2..=length) {
            match self.rng.u8(..if depth > 0 { 14 } else { 9 }) {
                0..3 => self.operation(),
                3..6 => self.access(),
                6 => self.declare(),
                7 | 8 => self.output(),
                9 | 10 if !self.labels.is_empty() => self.branch(depth),
                _ => self.block(depth),
            }
        }
        if self.labels.is_empty() {
            (0..6).for_each(|_| self.output());
        }
        let exit = if depth > 0 && !self.labels.is_empty() && self.rng.u8(..5) == 0 {
            self.repeat(depth)
        } else {
            self.exit()
        };
        self.values.truncate(scope.0);
        self.variables.truncate(scope.1);
        self.builder.close(exit)
    }

    fn operation(&mut self) {
        use {Binary::*, Compare::*, Overflow::Wraps};
        let ty = self.pick(&TYPES);
        let (a, b) = (self.operand(ty), self.operand(ty));
        let op = match (self.rng.u8(..8), ty) {
            (0..3, _) => Op::Compare(self.pick(&[Eq, Ne, Lt, Le, Gt, Ge]), a, b),
            (3, _) => Op::Select { cond: self.value(Scalar::Bool), then: a, otherwise: b },
            (4, _) => Op::Convert(self.pick(&TYPES[2..]), a),
            (5, Scalar::F32) => Op::Unary(Unary::Neg, a),
            (5, _) => Op::Unary(Unary::Not, a),
            (_, Scalar::Bool) => Op::Binary(self.pick(&[And, Or, Xor]), a, b),
            (_, Scalar::F32) => Op::Binary(self.pick(&[Add(Wraps), Sub(Wraps), Mul(Wraps), Div, Min]), a, b),
            _ => match self.pick(&[Add(Wraps), Add(Wraps), Sub(Wraps), Mul(Wraps), And, Or, Xor, Max, Shl, Shr]) {
                shift @ (Shl | Shr) => Op::Binary(shift, a, self.operand(Scalar::U32)),
                op => Op::Binary(op, a, b),
            },
        };
        let value = self.builder.op(op);
        self.values.push(value);
    }

    fn declare(&mut self) {
        let memory = Memory { name: "m".into(), at: Loc::default(), space: Space::Local, size: 16, align: 8 };
        let memory = self.builder.kernel.memories.alloc(memory);
        let base = self.builder.kernel.base(memory);
        let target = self.variables.last().copied().filter(|target| !target.is_reference && self.rng.bool());
        let ty = target.map_or(self.pick(&TYPES), |target| target.ty);
        if let Some(target) = target {
            self.builder.effect(Effect::Store { address: base, value: target.base, align: 8 });
        }
        self.variables.push(Variable { base, ty, is_reference: target.is_some() });
    }

    fn access(&mut self) {
        let Variable { mut base, ty, is_reference } = self.pick(&self.variables.clone());
        if is_reference {
            base = self.builder.effect_with_result(Effect::Load { address: base, align: 8 }, Scalar::Ptr);
        }
        let index = match self.rng.u32(..24) {
            0 => {
                let choice = self.value(Scalar::Bool);
                self.builder.op(Op::Convert(Scalar::U32, choice))
            }
            number => self.builder.constant(Const::u32((number % 4 == 0).into())),
        };
        let address = self.builder.op(Op::Offset { base, index, stride: 8 });
        if self.rng.bool() {
            let value = self.operand(ty);
            self.builder.effect(Effect::Store { address, value, align: 8 });
        } else {
            let value = self.builder.effect_with_result(Effect::Load { address, align: 8 }, ty);
            self.values.push(value);
        }
    }

    fn output(&mut self) {
        let ty = self.pick(&TYPES);
        let (value, index) = (self.value(ty), self.builder.constant(Const::u64(self.rng.u64(..OUTPUTS))));
        let address = self.builder.op(Op::Offset { base: self.out, index, stride: 8 });
        self.builder.effect(Effect::Store { address, value, align: 8 });
    }

    /// Compares one of two fixed pairs, so that one test often decides another.
    fn related_test(&mut self) {
        use Compare::*;
        let one = self.builder.constant(Const::f32(1.0));
        let mut pair = self.pick(&[[self.values[3], self.values[4]], [self.values[7], one]]);
        self.rng.shuffle(&mut pair);
        let test = self.pick(&[Eq, Ne, Lt, Le, Gt, Ge]);
        let value = self.builder.op(Op::Compare(test, pair[0], pair[1]));
        self.values.push(value);
    }

    fn branch(&mut self, depth: u32) {
        if self.rng.u8(..5) < 2 {
            self.related_test();
        }
        let (cond, length) = (self.value(Scalar::Bool), self.pick(&[0, 0, 2, 4]));
        let body = self.body(depth - 1, length);
        self.builder.push(StmtKind::If { cond, body });
    }

    fn new_label(&mut self, first: Option<Scalar>) -> (Label, Vec<Value>) {
        let label = self.builder.kernel.new_label();
        let types: Vec<_> = first.into_iter().chain((0..self.rng.u8(..3)).map(|_| self.pick(&TYPES))).collect();
        (label, types.into_iter().map(|ty| self.builder.kernel.add_label_param(label, ty)).collect())
    }

    fn block(&mut self, depth: u32) {
        let (label, params) = self.new_label(None);
        self.labels.push((label, None));
        let outside = self.values.len();
        self.builder.open();
        if self.rng.bool() {
            self.branch(depth);
        }
        let length = self.pick(&[0, 3, 6]);
        let body = self.finish_body(depth - 1, length);
        self.labels.pop();
        self.values.truncate(outside);
        self.builder.push(StmtKind::Block { label, body });
        self.values.extend(params);
        match self.rng.u8(..4) {
            0 if !self.labels.is_empty() => self.branch(depth),
            1 => self.block(depth),
            _ => {}
        }
    }

    fn repeat(&mut self, depth: u32) -> Exit {
        let (label, params) = self.new_label(Some(Scalar::U32));
        let [zero, one, three] = [0, 1, 3].map(|number| self.builder.constant(Const::u32(number)));
        let init = self.arguments(label, Some(zero));
        self.values.extend(&params);
        self.builder.open();
        let (done, leave) = (self.builder.op(Op::Compare(Compare::Ge, params[0], three)), self.exit());
        self.builder.exit_if(done, leave);
        let next = self.builder.op(Op::Binary(Binary::Add(Overflow::Never), params[0], one));
        self.values.push(next);
        self.labels.push((label, Some(next)));
        let body = self.finish_body(depth - 1, 6);
        self.labels.pop();
        Exit::Loop(Box::new(Loop { label, init, unroll: Unroll::Auto, body, at: Loc::default() }))
    }

    fn exit(&mut self) -> Exit {
        let outward = self.pick(&[0, 0, 0, 0, 0, 1, 1, 2]).min(self.labels.len().saturating_sub(1));
        match (self.labels.iter().rev().nth(outward).copied(), self.rng.u8(..40)) {
            (_, 0) => {
                let (at, kind, values) = (Loc::default(), PanicKind::Other, vec![Scalar::U32]);
                let site = self.builder.kernel.panics.alloc(PanicSite { at, kind, format: "{0}".into(), values });
                Exit::Panic { site, values: vec![self.value(Scalar::U32)] }
            }
            (None, _) | (_, 1) => Exit::Return,
            (Some((label, counter)), _) => Exit::Jump { label, args: self.arguments(label, counter) },
        }
    }

    fn arguments(&mut self, label: Label, first: Option<Value>) -> Vec<Value> {
        let params = self.builder.kernel.labels[label].params.clone();
        let others = params[first.iter().len()..].iter().map(|&param| self.operand(self.builder.kernel.ty(param)));
        first.into_iter().chain(others).collect()
    }
}
