//! DLPack's codes for types and devices.

use dlpark::ffi::{DLDataType, DLDataTypeCode as Code, DLDevice, DLDeviceType as Kind};

use super::Refusal;
use crate::{Complex32, Complex64, Device, Element, Result, bf16, f16, hardware::Vendor};

/// An element that DLPack has a type for: `bool`, the integers up to 64 bits, the floats, and `Complex` of `f32` or
/// `f64`.
#[diagnostic::on_unimplemented(
    message = "DLPack has no type for `{Self}`",
    note = "`cast` the buffer to a number first"
)]
pub trait Number: Element + sealed::Sealed {}

mod sealed {
    pub trait Sealed {
        const CODE: u8;
    }
}

macro_rules! numbers {
    ($($code:ident: $($ty:ty),*;)*) => {$($(
        impl Number for $ty {}

        impl sealed::Sealed for $ty {
            const CODE: u8 = Code::$code.0;
        }
    )*)*};
}

numbers! {
    BOOL: bool;
    INT: i8, i16, i32, i64, isize;
    UINT: u8, u16, u32, u64, usize;
    FLOAT: f16, f32, f64;
    BFLOAT: bf16;
    COMPLEX: Complex32, Complex64;
}

pub(super) fn data_type<T: Number>() -> DLDataType {
    DLDataType { code: Code(T::CODE), bits: (8 * size_of::<T>()) as u8, lanes: 1 }
}

/// Names an element type as NumPy and PyTorch spell it.
pub(super) fn type_name(DLDataType { code, bits, lanes }: DLDataType) -> String {
    let one = match code {
        Code::BOOL => "bool".to_owned(),
        Code::INT => format!("int{bits}"),
        Code::UINT => format!("uint{bits}"),
        Code::FLOAT => format!("float{bits}"),
        Code::BFLOAT => format!("bfloat{bits}"),
        Code::COMPLEX => format!("complex{bits}"),
        Code(code) => format!("DLPack's type {code} of {bits} bits"),
    };
    if lanes == 1 { one } else { format!("{one} in vectors of {lanes}") }
}

pub(super) fn place_of(device: &Device) -> DLDevice {
    match device.engine.backend.gpu() {
        Some(id) => {
            let device_type = if id.vendor == Vendor::Nvidia { Kind::CUDA } else { Kind::ROCM };
            DLDevice { device_type, device_id: id.ordinal as i32 }
        }
        None => DLDevice { device_type: Kind::CPU, device_id: 0 },
    }
}

/// Counts pinned memory as the host's, as PyTorch does.
pub(super) fn normalised(place: DLDevice) -> DLDevice {
    match place.device_type {
        Kind::CPU | Kind::CUDAHOST | Kind::ROCMHOST => DLDevice { device_type: Kind::CPU, device_id: 0 },
        _ => place,
    }
}

pub(super) fn open((kind, device_id): (u32, i32)) -> Result<Device> {
    let place = normalised(DLDevice { device_type: Kind(kind), device_id });
    match (place.device_type, usize::try_from(device_id)) {
        (Kind::CPU, _) => Ok(Device::cpu()),
        (Kind::CUDA, Ok(ordinal)) => Device::cuda(ordinal),
        (Kind::ROCM, Ok(ordinal)) => Device::hip(ordinal),
        _ => Err(Refusal::UnknownDevice { place }.into()),
    }
}

pub(super) fn device_name(place: DLDevice) -> String {
    match normalised(place).device_type {
        Kind::CPU => "the CPU".to_owned(),
        Kind::CUDA => format!("cuda:{}", place.device_id),
        Kind::ROCM => format!("hip:{}", place.device_id),
        Kind(kind) => format!("device {} of DLPack's type {kind}", place.device_id),
    }
}
