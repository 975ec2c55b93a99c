//! The types of generated values. All are `Copy` and `PartialOrd`, and hold no references.

use std::{fmt, rc::Rc};

/// Code for an array of this length or more is a loop, and is not written out for each element.
pub(crate) const LONG_ARRAY: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Ty {
    Int(Int),
    F32,
    F64,
    Bool,
    Char,
    Tuple(Vec<Ty>),
    Array(Box<Ty>, usize),
    Option(Box<Ty>),
    Result(Box<Ty>, Box<Ty>),
    Adt(Rc<Adt>),
    /// The `T` of a generic function.
    Param,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Int {
    pub(crate) name: &'static str,
    pub(crate) bits: u32,
}

/// A struct or an enum of the program's own.
#[derive(Debug, PartialEq)]
pub(crate) struct Adt {
    /// The type's name, with its generic arguments.
    pub(crate) name: String,
    pub(crate) is_enum: bool,
    pub(crate) variants: Vec<Variant>,
}

/// One way to build a value from fields: a struct, a tuple, or a variant of any enum.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Variant {
    pub(crate) path: String,
    /// The path with generic arguments.
    pub(crate) full_path: String,
    pub(crate) has_names: bool,
    pub(crate) fields: Vec<Ty>,
}

impl Int {
    pub(crate) const U8: Int = Int::new("u8", 8);
    pub(crate) const I32: Int = Int::new("i32", 32);
    pub(crate) const U64: Int = Int::new("u64", 64);
    pub(crate) const USIZE: Int = Int::new("usize", 64);
    /// Every integer type. Each unsigned one is followed by its signed twin.
    pub(crate) const ALL: [Int; 12] = [
        Int::U8,
        Int::new("i8", 8),
        Int::new("u16", 16),
        Int::new("i16", 16),
        Int::new("u32", 32),
        Int::I32,
        Int::U64,
        Int::new("i64", 64),
        Int::new("u128", 128),
        Int::new("i128", 128),
        Int::USIZE,
        Int::new("isize", 64),
    ];

    const fn new(name: &'static str, bits: u32) -> Self {
        Self { name, bits }
    }

    pub(crate) fn is_signed(self) -> bool {
        self.name.starts_with('i')
    }

    pub(crate) fn with_sign(self, is_signed: bool) -> Int {
        let position = Int::ALL.iter().position(|&int| int == self).expect("all are listed");
        Int::ALL[position & !1 | usize::from(is_signed)]
    }
}

impl Ty {
    pub(crate) const UNIT: Ty = Ty::Tuple(Vec::new());
    pub(crate) const USIZE: Ty = Ty::Int(Int::USIZE);

    pub(crate) fn is_int(&self) -> bool {
        matches!(self, Ty::Int(_))
    }

    pub(crate) fn is_float(&self) -> bool {
        matches!(self, Ty::F32 | Ty::F64)
    }

    pub(crate) fn is_number(&self) -> bool {
        self.is_int() || self.is_float()
    }

    pub(crate) fn is_scalar(&self) -> bool {
        self.is_number() || matches!(self, Ty::Bool | Ty::Char)
    }

    pub(crate) fn is_enum(&self) -> bool {
        matches!(self, Ty::Option(_) | Ty::Result(..)) || matches!(self, Ty::Adt(adt) if adt.is_enum)
    }

    /// Whether this type or any part of it passes the test.
    pub(crate) fn holds(&self, test: &impl Fn(&Ty) -> bool) -> bool {
        test(self)
            || matches!(self, Ty::Array(element, _) if element.holds(test))
            || self.variants().iter().flat_map(|variant| &variant.fields).any(|field| field.holds(test))
    }

    pub(crate) fn is_generic(&self) -> bool {
        self.holds(&|ty| *ty == Ty::Param)
    }

    /// Lists the ways to build this type from fields. Scalars and arrays have none.
    pub(crate) fn variants(&self) -> Vec<Variant> {
        let variant = |path: &str, arguments: &str, fields: &[&Ty]| Variant {
            path: path.to_owned(),
            full_path: format!("{path}{arguments}"),
            has_names: false,
            fields: fields.iter().copied().cloned().collect(),
        };
        match self {
            Ty::Tuple(fields) => vec![variant("", "", &fields.iter().collect::<Vec<_>>())],
            Ty::Option(some) => vec![variant("None", &format!("::<{some}>"), &[]), variant("Some", "", &[some])],
            Ty::Result(ok, err) => {
                let arguments = format!("::<{ok}, {err}>");
                vec![variant("Ok", &arguments, &[ok]), variant("Err", &arguments, &[err])]
            }
            Ty::Adt(adt) => adt.variants.clone(),
            _ => Vec::new(),
        }
    }
}

impl Variant {
    pub(crate) fn field_name(&self, position: usize) -> String {
        if self.has_names { format!("f{position}") } else { position.to_string() }
    }

    /// The expression, pattern or declaration with one of `parts` for each field.
    pub(crate) fn apply(&self, path: &str, parts: &[String]) -> String {
        match parts {
            _ if self.has_names => {
                let named = parts.iter().enumerate().map(|(position, part)| format!("f{position}: {part}"));
                format!("{path} {{ {} }}", list(named))
            }
            [] if !path.is_empty() => path.to_owned(),
            [only] if path.is_empty() => format!("({only},)"),
            _ => format!("{path}({})", list(parts)),
        }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Ty::Int(int) => f.write_str(int.name),
            Ty::F32 => f.write_str("f32"),
            Ty::F64 => f.write_str("f64"),
            Ty::Bool => f.write_str("bool"),
            Ty::Char => f.write_str("char"),
            Ty::Tuple(fields) if fields.len() == 1 => write!(f, "({},)", fields[0]),
            Ty::Tuple(fields) => write!(f, "({})", list(fields)),
            Ty::Array(element, len) => write!(f, "[{element}; {len}]"),
            Ty::Option(some) => write!(f, "Option<{some}>"),
            Ty::Result(ok, err) => write!(f, "Result<{ok}, {err}>"),
            Ty::Adt(adt) => f.write_str(&adt.name),
            Ty::Param => f.write_str("T"),
        }
    }
}

pub(crate) fn list(items: impl IntoIterator<Item: ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
