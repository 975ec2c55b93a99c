//! Parses the IR's text. This file has the statements, their operands and the control flow.

mod cursor;
mod declarations;
mod instruction;

use std::str::FromStr;

use rustc_hash::FxHashMap;

pub use self::cursor::{Mistake, ParseError};
use self::{
    cursor::{Cursor, Parsed},
    declarations::Mention,
};
use super::spelling;
use crate::{ir::*, source::Loc};

const PARENTHESES: [&str; 2] = ["(", ")"];
const BRACKETS: [&str; 2] = ["[", "]"];

impl FromStr for Kernel {
    type Err = ParseError;

    fn from_str(text: &str) -> Parsed<Self> {
        let cursor = Cursor::new(text);
        let mut parser = Parser {
            builder: Builder::new(Kernel::new(String::new(), cursor.at, Options::default())),
            cursor,
            params: FxHashMap::default(),
            values: FxHashMap::default(),
            labels: FxHashMap::default(),
            memories: Vec::new(),
            assemblies: Vec::new(),
        };
        parser.header()?;
        let body = parser.body()?;
        parser.declarations()?;
        Ok(Kernel { body, ..parser.builder.kernel })
    }
}

/// A kernel so far, and what each name in its text has been found to mean.
struct Parser<'a> {
    cursor: Cursor<'a>,
    builder: Builder,
    /// Parameters may share a name, so the key also says which of those it is, from 1.
    params: FxHashMap<(String, usize), ParamId>,
    values: FxHashMap<&'a str, Value>,
    labels: FxHashMap<&'a str, Label>,
    memories: Vec<Mention<'a, MemoryId>>,
    assemblies: Vec<Mention<'a, AssemblyId>>,
}

impl<'a> Parser<'a> {
    /// Parses statements and an exit between braces.
    fn body(&mut self) -> Parsed<Body> {
        self.cursor.expect("{")?;
        self.cursor.skip_lines();
        self.builder.open();
        let exit = loop {
            let at = self.cursor.at;
            if let Some(exit) = self.exit()? {
                break exit;
            }
            let kind = self.stmt()?;
            self.builder.at = at;
            self.builder.push(kind);
            self.cursor.end_statement()?;
        };
        self.cursor.end_statement()?;
        if !self.cursor.eat("}") {
            return Err(self.cursor.expected("`}`, since the body has ended"));
        }
        Ok(self.builder.close(exit))
    }

    fn stmt(&mut self) -> Parsed<StmtKind> {
        if self.cursor.eat("if") {
            return Ok(StmtKind::If { cond: self.operand()?, body: self.body()? });
        }
        if self.cursor.eat("block") {
            let (is_meeting, label) = (self.cursor.eat("meeting"), self.label_definition()?);
            self.builder.kernel.labels[label].is_meeting = is_meeting;
            return Ok(StmtKind::Block { label, body: self.body()? });
        }
        let mut ahead = self.cursor;
        ahead.word("a statement, or the `jump`, `loop`, `return`, `panic` or `unreachable` that ends a body")?;
        if !ahead.eat(":") {
            return self.instruction(None);
        }
        let result = self.typed_name()?;
        self.cursor.expect("=")?;
        self.instruction(Some(result))
    }

    /// Parses an exit, if one is next.
    fn exit(&mut self) -> Parsed<Option<Exit>> {
        let at = self.cursor.at;
        Ok(Some(if self.cursor.eat("jump") {
            Exit::Jump { label: self.label()?, args: self.list(PARENTHESES, Self::operand)? }
        } else if self.cursor.eat("loop") {
            self.loop_exit(at)?
        } else if self.cursor.eat("panic") {
            self.panic(PanicKind::Other, at)?
        } else if self.cursor.eat("panic.bounds") {
            self.panic(PanicKind::Bounds, at)?
        } else if self.cursor.eat("return") {
            Exit::Return
        } else if self.cursor.eat("unreachable") {
            Exit::Unreachable
        } else {
            return Ok(None);
        }))
    }

    fn loop_exit(&mut self, at: Loc) -> Parsed<Exit> {
        let label = self.label_definition()?;
        self.cursor.expect("from")?;
        let init = self.list(PARENTHESES, Self::operand)?;
        let unroll = if self.cursor.eat("unroll") {
            self.cursor.number().map_or(Unroll::Full, Unroll::By)
        } else {
            Unroll::Auto
        };
        Ok(Exit::Loop(Box::new(Loop { label, init, unroll, body: self.body()?, at })))
    }

    /// Parses the rest of a panic, which gets a site of its own.
    fn panic(&mut self, kind: PanicKind, at: Loc) -> Parsed<Exit> {
        let (format, values) = (self.cursor.string()?.into(), self.list(PARENTHESES, Self::operand)?);
        let kernel = &mut self.builder.kernel;
        let position_len = if kernel.merging.is_some() { Merging::POSITION } else { 0 };
        let reported = &values[..values.len().saturating_sub(position_len)];
        let site = PanicSite { at, kind, format, values: reported.iter().map(|&value| kernel.ty(value)).collect() };
        Ok(Exit::Panic { site: kernel.panics.alloc(site), values })
    }

    fn label(&mut self) -> Parsed<Label> {
        let (at, name) = (self.cursor.at, self.label_name()?);
        self.labels
            .get(name)
            .copied()
            .ok_or_else(|| Mistake::unknown(&format!("'{name}"), "a label defined above").at(at))
    }

    /// Parses a new label and its parameters.
    fn label_definition(&mut self) -> Parsed<Label> {
        let (at, name, label) = (self.cursor.at, self.label_name()?, self.builder.kernel.new_label());
        if self.labels.insert(name, label).is_some() {
            return Err(Mistake::Redefined(format!("'{name}")).at(at));
        }
        self.list(PARENTHESES, |parser| {
            let (name, ty) = parser.typed_name()?;
            parser.values.insert(name, parser.builder.kernel.add_label_param(label, ty));
            Ok(())
        })?;
        Ok(label)
    }

    fn label_name(&mut self) -> Parsed<&'a str> {
        self.cursor.expect("'")?;
        self.cursor.word("a label's name")
    }

    /// Parses `name: type`, for a value that is about to be defined.
    fn typed_name(&mut self) -> Parsed<(&'a str, Scalar)> {
        let (at, name) = (self.cursor.at, self.cursor.word("a value's name")?);
        if self.values.contains_key(name) || ambient_value(name).is_some() {
            return Err(Mistake::Redefined(name.to_owned()).at(at));
        }
        self.cursor.expect(":")?;
        Ok((name, self.scalar()?))
    }

    fn scalar(&mut self) -> Parsed<Scalar> {
        self.cursor.word_as("a type", |word| Scalar::ALL.into_iter().find(|ty| ty.name() == word))
    }

    fn operand(&mut self) -> Parsed<Value> {
        let mut ahead = self.cursor;
        if ahead.eat("$") {
            let param = self.param()?;
            return Ok(self.builder.kernel.param(param));
        }
        if ahead.eat("@") {
            let memory = self.memory()?;
            return Ok(self.builder.kernel.base(memory));
        }
        let (at, word) = (self.cursor.at, self.cursor.word("an operand")?);
        if let Some(&value) = self.values.get(word) {
            return Ok(value);
        }
        let unknown =
            || Mistake::unknown(word, "a value defined above, a built-in or a constant such as `1u32`").at(at);
        let ValueData { ty, def } = ambient_value(word).ok_or_else(unknown)?;
        Ok(self.builder.kernel.intern(ty, def))
    }

    /// Parses items with commas between them, inside a pair of brackets.
    fn list<T>(&mut self, [open, close]: [&str; 2], mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.cursor.expect(open)?;
        let mut items = Vec::new();
        while !self.cursor.eat(close) {
            if !items.is_empty() && !self.cursor.eat(",") {
                return Err(self.cursor.expected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }
}

/// Finds the constant or the built-in that `word` spells.
fn ambient_value(word: &str) -> Option<ValueData> {
    if let Some(constant) = spelling::from_literal(word) {
        return Some(ValueData { ty: constant.ty(), def: Def::Const(constant) });
    }
    let builtin = spelling::from_keyword(Builtin::all(), word)?;
    Some(ValueData { ty: Scalar::U32, def: Def::Builtin(builtin) })
}
