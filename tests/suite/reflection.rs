//! `reflect!`, and the stages that every build has. `tests/ui/` checks those of the feature `reflect`.

use kernel_runtime::{Listing, Result, Stage, prelude::*, reflect, trace};
use test_support::has_sass_tools;

use self::plane::{Point, Shape};
use crate::support::*;

#[device]
mod plane {
    #[derive(Clone, Copy)]
    pub struct Point {
        pub x: f32,
        pub y: f32,
    }

    impl Point {
        pub fn dot(&self, other: Self) -> f32 {
            self.x * other.x + self.y * other.y
        }
    }

    /// An enum for which zeroed bytes are not a valid value.
    #[derive(Clone, Copy)]
    #[repr(u8)]
    pub enum Shape {
        Circle(f32) = 1,
    }
}

#[device]
fn power<T: Float, const N: usize>(x: T) -> T {
    (0..N).fold(T::ONE, |product, _| product * x)
}

#[device]
fn first_or(values: &[f32], otherwise: Option<&f32>, seen: &mut Point) -> Option<f32> {
    seen.x = *otherwise?;
    Some(values[0])
}

const POWER_LINE: u32 = line!() + 5;
#[kernel(T = [f32, f64], N = [2, 3], arch = ["sm_75", "sm_90a"])]
fn powers<T: Float, const N: usize>(x: &[T], y: &mut [T]) {
    let i = global_idx().x;
    if i < y.len() {
        y[i] = power::<T, N>(x[i]);
    }
}

#[kernel]
fn all_kinds(
    shape: Shape,
    (a, _): (u8, Option<Point>),
    t: &Tensor<f32, 2>,
    n: &[Atomic<u32>],
    #[shared] s: &mut [f32],
) {
    let Shape::Circle(radius) = shape;
    s[thread_idx().x] = t[[0, thread_idx().x]] * radius;
    n[0].fetch_add(a.into(), Relaxed);
}

#[test]
fn it_gives_the_kernel_that_a_launch_runs() -> Result<()> {
    // It is built for NVIDIA's GPUs only.
    let dev = if is_on("hip") { Device::cpu() } else { device() };
    let (result, launches) = trace(|| powers::<f64, 3>(&[2.0], &mut [0.0]).launch(&dev, 1));
    result?;
    assert_eq!(launches[0].kernel(), reflect!(powers::<f64, 3>));
    assert_ne!(launches[0].kernel(), reflect!(self::powers::<f64, 2>));
    assert!(launches[0].kernel().variants().contains(&launches[0].variant()));
    assert_eq!(reflect!(powers::<f32, 2>).name(), "powers::<f32, 2>");
    Ok(())
}

#[test]
fn a_signature_has_concrete_types() {
    assert_eq!(reflect!(powers::<f32, 2>).signature(), "fn powers::<f32, 2>(x: &[f32], y: &mut [f32])");
    assert_eq!(
        reflect!(all_kinds).signature(),
        "fn all_kinds(shape: Shape, (a, _): (u8, Option<Point>), t: &Tensor<f32, 2>, n: &[Atomic<u32>], \
         #[shared] s: &mut [f32])"
    );
    assert_eq!(reflect!(power::<f64, 4>).signature(), "fn power::<f64, 4>(x: f64) -> f64");
    assert_eq!(reflect!(Point::dot).signature(), "fn Point::dot(self: &Point, other: Point) -> f32");
}

#[test]
fn a_device_function_has_code_of_its_own_with_every_check() -> Result<()> {
    assert!(reflect!(power::<f64, 4>).code(Stage::Ptx)?.contains("mul.rn.f64"));
    assert!(reflect!(Point::dot).code(Stage::Ptx)?.contains("fma.rn.f32"));
    let variants = reflect!(first_or).variants();
    assert_eq!(Vec::from_iter(variants.iter().map(|it| (it.name(), it.checks_left()))), [("checked", 1)]);
    Ok(())
}

#[test]
fn each_variant_has_code_for_each_architecture() -> Result<()> {
    let kernel = reflect!(powers::<f32, 2>);
    assert_eq!(kernel.architectures(), ["sm_75", "sm_90a"]);
    let [.., proven, checked] = kernel.variants()[..] else { panic!("{:?}", kernel.variants()) };
    assert_eq!((proven.checks_left(), checked.name(), checked.checks_left()), (0, "checked", 1));
    for (asked, target) in [("sm_75", "sm_75"), ("sm_86", "sm_75"), ("sm_90", "sm_90a"), ("sm_120", "sm_75")] {
        let ptx = checked.code(Listing::of(Stage::Ptx).arch(asked))?;
        assert!(ptx.contains(&format!(".target {target}\n")) && ptx.contains(".cas."), "{ptx}");
    }
    assert_fails(kernel.code(Listing::of(Stage::Ptx).arch("sm_60")), "was built for sm_75, sm_90a");
    assert_fails(kernel.code(Listing::of(Stage::Ptx).arch("hopper")), "\"hopper\" names no");
    assert_fails(kernel.code(Stage::Typed), "turn on the feature `reflect`");
    Ok(())
}

#[test]
fn the_ptx_has_a_line_table() -> Result<()> {
    let ptx = reflect!(powers::<f32, 2>).code(Stage::Ptx)?;
    let before_store = ptx.split("st.global").next().unwrap();
    let position = before_store.rsplit(".loc").next().unwrap().lines().next().unwrap();
    assert_eq!(position.split_whitespace().collect::<Vec<_>>(), ["1", &POWER_LINE.to_string(), "9"]);
    assert!(ptx.contains(&format!(".file\t1 \"{}\"", file!())), "{ptx}");
    Ok(())
}

#[test]
fn sass_is_clean_unless_it_is_asked_for_raw() -> Result<()> {
    if !has_sass_tools() {
        return Ok(());
    }
    let (kernel, sass) = (reflect!(powers::<f32, 2>), Listing::of(Stage::Sass).arch("sm_90"));
    let (clean, raw) = (kernel.code(sass.clone())?, kernel.code(sass.raw())?);
    assert!(clean.contains("FMUL") && clean.contains(&format!("{}:{POWER_LINE}", file!())), "{clean}");
    assert!(!clean.contains("/*0010*/") && raw.contains("/*0010*/"), "{raw}");
    assert!(kernel.code(Stage::SassCfg)?.contains("digraph"));
    Ok(())
}

#[test]
fn a_launch_has_the_code_of_its_gpu() -> Result<()> {
    let Some(dev) = nvidia_gpu().filter(|_| has_sass_tools()) else { return Ok(()) };
    let (result, launches) = trace(|| powers::<f32, 3>(&[2.0], &mut [0.0]).launch(&dev, 1));
    result?;
    let oldest = launches[0].variant().code(Listing::of(Stage::Sass).raw())?;
    let own = launches[0].code(Listing::of(Stage::Sass).raw())?;
    let target = |sass: &str| {
        sass.split("sm_").nth(1).unwrap().split(|c: char| !c.is_numeric()).next().unwrap().parse::<u32>().unwrap()
    };
    assert!(own.contains("FMUL") && target(&own) >= target(&oldest), "{own}");
    Ok(())
}
