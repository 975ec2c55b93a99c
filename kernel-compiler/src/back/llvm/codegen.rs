//! Runs LLVM on a module's text.
//!
//! This happens inside rustc, which shares LLVM's global options with us and dies of its fatal errors. So no option is
//! set, and the module is verified before any pass sees it.

use std::{cell::RefCell, ffi::c_void};

use inkwell::{
    OptimizationLevel,
    context::Context,
    memory_buffer::MemoryBuffer,
    module::Module,
    passes::PassBuilderOptions,
    targets::{CodeModel, FileType, RelocMode, Target, TargetMachine, TargetTriple},
};
use llvm_sys::{LLVMDiagnosticSeverity, core as ffi, prelude::LLVMDiagnosticInfoRef};

use super::error::Error;

const PIPELINE: &str = "default<O3>";

/// A processor that LLVM compiles for.
pub(super) struct Machine(TargetMachine);

impl Machine {
    /// Makes a target machine. The triple's target must be initialised and know `processor`, or LLVM may abort.
    pub(super) fn new(triple: &str, processor: &str, features: &str) -> Result<Self, Error> {
        let triple = TargetTriple::create(triple);
        let (level, reloc, model) = (OptimizationLevel::Aggressive, RelocMode::Default, CodeModel::Default);
        let target = Target::from_triple(&triple).map_err(Error::llvm)?;
        let machine = target.create_target_machine(&triple, processor, features, level, reloc, model);
        machine.map(Self).ok_or_else(|| Error::llvm(format!("it has no code generator for {processor}")))
    }

    /// Optimises `module`, which has no triple or data layout yet, and gives the processor's assembly. `mend`
    /// rewrites the optimised module.
    pub(super) fn compile(&self, module: &str, mend: fn(&Module<'_>)) -> Result<String, Error> {
        self.with_optimised(module, |_, module| {
            mend(&module);
            self.assembly(&module)
        })
    }

    /// Compiles `module` to both assembly and an object file. `mend` rewrites the optimised module.
    pub(super) fn compile_to_object(
        &self,
        module: &str,
        mend: fn(&Module<'_>) -> Result<(), Error>,
    ) -> Result<(String, Vec<u8>), Error> {
        self.with_optimised(module, |context, module| {
            mend(&module)?;
            // The code generator changes its module, and makes other code from a clone. So each gets one from the text.
            let text = module.to_string();
            let object =
                self.0.write_to_memory_buffer(&parse(context, &text)?, FileType::Object).map_err(Error::llvm)?;
            Ok((self.assembly(&parse(context, &text)?)?, object.as_slice().to_owned()))
        })
    }

    fn assembly(&self, module: &Module<'_>) -> Result<String, Error> {
        let assembly = self.0.write_to_memory_buffer(module, FileType::Assembly).map_err(Error::llvm)?;
        Ok(String::from_utf8_lossy(assembly.as_slice()).into_owned())
    }

    fn with_optimised<T>(
        &self,
        module: &str,
        emit: impl for<'c> FnOnce(&'c Context, Module<'c>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let errors = RefCell::new(Vec::<String>::new());
        let context = Context::create();
        // SAFETY: `errors` has the type that `collect_error` expects, and outlives the context.
        unsafe {
            ffi::LLVMContextSetDiagnosticHandler(
                context.raw(),
                Some(collect_error),
                (&raw const errors).cast_mut().cast(),
            );
        }

        let output = emit(&context, self.optimise(&context, module)?)?;
        match errors.take().as_slice() {
            [] => Ok(output),
            errors => Err(Error::llvm(errors.join("\n"))),
        }
    }

    /// The whole text of `module` as LLVM is given it, and after optimisation.
    pub(super) fn show(&self, module: &str) -> Result<[String; 2], Error> {
        let optimised = self.optimise(&Context::create(), module)?.to_string();
        Ok([format!("{}{module}", self.header()), optimised])
    }

    /// Parses, verifies and optimises `module`, which has no triple or data layout yet.
    pub(super) fn optimise<'c>(&self, context: &'c Context, module: &str) -> Result<Module<'c>, Error> {
        let module = parse(context, &format!("{}{module}", self.header()))?;

        // A thread has no vector unit. Neighbouring accesses are merged later, by the code generator, and operations on
        // halves are packed by `ptxas`.
        let options = PassBuilderOptions::create();
        options.set_loop_vectorization(false);
        options.set_loop_interleaving(false);
        options.set_loop_slp_vectorization(false);
        module.run_passes(PIPELINE, &self.0, options).map_err(Error::llvm)?;
        Ok(module)
    }

    fn header(&self) -> String {
        let data = self.0.get_target_data();
        format!(
            "target datalayout = \"{}\"\ntarget triple = \"{}\"\n",
            data.get_data_layout().as_str().to_string_lossy(),
            self.0.get_triple().as_str().to_string_lossy(),
        )
    }
}

pub(super) fn parse<'c>(context: &'c Context, text: &str) -> Result<Module<'c>, Error> {
    let text = MemoryBuffer::create_from_memory_range_copy(text.as_bytes(), "kernel");
    let module = context.create_module_from_ir(text).map_err(Error::llvm)?;
    module.verify().map_err(Error::llvm)?;
    Ok(module)
}

/// Replaces LLVM's own handler, which prints warnings into the user's build and exits on an error.
extern "C" fn collect_error(info: LLVMDiagnosticInfoRef, errors: *mut c_void) {
    // SAFETY: LLVM passes a live diagnostic and the pointer that `with_optimised` gave it. The description is a C string that
    // is ours to free, and is copied first.
    unsafe {
        if ffi::LLVMGetDiagInfoSeverity(info) == LLVMDiagnosticSeverity::LLVMDSError {
            let description = ffi::LLVMGetDiagInfoDescription(info);
            let message = std::ffi::CStr::from_ptr(description).to_string_lossy().into_owned();
            ffi::LLVMDisposeMessage(description);
            (*errors.cast::<RefCell<Vec<String>>>()).borrow_mut().push(message);
        }
    }
}
