//! Prints a kernel as text. Values, labels, memories and assemblies are numbered in order of appearance.

use std::fmt::{self, Display, Write};

use la_arena::ArenaMap;
use rustc_hash::FxHashMap;

use super::spelling::{self, keyword};
use crate::ir::*;

impl Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Names { params: param_names(self), ..Names::default() };
        let mut printer = Printer { kernel: self, names, text: String::new(), depth: 0 };
        printer.header()?;
        printer.body(&self.body)?;
        printer.declarations()?;
        writeln!(f, "{}", printer.text)
    }
}

struct Printer<'a> {
    kernel: &'a Kernel,
    names: Names,
    text: String,
    /// How many bodies are open.
    depth: usize,
}

/// The names and the numbers that have been given so far.
#[derive(Default)]
struct Names {
    params: ArenaMap<ParamId, String>,
    values: ArenaMap<Value, usize>,
    value_count: usize,
    labels: ArenaMap<Label, usize>,
    label_count: usize,
    memories: Vec<MemoryId>,
    assemblies: Vec<AssemblyId>,
}

/// What surrounds the body.
impl Printer<'_> {
    fn header(&mut self) -> fmt::Result {
        let (kernel, text) = (self.kernel, &mut self.text);
        let params = kernel.params.iter().map(|(id, param)| match param.kind {
            ParamKind::Scalar(ty) => format!("{}: {ty}", self.names.params[id]),
            ParamKind::Buffer { access, align } => {
                format!("{}: {} align {align}", self.names.params[id], keyword(access))
            }
        });
        write!(text, "kernel {}({})", spelling::name(&kernel.name, spelling::kernel_name_len), list(params))?;
        if let Some(block) = kernel.options.block {
            write!(text, " block {block:?}")?;
        }
        if kernel.options.math != Math::default() {
            write!(text, " math {}", math(kernel.options.math))?;
        }
        if let Some(Merging { factors, spacing, indexed }) = kernel.merging {
            let axes = Axis::ALL.into_iter().filter(|&axis| indexed[axis as usize]).map(keyword);
            write!(text, " merging {factors:?} {} indexing [{}]", keyword(spacing), list(axes))?;
        }
        Ok(())
    }

    fn declarations(&mut self) -> fmt::Result {
        let (kernel, text, Names { params, memories, assemblies, .. }) = (self.kernel, &mut self.text, &self.names);
        for (number, &id) in memories.iter().enumerate() {
            write!(text, "\n@{number} {}", memory(&kernel.memories[id]))?;
        }
        for (number, &id) in assemblies.iter().enumerate() {
            write!(text, "\nassembly {number}: {}", assembly(&kernel.assemblies[id]))?;
        }
        for &TensorAxis { len, stride, is_inner } in &kernel.axes {
            let inner = if is_inner { ", inner" } else { "" };
            write!(text, "\naxis len ${}, stride ${}{inner}", params[len], params[stride])?;
        }
        for &SharedSlice { len, size, align } in &kernel.shared_slices {
            write!(text, "\nshared slice len ${}, element {size} bytes, align {align}", params[len])?;
        }
        for &(kind, param) in &kernel.scratch {
            write!(text, "\nscratch {} ${}", keyword(kind), params[param])?;
        }
        Ok(())
    }
}

/// The body.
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
                format!("{result}{} {operands}", self.effect_name(effect)).trim_end().to_owned()
            }
            StmtKind::If { .. } => format!("if {operands}"),
            StmtKind::Block { label, .. } if self.kernel.labels[label].is_meeting => {
                format!("block meeting {}", self.label_definition(label))
            }
            StmtKind::Block { label, .. } => format!("block {}", self.label_definition(label)),
        }
    }

    fn effect_name(&mut self, effect: Effect) -> String {
        match effect {
            Effect::Load { align, .. } => format!("load.{align}"),
            Effect::Store { align, .. } => format!("store.{align}"),
            Effect::Atomic { access, order, .. } => {
                let name = match access {
                    Atomic::Load => "load".to_owned(),
                    Atomic::Store(_) => "store".to_owned(),
                    Atomic::Update(op, _) => keyword(op),
                    Atomic::CompareExchange { .. } => "compare_exchange".to_owned(),
                };
                format!("atomic.{name}.{}", keyword(order))
            }
            Effect::Fence(_) | Effect::Barrier | Effect::WarpBarrier => keyword(effect),
            Effect::Expect(Expectation::True(_)) => "expect".to_owned(),
            Effect::Expect(Expectation::InBounds { .. }) => "expect.in_bounds".to_owned(),
            Effect::Expect(Expectation::NoOverflow(op, ..)) => format!("expect.no_overflow.{}", keyword(op)),
            Effect::Count(_) => "count".to_owned(),
            Effect::Ballot(_) => "ballot".to_owned(),
            Effect::Assembly { id, .. } => format!("assembly.{}", number_in(&mut self.names.assemblies, id)),
            Effect::Shuffle { mode, .. } => format!("shuffle.{}", keyword(mode)),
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
            Exit::Panic { site, .. } => match &self.kernel.panics[*site] {
                PanicSite { kind: PanicKind::Bounds, format, .. } => format!("panic.bounds {format:?} ({operands})"),
                PanicSite { kind: PanicKind::Other, format, .. } => format!("panic {format:?} ({operands})"),
            },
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
        list(values.iter().map(|&value| self.value(value)))
    }

    fn value(&mut self, value: Value) -> String {
        let names = &mut self.names;
        match self.kernel.def(value) {
            Def::Const(constant) => spelling::literal(constant),
            Def::Param(param) => format!("${}", names.params[param]),
            Def::Builtin(builtin) => keyword(builtin),
            Def::Base(memory) => format!("@{}", number_in(&mut names.memories, memory)),
            Def::Op(_) | Def::Effect | Def::Label(_) => {
                format!("v{}", names.values.entry(value).or_insert_with(|| next(&mut names.value_count)))
            }
        }
    }
}

fn op_name(op: Op) -> String {
    match op {
        Op::Unary(op, _) => op.declaration().name.to_owned(),
        Op::Binary(op, ..) => op.declaration().name.to_owned(),
        Op::Compare(op, ..) => keyword(op),
        Op::Fma(..) => "fma".to_owned(),
        Op::Select { .. } => "select".to_owned(),
        Op::Convert(..) => "convert".to_owned(),
        Op::Bitcast(..) => "bitcast".to_owned(),
        Op::Offset { stride, .. } => format!("offset.{stride}"),
    }
}

/// Spells each parameter's name. The second one that is called `x` becomes `x#2`.
fn param_names(kernel: &Kernel) -> ArenaMap<ParamId, String> {
    let (mut names, mut counts) = (ArenaMap::new(), FxHashMap::default());
    for (id, param) in kernel.params.iter() {
        let name = spelling::name(&param.name, spelling::param_name_len);
        let earlier = next(counts.entry(&param.name).or_default());
        names.insert(id, if earlier == 0 { name } else { format!("{name}#{}", earlier + 1) });
    }
    names
}

fn math(mut math: Math) -> String {
    if let Some((name, _)) = spelling::MATH_PRESETS.into_iter().find(|&(_, preset)| preset == math) {
        return name.to_owned();
    }
    let set = spelling::math_flags(&mut math).into_iter().filter(|(_, flag)| **flag);
    format!("[{}]", list(set.map(|(name, _)| name.to_owned())))
}

fn memory(Memory { name, space, size, align, at: _ }: &Memory) -> String {
    let space = match space {
        Space::Local => "local".to_owned(),
        Space::Shared => "shared".to_owned(),
        Space::DynamicShared => "dynamic shared".to_owned(),
        Space::Constant(bytes) => format!("constant {bytes:?}"),
    };
    format!("`{name}`: {size} bytes, align {align}, {space}")
}

fn assembly(Assembly { code, operands, reach, needs }: &Assembly) -> String {
    let mut words = vec![
        match code {
            AssemblyCode::Template(pieces) => format!("ptx {:?}", spelling::template(pieces)),
            AssemblyCode::Foreign(symbol) => format!("foreign {symbol:?}"),
            AssemblyCode::Libdevice(function) => format!("libdevice {function:?}"),
        },
        format!("({})", list(operands.iter().map(|(direction, ty)| format!("{} {ty}", keyword(direction))))),
    ];
    words.extend((*reach != AssemblyReach::Anything).then(|| keyword(reach)));
    words.extend(needs.architecture.map(|sm| sm.to_string()));
    words.extend(needs.ptx_version.map(|version| format!("version {version}")));
    words.extend(needs.waits.then(|| "waits".to_owned()));
    words.join(" ")
}

fn list(items: impl Iterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}

/// Finds the position of `id` among those seen so far, and adds it if it is new.
fn number_in<Id: PartialEq>(seen: &mut Vec<Id>, id: Id) -> usize {
    seen.iter().position(|other| *other == id).unwrap_or_else(|| {
        seen.push(id);
        seen.len() - 1
    })
}

fn next(count: &mut usize) -> usize {
    *count += 1;
    *count - 1
}
