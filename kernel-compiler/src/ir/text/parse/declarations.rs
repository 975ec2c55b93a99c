//! Parses what surrounds a kernel's body: the header before it, and the declarations after it.

use super::{BRACKETS, Mistake, PARENTHESES, Parsed, Parser, spelling};
use crate::{ir::*, source::Loc};

/// A memory or an assembly. The body names it before the text declares it, so it starts as a blank.
pub(super) struct Mention<'a, Id> {
    name: &'a str,
    id: Id,
    first_use: Loc,
    is_declared: bool,
}

/// The header.
impl Parser<'_> {
    pub(super) fn header(&mut self) -> Parsed {
        self.cursor.expect("kernel")?;
        self.builder.kernel.name = self.cursor.name(spelling::kernel_name_len)?;
        self.list(PARENTHESES, Self::param_declaration)?;
        if self.cursor.eat("block") {
            self.builder.kernel.options.block = Some(self.three_sizes()?);
        }
        if self.cursor.eat("math") {
            self.builder.kernel.options.math = self.math()?;
        }
        if self.cursor.eat("merging") {
            self.builder.kernel.merging = Some(self.merging()?);
        }
        Ok(())
    }

    fn param_declaration(&mut self) -> Parsed {
        let (at, key) = (self.cursor.at, self.param_key()?);
        if self.params.contains_key(&key) {
            return Err(Mistake::Redefined(key.0).at(at));
        }
        self.cursor.expect(":")?;
        let kind = match self.cursor.keyword(&[Access::Read, Access::Write]) {
            Ok(access) => ParamKind::Buffer { access, align: self.align()? },
            Err(_) => ParamKind::Scalar(self.scalar()?),
        };
        let id = self.builder.kernel.params.alloc(Param { name: key.0.clone(), kind });
        self.params.insert(key, id);
        Ok(())
    }

    /// Parses a use of a parameter, with its `$`.
    pub(super) fn param(&mut self) -> Parsed<ParamId> {
        let at = self.cursor.at;
        self.cursor.expect("$")?;
        let key = self.param_key()?;
        self.params.get(&key).copied().ok_or_else(|| Mistake::unknown(&format!("${}", key.0), "a parameter").at(at))
    }

    /// Parses `name`, or `name#2` for the second parameter of that name.
    fn param_key(&mut self) -> Parsed<(String, usize)> {
        let name = self.cursor.name(spelling::param_name_len)?;
        Ok((name, if self.cursor.eat("#") { self.cursor.number()? } else { 1 }))
    }

    fn math(&mut self) -> Parsed<Math> {
        if let Some((_, preset)) = spelling::MATH_PRESETS.into_iter().find(|(name, _)| self.cursor.eat(name)) {
            return Ok(preset);
        }
        let mut math = Math::STRICT;
        let mut flags = spelling::math_flags(&mut math);
        let position = |word| flags.iter().position(|&(name, _)| name == word);
        let set = self.list(BRACKETS, |parser| parser.cursor.word_as("a math option", position))?;
        for (position, (_, flag)) in flags.iter_mut().enumerate() {
            **flag = set.contains(&position);
        }
        Ok(math)
    }

    fn merging(&mut self) -> Parsed<Merging> {
        let (factors, spacing) = (self.three_sizes()?, self.cursor.keyword(&[Spacing::Adjacent, Spacing::Block])?);
        self.cursor.expect("indexing")?;
        let axes = self.list(BRACKETS, |parser| parser.cursor.keyword(&Axis::ALL))?;
        Ok(Merging { factors, spacing, indexed: Axis::ALL.map(|axis| axes.contains(&axis)) })
    }

    fn three_sizes(&mut self) -> Parsed<[u32; 3]> {
        let start = self.cursor;
        let sizes = self.list(BRACKETS, |parser| parser.cursor.number())?;
        sizes.try_into().map_err(|_| start.expected("a list of three sizes"))
    }

    fn align(&mut self) -> Parsed<u32> {
        self.cursor.expect("align")?;
        self.cursor.number()
    }
}

/// The declarations.
impl<'a> Parser<'a> {
    pub(super) fn declarations(&mut self) -> Parsed {
        self.cursor.end_statement()?;
        while !self.cursor.is_at_end() {
            self.declaration()?;
            self.cursor.end_statement()?;
        }
        all_declared(&self.memories, "@")?;
        all_declared(&self.assemblies, "assembly.")
    }

    fn declaration(&mut self) -> Parsed {
        let mut ahead = self.cursor;
        if ahead.eat("@") {
            self.memory_declaration()
        } else if self.cursor.eat("assembly") {
            self.assembly_declaration()
        } else if self.cursor.eat("axis") {
            self.axis()
        } else if self.cursor.eat("shared") {
            self.shared_slice()
        } else if self.cursor.eat("scratch") {
            let scratch = (self.cursor.keyword(&[Scratch::Log, Scratch::Grid])?, self.param()?);
            self.builder.kernel.scratch.push(scratch);
            Ok(())
        } else {
            Err(self.cursor.expected("a memory's `@`, `assembly`, `axis`, `shared slice` or `scratch`"))
        }
    }

    /// Parses a memory's name, with its `@`.
    pub(super) fn memory(&mut self) -> Parsed<MemoryId> {
        let at = self.cursor.at;
        self.cursor.expect("@")?;
        let blank = Memory { name: "".into(), at, space: Space::Local, size: 0, align: 1 };
        let name = self.cursor.word("a memory's name")?;
        Ok(mention(&mut self.memories, name, at, || self.builder.kernel.memories.alloc(blank)))
    }

    fn memory_declaration(&mut self) -> Parsed {
        let (at, id) = (self.cursor.at, self.memory()?);
        declare(&mut self.memories, id, "@", at)?;
        let name = self.cursor.backticked()?.into();
        self.cursor.expect(":")?;
        let (size, align) = self.size_and_align()?;
        self.cursor.expect(",")?;
        let space = if self.cursor.eat("local") {
            Space::Local
        } else if self.cursor.eat("shared") {
            Space::Shared
        } else if self.cursor.eat("dynamic") {
            self.cursor.expect("shared")?;
            Space::DynamicShared
        } else if self.cursor.eat("constant") {
            Space::Constant(self.list(BRACKETS, |parser| parser.cursor.number())?.into())
        } else {
            return Err(self.cursor.expected("`local`, `shared`, `dynamic shared` or `constant`"));
        };
        self.builder.kernel.memories[id] = Memory { name, at, space, size, align };
        Ok(())
    }

    fn size_and_align(&mut self) -> Parsed<(u64, u32)> {
        let size = self.cursor.number()?;
        self.cursor.expect("bytes ,")?;
        Ok((size, self.align()?))
    }

    pub(super) fn assembly(&mut self, name: &'a str, at: Loc) -> AssemblyId {
        let (code, reach) = (AssemblyCode::Template(Vec::new()), AssemblyReach::Anything);
        let blank = Assembly { code, operands: Vec::new(), reach, needs: AssemblyNeeds::default() };
        mention(&mut self.assemblies, name, at, || self.builder.kernel.assemblies.alloc(blank))
    }

    fn assembly_declaration(&mut self) -> Parsed {
        let (at, name) = (self.cursor.at, self.cursor.word("an assembly's name")?);
        let id = self.assembly(name, at);
        declare(&mut self.assemblies, id, "assembly.", at)?;
        self.cursor.expect(":")?;
        let code = self.assembly_code()?;
        let operands = self.list(PARENTHESES, |parser| {
            Ok((parser.cursor.keyword(&[Direction::In, Direction::Out, Direction::InOut])?, parser.scalar()?))
        })?;
        let reach = self.cursor.keyword(&[AssemblyReach::Pure, AssemblyReach::NoMemory]);
        let needs = AssemblyNeeds {
            architecture: self.cursor.word_as("an architecture", |word| Sm::named(word).ok()).ok(),
            ptx_version: self.cursor.eat("version").then(|| self.cursor.number()).transpose()?,
            waits: self.cursor.eat("waits"),
        };
        let reach = reach.unwrap_or(AssemblyReach::Anything);
        self.builder.kernel.assemblies[id] = Assembly { code, operands, reach, needs };
        Ok(())
    }

    fn assembly_code(&mut self) -> Parsed<AssemblyCode> {
        if self.cursor.eat("foreign") {
            return Ok(AssemblyCode::Foreign(self.cursor.string()?));
        }
        if self.cursor.eat("libdevice") {
            return Ok(AssemblyCode::Libdevice(self.cursor.string()?));
        }
        if !self.cursor.eat("ptx") {
            return Err(self.cursor.expected("`ptx`, `foreign` or `libdevice`"));
        }
        let (at, text) = (self.cursor.at, self.cursor.string()?);
        let pieces = spelling::from_template(&text);
        pieces
            .map(AssemblyCode::Template)
            .ok_or_else(|| Mistake::unknown(&text, "a format string such as `{0}`").at(at))
    }

    fn axis(&mut self) -> Parsed {
        self.cursor.expect("len")?;
        let len = self.param()?;
        self.cursor.expect(", stride")?;
        let (stride, is_inner) = (self.param()?, self.cursor.eat(","));
        if is_inner {
            self.cursor.expect("inner")?;
        }
        self.builder.kernel.axes.push(TensorAxis { len, stride, is_inner });
        Ok(())
    }

    fn shared_slice(&mut self) -> Parsed {
        self.cursor.expect("slice len")?;
        let len = self.param()?;
        self.cursor.expect(", element")?;
        let (size, align) = self.size_and_align()?;
        self.builder.kernel.shared_slices.push(SharedSlice { len, size, align });
        Ok(())
    }
}

/// Finds what `name` stands for. At its first use, `allocate` makes that.
fn mention<'a, Id: Copy>(
    known: &mut Vec<Mention<'a, Id>>,
    name: &'a str,
    at: Loc,
    allocate: impl FnOnce() -> Id,
) -> Id {
    if let Some(mention) = known.iter().find(|mention| mention.name == name) {
        return mention.id;
    }
    let id = allocate();
    known.push(Mention { name, id, first_use: at, is_declared: false });
    id
}

fn declare<Id: PartialEq>(known: &mut [Mention<'_, Id>], id: Id, prefix: &str, at: Loc) -> Parsed {
    let mention = known.iter_mut().find(|mention| mention.id == id).expect("a declaration mentions its subject");
    if std::mem::replace(&mut mention.is_declared, true) {
        return Err(Mistake::Redefined(format!("{prefix}{}", mention.name)).at(at));
    }
    Ok(())
}

fn all_declared<Id>(known: &[Mention<'_, Id>], prefix: &str) -> Parsed {
    match known.iter().find(|mention| !mention.is_declared) {
        Some(mention) => Err(Mistake::Undeclared(format!("{prefix}{}", mention.name)).at(mention.first_use)),
        None => Ok(()),
    }
}
