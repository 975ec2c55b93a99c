//! The tests that run on every device. `KERNEL_DEVICE` chooses one.

mod exactness;
