//! Writes a kernel as Rust for the CPU device, in the names of `kernel_runtime::for_macros::embedded`.
//!
//! The result is text, which rustc turns into tokens much faster than an unoptimised macro could build them. It is
//! compiled in the user's crate, so it depends on no profile setting, and raises no lint that it would have to allow.

mod backend;
mod body;
mod expression;
mod memory;
mod rows;

use kernel_abi::{Place, artifact::CpuCode};

pub(super) use self::backend::Cpu;
use self::{body::BodyWriter, memory::Memories};
use crate::{
    analysis::{provenance::Provenance, rows::Rows},
    back::places::place,
    ir::{Builtin, Def, Kernel, Value, Verified},
};

/// Describes the code, and writes an expression for a function that runs all threads of a block. The error is the place
/// of an instruction that only a GPU can run.
fn code(kernel: &Verified) -> Result<(CpuCode, String), Place> {
    let provenance = Provenance::of(kernel);
    let rows = (!body::may_pause(kernel)).then(|| Rows::of(kernel, &provenance));
    let mut thread = BodyWriter::write(kernel, &provenance, rows.as_ref());
    thread.ambient.extend(rows.iter().flat_map(rows::inputs).map(|value| (value, ())));
    if let Some(at) = thread.assembly {
        return Err(place(at));
    }
    let mut memories = Memories::default();
    let (mut per_block, mut per_thread) = (String::new(), String::new());
    let params = kernel.param_layout();
    for (value, ()) in thread.ambient.iter() {
        let (scope, source) = match kernel.def(value) {
            Def::Param(param) => (Scope::Block, format!("b.param({})", params.offsets[param])),
            Def::Builtin(builtin) => read_builtin(builtin),
            Def::Base(memory) => memories.place(&kernel.memories[memory]),
            Def::Const(_) | Def::Op(_) | Def::Effect | Def::Label(_) => continue,
        };
        let code = if scope == Scope::Block { &mut per_block } else { &mut per_thread };
        emit!(*code, "let {} = {source};", declaration(kernel, value));
    }

    let (open, close) = match &rows {
        None => ("b.interleave(&|t| task(async move {".to_owned(), "}))"),
        Some(rows) => {
            // So that all of it is compiled with the caller's instructions, and for a known `fast`.
            const INLINE: &str = "#[cfg_attr(not(debug_assertions), inline(always))]";
            let (are_apart, start) = (rows::are_apart(kernel, rows), rows::start_of_stretch(kernel, rows));
            let open = format!(
                "b.in_rows({are_apart}, {INLINE} move |t, mut len, fast| {{
                    {per_thread} {start} t.and_next(len, {INLINE} move |t, k| {{"
            );
            per_thread += "#[cfg(debug_assertions)] let t = t.for_debuggers();";
            (open, "})})")
        }
    };
    let function = format!(
        "{{
            {constants}
            unsafe fn run(b: &Block<'_>) {{ unsafe {{ {per_block} {open} {per_thread} {body} {close} }} }}
            run
        }}",
        constants = memories.constants,
        body = thread.code,
    );
    let code = CpuCode {
        // `Cpu::finish` numbers the functions that it embeds.
        function: Default::default(),
        shared: memories.shared.footprint(),
        local: memories.local.footprint(),
        interleaved: rows.is_none(),
        spans_blocks: rows.as_ref().is_some_and(|rows| rows.spans_blocks),
        waits: thread.waits.iter().map(|&at| place(at)).collect(),
    };
    Ok((code, function))
}

/// How often an ambient value is computed. The code calls the block `b`, and the thread `t`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    Block,
    Thread,
}

fn read_builtin(builtin: Builtin) -> (Scope, String) {
    match builtin {
        Builtin::ThreadIdx(axis) => (Scope::Thread, format!("t.index[{}]", axis as usize)),
        Builtin::BlockIdx(axis) => (Scope::Block, format!("b.index[{}]", axis as usize)),
        Builtin::BlockDim(axis) => (Scope::Block, format!("b.dim[{}]", axis as usize)),
        Builtin::GridDim(axis) => (Scope::Block, format!("b.grid[{}]", axis as usize)),
        Builtin::WarpSize => (Scope::Block, "WARP_SIZE".to_owned()),
        Builtin::Sm | Builtin::Vendor => unreachable!("the kernel is specialised"),
        Builtin::Lane => (Scope::Thread, "t.lane()".to_owned()),
    }
}

/// Writes a variable's name and type, as in `v7: f32`.
fn declaration(kernel: &Kernel, value: Value) -> String {
    format!("{}: {}", expression::Operand::new(kernel, value), expression::type_name(kernel.ty(value)))
}
