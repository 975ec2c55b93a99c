//! The arguments of `#[kernel(…)]`.

use std::{collections::BTreeSet, ops::RangeInclusive};

use quote::ToTokens;
use syn::{
    Token,
    parse::{Parse, ParseStream},
    punctuated::Punctuated,
};

use crate::ir::{Architecture, Compiler, Math, Toolchain, known_architecture};

/// How many instances the lists of one kernel may multiply out to.
const MAX_INSTANCES: usize = 256;

const BLOCK_USAGE: &str = "write the number of threads as `block = 256`, or for each axis as `block = [32, 8]`";
const MATH_USAGE: &str = "write `math = \"strict\"` or `math = \"fast\"`, or leave the option out";
const ARCH_USAGE: &str = "list the architectures, as in `arch = [\"sm_80\", \"sm_90a\"]`";
const COMPILER_USAGE: &str = "write `compiler = \"libnvvm\"` or `compiler = \"llvm\"`";
const LINK_USAGE: &str = "list the files, as in `link = [\"cuda/helpers.cu\"]`";

/// The options that each set one part of [`Math`].
const SWITCHES: [(&str, Switch); 4] = [
    ("fma", |math| &mut math.fma),
    ("ftz", |math| &mut math.ftz),
    ("prec_div", |math| &mut math.prec_div),
    ("prec_sqrt", |math| &mut math.prec_sqrt),
];

type Switch = fn(&mut Math) -> &mut bool;

#[derive(Clone, Default)]
pub struct Options {
    /// A size for each axis that was given.
    pub block: Vec<syn::Expr>,
    /// The architectures to compile for, in ascending order and each once.
    pub architectures: Vec<Architecture>,
    pub max_registers: Option<u32>,
    pub min_blocks: Option<u32>,
    pub cluster: Option<u32>,
    pub skips_measuring: bool,
    pub toolchain: Toolchain,
    /// The positions of the `#[shared]` parameters.
    pub shared: Vec<usize>,
    mode: Math,
    switches: Vec<(Switch, bool)>,
    lists: Vec<List>,
}

/// A list of instances: `T = [f32, f64]` or `(T, Acc) = [(f32, f32), (f64, f64)]`.
#[derive(Clone)]
struct List {
    params: Vec<syn::Ident>,
    rows: Vec<Vec<syn::GenericArgument>>,
}

impl Parse for Options {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let (mut options, mut seen) = (Options::default(), Vec::<syn::Ident>::new());
        while !input.is_empty() {
            let is_group = input.peek(syn::token::Paren);
            if !is_group && !input.peek(syn::Ident) {
                return Err(input.error("each option starts with its name, as in `block = 256`"));
            }
            let names = if is_group { parenthesised(input)? } else { vec![input.parse::<syn::Ident>()?] };
            for name in &names {
                if seen.contains(name) {
                    return Err(syn::Error::new(name.span(), format!("`{name}` is given twice")));
                }
                seen.push(name.clone());
            }
            match &names[..] {
                [name] if !is_group && !name.to_string().starts_with(char::is_uppercase) => options.set(name, input)?,
                _ => options.lists.push(List::parse(names, is_group, input)?),
            }
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        match seen.iter().find(|name| *name == "cluster" && options.block.is_empty()) {
            Some(name) => {
                Err(syn::Error::new(name.span(), "a cluster's blocks need a fixed shape; add one, as in `block = 256`"))
            }
            None => Ok(options),
        }
    }
}

impl Options {
    /// The block's size along each axis that was given, as a `usize`.
    pub fn block_sizes(&self) -> impl Iterator<Item = syn::Expr> {
        self.block.iter().map(|size| syn::parse_quote_spanned!(syn::spanned::Spanned::span(size)=> (#size) as usize))
    }

    fn set(&mut self, name: &syn::Ident, input: ParseStream<'_>) -> syn::Result<()> {
        match name.to_string().as_str() {
            "block" => {
                self.block = match value::<syn::Expr>(name, input, BLOCK_USAGE)? {
                    syn::Expr::Array(array) if (1..=3).contains(&array.elems.len()) => {
                        array.elems.into_iter().collect()
                    }
                    syn::Expr::Array(array) => {
                        return Err(syn::Error::new_spanned(array, "a block has one to three sizes"));
                    }
                    size => vec![size],
                };
                if let Some(size) = self.block.iter().find(|size| is_no_integer(size)) {
                    return Err(syn::Error::new_spanned(size, BLOCK_USAGE));
                }
            }
            "math" => match value::<syn::LitStr>(name, input, MATH_USAGE)? {
                mode if mode.value() == "strict" => self.mode = Math::STRICT,
                mode if mode.value() == "fast" => self.mode = Math::FAST,
                mode => return Err(syn::Error::new(mode.span(), MATH_USAGE)),
            },
            "arch" => {
                let names = texts(name, input, ARCH_USAGE)?;
                let read = |name: &syn::LitStr| {
                    known_architecture(&name.value()).map_err(|why| syn::Error::new(name.span(), why))
                };
                self.architectures = Vec::from_iter(names.iter().map(read).collect::<syn::Result<BTreeSet<_>>>()?);
            }
            "max_registers" => self.max_registers = Some(number(name, input, 24..=255)?),
            "min_blocks" => self.min_blocks = Some(number(name, input, 1..=32)?),
            "cluster" => self.cluster = Some(number(name, input, 1..=8)?),
            "tune" => self.skips_measuring = !switch(name, input)?,
            "compiler" => {
                let text = value::<syn::LitStr>(name, input, COMPILER_USAGE)?;
                let compiler = Compiler::named(&text.value());
                self.toolchain.compiler = Some(compiler.ok_or_else(|| syn::Error::new(text.span(), COMPILER_USAGE))?);
            }
            "libdevice" => self.toolchain.libdevice = switch(name, input)?,
            "cubin" => self.toolchain.cubin = Some(switch(name, input)?),
            "lto" => self.toolchain.lto = switch(name, input)?,
            "link" => self.toolchain.link = texts(name, input, LINK_USAGE)?.iter().map(syn::LitStr::value).collect(),
            option if let Some(&(_, field)) = SWITCHES.iter().find(|it| it.0 == option) => {
                self.switches.push((field, switch(name, input)?));
            }
            _ => {
                let known = "`block`, `math`, `fma`, `ftz`, `prec_div`, `prec_sqrt`, `arch`, `max_registers`, \
                             `min_blocks`, `cluster`, `tune`, `compiler`, `libdevice`, `link`, `lto`, `cubin`, and a list of instances such as \
                             `T = [f32, f64]`";
                return Err(syn::Error::new(name.span(), format!("unknown option `{name}`; the options are {known}")));
            }
        }
        let conflict = match self.toolchain {
            Toolchain { lto: true, compiler: Some(Compiler::Llvm), .. } => {
                "only libNVVM can optimise at link time; leave out `compiler`"
            }
            Toolchain { lto: true, libdevice: true, .. } => {
                "`lto` would change how libdevice rounds; leave one out, or call the math function from a linked file"
            }
            _ => return Ok(()),
        };
        Err(syn::Error::new(name.span(), conflict))
    }

    /// Notes which parameters are `#[shared]`, and takes that attribute away.
    pub fn take_shared(&mut self, signature: &mut syn::Signature) {
        for (position, input) in signature.inputs.iter_mut().enumerate() {
            if let syn::FnArg::Typed(input) = input
                && input.attrs.extract_if(.., |attr| attr.path().is_ident("shared")).count() > 0
            {
                self.shared.push(position);
            }
        }
    }

    /// Gives the math settings. A single switch overrides the mode, whichever is written first.
    pub(crate) fn math(&self) -> Math {
        let mut math = self.mode;
        self.switches.iter().for_each(|&(switch, is_on)| *switch(&mut math) = is_on);
        math
    }

    /// The generic arguments of each instance: one empty list for a kernel that is not generic, and no lists for a
    /// generic one that lists none.
    pub fn instances(&self, generics: &syn::Generics) -> syn::Result<Vec<Vec<syn::GenericArgument>>> {
        let params = generic_names(generics);
        let listed: Vec<_> = self.lists.iter().flat_map(|list| &list.params).collect();
        if let Some(stray) = listed.iter().find(|name| !params.contains(name)) {
            return Err(syn::Error::new(stray.span(), format!("the kernel has no generic parameter `{stray}`")));
        }
        if listed.is_empty() && !params.is_empty() {
            return Ok(Vec::new());
        }
        let columns = params.iter().map(|param| {
            let missing =
                || syn::Error::new(param.span(), format!("list the instances of `{param}` too: `{param} = [..]`"));
            listed.iter().position(|name| name == param).ok_or_else(missing)
        });
        let columns = columns.collect::<syn::Result<Vec<_>>>()?;
        let mut rows = vec![Vec::new()];
        for list in &self.lists {
            if rows.len() * list.rows.len() > MAX_INSTANCES {
                let message =
                    format!("a kernel may list at most {MAX_INSTANCES} instances; use `instantiate!` for more");
                return Err(syn::Error::new(list.params[0].span(), message));
            }
            rows = rows.iter().flat_map(|row| list.rows.iter().map(move |more| [&row[..], more].concat())).collect();
        }
        Ok(rows.iter().map(|row| columns.iter().map(|&column| row[column].clone()).collect()).collect())
    }
}

impl List {
    fn parse(params: Vec<syn::Ident>, is_group: bool, input: ParseStream<'_>) -> syn::Result<Self> {
        if input.parse::<Option<Token![=]>>()?.is_none() || !input.peek(syn::token::Bracket) {
            return Err(input.error("list the instances in brackets, as in `T = [f32, f64]`"));
        }
        let content;
        let brackets = syn::bracketed!(content in input);
        let row = |input: ParseStream<'_>| if is_group { parenthesised(input) } else { Ok(vec![input.parse()?]) };
        let mut rows = Vec::new();
        while !content.is_empty() {
            let (span, args) = (content.span(), row(&content)?);
            if args.len() != params.len() {
                return Err(syn::Error::new(span, format!("each entry needs {} arguments", params.len())));
            }
            rows.push(args);
            if !content.is_empty() {
                content.parse::<Token![,]>()?;
            }
        }
        if rows.is_empty() || params.is_empty() {
            return Err(syn::Error::new(brackets.span.join(), "list at least one instance"));
        }
        Ok(Self { params, rows })
    }
}

/// The type and const parameters, in order.
pub fn generic_names(generics: &syn::Generics) -> Vec<&syn::Ident> {
    let names = generics.params.iter().filter_map(|param| match param {
        syn::GenericParam::Lifetime(_) => None,
        syn::GenericParam::Type(it) => Some(&it.ident),
        syn::GenericParam::Const(it) => Some(&it.ident),
    });
    names.collect()
}

/// Builds the path `name::<args>`.
pub fn instance_path(name: &syn::Ident, args: &[impl ToTokens]) -> syn::Expr {
    if args.is_empty() { syn::parse_quote!(#name) } else { syn::parse_quote!(#name::<#(#args),*>) }
}

fn value<T: Parse>(name: &syn::Ident, input: ParseStream<'_>, usage: &str) -> syn::Result<T> {
    if input.parse::<Token![=]>().is_err() || input.is_empty() {
        return Err(syn::Error::new(name.span(), usage));
    }
    input.parse().map_err(|error| syn::Error::new(error.span(), usage))
}

fn switch(name: &syn::Ident, input: ParseStream<'_>) -> syn::Result<bool> {
    Ok(value::<syn::LitBool>(name, input, &format!("write `{name} = true` or `{name} = false`"))?.value)
}

/// Parses one string, or a list of strings.
fn texts(name: &syn::Ident, input: ParseStream<'_>, usage: &str) -> syn::Result<Vec<syn::LitStr>> {
    let items = match value::<syn::Expr>(name, input, usage)? {
        syn::Expr::Array(array) if !array.elems.is_empty() => array.elems.into_iter().collect(),
        item => vec![item],
    };
    items
        .iter()
        .map(|item| syn::parse2(item.to_token_stream()).map_err(|_| syn::Error::new_spanned(item, usage)))
        .collect()
}

fn number(name: &syn::Ident, input: ParseStream<'_>, range: RangeInclusive<u32>) -> syn::Result<u32> {
    let usage = format!("`{name}` takes a number from {} to {}", range.start(), range.end());
    let literal = value::<syn::LitInt>(name, input, &usage)?;
    literal.base10_parse().ok().filter(|it| range.contains(it)).ok_or_else(|| syn::Error::new(literal.span(), usage))
}

fn is_no_integer(size: &syn::Expr) -> bool {
    match size {
        syn::Expr::Lit(it) => !matches!(it.lit, syn::Lit::Int(_)),
        size => matches!(size, syn::Expr::Tuple(_) | syn::Expr::Repeat(_)),
    }
}

fn parenthesised<T: Parse>(input: ParseStream<'_>) -> syn::Result<Vec<T>> {
    let content;
    syn::parenthesized!(content in input);
    Ok(Punctuated::<T, Token![,]>::parse_terminated(&content)?.into_iter().collect())
}
