//! The one text form of the IR, for dumps, errors and tests. Values and labels are numbered in order of appearance.

use std::fmt::{self, Display, Write};

use la_arena::ArenaMap;

use crate::ir::*;

impl Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let params = self.params.values().map(|param| match param.kind {
            ParamKind::Scalar(ty) => format!("{}: {ty}", param.name),
            ParamKind::Buffer { access, align } => format!("{}: {} align {align}", param.name, snake_case(access)),
        });
        write!(f, "kernel {}({})", self.name, params.collect::<Vec<_>>().join(", "))?;
        if let Some(block) = self.options.block {
            write!(f, " block {block:?}")?;
        }
        if let Some(Merging { factors, spacing, .. }) = self.merging {
            write!(f, " merging {factors:?} {}", snake_case(spacing))?;
        }
        let mut printer = Printer { kernel: self, names: Names::default(), text: String::new(), depth: 0 };
        printer.body(&self.body)?;
        writeln!(f, "{}", printer.text)?;
        for (number, &id) in printer.names.memories.iter().enumerate() {
            let Memory { name, space, size, align, .. } = &self.memories[id];
            let space = match space {
                Space::Local => "local".to_owned(),
                Space::Shared => "shared".to_owned(),
                Space::DynamicShared => "dynamic shared".to_owned(),
                Space::Constant(bytes) => format!("constant {bytes:?}"),
            };
            writeln!(f, "@{number} `{name}`: {size} bytes, align {align}, {space}")?;
        }
        Ok(())
    }
}

struct Printer<'a> {
    kernel: &'a Kernel,
    names: Names,
    text: String,
    depth: usize,
}

#[derive(Default)]
struct Names {
    values: ArenaMap<Value, usize>,
    value_count: usize,
    labels: ArenaMap<Label, usize>,
    label_count: usize,
    memories: Vec<MemoryId>,
}

impl Printer<'_> {
    fn body(&mut self, body: &Body) -> fmt::Result {
        self.text += " {";
        self.depth += 1;
        for stmt in &body.stmts {
            let line = self.stmt(stmt);
            self.line(&line)?;
            if let Some(body) = stmt.body() {
                self.body(body)?;
            }
        }
        let line = self.exit(&body.exit);
        self.line(&line)?;
        if let Exit::Loop(inner) = &body.exit {
            self.body(&inner.body)?;
        }
        self.depth -= 1;
        self.line("}")
    }

    fn line(&mut self, line: &str) -> fmt::Result {
        write!(self.text, "\n{:1$}{line}", "", self.depth * 2)
    }

    fn stmt(&mut self, stmt: &Stmt) -> String {
        let mut operands = Vec::new();
        self.kernel.for_each_operand(stmt, |operand| operands.push(operand));
        let operands = self.values(&operands);
        match stmt.kind {
            StmtKind::Let(value) => match self.kernel.def(value) {
                Def::Op(op) => format!("{} = {} {operands}", self.definition(value), op_name(op)),
                def => format!("{} = {def:?}", self.definition(value)),
            },
            StmtKind::Effect { effect, result } => {
                let result = result.map(|value| self.definition(value) + " = ").unwrap_or_default();
                format!("{result}{} {operands}", effect_name(effect)).trim_end().to_owned()
            }
            StmtKind::If { .. } => format!("if {operands}"),
            StmtKind::Block { label, .. } => format!("block {}", self.label_definition(label)),
        }
    }

    fn exit(&mut self, exit: &Exit) -> String {
        let operands = self.values(exit.operands());
        match exit {
            Exit::Jump { label, .. } => format!("jump {}({operands})", self.label(*label)),
            Exit::Loop(inner) => {
                let unroll = match inner.unroll {
                    Unroll::Auto => String::new(),
                    Unroll::Full => " unroll".to_owned(),
                    Unroll::By(times) => format!(" unroll {times}"),
                };
                format!("loop {} from ({operands}){unroll}", self.label_definition(inner.label))
            }
            Exit::Return => "return".to_owned(),
            Exit::Panic { site, .. } => format!("panic {:?} ({operands})", self.kernel.panics[*site].format),
            Exit::Unreachable => "unreachable".to_owned(),
        }
    }

    fn label_definition(&mut self, label: Label) -> String {
        let params: Vec<_> = self.kernel.labels[label].params.iter().map(|&param| self.definition(param)).collect();
        format!("{}({})", self.label(label), params.join(", "))
    }

    fn label(&mut self, label: Label) -> String {
        format!("'{}", self.names.labels.entry(label).or_insert_with(|| next(&mut self.names.label_count)))
    }

    fn definition(&mut self, value: Value) -> String {
        format!("{}: {}", self.value(value), self.kernel.ty(value))
    }

    fn values(&mut self, values: &[Value]) -> String {
        values.iter().map(|&value| self.value(value)).collect::<Vec<_>>().join(", ")
    }

    fn value(&mut self, value: Value) -> String {
        let names = &mut self.names;
        match self.kernel.def(value) {
            Def::Const(constant) => constant.to_string(),
            Def::Param(param) => format!("${}", self.kernel.params[param].name),
            Def::Builtin(builtin) => snake_case(builtin),
            Def::Base(memory) => {
                let number = names.memories.iter().position(|&seen| seen == memory).unwrap_or_else(|| {
                    names.memories.push(memory);
                    names.memories.len() - 1
                });
                format!("@{number}")
            }
            Def::Op(_) | Def::Effect | Def::Label(_) => {
                format!("v{}", names.values.entry(value).or_insert_with(|| next(&mut names.value_count)))
            }
        }
    }
}

fn next(count: &mut usize) -> usize {
    *count += 1;
    *count - 1
}

fn op_name(op: Op) -> String {
    match op {
        Op::Unary(op, _) => snake_case(op),
        Op::Binary(op, ..) => snake_case(op).replace(".wraps", "").replace(".never", ".exact"),
        Op::Compare(op, ..) => snake_case(op),
        Op::Fma(..) => "fma".to_owned(),
        Op::Select { .. } => "select".to_owned(),
        Op::Convert(..) => "convert".to_owned(),
        Op::Bitcast(..) => "bitcast".to_owned(),
        Op::Offset { stride, .. } => format!("offset.{stride}"),
    }
}

fn effect_name(effect: Effect) -> String {
    match effect {
        Effect::Load { align, .. } => format!("load.{align}"),
        Effect::Store { align, .. } => format!("store.{align}"),
        Effect::Atomic { access, order, .. } => {
            let name = match access {
                Atomic::Load => "load".to_owned(),
                Atomic::Store(_) => "store".to_owned(),
                Atomic::Update(op, _) => snake_case(op),
                Atomic::CompareExchange { .. } => "compare_exchange".to_owned(),
            };
            format!("atomic.{name}.{}", snake_case(order))
        }
        Effect::Fence(_) | Effect::Barrier | Effect::WarpBarrier => snake_case(effect),
        Effect::Expect(_) => "expect".to_owned(),
        Effect::Count(_) => "count".to_owned(),
        Effect::Ballot(_) => "ballot".to_owned(),
        Effect::Assembly { id, .. } => format!("assembly.{}", id.into_raw()),
        Effect::Shuffle { mode, .. } => format!("shuffle.{}", snake_case(mode)),
    }
}

/// `ThreadIdx(X)` as `thread_idx.x`.
fn snake_case(variant: impl fmt::Debug) -> String {
    let mut text = String::new();
    for c in format!("{variant:?}").chars().filter(|&c| c != ')') {
        if c.is_uppercase() && !text.is_empty() && !text.ends_with('.') {
            text.push('_');
        }
        text.push(if c == '(' { '.' } else { c.to_ascii_lowercase() });
    }
    text
}
