//! The programs as `#[kernel]`s, on the device that `KERNEL_DEVICE` names.

use differential::{Buffers, Expected, Inputs, Memory, Panic, Program, check_all};
use kernel_runtime::prelude::*;

#[test]
fn kernels_agree_with_rustc() {
    let device = Device::best().unwrap();
    check_all(&device.to_string(), |program, cases| {
        let check_case = |(inputs, expected): &(_, _)| {
            check(&device, program, inputs, expected).map_err(|difference| format!("{difference}; {inputs}"))
        };
        cases.iter().try_for_each(check_case)
    });
}

fn check(device: &Device, program: &Program, inputs: &Inputs, expected: &Expected) -> Result<(), String> {
    match run(device, program, inputs) {
        Ok(memory) => {
            (0..inputs.threads()).try_for_each(|thread| expected.check_panic(thread, None))?;
            expected.check_memory(&memory)
        }
        // The programs wrap on purpose, and only the sanitizer objects.
        Err(error) if error.to_string().contains("integer overflow") => Ok(()),
        // Any of the threads that panic may be the first.
        Err(error) => {
            let (block, thread, panic) = parse_panic(&error.to_string(), program).ok_or_else(|| error.to_string())?;
            expected.check_panic(block * inputs.block + thread, Some(&panic))
        }
    }
}

fn run(device: &Device, program: &Program, inputs: &Inputs) -> kernel_runtime::Result<Memory> {
    let mut buffers = Buffers {
        words: device.upload(&inputs.words)?,
        bytes: device.upload(&inputs.bytes)?,
        floats: device.upload(&inputs.floats)?,
        doubles: device.upload(&inputs.doubles)?,
        cells: device.upload(&inputs.memory.cells)?,
        out: device.upload(&inputs.memory.out)?,
    };
    (program.call)(inputs, &mut buffers).launch(device, Grid::new(inputs.blocks, inputs.block))?;
    device.synchronize()?;
    Ok(Memory { cells: buffers.cells.to_vec()?, out: buffers.out.to_vec()? })
}

/// Reads ``kernel `k` panicked at file:line:column: message (block (1, 0, 0), thread (2, 0, 0))``.
fn parse_panic(error: &str, program: &Program) -> Option<(usize, usize, Panic)> {
    let (line, rest) = error.split_once(&format!("{}.rs:", program.name))?.1.split_once(':')?;
    let (message, position) = rest.split_once(": ")?.1.rsplit_once(" (block (")?;
    let (block, thread) = position.strip_suffix(", 0, 0))")?.split_once(", 0, 0), thread (")?;
    Some((block.parse().ok()?, thread.parse().ok()?, Panic { line: line.parse().ok(), message: message.to_owned() }))
}
