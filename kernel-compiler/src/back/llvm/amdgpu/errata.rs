//! Rewrites optimised IR that LLVM's code generator for AMD gets wrong. Each fault was seen in LLVM 22.
//!
//! The instructions are found through LLVM's C API, since their printed form changes between releases. A later LLVM may
//! have opcodes that inkwell's enum lacks, so an instruction is asked only whether it is of a given class.

use inkwell::{
    builder::Builder,
    intrinsics::Intrinsic,
    module::Module,
    types::{AnyTypeEnum, BasicTypeEnum, FloatType},
    values::{AsValueRef, BasicMetadataValueEnum, BasicValue, FloatValue, InstructionOpcode, InstructionValue},
};
use llvm_sys::{core as ffi, prelude::LLVMValueRef};

use crate::back::llvm::error::Error;

pub(super) fn avoid(module: &Module<'_>) -> Result<(), Error> {
    let context = module.get_context();
    let mender = Mender {
        module,
        builder: context.create_builder(),
        float: context.f32_type(),
        half: context.f16_type(),
        fma: intrinsic_id("llvm.fma")?,
    };
    let blocks = module.get_functions().flat_map(|function| function.get_basic_blocks());
    let instructions = Vec::from_iter(blocks.flat_map(|block| block.get_instructions()));
    for instruction in instructions {
        if is_a(ffi::LLVMIsAZExtInst, instruction) {
            // An extension of a loaded value moves out of the branch that knows its sign, and keeps the claim.
            instruction.set_non_negative_flag(false).map_err(Error::llvm)?;
        } else if is_a(ffi::LLVMIsAFPTruncInst, instruction) {
            mender.round_apart(instruction)?;
        } else {
            mender.hide_zeros(instruction)?;
        }
    }
    Ok(())
}

struct Mender<'a, 'c> {
    module: &'a Module<'c>,
    builder: Builder<'c>,
    float: FloatType<'c>,
    half: FloatType<'c>,
    /// The id of `llvm.fma`.
    fma: u32,
}

impl<'c> Mender<'_, 'c> {
    /// Keeps a product apart from its conversion to `half`. Fused, they add zero, and so lose the sign of -0.0.
    fn round_apart(&self, conversion: InstructionValue<'c>) -> Result<(), Error> {
        let wide = float_operand(conversion, 0).filter(|wide| wide.get_type() == self.float);
        let Some(wide) = wide.filter(|_| conversion.get_type() == AnyTypeEnum::from(self.half)) else { return Ok(()) };
        let mode = self.module.get_context().metadata_string("round.tonearest");
        let types = [self.half.into(), self.float.into()];
        let rounded = self.call_before(conversion, "llvm.fptrunc.round", &types, &[wide.into(), mode.into()])?;
        conversion.replace_all_uses_with(&rounded.as_instruction_value().expect("it is a call"));
        conversion.erase_from_basic_block();
        Ok(())
    }

    /// `0.0 - x` is taken for `-x`, which has the wrong sign if `x` is zero. Such subtractions are made from other sums
    /// too, so each sum gets a zero that the code generator cannot see.
    fn hide_zeros(&self, sum: InstructionValue<'c>) -> Result<(), Error> {
        for index in 0..self.operands_of_sum(sum) {
            // A null float is +0.0.
            let is_zero = |it: &FloatValue<'c>| [self.float, self.half].contains(&it.get_type()) && it.is_null();
            if let Some(zero) = float_operand(sum, index).filter(is_zero) {
                let hidden =
                    self.call_before(sum, "llvm.arithmetic.fence", &[zero.get_type().into()], &[zero.into()])?;
                sum.set_operand(index, hidden);
            }
        }
        Ok(())
    }

    /// Counts the operands of an addition, a subtraction or a fused multiply-add. Any other instruction gives 0.
    fn operands_of_sum(&self, instruction: InstructionValue<'c>) -> u32 {
        if is_a(ffi::LLVMIsABinaryOperator, instruction) {
            return if matches!(instruction.get_opcode(), InstructionOpcode::FAdd | InstructionOpcode::FSub) {
                2
            } else {
                0
            };
        }
        if !is_a(ffi::LLVMIsAIntrinsicInst, instruction) {
            return 0;
        }
        // SAFETY: the instruction is a live call of an intrinsic, so its callee is a function.
        let called = unsafe { ffi::LLVMGetIntrinsicID(ffi::LLVMGetCalledValue(instruction.as_value_ref())) };
        if called == self.fma { 3 } else { 0 }
    }

    fn call_before(
        &self,
        user: InstructionValue<'c>,
        name: &str,
        types: &[BasicTypeEnum<'c>],
        arguments: &[BasicMetadataValueEnum<'c>],
    ) -> Result<FloatValue<'c>, Error> {
        let function = Intrinsic::find(name).and_then(|intrinsic| intrinsic.get_declaration(self.module, types));
        self.builder.position_before(&user);
        let call = self.builder.build_call(function.ok_or_else(|| lacks(name))?, arguments, "").map_err(Error::llvm)?;
        Ok(call.try_as_basic_value().unwrap_basic().into_float_value())
    }
}

/// Whether an instruction is of a class, which is one of the `LLVMIsA..` functions.
fn is_a(class: unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef, instruction: InstructionValue<'_>) -> bool {
    // SAFETY: each of those functions takes any live value, and only reads it.
    !unsafe { class(instruction.as_value_ref()) }.is_null()
}

fn float_operand(instruction: InstructionValue<'_>, index: u32) -> Option<FloatValue<'_>> {
    instruction.get_operand(index)?.value()?.try_into().ok()
}

fn intrinsic_id(name: &str) -> Result<u32, Error> {
    // SAFETY: the length is that of the name.
    let id = unsafe { ffi::LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len()) };
    if id == 0 { Err(lacks(name)) } else { Ok(id) }
}

fn lacks(intrinsic: &str) -> Error {
    Error::llvm(format!("it has no `{intrinsic}`, which a workaround for AMD's GPUs needs"))
}

#[test]
fn an_instruction_is_mended_however_it_is_printed() {
    let text = "define half @f(float %x, i32 %i, ptr %to) {
        %wide = zext nneg i32 %i to i64
        store i64 %wide, ptr %to
        %negated = fsub contract float 0.0, %x
        %kept = fadd float %negated, -0.0
        %fused = tail call float @llvm.fma.f32(float %kept, float %x, float 0.0)
        %narrow = fptrunc contract float %fused to half, !note !0
        %sum = fadd arcp half %narrow, 0.0
        ret half %sum
    }
    !0 = !{}";
    let context = inkwell::context::Context::create();
    let module = crate::back::llvm::codegen::parse(&context, text).unwrap();
    avoid(&module).unwrap();
    module.verify().unwrap();
    let mended = module.get_function("f").unwrap().to_string();
    let counts = ["nneg", "= fptrunc", "fptrunc.round", "fence.f32", "fence.f16"].map(|it| mended.matches(it).count());
    assert_eq!(counts, [0, 0, 1, 2, 1], "{mended}");
}
