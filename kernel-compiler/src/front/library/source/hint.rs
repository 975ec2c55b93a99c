//! Hints to the compiler. Each may be ignored.

pub fn spin_loop() {}
pub unsafe fn assert_unchecked(holds: bool) { intrinsics::expect(holds) }
pub fn select_unpredictable<T>(condition: bool, then: T, otherwise: T) -> T { if condition { then } else { otherwise } }
pub unsafe fn unreachable_unchecked() -> ! { unreachable!() }
