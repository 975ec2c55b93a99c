//! `wgmma`: asynchronous products of 64 rows, which a warpgroup of four warps starts together and waits for later.
//!
//! A *layer* is one index along the axis that a product sums over. Each instruction takes 16 layers.

/// Writes each product for both `f16` and `bf16`, since an instruction names its types.
macro_rules! products {
    ($($half:ty: $types:literal),*) => {
        #[kernel_runtime::device]
        pub(crate) mod products {
            use kernel_runtime::prelude::*;

            use crate::{half::halves::Half, hopper::memory::places::Tile};

            /// A thread's part of a warpgroup's accumulators, which are 64 rows of `64 * N` sums. `N` is 1, 2 or 4.
            ///
            /// Each warp has 16 rows. `self.0[n][i]` is in that warp's row `lane / 4 + i / 2 % 2 * 8`, and in the column
            /// `64 * n + i / 4 * 8 + lane % 4 * 2 + i % 2`.
            pub struct Sums<const N: usize>(pub [[f32; 32]; N]);

            /// A descriptor of 16 layers of a factor in shared memory, where a layer is one index along the summed
            /// axis.
            ///
            /// If `ACROSS`, each of its tile's rows is a layer. Otherwise the layers run along the rows.
            #[derive(Clone, Copy)]
            pub struct Factor<const ACROSS: bool>(u64);

            impl<const ACROSS: bool> Factor<ACROSS> {
                /// Describes the first layers of a tile. If they lie across it, further columns are in tiles that each
                /// start `rows` later.
                pub fn new(tile: Tile, rows: u32) -> Self {
                    let (swizzled, eight_rows) = (1 << 62, u64::from(8 * Tile::ROW_BYTES / 16) << 32);
                    let low = ((tile.0.0 & 0x3ffff) / 16) | ((rows * Tile::ROW_BYTES / 16) << 16);
                    Self(swizzled | eight_rows | u64::from(low))
                }

                /// Returns the descriptor that is `steps` times 16 layers further on. A row has room for four steps.
                #[must_use]
                pub fn step(self, steps: u32) -> Self {
                    let bytes = 16 * if ACROSS { Tile::ROW_BYTES } else { 2 };
                    Self((self.0 >> 32 << 32) | u64::from(self.0 as u32 + steps * bytes / 16))
                }
            }

            trait Multiply {
                unsafe fn multiply<const N: usize, const A: bool, const B: bool>(
                    sums: &mut Sums<N>,
                    a: Factor<A>,
                    b: Factor<B>,
                    adds: bool,
                );

                unsafe fn multiply_held<const N: usize, const B: bool>(sums: &mut Sums<N>, a: [u32; 4], b: Factor<B>, adds: bool);
            }

            $(impl Multiply for $half {
                unsafe fn multiply<const N: usize, const A: bool, const B: bool>(
                    sums: &mut Sums<N>,
                    a: Factor<A>,
                    b: Factor<B>,
                    adds: bool,
                ) {
                    // SAFETY: the caller's promise.
                    unsafe { match N {
                        1 => ptx!(
                            "{{ .reg .pred adds; setp.ne.u32 adds, {}, 0;",
                            concat!("wgmma.mma_async.sync.aligned.m64n64k16.f32", $types, " {{{}}},"),
                            "{}, {}, adds, 1, 1, {}, {}; }}",
                            in(reg) u32::from(adds), inout(reg) sums.0[0],
                            in(reg) a.0, in(reg) b.0, const A as u32, const B as u32, options(sm_90a),
                        ),
                        2 => ptx!(
                            "{{ .reg .pred adds; setp.ne.u32 adds, {}, 0;",
                            concat!("wgmma.mma_async.sync.aligned.m64n128k16.f32", $types, " {{{}, {}}},"),
                            "{}, {}, adds, 1, 1, {}, {}; }}",
                            in(reg) u32::from(adds), inout(reg) sums.0[0], inout(reg) sums.0[1 % N],
                            in(reg) a.0, in(reg) b.0, const A as u32, const B as u32, options(sm_90a),
                        ),
                        _ => ptx!(
                            "{{ .reg .pred adds; setp.ne.u32 adds, {}, 0;",
                            concat!("wgmma.mma_async.sync.aligned.m64n256k16.f32", $types, " {{{}, {}, {}, {}}},"),
                            "{}, {}, adds, 1, 1, {}, {}; }}",
                            in(reg) u32::from(adds), inout(reg) sums.0[0], inout(reg) sums.0[1 % N], inout(reg) sums.0[2 % N], inout(reg) sums.0[3 % N],
                            in(reg) a.0, in(reg) b.0, const A as u32, const B as u32, options(sm_90a),
                        ),
                    } }
                }

                unsafe fn multiply_held<const N: usize, const B: bool>(sums: &mut Sums<N>, a: [u32; 4], b: Factor<B>, adds: bool) {
                    // SAFETY: the caller's promise.
                    unsafe { match N {
                        1 => ptx!(
                            "{{ .reg .pred adds; setp.ne.u32 adds, {}, 0;",
                            concat!("wgmma.mma_async.sync.aligned.m64n64k16.f32", $types, " {{{}}},"),
                            "{{{}}}, {}, adds, 1, 1, {}; }}",
                            in(reg) u32::from(adds), inout(reg) sums.0[0],
                            in(reg) a, in(reg) b.0, const B as u32, options(sm_90a),
                        ),
                        2 => ptx!(
                            "{{ .reg .pred adds; setp.ne.u32 adds, {}, 0;",
                            concat!("wgmma.mma_async.sync.aligned.m64n128k16.f32", $types, " {{{}, {}}},"),
                            "{{{}}}, {}, adds, 1, 1, {}; }}",
                            in(reg) u32::from(adds), inout(reg) sums.0[0], inout(reg) sums.0[1 % N],
                            in(reg) a, in(reg) b.0, const B as u32, options(sm_90a),
                        ),
                        _ => ptx!(
                            "{{ .reg .pred adds; setp.ne.u32 adds, {}, 0;",
                            concat!("wgmma.mma_async.sync.aligned.m64n256k16.f32", $types, " {{{}, {}, {}, {}}},"),
                            "{{{}}}, {}, adds, 1, 1, {}; }}",
                            in(reg) u32::from(adds), inout(reg) sums.0[0], inout(reg) sums.0[1 % N], inout(reg) sums.0[2 % N], inout(reg) sums.0[3 % N],
                            in(reg) a, in(reg) b.0, const B as u32, options(sm_90a),
                        ),
                    } }
                }
            })*

            impl<const N: usize> Sums<N> {
                /// Returns sums that are all zero.
                pub fn zero() -> Self {
                    const { assert!(N == 1 || N == 2 || N == 4, "a product has 64, 128 or 256 columns") };
                    Self([[0.0; 32]; N])
                }

                /// Starts to set the sums to `a × b`, or if `adds`, to add that to them. The factors hold `T`s.
                ///
                /// # Safety
                /// All threads of the group call it alike, after [`begin_products`]. The factors lie in tiles that are filled, and
                /// that stay as they are until [`wait_for_products`]. Only further products use the sums before that.
                pub unsafe fn multiply<T: Half, const A: bool, const B: bool>(&mut self, a: Factor<A>, b: Factor<B>, adds: bool) {
                    // SAFETY: the caller's promise.
                    unsafe { if T::IS_BF16 { bf16::multiply(self, a, b, adds) } else { f16::multiply(self, a, b, adds) } }
                }

                /// Starts a product as [`multiply`](Self::multiply) does, but `a` is in registers: 16 columns of other
                /// sums, in pairs from [`pack`](crate::pack).
                ///
                /// # Safety
                /// The caller meets the conditions of [`multiply`](Self::multiply).
                pub unsafe fn multiply_held<T: Half, const B: bool>(&mut self, a: [u32; 4], b: Factor<B>, adds: bool) {
                    // SAFETY: the caller's promise.
                    unsafe { if T::IS_BF16 { bf16::multiply_held(self, a, b, adds) } else { f16::multiply_held(self, a, b, adds) } }
                }

                /// Keeps the compiler from moving a use of the sums across this point.
                fn pin(&mut self) {
                    #[unroll]
                    for sums in &mut self.0 {
                        // SAFETY: it does nothing.
                        unsafe { ptx!("// {}", inout(reg) *sums) };
                    }
                }
            }

            /// Orders earlier uses of `sums` before the products that follow. Call it after any other use of them.
            ///
            /// # Safety
            /// All threads of the group call it.
            pub unsafe fn begin_products<const N: usize>(sums: &mut Sums<N>) {
                sums.pin();
                // SAFETY: the caller's promise.
                unsafe { ptx!("wgmma.fence.sync.aligned;", options(sm_90a)) };
            }

            /// Makes one batch of the products that were started since the last.
            ///
            /// # Safety
            /// All threads of the group call it.
            pub unsafe fn commit_products() {
                // SAFETY: the caller's promise.
                unsafe { ptx!("wgmma.commit_group.sync.aligned;", options(sm_90a)) };
            }

            /// Waits for all but the latest `PENDING` batches. `sums` may be used again, unless one of those has them.
            ///
            /// # Safety
            /// All threads of the group call it.
            pub unsafe fn wait_for_products<const PENDING: u32, const N: usize>(sums: &mut Sums<N>) {
                // SAFETY: the caller's promise.
                unsafe { ptx!("wgmma.wait_group.sync.aligned {};", const PENDING, options(sm_90a)) };
                sums.pin();
            }
        }
    };
}

products!(f16: ".f16.f16", bf16: ".bf16.bf16");
