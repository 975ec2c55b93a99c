//! Queries over graphs and columns, and hashing.

use super::*;

family!("databases.cu": pagerank_ell FromData, hash_probe FromData, column_filter FromData, chacha20 FromData);

pub mod kernels {
    use kernel_runtime::prelude::*;

    /// Marks the end of a list of edges, or a key that was not found.
    #[device]
    pub const NONE: u32 = u32::MAX;

    /// Pulls rank along each node's incoming edges, which are a padded column of `sources`.
    #[kernel]
    pub fn pagerank_ell(sources: &Tensor<u32, 2>, degrees: &[u32], ranks: &[f32], next: &mut [f32], damping: f32) {
        let (node, [width, nodes]) = (global_idx().x, sources.shape());
        if node < nodes {
            let incoming: f32 = (0..width)
                .map(|slot| sources[[slot, node]])
                .take_while(|&source| source != NONE)
                .map(|source| ranks[source as usize] / degrees[source as usize] as f32)
                .sum();
            next[node] = (1.0 - damping) / nodes as f32 + damping * incoming;
        }
    }

    /// An entry of a hash table, which is empty if its key is 0.
    #[device]
    #[derive(Clone, Copy, Element)]
    #[repr(C, align(8))]
    pub struct Slot {
        pub key: u32,
        pub row: u32,
    }

    /// MurmurHash3's finaliser.
    #[device]
    pub fn murmur(mut h: u32) -> u32 {
        h = (h ^ (h >> 16)).wrapping_mul(0x85eb_ca6b);
        h = (h ^ (h >> 13)).wrapping_mul(0xc2b2_ae35);
        h ^ (h >> 16)
    }

    #[device]
    fn lookup(table: &[Slot], key: u32) -> Option<u32> {
        let mask = table.len() - 1;
        let mut place = murmur(key) as usize & mask;
        loop {
            let slot = table[place];
            if slot.key == key {
                return Some(slot.row);
            }
            if slot.key == 0 {
                return None;
            }
            place = (place + 1) & mask;
        }
    }

    /// Finds each key's partner in a join, by linear probing in a table whose size is a power of two.
    #[kernel]
    pub fn hash_probe(table: &[Slot], keys: &[u32], rows: &mut [u32]) {
        let i = global_idx().x;
        if let Some(&key) = keys.get(i) {
            rows[i] = lookup(table, key).unwrap_or(NONE);
        }
    }

    /// Evaluates the predicate of TPC-H's query 6 into a bitmap, with eight rows for each thread.
    #[kernel]
    pub fn column_filter(dates: &[i32], discounts: &[u8], quantities: &[u8], bitmap: &mut [u8], from: i32, until: i32) {
        let i = global_idx().x;
        if i >= bitmap.len() {
            return;
        }
        let mut bits = 0;
        for bit in 0..8 {
            let row = 8 * i + bit;
            let (date, discount, quantity) = (dates[row], discounts[row], quantities[row]);
            let keep = (from..until).contains(&date) && (5..=7).contains(&discount) && quantity < 24;
            bits |= u8::from(keep) << bit;
        }
        bitmap[i] = bits;
    }

    #[device]
    fn quarter_round(x: &mut [u32; 16], a: usize, b: usize, c: usize, d: usize) {
        x[a] = x[a].wrapping_add(x[b]);
        x[d] = (x[d] ^ x[a]).rotate_left(16);
        x[c] = x[c].wrapping_add(x[d]);
        x[b] = (x[b] ^ x[c]).rotate_left(12);
        x[a] = x[a].wrapping_add(x[b]);
        x[d] = (x[d] ^ x[a]).rotate_left(8);
        x[c] = x[c].wrapping_add(x[d]);
        x[b] = (x[b] ^ x[c]).rotate_left(7);
    }

    /// Encrypts a block of 64 bytes in each thread.
    #[kernel]
    pub fn chacha20(key: &[u32], nonce: &[u32], plain: &[[u32; 16]], cipher: &mut [[u32; 16]]) {
        let i = global_idx().x;
        if i >= plain.len() {
            return;
        }
        let mut state = [0; 16];
        state[..4].copy_from_slice(&[0x6170_7865, 0x3320_646e, 0x7962_2d32, 0x6b20_6574]);
        state[4..12].copy_from_slice(key);
        state[12] = i as u32;
        state[13..].copy_from_slice(nonce);
        let mut x = state;
        for _ in 0..10 {
            quarter_round(&mut x, 0, 4, 8, 12);
            quarter_round(&mut x, 1, 5, 9, 13);
            quarter_round(&mut x, 2, 6, 10, 14);
            quarter_round(&mut x, 3, 7, 11, 15);
            quarter_round(&mut x, 0, 5, 10, 15);
            quarter_round(&mut x, 1, 6, 11, 12);
            quarter_round(&mut x, 2, 7, 8, 13);
            quarter_round(&mut x, 3, 4, 9, 14);
        }
        cipher[i] = std::array::from_fn(|w| plain[i][w] ^ x[w].wrapping_add(state[w]));
    }
}

fn pagerank_ell(contest: &mut Contest) -> Result<Outcome> {
    let (shape @ [width, nodes], damping) = (contest.size([16, 1 << 21], [16, 211]), 0.85f32);
    let edges = |node: usize| 4 + kernels::murmur(node as u32) as usize % 13;
    let sources = contest.generate(width * nodes, |i, rng| {
        if i / nodes < edges(i % nodes) { rng.u32(..nodes as u32) } else { kernels::NONE }
    })?;
    let degrees = contest.generate(nodes, |_, rng| rng.u32(4..=16))?;
    let (ranks, next) = (contest.random_in(0.5 / nodes as f32..1.5 / nodes as f32, nodes)?, contest.random(nodes)?);
    let params = params![sources, degrees, ranks, next, damping, width, nodes];
    let work = Work { bytes: 56 * nodes, flops: 22 * nodes };
    let plan = Plan { size: extent([nodes, width]), threads: Threads::line(nodes), params, work };
    let reference = |next: &mut [f32]| {
        let (degrees, ranks) = (degrees.host(), ranks.host());
        next.fill((1.0 - damping) / nodes as f32);
        for (i, source) in sources.host().into_iter().enumerate().filter(|&(_, source)| source != kernels::NONE) {
            next[i % nodes] += damping * ranks[source as usize] / degrees[source as usize] as f32;
        }
    };
    contest.run(
        plan,
        next,
        |next, to| {
            to.launch(kernels::pagerank_ell(&sources.ours.view(shape)?, &degrees.ours, &ranks.ours, next, damping))
        },
        reference,
    )
}

fn hash_probe(contest: &mut Contest) -> Result<Outcome> {
    let (n, capacity) = contest.size((1 << 24, 1 << 21), (1001, 256));
    // The table is half full, with the odd keys, so half of the probes find a partner.
    let mut slots = vec![kernels::Slot { key: 0, row: 0 }; capacity];
    for key in (1..capacity as u32).step_by(2) {
        let mut place = kernels::murmur(key) as usize % capacity;
        while slots[place].key != 0 {
            place = (place + 1) % capacity;
        }
        slots[place] = kernels::Slot { key, row: key / 2 };
    }
    let (table, rows) = (contest.upload(&slots)?, contest.random(n)?);
    let keys = contest.generate(n, |_, rng| rng.u32(1..=capacity as u32))?;
    let (params, work) = (params![table, keys, rows, capacity, n], Work { bytes: 8 * (n + capacity), flops: 0 });
    let plan = Plan { size: count(n), threads: Threads::line(n), params, work };
    let reference = |rows: &mut [u32]| {
        for (row, key) in rows.iter_mut().zip(keys.host()) {
            *row = if key % 2 == 1 { key / 2 } else { kernels::NONE };
        }
    };
    contest.agreement = Agreement::Exactly;
    contest.run(plan, rows, |rows, to| to.launch(kernels::hash_probe(&table.ours, &keys.ours, rows)), reference)
}

fn column_filter(contest: &mut Contest) -> Result<Outcome> {
    let (n, from, until) = (contest.size(1 << 22, 501), 731i32, 1096i32);
    let dates = contest.generate(8 * n, |_, rng| rng.i32(0..2557))?;
    let discounts = contest.generate(8 * n, |_, rng| rng.u8(0..=10))?;
    let (quantities, bitmap) = (contest.generate(8 * n, |_, rng| rng.u8(1..=50))?, contest.random(n)?);
    let params = params![dates, discounts, quantities, bitmap, from, until, n];
    let plan = Plan { size: count(8 * n), threads: Threads::line(n), params, work: Work { bytes: 49 * n, flops: 0 } };
    let reference = |bitmap: &mut [u8]| {
        let (dates, discounts, quantities) = (dates.host(), discounts.host(), quantities.host());
        let keep = |&r: &usize| (from..until).contains(&dates[r]) && discounts[r].abs_diff(6) < 2 && quantities[r] < 24;
        bitmap.fill(0);
        (0..8 * n).filter(keep).for_each(|row| bitmap[row / 8] |= 1 << (row % 8));
    };
    contest.agreement = Agreement::Exactly;
    contest.run(
        plan,
        bitmap,
        |bitmap, to| {
            to.launch(kernels::column_filter(&dates.ours, &discounts.ours, &quantities.ours, bitmap, from, until))
        },
        reference,
    )
}

fn chacha20(contest: &mut Contest) -> Result<Outcome> {
    let n = contest.size(1 << 21, 77);
    let (key, nonce) = (contest.random::<u32>(8)?, contest.random::<u32>(3)?);
    let (plain, cipher) = (contest.random::<[u32; 16]>(n)?, contest.random(n)?);
    let (params, work) = (params![key, nonce, plain, cipher, n], Work { bytes: 128 * n, flops: 0 });
    let plan = Plan { size: format!("{} bytes", count(64 * n)), threads: Threads::line(n), params, work };
    let reference = |cipher: &mut [[u32; 16]]| {
        let constants = [*b"expa", *b"nd 3", *b"2-by", *b"te k"].map(u32::from_le_bytes);
        for (i, plain) in plain.host().into_iter().enumerate() {
            let state = [constants.to_vec(), key.host(), vec![i as u32], nonce.host()].concat();
            let mut x = state.clone();
            for quarter in 0..80 {
                let [a, b, c, d] = [0, 1, 2, 3].map(|row: usize| 4 * row + (quarter + quarter / 4 % 2 * row) % 4);
                for (sum, term, mixed, bits) in [(a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)] {
                    x[sum] = x[sum].wrapping_add(x[term]);
                    x[mixed] = (x[mixed] ^ x[sum]).rotate_left(bits);
                }
            }
            cipher[i] = std::array::from_fn(|w| plain[w] ^ x[w].wrapping_add(state[w]));
        }
    };
    contest.agreement = Agreement::Exactly;
    contest.run(
        plan,
        cipher,
        |cipher, to| to.launch(kernels::chacha20(&key.ours, &nonce.ours, &plain.ours, cipher)),
        reference,
    )
}
