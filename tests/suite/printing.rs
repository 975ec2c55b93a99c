//! `println!` in kernels.

use kernel_runtime::prelude::*;

use crate::support::*;

#[device]
fn show(n: i32, x: f64) {
    let text = "text";
    print!("{n:+05} {0:#x} {1:>9.3}|", n as u8, x);
    println!(" {x:e} {:?} {} {{{}}} {}", x as f32, u128::MAX - 1, n < 0, text);
    println!("{:?} {:.1?} {:<6}|", [n, 2], (x, [n as f32]), f16::from_f32(x as f32));
    println!();
    eprintln!("error {n}");
}

#[test]
fn numbers_look_as_they_do_on_the_host() {
    #[kernel]
    fn show_once(n: i32, x: f64) {
        show(n, x);
    }

    let Some((out, errors)) = output_of(|| {
        show(-7, 0.1);
        show_once(-7, 0.1).launch(&device(), Grid::new(1, 1))
    }) else {
        return;
    };
    let (host, kernel) = out.split_at(out.len() / 2);
    assert!(host.starts_with("-0007 0xf9") && host == kernel, "{out}");
    assert_eq!(errors, "error -7\nerror -7\n");
}

#[test]
fn each_thread_keeps_its_order_even_if_it_then_panics() {
    #[kernel]
    fn count(out: &mut [u8]) {
        for step in 0..5 {
            println!("{} {step}", global_idx().x);
        }
        sync_threads();
        out[1] = 0;
    }

    let run = || count(&mut device().zeros(1)?).launch(&device(), Grid::new(1, 200));
    let Some((out, _)) = output_of(run) else { return };
    let mut next = [0; 200];
    for (thread, step) in out.lines().map(|line| line.split_once(' ').unwrap()) {
        let next = &mut next[thread.parse::<usize>().unwrap()];
        assert_eq!(step, next.to_string());
        *next += 1;
    }
    assert_eq!(next, [5; 200]);
}

#[test]
fn an_overflow_is_reported() {
    #[kernel]
    fn flood() {
        println!("{:?}", [0u8; 63]);
    }

    let Some((out, errors)) = output_of(|| flood().launch(&device(), Grid::new(170, 100))) else { return };
    assert_eq!(out.lines().count(), 16_383);
    assert!(errors.contains("kernel `flood` overflowed its print buffer, and 617 messages were lost"), "{errors}");
}
