//! What an exported kernel says of itself, and that it is true.

use kernel_runtime::{ForeignKernel, Kernel, Result, prelude::*, reflect};
use serde_json::{Value, json};
use test_support::has_python_module;

use crate::{
    cupy, lto,
    support::{assert_fails, nvidia_gpu},
};

fn interface(kernel: Kernel) -> Value {
    serde_json::from_str(kernel.export_ptx("sm_90").unwrap().interface).unwrap()
}

fn column(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}

#[test]
fn the_interface_describes_the_checked_variant() {
    let it = interface(reflect!(cupy::polynomial));
    let coefficients = ["coefficients[0]", "coefficients[1]", "coefficients[2]"];
    let names = [&["panic record"][..], &coefficients, &["degree", "x", "x.len()", "y", "y.len()"]].concat();
    assert_eq!(column(&it["parameters"], "name"), json!(names));
    assert_eq!(
        column(&it["parameters"], "type"),
        json!(["ptr", "f32", "f32", "f32", "u8", "ptr", "u64", "ptr", "u64"])
    );
    assert_eq!(column(&it["parameters"], "offset"), json!([0, 8, 12, 16, 20, 24, 32, 40, 48]));
    assert_eq!(it["parameters"][5]["points_to"], json!({"role": "read", "align": 4}));
    assert_eq!(column(&it["arguments"], "offset"), json!([0, 8, 20, 24, 32, 40, 48]));
    assert_eq!(column(&it["arguments"], "size"), json!([8, 12, 1, 8, 8, 8, 8]));
    assert_eq!(
        [&it["entry"], &it["size"], &it["cooperative"]],
        [&json!("polynomial_kernel"), &json!(56), &json!(false)]
    );
    assert!(it["panics"][0]["at"].as_str().unwrap().contains("cupy.rs:11:"), "{it}");
}

#[test]
fn the_interface_has_what_the_runtime_would_add() {
    #[kernel(block = 64)]
    fn demanding(flag: bool, wide: u128, half: f16, #[shared] tile: &mut [f64], out: &mut [u128]) {
        tile[0] = 1.0;
        grid::sync();
        println!("{flag} {half}");
        out[0] = wide;
    }
    let it = interface(reflect!(demanding));
    assert_eq!([&it["block"], &it["cooperative"]], [&json!([64, 1, 1]), &json!(true)]);
    assert_eq!(it["shared"], json!([{"length": "tile.len()", "size": 8, "align": 16}]));
    let roles = column(&column(&it["parameters"], "points_to"), "role").to_string();
    assert!(["panic_record", "write", "log", "grid_barrier"].iter().all(|role| roles.contains(role)), "{roles}");
    assert_eq!(column(&it["arguments"], "offset"), column(&it["parameters"], "offset"));
}

#[test]
fn only_complete_code_is_exported() -> Result<()> {
    assert_fails(reflect!(lto::called).export_ptx("sm_90"), "use `export_cubin`");
    assert_fails(reflect!(lto::inlined).export_ptx("gfx942"), "gfx942 is not one");
    assert!(!String::from_utf8(reflect!(lto::inlined).export_ptx("sm_90")?.code).unwrap().contains(".extern"));
    let linked = reflect!(lto::called).export_cubin("sm_90")?.code;
    assert!(kernel_tools::sass::listing(&linked, kernel_tools::sass::Style::Clean)?.contains("smoothstep:"));
    Ok(())
}

#[test]
fn an_export_runs_as_a_foreign_kernel() -> Result<()> {
    let Some(gpu) = nvidia_gpu() else { return Ok(()) };
    let (mut record, mut x) = (gpu.zeros::<u128>(10)?, [0.25f32, 2.0]);
    // SAFETY: the arguments are those of its interface.
    unsafe {
        let kernel = ForeignKernel::load(&gpu, reflect!(lto::inlined).export_ptx("sm_75")?.code, "inlined_kernel")?;
        kernel.call().write(&mut record).write(&mut x).value(2u64).launch(&gpu, 2)?;
    }
    assert_eq!((x, record.to_vec()?), ([0.15625, 1.0], vec![0; 10]));
    Ok(())
}

#[test]
fn cupy_launches_an_export() {
    if nvidia_gpu().is_some() && has_python_module("cupy") {
        cupy::main().unwrap();
    }
}
