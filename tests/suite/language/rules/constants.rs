//! A constant has the bits that rustc gives it, whatever the kernel's `math` options and wherever it is written.

agree!(by_default: behind_a_reference, block, promoted, associated, nested, subnormal, quotient, shared_and_written, nan);
agree!(min_and_max_pick_the_same_zero: zeros);
agree!(with_fast_math(math = "fast"): behind_a_reference, block, promoted, associated, nested, subnormal, quotient);

#[kernel_runtime::device]
#[allow(const_item_mutation, clippy::all, clippy::pedantic)]
mod cases {
    /// Computes a table whose element 10 would change if its arithmetic were fused.
    const fn ramp<const N: usize>() -> [f32; N] {
        let (mut table, mut i) = ([0.0; N], 0);
        while i < N {
            table[i] = i as f32 * 0.1 - 1.0;
            i += 1;
        }
        table
    }

    pub fn zeros(_: u32) -> u32 {
        const NARROW: [f32; 4] = [0_f32.min(-0.0), (-0_f32).min(0.0), 0_f32.max(-0.0), (-0_f32).max(0.0)];
        const WIDE: [f64; 4] = [0_f64.min(-0.0), (-0_f64).min(0.0), 0_f64.max(-0.0), (-0_f64).max(0.0)];
        let signs = NARROW.map(f32::is_sign_negative).into_iter().chain(WIDE.map(f64::is_sign_negative));
        signs.fold(0, |bits, sign| bits * 2 + u32::from(sign))
    }

    const fn divided(mut value: f32, by: f32, mut times: u32) -> f32 {
        while times > 0 {
            value /= by;
            times -= 1;
        }
        value
    }

    const RAMP: &[f32] = &ramp::<100>();

    pub fn nan(_: u32) -> u32 {
        const NAN: f32 = 0.0 / 0.0;
        const COMPUTED: f32 = divided(0.0, 0.0, 2);
        const MARKED: f32 = f32::from_bits(0xffc1_2345);
        const CARRIED: [u32; 3] =
            [(MARKED * 2.0).to_bits(), ((MARKED as f64).to_bits() >> 32) as u32, (-MARKED).to_bits()];
        CARRIED.iter().fold(NAN.to_bits() / 2 + COMPUTED.to_bits(), |all, bits| all.rotate_left(5) ^ bits)
    }

    pub fn behind_a_reference(x: u32) -> u32 {
        RAMP[x as usize + 7].to_bits()
    }

    pub fn block(x: u32) -> u32 {
        let table = const { ramp::<100>() };
        table[x as usize + 7].to_bits() ^ const { &ramp::<99>() }[x as usize + 7].to_bits().rotate_left(1)
    }

    pub fn promoted(_: u32) -> u32 {
        let (product, tiny): (&'static f32, &'static f32) = (&(10.0 * 0.1 - 1.0), &(f32::MIN_POSITIVE / 4.0));
        product.to_bits() ^ tiny.to_bits()
    }

    pub trait Tabled {
        const TABLE: &'static [f32];
    }

    impl<const N: usize> Tabled for [u8; N] {
        const TABLE: &'static [f32] = &ramp::<N>();
    }

    pub fn associated(x: u32) -> u32 {
        <[u8; 90]>::TABLE[x as usize + 7].to_bits()
    }

    pub struct Entry {
        scale: f32,
        rows: &'static [&'static [f32]],
        next: Option<&'static Entry>,
    }

    const LAST: Entry = Entry { scale: ramp::<80>()[10], rows: &[&[], RAMP.split_at(5).1], next: None };
    const FIRST: &Entry = &Entry { scale: 2.0, rows: &[], next: Some(&LAST) };

    pub fn nested(x: u32) -> u32 {
        let Some(last) = FIRST.next else { return 1 };
        let bits = last.rows[x as usize % 2][x as usize + 2].to_bits() ^ last.scale.to_bits().rotate_left(1);
        bits ^ (FIRST.scale as u32 + u32::from(last.next.is_some()))
    }

    const TINY: &f32 = &divided(1.0, 2.0, 140);

    pub fn subnormal(_: u32) -> u32 {
        TINY.to_bits() + const { divided(1.0, 2.0, 141) }.to_bits()
    }

    pub fn quotient(_: u32) -> u32 {
        const { divided(1e30, 1.7, 100) }.to_bits()
    }

    const ROWS: [&[u32]; 2] = [&[1], &[2, 3]];

    pub fn shared_and_written(x: u32) -> u32 {
        let (rows, numbers) = (&mut ROWS, &mut const { [1, 2] });
        rows.swap(0, x as usize % 2);
        numbers[x as usize % 2] = 5;
        rows[0][0] * 1000 + ROWS[0][0] * 100 + numbers[1] * 10 + const { [1, 2] }[1]
    }
}

mod debug_assertions {
    use kernel_runtime::prelude::*;

    agree!(a_constant_runs_them_if_the_hosts_does: in_block, in_item, in_length);

    #[device]
    #[allow(clippy::debug_assert_with_mut_call, reason = "it is under test")]
    mod cases {
        const fn count(total: &mut u32) -> bool {
            *total += 1;
            true
        }

        const fn assertions() -> u32 {
            let mut total = 1;
            debug_assert!(count(&mut total));
            total
        }

        const ASSERTIONS: u32 = assertions();

        pub fn in_block(_: u32) -> u32 {
            const { assertions() }
        }

        pub fn in_item(_: u32) -> u32 {
            ASSERTIONS
        }

        pub fn in_length(_: u32) -> u32 {
            [0; assertions() as usize].len() as u32
        }
    }
}
