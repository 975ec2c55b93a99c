//! The built-in functions of a kernel's thread. rustc checks kernels against these signatures, and the compiler has its
//! own definitions. On the host they panic.

/// A position or a size along three axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Dim3 {
    /// The position or size along the first axis, on which neighbouring threads lie.
    pub x: usize,
    /// The position or size along the second axis.
    pub y: usize,
    /// The position or size along the third axis.
    pub z: usize,
}

/// Panics, as the host's body of a function that only a kernel can call.
#[track_caller]
pub fn only_in_kernels(name: &str) -> ! {
    panic!("`{name}` can only be called inside a kernel")
}

/// Declares functions that exist only inside kernels.
macro_rules! in_kernels {
    ($($(#[$attr:meta])* pub fn $name:ident $([$($generics:tt)*])? ($($arg:ident: $ty:ty),*) $(-> $output:ty)?;)*) => {$(
        $(#[$attr])*
        #[track_caller]
        pub fn $name $(<$($generics)*>)? ($($arg: $ty),*) $(-> $output)? {
            let _ = ($($arg,)*);
            $crate::lang::thread::only_in_kernels(stringify!($name))
        }
    )*};
}

in_kernels! {
    /// The position of this thread in its block.
    pub fn thread_idx() -> Dim3;
    /// The position of this block in the grid.
    pub fn block_idx() -> Dim3;
    /// The size of a block, in threads.
    pub fn block_dim() -> Dim3;
    /// The size of the grid, in blocks.
    pub fn grid_dim() -> Dim3;
    /// The position of this thread in the whole launch.
    pub fn global_idx() -> Dim3;
    /// The size of the whole launch, in threads.
    pub fn global_dim() -> Dim3;
    /// Waits for every thread of the block that has not returned. They must all reach the same call.
    pub fn sync_threads();
}

/// Declares what warps and blocks both have.
macro_rules! collectives {
    () => {
        in_kernels! {
            /// Whether any thread passes true.
            pub fn any(vote: bool) -> bool;
            /// Whether all threads pass true.
            pub fn all(vote: bool) -> bool;
            /// The sum of all threads' values.
            pub fn sum[T: Copy + std::ops::Add<Output = T>](value: T) -> T;
            /// Combines all threads' values in order. `op` must be associative, and need not commute.
            pub fn reduce[T: Copy](value: T, op: impl Fn(T, T) -> T) -> T;
            /// Combines the values of the threads up to and including this one, in order.
            pub fn scan[T: Copy](value: T, op: impl Fn(T, T) -> T) -> T;
            /// Combines the values of the threads before this one, or gives `identity` if there are none. The second
            /// result combines those of all threads.
            pub fn exclusive_scan[T: Copy](value: T, identity: T, op: impl Fn(T, T) -> T) -> (T, T);
        }
    };
}

/// Orders this thread's accesses to memory for the whole device, as [`std::sync::atomic::fence`] does for the host.
#[inline]
pub fn fence(order: std::sync::atomic::Ordering) {
    std::sync::atomic::fence(order);
}

/// Declares memory that the block's threads share, with unspecified contents at first.
///
/// Each call path has its own, and a call inside a loop is refused. `T` is made of elements or atomics, such as
/// `[[f32; 33]; 32]` or `[Atomic<u32>; 256]`.
#[track_caller]
pub fn shared<'block, T>() -> &'block mut T {
    only_in_kernels("shared")
}

/// The operations that the lanes of a warp do together. Every lane that has not returned must reach the same call.
///
/// A shuffle from beyond the warp's edge gives the caller's own value, and one from a lane that has returned gives an
/// unspecified value.
pub mod warp {
    in_kernels! {
        /// The number of lanes in a warp.
        pub fn size() -> usize;
        /// The position of this thread in its warp.
        pub fn lane() -> usize;
        /// Waits for the other lanes, and orders their accesses to memory.
        pub fn sync();
        /// The value that lane `lane` passes.
        pub fn shuffle[T: Copy](value: T, lane: usize) -> T;
        /// The value that the lane `n` below this one passes.
        pub fn shuffle_up[T: Copy](value: T, n: usize) -> T;
        /// The value that the lane `n` above this one passes.
        pub fn shuffle_down[T: Copy](value: T, n: usize) -> T;
        /// The value that the lane `lane() ^ n` passes.
        pub fn shuffle_xor[T: Copy](value: T, n: usize) -> T;
        /// A bit for each lane that passes true.
        pub fn ballot(vote: bool) -> u64;
    }
    collectives!();
}

/// The operations that the threads of a block do together. Each is a barrier too, as [`sync_threads`] is.
///
/// Threads are in the order of their indices, with x changing fastest. Those that have returned contribute nothing.
pub mod block {
    in_kernels! {
        /// Counts the threads that pass true.
        pub fn count(vote: bool) -> usize;
    }
    collectives!();
}

/// The operations that all threads of a launch do together.
pub mod grid {
    in_kernels! {
        /// Waits for every thread of the launch that has not returned, and orders their accesses to memory.
        ///
        /// All blocks must then run at once, so a launch with more than the device can hold is refused.
        pub fn sync();
    }
}

/// Conversions between any element and 32-bit words, so that generic code can pass an element through atomics.
pub mod words {
    in_kernels! {
        /// The first `4 * N` bytes of `value`. Padding, and whatever is past its end, is zero.
        pub fn split[T: crate::Element, const N: usize](value: T) -> [u32; N];
        /// The element with these bytes, followed by zeros. A `bool` is true unless its byte is zero.
        pub fn join[T: crate::Element, const N: usize](words: [u32; N]) -> T;
    }
}
