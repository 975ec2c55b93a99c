//! The outline of a type, which is enough for the sanitizer to name a place in it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Outline {
    /// A number, or anything else whose parts have no names.
    #[default]
    Whole,
    Array {
        stride: u64,
        element: Box<Outline>,
    },
    /// A struct's fields, each with its offset and its name, in ascending order of offset.
    Fields(Vec<(u64, String, Outline)>),
}

impl Outline {
    /// Gives the text that follows a variable's name to reach this byte of it: `[3].force[0]`.
    pub fn path(&self, offset: u64) -> String {
        match self {
            Outline::Array { stride: 0, .. } | Outline::Whole => String::new(),
            Outline::Array { stride, element } => format!("[{}]{}", offset / stride, element.path(offset % stride)),
            Outline::Fields(fields) => match fields.iter().rfind(|field| field.0 <= offset) {
                Some((start, name, field)) => format!(".{name}{}", field.path(offset - start)),
                None => String::new(),
            },
        }
    }
}
