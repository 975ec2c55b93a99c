//! What one thread does, as Rust statements. The IR's blocks and loops are Rust's labelled ones.

use la_arena::ArenaMap;
use rustc_hash::FxHashSet;

use super::{
    declaration,
    expression::{Operand, flushing_operation, operation, type_name},
    rows,
};
use crate::{
    analysis::{
        provenance::{Origin, Provenance},
        rows::Rows,
        wait_loops,
    },
    back::embed::lines,
    ir::*,
    source::Loc,
};

/// The body of a closure or an `async` block.
#[derive(Default)]
pub(super) struct ThreadCode {
    pub(super) code: String,
    /// The ambient values that the code uses. The caller declares those that are not constants.
    pub(super) ambient: ArenaMap<Value, ()>,
    /// The barriers and warp operations, by the numbers that the code gives them.
    pub(super) waits: Vec<Loc>,
    /// The position of the first `ptx!`. The CPU cannot run a kernel that has one.
    pub(super) assembly: Option<Loc>,
}

pub(super) struct BodyWriter<'a> {
    kernel: &'a Kernel,
    provenance: &'a Provenance,
    /// Set if threads run in rows. The code may then use `k` and `fast`, which `Block::in_rows` explains.
    rows: Option<&'a Rows<'a>>,
    used: ArenaMap<Value, ()>,
    /// The loops around the statement being written.
    loops: Vec<Label>,
    /// The loops that may be waiting for a thread that has panicked.
    polling: FxHashSet<Label>,
    /// The blocks that some jump so far leaves.
    left: ArenaMap<Label, ()>,
    out: ThreadCode,
}

impl<'a> BodyWriter<'a> {
    pub(super) fn write(kernel: &'a Kernel, provenance: &'a Provenance, rows: Option<&'a Rows<'a>>) -> ThreadCode {
        let out = ThreadCode::default();
        let mut writer = Self {
            kernel,
            provenance,
            rows,
            used: kernel.used_values(),
            loops: Vec::new(),
            polling: wait_loops::loops_to_poll(kernel, provenance),
            left: ArenaMap::new(),
            out,
        };
        writer.body(&kernel.body);
        writer.out
    }

    fn body(&mut self, body: &Body) {
        for stmt in &body.stmts {
            self.out.code += &lines::mark(stmt.at);
            match stmt.kind {
                StmtKind::Let(value) if self.rows.is_some_and(|rows| rows.steady.contains(&value)) => {
                    self.statement(Some(value), &rows::steady(self.kernel, value));
                }
                StmtKind::Let(value) => {
                    let Def::Op(op) = self.kernel.def(value) else { unreachable!("the kernel is verified") };
                    let op = op.map(|operand| self.operand(operand));
                    let write = if self.kernel.options.math.ftz { flushing_operation } else { operation };
                    let is_native = |ty| ty == Scalar::F64 || ty == Scalar::F32 && !self.kernel.options.math.ftz;
                    let expression = match op {
                        Op::Fma(a, b, c) if self.rows.is_some() && is_native(a.ty) => {
                            format!("fma_in_row_{}({a}, {b}, {c}, fast)", type_name(a.ty))
                        }
                        _ => write(op),
                    };
                    // The operands settle its type, and writing that would cost rustc time.
                    emit!(self.out.code, "let {} = {expression};", Operand::new(self.kernel, value));
                }
                StmtKind::Effect { effect, result } => self.effect(effect, result, stmt.at),
                StmtKind::If { cond, ref body } => {
                    let cond = self.operand(cond);
                    emit!(self.out.code, "if {cond} {{");
                    self.body(body);
                    emit!(self.out.code, "}}");
                }
                StmtKind::Block { label, ref body } => {
                    self.block(label, body);
                    // What follows is dead, and rustc warns about that even in a macro's output.
                    if !self.left.contains_idx(label) {
                        return;
                    }
                }
            }
        }
        self.exit(&body.exit);
    }

    fn block(&mut self, label: Label, body: &Body) {
        for &param in &self.kernel.labels[label].params {
            emit!(self.out.code, "let {};", declaration(self.kernel, param));
        }
        emit!(self.out.code, "'l{}: {{", number(label));
        self.body(body);
        emit!(self.out.code, "}}");
    }

    fn exit(&mut self, exit: &Exit) {
        match exit {
            Exit::Jump { label, args } => self.jump(*label, args),
            Exit::Loop(inner) => {
                self.out.code += &lines::mark(inner.at);
                for (&param, &init) in self.kernel.labels[inner.label].params.iter().zip(&inner.init) {
                    let init = self.operand(init);
                    emit!(self.out.code, "let mut {} = {init};", declaration(self.kernel, param));
                }
                emit!(self.out.code, "'l{}: loop {{", number(inner.label));
                if self.polling.contains(&inner.label) {
                    emit!(self.out.code, "if t.waits_in_vain() {{ return; }}");
                }
                self.loops.push(inner.label);
                self.body(&inner.body);
                self.loops.pop();
                emit!(self.out.code, "}}");
            }
            Exit::Return | Exit::Unreachable => emit!(self.out.code, "return;"),
            Exit::Panic { site, values } => {
                let values: Vec<_> = values.iter().map(|&value| self.operand(value).bits()).collect();
                emit!(self.out.code, "return t.panic({}, &[{}]);", number(*site), values.join(", "));
            }
        }
    }

    fn jump(&mut self, label: Label, args: &[Value]) {
        let kernel = self.kernel;
        let moves = || kernel.labels[label].params.iter().zip(args).filter(|(param, arg)| param != arg);
        // A loop's parameter may be another's argument, so those are all read before any is assigned.
        let is_param = |arg: Value| kernel.def(arg) == Def::Label(label);
        for (&param, &arg) in moves().filter(|&(_, &arg)| is_param(arg)) {
            emit!(self.out.code, "let next{} = v{};", number(param), number(arg));
        }
        for (&param, &arg) in moves() {
            let source = if is_param(arg) { format!("next{}", number(param)) } else { self.operand(arg).to_string() };
            emit!(self.out.code, "v{} = {source};", number(param));
        }
        if self.loops.contains(&label) {
            emit!(self.out.code, "continue 'l{};", number(label));
        } else {
            self.left.insert(label, ());
            emit!(self.out.code, "break 'l{};", number(label));
        }
    }

    fn effect(&mut self, effect: Effect, result: Option<Value>, at: Loc) {
        match effect {
            Effect::Load { address, align: _ } => {
                let arguments = self.operand(address).to_string();
                self.statement(result, &self.access(address, ["read", "load"], &arguments));
            }
            Effect::Store { address, value, align: _ } => {
                let arguments = format!("{}, {}", self.operand(address), self.operand(value));
                self.statement(None, &self.access(address, ["write", "store"], &arguments));
            }
            Effect::Atomic { access, address, order } => self.atomic(access, address, order, result),
            Effect::Fence(order) => self.statement(None, &format!("fence({})", ordering(order))),
            Effect::Expect(_) => {}
            Effect::Assembly { .. } => self.out.assembly = self.out.assembly.or(Some(at)),
            Effect::Count(vote) | Effect::Ballot(vote) => {
                let vote = self.operand(vote);
                self.wait(if effect.is_barrier() { "count" } else { "ballot" }, &format!(", {vote}"), at);
                self.statement(result, "Scalar::narrow(t.received())");
            }
            Effect::Barrier => self.wait("barrier", "", at),
            Effect::WarpBarrier => self.wait("warp_barrier", "", at),
            Effect::Shuffle { mode, value, lane } => {
                let (value, lane) = (self.operand(value), self.operand(lane));
                let relative = match mode {
                    Shuffle::Index => "",
                    Shuffle::Up => "t.lane() as i64 -",
                    Shuffle::Down => "t.lane() as i64 +",
                    Shuffle::Xor => "t.lane() as i64 ^",
                };
                self.wait("shuffle", &format!(", {}, {relative} {lane} as i64", value.bits()), at);
                self.statement(result, "Scalar::narrow(t.received())");
            }
        }
    }

    fn atomic(&mut self, access: Atomic, address: Value, order: MemoryOrder, result: Option<Value>) {
        let (address, order) = (self.operand(address), ordering(order));
        let call = match access.map(|operand| self.operand(operand)) {
            Atomic::Load => format!("load({order})"),
            Atomic::Store(value) => format!("store({value}, {order})"),
            Atomic::Update(op, value) => format!("{}({value}, {order})", op.method()),
            Atomic::CompareExchange { expected, new } => format!("__exchange_if({expected}, {new}, {order})"),
        };
        let ty = type_name(self.kernel.ty(access.written().or(result).expect("it reads or writes")));
        self.statement(result, &format!("atomic::<{ty}>({address}).{call}"));
        // The loop may be waiting for a thread of this block, which runs only when this one pauses.
        if !self.loops.is_empty() && result.is_some_and(|result| self.used.contains_idx(result)) {
            self.pause("give_way()");
        }
    }

    /// Writes a load or a store. One worker runs a whole block, so only the buffers that the kernel writes can race.
    fn access(&self, address: Value, [plain, racing]: [&str; 2], arguments: &str) -> String {
        let is_safe = |origin: Origin| matches!(origin, Origin::Memory(_)) || origin.is_read_only(self.kernel);
        let owned_ranges = self.rows.map_or(&[][..], |rows| &rows.owned_ranges);
        let is_owned = |origin| owned_ranges.iter().any(|it| origin == Origin::Buffer(it.buffer));
        match self.provenance.origins(address) {
            origins if origins.all(is_safe) => format!("Scalar::{plain}({arguments})"),
            origins if origins.all(|origin| is_safe(origin) || is_owned(origin)) => {
                format!("if fast {{ Scalar::{plain}({arguments}) }} else {{ Scalar::{racing}({arguments}) }}")
            }
            _ => format!("Scalar::{racing}({arguments})"),
        }
    }

    fn wait(&mut self, method: &str, more_arguments: &str, at: Loc) {
        self.pause(&format!("{method}({}{more_arguments})", self.out.waits.len()));
        self.out.waits.push(at);
    }

    fn pause(&mut self, call: &str) {
        assert!(self.rows.is_none(), "`may_pause` foresees every pause");
        emit!(self.out.code, "t.{call}.await;");
    }

    fn statement(&mut self, result: Option<Value>, expression: &str) {
        match result {
            Some(value) => emit!(self.out.code, "let {} = {expression};", declaration(self.kernel, value)),
            None => emit!(self.out.code, "{expression};"),
        }
    }

    fn operand(&mut self, value: Value) -> Operand {
        if self.kernel.def(value).is_ambient() {
            self.out.ambient.insert(value, ());
        }
        Operand::new(self.kernel, value)
    }
}

/// Whether the kernel's CPU code has an `.await`, so that its threads must run as coroutines.
pub(super) fn may_pause(kernel: &Kernel) -> bool {
    let (used, mut pauses) = (kernel.used_values(), false);
    kernel.body.walk(&mut |body| {
        pauses |=
            body.stmts.iter().any(|it| matches!(it.kind, StmtKind::Effect { effect, .. } if effect.is_convergent()));
        if let Exit::Loop(inner) = &body.exit {
            inner.body.for_each_stmt(&mut |stmt| {
                if let StmtKind::Effect { effect: Effect::Atomic { .. }, result: Some(result) } = stmt.kind {
                    pauses |= used.contains_idx(result);
                }
            });
        }
    });
    pauses
}

fn number<T>(index: la_arena::Idx<T>) -> u32 {
    index.into_raw().into_u32()
}

fn ordering(order: MemoryOrder) -> &'static str {
    match order {
        MemoryOrder::Relaxed => "Relaxed",
        MemoryOrder::Release => "Release",
        MemoryOrder::Acquire => "Acquire",
        MemoryOrder::AcqRel => "AcqRel",
        MemoryOrder::SeqCst => "SeqCst",
    }
}
