//! Writes a kernel as Rust for the CPU device, in the names of `kernel_runtime::__private::embedded`.
//!
//! The result is text, which rustc turns into tokens much faster than an unoptimised macro could build them. It is
//! compiled in the user's crate, so it depends on no profile setting, and raises no lint that it would have to allow.

mod body;
mod expression;
mod memory;

use self::{body::BodyWriter, memory::Memories};
use crate::{
    back::places::blank,
    ir::{Builtin, Def, Kernel, Value, Verified},
};

/// An expression of type `Result<CpuCode, &str>`: a function that runs all threads of one block, or the place that
/// only a GPU can run.
pub(super) fn code(kernel: &Verified) -> String {
    let thread = BodyWriter::write(kernel);
    if let Some(at) = thread.assembly {
        return format!("Err(\"{}\")", blank(at));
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

    let (open, close) =
        if thread.pauses { ("b.interleave(&|t| task(async move {", "}))") } else { ("b.in_order(move |t| {", "})") };
    let waits: String = thread.waits.iter().map(|&at| format!("\"{}\",", blank(at))).collect();
    format!(
        "{{
            {constants}
            unsafe fn run(b: &Block<'_>) {{ unsafe {{ {per_block} {open} {per_thread} {body} {close} }} }}
            Ok(CpuCode {{ run, shared: {shared}, local: {local}, interleaved: {interleaved}, waits: &[{waits}] }})
        }}",
        constants = memories.constants,
        body = thread.code,
        shared = memories.shared,
        local = memories.local,
        interleaved = thread.pauses,
    )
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
        Builtin::Lane => (Scope::Thread, "t.lane()".to_owned()),
    }
}

/// `v7: f32`.
fn declaration(kernel: &Kernel, value: Value) -> String {
    format!("{}: {}", expression::Operand::new(kernel, value), expression::type_name(kernel.ty(value)))
}
