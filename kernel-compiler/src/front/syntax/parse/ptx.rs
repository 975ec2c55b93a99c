//! `ptx!`, whose syntax is that of std's `asm!`.

use syn::{
    Token,
    ext::IdentExt,
    parse::{Parse, ParseStream},
    punctuated::Punctuated,
};

use super::Parser;
use crate::{
    front::{
        error::{Refusal, Result},
        syntax::ast::*,
        types::ty::Mutability,
    },
    ir::{AssemblyNeeds, AssemblyReach, Direction, Sm, TemplatePiece},
    source::Loc,
};

const USAGE: &str = "expected a string, `in(reg) value`, `out(reg) place`, `inout(reg) place`, `const value`, \
                     or `options` with `nomem`, `pure, nomem`, `waits`, an architecture such as `sm_89`, or a \
                     version such as `ptx_8_4`";

enum Argument {
    Line(String),
    Operand(Option<syn::Ident>, Operand, Box<syn::Expr>),
    Options(AssemblyReach, AssemblyNeeds),
}

impl Parse for Argument {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        if input.peek(syn::LitStr) {
            return Ok(Self::Line(input.parse::<syn::LitStr>()?.value()));
        }
        if input.peek2(Token![!]) && input.fork().parse::<syn::Ident>().is_ok_and(|name| name == "concat") {
            let parts =
                input.parse::<syn::Macro>()?.parse_body_with(Punctuated::<syn::LitStr, Token![,]>::parse_terminated)?;
            return Ok(Self::Line(parts.iter().map(syn::LitStr::value).collect()));
        }
        let name = input.peek2(Token![=]).then(|| input.parse()).transpose()?;
        input.parse::<Option<Token![=]>>()?;
        let keyword = input.call(syn::Ident::parse_any)?;
        if keyword == "const" {
            return Ok(Self::Operand(name, Operand::Const, input.parse()?));
        }
        let inside;
        syn::parenthesized!(inside in input);
        let words = Punctuated::<syn::Ident, Token![,]>::parse_terminated(&inside)?;
        let mut words: Vec<_> = words.iter().map(ToString::to_string).collect();
        let mut needs = AssemblyNeeds::default();
        if keyword == "options" {
            needs.architecture = take(&mut words, |word| Sm::named(word).ok());
            needs.ptx_version = take(&mut words, ptx_version);
            needs.waits = take(&mut words, |word| (word == "waits").then_some(())).is_some();
        }
        let direction = match (&*keyword.to_string(), &*words.join(" ")) {
            ("in", "reg") => Direction::In,
            ("out", "reg") => Direction::Out,
            ("inout", "reg") => Direction::InOut,
            ("options", "") => return Ok(Self::Options(AssemblyReach::Anything, needs)),
            ("options", "nomem") => return Ok(Self::Options(AssemblyReach::NoMemory, needs)),
            ("options", "pure nomem" | "nomem pure") => return Ok(Self::Options(AssemblyReach::Pure, needs)),
            _ => return Err(syn::Error::new(keyword.span(), USAGE)),
        };
        Ok(Self::Operand(name, Operand::Register(direction), input.parse()?))
    }
}

/// Removes the first of `words` that `read` understands, and gives its meaning.
fn take<T>(words: &mut Vec<String>, read: impl Fn(&str) -> Option<T>) -> Option<T> {
    let (position, meaning) = words.iter().enumerate().find_map(|(position, word)| Some((position, read(word)?)))?;
    words.remove(position);
    Some(meaning)
}

/// Reads `ptx_8_4` as 84.
fn ptx_version(word: &str) -> Option<u32> {
    let (major, minor) = word.strip_prefix("ptx_")?.split_once('_')?;
    let (major, minor) = (major.parse::<u8>().ok()?, minor.parse::<u32>().ok().filter(|&minor| minor < 10)?);
    Some(10 * u32::from(major) + minor)
}

impl Parser<'_> {
    /// Desugars `ptx!` into `{ let (a, b) = Ptx(inputs); first = a; second = b; }`.
    pub(super) fn ptx(&mut self, mac: &syn::Macro, at: Loc) -> Result<Expr> {
        let arguments = self.syntax(mac.parse_body_with(Punctuated::<Argument, Token![,]>::parse_terminated))?;
        let (mut lines, mut names, mut operands, mut reach) = (vec![], vec![], vec![], AssemblyReach::Anything);
        let (mut stmts, mut inputs, mut results, mut assignments) = (vec![], vec![], vec![], vec![]);
        let mut needs = AssemblyNeeds::default();
        let declare = |pat, init| Stmt::Let { pat: Box::new(pat), ty: Type::Infer, init: Some(init), otherwise: None };
        for argument in arguments {
            match argument {
                Argument::Line(line) => lines.push(line),
                Argument::Options(promised, needed) => (reach, needs) = (promised, needed),
                Argument::Operand(name, operand, expr) => {
                    names.push(name);
                    operands.push(operand);
                    let mut place = self.boxed(&expr)?;
                    if !operand.is_written() {
                        inputs.push(*place);
                        continue;
                    }
                    if operand.is_read() {
                        // So that the place is evaluated once.
                        let local = self.new_local("".into(), at, false);
                        let pat = Pat { kind: PatKind::Bind { local, by_ref: None, is_mut: false, inner: None }, at };
                        stmts.push(declare(pat, Box::new(ExprKind::Borrow(Mutability::Mutable, place).at(at))));
                        let behind = || ExprKind::Deref(Box::new(ExprKind::Local(local).at(at))).at(at);
                        inputs.push(behind());
                        place = Box::new(behind());
                    }
                    let (pat, result) = self.temporary(at, false);
                    results.push(pat);
                    let expr = ExprKind::Assign(place, Box::new(result)).at(at);
                    assignments.push(Stmt::Expr { expr, has_semicolon: true });
                }
            }
        }
        let template = template(&lines.join("\n"), &names).map_err(|why| why.at(at))?;
        let results = Pat { kind: PatKind::Tuple { path: None, fields: results, gap: None }, at };
        stmts.push(declare(
            results,
            Box::new(ExprKind::Ptx(Ptx { template, operands, reach, needs }.into(), inputs).at(at)),
        ));
        stmts.extend(assignments);
        Ok(ExprKind::Block { label: None, stmts, tail: None }.at(at))
    }
}

/// Parses the template. `names` has an entry for each operand.
fn template(mut text: &str, names: &[Option<syn::Ident>]) -> std::result::Result<Vec<TemplatePiece>, Refusal> {
    let (mut pieces, mut positions) = (Vec::new(), 0..);
    while let Some(start) = text.find(['{', '}']) {
        let (brace, after) = text[start..].split_at(1);
        if let Some(after) = after.strip_prefix(brace) {
            pieces.push(TemplatePiece::Text(text[..=start].to_owned()));
            text = after;
            continue;
        }
        let placeholder = after.split_once('}').filter(|_| brace == "{");
        let (name, after) = placeholder.ok_or_else(|| Refusal::PtxPlaceholder(brace.to_owned()))?;
        let index = if name.is_empty() { positions.next() } else { name.parse().ok() };
        let index = index.or_else(|| names.iter().position(|it| it.as_ref().is_some_and(|it| it == name)));
        let index = index.filter(|&index| index < names.len());
        let index = index.ok_or_else(|| Refusal::PtxPlaceholder(format!("{{{name}}}")))?;
        pieces.extend([TemplatePiece::Text(text[..start].to_owned()), TemplatePiece::Operand(index)]);
        text = after;
    }
    pieces.push(TemplatePiece::Text(text.to_owned()));
    Ok(pieces)
}
