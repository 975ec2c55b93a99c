//! The arguments of a twin, each with the type that its parameter must have.

use std::{
    any::{Any, type_name},
    ffi::c_void,
    ptr,
};

/// `params![a, x, y, n]` gives a [`Param`] for each.
macro_rules! params {
    ($($value:expr),*) => { Vec::from([$(Argument::param(&$value)),*]) };
}
pub(crate) use params;

pub struct Param {
    /// The Rust type's own name, after a `*` for a pointer to it.
    pub ty: String,
    value: Box<dyn Any>,
}

impl Param {
    /// Makes an argument that is passed by value. Its type must have the layout of the twin's.
    pub fn value<T: Any>(value: T) -> Self {
        Self { ty: own_name::<T>(), value: Box::new(value) }
    }

    pub fn pointer<T>(address: u64) -> Self {
        Self { ty: format!("*{}", own_name::<T>()), value: Box::new(address) }
    }

    /// Returns the address at which the driver reads the argument.
    pub fn place(&self) -> *mut c_void {
        ptr::from_ref(&*self.value).cast_mut().cast()
    }
}

/// Gives a type's name without its module. `[f32; 4]` is `f32x4`, which C++ can spell.
fn own_name<T>() -> String {
    let name = type_name::<T>().replace(['[', ']'], "").replace("; ", "x");
    name.rsplit("::").next().unwrap_or_default().to_owned()
}

pub trait Argument {
    fn param(&self) -> Param;
}

impl Argument for usize {
    fn param(&self) -> Param {
        Param::value(u32::try_from(*self).expect("a twin's sizes have 32 bits"))
    }
}

macro_rules! by_value {
    ($($ty:ty),*) => {$(
        impl Argument for $ty {
            fn param(&self) -> Param {
                Param::value(*self)
            }
        }
    )*};
}

by_value!(i32, u32, u64, f32, f64);

/// The types of the parameters of the kernel `name` in `source`, written as in a [`Param`].
pub fn declared(source: &str, name: &str) -> Option<Vec<String>> {
    let opening = format!(" {name}(");
    let (_, rest) =
        source.lines().filter(|line| line.starts_with("KERNEL")).find_map(|line| line.split_once(&opening))?;
    let type_of = |param: &str| {
        let ty = param.split_whitespace().nth_back(1)?;
        Some(ty.split_once('<').map_or(ty.into(), |(_, element)| format!("*{}", element.trim_end_matches('>'))))
    };
    rest.split_once(')')?.0.split(',').map(type_of).collect()
}
