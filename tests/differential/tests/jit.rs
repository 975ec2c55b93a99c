//! The programs through the LLVM lowering and optimiser that GPU code takes, run on this machine.

use std::panic;

use differential::{Expected, Inputs, Panic, Program, check_all};
use kernel_compiler::{
    back::llvm::host::Jit,
    diagnostic::Diagnostic,
    front::lower_source,
    ir::{Const, Launch, Scalar},
    passes::prepare,
};

#[test]
fn llvm_lowering_agrees_with_rustc() {
    let mut proven_launches = 0;
    check_all("LLVM's JIT", |program, cases| {
        let checked = panic::catch_unwind(|| check(program, cases)).unwrap_or(Err("the compiler panicked".into()));
        checked.map(|proven| proven_launches += proven)
    });
    println!("{proven_launches} launches also ran the proven variant");
}

/// Runs each variant on every launch that it is fit for, and counts those of the proven one.
fn check(program: &Program, cases: &[(Inputs, Expected)]) -> Result<usize, String> {
    let refused = |errors: Vec<Diagnostic>| format!("refused at line {}: {}", errors[0].at.line, errors[0].message);
    let variants = lower_source(&program.source()).and_then(prepare).map_err(refused)?;

    let proven = variants.untuned().map(|it| (&*it.name, &it.kernel, Some(&it.conditions)));
    let mut proven_launches = 0;
    for (variant, kernel, conditions) in [("checked", &variants.checked, None)].into_iter().chain(proven) {
        let jit = Jit::new(kernel).map_err(|error| refused(vec![error]))?;
        for (inputs, expected) in cases {
            let mut memory = inputs.memory.clone();
            let mut launch = launch(inputs, &mut memory.cells, &mut memory.out);
            if conditions.is_some_and(|conditions| kernel.first_failed(conditions, &launch).is_some()) {
                continue;
            }
            launch.params.extend(kernel.prepared_values(&launch));
            proven_launches += usize::from(conditions.is_some());
            let mut threads = 0..inputs.threads();
            let outcome = threads.try_for_each(|t| {
                let (block, thread) = ((t / inputs.block) as u32, (t % inputs.block) as u32);
                // SAFETY: these are the kernel's parameters, their buffers are live, and the conditions hold.
                let panic = unsafe { jit.run(&launch, [block, 0, 0], [thread, 0, 0]) }.err();
                let panic =
                    panic.map(|it| Panic { line: Some(it.site.at.line), message: format(&it.site.format, &it.values) });
                expected.check_panic(t, panic.as_ref())
            });
            let outcome = outcome.and(expected.check_memory(&memory));
            outcome.map_err(|difference| format!("{difference}; {variant} variant, {inputs}"))?;
        }
    }
    Ok(proven_launches)
}

fn launch(inputs: &Inputs, cells: &mut [i32], out: &mut [u64]) -> Launch {
    fn slice<T>(slice: *const [T]) -> [Const; 2] {
        [Const::new(Scalar::Ptr, slice.expose_provenance() as u128), Const::u64(slice.len() as u64)]
    }
    let Inputs { blocks, block, n, k, words, bytes, floats, doubles, .. } = inputs;
    let params = [
        [Const::u64(*n as u64), Const::new(Scalar::I32, (*k as u32).into())],
        slice(&words[..]),
        slice(&bytes[..]),
        slice(&floats[..]),
        slice(&doubles[..]),
        slice(&raw mut *cells),
        slice(&raw mut *out),
    ];
    Launch {
        params: params.concat(),
        block_dim: [*block as u32, 1, 1],
        grid_dim: [*blocks as u32, 1, 1],
        warp_size: 32,
    }
}

/// Formats a panic's message, as the macro has rustc do. It knows the few formats that the programs and the library
/// use.
fn format(format: &str, values: &[Const]) -> String {
    values.iter().enumerate().fold(format.to_owned(), |message, (position, &value)| {
        let shown = match value.ty() {
            Scalar::Bool => value.is_true().to_string(),
            Scalar::F32 => format!("{:?}", value.to_f32()),
            Scalar::F64 => format!("{:?}", value.to_f64()),
            ty if ty.is_signed() => value.to_i128().to_string(),
            _ => value.bits().to_string(),
        };
        let specs = [("", &shown), (":", &shown), (":?", &shown), (":#x", &format!("{:#x}", value.bits()))];
        specs.iter().fold(message, |message, (spec, text)| message.replace(&format!("{{{position}{spec}}}"), text))
    })
}
