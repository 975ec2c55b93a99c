//! One block's part of a pass: it orders a tile of keys by one digit, and learns from earlier blocks where they go.

use kernel_runtime::prelude::*;

#[device]
pub(super) mod parts {
    use kernel_runtime::{prelude::*, target};

    use crate::primitive::word::Word;

    pub(crate) const DIGITS: usize = 256;
    /// The threads of a block. In the look-back, each thread handles one digit.
    pub(crate) const THREADS: usize = DIGITS;

    /// The lanes that rank their keys together. Every device's warp size is a multiple of this.
    const TEAM: usize = 32;
    const TEAMS: usize = THREADS / TEAM;
    /// The most keys that a thread holds, which shared memory limits. A larger tile has longer runs of one digit, and
    /// so writes fewer partial cache lines.
    const MAX_ITEMS: usize = 36;

    /// Keys of 64 bits lie in two planes of this many words.
    const PLANE: usize = MAX_ITEMS / 2 * THREADS;

    /// The number of earlier tiles whose counts a look-back reads at once. With only one, new tiles would start faster
    /// than the look-back passes them.
    ///
    /// The look-back state starts with this many rows for the passes' totals, and then has a row of counts for each
    /// tile.
    pub(crate) const WINDOW: usize = 8;

    /// The first bit of a published word's tag, which grows with each publication of each pass. The bits below hold a
    /// digit's count.
    const TAG: u32 = 56;

    /// The bits to flip in a key whose top bit is clear, and in one where it is set.
    #[derive(Clone, Copy)]
    pub(crate) struct Flips(pub(crate) [u64; 2]);

    #[derive(Clone, Copy)]
    pub(crate) struct Pass {
        /// The index of the byte that this pass sorts by.
        pub(crate) number: u32,
        /// The flips that encode a key as it is loaded. Keys stay encoded from the first pass to the last.
        pub(crate) on_load: Option<Flips>,
        pub(crate) on_store: Option<Flips>,
    }

    pub(crate) struct Tile {
        pub(crate) words: [u32; 2 * PLANE],
        /// Each team's count of each digit, and later the rank of its next key with that digit.
        pub(crate) counts: [[u32; DIGITS]; TEAMS],
        /// The offset from the rank of a key with each digit to its place in the output: low words, and then high
        /// words.
        pub(crate) offsets: [[u32; DIGITS]; 2],
    }

    impl Flips {
        pub(crate) fn encode<K: Word>(self, key: K) -> K {
            let is_set = key.widen() >> (8 * K::BYTES - 1) != 0;
            K::truncate(key.widen() ^ if is_set { self.0[1] } else { self.0[0] })
        }
    }

    pub(crate) fn digit<K: Word>(key: K, pass: u32) -> usize {
        let shift = 8 * (pass % K::BYTES as u32);
        usize::from(if K::BYTES <= 4 { (key.widen() as u32 >> shift) as u8 } else { (key.widen() >> shift) as u8 })
    }

    /// Returns how many keys a thread holds.
    pub(crate) fn items<K: Word>() -> usize {
        if K::BYTES <= 4 { MAX_ITEMS } else { PLANE / THREADS }
    }

    pub(crate) fn for_items<K: Word, T: Copy>(unused: T, mut each: impl FnMut(usize) -> T) -> [T; MAX_ITEMS] {
        let mut results = [unused; MAX_ITEMS];
        #[unroll]
        for (i, result) in results[..items::<K>()].iter_mut().enumerate() {
            *result = each(i);
        }
        results
    }

    /// Returns an item's index in the input. A team takes a run of the input, row after row, which keeps the sort
    /// stable.
    pub(crate) fn source<K: Word>(block: usize, item: usize) -> usize {
        let t = thread_idx().x;
        (block * TEAMS + t / TEAM) * TEAM * items::<K>() + t % TEAM + item * TEAM
    }

    /// Loads this thread's keys. The input is padded with the greatest key, whose places are then past the output's
    /// end.
    fn load<K: Word>(block: usize, pass: Pass, keys: &[K]) -> [K; MAX_ITEMS] {
        let padding = K::truncate(u64::MAX);
        if (block + 1) * THREADS * items::<K>() > keys.len() {
            let flips = pass.on_load.unwrap_or(Flips([0; 2]));
            return for_items::<K, K>(padding, |i| {
                keys.get(source::<K>(block, i)).map_or(padding, |&key| flips.encode(key))
            });
        }
        let own = for_items::<K, K>(padding, |i| keys[source::<K>(block, i)]);
        match pass.on_load {
            Some(flips) => for_items::<K, K>(padding, |i| flips.encode(own[i])),
            None => own,
        }
    }

    /// Loads one `word` of each of this thread's values, which are `width` words long.
    pub(crate) fn load_values<K: Word>(block: usize, values: &[u32], (word, width): (u32, u32)) -> [u32; MAX_ITEMS] {
        let place = |i| source::<K>(block, i) * width as usize + word as usize;
        if (block + 1) * THREADS * items::<K>() * width as usize > values.len() {
            return for_items::<K, u32>(0, |i| values.get(place(i)).copied().unwrap_or(0));
        }
        for_items::<K, u32>(0, |i| values[place(i)])
    }

    /// Returns a mask of the other lanes of this team that pass the same digit.
    fn peers(digit: u32) -> u32 {
        let first_lane = thread_idx().x % warp::size() / TEAM * TEAM;
        let others: u32 = !(1 << (thread_idx().x % TEAM));
        let mut peers = others;
        #[unroll]
        for bit in 0..8 {
            let is_clear = digit & (1 << bit) == 0;
            let votes = (warp::ballot(is_clear) >> first_lane) as u32;
            // Unlike `!votes`, which LLVM makes four instructions of, this is one, in a unit that is otherwise idle.
            peers &= if is_clear { votes } else { others - votes };
        }
        peers
    }

    /// Returns the output position of this tile's first key with this thread's digit. The first tile publishes only a
    /// complete count.
    fn look_back(block: usize, state: &[Atomic<u64>], partial: u32) -> u64 {
        let (mut sum, mut row) = (0u64, block as u32);
        // The rows of totals keep every window within the state.
        while let Some(window) = state.get(row as usize * DIGITS + thread_idx().x..)
            && window.len() > (WINDOW - 1) * DIGITS
        {
            let words: [u64; WINDOW] = std::array::from_fn(|back| window[(WINDOW - 1 - back) * DIGITS].load(Relaxed));
            let (mut further, mut is_open, mut is_ready) = (sum, true, true);
            #[unroll]
            for word in words {
                let high = (word >> 32) as u32;
                further = further.wrapping_add(if is_open { word } else { 0 });
                is_ready &= !is_open | (high >= partial << (TAG - 32));
                is_open &= high < (partial + 1) << (TAG - 32);
            }
            if is_ready {
                sum = further;
                if !is_open {
                    break;
                }
                row -= WINDOW as u32;
            }
        }
        sum & ((1 << TAG) - 1)
    }

    impl Tile {
        /// Puts the block's keys in order, and gives the rank of each of this thread's.
        pub(crate) fn arrange<K: Word>(
            &mut self,
            block: usize,
            pass: Pass,
            keys: &[K],
            state: &[Atomic<u64>],
        ) -> [u32; MAX_ITEMS] {
            let t = thread_idx().x;
            // The compiler cannot see that a ticket is the same in all threads, which the scans below need to be fast.
            let is_first = if target::is_nvidia() { block_idx().x == 0 } else { block::all(block == 0) };
            let own = load(block, pass, keys);
            self.count(pass, own);

            // A thread now stands for a digit. Its count is published early, so that later tiles rarely wait.
            let partial = 2 * pass.number + 1;
            let publish = |tag: u32, count: u64| {
                state[(WINDOW + block) * DIGITS + t].store(u64::from(tag) << TAG | count, Relaxed)
            };
            let counts: [u32; TEAMS] = std::array::from_fn(|team| self.counts[team][t]);
            let count: u32 = counts.into_iter().sum();
            let mut start = 0;
            if is_first {
                let total = state.get(pass.number as usize * DIGITS + t).map_or(0, |it| it.load(Relaxed));
                start = block::exclusive_scan(total, 0, |a, b| a + b).0;
            }
            publish(partial + u32::from(is_first), start + u64::from(count));
            let first_rank = block::exclusive_scan(count, 0, |a, b| a + b).0;
            let mut rank = first_rank;
            #[unroll]
            for (team, count) in counts.into_iter().enumerate() {
                self.counts[team][t] = rank;
                rank += count;
            }
            sync_threads();

            let ranks = for_items::<K, u32>(0, |i| {
                let rank = self.next_rank(digit(own[i], pass.number));
                self.put(rank, own[i]);
                rank
            });
            if !is_first {
                start = look_back(block, state, partial);
                publish(partial + 1, start + u64::from(count));
            }
            let offset = start.wrapping_sub(u64::from(first_rank));
            (self.offsets[0][t], self.offsets[1][t]) = (offset as u32, (offset >> 32) as u32);
            sync_threads();
            ranks
        }

        fn count<K: Word>(&mut self, pass: Pass, own: [K; MAX_ITEMS]) {
            let (counts, lane) = (&mut self.counts[thread_idx().x / TEAM], thread_idx().x % TEAM);
            (0..DIGITS / TEAM).for_each(|row| counts[row * TEAM + lane] = 0);
            warp::sync();
            // If this were `digit`, all the digits and their addresses would be kept for the ranking, and spill.
            let rotated = |key: u64| match K::BYTES {
                8 => key.rotate_right(8 * pass.number) as u8,
                _ => (key as u32).rotate_right(8 * pass.number) as u8,
            };
            for_items::<K, u32>(0, |i| {
                Atomic::from_mut(&mut counts[usize::from(rotated(own[i].widen()))]).fetch_add(1, Relaxed)
            });
            sync_threads();
        }

        fn next_rank(&mut self, digit: usize) -> u32 {
            let (next, lane) = (&mut self.counts[thread_idx().x / TEAM][digit], thread_idx().x % TEAM);
            let peers = peers(digit as u32);
            let rank = *next + (peers & ((1 << lane) - 1)).count_ones();
            warp::sync();
            if peers & (!1 << lane) == 0 {
                *next = rank + 1;
            }
            warp::sync();
            rank
        }

        pub(crate) fn put<W: Word>(&mut self, rank: u32, word: W) {
            // No rank is greater, but only the data shows that.
            let rank = rank.min((THREADS * items::<W>() - 1) as u32) as usize;
            self.words[rank] = word.widen() as u32;
            if W::BYTES > 4 {
                self.words[PLANE + rank] = (word.widen() >> 32) as u32;
            }
        }

        pub(crate) fn take<W: Word>(&self, item: usize) -> W {
            let rank = item * THREADS + thread_idx().x;
            let high = if W::BYTES > 4 { self.words[PLANE + rank] } else { 0 };
            W::truncate(u64::from(high) << 32 | u64::from(self.words[rank]))
        }

        /// Stores what [`take`](Self::take) gave as one `word` of elements that have `width`.
        pub(crate) fn store<K: Word, W: Copy>(
            &self,
            words: [W; MAX_ITEMS],
            digits: [u8; MAX_ITEMS],
            (word, width): (u32, u32),
            output: &mut [W],
        ) {
            let rank = |i: usize| (i * THREADS + thread_idx().x) as u32;
            let offset = |half: usize, i: usize| self.offsets[half][usize::from(digits[i])];
            // Places of 32 bits take half the arithmetic.
            if output.len() <= 1 << 31 {
                let len = output.len() as u32;
                for_items::<K, ()>((), |i| {
                    let place = offset(0, i).wrapping_add(rank(i)) * width + word;
                    if place < len {
                        output[place as usize] = words[i];
                    }
                });
            } else {
                for_items::<K, ()>((), |i| {
                    let place = ((offset(1, i) as usize) << 32 | offset(0, i) as usize).wrapping_add(rank(i) as usize);
                    if let Some(slot) = output.get_mut(place * width as usize + word as usize) {
                        *slot = words[i];
                    }
                });
            }
        }

        /// Gives the digit of each key that this thread stored.
        pub(crate) fn store_keys<K: Word>(&self, pass: Pass, sorted: &mut [K]) -> [u8; MAX_ITEMS] {
            let mut keys = for_items::<K, K>(K::truncate(0), |i| self.take(i));
            let digits = for_items::<K, u8>(0, |i| digit(keys[i], pass.number) as u8);
            if let Some(flips) = pass.on_store {
                keys = for_items::<K, K>(keys[0], |i| flips.encode(keys[i]));
            }
            self.store::<K, K>(keys, digits, (0, 1), sorted);
            digits
        }
    }
}
