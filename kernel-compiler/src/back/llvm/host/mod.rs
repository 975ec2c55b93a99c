//! Runs one thread of a kernel on this machine, through the lowering and the optimiser that GPU code goes through.
//! It lets a machine without a GPU test them.

mod packed;
mod target;

use std::{ffi::CStr, mem, ptr};

use inkwell::{context::Context, targets::TargetMachine};
use kernel_abi::PanicRecord;
use llvm_sys::execution_engine as ffi;

use self::target::{Host, POSITION};
use super::{
    codegen::Machine,
    error::Error,
    lower::lower,
    target::{Region, Target},
    text::{Type, list},
};
use crate::{diagnostic::Diagnostic, ir::*};

const KERNEL: &str = "kernel";
const ENTRY: &CStr = c"launch";

/// The helper that LLVM calls to undo its own widening of a `bfloat` that lives across blocks. The JIT has no library.
const NARROW_BF16: &str = "define float @__truncsfbf2(float %wide) {
  %bits = bitcast float %wide to i32
  %high = lshr i32 %bits, 16
  %result = bitcast i32 %high to float
  ret float %result
}
";

/// A kernel in executable memory.
pub struct Jit<'k> {
    kernel: &'k Kernel,
    entry: Entry,
    engine: ffi::LLVMExecutionEngineRef,
    /// The context that the engine's module lives in.
    _context: Context,
}

/// The compiled function. It takes the bytes that [`ParamLayout`] describes, and the contents of [`POSITION`].
type Entry = unsafe extern "C" fn(*const u8, &[[u32; 3]; 4]);

/// What a thread that panicked reports.
pub struct Panic<'k> {
    pub site: &'k PanicSite,
    pub values: Vec<Const>,
}

impl<'k> Jit<'k> {
    pub fn new(kernel: &'k Verified) -> Result<Self, Diagnostic> {
        Self::compile(kernel).map_err(|error| Diagnostic::new(kernel.at, error))
    }

    fn compile(kernel: &'k Verified) -> Result<Self, Error> {
        target::initialise();
        let text = lower(kernel, &Host, KERNEL, super::lower::LineTable::Omitted) + &entry(kernel) + NARROW_BF16;
        let (context, triple) = (Context::create(), TargetMachine::get_default_triple());
        let module = Machine::new(&triple.as_str().to_string_lossy(), "generic", "")?.optimise(&context, &text)?;
        let module = mem::ManuallyDrop::new(module).as_mut_ptr();

        let (mut engine, mut message) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the engine takes over the module, which is verified and defines `ENTRY` with the type `Entry`. A
        // failure leaves a C string in `message`.
        let entry = unsafe {
            // This machine's code generator is not what is tested, so it runs at its quickest level.
            if ffi::LLVMCreateJITCompilerForModule(&mut engine, module, 0, &mut message) != 0 {
                return Err(Error::Llvm(CStr::from_ptr(message).to_string_lossy().into_owned()));
            }
            mem::transmute::<u64, Option<Entry>>(ffi::LLVMGetFunctionAddress(engine, ENTRY.as_ptr()))
        };
        let entry = entry.ok_or_else(|| Error::Llvm("its JIT made no code".into()))?;
        Ok(Self { kernel, entry, engine, _context: context })
    }

    /// Runs one thread of a launch to its end. It waits for no other.
    ///
    /// # Safety
    /// The parameters are the kernel's, each buffer is live and as long as they say, the launch meets the variant's
    /// conditions, and the thread is in it.
    pub unsafe fn run(&self, launch: &Launch, block: [u32; 3], thread: [u32; 3]) -> Result<(), Panic<'k>> {
        let (layout, mut record) = (self.kernel.param_layout(), PanicRecord::default());
        let mut bytes = (&raw mut record).expose_provenance().to_le_bytes().to_vec();
        for (&offset, value) in layout.offsets.values().zip(&launch.params) {
            bytes.resize(offset as usize, 0);
            bytes.extend(&value.bits().to_le_bytes()[..value.ty().size() as usize]);
        }
        // SAFETY: the caller's promise, and the record outlives the call.
        unsafe { (self.entry)(bytes.as_ptr(), &[thread, block, launch.block_dim, launch.grid_dim]) };
        if !record.is_claimed() {
            return Ok(());
        }
        let site = &self.kernel.panics[PanicId::from_raw(record.site.into())];
        let values = site.values.iter().zip(record.values).map(|(&ty, bits)| Const::new(ty, bits));
        Err(Panic { site, values: values.collect() })
    }
}

impl Drop for Jit<'_> {
    fn drop(&mut self) {
        // SAFETY: the engine is ours, and its context is dropped after this.
        unsafe { ffi::LLVMDisposeExecutionEngine(self.engine) };
    }
}

/// A function that unpacks the parameters, as a GPU's driver does, and calls the kernel.
fn entry(kernel: &Kernel) -> String {
    let (layout, global) = (kernel.param_layout(), Host.pointer(Region::Global));
    let params = kernel.params.iter().map(|(id, param)| match param.ty() {
        Scalar::Ptr => (global, layout.offsets[id]),
        Scalar::F32 => (Type::Float, layout.offsets[id]),
        Scalar::F64 => (Type::Double, layout.offsets[id]),
        ty => (Type::Int(ty.size() as u32 * 8), layout.offsets[id]),
    });
    let (mut code, mut args) = (format!("@{POSITION} = global [12 x i32] zeroinitializer\n"), Vec::new());
    emit!(code, "define void @{}(ptr %params, ptr %position) {{", ENTRY.to_string_lossy());
    emit!(code, "  %indices = load [12 x i32], ptr %position\n  store [12 x i32] %indices, ptr @{POSITION}");
    for (ty, offset) in [(global, 0)].into_iter().chain(params) {
        emit!(code, "  %at{offset} = getelementptr i8, ptr %params, i64 {offset}");
        emit!(code, "  %param{offset} = load {ty}, ptr %at{offset}, align 1");
        args.push(format!("{ty} %param{offset}"));
    }
    emit!(code, "  call void @{KERNEL}({}) noinline\n  ret void\n}}", list(args));
    code
}
