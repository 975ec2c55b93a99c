//! Vectors, shapes and materials for the `path_tracer` example.
//!
//! It is an ordinary library with `#[device]` on its modules, which lets a kernel in another crate use them too.

#![forbid(unsafe_code)]

mod camera;
mod material;
mod random;
mod shape;
mod vector;

pub use self::{
    camera::device::Camera,
    material::device::{Bounce, Material},
    random::device::Rng,
    shape::device::{Floor, Hit, Ray, Shape, Sphere},
    vector::device::Vec3,
};
