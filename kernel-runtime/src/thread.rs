//! What a thread of a kernel can ask and do. rustc checks kernels against these signatures, and the compiler has its own
//! definitions. On the host they panic.

/// A position or a size along three axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Dim3 {
    /// Along the axis on which neighbouring threads lie.
    pub x: usize,
    /// Along the second axis.
    pub y: usize,
    /// Along the third axis.
    pub z: usize,
}

#[track_caller]
pub(crate) fn only_in_kernels(name: &str) -> ! {
    panic!("`{name}` can only be called inside a kernel")
}

/// Declares functions that exist only inside kernels.
macro_rules! in_kernels {
    ($($(#[$attr:meta])* pub fn $name:ident $(<$generic:ident $(: $bound:path)?>)? ($($arg:ident: $ty:ty),*) $(-> $output:ty)?;)*) => {$(
        $(#[$attr])*
        #[track_caller]
        pub fn $name $(<$generic $(: $bound)?>)? ($($arg: $ty),*) $(-> $output)? {
            let _ = ($($arg,)*);
            $crate::thread::only_in_kernels(stringify!($name))
        }
    )*};
}

in_kernels! {
    /// This thread's position in its block.
    pub fn thread_idx() -> Dim3;
    /// This block's position in the grid.
    pub fn block_idx() -> Dim3;
    /// The size of a block, in threads.
    pub fn block_dim() -> Dim3;
    /// The size of the grid, in blocks.
    pub fn grid_dim() -> Dim3;
    /// This thread's position in the whole launch.
    pub fn global_idx() -> Dim3;
    /// The size of the whole launch, in threads.
    pub fn global_dim() -> Dim3;
    /// Waits for every thread of the block that has not returned. They must all reach the same call.
    pub fn sync_threads();
}

/// Memory that the block's threads share, with unspecified contents at first.
///
/// Each call path has its own, and a call inside a loop is refused. `T` is made of elements or atomics, such as
/// `[[f32; 33]; 32]` or `[Atomic<u32>; 256]`.
#[track_caller]
pub fn shared<'block, T>() -> &'block mut T {
    only_in_kernels("shared")
}

/// What the lanes of a warp do together. Every lane that has not returned must reach the same call.
///
/// A shuffle from beyond the warp's edge gives the caller's own value, and one from a lane that has returned gives an
/// unspecified value.
pub mod warp {
    in_kernels! {
        /// How many lanes a warp has.
        pub fn size() -> usize;
        /// This thread's position in its warp.
        pub fn lane() -> usize;
        /// Waits for the other lanes, and orders their accesses to memory.
        pub fn sync();
        /// The value that lane `lane` passes.
        pub fn shuffle<T: Copy>(value: T, lane: usize) -> T;
        /// The value that the lane `n` below this one passes.
        pub fn shuffle_up<T: Copy>(value: T, n: usize) -> T;
        /// The value that the lane `n` above this one passes.
        pub fn shuffle_down<T: Copy>(value: T, n: usize) -> T;
        /// The value that the lane `lane() ^ n` passes.
        pub fn shuffle_xor<T: Copy>(value: T, n: usize) -> T;
    }
}
