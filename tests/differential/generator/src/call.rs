//! Functions, methods, traits and operators. Each is written when a call first needs it, so none is recursive.

use crate::{
    Generator,
    buffer::Input,
    expr::Typing,
    scope::{Access, Frame, Var},
    ty::{Ty, list},
};

#[derive(Clone)]
pub(crate) struct Function {
    name: String,
    /// The first parameter is `self`.
    is_method: bool,
    params: Vec<Param>,
    output: Ty,
}

#[derive(Clone)]
enum Param {
    Value(Ty),
    Reference(Ty, Access),
    Index,
    Input(Input),
    Trace,
}

impl Generator {
    pub(crate) fn call(&mut self, ty: &Ty, _: Typing) -> Option<String> {
        if ty.is_generic() {
            return None;
        }
        let known: Vec<_> = self.functions.iter().filter(|function| function.output == *ty).cloned().collect();
        let function = self.pick_any(&known).unwrap_or_else(|| self.sparing(|this| this.define(ty)));
        self.scoped(|this| {
            let arguments: Vec<_> = function.params.iter().map(|param| this.argument(param)).collect::<Option<_>>()?;
            Some(match &arguments[..] {
                [receiver, rest @ ..] if function.is_method => {
                    // The method call borrows its receiver by itself.
                    let place = receiver.trim_start_matches("&mut ").trim_start_matches('&');
                    format!("{place}.{}({})", function.name, list(rest))
                }
                _ => format!("{}({})", function.name, list(arguments)),
            })
        })
    }

    /// Writes one argument. Its borrow stays in the frame, for the arguments after it.
    fn argument(&mut self, param: &Param) -> Option<String> {
        match param {
            Param::Value(ty) => Some(self.operand(ty, Typing::Known)),
            Param::Reference(ty, access) => {
                let operator = if *access == Access::Write { "&mut " } else { "&" };
                let Some(place) = self.sparing(|this| this.place_of(ty, *access, Typing::Known)) else {
                    return Some(format!("{operator}{}", self.temporary(ty)));
                };
                self.frame.lend(&place.root, *access);
                Some(format!("{operator}{}", place.text))
            }
            Param::Index => Some(self.small_index()),
            Param::Input(input) => self.frame.inputs.iter().find(|it| it.name == input.name).map(|it| it.name.into()),
            Param::Trace => Some(if self.frame.has_trace { "h" } else { "&mut 0" }.to_owned()),
        }
    }

    fn define(&mut self, output: &Ty) -> Function {
        let mut params: Vec<_> = (0..self.rng.usize(1..=3)).map(|_| self.param()).collect();
        if let Some(input) = self.pick_any(&self.frame.inputs.clone()).filter(|_| self.one_in(3)) {
            params.extend([Param::Index, Param::Input(input)]);
        }
        params.push(Param::Trace);
        let function = Function { name: self.name("f"), is_method: self.one_in(2), params, output: output.clone() };

        let (signature, body) = self.signature_and_body(&function);
        let item = match &function.params[0] {
            Param::Value(owner) | Param::Reference(owner, _) if function.is_method => match owner {
                Ty::Adt(_) if self.one_in(2) => format!("impl {owner} {{\n{signature} {body}\n}}\n"),
                _ => self.trait_and_impl(&function, owner, &signature, &body),
            },
            _ => format!("{signature} {body}\n"),
        };
        self.items += &item;
        self.functions.push(function.clone());
        function
    }

    fn param(&mut self) -> Param {
        let ty = self.some_concrete_type();
        match self.pick(&[Access::None, Access::None, Access::Read, Access::Write, Access::Write]) {
            Access::None => Param::Value(ty),
            access => Param::Reference(ty, access),
        }
    }

    fn signature_and_body(&mut self, function: &Function) -> (String, String) {
        let mut frame = Frame { output: Some(function.output.clone()), ..Frame::default() };
        let mut declarations = Vec::new();
        for (position, param) in function.params.iter().enumerate() {
            let is_self = function.is_method && position == 0;
            let name = if is_self { "self".to_owned() } else { format!("p{position}") };
            let declaration = match param {
                Param::Value(ty) => {
                    frame.bind(Var::fixed(&name, ty.clone()));
                    if is_self { name } else { format!("{name}: {ty}") }
                }
                Param::Reference(ty, access) => {
                    frame.bind(Var::reference(&name, ty.clone(), *access));
                    let operator = if *access == Access::Write { "&mut " } else { "&" };
                    if is_self { format!("{operator}self") } else { format!("{name}: {operator}{ty}") }
                }
                Param::Index => {
                    frame.bind(Var::small(&name));
                    format!("{name}: usize")
                }
                Param::Input(input) => {
                    frame.inputs.push(input.clone());
                    format!("{}: &[{}]", input.name, input.element)
                }
                Param::Trace => {
                    frame.has_trace = true;
                    "h: &mut u64".to_owned()
                }
            };
            declarations.push(declaration);
        }
        let signature = format!("fn {}({}) -> {}", function.name, list(declarations), function.output);
        (signature, self.function_body(frame, &function.output))
    }

    fn function_body(&mut self, frame: Frame, output: &Ty) -> String {
        self.fuel += 2;
        let statements = self.rng.usize(1..=2);
        self.in_frame(frame, |this| this.block(output, Typing::Open, statements, 0))
    }

    /// The method is the `impl`'s own, overrides a default, or is a default that calls the `impl`'s.
    fn trait_and_impl(&mut self, function: &Function, owner: &Ty, signature: &str, body: &str) -> String {
        let name = self.name("Trait");
        let (declared, implemented) = match self.rng.u32(..3) {
            0 => (format!("{signature};"), format!("{signature} {body}")),
            1 => (format!("{signature} {{ unreachable!() }}"), format!("{signature} {body}")),
            _ => {
                let inner = signature.replacen('(', "_inner(", 1);
                let arguments = function.params.iter().enumerate().skip(1).map(|(position, param)| match param {
                    Param::Input(input) => input.name.to_owned(),
                    Param::Trace => "h".to_owned(),
                    _ => format!("p{position}"),
                });
                let default = format!("*h ^= Self::MARK; self.{}_inner({})", function.name, list(arguments));
                let mark = self.pick(&["", "const MARK: u64 = 9;\n"]);
                (
                    format!("const MARK: u64 = 5;\n{inner};\n{signature} {{ {default} }}"),
                    format!("{mark}{inner} {body}"),
                )
            }
        };
        format!("trait {name}: Sized {{\n{declared}\n}}\nimpl {name} for {owner} {{\n{implemented}\n}}\n")
    }

    /// A new generic function, used for `ty` and for one more type.
    pub(crate) fn generic_call(&mut self, ty: &Ty, typing: Typing) -> Option<String> {
        let (name, other, extra) = (self.name("g"), self.some_type(), self.some_concrete_type());
        let vars = vec![
            Var::fixed("seed", Ty::Param),
            Var::new("p1", Ty::Param, Access::Write),
            Var::new("p2", extra.clone(), Access::Write),
        ];
        let frame = Frame { vars, output: Some(Ty::Param), is_generic: true, ..Frame::default() };
        let body = self.sparing(|this| this.function_body(frame, &Ty::Param));
        self.items += &format!("fn {name}<T: Copy + PartialOrd>(seed: T, mut p1: T, mut p2: {extra}) -> T {body}\n");

        let mut call = |ty: &Ty, typing| {
            let (a, b) = (self.operand(ty, Typing::Open), self.operand(ty, typing));
            format!("{name}({a}, {b}, {})", self.operand(&extra, Typing::Open))
        };
        let (first, second) = (call(&other, Typing::Known), call(ty, typing));
        Some(match self.observe("first", &other) {
            Some(observation) => format!("({{\nlet first = {first};\n{observation}{second}}})"),
            None => second,
        })
    }

    /// A new `impl` of an operator, for a new type on its right, so that no two conflict.
    pub(crate) fn overloaded_operator(&mut self, ty: &Ty, _: Typing) -> Option<String> {
        let owner = self.some_type_that(|ty| matches!(ty, Ty::Adt(_))).filter(|_| !ty.is_generic())?;
        let (wrapper, wrapped) = (self.name("Right"), self.some_concrete_type());
        let (name, operator) = self.pick(&[("Add", "+"), ("Sub", "-"), ("Mul", "*"), ("Rem", "%"), ("Shl", "<<")]);
        let (method, right) = (name.to_lowercase(), format!("{wrapper}(p1): {wrapper}"));
        let assigned =
            self.sparing(|this| this.place_of(&owner, Access::Write, Typing::Known)).filter(|_| self.one_in(2));

        let (this, output) = match assigned {
            Some(_) => (Var::reference("self", owner.clone(), Access::Write), Ty::UNIT),
            None => (Var::fixed("self", owner.clone()), ty.clone()),
        };
        let vars = vec![this, Var::fixed("p1", wrapped.clone())];
        let frame = Frame { vars, output: Some(output.clone()), ..Frame::default() };
        let body = self.sparing(|this| this.function_body(frame, &output));
        let (name, members) = match assigned {
            Some(_) => (format!("{name}Assign"), format!("fn {method}_assign(&mut self, {right})")),
            None => (name.to_owned(), format!("type Output = {ty};\nfn {method}(self, {right}) -> {ty}")),
        };
        self.items += &format!("struct {wrapper}({wrapped});\n");
        self.items += &format!("impl core::ops::{name}<{wrapper}> for {owner} {{\n{members} {body}\n}}\n");

        let Some(place) = assigned else {
            let left = self.operand(&owner, Typing::Known);
            return Some(format!("({left} {operator} {wrapper}({}))", self.expr(&wrapped, Typing::Open)));
        };
        let value = self.scoped(|this| {
            this.frame.lend(&place.root, Access::Write);
            this.operand(&wrapped, Typing::Open)
        });
        Some(format!("({{\n{} {operator}= {wrapper}({value});\n{}}})", place.text, self.expr(ty, Typing::Known)))
    }
}
