//! The macro `ptx!`, as rustc type-checks it. The compiler reads the call itself.

/// Inline PTX, in `unsafe` and with the syntax of std's `asm!`. Only NVIDIA's GPUs can launch a kernel that has it.
///
/// ```
/// # use kernel_runtime::prelude::*;
/// #[kernel]
/// fn high_halves(values: &mut [u32]) {
///     let value = &mut values[global_idx().x];
///     // SAFETY: it only computes.
///     unsafe { ptx!("mul.hi.u32 {0}, {0}, {1};", inout(reg) *value, const 1000, options(pure, nomem)) };
/// }
/// ```
///
/// An operand is `in(reg) value`, `out(reg) place`, `inout(reg) place` or `const value`, and may have a `name =`. Its
/// type chooses the register: a `bool`, a number of 16 to 64 bits, or a pointer, which is a generic address and can
/// only go in. An array of up to 64 stands for its registers with commas between them. A line may be a `concat!` of
/// strings.
///
/// An architecture among the options, as in `options(sm_90a)`, makes it a compile error to build this for one that
/// lacks that one's instructions. An instruction that came after PTX 8.0 and after its architecture needs its version
/// there too, as in `options(sm_89, ptx_8_4)`.
///
/// Without `options(nomem)` or `options(pure, nomem)`, it may touch any memory and wait for other threads.
/// `options(waits)` says that it would go on waiting for a thread that has ended. A launch that could panic is then
/// refused.
#[macro_export]
macro_rules! ptx {
    ($($arguments:tt)+) => {{
        $crate::__ptx_operands!($($arguments)+);
        $crate::for_macros::run_ptx()
    }};
}

#[doc(hidden)]
#[macro_export]
macro_rules! __ptx_operands {
    () => {};
    // The text stays, or clippy would take two branches with different instructions for the same.
    ($line:literal $(, $($rest:tt)*)?) => {
        $crate::for_macros::ptx_input($line);
        $crate::__ptx_operands!($($($rest)*)?)
    };
    (concat!($($part:literal),* $(,)?) $(, $($rest:tt)*)?) => {
        $crate::for_macros::ptx_input(::core::concat!($($part),*));
        $crate::__ptx_operands!($($($rest)*)?)
    };
    ($name:ident = $($rest:tt)*) => { $crate::__ptx_operands!($($rest)*) };
    (options($($option:ident),*) $(,)?) => {};
    (in(reg) $value:expr $(, $($rest:tt)*)?) => {
        $crate::for_macros::ptx_input($value);
        $crate::__ptx_operands!($($($rest)*)?)
    };
    (const $value:expr $(, $($rest:tt)*)?) => {
        $crate::for_macros::ptx_input(const { $value });
        $crate::__ptx_operands!($($($rest)*)?)
    };
    (inout(reg) $place:expr $(, $($rest:tt)*)?) => {
        $crate::for_macros::ptx_input($place);
        $crate::__ptx_operands!($($($rest)*)?);
        $place = $crate::for_macros::ptx_output()
    };
    (out(reg) $place:expr $(, $($rest:tt)*)?) => {
        $crate::__ptx_operands!($($($rest)*)?);
        $place = $crate::for_macros::ptx_output()
    };
}

/// Reads an operand.
pub fn ptx_input<T: Copy>(_: T) {}

/// Gives an operand its value.
#[track_caller]
pub fn ptx_output<T: Copy>() -> T {
    crate::lang::thread::only_in_kernels("ptx!")
}

/// # Safety
/// The instructions do only what unsafe Rust may, and keep the promises of their options.
#[track_caller]
pub unsafe fn run_ptx() {
    crate::lang::thread::only_in_kernels("ptx!")
}
