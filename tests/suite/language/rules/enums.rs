//! An enum with a `repr` and no fields is its discriminant, in memory too.

use kernel_runtime::prelude::*;

agree!(a_repr_fixes_the_layout: read, written, sizes, transmuted, in_a_struct, relative, repeated, neighbour);

#[test]
fn the_host_passes_any_variant() {
    #[kernel]
    fn number(wide: cases::Wide, signs: [Option<cases::Sign>; 2], out: &mut [i32]) {
        out.copy_from_slice(&[wide as i32, signs[0].map_or(9, |it| it as i32), signs[1].map_or(9, |it| it as i32)]);
    }

    let mut out = [0; 3];
    let call = number(cases::Wide::C, [Some(cases::Sign::Minus), None], &mut out);
    call.launch(&Device::best().unwrap(), Grid::new(1, 1)).unwrap();
    assert_eq!(out, [1000, -1, 9]);
}

#[device]
#[allow(dead_code, clippy::all, clippy::pedantic)]
mod cases {
    use std::mem::{align_of, size_of, transmute};

    #[derive(Clone, Copy)]
    #[repr(u32)]
    pub enum Wide {
        A = 3,
        B,
        C = 1000,
    }

    #[derive(Clone, Copy, PartialEq)]
    #[repr(i8)]
    pub enum Sign {
        Minus = -1,
        Zero,
        Plus,
    }

    #[derive(Clone, Copy)]
    #[repr(C)]
    pub enum Foreign {
        Low = -5,
        High = 3,
    }

    pub fn read(x: u32) -> u32 {
        // SAFETY: it is a discriminant.
        match unsafe { *[x.max(3) + 1].as_ptr().cast::<Wide>() } {
            Wide::A => 1,
            Wide::B => 2,
            Wide::C => 3,
        }
    }

    pub fn written(x: u32) -> u32 {
        let mut bytes = [0u8; 4];
        // SAFETY: a `Sign` is one byte.
        unsafe { bytes.as_mut_ptr().cast::<Sign>().add(x as usize).write(Sign::Minus) };
        u32::from_le_bytes(bytes)
    }

    pub fn sizes(_: u32) -> u32 {
        (size_of::<[Sign; 3]>() * 1000 + size_of::<Foreign>() * 100 + align_of::<Wide>() * 10 + size_of::<()>()) as u32
    }

    pub fn transmuted(x: u32) -> u32 {
        // SAFETY: each is a discriminant.
        let (sign, low) = unsafe { (transmute::<u8, Sign>(x as u8 | 0xff), transmute::<Foreign, i32>(Foreign::Low)) };
        u32::from(sign == Sign::Minus) + low.unsigned_abs() * 10
    }

    #[repr(C)]
    pub struct Header(Sign, Sign, u16);

    pub fn in_a_struct(x: u32) -> u32 {
        // SAFETY: it has no padding.
        unsafe { transmute(Header(Sign::Plus, Sign::Minus, x as u16)) }
    }

    #[derive(Clone, Copy)]
    pub enum Relative {
        Base = 10,
        Next = Relative::Base as isize + 5,
    }

    pub fn relative(x: u32) -> u32 {
        [Relative::Base, Relative::Next][x as usize % 2] as u32
    }

    pub fn neighbour(x: u32) -> u32 {
        let header = Header(Sign::Zero, Sign::Minus, x as u16);
        // SAFETY: the second field follows the first.
        unsafe { *(&raw const header.0).add(1) as u32 }
    }

    #[repr(transparent)]
    pub struct Pairs([(u8, u32); 2]);

    pub fn repeated(x: u32) -> u32 {
        let pairs = Pairs([(1, 2), (4, x)]);
        let first = (&raw const pairs).cast::<(u8, u32)>();
        // SAFETY: there are two.
        if first.is_null() { 0 } else { unsafe { (*first.add(1)).1 } }
    }
}
