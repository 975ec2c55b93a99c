//! `TEST_ARCH` is `KERNEL_ARCH` for this package alone, so that CI can afford to build its kernels for more targets.

fn main() {
    println!("cargo::rerun-if-env-changed=TEST_ARCH");
    if let Ok(architectures) = std::env::var("TEST_ARCH") {
        println!("cargo::rustc-env=KERNEL_ARCH={architectures}");
    }
}
