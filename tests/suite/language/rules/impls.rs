//! An impl applies only where its bounds hold, those on markers and the implicit `Sized` included.

agree!(bounds_choose_among_impls: copy, sized, relaxed_parameter, auto_traits, equality, element, inherent, implied);

#[kernel_runtime::device]
#[allow(dead_code, clippy::needless_borrow)]
mod cases {
    use std::marker::PhantomData;

    use kernel_runtime::prelude::*;

    #[derive(Clone, Copy, PartialEq, Eq, Element)]
    #[repr(C)]
    pub struct Plain(u32);

    #[derive(PartialEq)]
    pub struct Owned(u32);

    pub struct Link<'a>(Option<&'a Link<'a>>);

    pub struct Raw(*const u32);

    pub struct Vouched(*const u32);

    // SAFETY: the pointer is never followed.
    unsafe impl Send for Vouched {}

    pub trait Kind {
        fn kind(&self) -> u32;
    }

    impl<T: Copy> Kind for T {
        fn kind(&self) -> u32 {
            1
        }
    }

    impl Kind for Owned {
        fn kind(&self) -> u32 {
            2
        }
    }

    pub fn copy(x: u32) -> u32 {
        let kinds = [Plain(x).kind(), Owned(x).kind(), Some((x, [Plain(x)])).kind(), PhantomData::<Owned>.kind()];
        kinds.iter().fold(0, |all, kind| all * 10 + kind)
    }

    pub trait Width {
        fn width(&self) -> u32;
    }

    impl<T> Width for T {
        fn width(&self) -> u32 {
            1
        }
    }

    impl Width for [u8] {
        fn width(&self) -> u32 {
            10 + self.len() as u32
        }
    }

    pub fn sized(x: u32) -> u32 {
        [0u8; 4][..x as usize].width() * 10 + [0u8; 4].width()
    }

    fn width_of<T: ?Sized>(value: &T) -> u32 {
        (&value).width() + value.width()
    }

    pub fn relaxed_parameter(x: u32) -> u32 {
        width_of(&[0u8; 4][..x as usize])
    }

    /// A type whose inherent methods are found where their bounds hold, and `Otherwise`'s elsewhere.
    pub struct Probe<T: ?Sized>(PhantomData<T>);

    pub trait Otherwise {
        fn send(&self) -> u32 {
            0
        }
        fn sync(&self) -> u32 {
            0
        }
        fn total(&self) -> u32 {
            0
        }
        fn element(&self) -> u32 {
            0
        }
        fn copy(&self) -> u32 {
            0
        }
        fn sized(&self) -> u32 {
            0
        }
    }

    impl<T: ?Sized> Otherwise for Probe<T> {}

    impl<T: Send> Probe<T> {
        fn send(&self) -> u32 {
            1
        }
    }

    impl<T: Sync> Probe<T> {
        fn sync(&self) -> u32 {
            1
        }
    }

    impl<T: Eq> Probe<T> {
        fn total(&self) -> u32 {
            1
        }
    }

    impl<T: Element> Probe<T> {
        fn element(&self) -> u32 {
            1
        }
    }

    impl<T: Copy> Probe<T> {
        fn copy(&self) -> u32 {
            1
        }
    }

    impl<T> Probe<T> {
        fn sized(&self) -> u32 {
            1
        }
    }

    fn probe<T: ?Sized>() -> Probe<T> {
        Probe(PhantomData)
    }

    fn bits<const N: usize>(all: [u32; N]) -> u32 {
        all.iter().fold(1, |all, bit| all * 2 + bit)
    }

    pub fn auto_traits(_: u32) -> u32 {
        bits([
            probe::<Link<'_>>().send(),
            probe::<Option<Raw>>().send(),
            probe::<Vouched>().send(),
            probe::<Vouched>().sync(),
            probe::<&Vouched>().send(),
            probe::<&mut Vouched>().send(),
        ])
    }

    pub fn equality(_: u32) -> u32 {
        bits([
            probe::<(Plain, &u8)>().total(),
            probe::<Owned>().total(),
            probe::<Option<f32>>().total(),
            probe::<PhantomData<f32>>().total(),
        ])
    }

    pub fn element(_: u32) -> u32 {
        bits([probe::<[Plain; 2]>().element(), probe::<(u8, u8)>().element(), probe::<char>().element()])
    }

    pub fn inherent(_: u32) -> u32 {
        bits([
            probe::<&mut u8>().copy(),
            probe::<std::ops::Range<u8>>().copy(),
            probe::<Result<&Owned, u8>>().copy(),
            probe::<[Owned; 1]>().copy(),
            probe::<[u8]>().sized(),
            probe::<[u8; 1]>().sized(),
        ])
    }

    fn of_generic<F: Float, E: Element, T>() -> u32 {
        bits([probe::<F>().element(), probe::<F>().send(), probe::<E>().sync(), probe::<T>().copy()])
    }

    pub fn implied(_: u32) -> u32 {
        of_generic::<f32, u8, u8>()
    }
}
