//! Writes a typed function as Rust, with the type of every variable and literal, and every implicit borrow.

mod expr;
mod pat;

use std::rc::Rc;

use super::{
    resolve::program::{ItemId, Program},
    syntax::ast::{GenericParam, ItemKind},
    types::{
        signature::Reader,
        ty::{Args, Head, Ty},
        typed::Body,
    },
};

/// Gives an instance's name as the user would write it: `power::<f32, 2>`, `Vec3::dot`.
pub(super) fn name(program: &Program, id: ItemId, args: &[Ty]) -> String {
    let item = program.item(id);
    let (inherited, own) = args.split_at((item.generics.inherited as usize).min(args.len()));
    let owner = program.parent(id).and_then(|parent| match program.kind(parent) {
        ItemKind::Trait(_) => inherited.first().cloned(),
        ItemKind::Impl { .. } => Some(program.header(parent).ok()?.self_ty.substitute(args)),
        _ => None,
    });
    let owner = owner.map(|ty| match (ty.head(), program.show(&ty, None)) {
        (None, shown) => shown + "::",
        (Some(Head::Adt(_)), shown) => shown.replacen('<', "::<", 1) + "::",
        (_, shown) => format!("<{shown}>::"),
    });
    let own: Vec<_> =
        own.iter().zip(&item.generics.params).map(|(ty, param)| argument(program, id, param, ty)).collect();
    let own = if own.is_empty() { String::new() } else { format!("::<{}>", own.join(", ")) };
    format!("{}{}{own}", owner.unwrap_or_default(), item.name)
}

/// Prints a generic argument. A const argument is stored as a number, so its parameter's type says how to show it.
fn argument(program: &Program, owner: ItemId, param: &GenericParam, arg: &Ty) -> String {
    match (arg, param.const_ty.as_ref().and_then(|ty| Reader::new(program, owner, None).ty(ty).ok())) {
        (Ty::Const(value), Some(ty)) if ty == Ty::BOOL => (*value != 0).to_string(),
        _ => program.show(arg, None),
    }
}

pub(super) fn signature(program: &Program, id: ItemId, args: &Args) -> String {
    Printer::new(program, id, args).signature()
}

pub(super) fn function(program: &Program, id: ItemId, args: &Args) -> String {
    let printer = Printer::new(program, id, args);
    format!("{} {}\n", printer.signature(), printer.braced(printer.body.value))
}

struct Printer<'a> {
    program: &'a Program,
    id: ItemId,
    args: &'a Args,
    body: Rc<Body>,
}

impl<'a> Printer<'a> {
    fn new(program: &'a Program, id: ItemId, args: &'a Args) -> Self {
        Self { program, id, args, body: program.body(id).expect("it has been lowered") }
    }

    fn signature(&self) -> String {
        let signature = self.program.signature(self.id).expect("it has been lowered");
        let kernel = self.program.unit(self.id).unit.kernel.as_ref().filter(|it| it.item == self.id.index);
        let params = self.body.params.iter().zip(&signature.inputs).enumerate().map(|(position, (&pat, ty))| {
            let attribute = if kernel.is_some_and(|it| it.shared.contains(&position)) { "#[shared] " } else { "" };
            format!("{attribute}{}: {}", self.pat(pat, Some(ty), pat::Types::Omitted), self.show(ty))
        });
        let output = match self.concrete(&signature.output) {
            ty if ty == Ty::unit() => String::new(),
            ty => format!(" -> {}", self.show(&ty)),
        };
        format!("fn {}({}){output}", name(self.program, self.id, self.args), list(params))
    }

    /// Gives a type's concrete form, or the type itself if it has none, as in code that is dead in this instance.
    fn concrete(&self, ty: &Ty) -> Ty {
        let ty = ty.substitute(self.args);
        self.program.concrete(ty.clone(), self.program.item(self.id).at).unwrap_or(ty)
    }

    fn show(&self, ty: &Ty) -> String {
        self.program.show(&self.concrete(ty), None)
    }

    /// A tuple, an array, a struct or a variant, from the text of some fields and of what stands for the rest.
    fn aggregate(&self, ty: &Ty, variant: u32, fields: Vec<(u32, String)>, rest: Option<String>) -> String {
        let Some(Head::Adt(id)) = ty.head() else {
            let count = if ty.head() == Some(Head::Tuple) { ty.args().len() } else { fields.len() };
            let fields = by_position(count, fields);
            return match ty.head() {
                Some(Head::Array) => format!("[{fields}]"),
                _ if count == 1 => format!("({fields},)"),
                _ => format!("({fields})"),
            };
        };
        let (path, variant) = (self.variant_path(id, variant), &self.program.adt(id).variants[variant as usize]);
        match variant.fields.first() {
            None => path,
            Some((name, _)) if &**name == "0" => format!("{path}({})", by_position(variant.fields.len(), fields)),
            Some(_) => {
                let fields = fields.into_iter().map(|(field, text)| {
                    let name = &variant.fields[field as usize].0;
                    if text.split(": ").next() == Some(name) { text } else { format!("{name}: {text}") }
                });
                format!("{path} {{ {} }}", list(fields.chain(rest)))
            }
        }
    }

    fn variant_path(&self, id: ItemId, variant: u32) -> String {
        let (name, adt) = (&self.program.item(id).name, self.program.adt(id));
        if adt.is_enum { format!("{name}::{}", adt.variants[variant as usize].name) } else { name.to_string() }
    }
}

fn by_position(count: usize, fields: Vec<(u32, String)>) -> String {
    let mut all = vec!["_".to_owned(); count];
    fields.into_iter().for_each(|(position, text)| all[position as usize] = text);
    all.join(", ")
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}
