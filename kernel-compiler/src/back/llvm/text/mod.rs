//! Writes LLVM assembly: a module with one function, and what that function refers to.

mod lines;
mod llvm7;
mod vector;

use std::{
    collections::BTreeSet,
    fmt::{self, Display, Write},
};

use self::lines::Lines;
pub(super) use self::llvm7::Llvm7;
use crate::ir::Compare;

/// A function that is being written. Instructions go to the end of its current block.
pub(super) struct Function {
    name: String,
    /// libNVVM's dialect, or `None` for that of the LLVM that rustc has.
    llvm7: Option<Llvm7>,
    /// Each parameter's type, and the rest of its declaration.
    params: Vec<(String, String)>,
    /// The kernel's entries in `nvvm.annotations`.
    annotations: Vec<(&'static str, u32)>,
    attributes: Vec<String>,
    blocks: Vec<BlockData>,
    /// The blocks in the order in which they were first entered. Any other is left out.
    layout: Vec<Block>,
    current: Block,
    registers: u32,
    /// Lines for the module's top level.
    items: BTreeSet<String>,
    nodes: Vec<String>,
    lines: Option<Lines>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Block(usize);

#[derive(Default)]
struct BlockData {
    /// The block's phis, each with its incoming values so far.
    phis: Vec<(Operand, String)>,
    instructions: String,
    is_entered: bool,
    is_reached: bool,
}

/// A metadata node.
#[derive(Clone, Copy, Debug)]
pub(super) struct Node(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Type {
    Int(u32),
    Half,
    BFloat,
    Float,
    Double,
    /// A pointer into this address space.
    Ptr(u32),
}

/// A value. It displays with its type.
#[derive(Clone, Copy, Debug)]
pub(super) struct Operand {
    pub(super) ty: Type,
    source: Source,
}

#[derive(Clone, Copy, Debug)]
enum Source {
    Register(u32),
    Bits(u128),
}

impl Function {
    pub(super) const ENTRY: Block = Block(0);

    /// Starts a function, in its entry block. `name` must be an [`identifier`].
    pub(super) fn new(name: &str, llvm7: Option<Llvm7>) -> Self {
        Self {
            name: name.to_owned(),
            llvm7,
            params: Vec::new(),
            annotations: Vec::new(),
            attributes: Vec::new(),
            blocks: vec![BlockData { is_entered: true, is_reached: true, ..BlockData::default() }],
            layout: vec![Self::ENTRY],
            current: Self::ENTRY,
            registers: 0,
            items: BTreeSet::new(),
            nodes: Vec::new(),
            lines: None,
        }
    }

    pub(super) fn add_attribute(&mut self, attribute: impl Into<String>) {
        self.attributes.push(attribute.into());
    }

    pub(super) fn add_param(&mut self, ty: Type, attributes: impl Display) -> Operand {
        let param = self.register(ty);
        self.params.push((ty.to_string(), format!("{attributes} {}", param.bare())));
        param
    }

    /// Adds a parameter of `size` bytes, and gives a pointer of the type `ty` to it.
    pub(super) fn add_byval_param(&mut self, ty: Type, size: u64, align: u64) -> Operand {
        if self.llvm7.is_none() {
            return self.add_param(ty, format_args!("byval([{size} x i8]) align {align}"));
        }
        let (param, array) = (self.register(ty).bare(), format!("[{size} x i8]*"));
        self.params.push((array.clone(), format!("byval align {align} {param}")));
        self.compute(ty, format_args!("bitcast {array} {param} to {ty}"))
    }

    pub(super) fn is_llvm7(&self) -> bool {
        self.llvm7.is_some()
    }

    /// Adds a line to the module's top level, unless it is there.
    pub(super) fn add_item(&mut self, item: String) {
        self.items.insert(item);
    }

    pub(super) fn node(&mut self, contents: impl Display) -> Node {
        self.add_node(format!("!{{{contents}}}"))
    }

    fn add_node(&mut self, node: String) -> Node {
        self.nodes.push(node);
        Node(self.nodes.len() - 1)
    }

    /// A node that equals no other, and starts with itself, as loops and alias scopes need.
    pub(super) fn distinct_node(&mut self, contents: Option<Node>) -> Node {
        let node = Node(self.nodes.len());
        self.nodes.push(format!("distinct !{{{}}}", list([node].into_iter().chain(contents))));
        node
    }

    /// Ends the function, and gives the whole module's text.
    pub(super) fn finish(mut self, calling_convention: &str) -> String {
        self.write_annotations();
        let params = list(self.params.iter().map(|(ty, rest)| format!("{ty} {rest}")));
        let scope = self.lines.as_ref().map(|lines| format!("!dbg {}", lines.scope));
        let attributes = self.attributes.iter().cloned().chain(scope).collect::<Vec<_>>().join(" ");
        let text = fmt::from_fn(|f| {
            self.items.iter().try_for_each(|item| writeln!(f, "{item}"))?;
            writeln!(f, "define {calling_convention} void @{}({params}) {attributes} {{", self.name)?;
            for &block in &self.layout {
                writeln!(f, "b{}:", block.0)?;
                for (phi, incoming) in &self.blocks[block.0].phis {
                    writeln!(f, "  {} = phi {} {incoming}", phi.bare(), phi.ty)?;
                }
                f.write_str(&self.blocks[block.0].instructions)?;
            }
            writeln!(f, "}}")?;
            self.nodes.iter().enumerate().try_for_each(|(index, node)| writeln!(f, "!{index} = {node}"))
        })
        .to_string();
        if self.is_llvm7() { llvm7::respell_types(&text) } else { text }
    }

    fn register(&mut self, ty: Type) -> Operand {
        self.registers += 1;
        Operand { ty, source: Source::Register(self.registers) }
    }
}

/// Blocks and branches.
impl Function {
    pub(super) fn new_block(&mut self) -> Block {
        self.blocks.push(BlockData::default());
        Block(self.blocks.len() - 1)
    }

    /// Adds a phi to `block`. Every [`jump`](Self::jump) there must give it a value.
    pub(super) fn add_phi(&mut self, block: Block, ty: Type) -> Operand {
        let phi = self.register(ty);
        self.blocks[block.0].phis.push((phi, String::new()));
        phi
    }

    pub(super) fn phis(&self, block: Block) -> Vec<Operand> {
        self.blocks[block.0].phis.iter().map(|&(phi, _)| phi).collect()
    }

    /// Makes `block` the current one, and gives the one that was.
    pub(super) fn enter(&mut self, block: Block) -> Block {
        if !std::mem::replace(&mut self.blocks[block.0].is_entered, true) {
            self.layout.push(block);
        }
        std::mem::replace(&mut self.current, block)
    }

    /// Whether anything jumps to `block` so far.
    pub(super) fn is_reached(&self, block: Block) -> bool {
        self.blocks[block.0].is_reached
    }

    pub(super) fn jump(&mut self, to: Block, args: &[Operand]) {
        let target = &mut self.blocks[to.0];
        debug_assert!(target.phis.iter().map(|(phi, _)| phi.ty).eq(args.iter().map(|arg| arg.ty)));
        for ((_, incoming), arg) in target.phis.iter_mut().zip(args) {
            let separator = if target.is_reached { ", " } else { "" };
            append(incoming, format_args!("{separator}[{}, {}]", arg.bare(), self.current));
        }
        target.is_reached = true;
        self.run(format_args!("br label {to}"));
    }

    /// Branches on `cond` to two new blocks, and gives them, the one for true first.
    pub(super) fn branch(&mut self, cond: Operand) -> (Block, Block) {
        let (then, otherwise) = (self.new_block(), self.new_block());
        self.run(format_args!("br {cond}, label {then}, label {otherwise}"));
        (then, otherwise)
    }

    /// Says that the last instruction, a [`branch`](Self::branch), is almost never taken.
    pub(super) fn expect_false(&mut self) {
        let weights = self.node("!\"branch_weights\", i32 1, i32 1048575");
        self.attach("prof", weights);
    }
}

/// Instructions.
impl Function {
    /// Appends an instruction that has no result.
    pub(super) fn run(&mut self, instruction: fmt::Arguments<'_>) {
        append(&mut self.blocks[self.current.0].instructions, format_args!("  {instruction}\n"));
        if let Some(lines) = &self.lines {
            self.attach("dbg", lines.current);
        }
    }

    /// Appends an instruction whose result has the type `ty`.
    pub(super) fn compute(&mut self, ty: Type, instruction: fmt::Arguments<'_>) -> Operand {
        let result = self.register(ty);
        self.run(format_args!("{} = {instruction}", result.bare()));
        result
    }

    /// Puts metadata on the last instruction.
    pub(super) fn attach(&mut self, kind: &str, node: Node) {
        let instructions = &mut self.blocks[self.current.0].instructions;
        instructions.pop();
        append(instructions, format_args!(", !{kind} {node}\n"));
    }

    pub(super) fn binary(&mut self, opcode: &str, a: Operand, b: Operand) -> Operand {
        if self.lacks(a.ty) {
            return self.binary_of_halves(opcode, [a, b]);
        }
        self.compute(a.ty, format_args!("{opcode} {a}, {}", b.bare()))
    }

    /// Negates a float.
    pub(super) fn negate(&mut self, a: Operand) -> Operand {
        if self.is_llvm7() { self.negate_in_llvm7(a) } else { self.compute(a.ty, format_args!("fneg {a}")) }
    }

    /// Freezes a value: if it is undefined, the result is arbitrary but the same at every use.
    pub(super) fn freeze(&mut self, a: Operand) -> Operand {
        if self.is_llvm7() { self.freeze_in_llvm7(a) } else { self.compute(a.ty, format_args!("freeze {a}")) }
    }

    /// Compares two values by a `test` such as `icmp ult`.
    pub(super) fn compare(&mut self, test: &str, a: Operand, b: Operand) -> Operand {
        let [a, b] = [a, b].map(|x| if self.lacks(x.ty) { self.cast("fpext", x, Type::Float) } else { x });
        self.compute(Type::BOOL, format_args!("{test} {a}, {}", b.bare()))
    }

    pub(super) fn select(&mut self, cond: Operand, then: Operand, otherwise: Operand) -> Operand {
        self.compute(then.ty, format_args!("select {cond}, {then}, {otherwise}"))
    }

    /// Casts `a` with `opcode`, unless it has the type `to` already.
    pub(super) fn cast(&mut self, opcode: &str, a: Operand, to: Type) -> Operand {
        match opcode {
            _ if a.ty == to => a,
            "fpext" if self.lacks(a.ty) => self.extend_half(a, to),
            "fptrunc" if self.lacks(to) => self.round_to_half(a, to),
            _ => self.compute(to, format_args!("{opcode} {a} to {to}")),
        }
    }

    /// Truncates an integer, or extends it with zeros.
    pub(super) fn resize(&mut self, a: Operand, to: Type) -> Operand {
        self.cast(if to.bits() < a.ty.bits() { "trunc" } else { "zext" }, a, to)
    }

    /// A number's bits, as an integer.
    pub(super) fn bits_of(&mut self, a: Operand) -> Operand {
        self.cast("bitcast", a, Type::Int(a.ty.bits()))
    }

    /// `base + index * stride`, which may wrap.
    pub(super) fn offset(&mut self, base: Operand, index: Operand, stride: u64) -> Operand {
        let element = format_args!("[{stride} x i8]");
        let pointer = self.pointer_to(element, base);
        self.byte_pointer(base.ty, element, format_args!("getelementptr {element}, {pointer}, {index}"))
    }

    /// Gives a pointer of the type `ty` to a global array of `size` bytes.
    pub(super) fn global(&mut self, ty: Type, name: &str, size: u64) -> Operand {
        match self.llvm7 {
            None => self.compute(ty, format_args!("getelementptr i8, {ty} @{name}, i64 0")),
            Some(_) => self
                .compute(ty, format_args!("bitcast [{size} x i8] addrspace({})* @{name} to {ty}", ty.address_space())),
        }
    }

    /// Gives a pointer of the type `ty` to a new variable.
    pub(super) fn alloca(&mut self, ty: Type, size: u64, align: u32) -> Operand {
        let array = format_args!("[{size} x i8]");
        self.byte_pointer(ty, array, format_args!("alloca {array}, align {align}, addrspace({})", ty.address_space()))
    }

    pub(super) fn load(&mut self, ty: Type, address: Operand, align: u64) -> Operand {
        let address = self.pointer_to(ty, address);
        self.compute(ty, format_args!("load {ty}, {address}, align {align}"))
    }

    pub(super) fn store(&mut self, address: Operand, value: Operand, align: u64) {
        let address = self.pointer_to(value.ty, address);
        self.run(format_args!("store {value}, {address}, align {align}"));
    }

    /// Calls something that has any number of results.
    pub(super) fn call_for_each(&mut self, results: &[Type], call: &str) -> Vec<Operand> {
        match *results {
            [] => {
                self.run(format_args!("call void {call}"));
                Vec::new()
            }
            [ty] => vec![self.compute(ty, format_args!("call {ty} {call}"))],
            [first, ..] => {
                let all = format!("{{ {} }}", list(results));
                // Only its name is used, since a `Type` is never a struct.
                let whole = self.compute(first, format_args!("call {all} {call}")).bare();
                let field = |(index, &ty)| self.compute(ty, format_args!("extractvalue {all} {whole}, {index}"));
                results.iter().enumerate().map(field).collect()
            }
        }
    }

    /// Declares and calls `llvm.{name}`.
    pub(super) fn intrinsic(&mut self, name: impl Display, result: Type, args: &[Operand]) -> Operand {
        self.add_item(format!("declare {result} @llvm.{name}({})", list(args.iter().map(|arg| arg.ty))));
        self.compute(result, format_args!("call {result} @llvm.{name}({})", list(args)))
    }

    /// Calls an intrinsic that is overloaded on its first argument's type, and returns that type.
    pub(super) fn overloaded(&mut self, name: &str, args: &[Operand]) -> Operand {
        let replacement = self.llvm7.and_then(|dialect| self.replace_intrinsic(dialect, name, args));
        replacement.unwrap_or_else(|| self.intrinsic(format_args!("{name}.{}", args[0].ty.suffix()), args[0].ty, args))
    }
}

impl Type {
    pub(super) const BOOL: Type = Type::Int(1);
    pub(super) const I8: Type = Type::Int(8);
    pub(super) const I16: Type = Type::Int(16);
    pub(super) const I32: Type = Type::Int(32);
    pub(super) const I64: Type = Type::Int(64);
    pub(super) const I128: Type = Type::Int(128);

    /// A number type's width in bits.
    pub(super) fn bits(self) -> u32 {
        match self {
            Type::Int(bits) => bits,
            Type::Half | Type::BFloat => 16,
            Type::Float => 32,
            Type::Double => 64,
            Type::Ptr(_) => unreachable!("a pointer's size depends on the target"),
        }
    }

    /// A pointer type's address space.
    pub(super) fn address_space(self) -> u32 {
        let Type::Ptr(space) = self else { unreachable!("{self} is not a pointer") };
        space
    }

    /// The constant with these bits. A pointer can only be null.
    pub(super) fn constant(self, bits: impl Into<u128>) -> Operand {
        Operand { ty: self, source: Source::Bits(bits.into()) }
    }

    /// The type's spelling in the name of an overloaded intrinsic.
    pub(super) fn suffix(self) -> impl Display {
        fmt::from_fn(move |f| match self {
            Type::Int(bits) => write!(f, "i{bits}"),
            Type::BFloat => f.write_str("bf16"),
            Type::Half | Type::Float | Type::Double => write!(f, "f{}", self.bits()),
            Type::Ptr(space) => write!(f, "p{space}"),
        })
    }
}

impl Operand {
    /// Displays the operand without its type.
    pub(super) fn bare(self) -> impl Display {
        fmt::from_fn(move |f| match (self.source, self.ty) {
            (Source::Register(number), _) => write!(f, "%v{number}"),
            (Source::Bits(bits), Type::Int(_)) => write!(f, "{bits}"),
            // Unlike a float literal, this keeps every NaN and reads the same in every LLVM.
            (Source::Bits(bits), ty @ (Type::Half | Type::BFloat | Type::Float | Type::Double)) => {
                write!(f, "bitcast (i{} {bits} to {ty})", ty.bits())
            }
            (Source::Bits(_), Type::Ptr(_)) => f.write_str("null"),
        })
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.bare())
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Int(bits) => write!(f, "i{bits}"),
            Type::Half => f.write_str("half"),
            Type::BFloat => f.write_str("bfloat"),
            Type::Float => f.write_str("float"),
            Type::Double => f.write_str("double"),
            Type::Ptr(space) => write!(f, "ptr addrspace({space})"),
        }
    }
}

impl Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%b{}", self.0)
    }
}

impl Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "!{}", self.0)
    }
}

/// Spells a comparison of floats. With a NaN, only `Ne` is true.
pub(super) fn float_test(test: Compare) -> &'static str {
    match test {
        Compare::Eq => "fcmp oeq",
        Compare::Ne => "fcmp une",
        Compare::Lt => "fcmp olt",
        Compare::Le => "fcmp ole",
        Compare::Gt => "fcmp ogt",
        Compare::Ge => "fcmp oge",
    }
}

/// Escapes bytes for the inside of an LLVM string.
pub(super) fn escaped(bytes: impl Iterator<Item = u8>) -> String {
    bytes.fold(String::new(), |mut text, byte| {
        match byte {
            b' '..=b'~' if !matches!(byte, b'"' | b'\\') => text.push(byte.into()),
            _ => append(&mut text, format_args!("\\{byte:02x}")),
        }
        text
    })
}

/// Separates the items with commas.
pub(super) fn list(items: impl IntoIterator<Item: Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// A readable symbol that every assembler takes: the letters and digits of `name`, then `role`. The role keeps it clear
/// of reserved words and library functions, such as PTX's `WARP_SZ` and `malloc`.
pub(super) fn identifier(name: &str, role: impl Display) -> String {
    let mut symbol = String::new();
    for word in name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        for c in word.chars() {
            if c.is_ascii() {
                symbol.push(c);
            } else {
                append(&mut symbol, format_args!("u{:x}", u32::from(c)));
            }
        }
        symbol.push('_');
    }
    let prefix = if symbol.starts_with(|c: char| c.is_ascii_digit()) { "_" } else { "" };
    format!("{prefix}{symbol}{role}")
}

fn append(text: &mut String, more: fmt::Arguments<'_>) {
    text.write_fmt(more).expect("a string takes any text");
}
