use kernel_runtime::kernel;

trait Roots: Sized {
    fn rsqrt(self) -> f32 {
        7.0
    }
}

impl Roots for f32 {}

#[kernel]
fn run(x: f32, out: &mut [f32]) {
    out[0] = x.rsqrt();
}

fn main() {}
