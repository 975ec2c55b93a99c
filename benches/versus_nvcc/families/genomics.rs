//! Dynamic programming, and the analysis of sequences.

use super::*;

family!("genomics.cu": pathfinder FromData, needleman FromData, kmer_count FromData);

pub mod kernels {
    use kernel_runtime::prelude::*;

    /// Extends the cheapest paths down a wall by one row.
    #[kernel]
    pub fn pathfinder(wall: &Tensor<i32, 2>, costs: &[i32], next: &mut [i32], row: usize) {
        let (x, [_, columns]) = (global_idx().x, wall.shape());
        if x >= columns {
            return;
        }
        let (left, right) = (costs[x.saturating_sub(1)], costs[(x + 1).min(columns - 1)]);
        next[x] = wall[[row, x]] + left.min(costs[x]).min(right);
    }

    /// The residues in each sequence that is aligned.
    #[device]
    pub const LENGTH: usize = 128;

    /// Scores the global alignment of a pair of proteins in each block, one anti-diagonal at a time.
    #[kernel(block = LENGTH)]
    pub fn needleman(queries: &[u8], targets: &[u8], substitution: &[[i32; 20]], scores: &mut [i32], gap: i32) {
        let (target, diagonals) = (shared::<[u8; LENGTH]>(), shared::<[[i32; LENGTH + 1]; 3]>());
        let (pair, t) = (block_idx().x, thread_idx().x);
        target[t] = targets[pair * LENGTH + t];
        let profile = &substitution[usize::from(queries[pair * LENGTH + t])];
        if t == 0 {
            diagonals[0][0] = 0;
            diagonals[1][0] = -gap;
            diagonals[1][1] = -gap;
        }
        sync_threads(); // At first only thread 0 reads, so its loss would be no data race.
        let i = t + 1;
        for d in 2..=2 * LENGTH {
            let (now, last, before) = (d % 3, (d - 1) % 3, (d - 2) % 3);
            if d == i {
                diagonals[now][0] = -gap * d as i32;
                diagonals[now][i] = -gap * d as i32;
            } else if d > i && d - i <= LENGTH {
                let matched = diagonals[before][i - 1] + profile[usize::from(target[d - i - 1])];
                let gapped = diagonals[last][i - 1].max(diagonals[last][i]) - gap;
                diagonals[now][i] = matched.max(gapped);
            }
            sync_threads();
        }
        if i == LENGTH {
            scores[pair] = diagonals[2 * LENGTH % 3][LENGTH];
        }
    }

    #[device]
    fn encode(base: u8) -> Option<u32> {
        match base {
            b'A' => Some(0),
            b'C' => Some(1),
            b'G' => Some(2),
            b'T' => Some(3),
            _ => None,
        }
    }

    /// Counts the canonical k-mers of a read in each thread, without those that have an unknown base.
    #[kernel]
    pub fn kmer_count(reads: &[u8], counts: &[Atomic<u32>], length: usize, k: u32) {
        let Some(read) = reads.chunks_exact(length).nth(global_idx().x) else { return };
        let mask = (1 << (2 * k)) - 1;
        let (mut forward, mut reverse, mut known) = (0u32, 0u32, 0);
        for &base in read {
            let Some(code) = encode(base) else {
                known = 0;
                continue;
            };
            forward = ((forward << 2) | code) & mask;
            reverse = (reverse >> 2) | ((3 - code) << (2 * (k - 1)));
            known += 1;
            if known >= k {
                counts[forward.min(reverse) as usize].fetch_add(1, Relaxed);
            }
        }
    }
}

fn pathfinder(contest: &mut Contest) -> Result<Outcome> {
    let (shape @ [rows, columns], row) = (contest.size([8, 2_000_000], [8, 301]), 5);
    let wall = contest.generate(rows * columns, |_, rng| rng.i32(0..10))?;
    let (costs, next) = (contest.generate(columns, |_, rng| rng.i32(0..50))?, contest.random(columns)?);
    let (params, work) = (params![wall, costs, next, row, columns], Work { bytes: 12 * columns, flops: 0 });
    let plan = Plan { size: count(columns), threads: Threads::line(columns), params, work };
    let reference = |next: &mut [i32]| {
        let (wall, costs) = (wall.host(), costs.host());
        for x in 0..columns {
            let above = &costs[x.max(1) - 1..columns.min(x + 2)];
            next[x] = wall[row * columns + x] + above.iter().copied().fold(i32::MAX, i32::min);
        }
    };
    contest.agreement = Agreement::Exactly;
    contest.run(
        plan,
        next,
        |next, to| to.launch(kernels::pathfinder(&wall.ours.view(shape)?, &costs.ours, next, row)),
        reference,
    )
}

fn needleman(contest: &mut Contest) -> Result<Outcome> {
    use kernels::LENGTH;
    let (pairs, gap) = (contest.size(8192, 3), 2i32);
    let queries = contest.generate(pairs * LENGTH, |_, rng| rng.u8(..20))?;
    let targets = contest.generate(pairs * LENGTH, |_, rng| rng.u8(..20))?;
    let substitution = contest.generate(20, |a, rng| -> [i32; 20] {
        std::array::from_fn(|b| if a == b { rng.i32(4..12) } else { rng.i32(-4..3) })
    })?;
    let scores = contest.random(pairs)?;
    let (threads, work) = (Threads::fixed([pairs, 1], [LENGTH, 1]), Work { bytes: pairs * (2 * LENGTH + 4), flops: 0 });
    let params = params![queries, targets, substitution, scores, gap];
    let plan = Plan { size: extent([pairs, LENGTH, LENGTH]), threads, params, work };
    let reference = |scores: &mut [i32]| {
        let (queries, targets, substitution) = (queries.host(), targets.host(), substitution.host());
        for (pair, (query, target)) in queries.chunks(LENGTH).zip(targets.chunks(LENGTH)).enumerate() {
            let mut row: Vec<i32> = (0..=LENGTH as i32).map(|j| -gap * j).collect();
            for &residue in query {
                let above = row.clone();
                row[0] -= gap;
                for j in 0..LENGTH {
                    let matched = above[j] + substitution[usize::from(residue)][usize::from(target[j])];
                    row[j + 1] = matched.max(above[j + 1] - gap).max(row[j] - gap);
                }
            }
            scores[pair] = row[LENGTH];
        }
    };
    contest.agreement = Agreement::Exactly;
    contest.run(
        plan,
        scores,
        |scores, to| to.launch(kernels::needleman(&queries.ours, &targets.ours, &substitution.ours, scores, gap)),
        reference,
    )
}

fn kmer_count(contest: &mut Contest) -> Result<Outcome> {
    let (n, length, k) = contest.size((1 << 18, 101, 11u32), (45, 37, 4));
    let reads = contest.generate(n * length, |_, rng| if rng.u8(..) == 0 { b'N' } else { b"ACGT"[rng.usize(..4)] })?;
    let kmers = 4usize.pow(k);
    let counts = contest.generate(kmers, |_, rng| rng.u32(..100))?;
    let (params, work) = (params![reads, counts, length, k, n], Work { bytes: n * length + 4 * kmers, flops: 0 });
    let plan = Plan { size: extent([n, length]), threads: Threads::line(n), params, work };
    let reference = |counts: &mut [u32]| {
        for kmer in reads.host().chunks(length).flat_map(|read| read.windows(k as usize)) {
            let codes: Option<Vec<usize>> = kmer.iter().map(|base| b"ACGT".iter().position(|b| b == base)).collect();
            let Some(codes) = codes else { continue };
            let forward = codes.iter().fold(0, |all, code| 4 * all + code);
            counts[codes.iter().rfold(0, |all, code| 4 * all + 3 - code).min(forward)] += 1;
        }
    };
    contest.agreement = Agreement::Exactly;
    contest.run(plan, counts, |counts, to| to.launch(kernels::kmer_count(&reads.ours, counts, length, k)), reference)
}
