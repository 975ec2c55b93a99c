//! The end of every program: the kernel, its twin for the host, and the `main` that compares them.

use std::fmt;

/// Each slice is this far from both ends of its buffer, so that a store outside it shows.
const MARGIN: usize = 32;

/// The length of every slice but `out`.
pub(super) const SLICE_LEN: usize = 4;

/// The function that compares a buffer with the host's, as bytes, since the elements' own `==` may be under test.
const COMPARE: &str = r#"fn compare<T>(name: &str, x: u32, margin: isize, found: &[T], right: &[T]) {
    let bytes = |it: &T| unsafe { std::slice::from_raw_parts((&raw const *it).cast::<u8>(), size_of::<T>()) };
    let bits = |it: &T| bytes(it).iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
    let pairs = (-margin..).zip(found.iter().map(bits).zip(right.iter().map(bits))).filter(|(_, (a, b))| a != b);
    let wrong: Vec<_> = pairs.map(|(i, (found, right))| format!("{name}[{i}] is {found}, not {right}")).collect();
    assert!(wrong.is_empty(), "for x = {x}, {}", wrong.join("; "));
}"#;

/// The program's one kernel, which one thread runs. It always has the parameters `x: u32` and `out: &mut [u32]`.
#[derive(Default)]
pub(super) struct Kernel {
    /// Whether the kernel stands inside `main`, and not at the crate's root.
    pub(super) is_nested: bool,
    /// The imports in `main`, which a nested kernel sees.
    pub(super) enclosing_imports: Vec<String>,
    pub(super) generics: Option<Generics>,
    pub(super) params: Vec<Param>,
    /// The statements that store the probes' values in `out`.
    pub(super) probes: Vec<String>,
}

/// What makes a kernel generic, and the instance that is launched.
pub(super) struct Generics {
    /// The lists of instances, as in `#[kernel(T = [u8, u32])]`.
    pub(super) lists: String,
    pub(super) params: String,
    pub(super) arguments: String,
    /// Whether the call is inside `instantiate!`.
    pub(super) is_instantiated: bool,
}

/// A further parameter of the kernel.
pub(super) struct Param {
    pub(super) name: &'static str,
    pub(super) passing: Passing,
    /// The type of the value or of the slice's elements, as the kernel writes it.
    pub(super) ty: String,
    /// The host's expression for the value, or for the element at `i: usize`.
    pub(super) value: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Passing {
    Value,
    Slice,
    MutSlice,
}

impl Kernel {
    pub(super) fn new(is_nested: bool) -> Self {
        Self { is_nested, ..Self::default() }
    }

    fn write_functions(&self, f: &mut fmt::Formatter, params: &[(&Param, usize)], indent: &str) -> fmt::Result {
        let declare = |(Param { name, passing, ty, .. }, _): &(&Param, _)| match passing {
            Passing::Value => format!(", {name}: {ty}"),
            Passing::Slice => format!(", {name}: &[{ty}]"),
            Passing::MutSlice => format!(", {name}: &mut [{ty}]"),
        };
        let params: String = params.iter().map(declare).collect();
        let (lists, generics) = match &self.generics {
            Some(Generics { lists, params, .. }) => (format!("({lists})"), format!("<{params}>")),
            None => Default::default(),
        };
        writeln!(f, "{indent}#[kernel{lists}]")?;
        for name in ["on_device", "on_host"] {
            writeln!(f, "{indent}fn {name}{generics}(x: u32{params}) {{")?;
            self.probes.iter().try_for_each(|probe| writeln!(f, "{indent}    {probe}"))?;
            writeln!(f, "{indent}}}")?;
        }
        Ok(())
    }

    fn write_comparison(&self, f: &mut fmt::Formatter, params: &[(&Param, usize)]) -> fmt::Result {
        let (mut on_device, mut on_host, mut comparisons) = (String::new(), String::new(), String::new());
        writeln!(f, "    let device = kernel_runtime::Device::best().unwrap();\n    for x in [0, 1, 3, 6] {{")?;
        for (Param { name, passing, value, .. }, len) in params {
            let (borrow, method) = match passing {
                Passing::Value => {
                    on_device += &format!(", {value}");
                    on_host += &format!(", {value}");
                    continue;
                }
                Passing::Slice => ("&", "slice"),
                Passing::MutSlice => ("&mut ", "slice_mut"),
            };
            let (total, range) = (len + 2 * MARGIN, format!("{MARGIN}..{}", MARGIN + len));
            writeln!(f, "        let mut {name}: [_; {total}] = std::array::from_fn(|i| {value});")?;
            writeln!(f, "        let mut {name}_buffer = device.upload(&{name}).unwrap();")?;
            on_device += &format!(", {borrow}{name}_buffer.{method}({range})");
            on_host += &format!(", {borrow}{name}[{range}]");
            comparisons +=
                &format!("        compare({name:?}, x, {MARGIN}, &{name}_buffer.to_vec().unwrap(), &{name});\n");
        }
        let instance = self.generics.as_ref().map(|it| format!("::<{}>", it.arguments)).unwrap_or_default();
        let mut call = format!("on_device{instance}(x{on_device})");
        if self.generics.as_ref().is_some_and(|it| it.is_instantiated) {
            call = format!("instantiate!({call})");
        }
        writeln!(f, "        {call}.launch(&device, kernel_runtime::Grid::new(1, 1)).unwrap();")?;
        writeln!(f, "        on_host{instance}(x{on_host});\n{comparisons}    }}")
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let out = Param { name: "out", passing: Passing::MutSlice, ty: "u32".to_owned(), value: "7u32".to_owned() };
        let params: Vec<_> = self.params.iter().map(|it| (it, SLICE_LEN)).chain([(&out, self.probes.len())]).collect();
        // A generic kernel must stand at module level.
        let is_nested = self.is_nested && self.generics.is_none();
        if !is_nested {
            self.write_functions(f, &params, "")?;
        }
        writeln!(f, "pub fn main() {{")?;
        if is_nested {
            self.enclosing_imports.iter().try_for_each(|import| writeln!(f, "    {import}"))?;
            self.write_functions(f, &params, "    ")?;
        }
        self.write_comparison(f, &params)?;
        writeln!(f, "}}\n{COMPARE}")
    }
}
