// Runs the programs that the arguments name, or all of them, on the device that `KERNEL_DEVICE` names.
// `src/batch.rs` appends the table `PROGRAMS` to this file, and compiles it.

use std::{env, panic, process::ExitCode};

fn main() -> ExitCode {
    // While this device lives, a GPU's context is not made anew for each program.
    let device = kernel_runtime::Device::best().unwrap();
    let names: Vec<_> = env::args().skip(1).collect();
    let (mut programs, mut differences) = (0, 0);
    for &(name, main) in PROGRAMS.iter().filter(|(name, _)| names.is_empty() || names.iter().any(|it| it == name)) {
        panic::set_hook(Box::new(move |info| println!("{name}: {}", info.payload_as_str().unwrap_or_default())));
        programs += 1;
        differences += usize::from(panic::catch_unwind(main).is_err());
    }
    println!("{device}: {programs} programs, of which {differences} differ");
    ExitCode::from(u8::from(programs == 0 || differences > 0))
}
