//! Coercions, patterns and bounds give the types that they do to rustc, and a macro's arguments stay whole.

agree!(values_that_meet_take_one_type: later_arm_is_a_slice, later_arm_is_shared, later_element, later_break);
agree!(patterns_compare_through_references: byte_strings, reference_constants);
agree!(bounds_guide_inference: global_bound, bound_on_a_traits_parameter, bound_in_a_traits_where_clause);
agree!(rare_syntax: fragments, raw_label, raw_repr, renamed_constant, parameter_under_cfg, module_named_like_a_type);
agree!(a_struct_may_relax_sized: parameter_that_may_be_unsized);
agree!(a_check_leaves_a_blocks_type_alone: closure_that_ends_in_a_statement);
agree!(a_clone_shows_what_a_closure_captures: order_of_a_closures_clone, captures_of_patterns);
agree!(imports_of_std_say_which_item_is_meant: imported_from_std);
agree!(adapters_have_stds_marker_traits: zip_with_an_array, fuse_stops_what_is_not_fused);

mod imports {
    use std::{cmp::Ordering as Order, f64::consts::PI, ptr::swap};

    #[kernel_runtime::device]
    #[allow(clippy::unnecessary_cast, reason = "nothing but the import may say which `PI` it is")]
    pub fn of_std(x: u32) -> u32 {
        let (mut a, mut b) = (x, 7);
        // SAFETY: both pointers come from references.
        unsafe { swap(&mut a, &mut b) };
        (PI as f64).to_bits() as u32 % 1000 * 100 + a * 10 + Order::Greater as u32
    }
}

macro_rules! with_fragments {
    ($either:pat, $mutable:pat, $ty:ty, $statement:stmt, $name:ident, $block:block) => {
        #[kernel_runtime::device]
        #[allow(unused, clippy::all)]
        fn from_fragments(x: u32) -> u32 {
            let &$mutable = &x;
            $statement;
            $block
            match x {
                n @ $either => n + (x as $ty < 4) as u32 + $name,
                _ => 0,
            }
        }
    };
}

with_fragments!(2 | 3, mut a, u8, let v = 30, v, {});

#[kernel_runtime::device]
mod f32 {
    pub fn sqrt(x: f32) -> f32 {
        x + 7.0
    }
}

#[kernel_runtime::device]
fn own_sqrt(x: u32) -> u32 {
    self::f32::sqrt(x as f32) as u32
}

#[kernel_runtime::device]
#[allow(dead_code, trivial_bounds, clippy::all)]
mod cases {
    pub fn later_arm_is_a_slice(x: u32) -> u32 {
        let pick = |x| match x {
            3 => &[1u8, 2, 3],
            _ => &[1u8][..],
        };
        (pick(x).len() * 10 + pick(x + 1).len()) as u32
    }

    pub fn later_arm_is_shared(x: u32) -> u32 {
        let (mut a, b) = (1, 2);
        let either = if x == 3 { &mut a } else { &b };
        *either
    }

    pub fn later_element(x: u32) -> u32 {
        let (mut a, b) = (x, 2);
        let both = [&mut a, &b];
        *both[0] * 10 + *both[1]
    }

    pub fn later_break(x: u32) -> u32 {
        let (mut a, b) = (1, 2);
        *loop {
            if x == 3 {
                break &mut a;
            }
            break &b;
        }
    }

    pub fn byte_strings(x: u32) -> u32 {
        let bytes = [x as u8, b'b'];
        matches!(&bytes, b"\x03b") as u32 + matches!(&bytes[..], b"\x03") as u32 * 10
    }

    pub fn reference_constants(x: u32) -> u32 {
        const THREE: &[u32] = &[3];
        const FOUR: &u32 = &4;
        matches!(&[x][..], THREE) as u32 + matches!(&x, FOUR) as u32 * 10
    }

    pub trait Width<A> {
        fn width(&self, _: A) -> u32 {
            size_of::<A>() as u32
        }
    }

    impl Width<u8> for u32 {}
    impl Width<i32> for u32 {}

    pub fn global_bound(x: u32) -> u32
    where
        u32: Width<u8>,
    {
        x.width(1)
    }

    trait Sum<S: std::ops::Add<Output = u8>> {
        fn sum(a: S, b: S) -> u32 {
            (a + b) as u32
        }
    }

    impl Sum<u8> for () {}

    pub fn bound_on_a_traits_parameter(x: u32) -> u32 {
        <()>::sum(x as u8, 2)
    }

    trait Part
    where
        Self::Value: Copy,
    {
        type Value;
        fn value(&self) -> Self::Value;
    }

    impl Part for u32 {
        type Value = u8;
        fn value(&self) -> u8 {
            1
        }
    }

    pub fn bound_in_a_traits_where_clause(x: u32) -> u32 {
        fn bump(part: impl Part) -> u32 {
            let mut pair = (part.value(), 1);
            let mut bump = || {
                pair.1 += 1;
                let copy = pair;
                copy.1
            };
            bump() * 10 + pair.1
        }
        bump(x)
    }

    pub fn imported_from_std(x: u32) -> u32 {
        super::imports::of_std(x)
    }

    pub fn zip_with_an_array(x: u32) -> u32 {
        let (mut forwards, mut backwards) = (0, 0);
        for _ in [1, 2, 3].iter().map(|_| forwards += 1).zip([x]) {}
        (3..x).zip([1, 2, 3].into_iter().map(|_| backwards += 1)).next_back();
        forwards * 10 + backwards
    }

    pub fn fuse_stops_what_is_not_fused(x: u32) -> u32 {
        let (mut a, mut b) = (0..9, 0..9);
        let mut stepped = a.by_ref().zip((0..1).step_by(2)).fuse();
        let mut flat = b.by_ref().zip((0..1).map_while(Some).flat_map(Some)).fuse();
        for _ in 0..x + 2 {
            stepped.next();
            flat.next();
        }
        a.start * 10 + b.start
    }

    pub fn raw_repr(x: u32) -> u32 {
        #[repr(r#u8)]
        enum Byte {
            Full = !0,
        }
        #[repr(C, r#align(8))]
        struct Aligned(u8);
        Byte::Full as u32 * 100 + size_of::<Aligned>() as u32 + x
    }

    struct Tailed<T: ?Sized> {
        head: u32,
        tail: T,
    }

    pub fn parameter_that_may_be_unsized(x: u32) -> u32 {
        let it = Tailed { head: 1, tail: x };
        it.head + it.tail
    }

    pub fn renamed_constant(x: u32) -> u32 {
        const ONE: u32 = 1;
        use ONE as UNIT;
        x + UNIT
    }

    pub fn closure_that_ends_in_a_statement(x: u32) -> u32 {
        let mut pair = [x, 2];
        let mut swap = || {
            pair.swap(0, 1);
        };
        swap();
        pair[0]
    }

    pub fn fragments(x: u32) -> u32 {
        super::from_fragments(x)
    }

    pub fn raw_label(x: u32) -> u32 {
        'r#done: loop {
            break 'done x;
        }
    }

    pub fn parameter_under_cfg(x: u32) -> u32 {
        (|#[cfg(any())] a: u8, b: u32| b + 1)(x)
    }

    pub fn module_named_like_a_type(x: u32) -> u32 {
        use std::f64 as f32;
        size_of::<f32>() as u32 * 100 + f32::MANTISSA_DIGITS + super::own_sqrt(x) * 1000
    }

    struct Logged<'a>(u32, &'a kernel_runtime::Atomic<u32>);

    impl Clone for Logged<'_> {
        fn clone(&self) -> Self {
            let order = std::sync::atomic::Ordering::Relaxed;
            self.1.store(self.1.load(order) * 10 + self.0, order);
            Self(self.0, self.1)
        }
    }

    pub fn order_of_a_closures_clone(x: u32) -> u32 {
        let log = kernel_runtime::Atomic::new(x);
        let (a, b) = (Logged(1, &log), Logged(2, &log));
        let both = move || [&b, &a].len();
        let _copy = both.clone();
        log.load(std::sync::atomic::Ordering::Relaxed)
    }

    #[allow(irrefutable_let_patterns)]
    pub fn captures_of_patterns(x: u32) -> u32 {
        let log = kernel_runtime::Atomic::new(x);
        let (array, pair) = ([Logged(1, &log)], (Logged(2, &log), Logged(3, &log)));
        let both = move || {
            let [_] = array;
            if let (_, _) = pair {}
        };
        let _copy = both.clone();
        log.load(std::sync::atomic::Ordering::Relaxed)
    }
}
