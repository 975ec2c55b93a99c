//! A persistent kernel for half-precision matrix products: each block stays on its multiprocessor, and takes one tile
//! of 128 × 256 after another.
//!
//! One thread has the copy engine fill a ring of stages, and two groups of warps each multiply 64 rows. The two blocks of
//! a cluster are above each other, so each fetches half of their columns of `b` for both.

use kernel_matrix::{Epilogue, Half, Identity, hopper::TensorMap};
use kernel_runtime::{Arg, Call, Queue, Result, View, ViewMut, prelude::*};

use self::parts::{BLOCKS, CLUSTER_SIDE, Memory, Problem, SHARED, SIDE, STRIP, THREADS};
use crate::maps::with_maps;

/// Queues `c = a × b` on Hopper, and returns whether it could. The shapes must match.
///
/// # Errors
/// Fails if the launch does.
pub fn plain<T: Half>(
    on: &impl Queue,
    factors: [View<'_, T, 2>; 2],
    no_bias: &Buffer<T>,
    c: &mut ViewMut<'_, T, 2>,
) -> Result<bool> {
    run(on, factors, no_bias, c, |Arguments { problem, maps, a, b, bias, c, shared }| {
        // SAFETY: they come from `run`.
        unsafe { multiply::<T, Identity>(problem, maps, a, b, bias, Identity, c, shared) }
    })
}

/// `fused_matmul!(T, E, on, [a, b], bias, epilogue, c)` is the product on Hopper with a bias and an epilogue.
#[macro_export]
macro_rules! fused_matmul {
    ($ty:ty, $kind:ty, $on:expr, $factors:expr, $bias:expr, $epilogue:expr, $c:expr) => {{
        let epilogue: $kind = $epilogue;
        $crate::matmul::run::<$ty, _>($on, $factors, $bias, $c, |arguments| {
            let (problem, maps, a, b, bias, c, shared) = arguments.into_parts();
            // SAFETY: they come from `run`.
            unsafe {
                ::kernel_runtime::instantiate!($crate::matmul::multiply::<$ty, $kind>(
                    problem, maps, a, b, bias, epilogue, c, shared
                ))
            }
        })
    }};
}

/// The arguments of [`multiply`], apart from the epilogue.
pub struct Arguments<'a, 'c, T, B: ?Sized> {
    problem: Problem,
    maps: &'a Buffer<TensorMap>,
    a: &'a View<'a, T, 2>,
    b: &'a View<'a, T, 2>,
    bias: &'a B,
    c: &'a mut ViewMut<'c, T, 2>,
    shared: usize,
}

impl<'a, 'c, T, B: ?Sized> Arguments<'a, 'c, T, B> {
    /// Returns the arguments in the order of the kernel's parameters.
    #[expect(clippy::type_complexity, reason = "they are only passed on")]
    pub fn into_parts(
        self,
    ) -> (Problem, &'a Buffer<TensorMap>, &'a View<'a, T, 2>, &'a View<'a, T, 2>, &'a B, &'a mut ViewMut<'c, T, 2>, usize)
    {
        (self.problem, self.maps, self.a, self.b, self.bias, self.c, self.shared)
    }
}

/// Prepares the arguments, launches the call that `kernel` makes of them, and returns whether Hopper could take the
/// work.
///
/// # Errors
/// Fails if the launch does.
pub fn run<T: Element, B: Arg<T> + ?Sized>(
    on: &impl Queue,
    [a, b]: [View<'_, T, 2>; 2],
    bias: &B,
    c: &mut ViewMut<'_, T, 2>,
    kernel: impl for<'a> FnOnce(Arguments<'a, '_, T, B>) -> Call<'a>,
) -> Result<bool> {
    // A factor's map must have its neighbours along the last axis.
    let oriented = |factor: View<'_, T, 2>| {
        let along = TensorMap::new(factor, SIDE).map(|map| (map, false));
        along.or_else(|_| TensorMap::new(factor.t(), SIDE).map(|map| (map, true)))
    };
    let (Some(90), Ok((of_a, a_across)), Ok((of_b, b_across)), Ok(of_c)) =
        (on.device().compute_capability(), oriented(a), oriented(b.t()), TensorMap::for_stores(c, STRIP))
    else {
        return Ok(false);
    };
    let [down, across] = c.shape().map(|len| len.div_ceil(CLUSTER_SIDE as usize) as u32);
    let problem = Problem { down, across, steps: a.shape()[1].div_ceil(SIDE as usize) as u32, a_across, b_across };
    with_maps(on, &[of_a, of_b, of_c], |maps| {
        let call = kernel(Arguments { problem, maps, a: &a, b: &b, bias, c, shared: SHARED });
        if call.kernel().can_panic() || !call.kernel().runs_on(on.device())? {
            return Ok(false);
        }
        let resident = call.kernel().occupancy(on.device(), THREADS, SHARED)?.resident_blocks;
        let clusters = (resident / BLOCKS).min(down as usize * across as usize);
        call.launch(on, Grid::new(clusters * BLOCKS, THREADS)).map(|()| true)
    })
}

/// The product kernel.
///
/// # Safety
/// The arguments are those that [`run`] gives.
#[kernel(arch = "sm_90a", block = THREADS, min_blocks = 1, cluster = 2, T = [f16, bf16], E = [Identity])]
#[expect(clippy::too_many_arguments, reason = "the views keep the maps' memory alive")]
pub unsafe fn multiply<T: Half, E: Epilogue>(
    problem: Problem,
    maps: &[TensorMap],
    _a: &Tensor<T, 2>,
    _b: &Tensor<T, 2>,
    bias: &[T],
    epilogue: E,
    _c: &mut Tensor<T, 2>,
    #[shared] memory: &mut [u8],
) {
    // SAFETY: there are three maps and enough memory, and each role is taken by whole groups.
    unsafe {
        let (memory, warp) = (Memory::new(memory), kernel_matrix::hopper::warp_in_block());
        kernel_matrix::hopper::sync_cluster();
        if warp < 4 {
            memory.produce(problem, maps.get_unchecked(0), maps.get_unchecked(1));
        } else {
            memory.consume::<T>(problem, warp - 4, maps.get_unchecked(2), |sum, row, column| {
                let value = bias.get(column).map_or(sum, |bias| sum + bias.to_f32());
                epilogue.apply(value, row, column)
            });
        }
        // The other block may still arrive at this one's barriers.
        kernel_matrix::hopper::sync_cluster();
    }
}

#[device]
mod parts {
    use kernel_matrix::{
        Half,
        hopper::{
            Arena, Factor, GROUP, Ring, Sums, TensorMap, Tile, Turn, begin_products, cluster_rank, commit_products,
            commit_stores, give_up_registers, publish_to_engine, take_registers, wait_for_products,
            wait_for_store_reads, wait_for_stores,
        },
        pack,
    };
    use kernel_runtime::prelude::*;

    pub(super) const THREADS: usize = 3 * GROUP;
    pub(super) const BLOCKS: usize = 2;

    /// The side of the square tiles in which the factors are copied.
    pub(super) const SIDE: u32 = 64;
    pub(super) const CLUSTER_SIDE: u32 = 4 * SIDE;

    /// The rows of a warp.
    pub(super) const STRIP: u32 = 16;
    const CONSUMERS: u32 = 8;

    const STAGES: u32 = 4;
    /// The rows of one stage, which holds two square tiles of `a` and four of `b`.
    const STAGE_ROWS: u32 = 6 * SIDE;
    /// The rows of the output's staging area, in which each warp fills one strip while another is stored.
    const OUTPUT_ROWS: u32 = CONSUMERS * 2 * STRIP;
    pub(super) const SHARED: usize =
        (Arena::SLACK + (STAGES * STAGE_ROWS + OUTPUT_ROWS) * Tile::ROW_BYTES + Ring::<STAGES>::BYTES) as usize;

    /// The rows of tiles that clusters work across at once, so that they find each other's factors in the cache.
    const BAND: u32 = 8;

    /// The product's shape: `down` and `across` count the tiles of clusters, and `steps` the square tiles along the
    /// summed axis.
    #[derive(Clone, Copy)]
    pub struct Problem {
        pub(super) down: u32,
        pub(super) across: u32,
        pub(super) steps: u32,
        /// Whether `a` has the layout that [`Factor`] calls `ACROSS`.
        pub(super) a_across: bool,
        pub(super) b_across: bool,
    }

    impl Problem {
        /// Calls `work` with the first row and column of each of this block's tiles.
        fn for_each_tile(self, mut work: impl FnMut(u32, u32)) {
            let mut number = (block_idx().x / BLOCKS) as u32;
            #[unroll(1)]
            while number < self.down * self.across {
                let first = number.checked_div(BAND * self.across).unwrap_or(0) * BAND;
                let (height, within) = (BAND.min(self.down - first), number - first * self.across);
                let column = within.checked_div(height).unwrap_or(0);
                let row = first + (within - column * height);
                work(row * CLUSTER_SIDE + cluster_rank() * 2 * SIDE, column * CLUSTER_SIDE);
                number += (grid_dim().x / BLOCKS) as u32;
            }
        }
    }

    #[derive(Clone, Copy)]
    pub(super) struct Memory {
        stages: Tile,
        output: Tile,
        ring: Ring<STAGES>,
    }

    impl Memory {
        /// Lays out the tiles and the ring in shared memory.
        ///
        /// # Safety
        /// `memory` has [`SHARED`] bytes, and a barrier of the cluster follows.
        pub(super) unsafe fn new(memory: &mut [u8]) -> Self {
            // SAFETY: the caller's promise.
            unsafe {
                let mut arena = Arena::new(memory);
                let (stages, output) = (arena.tile(STAGES * STAGE_ROWS), arena.tile(OUTPUT_ROWS));
                let ring = Ring::new(&mut arena);
                if thread_idx().x == 0 {
                    ring.init(CONSUMERS * BLOCKS as u32);
                }
                Self { stages, output, ring }
            }
        }

        fn square(self, turn: Turn, number: u32) -> Tile {
            self.stages.below(turn.stage * STAGE_ROWS + number * SIDE)
        }

        /// Runs the producer, which fetches the factors.
        ///
        /// # Safety
        /// The first warpgroup calls it, with the maps of the factors.
        pub(super) unsafe fn produce(self, problem: Problem, a: &TensorMap, b: &TensorMap) {
            // SAFETY: a stage is claimed only once the consumers of both blocks have released it.
            unsafe {
                give_up_registers::<40>();
                if thread_idx().x != 0 {
                    return;
                }
                a.acquire();
                b.acquire();
                let mut turn = Turn::default();
                problem.for_each_tile(|top, left| {
                    #[unroll(1)]
                    for step in 0..problem.steps {
                        let corner =
                            |at, is_across| if is_across { [0, 0, step * SIDE, at] } else { [0, 0, at, step * SIDE] };
                        let filled = self.ring.claim(turn, STAGE_ROWS * Tile::ROW_BYTES);
                        for half in 0..2 {
                            let own = 2 * cluster_rank() + half;
                            a.load(corner(top + half * SIDE, problem.a_across), self.square(turn, half), filled);
                            b.load_to_blocks(
                                corner(left + own * SIDE, problem.b_across),
                                self.square(turn, 2 + own),
                                filled,
                                0b11,
                            );
                        }
                        turn = self.ring.next(turn);
                    }
                });
            }
        }

        /// Runs a consumer, which multiplies and stores. `finish` gets each sum with its row and column, also past the
        /// matrix's edges.
        ///
        /// # Safety
        /// The other warpgroups call it, with the map of the product, and `warp` is each warp's index among them.
        pub(super) unsafe fn consume<T: Half>(
            self,
            problem: Problem,
            warp: u32,
            c: &TensorMap,
            finish: impl Fn(f32, usize, usize) -> f32,
        ) {
            let (mut sums, mut turn, lane) = (Sums::<4>::zero(), Turn::default(), warp::lane() as u32);
            // SAFETY: a warp owns its strips, and waits for the store before last until it fills one again.
            unsafe {
                take_registers::<232>();
                if lane == 0 {
                    c.acquire();
                }
                problem.for_each_tile(|top, left| {
                    let (steps, group) = (problem.steps, warp / 4);
                    turn = match (problem.a_across, problem.b_across) {
                        (false, false) => self.sum::<T, false, false>(&mut sums, steps, group, turn),
                        (false, true) => self.sum::<T, false, true>(&mut sums, steps, group, turn),
                        (true, false) => self.sum::<T, true, false>(&mut sums, steps, group, turn),
                        (true, true) => self.sum::<T, true, true>(&mut sums, steps, group, turn),
                    };
                    let top = top + warp * STRIP;
                    #[unroll]
                    for (square, sums) in sums.0.iter().enumerate() {
                        let (left, strip) =
                            (left + square as u32 * SIDE, self.output.below((2 * warp + square as u32 % 2) * STRIP));
                        let (row, column) = ((top + lane / 4) as usize, (left + lane % 4 * 2) as usize);
                        let value =
                            |i: usize| finish(*sums.get_unchecked(i), row + i / 2 % 2 * 8, column + i / 4 * 8 + i % 2);
                        wait_for_store_reads::<1>();
                        warp::sync();
                        #[unroll]
                        for part in 0..4 {
                            let pair = |i: usize| pack::<T>(value(8 * part + 2 * i), value(8 * part + 2 * i + 1));
                            strip.store_square(part as u32, [pair(0), pair(1), pair(2), pair(3)]);
                        }
                        publish_to_engine();
                        warp::sync();
                        if lane == 0 {
                            c.store([0, 0, top, left], strip);
                            commit_stores();
                        }
                    }
                });
                wait_for_stores();
            }
        }

        /// Multiplies so many stages from `turn` on, and gives the turn after them.
        ///
        /// # Safety
        /// A whole group calls it, and there is at least one step.
        unsafe fn sum<T: Half, const A: bool, const B: bool>(
            self,
            sums: &mut Sums<4>,
            steps: u32,
            group: u32,
            mut turn: Turn,
        ) -> Turn {
            // SAFETY: a stage is released once the products that read it have ended, which is a step later.
            unsafe {
                let release = |turn| {
                    if warp::lane() < BLOCKS {
                        self.ring.emptied(turn).arrive_in_block(warp::lane() as u32);
                    }
                };
                let mut previous = turn;
                #[unroll(1)]
                for step in 0..steps {
                    let (a, b) = (
                        Factor::<A>::new(self.square(turn, group), SIDE),
                        Factor::<B>::new(self.square(turn, 2), SIDE),
                    );
                    self.ring.wait(turn);
                    begin_products(sums);
                    #[unroll]
                    for part in 0..4 {
                        sums.multiply::<T, A, B>(a.step(part), b.step(part), step > 0 || part > 0);
                    }
                    commit_products();
                    wait_for_products::<1, 4>(sums);
                    if step > 0 {
                        release(previous);
                    }
                    (previous, turn) = (turn, self.ring.next(turn));
                }
                wait_for_products::<0, 4>(sums);
                release(previous);
                turn
            }
        }
    }
}

#[test]
fn it_cannot_panic_by_itself() -> Result<()> {
    let device = Device::cpu();
    let (maps, bias, mut c) = (device.zeros(0)?, device.zeros::<f16>(1)?, device.zeros(1)?);
    let (problem, a, mut c) = (
        Problem { down: 1, across: 1, steps: 1, a_across: false, b_across: false },
        bias.view([1, 1])?,
        c.view_mut([1, 1])?,
    );
    // SAFETY: it is never launched.
    assert!(!unsafe { multiply(problem, &maps, &a, &a, &bias, Identity, &mut c, 0) }.kernel().can_panic());
    Ok(())
}
