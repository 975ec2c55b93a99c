//! Cargo rebuilds a kernel after every change that affects its code.

use std::{fs, path::Path, process::Command};

const MAIN: &str = "
use kernel_runtime::{Stage, prelude::*, trace};

#[kernel]
fn store(out: &mut [u32]) {
    out[0] = near::relay();
}

fn main() {
    let dev = Device::cpu();
    let mut out = dev.zeros(1).unwrap();
    let (_, launches) = trace(|| store(&mut out).launch(&dev, Grid::new(1, 1)).unwrap());
    println!(\"stored {:?}\n{}\", out.to_vec().unwrap(), launches[0].code(Stage::Ptx).unwrap());
}";

#[test]
fn the_code_follows_a_device_function_two_crates_away_and_the_architecture() {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("rebuilds");
    let write_far = |number: u32| {
        let source = format!("#[kernel_runtime::device] pub fn number() -> u32 {{ {number} }}");
        write_crate(&root.join("far"), "lib.rs", &source, "");
    };
    let relay = "#[kernel_runtime::device] pub fn relay() -> u32 { far::number() }";
    write_crate(&root.join("near"), "lib.rs", relay, "dependencies.far.path = '../far'");
    write_crate(&root, "main.rs", MAIN, "dependencies.near.path = 'near'\nworkspace = {}");
    fs::copy(Path::new(env!("CARGO_MANIFEST_DIR")).join("../Cargo.lock"), root.join("Cargo.lock")).unwrap();

    for number in [123_001, 123_002] {
        write_far(number);
        let output = run(&root, "").unwrap();
        assert!(output.starts_with(&format!("stored [{number}]")), "{output}");
        assert_eq!(output.matches(&number.to_string()).count(), 2, "it is in the PTX too: {output}");
    }
    assert!(run(&root, "sm_90, sm_80,").unwrap().contains(".target sm_80"));
    let error = run(&root, "sm_91").unwrap_err();
    assert!(error.contains("KERNEL_ARCH names an unknown architecture \"sm_91\"; the known ones are sm_70"), "{error}");
}

fn write_crate(folder: &Path, file: &str, source: &str, more_manifest: &str) {
    let name = folder.file_name().unwrap();
    let runtime = Path::new(env!("CARGO_MANIFEST_DIR")).join("../kernel-runtime");
    let manifest = format!(
        "package = {{ name = {name:?}, edition = '2024' }}\ndependencies.kernel-runtime.path = {runtime:?}\n{more_manifest}"
    );
    fs::create_dir_all(folder.join("src")).unwrap();
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    fs::write(folder.join("src").join(file), source).unwrap();
}

fn run(folder: &Path, architectures: &str) -> Result<String, String> {
    // The editor's test builds the same dependencies.
    let target = folder.with_file_name("editor").join("target");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["run", "--quiet"]).env("CARGO_TARGET_DIR", target).env("KERNEL_ARCH", architectures);
    let output = cargo.current_dir(folder).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}
