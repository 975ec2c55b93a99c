//! Flash attention, as Shah and others arrange it for Hopper. A block takes 128 queries past the keys, 128 at a time.
//! It then stays for more queries, which are fetched while it finishes.
//!
//! One thread has the copy engine fetch keys and values, and two groups of warps have 64 queries each. A group takes the
//! exponentials of one tile while the tensor cores weigh the values of the one before, and the groups take turns at those.

use std::f32::consts::LOG2_E;

use kernel_matrix::{Half, hopper::TensorMap};
use kernel_runtime::{Queue, Result, View, ViewMut, prelude::*};

use self::parts::{Memory, Problem, SIDE, STRIP, THREADS};
use crate::maps::with_maps;

/// Queues attention on Hopper, and returns whether it could. The axes are batch, head, position and size, and the
/// shapes must match.
///
/// # Errors
/// Fails if the launch does.
pub fn run<T: Half>(
    on: &impl Queue,
    [q, k, v]: [View<'_, T, 4>; 3],
    is_causal: bool,
    out: &mut ViewMut<'_, T, 4>,
) -> Result<bool> {
    let [batch, heads, queries, size] = q.shape();
    let maps = ([q, k, v].map(|view| TensorMap::new(view, SIDE)), TensorMap::for_stores(out, STRIP));
    // Under a causal mask, an early tile and a late one take as long as any other such pair.
    let (tiles, together) = (queries.div_ceil(SIDE as usize), 1 + usize::from(is_causal));
    let tasks = batch * heads * tiles.div_ceil(together);
    let (Some(90), ([Ok(of_q), Ok(of_k), Ok(of_v)], Ok(of_out)), 64 | 128, Ok(_)) =
        (on.device().compute_capability(), maps, size, i32::try_from(tasks))
    else {
        return Ok(false);
    };
    let [keys, heads, tiles, tasks] = [k.shape()[2], heads, tiles, tasks].map(|count| count as u32);
    let problem = Problem { keys, heads, tiles, tasks, scale: LOG2_E / (size as f32).sqrt(), is_causal };
    let shared = if size == 64 { Memory::<1>::BYTES } else { Memory::<2>::BYTES };
    with_maps(on, &[of_q, of_k, of_v, of_out], |maps| {
        // SAFETY: the maps are of these views, and the size is the instance's.
        let call = unsafe {
            match size {
                64 => attend::<T, 1>(problem, maps, &q, &k, &v, out, shared),
                _ => attend::<T, 2>(problem, maps, &q, &k, &v, out, shared),
            }
        };
        if !call.kernel().runs_on(on.device())? {
            return Ok(false);
        }
        let resident = call.kernel().occupancy(on.device(), THREADS, shared)?.resident_blocks;
        call.launch(on, Grid::new(resident.min(tasks as usize), THREADS)).map(|()| true)
    })
}

/// The attention kernel, for heads of `64 * N` numbers.
///
/// # Safety
/// `maps` are the tensor maps of the four views, in this order, and `memory` has `Memory::BYTES` bytes.
#[kernel(arch = "sm_90a", block = THREADS, min_blocks = 1, math = "fast", T = [f16, bf16], N = [1, 2])]
unsafe fn attend<T: Half, const N: usize>(
    problem: Problem,
    maps: &[TensorMap],
    _q: &Tensor<T, 4>,
    _k: &Tensor<T, 4>,
    _v: &Tensor<T, 4>,
    _out: &mut Tensor<T, 4>,
    #[shared] memory: &mut [u8],
) {
    // SAFETY: the caller's promise, and each role is taken by whole groups.
    unsafe {
        let (memory, warp) = (Memory::<N>::new(memory), kernel_matrix::hopper::warp_in_block());
        sync_threads();
        if warp < 4 {
            memory.produce(problem, [maps.get_unchecked(0), maps.get_unchecked(1), maps.get_unchecked(2)]);
        } else {
            memory.consume::<T>(problem, warp - 4, maps.get_unchecked(3));
        }
    }
}

#[device]
mod parts {
    use kernel_matrix::{
        Half,
        hopper::{
            Arena, Factor, GROUP, Ring, Sums, TensorMap, Tile, Turn, begin_products, commit_products, commit_stores,
            give_up_registers, publish_to_engine, signal_named, sync_named, take_registers, wait_for_products,
            wait_for_store_reads,
        },
        pack,
    };
    use kernel_runtime::prelude::*;

    pub(super) const THREADS: usize = 3 * GROUP;

    /// The positions in a tile.
    pub(super) const SIDE: u32 = 128;

    /// The queries of a warp.
    pub(super) const STRIP: u32 = 16;
    const CONSUMERS: u32 = 8;
    const STAGES: u32 = 2;

    /// The base-2 logarithm of the largest weight that is allowed before the sums are rescaled. It makes rescaling
    /// rare.
    const SLACK: f32 = 8.0;

    /// The largest scaled score whose rounding changes a weight by less than rounding the weight to an `f16` does.
    const HUGE: f32 = 4096.0;

    #[derive(Clone, Copy)]
    pub(super) struct Problem {
        pub(super) keys: u32,
        pub(super) heads: u32,
        /// The number of query tiles in one head.
        pub(super) tiles: u32,
        /// The number of tasks in the launch. A task is a tile, or a pair of tiles if the mask is causal.
        pub(super) tasks: u32,
        /// The factor that turns a score into a base-2 exponent.
        pub(super) scale: f32,
        pub(super) is_causal: bool,
    }

    /// A tile of queries.
    #[derive(Clone, Copy)]
    struct QueryTile {
        batch: u32,
        head: u32,
        first_query: u32,
        /// The index of the last tile of keys. Keys are taken from that tile down to the first, so only the first step
        /// needs a mask.
        last_keys: u32,
    }

    impl Problem {
        /// Calls `work` for each of this block's tiles.
        fn for_each_tile(self, mut work: impl FnMut(QueryTile)) {
            let in_head = if self.is_causal { self.tiles.div_ceil(2) } else { self.tiles };
            let (mut task, mut is_second) = (block_idx().x as u32, false);
            #[unroll(1)]
            while task < self.tasks {
                let head = task.checked_div(in_head).unwrap_or(0);
                let (batch, early) = (head.checked_div(self.heads).unwrap_or(0), task - head * in_head);
                let late = self.tiles - 1 - early;
                let first_query = if is_second { early } else { late } * SIDE;
                let last_keys = if self.is_causal { first_query.min(self.keys - 1) } else { self.keys - 1 } / SIDE;
                work(QueryTile { batch, head: head - batch * self.heads, first_query, last_keys });
                is_second = self.is_causal && !is_second && early != late;
                task += if is_second { 0 } else { grid_dim().x as u32 };
            }
        }
    }

    impl QueryTile {
        fn corner(self, position: u32, part: usize) -> [u32; 4] {
            [self.batch, self.head, position, 64 * part as u32]
        }
    }

    /// A ring of stages in shared memory, each of which holds the `N` tiles of 128 positions.
    #[derive(Clone, Copy)]
    struct StageRing<const N: usize, const DEPTH: u32> {
        tiles: Tile,
        ring: Ring<DEPTH>,
    }

    impl<const N: usize, const DEPTH: u32> StageRing<N, DEPTH> {
        const STAGE_ROWS: u32 = N as u32 * SIDE;

        fn tile(self, turn: Turn, part: usize) -> Tile {
            self.tiles.below(turn.stage * Self::STAGE_ROWS + part as u32 * SIDE)
        }

        /// Starts to fill the stage of `turn` from `position` on, and returns the next turn.
        ///
        /// # Safety
        /// The caller meets the conditions of [`Ring::claim`], and has acquired `map`.
        unsafe fn fetch(self, turn: Turn, map: &TensorMap, work: QueryTile, position: u32) -> Turn {
            // SAFETY: the caller's promise.
            unsafe {
                let filled = self.ring.claim(turn, Self::STAGE_ROWS * Tile::ROW_BYTES);
                for part in 0..N {
                    map.load(work.corner(position, part), self.tile(turn, part), filled);
                }
            }
            self.ring.next(turn)
        }

        /// Hands a stage back to the producer.
        ///
        /// # Safety
        /// Each consuming warp calls it once for a turn, when its products have read the stage.
        unsafe fn release(self, turn: Turn) {
            if warp::lane() == 0 {
                // SAFETY: the caller's promise.
                unsafe { self.ring.emptied(turn).arrive() };
            }
        }
    }

    /// The running softmax of a thread's two rows. Four neighbouring lanes share those rows.
    struct OnlineSoftmax {
        /// The greatest score of each row so far, or one that is at most [`SLACK`] less once scaled.
        greatest: [f32; 2],
        /// The sum of each row's weights in this thread's columns.
        total: [f32; 2],
    }

    impl OnlineSoftmax {
        /// Turns scores into weights. Gives what the earlier weights of each row must be multiplied by, if anything.
        fn weigh(&mut self, scores: &mut Sums<2>, scale: f32) -> Option<[f32; 2]> {
            let mut greatest = self.greatest;
            #[unroll]
            for i in 0..64 {
                greatest[i / 2 % 2] = greatest[i / 2 % 2].max(scores.0[i / 32][i % 32]);
            }
            let greatest = greatest.map(|own| across_row(own, f32::max));
            let has_grown =
                warp::any((greatest[0] - self.greatest[0]).max(greatest[1] - self.greatest[1]) * scale > SLACK);
            let greatest = if has_grown { greatest } else { self.greatest };
            let shrink =
                [((self.greatest[0] - greatest[0]) * scale).exp2(), ((self.greatest[1] - greatest[1]) * scale).exp2()];
            let (mut total, mut shift) =
                ([self.total[0] * shrink[0], self.total[1] * shrink[1]], greatest.map(|it| -it * scale));
            // One fused step keeps the shift's rounding error, which for huge scores could overflow a weight.
            if warp::any(shift[0].abs().max(shift[1].abs()) > HUGE) {
                #[unroll]
                for i in 0..64 {
                    scores.0[i / 32][i % 32] -= greatest[i / 2 % 2];
                }
                shift = [0.0; 2];
            }
            #[unroll]
            for i in 0..64 {
                let weight = scores.0[i / 32][i % 32].mul_add(scale, shift[i / 2 % 2]).exp2();
                scores.0[i / 32][i % 32] = weight;
                total[i / 2 % 2] += weight;
            }
            *self = Self { greatest, total };
            has_grown.then_some(shrink)
        }
    }

    fn across_row(own: f32, op: impl Fn(f32, f32) -> f32) -> f32 {
        let pair = op(own, warp::shuffle_xor(own, 1));
        op(pair, warp::shuffle_xor(pair, 2))
    }

    fn scale_rows<const N: usize>(sums: &mut Sums<N>, factors: [f32; 2]) {
        #[unroll]
        for i in 0..32 * N {
            sums.0[i / 32][i % 32] *= factors[i / 2 % 2];
        }
    }

    /// Packs 16 columns of `sums` into pairs of halves, starting at column `16 * number`.
    fn square<T: Half, const N: usize>(sums: &Sums<N>, number: usize) -> [u32; 4] {
        let pair = |i: usize| {
            pack::<T>(sums.0[number / 4][number % 4 * 8 + 2 * i], sums.0[number / 4][number % 4 * 8 + 2 * i + 1])
        };
        [pair(0), pair(1), pair(2), pair(3)]
    }

    fn squares<T: Half>(weights: &Sums<2>) -> [[u32; 4]; 8] {
        let mut all = [[0; 4]; 8];
        #[unroll]
        for (number, pairs) in all.iter_mut().enumerate() {
            *pairs = square::<T, 2>(weights, number);
        }
        all
    }

    #[derive(Clone, Copy)]
    pub(super) struct Memory<const N: usize> {
        queries: StageRing<N, 1>,
        keys: StageRing<N, STAGES>,
        values: StageRing<N, STAGES>,
        output: Tile,
    }

    impl<const N: usize> Memory<N> {
        pub(super) const BYTES: usize = (Arena::SLACK
            + (2 + 2 * STAGES) * N as u32 * SIDE * Tile::ROW_BYTES
            + Ring::<1>::BYTES
            + 2 * Ring::<STAGES>::BYTES) as usize;

        /// Lays out the tiles and rings in shared memory.
        ///
        /// # Safety
        /// `memory` has [`BYTES`](Self::BYTES) bytes, and a barrier of the block follows.
        pub(super) unsafe fn new(memory: &mut [u8]) -> Self {
            // SAFETY: the caller's promise.
            unsafe {
                let (mut arena, rows) = (Arena::new(memory), N as u32 * SIDE);
                let (queries, keys, values) = (arena.tile(rows), arena.tile(STAGES * rows), arena.tile(STAGES * rows));
                let output = arena.tile(rows);
                let queries = StageRing { tiles: queries, ring: Ring::new(&mut arena) };
                let keys = StageRing { tiles: keys, ring: Ring::new(&mut arena) };
                let values = StageRing { tiles: values, ring: Ring::new(&mut arena) };
                if thread_idx().x == 0 {
                    queries.ring.init(CONSUMERS);
                    keys.ring.init(CONSUMERS);
                    values.ring.init(CONSUMERS);
                }
                Self { queries, keys, values, output }
            }
        }

        /// Runs the producer, which fetches the queries, keys and values.
        ///
        /// # Safety
        /// The first warpgroup calls it.
        pub(super) unsafe fn produce(self, problem: Problem, [q, k, v]: [&TensorMap; 3]) {
            // SAFETY: the consumers wait for every tile, so the block outlives the copies.
            unsafe {
                give_up_registers::<24>();
                if thread_idx().x != 0 {
                    return;
                }
                q.acquire();
                k.acquire();
                v.acquire();
                let (mut turn, mut round) = (Turn::default(), Turn::default());
                problem.for_each_tile(|work| {
                    let mut next = self.keys.fetch(turn, k, work, work.last_keys * SIDE);
                    round = self.queries.fetch(round, q, work, work.first_query);
                    // Keys are needed a turn ahead of their values.
                    #[unroll(1)]
                    for tile in (0..work.last_keys + 1).rev() {
                        if tile > 0 {
                            next = self.keys.fetch(next, k, work, (tile - 1) * SIDE);
                        }
                        turn = self.values.fetch(turn, v, work, tile * SIDE);
                    }
                });
            }
        }

        /// Runs a consumer, which computes and stores the output.
        ///
        /// # Safety
        /// The other warpgroups call it, and `warp` is each warp's index among them.
        pub(super) unsafe fn consume<T: Half>(self, problem: Problem, warp: u32, out: &TensorMap) {
            let (mut scores, mut turn, mut round, group) =
                (Sums::<2>::zero(), Turn::default(), Turn::default(), warp / 4);
            // SAFETY: each stage is read between its wait and its release. Both groups take as many turns at the tensor cores.
            unsafe {
                take_registers::<240>();
                let (take_turn, end_turn) =
                    (|| sync_named(1 + group, 32 * CONSUMERS), || signal_named(2 - group, 32 * CONSUMERS));
                if group == 1 {
                    end_turn();
                }
                if warp::lane() == 0 {
                    out.acquire();
                }
                problem.for_each_tile(|work| {
                    let (mut sums, mut rows) =
                        (Sums::<N>::zero(), OnlineSoftmax { greatest: [f32::MIN; 2], total: [0.0; 2] });
                    self.queries.ring.wait(round);
                    self.keys.ring.wait(turn);
                    self.start_scores::<T>(&mut scores, group, turn);
                    wait_for_products::<0, 2>(&mut scores);
                    self.keys.release(turn);
                    mask(&mut scores, problem, work, warp);
                    rows.weigh(&mut scores, problem.scale);
                    let mut weights = squares::<T>(&scores);
                    #[unroll(1)]
                    for _ in 0..work.last_keys {
                        let next = self.keys.ring.next(turn);
                        self.keys.ring.wait(next);
                        take_turn();
                        self.start_scores::<T>(&mut scores, group, next);
                        self.start_values::<T>(&mut sums, weights, turn);
                        end_turn();
                        wait_for_products::<1, 2>(&mut scores);
                        self.keys.release(next);
                        let shrink = rows.weigh(&mut scores, problem.scale);
                        // It has passed already. But it is a loop, so the assembler cannot lift the next wait over the exponentials.
                        self.values.ring.wait(turn);
                        wait_for_products::<0, N>(&mut sums);
                        self.values.release(turn);
                        weights = squares::<T>(&scores);
                        if let Some(shrink) = shrink {
                            scale_rows(&mut sums, shrink);
                        }
                        turn = next;
                    }
                    self.queries.release(round);
                    self.start_values::<T>(&mut sums, weights, turn);
                    let inverse = rows.total.map(|own| 1.0 / across_row(own, |a, b| a + b));
                    wait_for_products::<0, N>(&mut sums);
                    self.values.release(turn);
                    scale_rows(&mut sums, inverse);
                    self.store::<T>(&sums, work, warp, out);
                    (turn, round) = (self.keys.ring.next(turn), self.queries.ring.next(round));
                });
                wait_for_store_reads::<0>();
            }
        }

        /// Starts the product of this warpgroup's queries and a tile of keys.
        ///
        /// # Safety
        /// The caller meets the conditions of [`Sums::multiply`].
        unsafe fn start_scores<T: Half>(self, scores: &mut Sums<2>, group: u32, turn: Turn) {
            // SAFETY: the caller's promise.
            unsafe {
                begin_products(scores);
                #[unroll]
                for step in 0..4 * N {
                    let queries =
                        Factor::<false>::new(self.queries.tile(Turn::default(), step / 4).below(64 * group), SIDE);
                    let (keys, within) = (Factor::<false>::new(self.keys.tile(turn, step / 4), SIDE), step as u32 % 4);
                    scores.multiply::<T, false, false>(queries.step(within), keys.step(within), step > 0);
                }
                commit_products();
            }
        }

        /// Waits for a tile of values, and starts to add its product with `weights` to `sums`.
        ///
        /// # Safety
        /// The caller meets the conditions of [`Sums::multiply`], apart from that wait.
        unsafe fn start_values<T: Half>(self, sums: &mut Sums<N>, weights: [[u32; 4]; 8], turn: Turn) {
            // SAFETY: the caller's promise.
            unsafe {
                let values = Factor::<true>::new(self.values.tile(turn, 0), SIDE);
                self.values.ring.wait(turn);
                begin_products(sums);
                #[unroll]
                for (step, &weights) in weights.iter().enumerate() {
                    sums.multiply_held::<T, true>(weights, values.step(step as u32), true);
                }
                commit_products();
            }
        }

        /// Writes this warp's rows of the output, through shared memory.
        ///
        /// # Safety
        /// The whole warp calls it, when its products have ended. Its first lane has acquired the map, and waits for the last store.
        unsafe fn store<T: Half>(self, sums: &Sums<N>, work: QueryTile, warp: u32, out: &TensorMap) {
            let strip = |part: usize| self.output.below(part as u32 * SIDE + warp * STRIP);
            // SAFETY: the caller's promise, and each warp has its own strips.
            unsafe {
                wait_for_store_reads::<0>();
                warp::sync();
                #[unroll]
                for number in 0..4 * N {
                    strip(number / 4).store_square(number as u32 % 4, square::<T, N>(sums, number));
                }
                publish_to_engine();
                warp::sync();
                if warp::lane() == 0 {
                    for part in 0..N {
                        out.store(work.corner(work.first_query + warp * STRIP, part), strip(part));
                    }
                    commit_stores();
                }
            }
        }
    }

    /// Sets the scores of keys that a query must not see to −∞. Only the last tile of keys has any.
    fn mask(scores: &mut Sums<2>, problem: Problem, work: QueryTile, warp: u32) {
        let lane = warp::lane() as u32;
        let (query, key) = (work.first_query + warp * STRIP + lane / 4, work.last_keys * SIDE + lane % 4 * 2);
        let ends =
            [0, 8].map(|down: u32| if problem.is_causal { problem.keys.min(query + down + 1) } else { problem.keys });
        #[unroll]
        for i in 0..64 {
            let is_seen = key + (i as u32 / 4 * 8 + i as u32 % 2) < ends[i / 2 % 2];
            scores.0[i / 32][i % 32] = if is_seen { scores.0[i / 32][i % 32] } else { f32::NEG_INFINITY };
        }
    }
}

/// The kernel must have no check left, since a launch that could panic would be refused.
#[test]
fn it_cannot_panic() -> Result<()> {
    let device = Device::cpu();
    let (maps, input, mut out) = (device.zeros(0)?, device.zeros::<f16>(1)?, device.zeros(1)?);
    let (q, mut out) = (input.view([1; 4])?, out.view_mut([1; 4])?);
    let problem = Problem { keys: 1, heads: 1, tiles: 1, tasks: 1, scale: 1.0, is_causal: false };
    // SAFETY: they are never launched.
    unsafe {
        assert!(!attend::<f16, 1>(problem, &maps, &q, &q, &q, &mut out, 0).kernel().can_panic());
        assert!(!attend::<f16, 2>(problem, &maps, &q, &q, &q, &mut out, 0).kernel().can_panic());
    }
    Ok(())
}
