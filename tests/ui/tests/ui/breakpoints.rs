//! gdb stops on a kernel's lines on the CPU device.

use std::{path::Path, process::Command};

use test_support::{Need, skip};

use crate::outside::{ROOT, run, target, write_crate};

const PROGRAM: &str = r#"
#![forbid(unsafe_code)]
#![deny(warnings, unused)]
use kernel_runtime::{Result, prelude::*};

#[device]
fn triple(x: u32) -> u32 {
    x * 3 // in a device function
}

#[kernel]
fn fill(out: &mut [u32]) {
    let i = global_idx().x;
    if i < out.len() {
        let value = triple(i as u32);
        out[i] = value; // in a kernel
    }
}

#[kernel(block = 4)]
fn reverse<const ADD: u32>(out: &mut [u32]) {
    let (tile, t) = (shared::<[u32; 4]>(), thread_idx().x);
    tile[t] = out[global_idx().x];
    sync_threads();
    out[global_idx().x] = tile[3 - t] + ADD; // after a barrier
}

fn main() -> Result<()> {
    let dev = Device::cpu();
    let mut out = dev.zeros::<u32>(8)?;
    fill(&mut out).launch(&dev, 8)?;
    instantiate!(reverse::<1>(&mut out)).launch(&dev, 8)?;
    print!("{:?}", out.to_vec()?);
    Ok(())
}
"#;

#[test]
fn gdb_stops_on_a_line_in_the_thread_that_is_asked_for() {
    if Command::new("gdb").arg("--version").output().is_err() {
        return skip(Need::Dev, "gdb");
    }
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("debugged");
    write_crate(&folder, "main.rs", PROGRAM, &format!("{ROOT}profile.dev.package.debugged.debug = true"));
    assert_eq!(run(&folder, &[], "").unwrap(), "[10, 7, 4, 1, 22, 19, 16, 13]");

    for (comment, block) in [("in a device function", 0), ("in a kernel", 0), ("after a barrier", 1)] {
        let line = PROGRAM.lines().position(|line| line.ends_with(comment)).unwrap() + 1;
        let stop = format!("break src/main.rs:{line} if (t.index[0] == 2) & (t.block.index[0] == {block})");
        let mut gdb = Command::new("gdb");
        gdb.args(["--batch", "--nx", "-iex", "set debuginfod enabled off"]).current_dir(&folder);
        for command in [&stop, "run", "print t.index", "print t.block.index"] {
            gdb.args(["-ex", command]);
        }
        let output = gdb.arg(target().join("debug/debugged")).output().unwrap();
        let [shown, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let expected = format!("// {comment}\n$1 = [2, 0, 0]\n$2 = [{block}, 0, 0]\n");
        assert!(shown.contains(&expected), "{shown}{errors}");
    }
}
